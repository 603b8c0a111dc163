//! Experiment runs as jobs: a started row, work outside any stage, and a finished row.

use std::{collections::BTreeSet, panic::AssertUnwindSafe, sync::Arc, time::Instant};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;

use super::holder::HeldProject;
use crate::{
    evidence,
    runtime::lock,
    study::{record::*, state::State},
};

impl HeldProject {
    /// Does nothing if the experiment has a job already, or no longer needs this one.
    pub async fn start_job(self: &Arc<Self>, id: ExperimentId, kind: JobKind) -> Result<()> {
        self.recorder
            .commit_if(move |state| {
                let experiment = state.experiments.get(&id).context("no such experiment")?;
                let is_needed =
                    if kind == JobKind::Main { experiment.needs_run() } else { experiment.needs_extra_runs() };
                let attempt = experiment.attempts.len() as u32 + u32::from(kind == JobKind::Main);
                let script = experiment
                    .script
                    .as_ref()
                    .filter(|_| is_needed && !state.jobs.contains_key(&id) && state.status.status != Status::Cancelled);
                Ok(script
                    .map(|script| Event::JobStarted(Job { experiment: id, attempt, kind, code: script.code.clone() })))
            })
            .await?;
        self.attend_jobs();
        Ok(())
    }

    /// The extra runs happen once, when a claim, a block or another experiment first needs the run.
    pub async fn start_awaited_jobs(self: &Arc<Self>) -> Result<()> {
        let state = self.state();
        let claims = state.pending_claims.iter().filter_map(|id| state.claims.get(id)).map(|claim| &claim.experiments);
        let blocks = state
            .manuscript()
            .filter(|block| block.review.status == Standing::Candidate)
            .map(|block| &block.experiments);
        let has_time = state.options.budget.max_hours.is_none_or(|hours| state.spent.seconds < hours * 3600.0);
        let lacks_runs = |id: &ExperimentId| {
            has_time
                && !state.jobs.contains_key(id)
                && state.experiments.get(id).is_some_and(|found| found.needs_extra_runs())
        };
        let waiting =
            state.open_experiments.iter().filter_map(|id| state.experiments.get(id)).filter(|found| found.needs_run());
        let inputs = waiting.flat_map(|found| &found.design.inputs);
        let makers = inputs.filter_map(|path| crate::experiment::maker(path));
        for id in claims.chain(blocks).flatten().copied().chain(makers).filter(lacks_runs).collect::<BTreeSet<_>>() {
            self.start_job(id, JobKind::Soundness).await?;
        }
        self.attend_jobs();
        Ok(())
    }

    /// Gives every started job a task here, also one that an earlier process started.
    pub fn attend_jobs(self: &Arc<Self>) {
        let mut attended = lock(&self.jobs);
        for (id, job) in self.state().jobs.iter() {
            attended.entry(*id).or_insert_with(|| {
                let (holder, job, ended) = (self.clone(), job.clone(), self.closing.child_token());
                let token = ended.clone();
                self.tasks.spawn(async move {
                    token.run_until_cancelled(holder.do_job(&job)).await;
                    lock(&holder.jobs).remove(&job.experiment);
                    if !token.is_cancelled() {
                        holder.attend_jobs();
                    }
                });
                ended
            });
        }
    }

    async fn do_job(&self, job: &Job) {
        let (began, id, state) = (Instant::now(), job.experiment, self.state());
        let Some(experiment) = state.experiments.get(&id) else { return };
        let running =
            AssertUnwindSafe(self.shared.services.workbench.run_job(self.folder(), experiment, job)).catch_unwind();
        let outcome = running.await.unwrap_or_else(|_| Err(anyhow!("an internal error stopped the run")));
        if let Err(error) = &outcome {
            lock(&self.job_faults).insert(id, format!("{error:#}"));
            self.stop(StatusChange::to(
                Status::Failed,
                format!("{id} could not be run: {error:#}. Mend that, then resume."),
            ))
            .await;
        }
        let (change, seconds) = (outcome.ok(), began.elapsed().as_secs_f64());
        while let Err(error) = self.finish_job(id, change.clone(), seconds).await {
            self.recorder.journal().note(&format!("The result of {id} waits to be recorded: {error:#}"));
            tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        }
    }

    async fn finish_job(&self, id: ExperimentId, change: Option<Change>, seconds: f64) -> Result<()> {
        let (recorder, source_texts) = (self.recorder.clone(), self.context.source_texts.clone());
        self.recorder
            .commit_if(move |state| {
                if !state.jobs.contains_key(&id) {
                    return Ok(None);
                }
                let mut draft = recorder.draft();
                change.into_iter().for_each(|change| draft.push(change));
                let woken = waited_for(&draft.state, id);
                evidence::refresh(&mut draft, &source_texts, &woken);
                Ok(Some(Event::JobFinished { experiment: id, seconds, changes: draft.take_changes() }))
            })
            .await
    }

    /// Ends the experiment's job, if it has one, without a result.
    pub async fn end_job(&self, id: ExperimentId) -> Result<()> {
        let Some(job) = self.state().jobs.get(&id).cloned() else { return Ok(()) };
        let ended = lock(&self.jobs).get(&id).cloned();
        self.finish_job(id, None, 0.0).await?;
        ended.iter().for_each(|ended| ended.cancel());
        self.shared.services.workbench.cancel_job(self.folder(), &job).await;
        Ok(())
    }

    pub async fn cancel_jobs(&self) -> Result<()> {
        for id in self.state().jobs.keys().copied().collect::<Vec<_>>() {
            self.end_job(id).await?;
        }
        Ok(())
    }

    /// Runs the job if it is needed, and waits for its end.
    pub async fn see_job_through(self: &Arc<Self>, id: ExperimentId, kind: JobKind) -> Result<()> {
        lock(&self.job_faults).remove(&id);
        self.start_job(id, kind).await?;
        let ended = self.closing.run_until_cancelled(self.recorder.until(|state| !state.jobs.contains_key(&id))).await;
        ended.context("Warrant stopped before the run ended; the run goes on when the project is next run")?;
        lock(&self.job_faults).remove(&id).map_or(Ok(()), |fault| Err(anyhow!(fault)))
    }
}

/// The claims that were refused only because the experiment had no sound run, if it may have one now.
fn waited_for(state: &State, id: ExperimentId) -> Vec<ClaimId> {
    if state.experiments.get(&id).and_then(|found| found.current()).is_none_or(Attempt::has_faults) {
        return Vec::new();
    }
    let is_about_it =
        |reason: &Reason| reason.code == Code::UnsoundRun && reason.message.starts_with(&format!("{id} "));
    let waited = state
        .claims
        .values()
        .filter(|claim| claim.review.is_rejected() && claim.review.reasons.iter().all(is_about_it));
    waited.map(|claim| claim.id).collect()
}
