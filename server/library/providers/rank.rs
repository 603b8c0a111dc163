//! Merges the providers' lists into one, best first.

use std::collections::HashSet;

use super::Purpose;
use crate::{
    library::{
        identity::{merge, same_paper},
        terms,
    },
    study::record::Record,
};

/// In reciprocal rank fusion, the rank at which a hit counts half as much as the first.
const HALF_RANK: f64 = 10.0;
const HALF_LIFE_YEARS: f64 = 3.0;

pub fn best(lists: Vec<Vec<Record>>, query: &str, purpose: Purpose, limit: usize) -> Vec<Record> {
    let mut merged: Vec<(Record, f64)> = Vec::new();
    for (rank, record) in lists.into_iter().flat_map(|list| list.into_iter().enumerate()) {
        let mut entry = (record, HALF_RANK / (HALF_RANK + rank as f64));
        let mut place = merged.len();
        // One record can link two known ones: a preprint by its arXiv ID and the article by its DOI.
        while let Some(index) = merged.iter().position(|(known, _)| same_paper(known, &entry.0)) {
            let (mut known, votes) = merged.remove(index);
            known.citations = known.citations.max(entry.0.citations);
            merge(&mut known, entry.0);
            (entry, place) = ((known, votes + entry.1), place.min(index));
        }
        merged.insert(place.min(merged.len()), entry);
    }
    let wanted: HashSet<String> = terms(query).into_iter().collect();
    let this_year = i32::from(jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).year());
    for (record, score) in &mut merged {
        let covered = |text: &str| {
            let present: HashSet<String> = terms(text).into_iter().collect();
            wanted.intersection(&present).count() as f64 / wanted.len().max(1) as f64
        };
        let in_title = covered(&record.title);
        let anywhere = record.abstract_text.as_deref().map_or(0.0, covered).max(in_title);
        *score = (score.sqrt() + in_title + anywhere) * preference(record, purpose, this_year);
    }
    merged.sort_by(|a, b| b.1.total_cmp(&a.1));
    merged.into_iter().take(limit).map(|(record, _)| record).collect()
}

fn preference(record: &Record, purpose: Purpose, this_year: i32) -> f64 {
    let age = record.year.map_or(20.0, |year| (f64::from(this_year) - f64::from(year)).max(0.0));
    let renown = (record.citations.unwrap_or(0) as f64 + 1.0).log10();
    let weight = match purpose {
        Purpose::Relevance => 1.0 + 0.02 * renown,
        Purpose::Frontier => 1.0 + 1.5 * 0.5_f64.powf(age / HALF_LIFE_YEARS),
        Purpose::Foundation => 1.0 + 0.5 * renown,
    };
    if record.retracted { 0.3 * weight } else { weight }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_purpose_decides_between_recent_and_canonical_work() {
        let paper = |title: &str, year, citations| Record {
            title: title.into(),
            year: Some(year),
            citations: Some(citations),
            ..Record::default()
        };
        let lists = || vec![vec![paper("Slabs revisited", 2999, 1)], vec![paper("Slabs first", 1960, 9000)]];
        assert_eq!(best(lists(), "slab", Purpose::Frontier, 1)[0].title, "Slabs revisited");
        assert_eq!(best(lists(), "slab", Purpose::Foundation, 1)[0].title, "Slabs first");
    }
}
