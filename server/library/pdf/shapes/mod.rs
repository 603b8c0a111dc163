//! Holds each character that a font claims against the shape that it draws.
//!
//! Publishers' symbol fonts draw µ and call it m, or draw − and call it nothing. The `catalogue` keeps each distinct
//! glyph once, as a `silhouette`. `verdict` compares that with the `references`, one font at a time, and `amend` puts
//! the verdicts into a page's glyphs before they become lines.
//!
//! Invariant: a claim stands unless its shape clearly contradicts it, and a doubtful character is always U+FFFD.

mod amend;
mod catalogue;
mod characters;
mod fractions;
mod references;
mod silhouette;
mod type3;
mod verdict;

pub use amend::{Amendment, Occurrence, amend};
pub use catalogue::Catalogue;
pub use fractions::{doubt_fractions, is_fraction_bar};
