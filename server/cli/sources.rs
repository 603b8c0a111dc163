//! The command line's view of one source: its record, its tables and its marks.

use anyhow::Result;
use serde_json::json;

use super::output::{Output, say};
use crate::{
    lab::{Command, Project},
    library,
    runtime::blocking,
    study::record::{Source, SourceId},
    text::join,
};

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Correction {
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[arg(long, allow_hyphen_values = true, value_parser = year)]
    year: Option<Year>,
    /// The journal
    #[arg(long)]
    venue: Option<String>,
    #[arg(long)]
    volume: Option<String>,
    #[arg(long)]
    pages: Option<String>,
    #[arg(long)]
    doi: Option<String>,
    /// Once for each author, in order
    #[arg(long)]
    author: Vec<String>,
}

/// None clears it.
#[derive(Clone)]
struct Year(Option<i32>);

fn year(text: &str) -> Result<Year, std::num::ParseIntError> {
    Some(text).filter(|text| !text.is_empty()).map(str::parse).transpose().map(Year)
}

impl Correction {
    pub fn command(self, source: &Source) -> Command {
        let mut record = Box::new(source.record.clone());
        record.title = self.title.unwrap_or(record.title);
        record.year = self.year.map_or(record.year, |year| year.0);
        record.venue = self.venue.or(record.venue);
        record.volume = self.volume.or(record.volume);
        record.page_range = self.pages.or(record.page_range);
        record.doi = self.doi.or(record.doi);
        if !self.author.is_empty() {
            record.authors = self.author;
        }
        Command::CorrectSource { source: source.id, record, based_on: Some(source.record.hash()) }
    }
}

pub async fn tables(project: &Project, id: SourceId) -> Result<Output> {
    let tables = project.tables(id).await?;
    let text = match &tables[..] {
        [] if library::has_old_reading(&*project.source(id)?) => {
            format!("{id} was read without its tables. `warrant reread` finds them.")
        }
        [] => format!("No table was found in {id}."),
        _ => join((1..).zip(&tables).map(|(number, table)| table.as_text(number)), "\n"),
    };
    Ok(Output::done(json!(tables), text))
}

pub async fn marks(project: &Project, id: SourceId) -> Result<Output> {
    let (source, source_texts) = (project.source(id)?, project.source_texts().clone());
    if library::has_old_reading(&source) {
        say(&format!("The shapes of the characters of {id} have not been checked. `warrant reread` does that."));
    }
    let marks = blocking(move || library::marks_in_context(&source_texts, &source)).await?;
    let lines = marks.iter().map(|found| {
        let mark = &found.mark;
        format!("page {}, offset {}: {} {}", mark.page, mark.offset, found.context, mark.explanation())
    });
    let text = if marks.is_empty() { format!("{id} has no marked character.") } else { join(lines, "\n") };
    Ok(Output::done(json!(marks), text))
}
