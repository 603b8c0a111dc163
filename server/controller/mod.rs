//! Chooses what a project does next.
//!
//! Invariant: nothing here reads a clock, a disk, the network or a model.

mod budget;
mod decide;
mod phase;
mod policy;
mod tasks;
#[cfg(test)]
mod tests;

pub use budget::Budget;
pub use decide::{Assignment, Decision, decide};
pub use phase::{Phase, Role};
pub use policy::{Policy, Reward};
pub use tasks::{Focus, Task, World, auditable, missing_sections, waiting_work};
