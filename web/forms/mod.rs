//! What the pages' forms post to. A project's forms all carry its exact ID in their path.

mod commands;
mod options;
mod reports;

use axum::{Router, extract::State, response::Redirect, routing::post};

use super::{Served, fields::Fields, view::base, visit::Visit};
use crate::{
    lab::{Command, Lab, NewProject, Refusal},
    text::join,
};

pub fn routes() -> Router<Lab> {
    Router::new()
        .route("/projects", post(create))
        .route("/demo", post(demo))
        .route("/model", post(connect_model))
        .route("/projects/{id}/actions/{item}", post(act))
        .route("/projects/{id}/verify", post(reports::verify))
        .route("/projects/{id}/lint", post(reports::lint))
}

async fn create(State(lab): State<Lab>, form: Fields) -> Served<Redirect> {
    let new = NewProject {
        title: form.required("title")?,
        question: form.filled("question"),
        min_stages: form.optional("min_stages")?,
        max_stages: form.optional("max_stages")?,
        max_usd: form.optional("max_usd")?,
        max_tokens: form.optional("max_tokens")?,
        stall_limit: form.optional("stall_limit")?,
        form: form.filled("nonce"),
    };
    let project = lab.create(new).await?;
    Ok(Redirect::to(&base(&project.state())))
}

async fn demo(State(lab): State<Lab>) -> Served<Redirect> {
    let project = lab.create_demo().await?;
    project.send(Command::Start).await?;
    Ok(Redirect::to(&base(&project.state())))
}

async fn connect_model(State(lab): State<Lab>, form: Fields) -> Served<Redirect> {
    let [model, url, key, context, price] = ["model", "url", "key", "context", "price"].map(|name| form.text(name));
    lab.connect_model(model, url, key, context, price).await?;
    Ok(Redirect::to("/"))
}

async fn act(visit: Visit, form: Fields) -> Served<Redirect> {
    let command = commands::read(&visit, &form)?;
    let collection = match command {
        Command::Claim { .. } => Some("claims"),
        Command::Write { .. } => Some("blocks"),
        Command::Experiment { .. } => Some("experiments"),
        _ => None,
    };
    let answer = visit.project.send(command).await?;
    let Some(collection) = collection else { return Ok(Redirect::to(&visit.base)) };
    let reasons = answer["reasons"].as_array().into_iter().flatten().filter_map(|reason| reason["message"].as_str());
    // Refused words stay in their form, where the author can mend them.
    let refusal = match answer["id"].as_str() {
        None => "The design was refused.".to_owned(),
        Some(id) if answer["status"] == "rejected" => format!("The gate refused {id}."),
        Some(id) => return Ok(Redirect::to(&format!("{}/{collection}/{id}", visit.base))),
    };
    Err(Refusal::Invalid(format!("{refusal}\n{}", join(reasons, "\n"))))
}
