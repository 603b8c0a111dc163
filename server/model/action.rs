//! Tool calls as plain JSON, `{"tool": NAME, "args": {...}}`: how to ask for them, and how to find them in text.

use serde_json::{Map, Value, json};

use super::{
    Message, Reply, Request, Tool, ToolCall, ToolResult,
    exchange::{items, string},
};
use crate::text::{join, one_line, pattern};

/// Bounds the work on a reply that is mostly braces.
const MAX_CANDIDATES: usize = 64;

/// The system text, followed by the tools as signatures, which take far fewer tokens than their schemas.
pub fn system(request: &Request) -> String {
    if request.tools.is_empty() {
        return request.system.clone();
    }
    let tools = request
        .tools
        .iter()
        .map(|tool| format!("- {} {}\n  {}", tool.name, shape(&tool.schema), one_line(tool.description)));
    format!(
        "{}\n\n# Tools\n{}\n\nAnswer every turn with exactly one JSON object and nothing else: \
         {{\"tool\": \"NAME\", \"args\": {{...}}}}. Arguments marked ? are optional. The result comes in the next turn.",
        request.system.trim_end(),
        join(tools, "\n")
    )
}

fn shape(schema: &Value) -> String {
    if let Some(values) = schema["enum"].as_array() {
        return join(values, "|");
    }
    if let Some(choices) = ["anyOf", "oneOf", "allOf"].into_iter().find_map(|key| schema[key].as_array()) {
        return join(choices.iter().filter(|choice| choice["type"] != "null").map(shape), "|");
    }
    if let Some(fields) = schema["properties"].as_object() {
        let described = fields.iter().map(|(name, field)| {
            let mark =
                if items(&schema["required"]).iter().any(|required| string(required) == name) { "" } else { "?" };
            let note = field["description"].as_str().map(|text| format!(" ({})", one_line(text))).unwrap_or_default();
            format!("{name}{mark}: {}{note}", shape(field))
        });
        return format!("{{{}}}", join(described, ", "));
    }
    if let Some(item) = schema.get("items") {
        return format!("[{}]", shape(item));
    }
    match &schema["type"] {
        Value::String(kind) => kind.clone(),
        Value::Array(kinds) => join(kinds.iter().map(string).filter(|kind| *kind != "null"), "|"),
        _ => "any".into(),
    }
}

/// Admits exactly one call. The name comes first, so that it decides which arguments may follow.
pub fn schema(tools: &[Tool]) -> Value {
    let choices = tools.iter().map(|tool| {
        let properties = json!({"tool": {"type": "string", "enum": [tool.name]}, "args": for_grammar(&tool.schema)});
        json!({"type": "object", "properties": properties, "required": ["tool", "args"], "additionalProperties": false})
    });
    json!({"anyOf": choices.collect::<Value>()})
}

/// Leaves out the keywords that grammar compilers choke on. Dispatch checks the arguments anyway.
fn for_grammar(schema: &Value) -> Value {
    match schema {
        Value::Array(list) => list.iter().map(for_grammar).collect(),
        Value::Object(fields) => {
            let dropped = ["$schema", "description", "title", "format", "pattern", "maxLength"];
            // An argument with one of those names has an object as its value.
            let kept = fields.iter().filter(|(name, field)| field.is_object() || !dropped.contains(&name.as_str()));
            Value::Object(kept.map(|(name, field)| (name.clone(), for_grammar(field))).collect())
        }
        other => other.clone(),
    }
}

pub struct Turn<'a> {
    pub role: &'static str,
    pub text: String,
    pub images: Vec<&'a ToolResult>,
}

/// The conversation as text, in strictly alternating turns as many chat templates demand.
pub fn turns(request: &Request) -> Vec<Turn<'_>> {
    let mut turns: Vec<Turn> = Vec::new();
    for message in &request.messages {
        let turn = match message {
            Message::User(text) => Turn { role: "user", text: text.clone(), images: Vec::new() },
            Message::Assistant(reply) => Turn { role: "assistant", text: written(reply), images: Vec::new() },
            Message::Results(results) => Turn {
                role: "user",
                text: join(results.iter().map(|result| format!("Tool result:\n{}", result.labelled_text())), "\n\n"),
                images: results.iter().filter(|result| result.image.is_some()).collect(),
            },
        };
        match turns.last_mut() {
            Some(last) if last.role == turn.role => {
                last.text = format!("{}\n\n{}", last.text, turn.text);
                last.images.extend(turn.images);
            }
            _ => turns.push(turn),
        }
    }
    turns
}

fn written(reply: &Reply) -> String {
    if reply.calls.is_empty() {
        return reply.text_or_placeholder().to_owned();
    }
    join(reply.calls.iter().map(|call| json!({"tool": call.name, "args": call.resendable_arguments()})), "\n")
}

/// Moves thinking and calls out of the reply's text, and gives every call an ID of its own.
pub fn normalise(reply: &mut Reply, request: &Request) {
    separate_thinking(reply);
    if reply.refusal.is_some() || reply.unparsed.is_some() {
        reply.calls.clear();
    } else if reply.calls.is_empty()
        && !request.tools.is_empty()
        && let Some((start, calls)) = find_calls(&reply.text, &request.tools)
    {
        reply.text = pattern!(r"(?:```\w*|<tool_call>|\[|\s)*\z").replace(&reply.text[..start], "").into_owned();
        reply.calls = calls;
    }
    let mut seen = std::collections::HashSet::new();
    for (index, call) in reply.calls.iter_mut().enumerate() {
        if call.id.is_empty() || !seen.insert(call.id.clone()) {
            call.id = format!("action_{}_{index}", request.messages.len());
        }
    }
}

fn separate_thinking(reply: &mut Reply) {
    let text = reply.text.trim_start();
    let (thinking, rest) = match text.strip_prefix("<think>") {
        Some(opened) => opened.split_once("</think>").unwrap_or((opened, "")),
        // Some chat templates write the opening tag themselves.
        None => match text.split_once("</think>") {
            Some(parts) if !text.starts_with(['{', '[', '`']) => parts,
            _ => return,
        },
    };
    let (thinking, rest) = (thinking.trim().to_owned(), rest.trim().to_owned());
    reply.reasoning.push_str(&thinking);
    reply.text = rest;
}

/// The calls in `text`, and where the first one starts.
fn find_calls(text: &str, tools: &[Tool]) -> Option<(usize, Vec<ToolCall>)> {
    let mut found: Vec<(usize, ToolCall)> = Vec::new();
    let mut from = 0;
    for _ in 0..MAX_CANDIDATES {
        let Some(opening) = pattern!(r#"\{\s*""#).find_at(text, from) else { break };
        let (start, rest) = (opening.start(), &text[opening.start()..]);
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<Map<String, Value>>();
        if let Some(Ok(object)) = objects.next() {
            from = start + objects.byte_offset();
            let stands_alone = is_wrapping(&text[..start]) && is_wrapping(&text[from..]);
            let call = named_call(&object, tools).or_else(|| implied_call(&object, tools).filter(|_| stands_alone));
            found.extend(call.map(|call| (start, call)));
        } else if let Some(call) = malformed_call(rest) {
            found.push((start, call));
            break;
        } else {
            from = opening.end();
        }
    }
    let start = found.first()?.0;
    Some((start, found.into_iter().map(|(_, call)| call).collect()))
}

fn is_wrapping(text: &str) -> bool {
    matches!(text.trim(), "" | "```" | "```json")
}

fn named_call(object: &Map<String, Value>, tools: &[Tool]) -> Option<ToolCall> {
    let text_of = |key: &str| object.get(key).and_then(Value::as_str);
    let name =
        text_of("tool").or_else(|| text_of("name").filter(|name| tools.iter().any(|tool| tool.name == *name)))?;
    let arguments = match ["args", "arguments", "parameters", "input"].into_iter().find_map(|key| object.get(key)) {
        Some(Value::String(text)) => text.clone(),
        Some(value) => value.to_string(),
        None => {
            let mut beside_name = object.clone();
            beside_name.remove(if text_of("tool").is_some() { "tool" } else { "name" });
            Value::Object(beside_name).to_string()
        }
    };
    Some(ToolCall { id: String::new(), name: name.to_owned(), arguments })
}

/// Arguments with no tool name are a call when they fit exactly one tool.
fn implied_call(object: &Map<String, Value>, tools: &[Tool]) -> Option<ToolCall> {
    let mut fitting = tools.iter().filter(|tool| {
        object.keys().all(|key| tool.schema["properties"].get(key).is_some())
            && items(&tool.schema["required"]).iter().all(|key| object.contains_key(string(key)))
    });
    let (tool, None) = (fitting.next()?, fitting.next()) else { return None };
    Some(ToolCall {
        id: String::new(),
        name: tool.name.to_owned(),
        arguments: Value::Object(object.clone()).to_string(),
    })
}

/// Keeps the faulty text, so that the model is told exactly what is wrong with it.
fn malformed_call(text: &str) -> Option<ToolCall> {
    let head = pattern!(r#"\A\{\s*"(?:tool|name)"\s*:\s*"([\w.-]+)"\s*,\s*"(?:args|arguments|parameters|input)"\s*:"#);
    let found = head.captures(text)?;
    let rest = text[found.get(0)?.end()..].trim().trim_end_matches("```").trim_end();
    // Nothing at all would pass as "no arguments".
    let arguments = if rest.is_empty() { "{" } else { rest };
    Some(ToolCall { id: String::new(), name: found[1].to_owned(), arguments: arguments.to_owned() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{parse_arguments, tests::request};

    fn read(text: &str) -> Reply {
        let mut reply = Reply { text: text.into(), ..Reply::default() };
        normalise(&mut reply, &request(Vec::new()));
        reply
    }

    #[test]
    fn calls_are_found_bare_fenced_and_after_thinking() {
        let call = r#"{"tool": "note", "args": {"text": "a } b"}}"#;
        for text in [
            call.to_owned(),
            format!("Here:\n```json\n{call}\n```"),
            format!(r#"<think>not {{"tool": "other"}}</think>{call}"#),
            format!("hm</think>[{call}]"),
            r#"<tool_call>{"name": "note", "arguments": {"text": "a } b"}}</tool_call>"#.to_owned(),
            r#"{"text": "a } b"}"#.to_owned(),
        ] {
            let expected =
                ToolCall { id: "action_1_0".into(), name: "note".into(), arguments: r#"{"text":"a } b"}"#.into() };
            assert_eq!(read(&text).calls, [expected], "{text}");
        }
    }

    #[test]
    fn prose_is_no_call_and_a_faulty_call_keeps_its_fault() {
        assert!(read(r#"I might write {"text": "x"} or {"name": "Ada"}."#).calls.is_empty());
        assert!(read(r#"<think>{"tool": "note", "args": {}}"#).calls.is_empty());
        for text in [
            r#"{"tool":"note","args":{"text":"\alpha"}}"#,
            r#"{"tool":"note","args":{"text":"\beta"}}"#,
            r#"{"tool":"note","args":"#,
        ] {
            assert!(parse_arguments(&read(text).calls[0].arguments).is_err(), "{text}");
        }
    }

    #[test]
    fn tools_are_described_as_signatures() {
        assert!(system(&request(Vec::new())).contains("- note {text: string, page?: integer}\n  Takes a note."));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn any_text_is_read_without_panic(text in r#"(\{|\}|"tool"|"args"|"note"|:|,|"|\\|é|```|</?think>| ){0,30}"#) {
            prop_assert!(read(&text).calls.iter().all(|call| !call.id.is_empty()));
        }
    }
}
