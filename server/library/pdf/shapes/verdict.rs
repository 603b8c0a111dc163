//! Decides, for the glyphs of one font, which claims stand.
//!
//! The nearest shape alone would dispute hundreds of honest glyphs. So the evidence that is asked for depends on the
//! font: much in a font whose letters agree with their claims, and little in one that is already caught in a lie.

use std::cell::OnceCell;

use super::{
    super::glyphs::UNKNOWN,
    characters::{ascii_behind, can_be_read, folded, honest_forms, is_sign_or_greek, is_unnamed, look_alike},
    references::{distance_to, ranking},
    silhouette::Silhouette,
};

// Distances, as `references` measures them.
const VERY_CLOSE: f32 = 0.1;
const CLOSE: f32 = 0.15;
const AGREEING: f32 = 0.2;
const FARTHEST_READING: f32 = 0.22;
const FAR: f32 = 0.45;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Stands,
    Corrected(char),
    /// With the best guess, which is `UNKNOWN` where nothing is near.
    Doubtful(char),
}

/// What is known of one distinct glyph.
pub struct Evidence {
    claim: char,
    silhouette: Silhouette,
    /// One that takes no room is drawn over another, as the slash of ≠ is, and means nothing alone.
    takes_room: bool,
    /// Infinite for a claim that has no references.
    claim_distance: f32,
    /// The search of all references is slow, and few glyphs need it.
    nearest: OnceCell<Nearest>,
}

#[derive(Clone, Copy)]
struct Nearest {
    character: char,
    distance: f32,
    /// Over the next character that does not look like it.
    lead: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum FontKind {
    Text,
    /// Such as the italic of a few variables.
    FewLetters,
    Symbols,
    LyingSymbols,
}

impl Evidence {
    pub fn new(claim: char, silhouette: Silhouette, takes_room: bool) -> Self {
        let mut claim_distance = f32::INFINITY;
        for form in honest_forms(claim) {
            claim_distance = claim_distance.min(distance_to(&silhouette, form));
            if claim_distance <= AGREEING {
                break;
            }
        }
        Self { claim, silhouette, takes_room, claim_distance, nearest: OnceCell::new() }
    }

    fn nearest(&self) -> Nearest {
        *self.nearest.get_or_init(|| {
            let mut ranked = ranking(&self.silhouette);
            ranked.retain(|entry| can_be_read(entry.0, self.silhouette.has_true_size));
            let (character, distance) = ranked.first().copied().unwrap_or((UNKNOWN, f32::INFINITY));
            let rival = ranked.iter().find(|entry| !look_alike(entry.0, character));
            Nearest { character, distance, lead: rival.map_or(0.0, |entry| entry.1 - distance) }
        })
    }

    /// Whether the shape contradicts a claim that has references.
    fn lies(&self, font: FontKind) -> bool {
        let is_far = self.claim_distance >= FAR;
        let is_trusted = matches!(font, FontKind::Text | FontKind::FewLetters);
        if self.claim_distance <= AGREEING || self.claim_distance.is_infinite() || (is_trusted && !is_far) {
            return false;
        }
        let nearest = self.nearest();
        let trail = self.claim_distance - nearest.distance;
        let is_sign = is_sign_or_greek(nearest.character);
        match font {
            FontKind::Text => trail >= 0.3 && nearest.distance <= AGREEING,
            FontKind::FewLetters => trail >= 0.2,
            FontKind::Symbols => trail >= 0.2 && (is_far || (is_sign && nearest.distance <= VERY_CLOSE)),
            FontKind::LyingSymbols => is_far || (is_sign && trail >= 0.1),
        }
    }

    fn verdict(&self, font: FontKind) -> Verdict {
        let is_inked_space = self.claim.is_whitespace() && font != FontKind::Text;
        if !is_unnamed(self.claim) && !is_inked_space && !self.lies(font) {
            return Verdict::Stands;
        }
        let nearest = self.nearest();
        if let Some(hint) = ascii_behind(self.claim)
            && (!hint.is_alphabetic() || nearest.character.is_ascii_alphanumeric())
            && distance_to(&self.silhouette, folded(hint)) <= (nearest.distance + 0.05).min(0.25)
        {
            return Verdict::Corrected(hint);
        }
        // The closer the match, the less it has to lead by.
        let needed_lead = if nearest.distance <= CLOSE { nearest.distance.clamp(0.05, 0.1) } else { 0.15 };
        // What looks like an underscore is more often a piece of a drawing.
        let is_character = self.takes_room && nearest.character != '_';
        if is_character && nearest.distance <= FARTHEST_READING && nearest.lead >= needed_lead {
            return Verdict::Corrected(nearest.character);
        }
        Verdict::Doubtful(if nearest.distance < FAR { nearest.character } else { UNKNOWN })
    }
}

fn kind_of(font: &[&Evidence]) -> FontKind {
    let letters = font.iter().filter(|glyph| glyph.claim.is_ascii_alphabetic() && glyph.claim_distance <= AGREEING);
    match letters.count() {
        10.. => FontKind::Text,
        3..=9 => FontKind::FewLetters,
        _ if font.iter().any(|glyph| glyph.lies(FontKind::Symbols) && glyph.nearest().distance <= CLOSE) => {
            FontKind::LyingSymbols
        }
        _ => FontKind::Symbols,
    }
}

/// One verdict for each glyph of a font.
pub fn judge(font: &[&Evidence]) -> Vec<Verdict> {
    let kind = kind_of(font);
    font.iter().map(|glyph| glyph.verdict(kind)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{super::silhouette::of_boxes, *};

    const EQUALS: [[f64; 4]; 2] = [[50.0, 130.0, 650.0, 180.0], [50.0, 330.0, 650.0, 380.0]];
    const NO_CHARACTER: [[f64; 4]; 2] = [[0.0, -600.0, 300.0, -300.0], [1200.0, 900.0, 1500.0, 1200.0]];

    fn alone(claim: char, boxes: &[[f64; 4]], takes_room: bool) -> Verdict {
        judge(&[&Evidence::new(claim, of_boxes(boxes, true).unwrap(), takes_room)])[0]
    }

    #[test]
    fn a_clear_shape_overrules_its_claim_or_supplies_one() {
        for claim in ['5', '¼', UNKNOWN, '\u{2}', '\u{f03d}', ' '] {
            assert_eq!(alone(claim, &EQUALS, true), Verdict::Corrected('='), "{claim:?}");
        }
        assert_eq!(alone('=', &EQUALS, true), Verdict::Stands);
    }

    #[test]
    fn an_overlay_and_an_unknown_shape_are_doubtful() {
        assert_eq!(alone('5', &EQUALS, false), Verdict::Doubtful('='));
        assert_eq!(alone(UNKNOWN, &NO_CHARACTER, true), Verdict::Doubtful(UNKNOWN));
    }

    #[test]
    fn a_claim_without_references_stands() {
        assert_eq!(alone('二', &EQUALS, true), Verdict::Stands);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(24))]

        #[test]
        fn a_dash_of_any_length_stands_and_never_passes_for_a_digit(
            length in 450.0..800.0_f64,
            bottom in 220.0..290.0_f64,
            thickness in 40.0..70.0_f64,
            digit in prop::char::range('0', '9'),
        ) {
            let dash = [[50.0, bottom, 50.0 + length, bottom + thickness]];
            prop_assert_eq!(alone('-', &dash, true), Verdict::Stands);
            let verdict = alone(digit, &dash, true);
            prop_assert!(matches!(verdict, Verdict::Corrected('-' | '–' | '−' | '—')), "{:?}", verdict);
        }
    }
}
