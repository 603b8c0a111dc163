//! What pdflatex can print with the preamble's fonts, and the math commands that are allowed.

use std::{collections::HashMap, sync::LazyLock};

use unicode_normalization::UnicodeNormalization;

/// Pairs of a character and its LaTeX, for math and for text.
pub const SYMBOLS: &str = include_str!("../../../templates/paper/symbols.txt");
pub const LETTERS: &str = include_str!("../../../templates/paper/letters.txt");
/// Each line is a kind and its commands. Those of `SYMBOLS` are allowed too.
pub const COMMANDS: &str = include_str!("../../../templates/paper/commands.txt");

fn pairs(table: &'static str) -> impl Iterator<Item = (char, &'static str)> {
    let mut words = table.split_whitespace();
    std::iter::from_fn(move || Some((words.next()?.chars().next()?, words.next()?)))
}

pub fn symbol(c: char) -> Option<&'static str> {
    static TABLE: LazyLock<HashMap<char, &str>> = LazyLock::new(|| pairs(SYMBOLS).collect());
    TABLE.get(&c).copied()
}

pub fn letter(c: char) -> Option<&'static str> {
    static TABLE: LazyLock<HashMap<char, &str>> = LazyLock::new(|| pairs(LETTERS).collect());
    TABLE.get(&c).copied()
}

/// Whether `name` is the command of a Greek letter, without its backslash.
pub fn is_greek(name: &str) -> bool {
    pairs(SYMBOLS).any(|(c, tex)| ('Α'..='ϵ').contains(&c) && tex.strip_prefix('\\') == Some(name))
}

/// The kind of an allowed math command.
pub fn command_kind(name: &str) -> Option<&'static str> {
    static TABLE: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let names = pairs(SYMBOLS).filter_map(|(_, tex)| tex.strip_prefix('\\'));
        let mut table: HashMap<&str, &str> = names.map(|name| (name, "symbol")).collect();
        for (kind, names) in COMMANDS.lines().filter_map(|line| line.split_once(' ')) {
            table.extend(names.split(' ').map(|name| (name, kind)));
        }
        table
    });
    TABLE.get(name).copied()
}

/// For a raised or lowered character such as `³`: `^` or `_`, and its plain form.
pub fn script(c: char) -> Option<(char, char)> {
    let level = match c {
        '¹' | '²' | '³' | '⁰' | 'ⁱ' | '⁴'..='ⁿ' | '\u{1d2c}'..='\u{1d61}' => '^',
        '₀'..='₎' | '\u{2090}'..='\u{209c}' | '\u{1d62}'..='\u{1d6a}' => '_',
        _ => return None,
    };
    Some((level, std::iter::once(c).nfkd().next().filter(|plain| *plain != c)?))
}

/// The text accent for a combining mark.
pub fn accent(mark: char) -> Option<char> {
    let marks = "\u{300}\u{301}\u{302}\u{303}\u{304}\u{305}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{323}\u{326}\u{327}\u{328}";
    marks.chars().zip("`'^~==u.\"rHvdcck".chars()).find(|(known, _)| *known == mark).map(|(_, accent)| accent)
}

/// The math command for a combining mark.
pub fn math_accent(mark: char) -> Option<&'static str> {
    match mark {
        '\u{302}' => Some(r"\hat"),
        '\u{303}' => Some(r"\tilde"),
        '\u{304}' | '\u{305}' => Some(r"\bar"),
        '\u{307}' => Some(r"\dot"),
        '\u{338}' => Some(r"\negated"),
        '\u{20d7}' => Some(r"\vec"),
        _ => None,
    }
}
