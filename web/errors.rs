//! Handlers and extractors fail with a status and plain text. That becomes a page for browsers and JSON for the rest.

use askama::Template;
use askama_web::WebTemplate;
use axum::{
    Json,
    extract::Request,
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::{guard::text, view::Frame};
use crate::{lab::Refusal, text::clip};

const MAX_MESSAGE_BYTES: usize = 16_000;

/// On a refusal, the name of the form's field that it concerns.
#[derive(Clone, Copy)]
pub struct FieldAtFault(pub &'static str);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) | Self::Unready(_) => StatusCode::CONFLICT,
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, clip(&self.to_string(), MAX_MESSAGE_BYTES)).into_response()
    }
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/error.html")]
struct ErrorPage {
    frame: Frame,
    message: String,
}

pub fn wants_page(request: &Request) -> bool {
    let accepts_html = text(request.headers(), "accept").is_some_and(|accepted| accepted.contains("text/html"));
    accepts_html && !request.uri().path().starts_with("/api/")
}

pub async fn present(request: Request, next: Next) -> Response {
    let as_page = wants_page(&request);
    let response = next.run(request).await;
    let is_plain = text(response.headers(), "content-type").is_none_or(|kind| kind.starts_with("text/plain"));
    if response.status().as_u16() < 400 || !is_plain {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let title = parts.status.canonical_reason().unwrap_or("Error");
    let bytes = axum::body::to_bytes(body, 2 * MAX_MESSAGE_BYTES).await.unwrap_or_default();
    let message = if bytes.is_empty() { title.to_owned() } else { String::from_utf8_lossy(&bytes).into_owned() };
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    if as_page {
        (parts, ErrorPage { frame: Frame::still(title), message }).into_response()
    } else {
        let mut body = json!({"error": message});
        if let Some(FieldAtFault(field)) = parts.extensions.get() {
            body["field"] = json!(field);
        }
        (parts, Json(body)).into_response()
    }
}
