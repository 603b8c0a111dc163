//! The first page: the projects, and how to begin one.

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, extract::State, http::Uri, routing::get};

use super::needs::needs_count;
use crate::{
    lab::{Lab, Project, Refusal, STAGE_ESTIMATE},
    model,
    setup::Check,
    study::{
        record::{Budget, Status},
        state,
    },
    text::{clip, counted},
    web::{
        fields::Fields,
        view::{Action, Frame, Link, Markup, Row, Rows, base, blank_or, dollars, grouped},
    },
};

pub fn routes() -> Router<Lab> {
    Router::new().route("/", get(home))
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/home.html")]
struct HomePage {
    frame: Frame,
    has_model: bool,
    model_name: String,
    just_connected: Option<String>,
    missing: Vec<Check>,
    views: Vec<Link>,
    projects: Rows,
    nonce: String,
    budget: Budget,
    stage_tokens: u64,
    /// Empty when the model's price is unknown.
    stage_usd: String,
}

async fn home(State(lab): State<Lab>, uri: Uri) -> HomePage {
    let (listed, checks) = tokio::join!(lab.list(), lab.checks());
    let query = Fields::of_query(&uri);
    let wants_archive = query.has("archived");
    let shown = listed
        .into_iter()
        .filter(|(_, opened)| opened.as_ref().is_ok_and(|project| project.state().options.archived) == wants_archive);
    let empty = if wants_archive { "Nothing is archived." } else { "No projects yet. Create one, or run the example." };
    let model_name = blank_or(model::chosen(&lab.settings()));
    let price = lab.model(&state::State::default()).and_then(|model| model.pricing.price());
    let (input, output) = (STAGE_ESTIMATE.input_tokens, STAGE_ESTIMATE.output_tokens);
    HomePage {
        frame: Frame { is_live: true, ..Frame::still("Projects") },
        just_connected: lab.just_connected(),
        has_model: !model_name.is_empty(),
        missing: checks.into_iter().filter(|check| is_missing(check, &model_name)).collect(),
        model_name,
        views: Link::choices(&query, "archived", &[("", "Current"), ("yes", "Archived")]),
        projects: Rows::paged(&query, shown, empty, project_row),
        nonce: format!("{:032x}", fastrand::u128(..)),
        budget: Budget::default(),
        stage_tokens: input + output,
        stage_usd: blank_or(price.map(|price| (input as f64 * price.input + output as f64 * price.output) / 1e6)),
    }
}

/// That no model is chosen has a welcome of its own.
fn is_missing(check: &Check, model_name: &str) -> bool {
    check.required && !check.ok && (check.name != "model" || !model_name.is_empty())
}

fn project_row((id, opened): (String, Result<Project, Refusal>)) -> Row {
    let project = match opened {
        Ok(project) => project,
        Err(refusal) => {
            let (title, details) = (Markup::text(id).within("code"), vec![Markup::text(refusal)]);
            return Row { title, details, badge: Markup::badge("unavailable"), ..Row::default() };
        }
    };
    let state = project.state();
    let (base, budget, needs) = (base(&state), &state.options.budget, needs_count(&state));
    let summary = [
        format!("stage {} of {}", grouped(state.stage_count()), grouped(budget.max_stages)),
        counted(state.supported.len(), "supported claim"),
        counted(state.sources.len(), "source"),
        format!("{} of {}", dollars(state.spent.usd), dollars(budget.max_usd)),
    ];
    let mut about: Vec<Markup> = summary.into_iter().map(Markup::text).collect();
    about.extend(state.timeline.back().map(|entry| Markup::ago(entry.at)));
    about.extend(state.is_scripted().then(|| Markup::text("scripted example")));
    about.extend((needs > 0).then(|| Markup::text(format!("{} for you", counted(needs, "item"))).within("strong")));
    let is_running = state.status.status == Status::Running;
    let goes_on = is_running || state.status.transient;
    let doing = if is_running { project.heartbeat().doing } else { state.status.reason.clone() };
    let mut details = vec![Markup::text(&id).within("code")];
    details.extend((!doing.is_empty()).then(|| Markup::text(clip(&doing, 300))));
    let (name, label) = if state.options.archived { ("restore", "Restore") } else { ("archive", "Archive") };
    let unseen = Markup::unseen(&id, state.stage_count());
    Row {
        key: id.clone(),
        href: None,
        title: Markup::link(&base, clip(&state.title, 300)).within("strong").then(unseen),
        badge: Markup::status(&state.status),
        about,
        details,
        actions: (!goes_on).then(|| Action::new(&base, name, &id, label)).into_iter().collect(),
    }
}
