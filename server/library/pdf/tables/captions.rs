//! Finds the captions of tables, and those of figures, which tell where no table is.

use kurbo::Rect;

use super::{
    drawing::{Drawing, is_parted},
    pieces::Piece,
    words::middle,
};
use crate::text::pattern;

const MAX_CAPTIONS: usize = 32;
const MAX_PHRASES: usize = 60;

pub struct Caption {
    pub text: String,
    pub area: Rect,
    pub size: f64,
    pub is_of_table: bool,
    pub is_used: bool,
}

/// Such as "Table 2", at the start of a phrase.
struct Label<'a> {
    is_of_table: bool,
    rest: &'a str,
}

fn read_label(text: &str) -> Option<Label<'_>> {
    // Small capitals come apart, or claim to be small letters.
    let label = pattern!(concat!(
        r"^(?:(?i:supplementary|supplemental|appendix|extended data) )?",
        r"(?:(?P<table>tABLE|T ?(?:able|A ?B ?L ?E|ab\.|abelle|ableau|abla|abela|abella)|Exhibit)",
        r"|Fig(?:ure|\.)?|FIG(?:URE|\.)?|Chart|Algorithm|Listing)",
        r"(?: ?(?:[A-Z]{0,3}[-.]?[0-9]+(?:[-.–][0-9]+)*[a-zA-Z]?|[IVXL]+\b|[A-Z]\b)|[.:] )",
    ));
    let found = label.captures(text)?;
    Some(Label { is_of_table: found.name("table").is_some(), rest: &text[found.get(0)?.end()..] })
}

/// `phrases` are in the order of the content stream.
pub fn find(phrases: &[&Piece], drawing: &Drawing) -> Vec<Caption> {
    let mut captions = Vec::new();
    for (index, phrase) in phrases.iter().enumerate() {
        let Some(label) = read_label(&phrase.text) else { continue };
        // "Table 2 shows" begins a sentence, and "Table 2." may end one.
        let is_mention = pattern!(r"^(?: ?[,;)]| [a-z]{2})").is_match(label.rest)
            || (index > 0 && continues_paragraph(phrases[index - 1], phrase, drawing));
        if is_mention {
            continue;
        }
        captions.push(read_caption(&phrases[index..], &label, drawing));
        if captions.len() == MAX_CAPTIONS {
            break;
        }
    }
    captions
}

fn continues_paragraph(before: &Piece, phrase: &Piece, drawing: &Drawing) -> bool {
    before.is_long()
        && (0.5 * phrase.size..1.35 * phrase.size).contains(&(phrase.y - before.y))
        && (before.left - phrase.left).abs() < 2.0 * phrase.size
        && (before.size - phrase.size).abs() < 0.05 * phrase.size
        && !before.text.ends_with('.')
        && !is_parted(&drawing.horizontal, before.y, phrase.y, phrase.left + phrase.size)
}

/// The first of `phrases` has the label.
fn read_caption(phrases: &[&Piece], label: &Label, drawing: &Drawing) -> Caption {
    let first = phrases[0];
    let mut text = String::new();
    first.append_to(&mut text);
    let mut area = first.area();
    let mut baseline = first.y;
    for (index, phrase) in phrases.iter().enumerate().take(MAX_PHRASES).skip(1) {
        // A label that stands alone may be further from its text, and in another size.
        let follows_label = index == 1 && label.rest.chars().count() <= 2;
        let size = phrase.size.max(first.size);
        let is_level = (phrase.y - baseline).abs() < 0.7 * size;
        let belongs = if is_level {
            let widest_gap = if follows_label { 6.0 } else { 2.0 };
            (-3.0 * size..widest_gap * size).contains(&(phrase.left - phrases[index - 1].right))
        } else {
            let longest_step = if follows_label { 2.4 } else { 1.6 };
            let height = middle(phrase.y, phrase.size);
            let has_neighbour = phrases
                .get(index + 1)
                .is_some_and(|next| (next.y - phrase.y).abs() < 0.5 * size && next.left > phrase.right + size);
            (0.0..longest_step * size).contains(&(phrase.y - baseline))
                && (follows_label || (phrase.size - first.size).abs() <= 0.25 * size)
                && (phrase.is_long() || !has_neighbour)
                && is_aligned(phrase, area, size)
                && !is_parted(&drawing.horizontal, baseline, height, phrase.centre())
                && !is_parted(&drawing.edges, baseline, height, phrase.centre())
        };
        if !belongs || read_label(&phrase.text).is_some() {
            break;
        }
        if !is_level {
            baseline = phrase.y;
        }
        phrase.append_to(&mut text);
        area = Rect::new(area.x0.min(phrase.left), area.y0, area.x1.max(phrase.right), baseline + 0.2 * first.size);
    }
    Caption { text, area, size: first.size, is_of_table: label.is_of_table, is_used: false }
}

/// Flush left, centred, or indented under a long line.
fn is_aligned(phrase: &Piece, above: Rect, size: f64) -> bool {
    if phrase.left >= above.x1 || phrase.right <= above.x0 {
        return false;
    }
    (phrase.left - above.x0).abs() <= 2.0 * size
        || (phrase.centre() - above.center().x).abs() <= 2.0 * size
        || (phrase.left < above.x0 + 8.0 * size && above.width() > 15.0 * size)
}

/// The unused caption that most likely belongs to `area`.
pub fn nearest(captions: &[Caption], area: Rect) -> Option<usize> {
    let mut best = None;
    let mut least = f64::MAX;
    for (index, caption) in captions.iter().enumerate() {
        let size = caption.size;
        let is_in_line = caption.area.x1.min(area.x1) > caption.area.x0.max(area.x0);
        let is_in_margin =
            (caption.area.y0 - area.y0).abs() < 2.0 * size && (0.0..6.0 * size).contains(&(area.x0 - caption.area.x1));
        let is_above = caption.area.y0 < area.center().y;
        let gap = if is_above { area.y0 - caption.area.y1 } else { caption.area.y0 - area.y1 };
        // A figure's caption above the area mostly belongs to a figure further up.
        let reach = if is_above && !caption.is_of_table { 2.0 } else { 4.5 };
        if caption.is_used || !(is_in_line || is_in_margin) || gap > reach * size {
            continue;
        }
        let mut distance = gap.max(0.0);
        if !is_above {
            distance += size;
        }
        if !caption.is_of_table {
            distance += 3.0 * size;
        }
        if distance < least {
            best = Some(index);
            least = distance;
        }
    }
    best
}
