//! The heartbeat and the logs. Lines gather in memory and are written a few times a second, so no stage waits for them.

use std::{
    collections::BTreeMap,
    io::{Read, Seek, SeekFrom},
    sync::{Arc, Mutex},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::folder::Folder;
use crate::{
    runtime::lock,
    study::record::{Role, Task},
    text::{clip, one_line},
};

const LOG: &str = "logs/warrant.log";
/// Lets a Lab show the lanes of a project that another process runs.
const LANES: &str = "logs/lanes.json";
const PULSE_SECONDS: i64 = 5;

#[derive(Clone, Default, Serialize)]
pub struct Heartbeat {
    pub doing: String,
    /// The stages under way, by number.
    pub lanes: Vec<Lane>,
    pub since: Timestamp,
    /// The last sign of life.
    pub at: Timestamp,
    /// Rises whenever the log file grows.
    pub lines: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    pub stage: u32,
    /// None where the controller does the work itself.
    pub role: Option<Role>,
    pub task: String,
    /// What it waits for, and since when.
    pub doing: String,
    pub since: Timestamp,
}

#[derive(Default)]
struct Inner {
    lanes_have_changed: bool,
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
        Self { inner: Arc::new(Mutex::new(Inner { heartbeat, ..Inner::default() })), changes }
    }

    pub fn heartbeat(&self) -> Heartbeat {
        lock(&self.inner).heartbeat.clone()
    }

    /// Wakes whoever watches the Lab.
    pub fn announce(&self) {
        self.changes.send_modify(|count| *count += 1);
    }

    /// Makes the Lab's pages load again, for a change that no new row shows.
    pub fn touch(&self) {
        lock(&self.inner).heartbeat.at = Timestamp::now();
        self.announce();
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

    pub fn open_lane(&self, stage: u32, task: &Task) {
        let lane = Lane {
            stage,
            role: task.role,
            task: task.text.clone(),
            doing: "beginning".to_owned(),
            since: Timestamp::now(),
        };
        self.change_lanes(|lanes| lanes.insert(lanes.partition_point(|other| other.stage < stage), lane));
    }

    pub fn close_lane(&self, stage: u32) {
        self.change_lanes(|lanes| lanes.retain(|lane| lane.stage != stage));
    }

    pub fn lane_doing(&self, stage: u32, activity: &str) {
        self.change_lanes(|lanes| {
            if let Some(lane) = lanes.iter_mut().find(|lane| lane.stage == stage) {
                activity.clone_into(&mut lane.doing);
                lane.since = Timestamp::now();
            }
        });
    }

    fn change_lanes(&self, change: impl FnOnce(&mut Vec<Lane>)) {
        let mut inner = lock(&self.inner);
        change(&mut inner.heartbeat.lanes);
        inner.lanes_have_changed = true;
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
        let inner = lock(&self.inner);
        inner.lanes_have_changed || !inner.unwritten.is_empty()
    }

    /// Blocks. Logs that cannot be written are dropped, since the ledger holds what matters.
    pub fn flush(&self, folder: &Folder) {
        let unwritten = std::mem::take(&mut lock(&self.inner).unwritten);
        let lanes = self.heartbeat().lanes;
        if std::mem::take(&mut lock(&self.inner).lanes_have_changed) {
            let _ = folder.replace(LANES, &serde_json::to_vec(&lanes).unwrap_or_default());
        }
        for (path, text) in unwritten {
            let _ = folder.append(&path, text.as_bytes());
        }
        lock(&self.inner).heartbeat.lines += 1;
        self.announce();
    }

    /// Takes the heartbeat from the log that another process writes. Blocks.
    pub fn follow(&self, folder: &Folder, is_running: bool) -> Option<()> {
        if !is_running {
            lock(&self.inner).heartbeat.lanes.clear();
            return None;
        }
        let mut file = std::fs::File::open(folder.path(LOG)).ok()?;
        let length =
            file.metadata().ok().map(|found| found.len()).filter(|length| *length != self.heartbeat().lines)?;
        let mut end = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(1000))).and_then(|_| file.read_to_end(&mut end)).ok()?;
        let end = String::from_utf8_lossy(&end);
        let (at, doing) = end.lines().next_back()?.split_once(' ')?;
        let at = at.parse().ok()?;
        let lanes = folder.read(LANES).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        lock(&self.inner).heartbeat = Heartbeat { doing: doing.to_owned(), lanes, since: at, at, lines: length };
        self.announce();
        Some(())
    }
}
