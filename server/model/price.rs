//! Prices in dollars per million tokens. A price that is not known is assumed high or left open, and never zero.

use std::str::FromStr;

use super::Usage;
use crate::text::pattern;

/// Keeping tokens in the cache costs this many times the input price.
const CACHE_WRITE: f64 = 1.25;

/// Names, then input, cached input and output. docs/models.md gives the sources and their date.
const LISTED: &[(&[&str], [f64; 3])] = &[
    (&["claude-fable-5-2", "claude-mythos-5-2"], [8.0, 0.2, 40.0]),
    (&["claude-fable-5-1", "claude-mythos-5-1"], [10.0, 0.25, 50.0]),
    (&["claude-fable-5", "claude-mythos-5"], [10.0, 1.0, 50.0]),
    (&["claude-opus-5-6", "claude-opus-5-5"], [4.0, 0.2, 20.0]),
    (&["claude-opus-5", "claude-opus-4-8", "claude-opus-4-7", "claude-opus-4-6", "claude-opus-4-5"], [5.0, 0.5, 25.0]),
    (&["claude-sonnet-5-6"], [2.0, 0.1, 10.0]),
    (&["claude-sonnet-5-5", "claude-sonnet-5"], [2.0, 0.2, 10.0]),
    (&["claude-sonnet-4-6", "claude-sonnet-4-5"], [3.0, 0.3, 15.0]),
    (&["claude-haiku-5-5"], [0.1, 0.01, 0.5]),
    (&["claude-haiku-4-5"], [1.0, 0.1, 5.0]),
    (&["gpt-6.2-astra"], [8.0, 0.4, 40.0]),
    (&["gpt-6.2-sol", "gpt-6.1-sol"], [2.0, 0.1, 10.0]),
    (&["gpt-6.1-terra"], [1.0, 0.05, 5.0]),
    (&["gpt-6-astra"], [10.0, 1.0, 50.0]),
    (&["gpt-6-sol"], [2.0, 0.2, 10.0]),
    (&["gpt-6-luna"], [0.1, 0.01, 0.5]),
    (&["gpt-5.6", "gpt-5.6-sol", "gpt-5.5"], [5.0, 0.5, 30.0]),
    (&["gpt-5.6-terra"], [2.0, 0.2, 12.0]),
    (&["gpt-5.6-luna"], [0.2, 0.02, 1.2]),
    (&["gpt-5.5-pro", "gpt-5.4-pro"], [30.0, 30.0, 180.0]),
    (&["gpt-5.4"], [2.5, 0.25, 15.0]),
    (&["gpt-5.4-mini"], [0.75, 0.075, 4.5]),
    (&["gpt-5.4-nano"], [0.2, 0.02, 1.25]),
    (&["gpt-5.2"], [1.75, 0.175, 14.0]),
    (&["gpt-5.1", "gpt-5"], [1.25, 0.125, 10.0]),
    (&["gpt-4o"], [2.5, 1.25, 10.0]),
    (&["gpt-4o-mini"], [0.15, 0.075, 0.6]),
];

/// A model's price, and where it comes from.
#[derive(Clone, Copy, Debug)]
pub enum Pricing {
    Set(Price),
    /// From the list here, or from the server's.
    Listed(Price),
    /// With what it was taken from.
    Assumed(Price, &'static str),
    Unknown,
}

impl Pricing {
    pub fn price(self) -> Option<Price> {
        match self {
            Self::Set(price) | Self::Listed(price) | Self::Assumed(price, _) => Some(price),
            Self::Unknown => None,
        }
    }

    pub fn cost(self, usage: &Usage) -> Option<f64> {
        self.price().map(|price| price.cost(usage))
    }

    pub fn is_assumed(self) -> bool {
        matches!(self, Self::Assumed(..))
    }

    /// Whether the user should enter a price.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Assumed(..) | Self::Unknown)
    }

    pub(super) fn told(self, told: Option<Price>) -> Self {
        match told {
            Some(price) if !matches!(self, Self::Set(_)) => Self::Listed(price),
            _ => self,
        }
    }
}

impl std::fmt::Display for Pricing {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let rates = |price: &Price| format!("${} in and ${} out per million tokens", price.input, price.output);
        match self {
            Self::Unknown => f.write_str("price unknown, so the token cap applies"),
            Self::Assumed(price, origin) => write!(f, "price unknown, so it is charged at {origin}: {}", rates(price)),
            Self::Set(price) | Self::Listed(price) if price.is_free() => f.write_str("free"),
            Self::Set(price) | Self::Listed(price) => f.write_str(&rates(price)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    cache_read: f64,
    /// A prompt of more than this many tokens multiplies every rate by this factor.
    long_prompt: Option<(u64, f64)>,
}

impl Price {
    pub const FREE: Self = Self { input: 0.0, output: 0.0, cache_read: 0.0, long_prompt: None };

    /// Only a date may follow a listed name: a later version is another model with another price.
    pub fn listed(model: &str) -> Option<Self> {
        let undated = pattern!(r"-[0-9]{4}-?[0-9]{2}-?[0-9]{2}$").replace(model, "");
        let name: &str = &undated;
        let [input, cache_read, output] = LISTED.iter().find(|(names, _)| names.contains(&name))?.1;
        Some(Self { input, output, cache_read, long_prompt: (name == "claude-haiku-5-5").then_some((100_000, 5.0)) })
    }

    /// The highest of each rate among the listed models whose names begin so.
    pub fn dearest(prefix: &str) -> Self {
        let mut dearest = Self::FREE;
        for (_, [input, cache_read, output]) in LISTED.iter().filter(|(names, _)| names[0].starts_with(prefix)) {
            dearest.input = dearest.input.max(*input);
            dearest.cache_read = dearest.cache_read.max(*cache_read);
            dearest.output = dearest.output.max(*output);
        }
        dearest
    }

    /// From dollars for one token, as a server lists them. A negative rate stands for one that varies.
    pub fn per_token(input: f64, output: f64) -> Option<Self> {
        let per_million = |rate: f64| (rate * 1e12).round() / 1e6;
        format!("{},{}", per_million(input), per_million(output)).parse().ok()
    }

    pub fn is_free(&self) -> bool {
        self.input + self.output == 0.0
    }

    pub fn with_cache_share(self, share: f64) -> Self {
        Self { cache_read: self.input * share, ..self }
    }

    pub fn cost(&self, usage: &Usage) -> f64 {
        let factor = self.long_prompt.filter(|(tokens, _)| usage.prompt() > *tokens).map_or(1.0, |(_, factor)| factor);
        let input = (usage.input as f64 + usage.cache_write as f64 * CACHE_WRITE) * self.input;
        factor * (input + usage.cache_read as f64 * self.cache_read + usage.output as f64 * self.output) / 1e6
    }
}

impl FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rate = |part: &str| {
            part.trim().trim_start_matches('$').parse::<f64>().ok().filter(|rate| (0.0..1e9).contains(rate))
        };
        let rates = text.split_once(',').and_then(|(input, output)| rate(input).zip(rate(output)));
        let (input, output) = rates.ok_or("write dollars per million input and output tokens, such as 3,15")?;
        Ok(Self { input, output, cache_read: input, long_prompt: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_count_and_unknown_models_have_no_price() {
        let usage = Usage { input: 1000, cache_read: 10_000, cache_write: 2000, output: 100 };
        assert!((Price::listed("claude-haiku-4-5-20251001").unwrap().cost(&usage) - 0.005).abs() < 1e-12);
        assert!(Price::listed("claude-opus-5-9").is_none());
        for text in ["3", "3,15,1", "-1,2", "nan,1", "inf,1"] {
            assert!(text.parse::<Price>().is_err(), "{text}");
        }
    }
}
