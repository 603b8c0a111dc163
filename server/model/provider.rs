//! What is assumed of each kind of provider, until its server or the user says otherwise.

use super::price::{Price, Pricing};
use crate::text::pattern;

#[derive(Clone, Copy, PartialEq)]
pub enum Provider {
    Anthropic,
    OpenAi,
    Ollama,
    Compat,
    ClaudeCli,
}

impl Provider {
    /// The provider and its own name for the model, which may hold further slashes.
    pub fn of(name: &str) -> Option<(Self, &str)> {
        let (prefix, model) = name.split_once('/').unwrap_or((name, ""));
        let provider = match prefix {
            "anthropic" => Self::Anthropic,
            "openai" => Self::OpenAi,
            "ollama" => Self::Ollama,
            "compat" => Self::Compat,
            "claude-cli" => Self::ClaudeCli,
            _ => return None,
        };
        (provider == Self::ClaudeCli || !model.is_empty()).then_some((provider, model))
    }

    pub fn context(self) -> u32 {
        match self {
            Self::Anthropic | Self::ClaudeCli => 200_000,
            Self::OpenAi => 128_000,
            Self::Ollama => 8192,
            Self::Compat => 32_768,
        }
    }

    /// A small model on a CPU may read for many minutes before its first token, and OpenAI's reason in silence.
    pub fn silent_seconds(self) -> f64 {
        match self {
            Self::Ollama => 1800.0,
            Self::OpenAi | Self::Compat => 600.0,
            Self::Anthropic | Self::ClaudeCli => 300.0,
        }
    }

    pub fn url(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("https://api.anthropic.com/v1"),
            Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Ollama => Some("http://127.0.0.1:11434/v1"),
            Self::Compat | Self::ClaudeCli => None,
        }
    }

    pub fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::OpenAi => Some("OPENAI_API_KEY"),
            _ => None,
        }
    }

    pub fn key_from_environment(self) -> Option<String> {
        let key = std::env::var(self.key_variable()?).ok()?;
        Some(key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    pub fn output(self, model: &str) -> u32 {
        match self {
            Self::OpenAi if !Self::reasons(model) => 16_000,
            Self::Anthropic | Self::ClaudeCli | Self::OpenAi | Self::Ollama | Self::Compat => 64_000,
        }
    }

    /// Whether a model of OpenAI's reasons. The others refuse to be asked about it.
    pub fn reasons(model: &str) -> bool {
        !pattern!(r"^(?:ft:)?(?:chat)?gpt-[34]").is_match(model)
    }

    pub fn speaks_chat(self) -> bool {
        matches!(self, Self::Ollama | Self::Compat)
    }

    /// `is_hosted` says that the server is outside the user's own network. `neighbour` is the price of the Lab's
    /// model, where that is on the same server.
    pub fn pricing(self, model: &str, set: Option<Price>, is_hosted: bool, neighbour: Option<Price>) -> Pricing {
        let listed_or = |assumed: Price, origin| {
            let name = model.rsplit('/').next().unwrap_or(model);
            Price::listed(name).map_or(Pricing::Assumed(assumed, origin), Pricing::Listed)
        };
        match (self, set) {
            (Self::Anthropic | Self::ClaudeCli, Some(price)) => Pricing::Set(price.with_cache_share(0.1)),
            (_, Some(price)) => Pricing::Set(price),
            (Self::Anthropic | Self::ClaudeCli, None) => listed_or(Price::dearest("claude"), "Anthropic's dearest"),
            (Self::OpenAi, None) => listed_or(Price::dearest("gpt"), "OpenAI's dearest"),
            (Self::Ollama, None) if !model.ends_with("cloud") && !is_hosted => Pricing::Listed(Price::FREE),
            (Self::Ollama, None) => listed_or(Price::dearest(""), "the dearest that Warrant lists"),
            (Self::Compat, None) if is_hosted => listed_or(Price::dearest(""), "the dearest that Warrant lists"),
            (Self::Compat, None) => match neighbour.filter(|price| !price.is_free()) {
                Some(price) => Pricing::Assumed(price, "the price of the Lab's model on the same server"),
                None => Pricing::Unknown,
            },
        }
    }
}
