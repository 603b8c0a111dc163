//! Reads PDFs. `child` parses one into `glyphs`, which become `lines`, and from those the text, title and imprint.
//! On the way, `shapes` corrects the characters that fonts misname, and `tables` finds cells.

mod blocks;
mod child;
mod flow;
mod glyphs;
mod imprint;
mod journal;
mod lines;
mod numbering;
mod ocr;
mod picture;
mod process;
mod shapes;
pub mod tables;
mod title;

use anyhow::{Result, anyhow, bail};
pub use child::child_main;
pub use lines::superscript;
pub use picture::{page_image, picture_of};
use serde::{Deserialize, Serialize};

use crate::{runtime::blocking, study::record::Record};

/// The text of a file, and what the file says of itself.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    pub pages: Vec<String>,
    pub record: Record,
    /// What else could be the title.
    pub other_titles: Vec<String>,
    pub ocr: bool,
    pub warning: Option<String>,
    /// Most pages are pictures.
    pub scanned: bool,
    /// The fonts do not tell which characters they draw.
    pub garbled: bool,
    pub marks: Vec<Mark>,
    pub tables: Vec<tables::Table>,
}

/// A character that is corrected by its shape, or doubtful. The text has U+FFFD in place of a doubtful one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// From 1.
    pub page: u32,
    /// In bytes, into the page's text.
    pub offset: usize,
    /// What the font calls it. Empty if the font does not say.
    pub claimed: String,
    /// What the text has. For a doubtful character it is the best guess, and empty if there is none.
    pub read: String,
    pub doubtful: bool,
    /// The user has said what the page shows.
    #[serde(default)]
    pub by_user: bool,
}

impl Mark {
    fn of(amendment: shapes::Amendment, page: u32, offset: usize) -> Self {
        let spelled = |character: char| {
            let mut text = String::new();
            glyphs::push_plain(&mut text, character);
            text.replace(glyphs::UNKNOWN, "")
        };
        let doubtful = amendment.doubtful;
        Self {
            page,
            offset,
            claimed: spelled(amendment.claimed),
            read: spelled(amendment.read),
            doubtful,
            by_user: false,
        }
    }
}

impl Reading {
    fn of(pages: &[lines::Page], stated_title: &str, stated_authors: &str) -> Self {
        let title = title::find(pages, stated_title);
        let record = imprint::record(pages, &title, stated_authors);
        let other_titles = title.readings.into_iter().skip(1).collect();
        let (pages, marks) = flow::page_texts(pages);
        Self { pages, record, other_titles, marks, ..Self::default() }
    }

    pub fn letter_count(&self) -> usize {
        self.pages.iter().flat_map(|page| page.chars()).filter(|c| c.is_alphanumeric()).count()
    }
}

pub fn has_header(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(1024)].windows(5).any(|window| window == b"%PDF-")
}

/// The parser reads half a file without complaint, so the end marker is checked here.
pub fn is_truncated(bytes: &[u8]) -> bool {
    let end = bytes.windows(5).rposition(|window| window == b"%%EOF");
    end.is_none_or(|end| bytes[end..].windows(6).any(|window| window == b" 0 obj"))
}

/// An error continues a sentence that begins with the file's name.
pub async fn read(bytes: &[u8]) -> Result<Reading> {
    let answer = process::output(&mut process::own_child()?, bytes)
        .await
        .map_err(|error| anyhow!("could not be read: the PDF reader {error}; print it to a new PDF and attach that"))?;
    let answer = blocking(move || serde_json::from_slice::<Result<Reading, String>>(&answer)).await?;
    let mut reading = answer.map_err(anyhow::Error::msg)?;
    if !reading.scanned && !reading.garbled {
        return Ok(reading);
    }
    let known = if reading.garbled { 0 } else { reading.letter_count() };
    let recognised = ocr::read(bytes, reading.pages.len()).await;
    let ocr_ran = recognised.is_ok();
    let obstacle = match recognised {
        Ok(recognised) if recognised.letter_count() > 2 * known => return Ok(recognised),
        Ok(_) if known > 0 => return Ok(reading),
        Ok(_) => "OCR found no text in it".to_owned(),
        Err(error) => error.to_string(),
    };
    if reading.garbled {
        bail!(
            "has text that cannot be decoded, and {obstacle}; attach another copy, or set up OCR and attach it again"
        );
    }
    let extent = if known == 0 { "a scan with no text" } else { "mostly a scan" };
    let remedy =
        if ocr_ran { "Attach a copy with text." } else { "Attach it again with OCR set up, or a copy with text." };
    reading.warning = Some(format!("It is {extent}, and {obstacle}. {remedy}"));
    Ok(reading)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_cut_short_is_noticed_even_after_an_early_end_marker() {
        assert!(is_truncated(b"%PDF-1.4 1 0 obj"));
        assert!(is_truncated(b"%PDF-1.4 %%EOF\n7 0 obj <<"));
        assert!(!is_truncated(b"%PDF-1.4 1 0 obj endobj %%EOF\r\n\0\0"));
    }
}
