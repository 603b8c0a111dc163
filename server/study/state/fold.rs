//! The one transition function, used live and at start-up.

use std::sync::Arc;

use imbl::OrdSet;
use jiff::{Timestamp, tz::TimeZone};

use super::{Entry, Reward, Stage, State, constitution};
use crate::{
    store::ledger::Row,
    study::record::*,
    text::{clip, counted, likeness},
};

/// Finding sources is progress only while fewer than this many wait unread.
const FEW_UNREAD: usize = 5;
const RECENT_YEARS: i32 = 3;

/// What the changes of one row amounted to.
#[derive(Default)]
pub struct Effects {
    pub at: Timestamp,
    pub deltas: Vec<String>,
    /// Each reward with the stage that earned it.
    pub rewards: Vec<(u32, Reward)>,
}

impl State {
    pub fn apply(&mut self, row: Row) {
        let mut effects = Effects { at: row.at, ..Effects::default() };
        let (kind, summary) = match row.event {
            Event::Created(created) => {
                (self.id, self.title, self.question) = (created.id, created.title, created.question);
                (self.created, self.form, self.options) = (row.at, created.form, Arc::new(created.options));
                ("created", "Project created".to_owned())
            }
            Event::Status(change) => ("status", self.change_status(change)),
            Event::ModelCall(call) => ("model_call", self.charge(*call)),
            Event::Stage { record, changes } => {
                changes.into_iter().for_each(|change| self.change(change, &mut effects));
                ("stage", self.finish_stage(*record, row.row, &mut effects))
            }
            Event::JobStarted(job) => {
                let summary = format!("{}: {} run of attempt {} started", job.experiment, job.kind, job.attempt);
                self.jobs.insert(job.experiment, Arc::new(job));
                ("job_started", summary)
            }
            Event::JobFinished { experiment, seconds, changes } => {
                self.jobs.remove(&experiment);
                self.spent.seconds += seconds;
                changes.into_iter().for_each(|change| self.change(change, &mut effects));
                let standing = self.experiments.get(&experiment).map_or("unknown", |found| found.standing());
                ("job_finished", format!("{experiment}: {standing}, after {seconds:.1} s"))
            }
            Event::Action { summary, changes } => {
                changes.into_iter().for_each(|change| self.change(change, &mut effects));
                ("action", summary)
            }
        };
        if !effects.deltas.is_empty() {
            self.reset_idleness();
        }
        for (stage, reward) in effects.rewards {
            let phase_of = |number| self.stage(number).map(|stage| stage.record.assignment.task.phase);
            if let Some(phase) = phase_of(stage) {
                self.policy.reward(stage, phase_of(stage - 1), phase, reward);
            }
        }
        self.head = row.hash;
        self.timeline.push_back(Arc::new(Entry { row: row.row, at: row.at, kind, summary }));
    }

    fn reset_idleness(&mut self) {
        self.pace.idle = 0;
        self.pace.idle_by_phase.fill(0);
    }

    fn change_status(&mut self, change: StatusChange) -> String {
        if change.status == Status::Running {
            if self.status.status == Status::Stalled {
                self.reset_idleness();
            }
            if self.status.status == Status::Complete {
                self.survey = None;
            }
            self.pace.over_budget = false;
        }
        let summary = format!("Now {}. {}", change.status, change.reason).trim_end().to_owned();
        self.status = change;
        summary
    }

    fn charge(&mut self, call: ModelCall) -> String {
        self.spent.calls += 1;
        self.spent.tokens = self.spent.tokens.saturating_add(call.usage.total());
        match call.usd {
            Some(usd) => self.spent.usd += usd,
            None => {
                self.spent.unpriced_calls += 1;
                self.spent.unpriced_tokens = self.spent.unpriced_tokens.saturating_add(call.usage.total());
            }
        }
        let ending = call.error.map(|error| format!(": {}", clip(&error, 200))).unwrap_or_default();
        let summary = format!("{}, {} tokens{ending}", call.model, call.usage.total());
        if let Some(reply) = call.reply.filter(|_| call.stage.is_some()) {
            self.replies.insert(call.request, Arc::new(reply));
        }
        if !self.models_used.contains(&call.model) {
            self.models_used.insert(call.model);
        }
        summary
    }

    fn finish_stage(&mut self, record: StageRecord, row: u64, effects: &mut Effects) -> String {
        let (phase, role) = (record.assignment.task.phase, record.assignment.task.role);
        self.pace.phase_counts[phase as usize] += 1;
        self.pace.idle += 1;
        self.pace.idle_by_phase[phase as usize] += 1;
        self.pace.over_budget |= record.outcome == Outcome::OverBudget;
        if let Some(role) = role {
            self.pace.last_turn.insert(role, record.number);
        }
        if record.assignment.task.is_reflection() {
            self.pace.last_reflection = record.number;
        }
        if role == Some(Role::Analyst) {
            self.pace.fresh_notes = 0;
        }
        if record.assignment.forced {
            self.forced = None;
        }
        if matches!(record.outcome, Outcome::Wasted | Outcome::Blocked) {
            self.pace.wasted += 1;
            effects.rewards.push((record.number, Reward::WastedStage));
        }
        for _ in 0..record.notes_seen {
            self.user_notes.pop_front();
        }
        self.spent.seconds += record.seconds;
        self.replies.clear();
        let by = role.map_or("controller", Role::name);
        let summary =
            format!("Stage {}, {phase} ({by}), {}: {}", record.number, record.outcome, clip(&record.summary, 160));
        let tokens = self.spent.tokens - self.stages.back().map_or(0, |stage| stage.totals.tokens);
        let stage =
            Stage { record, row, at: effects.at, deltas: effects.deltas.clone(), tokens, totals: self.totals() };
        self.stages.push_back(Arc::new(stage));
        summary
    }

    /// A change to something that no longer exists does nothing.
    pub fn change(&mut self, change: Change, effects: &mut Effects) {
        match change {
            Change::Source { id, record } => self.set_record(id, *record),
            Change::Document { source, document } => self.set_document(source, document.map(|found| *found), effects),
            Change::Scored { source, score, reason } => self.score(source, score, reason, effects),
            Change::Read { source, page, stopped_at } => self.read(source, page, stopped_at, effects),
            Change::SetAside(id) => self.edit_source(id, |source| source.set_aside = true),
            Change::Note(note) => {
                self.seen.insert(likeness(&note.passage.text));
                self.pace.fresh_notes += 1;
                effects.deltas.push(format!("note {}", note.id));
                self.notes.insert(note.id, Arc::new(note));
            }
            Change::Request(request) => drop(self.requests.insert(request.id, Arc::new(request))),
            Change::Want(Some(want)) => self.wants.push_back(want),
            Change::Want(None) => drop(self.wants.pop_front()),
            Change::Question(question) => {
                self.seen.insert(likeness(&question.text));
                self.questions.insert(question.id, Arc::new(question));
            }
            Change::Hypothesis(hypothesis) => {
                if self.seen.insert(likeness(&hypothesis.statement)).is_none() {
                    effects.deltas.push(format!("hypothesis {}", hypothesis.id));
                    self.untested.insert(hypothesis.id);
                }
                if hypothesis.settled.is_some() {
                    self.untested.remove(&hypothesis.id);
                }
                self.hypotheses.insert(hypothesis.id, Arc::new(hypothesis));
            }
            Change::Designed(experiment) => {
                effects.deltas.push(format!("design {}", experiment.id));
                self.seen.insert(likeness(&experiment.design_file.hash));
                if let Some(hypothesis) = experiment.hypothesis {
                    self.untested.remove(&hypothesis);
                }
                self.open_experiments.insert(experiment.id);
                self.experiments.insert(experiment.id, Arc::new(*experiment));
            }
            Change::Script { experiment, script } => {
                self.edit_experiment(experiment, |found| {
                    (found.script, found.outdated, found.approved) = (Some(script), true, found.by_user);
                    found.abandoned = false;
                });
                self.lapse_experiment(experiment);
            }
            Change::Abandoned(id) => self.edit_experiment(id, |found| found.abandoned = true),
            Change::Trial(id) => self.edit_experiment(id, |found| found.trials += 1),
            Change::Approved(id) => self.edit_experiment(id, |found| found.approved = true),
            Change::SentBack(id) => self.edit_experiment(id, |found| found.script = None),
            Change::Attempt { experiment, attempt } => self.add_attempt(experiment, *attempt, effects),
            Change::Soundness { experiment, attempt, soundness } => {
                self.edit_experiment(experiment, |found| {
                    if let Some(attempt) = found.attempts.iter_mut().find(|found| found.number == attempt) {
                        attempt.soundness = Some(soundness);
                    }
                });
                self.revise();
            }
            Change::Outdated(id) => {
                self.edit_experiment(id, |found| (found.outdated, found.approved) = (true, found.by_user));
                self.lapse_experiment(id);
            }
            Change::Analysed(id) => self.edit_experiment(id, |found| found.analysed = true),
            Change::Claim(claim) => self.put_claim(*claim, effects),
            Change::Block(block) => self.put_block(*block),
            Change::Section { section, blocks } => {
                self.sections.insert(section, blocks);
                self.revise();
            }
            Change::Judged { subject, verdict } => self.judge(subject, verdict, effects),
            Change::AuditFailed(subject) => self.fail_audit(subject, effects),
            Change::Refused { subject, reasons } => self.set_review(subject, Review::refused(reasons), effects),
            Change::Rendered(render) => {
                let render = Arc::new(render);
                match render.error {
                    None => self.paper = Some(render.clone()),
                    Some(_) => effects.rewards.push((self.stage_count() + 1, Reward::FailedRender)),
                }
                self.last_render = Some(render);
            }
            Change::Surveyed(survey) => self.survey = Some(survey),
            Change::Reflected(course) => self.pace.course = Some(course),
            Change::Text { path, text } => {
                if path == constitution::FILE && constitution::body(&text) != constitution::body(self.text(&path)) {
                    self.content_version += 1;
                }
                self.texts.insert(path, text.into());
            }
            Change::Checkpoint(checkpoint) => self.checkpoint = checkpoint,
            Change::Options(options) => {
                if (&options.authors, options.class) != (&self.options.authors, self.options.class) {
                    self.revise();
                }
                self.pace.over_budget = false;
                self.options = Arc::new(*options);
            }
            Change::UserNote(note) => self.user_notes.push_back(note),
            Change::Force(phase) => self.forced = Some(phase),
        }
    }

    pub(super) fn revise(&mut self) {
        self.revision += 1;
        self.content_version += 1;
    }

    fn edit_source(&mut self, id: SourceId, edit: impl FnOnce(&mut Source)) {
        let Some(source) = self.sources.get_mut(&id).map(Arc::make_mut) else { return };
        edit(source);
        set_member(&mut self.unread, id, source.waits_unread());
    }

    fn set_record(&mut self, id: SourceId, record: Record) {
        let Some(known) = self.sources.get(&id) else {
            self.sources.insert(id, Arc::new(Source { id, record, ..Source::default() }));
            return;
        };
        // Filling a gap in the record changes nothing that a verdict rested on.
        let old = &known.record;
        let is_another = old.retracted != record.retracted
            || old.title != record.title
            || (!old.authors.is_empty() && old.authors != record.authors)
            || (old.year.is_some() && old.year != record.year)
            || (old.abstract_text.is_some() && old.abstract_text != record.abstract_text);
        self.edit_source(id, |source| source.record = record);
        if is_another {
            self.lapse_source(id);
        }
        self.revise();
    }

    fn set_document(&mut self, id: SourceId, document: Option<Document>, effects: &mut Effects) {
        if document.as_ref().is_some_and(|document| document.text.is_some()) && self.unread.len() < FEW_UNREAD {
            effects.deltas.push(format!("full text of {id}"));
        }
        self.edit_source(id, |source| {
            (source.document, source.bookmark, source.set_aside) = (document, None, false);
            source.pages_read.clear();
        });
        self.lapse_source(id);
    }

    fn score(&mut self, id: SourceId, score: u8, reason: String, effects: &mut Effects) {
        let Some(source) = self.sources.get(&id) else { return };
        if source.score.is_none() && score >= RELEVANT {
            if self.unread.len() < FEW_UNREAD {
                effects.deltas.push(format!("relevant source {id}"));
            }
            let this_year = i32::from(TimeZone::UTC.to_datetime(effects.at).year());
            if source.record.year.is_some_and(|year| year >= this_year - RECENT_YEARS) {
                effects.rewards.push((self.stage_count() + 1, Reward::RecentSource));
            }
        }
        self.edit_source(id, |source| (source.score, source.score_reason) = (Some(score), reason));
    }

    fn read(&mut self, id: SourceId, page: u32, stopped_at: Option<usize>, effects: &mut Effects) {
        let mut advanced = false;
        self.edit_source(id, |source| {
            let before = source.bookmark.filter(|(marked, _)| *marked == page).map_or(0, |(_, offset)| offset);
            advanced = !source.pages_read.contains(&page) && stopped_at.is_none_or(|offset| offset > before);
            if advanced {
                source.bookmark = stopped_at.map(|offset| (page, offset));
                source.pages_read.extend(stopped_at.is_none().then_some(page));
            }
        });
        if advanced {
            effects.deltas.push(format!("{id} p. {page} read"));
            self.revise();
        }
    }

    fn edit_experiment(&mut self, id: ExperimentId, edit: impl FnOnce(&mut Experiment)) {
        let Some(experiment) = self.experiments.get_mut(&id).map(Arc::make_mut) else { return };
        edit(experiment);
        let open = experiment.needs_code() || experiment.needs_run() || experiment.needs_analysis();
        set_member(&mut self.open_experiments, id, open);
    }

    fn add_attempt(&mut self, id: ExperimentId, attempt: Attempt, effects: &mut Effects) {
        let Some(script) = self.experiments.get(&id).and_then(|found| found.script.as_ref()) else { return };
        let rewritten_meanwhile = crate::text::sha256(&script.code) != attempt.script.hash;
        if !attempt.has_faults() {
            self.pace.results += 1;
            effects.rewards.push((script.stage, Reward::SuccessfulExperiment));
            effects.deltas.push(format!("{} from {id}", counted(attempt.run.measurements.len(), "measurement")));
        }
        self.edit_experiment(id, |found| {
            found.attempts.push(attempt);
            (found.outdated, found.analysed) = (rewritten_meanwhile, false);
        });
        self.lapse_experiment(id);
        self.revise();
    }
}

pub(super) fn set_member<T: Ord + Clone>(set: &mut OrdSet<T>, item: T, member: bool) {
    if member {
        set.insert(item);
    } else {
        set.remove(&item);
    }
}
