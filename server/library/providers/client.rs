//! One provider's connection: its cache, its rate limit, bounded retries, and a rest when it keeps failing.

use std::{sync::Mutex, time::Duration};

use anyhow::{Context, Result};
use reqwest::{Response, Url, header::HeaderMap, redirect::Policy};
use serde_json::{Value, json};
use tokio::{sync::OnceCell, time::Instant};

use super::{arxiv, cache::Cache, europe_pmc};
use crate::{
    runtime::{blocking, lock},
    settings::Settings,
    study::record::Code,
    text::{clip, named_enum, one_line},
};

pub const USER_AGENT: &str = concat!("warrant/", env!("CARGO_PKG_VERSION"));
/// arXiv often takes ten seconds.
const TIMEOUT: Duration = Duration::from_secs(20);
const ATTEMPTS: u32 = 3;
const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
/// A provider that asks for a longer wait than this rests instead.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(4);
const FIRST_REST: Duration = Duration::from_secs(60);
const LONGEST_REST: Duration = Duration::from_secs(900);
const MAX_REPLY_BYTES: usize = 32 << 20;

// In the order in which their records are trusted when they differ.
named_enum!(Provider {
    Crossref = "crossref",
    SemanticScholar = "semantic-scholar",
    OpenAlex = "openalex",
    EuropePmc = "europe-pmc",
    Arxiv = "arxiv",
});

impl Provider {
    /// The code under which its trouble is reported.
    pub fn code(self) -> Code {
        match self {
            Self::Crossref => Code::Crossref,
            Self::SemanticScholar => Code::SemanticScholar,
            Self::OpenAlex => Code::Openalex,
            Self::EuropePmc => Code::EuropePmc,
            Self::Arxiv => Code::Arxiv,
        }
    }

    pub fn setting(self, suffix: &str) -> String {
        format!("{}_{suffix}", self.name().to_uppercase().replace('-', "_"))
    }

    fn takes_key(self) -> bool {
        !matches!(self, Self::Arxiv | Self::EuropePmc)
    }

    /// The usual address, and the milliseconds between requests.
    fn terms(self, polite: bool) -> (&'static str, u64) {
        match self {
            Self::Crossref => ("https://api.crossref.org", if polite { 340 } else { 1000 }),
            Self::SemanticScholar => ("https://api.semanticscholar.org", 1000),
            Self::OpenAlex => ("https://api.openalex.org", 100),
            Self::EuropePmc => ("https://www.ebi.ac.uk", 200),
            Self::Arxiv => ("https://export.arxiv.org", 3000),
        }
    }
}

/// Each message continues a sentence that begins with the provider's name.
pub enum Fault {
    /// Worth another attempt, after the wait that the provider asked for.
    Passing(String, Duration),
    /// No request would fare better for a while.
    Lasting(String, Duration),
    /// Only this request is at fault.
    Refused(String),
}

impl Fault {
    pub fn passing(message: &str) -> Self {
        Self::Passing(message.to_owned(), Duration::ZERO)
    }
}

/// What a 404 means.
#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    NoSuchPaper,
    WrongAddress,
}

#[derive(Default)]
struct Health {
    /// Failures and rests since the last good reply.
    failures: u32,
    rests: u32,
    resting_until: Option<Instant>,
    fault: Option<String>,
}

pub struct Client {
    pub provider: Provider,
    base: Url,
    key: Option<String>,
    agent: String,
    interval: Duration,
    http: OnceCell<reqwest::Client>,
    cache: Cache,
    /// When the next request may start. It is held during a request, so there is one at a time.
    turn: tokio::sync::Mutex<Instant>,
    health: Mutex<Health>,
}

impl Client {
    pub fn new(provider: Provider, settings: &Settings) -> Result<Self> {
        let contact = settings.get("CONTACT_EMAIL");
        let (usual, interval) = provider.terms(contact.is_some());
        let setting = provider.setting("URL");
        let base = Url::parse(settings.get(&setting).unwrap_or(usual))
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        Ok(Self {
            provider,
            base: base.with_context(|| format!("WARRANT_{setting} must be a scheme and a host, such as {usual}"))?,
            key: settings.get(&provider.setting("KEY")).filter(|_| provider.takes_key()).map(str::to_owned),
            agent: contact.map_or_else(|| USER_AGENT.to_owned(), |address| format!("{USER_AGENT} (mailto:{address})")),
            interval: Duration::from_millis(interval),
            http: OnceCell::new(),
            cache: Cache(settings.workspace().join(".cache/literature")),
            turn: tokio::sync::Mutex::new(Instant::now()),
            health: Mutex::default(),
        })
    }

    pub fn trouble(&self) -> Option<String> {
        let fault = self.rest().or_else(|| lock(&self.health).fault.clone())?;
        Some(format!("{} {fault}", self.provider))
    }

    /// Why the provider is resting, if it is.
    fn rest(&self) -> Option<String> {
        let health = lock(&self.health);
        let left = health.resting_until?.checked_duration_since(Instant::now())?;
        Some(format!("{}. It is resting for {} min.", health.fault.as_ref()?, left.as_secs() / 60 + 1))
    }

    pub fn address(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// Null when there is no such paper.
    pub async fn json(&self, path: &str, query: &[(&str, &str)], missing: Missing) -> Result<Value, String> {
        Ok(serde_json::from_str(&self.get(path, query, missing).await?).unwrap_or_default())
    }

    /// Empty when there is no such paper. An old reply is better than none, so it stands in when the provider fails.
    pub async fn get(&self, path: &str, query: &[(&str, &str)], missing: Missing) -> Result<String, String> {
        let mut url = self.address(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        match self.cache.get(url.as_str()).await {
            Some(cached) if cached.fresh => Ok(cached.body),
            stale => self.fetch(&url, missing).await.or_else(|error| stale.map(|stale| stale.body).ok_or(error)),
        }
    }

    async fn fetch(&self, url: &Url, missing: Missing) -> Result<String, String> {
        let mut turn = self.turn.lock().await;
        // Whoever was ahead in the queue may have asked the same.
        if let Some(cached) = self.cache.get(url.as_str()).await.filter(|cached| cached.fresh) {
            return Ok(cached.body);
        }
        loop {
            if let Some(reason) = self.rest() {
                return Err(reason);
            }
            tokio::time::sleep_until(*turn).await;
            // Set before as well, in case this future is dropped while the request is under way.
            *turn = Instant::now() + self.interval;
            let mut interval = self.interval;
            let outcome = self.attempt(url, missing, &mut interval).await;
            *turn = Instant::now() + interval;
            match outcome {
                Ok(body) => {
                    *lock(&self.health) = Health::default();
                    self.cache.put(url.as_str(), &body).await;
                    return Ok(body);
                }
                Err(Fault::Refused(message)) => return Err(self.without_key(&message)),
                Err(Fault::Lasting(message, rest)) => _ = self.fail(message, rest, true),
                Err(Fault::Passing(message, wait)) => {
                    *turn = Instant::now() + interval.max(self.fail(message, wait, wait > LONGEST_BACK_OFF));
                }
            }
        }
    }

    /// Counts a failure, starts a rest if it is one too many, and returns how long to back off.
    fn fail(&self, message: String, asked: Duration, lasting: bool) -> Duration {
        let mut health = lock(&self.health);
        health.fault = Some(message);
        health.failures += 1;
        if !lasting && health.failures < ATTEMPTS {
            return asked.max(FIRST_BACK_OFF * (1 << (health.failures - 1)));
        }
        let rest = (FIRST_REST * (1 << health.rests.min(8))).min(LONGEST_REST);
        health.resting_until = Some(Instant::now() + rest.max(asked));
        health.rests += 1;
        Duration::ZERO
    }

    async fn attempt(&self, url: &Url, missing: Missing, interval: &mut Duration) -> Result<String, Fault> {
        let address = format!("check the network and WARRANT_{}", self.provider.setting("URL"));
        let unreachable = |error: reqwest::Error| {
            if error.is_timeout() {
                Fault::Lasting(
                    format!("is slow or down: it did not answer within {} s", TIMEOUT.as_secs()),
                    Duration::ZERO,
                )
            } else if error.is_builder() {
                let message = "cannot be asked: check the system's TLS certificates, its key and WARRANT_CONTACT_EMAIL";
                Fault::Lasting(message.to_owned(), LONGEST_REST)
            } else {
                Fault::passing(&format!("cannot be reached; {address}"))
            }
        };
        let http = self.http.get_or_try_init(|| connect(self.base.clone(), self.agent.clone())).await;
        let request = http.map_err(unreachable)?.get(url.clone());
        let request = match (&self.key, self.provider) {
            (None, _) => request,
            (Some(key), Provider::SemanticScholar) => request.header("x-api-key", key),
            (Some(key), Provider::Crossref) => request.header("crossref-plus-api-token", format!("Bearer {key}")),
            (Some(key), _) => request.bearer_auth(key),
        };
        let response = request.send().await.map_err(unreachable)?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let stated = number(&headers, "x-rate-limit-interval").zip(number(&headers, "x-rate-limit-limit"));
        if let Some((span, count)) = stated {
            *interval = (*interval).max(seconds(span / count.max(1.0)).min(LONGEST_REST));
        }
        let body = read_capped(response).await.map_err(unreachable)?;
        let key = format!("WARRANT_{}", self.provider.setting("KEY"));
        let advice = match (&self.key, self.provider.takes_key()) {
            (Some(_), _) => format!("check the key in {key}"),
            (None, true) => format!("set a key in {key}"),
            (None, false) => "it takes no key, so try again later".to_owned(),
        };
        match status {
            200..=299 => self.check(&body).map(|()| body),
            404 if missing == Missing::NoSuchPaper => Ok(String::new()),
            300..=399 | 404 => Err(Fault::Lasting(format!("answered {status}; {address}"), Duration::ZERO)),
            401 | 403 => Err(Fault::Lasting(format!("denied access ({status}); {advice}"), LONGEST_REST)),
            429 if number(&headers, "x-ratelimit-remaining").is_some_and(|left| left <= 0.0) => {
                let reset = seconds(number(&headers, "x-ratelimit-reset").unwrap_or(0.0));
                Err(Fault::Lasting(format!("has spent today's budget (429); {advice}"), reset))
            }
            429 => Err(Fault::Passing(format!("is limiting requests (429); {advice}"), retry_after(&headers))),
            408 | 500.. => {
                Err(Fault::Passing(format!("is failing ({status}); try again later"), retry_after(&headers)))
            }
            _ => Err(Fault::Refused(format!(
                "refused the request ({status}): {}",
                clip(&self.without_key(&explanation(&body)), 200)
            ))),
        }
    }

    /// Keeps an error page or half a reply out of the cache.
    fn check(&self, body: &str) -> Result<(), Fault> {
        if self.provider == Provider::Arxiv {
            return arxiv::parse(body).map(drop);
        }
        if self.provider == Provider::EuropePmc {
            return europe_pmc::check(body);
        }
        match serde_json::from_str::<Value>(body) {
            Ok(reply)
                if reply.is_object()
                    && reply["error"].is_null()
                    && reply["status"] != "failed"
                    && reply["code"].is_null()
                    && reply != json!({}) =>
            {
                Ok(())
            }
            _ => Err(Fault::passing("sent a reply that cannot be read; try again later")),
        }
    }

    fn without_key(&self, message: &str) -> String {
        self.key.as_ref().map_or_else(|| message.to_owned(), |key| message.replace(key, "[key]"))
    }
}

/// Loading the system's certificates takes a while, so it waits for the first request.
async fn connect(base: Url, agent: String) -> reqwest::Result<reqwest::Client> {
    blocking(move || {
        let local = ["localhost", "127.0.0.1", "[::1]"].contains(&base.host_str().unwrap_or_default());
        // Redirects stay on the provider's host, where the key belongs.
        let redirects = Policy::custom(move |attempt| {
            let url = attempt.url();
            let stays = url.origin() == base.origin()
                || (url.host() == base.host() && url.scheme() == "https" && url.port().is_none());
            if stays && attempt.previous().len() < 5 { attempt.follow() } else { attempt.stop() }
        });
        let builder = reqwest::Client::builder().user_agent(agent).timeout(TIMEOUT).redirect(redirects);
        if local { builder.no_proxy().build() } else { builder.build() }
    })
    .await
}

/// An oversized reply is cut off, and then fails to parse.
async fn read_capped(mut response: Response) -> reqwest::Result<String> {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_REPLY_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn number(headers: &HeaderMap, name: &str) -> Option<f64> {
    headers.get(name)?.to_str().ok()?.trim().trim_end_matches('s').parse().ok()
}

fn seconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count.min(86_400.0)).unwrap_or_default()
}

fn retry_after(headers: &HeaderMap) -> Duration {
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(headers.get("retry-after")?.to_str().ok()?).ok()?;
        Some((date.timestamp().as_second() - jiff::Timestamp::now().as_second()) as f64)
    };
    seconds(number(headers, "retry-after").or_else(until_date).unwrap_or(0.0))
}

fn explanation(body: &str) -> String {
    if let Err(Fault::Refused(message)) = arxiv::parse(body) {
        return message;
    }
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    let stated = [&reply["message"][0]["message"], &reply["message"], &reply["error"], &reply["errMsg"]]
        .into_iter()
        .find_map(Value::as_str);
    one_line(stated.unwrap_or(body))
}
