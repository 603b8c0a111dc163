//! A BM25 index of passages, which grows text by text.

use std::ops::Range;

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::{study::record::SourceId, text::pattern};

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// In bytes: a passage ends at the first paragraph, sentence or word that ends after this length.
const AFTER_PARAGRAPH: usize = 250;
const AFTER_SENTENCE: usize = 600;
const AFTER_WORD: usize = 1600;
const LONGEST_WORD: usize = 40;
const STOP_WORDS: &str = "a an and are as at be been but by can do does for from had has have how if in into is it its \
    of on or our such than that the their then there these they this those to was we were what when where which \
    who why will with";

/// Lower-case stems, without stop words.
pub fn terms(text: &str) -> Vec<String> {
    words(&unbroken(text)).filter_map(term).collect()
}

fn unbroken(text: &str) -> std::borrow::Cow<'_, str> {
    pattern!(r"-\n(\p{Ll})").replace_all(text, "$1")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    // Chinese and Japanese have no spaces, so each character counts as a word. Raised digits are marks, not letters.
    pattern!(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}0-9₀-₉--\p{Han}\p{Hiragana}\p{Katakana}]+")
        .find_iter(text)
        .map(|word| word.as_str())
}

fn term(word: &str) -> Option<String> {
    let word = word.nfkd().filter(|c| !is_combining_mark(*c)).collect::<String>().to_lowercase();
    let stops = word.is_empty() || word.len() > LONGEST_WORD || STOP_WORDS.split(' ').any(|stop| stop == word);
    (!stops).then(|| Stemmer::create(Algorithm::English).stem(&word).into_owned())
}

/// Cuts a page into passages of whole sentences.
fn passages(page: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for (at, _) in page.bytes().enumerate().filter(|(_, byte)| matches!(byte, b' ' | b'\n')) {
        if at - start < AFTER_PARAGRAPH {
            continue;
        }
        let (before, after) = (&page[start..at], &page[at + 1..]);
        let paragraph = after.starts_with('\n');
        let sentence = before.len() >= AFTER_SENTENCE
            && before.ends_with(['.', '?', '!'])
            && after.starts_with(char::is_uppercase);
        if paragraph || sentence || before.len() >= AFTER_WORD {
            found.push(start..at);
            start = at;
        }
    }
    found.push(start..page.len());
    found
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Span {
    pub source: SourceId,
    pub page: u32,
    pub bytes: Range<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    spans: Vec<Span>,
    /// The number of terms in each span; zero once it is removed.
    lengths: Vec<u32>,
    total_length: u64,
    removed: usize,
    /// For each term, the spans that have it and how often.
    postings: Vec<Vec<(u32, u32)>>,
    terms: HashMap<String, usize>,
    /// The terms of each run of letters as written, because finding its words and stemming them is the slow part.
    #[serde(skip)]
    runs: HashMap<Box<str>, Box<[usize]>>,
}

impl Index {
    /// Returns the handle by which the pages can be removed.
    pub fn add(&mut self, source: SourceId, first_page: u32, pages: &[String]) -> Range<usize> {
        let start = self.spans.len();
        for (page, text) in (first_page..).zip(pages) {
            for bytes in passages(text) {
                let (span, mut length) = (self.spans.len() as u32, 0);
                let passage = unbroken(&text[bytes.clone()]);
                let runs = passage.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
                for run in runs.filter(|run| !run.is_empty()) {
                    length += self.add_run(run, span);
                }
                self.spans.push(Span { source, page, bytes });
                self.lengths.push(length);
                self.total_length += u64::from(length);
            }
        }
        start..self.spans.len()
    }

    /// Returns how many terms the run has.
    fn add_run(&mut self, run: &str, span: u32) -> u32 {
        if let Some(known) = self.runs.get(run) {
            return post(&mut self.postings, known, span);
        }
        let number = |term| {
            let next = self.terms.len();
            *self.terms.entry(term).or_insert(next)
        };
        let found: Box<[usize]> = words(run).filter_map(term).map(number).collect();
        self.postings.resize_with(self.terms.len(), Vec::new);
        let count = post(&mut self.postings, &found, span);
        if run.len() <= LONGEST_WORD {
            self.runs.insert(run.into(), found);
        }
        count
    }

    pub fn remove(&mut self, handle: Range<usize>) {
        self.removed += handle.len();
        for length in &mut self.lengths[handle] {
            self.total_length -= u64::from(std::mem::take(length));
        }
    }

    pub fn passages(&self) -> usize {
        self.spans.len()
    }

    pub fn is_consistent(&self) -> bool {
        self.lengths.len() == self.spans.len()
            && self.removed <= self.spans.len()
            && self.total_length == self.lengths.iter().map(|length| u64::from(*length)).sum::<u64>()
            && self.terms.values().all(|term| *term < self.postings.len())
            && self.postings.iter().flatten().all(|(span, _)| (*span as usize) < self.spans.len())
    }

    pub fn is_mostly_removed(&self) -> bool {
        self.removed * 2 > self.spans.len()
    }

    /// The best spans first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Span> {
        let mut wanted: Vec<usize> = terms(query).iter().filter_map(|term| self.terms.get(term).copied()).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let usual_length = self.total_length as f32 / (self.spans.len() - self.removed).max(1) as f32;
        let mut scores = vec![0.0_f32; self.spans.len()];
        for postings in wanted.into_iter().map(|term| &self.postings[term]) {
            let rarity = ((self.spans.len() as f32 + 1.0) / (postings.len() as f32 + 0.5)).ln();
            for &(span, count) in postings {
                let (length, count) = (self.lengths[span as usize], count as f32);
                if length > 0 {
                    let damping = K1 * (1.0 - B + B * length as f32 / usual_length);
                    scores[span as usize] += rarity * count / (count + damping);
                }
            }
        }
        let mut hits: Vec<usize> = (0..scores.len()).filter(|span| scores[*span] > 0.0).collect();
        let better = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
        if hits.len() > limit {
            hits.select_nth_unstable_by(limit, better);
            hits.truncate(limit);
        }
        hits.sort_unstable_by(better);
        hits.into_iter().map(|span| self.spans[span].clone()).collect()
    }
}

fn post(postings: &mut [Vec<(u32, u32)>], terms: &[usize], span: u32) -> u32 {
    for &term in terms {
        match postings[term].last_mut() {
            Some((last, count)) if *last == span => *count += 1,
            _ => postings[term].push((span, 1)),
        }
    }
    terms.len() as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::study::record::Id;

    #[test]
    fn terms_see_through_layout() {
        assert_eq!(terms("The Scat-\ntering of ﬁlms by Müller¹²"), terms("scattered film muller"));
    }

    #[test]
    fn rare_terms_rank_first_and_removed_texts_are_gone() {
        let mut index = Index::default();
        index.add(Id(1), 1, &["heat flux".to_owned(), "heat source".to_owned()]);
        let handle = index.add(Id(2), 1, &["heat albedo".to_owned()]);
        assert_eq!(index.search("heat albedo", 1)[0].source, Id(2));
        index.remove(handle);
        assert!(index.search("albedo", 5).is_empty());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn passages_cover_the_page(page in "[a-cAé. \n]{0,4000}") {
            prop_assert_eq!(passages(&page).into_iter().map(|bytes| &page[bytes]).collect::<String>(), page.as_str());
        }
    }
}
