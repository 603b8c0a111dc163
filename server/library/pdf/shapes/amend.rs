//! Puts verdicts into a page's glyphs. Where shapes look alike, the neighbours decide.

use std::ops::Range;

use super::{
    super::glyphs::{Glyph, UNKNOWN, push_plain, usual_width},
    characters::is_unnamed,
    verdict::Verdict,
};

/// How a character differs from what its font claims. `UNKNOWN` stands for no claim, and for no guess.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amendment {
    pub claimed: char,
    pub read: char,
    pub doubtful: bool,
}

/// One use of a glyph of the catalogue.
pub struct Occurrence {
    /// Several for a ligature.
    pub glyphs: Range<usize>,
    pub entry: usize,
    pub claim: char,
    /// Its size was estimated from nothing but its claim.
    pub is_sized_by_claim: bool,
}

/// `occurrences` are in the order of `glyphs`.
pub fn amend(glyphs: &[Glyph], occurrences: &[Occurrence], verdicts: &[Verdict]) -> Vec<Glyph> {
    let mut amended: Vec<Glyph> = Vec::with_capacity(glyphs.len());
    let mut copied = 0;
    for occurrence in occurrences {
        let (read, doubtful) = match verdicts[occurrence.entry] {
            Verdict::Stands => continue,
            Verdict::Corrected(read) => (read, false),
            Verdict::Doubtful(guess) => (guess, true),
        };
        let pieces = &glyphs[occurrence.glyphs.clone()];
        let Some(first) = pieces.first() else { continue };
        amended.extend_from_slice(&glyphs[copied..occurrence.glyphs.start]);
        copied = occurrence.glyphs.end;
        let mut glyph = Glyph { width: first.width * pieces.len() as f64, ..*first };
        if occurrence.is_sized_by_claim && read != UNKNOWN {
            glyph.size = glyph.width / usual_width(if read == '–' { '−' } else { read });
        }
        let before = amended.iter().rev().take(3).find(|other| other.character != ' ');
        if before.is_some_and(|other| is_drawn_again(other, &glyph, occurrence.claim)) {
            continue;
        }
        let read = in_context(read, &glyph, before, glyphs.get(copied));
        push_amended(&mut amended, glyph, Amendment { claimed: occurrence.claim, read, doubtful });
    }
    amended.extend_from_slice(&glyphs[copied..]);
    for glyph in &mut amended {
        if glyph.amendment.is_none() && is_unnamed(glyph.character) {
            glyph.amendment = Some(Amendment { claimed: glyph.character, read: UNKNOWN, doubtful: true });
            glyph.character = UNKNOWN;
        }
    }
    amended
}

fn push_amended(amended: &mut Vec<Glyph>, glyph: Glyph, amendment: Amendment) {
    if amendment.doubtful {
        amended.push(Glyph { character: UNKNOWN, amendment: Some(amendment), ..glyph });
        return;
    }
    let mut letters = String::new();
    push_plain(&mut letters, amendment.read);
    let width = glyph.width / letters.chars().count() as f64;
    for (index, character) in letters.chars().enumerate() {
        let amendment = (character != ' ').then_some(Amendment { read: character, ..amendment });
        amended.push(Glyph { character, x: glyph.x + index as f64 * width, width, amendment, ..glyph });
    }
}

/// Some typesetters draw a symbol twice in one place.
fn is_drawn_again(before: &Glyph, glyph: &Glyph, claim: char) -> bool {
    let is_same = claim != UNKNOWN && before.amendment.is_some_and(|amendment| amendment.claimed == claim);
    is_same && (before.x - glyph.x).hypot(before.y - glyph.y) < 0.02 * glyph.size
}

fn in_context(read: char, glyph: &Glyph, before: Option<&Glyph>, after: Option<&Glyph>) -> char {
    let middle = glyph.x + glyph.width / 2.0;
    let is_under =
        |other: &Glyph| other.character.is_alphabetic() && (other.x..other.x + other.width).contains(&middle);
    match read {
        // A wide minus is as long as an em dash.
        '—' if after.is_some_and(|other| other.character.is_ascii_digit()) => in_context('–', glyph, before, after),
        '–' | '−' if joins_a_range(glyph, before, after) => '–',
        '–' => '−',
        '´' if before.is_some_and(is_under) || after.is_some_and(is_under) => '´',
        '´' | '\'' => '′',
        // TeX's degree sign is a raised ring.
        '∘' if before.is_some_and(|other| (0.18..0.7).contains(&((other.y - glyph.y) / other.size))) => '°',
        other => other,
    }
}

/// As in "60–80" and "dose–response", but not in "at −80", "10⁻³" or "n−1".
fn joins_a_range(dash: &Glyph, before: Option<&Glyph>, after: Option<&Glyph>) -> bool {
    let Some(before) = before else { return false };
    let is_level = (dash.y - before.y).abs() < 0.1 * dash.size;
    let touches = (dash.x - before.x - before.width).abs() < 0.13 * dash.size;
    let joins_words = before.character.is_alphabetic() && after.is_some_and(|other| other.character.is_alphabetic());
    is_level && touches && (before.character.is_ascii_digit() || joins_words)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Every `claim` in the text gets the verdict.
    fn amended(text: &str, claim: char, verdict: Verdict) -> Vec<Glyph> {
        let mut glyphs = Vec::new();
        let mut occurrences = Vec::new();
        for (index, character) in text.chars().enumerate() {
            glyphs.push(Glyph { character, x: 5.0 * index as f64, width: 5.0, size: 10.0, ..Glyph::default() });
            let entry = usize::from(character == claim);
            occurrences.push(Occurrence {
                glyphs: index..index + 1,
                entry,
                claim: character,
                is_sized_by_claim: false,
            });
        }
        amend(&glyphs, &occurrences, &[Verdict::Stands, verdict])
    }

    fn check(text: &str, claim: char, verdict: Verdict, expected: &str) {
        let read: String = amended(text, claim, verdict).iter().map(|glyph| glyph.character).collect();
        assert_eq!(read, expected);
    }

    #[test]
    fn the_neighbours_tell_a_minus_from_a_range() {
        check("at #80, 60#80, n#1, a#b", '#', Verdict::Corrected('–'), "at −80, 60–80, n−1, a–b");
        check("(#3 to 5#7)", '#', Verdict::Corrected('−'), "(−3 to 5–7)");
    }

    #[test]
    fn a_ligature_is_spelled_and_a_doubt_hides_its_guess() {
        check("#eld", '#', Verdict::Corrected('ﬁ'), "field");
        check("5 mg", 'm', Verdict::Doubtful('µ'), "5 \u{fffd}g");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn exactly_the_doubtful_characters_are_unknown(text in "[a-c1 \u{fffd}\u{f02d}]{0,20}", sure in any::<bool>()) {
            let verdict = if sure { Verdict::Corrected('α') } else { Verdict::Doubtful('α') };
            let glyphs = amended(&text, 'a', verdict);
            prop_assert_eq!(glyphs.len(), text.chars().count());
            for (glyph, claim) in glyphs.iter().zip(text.chars()) {
                let is_doubtful = glyph.amendment.is_some_and(|amendment| amendment.doubtful);
                prop_assert_eq!(glyph.character == UNKNOWN, is_doubtful);
                prop_assert_eq!(glyph.amendment.map_or(glyph.character, |amendment| amendment.claimed), claim);
            }
        }
    }
}
