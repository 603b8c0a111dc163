//! Groups characters into words and lines.

use unicode_normalization::char::compose;

use super::{glyphs::Glyph, shapes::Amendment};

// Distances, as shares of the font size.
const WORD_GAP: f64 = 0.135;
const WIDE_GAP: f64 = 0.9;
const COLUMN_GAP: f64 = 2.5;

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub lines: Vec<Line>,
    pub height: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub text: String,
    /// The text with two spaces for each raised mark and wide gap, which is what parts the names of authors.
    pub spaced: String,
    /// The bytes at the end of `text` that are raised, such as a footnote mark.
    pub raised_tail: usize,
    /// The corrected and doubtful characters, each with its offset in `text`.
    pub amendments: Vec<(usize, Amendment)>,
    pub left: f64,
    pub right: f64,
    pub y: f64,
    pub size: f64,
    pub turned: bool,
}

impl Page {
    pub fn upright(&self) -> impl Iterator<Item = &Line> + Clone {
        self.lines.iter().filter(|line| !line.turned)
    }
}

/// The font size that most of the text has.
pub fn body_size<'a>(lines: impl Iterator<Item = &'a Line>) -> f64 {
    median(lines.flat_map(|line| std::iter::repeat_n(line.size, line.text.len() / 16 + 1))).unwrap_or(10.0)
}

pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

pub fn superscript(character: char) -> char {
    match character {
        '0'..='9' => ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'][character as usize - '0' as usize],
        '-' | '−' | '–' => '⁻',
        '+' => '⁺',
        other => other,
    }
}

pub fn lines(glyphs: &[Glyph]) -> Vec<Line> {
    let glyphs = join_accents(glyphs);
    let mut lines = Vec::new();
    let mut start = 0;
    // The latest full-size letter, which gives the baseline, and where the line ends so far.
    let mut open: Option<(Glyph, f64)> = None;
    for (index, glyph) in glyphs.iter().enumerate().filter(|(_, glyph)| glyph.character != ' ') {
        let end = glyph.x + glyph.width;
        open = match open {
            Some((anchor, reach)) if continues(&anchor, reach, glyph) => {
                let leads = glyph.size >= 0.9 * anchor.size && glyph.character.is_alphanumeric();
                Some((if leads { *glyph } else { anchor }, end))
            }
            _ => {
                lines.extend(line(&glyphs[start..index]));
                start = index;
                Some((*glyph, end))
            }
        };
    }
    lines.extend(line(&glyphs[start..]));
    lines
}

fn continues(anchor: &Glyph, reach: f64, glyph: &Glyph) -> bool {
    let size = anchor.size.max(glyph.size);
    glyph.quarter_turns == anchor.quarter_turns
        && (glyph.y - anchor.y).abs() < 0.6 * size
        && (-2.0 * size..COLUMN_GAP * size).contains(&(glyph.x - reach))
}

fn line(glyphs: &[Glyph]) -> Option<Line> {
    let inked = || glyphs.iter().filter(|glyph| glyph.character != ' ');
    let size = median(inked().map(|glyph| glyph.size))?;
    let usual = inked().find(|glyph| glyph.size >= size && glyph.size <= 1.8 * size)?;
    let first = inked().next()?;
    let turned = first.quarter_turns != 0;
    let mut line = Line { left: first.x, right: first.x, y: usual.y, size, turned, ..Line::default() };
    let (mut base, mut after_space, mut level_end) = (usual, false, 0);
    for glyph in glyphs {
        if glyph.character == ' ' {
            after_space = true;
            continue;
        }
        let gap = (glyph.x - line.right) / glyph.size.max(base.size);
        // Some producers draw a space and then step back over it.
        if !line.text.is_empty() && (gap > WORD_GAP || (after_space && gap.abs() > 0.02)) {
            line.text.push(' ');
            line.spaced.push_str(if gap > WIDE_GAP { "  " } else { " " });
        }
        let (small, rise) = (glyph.size < 0.88 * base.size, (base.y - glyph.y) / base.size);
        let is_raised = small && rise > 0.18;
        let shown = if is_raised { superscript(glyph.character) } else { glyph.character };
        if let Some(amendment) = glyph.amendment {
            let read = if amendment.doubtful { amendment.read } else { shown };
            line.amendments.push((line.text.len(), Amendment { read, ..amendment }));
        }
        line.text.push(shown);
        if is_raised {
            line.spaced.push_str("  ");
        } else {
            line.spaced.push(shown);
            level_end = line.text.len();
            // Neither a subscript nor a drop capital sets the baseline.
            if (!small || rise > -0.08) && glyph.size <= 1.8 * size {
                base = glyph;
            }
        }
        (line.right, after_space) = (line.right.max(glyph.x + glyph.width), false);
    }
    line.raised_tail = line.text.len() - level_end;
    Some(line)
}

/// TeX draws an accent as a character of its own, over the letter before or after it.
fn join_accents(glyphs: &[Glyph]) -> Vec<Glyph> {
    let mut joined: Vec<Glyph> = Vec::with_capacity(glyphs.len());
    for glyph in glyphs {
        if let Some(last) = joined.last_mut()
            && let Some(letter) = accented(glyph, last).or_else(|| accented(last, glyph))
        {
            *last = letter;
        } else {
            joined.push(*glyph);
        }
    }
    joined
}

fn accented(letter: &Glyph, accent: &Glyph) -> Option<Glyph> {
    let mark = match accent.character {
        '`' => '\u{300}',
        '´' => '\u{301}',
        'ˆ' => '\u{302}',
        '˜' => '\u{303}',
        '¯' => '\u{304}',
        '˘' => '\u{306}',
        '˙' => '\u{307}',
        '¨' => '\u{308}',
        '˚' => '\u{30a}',
        '˝' => '\u{30b}',
        'ˇ' => '\u{30c}',
        '¸' => '\u{327}',
        '˛' => '\u{328}',
        _ => return None,
    };
    let character = compose(if letter.character == 'ı' { 'i' } else { letter.character }, mark)?;
    let over = (letter.x..letter.x + letter.width).contains(&(accent.x + accent.width / 2.0));
    (over && (letter.y - accent.y).abs() < letter.size).then_some(Glyph { character, ..*letter })
}

/// A page from rows of baseline, font size and text, all starting at the left margin.
#[cfg(test)]
pub fn page(rows: &[(f64, f64, &str)]) -> Page {
    let line = |&(y, size, text): &(f64, f64, &str)| {
        let right = 50.0 + 0.5 * size * text.len() as f64;
        Line { text: text.into(), spaced: text.into(), left: 50.0, right, y, size, ..Line::default() }
    };
    Page { lines: rows.iter().map(line).collect(), height: 800.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(runs: &[(&str, f64, f64, f64)]) -> Vec<String> {
        let mut glyphs = Vec::new();
        for &(text, left, y, size) in runs {
            for (index, character) in text.chars().enumerate() {
                let width = size / 2.0;
                glyphs.push(Glyph { character, x: left + index as f64 * width, y, width, size, ..Glyph::default() });
            }
        }
        lines(&glyphs).into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn exponents_stay_apart_from_their_numbers() {
        assert_eq!(drawn(&[("10", 0.0, 50.0, 10.0), ("−12", 10.0, 46.0, 7.0)]), ["10⁻¹²"]);
        assert_eq!(drawn(&[("CO", 0.0, 50.0, 10.0), ("2", 10.0, 52.0, 7.0), ("at 5", 17.0, 50.0, 10.0)]), ["CO2 at 5"]);
    }

    #[test]
    fn accents_join_their_letters_and_lines_part() {
        let runs = [("M¨", 0.0, 50.0, 10.0), ("uller", 5.0, 50.0, 10.0), ("wrote", 0.0, 62.0, 10.0)];
        assert_eq!(drawn(&runs), ["Müller", "wrote"]);
    }
}
