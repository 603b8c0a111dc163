//! Reads every file but a PDF: a paper as prose, HTML or JATS, or a bibliography. Content tells the format, and the
//! file's ending only settles doubt.

mod bibliography;
pub(super) mod latex;
mod line_counter;
mod markup;
pub(super) mod notation;
mod prose;
mod scripts;

use anyhow::{Error, Result, anyhow, bail};
use unicode_normalization::UnicodeNormalization;

use self::markup::{Body, html, jats};
use super::{PAGE_BREAK, ingest::Content, pdf::Reading};
use crate::{
    study::record::Record,
    text::{decode, join, pattern},
};

/// Text without pages of its own is cut into pages of about this many bytes.
const PAGE_BYTES: usize = 5000;
const ACCEPTED: &str = "attach a PDF, text, Markdown, HTML or JATS file, or a reference manager's export";
const WEB_ENDINGS: [&str; 3] = ["html", "htm", "xhtml"];
const MARKDOWN_ENDINGS: [&str; 2] = ["md", "markdown"];
const TEXT_ENDINGS: [&str; 3] = ["txt", "text", ""];
const BIBLIOGRAPHY_ENDINGS: [&str; 9] = ["bib", "bibtex", "ris", "nbib", "enw", "ciw", "csv", "tsv", "json"];
/// These end a line of prose, but not a line of a bibliography, where they stand inside fields.
const RARE_LINE_ENDS: [char; 4] = ['\u{b}', '\u{85}', '\u{2028}', '\u{2029}'];

/// An error continues a sentence that begins with the file's name.
pub fn read(bytes: &[u8], extension: &str) -> Result<Content> {
    let named_web_page = WEB_ENDINGS.contains(&extension);
    let named_markdown = MARKDOWN_ENDINGS.contains(&extension);
    let named_prose = named_markdown || TEXT_ENDINGS.contains(&extension);
    let named_bibliography = BIBLIOGRAPHY_ENDINGS.contains(&extension);

    let may_declare_encoding = named_web_page || bytes.trim_ascii_start().starts_with(b"<");
    let declared = if may_declare_encoding { markup::decode_declared(bytes) } else { None };
    let text = match clean(&declared.unwrap_or_else(|| decode(bytes))) {
        Ok(text) => text,
        Err(error) if named_web_page || named_prose || named_bibliography => return Err(error),
        Err(_) => return Err(unknown_format(extension)),
    };

    if jats::is_jats(&text) {
        return read_article(&text);
    }
    // EndNote's XML has elements named title and style, as a web page does.
    if html::is_html(&text) && !named_markdown && !named_bibliography && !bibliography::is_endnote_xml(&text) {
        return read_web_page(&text, extension);
    }
    let mut warning = None;
    if let Some(found) = bibliography::find(&text)? {
        if named_bibliography || found.fills(&text) {
            return found.into_content();
        }
        warning = found.warning_when_read_as_prose();
    }
    if named_web_page {
        return read_web_page(&text, extension);
    }
    if !named_prose {
        return Err(unknown_format(extension));
    }
    let (record, text) = prose::read(&text.replace(RARE_LINE_ENDS, "\n"));
    paper(record, Body { text, tables: Vec::new() }, warning)
}

fn unknown_format(extension: &str) -> Error {
    if extension == "pdf" {
        return anyhow!("is not a PDF; download it again, or give it the ending of its real format");
    }
    if BIBLIOGRAPHY_ENDINGS.contains(&extension) {
        return anyhow!("has no entries of a bibliography; export the references again, as RIS or BibTeX");
    }
    anyhow!("is of a type that cannot be read; {ACCEPTED}")
}

fn read_article(source: &str) -> Result<Content> {
    let (record, body) = jats::read(source)?;
    if let Some(body) = body {
        return paper(record, body, None);
    }
    if record.title.is_empty() {
        bail!("is a JATS article with no title and no text; download it again");
    }
    // Archives give out the front matter alone for a paper that is not open. That must not count as its full text.
    let warning = "It has the article's record but not its text. Attach the PDF for that.".to_owned();
    let record = Record { origins: vec!["user".to_owned()], ..record };
    Ok(Content::References { records: vec![record], warning: Some(warning) })
}

fn read_web_page(page: &str, extension: &str) -> Result<Content> {
    if extension == "pdf" {
        bail!("is an HTML web page, not a PDF, probably the publisher's login page; download the PDF in a browser");
    }
    let (record, body) = html::read(page)?;
    let wall = pattern!(r"(?i)^(just a moment|access denied|attention required|are you a robot|403 forbidden)\b");
    if body.text.len() < PAGE_BYTES && wall.is_match(&record.title) {
        bail!("is a site's access check, not the paper; open the paper in a browser and save it from there");
    }
    paper(record, body, None)
}

fn paper(record: Record, body: Body, warning: Option<String>) -> Result<Content> {
    let Body { text, mut tables } = body;
    if text.trim().is_empty() {
        bail!("is empty: it has no text to read; save it again, or attach the paper's PDF");
    }
    let (pages, mut index) = (paginate(&text), 0);
    for table in &mut tables {
        let row = table.rows.iter().find(|row| row.iter().all(|cell| !cell.is_empty())).map(|row| row.join(" | "));
        let mark = row.unwrap_or_else(|| table.caption.clone());
        index += pages[index..].iter().position(|page| page.contains(&mark)).unwrap_or(0);
        table.page = index as u32 + 1;
    }
    Ok(Content::Paper(Box::new(Reading { pages, tables, record, warning, ..Reading::default() })))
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
    let text: String = visible.map(|c| if c == '\u{a0}' { ' ' } else { c }).nfc().collect();
    Ok(join(text.split('\n').map(|line| line.trim_end_matches([' ', '\t'])), "\n"))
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
            for extension in ["txt", "md", "html", "bib", "ris", "pdf"] {
                let _ = read(text.as_bytes(), extension);
            }
        }

        #[test]
        fn prose_that_quotes_an_entry_stays_prose(
            sentence in "The [a-z]{2,9}( [a-z]{2,9}){2,12}[.]",
            entry in prop::sample::select(vec![
                "@article{a, title = {Grey slabs}}",
                "TY  - JOUR\nTI  - Grey slabs\nER  -",
                "PMID- 1\nTI  - Grey slabs",
                "PT J\nTI Grey slabs\nER",
                "%0 Book\n%T Grey slabs",
                "Title,Authors,Year\nGrey slabs,Stone A.,2020",
            ]),
        ) {
            for text in [format!("{sentence}\n\n{entry}"), format!("{entry}\n\n{sentence}")] {
                let is_prose = matches!(read(text.as_bytes(), "txt"), Ok(Content::Paper(_)));
                prop_assert!(is_prose, "{}", text);
            }
        }

        #[test]
        fn pages_lose_no_word(text in "[a-zé. \n]{0,12000}") {
            prop_assert!(paginate(&text).join(" ").split_whitespace().eq(text.split_whitespace()));
        }
    }
}
