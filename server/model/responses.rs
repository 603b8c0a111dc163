//! OpenAI's Responses API, with nothing stored at the provider.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{
    Answer, Description, Failure, Message, Protocol, Reply, Request, ToolCall, ToolResult, Tuning, Usage,
    exchange::{items, string},
    http::{Decoder, Endpoint},
    provider::Provider,
};
use crate::text::join;

const ECHO: &str = "response_items";

pub struct Responses {
    pub endpoint: Endpoint,
    pub model: String,
}

impl Protocol for Responses {
    fn ask<'a>(&'a self, request: &'a Request, tuning: &'a Tuning) -> BoxFuture<'a, Result<Answer, Failure>> {
        Box::pin(async move {
            self.endpoint.post("responses", &body(&self.model, request, tuning), Output::default()).await
        })
    }

    fn describe(&self) -> BoxFuture<'_, Result<Description, Failure>> {
        Box::pin(async move { Ok(self.endpoint.models(&self.model).await?.0) })
    }
}

pub fn body(model: &str, request: &Request, tuning: &Tuning) -> Value {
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
        "max_output_tokens": tuning.max_output,
        "prompt_cache_key": format!("warrant-{}", request.role),
        "store": false,
        "stream": true,
    });
    if Provider::reasons(model) {
        body["include"] = json!(["reasoning.encrypted_content"]);
        if let Some(effort) = &tuning.effort {
            body["reasoning"]["effort"] = effort.as_str().into();
        }
        if tuning.wants_summary {
            body["reasoning"]["summary"] = "auto".into();
        }
    }
    body
}

/// The reply's own items in their order, then whatever it lacks of them, such as a call that was written as text.
fn assistant_items(reply: &Reply) -> Vec<Value> {
    let call_item = |call: &ToolCall| {
        let arguments = call.resendable_arguments().to_string();
        json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
    };
    let (mut sent, mut calls) = (Vec::new(), reply.calls.iter());
    for item in items(reply.echoed(ECHO)) {
        if item["type"] != "function_call" {
            sent.push(item.clone());
        } else if let Some(call) = calls.next() {
            let mut resent = call_item(call);
            if item["id"].is_string() {
                resent["id"] = item["id"].clone();
            }
            sent.push(resent);
        }
    }
    let has_message = sent.iter().any(|item| item["type"] == "message");
    if !has_message && (reply.calls.is_empty() || !reply.text.trim().is_empty()) {
        sent.push(json!({"role": "assistant", "content": reply.text_or_placeholder()}));
    }
    sent.extend(calls.map(call_item));
    sent
}

/// The items as they must go back. Nothing is stored, so reasoning goes back only sealed, and only with what
/// followed it; without it, the others' IDs would refer to nothing.
fn resendable(output: &[Value]) -> Vec<Value> {
    let is_reasoning = |item: &Value| item["type"] == "reasoning";
    let output = &output[..output.iter().rposition(|item| !is_reasoning(item)).map_or(0, |last| last + 1)];
    let is_sealed = output.iter().filter(|item| is_reasoning(item)).all(|item| item["encrypted_content"].is_string());
    let mut kept = Vec::new();
    for item in output {
        let id = Some(&item["id"]).filter(|id| is_sealed && id.is_string());
        let text = join(items(&item["content"]).iter().map(|part| string(&part["text"])), "");
        let mut resent = match string(&item["type"]) {
            "reasoning" if is_sealed => {
                json!({"type": "reasoning", "summary": items(&item["summary"]), "encrypted_content": item["encrypted_content"]})
            }
            "message" if id.is_some() => {
                let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
                let status = item["status"].as_str().unwrap_or("completed");
                json!({"type": "message", "role": "assistant", "status": status, "content": content})
            }
            "message" => json!({"type": "message", "role": "assistant", "content": text}),
            "function_call" => json!({"type": "function_call"}),
            _ => continue,
        };
        if let Some(id) = id {
            resent["id"] = id.clone();
        }
        if item["phase"].is_string() {
            resent["phase"] = item["phase"].clone();
        }
        kept.push(resent);
    }
    kept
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
    has_begun: bool,
}

impl Decoder for Output {
    fn take(&mut self, mut event: Value) -> Result<bool, Failure> {
        let kind = string(&event["type"]).to_owned();
        self.has_begun |= kind.starts_with("response.output_");
        match kind.as_str() {
            "response.output_item.done" => self.streamed.push(event["item"].take()),
            "response.completed" | "response.incomplete" => self.response = Some(event["response"].take()),
            "response.failed" => {
                let failure = Failure::reported(None, &event["response"]).after_output(self.has_begun);
                return Err(failure.billed(usage_of(&event["response"])));
            }
            _ if kind == "error" || !event["error"].is_null() => {
                return Err(Failure::reported(None, &event).after_output(self.has_begun));
            }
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
        Ok(Answer { reply, usage: usage_of(&response), ..Answer::default() })
    }
}

fn assemble(output: &[Value]) -> Reply {
    let mut reply = Reply::default();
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
                for part in items(&item["summary"]) {
                    reply.reasoning += &format!("{}\n\n", string(&part["text"]));
                }
            }
            _ => {}
        }
    }
    reply.reasoning.truncate(reply.reasoning.trim_end().len());
    reply.echo = Some(json!({ECHO: resendable(output)}));
    reply
}

fn usage_of(response: &Value) -> Option<Usage> {
    let stated = &response["usage"];
    let (input, output) = stated["input_tokens"].as_u64().zip(stated["output_tokens"].as_u64())?;
    Some(Usage::including_cache(input, &stated["input_tokens_details"], output))
}
