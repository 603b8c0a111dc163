//! Turns any text into one line of ASCII LaTeX that compiles. No digit is changed on the way.

use regex::Captures;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::{math, symbols};
use crate::text::pattern;

/// Stands in prose for LaTeX that is already made, so that emphasis can span it.
pub const SLOT: char = '\u{fffc}';
/// A word may break anywhere after this many characters.
const LONG_WORD: usize = 24;

/// Text as it is: quotations, names, paths and code.
pub fn literal(text: &str) -> String {
    let mut escaper = Escaper::default();
    escaper.literal(text);
    escaper.finish()
}

/// Prose, with emphasis and informal math such as `k_eff`. Each `SLOT` takes the next of `inserts`.
pub fn prose(text: &str, inserts: Vec<String>) -> String {
    let mut escaper = Escaper { inserts: inserts.into_iter(), ..Escaper::default() };
    escaper.prose(text);
    escaper.finish()
}

pub fn code(text: &str) -> String {
    format!(r"\texttt{{{}}}", literal(text))
}

/// A generous estimate of the printed width, in ems.
pub fn width(tex: &str) -> f64 {
    let silent = pattern!(r"^(?:[{}$^_]|\\(?:math[a-z]+|text(?:bf|tt|su[a-z]+)?|emph|allowbreak|fit|left|right|\W))$");
    let of = |token: &str| match token {
        r"\%" | r"\&" | r"\#" | r"\$" | r"\_" => 0.9,
        _ if silent.is_match(token) => 0.0,
        " " | "~" | "." | "," | "i" | "l" | "t" | "(" | ")" => 0.3,
        "W" | "M" | "m" | "w" | "=" | "+" | "@" => 1.0,
        _ if token.starts_with(|c: char| c == '\\' || c.is_ascii_uppercase()) => 0.75,
        _ => 0.5,
    };
    pattern!(r"\\[A-Za-z]+|\\.|.").find_iter(tex).map(|token| of(token.as_str())).sum()
}

#[derive(Default)]
struct Escaper {
    out: String,
    /// Characters since the last space.
    run: usize,
    inserts: std::vec::IntoIter<String>,
}

impl Escaper {
    fn finish(self) -> String {
        let out = self.out.trim_end();
        // A preceding command would take these for its star or its optional argument.
        if out.starts_with(['[', '*']) { format!("{{}}{out}") } else { out.to_owned() }
    }

    fn put(&mut self, tex: &str) {
        let after_separator = self.run >= 10 && self.out.ends_with(['/', '_']);
        if after_separator || (self.run >= LONG_WORD && self.run.is_multiple_of(4)) {
            self.out.push_str(r"\allowbreak{}");
        }
        self.run += 1;
        self.out.push_str(tex);
    }

    /// For something of several characters that has no break in it.
    fn put_wide(&mut self, tex: &str) {
        if self.run >= 16 && !tex.starts_with('~') {
            self.out.push_str(r"\allowbreak{}");
        }
        self.run += 8;
        self.out.push_str(tex);
    }

    fn starts_word(&self) -> bool {
        self.run == 0 || self.out.ends_with(['(', '[', '{', '='])
    }

    fn wrapped(&mut self, command: &str, write: impl FnOnce(&mut Self)) {
        self.put(&format!("\\{command}{{"));
        write(self);
        self.out.push('}');
    }

    fn prose(&mut self, text: &str) {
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
        let mut done = 0;
        for found in markup.captures_iter(text) {
            let Some(whole) = found.get(0) else { continue };
            self.literal(&text[done..whole.start()]);
            done = whole.end();
            self.markup(&found, &text[done..]);
        }
        self.literal(&text[done..]);
    }

    fn markup(&mut self, found: &Captures, after: &str) {
        let part = |name: &str| found.name(name).map(|part| part.as_str());
        if let Some(code) = part("code") {
            self.wrapped("texttt", |this| this.literal(code));
        } else if let Some(strong) = part("strong") {
            self.wrapped("textbf", |this| this.prose(strong));
        } else if let Some(stress) = part("stress") {
            self.wrapped("emph", |this| this.prose(stress));
        } else if let Some(escaped) = part("escaped") {
            self.literal(escaped);
        } else if let Some(tex) = informal_math(found) {
            self.put_wide(&tex);
        } else if let Some(index) = part("index").filter(|_| self.out.ends_with(|c: char| c.is_ascii_uppercase())) {
            self.wrapped("textsubscript", |this| this.literal(index));
        } else if let Some(above) = part("above").filter(|_| self.run > 0) {
            self.wrapped("textsuperscript", |this| this.literal(&unbracketed(above).replace('-', "−")));
        } else if let Some(dash) = part("dash") {
            let is_minus = dash == "-" && self.starts_word() && after.starts_with(|c: char| c.is_ascii_digit());
            self.put(if is_minus { "$-$" } else { dash });
        } else {
            self.literal(&found[0]);
        }
    }

    fn literal(&mut self, text: &str) {
        let mut chars = text.nfc().peekable();
        while let Some(c) = chars.next() {
            if let Some((level, first)) = symbols::script(c) {
                let mut plain = String::from(first);
                let same_level = |next: &char| symbols::script(*next).is_some_and(|(other, _)| other == level);
                while let Some(next) = chars.next_if(|next| plain.len() < 12 && same_level(next)) {
                    plain.extend(symbols::script(next).map(|(_, plain)| plain));
                }
                self.wrapped(if level == '^' { "textsuperscript" } else { "textsubscript" }, |this| {
                    this.literal(&plain)
                });
                continue;
            }
            let marks: Vec<char> = std::iter::from_fn(|| chars.next_if(|next| is_combining_mark(*next))).collect();
            match accented(c, &marks) {
                Some(tex) => self.put(&tex),
                None => self.character(c, chars.peek().copied()),
            }
            if !marks.is_empty() {
                self.keep_digits_apart(chars.peek().copied());
            }
        }
    }

    fn character(&mut self, c: char, next: Option<char>) {
        match c {
            SLOT => {
                let tex = self.inserts.next().unwrap_or_default();
                self.put_wide(&tex);
            }
            '\u{a0}' => self.put("~"),
            '\u{2009}' | '\u{202f}' => self.put(r"\,"),
            ' ' if self.ties_number(next) => self.put("~"),
            _ if c.is_whitespace() => {
                if self.run > 0 {
                    self.out.push(' ');
                }
                self.run = 0;
            }
            '"' => self.put(if self.starts_word() { r"\textquotedblleft{}" } else { r"\textquotedblright{}" }),
            '\'' if self.starts_word() => self.put(r"\textquoteleft{}"),
            '-' | ',' if next == Some(c) => self.put(&format!("{c}{{}}")),
            // The prefix of a unit is upright.
            'µ' => self.put(r"$\muup$"),
            'μ' if next.is_some_and(|next| next.is_ascii_alphabetic()) => self.put(r"$\muup$"),
            _ => match (symbols::letter(c), symbols::symbol(c)) {
                (Some(tex), _) => self.put(tex),
                (None, Some(tex)) => self.put(&format!("${tex}$")),
                (None, None) if c.is_ascii_graphic() => self.put(c.encode_utf8(&mut [0; 4])),
                (None, None) => self.stand_in(c, next),
            },
        }
    }

    /// A value stays on one line with its uncertainty and its power of ten.
    fn ties_number(&self, next: Option<char>) -> bool {
        let follows_sign = self.out.ends_with(r"~$\pm$") || self.out.ends_with(r"~$\times$");
        self.run > 0 && (matches!(next, Some('±' | '×')) || follows_sign)
    }

    fn stand_in(&mut self, c: char, next: Option<char>) {
        let plain: String = std::iter::once(c).nfkc().collect();
        if let Some((top, bottom)) = plain.split_once('⁄') {
            // Written level, "1½" would read as eleven halves.
            self.wrapped("textsuperscript", |this| this.literal(top));
            self.out.push('/');
            self.wrapped("textsubscript", |this| this.literal(bottom));
        } else if !plain.contains(c) {
            self.literal(&plain);
        } else {
            let spelled = if c.is_control() { "" } else { deunicode::deunicode_char(c).unwrap_or("[?]") };
            let spelled = if next.is_some_and(char::is_alphabetic) { spelled } else { spelled.trim_end() };
            // A pictograph's name may hold a number that nobody checked.
            let invents = !c.is_numeric() && spelled.contains(|c: char| c.is_ascii_digit());
            let spelled = if invents { "[?]" } else { spelled };
            self.literal(&spelled.replace(|c: char| !c.is_ascii() || c.is_control(), ""));
            if spelled.is_empty() {
                self.keep_digits_apart(next);
            }
        }
    }

    /// Dropping an invisible character must not join two numbers.
    fn keep_digits_apart(&mut self, next: Option<char>) {
        if self.out.ends_with(|c: char| c.is_ascii_digit()) && next.is_some_and(|next| next.is_ascii_digit()) {
            self.character(' ', next);
        }
    }
}

fn unbracketed(text: &str) -> &str {
    if text.starts_with(['{', '(']) { &text[1..text.len() - 1] } else { text }
}

/// `\alpha`, `k_eff`, `tau_L`, `T_w^4` or `CO_2` written outside math.
fn informal_math(found: &Captures) -> Option<String> {
    if let Some(command) = found.name("command") {
        return math::inline(command.as_str(), &str::to_owned).ok();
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
    math::inline(&format!("{base}_{{{below}}}{power}"), &str::to_owned).ok()
}

/// A letter or symbol with the marks that are part of it or follow it.
fn accented(c: char, following: &[char]) -> Option<String> {
    if following.is_empty() && (c.is_ascii() || symbols::symbol(c).is_some()) {
        return None;
    }
    let parts: Vec<char> = std::iter::once(c).nfd().chain(following.iter().copied()).take(3).collect();
    let (base, marks) = parts.split_first().filter(|(_, marks)| !marks.is_empty())?;
    if base.is_ascii_alphabetic() && marks.iter().all(|mark| symbols::accent(*mark).is_some()) {
        let dotless = *base == 'i' && marks[0] < '\u{323}';
        let start = if dotless { r"\i".to_owned() } else { base.to_string() };
        let accents = marks.iter().filter_map(|mark| symbols::accent(*mark));
        return Some(format!("{{{}}}", accents.fold(start, |tex, accent| format!("\\{accent}{{{tex}}}"))));
    }
    let base = symbols::symbol(*base).map(str::to_owned).or(base.is_ascii_alphabetic().then(|| base.to_string()))?;
    Some(match symbols::math_accent(marks[0]) {
        Some(accent) => format!("${accent}{{{base}}}$"),
        None if base.len() == 1 => base,
        None => format!("${base}$"),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn prose_is_normalised() {
        for (text, tex) in [
            ("R&D: 50% of k_eff #1", r"R\&D: 50\% of $k_{\mathrm{eff}}$ \#1"),
            ("ε ≈ 0.9 at 5 µm", r"$\varepsilon$ $\approx$ 0.9 at 5 $\muup$m"),
            ("10^-3 W/m^2", r"10\textsuperscript{$-$3} W/m\textsuperscript{2}"),
            ("10⁻³", r"10\textsuperscript{$-$3}"),
            ("Müller, Łukasz, 王", r#"M{\"{u}}ller, {\L}ukasz, Wang"#),
            ("*not* a*b*c", r"\emph{not} a*b*c"),
            ("-5 or 5-10", "$-$5 or 5-10"),
            ("view_factor", r"view\_factor"),
            ("1½", r"1\textsuperscript{1}/\textsubscript{2}"),
            ("1\u{200b}2", "1 2"),
            (r"\input x", r"\textbackslash{}input x"),
        ] {
            assert_eq!(prose(text, Vec::new()), tex);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn digits_stay_as_they_are(text in r"[0-9kT_^{}()*`\\$%. εµ×−王-]{0,60}") {
            let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
            prop_assert_eq!(digits(&prose(&text, Vec::new())), digits(&text));
        }

        #[test]
        fn any_text_becomes_one_line_of_ascii(text in "(?s).{0,60}") {
            prop_assert!(prose(&text, Vec::new()).chars().all(|c| c == ' ' || c.is_ascii_graphic()));
        }
    }
}
