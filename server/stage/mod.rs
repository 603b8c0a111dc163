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
    sync::{Arc, Mutex},
    time::Instant,
};

pub use audit::audit_now;
pub use services::Services;

use self::{meter::Meter, recall::Recall, tools::Toolkit, work::Work};
use crate::{
    controller::{Assignment, Role},
    library::Shelf,
    project::owner::Owner,
    runtime::{briefly, lock},
};

/// What the stages of one project share.
pub struct Desk {
    pub owner: Owner,
    pub shelf: Shelf,
    pub services: Arc<Services>,
    meter: Meter,
    recall: Mutex<Recall>,
    /// Held by whoever audits, the loop or the user, so that nothing is judged and paid for twice.
    auditing: tokio::sync::Mutex<()>,
}

/// Why the loop cannot go on until something outside it changes.
#[derive(Debug)]
pub struct Halt {
    pub message: String,
    /// The cause may pass by itself.
    pub transient: bool,
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        let transient = error.chain().any(|cause| cause.is::<std::io::Error>());
        Self { message: format!("{error:#}"), transient }
    }
}

impl Desk {
    pub fn new(owner: Owner, shelf: Shelf, services: Arc<Services>) -> Self {
        Self {
            meter: Meter::new(owner.folder()),
            owner,
            shelf,
            services,
            recall: Mutex::default(),
            auditing: Default::default(),
        }
    }

    /// Charges a model call that was cut off, by a pause or a crash.
    pub async fn settle(&self) -> anyhow::Result<()> {
        self.meter.settle(&self.owner).await
    }

    fn recall(&self, query: &str, limit: usize) -> Vec<String> {
        lock(&self.recall).search(&self.owner.state(), query, limit)
    }
}

/// Runs and commits a stage that has a role. If the future is dropped, nothing but its model calls is kept.
pub async fn run(desk: &Arc<Desk>, assignment: Assignment, role: Role) -> Result<(), Halt> {
    let began = Instant::now();
    let _only_auditor = if role == Role::Auditor { Some(desk.auditing.lock().await) } else { None };
    let work = Work::new(desk, role, desk.services.model(&desk.owner.state(), Some(role))?, true);
    let _stops_tools = work.stopped.clone().drop_guard();
    let base = work.draft.state.clone();
    let work = if role == Role::Auditor {
        audit::stage(work).await?
    } else {
        let opening = briefly(|| brief::opening(&work, &assignment.task));
        conversation::hold(work, opening, Toolkit::of(role)).await?
    };
    Ok(commit::stage(work, base, assignment, began.elapsed().as_secs_f64()).await?)
}
