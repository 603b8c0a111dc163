//! Groups glyphs into words, in the order of the content stream.

use super::{
    super::glyphs::Glyph,
    rules::{MAX_COORDINATE, Rule},
};

/// So many dots in a row lead the eye, and so many dashes are a rule. Neither is text.
const FEWEST_REPEATS: usize = 5;

#[derive(Clone, Copy)]
pub struct Word<'a> {
    /// With the space after it, if one is drawn.
    pub glyphs: &'a [Glyph],
    /// Where `glyphs` start among those of the page.
    pub start: usize,
    pub left: f64,
    pub right: f64,
    /// The baseline. A superscript or subscript has that of the word before it.
    pub y: f64,
    pub size: f64,
    pub quarter_turns: u8,
    /// The width that all its glyphs have, or zero.
    pub pitch: f64,
}

impl Word<'_> {
    pub fn centre(&self) -> f64 {
        (self.left + self.right) / 2.0
    }

    pub fn middle(&self) -> f64 {
        middle(self.y, self.size)
    }

    pub fn characters(&self) -> impl Iterator<Item = char> {
        self.glyphs.iter().map(|glyph| glyph.character).filter(|character| *character != ' ')
    }

    pub fn is_number(&self) -> bool {
        self.characters().filter(char::is_ascii_digit).count() > self.characters().filter(|c| c.is_alphabetic()).count()
    }

    /// The gap before `glyph` in ems, if it is close enough to belong to the same text.
    fn gap_to(&self, glyph: &Glyph) -> Option<f64> {
        let size = self.size.max(glyph.size);
        let gap = (glyph.x - self.right) / size;
        let is_level = self.quarter_turns == glyph.quarter_turns && (glyph.y - self.y).abs() < 0.6 * size;
        (is_level && gap > -1.2 && gap < 0.6).then_some(gap)
    }

    fn cover(&mut self, glyph: &Glyph) {
        self.left = self.left.min(glyph.x);
        self.right = self.right.max(glyph.x + glyph.width);
        if glyph.size > 1.1 * self.size {
            self.y = glyph.y;
            self.size = glyph.size;
        }
        if (glyph.width - self.pitch).abs() > 0.01 * self.size {
            self.pitch = 0.0;
        }
    }
}

/// The height of the middle of small letters. Rules may touch a baseline, but they stay clear of this.
pub fn middle(baseline: f64, size: f64) -> f64 {
    baseline - 0.3 * size
}

pub struct Text<'a> {
    pub glyphs: &'a [Glyph],
    pub words: Vec<Word<'a>>,
    /// Rows of dashes, each with its quarter turns.
    pub typed_rules: Vec<(u8, Rule)>,
}

pub fn read(glyphs: &[Glyph]) -> Text<'_> {
    let mut words: Vec<Word> = Vec::new();
    let mut typed_rules = Vec::new();
    let mut is_open = false;
    let mut skipped_until = 0;
    for (index, glyph) in glyphs.iter().enumerate() {
        if index < skipped_until || !is_sound(glyph) {
            is_open = false;
            continue;
        }
        if let Some(run) = repeats(&glyphs[index..]) {
            if matches!(glyph.character, '-' | '_') {
                let rule = Rule { at: glyph.y - 0.2 * glyph.size, start: glyph.x, end: run.right };
                typed_rules.push((glyph.quarter_turns, rule));
            }
            skipped_until = index + run.length;
            is_open = false;
            continue;
        }
        let is_space = glyph.character == ' ';
        let gap = words.last().and_then(|word| word.gap_to(glyph));
        if is_open
            && (is_space || gap.is_some_and(|gap| gap <= 0.2))
            && let Some(word) = words.last_mut()
        {
            word.glyphs = &glyphs[word.start..=index];
            if !is_space {
                word.cover(glyph);
            }
        } else if !is_space {
            let base = words.last().filter(|word| gap.is_some() && glyph.size < 0.88 * word.size).copied();
            words.push(Word {
                glyphs: &glyphs[index..=index],
                start: index,
                left: glyph.x,
                right: glyph.x + glyph.width,
                y: base.map_or(glyph.y, |word| word.y),
                size: base.map_or(glyph.size, |word| word.size),
                quarter_turns: glyph.quarter_turns,
                pitch: glyph.width,
            });
        }
        is_open = !is_space;
    }
    Text { glyphs, words, typed_rules }
}

fn is_sound(glyph: &Glyph) -> bool {
    let is_bounded = [glyph.x, glyph.y, glyph.width, glyph.size].iter().all(|value| value.abs() < MAX_COORDINATE);
    is_bounded && glyph.width >= 0.0 && glyph.size > 0.0 && glyph.quarter_turns < 4
}

struct Repeats {
    /// In glyphs, with the spaces among them.
    length: usize,
    right: f64,
}

/// The row of dots or dashes that `glyphs` begin with.
fn repeats(glyphs: &[Glyph]) -> Option<Repeats> {
    let first = glyphs.first()?;
    let step = match first.character {
        '.' | '…' | '·' => 1.5 * first.size,
        '-' | '_' => 1.05 * first.size,
        _ => return None,
    };
    let mut last = first;
    let mut count = 0;
    let mut length = 0;
    for glyph in glyphs {
        let is_next =
            is_sound(glyph) && (glyph.y - first.y).abs() < 0.1 * first.size && (glyph.x - last.x).abs() < step;
        if is_next && glyph.character == first.character {
            count += 1;
            last = glyph;
        } else if !is_next || glyph.character != ' ' {
            break;
        }
        length += 1;
    }
    (count >= FEWEST_REPEATS).then_some(Repeats { length, right: last.x + last.width })
}
