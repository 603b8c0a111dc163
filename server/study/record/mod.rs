//! What the ledger stores. These types are the file format: a new field needs a default, and none is renamed.

mod budget;
mod call;
mod claim;
mod event;
mod experiment;
mod ids;
mod library;
mod manuscript;
mod options;
mod phase;
mod reason;
mod research;
mod row;
mod stage;
mod status;
mod task;

pub use budget::*;
pub use call::*;
pub use claim::*;
pub use event::*;
pub use experiment::*;
pub use ids::*;
pub use library::*;
pub use manuscript::*;
pub use options::*;
pub use phase::*;
pub use reason::*;
pub use research::*;
pub use row::*;
use serde::{Deserialize, Serialize};
pub use stage::*;
pub use status::*;
pub use task::*;

/// A file in the project folder, by relative path and SHA-256.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRef {
    pub path: String,
    pub hash: String,
}

impl FileRef {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}
