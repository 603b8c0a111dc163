//! Finds one number set over another with a bar between. In running text, a half would read as 1 and 2, or as 12.

use std::ops::Range;

use kurbo::Rect;

use super::{
    super::glyphs::{Glyph, UNKNOWN},
    amend::Amendment,
};

/// A page with more holds a drawing, and the rest are not searched.
const MOST_BARS: usize = 5000;

/// Whether something drawn in this box, in points, could be the bar between two numbers.
pub fn is_fraction_bar(area: Rect) -> bool {
    area.height() < 1.5 && (2.0..60.0).contains(&area.width())
}

/// Makes both numbers of each such fraction doubtful. Fractions of formulas stay, because they would become unreadable.
pub fn doubt_fractions(glyphs: &mut [Glyph], bars: &[Rect]) {
    let mut previous = 0;
    for index in 1..glyphs.len() {
        if glyphs[index].character == ' ' {
            continue;
        }
        if is_stacked(&glyphs[previous], &glyphs[index])
            && let Some(span) = bars.iter().take(MOST_BARS).find_map(|bar| fraction(glyphs, previous, index, *bar))
        {
            for glyph in glyphs[span].iter_mut().filter(|glyph| glyph.character != ' ') {
                let claimed = glyph.amendment.map_or(glyph.character, |amendment| amendment.claimed);
                glyph.amendment = Some(Amendment { claimed, read: glyph.character, doubtful: true });
                glyph.character = UNKNOWN;
            }
        }
        previous = index;
    }
}

fn middle(glyph: &Glyph) -> f64 {
    glyph.x + glyph.width / 2.0
}

fn is_stacked(upper: &Glyph, lower: &Glyph) -> bool {
    [upper, lower].iter().all(|glyph| glyph.character.is_ascii_digit() && glyph.quarter_turns == 0)
        && (0.5..2.0).contains(&((lower.y - upper.y) / upper.size))
        && lower.x < middle(upper)
}

/// The glyphs of the fraction on this bar whose numerator ends at `upper` and whose denominator starts at `lower`.
fn fraction(glyphs: &[Glyph], upper: usize, lower: usize, bar: Rect) -> Option<Range<usize>> {
    if !(glyphs[upper].y..glyphs[lower].y).contains(&bar.center().y) {
        return None;
    }
    let is_beside = |glyph: &Glyph, other: &Glyph| {
        (glyph.y - other.y).abs() < 0.5 * other.size && (bar.x0..bar.x1).contains(&middle(glyph))
    };
    let above = glyphs[..=upper].iter().rev().take_while(|glyph| is_beside(glyph, &glyphs[upper])).count();
    let below = glyphs[lower..].iter().take_while(|glyph| is_beside(glyph, &glyphs[lower])).count();
    if above == 0 || below == 0 {
        return None;
    }
    let span = upper + 1 - above..lower + below;
    let width = |first: &Glyph, last: &Glyph| last.x + last.width - first.x;
    let widest = width(&glyphs[span.start], &glyphs[upper]).max(width(&glyphs[lower], &glyphs[span.end - 1]));
    // The rule of a table's cell is wider than its number.
    let fits = bar.width() - widest < 0.5 * glyphs[upper].size;
    let is_numeric = glyphs[span.clone()].iter().all(|glyph| matches!(glyph.character, '0'..='9' | '.' | ',' | ' '));
    (fits && is_numeric).then_some(span)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(denominator: char, bars: &[Rect]) -> String {
        let glyph =
            |character: char, x: f64, y: f64| Glyph { character, x, y, width: 5.0, size: 10.0, ..Glyph::default() };
        let mut glyphs =
            [glyph('3', 10.0, 50.0), glyph('1', 20.0, 44.0), glyph(denominator, 20.0, 57.0), glyph('m', 30.0, 50.0)];
        doubt_fractions(&mut glyphs, bars);
        glyphs.iter().map(|glyph| glyph.character).collect()
    }

    #[test]
    fn only_numbers_on_a_bar_of_their_own_width_are_doubtful() {
        let bar = Rect::new(20.0, 47.0, 25.0, 47.4);
        assert_eq!(read('2', &[bar]), "3\u{fffd}\u{fffd}m");
        assert_eq!(read('x', &[bar]), "31xm");
        assert_eq!(read('2', &[]), "312m");
        assert_eq!(read('2', &[Rect::new(16.0, 47.0, 29.0, 47.4)]), "312m");
    }
}
