//! Why a call failed, read from the many shapes that providers give their errors.

use std::time::Duration;

use serde_json::Value;

use super::{Answer, Reply, Usage, exchange::string};
use crate::{
    settings::Field,
    text::{clip, one_line, pattern},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// Overloaded, rate-limited or unreachable.
    Busy,
    Silent,
    /// The stream died or made no sense.
    Broken,
    /// A refused key or a spent allowance.
    Denied,
    ContextTooLong,
    /// The same request would be refused again.
    Rejected,
    /// The provider's policy forbids an answer.
    Refused,
    /// The server could not parse the tool call that the model wrote.
    Unparsed,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub trouble: Trouble,
    pub message: String,
    pub retry_after: Option<Duration>,
    /// Whether the provider may bill the call.
    pub charged: bool,
    /// What it bills, where it says so.
    pub usage: Option<Usage>,
    pub status: Option<u16>,
    /// The setting that would mend it.
    pub field: Option<Field>,
}

impl Failure {
    pub fn new(trouble: Trouble, message: impl Into<String>) -> Self {
        let charged = matches!(trouble, Trouble::Silent | Trouble::Broken | Trouble::Unparsed);
        Self { trouble, message: message.into(), retry_after: None, charged, usage: None, status: None, field: None }
    }

    pub(super) fn blaming(self, field: Field) -> Self {
        Self { field: Some(field), ..self }
    }

    /// For an error inside a stream, which costs nothing unless the model had begun to write.
    pub(super) fn after_output(self, has_begun: bool) -> Self {
        Self { charged: has_begun || self.trouble == Trouble::Unparsed, ..self }
    }

    pub(super) fn billed(self, usage: Option<Usage>) -> Self {
        let usage = usage.filter(|usage| usage.total() > 0);
        Self { usage, charged: self.charged || usage.is_some(), ..self }
    }

    /// Some failures are the model's answer, and asking again would bring the same.
    pub(super) fn into_answer(self) -> Result<Answer, Self> {
        let reply = match self.trouble {
            Trouble::Refused => Reply { refusal: Some(self.message), ..Reply::default() },
            Trouble::Unparsed => Reply { unparsed: Some(self.message), ..Reply::default() },
            _ => return Err(self),
        };
        Ok(Answer { reply, usage: self.usage, is_free: !self.charged, ..Answer::default() })
    }

    pub(super) fn broken(cause: impl std::fmt::Display) -> Self {
        Self::new(Trouble::Broken, format!("the model's reply broke off: {cause}"))
    }

    pub(super) fn too_large() -> Self {
        Self::new(Trouble::Broken, "the model's reply is too large; check that the server obeys the output limit")
    }

    pub(super) fn silent(limit: Duration) -> Self {
        let seconds = limit.as_secs_f64();
        Self::new(
            Trouble::Silent,
            format!("the model was silent for {seconds} s; raise WARRANT_MODEL_TIMEOUT if it is slow"),
        )
    }

    /// Reads an error body. Without a `status`, the error arrived inside a reply that had begun well.
    pub(super) fn reported(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let stated = [error, &error["message"], &error["detail"], &body["message"]].into_iter().find_map(Value::as_str);
        let mut said = stated.map_or_else(|| error.to_string(), str::to_owned);
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            said = format!("{said}: {upstream}");
        }
        if let Some(generation) = error["failed_generation"].as_str() {
            said = format!("{said} It read: {generation}");
        }
        if let Some(parameter) = error["param"].as_str().filter(|parameter| !said.contains(parameter)) {
            said = format!("{said} ({parameter})");
        }
        let labels = [&error["type"], &error["code"], &error["details"]["error_code"]].map(string).join(" ");
        let code =
            status.map(u64::from).or_else(|| error["code"].as_u64()).or_else(|| string(&error["code"]).parse().ok());
        let message = match status {
            Some(status) => format!("the model answered {status}: {said}"),
            None => format!("the model reported an error: {said}"),
        };
        let text = format!("{labels} {said}");
        let trouble = classify(code, &labels, &text);
        let failure = Self { status, field: field_at_fault(code, trouble, &text), ..Self::new(trouble, message) };
        failure.after_output(status.is_none())
    }

    /// Makes the message fit to store and show. Keys go first, since clipping could leave half of one.
    pub(super) fn redacted(mut self, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        // Placeholder keys such as "x" would blank out ordinary words.
        for secret in secrets.into_iter().filter(|secret| secret.as_ref().len() >= 6) {
            self.message = self.message.replace(secret.as_ref(), "[key]");
        }
        self.message = clip(&one_line(&pattern!(r"\bsk-[\w*.-]{8,}").replace_all(&self.message, "[key]")), 600);
        self
    }
}

fn field_at_fault(code: Option<u64>, trouble: Trouble, text: &str) -> Option<Field> {
    match code {
        _ if text.contains("anthropic-workspace-id") => Some(Field::Headers),
        _ if trouble == Trouble::Denied => Some(Field::Key),
        Some(400 | 404) if pattern!(r"(?i)model_not_found|DeploymentNotFound|\bmodel: |(?:no such|unknown|invalid) model|model\b.* not (?:found|exist)").is_match(text) => {
            Some(Field::Model)
        }
        Some(404 | 405) => Some(Field::Url),
        _ => None,
    }
}

/// `labels` are the error's type and code, and `text` is those with its message.
fn classify(code: Option<u64>, labels: &str, text: &str) -> Trouble {
    let refused = pattern!(r"_policy|content_filter");
    // Groq names it; Ollama passes on its JSON parser's words, and llama.cpp its own.
    let unparsed = pattern!(
        r"(?i)tool_use_failed|json_validate_failed|output_parse_failed|error parsing tool call|failed to parse input at|does not match the expected peg"
    );
    let unparsed_by_go = pattern!(r"invalid character '|unexpected end of JSON input");
    let lasting = pattern!(r"(?i)invalid JSON schema|image input is not supported|failed to parse tool call arguments");
    let spent = pattern!(
        r"(?i)spend_limit|insufficient_quota|billing_(?:error|hard_limit)|credit.balance.(?:is too low|exhausted)"
    );
    let too_long = pattern!(
        r"(?i)context[ _](?:length|size|window|limit)|maximum context|(?:prompt|input|context)[ _](?:is )?too[ _]long|request_too_large|input token count|maximum model length"
    );
    match code {
        _ if refused.is_match(labels) || (labels.contains("invalid_prompt") && text.contains("polic")) => {
            Trouble::Refused
        }
        _ if unparsed.is_match(text) => Trouble::Unparsed,
        Some(500) | None if unparsed_by_go.is_match(text) => Trouble::Unparsed,
        _ if lasting.is_match(text) => Trouble::Rejected,
        _ if spent.is_match(text) => Trouble::Denied,
        _ if text.contains("anthropic-workspace-id") => Trouble::Rejected,
        Some(401..=403) => Trouble::Denied,
        Some(408 | 409 | 429) => Trouble::Busy,
        Some(413) => Trouble::ContextTooLong,
        _ if too_long.is_match(text) => Trouble::ContextTooLong,
        Some(500..) => Trouble::Busy,
        // Gemini answers a bad key with 400.
        _ if pattern!(r"(?i)authentication|permission_error|api[ _]key|not logged in").is_match(text) => {
            Trouble::Denied
        }
        Some(300..) => Trouble::Rejected,
        _ if pattern!(r"(?i)overloaded|rate_limit|slow_down|api_error|server_error|timeout").is_match(text) => {
            Trouble::Busy
        }
        _ if pattern!(r"invalid_request|invalid_prompt|invalid_image|data_residency|not_found").is_match(text) => {
            Trouble::Rejected
        }
        _ => Trouble::Broken,
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn errors_are_sorted_by_what_would_help() {
        let spent =
            json!({"error": {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}});
        for (status, body, trouble) in [
            (Some(429), json!({"error": {"code": 429, "message": "slow down"}}), Trouble::Busy),
            (Some(429), spent, Trouble::Denied),
            (Some(403), json!("<html>no</html>"), Trouble::Denied),
            (Some(400), json!({"error": {"type": "exceed_context_size_error"}}), Trouble::ContextTooLong),
            (Some(400), json!({"error": {"message": "prompt is too long: 9 > 8"}}), Trouble::ContextTooLong),
            (Some(400), json!({"error": "context too long"}), Trouble::ContextTooLong),
            (Some(404), json!([{"error": {"message": "no such model"}}]), Trouble::Rejected),
            (None, json!({"type": "error", "error": {"type": "overloaded_error"}}), Trouble::Busy),
            (None, json!({"error": {"code": 400, "message": "Token limit reached"}}), Trouble::Rejected),
        ] {
            let failure = Failure::reported(status, &body);
            assert_eq!((failure.trouble, failure.charged), (trouble, status.is_none()), "{body}");
        }
    }
}
