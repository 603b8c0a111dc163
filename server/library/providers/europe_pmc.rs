//! The Europe PMC REST API. Every question is a query to its one search.

use serde_json::Value;

use super::{
    Direction, Question,
    client::{Client, Fault, Missing},
    escaped, items, text,
};
use crate::{
    library::{identity, terms},
    study::record::Record,
    text::{clip, join, one_line},
};

const REST: &str = "/europepmc/webservices/rest";
/// Every word must occur, so a long query would find nothing.
const MAX_WORDS: usize = 12;

pub(super) async fn ask(client: &Client, question: Question<'_>, found: &mut Vec<Record>) -> Result<(), String> {
    let works = match question {
        Question::Search(words, years, limit) => {
            let mut query = all_of("", words);
            if let Some((from, to)) = years.span()
                && !query.is_empty()
            {
                query = format!("{query} AND PUB_YEAR:[{from} TO {to}]");
            }
            search(client, &query, None, limit).await?
        }
        Question::Title(title) => search(client, &all_of("TITLE:", title), None, 10).await?,
        Question::Paper(paper) => vec![work(client, paper).await?],
        Question::Related(paper, direction, limit) => {
            let known = work(client, paper).await?;
            let (Some(id), Some(source)) = (text(&known["id"]), text(&known["source"])) else { return Ok(()) };
            let relation = if direction == Direction::References { "REFFED_BY" } else { "CITES" };
            let query = format!("{relation}:{id}_{}", source.to_lowercase());
            search(client, &query, Some("CITED desc"), limit).await?
        }
    };
    found.extend(works.iter().map(record));
    Ok(())
}

pub(super) fn jats_address(client: &Client, pmcid: &str) -> String {
    client.address(&format!("{REST}/{}/fullTextXML", escaped(pmcid))).to_string()
}

/// Both a refusal and a reply with nothing in it arrive with status 200.
pub(super) fn check(body: &str) -> Result<(), Fault> {
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    if let Some(message) = text(&reply["errMsg"]) {
        return Err(Fault::Refused(format!("reported: {}", clip(&one_line(&message), 200))));
    }
    if !reply["resultList"].is_object() && reply["hitCount"].as_u64() != Some(0) {
        return Err(Fault::passing("sent a reply that cannot be read; try again later"));
    }
    Ok(())
}

fn all_of(field: &str, words: &str) -> String {
    let telling = words.split(' ').filter(|word| !terms(word).is_empty() && !["and", "or", "not"].contains(word));
    join(telling.take(MAX_WORDS).map(|word| format!("{field}{word}")), " AND ")
}

/// One page holds 1,000 works, which is more than is ever asked for.
async fn search(client: &Client, query: &str, sort: Option<&str>, limit: usize) -> Result<Vec<Value>, String> {
    if query.is_empty() {
        return Ok(Vec::new());
    }
    let (path, size) = (format!("{REST}/search"), limit.to_string());
    let mut parameters =
        vec![("query", query), ("format", "json"), ("resultType", "core"), ("pageSize", size.as_str())];
    parameters.extend(sort.map(|sort| ("sort", sort)));
    let reply = client.json(&path, &parameters, Missing::WrongAddress).await?;
    Ok(items(&reply["resultList"]["result"]).to_vec())
}

/// Null when there is no such paper.
async fn work(client: &Client, paper: &Record) -> Result<Value, String> {
    let Some(doi) = &paper.doi else { return Ok(Value::Null) };
    let query = format!("DOI:\"{}\"", doi.replace(['\\', '"'], ""));
    let works = search(client, &query, None, 5).await?;
    Ok(works.into_iter().find(|work| work["doi"].as_str().and_then(identity::doi) == paper.doi).unwrap_or_default())
}

fn record(work: &Value) -> Record {
    let title = text(&work["title"]).unwrap_or_default();
    let issue = &work["journalInfo"];
    let mut pdfs = open_pdfs(work).into_iter();
    let pdf_url = pdfs.next();
    Record {
        // PubMed ends every title with a full stop.
        title: title.strip_suffix('.').unwrap_or(title.as_str()).to_owned(),
        authors: items(&work["authorList"]["author"]).iter().filter_map(author).collect(),
        year: work["pubYear"].as_str().and_then(identity::year),
        venue: text(&issue["journal"]["title"]).or_else(|| text(&work["bookOrReportDetails"]["publisher"])),
        volume: text(&issue["volume"]),
        page_range: text(&work["pageInfo"]),
        doi: text(&work["doi"]),
        abstract_text: text(&work["abstractText"]),
        pdf_url,
        open_copies: pdfs.collect(),
        pmcid: text(&work["pmcid"]),
        citations: work["citedByCount"].as_u64(),
        retracted: is_retracted(work),
        ..Record::default()
    }
}

/// `fullName` has the family name first, so it is the last resort.
fn author(entry: &Value) -> Option<String> {
    let Some(family) = text(&entry["lastName"]) else {
        return text(&entry["collectiveName"]).or_else(|| text(&entry["fullName"]));
    };
    let given = text(&entry["firstName"]).or_else(|| text(&entry["initials"]));
    Some(join(given.into_iter().chain([family]), " "))
}

/// OA stands for open access and F for free to read. The other links need a subscription.
fn open_pdfs(work: &Value) -> Vec<String> {
    let mut urls = Vec::new();
    for link in items(&work["fullTextUrlList"]["fullTextUrl"]) {
        if link["documentStyle"] == "pdf" && matches!(link["availabilityCode"].as_str(), Some("OA" | "F")) {
            urls.extend(text(&link["url"]));
        }
    }
    urls
}

/// "Retraction of Publication" and "Retraction of" would mark the notice.
fn is_retracted(work: &Value) -> bool {
    let kinds = items(&work["pubTypeList"]["pubType"]);
    let notices = items(&work["commentCorrectionList"]["commentCorrection"]);
    kinds.iter().any(|kind| kind.as_str() == Some("Retracted Publication"))
        || notices.iter().any(|notice| notice["type"] == "Retraction in")
}
