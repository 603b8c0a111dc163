//! Changes that are not yet committed, and the state as it would be with them.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use imbl::OrdMap;

use crate::{
    runtime::lock,
    study::{
        record::{Change, Id},
        state::{Effects, State},
    },
};

/// The IDs that open drafts have taken, so that a stage and an upload never take the same one.
pub type Leases = Arc<Mutex<BTreeSet<(char, u32)>>>;

pub struct Draft {
    pub state: State,
    changes: Vec<Change>,
    effects: Effects,
    live: tokio::sync::watch::Receiver<Arc<State>>,
    leases: Leases,
    taken: Vec<(char, u32)>,
}

impl Draft {
    pub fn new(live: tokio::sync::watch::Receiver<Arc<State>>, leases: Leases) -> Self {
        let state = State::clone(&live.borrow());
        Self { state, changes: Vec::new(), effects: Effects::default(), live, leases, taken: Vec::new() }
    }

    pub fn push(&mut self, change: Change) {
        self.state.change(change.clone(), &mut self.effects);
        self.changes.push(change);
    }

    /// The next free ID of the collection that `of` picks.
    pub fn new_id<const LETTER: char, T: Clone>(&mut self, of: fn(&State) -> &OrdMap<Id<LETTER>, T>) -> Id<LETTER> {
        let mut leases = lock(&self.leases);
        let committed = of(&self.live.borrow()).get_max().map_or(0, |(id, _)| id.0);
        let leased = leases.range((LETTER, 0)..=(LETTER, u32::MAX)).next_back().map_or(0, |(_, number)| *number);
        let lease = (LETTER, committed.max(leased) + 1);
        leases.insert(lease);
        self.taken.push(lease);
        Id(lease.1)
    }

    pub fn deltas(&self) -> &[String] {
        &self.effects.deltas
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The draft must outlive the commit of these changes, because it holds their IDs.
    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        lock(&self.leases).retain(|lease| !self.taken.contains(lease));
    }
}
