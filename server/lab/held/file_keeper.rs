//! Writes the logs and the derived files in the background, so that no stage waits for them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;

use crate::{
    runtime::blocking,
    store::{derived, ledger, recorder::Recorder},
    study::{record::Status, state::State},
};

const LOG_INTERVAL: Duration = Duration::from_millis(250);
const DERIVED_INTERVAL: Duration = Duration::from_secs(1);

pub struct FileKeeper {
    recorder: Recorder,
    /// The state from which the derived files were last written.
    written: tokio::sync::Mutex<Option<Arc<State>>>,
}

/// A folder that is being deleted has lost its ledger, and must get no new files. Blocks.
fn is_there(recorder: &Recorder) -> bool {
    recorder.folder().path(ledger::FILE).exists()
}

impl FileKeeper {
    pub fn new(recorder: Recorder) -> Self {
        Self { recorder, written: Default::default() }
    }

    pub async fn keep_current(self: Arc<Self>, closing: CancellationToken) {
        let (mut due, mut was_running) = (Instant::now(), false);
        while closing.run_until_cancelled(tokio::time::sleep(LOG_INTERVAL)).await.is_some() {
            let is_running = self.recorder.state().status.status == Status::Running;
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

    pub async fn write_logs(&self) {
        if self.recorder.journal().has_unwritten() {
            let recorder = self.recorder.clone();
            blocking(move || is_there(&recorder).then(|| recorder.journal().flush(recorder.folder()))).await;
        }
    }

    pub async fn write_derived(&self) {
        let mut written = self.written.lock().await;
        let (recorder, before) = (self.recorder.clone(), written.clone());
        // After a failure everything is written again, and the ledger's own failure is what the user is told.
        *written = blocking(move || {
            let state = recorder.state();
            (is_there(&recorder) && derived::write(recorder.folder(), &state, before.as_deref()).is_ok())
                .then_some(state)
        })
        .await;
    }
}
