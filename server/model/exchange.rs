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
}

/// What may differ between two calls with the same request.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    /// The most tokens of the reply, thinking included.
    pub max_output: u32,
    /// None leaves it to the provider.
    pub effort: Option<String>,
    /// Ask for a summary of the thinking, where a protocol has that.
    pub wants_summary: bool,
}

/// What a server tells of a model, for free.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The names of its models, if it lists any.
    pub listed: Option<Vec<String>>,
    pub context: Option<u32>,
    pub output: Option<u32>,
    pub price: Option<super::price::Price>,
    pub sees_images: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub reply: Reply,
    pub usage: Option<Usage>,
    /// The cost, when the provider states one.
    pub usd: Option<f64>,
    /// The provider refused it before any work, so no usage is no charge.
    pub is_free: bool,
    /// What the server would not accept, and is from now on left out.
    pub concessions: Vec<String>,
}

/// The text of a JSON string, and nothing for any other value.
pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A positive count of tokens.
pub(super) fn tokens(value: &Value) -> Option<u32> {
    value.as_u64().filter(|count| *count > 0).map(|count| u32::try_from(count).unwrap_or(u32::MAX))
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
