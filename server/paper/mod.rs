//! The manuscript as LaTeX and PDF: its markup, typesetting, linters and export.

mod appendix;
mod bibliography;
mod compile;
mod defaults;
mod document;
mod escape;
mod export;
mod lint;
pub mod markup;
mod math;
mod symbols;
mod table;
#[cfg(test)]
mod tests;
mod writer;

pub use compile::render;
pub use document::sources;
pub use export::export;
pub use lint::lint;
pub use math::check_math;
