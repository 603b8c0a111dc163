//! Ollama drops the oldest messages of a prompt that overflows, and does not say so. This refuses to send one.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::Value;

use super::{
    Failure, Trouble,
    exchange::{items, string},
    http::Endpoint,
};
use crate::text::join;

const BYTES_PER_TOKEN: usize = 4;
const UNASKED: u64 = 0;

pub struct Window {
    configured: u32,
    /// What the server really gives the model, known once it is loaded.
    served: AtomicU64,
}

impl Window {
    pub fn new(configured: u32) -> Self {
        Self { configured, served: AtomicU64::new(UNASKED) }
    }

    pub fn admit(&self, body: &Value) -> Result<(), Failure> {
        let tokens = ((text_bytes(&body["messages"]) + text_bytes(&body["tools"])) / BYTES_PER_TOKEN) as u64;
        let configured = self.configured;
        if tokens > u64::from(configured) {
            let message = format!("the prompt of about {tokens} tokens overflows the context window of {configured}");
            return Err(Failure::new(Trouble::ContextTooLong, message));
        }
        let served = self.served.load(Relaxed);
        if served == UNASKED || tokens <= served {
            return Ok(());
        }
        // The user may mend the server before resuming.
        self.served.store(UNASKED, Relaxed);
        let message = format!(
            "Ollama gives this model only {served} tokens of context; restart it with \
             OLLAMA_CONTEXT_LENGTH={configured}, or set WARRANT_MODEL_CONTEXT={served}"
        );
        Err(Failure::new(Trouble::Rejected, message))
    }

    /// Asks the server once, after a reply has loaded the model.
    pub async fn learn(&self, endpoint: &Endpoint, model: &str) {
        if self.served.load(Relaxed) == UNASKED {
            let served = served_window(endpoint, model).await;
            self.served.store(served.unwrap_or(u64::MAX), Relaxed);
        }
    }
}

async fn served_window(endpoint: &Endpoint, model: &str) -> Option<u64> {
    let loaded = endpoint.get(&endpoint.below_base("../api/ps")).await.ok()?;
    let entry = items(&loaded["models"]).iter().find(|entry| is_named(string(&entry["name"]), model))?;
    entry["context_length"].as_u64().filter(|tokens| *tokens > 0)
}

pub fn require_pulled(model: &str, listed: &[String]) -> Result<(), String> {
    if listed.iter().any(|name| is_named(name, model)) {
        return Ok(());
    }
    let others = if listed.is_empty() { "none".to_owned() } else { join(listed.iter().take(12), ", ") };
    Err(format!("Ollama has no model {model} (it has {others}); run `ollama pull {model}`"))
}

fn is_named(listed: &str, model: &str) -> bool {
    listed.trim_end_matches(":latest").eq_ignore_ascii_case(model.trim_end_matches(":latest"))
}

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(list) => list.iter().map(text_bytes).sum(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| *name != "image_url")
            .map(|(name, field)| name.len() + text_bytes(field))
            .sum(),
        _ => 0,
    }
}
