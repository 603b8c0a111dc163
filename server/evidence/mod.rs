//! What may be said, and on what grounds: quantities, quotes, placeholders, and the gate.

mod attribution;
mod block_gate;
mod constants;
mod dossier;
mod gate;
mod number_rule;
mod placing;
mod quote;
mod reader;
#[cfg(test)]
mod tests;
mod values;

pub use dossier::dossier;
pub use gate::{Gate, offer_claim, refresh};
pub use number_rule::is_printable;
pub use placing::{offer_block, place_block, remove_block};
pub use values::{cells, check_names, design_check, fill, placeholders, preview, show, value_at};
