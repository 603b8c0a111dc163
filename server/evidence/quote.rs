//! Finds a quote in its source, forgiving layout and nothing else, and widens it to whole sentences.

use std::{collections::HashSet, ops::Range};

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::reader::{before, superscript};
use crate::text::{clip, one_line, pattern};

/// How far a sentence may reach beyond its quote, in bytes. Tables have no full stops.
const LONGEST_REACH: usize = 1200;

/// Whether the spaces between letters can be trusted.
#[derive(Clone, Copy, PartialEq)]
enum Spacing {
    Exact,
    Guessed,
}

/// Text without its layout, and for each byte the place that it came from.
#[derive(Default)]
struct Folded {
    text: String,
    origins: Vec<usize>,
}

impl Folded {
    fn of(text: &str, spacing: Spacing) -> Self {
        let mut folded = Self::default();
        let (mut spaced, mut raised, mut hyphen) = (false, false, None);
        for (at, written) in text.char_indices() {
            let lifted = if written.is_ascii() { None } else { superscript(written) };
            if (lifted.is_some() && !raised) || written == '^' {
                // Only after a digit does raising change a number.
                if folded.text.ends_with(|c: char| c.is_ascii_digit()) {
                    folded.push('^', at);
                }
            }
            raised = lifted.is_some();
            let mut add = |c: char| match c {
                '^' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
                _ if c.is_whitespace() => spaced = true,
                '\u{ad}' => hyphen = Some(None),
                '-' if folded.text.ends_with(char::is_alphabetic) && (!spaced || spacing == Spacing::Guessed) => {
                    hyphen = Some(Some(at))
                }
                _ => {
                    let last = folded.text.chars().next_back().unwrap_or(' ');
                    match hyphen.take() {
                        Some(Some(at)) if !c.is_alphabetic() => folded.push('-', at),
                        Some(_) => {}
                        None if spaced
                            && (spacing == Spacing::Exact && last.is_alphabetic() && c.is_alphabetic()
                                || last.is_numeric() && c.is_numeric()) =>
                        {
                            folded.push(' ', at)
                        }
                        None => {}
                    }
                    spaced = false;
                    folded.push(c, at);
                }
            };
            match lifted.unwrap_or(written) {
                c if c.is_ascii() => add(if c == '"' || c == '`' { '\'' } else { c }),
                '\u{2010}'..='\u{2015}' | '−' => add('-'),
                '‘'..='‟' | '′' | '″' | '«' | '»' | '´' => add('\''),
                'º' | '˚' | '◦' => add('°'),
                '∼' => add('~'),
                c => c.nfkd().filter(|c| !is_combining_mark(*c) || *c == '\u{338}').for_each(add),
            }
        }
        folded
    }

    fn push(&mut self, c: char, origin: usize) {
        // TeX's `` and -- are one mark each.
        if matches!(c, '\'' | '-') && self.text.ends_with(c) {
            return;
        }
        self.text.push(c);
        self.origins.resize(self.text.len(), origin);
    }
}

/// Whether the span begins and ends where words and numbers do, a number's sign included.
fn is_whole(text: &str, span: &Range<usize>) -> bool {
    let (lead, quoted, rest) = (before(text, span.start), &text[span.clone()], &text[span.end..]);
    let cuts_start = match quoted.chars().next() {
        Some(c) if c.is_ascii_digit() => pattern!(r"(?:[\p{L}0-9]|[0-9][.,]|(?:^|[\s(=])[-−–.])$").is_match(lead),
        Some('.') => lead.ends_with(|c: char| c.is_ascii_digit()),
        Some(c) if c.is_alphabetic() => pattern!(r"[\p{Latin}\p{Cyrillic}](?:[-\u{ad}]\s*\n\s*)?$").is_match(lead),
        _ => false,
    };
    let cuts_end = match quoted.chars().next_back() {
        Some(c) if c.is_ascii_digit() => pattern!(r"^[.,]?[0-9]").is_match(rest),
        Some('.' | ',') => rest.starts_with(|c: char| c.is_ascii_digit()) && pattern!(r"[0-9].$").is_match(quoted),
        Some(c) if c.is_alphabetic() => pattern!(r"^[\p{Latin}\p{Cyrillic}]").is_match(rest),
        _ => false,
    };
    !cuts_start && !cuts_end
}

pub fn find(text: &str, quote: &str) -> Option<Range<usize>> {
    // Folding a long text costs more than the rest of a stage, so the places of the quote's longest word come first.
    let anchor =
        quote.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|word| word.len()).filter(|word| !word.is_empty());
    let reach = 2 * quote.len() + 40;
    let places = anchor.into_iter().flat_map(|anchor| text.match_indices(anchor)).take(text.len() / (8 * reach));
    let near =
        places.map(|(at, _)| text.floor_char_boundary(at.saturating_sub(reach))..text.floor_char_boundary(at + reach));
    let verbatim = text.find(quote.trim()).map(|at| at..at + quote.trim().len());
    verbatim
        .into_iter()
        .chain(near)
        .chain(std::iter::once(0..text.len()))
        .find_map(|part| find_in(text, part, quote, Spacing::Exact))
}

/// A PDF stores no spaces, so its text can lack one or have one too many.
pub fn find_in_pdf(text: &str, quote: &str) -> Option<Range<usize>> {
    find(text, quote).or_else(|| find_in(text, 0..text.len(), quote, Spacing::Guessed))
}

fn find_in(text: &str, part: Range<usize>, quote: &str, spacing: Spacing) -> Option<Range<usize>> {
    let (folded, wanted) = (Folded::of(&text[part.clone()], spacing), Folded::of(quote, spacing).text);
    let bare = wanted.trim_matches('\'');
    let first = bare.chars().next().filter(|_| bare.contains(char::is_alphanumeric))?;
    // A quote may begin with a capital where the source's sentence goes on, and the reverse.
    let flipped = if first.is_ascii_uppercase() { first.to_ascii_lowercase() } else { first.to_ascii_uppercase() };
    let recased = format!("{flipped}{}", &bare[first.len_utf8()..]);
    [bare, &recased].into_iter().find_map(|wanted| {
        folded.text.match_indices(wanted).find_map(|(at, _)| {
            let last = part.start + folded.origins[at + wanted.len() - 1];
            let span = part.start + folded.origins[at]..text.ceil_char_boundary(last + 1);
            is_whole(text, &span).then_some(span)
        })
    })
}

/// The places in `range` where a new sentence starts.
fn sentence_starts(text: &str, range: Range<usize>) -> impl Iterator<Item = usize> {
    let breaks =
        pattern!(r#"[.!?]["'”’)\]]?[⁰¹²³⁴⁵⁶⁷⁸⁹,⁻]*\s+|\n[ \t]*\n\s*|[。！？]"#).find_iter(&text[range.clone()]);
    breaks.filter_map(move |found| {
        let (stop, next) = (range.start + found.start(), range.start + found.end());
        let abbreviation = pattern!(r"(?:\b(?:[Ff]igs?|[Ee]qn?s?|[Rr]efs?|al|e\.g|i\.e|vs|cf|ca|approx|[Nn]os?|Sect?|Dr|Prof|resp)|(?:^|[^0-9\s]\s+|\.)[A-Z])$");
        let goes_on = text[next..].starts_with(char::is_lowercase) || (found.as_str().starts_with('.') && abbreviation.is_match(before(text, stop)));
        (!goes_on).then_some(next)
    })
}

/// The whole sentences that hold `span`, on one line.
pub fn sentences(text: &str, span: &Range<usize>) -> String {
    let earliest = text.floor_char_boundary(span.start.saturating_sub(LONGEST_REACH));
    let latest = text.floor_char_boundary(span.end + LONGEST_REACH);
    let starts: Vec<usize> = sentence_starts(text, earliest..latest).collect();
    let word_start =
        || if earliest == 0 { 0 } else { text[earliest..span.start].find(' ').map_or(span.start, |at| earliest + at) };
    let word_end = || {
        if latest == text.len() {
            latest
        } else {
            text[span.end..latest].rfind(' ').map_or(span.end, |at| span.end + at)
        }
    };
    let start = starts.iter().rev().copied().find(|start| *start <= span.start).unwrap_or_else(word_start);
    let end = starts.iter().copied().find(|start| *start >= span.end).unwrap_or_else(word_end);
    let rejoined = pattern!(r"(\p{L}+)[-\u{ad}\u{2010}][ \t]*\n\s*(\p{L}+)").replace_all(
        &text[start..end],
        |word: &regex::Captures| {
            let (hyphenated, joined) = (format!("{}-{}", &word[1], &word[2]), format!("{}{}", &word[1], &word[2]));
            let compound = word[2].starts_with(char::is_uppercase)
                || pattern!("^(?i:one|two|three|four|five|six|ten|well|self|half)$").is_match(&word[1]);
            if !text.contains(&joined) && (compound || text.contains(&hyphenated)) { hyphenated } else { joined }
        },
    );
    one_line(&rejoined)
}

/// The sentence that shares most words with a quote that was not found, if any comes close.
pub fn nearest(text: &str, quote: &str) -> Option<String> {
    let words = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2).map(str::to_lowercase).collect()
    };
    let wanted = words(quote);
    let edges: Vec<usize> = [0].into_iter().chain(sentence_starts(text, 0..text.len())).chain([text.len()]).collect();
    let scored = edges
        .windows(2)
        .map(|edge| &text[edge[0]..edge[1]])
        .map(|sentence| (words(sentence).intersection(&wanted).count(), sentence));
    let (shared, sentence) = scored.max_by_key(|(shared, sentence)| (*shared, std::cmp::Reverse(sentence.len())))?;
    (shared * 2 > wanted.len()).then(|| clip(&one_line(sentence), 500))
}
