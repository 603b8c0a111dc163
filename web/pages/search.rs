//! Search across a project: its records by their words, and its library by ranked passage.

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, routing::get};
use regex::{Regex, RegexBuilder};

use super::stages::entry_row;
use crate::{
    lab::Lab,
    runtime::blocking,
    study::{
        record::*,
        state::{Entry, Stage, State},
    },
    text::clip,
    web::{
        view::{Frame, Markup, Prose, Row, Rows, rows},
        visit::Visit,
    },
};

const MAX_WORDS: usize = 8;
const MAX_PASSAGES: usize = 8;

pub fn routes() -> Router<Lab> {
    Router::new().route("/projects/{id}/search", get(search))
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/search.html")]
struct SearchPage {
    frame: Frame,
    query: String,
    records: Rows,
    passages: Rows,
}

enum Hit<'a> {
    Claim(&'a Claim),
    Block(&'a Block),
    Note(&'a Note),
    Source(&'a Source),
    Experiment(&'a Experiment),
    Hypothesis(&'a Hypothesis),
    Question(&'a Question),
    Request(&'a Request),
    /// The constitution, the plan, a skill or a prompt, by its path.
    File(&'a str),
    Stage(&'a Stage),
    Entry(&'a Entry),
}

async fn search(visit: Visit) -> SearchPage {
    blocking(move || page(&visit)).await
}

fn page(visit: &Visit) -> SearchPage {
    let (query, prose) = (clip(visit.query.text("q"), 300), Prose::new(&visit.state));
    let pattern = |word: &str| RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok();
    let words: Vec<Regex> = query.split_whitespace().take(MAX_WORDS).filter_map(pattern).collect();
    let has_all = |texts: &[&str]| words.iter().all(|word| texts.iter().any(|text| word.is_match(text)));
    let (hits, passages) = if words.is_empty() {
        (Vec::new(), Vec::new())
    } else {
        (hits(&visit.state, has_all), visit.project.source_texts().search(&visit.state, &query, MAX_PASSAGES))
    };
    let passage_row = |passage: &Passage| Row {
        title: Markup::text(clip(&passage.text, 1_200)).within("q"),
        about: vec![rows::passage_link(&prose, passage)],
        ..Row::default()
    };
    SearchPage {
        frame: Frame { is_live: false, ..Frame::of_project(visit, "", "Search") },
        records: Rows::paged(&visit.query, hits, "No record holds all of these words.", |hit| row(&prose, hit)),
        passages: Rows::all(passages.iter().map(passage_row), "No passage matches."),
        query,
    }
}

fn hits(state: &State, has_all: impl Fn(&[&str]) -> bool) -> Vec<Hit<'_>> {
    let mut hits = Vec::new();
    let claims = state.claims.values().filter(|it| has_all(&[&it.filled, &it.offer.text, &it.id.to_string()]));
    hits.extend(claims.map(|it| Hit::Claim(it)));
    hits.extend(state.manuscript().filter(|it| has_all(&[&it.content.as_written()])).map(|it| Hit::Block(it)));
    hits.extend(state.notes.values().filter(|it| has_all(&[&it.text, &it.passage.text])).map(|it| Hit::Note(it)));
    let sources = state.sources.values().filter(|it| {
        has_all(&[&it.record.title, &it.record.authors.join(" "), it.record.doi.as_deref().unwrap_or_default()])
    });
    hits.extend(sources.map(|it| Hit::Source(it)));
    let experiments = state
        .experiments
        .values()
        .filter(|it| has_all(&[&it.title, &it.design.plan, it.script.as_ref().map_or("", |script| &script.code)]));
    hits.extend(experiments.map(|it| Hit::Experiment(it)));
    hits.extend(state.hypotheses.values().filter(|it| has_all(&[&it.statement])).map(|it| Hit::Hypothesis(it)));
    hits.extend(state.questions.values().filter(|it| has_all(&[&it.text])).map(|it| Hit::Question(it)));
    hits.extend(state.requests.values().filter(|it| has_all(&[&it.title, &it.why])).map(|it| Hit::Request(it)));
    hits.extend(state.texts.iter().filter(|(_, text)| has_all(&[text])).map(|(path, _)| Hit::File(path)));
    let stages = state.stages.iter().rev().filter(|it| has_all(&[&it.record.summary, &it.record.assignment.task.text]));
    hits.extend(stages.map(|it| Hit::Stage(it)));
    let entries = state
        .timeline
        .iter()
        .rev()
        .filter(|it| it.kind != crate::study::state::EntryKind::Stage && has_all(&[&it.summary]));
    hits.extend(entries.map(|it| Hit::Entry(it)));
    hits
}

fn row(prose: &Prose, hit: Hit) -> Row {
    match hit {
        Hit::Claim(claim) => rows::claim(prose, claim),
        Hit::Block(block) => rows::block(prose, block),
        Hit::Note(note) => rows::note(prose, note),
        Hit::Source(source) => rows::source(prose, source),
        Hit::Experiment(experiment) => rows::experiment(prose, experiment),
        Hit::Hypothesis(hypothesis) => rows::hypothesis(prose, hypothesis),
        Hit::Question(question) => rows::question(prose, question),
        Hit::Request(request) => rows::request(prose, request),
        Hit::File(path) => Row { title: Markup::file(&prose.base, path, path), ..Row::default() },
        Hit::Stage(stage) => rows::stage(prose, stage),
        Hit::Entry(entry) => entry_row(entry),
    }
}
