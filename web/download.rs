//! A project's files as bytes. Only PDFs and raster images keep their type, so HTML and SVG never run.

use std::fs::File;

use anyhow::Context;
use axum::{
    Router,
    body::Body,
    http::header,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use tokio_util::io::ReaderStream;

use super::{Served, fields::Fields, view::extension, visit::Visit};
use crate::{
    lab::{Command, Lab, Refusal},
    paper,
    runtime::blocking,
    store::folder::open_regular,
};

pub const PAPER: &str = "paper/main.pdf";
const PDF: &str = "application/pdf";

pub fn routes() -> Router<Lab> {
    Router::new()
        .route("/projects/{id}/paper.pdf", get(last_good_paper))
        .route("/projects/{id}/raw/{*item}", get(raw))
        .route("/projects/{id}/export", post(export))
}

async fn last_good_paper(visit: Visit) -> Served<Response> {
    let missing = |_| Refusal::NotFound("There is no PDF yet. Render the paper first.".to_owned());
    project_file(&visit, PAPER.to_owned()).await.map_err(missing)
}

async fn raw(visit: Visit) -> Served<Response> {
    project_file(&visit, visit.item.clone()).await
}

async fn project_file(visit: &Visit, path: String) -> Served<Response> {
    let kind = match extension(&path).as_str() {
        "pdf" => PDF,
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "txt" | "md" | "py" | "json" | "jsonl" | "log" | "tex" | "bib" | "csv" => "text/plain; charset=utf-8",
        _ => "application/octet-stream",
    };
    let folder = visit.project.folder().clone();
    let file = blocking(move || open_regular(&folder.resolve(&path).ok()?).ok()).await;
    Ok(stream(file.ok_or_else(|| visit.missing())?, kind))
}

async fn export(visit: Visit, form: Fields) -> Served<Response> {
    if !visit.state.paper_is_current() {
        visit.project.send(Command::Render { wait: true }).await?;
    }
    let (project, with_sources) = (visit.project.clone(), form.has("with_sources"));
    let archive = blocking(move || -> anyhow::Result<File> {
        let scratch = crate::scratch::Scratch::new().context("cannot make a temporary folder for the export")?;
        let path = scratch.path().join("export.zip");
        paper::export(project.folder(), &project.state(), &path, with_sources)?;
        // The open file outlives its folder.
        Ok(File::open(&path)?)
    });
    let disposition = format!("attachment; filename=\"{}.zip\"", visit.state.id);
    Ok(([(header::CONTENT_DISPOSITION, disposition)], stream(archive.await?, "application/zip")).into_response())
}

fn stream(file: File, kind: &'static str) -> Response {
    // Browsers' own PDF viewers do not start in a sandbox.
    let policy = if kind == PDF { "frame-ancestors 'self'" } else { "sandbox; default-src 'none'; img-src 'self'" };
    let body = Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 16));
    ([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, policy)], body).into_response()
}
