//! The manuscript as LaTeX and PDF: its typesetting, linters and export.

mod appendix;
mod bibliography;
mod compile;
mod defaults;
mod document;
mod export;
mod lint;
mod table;
#[cfg(test)]
mod tests;
mod writer;

pub use compile::render;
pub use document::sources;
pub use export::export;
pub use lint::lint;
