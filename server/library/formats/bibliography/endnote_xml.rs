//! EndNote's XML, which Zotero and Mendeley write too.

use anyhow::Result;

use super::{Bibliography, entry::Entry, schema};
use crate::{
    library::formats::markup::{layout, tree::Element, xml},
    text::pattern,
};

/// Elements that only group fields.
const GROUPS: [&str; 7] = ["contributors", "titles", "periodical", "dates", "urls", "related-urls", "web-urls"];

pub fn is_endnote_xml(text: &str) -> bool {
    pattern!(r"(?i)^<xml[^>]*>\s*<records[\s/>]").is_match(xml::from_root(text))
}

pub fn read(text: &str) -> Result<Bibliography> {
    let root = xml::parse(text)?;
    let mut bibliography = Bibliography::new(&schema::ENDNOTE_XML);
    for record in root.find_all("record") {
        if bibliography.is_overfull() {
            break;
        }
        let mut entry = Entry::at(record.line);
        push_fields(&mut entry, record);
        bibliography.entries.push(entry);
    }
    Ok(bibliography)
}

fn push_fields(entry: &mut Entry, group: &Element) {
    for field in group.elements() {
        if GROUPS.contains(&field.name.as_str()) {
            push_fields(entry, field);
        } else if field.name.ends_with("authors") {
            for author in field.elements() {
                entry.push(&field.name, &layout::line_of(author));
            }
        } else {
            entry.push(&field.name, &layout::line_of(field));
        }
    }
}
