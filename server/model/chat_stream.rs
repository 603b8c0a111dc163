//! Reads chat completions, streamed or whole, as the various servers write them.

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::{
    Answer, Failure, ToolCall, Trouble, Usage,
    exchange::{append, items, string},
    http::Decoder,
};

pub const ECHO: &str = "chat";
const MAX_CALLS: usize = 1000;

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    call: ToolCall,
    /// Holds Gemini's thought signature.
    extra: Value,
}

#[derive(Default)]
pub struct Chunks {
    answer: Answer,
    calls: Vec<PartialCall>,
    details: Vec<Value>,
    echo: Map<String, Value>,
    has_choice: bool,
    finished: bool,
    /// Ollama reports a call that it cannot parse only by ending its stream early.
    is_ollama: bool,
}

impl Chunks {
    pub fn new(is_ollama: bool) -> Self {
        Self { is_ollama, ..Self::default() }
    }

    fn take_delta(&mut self, delta: &Value) {
        let reply = &mut self.answer.reply;
        reply.text.push_str(string(&delta["content"]));
        for part in items(&delta["content"]) {
            reply.text.push_str(string(&part["text"]));
        }
        // Some servers send the same text under both names.
        match (string(&delta["reasoning_content"]), string(&delta["reasoning"])) {
            ("", text) | (text, _) => reply.reasoning.push_str(text),
        }
        if let Some(refusal) = delta["refusal"].as_str().filter(|text| !text.is_empty()) {
            reply.refusal.get_or_insert_default().push_str(refusal);
        }
        if delta["reasoning_content"].is_string() {
            self.echo.insert("reasoning_content".into(), true.into());
        }
        if delta["extra_content"].is_object() {
            self.echo.insert("extra_content".into(), delta["extra_content"].clone());
        }
        for detail in items(&delta["reasoning_details"]) {
            self.take_detail(detail);
        }
        for fragment in items(&delta["tool_calls"]).iter().take(MAX_CALLS) {
            self.take_call(fragment);
        }
        if delta["function_call"].is_object() {
            self.take_call(&json!({"index": 0, "function": delta["function_call"]}));
        }
    }

    /// OpenRouter streams each reasoning detail in pieces and wants it back whole.
    fn take_detail(&mut self, detail: &Value) {
        let is_text = matches!(string(&detail["type"]), "reasoning.text" | "reasoning.summary");
        match self.details.last_mut() {
            Some(last) if is_text && last["type"] == detail["type"] && last["index"] == detail["index"] => {
                for field in ["text", "summary", "signature"] {
                    if let Some(more) = detail[field].as_str() {
                        append(last, field, more);
                    }
                }
            }
            _ => self.details.push(detail.clone()),
        }
    }

    fn take_call(&mut self, fragment: &Value) {
        let (index, id, name) =
            (fragment["index"].as_u64(), string(&fragment["id"]), string(&fragment["function"]["name"]));
        let latest = self.calls.iter().rposition(|partial| index.is_none() || partial.index == index);
        // Gemini leaves out the index and the ID. Others give every call index 0, or every fragment a new ID.
        let continued = latest.filter(|at| {
            let known = &self.calls[*at].call;
            let brings_arguments =
                !matches!(&fragment["function"]["arguments"], Value::Null) && fragment["function"]["arguments"] != "";
            let is_whole = || serde_json::from_str::<IgnoredAny>(&known.arguments).is_ok();
            match (id, name) {
                (_, "") => true,
                ("", _) => index.is_some() && !((brings_arguments || name != known.name) && is_whole()),
                _ => known.id.is_empty() || known.id == id,
            }
        });
        let at = continued.unwrap_or(self.calls.len());
        if continued.is_none() {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
        }
        let partial = &mut self.calls[at];
        if partial.call.id.is_empty() {
            partial.call.id.push_str(id);
        }
        // A name comes whole, in pieces, or again with each fragment.
        if partial.call.name != name {
            partial.call.name.push_str(name);
        }
        match &fragment["function"]["arguments"] {
            Value::Null => {}
            Value::String(more) => partial.call.arguments.push_str(more),
            parsed => partial.call.arguments = parsed.to_string(),
        }
        if fragment["extra_content"].is_object() {
            partial.extra = fragment["extra_content"].clone();
        }
    }

    fn take_usage(&mut self, usage: &Value) {
        let (Some(prompt), Some(completion)) = (usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64())
        else {
            return;
        };
        // Gemini counts thinking only in the total.
        let output = completion.max(usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(prompt));
        self.answer.usage = Some(Usage::including_cache(prompt, &usage["prompt_tokens_details"], output));
        self.answer.usd = usage["cost"].as_f64();
    }
}

impl Decoder for Chunks {
    /// Never complete before `[DONE]`: usage, or an error, may follow the finish reason.
    fn take(&mut self, event: Value) -> Result<bool, Failure> {
        let choice = &event["choices"][0];
        if let Some(holder) = [&event, choice].into_iter().find(|holder| !holder["error"].is_null()) {
            return Err(
                Failure::reported(None, holder).after_output(self.answer.reply.size() > 0 || !self.calls.is_empty())
            );
        }
        self.is_ollama |= event["system_fingerprint"] == "fp_ollama";
        self.has_choice |= choice.is_object();
        self.take_usage(&event["usage"]);
        self.take_delta(if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] });
        if self.calls.len() >= MAX_CALLS {
            return Err(Failure::too_large());
        }
        let reason = string(&choice["finish_reason"]);
        self.finished |= !reason.is_empty();
        match reason {
            "length" => self.answer.reply.cut_off = true,
            "content_filter" => self.answer.reply.refusal = Some("the provider's content filter".into()),
            "error" => return Err(Failure::broken("the provider failed midway")),
            _ => {}
        }
        Ok(false)
    }

    fn finish(mut self, done: bool) -> Result<Answer, Failure> {
        if self.is_ollama && self.has_choice && !done && !self.finished {
            return Err(Failure::new(
                Trouble::Unparsed,
                "Ollama ended the reply early, as it does at a malformed call",
            ));
        }
        if !(self.has_choice && (done || self.finished)) {
            return Err(Failure::broken("it ended before it was complete"));
        }
        let (calls, extras): (Vec<ToolCall>, Vec<Value>) =
            self.calls.into_iter().map(|partial| (partial.call, partial.extra)).unzip();
        if extras.iter().any(Value::is_object) {
            self.echo.insert("calls".into(), extras.into());
        }
        if !self.details.is_empty() {
            self.echo.insert("reasoning_details".into(), self.details.into());
        }
        self.answer.reply.calls = calls;
        if !self.echo.is_empty() {
            self.answer.reply.echo = Some(json!({ECHO: self.echo}));
        }
        Ok(self.answer)
    }
}
