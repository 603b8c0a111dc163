//! A project as a process sees it: held here, or followed through its ledger while another process holds it.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::Value;
use tokio::sync::{Mutex, MutexGuard, watch};

use super::{
    Command, Duty, Heartbeat, Refusal, Shared,
    holder::{Claim, HeldProject},
    socket, status, tending,
};
use crate::{
    library::SourceTexts,
    runtime::blocking,
    store::{
        folder::Folder,
        journal::Journal,
        ledger::{self, Replay},
    },
    study::{
        record::{ProjectId, Status},
        state::State,
    },
};

/// How long a command waits for a holder that is starting or stopping.
const HANDOVER: Duration = Duration::from_secs(30);

enum Access {
    Followed(Box<Replay>),
    Held(Arc<HeldProject>),
}

struct Inner {
    shared: Arc<Shared>,
    id: ProjectId,
    folder: Folder,
    source_texts: SourceTexts,
    journal: Journal,
    published: watch::Sender<Arc<State>>,
    access: Mutex<Access>,
    is_gone: AtomicBool,
}

#[derive(Clone)]
pub struct Project(Arc<Inner>);

/// Reads the rows that are new. A folder answers to its own name, also when it is a renamed copy.
fn catch_up(replay: &mut Replay, folder: &Folder, id: &ProjectId) -> Result<()> {
    let has_shrunk = folder.path(ledger::FILE).metadata().is_ok_and(|found| found.len() < replay.bytes);
    // The file may have been restored from a copy since it was last read.
    if replay.bytes == 0 || has_shrunk || replay.catch_up(folder.root(), |_| ()).is_err() {
        *replay = Replay::of(folder.root())?;
    }
    replay.state.id = id.clone();
    Ok(())
}

impl Project {
    pub(super) async fn open(shared: Arc<Shared>, workspace: PathBuf, id: ProjectId) -> Result<Self, Refusal> {
        let name = id.clone();
        let (folder, replay, shown) = blocking(move || {
            // Some file systems ignore case, and an ID is exact.
            let mut entries = std::fs::read_dir(&workspace).into_iter().flatten().flatten();
            let Some(entry) =
                entries.find(|entry| entry.file_name() == name.as_str() && entry.path().join(ledger::FILE).exists())
            else {
                return Err(Refusal::NotFound(format!(
                    "no project has the ID {:?}; `warrant list` shows the exact IDs",
                    name.as_str()
                )));
            };
            let (folder, mut replay) = (Folder::open(&entry.path())?, Replay::default());
            catch_up(&mut replay, &folder, &name)?;
            let shown = status::as_found(&folder, &replay.state);
            Ok((folder, replay, shown))
        })
        .await?;
        let (source_texts, journal) = (SourceTexts::new(folder.clone()), Journal::new(shared.changes.clone()));
        let (published, access) = (watch::Sender::new(Arc::new(shown)), Mutex::new(Access::Followed(Box::new(replay))));
        let is_gone = AtomicBool::new(false);
        let project = Self(Arc::new(Inner { shared, id, folder, source_texts, journal, published, access, is_gone }));
        if project.0.shared.duty != Duty::Command {
            project.0.shared.runtime.spawn(tending::tend(project.clone(), project.0.shared.clone()));
        }
        Ok(project)
    }

    pub fn state(&self) -> Arc<State> {
        self.0.published.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<State>> {
        self.0.published.subscribe()
    }

    pub fn folder(&self) -> &Folder {
        &self.0.folder
    }

    pub fn source_texts(&self) -> &SourceTexts {
        &self.0.source_texts
    }

    pub fn heartbeat(&self) -> Heartbeat {
        self.0.journal.heartbeat()
    }

    /// Whether its folder had been removed when last looked for.
    pub(super) fn is_gone(&self) -> bool {
        self.0.is_gone.load(Ordering::Relaxed)
    }

    /// Lets go of a ledger that is no longer the folder's, so that the one there now is read. A running project finds
    /// that out by itself, and stops.
    async fn access(&self) -> MutexGuard<'_, Access> {
        let mut access = self.0.access.lock().await;
        if let Access::Held(holder) = &*access
            && self.state().status.status != Status::Running
            && holder.recorder.check_ledger().await.is_err()
        {
            holder.end_tasks().await;
            *access = Access::Followed(Box::default());
        }
        access
    }

    pub async fn send(&self, command: Command) -> Result<Value, Refusal> {
        let (project, began) = (self.clone(), Instant::now());
        // A command runs to its end even if whoever sent it goes away.
        let sending = self.0.shared.runtime.spawn(async move {
            loop {
                if let Some(holder) = project.hold().await? {
                    return holder.execute(command).await;
                }
                if let Some(answer) = socket::forward(project.folder(), &command).await {
                    project.refresh().await?;
                    return answer;
                }
                if began.elapsed() > HANDOVER {
                    return Err(Refusal::Conflict("another process holds the project and does not answer. Use the account and machine that run it, or stop it".to_owned()));
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        });
        sending.await.unwrap_or_else(|_| {
            Err(Refusal::Failed("an internal error stopped the command; the project is unharmed".to_owned()))
        })
    }

    /// Takes the project's lock, unless another process has it.
    pub(super) async fn hold(&self) -> Result<Option<Arc<HeldProject>>> {
        let mut access = self.access().await;
        let mut replay = match &*access {
            Access::Held(holder) => return Ok(Some(holder.clone())),
            // A Lab may have followed the ledger for weeks, so it checks the whole again before it writes.
            Access::Followed(_) if self.0.shared.duty == Duty::Serve => Replay::default(),
            Access::Followed(replay) => Replay::clone(replay),
        };
        anyhow::ensure!(!self.0.shared.closing.is_cancelled(), "Warrant is stopping");
        let (folder, id) = (self.0.folder.clone(), self.0.id.clone());
        let taken = blocking(move || -> Result<_> {
            let Some(claim) = Claim::take(&folder)? else { return Ok(None) };
            catch_up(&mut replay, &folder, &id)?;
            Ok(Some((claim, replay)))
        });
        let Some((claim, replay)) = taken.await? else { return Ok(None) };
        let Inner { shared, folder, source_texts, journal, published, .. } = &*self.0;
        let holder = HeldProject::start(
            shared.clone(),
            folder.clone(),
            source_texts.clone(),
            journal.clone(),
            published.clone(),
            claim,
            replay,
        )
        .await?;
        *access = Access::Held(holder.clone());
        Ok(Some(holder))
    }

    /// Reads what another process has written. Gives the holder if that is this process.
    pub(super) async fn refresh(&self) -> Result<Option<Arc<HeldProject>>> {
        let mut access = self.access().await;
        let mut replay = match &*access {
            Access::Held(holder) => return Ok(Some(holder.clone())),
            Access::Followed(replay) => replay.clone(),
        };
        let project = self.0.clone();
        *access = Access::Followed(
            blocking(move || -> Result<_> {
                let before = replay.bytes;
                project.is_gone.store(!project.folder.path(ledger::FILE).exists(), Ordering::Relaxed);
                catch_up(&mut replay, &project.folder, &project.id)?;
                if replay.bytes != before {
                    project.published.send_replace(Arc::new(status::as_found(&project.folder, &replay.state)));
                    project.journal.announce();
                }
                if replay.state.status.status == Status::Running {
                    project.journal.follow(&project.folder);
                }
                Ok(replay)
            })
            .await?,
        );
        Ok(None)
    }

    pub(super) async fn close(&self) {
        if let Access::Held(holder) = &*self.0.access.lock().await {
            holder.close().await;
        }
    }
}
