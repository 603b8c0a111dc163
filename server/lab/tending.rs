//! What a Lab does for a project between commands: follow it, take it up, and resume it when that is due.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{Duty, Project, Shared, library_actions::unrecorded_files, status::is_reopened};
use crate::{runtime::blocking, study::record::Status};

const INTERVAL: Duration = Duration::from_millis(400);
const FIRST_RETRY: Duration = Duration::from_secs(15);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(3600);

/// The back-off after failures that may pass by themselves.
struct Retry {
    wait: Duration,
    failed_since: Option<Instant>,
    stage: u32,
}

pub(super) async fn tend(project: Project, shared: Arc<Shared>) {
    let mut retry = Retry { wait: FIRST_RETRY, failed_since: None, stage: 0 };
    let mut last_fault = String::new();
    while shared.closing.run_until_cancelled(tokio::time::sleep(INTERVAL)).await.is_some() {
        let fault =
            look(&project, shared.duty, &mut retry).await.err().map(|error| format!("{error:#}")).unwrap_or_default();
        if !fault.is_empty() && fault != last_fault && !shared.closing.is_cancelled() {
            tracing::warn!("{}: {fault}", project.state().id);
        }
        last_fault = fault;
    }
}

async fn look(project: &Project, duty: Duty, retry: &mut Retry) -> Result<()> {
    let held = project.refresh().await?;
    let (folder, state) = (project.folder().clone(), project.state());
    let is_running = state.status.status == Status::Running;
    if duty != Duty::Serve || is_running {
        // If the process that ran the project has gone, this one carries on.
        return if is_running && held.is_none() { project.hold().await.map(drop) } else { Ok(()) };
    }
    if state.stage_count() != retry.stage {
        (retry.wait, retry.stage) = (FIRST_RETRY, state.stage_count());
    }
    retry.failed_since = state.status.transient.then(|| retry.failed_since.unwrap_or_else(Instant::now));
    let wait = retry.wait.max(Duration::from_secs(state.status.retry_after).min(LONGEST_ASKED_WAIT));
    let retry_is_due = retry.failed_since.is_some_and(|since| since.elapsed() >= wait);
    let has_jobs = !state.jobs.is_empty();
    let (reopened, has_strays) =
        blocking(move || (is_reopened(&folder, &state), !unrecorded_files(&folder, &state).is_empty())).await;
    let wanted = retry_is_due || reopened || has_jobs || has_strays;
    let Some(holder) = (if wanted { project.hold().await? } else { None }) else { return Ok(()) };
    holder.take_in_strays().await?;
    if holder.state().status.status == Status::Cancelled {
        return holder.cancel_jobs().await;
    }
    holder.attend_jobs();
    if retry_is_due {
        (retry.wait, retry.failed_since) = (LONGEST_RETRY.min(retry.wait * 2), None);
    }
    if retry_is_due || reopened {
        let left =
            project.state().status.pause_at.filter(|_| retry_is_due).map(|stage| stage.saturating_sub(retry.stage));
        holder.set_running("resume", |status| matches!(status, Status::Failed | Status::Complete), left).await?;
    }
    Ok(())
}
