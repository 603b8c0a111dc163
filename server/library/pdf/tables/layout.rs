//! Places each line's text in the columns of a region, and notes which lines have a rule above them.

use kurbo::{Point, Rect};

use super::{
    columns::Borders,
    drawing::{between, is_parted},
    pieces::{Line, Piece, lines_of},
    rules::Rule,
    sheet::Sheet,
    words::middle,
};

const MAX_LINES: usize = 400;

/// What one line holds of one cell, and the first and last column of that cell.
pub struct Fragment<'a> {
    pub piece: Piece<'a>,
    pub first: usize,
    pub last: usize,
}

impl Fragment<'_> {
    /// Two numbers in one column are two cells, unless the lower is a bracketed remark on the upper.
    pub fn is_number_under(&self, above: &Fragment) -> bool {
        self.first == above.first && self.piece.is_number() && above.piece.is_number() && !self.piece.is_bracketed()
    }
}

/// How much of the table's width is ruled off above a line.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    None,
    Partial,
    Full,
}

/// Invariant: it has a fragment, and its fragments run from left to right and share no column.
pub struct PlacedLine<'a> {
    pub fragments: Vec<Fragment<'a>>,
    pub y: f64,
    pub size: f64,
    pub cut: Cut,
}

impl PlacedLine<'_> {
    pub fn middle(&self) -> f64 {
        middle(self.y, self.size)
    }

    /// Whether it has text in the first column.
    pub fn is_labelled(&self) -> bool {
        self.fragments[0].first == 0
    }

    /// A label with a number after it.
    pub fn is_record(&self) -> bool {
        self.is_labelled() && self.fragments[1..].iter().any(|fragment| fragment.piece.is_number())
    }

    pub fn numbers_under(&self, above: &PlacedLine) -> usize {
        self.fragments.iter().filter(|lower| above.fragments.iter().any(|upper| lower.is_number_under(upper))).count()
    }
}

/// How far a column's text reaches.
#[derive(Clone, Copy)]
pub struct Extent {
    pub left: f64,
    pub right: f64,
}

impl Extent {
    pub fn centre(&self) -> f64 {
        (self.left + self.right) / 2.0
    }
}

/// Invariant: it has at least two lines, and an extent for each column.
pub struct Layout<'a> {
    pub area: Rect,
    pub lines: Vec<PlacedLine<'a>>,
    pub borders: Borders,
    pub extents: Vec<Extent>,
    pub horizontal: Vec<Rule>,
    pub vertical: Vec<Rule>,
}

impl<'a> Layout<'a> {
    pub fn new(sheet: &Sheet<'a>, area: Rect) -> Option<Self> {
        let mut words = sheet.words_in(area.inflate(2.0, 0.0));
        // A frame may enclose the caption.
        for caption in sheet.captions.iter().filter(|caption| caption.is_of_table) {
            words.retain(|word| !caption.area.contains(Point::new(word.centre(), word.middle())));
        }
        if words.iter().filter(|word| sheet.is_upright(word)).count() * 2 < words.len() {
            return None;
        }
        let mut vertical = between(&sheet.drawing.vertical, area.x0 + 4.0, area.x1 - 4.0).to_vec();
        vertical.retain(|rule| rule.start < area.y1 && rule.end > area.y0);
        let mut horizontal = between(&sheet.drawing.horizontal, area.y0 - 1.0, area.y1 + 1.0).to_vec();
        horizontal.retain(|rule| rule.start < area.x1 && rule.end > area.x0);
        let lines = lines_of(words, &vertical);
        if lines.len() > MAX_LINES {
            return None;
        }
        let borders = Borders::find(&lines, &vertical)?;
        let mut lines: Vec<PlacedLine<'a>> = lines.iter().map(|line| place(line, &borders)).collect();
        let notes_start = start_of_notes(&lines, &horizontal);
        lines.truncate(notes_start);
        if lines.len() < 2 {
            return None;
        }
        mark_cuts(&mut lines, &horizontal, &sheet.drawing.edges);
        let extents = extents(&lines, &borders, area);
        Some(Self { area, lines, borders, extents, horizontal, vertical })
    }

    /// Whether a rule runs between two lines at `x`.
    pub fn has_rule(&self, upper: usize, lower: usize, x: f64) -> bool {
        is_parted(&self.horizontal, self.lines[upper].middle(), self.lines[lower].middle(), x)
    }
}

fn place<'a>(line: &Line<'a>, borders: &Borders) -> PlacedLine<'a> {
    let mut fragments: Vec<Fragment<'a>> = Vec::new();
    for piece in line.pieces.iter().flat_map(|piece| split_at_borders(piece, borders)) {
        // Text may jut a little into the next column without spanning it.
        let inset = (0.7 * piece.size).min(piece.width() / 2.0);
        let mut first = borders.column_at(piece.left + inset);
        let last = borders.column_at(piece.right - inset).max(first);
        if let Some(before) = fragments.last_mut()
            && first <= before.last
        {
            if last > before.last {
                first = before.last + 1;
            } else if before.first < first && first == before.last && piece.left - before.piece.right > piece.size {
                before.last -= 1;
            } else {
                for word in piece.words {
                    before.piece.push(word);
                }
                continue;
            }
        }
        fragments.push(Fragment { piece, first, last });
    }
    PlacedLine { fragments, y: line.y, size: line.size, cut: Cut::None }
}

/// In a tight table only a space parts two numbers, or a row of one-word headings.
fn split_at_borders<'a>(piece: &Piece<'a>, borders: &Borders) -> Vec<Piece<'a>> {
    let columns: Vec<usize> = piece.words.iter().map(|word| borders.column_at(word.centre())).collect();
    let has_word_per_column = columns.len() >= 4 && columns.windows(2).all(|pair| pair[1] == pair[0] + 1);
    let mut parts = Vec::new();
    let mut part = Piece::new(piece.words[0]);
    for (words, places) in piece.words.windows(2).zip(columns.windows(2)) {
        let is_spaced = places[0] != places[1] && words[1].left - words[0].right > 0.3 * words[1].size;
        if has_word_per_column || (is_spaced && words[0].is_number() && words[1].is_number()) {
            parts.push(part);
            part = Piece::new(words[1]);
        } else {
            part.push(words[1]);
        }
    }
    parts.push(part);
    parts
}

/// Notes are the last lines that start at the left and run across columns.
fn start_of_notes(lines: &[PlacedLine], horizontal: &[Rule]) -> usize {
    let lone = lines.iter().rev().take_while(|line| line.fragments.len() == 1 && line.is_labelled()).count();
    let earliest = lines.len() - lone;
    let Some(mut start) = (earliest.max(1)..lines.len()).find(|&index| lines[index].fragments[0].last > 0) else {
        return lines.len();
    };
    while start > earliest {
        let x = lines[start].fragments[0].piece.left + 2.0;
        if is_parted(horizontal, lines[start - 1].middle(), lines[start].middle(), x) {
            break;
        }
        start -= 1;
    }
    start
}

fn mark_cuts(lines: &mut [PlacedLine], horizontal: &[Rule], edges: &[Rule]) {
    let fragments = lines.iter().flat_map(|line| &line.fragments);
    let left = fragments.clone().map(|fragment| fragment.piece.left).fold(f64::MAX, f64::min);
    let right = fragments.map(|fragment| fragment.piece.right).fold(f64::MIN, f64::max);
    let full_width = 0.85 * (right - left);
    for index in 1..lines.len() {
        let size = lines[index].size;
        let above = &lines[index - 1];
        let rules = between(horizontal, above.middle(), lines[index].middle());
        let covered: f64 = rules.iter().map(|rule| (rule.end.min(right) - rule.start.max(left)).max(0.0)).sum();
        if covered > full_width && rules.iter().any(|rule| rule.start < left + 2.0 * size) {
            lines[index].cut = Cut::Full;
        } else if rules.iter().any(|rule| rule.length() > 2.0 * size && !is_underline(rule, above)) {
            lines[index].cut = Cut::Partial;
        }
    }
    if lines.iter().any(|line| line.cut == Cut::Full) {
        return;
    }
    for index in 1..lines.len() {
        let edges = between(edges, lines[index - 1].middle(), lines[index].middle());
        if edges.iter().any(|edge| edge.length() > full_width && edge.start < right && edge.end > left) {
            lines[index].cut = Cut::Full;
        }
    }
}

fn is_underline(rule: &Rule, line: &PlacedLine) -> bool {
    let mut pieces = line.fragments.iter().map(|fragment| &fragment.piece);
    pieces.any(|piece| (rule.start - piece.left).abs() < 2.0 && (rule.end - piece.right).abs() < 2.0)
}

fn extents(lines: &[PlacedLine], borders: &Borders, area: Rect) -> Vec<Extent> {
    let mut extents = vec![Extent { left: f64::MAX, right: f64::MIN }; borders.column_count()];
    for fragment in lines.iter().flat_map(|line| &line.fragments) {
        if fragment.first == fragment.last {
            let extent = &mut extents[fragment.first];
            extent.left = extent.left.min(fragment.piece.left);
            extent.right = extent.right.max(fragment.piece.right);
        }
    }
    for (column, extent) in extents.iter_mut().enumerate() {
        if extent.left > extent.right {
            extent.left = if column == 0 { area.x0 } else { borders.all[column - 1] };
            extent.right = borders.all.get(column).copied().unwrap_or(area.x1);
        }
    }
    extents
}
