//! The formats in which each line starts with a tag: RIS, PubMed's MEDLINE, Web of Science, EndNote and ADS.

use regex::Regex;

use super::{
    Bibliography,
    entry::Entry,
    schema::{self, Schema},
    stray_bytes_in,
};
use crate::text::pattern;

struct Dialect {
    schema: &'static Schema,
    /// Finds the first line of an entry.
    opening: &'static Regex,
    /// Parts a line into its tag and its value.
    tagged_line: &'static Regex,
    first_tag: &'static str,
    last_tag: Option<&'static str>,
    /// Tags under which each further line is a further name.
    listing_tags: &'static [&'static str],
}

fn dialects() -> [Dialect; 5] {
    let after_percent = pattern!(r"^\s*%(\S)(\s.*|)$");
    [
        Dialect {
            schema: &schema::RIS,
            opening: pattern!(r"(?mi)^[ \t]*TY[ \t]+-(?: |$)"),
            // A wrapped line may start with "pH - ", so a tag in lower case needs both of its spaces.
            tagged_line: pattern!(r"^\s*([A-Z][A-Z0-9]\s|[A-Za-z][A-Za-z0-9]\s\s)\s*-(\s.*|)$"),
            first_tag: "TY",
            last_tag: Some("ER"),
            listing_tags: &[],
        },
        Dialect {
            schema: &schema::MEDLINE,
            opening: pattern!(r"(?mi)^PMID ?- +[0-9]+$"),
            tagged_line: pattern!(r"^([A-Za-z][A-Za-z0-9]{1,3}) *-(\s.*|)$"),
            first_tag: "PMID",
            last_tag: None,
            listing_tags: &[],
        },
        Dialect {
            schema: &schema::WEB_OF_SCIENCE,
            opening: pattern!(r"(?mi)^PT [A-Z]$"),
            tagged_line: pattern!(r"^([A-Za-z][A-Za-z0-9])(\s.*|)$"),
            first_tag: "PT",
            last_tag: Some("ER"),
            listing_tags: &["au", "af", "ba", "bf", "be", "ca", "gp"],
        },
        Dialect {
            schema: &schema::ENDNOTE_TAGGED,
            opening: pattern!(r"(?m)^[ \t]*%0 +[A-Za-z]"),
            tagged_line: after_percent,
            first_tag: "0",
            last_tag: None,
            listing_tags: &[],
        },
        Dialect {
            schema: &schema::ADS_TAGGED,
            opening: pattern!(r"(?m)^%[Rr] [0-9]{4}[!-~]{15}$"),
            tagged_line: after_percent,
            first_tag: "R",
            last_tag: None,
            listing_tags: &[],
        },
    ]
}

pub fn read(text: &str) -> Option<Bibliography> {
    let present = dialects().into_iter().filter_map(|dialect| Some((dialect.opening.find(text)?.start(), dialect)));
    let (_, dialect) = present.min_by_key(|(start, _)| *start)?;
    let bibliography = Bibliography::new(dialect.schema);
    let mut reader = Reader { dialect, bibliography, open: None, has_seen_last_tag: false, trailing_bytes: 0 };
    let mut follows_empty_line = false;
    for (index, line) in text.lines().enumerate() {
        if reader.bibliography.is_overfull() {
            break;
        }
        if line.trim().is_empty() {
            follows_empty_line = true;
            continue;
        }
        match reader.dialect.tagged_line.captures(line) {
            Some(found) => reader.take_tagged(index + 1, line, found[1].trim(), &found[2]),
            None => reader.take_untagged(line, follows_empty_line),
        }
        follows_empty_line = false;
    }
    // A file that was cut short may end in the middle of a number.
    if reader.has_seen_last_tag
        && let Some(entry) = &mut reader.open
    {
        entry.fault.get_or_insert_with(|| "the file ends inside it".to_owned());
    }
    reader.close();
    let mut bibliography = reader.bibliography;
    if !bibliography.entries.iter().any(|entry| entry.has_title(bibliography.schema)) {
        bibliography.stray_bytes = text.len();
    }
    Some(bibliography)
}

struct Reader {
    dialect: Dialect,
    bibliography: Bibliography,
    open: Option<Entry>,
    has_seen_last_tag: bool,
    /// The paragraphs since the last tag. They are part of a field if another tag follows, and else may be prose.
    trailing_bytes: usize,
}

impl Reader {
    fn take_tagged(&mut self, number: usize, line: &str, tag: &str, value: &str) {
        if tag.eq_ignore_ascii_case(self.dialect.first_tag) {
            self.close();
            self.open = Some(Entry::at(number));
            return;
        }
        self.trailing_bytes = 0;
        if self.dialect.last_tag.is_some_and(|last_tag| tag.eq_ignore_ascii_case(last_tag)) {
            self.has_seen_last_tag = true;
            self.close();
            return;
        }
        let is_title = self.dialect.schema.title.iter().any(|title| tag.eq_ignore_ascii_case(title));
        if let Some(entry) = &mut self.open {
            entry.push(tag, value);
        } else if is_title {
            let mut entry = Entry::at(number);
            entry.fault = Some(format!("no {} line before this title", self.dialect.first_tag));
            self.open = Some(entry);
        } else if !pattern!(r"^\s*(?:%|\w\w\s+- )").is_match(line) {
            // Any sentence that starts with a word of two letters looks like a line of Web of Science.
            self.bibliography.stray_bytes += stray_bytes_in(line);
        }
    }

    fn take_untagged(&mut self, line: &str, follows_empty_line: bool) {
        let Some(entry) = &mut self.open else {
            self.bibliography.stray_bytes += stray_bytes_in(line);
            return;
        };
        if self.trailing_bytes > 0 || (follows_empty_line && !line.starts_with([' ', '\t'])) {
            self.trailing_bytes += line.len();
        }
        let Some(field) = entry.fields.last_mut() else { return };
        if !field.value.is_empty() {
            field.value.push_str(if self.dialect.listing_tags.contains(&field.name.as_str()) { "; " } else { " " });
        }
        field.value.push_str(line.trim());
    }

    fn close(&mut self) {
        self.bibliography.stray_bytes += std::mem::take(&mut self.trailing_bytes);
        let Some(mut entry) = self.open.take() else { return };
        // With no tag to end an entry, one that has lost its first line runs into the one before it.
        if self.dialect.last_tag.is_none() && entry.values(&self.dialect.schema.title[..1]).len() > 1 {
            entry.fault = Some("two titles, so the next entry has lost its first line".to_owned());
        }
        self.bibliography.entries.push(entry);
    }
}
