//! Checks a corrected record: the user's for its form, and a reader's against the first pages.

use super::identity::{self, letters, tidy};
use crate::{
    study::record::Record,
    text::{clip, pattern},
};

const YEARS: std::ops::RangeInclusive<i32> = 1000..=2999;
const MAX_FIELD_BYTES: usize = 4000;
const MAX_AUTHORS: usize = 5000;

/// The record in its usual form, with the origins of `known` and with `corrector` among them.
pub fn corrected(known: &Record, mut record: Record, corrector: &str) -> Result<Record, String> {
    if let Some(doi) = record.doi.as_deref().filter(|doi| !doi.trim().is_empty() && identity::doi(doi).is_none()) {
        return Err(format!(
            "{:?} is not a DOI; one looks like 10.1000/xyz123, or is a link to doi.org",
            clip(doi, 80)
        ));
    }
    if let Some(year) = record.year.filter(|year| !YEARS.contains(year)) {
        return Err(format!("{year} is not a year of publication; give four digits, or none"));
    }
    let fields = [&record.venue, &record.volume, &record.page_range, &record.doi].into_iter().flatten();
    let longest = fields.chain(&record.authors).chain([&record.title]).map(String::len).max().unwrap_or(0);
    if longest > MAX_FIELD_BYTES || record.authors.len() > MAX_AUTHORS {
        return Err(format!("a record may have {MAX_AUTHORS} authors, and {MAX_FIELD_BYTES} bytes in a field"));
    }
    record.origins.clone_from(&known.origins);
    if !record.origins.iter().any(|origin| origin == corrector) {
        record.origins.push(corrector.to_owned());
    }
    // Claims may quote the abstract, so it stays as it was given.
    let abstract_text = record.abstract_text.clone();
    let record = Record { abstract_text, ..tidy(record) };
    if record.title.is_empty() { Err("the title is empty; a source needs one".to_owned()) } else { Ok(record) }
}

/// The values that `record` has changed and that `page` does not show.
pub fn not_on_page(known: &Record, record: &Record, page: &str) -> Vec<String> {
    let bare = letters(page);
    let has_words = |words: &str| !letters(words).is_empty() && bare.contains(&letters(words));
    let has_number = |number: &str| pattern!(r"[0-9]+").find_iter(page).any(|found| found.as_str() == number);
    let mut words: Vec<&String> = record.authors.iter().filter(|name| !known.authors.contains(name)).collect();
    words.extend((record.title != known.title).then_some(&record.title));
    words.extend(record.venue.iter().filter(|_| record.venue != known.venue));
    let mut numbers: Vec<String> =
        record.year.filter(|_| record.year != known.year).iter().map(i32::to_string).collect();
    numbers.extend(record.volume.clone().filter(|_| record.volume != known.volume));
    let missing_words = words.into_iter().filter(|words| !has_words(words)).cloned();
    missing_words.chain(numbers.into_iter().filter(|number| !has_number(number))).collect()
}
