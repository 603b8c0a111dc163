//! Changes that are not yet committed, and the state as it would be with them.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use imbl::OrdMap;
use tokio::sync::watch;

use crate::{
    runtime::lock,
    study::{
        record::{Change, Id, LeasedId},
        state::{Effects, State},
    },
};

/// The IDs that open drafts have taken, so that no two stages or uploads take the same one.
pub type Leases = Arc<Mutex<BTreeSet<LeasedId>>>;

pub struct Draft {
    pub state: State,
    /// The state from which it began.
    pub base: Arc<State>,
    changes: Vec<Change>,
    effects: Effects,
    live: watch::Receiver<Arc<State>>,
    leases: Leases,
    taken: Vec<LeasedId>,
    /// What an earlier try of the same stage had taken, to be handed out again in the same order.
    kept: Vec<LeasedId>,
}

impl Draft {
    pub(super) fn new(base: Arc<State>, live: watch::Receiver<Arc<State>>, leases: Leases) -> Self {
        let state = State::clone(&base);
        Self {
            state,
            base,
            changes: Vec::new(),
            effects: Effects::default(),
            live,
            leases,
            taken: Vec::new(),
            kept: Vec::new(),
        }
    }

    #[cfg(test)]
    pub fn alone(state: State) -> Self {
        let base = Arc::new(state);
        Self::new(base.clone(), watch::channel(base).1, Leases::default())
    }

    /// The IDs must be those that the ledger keeps for this stage.
    pub fn take_again(&mut self, ids: Vec<LeasedId>) {
        lock(&self.leases).extend(&ids);
        self.kept = ids;
    }

    pub fn leased(&self) -> Vec<LeasedId> {
        [&self.taken[..], &self.kept].concat()
    }

    pub fn push(&mut self, change: Change) {
        self.state.preview(change.clone(), &mut self.effects);
        self.changes.push(change);
    }

    /// The next free ID of the collection that `of` picks.
    pub fn new_id<const LETTER: char, T: Clone>(&mut self, of: fn(&State) -> &OrdMap<Id<LETTER>, T>) -> Id<LETTER> {
        let id = match self.kept.iter().position(|(letter, _)| *letter == LETTER) {
            Some(place) => self.kept.remove(place),
            None => {
                let mut leases = lock(&self.leases);
                let live = self.live.borrow();
                let committed = of(&live).get_max().map(|(id, _)| id.0);
                let interrupted = live.uncommitted.values().flat_map(|stage| &stage.leased);
                let leased = leases
                    .iter()
                    .chain(interrupted)
                    .chain(&live.retired_ids)
                    .filter(|(letter, _)| *letter == LETTER)
                    .map(|(_, number)| *number);
                let id = (LETTER, leased.chain(committed).max().unwrap_or(0) + 1);
                leases.insert(id);
                id
            }
        };
        self.taken.push(id);
        Id(id.1)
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
        lock(&self.leases).retain(|lease| !self.taken.contains(lease) && !self.kept.contains(lease));
    }
}
