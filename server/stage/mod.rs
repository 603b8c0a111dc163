//! One stage: a cold model with one role, one task and a bounded brief, ending in one ledger row.

mod audit;
mod brief;
mod commit;
mod conversation;
mod describe;
mod meter;
mod prompts;
mod recall;
mod services;
mod slices;
mod tools;
mod work;

use std::{
    sync::{Arc, Mutex, Once},
    time::Duration,
};

pub use audit::audit_now;
pub use services::Services;

use self::{meter::Meter, recall::Recall, tools::Toolkit, work::Work};
use crate::{
    library::SourceTexts,
    model::Model,
    runtime::{block_in_place, lock},
    store::recorder::Recorder,
    study::record::{Assignment, Role},
};

/// What the stages of one project share.
pub struct StageContext {
    pub recorder: Recorder,
    pub source_texts: SourceTexts,
    pub services: Arc<Services>,
    meter: Meter,
    recall: Mutex<Recall>,
    /// Held by whoever audits, the loop or the user, so that nothing is judged and paid for twice.
    auditing: tokio::sync::Mutex<()>,
    warned_of_cut: Once,
}

/// Why the loop cannot go on until something outside it changes.
#[derive(Debug)]
pub struct Halt {
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Lasting,
    /// It may pass by itself, though not before this long.
    Passing(Duration),
    /// The server found a conversation too long before it had begun.
    Window,
}

impl Halt {
    pub fn lasting(message: impl Into<String>) -> Self {
        Self { message: message.into(), cause: Cause::Lasting }
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        let may_pass = error.chain().any(|cause| cause.is::<std::io::Error>());
        let cause = if may_pass { Cause::Passing(Duration::ZERO) } else { Cause::Lasting };
        Self { message: format!("{error:#}"), cause }
    }
}

impl StageContext {
    pub fn new(recorder: Recorder, source_texts: SourceTexts, services: Arc<Services>) -> Self {
        Self {
            meter: Meter::new(recorder.folder()),
            recorder,
            source_texts,
            services,
            recall: Mutex::default(),
            auditing: Default::default(),
            warned_of_cut: Once::new(),
        }
    }

    /// Charges a model call that was cut off, by a pause or a crash.
    pub async fn settle(&self) -> anyhow::Result<()> {
        self.meter.settle(&self.recorder).await
    }

    /// Tries `work` with the role's model, and with half its window whenever the server turns out to have less.
    async fn in_a_window_that_fits<F>(&self, role: Role, work: impl Fn(Model) -> F) -> Result<(), Halt>
    where
        F: Future<Output = Result<(), Halt>>,
    {
        let mut model = self.services.model(&self.recorder.state(), Some(role))?;
        loop {
            match (work(model.clone()).await, model.narrowed()) {
                (Err(Halt { message, cause: Cause::Window }), Some(narrower)) => {
                    self.recorder.journal().note(&format!("Trying a window of {} tokens. {message}", narrower.context));
                    model = narrower;
                }
                (outcome, _) => return outcome,
            }
        }
    }

    fn recall(&self, query: &str, limit: usize) -> Vec<String> {
        lock(&self.recall).search(&self.recorder.state(), query, limit)
    }
}

/// Runs and commits a stage that has a role. If the future is dropped, nothing but its model calls is kept.
pub async fn run(context: &Arc<StageContext>, assignment: Assignment, role: Role) -> Result<(), Halt> {
    context.recorder.journal().set_task(&assignment.task.text);
    let outcome = context.in_a_window_that_fits(role, |model| attempt(context, assignment.clone(), role, model)).await;
    context.recorder.journal().set_task("");
    outcome
}

async fn attempt(context: &Arc<StageContext>, assignment: Assignment, role: Role, model: Model) -> Result<(), Halt> {
    let _only_auditor = if role == Role::Auditor { Some(context.auditing.lock().await) } else { None };
    let mut work = Work::new(context, role, model, true);
    let _stops_tools = work.stopped.clone().drop_guard();
    let base = work.draft.state.clone();
    let work = if role == Role::Auditor {
        audit::stage(work).await?
    } else {
        let opening = block_in_place(|| brief::opening(&mut work, &assignment.task));
        conversation::hold(work, opening, Toolkit::of(role)).await?
    };
    Ok(commit::stage(work, base, assignment).await?)
}
