//! A stage in progress: its draft, and what its tools have done so far.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::Instant,
};

use tokio_util::sync::CancellationToken;

use super::StageContext;
use crate::{
    evidence::Gate,
    model::Model,
    store::draft::Draft,
    study::{record::*, state::plan},
};

const MAX_OPEN_REQUESTS: usize = 20;

pub enum Ending {
    Finished {
        summary: String,
        next_phase: Option<Phase>,
        ready_to_close: bool,
    },
    /// With where the task stands.
    Yielded(String),
    Wasted(String),
    OverBudget(String),
}

#[derive(serde::Serialize)]
struct LogLine<'a> {
    kind: &'a str,
    name: Option<&'a str>,
    text: &'a str,
}

pub struct Work {
    pub context: Arc<StageContext>,
    pub draft: Draft,
    pub number: u32,
    pub began: Instant,
    /// How many of the user's pending notes the brief carries.
    pub notes_shown: usize,
    /// False for an audit that the user asked for.
    pub is_stage: bool,
    pub role: Role,
    pub model: Model,
    /// Bytes that still fit below the smart-zone threshold.
    pub room: usize,
    pub ending: Option<Ending>,
    pub tool_calls: u32,
    pub plan_edits: Vec<plan::Edit>,
    pub claims_offered: u32,
    pub claims_passed: u32,
    /// The section being written, and whether anything of it has passed.
    pub section: Option<Section>,
    pub wrote: bool,
    /// The latest version of each script tried, saved or not.
    pub scripts: BTreeMap<ExperimentId, String>,
    /// What the auditor has yet to judge in this conversation.
    pub awaited: Vec<Subject>,
    /// A picture to go with the next tool result.
    pub image: Option<Vec<u8>>,
    /// Fires when the stage is dropped, which a tool's thread cannot otherwise see.
    pub stopped: CancellationToken,
    /// Set when a tool meets a full disk, which is not for the model to mend.
    pub disk_fault: OnceLock<String>,
}

impl Work {
    pub fn new(context: &Arc<StageContext>, role: Role, model: Model, is_stage: bool) -> Self {
        let draft = context.recorder.draft();
        Self {
            context: context.clone(),
            number: draft.state.stage_count() + 1,
            began: Instant::now(),
            notes_shown: 0,
            draft,
            is_stage,
            role,
            model,
            room: 0,
            ending: None,
            tool_calls: 0,
            plan_edits: Vec::new(),
            claims_offered: 0,
            claims_passed: 0,
            section: None,
            wrote: false,
            scripts: BTreeMap::new(),
            awaited: Vec::new(),
            image: None,
            stopped: CancellationToken::new(),
            disk_fault: OnceLock::new(),
        }
    }

    /// Runs `step` off the async runtime.
    pub async fn aside<T: Send + 'static>(mut self, step: impl FnOnce(&mut Self) -> T + Send + 'static) -> (Self, T) {
        crate::runtime::blocking(move || {
            let outcome = step(&mut self);
            (self, outcome)
        })
        .await
    }

    /// Lets a tool await something, until the stage is stopped.
    pub fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T, String> {
        let outcome = tokio::runtime::Handle::current().block_on(self.stopped.run_until_cancelled(future));
        outcome.ok_or_else(|| "The stage was stopped.".to_owned())
    }

    /// An error as the model is told it.
    pub fn explain(&self, error: anyhow::Error) -> String {
        if crate::store::folder::is_disk_full(&error) {
            let _ = self.disk_fault.set(format!("{error:#}; free some disk space"));
        }
        format!("{error:#}")
    }

    pub fn log(&self, kind: &str, name: Option<&str>, text: &str) {
        let path = if self.is_stage {
            format!("logs/stages/{}.jsonl", self.number)
        } else {
            "logs/stages/user-audits.jsonl".to_owned()
        };
        self.context
            .recorder
            .journal()
            .append(path, serde_json::to_string(&LogLine { kind, name, text }).unwrap_or_default() + "\n");
    }

    pub fn gate(&self) -> Gate<'_> {
        Gate { state: &self.draft.state, source_texts: &self.context.source_texts }
    }

    pub fn source(&self, id: SourceId) -> Result<&Source, String> {
        self.draft.state.sources.get(&id).map(AsRef::as_ref).ok_or_else(|| format!("There is no source {id}."))
    }

    pub fn experiment(&self, id: ExperimentId) -> Result<&Experiment, String> {
        self.draft.state.experiments.get(&id).map(AsRef::as_ref).ok_or_else(|| format!("There is no experiment {id}."))
    }

    pub fn admit_request(&self) -> Result<(), String> {
        let too_many = self.draft.state.open_requests().count() >= MAX_OPEN_REQUESTS;
        if too_many {
            Err(format!("{MAX_OPEN_REQUESTS} requests are open already; the user can take no more."))
        } else {
            Ok(())
        }
    }
}
