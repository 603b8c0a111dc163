//! The study as pure data: what the ledger stores, the state folded from it, the controller and the markup.
//!
//! Invariant: nothing here reads a clock, a disk, the network or a model. `layers.rs` tests that.

pub mod decide;
pub mod markup;
pub mod record;
pub mod state;
