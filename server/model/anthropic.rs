//! Anthropic's Messages API.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{
    Answer, Description, Failure, Message, Protocol, Reply, Request, ToolCall, ToolResult, Tuning, Usage,
    exchange::{append, items, string, tokens},
    http::{Decoder, Endpoint},
};

pub const VERSION: &str = "2026-10-21";
const ECHO: &str = "anthropic";

pub struct Anthropic {
    pub endpoint: Endpoint,
    pub model: String,
}

impl Protocol for Anthropic {
    fn ask<'a>(&'a self, request: &'a Request, tuning: &'a Tuning) -> BoxFuture<'a, Result<Answer, Failure>> {
        Box::pin(
            async move { self.endpoint.post("messages", &body(&self.model, request, tuning), Blocks::default()).await },
        )
    }

    fn describe(&self) -> BoxFuture<'_, Result<Description, Failure>> {
        Box::pin(async move {
            let (description, mut entry) = self.endpoint.models(&self.model).await?;
            if entry["max_input_tokens"].is_null() {
                // The list has neither aliases nor its later pages.
                let path = self.endpoint.below_base(&format!("models/{}", self.model));
                entry = self.endpoint.get(&path).await.unwrap_or_default();
            }
            Ok(Description {
                context: tokens(&entry["max_input_tokens"]),
                output: tokens(&entry["max_tokens"]),
                ..description
            })
        })
    }
}

/// Sets no temperature or tool choice: each is refused by some current model.
pub fn body(model: &str, request: &Request, tuning: &Tuning) -> Value {
    // One cache point serves every stage of a role, and the other the next turn of this stage.
    let cached = json!({"type": "ephemeral"});
    let mut turns = turns(request);
    if let Some(block) = turns.last_mut().and_then(|(_, blocks)| blocks.last_mut()).and_then(Value::as_object_mut) {
        block.insert("cache_control".into(), cached.clone());
    }
    let mut body = json!({"model": model, "max_tokens": tuning.max_output, "stream": true});
    if tuning.wants_summary {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
    }
    if let Some(effort) = &tuning.effort {
        body["output_config"] = json!({"effort": effort});
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter();
        body["tools"] = tools
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}))
            .collect();
    }
    if !request.system.trim().is_empty() {
        body["system"] = json!([{"type": "text", "text": request.system, "cache_control": cached}]);
    }
    body["messages"] = turns.into_iter().map(|(role, blocks)| json!({"role": role, "content": blocks})).collect();
    body
}

fn turns(request: &Request) -> Vec<(&'static str, Vec<Value>)> {
    let mut turns: Vec<(&'static str, Vec<Value>)> = Vec::new();
    let mut native_calls: Vec<String> = Vec::new();
    for message in &request.messages {
        let (role, blocks) = match message {
            Message::User(text) => ("user", vec![text_block(text)]),
            Message::Assistant(reply) => {
                let blocks = assistant_blocks(reply);
                let calls = blocks.iter().filter(|block| block["type"] == "tool_use");
                native_calls = calls.map(|block| string(&block["id"]).to_owned()).collect();
                ("assistant", blocks)
            }
            Message::Results(results) => (
                "user",
                results.iter().flat_map(|result| result_blocks(result, native_calls.contains(&result.id))).collect(),
            ),
        };
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    turns
}

pub fn text_block(text: &str) -> Value {
    let text = if text.trim().is_empty() { "(empty)" } else { text };
    json!({"type": "text", "text": text})
}

pub fn image_block(result: &ToolResult) -> Option<Value> {
    let data = result.image_base64()?;
    Some(json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}))
}

fn assistant_blocks(reply: &Reply) -> Vec<Value> {
    if let Some(blocks) = reply.echoed(ECHO).as_array() {
        return blocks.clone();
    }
    let has_text = reply.calls.is_empty() || !reply.text.trim().is_empty();
    let calls = reply.calls.iter().map(
        |call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.resendable_arguments()}),
    );
    has_text.then(|| text_block(reply.text_or_placeholder())).into_iter().chain(calls).collect()
}

/// A call that was written as text, in a reply that must go back unchanged, can only be answered in text.
fn result_blocks(result: &ToolResult, native: bool) -> Vec<Value> {
    let text = if native { text_block(&result.text) } else { text_block(&result.labelled_text()) };
    let content: Vec<Value> = std::iter::once(text).chain(image_block(result)).collect();
    if !native {
        return content;
    }
    vec![json!({"type": "tool_result", "tool_use_id": result.id, "content": content, "is_error": result.is_error})]
}

#[derive(Default)]
pub struct Blocks {
    /// Each block by its index, with the JSON text of its input so far.
    blocks: BTreeMap<u64, (Value, String)>,
    usage: Option<Usage>,
    stop_reason: String,
    refusal_details: String,
    stopped: bool,
}

impl Blocks {
    /// Counts are running totals, so each replaces the last.
    fn count(&mut self, stated: &Value) {
        if !stated.is_object() {
            return;
        }
        let usage = self.usage.get_or_insert_default();
        for (field, count) in [
            ("input_tokens", &mut usage.input),
            ("cache_read_input_tokens", &mut usage.cache_read),
            ("cache_creation_input_tokens", &mut usage.cache_write),
            ("output_tokens", &mut usage.output),
        ] {
            *count = stated[field].as_u64().unwrap_or(*count);
        }
    }

    fn note_stop(&mut self, holder: &Value) {
        if let Some(reason) = holder["stop_reason"].as_str() {
            self.stop_reason = reason.to_owned();
            let details = ["category", "explanation"].map(|field| string(&holder["stop_details"][field]));
            self.refusal_details = crate::text::join(details.iter().filter(|detail| !detail.is_empty()), ": ");
        }
    }

    fn begin(&mut self, message: &Value) {
        let blocks = items(&message["content"]).iter().map(|block| (block.clone(), String::new()));
        self.blocks = (0..).zip(blocks).collect();
        self.count(&message["usage"]);
        self.note_stop(message);
    }

    fn extend(&mut self, index: u64, delta: &Value) {
        let Some((block, input)) = self.blocks.get_mut(&index) else { return };
        match string(&delta["type"]) {
            "text_delta" => append(block, "text", string(&delta["text"])),
            "thinking_delta" => append(block, "thinking", string(&delta["thinking"])),
            "signature_delta" => append(block, "signature", string(&delta["signature"])),
            "input_json_delta" => input.push_str(string(&delta["partial_json"])),
            _ => {}
        }
    }
}

impl Decoder for Blocks {
    fn take(&mut self, event: Value) -> Result<bool, Failure> {
        let index = event["index"].as_u64().unwrap_or(0);
        match string(&event["type"]) {
            "message" => {
                self.begin(&event);
                self.stopped = true;
            }
            "message_start" => self.begin(&event["message"]),
            "content_block_start" => {
                self.blocks.insert(index, (event["content_block"].clone(), String::new()));
            }
            "content_block_delta" => self.extend(index, &event["delta"]),
            "message_delta" => {
                self.count(&event["usage"]);
                self.note_stop(&event["delta"]);
            }
            "message_stop" => self.stopped = true,
            "error" => return Err(Failure::reported(None, &event).after_output(!self.blocks.is_empty())),
            _ => {}
        }
        Ok(self.stopped)
    }

    fn finish(self, _done: bool) -> Result<Answer, Failure> {
        if !self.stopped {
            return Err(Failure::broken("it ended before message_stop"));
        }
        let mut reply = Reply::default();
        match self.stop_reason.as_str() {
            "refusal" if self.refusal_details.is_empty() => reply.refusal = Some("no reason given".into()),
            "refusal" => reply.refusal = Some(self.refusal_details),
            "schema_enforcement_failed" => reply.unparsed = Some("it did not fit its tool's schema".into()),
            reason => {
                reply = assemble(self.blocks);
                reply.cut_off = matches!(reason, "max_tokens" | "model_context_window_exceeded");
            }
        }
        Ok(Answer { reply, usage: self.usage, ..Answer::default() })
    }
}

fn assemble(blocks: BTreeMap<u64, (Value, String)>) -> Reply {
    let mut reply = Reply::default();
    let mut content = Vec::new();
    for (mut block, input) in blocks.into_values().filter(|(block, _)| block.is_object()) {
        reply.text.push_str(string(&block["text"]));
        reply.reasoning.push_str(string(&block["thinking"]));
        if let Some(whole) = block.get("input") {
            let arguments = if input.trim().is_empty() { whole.to_string() } else { input };
            let call = ToolCall { id: string(&block["id"]).into(), name: string(&block["name"]).into(), arguments };
            block["input"] = call.resendable_arguments();
            if block["type"] == "tool_use" {
                reply.calls.push(call);
            }
        }
        // Empty text, and thinking that was cut off before its signature, are refused when sent back.
        let is_void = |kind: &str, field: &str| block["type"] == kind && string(&block[field]).trim().is_empty();
        if !is_void("text", "text") && !is_void("thinking", "signature") {
            content.push(block);
        }
    }
    let is_plain = |block: &Value| matches!(string(&block["type"]), "text" | "tool_use");
    if !content.iter().all(is_plain) {
        // A turn may not end in thinking.
        if !content.iter().any(is_plain) {
            content.push(text_block(reply.text_or_placeholder()));
        }
        reply.echo = Some(json!({ECHO: content}));
    }
    reply
}
