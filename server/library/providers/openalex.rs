//! The OpenAlex API.

use serde_json::Value;

use super::{
    Direction, MAX_PAGES, PAGE_SIZE, Question,
    client::{Client, Missing},
    escaped, items, text, year,
};
use crate::{
    library::identity,
    study::record::Record,
    text::{join, pattern},
};

const FIELDS: &str = "id,doi,title,publication_year,authorships,primary_location,best_oa_location,biblio,\
    cited_by_count,is_retracted,abstract_inverted_index";

pub(super) async fn ask(client: &Client, question: Question<'_>, found: &mut Vec<Record>) -> Result<(), String> {
    match question {
        Question::Search(words, years, limit) => {
            let filter = years.date_filter("from_publication_date", "to_publication_date");
            let mut criteria = vec![("search", words)];
            criteria.extend(filter.as_deref().map(|filter| ("filter", filter)));
            list(client, &criteria, limit, found).await
        }
        Question::Title(title) => {
            list(client, &[("filter", format!("title.search:{title}").as_str())], 10, found).await
        }
        Question::Paper(paper) => {
            found.push(record(&work(client, paper).await?));
            Ok(())
        }
        Question::Related(paper, direction, limit) => {
            let Some(url) = text(&work(client, paper).await?["id"]) else { return Ok(()) };
            let relation = if direction == Direction::References { "cited_by" } else { "cites" };
            let filter = format!("{relation}:{}", url.rsplit('/').next().unwrap_or_default());
            list(client, &[("filter", filter.as_str()), ("sort", "cited_by_count:desc")], limit, found).await
        }
    }
}

async fn work(client: &Client, paper: &Record) -> Result<Value, String> {
    let on_arxiv = || format!("10.48550/arxiv.{}", paper.arxiv_id.as_deref().unwrap_or_default());
    let path = format!("/works/doi:{}", escaped(&paper.doi.clone().unwrap_or_else(on_arxiv)));
    // A work can have dozens of locations, so they are asked for one work at a time, which costs no budget.
    let fields = format!("{FIELDS},locations");
    client.json(&path, &[("select", fields.as_str())], Missing::NoSuchPaper).await
}

async fn list(client: &Client, criteria: &[(&str, &str)], limit: usize, found: &mut Vec<Record>) -> Result<(), String> {
    let size = limit.min(PAGE_SIZE);
    for page in 1..=MAX_PAGES {
        let (page, per_page) = (page.to_string(), size.to_string());
        let mut query = vec![("select", FIELDS), ("per_page", per_page.as_str()), ("page", page.as_str())];
        query.extend_from_slice(criteria);
        let reply = client.json("/works", &query, Missing::WrongAddress).await?;
        let works = items(&reply["results"]);
        found.extend(works.iter().map(record));
        if works.len() < size || found.len() >= limit {
            break;
        }
    }
    Ok(())
}

fn record(work: &Value) -> Record {
    let (biblio, open) = (&work["biblio"], &work["best_oa_location"]);
    let mut pages: Vec<String> = [&biblio["first_page"], &biblio["last_page"]].into_iter().filter_map(text).collect();
    pages.dedup();
    let locations = items(&work["locations"]);
    let open_locations = locations.iter().filter(|location| location["is_oa"] == true);
    Record {
        title: text(&work["title"]).unwrap_or_default(),
        authors: items(&work["authorships"])
            .iter()
            .filter_map(|entry| text(&entry["author"]["display_name"]))
            .collect(),
        year: year(&work["publication_year"]),
        venue: text(&work["primary_location"]["source"]["display_name"]),
        volume: text(&biblio["volume"]),
        page_range: Some(pages.join("-")),
        doi: text(&work["doi"]),
        arxiv_id: open["landing_page_url"].as_str().and_then(identity::arxiv_id),
        abstract_text: restore_abstract(&work["abstract_inverted_index"]),
        pdf_url: text(&open["pdf_url"]),
        open_copies: open_locations.filter_map(|location| text(&location["pdf_url"])).collect(),
        pmcid: locations.iter().chain([open]).find_map(pmcid),
        citations: work["cited_by_count"].as_u64(),
        retracted: work["is_retracted"].as_bool().unwrap_or(false),
        ..Record::default()
    }
}

fn pmcid(location: &Value) -> Option<String> {
    let in_archive =
        pattern!(r"(?i)^https?://[a-z.]*(?:ncbi\.nlm\.nih\.gov|europepmc\.org)/(?:pmc/)?articles/(?:pmc)?([0-9]+)");
    let found = in_archive.captures(location["landing_page_url"].as_str()?)?;
    Some(found[1].to_owned())
}

fn restore_abstract(positions_by_word: &Value) -> Option<String> {
    let mut placed: Vec<(u64, &str)> = Vec::new();
    for (word, positions) in positions_by_word.as_object()? {
        placed.extend(items(positions).iter().filter_map(Value::as_u64).map(|position| (position, word.as_str())));
    }
    placed.sort_unstable();
    Some(join(placed.into_iter().map(|(_, word)| word), " "))
}
