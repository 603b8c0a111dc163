//! What a stage is asked to do.

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub phase: Phase,
    /// None where the controller does the work itself.
    pub role: Option<Role>,
    pub text: String,
    pub focus: Focus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Focus {
    /// A line of the plan.
    Plan,
    /// The phase's general work, when nothing in particular waits.
    General,
    Want,
    Source(SourceId),
    Hypothesis(HypothesisId),
    Experiment(ExperimentId),
    Section(Section),
    Reflection,
    /// The constitution was met before the minimum number of stages.
    Depth,
}

impl Task {
    pub fn new(role: Role, focus: Focus, text: impl Into<String>) -> Self {
        Self { phase: role.phase(), role: Some(role), text: text.into(), focus }
    }

    pub fn render() -> Self {
        Self {
            phase: Phase::RenderPaper,
            role: None,
            text: "Write and compile the paper.".into(),
            focus: Focus::General,
        }
    }

    pub fn audit() -> Self {
        Self::new(Role::Auditor, Focus::General, "Judge what awaits a verdict.")
    }

    pub fn is_reflection(&self) -> bool {
        matches!(self.focus, Focus::Reflection | Focus::Depth)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub task: Task,
    /// The phase that the last stage's model proposed.
    pub proposed: Option<Phase>,
    /// Why the controller chose otherwise.
    pub overridden: Option<String>,
    /// It answers the user's demand for a phase.
    pub forced: bool,
}
