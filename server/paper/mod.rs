//! The paper: one resolved document, a printer for each format, and the linters and the export.

mod compile;
pub mod document;
mod export;
mod latex;
mod lint;
pub mod plain;

pub use compile::render;
pub use export::export;
pub use latex::sources;
pub use lint::lint;
