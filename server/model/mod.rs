//! Language models behind one trait, with one file for each wire protocol or command-line client.

mod action;
mod anthropic;
mod arguments;
mod chat;
mod chat_stream;
mod claude_cli;
mod connect;
mod exchange;
mod failure;
mod http;
mod ollama;
mod price;
mod responses;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use crate::study::record::{Reply, ToolCall, Usage};
pub use arguments::parse_arguments;
pub use connect::{chosen, detect};
pub use exchange::{Answer, Message, Request, Tool, ToolResult};
pub use failure::{Failure, Trouble};
use futures_util::future::BoxFuture;
use price::Price;

use crate::{study::record::REPLAY, text::json_depth};

/// Many times what the largest output limit allows, and small enough for a ledger row.
const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_REPLY_DEPTH: usize = 64;

pub trait Protocol: Send + Sync {
    /// Makes one attempt. The stage decides whether to try again.
    fn ask<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<Answer, Failure>>;

    /// Checks the connection without spending anything.
    fn probe(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async { Ok(()) })
    }
}

/// Clones share one connection and what it has learned about the server.
#[derive(Clone)]
pub struct Model {
    /// As configured, such as `compat/x`.
    pub name: String,
    pub context: u32,
    pub max_output: u32,
    pub sees_images: bool,
    price: Option<Price>,
    protocol: Arc<dyn Protocol>,
}

impl Model {
    /// Calls that the model wrote as text come back as calls, and every call has an ID of its own.
    pub async fn ask(&self, request: &Request) -> Result<Answer, Failure> {
        let mut answer = self.protocol.ask(request).await?;
        if answer.reply.size() > MAX_REPLY_BYTES {
            return Err(Failure::too_large());
        }
        if answer.reply.echo.as_ref().is_some_and(|echo| json_depth(echo.to_string().as_bytes()) > MAX_REPLY_DEPTH) {
            return Err(Failure::broken(format!("it is nested over {MAX_REPLY_DEPTH} deep")));
        }
        action::normalise(&mut answer.reply, request);
        // A server that reports zeros has not counted, and the call must not pass as free.
        answer.usage = answer.usage.filter(|usage| usage.total() > 0 || self.name == REPLAY);
        answer.usd = answer.usd.filter(|usd| usd.is_finite() && *usd >= 0.0);
        Ok(answer)
    }

    /// In dollars, or `None` when the price is unknown.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        self.price.map(|price| price.cost(usage))
    }

    /// Dollars per million input and output tokens.
    pub fn price(&self) -> Option<(f64, f64)> {
        self.price.map(|price| (price.input, price.output))
    }

    pub async fn probe(&self) -> Result<(), String> {
        self.protocol.probe().await
    }
}
