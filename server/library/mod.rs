//! Finding papers, telling which paper a file is, and reading it.

mod attach;
mod catalogue;
mod formats;
mod identity;
mod index;
mod ingest;
mod names;
mod pdf;
mod providers;
mod source_texts;

pub use attach::{Attached, attach, rematch};
pub use catalogue::{add_record, find_source, request_paper};
pub use index::terms;
pub use ingest::ingest;
pub use pdf::{child_main, page_image, picture_of};
pub use providers::{Direction, Found, Providers, Purpose};
pub use source_texts::{SourceTexts, opening_of};

pub const MAX_FILE_BYTES: u64 = 200 << 20;

/// Separates the pages of a stored text.
const PAGE_BREAK: &str = "\x0c";
