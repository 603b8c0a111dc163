//! The library: its sources and its requests.

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, routing::get};

use crate::{
    lab::Lab,
    study::record::*,
    web::{
        view::{Frame, Link, Prose, Rows, rows},
        visit::Visit,
    },
};

const VIEWS: [(&str, &str); 3] = [("", "All"), ("full", "With full text"), ("relevant", "Relevant")];
const MAX_REQUESTS: usize = 15;

pub fn routes() -> Router<Lab> {
    Router::new().route("/projects/{id}/sources", get(list))
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/sources.html")]
struct SourcesPage {
    frame: Frame,
    project: ProjectId,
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
        project: state.id.clone(),
        views: Link::choices(&visit.query, "view", &VIEWS),
        rows: Rows::paged(&visit.query, sources, empty, |source| rows::source(&prose, source)),
        requests: Rows::all(requests, "No request is open."),
    }
}
