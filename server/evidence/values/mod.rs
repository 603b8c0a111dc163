//! Placeholders and checks: expressions on measurements, which the controller evaluates and prints.

mod check;
mod evaluate;
mod filling;
mod functions;
mod operator;
mod parse;
mod placeholder;
mod print;

pub use check::{Bound, Check, Direction, check_names, design_check};
pub use evaluate::Reference;
pub use filling::{Cell, Filled, NumberOrigin, fill, placeholders, table_cells, value_at};
pub use placeholder::{Placeholder, preview, spans};
pub use print::{number, show};
