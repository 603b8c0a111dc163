//! Finds old notes and claims by their words, at a cost that does not grow with the project.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::describe;
use crate::{
    library::terms,
    study::state::{Recallable, State},
};

/// Of a word in more entries than this, only the first and the latest count: it tells little apart.
const SCANNED_PER_TERM: usize = 200;

/// Entries are places in the state's `recallable`. That list only grows, so a search of an older state gives what
/// it gave then, and a stage that is begun again gets the brief that it had.
#[derive(Default)]
pub struct Recall {
    postings: HashMap<String, Vec<usize>>,
    indexed: usize,
}

impl Recall {
    fn catch_up(&mut self, state: &State) {
        while let Some(entry) = state.recallable.get(self.indexed) {
            let words = match entry {
                Recallable::Note(note) => terms(&format!("{} {}", note.text, note.passage.text)),
                Recallable::Claim(claim) => terms(&claim.filled),
            };
            for term in words.into_iter().collect::<BTreeSet<_>>() {
                self.postings.entry(term).or_default().push(self.indexed);
            }
            self.indexed += 1;
        }
    }

    pub fn search(&mut self, state: &State, query: &str, limit: usize) -> Vec<String> {
        self.catch_up(state);
        let known = state.recallable.len();
        let mut scores: BTreeMap<usize, f64> = BTreeMap::new();
        for term in terms(query).into_iter().collect::<BTreeSet<_>>() {
            let Some(posting) = self.postings.get(&term) else { continue };
            let posting = &posting[..posting.partition_point(|entry| *entry < known)];
            let rarity = (1.0 + known as f64 / posting.len() as f64).ln();
            let (first, rest) = posting.split_at(posting.len().min(SCANNED_PER_TERM / 2));
            for entry in first.iter().chain(rest.iter().rev().take(SCANNED_PER_TERM / 2)) {
                *scores.entry(*entry).or_default() += rarity * rarity;
            }
        }
        let mut ranked: Vec<(usize, f64)> = scores.into_iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let shown = ranked.into_iter().filter_map(|(entry, _)| match &state.recallable[entry] {
            Recallable::Note(note) => state.notes.contains_key(&note.id).then(|| describe::note(note)),
            Recallable::Claim(first) => state
                .claims
                .get(&first.id)
                .filter(|claim| !claim.review.is_rejected())
                .map(|claim| describe::claim(claim)),
        });
        shown.take(limit).collect()
    }
}
