//! A table's cells by their headings. A source's tables are T1, T2 and so on, and `T2 | row | column` names a cell.

use anyhow::Result;

use super::{Details, pdf::tables::Table};
use crate::{
    store::folder::Folder,
    study::{
        record::{ExperimentId, FileRef, SourceId},
        state::State,
    },
    text::{clip, join, one_line, pattern},
};

const LISTED_BYTES: usize = 500;
const MAX_NAMING_CELLS: usize = 6;
const MAX_SUBHEADINGS: usize = 3;

/// A cell as a quote names it.
pub struct CellName<'a> {
    /// From 1.
    pub table: usize,
    row: &'a str,
    column: &'a str,
}

pub struct Cell<'a> {
    pub table: &'a Table,
    pub row: String,
    pub column: String,
    pub text: &'a str,
}

struct RowHeading<'a> {
    index: usize,
    /// How many of `parts` are subheadings that the row stands under. The others are its own first cells.
    depth: usize,
    parts: Vec<&'a str>,
}

impl RowHeading<'_> {
    fn names(&self) -> Vec<String> {
        let ends = || (self.depth + 1..=self.parts.len().min(self.depth + MAX_NAMING_CELLS)).rev();
        (0..=self.depth).flat_map(|first| ends().map(move |end| self.parts[first..end].join(", "))).collect()
    }
}

/// A heading without its case, spaces and separators. Signs and points stay, since a heading may be a number.
fn key(heading: &str) -> String {
    let is_separator = |character: char| character.is_whitespace() || ",;:|".contains(character);
    heading.to_lowercase().replace(is_separator, "").replace(['−', '–'], "-").replace('μ', "µ")
}

/// The one entry that `wanted` names. Each entry has the names that it answers to, the surest first.
fn choose(entries: &[(usize, Vec<String>)], wanted: &str, what: &str) -> Result<usize, String> {
    let fitting: Vec<_> =
        entries.iter().filter(|(_, names)| names.iter().any(|name| key(name) == key(wanted))).collect();
    let listed = |entries: Vec<&(usize, Vec<String>)>| {
        clip(&join(entries.iter().filter_map(|(_, names)| Some(format!("{:?}", names.first()?))), ", "), LISTED_BYTES)
    };
    match fitting[..] {
        [(index, _)] => Ok(*index),
        [] => Err(format!("It has no {what} {:?}. It has {}.", clip(wanted, 80), listed(entries.iter().collect()))),
        _ if what == "row" => Err(format!(
            "Several rows are {wanted:?}. Add its subheadings, or the cells that follow: {}.",
            listed(fitting)
        )),
        _ => Err(format!("Several columns are {wanted:?}. Give the whole heading: {}.", listed(fitting))),
    }
}

impl<'a> CellName<'a> {
    pub fn parse(quote: &'a str) -> Option<Self> {
        let parts = pattern!(r"(?s)^\s*T([0-9]{1,4})\s*\|(.*)\|([^|]*)$").captures(quote)?;
        let part = |index| parts.get(index).map_or("", |part| part.as_str().trim());
        Some(Self { table: part(1).parse().ok()?, row: part(2), column: part(3) })
    }

    /// The error is a sentence that says what there is instead.
    pub fn find<'t>(&self, tables: &'t [Table]) -> Result<Cell<'t>, String> {
        let table =
            self.table.checked_sub(1).and_then(|index| tables.get(index)).ok_or_else(|| match tables.len() {
                0 => "No table was found in it; quote its text instead.".to_owned(),
                count => format!("Its tables are T1 to T{count}."),
            })?;
        let headings = table.column_headings();
        let column_names = |(index, parts): (usize, &Vec<&str>)| {
            let whole = parts.join(", ");
            let without_unit = pattern!(r"\s*[(\[][^()\[\]]*[)\]]$").replace(&whole, "").into_owned();
            let lower = (1..parts.len()).map(|first| parts[first..].join(", "));
            let numbered = format!("column {}", index + 1);
            let names = [whole, without_unit].into_iter().chain(lower).chain([numbered]);
            (index, names.filter(|name| !name.is_empty()).collect())
        };
        let column = choose(&headings.iter().enumerate().map(column_names).collect::<Vec<_>>(), self.column, "column")?;
        let rows = table.row_headings(column);
        let row = choose(&rows.iter().map(RowHeading::names).enumerate().collect::<Vec<_>>(), self.row, "row")?;
        let RowHeading { index, depth, parts } = &rows[row];
        let text = table.rows[*index].get(column).filter(|text| !text.is_empty()).ok_or("That cell is empty.")?;
        // Only as much of the row as tells it from the others, so that the numbers of its other cells are no evidence.
        let is_shared =
            |end: usize| rows.iter().any(|other| other.index != *index && other.parts.starts_with(&parts[..end]));
        let end = (depth + 1..parts.len()).find(|end| !is_shared(*end)).unwrap_or(parts.len());
        let row = parts[..end].join(", ");
        Ok(Cell { table, row, column: headings[column].join(", "), text })
    }
}

impl Table {
    fn width(&self) -> usize {
        self.rows.first().map_or(0, Vec::len)
    }

    /// The headings above each column, from the top. One that spans columns counts for each.
    fn column_headings(&self) -> Vec<Vec<&str>> {
        let head = &self.rows[..self.heading_rows.min(self.rows.len())];
        let mut headings = vec![Vec::new(); self.width()];
        for (depth, row) in head.iter().enumerate() {
            let has_lower = |column: usize| head[depth + 1..].iter().any(|lower| !lower[column].is_empty());
            let mut spanning = "";
            for (column, text) in row.iter().enumerate() {
                if !text.is_empty() {
                    headings[column].push(text.as_str());
                    spanning = if column > 0 && has_lower(column) { text } else { "" };
                } else if !spanning.is_empty() && has_lower(column) {
                    headings[column].push(spanning);
                } else {
                    spanning = "";
                }
            }
        }
        headings
    }

    /// The rows of the body, each with its cells before `column`.
    fn row_headings(&self, column: usize) -> Vec<RowHeading<'_>> {
        let (mut rows, mut first) = (Vec::new(), "");
        let (mut subheadings, mut newest): (Vec<&str>, Vec<&str>) = Default::default();
        for (index, row) in self.rows.iter().enumerate().skip(self.heading_rows) {
            let Some((own_first, others)) = row.split_first() else { continue };
            if others.iter().all(String::is_empty) {
                newest.extend(Some(own_first.as_str()).filter(|text| !text.is_empty()));
                first = "";
                continue;
            }
            // Subheadings that follow each other are nested, and fewer of them replace only the innermost.
            subheadings.truncate(subheadings.len().saturating_sub(newest.len()));
            subheadings.extend(newest.drain(..).take(MAX_SUBHEADINGS));
            if !own_first.is_empty() {
                first = own_first;
            }
            let between = others.iter().take(column.saturating_sub(1)).map(String::as_str);
            let own = std::iter::once(first).chain(between).filter(|part| !part.is_empty());
            let parts = subheadings.iter().copied().chain(own).collect();
            rows.push(RowHeading { index, depth: subheadings.len(), parts });
        }
        rows
    }

    /// With one row of whole headings, as a reader or a script wants it.
    fn flattened(&self) -> impl Iterator<Item = Vec<String>> {
        let headings = self.column_headings().into_iter().map(|parts| parts.join(", ")).collect();
        (self.heading_rows > 0).then_some(headings).into_iter().chain(self.rows.iter().skip(self.heading_rows).cloned())
    }

    pub fn as_text(&self, number: usize) -> String {
        let rows = self.flattened().map(|row| format!("| {} |\n", join(row.iter().map(|cell| one_line(cell)), " | ")));
        format!("T{number}, p. {}. {}\n{}", self.page, self.caption, join(rows, ""))
    }

    pub fn as_csv(&self) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in self.flattened() {
            // A script's float() does not know the typeset minus.
            writer.write_record(row.iter().map(|cell| pattern!(r"^[−–]([0-9.])").replace(cell, "-$1").into_owned()))?;
        }
        Ok(writer.into_inner()?)
    }
}

/// The path by which an experiment takes a table as its input.
pub fn table_input(source: SourceId, number: usize) -> String {
    format!("data/{source}-T{number}.csv")
}

/// The source and the number of the table that a path names.
pub fn table_of_input(path: &str) -> Option<(SourceId, usize)> {
    let named = pattern!(r"^data/(S[0-9]+)-T([1-9][0-9]{0,3})\.csv$").captures(path)?;
    named[1].parse().ok().zip(named[2].parse().ok())
}

fn csv_of(folder: &Folder, state: &State, path: &str) -> Result<Option<Vec<u8>>> {
    let Some((id, number)) = table_of_input(path) else { return Ok(None) };
    let Some(source) = state.sources.get(&id) else { return Ok(None) };
    Details::of(source, folder)?.tables.get(number - 1).map(Table::as_csv).transpose()
}

/// Writes each of `inputs` that names a table and is not there yet. Blocks.
pub fn provide_tables(folder: &Folder, state: &State, inputs: &[String]) -> Result<()> {
    for path in inputs.iter().filter(|path| !folder.path(path).exists()) {
        if let Some(csv) = csv_of(folder, state, path)? {
            folder.store(path, &csv)?;
        }
    }
    Ok(())
}

/// Makes the files of a source's tables what its tables are now. Returns those that changed. Blocks.
pub fn refresh_tables(folder: &Folder, state: &State, id: SourceId) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for path in folder.list("data").iter().filter(|path| table_of_input(path).is_some_and(|(of, _)| of == id)) {
        let csv = csv_of(folder, state, path)?;
        if folder.read(path).ok() != csv {
            folder.discard(path)?;
            csv.map(|csv| folder.store(path, &csv)).transpose()?;
            changed.push(path.clone());
        }
    }
    Ok(changed)
}

/// The experiments that take the source's text or one of its tables as an input.
pub fn experiments_reading_source(state: &State, id: SourceId) -> Vec<ExperimentId> {
    let own_files: Vec<&FileRef> = state.sources.get(&id).into_iter().flat_map(|source| source.files()).collect();
    let is_of_it = |input: &String| {
        own_files.iter().any(|file| file.path == *input) || table_of_input(input).is_some_and(|(of, _)| of == id)
    };
    state.experiments.values().filter(|found| found.design.inputs.iter().any(is_of_it)).map(|found| found.id).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn table(heading_rows: usize, text: &str) -> Table {
        let rows = text.lines().map(|line| line.split('|').map(|cell| cell.trim().to_owned()).collect()).collect();
        Table { page: 1, caption: String::new(), rows, heading_rows }
    }

    #[test]
    fn a_cell_is_found_under_spanning_headings_and_subheadings() {
        let text = "Surface | State | Emissivity | | Depth (mm)\n | | 300 K | 600 K |\nMetals | | | |\n\
                    Copper | polished | 0.03 | 0.04 | 2\n | oxidised | 0.6 | 0.7 | 3\nSteel | rolled | 0.2 | | 4";
        let tables = [table(2, text)];
        let found = |quote| {
            let cell = CellName::parse(quote).unwrap().find(&tables)?;
            Ok::<_, String>(format!("{}; {}; {}", cell.row, cell.column, cell.text))
        };
        assert_eq!(found("T1 | copper, oxidised | 600 K").unwrap(), "Metals, Copper, oxidised; Emissivity, 600 K; 0.7");
        assert_eq!(found("T1 | Steel | Depth").unwrap(), "Metals, Steel; Depth (mm); 4");
        assert!(found("T1 | Copper | 300 K").unwrap_err().contains("Several rows"));
        assert!(found("T1 | Steel | 600 K").unwrap_err().contains("empty"));
        assert!(found("T1 | Steel | 900 K").unwrap_err().contains("Emissivity, 300 K"));
        assert!(found("T2 | Steel | Depth").is_err());
    }

    #[test]
    fn a_row_keeps_the_outer_of_two_subheadings() {
        let tables =
            [table(1, " | Mean\nLead (g/l) |\nAge |\nChild | 1\nSex |\nMale | 2\nZinc (g/l) |\nAge |\nChild | 3")];
        let found = |quote| CellName::parse(quote).unwrap().find(&tables).map(|cell| (cell.row, cell.text));
        assert_eq!(found("T1 | Male | Mean").unwrap(), ("Lead (g/l), Sex, Male".to_owned(), "2"));
        assert_eq!(found("T1 | Zinc (g/l), Age, Child | Mean").unwrap().1, "3");
        assert!(found("T1 | Child | Mean").is_err());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn a_name_finds_a_cell_of_its_table_or_none(
            rows in prop::collection::vec(prop::collection::vec("[ab1é]{0,2}", 3), 0..5), heading_rows in 0..6usize,
            quote in r"T[0-2] ?\|[ab1é, |]{0,5}\|([ab1é, ]{0,4}|column [0-4])",
        ) {
            let tables = [Table { rows, heading_rows, ..Table::default() }];
            if let Ok(cell) = CellName::parse(&quote).unwrap().find(&tables) {
                prop_assert!(tables[0].rows[heading_rows..].iter().flatten().any(|text| text == cell.text));
            }
        }
    }
}
