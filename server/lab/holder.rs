//! Holding a project: its lock, its ledger's owner, and the tasks that work for it.

use std::{
    collections::BTreeMap,
    fs::{File, TryLockError},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Duty, Shared, library_actions::UnattachedFiles, runner, socket, status};
use crate::{
    library::SourceTexts,
    runtime::blocking,
    stage::StageContext,
    store::{
        derived,
        draft::Draft,
        edits,
        folder::Folder,
        journal::Journal,
        ledger::{self, Replay, Writer},
        recorder::Recorder,
    },
    study::{
        record::{Event, ExperimentId, Status},
        state::State,
    },
};

const LOG_INTERVAL: Duration = Duration::from_millis(250);
const DERIVED_INTERVAL: Duration = Duration::from_secs(1);
/// How long a stopping process still serves the commands that it has accepted.
const LAST_COMMANDS: Duration = Duration::from_secs(10);

/// The lock on a project's ledger. It ends with the process.
pub struct Claim(pub File);

impl Claim {
    pub fn take(folder: &Folder) -> Result<Option<Self>> {
        let file = File::options().append(true).open(folder.path(ledger::FILE));
        let file =
            file.context("cannot write in the project's folder; check its permissions and the free disk space")?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).context("cannot lock the project; its file system must support locks")
            }
        }
    }
}

pub struct HeldProject {
    pub shared: Arc<Shared>,
    pub context: Arc<StageContext>,
    pub recorder: Recorder,
    pub tasks: TaskTracker,
    /// Ends the tasks: when the Lab closes, or when the project is let go.
    pub closing: CancellationToken,
    /// What ends each job that runs here.
    pub jobs: Mutex<BTreeMap<ExperimentId, CancellationToken>>,
    /// The last fault of the machine that ended a job, for whoever waits for it.
    pub job_faults: Mutex<BTreeMap<ExperimentId, String>>,
    pub strays: tokio::sync::Mutex<UnattachedFiles>,
    pub rendering: tokio::sync::Mutex<()>,
    /// The user's actions are taken one at a time, each on the state that the last one left.
    actions: tokio::sync::Mutex<()>,
    /// The state from which the derived files were last written.
    written: tokio::sync::Mutex<Option<Arc<State>>>,
    published: watch::Sender<Arc<State>>,
    _claim: Claim,
}

impl HeldProject {
    pub async fn start(
        shared: Arc<Shared>,
        folder: Folder,
        source_texts: SourceTexts,
        journal: Journal,
        published: watch::Sender<Arc<State>>,
        claim: Claim,
        replay: Replay,
    ) -> Result<Arc<Self>> {
        let (place, state) = (folder.clone(), Arc::new(replay.state));
        let found = state.clone();
        let (writer, listener, claim, shown) = blocking(move || -> Result<_> {
            let writer = Writer::open(place.root(), replay.bytes).context("cannot open the ledger for writing")?;
            edits::recover(&place, &found)?;
            Ok((writer, socket::Listener::bind(&claim)?, claim, status::as_found(&place, &found).status))
        })
        .await?;
        published.send_replace(state.clone());
        let recorder = Recorder::spawn(folder, journal, writer, published.clone());
        let (for_desk, services) = (recorder.clone(), shared.services.clone());
        let context = Arc::new(blocking(move || StageContext::new(for_desk, source_texts, services)).await);
        context.settle().await?;
        if shown.status != state.status.status {
            recorder.commit(Event::Status(shown)).await?;
        }
        let holder = Arc::new(Self {
            closing: shared.closing.child_token(),
            shared,
            context,
            recorder,
            tasks: TaskTracker::new(),
            jobs: Mutex::default(),
            job_faults: Mutex::default(),
            strays: Default::default(),
            rendering: Default::default(),
            actions: Default::default(),
            written: Default::default(),
            published,
            _claim: claim,
        });
        holder.tasks.spawn(listener.serve(holder.clone()));
        holder.tasks.spawn(holder.clone().keep_records());
        if holder.shared.duty != Duty::Command {
            holder.tasks.spawn(runner::run(holder.clone()));
        }
        Ok(holder)
    }

    pub fn state(&self) -> Arc<State> {
        self.recorder.state()
    }

    pub fn folder(&self) -> &Folder {
        self.recorder.folder()
    }

    /// Shows a stop that could not be recorded, as on a full disk. The ledger's own status returns with a restart.
    pub fn show_unrecorded(&self, status: crate::study::record::StatusChange) {
        self.published.send_modify(|state| Arc::make_mut(state).status = status);
        self.recorder.journal().announce();
    }

    /// Runs `action` on a draft, off the async runtime, and commits what it changed.
    pub async fn act<T: Send + 'static>(
        &self,
        summary: impl Into<String>,
        action: impl FnOnce(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _one_at_a_time = self.actions.lock().await;
        let mut draft = self.recorder.draft();
        let (draft, outcome) = blocking(move || action(&mut draft).map(|outcome| (draft, outcome))).await?;
        self.recorder.act(summary, draft).await?;
        Ok(outcome)
    }

    async fn keep_records(self: Arc<Self>) {
        let (mut due, mut was_running) = (Instant::now(), false);
        while self.closing.run_until_cancelled(tokio::time::sleep(LOG_INTERVAL)).await.is_some() {
            let is_running = self.state().status.status == Status::Running;
            if is_running {
                self.recorder.journal().pulse();
            }
            self.write_logs().await;
            if Instant::now() >= due || (was_running && !is_running) {
                let began = Instant::now();
                self.write_derived().await;
                // The files of a large project are written less often, so that they take a fixed share of the time.
                due = Instant::now() + DERIVED_INTERVAL.max(began.elapsed() * 40);
            }
            was_running = is_running;
        }
    }

    async fn write_logs(&self) {
        if self.recorder.journal().has_unwritten() {
            let recorder = self.recorder.clone();
            blocking(move || recorder.journal().flush(recorder.folder())).await;
        }
    }

    pub async fn write_derived(&self) {
        let mut written = self.written.lock().await;
        let (folder, state, before) = (self.folder().clone(), self.state(), written.clone());
        // After a failure everything is written again, and the ledger's own failure is what the user is told.
        *written = blocking(move || derived::write(&folder, &state, before.as_deref()).ok().map(|()| state)).await;
    }

    pub async fn end_tasks(&self) {
        self.closing.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(LAST_COMMANDS, self.tasks.wait()).await;
    }

    pub async fn close(&self) {
        self.end_tasks().await;
        let _ = self.context.settle().await;
        self.write_logs().await;
        self.write_derived().await;
    }
}
