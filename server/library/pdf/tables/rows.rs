//! Groups the lines of a table's body into rows, since a cell's text may wrap.

use super::{
    super::lines::median,
    layout::{Cut, Fragment, Layout, PlacedLine},
};

/// For each line from `first_line` on, its row, counted from zero.
pub fn assign(layout: &Layout, first_line: usize) -> Vec<usize> {
    let body = &layout.lines[first_line..];
    let bands: Vec<&[PlacedLine]> = body.chunk_by(|_, line| line.cut == Cut::None).collect();
    let row_starts = body.windows(2).filter(|pair| pair[1].is_labelled() && pair[1].fragments.len() > 1);
    let usual_step = median(row_starts.map(|pair| pair[1].y - pair[0].y)).unwrap_or(0.0);
    let mut rows = Vec::new();
    let mut row = 0;
    for band in &bands {
        let is_whole = is_one_row(layout, band, bands.len(), body.len());
        let mut open = OpenRow::new(&band[0], layout.extents.len());
        rows.push(row);
        for line in &band[1..] {
            if is_whole || open.is_continued_by(line, layout, usual_step) {
                open.add(line);
            } else {
                open = OpenRow::new(line, layout.extents.len());
                row += 1;
            }
            rows.push(row);
        }
        row += 1;
    }
    rows
}

/// A band is the lines between two rules. Some tables rule off every row, and others only groups of rows.
fn is_one_row(layout: &Layout, band: &[PlacedLine], band_count: usize, body_lines: usize) -> bool {
    let divided: Vec<&PlacedLine> = band.iter().filter(|line| line.fragments.len() > 1).collect();
    for pair in divided.windows(2) {
        let enough = if pair[0].is_labelled() && pair[1].is_labelled() { 1 } else { 2 };
        if pair[1].numbers_under(pair[0]) >= enough {
            return false;
        }
    }
    let complete = band
        .iter()
        .filter(|line| line.fragments.len() == layout.extents.len() && !line.fragments[0].piece.starts_midway())
        .count();
    if (complete >= 3 && complete == band.len()) || band.len() * 3 > 2 * body_lines + 2 {
        return false;
    }
    if layout.borders.ruled.is_empty() { band_count >= 4 && complete <= 1 } else { band_count >= 2 }
}

struct OpenRow<'a> {
    opening: &'a Fragment<'a>,
    /// The lowest fragment so far of each column.
    lowest: Vec<Option<&'a Fragment<'a>>>,
    y: f64,
}

impl<'a> OpenRow<'a> {
    fn new(line: &'a PlacedLine<'a>, column_count: usize) -> Self {
        let mut row = Self { opening: &line.fragments[0], lowest: vec![None; column_count], y: line.y };
        row.add(line);
        row
    }

    fn add(&mut self, line: &'a PlacedLine<'a>) {
        for fragment in &line.fragments {
            self.lowest[fragment.first] = Some(fragment);
        }
        self.y = line.y;
    }

    fn is_continued_by(&self, line: &PlacedLine, layout: &Layout, usual_step: f64) -> bool {
        let column_count = layout.extents.len();
        let mut shared = 0;
        let mut all_wrap = true;
        for fragment in &line.fragments {
            let Some(above) = self.lowest[fragment.first] else { continue };
            if fragment.is_number_under(above) {
                return false;
            }
            shared += 1;
            // Text wraps only if its next word would not have fitted.
            let word = fragment.piece.words[0];
            let room = layout.extents[above.last].right - layout.extents[above.first].left;
            all_wrap &=
                above.piece.width() + word.right - word.left + line.size > room || fragment.piece.is_bracketed();
        }
        let step = line.y - self.y;
        if step > 1.6 * line.size {
            return false;
        }
        // Cells that are centred in height stand half a line apart, and rows further apart than the lines of a cell.
        if step < 0.8 * line.size || (step < 0.85 * usual_step && shared < column_count) {
            return true;
        }
        if !all_wrap || shared == 0 {
            return false;
        }
        let count = line.fragments.len();
        let midway = line.fragments.iter().filter(|fragment| fragment.piece.starts_midway()).count();
        if !line.is_labelled() {
            return shared == count && (count + 1 < column_count || midway > 0 || column_count == 2);
        }
        let label = &line.fragments[0].piece;
        let is_indented = count == 1 && label.left > self.opening.piece.left + 0.3 * line.size;
        label.starts_midway()
            && self.opening.first == 0
            && (is_indented || !self.opening.piece.starts_midway())
            && (shared < column_count || midway == count)
    }
}
