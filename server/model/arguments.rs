//! Parses a call's arguments. Faults go back to the model and are never repaired, since arguments become evidence.

use serde_json::{Map, Value};

use crate::text::pattern;

const ADVICE: &str = r#"in a JSON string write every backslash twice, as in "\\alpha""#;

pub fn parse_arguments(text: &str) -> Result<Value, String> {
    if matches!(text.trim(), "" | "null") {
        return Ok(Value::Object(Map::new()));
    }
    let value: Value = serde_json::from_str(text).map_err(|error| {
        let advice = if error.to_string().contains("escape") { ADVICE } else { "send one complete JSON object" };
        format!("the arguments are not valid JSON ({error}); {advice}")
    })?;
    if !value.is_object() {
        return Err(r#"the arguments must be one JSON object, such as {"name": "value"}"#.into());
    }
    match find_swallowed(&value) {
        Some(command) => Err(format!("\\{command} has a single backslash, which makes a control character; {ADVICE}")),
        None => Ok(value),
    }
}

fn find_swallowed(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => swallowed_command(text),
        Value::Array(list) => list.iter().find_map(find_swallowed),
        Value::Object(fields) => fields.values().find_map(find_swallowed),
        _ => None,
    }
}

/// The first LaTeX command whose first letter JSON has read as part of an escape.
fn swallowed_command(text: &str) -> Option<String> {
    let certain = pattern!(
        r"^(?:[bf].*|r.+|theta|times|tilde|tfrac|tanh|text(?:rm|bf|it|tt|sf|sc|style|degree|mu)|therefore|triangle|nabla|notin|nonumber|newline|noindent|n[lg]eq)$"
    );
    // After a line break or a tab these are also the start of a line of code, such as `u = 0`.
    let doubtful = pattern!(r"^(?:nu|ne|neq|neg|ni|not|tau|tan|to|top|text|tag)$");
    let lines = text.matches('\n').count();
    let mut in_math = false;
    for (at, character) in text.char_indices() {
        let letter = match character {
            '\u{8}' => 'b',
            '\u{c}' => 'f',
            '\n' => 'n',
            '\r' => 'r',
            '\t' => 't',
            _ => {
                in_math ^= character == '$' && !text[..at].ends_with(['$', '\\']);
                continue;
            }
        };
        let rest = &text[at + 1..];
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let command = format!("{letter}{}", &rest[..rest.len() - after.len()]);
        let is_latex = || {
            let closes_math = in_math && after.lines().next().is_some_and(|line| line.contains('$'));
            let is_one_line = lines == usize::from(character == '\n');
            let is_statement =
                at > 0 && !text[..at].ends_with(' ') && pattern!(r"^(?:\w* *[-+*/]?=|\[|\.\w|,)").is_match(after);
            closes_math || after.starts_with('{') || (is_one_line && !is_statement)
        };
        if certain.is_match(&command) || (doubtful.is_match(&command) && is_latex()) {
            return Some(command);
        }
        in_math &= character != '\n';
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with_text(raw: &str) -> Result<Value, String> {
        parse_arguments(&format!(r#"{{"items": [{{"text": "{raw}"}}]}}"#))
    }

    #[test]
    fn latex_with_single_backslashes_is_refused() {
        for raw in [
            r"\alpha + \beta",
            r"\beta",
            r"\frac{a}{b}",
            r"a \times b",
            r"\rho c",
            r"E = h\nu",
            r"\nu = c/L",
            r"\tau_0",
            r"One.\nTwo $h\nu = E$.\nEnd",
            r"x\n\text{a}",
        ] {
            assert!(with_text(raw).is_err_and(|error| error.contains("backslash")), "{raw}");
        }
    }

    #[test]
    fn code_and_proper_escapes_pass() {
        for raw in [
            r"import os\nu = 1",
            r"def f():\n\tau = 1\n\text = 2\n\treturn au\ne = f()\nu[0] = e",
            r"a\r\nb",
            r"$\\nu \\times \\beta$",
            r"One.\nnumpy next",
            r"x\ty",
        ] {
            assert!(with_text(raw).is_ok(), "{raw}");
        }
        assert_eq!(parse_arguments(" "), Ok(serde_json::json!({})));
        assert!(parse_arguments("[1]").is_err() && parse_arguments(r#"{"a": 1} x"#).is_err());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn accepted_text_is_unchanged_and_has_no_backspace(text in "[a-z$é \\\\\n\t\r\u{8}]{0,20}") {
            let sent = serde_json::json!({"text": text});
            if let Ok(value) = parse_arguments(&sent.to_string()) {
                prop_assert_eq!(value, sent);
                prop_assert!(text.bytes().all(|byte| byte != 8));
            }
        }
    }
}
