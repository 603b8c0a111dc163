//! What the ledger stores. These types are the file format: a new field needs a default, and none is renamed.

mod claim;
mod experiment;
mod library;
mod manuscript;
mod progress;
mod research;

pub use claim::*;
pub use experiment::*;
pub use library::*;
pub use manuscript::*;
pub use progress::*;
pub use research::*;
use serde::{Deserialize, Serialize};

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

/// Why something was refused. The message says what would mend it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    pub code: String,
    pub message: String,
}

impl Reason {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}
