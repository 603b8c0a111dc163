//! The arXiv API, which answers in Atom.

use roxmltree::Node;

use super::{
    MAX_PAGES, Question, Years,
    client::{Client, Fault, Missing},
};
use crate::{
    library::{identity, terms},
    study::record::Record,
    text::{clip, join, one_line},
};

/// Every word must occur, so a long query would find nothing.
const MAX_WORDS: usize = 8;
const FOUNDED: i32 = 1991;

pub struct Feed {
    records: Vec<Record>,
    total: usize,
}

pub(super) async fn ask(client: &Client, question: Question<'_>, found: &mut Vec<Record>) -> Result<(), String> {
    let all_of = |field: &str, words: &str| {
        let telling = words.split(' ').filter(|word| !terms(word).is_empty());
        join(telling.take(MAX_WORDS).map(|word| format!("{field}:{word}")), " AND ")
    };
    let (parameter, value, limit) = match question {
        Question::Search(words, years, limit) => ("search_query", within(all_of("all", words), years), limit),
        Question::Title(title) => ("search_query", all_of("ti", title), 10),
        Question::Paper(paper) => ("id_list", paper.arxiv_id.clone().unwrap_or_default(), 1),
        Question::Related(..) => return Ok(()),
    };
    if value.is_empty() {
        return Ok(());
    }
    for _ in 0..MAX_PAGES {
        let (start, count) = (found.len().to_string(), (limit - found.len()).to_string());
        let query = [
            (parameter, value.as_str()),
            ("start", start.as_str()),
            ("max_results", count.as_str()),
            ("sortBy", "relevance"),
        ];
        let body = client.get("/api/query", &query, Missing::WrongAddress).await?;
        let Ok(feed) = parse(&body) else { break };
        found.extend(feed.records);
        if found.len() >= limit.min(feed.total) {
            break;
        }
    }
    Ok(())
}

/// Empty when nothing could match.
fn within(query: String, years: Years) -> String {
    let Some((from, to)) = years.span() else { return query };
    if query.is_empty() || to < FOUNDED {
        return String::new();
    }
    format!("{query} AND submittedDate:[{}01010000 TO {to}12312359]", from.max(FOUNDED))
}

pub fn parse(body: &str) -> Result<Feed, Fault> {
    let unreadable = || Fault::passing("sent a reply that cannot be read; try again later");
    let document = roxmltree::Document::parse(body).map_err(|_| unreadable())?;
    let feed = document.root_element();
    if feed.tag_name().name() != "feed" {
        return Err(unreadable());
    }
    if let Some(error) =
        children(feed, "entry").find(|entry| field(*entry, "id").is_some_and(|id| id.contains("/api/errors")))
    {
        return Err(Fault::Refused(format!("reported: {}", clip(&field(error, "summary").unwrap_or_default(), 200))));
    }
    let count = |name: &'static str| field(feed, name).and_then(|count| count.parse::<usize>().ok()).unwrap_or(0);
    let (records, total): (Vec<Record>, _) = (children(feed, "entry").map(record).collect(), count("totalResults"));
    if records.is_empty() && count("startIndex") < total {
        return Err(Fault::passing("sent an empty page before the end of its results; try again later"));
    }
    Ok(Feed { records, total })
}

fn children<'a, 'input>(node: Node<'a, 'input>, name: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

fn field(node: Node, name: &'static str) -> Option<String> {
    children(node, name).next()?.text().map(one_line)
}

fn record(entry: Node) -> Record {
    let pdf = children(entry, "link").find(|link| link.attribute("title") == Some("pdf"));
    Record {
        title: field(entry, "title").unwrap_or_default(),
        authors: children(entry, "author").filter_map(|author| field(author, "name")).collect(),
        year: field(entry, "published").as_deref().and_then(identity::year),
        venue: field(entry, "journal_ref"),
        doi: field(entry, "doi"),
        arxiv_id: field(entry, "id").and_then(|id| identity::arxiv_id(id.split_once("/abs/")?.1)),
        abstract_text: field(entry, "summary"),
        pdf_url: pdf.and_then(|link| link.attribute("href")).map(str::to_owned),
        ..Record::default()
    }
}
