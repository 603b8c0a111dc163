//! CSL-JSON, as Zotero and pandoc write it.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use serde_json::{Map, Value, value::RawValue};

use super::{Bibliography, entry::Entry, schema};
use crate::{
    library::formats::line_counter::LineCounter,
    text::{join, pattern},
};

pub fn is_csl(text: &str) -> bool {
    let telling_field = pattern!(
        r#"(?xi)"(?:issued|container-title|family)"\s*:
        |"type"\s*:\s*"(?:article|book|chapter|paper-|report|thesis|webpage)"#
    );
    pattern!(r#"^\s*(?:\[\s*)?\{\s*""#).is_match(text) && telling_field.is_match(text)
}

pub fn read(text: &str) -> Result<Bibliography> {
    let items = items_in(text).map_err(|error| anyhow!("has broken JSON ({error}); export the references again"))?;
    let mut bibliography = Bibliography::new(&schema::CSL);
    let mut lines = LineCounter::new(text);
    for item in items {
        if bibliography.is_overfull() {
            break;
        }
        // Each item is a slice of `text`, so its address tells its place.
        let mut entry = Entry::at(lines.line_at(item.get().as_ptr().addr().saturating_sub(text.as_ptr().addr())));
        match serde_json::from_str::<Map<String, Value>>(item.get()) {
            Ok(fields) => push_fields(&mut entry, &fields),
            Err(_) => entry.fault = Some("not an item with fields".to_owned()),
        }
        bibliography.entries.push(entry);
    }
    Ok(bibliography)
}

/// The file is a list of items, an object with such a list as `items`, or one item.
fn items_in(text: &str) -> serde_json::Result<Vec<&RawValue>> {
    if text.trim_start().starts_with('[') {
        return serde_json::from_str(text);
    }
    let fields: HashMap<String, &RawValue> = serde_json::from_str(text)?;
    match fields.get("items").copied() {
        Some(items) => serde_json::from_str(items.get()),
        None => Ok(vec![serde_json::from_str::<&RawValue>(text)?]),
    }
}

fn push_fields(entry: &mut Entry, fields: &Map<String, Value>) {
    for (name, value) in fields {
        match (name.to_lowercase().as_str(), value) {
            ("author" | "editor", Value::Array(people)) => {
                for person in people {
                    entry.push(name, &name_of(person));
                }
            }
            ("issued", Value::Object(_)) => {
                for form in ["date-parts", "raw", "literal", "edtf"] {
                    entry.push(name, &part_of(value, form));
                }
            }
            _ => entry.push(name, &words_of(value)),
        }
    }
}

/// As "Family, Given, Suffix", or with the final comma that marks a name to be kept as it is.
fn name_of(person: &Value) -> String {
    let joined = |parts: &[&str], separator: &str| {
        join(parts.iter().map(|part| part_of(person, part)).filter(|words| !words.is_empty()), separator)
    };
    let whole = joined(&["literal", "name"], " ");
    if !whole.is_empty() {
        return format!("{whole},");
    }
    let family = joined(&["dropping-particle", "non-dropping-particle", "family"], " ");
    let parts = [family, joined(&["given", "suffix"], ", "), words_of(person)];
    join(parts.iter().filter(|part| !part.is_empty()), ", ")
}

fn part_of(object: &Value, wanted: &str) -> String {
    let found = object.as_object().and_then(|parts| parts.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)));
    found.map(|(_, value)| words_of(value)).unwrap_or_default()
}

/// A list gives its first item: Crossref wraps titles in lists, and the year leads the parts of a date.
fn words_of(value: &Value) -> String {
    match value {
        Value::String(words) => words.clone(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => items.first().map(words_of).unwrap_or_default(),
        _ => String::new(),
    }
}
