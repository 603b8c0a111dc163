//! List prices in dollars per million tokens. A model that is not listed has no price, never a price of zero.

use std::str::FromStr;

use super::Usage;
use crate::text::pattern;

/// Anthropic charges this many times the input price to keep tokens for five minutes.
const CACHE_WRITE: f64 = 1.25;

/// Names, then input, cached input and output. docs/models.md gives the sources and their date.
const LISTED: &[(&[&str], [f64; 3])] = &[
    (&["claude-fable-5-2", "claude-mythos-5-2"], [8.0, 0.2, 40.0]),
    (&["claude-fable-5-1", "claude-mythos-5-1"], [10.0, 0.25, 50.0]),
    (&["claude-fable-5", "claude-mythos-5"], [10.0, 1.0, 50.0]),
    (&["claude-opus-5-5"], [4.0, 0.2, 20.0]),
    (&["claude-opus-5", "claude-opus-4-8", "claude-opus-4-7", "claude-opus-4-6", "claude-opus-4-5"], [5.0, 0.5, 25.0]),
    (&["claude-sonnet-5-5", "claude-sonnet-5"], [2.0, 0.2, 10.0]),
    (&["claude-sonnet-4-6"], [3.0, 0.3, 15.0]),
    (&["claude-haiku-5-5"], [0.1, 0.01, 0.5]),
    (&["claude-haiku-4-5"], [1.0, 0.1, 5.0]),
    (&["gpt-5.4"], [2.5, 0.25, 15.0]),
    (&["gpt-5.4-mini"], [0.75, 0.075, 4.5]),
    (&["gpt-5.1", "gpt-5"], [1.25, 0.125, 10.0]),
    (&["gpt-4o"], [2.5, 1.25, 10.0]),
    (&["gpt-4o-mini"], [0.15, 0.075, 0.6]),
];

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
