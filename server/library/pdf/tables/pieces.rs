//! Groups words into pieces, which are words with only spaces between them, and pieces into lines.

use kurbo::Rect;

use super::{
    super::{glyphs::Glyph, lines},
    drawing::is_parted,
    rules::Rule,
    words::{Word, middle},
};

/// Invariant: it has at least one word.
#[derive(Clone)]
pub struct Piece<'a> {
    pub words: Vec<Word<'a>>,
    /// The bare characters, to judge by. `append_to` gives the text to show.
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub y: f64,
    pub size: f64,
    digits: usize,
    letters: usize,
}

impl<'a> Piece<'a> {
    pub fn new(word: Word<'a>) -> Self {
        let Word { left, right, y, size, .. } = word;
        let mut piece = Self { words: Vec::new(), text: String::new(), left, right, y, size, digits: 0, letters: 0 };
        piece.push(word);
        piece
    }

    pub fn push(&mut self, word: Word<'a>) {
        if !self.words.is_empty() {
            self.text.push(' ');
        }
        for character in word.characters() {
            self.text.push(character);
            self.digits += usize::from(character.is_ascii_digit());
            self.letters += usize::from(character.is_alphabetic());
        }
        self.left = self.left.min(word.left);
        self.right = self.right.max(word.right);
        self.size = self.size.max(word.size);
        self.words.push(word);
    }

    pub fn last_word(&self) -> Word<'a> {
        self.words[self.words.len() - 1]
    }

    pub fn centre(&self) -> f64 {
        (self.left + self.right) / 2.0
    }

    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    pub fn area(&self) -> Rect {
        Rect::new(self.left, self.y - 0.8 * self.size, self.right, self.y + 0.2 * self.size)
    }

    pub fn is_number(&self) -> bool {
        self.digits > self.letters
    }

    /// As long as a line of a paragraph.
    pub fn is_long(&self) -> bool {
        self.words.len() >= 6 && self.width() > 15.0 * self.size && !self.is_number()
    }

    pub fn is_bracketed(&self) -> bool {
        self.text.starts_with('(')
    }

    /// Whether it begins as the rest of a wrapped text would.
    pub fn starts_midway(&self) -> bool {
        self.text.starts_with(|character: char| character.is_lowercase() || matches!(character, '(' | '&'))
    }

    /// Adds the text as the page's own text has it, with superscripts and accents.
    pub fn append_to(&self, text: &mut String) {
        let mut glyphs: Vec<Glyph> = Vec::new();
        for word in &self.words {
            glyphs.extend_from_slice(word.glyphs);
        }
        for line in lines::lines(&glyphs) {
            let is_hyphenated = text.strip_suffix('-').is_some_and(|before| before.ends_with(char::is_alphabetic));
            if !text.is_empty() && !is_hyphenated {
                text.push(' ');
            }
            text.push_str(&line.text);
        }
    }
}

/// Pieces in the order of the content stream, which keeps the columns of a page apart. They may hold gaps of an em.
pub fn phrases<'a>(words: &[Word<'a>]) -> Vec<Piece<'a>> {
    let mut phrases: Vec<Piece<'a>> = Vec::new();
    for word in words {
        match phrases.last_mut() {
            Some(phrase) if continues_phrase(&phrase.last_word(), word) => phrase.push(*word),
            _ => phrases.push(Piece::new(*word)),
        }
    }
    phrases
}

fn continues_phrase(last: &Word, word: &Word) -> bool {
    let size = last.size.max(word.size);
    let gap = (word.left - last.right) / size;
    last.quarter_turns == word.quarter_turns && (last.y - word.y).abs() < 0.5 * size && gap > -1.2 && gap < 1.0
}

/// The pieces on one baseline, from left to right. Invariant: it has at least one.
pub struct Line<'a> {
    pub pieces: Vec<Piece<'a>>,
    pub y: f64,
    pub size: f64,
}

impl<'a> Line<'a> {
    pub fn last_piece(&self) -> &Piece<'a> {
        &self.pieces[self.pieces.len() - 1]
    }

    pub fn middle(&self) -> f64 {
        middle(self.y, self.size)
    }

    pub fn area(&self) -> Rect {
        Rect::new(self.pieces[0].left, self.y - 0.8 * self.size, self.last_piece().right, self.y + 0.2 * self.size)
    }

    /// Whether it looks like one or two columns of running text between `left` and `right`.
    pub fn is_prose(&self, left: f64, right: f64) -> bool {
        let width = right - left;
        let letters: usize = self.pieces.iter().map(|piece| piece.letters).sum();
        if letters < 20 || self.pieces[0].left - left >= (3.0 * self.size).max(0.15 * width) {
            return false;
        }
        // Justified text has gaps that are wider than a space.
        for run in self.pieces.chunk_by(|a, b| b.left - a.right < self.size) {
            let words: usize = run.iter().map(|piece| piece.words.len()).sum();
            if words < 5 || run[run.len() - 1].right - run[0].left <= 0.35 * width {
                return false;
            }
        }
        true
    }
}

/// `words` are sorted by baseline. No piece crosses one of the `vertical` rules.
pub fn lines_of<'a>(mut words: Vec<Word<'a>>, vertical: &[Rule]) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    let mut start = 0;
    while start < words.len() {
        let mut line = Line { pieces: Vec::new(), y: words[start].y, size: words[start].size };
        let mut end = start + 1;
        while end < words.len() && words[end].y - line.y < 0.45 * words[end].size.max(line.size) {
            if words[end].size > 1.1 * line.size {
                line.y = words[end].y;
                line.size = words[end].size;
            }
            end += 1;
        }
        words[start..end].sort_by(|a, b| a.left.total_cmp(&b.left));
        let height = line.middle();
        for word in &words[start..end] {
            if let Some(piece) = line.pieces.last_mut()
                && continues_piece(piece, word)
                && !is_parted(vertical, piece.last_word().right - 1.0, word.left + 1.0, height)
            {
                piece.push(*word);
            } else {
                line.pieces.push(Piece::new(*word));
            }
        }
        lines.push(line);
        start = end;
    }
    lines
}

fn continues_piece(piece: &Piece, word: &Word) -> bool {
    let last = piece.last_word();
    let size = last.size.max(word.size);
    let gap = word.left - last.right;
    // A typewriter's space is as wide as the gap between two columns elsewhere.
    let is_typed =
        last.pitch > 0.52 * size && last.pitch < 0.65 * size && (last.pitch - word.pitch).abs() < 0.01 * size;
    let is_prefix = matches!(piece.text.as_str(), "•" | "▪" | "\u{f0b7}" | "$");
    gap < 0.55 * size || (is_typed && gap < 1.1 * last.pitch) || (is_prefix && gap < 2.5 * word.size)
}
