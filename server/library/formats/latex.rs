//! LaTeX as the text that it prints. A formula that plain characters cannot show stays LaTeX, between dollar signs.

use std::{collections::HashMap, sync::LazyLock};

use unicode_normalization::UnicodeNormalization;

use super::scripts::{push_lowered, push_raised};
use crate::text::{one_line, pattern};

/// Arguments nested more deeply are copied as they are.
const MAX_DEPTH: usize = 20;

/// Pairs of a character and its command: those that the manuscript prints, and other names for some of them.
const SYMBOL_TABLES: [&str; 3] = [
    include_str!("../../../templates/paper/symbols.txt"),
    include_str!("../../../templates/paper/letters.txt"),
    r"≤ \le ≥ \ge ≠ \ne → \to < \lt > \gt ≲ \la ≳ \ga ′ \prime ° \degree ° \arcdeg ⊙ \sun … \dots … \textellipsis
    å \aa Å \AA ȷ \j ’ \textquoteright ' \textquotesingle − \textminus · \textperiodcentered _ \textunderscore
    ℃ \textcelsius Ω \textohm ~ \texttildelow † \textdagger $ \textdollar",
];
const ACCENT_NAMES: &str = "`'^~=u.\"rHvdckb";
const ACCENT_MARKS: &str =
    "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{323}\u{327}\u{328}\u{331}";
/// Commands that change only the look of what follows.
const STYLES: &str = "emph text textit textbf textsc textrm texttt textsf textsl textup textnormal mathrm mathit \
    mathbf mathsf boldsymbol it em bf rm sc sl tt itshape bfseries scshape upshape mbox hbox ce protect relax \
    ensuremath displaystyle textstyle scriptstyle mkbibemph mkbibitalic NoCaseChange";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Text,
    Math,
}

/// For a field that is LaTeX by definition.
pub fn to_text(source: &str) -> String {
    let mut text = String::new();
    write_source(source, Mode::Text, 0, &mut text);
    let composed: String = text.nfc().collect();
    one_line(&composed)
}

/// For a field that is plain text, into which an author may have typed LaTeX.
pub fn to_text_if_latex(source: &str) -> String {
    let has_latex = pattern!(r#"\\[A-Za-z%&'"]|[\^_]\{|\$[^\s$]+\$|\$[^$]*[\^_=<>][^$]*\$"#).is_match(source);
    if has_latex { to_text(source) } else { one_line(source) }
}

/// A formula from a web page or an article, with or without its delimiters.
pub fn formula_to_text(source: &str) -> String {
    // PubMed Central wraps each formula in a whole document.
    let body = source.split_once(r"\begin{document}").map_or(source, |(_, body)| body);
    let body = body.split_once(r"\end{document}").map_or(body, |(body, _)| body);
    // arXiv wraps long formulas with a comment sign at each line's end.
    let unwrapped = pattern!(r"([^\\])%\n").replace_all(body, "${1}");
    let formula = pattern!(r"^\s*(?:\$+|\\[\[(])|(?:\$+|\\[\])])\s*$").replace_all(&unwrapped, "");
    let mut text = String::new();
    write_formula(&formula, 0, &mut text);
    one_line(&text)
}

/// The character that a command such as `mu` prints.
pub fn symbol(name: &str) -> Option<char> {
    static SYMBOLS: LazyLock<HashMap<&'static str, char>> = LazyLock::new(|| {
        let mut symbols = HashMap::new();
        for table in SYMBOL_TABLES {
            let mut words = table.split_whitespace();
            while let (Some(printed), Some(command)) = (words.next(), words.next()) {
                if let Some(command_name) = command.trim_matches(['{', '}']).strip_prefix('\\')
                    && let Some(character) = printed.chars().next()
                {
                    symbols.entry(command_name).or_insert(character);
                }
            }
        }
        symbols
    });
    let without_family = name.strip_prefix("text").or(name.strip_prefix("up")).unwrap_or(name);
    SYMBOLS.get(name).or(SYMBOLS.get(without_family)).copied()
}

/// Where the brace that `source` starts with is closed.
pub fn closing_brace(source: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (offset, byte) in source.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth <= 1 => return Some(offset),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Returns whether plain characters showed all of `source`.
fn write_source(source: &str, mode: Mode, depth: usize, text: &mut String) -> bool {
    if depth > MAX_DEPTH {
        text.push_str(source);
        return false;
    }
    let mut rest = source;
    let mut is_plain = true;
    while let Some(character) = rest.chars().next() {
        if mode == Mode::Text
            && let Some((formula, after)) = split_formula(rest)
        {
            write_formula(formula, depth, text);
            rest = after;
            continue;
        }
        if mode == Mode::Text
            && let Some((printed, after)) = split_ligature(text, rest)
        {
            text.push(printed);
            rest = after;
            continue;
        }
        rest = &rest[character.len_utf8()..];
        match character {
            '\\' => is_plain &= write_command(&mut rest, mode, depth, text),
            '^' | '_' if mode == Mode::Math || rest.starts_with('{') => {
                is_plain &= write_script(character, take_script(&mut rest), mode, depth, text);
            }
            '{' | '}' => {}
            '~' if mode == Mode::Math || is_tie(text, rest) => text.push(' '),
            '&' if mode == Mode::Math => is_plain = false,
            other => text.push(other),
        }
    }
    is_plain
}

fn split_formula(source: &str) -> Option<(&str, &str)> {
    for (open, close) in [("$$", "$$"), ("$", "$"), (r"\(", r"\)")] {
        let Some((formula, after)) = source.strip_prefix(open).and_then(|inside| inside.split_once(close)) else {
            continue;
        };
        let is_between_prices = open == "$"
            && !pattern!(r"\\[A-Za-z]|[\^_]").is_match(formula)
            && (pattern!(r"\s[a-z]{2,}\s").is_match(formula)
                || (starts_with_digit(formula) && starts_with_digit(after)));
        return if is_between_prices { None } else { Some((formula, after)) };
    }
    None
}

fn split_ligature<'a>(before: &str, source: &'a str) -> Option<(char, &'a str)> {
    // 5'' is an angle or a length.
    if ends_with_digit(before) && source.starts_with('\'') {
        return None;
    }
    for (typed, printed) in [("---", '—'), ("--", '–'), ("``", '“'), ("''", '”')] {
        if let Some(after) = source.strip_prefix(typed) {
            return Some((printed, after));
        }
    }
    None
}

/// Exports leave the tilde of "about ~5" and of the range "5~10" unescaped.
fn is_tie(before: &str, after: &str) -> bool {
    let follows_word = before.ends_with(|c: char| c.is_alphanumeric() || ".,".contains(c));
    follows_word && !(ends_with_digit(before) && starts_with_digit(after))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn ends_with_digit(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_digit())
}

fn write_formula(formula: &str, depth: usize, text: &mut String) {
    // Without its dollar signs, the 2 of `2m + 1` would read as two metres.
    let is_algebra =
        pattern!(r"[0-9]\s*[A-Za-z(]|[A-Za-z)]\s*[-+/]\s*[0-9]|[0-9]\s*[-+/]\s*[A-Za-z(]").is_match(formula);
    let mut plain = String::new();
    if !is_algebra && write_source(formula, Mode::Math, depth + 1, &mut plain) {
        text.push_str(&plain);
        return;
    }
    text.push('$');
    text.push_str(pattern!(r"\\(?:ensuremath|displaystyle)\b").replace_all(formula, "").trim());
    text.push('$');
}

/// `rest` starts after the backslash.
fn write_command(rest: &mut &str, mode: Mode, depth: usize, text: &mut String) -> bool {
    let source = *rest;
    let name = pattern!(r"(?s)^(?:[A-Za-z]+|.)").find(source).map_or("", |found| found.as_str());
    *rest = &source[name.len()..];
    match name {
        // A thin space groups the digits of one number.
        "," if ends_with_digit(text) && starts_with_digit(rest) => {}
        "," | ";" | ":" | " " | "\n" | "quad" | "qquad" | "thinspace" | "space" | "par" => text.push(' '),
        "" | "!" | "-" | "/" | "@" => {}
        "\\" => {
            text.push(' ');
            return mode == Mode::Text;
        }
        "hspace" => {
            take_argument(rest);
            text.push(' ');
        }
        "href" | "noopsort" | "raisebox" | "phantom" | "vphantom" => {
            take_argument(rest);
        }
        "url" | "path" => text.push_str(take_argument(rest)),
        "ensuremath" if mode == Mode::Text => write_formula(take_argument(rest), depth, text),
        "textsuperscript" => return write_script('^', take_argument(rest), mode, depth, text),
        "textsubscript" => return write_script('_', take_argument(rest), mode, depth, text),
        _ => return write_listed_command(name, rest, mode, depth, text),
    }
    true
}

fn write_listed_command(name: &str, rest: &mut &str, mode: Mode, depth: usize, text: &mut String) -> bool {
    let source = *rest;
    let accent = if name.len() == 1 { ACCENT_NAMES.find(name) } else { None };
    if let Some(mark) = accent.and_then(|index| ACCENT_MARKS.chars().nth(index)) {
        let mut base = String::new();
        let is_plain = write_source(take_argument(rest), mode, depth + 1, &mut base);
        if base.starts_with(char::is_alphabetic) {
            text.push_str(&base.replace('ı', "i").replace('ȷ', "j"));
            text.push(mark);
        } else {
            text.push_str(name);
            text.push_str(&base);
        }
        return is_plain;
    }
    if STYLES.split_whitespace().any(|style| style == name) {
        *rest = source.trim_start();
        return true;
    }
    if let Some(printed) = symbol(name) {
        text.push(printed);
        // The space after `\L` or `\mu` only ends the command's name. After `\alpha` in prose, it is meant.
        let is_latin = printed.is_alphabetic() && printed < '\u{370}';
        let joins = is_latin || ['μ', '°'].contains(&printed) || (mode == Mode::Math && printed.is_alphabetic());
        if joins && source.trim_start().starts_with(char::is_alphabetic) {
            *rest = source.trim_start();
        }
        return true;
    }
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        text.push_str(name);
        return true;
    }
    // An unknown command keeps its braces, or `\frac{1}{2}` would end in 12.
    text.push('\\');
    text.push_str(name);
    while rest.starts_with('{') {
        text.push('{');
        text.push_str(take_argument(rest));
        text.push('}');
    }
    false
}

fn write_script(mark: char, argument: &str, mode: Mode, depth: usize, text: &mut String) -> bool {
    let mut script = String::new();
    let is_plain = write_source(argument, mode, depth + 1, &mut script);
    if mark == '_' {
        push_lowered(text, &script);
        return is_plain && pattern!(r"^(?:[0-9]+|[^\w\s])$").is_match(script.trim());
    }
    push_raised(text, &script.replace('∘', "°"));
    is_plain && pattern!(r"^(?:[-−+]?[0-9]+|[0-9]*[-−+]|[∘°′*†])$").is_match(script.trim())
}

/// TeX would raise only the 2 of `10^23`, but whoever types that in an abstract means all of it.
fn take_script<'a>(rest: &mut &'a str) -> &'a str {
    let source = *rest;
    let Some(number) = pattern!(r"^[-+]?[0-9]+(?:\.[0-9]+)?").find(source) else { return take_argument(rest) };
    *rest = &source[number.end()..];
    number.as_str()
}

fn take_argument<'a>(rest: &mut &'a str) -> &'a str {
    let source: &'a str = rest.trim_start();
    if source.starts_with('{') {
        let end = closing_brace(source).unwrap_or(source.len());
        *rest = source.get(end + 1..).unwrap_or_default();
        return &source[1..end];
    }
    let token = pattern!(r"(?s)^(?:\\[A-Za-z]+\s*|\\.|.)").find(source).map_or("", |found| found.as_str());
    *rest = &source[token.len()..];
    token.trim_end()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn latex_becomes_what_it_prints() {
        for (source, expected) in [
            (
                r#"Garc{\'\i}a, Garc\'\i a, Fran{\c{c}}ois M\"uller, {\L}ukasz"#,
                "García, García, François Müller, Łukasz",
            ),
            (r"10$^{\textrm{3}}$ and 10\textsuperscript{4} of {CO}$_2$", "10³ and 10⁴ of CO₂"),
            (r"z {\ensuremath{\sim}} 6 and 10$^{5}$ M$_{{\ensuremath{\odot}}}$", "z ∼ 6 and 10⁵ M⊙"),
            (r"5\,{\textmu}m at $20^\circ$C --- \textit{in situ}, 50\% \& up", "5 μm at 20°C — in situ, 50% & up"),
            (r"$1.5 \times 10^{-3}$ of 12\,345", "1.5 × 10⁻³ of 12345"),
            ("A.~B. saw ~5 of 5~10", "A. B. saw ~5 of 5~10"),
        ] {
            assert_eq!(to_text(source), expected);
        }
    }

    #[test]
    fn what_plain_characters_cannot_show_stays() {
        for source in [r"$\frac{1}{2}$", r"\frac{1}{2}", "$2m + 1$", "$4.2^{+0.3}_{-0.2}$", "$5 or $10"] {
            assert_eq!(to_text(source), source);
        }
        assert_eq!(to_text_if_latex("the {100} face at 5--9 K"), "the {100} face at 5--9 K");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn no_source_panics(source in r"(\\|\\url|\\ensuremath|\\c|\\mu|\\x|[-{}$^_~'(),é1 \n]){0,60}") {
            to_text(&source);
            formula_to_text(&source);
        }
    }
}
