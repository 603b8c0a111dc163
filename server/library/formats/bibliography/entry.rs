//! One entry of a bibliography in any format, and the record that it gives.

use super::schema::Schema;
use crate::{
    library::{
        formats::{latex, notation},
        identity,
        names::{comma_before_initials, given_first},
    },
    study::record::Record,
    text::{clip, one_line, pattern},
};

/// A longer title or abstract has swallowed the fields after it.
const MAX_TITLE_BYTES: usize = 2000;
const MAX_ABSTRACT_BYTES: usize = 50_000;
const LONGEST_DETAIL: usize = 500;

pub struct Field {
    /// In lower case.
    pub name: String,
    pub value: String,
}

pub struct Entry {
    pub line: usize,
    pub fields: Vec<Field>,
    pub fault: Option<String>,
}

impl Entry {
    pub fn at(line: usize) -> Self {
        Self { line, fields: Vec::new(), fault: None }
    }

    pub fn push(&mut self, name: &str, value: &str) {
        self.fields.push(Field { name: name.trim().to_lowercase(), value: value.trim().to_owned() });
    }

    /// The values that are not empty, in the order of `names`.
    pub fn values(&self, names: &[&str]) -> Vec<&str> {
        let mut values = Vec::new();
        for name in names {
            for field in &self.fields {
                if field.name == *name && !field.value.is_empty() && !is_placeholder(&field.value) {
                    values.push(field.value.as_str());
                }
            }
        }
        values
    }

    pub fn first(&self, names: &[&str]) -> Option<&str> {
        self.values(names).first().copied()
    }

    pub fn has_title(&self, schema: &Schema) -> bool {
        self.first(schema.title).is_some()
    }

    pub fn to_record(&self, schema: &Schema) -> Result<Record, String> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        let title = self.title(schema)?;
        let summary = self.first(schema.summary);
        if summary.is_some_and(|summary| summary.len() > MAX_ABSTRACT_BYTES) {
            return Err(format!("an abstract of over {MAX_ABSTRACT_BYTES} bytes"));
        }
        let mut authors = self.names(schema, schema.authors, schema.organisations);
        if authors.is_empty() {
            authors = self.names(schema, schema.editors, &[]);
        }
        let links = self.values(schema.links);
        let mut dois = self.values(schema.doi);
        // A publisher's address may hold a DOI too, but with no telling where it ends.
        dois.extend(links.iter().copied().filter(|link| pattern!(r"(?i)doi\.org/|^(?:doi|10\.)").is_match(link)));
        let mut record = Record {
            authors,
            year: self.values(schema.year).into_iter().find_map(identity::year),
            venue: self.venue(schema),
            volume: self.first(schema.volume).map(|volume| detail(schema, volume)),
            page_range: self.page_range(schema),
            doi: dois.into_iter().find_map(identity::doi),
            arxiv_id: links.iter().copied().find_map(identity::arxiv_id),
            abstract_text: summary.map(|summary| prose(schema, summary)),
            retracted: self.values(schema.kind).iter().any(|kind| kind.to_lowercase().contains("retracted")),
            origins: vec!["user".to_owned()],
            title,
            ..Record::default()
        };
        // For a web page or a program, the address is the only way to find the work.
        if record.venue.is_none() && record.doi.is_none() && record.arxiv_id.is_none() {
            record.venue = links.iter().find(|link| link.starts_with("http")).map(|link| clip(link, LONGEST_DETAIL));
        }
        Ok(record)
    }

    fn title(&self, schema: &Schema) -> Result<String, String> {
        let mut written = self.first(schema.title).ok_or("no title")?.to_owned();
        if let Some(subtitle) = self.first(schema.subtitle) {
            written = format!("{written}: {subtitle}");
        }
        if written.len() > MAX_TITLE_BYTES {
            return Err(format!("a title of over {MAX_TITLE_BYTES} bytes"));
        }
        // PubMed ends every title with a full stop. One after a capital belongs to an abbreviation.
        let title = pattern!(r"([^\p{Lu}.])\.$").replace(&prose(schema, &written), "${1}").into_owned();
        if title.is_empty() { Err("no title".to_owned()) } else { Ok(title) }
    }

    /// The people in the best of `people` that the entry has, and the organisations among them.
    fn names(&self, schema: &Schema, people: &[&str], organisations: &[&str]) -> Vec<String> {
        let chosen = people.iter().copied().find(|name| self.first(&[*name]).is_some());
        let mut names = Vec::new();
        for field in &self.fields {
            let is_organisation = organisations.contains(&field.name.as_str());
            if !is_organisation && chosen != Some(field.name.as_str()) {
                continue;
            }
            for written in identity::plain(&field.value).split(';').map(str::trim) {
                // Scopus follows each name with its number for that author.
                let name = clip(&pattern!(r" ?\([0-9]+\)$").replace(written, ""), LONGEST_DETAIL);
                if name.is_empty() || is_placeholder(&name) || ["others", "et al."].contains(&name.as_str()) {
                    continue;
                }
                if is_organisation {
                    names.push(name);
                } else if schema.has_initials_last {
                    names.push(given_first(&comma_before_initials(&name)));
                } else {
                    names.push(given_first(&name));
                }
            }
        }
        names
    }

    fn venue(&self, schema: &Schema) -> Option<String> {
        // A whole book gives its own title as that of the book.
        let title = self.first(schema.title);
        let venue = self.values(schema.venue).into_iter().find(|venue| Some(*venue) != title)?;
        // ADS follows the journal's name with the volume and the pages.
        let place = pattern!(r"(?i), (?:volume|vol\.|issue) .*\b(?:pp?|id)\..*$");
        Some(place.replace(&detail(schema, venue), "").into_owned())
    }

    fn page_range(&self, schema: &Schema) -> Option<String> {
        let first = detail(schema, self.first(schema.pages)?);
        match self.first(schema.last_page).map(|last| detail(schema, last)) {
            Some(last) if last != first && !first.contains(['-', '–']) => Some(format!("{first}-{last}")),
            _ => Some(first),
        }
    }
}

/// Scopus and Web of Science fill some empty fields with words.
fn is_placeholder(value: &str) -> bool {
    value.starts_with('[') && pattern!(r"(?i)^\[(?:no [a-z ]+ (?:available|found)|anonymous)\],?$").is_match(value)
}

fn prose(schema: &Schema, value: &str) -> String {
    notation::restore(&if schema.is_latex { latex::to_text(value) } else { latex::to_text_if_latex(value) })
}

fn detail(schema: &Schema, value: &str) -> String {
    let value = clip(value, LONGEST_DETAIL);
    if schema.is_latex { latex::to_text(&value) } else { one_line(&value) }
}
