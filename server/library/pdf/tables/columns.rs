//! Finds the borders between a table's columns, from its vertical rules and from the gaps that its lines share.

use std::ops::Range;

use super::{
    pieces::{Line, Piece},
    rules::Rule,
};

const MAX_COLUMNS: usize = 64;

/// Both lists are sorted.
pub struct Borders {
    pub all: Vec<f64>,
    /// Where vertical rules stand.
    pub ruled: Vec<f64>,
}

impl Borders {
    /// None for one column, or for more than a table has.
    pub fn find(lines: &[Line], vertical: &[Rule]) -> Option<Self> {
        let mut ruled: Vec<f64> = Vec::new();
        for rule in vertical {
            let is_double = ruled.last().is_some_and(|last| rule.at - last <= 4.0);
            if !is_double && lines.iter().any(|line| rule.covers(line.middle())) {
                ruled.push(rule.at);
            }
        }
        let gaps = shared_gaps(lines);
        if ruled.len().max(gaps.len()) > 2 * MAX_COLUMNS {
            return None;
        }
        let mut all = ruled.clone();
        for (index, &gap) in gaps.iter().enumerate() {
            let by_gaps = around(&gaps, index, index + 1);
            let next_rule = ruled.partition_point(|border| *border < gap);
            let by_rules = around(&ruled, next_rule, next_rule);
            let sides = by_gaps.start.max(by_rules.start)..by_gaps.end.min(by_rules.end);
            if ruled.is_empty() || divides_ruled_column(lines, gap, sides) {
                all.push(gap);
            }
        }
        all.sort_by(f64::total_cmp);
        drop_idle_borders(lines, &mut all, &ruled);
        (1..MAX_COLUMNS).contains(&all.len()).then_some(Self { all, ruled })
    }

    pub fn column_count(&self) -> usize {
        self.all.len() + 1
    }

    pub fn column_at(&self, x: f64) -> usize {
        self.all.partition_point(|border| *border < x)
    }
}

/// From the left border of column `first` to the right border of column `last`. The outer columns have no end.
fn around(borders: &[f64], first: usize, last: usize) -> Range<f64> {
    let left = if first == 0 { f64::MIN } else { borders[first - 1] };
    left..borders.get(last).copied().unwrap_or(f64::MAX)
}

fn pieces_in<'s, 'a>(line: &'s Line<'a>, range: Range<f64>) -> impl Iterator<Item = &'s Piece<'a>> {
    line.pieces.iter().filter(move |piece| range.contains(&piece.centre()))
}

/// The lowest stretch since the last peak of the count of lines that have text at a place.
#[derive(Clone, Copy)]
struct Valley {
    depth: i32,
    left: f64,
    right: f64,
}

/// Places where at most half as many lines have text as on both sides. So a heading may span a gap and not hide it.
fn shared_gaps(lines: &[Line]) -> Vec<f64> {
    let mut steps: Vec<(f64, i32)> = Vec::new();
    for line in lines.iter().filter(|line| line.pieces.len() > 1) {
        for piece in &line.pieces {
            steps.push((piece.left, 1));
            steps.push((piece.right, -1));
        }
    }
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut gaps = Vec::new();
    let mut depth: i32 = 0;
    let mut peak = 0;
    let mut valley: Option<Valley> = None;
    for pair in steps.windows(2) {
        depth += pair[0].1;
        let here = Valley { depth, left: pair[0].0, right: pair[1].0 };
        if here.right <= here.left {
            continue;
        }
        if let Some(low) = valley
            && depth > low.depth
            && low.depth * 2 <= depth.min(peak)
        {
            gaps.push((low.left + low.right) / 2.0);
            peak = depth;
            valley = None;
        } else if depth >= peak {
            peak = depth;
            valley = None;
        } else if valley.is_none_or(|low| {
            depth < low.depth || (depth == low.depth && here.right - here.left > low.right - low.left)
        }) {
            valley = Some(here);
        }
    }
    gaps
}

/// Where some borders are drawn, a gap needs more evidence: numbers after it, or text on both sides in most lines.
fn divides_ruled_column(lines: &[Line], gap: f64, sides: Range<f64>) -> bool {
    let mut filled = 0;
    let mut divided = 0;
    let mut numbers = 0;
    let mut has_bracketed_number = false;
    for line in lines {
        let before = pieces_in(line, sides.start..gap).next();
        let after = pieces_in(line, gap..sides.end).next();
        filled += usize::from(before.is_some() || after.is_some());
        if before.is_some()
            && let Some(piece) = after
        {
            divided += 1;
            numbers += usize::from(piece.is_number() && !piece.is_bracketed());
        }
        has_bracketed_number |= pieces_in(line, sides.clone()).any(|piece| piece.is_number() && piece.is_bracketed());
    }
    (numbers >= 2 && numbers * 3 > filled) || (divided >= 3 && divided * 5 >= filled * 4 && !has_bracketed_number)
}

/// Drops the borders of empty columns, and those between a heading and the numbers that are aligned away from it.
fn drop_idle_borders(lines: &[Line], borders: &mut Vec<f64>, ruled: &[f64]) {
    let mut index = 0;
    while index < borders.len() {
        let border = borders[index];
        let sides = around(borders, index, index + 1);
        let mut before: usize = 0;
        let mut after = 0;
        let mut both = 0;
        for line in lines {
            let has_before = pieces_in(line, sides.start..border).next().is_some();
            let has_after = pieces_in(line, border..sides.end).next().is_some();
            before += usize::from(has_before);
            after += usize::from(has_after);
            both += usize::from(has_before && has_after);
        }
        let is_of_empty_column = before == 0 || (after == 0 && index + 1 == borders.len());
        let is_chance = both == 0 || (both == 1 && before.min(after) == 1 && lines.len() > 3);
        if is_of_empty_column || (is_chance && !ruled.contains(&border)) {
            borders.remove(index);
        } else {
            index += 1;
        }
    }
}
