//! The protocols, from decoding single events to whole calls against a loopback server.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{Json, Router, http::StatusCode, routing::post};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    Answer, Failure, Message, Model, Reply, Request, Tool, ToolCall, ToolResult, Trouble, Tuning, Usage, anthropic,
    chat_stream::Chunks, http::Decoder, responses,
};
use crate::{
    runtime::lock,
    settings::{Connection, Field, Settings},
    study::record::Role,
};

const KEY: &str = "a-key-for-tests";

pub fn request(later: Vec<Message>) -> Request {
    let properties = json!({"text": {"type": "string"}, "page": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["text"]});
    let tools: Arc<[Tool]> = vec![Tool { name: "note", description: "Takes a note.", schema }].into();
    let messages = std::iter::once(Message::User("Begin.".into())).chain(later).collect();
    Request { role: Role::Scout, system: "Be brief.".into(), tools, messages }
}

fn tuning() -> Tuning {
    Tuning { max_output: 100, effort: None, wants_summary: false }
}

fn connected(fields: &[(Field, &str)]) -> Settings {
    let value_of = |wanted| fields.iter().find(|(field, _)| *field == wanted).map(|(_, value)| *value);
    Settings::default().with_connection(&Connection::from_fields(value_of), true)
}

fn decode(mut decoder: impl Decoder, events: &[Value]) -> Result<Answer, Failure> {
    for event in events {
        decoder.take(event.clone())?;
    }
    decoder.finish(false)
}

fn answered(id: &str) -> Message {
    Message::Results(vec![ToolResult { id: id.into(), text: "Done.".into(), is_error: false, image: None }])
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

/// A `compat` model whose server answers by `answer`, and the requests that it received.
async fn serve(answer: fn(&Value) -> (u16, String)) -> (Model, Arc<Mutex<Vec<Value>>>) {
    crate::runtime::install_tls();
    let seen: Arc<Mutex<Vec<Value>>> = Arc::default();
    let record = seen.clone();
    let handler = move |Json(body): Json<Value>| async move {
        let (status, text) = answer(&body);
        lock(&record).push(body);
        (StatusCode::from_u16(status).unwrap(), text)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let model = connect_to(&listener, "30");
    let router = Router::new().route("/v1/chat/completions", post(handler));
    tokio::spawn(async move { axum::serve(listener, router).await });
    (model, seen)
}

fn connect_to(listener: &tokio::net::TcpListener, seconds: &str) -> Model {
    let url = format!("http://{}", listener.local_addr().unwrap());
    let mut settings = connected(&[(Field::Model, "compat/m"), (Field::Url, &url), (Field::Key, KEY)]);
    settings.set("MODEL_TIMEOUT", seconds);
    Model::connect(&settings, "compat/m").unwrap()
}

#[test]
fn anthropic_thinking_goes_back_unchanged_and_counts_replace_each_other() {
    let call = json!({"type": "tool_use", "id": "t1", "name": "note", "input": {}});
    let events = [
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 9, "cache_read_input_tokens": 5, "output_tokens": 1}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "sig"}}),
        json!({"type": "content_block_start", "index": 1, "content_block": call}),
        json!({"type": "content_block_delta", "index": 1, "delta": {"type": "input_json_delta", "partial_json": ""}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": 9, "output_tokens": 7}}),
        json!({"type": "message_stop"}),
    ];
    assert_eq!(decode(anthropic::Blocks::default(), &events[..6]).unwrap_err().trouble, Trouble::Broken);
    let answer = decode(anthropic::Blocks::default(), &events).unwrap();
    assert_eq!(answer.usage, Some(Usage { input: 9, cache_read: 5, cache_write: 0, output: 7 }));
    assert_eq!(answer.reply.calls[0].arguments, "{}");

    let body = anthropic::body("m", &request(vec![Message::Assistant(answer.reply), answered("t1")]), &tuning());
    assert_eq!(body["messages"][1]["content"], json!([{"type": "thinking", "thinking": "", "signature": "sig"}, call]));
    assert_eq!(body["messages"][2]["content"][0]["tool_use_id"], "t1");
    assert_eq!(body["messages"][2]["content"][0]["cache_control"]["type"], "ephemeral");
}

#[test]
fn chat_calls_are_joined_by_index_or_told_apart_without_one() {
    let fragment = |call: Value| delta(json!({"tool_calls": [call]}));
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 20, "prompt_tokens_details": {"cached_tokens": 4}});
    let events = [
        fragment(json!({"index": 0, "id": "a", "function": {"name": "one", "arguments": "{"}})),
        fragment(json!({"index": 1, "id": "b", "function": {"name": "two", "arguments": "{}"}})),
        fragment(json!({"index": 0, "function": {"arguments": "}"}})),
        fragment(json!({"id": "", "function": {"name": "three", "arguments": {}}, "extra_content": {"google": 1}})),
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
        json!({"choices": [], "usage": usage}),
        json!({"error": {"code": 502, "message": "upstream"}}),
    ];
    let answer = decode(Chunks::default(), &events[..6]).unwrap();
    let calls: Vec<String> = answer.reply.calls.iter().map(|call| format!("{}{}", call.name, call.arguments)).collect();
    assert_eq!(calls, ["one{}", "two{}", "three{}"]);
    assert_eq!(answer.reply.echoed("chat")["calls"][2], json!({"google": 1}));
    assert_eq!(answer.usage, Some(Usage { input: 6, cache_read: 4, cache_write: 0, output: 10 }));
    assert_eq!(decode(Chunks::default(), &events[..4]).unwrap_err().trouble, Trouble::Broken);
    assert_eq!(decode(Chunks::default(), &events).unwrap_err().trouble, Trouble::Busy);
}

#[test]
fn chat_calls_survive_servers_that_misuse_ids_and_names() {
    let streams = [
        (vec![("", "one", "{}"), ("", "two", "{}"), ("", "two", "{}")], "one{} two{} two{}"),
        (vec![("a", "one", "{"), ("b", "", "}")], "one{}"),
        (vec![("a", "o", ""), ("", "ne", "{}")], "one{}"),
        (vec![("a", "one", "{"), ("", "one", "}"), ("", "one", "")], "one{}"),
    ];
    for (fragments, wanted) in streams {
        let event = |(id, name, arguments)| {
            delta(json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}]}))
        };
        let ending = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
        let events: Vec<Value> = fragments.into_iter().map(event).chain([ending]).collect();
        let calls = decode(Chunks::default(), &events).unwrap().reply.calls;
        assert_eq!(crate::text::join(calls.iter().map(|call| call.name.clone() + &call.arguments), " "), wanted);
    }
}

#[test]
fn responses_resend_reasoning_before_the_call() {
    let item = |item: Value| json!({"type": "response.output_item.done", "item": item});
    let events = [
        item(json!({"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "sealed"})),
        item(json!({"type": "function_call", "call_id": "c", "name": "note", "arguments": "{}"})),
        json!({"type": "response.completed", "response": {"usage": {"input_tokens": 3, "output_tokens": 4}}}),
    ];
    assert!(decode(responses::Output::default(), &events[..2]).is_err());
    let reply = decode(responses::Output::default(), &events).unwrap().reply;
    let result = ToolResult { id: "c".into(), text: "Noted.".into(), is_error: false, image: None };
    let body =
        responses::body("m", &request(vec![Message::Assistant(reply), Message::Results(vec![result])]), &tuning());
    assert_eq!(body["input"][1]["encrypted_content"], "sealed");
    assert_eq!(body["input"][2]["call_id"], "c");
    assert_eq!(body["input"][3]["output"], "Noted.");
}

#[tokio::test]
async fn a_server_without_tools_gets_a_schema_from_then_on() {
    let (model, seen) = serve(|body| {
        if body.get("tools").is_some() {
            return (400, json!({"error": {"message": "library/m does not support tools"}}).to_string());
        }
        let chunk = delta(json!({"content": r#"{"tool": "note", "args": {"text": "x"}}"#}));
        (200, format!(": waiting\n\ndata: {chunk}\n\ndata: [DONE]"))
    })
    .await;
    let clone = model.clone();
    for model in [model, clone] {
        let answer = model.ask(&request(Vec::new()), &tuning()).await.unwrap();
        assert_eq!(answer.reply.calls[0].name, "note");
        assert_eq!(answer.usage, None);
    }
    let formats: Vec<Value> = lock(&seen).iter().map(|body| body["response_format"]["type"].clone()).collect();
    assert_eq!(formats, [Value::Null, json!("json_schema"), json!("json_schema")]);
}

#[tokio::test]
async fn a_whole_reply_is_accepted_and_malformed_arguments_are_not_resent() {
    let (model, seen) = serve(|_| (200, json!({"choices": [{"message": {"content": "Hello."}}]}).to_string())).await;
    let call = ToolCall { id: "c".into(), name: "note".into(), arguments: "{\"text".into() };
    let earlier = Message::Assistant(Reply { calls: vec![call], ..Reply::default() });
    assert_eq!(model.ask(&request(vec![earlier, answered("c")]), &tuning()).await.unwrap().reply.text, "Hello.");
    let sent = lock(&seen)[0]["messages"].clone();
    assert_eq!(sent[2]["tool_calls"][0]["function"]["arguments"], "{}");
    assert_eq!(sent[3]["tool_call_id"], "c");
}

#[tokio::test]
async fn a_refused_key_is_named_but_never_shown() {
    let (model, seen) = serve(|_| (401, format!("no such key: {KEY}"))).await;
    let failure = model.ask(&request(Vec::new()), &tuning()).await.unwrap_err();
    assert_eq!((failure.trouble, failure.charged, lock(&seen).len()), (Trouble::Denied, false, 1));
    assert!(failure.message.contains("WARRANT_MODEL_KEY") && !failure.message.contains(KEY), "{failure}");
}

#[tokio::test]
async fn silence_times_out() {
    crate::runtime::install_tls();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (model, request) = (connect_to(&listener, "0.05"), request(Vec::new()));
    let outcome = tokio::time::timeout(Duration::from_secs(20), model.ask(&request, &tuning())).await.unwrap();
    assert_eq!(outcome.unwrap_err().trouble, Trouble::Silent);
}

#[test]
fn a_role_on_another_provider_inherits_nothing() {
    let settings = connected(&[
        (Field::Model, "ollama/a"),
        (Field::Url, "http://127.0.0.1:1"),
        (Field::Key, KEY),
        (Field::Context, "4096"),
        (Field::Price, "1,2"),
    ]);
    let million_each = Usage { input: 1_000_000, output: 1_000_000, ..Usage::default() };
    let cost = |name| Model::connect(&settings, name).unwrap().pricing.cost(&million_each);
    let main = Model::connect(&settings, "ollama/a").unwrap();
    assert_eq!((main.context(), main.usual_output()), (4096, 1024));
    assert_eq!([cost("ollama/a"), cost("ollama/b")], [Some(3.0), Some(0.0)]);
    assert!(Model::connect(&settings, "compat/b").is_err() && Model::connect(&settings, "qwen3:8b").is_err());
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn headers_are_read_as_written_or_refused(text in "([A-Za-z-]{1,6}|[:; \\n\\r]|\\PC){0,16}") {
        let Ok(headers) = super::connect::headers(&text) else { return Ok(()) };
        for (name, value) in &headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            prop_assert!(text.to_lowercase().contains(name.as_str()) && text.contains(value.as_ref()));
            prop_assert!(!value.contains(['\n', '\r']));
        }
    }
}
