//! The heartbeat and the logs. Lines gather in memory and are written a few times a second, so no stage waits for them.

use std::{
    collections::BTreeMap,
    io::{Read, Seek, SeekFrom},
    sync::{Arc, Mutex},
};

use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::watch;

use super::folder::Folder;
use crate::{
    runtime::lock,
    text::{clip, one_line},
};

const LOG: &str = "logs/warrant.log";
const PULSE_SECONDS: i64 = 5;

#[derive(Clone, Default, Serialize)]
pub struct Heartbeat {
    pub doing: String,
    /// The task of the stage under way, if there is one.
    pub task: String,
    pub since: Timestamp,
    /// The last sign of life.
    pub at: Timestamp,
    /// Rises whenever the log file grows.
    pub lines: u64,
}

#[derive(Default)]
struct Inner {
    heartbeat: Heartbeat,
    unwritten: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Journal {
    inner: Arc<Mutex<Inner>>,
    changes: watch::Sender<u64>,
}

impl Journal {
    pub fn new(changes: watch::Sender<u64>) -> Self {
        let heartbeat = Heartbeat { since: Timestamp::now(), at: Timestamp::now(), ..Heartbeat::default() };
        Self { inner: Arc::new(Mutex::new(Inner { heartbeat, unwritten: BTreeMap::new() })), changes }
    }

    pub fn heartbeat(&self) -> Heartbeat {
        lock(&self.inner).heartbeat.clone()
    }

    /// Wakes whoever watches the Lab.
    pub fn announce(&self) {
        self.changes.send_modify(|count| *count += 1);
    }

    pub fn append(&self, path: String, text: String) {
        *lock(&self.inner).unwritten.entry(path).or_default() += &text;
    }

    pub fn note(&self, text: &str) {
        let now = Timestamp::now();
        lock(&self.inner).heartbeat.at = now;
        self.append(LOG.to_owned(), format!("{now:.0} {}\n", clip(&one_line(text), 600)));
    }

    pub fn doing(&self, activity: String) {
        self.note(&activity);
        let heartbeat = &mut lock(&self.inner).heartbeat;
        (heartbeat.doing, heartbeat.since) = (activity, heartbeat.at);
    }

    pub fn set_task(&self, task: &str) {
        task.clone_into(&mut lock(&self.inner).heartbeat.task);
    }

    /// Says what is awaited and for how long, when nothing else has been said lately.
    pub fn pulse(&self) {
        let (heartbeat, now) = (self.heartbeat(), Timestamp::now().as_second());
        let waited = now - heartbeat.since.as_second();
        if heartbeat.doing.is_empty() || now - heartbeat.at.as_second() < PULSE_SECONDS {
            return;
        }
        // A wait of days must not fill the log.
        if waited < 120 || waited % 60 < PULSE_SECONDS {
            self.note(&format!("{} (for {waited} s)", heartbeat.doing));
        } else {
            lock(&self.inner).heartbeat.at = Timestamp::now();
        }
    }

    pub fn has_unwritten(&self) -> bool {
        !lock(&self.inner).unwritten.is_empty()
    }

    /// Blocks. Logs that cannot be written are dropped, since the ledger holds what matters.
    pub fn flush(&self, folder: &Folder) {
        let unwritten = std::mem::take(&mut lock(&self.inner).unwritten);
        unwritten.iter().for_each(|(path, text)| drop(folder.append(path, text.as_bytes())));
        lock(&self.inner).heartbeat.lines += 1;
        self.announce();
    }

    /// Takes the heartbeat from the log that another process writes. Blocks.
    pub fn follow(&self, folder: &Folder) -> Option<()> {
        let mut file = std::fs::File::open(folder.path(LOG)).ok()?;
        let length =
            file.metadata().ok().map(|found| found.len()).filter(|length| *length != self.heartbeat().lines)?;
        let mut end = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(1000))).and_then(|_| file.read_to_end(&mut end)).ok()?;
        let end = String::from_utf8_lossy(&end);
        let (at, doing) = end.lines().next_back()?.split_once(' ')?;
        let at = at.parse().ok()?;
        lock(&self.inner).heartbeat =
            Heartbeat { doing: doing.to_owned(), task: String::new(), since: at, at, lines: length };
        self.announce();
        Some(())
    }
}
