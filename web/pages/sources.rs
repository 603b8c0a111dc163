//! The library: sources and requests, and each source page by page.

use std::sync::Arc;

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, routing::get};

use super::{Choice, lines};
use crate::{
    lab::Lab,
    runtime::blocking,
    study::record::*,
    text::{clip, join},
    web::{
        Served,
        view::{Facts, Frame, Link, Markup, Pager, Prose, Rows, blank_or, encode, extension, rows},
        visit::Visit,
    },
};

const VIEWS: [(&str, &str); 3] = [("", "All"), ("full", "With full text"), ("relevant", "Relevant")];
const MAX_REQUESTS: usize = 15;
const MAX_PAGE_BYTES: usize = 30_000;

pub fn routes() -> Router<Lab> {
    Router::new().route("/projects/{id}/sources", get(list)).route("/projects/{id}/sources/{item}", get(show))
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/sources.html")]
struct SourcesPage {
    frame: Frame,
    views: Vec<Link>,
    rows: Rows,
    requests: Rows,
}

async fn list(visit: Visit) -> SourcesPage {
    let (state, prose) = (&visit.state, Prose::new(&visit.state));
    let sources = state.sources.values().rev().filter(|source| match visit.query.text("view") {
        "full" => source.text().is_some(),
        "relevant" => source.score.is_some_and(|score| score >= RELEVANT),
        _ => true,
    });
    let requests = state.open_requests().rev().take(MAX_REQUESTS).map(|request| rows::request(&prose, request));
    let empty = "No such sources yet. Upload papers, or start the project and let the scout search.";
    SourcesPage {
        frame: Frame::of_project(&visit, "Sources", "Sources"),
        views: Link::choices(&visit.query, "view", &VIEWS),
        rows: Rows::paged(&visit.query, sources, empty, |source| rows::source(&prose, source)),
        requests: Rows::all(requests, "No request is open."),
    }
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/source.html")]
struct SourcePage {
    frame: Frame,
    source: Arc<Source>,
    facts: Facts,
    summary: Option<Markup>,
    viewer: Option<Markup>,
    page: usize,
    page_text: Option<Markup>,
    pager: Pager,
    notes: Rows,
    authors: String,
    inputs: Vec<Input>,
    requests: Vec<Choice>,
}

struct Input {
    name: &'static str,
    label: &'static str,
    value: String,
}

async fn show(visit: Visit) -> Served<SourcePage> {
    let source = visit.find(&visit.state.sources)?;
    let pager = Pager::new(&visit.query, source.pages() as usize, 1);
    let (source_texts, read) = (visit.project.source_texts().clone(), source.clone());
    let pages = blocking(move || read.text().is_some().then(|| source_texts.pages(&read))).await;
    let (prose, record, quote) = (Prose::new(&visit.state), &source.record, visit.query.text("quote"));
    let page = pager.skip + 1;
    let page_text = pages.map(|pages| match pages {
        Ok(pages) => Markup::highlighted(&clip(pages.get(page - 1).map_or("", String::as_str), MAX_PAGE_BYTES), quote),
        Err(error) => Markup::text(format!("The text cannot be read: {error}")),
    });
    let notes = visit
        .state
        .notes
        .values()
        .filter(|note| (note.passage.source, note.passage.page as usize) == (source.id, page));
    let input = |name: &'static str, label: &'static str, value: String| Input { name, label, value };
    let wanted = visit.state.open_requests().rev().filter(|request| request.kind == Wanted::Paper).take(100);
    let choice = |request: &Arc<Request>| Choice {
        value: request.id.to_string(),
        label: format!("{}: {}", request.id, clip(&request.title, 120)),
        is_chosen: false,
    };
    Ok(SourcePage {
        frame: Frame::of_project(&visit, "Sources", format!("Source {}", source.id)),
        facts: facts(&visit.base, &source),
        summary: record.abstract_text.as_ref().map(|text| Markup::highlighted(&clip(text, 8_000), quote)),
        viewer: viewer(&visit.base, &source, page as u32, quote),
        page,
        page_text,
        pager,
        notes: Rows::all(notes.take(15).map(|note| rows::note(&prose, note)), "No notes were taken on this page."),
        authors: lines(&record.authors),
        inputs: vec![
            input("title", "Title", record.title.clone()),
            input("year", "Year", blank_or(record.year)),
            input("venue", "Journal or venue", blank_or(record.venue.as_ref())),
            input("volume", "Volume", blank_or(record.volume.as_ref())),
            input("page_range", "Pages", blank_or(record.page_range.as_ref())),
            input("doi", "DOI", blank_or(record.doi.as_ref())),
        ],
        requests: wanted.map(choice).collect(),
        source: source.clone(),
    })
}

fn facts(base: &str, source: &Source) -> Facts {
    let (record, mut facts) = (&source.record, Facts::default());
    facts.text("Authors", clip(&join(&record.authors, ", "), 1_000));
    facts.text("Published", format!("{} {}", blank_or(record.venue.as_ref()), blank_or(record.year)).trim());
    facts.add("DOI", record.doi.as_deref().map(Markup::doi).unwrap_or_default());
    let arxiv = record.arxiv_id.as_ref().map(|id| Markup::link(&format!("https://arxiv.org/abs/{}", encode(id)), id));
    facts.add("arXiv", arxiv.unwrap_or_default());
    facts.text("Known from", record.origins.join(", "));
    facts.text("Read", source.reading());
    facts.text("Relevance", blank_or(source.score.map(|score| format!("{score}/5. {}", source.score_reason))));
    if let Some(document) = &source.document {
        facts.add("File", Markup::file(base, &document.file.path, document.file.name()));
        facts.text("Warning", blank_or(document.warning.as_ref()));
    }
    facts
}

/// The source's PDF at `page`, if it has one. Page 0 is the abstract in its record.
pub fn viewer(base: &str, source: &Source, page: u32, quote: &str) -> Option<Markup> {
    let path = &source.document.as_ref()?.file.path;
    let (url, label) = (format!("{base}/raw/{}", encode(path)), format!("{}, page {page}", source.id));
    (page > 0 && extension(path) == "pdf").then(|| Markup::pdf(&url, &label, page, &clip(quote, 4_000)))
}
