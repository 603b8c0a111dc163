//! Narrows a tool's schema to the subset that every server accepts. docs/models.md lists that subset.

use serde_json::{Map, Value, json};

const KEPT: [&str; 9] =
    ["type", "description", "properties", "required", "items", "enum", "anyOf", "minimum", "maximum"];

/// What is dropped only constrained the arguments, which are checked again when the call is dispatched.
pub fn make_portable(schema: &mut Value) {
    let Value::Object(fields) = schema else {
        // `true` is refused by llama.cpp and Ollama, and under a grammar `{}` admits only objects.
        *schema = json!({"anyOf": [{"type": "number"}, {"type": "string"}, {"type": "boolean"}]});
        return;
    };
    if let Some(choices) = fields.remove("oneOf") {
        fields.insert("anyOf".to_owned(), choices);
    }
    if let Some(constant) = fields.remove("const") {
        fields.insert("enum".to_owned(), json!([constant]));
    }
    drop_null(fields);
    let takes_any_key = fields.contains_key("additionalProperties");
    fields.retain(|name, _| KEPT.contains(&name.as_str()));
    if fields.get("type").is_some_and(|kind| kind == "object") && !takes_any_key {
        fields.entry("properties").or_insert_with(|| json!({}));
    }
    for (name, value) in fields {
        match (name.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(make_portable),
            ("anyOf", Value::Array(choices)) => choices.iter_mut().for_each(make_portable),
            ("items", item) => make_portable(item),
            _ => {}
        }
    }
}

/// An optional argument is left out, so it need not be null.
fn drop_null(fields: &mut Map<String, Value>) {
    if let Some(Value::Array(choices)) = fields.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    if let Some(Value::Array(values)) = fields.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(kinds)) = fields.get("type") {
        let kind = kinds.iter().find(|kind| *kind != "null").cloned().unwrap_or_default();
        fields.insert("type".to_owned(), kind);
    }
}
