//! The characters of a text that were corrected or are doubtful, and the user's word on them.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::{
    Details, SourceTexts,
    pdf::{Mark, Reading},
};
use crate::{
    study::record::{Document, Source},
    text::one_line,
};

/// Room for a sign, a unit or a fraction.
const MAX_CONFIRMED_CHARACTERS: usize = 24;
const CONTEXT_BYTES: usize = 40;
const UNREAD: &str = "\u{fffd}";

/// The marks of a page in order, with one for every character that could not be read.
pub fn marks_of_page(details: &Details, page: u32, text: &str) -> Vec<Mark> {
    let mut marks: Vec<Mark> = details.marks.iter().filter(|mark| mark.page == page).cloned().collect();
    let unread = text.match_indices(UNREAD).map(|(offset, _)| Mark { page, offset, doubtful: true, ..Mark::default() });
    marks.extend(unread);
    marks.sort_by_key(|mark| mark.offset);
    marks.dedup_by_key(|mark| mark.offset);
    marks.retain(|mark| text.get(mark.span()).is_some());
    marks
}

impl Mark {
    /// What it covers in its page's text.
    pub fn span(&self) -> Range<usize> {
        self.offset..self.offset + if self.doubtful { UNREAD.len() } else { self.read.len() }
    }

    pub fn explanation(&self) -> String {
        match (self.doubtful, self.read.as_str(), self.claimed.as_str()) {
            _ if self.by_user => "You confirmed it.".to_owned(),
            (true, "", _) => "It could not be read.".to_owned(),
            (true, guess, _) => format!("It is doubtful, and may be {guess}."),
            (false, read, "") => format!("It is read as {read} by its shape; its font gives it no name."),
            (false, read, claimed) => format!("It is read as {read} by its shape; its font calls it {claimed}."),
        }
    }

    /// The whole words before and after it.
    pub fn neighbours<'a>(&self, text: &'a str) -> (&'a str, &'a str) {
        let Range { start, end } = self.span();
        let lead = &text[text.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES))..start];
        let rest = &text[end..text.floor_char_boundary(end + CONTEXT_BYTES)];
        let lead = lead.split_once(char::is_whitespace).filter(|_| lead.len() < start).map_or(lead, |(_, whole)| whole);
        let is_cut = end + rest.len() < text.len();
        (lead, rest.rsplit_once(char::is_whitespace).filter(|_| is_cut).map_or(rest, |(whole, _)| whole))
    }

    fn context(&self, text: &str) -> String {
        let (lead, rest) = self.neighbours(text);
        one_line(&[lead, &text[self.span()], rest].concat())
    }
}

#[derive(Serialize)]
pub struct MarkInContext {
    #[serde(flatten)]
    pub mark: Mark,
    pub context: String,
}

/// Blocks.
pub fn marks_in_context(texts: &SourceTexts, source: &Source) -> Result<Vec<MarkInContext>> {
    let (pages, details, mut found) = (texts.pages(source)?, texts.details(source)?, Vec::new());
    for (page, text) in (1..).zip(pages.iter()) {
        let marks = marks_of_page(&details, page, text).into_iter();
        found.extend(marks.map(|mark| MarkInContext { context: mark.context(text), mark }));
    }
    Ok(found)
}

/// The source's reading with `shown` in place of the marked character at `offset` of `page`. Blocks.
pub fn with_confirmation(
    texts: &SourceTexts,
    source: &Source,
    page: u32,
    offset: usize,
    shown: &str,
) -> Result<Reading> {
    if shown.chars().count() > MAX_CONFIRMED_CHARACTERS || shown.contains(char::is_control) || shown.contains(UNREAD) {
        bail!("give what the page shows in that place, in at most {MAX_CONFIRMED_CHARACTERS} characters on one line");
    }
    let (mut pages, mut details) = (Vec::clone(&*texts.pages(source)?), texts.details(source)?);
    let unmarked = || format!("{} has no marked character at offset {offset} of page {page}", source.id);
    let text = pages.get_mut((page as usize).wrapping_sub(1)).with_context(unmarked)?;
    let mark =
        marks_of_page(&details, page, text).into_iter().find(|mark| mark.offset == offset).with_context(unmarked)?;
    let span = mark.span();

    let lead = text[..span.start].rsplit(char::is_whitespace).next().unwrap_or_default();
    let rest = text[span.end..].split(char::is_whitespace).next().unwrap_or_default();
    let (old_word, new_word) = (format!("{lead}{}{rest}", &text[span.clone()]), format!("{lead}{shown}{rest}"));
    // A cell does not know its place in the text, so it follows only where the word is the page's only one.
    if text.matches(&old_word).count() == 1 {
        let tables = details.tables.iter_mut().filter(|table| table.page == page);
        for cell in tables.flat_map(|table| table.rows.iter_mut().flatten()) {
            *cell = cell.replace(&old_word, &new_word);
        }
    }
    text.replace_range(span.clone(), shown);

    details.marks.retain(|other| (other.page, other.offset) != (page, offset));
    for later in details.marks.iter_mut().filter(|other| other.page == page && other.offset > offset) {
        later.offset = later.offset + shown.len() - span.len();
    }
    details.marks.push(Mark { read: shown.to_owned(), doubtful: false, by_user: true, ..mark });
    let Document { printed: record, ocr, warning, .. } = source.document.clone().unwrap_or_default();
    Ok(Reading { pages, record, ocr, warning, marks: details.marks, tables: details.tables, ..Reading::default() })
}
