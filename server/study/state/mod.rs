//! The state of a project, and the fold that alone changes it.

pub mod constitution;
mod fold;
mod lapse;
pub mod plan;
mod policy;
mod supported;

pub use fold::Effects;
pub use policy::{Policy, Reward};
pub use supported::{SupportedClaim, accepted_blocks};

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use imbl::{HashMap, HashSet, OrdMap, OrdSet, Vector};
use jiff::Timestamp;
use serde::Serialize;

use super::record::{Phase, Role, Subject, *};
use crate::{model::Reply, text::sha256};

/// Everything known about a project: the fold of its ledger. Clones share their data, so a snapshot is cheap.
#[derive(Clone, Default)]
pub struct State {
    pub id: ProjectId,
    pub title: String,
    pub question: String,
    pub created: Timestamp,
    pub form: Option<String>,
    pub options: Arc<Options>,
    pub status: StatusChange,
    /// The hash of the latest row.
    pub head: String,
    /// One entry for each row.
    pub timeline: Vector<Arc<Entry>>,
    pub stages: Vector<Arc<Stage>>,
    pub spent: Spent,
    pub pace: Pace,
    pub policy: Policy,
    /// Replies recorded since the last stage finished, by request hash.
    pub replies: HashMap<String, Arc<Reply>>,
    pub models_used: OrdSet<String>,

    pub sources: OrdMap<SourceId, Arc<Source>>,
    pub unread: OrdSet<SourceId>,
    pub notes: OrdMap<NoteId, Arc<Note>>,
    pub requests: OrdMap<RequestId, Arc<Request>>,
    pub wants: Vector<String>,
    pub questions: OrdMap<QuestionId, Arc<Question>>,
    pub hypotheses: OrdMap<HypothesisId, Arc<Hypothesis>>,
    /// Hypotheses that are neither settled nor have an experiment.
    pub untested: OrdSet<HypothesisId>,
    /// The likenesses of notes, questions, hypotheses and designs, to tell duplicates.
    pub seen: HashSet<u64>,

    pub experiments: OrdMap<ExperimentId, Arc<Experiment>>,
    /// Experiments that need code, a run or analysis.
    pub open_experiments: OrdSet<ExperimentId>,
    pub jobs: OrdMap<ExperimentId, Arc<Job>>,

    pub claims: OrdMap<ClaimId, Arc<Claim>>,
    pub claims_by_likeness: HashMap<u64, ClaimId>,
    pub claim_history: Vector<ClaimStep>,
    /// Paper claims that await a verdict.
    pub pending_claims: OrdSet<ClaimId>,
    /// Supported paper claims.
    pub supported: OrdSet<ClaimId>,

    pub blocks: OrdMap<BlockId, Arc<Block>>,
    pub sections: OrdMap<Section, Vec<BlockId>>,
    /// Rises whenever the paper would read differently.
    pub revision: u64,
    /// Rises with the revision and with the constitution; a survey holds for one version.
    pub content_version: u64,
    /// The latest render, and the latest that compiled.
    pub last_render: Option<Arc<Render>>,
    pub paper: Option<Arc<Render>>,
    pub survey: Option<Survey>,

    pub texts: OrdMap<String, Arc<str>>,
    pub checkpoint: Option<Checkpoint>,
    pub user_notes: Vector<String>,
    pub forced: Option<Phase>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub row: u64,
    pub at: Timestamp,
    pub kind: &'static str,
    pub summary: String,
}

/// A finished stage, with what the fold worked out about it.
#[derive(Clone, Debug)]
pub struct Stage {
    pub record: StageRecord,
    pub row: u64,
    pub at: Timestamp,
    pub deltas: Vec<String>,
    pub tokens: u64,
    pub totals: Totals,
}

/// Running totals, for plots.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub supported_claims: usize,
    pub sources: usize,
    pub results: u32,
    pub usd: f64,
    pub tokens: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Spent {
    pub usd: f64,
    pub tokens: u64,
    pub seconds: f64,
    pub calls: u64,
    /// Calls whose price was unknown, so that only their tokens are counted.
    pub unpriced_calls: u64,
    pub unpriced_tokens: u64,
}

/// The counters that the controller's rules read.
#[derive(Clone, Debug, Default)]
pub struct Pace {
    pub phase_counts: [u32; Phase::ALL.len()],
    /// The last stage that each role ran.
    pub last_turn: BTreeMap<Role, u32>,
    /// Stages since the last durable delta.
    pub idle: u32,
    /// Stages of each phase since the last durable delta.
    pub idle_by_phase: [u32; Phase::ALL.len()],
    pub results: u32,
    pub wasted: u32,
    /// Notes that no analyst has been shown.
    pub fresh_notes: u32,
    /// The stage in which a block was last accepted.
    pub last_accepted: u32,
    pub last_reflection: u32,
    pub course: Option<Course>,
    /// A call did not fit under a cap. Changing the budget clears it.
    pub over_budget: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClaimStep {
    pub row: u64,
    pub claim: ClaimId,
    pub status: Standing,
    pub reasons: Vec<Reason>,
}

impl State {
    pub fn stage_count(&self) -> u32 {
        self.stages.len() as u32
    }

    pub fn last_row(&self) -> u64 {
        (self.timeline.len() as u64).saturating_sub(1)
    }

    pub fn stage(&self, number: u32) -> Option<&Stage> {
        self.stages.get((number as usize).checked_sub(1)?).map(Arc::as_ref)
    }

    pub fn text(&self, path: &str) -> &str {
        self.texts.get(path).map_or("", |text| text)
    }

    pub fn totals(&self) -> Totals {
        Totals {
            supported_claims: self.supported.len(),
            sources: self.sources.len(),
            results: self.pace.results,
            usd: self.spent.usd,
            tokens: self.spent.tokens,
        }
    }

    pub fn is_scripted(&self) -> bool {
        let replay = crate::study::record::REPLAY;
        self.options.model.as_deref() == Some(replay) || self.models_used.contains(replay)
    }

    /// The words in which the user may state numbers without further evidence.
    pub fn user_words(&self) -> String {
        format!("{}\n{}", self.title, self.question)
    }

    pub fn open_requests(&self) -> impl DoubleEndedIterator<Item = &Arc<Request>> {
        self.requests.values().filter(|request| request.open)
    }

    pub fn section(&self, section: Section) -> impl Iterator<Item = &Arc<Block>> {
        self.sections.get(&section).into_iter().flatten().filter_map(|id| self.blocks.get(id))
    }

    /// The manuscript's blocks in reading order, whatever their standing.
    pub fn manuscript(&self) -> impl Iterator<Item = &Arc<Block>> {
        Section::ALL.iter().flat_map(|section| self.section(*section))
    }

    /// The blocks that would leave the paper if this claim did.
    pub fn supported_blocks_citing(&self, claim: ClaimId) -> impl Iterator<Item = &Arc<Block>> {
        self.manuscript().filter(move |block| block.review.is_supported() && block.claims.contains(&claim))
    }

    pub fn sources_of_supported_claims(&self) -> BTreeSet<SourceId> {
        let claims = self.supported.iter().filter_map(|id| self.claims.get(id));
        claims.flat_map(|claim| &claim.passages).map(|passage| passage.source).collect()
    }

    /// Claims that a block of the manuscript rests on, or will if it is accepted.
    pub fn placed_claims(&self) -> BTreeSet<ClaimId> {
        let live = self.manuscript().filter(|block| !block.review.is_rejected());
        live.flat_map(|block| block.claims.iter().copied()).collect()
    }

    pub fn paper_is_current(&self) -> bool {
        self.paper.as_ref().is_some_and(|paper| paper.revision == self.revision)
    }

    /// Whether a render could give something new: a failed one is not tried again until the paper changes.
    pub fn needs_render(&self) -> bool {
        self.last_render.as_ref().is_none_or(|render| render.revision != self.revision)
    }

    pub fn review(&self, subject: Subject) -> Option<&Review> {
        match subject {
            Subject::Claim(id) => self.claims.get(&id).map(|claim| &claim.review),
            Subject::Block(id) => self.blocks.get(&id).map(|block| &block.review),
        }
    }

    /// The hash of everything that a verdict on `subject` rests on.
    pub fn inputs_hash(&self, subject: Subject) -> String {
        let (words, claims, experiments, sources) = match subject {
            Subject::Claim(id) => {
                let Some(claim) = self.claims.get(&id) else { return String::new() };
                let words = serde_json::to_string(&(&claim.offer, &claim.passages));
                (words, &[][..], &claim.experiments, claim.sources())
            }
            Subject::Block(id) => {
                let Some(block) = self.blocks.get(&id) else { return String::new() };
                (serde_json::to_string(&block.content), &block.claims[..], &block.experiments, block.sources.clone())
            }
        };
        let mut parts = vec![words.unwrap_or_default()];
        parts.extend(claims.iter().map(|id| self.inputs_hash(Subject::Claim(*id))));
        parts.extend(experiments.iter().map(|id| {
            self.experiments
                .get(id)
                .and_then(|experiment| experiment.sound())
                .map(Attempt::fingerprint)
                .unwrap_or_default()
        }));
        parts.extend(
            sources
                .iter()
                .filter_map(|id| self.sources.get(id))
                .map(|source| format!("{} {}", source.record.retracted, source.text().map_or("", |text| &text.hash))),
        );
        sha256(parts.join("\n"))
    }
}
