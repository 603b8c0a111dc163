//! One HTTP exchange with a model server: keys, time-outs, size limits and the event stream.

use std::{net::IpAddr, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use reqwest::{Client, Method, RequestBuilder, Response, Url, header::HeaderMap};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::{sync::OnceCell, time::timeout};
use tokio_util::bytes::Bytes;

use super::{
    Answer, Description, Failure, Trouble,
    exchange::{items, string},
    ollama,
};
use crate::{runtime::blocking, settings::Field};

/// A stream spends some hundred bytes on every token.
pub const MAX_STREAM_BYTES: usize = 32 << 20;
const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const PROBE_LIMIT: Duration = Duration::from_secs(10);
/// How long to wait for the end of a finished reply's body, which frees the connection for the next call.
const DRAIN_LIMIT: Duration = Duration::from_millis(100);
const MAX_RETRY_AFTER_SECONDS: f64 = 3600.0;

/// Builds an answer from one protocol's events.
pub trait Decoder: Send {
    /// Takes one event, or the whole body from a server that does not stream. True when the reply is complete.
    fn take(&mut self, event: Value) -> Result<bool, Failure>;

    /// `done` says that the stream ended with `[DONE]`.
    fn finish(self, done: bool) -> Result<Answer, Failure>;
}

/// There is no `Debug`, because the key is in here.
pub struct Endpoint {
    pub base: Url,
    pub key: Option<String>,
    /// The variable to name when the key is refused.
    pub key_name: &'static str,
    /// Further headers, as secret as the key.
    pub headers: HeaderMap,
    /// Set for Anthropic, whose key also travels in a header of its own.
    pub anthropic_version: Option<&'static str>,
    pub silence: Duration,
}

impl Endpoint {
    pub async fn post(&self, path: &str, body: &Value, decoder: impl Decoder) -> Result<Answer, Failure> {
        // Keep-alive comments are not silence, so a server could otherwise hold a call for ever.
        let limit = (self.silence * 10).max(Duration::from_secs(3600));
        let exchange = async {
            let request = self.request(Method::POST, &self.below_base(path)).await?.json(body);
            let response = self.send(request).await?;
            self.decode(response, decoder).await
        };
        let outcome = timeout(limit, exchange).await.unwrap_or_else(|_| Err(Failure::broken("it never ended")));
        outcome.map_err(|failure| self.explain(failure))
    }

    /// Asks for something that is free. `path` starts at the server's root.
    pub async fn get(&self, path: &str) -> Result<Value, Failure> {
        self.inquire(self.request(Method::GET, path).await?, PROBE_LIMIT).await
    }

    /// Like `get`, for a question that has a body and may take as long as a reply.
    pub async fn post_free(&self, path: &str, body: &Value) -> Result<Value, Failure> {
        self.inquire(self.request(Method::POST, path).await?.json(body), self.silence).await
    }

    async fn inquire(&self, request: RequestBuilder, limit: Duration) -> Result<Value, Failure> {
        let exchange = async {
            let body = collect(self.chunks(self.send(request).await?)).await?;
            serde_json::from_slice::<Value>(&body).map_err(|_| not_a_model())
        };
        let outcome =
            timeout(limit.min(self.silence), exchange).await.unwrap_or_else(|_| Err(self.unreachable("no answer")));
        outcome.map_err(|failure| self.explain(failure))
    }

    /// Checks the address and the key by asking for the server's models. Gives the entry of `model` too, if it is there.
    pub async fn models(&self, model: &str) -> Result<(Description, Value), Failure> {
        let list = match self.get(&self.below_base("models")).await {
            // Many gateways serve completions and nothing else.
            Err(Failure { status: Some(404 | 405 | 501), .. }) => Value::Null,
            outcome => outcome?,
        };
        let entries = items(&list["data"]);
        let names = entries.iter().map(|entry| string(&entry["id"]).to_owned());
        let entry = entries.iter().find(|entry| ollama::is_named(string(&entry["id"]), model));
        let listed = list.get("data").is_some().then(|| names.collect());
        Ok((Description { listed, ..Description::default() }, entry.cloned().unwrap_or_default()))
    }

    pub fn below_base(&self, path: &str) -> String {
        format!("{}/{path}", self.base.path().trim_end_matches('/'))
    }

    async fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Failure> {
        let mut url = self.base.clone();
        url.set_path(path);
        let mut request = client(&self.base).await?.request(method, url);
        if let Some(version) = self.anthropic_version {
            request = request.header("anthropic-version", version);
        }
        let is_azure = self.base.host_str().is_some_and(|host| host.ends_with(".azure.com"));
        let request = match &self.key {
            Some(key) if self.anthropic_version.is_some() => request.header("x-api-key", key.as_str()),
            Some(key) if is_azure || self.base.path().contains("/openai/deployments/") => {
                request.header("api-key", key.as_str())
            }
            Some(key) => request.bearer_auth(key),
            None => request,
        };
        Ok(request.headers(self.headers.clone()))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = match timeout(self.silence, request.send()).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() => return Err(self.unreachable(&root_cause(error))),
            Ok(Err(error)) => return Err(Failure::broken(root_cause(error))),
            Err(_) => return Err(Failure::silent(self.silence)),
        };
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if status.is_redirection() {
            let message =
                "the model's server redirects, and keys never follow; set WARRANT_MODEL_URL to the final address";
            return Err(Failure::new(Trouble::Rejected, message).blaming(Field::Url));
        }
        let headers = response.headers().clone();
        let bytes = collect(self.chunks(response)).await.unwrap_or_default();
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&bytes)));
        let mut failure = Failure::reported(Some(status.as_u16()), &body);
        failure.retry_after = retry_after(&headers);
        failure.trouble = match (header(&headers, "x-should-retry"), failure.trouble) {
            (Some("false"), Trouble::Busy) => Trouble::Rejected,
            (Some("true"), Trouble::Rejected) => Trouble::Busy,
            (_, trouble) => trouble,
        };
        Err(failure)
    }

    /// The body, ending in an error at too long a silence or too many bytes.
    fn chunks(&self, response: Response) -> BoxStream<'static, Result<Bytes, Failure>> {
        let silence = self.silence;
        let chunks = stream::try_unfold((response, 0usize), move |(mut response, read)| async move {
            match timeout(silence, response.chunk()).await {
                Ok(Ok(Some(chunk))) => {
                    let read = read + chunk.len();
                    if read > MAX_STREAM_BYTES {
                        Err(Failure::too_large())
                    } else {
                        Ok(Some((chunk, (response, read))))
                    }
                }
                Ok(Ok(None)) => Ok(None),
                Ok(Err(error)) => Err(Failure::broken(root_cause(error))),
                Err(_) => Err(Failure::silent(silence)),
            }
        });
        chunks.boxed()
    }

    async fn decode(&self, response: Response, mut decoder: impl Decoder) -> Result<Answer, Failure> {
        let labelled_json = header(response.headers(), "content-type").is_some_and(|kind| kind.contains("json"));
        let mut chunks = self.chunks(response);
        let first = chunks.next().await.unwrap_or_else(|| Err(Failure::broken("it was empty")))?;
        let is_json = match first.trim_ascii_start().first() {
            Some(b'<') => return Err(not_a_model()),
            Some(byte) => *byte == b'{',
            None => labelled_json,
        };
        // The decoder would drop a last event that lacks its blank line.
        let ending = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        let chunks: BoxStream<'static, Result<Bytes, Failure>> =
            stream::iter([Ok(first)]).chain(chunks).chain(ending).boxed();
        if is_json {
            decoder.take(parse(&collect(chunks).await?)?)?;
            return decoder.finish(true);
        }
        let mut events = SseByteStream::new(chunks).boxed();
        let mut done = false;
        while let Some(event) = events.next().await {
            let event = event.map_err(stream_failure)?;
            let data = event.data.filter(|_| event.event.as_deref() != Some("ping")).unwrap_or_default();
            done = data.trim() == "[DONE]";
            if done || (!data.trim().is_empty() && decoder.take(parse(data.as_bytes())?)?) {
                let _ = timeout(DRAIN_LIMIT, async { while events.next().await.is_some() {} }).await;
                break;
            }
        }
        decoder.finish(done)
    }

    fn unreachable(&self, cause: &str) -> Failure {
        let address = self.base.origin().ascii_serialization();
        let message = format!("cannot reach {address} ({cause}); check that the server runs, and WARRANT_MODEL_URL");
        Failure::new(Trouble::Busy, message).blaming(Field::Url)
    }

    fn explain(&self, failure: Failure) -> Failure {
        let header_values = self.headers.values().filter_map(|value| value.to_str().ok());
        let mut failure = failure.redacted(header_values.chain(self.key.as_deref()));
        let advice = match failure.field.filter(|_| failure.status.is_some() || failure.trouble == Trouble::Denied) {
            Some(Field::Key) => format!("check the key in {} and its allowance", self.key_name),
            Some(Field::Headers) => "set WARRANT_MODEL_HEADERS to `anthropic-workspace-id: ID`".to_owned(),
            Some(Field::Url) => "check WARRANT_MODEL_URL, which usually ends in /v1".to_owned(),
            Some(Field::Model) => "check the model's name".to_owned(),
            _ => return failure,
        };
        failure.message = format!("{}; {advice}", failure.message);
        failure
    }
}

/// Clients are shared and built on first use, because reading the system's certificates takes milliseconds.
async fn client(url: &Url) -> Result<&'static Client, Failure> {
    static CLIENTS: [OnceCell<Client>; 3] = [const { OnceCell::const_new() }; 3];
    let local = is_loopback(url);
    let plain = local && url.scheme() == "http";
    let build = move || {
        let mut builder = Client::builder()
            .user_agent(concat!("warrant/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_LIMIT)
            .tcp_nodelay(true);
        if local {
            builder = builder.no_proxy();
        }
        if plain {
            builder = builder.tls_certs_only(Vec::new());
        }
        builder.build()
    };
    let built = CLIENTS[usize::from(local) + usize::from(plain)].get_or_try_init(move || blocking(build)).await;
    built.map_err(|error| {
        Failure::new(Trouble::Rejected, format!("cannot set up HTTPS ({}); install ca-certificates", root_cause(error)))
    })
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

async fn collect(mut chunks: BoxStream<'static, Result<Bytes, Failure>>) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = chunks.next().await {
        body.extend_from_slice(&chunk?);
    }
    Ok(body)
}

fn parse(bytes: &[u8]) -> Result<Value, Failure> {
    serde_json::from_slice(bytes).map_err(|error| Failure::broken(format!("it is not JSON ({error})")))
}

fn not_a_model() -> Failure {
    let message = "the server's answer is not a model's; check WARRANT_MODEL_URL, which usually ends in /v1";
    Failure { charged: false, ..Failure::new(Trouble::Broken, message).blaming(Field::Url) }
}

fn stream_failure(error: sse_stream::Error) -> Failure {
    match error {
        sse_stream::Error::Body(cause) => cause.downcast::<Failure>().map_or_else(Failure::broken, |failure| *failure),
        other => Failure::broken(other),
    }
}

/// The innermost cause says most, and the URL is left out because it may hold a key.
fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| header(headers, name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?).ok()?;
        Some((date.as_second() - jiff::Timestamp::now().as_second()) as f64)
    };
    let seconds =
        number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date)?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, MAX_RETRY_AFTER_SECONDS)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_are_read_in_every_form_and_bounded() {
        let wait = |name: &'static str, value: &'static str| {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            retry_after(&headers).map(|wait| wait.as_millis())
        };
        assert_eq!(wait("retry-after", "2"), Some(2000));
        assert_eq!(wait("retry-after-ms", "250"), Some(250));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(0));
        assert_eq!(wait("retry-after", "1e99"), Some(3_600_000));
        assert_eq!(wait("retry-after", "NaN"), None);
    }

    #[test]
    fn only_loopback_bypasses_the_proxy() {
        for (url, local) in [("http://localhost:1", true), ("http://[::1]", true), ("http://localhost.example", false)]
        {
            assert_eq!(is_loopback(&url.parse().unwrap()), local, "{url}");
        }
    }
}
