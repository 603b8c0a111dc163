//! Reads emphasis, code, scripts, dashes and informal math in prose, once for every printer.

use std::ops::Range;

use regex::Captures;

use super::{math::check_math, symbols};
use crate::text::pattern;

/// Stands in prose for something that is no text, such as a formula, so that emphasis can span it.
pub const SLOT: char = '\u{fffc}';

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Level {
    #[default]
    Line,
    Below,
    Above,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    pub is_strong: bool,
    pub is_stressed: bool,
    pub is_code: bool,
    pub level: Level,
}

/// A stretch of prose in one style.
pub struct Run {
    /// Where it was written.
    pub range: Range<usize>,
    pub text: String,
    pub style: Style,
    /// `text` is math that has passed the allowlist.
    pub is_math: bool,
}

pub fn runs(text: &str) -> Vec<Run> {
    let mut reader = Reader { text, runs: Vec::new() };
    reader.read(0..text.len(), Style::default());
    reader.runs
}

struct Reader<'a> {
    text: &'a str,
    runs: Vec<Run>,
}

impl Reader<'_> {
    fn read(&mut self, range: Range<usize>, style: Style) {
        let markup = pattern!(
            r"(?x) https?://[^\s\x{FFFC}]+
            | `(?<code>[^`]+)`
            | \B\*\*(?<strong>[^\s*](?:[^*]*[^\s*])?)\*\*\B
            | \B\*(?<stress>[^\s*](?:[^*]*[^\s*])?)\*\B
            | \\(?<escaped>[%&_\x23$])
            | (?<command>\\[A-Za-z]+)
            | \b(?<base>[A-Za-z\p{Greek}]{1,10})
              _(?<below>\{[^{}\x{FFFC}]{1,20}\} | [0-9]{1,12}(?:\.[0-9]+)? | [A-Za-z\p{Greek}][A-Za-z0-9]{0,11}\b)
              (?:\^(?<power>[-−]?[0-9]+(?:\.[0-9]+)?))?
            | _(?<index>[0-9]+)
            | \^(?<above>\{[^{}]{1,20}\} | \([^()]{1,20}\) | [-−+]?[0-9]+(?:\.[0-9]+)? | [A-Za-z]\b)
            | (?<dash>-{1,3})"
        );
        let (text, mut done) = (self.text, range.start);
        for found in markup.captures_iter(&text[range.clone()]) {
            let whole = found.get_match();
            self.verbatim(done..range.start + whole.start(), style);
            done = range.start + whole.end();
            self.markup(&found, range.start, style);
        }
        self.verbatim(done..range.end, style);
    }

    /// `found` was matched in the text from `offset` on.
    fn markup(&mut self, found: &Captures, offset: usize, style: Style) {
        let text = self.text;
        let part = |name: &str| found.name(name).map(|part| offset + part.start()..offset + part.end());
        let whole = offset + found.get_match().start()..offset + found.get_match().end();
        let previous = text[..whole.start].chars().next_back().filter(|character| !character.is_whitespace());
        if let Some(code) = part("code") {
            self.verbatim(code, Style { is_code: true, ..style });
        } else if let Some(strong) = part("strong") {
            self.read(strong, Style { is_strong: true, ..style });
        } else if let Some(stress) = part("stress") {
            self.read(stress, Style { is_stressed: true, ..style });
        } else if let Some(escaped) = part("escaped") {
            self.verbatim(escaped, style);
        } else if let Some(math) = informal_math(found).filter(|math| check_math(math).is_ok()) {
            self.runs.push(Run { range: whole, text: math, style, is_math: true });
        } else if let Some(index) =
            part("index").filter(|_| previous.is_some_and(|character| character.is_ascii_uppercase()))
        {
            self.verbatim(index, Style { level: Level::Below, ..style });
        } else if let Some(above) = part("above").filter(|_| previous.is_some()) {
            self.replaced(whole, unbracketed(&text[above]).replace('-', "−"), Style { level: Level::Above, ..style });
        } else if let Some(dash) = part("dash") {
            let starts_word = previous.is_none_or(|character| "([{=*".contains(character));
            let is_minus = starts_word && text[dash.end..].starts_with(|character: char| character.is_ascii_digit());
            let printed = match dash.len() {
                1 if is_minus => "−",
                1 => "-",
                2 => "–",
                _ => "—",
            };
            self.replaced(whole, printed.to_owned(), style);
        } else {
            self.verbatim(whole, style);
        }
    }

    fn verbatim(&mut self, range: Range<usize>, style: Style) {
        if !range.is_empty() {
            self.replaced(range.clone(), self.text[range].to_owned(), style);
        }
    }

    fn replaced(&mut self, range: Range<usize>, text: String, style: Style) {
        self.runs.push(Run { range, text, style, is_math: false });
    }
}

fn unbracketed(text: &str) -> &str {
    if text.starts_with(['{', '(']) { &text[1..text.len() - 1] } else { text }
}

/// `\alpha`, `k_eff`, `tau_L`, `T_w^4` or `CO_2` written outside math.
fn informal_math(found: &Captures) -> Option<String> {
    if let Some(command) = found.name("command") {
        return Some(command.as_str().to_owned());
    }
    let (base, below) = (found.name("base")?.as_str(), unbracketed(found.name("below")?.as_str()));
    let base = match base.chars().count() {
        1 => base.to_owned(),
        _ if symbols::is_greek(base) => format!("\\{base}"),
        2..=3 if base.starts_with(char::is_uppercase) => format!(r"\mathrm{{{base}}}"),
        _ => return None,
    };
    let below = match below.chars().count() {
        _ if symbols::is_greek(below) => format!("\\{below}"),
        1 => below.to_owned(),
        _ => format!(r"\mathrm{{{below}}}"),
    };
    let power = found.name("power").map(|power| format!("^{{{}}}", power.as_str())).unwrap_or_default();
    Some(format!("{base}_{{{below}}}{power}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(1024))]

        #[test]
        fn runs_keep_their_order_and_every_digit(text in r"([*`^_{}() \\-]|[0-9]|[a-zA-Zα\x{FFFC}]|\PC){0,24}") {
            let runs = runs(&text);
            prop_assert!(runs.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start));
            let kept = |text: &str| text.replace(|character: char| !character.is_ascii_digit() && character != SLOT, "");
            prop_assert_eq!(kept(&runs.iter().map(|run| run.text.as_str()).collect::<String>()), kept(&text));
        }
    }
}
