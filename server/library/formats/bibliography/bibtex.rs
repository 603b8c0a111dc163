//! BibTeX and BibLaTeX, with the liberties that exports take: spaces in keys and in the names of fields, repeated keys
//! and missing commas. A fault loses only its own entry.

use std::collections::HashMap;

use regex::Regex;

use super::{
    Bibliography,
    entry::{Entry, Field},
    schema, stray_bytes_in,
};
use crate::{
    library::formats::{latex, line_counter::LineCounter},
    text::pattern,
};

/// Each line is a command that ADS writes for a journal, and the journal's name.
const JOURNALS: &str = include_str!("journals.txt");
/// The limit for a value that is used many times: an `@string`, or a field that a `crossref` hands down.
const MAX_SHARED_BYTES: usize = 2000;
const INHERITED: [&str; 7] = ["booktitle", "journal", "journaltitle", "year", "date", "volume", "publisher"];

pub fn read(text: &str) -> Option<Bibliography> {
    let mut starts: Vec<usize> =
        pattern!(r"(?m)^[ \t]*@[A-Za-z]+\s*[{(]").find_iter(text).map(|head| head.start()).collect();
    let mut reader = Reader {
        bibliography: Bibliography::new(&schema::BIBTEX),
        abbreviations: HashMap::new(),
        entry_by_key: HashMap::new(),
    };
    reader.bibliography.stray_bytes = stray_bytes_in(&text[..*starts.first()?]);
    starts.push(text.len());
    let mut lines = LineCounter::new(text);
    // No entry reaches past the next line that starts one, so a brace left open cannot swallow the rest.
    for bounds in starts.windows(2) {
        let mut scanner = Scanner { rest: &text[bounds[0]..bounds[1]] };
        while !reader.bibliography.is_overfull()
            && let Some(head) = scanner.take(pattern!(r"^[ \t,]*@[A-Za-z]+\s*[{(]"))
        {
            reader.take_entry(head, lines.line_at(bounds[1] - scanner.rest.len() - head.len()), &mut scanner);
        }
        if reader.bibliography.is_overfull() {
            break;
        }
        reader.bibliography.stray_bytes += stray_bytes_in(scanner.rest);
    }
    reader.follow_cross_references();
    Some(reader.bibliography)
}

struct Reader {
    bibliography: Bibliography,
    abbreviations: HashMap<String, String>,
    entry_by_key: HashMap<String, usize>,
}

impl Reader {
    /// `head` is what came before the scanner's place, such as `@article{`.
    fn take_entry(&mut self, head: &str, line: usize, scanner: &mut Scanner<'_>) {
        let kind = head.trim_matches(|c: char| !c.is_ascii_alphabetic()).to_ascii_lowercase();
        let closer = if head.ends_with('(') { ')' } else { '}' };
        let body = scanner.rest;
        if kind == "comment" || kind == "preamble" {
            scanner.rest = body.rsplit_once(closer).map_or("", |(_, after)| after);
            return;
        }
        // Mendeley writes keys with spaces, or none, and Scopus keys with commas.
        let key = if kind == "string" { None } else { scanner.take(pattern!(r#"^(?:[^=]*,|[^\s,{"]*,)"#)) };
        let mut entry = Entry::at(line);
        match scanner.fields(closer, &self.abbreviations) {
            Ok(fields) if kind == "string" => {
                if fields.iter().all(|field| field.value.len() <= MAX_SHARED_BYTES) {
                    self.abbreviations.extend(fields.into_iter().map(|field| (field.name, field.value)));
                    return;
                }
                entry.fault = Some(format!("an @string of over {MAX_SHARED_BYTES} bytes"));
            }
            Ok(fields) => {
                for field in &fields {
                    push_field(&mut entry, field);
                }
            }
            Err(fault) => {
                entry.fault = Some(fault.to_owned());
                scanner.rest = "";
                // Nothing shows where a broken entry ends, so its lines are told from prose by their look.
                for written in body.lines() {
                    if !written.contains(['=', '{', '}'])
                        && !written.starts_with([' ', '\t'])
                        && !written.ends_with(',')
                    {
                        self.bibliography.stray_bytes += stray_bytes_in(written);
                    }
                }
            }
        }
        if let Some(key) = key {
            self.entry_by_key.insert(key.trim_end_matches(',').trim().to_lowercase(), self.bibliography.entries.len());
        }
        self.bibliography.entries.push(entry);
    }

    /// An entry's own fields come first, and so prevail over those that it is handed.
    fn follow_cross_references(&mut self) {
        let entries = &mut self.bibliography.entries;
        let mut handed_down: Vec<(usize, &str, String)> = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let key = entry.first(&["crossref"]).map(str::to_lowercase);
            let Some(parent) = key.and_then(|key| entries.get(*self.entry_by_key.get(&key)?)) else { continue };
            for name in INHERITED {
                // BibLaTeX takes the title of a volume as the book title of its parts.
                let value = if name == "booktitle" { parent.first(&[name, "title"]) } else { parent.first(&[name]) };
                if let Some(value) = value.filter(|value| value.len() <= MAX_SHARED_BYTES) {
                    handed_down.push((index, name, value.to_owned()));
                }
            }
        }
        for (index, name, value) in handed_down {
            entries[index].push(name, &value);
        }
    }
}

fn push_field(entry: &mut Entry, field: &Field) {
    let value = field.value.trim();
    match field.name.as_str() {
        "author" | "editor" => {
            for name in names_in(value) {
                entry.push(&field.name, &name);
            }
        }
        // A tilde or two hyphens in an address mean just that.
        "doi" | "url" | "eprint" => entry.push(&field.name, &pattern!(r"\\url\b|[\\{}]").replace_all(value, "")),
        "journal" | "journaltitle" => {
            let command = pattern!(r"^\{*\\([A-Za-z]+)\}*$").captures(value).map(|found| found.extract::<1>().1[0]);
            entry.push(&field.name, command.map_or(value, journal_named));
        }
        _ => entry.push(&field.name, value),
    }
}

/// A short name that is not known is the best name that there is.
fn journal_named(short_name: &str) -> &str {
    for line in JOURNALS.lines() {
        if let Some((command, journal)) = line.split_once(' ')
            && command.eq_ignore_ascii_case(short_name)
        {
            return journal;
        }
    }
    short_name
}

/// A name that is all in braces is an organisation's, and gets the final comma that marks one.
fn names_in(list: &str) -> Vec<String> {
    let mut written_names = Vec::new();
    let mut depth = 0_usize;
    let mut start = 0;
    for mark in pattern!(r"(?i)[{}]|\sand\s").find_iter(list) {
        match mark.as_str() {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ if depth == 0 => {
                written_names.push(list[start..mark.start()].trim());
                start = mark.end();
            }
            _ => {}
        }
    }
    written_names.push(list[start..].trim());
    let mut names = Vec::new();
    for written in written_names {
        let is_organisation = written.starts_with('{') && latex::closing_brace(written) == Some(written.len() - 1);
        let mut name = latex::to_text(written).trim_end_matches(',').to_owned();
        if is_organisation && name.contains(' ') && name != "et al." {
            name.push(',');
        }
        names.push(name);
    }
    names
}

struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    /// `pattern` is anchored at its start.
    fn take(&mut self, pattern: &Regex) -> Option<&'a str> {
        let source = self.rest;
        let found = pattern.find(source)?;
        self.rest = &source[found.end()..];
        Some(found.as_str())
    }

    fn fields(&mut self, closer: char, abbreviations: &HashMap<String, String>) -> Result<Vec<Field>, &'static str> {
        let mut fields = Vec::new();
        loop {
            self.take(pattern!(r"^(?:[\s,]|%.*)*"));
            if let Some(after) = self.rest.strip_prefix(closer) {
                self.rest = after;
                let goes_on = pattern!(r#"^[\s,]*[\w-]+\s*=\s*[{"0-9]"#).is_match(after);
                return if goes_on { Err("a closing brace too many") } else { Ok(fields) };
            }
            if self.rest.is_empty() {
                return Err("a brace is not closed");
            }
            let name = self.take(pattern!(r#"^[^=,{}"\n]+\s*="#)).ok_or("a field without a name and an equals sign")?;
            let mut value = self.piece(abbreviations)?;
            while self.take(pattern!(r"^\s*#")).is_some() {
                value.push_str(&self.piece(abbreviations)?);
            }
            fields.push(Field { name: name.trim_end_matches('=').trim().to_lowercase(), value });
        }
    }

    /// One of the pieces that `#` joins into a value.
    fn piece(&mut self, abbreviations: &HashMap<String, String>) -> Result<String, &'static str> {
        let source: &'a str = self.rest.trim_start();
        let end = if source.starts_with('{') {
            latex::closing_brace(source).ok_or("a brace is not closed")?
        } else if source.starts_with('"') {
            closing_quote(source).ok_or("a quotation mark is not closed")?
        } else {
            self.rest = source;
            let word = self.take(pattern!(r#"^[^\s,#{}"()%]+"#)).unwrap_or_default();
            let defined = abbreviations.get(&word.to_lowercase()).cloned();
            return Ok(defined.unwrap_or_else(|| journal_named(word).to_owned()));
        };
        self.rest = &source[end + 1..];
        Ok(source[1..end].to_owned())
    }
}

/// A quotation mark inside braces or after a backslash is an accent.
fn closing_quote(source: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (offset, byte) in source.bytes().enumerate().skip(1) {
        match byte {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            b'"' if depth == 0 && !source[..offset].ends_with('\\') => return Some(offset),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_entry_or_repeated_key_loses_nothing_else() {
        let found = read(
            "% exported\n@string{j = \"Test\"}\n\
             @Article{a b, Title = {{Grey} slabs}, author = {M{\\\"u}ller, Ada and others}, \
             journal = j # { Letters}, month = June, abstract = {It rose by 5\n% in all.}}\n\
             @article{x, title = {Broken\n\
             @book{a b, title = \"Walls\", year = 2020,} @misc{c, title = {{Au}@Pt{2} shells}}",
        )
        .unwrap();
        let records: Vec<_> = found.entries.iter().map(|entry| entry.to_record(found.schema)).collect();
        let first = records[0].clone().unwrap();
        assert_eq!((first.title.as_str(), first.venue.as_deref()), ("Grey slabs", Some("Test Letters")));
        assert_eq!(first.authors, ["Ada Müller"]);
        assert_eq!(first.abstract_text.as_deref(), Some("It rose by 5 % in all."));
        assert!(found.entries[1].line == 5 && records[1].is_err());
        assert_eq!(records[2].clone().unwrap().year, Some(2020));
        assert_eq!(records[3].clone().unwrap().title, "Au@Pt2 shells");
    }
}
