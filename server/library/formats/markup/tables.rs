//! A table as cells, and as text with " | " between them. Each row of the text is a paragraph, so that a quoted row
//! is evidence only for its own numbers.

use super::{layout, tree::Element};
use crate::{library::Table, text::join};

/// A table with a longer cell only lays out the page.
const LONGEST_CELL: usize = 1000;
/// A cell that spans rows is repeated in each, unless it is longer than this.
const LONGEST_REPEATED_CELL: usize = 80;
const WIDEST_SPAN: usize = 100;
/// A larger table is kept as text only.
const MAX_CELLS: usize = 200_000;

struct Cell {
    text: String,
    columns: usize,
    rows: usize,
}

/// What a cell of an earlier row leaves in a column.
#[derive(Clone, Default)]
struct Overhang {
    text: String,
    rows: usize,
}

fn cells_of(table: &Element) -> Vec<Vec<Cell>> {
    let cell = |cell: &Element| Cell {
        text: layout::text_of(cell),
        columns: span(cell, "colspan"),
        rows: span(cell, "rowspan"),
    };
    let row = |row: &Element| row.elements().filter(|cell| cell.name == "td" || cell.name == "th").map(cell).collect();
    table.find_all("tr").into_iter().map(row).collect()
}

fn is_layout(table: &Element, rows: &[Vec<Cell>]) -> bool {
    // arXiv sets each numbered equation as a table.
    table.find("table").is_some()
        || table.attribute("class").contains("ltx_eqn_table")
        || rows.iter().flatten().any(|cell| cell.text.len() > LONGEST_CELL)
}

pub fn text_of(table: &Element) -> String {
    let rows = cells_of(table);
    let mut paragraphs: Vec<String> = table.child("caption").map(layout::text_of).into_iter().collect();
    if is_layout(table, &rows) {
        paragraphs.extend(rows.into_iter().flatten().map(|cell| cell.text));
    } else {
        paragraphs.extend(grid(rows, LONGEST_REPEATED_CELL).iter().map(|row| row.join(" | ")));
    }
    paragraphs.join("\n\n")
}

/// The tables below `element` as cells, with no page yet. `caption` is that of the figure around it.
pub fn collect(element: &Element, caption: &str, found: &mut Vec<Table>) {
    let parts = element.elements().filter(|part| ["label", "caption", "figcaption"].contains(&part.name.as_str()));
    let is_captioned = ["table", "table-wrap", "figure"].contains(&element.name.as_str());
    let own_caption = if is_captioned { join(parts.map(layout::line_of), " ") } else { String::new() };
    let caption = if own_caption.is_empty() { caption } else { &own_caption };
    let cells = if element.name == "table" { cells_of(element) } else { Vec::new() };
    if cells.len() < 2 || is_layout(element, &cells) {
        return element.elements().for_each(|child| collect(child, caption, found));
    }
    let mut rows = grid(cells, 0);
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    if width * rows.len() > MAX_CELLS || width < 2 {
        return;
    }
    rows.iter_mut().for_each(|row| row.resize(width, String::new()));
    let of_headings = element.find_all("tr").into_iter().take_while(|row| row.child("td").is_none()).count();
    let heading_rows = element.child("thead").map_or(of_headings, |head| head.find_all("tr").len());
    found.push(Table {
        page: 0,
        caption: caption.to_owned(),
        heading_rows: heading_rows.clamp(1, rows.len() - 1),
        rows,
    });
}

/// A cell that spans rows is repeated in each if it has at most `longest_repeated` bytes.
fn grid(rows: Vec<Vec<Cell>>, longest_repeated: usize) -> Vec<Vec<String>> {
    let mut overhangs = Vec::new();
    rows.into_iter().map(|cells| place_row(cells, &mut overhangs, longest_repeated)).collect()
}

fn span(cell: &Element, attribute: &str) -> usize {
    cell.attribute(attribute).trim().parse::<usize>().unwrap_or(1).clamp(1, WIDEST_SPAN)
}

fn place_row(cells: Vec<Cell>, overhangs: &mut Vec<Overhang>, longest_repeated: usize) -> Vec<String> {
    let mut columns: Vec<String> = Vec::new();
    for cell in cells {
        while overhangs.get(columns.len()).is_some_and(|overhang| overhang.rows > 0) {
            columns.push(take_overhang(&mut overhangs[columns.len()]));
        }
        let mut text = layout::on_one_line(&cell.text);
        for _ in 0..cell.columns {
            if cell.rows > 1 && columns.len() < WIDEST_SPAN {
                let repeated = if text.len() <= longest_repeated { text.clone() } else { String::new() };
                overhangs.resize(overhangs.len().max(columns.len() + 1), Overhang::default());
                overhangs[columns.len()] = Overhang { text: repeated, rows: cell.rows - 1 };
            }
            columns.push(std::mem::take(&mut text));
        }
    }
    for overhang in overhangs.iter_mut().skip(columns.len()) {
        columns.push(take_overhang(overhang));
    }
    while columns.last().is_some_and(String::is_empty) {
        columns.pop();
    }
    columns
}

fn take_overhang(overhang: &mut Overhang) -> String {
    if overhang.rows == 0 {
        return String::new();
    }
    overhang.rows -= 1;
    overhang.text.clone()
}
