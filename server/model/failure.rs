//! Why a call failed, read from the many shapes that providers give their errors.

use std::time::Duration;

use serde_json::Value;

use super::exchange::string;
use crate::text::{clip, one_line, pattern};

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
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub trouble: Trouble,
    pub message: String,
    pub retry_after: Option<Duration>,
    /// Whether the provider may bill the call.
    pub charged: bool,
}

impl Failure {
    pub(super) fn new(trouble: Trouble, message: impl Into<String>) -> Self {
        let charged = matches!(trouble, Trouble::Silent | Trouble::Broken);
        Self { trouble, message: message.into(), retry_after: None, charged }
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
        let labels = [&error["type"], &error["code"], &error["details"]["error_code"]].map(string).join(" ");
        let code =
            status.map(u64::from).or_else(|| error["code"].as_u64()).or_else(|| string(&error["code"]).parse().ok());
        let message = match status {
            Some(status) => format!("the model answered {status}: {said}"),
            None => format!("the model reported an error: {said}"),
        };
        Self { charged: status.is_none(), ..Self::new(classify(code, &format!("{labels} {said}")), message) }
    }

    /// Makes the message fit to store and show. Keys go first, since clipping could leave half of one.
    pub(super) fn redacted(mut self, key: Option<&str>) -> Self {
        // Placeholder keys such as "x" would blank out ordinary words.
        if let Some(key) = key.filter(|key| key.len() >= 6) {
            self.message = self.message.replace(key, "[key]");
        }
        self.message = clip(&one_line(&pattern!(r"\bsk-[\w*.-]{8,}").replace_all(&self.message, "[key]")), 600);
        self
    }
}

fn classify(code: Option<u64>, text: &str) -> Trouble {
    let spent = pattern!(r"(?i)spend_limit|insufficient_quota|billing_(?:error|hard_limit)|credit balance is too low");
    let too_long = pattern!(
        r"(?i)context[ _](?:length|size|window|limit)|maximum context|(?:prompt|input|context)[ _](?:is )?too[ _]long|request_too_large|input token count|maximum model length"
    );
    match code {
        _ if spent.is_match(text) => Trouble::Denied,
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
        _ if pattern!(r"(?i)overloaded|rate_limit|api_error|server_error|timeout").is_match(text) => Trouble::Busy,
        _ if pattern!(r"invalid_request|invalid_prompt|not_found").is_match(text) => Trouble::Rejected,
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
