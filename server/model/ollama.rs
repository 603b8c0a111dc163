//! Ollama drops the oldest messages of a prompt that overflows, and does not say so. This refuses to send one.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::Value;

use super::{
    Failure, Trouble,
    exchange::{items, string},
    http::Endpoint,
};

const BYTES_PER_TOKEN: usize = 4;
const UNASKED: u64 = 0;
const UNTOLD: u64 = u64::MAX;

pub struct Window {
    assumed: u32,
    /// What the server really gives the model, known once it is loaded.
    served: AtomicU64,
}

impl Window {
    pub fn new(assumed: u32) -> Self {
        Self { assumed, served: AtomicU64::new(UNASKED) }
    }

    pub fn admit(&self, body: &Value) -> Result<(), Failure> {
        let tokens = ((text_bytes(&body["messages"]) + text_bytes(&body["tools"])) / BYTES_PER_TOKEN) as u64;
        let window = match self.served.load(Relaxed) {
            UNASKED | UNTOLD => u64::from(self.assumed),
            served => served,
        };
        if tokens <= window {
            return Ok(());
        }
        let message = format!(
            "the prompt of about {tokens} tokens overflows the context window of {window}; \
             OLLAMA_CONTEXT_LENGTH sets Ollama's"
        );
        Err(Failure::new(Trouble::ContextTooLong, message))
    }

    /// The window that the server gives the model. Only a loaded model has one, and a request with no prompt loads it.
    pub async fn load(&self, endpoint: &Endpoint, model: &str, is_pulled: bool) -> Option<u32> {
        let mut served = served_window(endpoint, model).await;
        if served.is_none() && is_pulled {
            endpoint
                .post_free(&endpoint.below_base("../api/generate"), &serde_json::json!({"model": model}))
                .await
                .ok()?;
            served = served_window(endpoint, model).await;
        }
        self.served.store(served?, Relaxed);
        u32::try_from(served?).ok()
    }

    /// Asks the server once, after a reply has loaded the model.
    pub async fn learn(&self, endpoint: &Endpoint, model: &str) {
        if self.served.load(Relaxed) == UNASKED {
            let served = served_window(endpoint, model).await;
            self.served.store(served.unwrap_or(UNTOLD), Relaxed);
        }
    }
}

async fn served_window(endpoint: &Endpoint, model: &str) -> Option<u64> {
    let loaded = endpoint.get(&endpoint.below_base("../api/ps")).await.ok()?;
    let entry = items(&loaded["models"]).iter().find(|entry| is_named(string(&entry["name"]), model))?;
    entry["context_length"].as_u64().filter(|tokens| *tokens > 0)
}

/// Ollama lists a name with `:latest`, and Gemini with `models/`.
pub fn is_named(listed: &str, model: &str) -> bool {
    listed
        .trim_start_matches("models/")
        .trim_end_matches(":latest")
        .eq_ignore_ascii_case(model.trim_end_matches(":latest"))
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
