//! OpenAI-compatible chat completions. Servers differ, so the request adapts to what each one refuses.

use std::sync::Mutex;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{
    Answer, Description, Failure, Message, Protocol, Reply, Request, ToolResult, Trouble, Tuning, action, chat_limits,
    chat_stream::{Chunks, ECHO},
    http::Endpoint,
    ollama::Window,
};
use crate::{runtime::lock, text::pattern};

/// Ollama would otherwise use 1.0, at which small models wander.
const OLLAMA_TEMPERATURE: f64 = 0.5;

/// How the model is asked for its calls, from the strictest way down.
#[derive(Clone, Copy, Default, PartialEq)]
enum Calls {
    #[default]
    Native,
    Schema,
    AnyJson,
    Text,
}

/// What a server has said that it needs. Each field changes in one direction only, so adapting ends.
#[derive(Clone, Copy, Default, PartialEq)]
struct Dialect {
    calls: Calls,
    max_completion_tokens: bool,
    no_stream_options: bool,
    no_reasoning: bool,
    echo_reasoning: bool,
}

impl Dialect {
    fn adapted(self, failure: &Failure, has_tools: bool, tuning: &Tuning) -> Option<Self> {
        if failure.charged || !matches!(failure.trouble, Trouble::Rejected | Trouble::Busy) {
            return None;
        }
        let said = failure.message.as_str();
        let no_tools = pattern!(
            r"(?i)(?:not|n't|no endpoints found that) support (?:tool|function)|(?:tools?|function)[ _a-z]{0,12}(?:not|un) ?(?:supported|enabled)|(?:unsupported|unknown|unrecognized) [a-z ]*:? *\W?tools\b|--jinja|enable-auto-tool-choice"
        );
        let no_format =
            has_tools && pattern!(r"(?i)response_format|json[_ ](?:schema|object|mode)|grammar").is_match(said);
        let mut next = self;
        if said.contains("max_completion_tokens") && !self.max_completion_tokens {
            next.max_completion_tokens = true;
        } else if said.contains("stream_options") && !self.no_stream_options {
            next.no_stream_options = true;
        } else if said.contains("reasoning_effort") && tuning.effort.is_none() && !self.no_reasoning {
            next.no_reasoning = true;
        } else if said.contains("reasoning_content") && !self.echo_reasoning {
            next.echo_reasoning = true;
        } else {
            next.calls = match self.calls {
                Calls::Native if has_tools && no_tools.is_match(said) => Calls::Schema,
                Calls::Schema if no_format => Calls::AnyJson,
                Calls::AnyJson if no_format => Calls::Text,
                same => same,
            };
        }
        (next != self).then_some(next)
    }
}

pub struct Chat {
    endpoint: Endpoint,
    model: String,
    ollama: Option<Window>,
    dialect: Mutex<Dialect>,
}

impl Chat {
    pub fn new(endpoint: Endpoint, model: &str, ollama: Option<Window>, native_tools: bool) -> Self {
        let host = endpoint.base.host_str().unwrap_or_default();
        let dialect = Dialect {
            calls: if native_tools { Calls::Native } else { Calls::Schema },
            max_completion_tokens: host == "api.openai.com",
            echo_reasoning: host == "api.deepseek.com",
            ..Dialect::default()
        };
        Self { endpoint, model: model.to_owned(), ollama, dialect: Mutex::new(dialect) }
    }

    /// A refused request costs nothing, so adapting to it is part of the same attempt.
    async fn attempt(&self, request: &Request, tuning: &Tuning) -> Result<Answer, Failure> {
        let mut dialect = *lock(&self.dialect);
        loop {
            let body = self.body(request, tuning, dialect);
            if let Some(window) = &self.ollama {
                window.admit(&body)?;
            }
            match self.endpoint.post("chat/completions", &body, Chunks::new(self.ollama.is_some())).await {
                Ok(answer) => {
                    *lock(&self.dialect) = dialect;
                    if let Some(window) = &self.ollama {
                        window.learn(&self.endpoint, &self.model).await;
                    }
                    return Ok(answer);
                }
                Err(failure) => {
                    dialect = dialect.adapted(&failure, !request.tools.is_empty(), tuning).ok_or(failure)?
                }
            }
        }
    }

    fn body(&self, request: &Request, tuning: &Tuning, dialect: Dialect) -> Value {
        let mut body = json!({"model": self.model, "stream": true});
        let limit = if dialect.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        body[limit] = tuning.max_output.into();
        if !dialect.no_stream_options {
            body["stream_options"] = json!({"include_usage": true});
        }
        if let Some(effort) = tuning.effort.as_deref().or(dialect.no_reasoning.then_some("none")) {
            body["reasoning_effort"] = effort.into();
        }
        if self.ollama.is_some() {
            body["temperature"] = OLLAMA_TEMPERATURE.into();
        }
        let messages =
            if dialect.calls == Calls::Native { native_messages(request, dialect) } else { action_messages(request) };
        body["messages"] = messages.into();
        match dialect.calls {
            _ if request.tools.is_empty() => {}
            Calls::Native => {
                // `json!` would copy each schema value by value.
                let declared = request.tools.iter().map(|tool| {
                    let mut declared =
                        json!({"type": "function", "function": {"name": tool.name, "description": tool.description}});
                    declared["function"]["parameters"] = tool.schema.clone();
                    declared
                });
                body["tools"] = declared.collect();
            }
            Calls::Schema => {
                let format = json!({"name": "action", "schema": action::schema(&request.tools)});
                body["response_format"] = json!({"type": "json_schema", "json_schema": format});
            }
            Calls::AnyJson => body["response_format"] = json!({"type": "json_object"}),
            Calls::Text => {}
        }
        body
    }
}

impl Protocol for Chat {
    fn ask<'a>(&'a self, request: &'a Request, tuning: &'a Tuning) -> BoxFuture<'a, Result<Answer, Failure>> {
        Box::pin(self.attempt(request, tuning))
    }

    fn describe(&self) -> BoxFuture<'_, Result<Description, Failure>> {
        Box::pin(async move {
            let (description, entry) = self.endpoint.models(&self.model).await?;
            if let Some(window) = &self.ollama {
                let context = window.load(&self.endpoint, &self.model, !entry.is_null()).await;
                return Ok(Description { context, ..description });
            }
            let limits = chat_limits::ask(&self.endpoint, description, &entry).await;
            let mut dialect = lock(&self.dialect);
            if limits.drops_tools && dialect.calls == Calls::Native {
                dialect.calls = Calls::Schema;
            }
            Ok(limits.description)
        })
    }
}

fn native_messages(request: &Request, dialect: Dialect) -> Vec<Value> {
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for message in &request.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Assistant(reply) => messages.push(assistant_message(reply, dialect)),
            Message::Results(results) => {
                messages.extend(results.iter().map(
                    |result| json!({"role": "tool", "tool_call_id": result.id, "content": result.labelled_text()}),
                ));
                // A tool message cannot hold an image.
                let images: Vec<&ToolResult> = results.iter().filter(|result| result.image.is_some()).collect();
                if !images.is_empty() {
                    messages.push(json!({"role": "user", "content": content("The tool's image:", &images)}));
                }
            }
        }
    }
    messages
}

fn assistant_message(reply: &Reply, dialect: Dialect) -> Value {
    let text = if reply.calls.is_empty() { reply.text_or_placeholder() } else { reply.text.as_str() };
    let mut message = json!({"role": "assistant", "content": text});
    let echo = reply.echoed(ECHO);
    for field in ["reasoning_details", "extra_content"] {
        if let Some(value) = echo.get(field) {
            message[field] = value.clone();
        }
    }
    if dialect.echo_reasoning || echo.get("reasoning_content").is_some() {
        message["reasoning_content"] = reply.reasoning.as_str().into();
    }
    let mut calls = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        let function = json!({"name": call.name, "arguments": call.resendable_arguments().to_string()});
        let mut sent = json!({"id": call.id, "type": "function", "function": function});
        if let Some(extra) = echo["calls"].get(index).filter(|extra| !extra.is_null()) {
            sent["extra_content"] = extra.clone();
        }
        calls.push(sent);
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn action_messages(request: &Request) -> Vec<Value> {
    let system = json!({"role": "system", "content": action::system(request)});
    let turns = action::turns(request)
        .into_iter()
        .map(|turn| json!({"role": turn.role, "content": content(&turn.text, &turn.images)}));
    std::iter::once(system).chain(turns).collect()
}

fn content(text: &str, images: &[&ToolResult]) -> Value {
    if images.is_empty() {
        return text.into();
    }
    let parts = images.iter().map(|result| json!({"type": "image_url", "image_url": {"url": result.image_url()}}));
    std::iter::once(json!({"type": "text", "text": text})).chain(parts).collect()
}
