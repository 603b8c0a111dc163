//! The only forms in which claims and blocks reach the manuscript.

use super::State;
use crate::study::record::*;

/// The field is private, so only a claim that passed both steps of the gate can be one.
#[derive(Clone, Copy)]
pub struct SupportedClaim<'a>(&'a Claim);

impl<'a> SupportedClaim<'a> {
    pub fn get(state: &'a State, id: ClaimId) -> Option<Self> {
        state.claims.get(&id).filter(|_| state.supported.contains(&id)).map(|claim| Self(claim))
    }

    pub fn all(state: &'a State) -> Vec<Self> {
        state.supported.iter().filter_map(|id| Self::get(state, *id)).collect()
    }
}

impl std::ops::Deref for SupportedClaim<'_> {
    type Target = Claim;

    fn deref(&self) -> &Claim {
        self.0
    }
}

/// The field is private, so only a block that stands in the manuscript, supported and on supported claims, can be one.
#[derive(Clone, Copy)]
pub struct AcceptedBlock<'a>(&'a Block);

impl<'a> AcceptedBlock<'a> {
    /// In reading order.
    pub fn all(state: &'a State) -> Vec<Self> {
        Section::ALL.iter().flat_map(|section| accepted_blocks(state, *section)).collect()
    }

    pub fn block(self) -> &'a Block {
        self.0
    }
}

impl std::ops::Deref for AcceptedBlock<'_> {
    type Target = Block;

    fn deref(&self) -> &Block {
        self.0
    }
}

pub fn accepted_blocks(state: &State, section: Section) -> Vec<AcceptedBlock<'_>> {
    let stands =
        |block: &&Block| block.review.is_supported() && block.claims.iter().all(|id| state.supported.contains(id));
    state.section(section).map(AsRef::as_ref).filter(stands).map(AcceptedBlock).collect()
}
