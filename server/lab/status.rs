//! Starting, pausing and cancelling, and what must be in place before anything is spent.

use std::{os::unix::fs::MetadataExt, sync::Arc};

use anyhow::Result;

use super::{Duty, Refusal, holder::HeldProject};
use crate::{
    programs::find_program,
    runtime::blocking,
    sandbox::Sandbox,
    store::{edits, folder::Folder, ledger},
    study::{
        record::{Event, Role, Status, StatusChange},
        state::{State, constitution},
    },
    text::sha256,
};

/// Tells this very folder from any copy of it. Blocks.
fn home(folder: &Folder) -> String {
    let ledger = folder.path(ledger::FILE).metadata().ok();
    let identity = ledger.map(|found| (found.ino(), found.created().ok()));
    sha256(format!("{} {identity:?}", folder.root().display()))[..16].to_owned()
}

/// The state as a user finds it: a copy of a running project is paused. Blocks.
pub fn as_found(folder: &Folder, state: &State) -> State {
    let mut found = state.clone();
    if (state.status.status == Status::Running || state.status.transient) && state.status.home != home(folder) {
        found.status = StatusChange::to(Status::Paused, "The folder was copied or moved here. Resume it to go on.");
    }
    found
}

/// Whether the user has set a closed constitution open again. Blocks.
pub fn is_reopened(folder: &Folder, state: &State) -> bool {
    state.status.status == Status::Complete
        && edits::read(folder, constitution::FILE).ok().flatten().is_some_and(|text| constitution::is_open(&text))
}

fn forbidden(verb: &str, status: Status) -> anyhow::Error {
    let advice = match status {
        Status::Draft => "; start it first",
        Status::Cancelled => ", which is final; it can still be rendered and verified",
        Status::Complete => "; to go on, set `status: open` in its constitution",
        _ => "",
    };
    Refusal::Conflict(format!("cannot {verb} the project: its status is {status}{advice}")).into()
}

impl HeldProject {
    /// `allowed` says from which statuses; a cancelled project never runs, and a complete one only when reopened.
    pub async fn set_running(
        &self,
        verb: &'static str,
        allowed: fn(Status) -> bool,
        stages: Option<u32>,
    ) -> Result<()> {
        let folder = self.folder().clone();
        let check = move |folder: &Folder, state: &State| match state.status.status {
            status
                if !allowed(status)
                    || status == Status::Cancelled
                    || (status == Status::Complete && !is_reopened(folder, state)) =>
            {
                Err(forbidden(verb, status))
            }
            _ => Ok(()),
        };
        let (place, state) = (folder.clone(), self.state());
        blocking(move || check(&place, &state)).await?;
        // A process that only records the wish leaves these to the one that will run the project.
        if self.shared.duty != Duty::Command {
            self.preflight().await.map_err(|error| Refusal::Conflict(format!("{error:#}")))?;
        }
        self.recorder
            .commit_if(move |state| {
                check(&folder, state)?;
                let pause_at = stages.map(|more| state.stage_count().saturating_add(more));
                Ok(Some(Event::Status(StatusChange {
                    home: home(&folder),
                    pause_at,
                    ..StatusChange::to(Status::Running, "")
                })))
            })
            .await
    }

    pub async fn preflight(&self) -> Result<()> {
        let services = &self.shared.services;
        Role::ALL.iter().try_for_each(|role| services.model(&self.state(), Some(*role)).map(drop))?;
        let has_tex = blocking(|| find_program("pdflatex")).await.is_some();
        anyhow::ensure!(
            has_tex,
            "pdflatex is not on PATH, so no paper could be made. Run `warrant setup`, or install TeX Live"
        );
        Sandbox::detect(&services.settings()).await.map(drop)
    }

    pub async fn pause(&self) -> Result<()> {
        self.recorder
            .commit_if(|state| match state.status.status {
                status if status != Status::Running && !state.status.transient => Err(forbidden("pause", status)),
                _ => Ok(Some(Event::Status(StatusChange::to(Status::Paused, "Paused by the user.")))),
            })
            .await
    }

    pub async fn cancel(&self) -> Result<()> {
        self.recorder
            .commit_if(|state| match state.status.status {
                status @ (Status::Cancelled | Status::Complete) => Err(forbidden("cancel", status)),
                _ => Ok(Some(Event::Status(StatusChange::to(Status::Cancelled, "Cancelled by the user.")))),
            })
            .await?;
        self.cancel_jobs().await
    }

    /// A survey vouches for the paper that it saw, so a complete project whose claims or text change is no longer complete.
    pub async fn reopen_if_changed(&self, before: Arc<State>) -> Result<()> {
        if before.status.status != Status::Complete {
            return Ok(());
        }
        let accepted = |state: &State| {
            state.manuscript().filter(|block| block.review.is_supported()).map(|block| block.id).collect::<Vec<_>>()
        };
        self.recorder
            .commit_if(move |state| {
                let changed = state.status.status == Status::Complete
                    && (state.supported != before.supported || accepted(state) != accepted(&before));
                Ok(changed.then(|| {
                    Event::Status(StatusChange::to(
                        Status::Paused,
                        "The paper has changed since its survey. Resume it for a new one.",
                    ))
                }))
            })
            .await
    }

    /// The loop's own stop, which gives way to a pause or a cancel that came first.
    pub async fn stop(&self, change: StatusChange) {
        let (folder, recorded) = (self.folder().clone(), change.clone());
        let stop = move |state: &State| {
            Ok((state.status.status == Status::Running).then(|| {
                Event::Status(StatusChange { home: home(&folder), pause_at: state.status.pause_at, ..recorded })
            }))
        };
        if let Err(error) = self.recorder.commit_if(stop).await {
            self.show_unrecorded(StatusChange {
                transient: true,
                pause_at: self.state().status.pause_at,
                ..StatusChange::to(Status::Failed, format!("{error:#}."))
            });
        }
    }
}
