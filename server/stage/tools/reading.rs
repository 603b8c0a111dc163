//! The deep-reader's tools.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Tool, stated};
use crate::{
    evidence, library,
    stage::work::Work,
    study::record::*,
    text::{clip, counted, join, likeness},
};

/// The most that one reading returns, in bytes.
const LONGEST_READING: usize = 24_000;
const SHORTEST_READING: usize = 600;
const MAX_NOTES: usize = 40;
const MAX_WANTS: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct ReadSource {
    source: SourceId,
    /// Leave out to go on where reading stopped
    page: Option<u32>,
    /// Also see the page as a picture
    #[serde(default)]
    picture: bool,
    /// Read this table alone, such as 2 for T2
    table: Option<usize>,
}

fn show_table(source: SourceId, number: usize, table: &library::Table, room: usize) -> String {
    let (text, input) = (table.as_text(number), library::table_input(source, number));
    let cut =
        if text.len() > room { format!("\n(Cut short. Read table {number} alone for more.)\n") } else { String::new() };
    let usage = format!(
        "To cite a cell, quote `T{number} | its row's first cells | its column's heading`. As an experiment's input it is {input}."
    );
    format!("[{source}, table] {}{cut}({usage})\n", clip(&text, room))
}

impl Tool for ReadSource {
    const NAME: &str = "read_source";
    const PURPOSE: &str = "Read a source from a page on, as far as there is room.";

    fn run(self, work: &mut Work) -> Answer {
        let (id, source) = (self.source, work.source(self.source)?.clone());
        if source.text().is_none() {
            let summary = source.record.abstract_text.as_deref().unwrap_or("(none)");
            return Ok(format!("{id} has no full text; ask the scout for it. Its abstract: {summary}"));
        }
        // Part of the room is kept for the notes that follow.
        let mut room = (work.room * 2 / 3).min(LONGEST_READING);
        if room < SHORTEST_READING {
            return Err("There is no room to read more. Take your notes, then yield.".to_owned());
        }
        let pages = work.context.source_texts.pages(&source).map_err(|error| work.explain(error))?;
        let tables = work.context.source_texts.details(&source).map_err(|error| work.explain(error))?.tables;
        if let Some(number) = self.table.filter(|number| *number > 0) {
            let table = tables.get(number - 1).ok_or(format!("{id} has {}.", counted(tables.len(), "table")))?;
            return Ok(show_table(id, number, table, room));
        }
        let first = self
            .page
            .filter(|page| *page > 0)
            .or(source.first_unread_page())
            .ok_or(format!("All of {id} has been read. Name a page to read it again."))?;
        if first as usize > pages.len() {
            return Err(format!("{id} has {} pages.", pages.len()));
        }
        let mut text = String::new();
        for (page, whole) in (1..).zip(pages.iter()).skip(first as usize - 1) {
            let start = source
                .bookmark
                .filter(|(marked, _)| *marked == page)
                .map_or(0, |(_, at)| whole.floor_char_boundary(at));
            let rest = &whole[start..];
            if rest.len() > room && page > first {
                break;
            }
            let cut = rest.floor_char_boundary(room);
            let length = if cut == rest.len() {
                cut
            } else {
                rest[..cut].rfind(". ").filter(|at| *at > cut / 2).map_or(cut, |at| at + 1)
            };
            let stopped_at = (length < rest.len()).then_some(start + length);
            let part = if start > 0 || stopped_at.is_some() { ", in part" } else { "" };
            text += &format!("[{id}, page {page} of {}{part}]\n{}\n", pages.len(), &rest[..length]);
            work.draft.push(Change::Read { source: id, page, stopped_at });
            room = room.saturating_sub(length + 40);
            if stopped_at.is_some() {
                break;
            }
            for (number, table) in (1..).zip(&tables).filter(|(_, table)| table.page == page) {
                let shown = show_table(id, number, table, room);
                room = room.saturating_sub(shown.len());
                text += &shown;
            }
        }
        if self.picture && work.model.sees_images() {
            work.image = work.wait(library::page_image(work.context.recorder.folder(), &source, first))?.ok();
        }
        let left = work
            .source(id)?
            .first_unread_page()
            .map_or("Every page has been read.".to_owned(), |page| format!("Page {page} is next."));
        Ok(format!("{text}[{left}]"))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchLibrary {
    query: String,
}

impl Tool for SearchLibrary {
    const NAME: &str = "search_library";
    const PURPOSE: &str = "Find passages in the project's sources.";

    fn run(self, work: &mut Work) -> Answer {
        let passages = work.context.source_texts.search(&work.draft.state, &self.query, (work.room / 2000).clamp(2, 8));
        let lines = passages.iter().map(|passage| {
            format!("[{}, {}] {}", passage.source, passage.place(), crate::text::one_line(&passage.text))
        });
        Ok(if passages.is_empty() { "No passage matches.".to_owned() } else { join(lines, "\n\n") })
    }
}

#[derive(Deserialize, JsonSchema)]
struct Noted {
    source: SourceId,
    /// The source's exact words
    quote: String,
    /// What it means for the question
    note: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct TakeNotes {
    notes: Vec<Noted>,
}

impl Noted {
    fn take(self, work: &mut Work) -> Answer {
        let passage = work
            .gate()
            .passage(&Quote { source: self.source, quote: self.quote })
            .map_err(|reason| format!("Refused: {reason}"))?;
        if work.draft.state.seen.contains(&likeness(&passage.text)) {
            return Err("That passage has a note already.".to_owned());
        }
        let (text, id) = (stated(&self.note, "note")?, work.draft.new_id(|state| &state.notes));
        let answer = format!("{id} taken, {}.", passage.place());
        work.draft.push(Change::Note(Note { id, text, passage, stage: work.number }));
        Ok(answer)
    }
}

impl Tool for TakeNotes {
    const NAME: &str = "take_notes";
    const PURPOSE: &str = "Keep passages that matter. Each quote is checked against its source.";

    fn run(self, work: &mut Work) -> Answer {
        if self.notes.len() > MAX_NOTES {
            return Err(format!("Nothing was taken. Send at most {MAX_NOTES} notes in one call."));
        }
        let answers: Vec<Answer> = self.notes.into_iter().map(|noted| noted.take(work)).collect();
        let text = join(answers.iter().map(|(Ok(line) | Err(line))| line), "\n");
        if answers.iter().all(Result::is_ok) { Ok(text) } else { Err(text) }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CorrectRecord {
    source: SourceId,
    title: Option<String>,
    authors: Option<Vec<String>>,
    year: Option<i32>,
    /// The journal
    venue: Option<String>,
    volume: Option<String>,
}

impl Tool for CorrectRecord {
    const NAME: &str = "correct_record";
    const PURPOSE: &str = "Mend a source's record with what its first page prints.";

    fn run(self, work: &mut Work) -> Answer {
        let (id, source) = (self.source, work.source(self.source)?.clone());
        let known = &source.record;
        let mut record = known.clone();
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        record.title = given(self.title).unwrap_or(record.title);
        record.authors = self.authors.filter(|names| !names.is_empty()).unwrap_or(record.authors);
        record.year = self.year.filter(|year| *year != 0).or(record.year);
        (record.venue, record.volume) = (given(self.venue).or(record.venue), given(self.volume).or(record.volume));
        if record == *known {
            return Err("The record says that already.".to_owned());
        }
        if !library::is_known_from_its_file(known) || known.origins.iter().any(|origin| origin == "user") {
            return Err("A catalogue or the user gave that record, so only the user can change it.".to_owned());
        }
        let pages = work.context.source_texts.pages(&source).map_err(|error| work.explain(error))?;
        // A repository's cover sheet may come first.
        let unseen = pages.iter().take(2).map(|page| library::not_on_page(known, &record, page)).min_by_key(Vec::len);
        if let Some(unseen) = unseen.filter(|unseen| !unseen.is_empty()) {
            return Err(format!(
                "Nothing was changed. The first page does not print: {}.",
                clip(&join(unseen, "; "), 400)
            ));
        }
        work.draft
            .push(Change::Corrected { source: id, record: Box::new(library::corrected(known, record, "reader")?) });
        evidence::recheck_source(&mut work.draft, &work.context.source_texts, id);
        Ok("Corrected.".to_owned())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SeePage {
    source: SourceId,
    page: u32,
}

impl Tool for SeePage {
    const NAME: &str = "see_page";
    const PURPOSE: &str = "See a passage's page as a picture, to check a sign, a unit or a table's headings.";

    fn run(self, work: &mut Work) -> Answer {
        let picture =
            work.wait(library::page_image(work.context.recorder.folder(), work.source(self.source)?, self.page))?;
        work.image = Some(picture.map_err(|error| work.explain(error))?);
        Ok(format!("This is page {} of {}.", self.page, self.source))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct AskScout {
    want: String,
}

impl Tool for AskScout {
    const NAME: &str = "ask_scout";
    const PURPOSE: &str = "Have the scout find a paper that you need.";

    fn run(self, work: &mut Work) -> Answer {
        let (want, wants) = (clip(&stated(&self.want, "want")?, 400), &work.draft.state.wants);
        if wants.len() >= MAX_WANTS || wants.contains(&want) {
            return Err("The scout has enough to do.".to_owned());
        }
        work.draft.push(Change::Want(Some(want)));
        Ok("The scout will look.".to_owned())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SetAside {
    source: SourceId,
}

impl Tool for SetAside {
    const NAME: &str = "set_aside";
    const PURPOSE: &str = "Leave the rest of a source unread. The paper says how much was read.";

    fn run(self, work: &mut Work) -> Answer {
        work.source(self.source)?;
        work.draft.push(Change::SetAside(self.source));
        Ok("Set aside.".to_owned())
    }
}
