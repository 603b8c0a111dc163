//! The controller: chooses what a project does next.

mod rules;
mod tasks;
#[cfg(test)]
mod tests;

pub use rules::{Decision, decide};
pub use tasks::{World, auditable, missing_sections, waiting_work};
