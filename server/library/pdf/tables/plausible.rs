//! Tells tables from the figures, formulas and lists that also fall into rows and columns.

use super::{captions::Caption, cells::Grid};

/// The rounded corners of a frame make this many.
const MAX_MARKS: usize = 4;

/// `marks` counts the places with curves and slanted lines.
pub fn is_table(grid: &Grid, caption: Option<&Caption>, marks: usize) -> bool {
    let rows = &grid.rows;
    let divided_rows = rows.iter().filter(|row| row.iter().filter(|text| !text.is_empty()).count() >= 2).count();
    if divided_rows < 2 {
        return false;
    }
    if caption.is_some_and(|caption| caption.is_of_table) {
        return true;
    }
    let column_count = rows[0].len();
    let positions = rows.len() * column_count;
    let cells: Vec<&str> = rows.iter().flatten().map(String::as_str).filter(|text| !text.is_empty()).collect();
    if marks > MAX_MARKS || cells.len() * 2 < positions || divided_rows * 2 <= rows.len() {
        return false;
    }
    let readable = cells.iter().filter(|text| text.contains(char::is_alphanumeric)).count();
    if readable * 2 < cells.len() || cells.iter().all(|text| letter_count(text) < 3) {
        return false;
    }
    let numbers = cells.iter().filter(|text| is_number(text)).count();
    let is_dense = cells.len() * 5 >= positions * 4;
    if caption.is_some() {
        // The page calls it a figure.
        return grid.has_ruled_columns && divided_rows >= 3 && numbers * 3 >= cells.len() && is_dense;
    }
    if grid.has_ruled_columns && cells.len() >= 6 {
        return true;
    }
    // Two columns of words are as often a list of references, or an abstract beside its keywords.
    let is_regular = divided_rows >= 4 && divided_rows * 5 >= rows.len() * 4 && column_count >= 3;
    if grid.has_rule_below_heading && divided_rows >= 3 && (numbers * 4 >= cells.len() || is_regular) {
        return true;
    }
    let lowest_heading = rows.iter().take(grid.heading_rows).next_back();
    let named_columns = lowest_heading.map_or(0, |row| row.iter().filter(|text| letter_count(text) > 0).count());
    divided_rows >= 5 && numbers * 2 >= cells.len() && named_columns >= 2 && is_dense
}

fn letter_count(text: &str) -> usize {
    text.chars().filter(|character| character.is_alphabetic()).count()
}

fn is_number(text: &str) -> bool {
    text.chars().filter(char::is_ascii_digit).count() > letter_count(text)
}
