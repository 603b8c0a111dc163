//! A model call, its reply and its charge.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{LeasedId, StageStart};

/// The model name of the example study's canned replies.
pub const REPLAY: &str = "replay";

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

    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// From OpenAI's way of counting, where the prompt includes its cached tokens.
    pub fn including_cache(prompt: u64, details: &Value, output: u64) -> Self {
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
    pub fn resendable_arguments(&self) -> Value {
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
    /// Why the server could not read the tool call that the model wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unparsed: Option<String>,
    /// What the protocol must resend unchanged, such as signed thinking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub echo: Option<Value>,
}

impl Reply {
    /// Each protocol keeps its echo under its own key, so that a change of model never resends another's.
    pub fn echoed(&self, protocol: &str) -> &Value {
        self.echo.as_ref().map_or(&Value::Null, |echo| &echo[protocol])
    }

    pub fn size(&self) -> usize {
        let calls: usize = self.calls.iter().map(|call| call.id.len() + call.name.len() + call.arguments.len()).sum();
        self.text.len() + self.reasoning.len() + calls
    }

    /// Providers refuse an empty turn in the history.
    pub fn text_or_placeholder(&self) -> &str {
        if self.text.trim().is_empty() { "(no reply)" } else { &self.text }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelCall {
    /// None for an audit that the user asked for.
    pub stage: Option<u32>,
    pub model: String,
    /// The hash of the request, by which a recorded reply is reused.
    pub request: String,
    pub usage: Usage,
    /// None when the price is unknown.
    pub usd: Option<f64>,
    pub reply: Option<Reply>,
    pub error: Option<String>,
    /// No usage was reported, so it is charged at its reservation.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_reservation: bool,
    /// The model has no known price, so `usd` rests on an assumed one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub assumed_price: bool,
    /// The in-flight marker that named it.
    pub marker: u32,
    /// On the first call of a stage that runs beside others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<StageStart>,
    /// The IDs that such a stage has taken so far, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leased: Vec<LeasedId>,
}

impl ModelCall {
    pub fn is_at_reservation(&self) -> bool {
        // Format 1 has no flag, and charges a failed call nothing else.
        self.at_reservation || (self.error.is_some() && self.usage.total() > 0)
    }
}
