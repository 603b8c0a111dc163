//! The Crossref REST API.

use serde_json::Value;

use super::{
    Direction, Question, Years,
    client::{Client, Missing},
    escaped, items, text, year,
};
use crate::{library::identity, study::record::Record, text::join};

pub(super) async fn ask(client: &Client, question: Question<'_>, found: &mut Vec<Record>) -> Result<(), String> {
    match question {
        Question::Search(words, years, limit) => found.extend(search(client, words, years, limit).await?),
        Question::Title(title) => found.extend(search(client, title, Years::default(), 5).await?),
        Question::Paper(paper) => found.push(record(&work(client, paper).await?)),
        Question::Related(paper, Direction::References, limit) => {
            let work = work(client, paper).await?;
            found.extend(items(&work["reference"]).iter().filter_map(reference).take(limit));
        }
        Question::Related(_, Direction::Citations, _) => {}
    }
    Ok(())
}

/// One page holds 1,000 works, which is more than is ever asked for.
async fn search(client: &Client, words: &str, years: Years, limit: usize) -> Result<Vec<Record>, String> {
    let rows = limit.to_string();
    let filter = years.date_filter("from-pub-date", "until-pub-date");
    let mut query = vec![("query.bibliographic", words), ("rows", rows.as_str())];
    query.extend(filter.as_deref().map(|filter| ("filter", filter)));
    let reply = client.json("/works", &query, Missing::WrongAddress).await?;
    // Figures, data supplements and referees' reports have DOIs and the titles of their papers.
    let is_paper = |work: &&Value| !matches!(work["type"].as_str(), Some("component" | "peer-review" | "grant"));
    Ok(items(&reply["message"]["items"]).iter().filter(is_paper).map(record).collect())
}

async fn work(client: &Client, paper: &Record) -> Result<Value, String> {
    let Some(doi) = &paper.doi else { return Ok(Value::Null) };
    Ok(client.json(&format!("/works/{}", escaped(doi)), &[], Missing::NoSuchPaper).await?["message"].clone())
}

fn record(work: &Value) -> Record {
    let name =
        |author: &Value| join(["given", "family", "name"].into_iter().filter_map(|part| text(&author[part])), " ");
    let mut title = text(&work["title"][0]).unwrap_or_default();
    if let Some(subtitle) =
        text(&work["subtitle"][0]).filter(|subtitle| !title.is_empty() && !title.contains(subtitle.as_str()))
    {
        title = format!("{title}: {subtitle}");
    }
    let is_open = items(&work["license"])
        .iter()
        .any(|licence| text(&licence["URL"]).is_some_and(|url| url.contains("creativecommons.org")));
    let pdf = items(&work["link"]).iter().find(|link| is_open && link["content-type"] == "application/pdf");
    Record {
        title,
        authors: items(&work["author"]).iter().map(name).collect(),
        year: year(&work["issued"]["date-parts"][0][0]),
        venue: text(&work["container-title"][0]),
        volume: text(&work["volume"]),
        page_range: text(&work["page"]).or_else(|| text(&work["article-number"])),
        doi: text(&work["DOI"]),
        abstract_text: text(&work["abstract"]),
        pdf_url: pdf.and_then(|link| text(&link["URL"])),
        citations: work["is-referenced-by-count"].as_u64(),
        // `update-to` would mark the notice, and corrections share this list.
        retracted: items(&work["updated-by"]).iter().any(|update| update["type"] == "retraction"),
        ..Record::default()
    }
}

/// A cited work as the citing publisher deposited it. Its one author is left out, so that a full list can be merged in.
fn reference(cited: &Value) -> Option<Record> {
    Some(Record {
        title: text(&cited["article-title"])?,
        doi: Some(text(&cited["DOI"])?),
        year: cited["year"].as_str().and_then(identity::year),
        venue: text(&cited["journal-title"]),
        volume: text(&cited["volume"]),
        ..Record::default()
    })
}
