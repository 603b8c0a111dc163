//! Steering: a note or a phase for the next stage, and the editors of the constitution and the plan.

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, routing::get};

use super::Choice;
use crate::{
    lab::{Lab, Refusal},
    runtime::blocking,
    study::{
        record::{Phase, Reason, Status},
        state::{checkpoint, constitution, plan},
    },
    text::{clip, decode, sha256},
    web::{
        Served,
        view::{Action, Frame, Link, Markup, words},
        visit::Visit,
    },
};

const MAX_EDITED_BYTES: usize = 64_000;

pub fn routes() -> Router<Lab> {
    Router::new()
        .route("/projects/{id}/steer", get(steer))
        .route("/projects/{id}/constitution", get(|visit: Visit| editor(visit, "Constitution", constitution::FILE)))
        .route("/projects/{id}/plan", get(|visit: Visit| editor(visit, "Plan", plan::FILE)))
}

fn views(base: &str, current: &str) -> Vec<Link> {
    let pages = [("steer", "Next stage"), ("constitution", "Constitution"), ("plan", "Plan")];
    pages.into_iter().map(|(path, label)| Link::new(format!("{base}/{path}"), label, label == current)).collect()
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/steer.html")]
struct SteerPage {
    frame: Frame,
    views: Vec<Link>,
    /// For a complete project, which has no next stage.
    reopen: Option<Action>,
    notes: Vec<String>,
    forced: Option<String>,
    phases: Vec<Choice>,
    checkpoint: Option<Markup>,
}

async fn steer(visit: Visit) -> SteerPage {
    let state = &visit.state;
    SteerPage {
        frame: Frame::of_project(&visit, "Steer", "Steer"),
        views: views(&visit.base, "Next stage"),
        reopen: (state.status.status == Status::Complete).then(|| Action::new(&visit.base, "reopen", "", "Reopen")),
        notes: state.user_notes.iter().take(20).map(|note| clip(note, 2_000)).collect(),
        forced: state.forced.map(|phase| words(phase.name())),
        phases: Phase::ALL.iter().map(|phase| Choice::new(phase.name(), state.forced == Some(*phase))).collect(),
        checkpoint: state.checkpoints.front().map(|_| Markup::markdown(&clip(state.text(checkpoint::FILE), 16_000))),
    }
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/editor.html")]
struct EditorPage {
    frame: Frame,
    views: Vec<Link>,
    path: &'static str,
    hint: &'static str,
    text: String,
    hash: String,
    saved: Markup,
    advice: Vec<Reason>,
}

/// Shows the file itself and not the ledger's snapshot, as another editor may have changed it since.
async fn editor(visit: Visit, title: &'static str, path: &'static str) -> Served<EditorPage> {
    let folder = visit.project.folder().clone();
    let bytes = blocking(move || folder.read(path).unwrap_or_default()).await;
    if bytes.len() > MAX_EDITED_BYTES {
        return Err(Refusal::Invalid(format!("{path} is too long to edit here. Open it in a text editor.")));
    }
    let text = decode(&bytes);
    let (hint, advice) = if path == constitution::FILE {
        (
            "Describe what done looks like, not the steps. Set status to open to reopen a closed project.",
            constitution::lint(&text),
        )
    } else {
        (
            "One task a line, as - [ ] (role) what to do. The next stage of that role takes the first open one.",
            Vec::new(),
        )
    };
    Ok(EditorPage {
        frame: Frame::of_project(&visit, "Steer", title),
        views: views(&visit.base, title),
        path,
        hint,
        hash: sha256(&bytes),
        saved: Markup::markdown(constitution::body(&text)),
        text,
        advice,
    })
}
