//! Bibliographies, as databases and reference managers export them. Each reader splits its format into entries with
//! named fields, and `entry` makes a record of each by that format's `schema`.

mod bibtex;
mod csl;
mod endnote_xml;
mod entry;
mod schema;
mod spreadsheet;
mod tagged;

use anyhow::{Result, bail};
pub use endnote_xml::is_endnote_xml;

use self::{entry::Entry, schema::Schema};
use crate::{library::ingest::Content, text::pattern};

/// As many as PubMed exports at once. A reader stops at the first entry beyond it.
const MAX_ENTRIES: usize = 10_000;
const MOST_FAULTS_NAMED: usize = 20;

pub struct Bibliography {
    schema: &'static Schema,
    entries: Vec<Entry>,
    /// How much of the file is neither an entry nor what exports put around entries.
    stray_bytes: usize,
}

/// The entries in `text`, in the format that accounts for most of it. They may be only quoted in a note.
pub fn find(text: &str) -> Result<Option<Bibliography>> {
    if endnote_xml::is_endnote_xml(text) {
        return endnote_xml::read(text).map(Some);
    }
    if csl::is_csl(text) {
        return csl::read(text).map(Some);
    }
    let readings = [bibtex::read(text), tagged::read(text), spreadsheet::read(text)];
    let with_entries = readings.into_iter().flatten().filter(|reading| !reading.entries.is_empty());
    Ok(with_entries.min_by_key(|reading| reading.stray_bytes))
}

impl Bibliography {
    fn new(schema: &'static Schema) -> Self {
        Self { schema, entries: Vec::new(), stray_bytes: 0 }
    }

    fn is_overfull(&self) -> bool {
        self.entries.len() > MAX_ENTRIES
    }

    /// Whether the file is this bibliography and nothing else. A long list may have a heading of the user's.
    pub fn fills(&self, text: &str) -> bool {
        self.stray_bytes == 0 || (self.entries.len() > 2 && self.stray_bytes * 50 < text.len())
    }

    pub fn warning_when_read_as_prose(&self) -> Option<String> {
        let count = self.entries.iter().filter(|entry| entry.has_title(self.schema)).count();
        if count < 2 {
            return None;
        }
        let Schema { format, ending, .. } = self.schema;
        Some(format!(
            "It has {count} {format} entries among other text, and was read as one text. \
             For a source from each entry, attach it with the ending .{ending}."
        ))
    }

    pub fn into_content(self) -> Result<Content> {
        let format = self.schema.format;
        if self.is_overfull() {
            bail!("has more than {MAX_ENTRIES} entries; export the references in parts");
        }
        if self.entries.is_empty() {
            bail!("has no {format} entries; export the references again");
        }
        let mut records = Vec::new();
        let mut faults = Vec::new();
        for entry in &self.entries {
            match entry.to_record(self.schema) {
                Ok(record) => records.push(record),
                Err(fault) => faults.push(format!("line {} ({fault})", entry.line)),
            }
        }
        if faults.is_empty() {
            return Ok(Content::References { records, warning: None });
        }
        let mut places = faults[..faults.len().min(MOST_FAULTS_NAMED)].join(", ");
        if faults.len() > MOST_FAULTS_NAMED {
            places.push_str(&format!(" and {} more", faults.len() - MOST_FAULTS_NAMED));
        }
        if records.is_empty() {
            bail!("has no readable {format} entry; mend {places}");
        }
        let warning = format!("Entries were left out at {places}. Mend them and attach the file again.");
        Ok(Content::References { records, warning: Some(warning) })
    }
}

/// The size of the lines in `text` that are neither comments nor the headers and counters that exports write.
fn stray_bytes_in(text: &str) -> usize {
    let expected = pattern!(
        r"(?xi)^(%|(provider|database|content|tagformat|link|export\ date)\s*:|scopus$|sep=.?$
        |fn\ (clarivate|thomson|isi|web\ of)|vr\ [0-9]|ef$|record\ \x23?[0-9]|[0-9]+\.?$|[,;]+$
        |automatically\ generated\ by|any\ changes\ to\ this\ file|bibtex\ export\ options
        |query\ results\ from|retrieved\ [0-9]+\ abstracts)"
    );
    text.lines().map(str::trim).filter(|line| !expected.is_match(line)).map(str::len).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::study::record::Record;

    /// One work in each format.
    const EXPORTS: [&str; 10] = [
        "@article{a,\nauthor = {Stone, Ada},\ntitle = {Grey\n  slabs},\nyear = 2020\n}",
        "TY  - JOUR\nAU  - Stone, Ada\nTI  - Grey\n slabs\nPY  - 2020///\nER  -",
        "PMID- 1\nTI  - Grey\n      slabs.\nFAU - Stone, Ada\nAU  - Stone A\nDP  - 2020 Feb",
        "FN Clarivate Analytics Web of Science\nVR 1.0\nPT J\nAF Stone, Ada\nTI Grey\n   slabs\nPY 2020\nER\nEF",
        "%0 Journal Article\n%T Grey slabs\n%A Stone, Ada\n%D 2020",
        "%R 2020TeL.....3...11S\n%T Grey slabs\n%A Stone, Ada\n%D 02/2020",
        "PT\tAF\tTI\tPY\nJ\tStone, Ada\tGrey slabs\t2020",
        "Author full names,Title,Year\n\"Stone, Ada (1234)\",Grey slabs,2020",
        "[{\"title\": \"Grey slabs\",\n\"author\": [{\"family\": \"Stone\", \"given\": \"Ada\"}],\n\
         \"issued\": {\"date-parts\": [[2020]]}}]",
        "<xml><records>\n<record><contributors><authors><author>Stone, Ada</author></authors></contributors>\n\
         <titles><title>Grey slabs</title></titles><dates><year>2020</year></dates></record></records></xml>",
    ];

    fn records_in(text: &str) -> Option<Vec<Record>> {
        let found = find(text).ok()?.filter(|found| found.fills(text))?;
        match found.into_content().ok()? {
            Content::References { records, .. } => Some(records),
            Content::Paper(_) => None,
        }
    }

    #[test]
    fn every_format_gives_the_same_record_in_any_case_and_spacing() {
        for export in EXPORTS {
            for text in [export.to_owned(), export.to_lowercase(), format!("\n\n{}\n", export.replace('\n', "\n\n"))] {
                let records = records_in(&text).unwrap_or_default();
                assert_eq!(records.len(), 1, "{text}");
                let read = format!("{}: {} {:?}", records[0].authors.join("; "), records[0].title, records[0].year);
                assert_eq!(read.to_lowercase(), "ada stone: grey slabs some(2020)", "{text}");
            }
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(600))]

        #[test]
        fn no_damage_to_an_export_panics(
            export in prop::sample::select(EXPORTS.to_vec()),
            edits in prop::collection::vec((0..400_usize, 0..12_usize, r#"[-{}\[\]()<>"@%#=,;\\é1 \t\n]{0,3}"#), 1..5),
        ) {
            let mut text = format!("{export}\n").repeat(edits.len() % 2 + 1);
            for (place, removed, inserted) in edits {
                let start = text.floor_char_boundary(place % (text.len() + 1));
                let end = text.floor_char_boundary(start + removed);
                text.replace_range(start..end, &inserted);
            }
            if let Ok(Some(found)) = find(&text) {
                prop_assert!(found.entries.iter().all(|entry| (1..=text.lines().count()).contains(&entry.line)));
                let _ = found.into_content();
            }
        }
    }
}
