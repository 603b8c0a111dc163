//! Placeholders and checks: expressions on measurements, which the controller evaluates and prints.

mod check;
mod evaluate;
mod functions;
mod operator;
mod parse;
mod placeholder;
mod print;

pub use check::{Bound, Check, Direction, check_names, design_check};
pub use evaluate::Reference;
pub use placeholder::{Placeholder, cells, fill, placeholders, preview, spans, value_at};
pub use print::{number, show};
