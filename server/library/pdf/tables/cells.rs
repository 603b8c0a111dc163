//! Joins the fragments of a region into cells, and gives each its row and column.

use super::{
    headings,
    layout::{Cut, Fragment, Layout},
    rows,
    sheet::{Region, Sheet},
};

pub struct Grid {
    /// All equally long. No row and no column is empty.
    pub rows: Vec<Vec<String>>,
    pub heading_rows: usize,
    pub has_rule_below_heading: bool,
    pub has_ruled_columns: bool,
}

/// The lowest cell so far of a column.
#[derive(Clone, Copy)]
struct OpenCell {
    row: usize,
    first: usize,
    last: usize,
    /// The line of its latest fragment.
    line: usize,
    /// That fragment is the only one on its line.
    ends_alone: bool,
}

struct Filling {
    texts: Vec<Vec<String>>,
    open: Vec<Option<OpenCell>>,
}

impl Filling {
    fn put(&mut self, fragment: &Fragment, cell: OpenCell) {
        if self.texts.len() <= cell.row {
            self.texts.resize(cell.row + 1, vec![String::new(); self.open.len()]);
        }
        fragment.piece.append_to(&mut self.texts[cell.row][cell.first]);
        self.open[cell.first..=cell.last].fill(Some(cell));
    }
}

pub fn read(sheet: &Sheet, region: Region) -> Option<Grid> {
    let mut layout = Layout::new(sheet, region.area)?;
    let heading = headings::find(&layout);
    headings::widen_spans(&mut layout, &heading);
    let mut filling = Filling { texts: Vec::new(), open: vec![None; layout.extents.len()] };
    fill_heading(&mut filling, &layout, heading.line_count);
    let heading_rows = filling.texts.iter().filter(|row| has_text(row)).count();
    fill_body(&mut filling, &layout, heading.line_count);
    let mut rows = filling.texts;
    rows.retain(|row| has_text(row));
    for column in (0..layout.extents.len()).rev() {
        if rows.iter().all(|row| row[column].is_empty()) {
            for row in &mut rows {
                row.remove(column);
            }
        }
    }
    let has_ruled_columns = region.is_framed && !layout.borders.ruled.is_empty();
    Some(Grid { rows, heading_rows, has_rule_below_heading: heading.has_rule_below, has_ruled_columns })
}

fn has_text(row: &[String]) -> bool {
    row.iter().any(|text| !text.is_empty())
}

/// Headings wrap at any height, so a heading's row is the number of headings above it.
fn fill_heading(filling: &mut Filling, layout: &Layout, line_count: usize) {
    let mut top_row = 0;
    for (index, line) in layout.lines[..line_count].iter().enumerate() {
        if line.cut == Cut::Full {
            top_row = filling.texts.len();
            filling.open.fill(None);
        }
        for fragment in &line.fragments {
            let (first, last) = (fragment.first, fragment.last);
            let row = if let Some(above) = filling.open[first]
                && (above.first, above.last) == (first, last)
                && !layout.has_rule(above.line, index, fragment.piece.centre())
            {
                above.row
            } else {
                filling.open[first..=last].iter().flatten().map(|above| above.row + 1).max().unwrap_or(top_row)
            };
            filling.put(fragment, OpenCell { row, first, last, line: index, ends_alone: false });
        }
    }
}

fn fill_body(filling: &mut Filling, layout: &Layout, first_line: usize) {
    let first_row = filling.texts.len();
    let rows = rows::assign(layout, first_line);
    let row_of = |line: usize| first_row + rows[line - first_line];
    filling.open.fill(None);
    // For each column, the line at which its present cell begins.
    let mut tops = vec![first_line; layout.extents.len()];
    for (index, line) in layout.lines.iter().enumerate().skip(first_line) {
        if index > first_line && row_of(index) != row_of(index - 1) {
            // In a grid, a cell spans the rows whose rule stops short of it.
            let may_span = line.cut == Cut::Partial && !layout.borders.ruled.is_empty();
            for (top, extent) in tops.iter_mut().zip(&layout.extents) {
                if !may_span || layout.has_rule(index - 1, index, extent.centre()) {
                    *top = index;
                }
            }
        }
        let is_alone = line.fragments.len() == 1;
        for fragment in &line.fragments {
            let top = tops[fragment.first];
            let (first, last) = (fragment.first, fragment.last);
            let mut cell = OpenCell { row: row_of(top), first, last, line: index, ends_alone: is_alone };
            if let Some(above) = filling.open[first]
                && above.line >= top
            {
                let is_wrapped = fragment.piece.starts_midway() && !fragment.piece.is_number();
                let continues = row_of(above.line) == row_of(index) || is_wrapped || is_alone || above.ends_alone;
                cell.row = if continues && above.first == first { above.row } else { row_of(index) };
            }
            filling.put(fragment, cell);
        }
    }
}
