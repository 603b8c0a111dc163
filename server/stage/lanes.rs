//! The stages under way, and what each of them writes.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use crate::{
    runtime::lock,
    store::journal::Journal,
    study::{
        decide::{Target, targets},
        record::Assignment,
        state::State,
    },
};

/// The number of the lane in which the user's own audit runs. No stage has it.
pub const OUTSIDE_STAGES: u32 = 0;

struct Lane {
    assignment: Assignment,
    /// What its task names, and what its tools have taken since.
    targets: Vec<Target>,
}

#[derive(Clone)]
pub struct Lanes {
    by_stage: Arc<Mutex<BTreeMap<u32, Lane>>>,
    journal: Journal,
}

/// The stage counts as under way while this exists.
pub struct Occupied {
    lanes: Lanes,
    stage: u32,
}

impl Lanes {
    pub fn new(journal: Journal) -> Self {
        Self { by_stage: Arc::default(), journal }
    }

    pub fn occupy(&self, stage: u32, assignment: &Assignment, state: &State) -> Occupied {
        let lane = Lane { assignment: assignment.clone(), targets: targets(state, &assignment.task) };
        lock(&self.by_stage).insert(stage, lane);
        self.journal.open_lane(stage, &assignment.task);
        Occupied { lanes: self.clone(), stage }
    }

    pub fn has(&self, stage: u32) -> bool {
        lock(&self.by_stage).contains_key(&stage)
    }

    /// The assignments under way, and all that they write.
    pub fn under_way(&self) -> (Vec<Assignment>, Vec<Target>) {
        let lanes = lock(&self.by_stage);
        let assignments = lanes.range(OUTSIDE_STAGES + 1..).map(|(_, lane)| lane.assignment.clone()).collect();
        (assignments, lanes.values().flat_map(|lane| lane.targets.clone()).collect())
    }

    /// Lets a stage write something that its task does not name, unless another stage under way writes it.
    pub fn take(&self, stage: u32, target: Target) -> bool {
        let mut lanes = lock(&self.by_stage);
        let writes_it = |lane: &Lane| lane.targets.iter().any(|held| held.overlaps(&target));
        if lanes.get(&stage).is_some_and(writes_it) {
            return true;
        }
        if lanes.values().any(writes_it) {
            return false;
        }
        if let Some(lane) = lanes.get_mut(&stage) {
            lane.targets.push(target);
        }
        true
    }
}

impl Drop for Occupied {
    fn drop(&mut self) {
        lock(&self.lanes.by_stage).remove(&self.stage);
        self.lanes.journal.close_lane(self.stage);
    }
}
