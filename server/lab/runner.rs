//! The loop: look at the folder, ask the controller, do what it says.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;

use super::holder::HeldProject;
use crate::{
    experiment::{self, InputWatch},
    runtime::{block_in_place, blocking},
    stage::{self, Cause, Halt},
    store::edits,
    study::{
        decide::{Decision, World, decide},
        record::*,
        state::{State, constitution, plan},
    },
    text::{clip, join},
    verify::verify,
};

/// While it waits, the loop looks this often for files that have arrived.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub async fn run(holder: Arc<HeldProject>) {
    let closing = holder.closing.clone();
    let is_running = |state: &State| state.status.status == Status::Running;
    while closing.run_until_cancelled(holder.recorder.until(is_running)).await.is_some() {
        // Dropping the work is what stops a stage, in the middle of a model call or of a trial run.
        let halt = tokio::select! {
            outcome = AssertUnwindSafe(work(&holder)).catch_unwind() => match outcome {
                Ok(outcome) => outcome.err(),
                Err(_) => Some(Halt::lasting("An internal error stopped the stage. The ledger is intact; resume to try again.")),
            },
            () = holder.recorder.until(|state| !is_running(state)) => None,
            () = closing.cancelled() => None,
        };
        if let Some(Halt { message, cause }) = halt {
            let mut failed = StatusChange::to(Status::Failed, message);
            if let Cause::Passing(wait) = cause {
                (failed.transient, failed.retry_after) = (true, wait.as_secs());
            }
            holder.stop(failed).await;
        }
        let _ = holder.context.settle().await;
        holder.recorder.journal().set_task("");
        holder.recorder.journal().doing(format!("Stopped: {}", holder.state().status.status));
        if !closing.is_cancelled() {
            holder.mend_paper().await;
        }
    }
}

async fn work(holder: &Arc<HeldProject>) -> Result<(), Halt> {
    holder.preflight().await?;
    holder.mend_paper().await;
    let mut inputs = InputWatch::default();
    let mut states = holder.recorder.subscribe();
    while holder.state().status.status == Status::Running {
        holder.take_in_strays().await?;
        let world;
        (inputs, world) = observe(holder, inputs).await?;
        holder.start_awaited_jobs().await?;
        let state = states.borrow_and_update().clone();
        if state.status.status != Status::Running {
            return Ok(());
        }
        let is_due_to_pause = state.status.pause_at.is_some_and(|stage| state.stage_count() >= stage);
        match decide(&state, &world) {
            Decision::Stop(status, reason) => conclude(holder, status, reason, state.content_version).await?,
            _ if is_due_to_pause => {
                holder.stop(StatusChange::to(Status::Paused, "The stages that were asked for are done.")).await;
                return Ok(());
            }
            Decision::Stage(assignment) => match assignment.task.role {
                Some(role) => stage::run(&holder.context, assignment, role).await?,
                None => own_stage(holder, assignment, state.stage_count() + 1).await?,
            },
            Decision::Wait(what) => {
                holder.recorder.check_ledger().await?;
                if holder.recorder.journal().heartbeat().doing != what {
                    holder.recorder.journal().doing(what);
                }
                let _ = tokio::time::timeout(LOOK_AGAIN, states.changed()).await;
            }
        }
    }
    Ok(())
}

/// Records what has changed in the folder since the last stage.
async fn observe(holder: &HeldProject, mut inputs: InputWatch) -> anyhow::Result<(InputWatch, World)> {
    let (folder, state, can_search) =
        (holder.folder().clone(), holder.state(), holder.shared.services.providers.enabled());
    let (inputs, edited, others, lacking_inputs) = block_in_place(move || {
        let edited = !edits::unseen(&folder, &state)?.is_empty();
        let mut others: Vec<Change> = inputs.outdated(&folder, &state).into_iter().map(Change::Outdated).collect();
        let has_arrived =
            |request: &&Arc<Request>| request.kind == Wanted::Data && folder.resolve(&request.title).is_ok();
        others.extend(
            state
                .open_requests()
                .filter(has_arrived)
                .map(|request| Change::Request(Request { open: false, ..Request::clone(request) })),
        );
        let waiting = state
            .open_experiments
            .iter()
            .filter_map(|id| state.experiments.get(id))
            .filter(|found| found.needs_run() && !found.design.inputs.is_empty());
        let lacking = waiting
            .filter(|found| !experiment::lacking_inputs(&folder, &state, found).is_empty())
            .map(|found| found.id)
            .collect();
        anyhow::Ok((inputs, edited, others, lacking))
    })?;
    if edited {
        record_edits(holder).await?;
    }
    if !others.is_empty() {
        holder
            .recorder
            .commit(Event::Action { summary: "Files in data/ or lib/ have changed".to_owned(), changes: others })
            .await?;
    }
    Ok((inputs, World { can_search, lacking_inputs }))
}

/// The owner reads the files, so that the Lab's own saving cannot come between.
async fn record_edits(holder: &HeldProject) -> anyhow::Result<()> {
    let folder = holder.folder().clone();
    holder
        .recorder
        .commit_if(move |state| {
            let changes = edits::unseen(&folder, state)?;
            let paths = changes
                .iter()
                .filter_map(|change| if let Change::Text { path, .. } = change { Some(path) } else { None });
            let summary = format!("The user edited {}", join(paths, ", "));
            Ok((!changes.is_empty()).then_some(Event::Action { summary, changes }))
        })
        .await
}

/// The two phases that need no model.
async fn own_stage(holder: &Arc<HeldProject>, assignment: Assignment, number: u32) -> anyhow::Result<()> {
    let (began, task) = (Instant::now(), assignment.task.clone());
    let record = move |outcome, summary, next_phase| {
        let seconds = began.elapsed().as_secs_f64();
        Box::new(StageRecord {
            number,
            assignment,
            outcome,
            summary,
            next_phase,
            ready_to_close: false,
            tool_calls: 0,
            seconds,
            notes_seen: 0,
        })
    };
    if let Focus::Experiment(id) = task.focus {
        holder.start_job(id, JobKind::Main).await?;
        let record = record(Outcome::Finished, format!("{id} is running."), Some(task.phase.following()));
        return holder.recorder.commit(Event::Stage { record, changes: Vec::new() }).await;
    }
    let folder = holder.folder().clone();
    let row = move |render: Render, state: &State| {
        let (outcome, summary) = match &render.error {
            None => (Outcome::Finished, format!("The paper has {}.", crate::text::counted(render.pages, "page"))),
            Some(error) => (Outcome::Wasted, format!("The paper did not compile: {}", clip(error, 500))),
        };
        let mut changes = Vec::new();
        if render.error.is_some() {
            let mend = [plan::Edit::Add(Role::Editor, format!("Find and mend the block at fault. {summary}"))];
            changes.extend(edits::revise(&folder, state, plan::FILE, |text| plan::edited(text, &mend))?);
        }
        changes.push(Change::Rendered(render));
        Ok(Event::Stage { record: record(outcome, summary, None), changes })
    };
    holder.render_as(row).await.map(drop)
}

/// Every stop leaves a paper of what is supported so far, and only one that verifies is complete.
async fn conclude(holder: &HeldProject, status: Status, reason: String, version: u64) -> Result<(), Halt> {
    let (folder, state) = (holder.folder().clone(), holder.state());
    let is_intact = move |paper: &Arc<Render>| paper.files.iter().all(|file| folder.read_recorded(file).is_ok());
    if !blocking(move || state.paper_is_current() && state.paper.as_ref().is_some_and(is_intact)).await {
        holder.render().await?;
    }
    if status == Status::Complete {
        holder.recorder.journal().doing("Verifying the project".to_owned());
        let report = verify(holder.folder(), None).await;
        record_edits(holder).await?;
        if holder.state().content_version != version {
            // The user changed something meanwhile, so the controller decides again.
            return Ok(());
        }
        if let Some(problem) = report.problems.first() {
            return Err(Halt::lasting(format!("The project cannot close, because it does not verify: {problem}")));
        }
        let folder = holder.folder().clone();
        holder
            .recorder
            .commit_if(move |state| {
                let closed = edits::revise(&folder, state, constitution::FILE, |text| {
                    constitution::with_status(text, "closed")
                })?;
                Ok(closed.map(|change| Event::Action {
                    summary: "The constitution is closed".to_owned(),
                    changes: vec![change],
                }))
            })
            .await?;
    }
    holder.stop(StatusChange::to(status, reason)).await;
    Ok(())
}
