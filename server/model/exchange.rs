//! What is sent to a model and what comes back, in no provider's format.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::Value;

use crate::study::record::{Reply, Role, Usage};

#[derive(Clone, Debug, Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// An object schema without `$ref`.
    pub schema: Value,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolResult {
    pub id: String,
    pub text: String,
    pub is_error: bool,
    /// A PNG file.
    pub image: Option<Vec<u8>>,
}

impl ToolResult {
    pub(super) fn image_base64(&self) -> Option<String> {
        self.image.as_ref().map(|png| BASE64_STANDARD.encode(png))
    }

    pub(super) fn image_url(&self) -> Option<String> {
        self.image_base64().map(|data| format!("data:image/png;base64,{data}"))
    }

    /// For protocols that have no error flag.
    pub(super) fn labelled_text(&self) -> String {
        if self.is_error { format!("Error: {}", self.text) } else { self.text.clone() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub enum Message {
    User(String),
    Assistant(Reply),
    /// One for every call of the reply before, because providers refuse a call that was left unanswered.
    Results(Vec<ToolResult>),
}

#[derive(Clone, Debug, Serialize)]
pub struct Request {
    pub role: Role,
    pub system: String,
    pub tools: Arc<[Tool]>,
    pub messages: Vec<Message>,
    pub max_output: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub reply: Reply,
    pub usage: Option<Usage>,
    /// The cost, when the provider states one.
    pub usd: Option<f64>,
}

/// The text of a JSON string, and nothing for any other value.
pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a JSON array, and none for any other value.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Extends a streamed string field of an object.
pub(super) fn append(object: &mut Value, field: &str, more: &str) {
    let Some(object) = object.as_object_mut() else { return };
    match object.entry(field).or_insert(Value::Null) {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}
