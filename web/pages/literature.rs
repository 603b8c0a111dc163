//! A search of the literature providers, whose hits can be added to a project.

use std::sync::Arc;

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, extract::State, http::Uri, routing::get};

use super::Choice;
use crate::{
    lab::{Lab, Refusal},
    library::{self, Purpose, Years},
    study::{
        record::{Reason, Record},
        state::State as Project,
    },
    text::clip,
    web::{
        Served,
        fields::Fields,
        view::{Action, Frame, Markup, Row, Rows, base, blank_or, encode, rows},
    },
};

const MAX_RESULTS: usize = 20;

pub fn routes() -> Router<Lab> {
    Router::new().route("/literature", get(literature))
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/literature.html")]
struct LiteraturePage {
    frame: Frame,
    query: String,
    from_year: String,
    to_year: String,
    projects: Vec<Choice>,
    results: Rows,
    troubles: Vec<Reason>,
}

async fn literature(State(lab): State<Lab>, uri: Uri) -> Served<LiteraturePage> {
    let fields = Fields::of_query(&uri);
    let (query, providers) = (clip(fields.text("q"), 500), lab.providers());
    let years = Years::new(fields.optional("from_year")?, fields.optional("to_year")?).map_err(Refusal::Invalid)?;
    let (empty, results, troubles) = if !providers.enabled() {
        ("The literature providers are switched off by WARRANT_LITERATURE.", Vec::new(), Vec::new())
    } else if query.is_empty() {
        ("Search the providers that the scout uses.", Vec::new(), providers.health())
    } else {
        let found = providers.search(&query, Purpose::Relevance, years, MAX_RESULTS).await;
        let empty = match providers.all_failed(&query, &found) {
            true => "No provider could answer, so nothing is known. See above, and try again.",
            false => "Nothing was found. Try fewer or broader words.",
        };
        (empty, found.results, found.errors)
    };
    let opened = lab.list().await.into_iter().filter_map(|(_, project)| project.ok());
    let projects: Vec<_> = opened.map(|project| project.state()).collect();
    let named = projects.iter().find(|state| state.id.to_string() == fields.text("project"));
    let chosen = named.or(projects.iter().max_by_key(|state| state.created));
    let choice = |state: &Arc<Project>| Choice {
        value: state.id.to_string(),
        label: clip(&state.title, 80),
        is_chosen: chosen.is_some_and(|chosen| chosen.id == state.id),
    };
    Ok(LiteraturePage {
        frame: Frame::still("Literature"),
        query,
        from_year: blank_or(years.from),
        to_year: blank_or(years.to),
        projects: projects.iter().map(choice).collect(),
        results: Rows::all(results.iter().map(|record| hit(record, chosen.map(AsRef::as_ref))), empty),
        troubles,
    })
}

fn hit(record: &Record, project: Option<&Project>) -> Row {
    let mut row = Row {
        title: Markup::text(clip(&record.title, 400)).within("strong"),
        badge: if record.retracted { Markup::badge("retracted") } else { Markup::default() },
        about: rows::citation(record),
        details: record.abstract_text.iter().map(|text| Markup::text(clip(text, 600))).collect(),
        ..Row::default()
    };
    let on_arxiv = |id: &String| Markup::link(&format!("https://arxiv.org/abs/{}", encode(id)), format!("arXiv:{id}"));
    row.about.extend(record.arxiv_id.as_ref().map(on_arxiv));
    let Some(state) = project else { return row };
    let base = base(state);
    if let Some(id) = library::find_source(state, record) {
        row.about.push(Markup::link(&format!("{base}/sources/{id}"), format!("in {} as {id}", clip(&state.title, 40))));
        return row;
    }
    let action = match record.doi.as_ref().or(record.arxiv_id.as_ref()) {
        Some(identifier) => Action::new(&base, "add", identifier, "Add to the project"),
        None => Action::new(&base, "add-title", &record.title, "Add to the project"),
    };
    row.actions.push(action.announcing("It is added, with its full text if that is open."));
    row
}
