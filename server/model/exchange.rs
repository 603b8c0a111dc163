//! What is sent to a model and what comes back, in no provider's format.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::controller::Role;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Input tokens that were neither read from the cache nor written to it.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }

    pub(super) fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// From OpenAI's way of counting, where the prompt includes its cached tokens.
    pub(super) fn including_cache(prompt: u64, details: &Value, output: u64) -> Self {
        let cache_read = details["cached_tokens"].as_u64().unwrap_or(0).min(prompt);
        let cache_write = details["cache_write_tokens"].as_u64().unwrap_or(0).min(prompt - cache_read);
        Self { input: prompt - cache_read - cache_write, cache_read, cache_write, output }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text as the model sent it, which may be invalid.
    pub arguments: String,
}

impl ToolCall {
    /// The arguments for the history. Providers refuse a history with malformed ones, so those become `{}`.
    pub(super) fn resendable_arguments(&self) -> Value {
        Value::Object(serde_json::from_str(&self.arguments).unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// What the protocol must resend unchanged, such as signed thinking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub echo: Option<Value>,
}

impl Reply {
    /// Each protocol keeps its echo under its own key, so that a change of model never resends another's.
    pub(super) fn echoed(&self, protocol: &str) -> &Value {
        self.echo.as_ref().map_or(&Value::Null, |echo| &echo[protocol])
    }

    pub(super) fn size(&self) -> usize {
        let calls: usize = self.calls.iter().map(|call| call.id.len() + call.name.len() + call.arguments.len()).sum();
        self.text.len() + self.reasoning.len() + calls
    }

    /// Providers refuse an empty turn in the history.
    pub(super) fn text_or_placeholder(&self) -> &str {
        if self.text.trim().is_empty() { "(no reply)" } else { &self.text }
    }
}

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
