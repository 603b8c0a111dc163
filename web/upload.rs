//! Uploads, streamed to temporary files and then handed to the project.

use std::path::Path;

use axum::{
    Json, Router,
    extract::{
        DefaultBodyLimit, Multipart, Request,
        multipart::{Field, MultipartError},
    },
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::{Served, guard::text, visit::Visit};
use crate::{
    lab::{Command, Lab, Refusal, Reply, Upload},
    library::MAX_FILE_BYTES,
    runtime::blocking,
    scratch::Scratch,
    store::folder::safe_name,
};

/// Leaves room for multipart headers around a file of the largest size.
const MAX_REQUEST_BYTES: u64 = MAX_FILE_BYTES + 65_536;
const MAX_FILES: usize = 500;

type Rejection = (StatusCode, String);

pub fn routes() -> Router<Lab> {
    Router::new()
        .route("/api/v1/projects/{id}/papers", post(papers))
        .route("/api/v1/projects/{id}/data", post(data))
        .route_layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES as usize))
        .route_layer(middleware::from_fn(refuse_oversized))
}

/// Answers from the declared length, before any of the body is read.
async fn refuse_oversized(request: Request, next: Next) -> Response {
    let length = text(request.headers(), "content-length").and_then(|length| length.parse::<u64>().ok());
    if length.is_some_and(|length| length > MAX_REQUEST_BYTES) {
        return too_large().into_response();
    }
    next.run(request).await
}

async fn papers(visit: Visit, multipart: Multipart) -> Result<Served<Json<Reply>>, Rejection> {
    let (_folder, files) = receive(multipart).await?;
    let attach = async {
        let (to, replace) = (visit.query.optional("to")?, visit.query.has("replace"));
        visit.project.send(Command::Attach { files, to, replace }).await.map(Json)
    };
    Ok(attach.await)
}

async fn data(visit: Visit, multipart: Multipart) -> Result<Json<Vec<Value>>, Rejection> {
    let (_folder, files) = receive(multipart).await?;
    let mut answers = Vec::new();
    for file in files {
        let answer = visit.project.send(Command::AddData { file }).await;
        answers
            .push(answer.map_or_else(|refusal: Refusal| json!({"error": refusal.to_string()}), |reply| json!(reply)));
    }
    Ok(Json(answers))
}

/// The files last as long as the returned folder.
async fn receive(mut multipart: Multipart) -> Result<(Scratch, Vec<Upload>), Rejection> {
    let folder = blocking(Scratch::new).await.map_err(unwritable)?;
    let mut files = Vec::new();
    while let Some(field) = multipart.next_field().await.map_err(unreadable)? {
        if field.name() != Some("file") {
            continue;
        }
        if files.len() == MAX_FILES {
            return Err((StatusCode::PAYLOAD_TOO_LARGE, format!("Send at most {MAX_FILES} files at a time.")));
        }
        let name = safe_name(field.file_name().unwrap_or_default());
        let path = folder.path().join(files.len().to_string());
        save(field, &path).await?;
        files.push(Upload { path, name });
    }
    if files.is_empty() {
        return Err((StatusCode::BAD_REQUEST, "No file arrived. Send it as the multipart field `file`.".to_owned()));
    }
    Ok((folder, files))
}

async fn save(mut field: Field<'_>, path: &Path) -> Result<(), Rejection> {
    let mut file = tokio::fs::File::create(path).await.map_err(unwritable)?;
    while let Some(chunk) = field.chunk().await.map_err(unreadable)? {
        file.write_all(&chunk).await.map_err(unwritable)?;
    }
    file.flush().await.map_err(unwritable)
}

fn too_large() -> Rejection {
    (
        StatusCode::PAYLOAD_TOO_LARGE,
        "An upload may be at most 200 MB. Send a smaller file, or one at a time.".to_owned(),
    )
}

fn unreadable(error: MultipartError) -> Rejection {
    if error.status() == StatusCode::PAYLOAD_TOO_LARGE {
        return too_large();
    }
    (StatusCode::BAD_REQUEST, format!("The upload did not arrive whole ({}). Send it again.", error.body_text()))
}

fn unwritable(error: std::io::Error) -> Rejection {
    let message =
        format!("The upload could not be stored ({}). Free some space in the temporary folder.", error.kind());
    (StatusCode::INTERNAL_SERVER_ERROR, message)
}
