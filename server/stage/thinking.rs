//! How hard a role thinks and how much room it gets, and what changes after a reply that was cut off.

use std::{collections::HashMap, sync::Mutex};

use crate::{model::Model, runtime::lock, study::record::Role};

/// The words that providers share, from the least effort up.
const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// Leaves the effort to the provider.
const PROVIDERS_OWN: &str = "default";

#[derive(Clone)]
pub struct Thinking {
    /// Tokens for the whole reply.
    pub room: u32,
    pub effort: Option<String>,
}

impl Thinking {
    /// After a reply that used all of `granted`: more room if that can be had, else less effort. `strikes` counts
    /// the replies in a row that were nothing but thought. Says what changed.
    pub fn ease(&mut self, model: &Model, granted: u32, limit: u32, strikes: u32) -> Option<String> {
        let has_more_room = granted >= self.room && limit >= self.room + self.room / 2;
        if has_more_room && strikes <= 1 {
            self.room = limit.min(self.room.saturating_mul(2));
            return Some(format!("room for {} tokens", self.room));
        }
        let rank = |effort: &str| EFFORTS.iter().position(|known| *known == effort);
        let present = self.effort.as_deref().and_then(rank).or(rank("high"));
        let lower = if strikes <= 1 && present > rank("low") { "low" } else { model.least_effort };
        if strikes == 0 || rank(lower) >= present {
            return None;
        }
        self.effort = Some(lower.to_owned());
        Some(format!("the effort {lower}"))
    }
}

/// What has proved necessary for each role in this run, so that its next stage does not pay to find it out again.
#[derive(Default)]
pub struct ThinkingHabits(Mutex<HashMap<(String, Role), Thinking>>);

impl ThinkingHabits {
    pub fn of(&self, model: &Model, role: Role, effort: String) -> Thinking {
        let learned = lock(&self.0).get(&(model.name.clone(), role)).cloned();
        learned.unwrap_or(Thinking { room: model.usual_output(), effort: (effort != PROVIDERS_OWN).then_some(effort) })
    }

    pub fn keep(&self, model: &Model, role: Role, thinking: &Thinking) {
        lock(&self.0).insert((model.name.clone(), role), thinking.clone());
    }

    pub fn forget(&self) {
        lock(&self.0).clear();
    }
}
