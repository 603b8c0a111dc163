//! Finds old notes and claims by their words, at a cost that does not grow with the project.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::describe;
use crate::{
    library::terms,
    study::{record::*, state::State},
};

/// Of a word in more entries than this, only the first and the latest count: it tells little apart.
const SCANNED_PER_TERM: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Entry {
    Note(NoteId),
    Claim(ClaimId),
}

#[derive(Default)]
pub struct Recall {
    postings: HashMap<String, Vec<Entry>>,
    entries: usize,
    next_note: NoteId,
    next_claim: ClaimId,
}

impl Recall {
    fn add(&mut self, entry: Entry, text: &str) {
        self.entries += 1;
        for term in terms(text).into_iter().collect::<BTreeSet<_>>() {
            self.postings.entry(term).or_default().push(entry);
        }
    }

    fn catch_up(&mut self, state: &State) {
        for (id, note) in state.notes.range(self.next_note..) {
            self.add(Entry::Note(*id), &format!("{} {}", note.text, note.passage.text));
            self.next_note = Id(id.0 + 1);
        }
        for (id, claim) in state.claims.range(self.next_claim..) {
            self.add(Entry::Claim(*id), &claim.filled);
            self.next_claim = Id(id.0 + 1);
        }
    }

    pub fn search(&mut self, state: &State, query: &str, limit: usize) -> Vec<String> {
        self.catch_up(state);
        let mut scores: BTreeMap<Entry, f64> = BTreeMap::new();
        for posting in
            terms(query).into_iter().collect::<BTreeSet<_>>().iter().filter_map(|term| self.postings.get(term))
        {
            let rarity = (1.0 + self.entries as f64 / posting.len() as f64).ln();
            let (first, rest) = posting.split_at(posting.len().min(SCANNED_PER_TERM / 2));
            for entry in first.iter().chain(rest.iter().rev().take(SCANNED_PER_TERM / 2)) {
                *scores.entry(*entry).or_default() += rarity * rarity;
            }
        }
        let mut ranked: Vec<(Entry, f64)> = scores.into_iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let shown = ranked.into_iter().filter_map(|(entry, _)| match entry {
            Entry::Note(id) => state.notes.get(&id).map(|note| describe::note(note)),
            Entry::Claim(id) => {
                state.claims.get(&id).filter(|claim| !claim.review.is_rejected()).map(|claim| describe::claim(claim))
            }
        });
        shown.take(limit).collect()
    }
}
