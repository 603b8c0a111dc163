//! A project on disk: its IDs, folder, ledger, the state folded from it, and the files derived from that.

pub mod constitution;
pub mod derived;
pub mod draft;
pub mod edits;
pub mod event;
pub mod example;
mod fold;
pub mod folder;
pub mod ids;
pub mod journal;
mod lapse;
pub mod ledger;
pub mod owner;
pub mod plan;
pub mod records;
pub mod state;
