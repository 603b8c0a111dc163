//! Putting claims through the gate into a draft, and taking what waits through it again when evidence has changed.

use super::Gate;
use crate::{
    library::SourceTexts,
    store::draft::Draft,
    study::{record::*, state::State},
};

/// Takes a new claim through the mechanical step and records it, whatever comes of that.
pub fn offer_claim(
    draft: &mut Draft,
    source_texts: &SourceTexts,
    offer: Offer,
    kind: ClaimKind,
    stage: Option<u32>,
) -> Claim {
    let id = draft.new_id(|state| &state.claims);
    let claim = Gate::new(&draft.state, source_texts).claim(Claim { id, kind, offer, stage, ..Claim::default() });
    let claim = unless_duplicate(claim, &draft.state);
    draft.push(Change::Claim(Box::new(claim.clone())));
    claim
}

/// Refuses a new claim that another has made already.
pub fn unless_duplicate(mut claim: Claim, state: &State) -> Claim {
    let Some(twin) = twin_of(&claim, state).filter(|_| !claim.review.is_rejected()) else { return claim };
    let has_same_evidence =
        (&twin.passages, &twin.offer.checks, &twin.filled) == (&claim.passages, &claim.offer.checks, &claim.filled);
    let was_judged = twin.review.is_user_objection() || (twin.review.verdict.is_some() && has_same_evidence);
    // The user may offer a refused claim again; a model may not shop for a kinder audit of the same evidence.
    if !twin.review.is_rejected() || (claim.stage.is_some() && was_judged) {
        let message = format!("{} says the same, and is {}. Say something new.", twin.id, twin.review.status);
        claim.review = Review::refused(vec![Reason::new(Code::Duplicate, message)]);
    }
    claim
}

fn twin_of<'a>(claim: &Claim, state: &'a State) -> Option<&'a Claim> {
    let id = state.claims_by_likeness.get(&claim.likeness()).filter(|twin| **twin != claim.id)?;
    state.claims.get(id).map(AsRef::as_ref)
}

fn awaits_run(state: &State, experiments: &[ExperimentId]) -> bool {
    experiments.iter().any(|id| state.experiments.get(id).is_some_and(|found| found.needs_run()))
}

/// Takes what awaits a verdict through the mechanical step again, and the `woken` claims with it, after evidence changed.
pub fn refresh(draft: &mut Draft, source_texts: &SourceTexts, woken: &[ClaimId]) {
    let claims: Vec<ClaimId> = draft.state.pending_claims.iter().chain(woken).copied().collect();
    for id in claims {
        refresh_claim(draft, source_texts, id);
    }
    let blocks: Vec<BlockId> = draft.state.manuscript().map(|block| block.id).collect();
    for id in blocks {
        refresh_block(draft, source_texts, id);
    }
}

fn refresh_claim(draft: &mut Draft, source_texts: &SourceTexts, id: ClaimId) {
    let state = &draft.state;
    let Some(known) = state.claims.get(&id).filter(|known| !awaits_run(state, &known.experiments)) else { return };
    let claim = Gate::new(state, source_texts).claim(Claim::clone(known));
    let is_doubled =
        known.review.is_rejected() && twin_of(&claim, state).is_some_and(|twin| !twin.review.is_rejected());
    let is_same =
        (&claim.filled, &claim.passages, claim.review.status) == (&known.filled, &known.passages, known.review.status);
    if !is_doubled && !is_same {
        draft.push(Change::Claim(Box::new(claim)));
    }
}

/// Refuses a block that awaits its verdict and no longer passes the mechanical step.
pub fn refresh_block(draft: &mut Draft, source_texts: &SourceTexts, id: BlockId) {
    let state = &draft.state;
    let Some(block) = state.blocks.get(&id).filter(|block| block.review.status == Standing::Candidate) else { return };
    if awaits_run(state, &block.experiments) || block.claims.iter().any(|id| state.pending_claims.contains(id)) {
        return;
    }
    let subject = Subject::Block(id);
    let reasons = Gate::new(state, source_texts).objections(subject);
    if !reasons.is_empty() {
        draft.push(Change::Refused { subject, reasons });
    }
}
