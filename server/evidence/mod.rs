//! What may be said, and on what grounds: quantities, quotes, placeholders, and the gate.

mod attribution;
mod block_gate;
mod cell;
mod constants;
mod dossier;
mod editions;
mod gate;
mod number_rule;
mod offering;
mod placing;
mod quote;
mod reader;
mod source_changes;
#[cfg(test)]
mod tests;
mod values;

pub use dossier::dossier;
pub use editions::{Outdated, failing_todays_rules};
pub use gate::Gate;
pub use number_rule::is_printable;
pub use offering::{offer_claim, refresh, refresh_block, unless_duplicate};
pub use placing::{offer_block, place_block, remove_block};
pub use source_changes::{misreadings, recheck_source};
pub use values::{
    Cell, Filled, NumberOrigin, check_names, design_check, fill, placeholders, preview, show, table_cells, value_at,
};
