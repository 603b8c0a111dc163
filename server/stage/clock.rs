//! The time for which a project has been at work. Stages and jobs that overlap count once.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use crate::runtime::lock;

#[derive(Default)]
struct Tally {
    at_work: usize,
    /// Up to when `uncounted` has been added up, while anything is at work.
    added_until: Option<Instant>,
    /// The time that no ledger row has counted yet.
    uncounted: Duration,
}

impl Tally {
    fn catch_up(&mut self) {
        let now = Instant::now();
        self.uncounted += self.added_until.map_or(Duration::ZERO, |until| now - until);
        self.added_until = (self.at_work > 0).then_some(now);
    }
}

#[derive(Clone, Default)]
pub struct WorkClock(Arc<Mutex<Tally>>);

/// The clock runs while one of these exists.
pub struct AtWork(WorkClock);

impl WorkClock {
    pub fn start(&self) -> AtWork {
        let mut tally = lock(&self.0);
        tally.at_work += 1;
        tally.catch_up();
        AtWork(self.clone())
    }

    pub fn uncounted_seconds(&self) -> f64 {
        let mut tally = lock(&self.0);
        tally.catch_up();
        tally.uncounted.as_secs_f64()
    }

    /// For the row that is being written.
    pub fn take_seconds(&self) -> f64 {
        let mut tally = lock(&self.0);
        tally.catch_up();
        std::mem::take(&mut tally.uncounted).as_secs_f64()
    }
}

impl Drop for AtWork {
    fn drop(&mut self) {
        let mut tally = lock(&self.0.0);
        tally.at_work -= 1;
        tally.catch_up();
    }
}
