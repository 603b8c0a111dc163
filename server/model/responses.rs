//! OpenAI's Responses API, with nothing stored at the provider.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{
    Answer, Failure, Message, Protocol, Reply, Request, ToolCall, ToolResult, Usage,
    exchange::{items, string},
    http::{Decoder, Endpoint},
};
use crate::text::pattern;

const ECHO: &str = "responses";

pub struct Responses {
    pub endpoint: Endpoint,
    pub model: String,
}

impl Protocol for Responses {
    fn ask<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<Answer, Failure>> {
        Box::pin(async move { self.endpoint.post("responses", &body(&self.model, request), Output::default()).await })
    }

    fn probe(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async move { self.endpoint.models().await.map(drop) })
    }
}

pub fn body(model: &str, request: &Request) -> Value {
    let mut input = Vec::new();
    for message in &request.messages {
        match message {
            Message::User(text) => input.push(json!({"role": "user", "content": text})),
            Message::Assistant(reply) => input.extend(assistant_items(reply)),
            Message::Results(results) => input.extend(results.iter().map(result_item)),
        }
    }
    // Strict mode would make every optional argument required.
    let tools = request.tools.iter().map(|tool| {
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false})
    });
    let mut body = json!({
        "model": model,
        "instructions": request.system,
        "input": input,
        "tools": tools.collect::<Value>(),
        "max_output_tokens": request.max_output,
        "prompt_cache_key": format!("warrant-{}", request.role),
        "store": false,
        "stream": true,
    });
    // Models that do not reason refuse to be asked for their reasoning.
    if !pattern!(r"^(?:ft:)?(?:chat)?gpt-[34]").is_match(model) {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    body
}

fn assistant_items(reply: &Reply) -> Vec<Value> {
    let mut sent = items(reply.echoed(ECHO)).to_vec();
    if reply.calls.is_empty() || !reply.text.trim().is_empty() {
        sent.push(json!({"role": "assistant", "content": reply.text_or_placeholder()}));
    }
    for call in &reply.calls {
        let arguments = call.resendable_arguments().to_string();
        sent.push(json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}));
    }
    sent
}

fn result_item(result: &ToolResult) -> Value {
    let output = match result.image_url() {
        Some(url) => {
            json!([{"type": "input_text", "text": result.labelled_text()}, {"type": "input_image", "image_url": url}])
        }
        None => result.labelled_text().into(),
    };
    json!({"type": "function_call_output", "call_id": result.id, "output": output})
}

/// Finished items repeat all of their deltas, so only those are read.
#[derive(Default)]
pub struct Output {
    streamed: Vec<Value>,
    response: Option<Value>,
}

impl Decoder for Output {
    fn take(&mut self, mut event: Value) -> Result<bool, Failure> {
        let kind = string(&event["type"]).to_owned();
        match kind.as_str() {
            "response.output_item.done" => self.streamed.push(event["item"].take()),
            "response.completed" | "response.incomplete" => self.response = Some(event["response"].take()),
            "response.failed" => return Err(Failure::reported(None, &event["response"])),
            _ if kind == "error" || !event["error"].is_null() => return Err(Failure::reported(None, &event)),
            "" if event["output"].is_array() => self.response = Some(event),
            _ => {}
        }
        Ok(self.response.is_some())
    }

    fn finish(self, _done: bool) -> Result<Answer, Failure> {
        let response = self.response.ok_or_else(|| Failure::broken("it ended before response.completed"))?;
        let output =
            if items(&response["output"]).is_empty() { self.streamed.as_slice() } else { items(&response["output"]) };
        let mut reply = assemble(output);
        match string(&response["incomplete_details"]["reason"]) {
            "content_filter" => reply.refusal = Some("the provider's content filter".into()),
            reason => reply.cut_off = !reason.is_empty() || response["status"] == "incomplete",
        }
        let stated = &response["usage"];
        let counts = stated["input_tokens"].as_u64().zip(stated["output_tokens"].as_u64());
        let usage =
            counts.map(|(input, output)| Usage::including_cache(input, &stated["input_tokens_details"], output));
        Ok(Answer { reply, usage, usd: None })
    }
}

fn assemble(output: &[Value]) -> Reply {
    let mut reply = Reply::default();
    let mut reasoning = Vec::new();
    for item in output {
        match string(&item["type"]) {
            "message" => {
                for part in items(&item["content"]) {
                    reply.text.push_str(string(&part["text"]));
                    if let Some(refusal) = part["refusal"].as_str() {
                        reply.refusal = Some(refusal.to_owned());
                    }
                }
            }
            "function_call" => {
                let [id, name, arguments] =
                    ["call_id", "name", "arguments"].map(|field| string(&item[field]).to_owned());
                reply.calls.push(ToolCall { id, name, arguments });
            }
            "reasoning" => {
                reply.reasoning.extend(items(&item["summary"]).iter().map(|part| string(&part["text"])));
                // An item's ID would refer to something stored, and nothing is.
                if let Some(content) = item["encrypted_content"].as_str() {
                    reasoning.push(
                        json!({"type": "reasoning", "summary": items(&item["summary"]), "encrypted_content": content}),
                    );
                }
            }
            _ => {}
        }
    }
    if !reasoning.is_empty() {
        reply.echo = Some(json!({ECHO: reasoning}));
    }
    reply
}
