//! Numbers written in English words.

use super::{Form, Quantity, Unit, before};
use crate::text::pattern;

const ONES: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
/// A count from here on is too exact to leave to the audit.
const LARGE_COUNT: f64 = 100.0;

fn small(word: &str) -> Option<f64> {
    let tens = || TENS.iter().position(|name| *name == word).map(|index| 20 + 10 * index);
    ONES.iter().position(|name| *name == word).or_else(tens).map(|value| value as f64)
}

pub fn scale(word: &str) -> Option<f64> {
    let scales =
        [("dozen", 12.0), ("hundred", 1e2), ("thousand", 1e3), ("million", 1e6), ("billion", 1e9), ("trillion", 1e12)];
    scales.iter().find(|(name, _)| *name == word).map(|(_, value)| *value)
}

fn divisor(word: &str) -> Option<f64> {
    let parts = [
        ("half", 2.0),
        ("third", 3.0),
        ("quarter", 4.0),
        ("fifth", 5.0),
        ("sixth", 6.0),
        ("eighth", 8.0),
        ("tenth", 10.0),
        ("hundredth", 1e2),
        ("thousandth", 1e3),
    ];
    parts.iter().find(|(name, _)| *name == word.trim_end_matches('s')).map(|(_, value)| *value)
}

struct Word {
    text: String,
    start: usize,
    end: usize,
    /// Only a space or a hyphen stands between it and the word before.
    joined: bool,
}

pub fn read(text: &str) -> Vec<Quantity> {
    let mut words: Vec<Word> = Vec::new();
    for found in pattern!(r"\p{L}+").find_iter(text) {
        let joined = words
            .last()
            .is_some_and(|last| text[last.end..found.start()].chars().all(|c| c.is_whitespace() || c == '-'));
        let word = found.as_str().to_lowercase();
        let stem = word.strip_suffix("fold").filter(|stem| small(stem).or(scale(stem)).is_some());
        let end = found.end() - stem.map_or(0, |_| "fold".len());
        words.push(Word { text: stem.unwrap_or(&word).to_owned(), start: found.start(), end, joined });
    }
    let (mut found, mut index) = (Vec::new(), 0);
    while index < words.len() {
        let (quantity, length) = match idiom(text, &words[index]) {
            Some(quantity) => (Some(quantity), 1),
            None => phrase(text, &words[index..]).map_or((None, 1), |(quantity, length)| (Some(quantity), length)),
        };
        found.extend(quantity);
        index += length;
    }
    found
}

/// Single words that state a ratio.
fn idiom(text: &str, word: &Word) -> Option<Quantity> {
    let rest = &text[word.end..];
    let compares = || pattern!(r"^\s+(?:as|the|that|of|its|their)\b").is_match(rest);
    let (value, unit) = match word.text.as_str() {
        "twice" | "doubles" | "doubled" => (2.0, Unit::times()),
        "thrice" | "triples" | "tripled" => (3.0, Unit::times()),
        "quadruples" | "quadrupled" => (4.0, Unit::times()),
        "double" if compares() => (2.0, Unit::times()),
        "triple" if compares() => (3.0, Unit::times()),
        "halved" => (0.5, Unit::default()),
        "half"
            if pattern!(r"(?i)\b(?:the|each|either|upper|lower|first|second|other)\s+$")
                .is_match(before(text, word.start)) =>
        {
            return None;
        }
        "half" if compares() || pattern!(r"(?i)\b(?:by|in)\s+$").is_match(before(text, word.start)) => {
            (0.5, Unit::default())
        }
        "half" => (0.5, Unit::after_number(rest.strip_prefix(" a")?.trim_start_matches('n'))?.0),
        "tens" | "dozens" | "hundreds" | "thousands" | "millions" => {
            let unit = Unit::after_number(rest.strip_prefix(" of")?)?.0;
            (
                scale(word.text.trim_end_matches('s')).unwrap_or(10.0),
                Some(unit).filter(|unit| [Unit::times(), Unit::percent()].contains(unit))?,
            )
        }
        "an" if pattern!(r"^\s+order\s+of\s+magnitude").is_match(rest) => (1.0, Unit::after_number(rest)?.0),
        _ => return None,
    };
    Some(Quantity {
        value,
        units: vec![unit.clone()],
        own_unit: unit,
        span: word.start..word.end + pattern!(r"^\s+order\s+of\s+magnitude").find(rest).map_or(0, |found| found.end()),
        ..Quantity::default()
    })
}

/// "Twenty-five", "a hundred and two", "zero point nine", "two thirds": the quantity and how many words it took.
fn phrase(text: &str, words: &[Word]) -> Option<(Quantity, usize)> {
    let word =
        |index: usize| words.get(index).filter(|word| index == 0 || word.joined).map_or("", |word| word.text.as_str());
    let article = word(0) == "a" && scale(word(1)).or(divisor(word(1))).is_some();
    let (mut total, mut group, mut length) = (0.0, f64::from(u8::from(article)), usize::from(article));
    let mut room = if article { 0.0 } else { 100.0 };
    loop {
        let skip = usize::from(word(length) == "and" && length > 0 && scale(word(length - 1)).is_some());
        if let Some(value) = small(word(length + skip)).filter(|value| *value < room) {
            group += value;
            room = if value >= 20.0 { 10.0 } else { 0.0 };
            length += skip + 1;
        } else if let Some(factor) = scale(word(length)).filter(|_| length > 0) {
            group *= factor;
            if factor >= 1e3 {
                total += std::mem::take(&mut group);
            }
            room = 100.0;
            length += 1;
        } else {
            break;
        }
    }
    let (mut value, mut exact) = (total + group, false);
    let digit = |index| small(word(index)).filter(|digit| *digit < 10.0);
    if word(length) == "point" && digit(length + 1).is_some() {
        let decimals: String = (length + 1..).map_while(digit).map(|digit| digit.to_string()).collect();
        value = format!("{value}.{decimals}").parse().ok()?;
        (length, exact) = (length + 1 + decimals.len(), true);
    } else if length > 0 && [word(length), word(length + 1), word(length + 2)] == ["and", "a", "half"] {
        (value, length, exact) = (value + 0.5, length + 3, true);
    } else if let Some(parts) = divisor(word(length)).filter(|_| length > 0) {
        // "A third method" is no fraction.
        let ends_there = matches!(word(length + 1), "" | "of" | "as" | "the" | "that" | "less" | "more")
            || (word(length + 1).ends_with("er") && (word(length) == "quarter" || word(length + 2) == "than"));
        if ends_there || (!article && word(length).ends_with('s')) {
            (value, length, exact) = (value / parts, length + 1, true);
        } else if article {
            return None;
        }
    }
    let span = words[0].start..words.get(length.checked_sub(1)?)?.end;
    let lead = before(text, span.start);
    if pattern!(r"(?i)\b(?:minus|negative)\s+$").is_match(lead) && value != 1.0 {
        (value, exact) = (-value, true);
    }
    let mut quantity = Quantity { value, span, ..Quantity::default() };
    let stands_alone = value > 1.0
        && pattern!(r"(?i)\b(?:is|was|are|were|of|equals|reaches|reached|by|about|near|exceeds|below|above)\s+$")
            .is_match(lead)
        && matches!(word(length), "" | "at" | "in" | "for" | "when" | "near" | "with");
    // A lone capital after a word is a symbol, as in "two N".
    if !pattern!(r"^\s+[NTAJV]\b").is_match(&text[quantity.span.end..]) {
        quantity = quantity.with_unit(text);
    } else {
        quantity.units = vec![Unit::default()];
    }
    exact |= word(length) == "sigma" || (word(length) == "standard" && word(length + 1) == "deviations");
    if quantity.own_unit.is_none() && !exact && !stands_alone && value < LARGE_COUNT {
        quantity.form = Form::Count;
    }
    Some((quantity, length))
}
