//! What OpenAI-compatible servers tell of a model, each in a place of its own.

use serde_json::Value;

use super::{
    Description,
    exchange::{string, tokens},
    http::Endpoint,
    price::Price,
};

pub struct Limits {
    pub description: Description,
    /// llama-server accepts tools that its model's template cannot show, and silently leaves them out.
    pub drops_tools: bool,
}

/// `entry` is the model's in the server's list.
pub async fn ask(endpoint: &Endpoint, listing: Description, entry: &Value) -> Limits {
    // llama-server has one model, and answers to any name.
    let may_be_llama = entry["owned_by"] == "llamacpp" || listing.listed.as_ref().is_some_and(|names| names.len() == 1);
    let properties = if may_be_llama {
        endpoint.get(&endpoint.below_base("../props")).await.unwrap_or_default()
    } else {
        Value::Null
    };
    let windows = [
        &properties["default_generation_settings"]["n_ctx"],
        &entry["meta"]["n_ctx"],
        // vLLM, Groq and OpenRouter.
        &entry["max_model_len"],
        &entry["context_window"],
        &entry["top_provider"]["context_length"],
        &entry["context_length"],
    ];
    let outputs = [&entry["max_completion_tokens"], &entry["top_provider"]["max_completion_tokens"]];
    let rate = |name: &str| string(&entry["pricing"][name]).parse::<f64>().ok();
    let description = Description {
        context: windows.into_iter().find_map(tokens),
        output: outputs.into_iter().find_map(tokens),
        price: rate("prompt").zip(rate("completion")).and_then(|(input, output)| Price::per_token(input, output)),
        sees_images: properties["modalities"]["vision"].as_bool(),
        ..listing
    };
    Limits { description, drops_tools: properties["chat_template_caps"]["supports_tools"] == false }
}
