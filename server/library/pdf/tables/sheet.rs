//! A page turned so that one of the four directions of text stands upright.

use kurbo::{Point, Rect};

use super::{
    captions::{self, Caption},
    drawing::{Drawing, turn_area},
    pieces::Piece,
    rules::Rules,
    words::{Text, Word},
};

/// A part of a sheet that may be a table.
#[derive(Clone, Copy)]
pub struct Region {
    pub area: Rect,
    /// Horizontal and vertical rules meet in it.
    pub is_framed: bool,
}

pub struct Sheet<'a> {
    /// Sorted by baseline. A phrase that runs another way, such as a turned heading, is one word here.
    pub words: Vec<Word<'a>>,
    /// The areas of the upright phrases that are as long as a line of a paragraph, each with its baseline.
    pub long_phrases: Vec<(Rect, f64)>,
    pub drawing: Drawing,
    pub captions: Vec<Caption>,
    /// Where tables were found already.
    pub taken: Vec<Rect>,
    pub left: f64,
    pub right: f64,
    quarter_turns: u8,
}

impl<'a> Sheet<'a> {
    /// None if too little text runs this way to fill two rows and two columns.
    pub fn new(text: &Text<'a>, phrases: &[Piece<'a>], rules: &Rules, quarter_turns: u8) -> Option<Self> {
        let mut words: Vec<Word<'a>> =
            text.words.iter().filter(|word| word.quarter_turns == quarter_turns).copied().collect();
        if words.len() < 4 {
            return None;
        }
        let left = words.iter().map(|word| word.left).fold(f64::MAX, f64::min) - 1.0;
        let right = words.iter().map(|word| word.right).fold(f64::MIN, f64::max) + 1.0;
        let mut upright = Vec::new();
        for phrase in phrases {
            let first = phrase.words[0];
            if first.quarter_turns == quarter_turns {
                upright.push(phrase);
                continue;
            }
            let last = phrase.last_word();
            let glyphs = &text.glyphs[first.start..last.start + last.glyphs.len()];
            let area = turn_area(phrase.area(), quarter_turns + 4 - first.quarter_turns);
            words.push(Word {
                glyphs,
                left: area.x0,
                right: area.x1,
                y: area.y1,
                size: phrase.size,
                pitch: 0.0,
                ..first
            });
        }
        words.sort_by(|a, b| a.y.total_cmp(&b.y));
        let typed = text.typed_rules.iter().filter(|(turns, _)| *turns == quarter_turns).map(|(_, rule)| *rule);
        let drawing = Drawing::new(rules, quarter_turns, typed.collect());
        let captions = captions::find(&upright, &drawing);
        let long_phrases =
            upright.iter().filter(|phrase| phrase.is_long()).map(|phrase| (phrase.area(), phrase.y)).collect();
        Some(Self { words, long_phrases, drawing, captions, taken: Vec::new(), left, right, quarter_turns })
    }

    pub fn is_upright(&self, word: &Word) -> bool {
        word.quarter_turns == self.quarter_turns
    }

    /// The words whose centres lie in `area`, sorted by baseline.
    pub fn words_in(&self, area: Rect) -> Vec<Word<'a>> {
        let mut words = Vec::new();
        for word in &self.words[self.words.partition_point(|word| word.y < area.y0)..] {
            if word.y > area.y1 + 30.0 {
                break;
            }
            if area.contains(Point::new(word.centre(), word.middle())) {
                words.push(*word);
            }
        }
        words
    }

    pub fn is_taken(&self, area: Rect) -> bool {
        self.taken.iter().any(|taken| overlap(*taken, area))
    }

    /// Whether a caption or a table is in the way.
    pub fn is_blocked(&self, area: Rect) -> bool {
        self.is_taken(area) || self.captions.iter().any(|caption| overlap(caption.area, area))
    }
}

/// By more than the boxes of neighbouring lines do.
fn overlap(a: Rect, b: Rect) -> bool {
    a.x1.min(b.x1) - a.x0.max(b.x0) > 2.0 && a.y1.min(b.y1) - a.y0.max(b.y0) > 2.0
}
