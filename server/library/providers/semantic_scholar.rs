//! The Semantic Scholar graph API.

use serde_json::Value;

use super::{
    MAX_PAGES, PAGE_SIZE, Question, Years,
    client::{Client, Missing},
    escaped, items, text, year,
};
use crate::study::record::Record;

const PAPERS: &str = "/graph/v1/paper";
const FIELDS: &str = "title,abstract,authors,year,venue,journal,externalIds,citationCount,openAccessPdf";

pub(super) async fn ask(client: &Client, question: Question<'_>, found: &mut Vec<Record>) -> Result<(), String> {
    match question {
        Question::Search(words, years, limit) => {
            list(client, &format!("{PAPERS}/search"), Some(words), years, limit, found).await?;
        }
        Question::Title(title) => {
            let (path, query) = (format!("{PAPERS}/search/match"), [("query", title), ("fields", FIELDS)]);
            let reply = client.json(&path, &query, Missing::NoSuchPaper).await?;
            found.extend(items(&reply["data"]).iter().map(record));
        }
        Question::Paper(paper) => {
            found.push(record(&client.json(&path_of(paper), &[("fields", FIELDS)], Missing::NoSuchPaper).await?));
        }
        Question::Related(paper, direction, limit) => {
            list(client, &format!("{}/{direction}", path_of(paper)), None, Years::default(), limit, found).await?;
        }
    }
    Ok(())
}

fn path_of(paper: &Record) -> String {
    match &paper.doi {
        Some(doi) => format!("{PAPERS}/DOI:{}", escaped(doi)),
        None => format!("{PAPERS}/ARXIV:{}", escaped(paper.arxiv_id.as_deref().unwrap_or_default())),
    }
}

/// Pages through the hits for `words`, or through a paper's references or citations.
async fn list(
    client: &Client,
    path: &str,
    words: Option<&str>,
    years: Years,
    limit: usize,
    found: &mut Vec<Record>,
) -> Result<(), String> {
    let missing = if words.is_some() { Missing::WrongAddress } else { Missing::NoSuchPaper };
    let range = year_range(years);
    let mut offset = 0;
    for _ in 0..MAX_PAGES {
        let (from, count) = (offset.to_string(), (limit - found.len()).min(PAGE_SIZE).to_string());
        let mut query = vec![("fields", FIELDS), ("offset", from.as_str()), ("limit", count.as_str())];
        query.extend(words.map(|words| ("query", words)));
        query.extend(range.as_deref().map(|range| ("year", range)));
        let reply = client.json(path, &query, missing).await?;
        if words.is_none() && reply.get("data").is_some_and(Value::is_null) {
            return Err("has this list, but the publisher withholds it; read the paper itself".to_owned());
        }
        for item in items(&reply["data"]) {
            found.push(record(item.get("citedPaper").or(item.get("citingPaper")).unwrap_or(item)));
        }
        match reply["next"].as_u64() {
            Some(next) if next > offset && found.len() < limit => offset = next,
            _ => break,
        }
    }
    Ok(())
}

fn year_range(years: Years) -> Option<String> {
    match (years.from, years.to) {
        (None, None) => None,
        (Some(from), None) => Some(format!("{from}-")),
        (None, Some(to)) => Some(format!("-{to}")),
        (Some(from), Some(to)) => Some(format!("{from}-{to}")),
    }
}

fn record(paper: &Value) -> Record {
    Record {
        title: text(&paper["title"]).unwrap_or_default(),
        authors: items(&paper["authors"]).iter().filter_map(|author| text(&author["name"])).collect(),
        year: year(&paper["year"]),
        venue: text(&paper["journal"]["name"]).or_else(|| text(&paper["venue"])),
        volume: text(&paper["journal"]["volume"]).filter(|volume| !volume.starts_with("abs/")),
        page_range: text(&paper["journal"]["pages"]),
        doi: text(&paper["externalIds"]["DOI"]),
        arxiv_id: text(&paper["externalIds"]["ArXiv"]),
        abstract_text: text(&paper["abstract"]),
        pdf_url: text(&paper["openAccessPdf"]["url"]),
        pmcid: text(&paper["externalIds"]["PubMedCentral"]),
        citations: paper["citationCount"].as_u64(),
        ..Record::default()
    }
}
