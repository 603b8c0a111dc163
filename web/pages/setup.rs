//! The Lab's own pages: the model and the machine, and a search of the literature providers.

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, extract::State, http::Uri, routing::get};

use crate::{
    lab::Lab,
    library::Purpose,
    model,
    setup::Check,
    study::{
        record::{Reason, Record},
        state,
    },
    text::clip,
    web::{
        fields::Fields,
        view::{Frame, Markup, Row, Rows, blank_or, dollars, rows},
    },
};

const MAX_RESULTS: usize = 20;

pub fn routes() -> Router<Lab> {
    Router::new().route("/setup", get(setup)).route("/literature", get(literature))
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/setup.html")]
struct SetupPage {
    frame: Frame,
    model_name: String,
    price: String,
    /// The connection as it is set, so that changing one part keeps the rest.
    url: String,
    context: String,
    set_price: String,
    has_key: bool,
    detected: Vec<String>,
    checks: Rows,
    troubles: Vec<Reason>,
}

async fn setup(State(lab): State<Lab>) -> SetupPage {
    let settings = lab.settings();
    let (checks, detected) = tokio::join!(lab.checks(), model::detect(&settings));
    let price = match lab.model(&state::State::default()).and_then(|model| model.price()) {
        Some((input, output)) => format!("{} in and {} out per million tokens.", dollars(input), dollars(output)),
        None => "Its price is unknown, so only the token cap limits what a project spends.".to_owned(),
    };
    SetupPage {
        frame: Frame::still("Setup"),
        model_name: blank_or(model::chosen(&settings)),
        price,
        // Such an address may hold a secret.
        url: blank_or(settings.get("MODEL_URL").filter(|url| !url.contains(['@', '?']))),
        context: blank_or(settings.get("MODEL_CONTEXT")),
        set_price: blank_or(settings.get("MODEL_PRICE")),
        has_key: settings.get("MODEL_KEY").is_some(),
        detected,
        checks: Rows::all(checks.into_iter().map(check_row), "Nothing was checked."),
        troubles: lab.providers().health(),
    }
}

fn check_row(check: Check) -> Row {
    let standing = match (check.ok, check.required) {
        (true, _) => "ready",
        (false, true) => "missing",
        (false, false) => "optional",
    };
    let title = Markup::text(format!("{}: ", check.name)).within("strong").then(Markup::text(check.detail));
    let details = check.fix.iter().map(|fix| Markup::message(fix)).collect();
    Row { title, details, badge: Markup::badge(standing), ..Row::default() }
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/literature.html")]
struct LiteraturePage {
    frame: Frame,
    query: String,
    results: Rows,
    troubles: Vec<Reason>,
}

async fn literature(State(lab): State<Lab>, uri: Uri) -> LiteraturePage {
    let query = clip(Fields::of_query(&uri).text("q"), 500);
    let (empty, results, troubles) = if !lab.providers().enabled() {
        ("The literature providers are switched off by WARRANT_LITERATURE.", Vec::new(), Vec::new())
    } else if query.is_empty() {
        ("Search the providers that the scout uses.", Vec::new(), lab.providers().health())
    } else {
        let found = lab.providers().search(&query, Purpose::Relevance, MAX_RESULTS).await;
        ("Nothing was found. Try fewer or broader words.", found.results, found.errors)
    };
    let results = Rows::all(results.iter().map(record_row), empty);
    LiteraturePage { frame: Frame::still("Literature"), query, results, troubles }
}

fn record_row(record: &Record) -> Row {
    Row {
        title: Markup::text(clip(&record.title, 400)).within("strong"),
        badge: if record.retracted { Markup::badge("retracted") } else { Markup::default() },
        about: rows::citation(record),
        details: record.abstract_text.iter().map(|text| Markup::text(clip(text, 600))).collect(),
        ..Row::default()
    }
}
