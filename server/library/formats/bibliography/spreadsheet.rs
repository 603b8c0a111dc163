//! A table with a row for each work: the CSV of Scopus, PubMed and Zotero, and Web of Science's tab-delimited text.

use csv::{ReaderBuilder, StringRecord};
use regex::Captures;

use super::{
    Bibliography,
    entry::Entry,
    schema::{self, Schema},
    stray_bytes_in,
};
use crate::{
    library::formats::line_counter::LineCounter,
    text::{counted, pattern},
};

/// The headings are looked for in this many lines with text, since people put a title above them.
const LINES_SEARCHED: usize = 5;
const LONGEST_HEADINGS: usize = 10_000;

struct Headings {
    schema: &'static Schema,
    delimiter: u8,
    names: Vec<String>,
}

pub fn read(text: &str) -> Option<Bibliography> {
    let mut offset = 0;
    let mut searched = 0;
    for line in text.split_inclusive('\n') {
        if searched == LINES_SEARCHED || line.len() > LONGEST_HEADINGS {
            break;
        }
        if !line.trim().is_empty() {
            if let Some(headings) = headings_in(line) {
                return Some(read_rows(text, offset, &headings));
            }
            searched += 1;
        }
        offset += line.len();
    }
    None
}

fn headings_in(line: &str) -> Option<Headings> {
    for delimiter in [b'\t', b',', b';'] {
        let Some(Ok(row)) = reader(line, delimiter).into_records().next() else { continue };
        let names: Vec<String> = cells_of(&row, delimiter).iter().map(|name| name.to_lowercase()).collect();
        let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
        for schema in [&schema::SPREADSHEET, &schema::WEB_OF_SCIENCE] {
            let details = [schema.authors, schema.year, schema.venue, schema.doi, schema.summary];
            if has(schema.title) && details.into_iter().filter(|wanted| has(wanted)).count() >= 2 {
                return Some(Headings { schema, delimiter, names });
            }
        }
    }
    None
}

/// Web of Science quotes no cell, so a title there may start with a quotation mark that it never closes.
fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).quoting(delimiter != b'\t').has_headers(false).flexible(true);
    builder.from_reader(text.as_bytes())
}

fn cells_of(row: &StringRecord, delimiter: u8) -> Vec<String> {
    let mut cells = Vec::new();
    for cell in row.iter().map(str::trim) {
        // A spreadsheet adds quotes when it saves such a file again.
        if delimiter == b'\t' && pattern!(r#"^"(?:[^"]|"")*"$"#).is_match(cell) {
            cells.push(cell[1..cell.len() - 1].replace("\"\"", "\""));
        } else {
            cells.push(cell.to_owned());
        }
    }
    cells
}

/// `start` is where the line of headings begins.
fn read_rows(text: &str, start: usize, headings: &Headings) -> Bibliography {
    let mut bibliography = Bibliography::new(headings.schema);
    bibliography.stray_bytes = stray_bytes_in(&text[..start]);
    let mut lines = LineCounter::new(text);
    for row in reader(&text[start..], headings.delimiter).into_records().flatten() {
        if bibliography.is_overfull() {
            break;
        }
        let cells = cells_of(&row, headings.delimiter);
        // Files that were joined repeat their headings.
        let is_headings = cells.iter().zip(&headings.names).all(|(cell, name)| cell.eq_ignore_ascii_case(name));
        if is_headings || cells.iter().all(String::is_empty) {
            continue;
        }
        // The reader places a row before the empty lines that it skipped.
        let placed = start + row.position().map_or(0, |position| position.byte() as usize);
        let skipped = text.get(placed..).unwrap_or_default().bytes().take_while(|byte| *byte == b'\n').count();
        let entry = entry_of(&cells, headings, lines.line_at(placed + skipped));
        if entry.fault.is_some() {
            bibliography.stray_bytes += row.as_slice().len();
        }
        bibliography.entries.push(entry);
    }
    bibliography
}

fn entry_of(cells: &[String], headings: &Headings, line: usize) -> Entry {
    let mut entry = Entry::at(line);
    let width = headings.names.len();
    // Tabs at a line's end are often trimmed, but commas are not.
    let fewest_cells = if headings.delimiter == b'\t' { 2 } else { width };
    if cells.len() < fewest_cells || cells.iter().skip(width).any(|cell| !cell.is_empty()) {
        entry.fault = Some(format!("{} under {width} headings", counted(cells.len(), "cell")));
        return entry;
    }
    for (name, cell) in headings.names.iter().zip(cells) {
        if name == "authors" {
            entry.push(name, &with_semicolons(cell));
        } else {
            entry.push(name, cell);
        }
    }
    entry
}

/// PubMed and older exports of Scopus part names with commas, as in "Stone A.B., Li B.".
fn with_semicolons(authors: &str) -> String {
    let between_names = pattern!(r"([ .-]\p{Lu}{1,3}\.?(?:,? Jr\.?)?), (\p{L}[\p{Ll}'’])");
    let parted = between_names.replace_all(authors, |found: &Captures| {
        if &found[2] == "Jr" { found[0].to_owned() } else { format!("{}; {}", &found[1], &found[2]) }
    });
    parted.into_owned()
}
