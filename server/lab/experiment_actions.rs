//! What a user can do with experiments: run their own, approve or send back the model's, and waive extra runs.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Refusal, actions::find, holder::HeldProject};
use crate::{
    experiment,
    runtime::blocking,
    study::record::*,
    text::{clip, sha256},
};

impl HeldProject {
    /// The loop does this before each stage; a stopped project has nobody else to do it.
    pub(super) async fn notice_changed_inputs(&self) -> Result<()> {
        let folder = self.folder().clone();
        self.act("Files in data/ or lib/ have changed", move |draft| {
            let outdated = experiment::InputWatch::default().outdated(&folder, &draft.state);
            outdated.into_iter().for_each(|id| draft.push(Change::Outdated(id)));
            Ok(())
        })
        .await
    }

    pub(super) async fn run_users_experiment(
        self: &Arc<Self>,
        title: String,
        code: String,
        design: Design,
        detach: bool,
    ) -> Result<Value> {
        let mut faults = experiment::check_design(&design);
        let (folder, state, planned) =
            (self.folder().clone(), self.state(), Experiment { design: design.clone(), ..Experiment::default() });
        let lacking = blocking(move || experiment::lacking_inputs(&folder, &state, &planned)).await;
        faults.extend(lacking.iter().map(|path| {
            Reason::new(Code::MissingInput, format!("The input {path} is neither a file in data/ nor the output of a sound run. Add it with `warrant data`."))
        }));
        if !faults.is_empty() {
            return Ok(json!({"id": null, "sound": false, "measurements": {}, "reasons": faults}));
        }
        if self.state().status.status == Status::Cancelled {
            return Err(Refusal::Conflict("the project is cancelled, and runs nothing more".to_owned()).into());
        }
        let folder = self.folder().clone();
        let id = self
            .act(format!("The user's experiment: {}", clip(&title, 200)), move |draft| {
                let id = draft.new_id(|state| &state.experiments);
                let designed =
                    Experiment { by_user: true, ..experiment::designed(&folder, id, clip(&title, 200), design)? };
                draft.push(Change::Designed(Box::new(designed)));
                draft.push(Change::Script { experiment: id, script: Script { code, stage: 0 } });
                Ok(id)
            })
            .await?;
        let holder = self.clone();
        let runs = self.tasks.spawn(async move {
            holder.see_job_through(id, JobKind::Main).await?;
            holder.see_job_through(id, JobKind::Soundness).await
        });
        if detach {
            return Ok(json!({"id": id}));
        }
        runs.await??;
        let experiment = find(&self.state().experiments, id)?;
        let attempt = experiment
            .current()
            .ok_or_else(|| Refusal::Conflict(format!("{id} was stopped before it had a result")))?;
        Ok(
            json!({"id": id, "sound": attempt.is_sound(), "measurements": attempt.measurements(), "reasons": attempt.faults(), "soundness": attempt.soundness.as_ref().map(|found| json!({"moved_by": found.moved_by, "remarks": found.remarks}))}),
        )
    }

    pub(super) async fn waive(&self, id: ExperimentId) -> Result<()> {
        self.recorder
            .commit_if(move |state| {
                let experiment = find(&state.experiments, id)?;
                if !experiment.needs_extra_runs() {
                    return Err(Refusal::Conflict(format!("{id} has no extra runs ahead of it")).into());
                }
                let soundness = Soundness { waived: true, ..Soundness::default() };
                let changes =
                    vec![Change::Soundness { experiment: id, attempt: experiment.attempts.len() as u32, soundness }];
                Ok(Some(Event::Action { summary: format!("The user waived the extra runs of {id}"), changes }))
            })
            .await?;
        self.end_job(id).await
    }

    pub(super) async fn approve(&self, id: ExperimentId, reviewed: Option<String>) -> Result<()> {
        self.recorder
            .commit_if(move |state| {
                let present = find(&state.experiments, id)?.script.map(|script| sha256(script.code));
                if reviewed.is_some() && reviewed != present {
                    return Err(Refusal::Conflict(format!("the script of {id} has changed; read it again")).into());
                }
                Ok(Some(Event::Action { summary: format!("Approved {id}"), changes: vec![Change::Approved(id)] }))
            })
            .await
    }

    pub(super) async fn send_back(&self, id: ExperimentId, why: String) -> Result<()> {
        self.recorder
            .commit_if(move |state| {
                let experiment = find(&state.experiments, id)?;
                if !experiment.needs_run() || experiment.approved || state.jobs.contains_key(&id) {
                    return Err(Refusal::Conflict(format!("{id} has no script that awaits approval")).into());
                }
                let note = Change::UserNote(format!("The script of {id} must be written again: {why}"));
                let changes = vec![Change::SentBack(id), note, Change::Force(Phase::CodeExperiment)];
                Ok(Some(Event::Action { summary: format!("Sent {id} back: {}", clip(&why, 200)), changes }))
            })
            .await
    }
}
