use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Assignment, Author, Budget, DocumentClass, Phase, Role, Task};
use crate::text::named_enum;

named_enum!(#[derive(Default)] Status {
    #[default] Draft = "draft",
    Running = "running",
    Paused = "paused",
    Stalled = "stalled",
    Failed = "failed",
    Cancelled = "cancelled",
    Exhausted = "exhausted",
    Complete = "complete",
});

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StatusChange {
    pub status: Status,
    pub reason: String,
    /// A hash of the folder where the project was started, so that a copy opens paused.
    pub home: String,
    /// Pause when this many stages have finished.
    pub pause_at: Option<u32>,
    /// The cause may pass by itself, so a Lab tries again later.
    pub transient: bool,
    /// The seconds that the model's server asked to be left alone.
    pub retry_after: u64,
}

impl StatusChange {
    pub fn to(status: Status, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), ..Self::default() }
    }
}

/// The user's choices for one project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub budget: Budget,
    /// Replaces the Lab's model in this project.
    pub model: Option<String>,
    pub role_models: BTreeMap<Role, String>,
    pub approve_experiments: bool,
    pub authors: Vec<Author>,
    pub class: DocumentClass,
    pub archived: bool,
}

impl Options {
    pub fn model_names(&self) -> impl Iterator<Item = &String> {
        self.model.iter().chain(self.role_models.values())
    }

    /// Only what differs, so that two people who change different options at once both succeed.
    pub fn patch_to(&self, wanted: &Self) -> Value {
        difference(&json!(self), &json!(wanted))
    }

    pub fn patched(&self, patch: &Value) -> serde_json::Result<Self> {
        let mut options = json!(self);
        merge(&mut options, patch);
        let options: Self = serde_json::from_value(options)?;
        match stray_key(&json!(options), patch) {
            Some(fault) => Err(serde::de::Error::custom(fault)),
            None => Ok(options),
        }
    }
}

/// What in a patch has no place in the options, and would otherwise be ignored.
fn stray_key(options: &Value, patch: &Value) -> Option<String> {
    let Value::Object(fields) = options else { return None };
    let Value::Object(changes) = patch else { return Some(format!("{patch} is not an object")) };
    changes.iter().filter(|(_, change)| !change.is_null()).find_map(|(key, change)| match fields.get(key) {
        Some(field) => stray_key(field, change),
        None => Some(format!("{key:?} is none of {}", crate::text::join(fields.keys(), ", "))),
    })
}

fn difference(before: &Value, after: &Value) -> Value {
    let (Value::Object(before), Value::Object(after)) = (before, after) else { return after.clone() };
    let removed = before.keys().filter(|key| !after.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = after.iter().filter(|(key, value)| before.get(*key) != Some(value));
    let changed = changed.map(|(key, value)| (key.clone(), difference(before.get(key).unwrap_or(&Value::Null), value)));
    Value::Object(removed.chain(changed).collect())
}

fn merge(target: &mut Value, patch: &Value) {
    let (Value::Object(fields), Value::Object(changes)) = (&mut *target, patch) else { return *target = patch.clone() };
    for (key, change) in changes {
        match change {
            Value::Null => drop(fields.remove(key)),
            change => merge(fields.entry(key).or_insert(Value::Null), change),
        }
    }
}

named_enum!(Outcome {
    Finished = "finished",
    Yielded = "yielded",
    Blocked = "blocked",
    Wasted = "wasted",
    OverBudget = "over budget",
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageRecord {
    pub number: u32,
    pub assignment: Assignment,
    pub outcome: Outcome,
    /// The model's stated reasoning, or the controller's account of the stage.
    pub summary: String,
    pub next_phase: Option<Phase>,
    pub ready_to_close: bool,
    pub tool_calls: u32,
    pub seconds: f64,
    /// How many of the user's pending notes the brief carried.
    pub notes_seen: usize,
}

/// A task that yielded, and where it stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub task: Task,
    /// Yields in a row that made no progress.
    pub idle_yields: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub met: bool,
    pub reason: String,
    /// The state's `content_version` that the surveyor saw.
    pub version: u64,
}

named_enum!(Course { OnTrack = "on_track", Drifting = "drifting", Stuck = "stuck" });
