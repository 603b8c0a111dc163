//! Reads the text formats: prose as `.txt`, `.md` and `.html`, references as `.bib` and `.ris`.

mod bibtex;
mod html;
mod prose;
mod ris;

use anyhow::{Result, bail};
use unicode_normalization::UnicodeNormalization;

use super::{PAGE_BREAK, ingest::Content, pdf::Reading};
use crate::{
    study::record::Record,
    text::{clip, decode, join, pattern},
};

/// Text without pages of its own is cut into pages of about this many bytes.
const PAGE_BYTES: usize = 5000;
const ACCEPTED: &str = "attach a PDF, .txt, .md, .html, .bib or .ris file";

/// The line on which an entry of a reference list starts, and its record or its fault.
type Entry = (usize, Result<Record, String>);

pub fn is_html(text: &str) -> bool {
    pattern!(r"(?is)^\s*(<\?xml.*?>\s*)?(<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|meta|title|script|div)\b")
        .is_match(text)
}

/// An error continues a sentence that begins with the file's name.
pub fn read(bytes: &[u8], extension: &str) -> Result<Content> {
    let web = ["html", "htm", "xhtml"].contains(&extension);
    if !web && !["txt", "text", "md", "markdown", "bib", "bibtex", "ris", ""].contains(&extension) {
        bail!("is of a type that cannot be read; {ACCEPTED}");
    }
    let text = clean(&html::decode_declared(bytes).filter(|_| web).unwrap_or_else(|| decode(bytes)))?;
    // Google Scholar and some publishers export references as .txt.
    let (record, text) = if extension.starts_with("bib") || (!web && bibtex::is_bibtex(&text)) {
        return references(bibtex::entries(&text), "BibTeX");
    } else if extension == "ris" || (!web && ris::is_ris(&text)) {
        return references(ris::entries(&text), "RIS");
    } else if web || (!extension.starts_with('m') && is_html(&text)) {
        html::read(&text)
    } else {
        prose::read(&text)
    };
    let wall = pattern!(r"(?i)^(just a moment|access denied|attention required|are you a robot|403 forbidden)\b");
    if web && text.len() < PAGE_BYTES && wall.is_match(&record.title) {
        bail!("is a site's access check, not the paper; open the paper in a browser and save it from there");
    }
    if text.trim().is_empty() {
        bail!("is empty: it has no text to read; save it again, or attach the paper's PDF");
    }
    Ok(Content::Paper(Box::new(Reading { pages: paginate(&text), record, ..Reading::default() })))
}

fn clean(text: &str) -> Result<String> {
    let text = text.trim_end_matches(['\0', '\x1a']);
    if text.starts_with("{\\rtf") {
        bail!("is rich text (RTF), not plain text; save it as plain text");
    }
    let is_binary = |c: &char| c.is_control() && !c.is_whitespace();
    if text.chars().filter(is_binary).count() * 50 > text.len() {
        bail!("cannot be decoded as text; save it as UTF-8, or {ACCEPTED}");
    }
    let visible = text.chars().filter(|c| !is_binary(c) && !['\u{feff}', '\u{200b}', '\u{ad}'].contains(c));
    let plain = |c| match c {
        '\u{a0}' => ' ',
        '\u{b}' | '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
        other => other,
    };
    let text: String = visible.map(plain).nfc().collect();
    Ok(join(text.split('\n').map(|line| line.trim_end_matches([' ', '\t'])), "\n"))
}

fn references(entries: Vec<Entry>, format: &str) -> Result<Content> {
    let (mut records, mut faults) = (Vec::new(), Vec::new());
    for (line, entry) in entries {
        match entry {
            Ok(record) if record.title.trim().is_empty() => faults.push(format!("line {line} (no title)")),
            Ok(record) => records.push(Record { origins: vec!["user".to_owned()], ..record }),
            Err(fault) => faults.push(format!("line {line} ({fault})")),
        }
    }
    let places = clip(&faults.join(", "), 400);
    match (records.is_empty(), faults.is_empty()) {
        (true, true) => bail!("has no {format} entries; export the references as {format} again"),
        (true, false) => bail!("has no readable {format} entry; mend {places}"),
        (false, whole) => {
            let warning =
                (!whole).then(|| format!("Entries were left out at {places}. Mend them and attach the file again."));
            Ok(Content::References { records, warning })
        }
    }
}

fn paginate(text: &str) -> Vec<String> {
    let text = text.trim();
    if text.contains(PAGE_BREAK) {
        return text.split(PAGE_BREAK).map(|page| page.trim().to_owned()).collect();
    }
    let (mut pages, mut rest) = (Vec::new(), text);
    while rest.len() > PAGE_BYTES {
        let room = &rest[..rest.floor_char_boundary(PAGE_BYTES)];
        let late = |mark: &str| room.rfind(mark).filter(|at| *at > PAGE_BYTES / 3).map(|at| at + mark.len());
        let cut = ["\n\n", ".\n", ". ", "。", "\n", " "].into_iter().find_map(late).unwrap_or(room.len());
        pages.push(rest[..cut].trim_end().to_owned());
        rest = rest[cut..].trim_start();
    }
    pages.push(rest.to_owned());
    pages
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn windows_text_reads_like_any_other() {
        let text = "\u{feff}\r\nGrey slabs \r\n\r\nAt 5\u{a0}µm.\r\n\x1a";
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let Ok(Content::Paper(reading)) = read(&bytes, "txt") else { panic!("not read") };
        assert_eq!(reading.record.title, "Grey slabs");
        assert_eq!(reading.pages, ["Grey slabs\n\nAt 5 µm."]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn no_text_panics(text in r"(@article\{|title=|TY  - |TI  - |<sup>|<!--|---|# |[{}<>,&=é\n ]|x){0,40}") {
            for extension in ["txt", "md", "html", "bib", "ris"] {
                let _ = read(text.as_bytes(), extension);
            }
        }

        #[test]
        fn pages_lose_no_word(text in "[a-zé. \n]{0,12000}") {
            prop_assert!(paginate(&text).join(" ").split_whitespace().eq(text.split_whitespace()));
        }
    }
}
