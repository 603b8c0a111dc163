//! A table's cell as a passage: its caption, its two headings, and its value with the unit that a heading gives it.

use super::reader::{Plain, Unit};
use crate::{
    library::{Cell, CellName, SourceTexts},
    study::record::{Code, Passage, Reason, Source},
    text::{clip, one_line, pattern},
};

const CAPTION_BYTES: usize = 600;

pub fn passage(texts: &SourceTexts, source: &Source, name: &CellName) -> Result<Passage, Reason> {
    let id = source.id;
    let unreadable =
        |error| Reason::new(Code::SourceUnreadable, format!("{error:#}. Restore the file, or attach it again."));
    let tables = texts.details(source).map_err(unreadable)?.tables;
    let cell = name
        .find(&tables)
        .map_err(|why| Reason::new(Code::QuoteNotFound, format!("That is no cell of {id}, T{}. {why}", name.table)))?;
    let caption = clip(&cell.table.caption, CAPTION_BYTES);
    let text = format!("{caption} [Row: {}. Column: {}. Cell: {}]", cell.row, cell.column, with_unit(&cell));
    Ok(Passage { source: id, page: cell.table.page, text: one_line(&text) })
}

fn with_unit(cell: &Cell) -> String {
    let is_bare = pattern!(r"^[-−–+<>≤≥~]? ?[0-9][0-9.,]*(?: ?[±–] ?[0-9][0-9.,]*)?$").is_match(cell.text);
    // A row's unit is that of its measurements, not of the counts and statistics beside them.
    let is_statistic =
        pattern!(r"(?i)\b(p|n|no|t|z|r|number|count|ratio|or|hr|rr|heterogeneity|df)\b|[χRI]²").is_match(&cell.column);
    match unit_in(&cell.column).or_else(|| unit_in(&cell.row).filter(|_| !is_statistic)).filter(|_| is_bare) {
        Some(unit) => format!("{} {unit}", cell.text),
        None => cell.text.to_owned(),
    }
}

/// As in `Depth (mm)` or `k [W/(m K)]`. A power of ten goes with it.
fn unit_in(heading: &str) -> Option<String> {
    let bracketed = pattern!(r"\(((?:[^()]|\([^()]*\))+)\)|\[([^\[\]]+)\]").captures_iter(heading);
    let written = bracketed.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().trim()));
    let as_unit = |written: &str| {
        let scaled = pattern!(r"^[×x]? ?(10[⁻⁰¹²³⁴-⁹]+) ?(.*)$").captures(written);
        let unit = scaled.as_ref().map_or(written, |parts| parts.get(2).map_or("", |unit| unit.as_str()));
        // After a space, a word that is no known unit is not taken for one.
        let plain = format!(" {}", Plain::of(unit).text);
        let is_unit = unit.is_empty() || Unit::after_number(&plain).is_some_and(|(_, length)| length == plain.len());
        is_unit.then(|| scaled.map_or_else(|| unit.to_owned(), |parts| format!("× {} {unit}", &parts[1])))
    };
    written.filter_map(as_unit).last()
}
