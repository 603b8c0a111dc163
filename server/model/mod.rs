//! Language models behind one trait, with one file for each wire protocol or command-line client.

mod action;
mod anthropic;
mod arguments;
mod chat;
mod chat_limits;
mod chat_stream;
mod claude_cli;
mod concessions;
mod connect;
mod exchange;
mod failure;
mod http;
mod ollama;
mod price;
mod probe;
mod provider;
mod responses;
mod schema;
#[cfg(test)]
mod tests;

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub use arguments::parse_arguments;
pub use connect::{chosen, chosen_for, detect};
pub use exchange::{Answer, Description, Message, Request, Tool, ToolResult, Tuning};
pub use failure::{Failure, Trouble};
use futures_util::future::BoxFuture;
pub use price::Pricing;
pub use schema::make_portable;
use tokio::{sync::OnceCell, time::Instant};

use self::concessions::Concessions;
pub use crate::study::record::{Reply, ToolCall, Usage};
use crate::{runtime::lock, study::record::REPLAY, text::json_depth};

/// Several times what the largest output limit allows, and small enough for a ledger row.
const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_REPLY_DEPTH: usize = 64;
const MIN_CONTEXT: u32 = 2048;
/// The room that a reply gets at first. One that is cut off gets more, up to the model's limit.
const USUAL_OUTPUT: u32 = 32_000;

/// Fewer than most text needs, so that a reservation errs high.
const BYTES_PER_RESERVED_TOKEN: usize = 3;
/// The next request may be denser than any before it.
const DENSITY_MARGIN: f64 = 1.1;

pub trait Protocol: Send + Sync {
    /// Makes one attempt. The stage decides whether to try again.
    fn ask<'a>(&'a self, request: &'a Request, tuning: &'a Tuning) -> BoxFuture<'a, Result<Answer, Failure>>;

    /// Checks the connection and asks for the model's limits, without spending anything.
    fn describe(&self) -> BoxFuture<'_, Result<Description, Failure>> {
        Box::pin(async { Ok(Description::default()) })
    }
}

/// A limit, and whether the user set it.
#[derive(Clone, Copy)]
struct Limit {
    tokens: u32,
    is_set: bool,
}

impl Limit {
    /// The server's word replaces an assumption, but can only lower what the user set.
    fn told(self, told: Option<u32>) -> Self {
        let tokens = told.map_or(self.tokens, |told| if self.is_set { told.min(self.tokens) } else { told });
        Self { tokens, ..self }
    }
}

/// What the clones of one model have learned of its server.
#[derive(Default)]
struct Learned {
    description: OnceCell<Description>,
    concessions: Mutex<Concessions>,
    quiet_until: Mutex<Option<Instant>>,
    has_answered: AtomicBool,
    /// The most tokens that a byte of any request has taken.
    densest: Mutex<f64>,
}

#[derive(Clone)]
pub struct Model {
    /// As configured, such as `compat/x`.
    pub name: String,
    pub pricing: Pricing,
    /// The effort at which it thinks least.
    pub least_effort: &'static str,
    context: Limit,
    output: Limit,
    /// None leaves it to the server's word, and then to `usually_sees_images`.
    images_setting: Option<bool>,
    usually_sees_images: bool,
    protocol: Arc<dyn Protocol>,
    learned: Arc<Learned>,
}

impl Model {
    /// The model with what its server tells of it. The server is asked once.
    pub async fn described(self) -> Self {
        let ask = || async {
            match self.protocol.describe().await {
                Err(failure) if failure.status.is_none() && failure.trouble == Trouble::Busy => Err(()),
                outcome => Ok(outcome.unwrap_or_default()),
            }
        };
        // A server that is down is asked again next time, and the call itself will say what is wrong.
        let _ = self.learned.description.get_or_try_init(ask).await;
        self.with_what_is_known()
    }

    /// Like `described`, but asks nothing.
    pub fn with_what_is_known(mut self) -> Self {
        if let Some(told) = self.learned.description.get() {
            self.context = self.context.told(told.context.map(|tokens| tokens.max(MIN_CONTEXT)));
            self.output = self.output.told(told.output);
            self.usually_sees_images = told.sees_images.unwrap_or(self.usually_sees_images);
            self.pricing = self.pricing.told(told.price);
        }
        self
    }

    /// With half the window, for a server that turns out to have less than was assumed.
    pub fn narrowed(mut self) -> Option<Self> {
        let tokens = (self.context() / 2).max(MIN_CONTEXT);
        if tokens >= self.context() {
            return None;
        }
        self.context = Limit { tokens, is_set: true };
        Some(self)
    }

    pub fn context(&self) -> u32 {
        self.context.tokens
    }

    /// The most tokens that a reply may ever have. Half the window is always left to the prompt.
    pub fn output_limit(&self) -> u32 {
        let conceded = lock(&self.learned.concessions).output.unwrap_or(u32::MAX);
        self.output.tokens.min(conceded).min(self.context() / 2)
    }

    /// The room that a reply gets at first.
    pub fn usual_output(&self) -> u32 {
        let usual = if self.output.is_set { self.output.tokens } else { USUAL_OUTPUT.min(self.context() / 4) };
        usual.min(self.output_limit())
    }

    pub fn sees_images(&self) -> bool {
        self.images_setting.unwrap_or(self.usually_sees_images)
    }

    /// Keeps every caller away from a server that has asked for a rest.
    pub fn rest_for(&self, wait: Duration) {
        let mut quiet_until = lock(&self.learned.quiet_until);
        *quiet_until = (*quiet_until).max(Some(Instant::now() + wait));
    }

    /// An estimate that errs high. Numbers and Chinese take far more tokens than English, so it learns from each call.
    pub fn most_tokens_in(&self, bytes: usize) -> u64 {
        let learned = (*lock(&self.learned.densest) * DENSITY_MARGIN).min(1.0);
        ((bytes / BYTES_PER_RESERVED_TOKEN) as u64).max((bytes as f64 * learned).ceil() as u64)
    }

    pub fn learn_density(&self, bytes: usize, tokens: u64) {
        let mut densest = lock(&self.learned.densest);
        *densest = densest.max(tokens as f64 / bytes.max(1) as f64);
    }

    pub fn has_answered(&self) -> bool {
        self.learned.has_answered.load(Ordering::Relaxed)
    }

    pub fn rest_left(&self) -> Option<Duration> {
        lock(&self.learned.quiet_until).and_then(|until| until.checked_duration_since(Instant::now()))
    }

    /// Calls that the model wrote as text come back as calls, and every call has an ID of its own. A refusal, and
    /// a call that the server could not parse, are replies however the server reports them.
    pub async fn ask(&self, request: &Request, wanted: &Tuning) -> Result<Answer, Failure> {
        let mut concessions = Vec::new();
        let mut answer = loop {
            let tuning = lock(&self.learned.concessions).applied_to(wanted);
            let failure = match self.protocol.ask(request, &tuning).await {
                Ok(answer) => break answer,
                Err(failure) => failure,
            };
            // A rejected request costs nothing, so adapting to it is part of the same attempt.
            match lock(&self.learned.concessions).concede(&failure, &tuning) {
                Some(concession) => concessions.push(concession),
                None => break failure.into_answer()?,
            }
        };
        self.learned.has_answered.store(true, Ordering::Relaxed);
        if answer.reply.size() > MAX_REPLY_BYTES {
            return Err(Failure::too_large());
        }
        if answer.reply.echo.as_ref().is_some_and(|echo| json_depth(echo.to_string().as_bytes()) > MAX_REPLY_DEPTH) {
            return Err(Failure::broken(format!("it is nested over {MAX_REPLY_DEPTH} deep")));
        }
        action::normalise(&mut answer.reply, request);
        // A server that reports zeros has not counted, and the call must not pass as free.
        answer.usage = answer.usage.filter(|usage| usage.total() > 0 || self.name == REPLAY);
        if answer.is_free {
            answer.usage = Some(Usage::default());
        }
        answer.usd = answer.usd.filter(|usd| usd.is_finite() && *usd >= 0.0);
        Ok(Answer { concessions, ..answer })
    }
}
