//! Fills the placeholders of a text, and keeps where each number came from.

use std::ops::Range;

use super::{Direction, Placeholder, Reference, print::is_tiny, spans};
use crate::{
    evidence::reader::before,
    study::{
        markup::{self, Piece},
        record::*,
        state::State,
    },
    text::pattern,
};

/// Where a printed number comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct NumberOrigin {
    /// A placeholder's inside that gives the same number without the words around it.
    pub expression: String,
    pub measurements: Named,
}

/// A text with its placeholders evaluated, and the place of each value in it.
#[derive(Default)]
pub struct Filled {
    pub text: String,
    pub numbers: Vec<(Range<usize>, NumberOrigin)>,
}

/// A cell of a table. A lone placeholder for a list gives one for each element.
pub enum Cell<'a> {
    Written(&'a str),
    Value(Filled),
}

impl Filled {
    pub fn of(text: &str, state: &State) -> Self {
        let (mut filled, mut done) = (Self::default(), 0);
        for (span, measurements) in placeholders(text) {
            filled.text += &text[done..span.start];
            let mut expression = text[span.clone()].trim_matches(['{', '}', ' ']).to_owned();
            if !pattern!(r"\|\s*(?:up|down)\b").is_match(&expression) {
                expression += match worded_bound(before(text, span.start)) {
                    Some(Direction::Upper) => " | up",
                    Some(Direction::Lower) => " | down",
                    None => "",
                };
            }
            filled.push_number(&value_at(text, &span, state), NumberOrigin { expression, measurements });
            done = span.end;
        }
        filled.text += &text[done..];
        filled
    }

    fn push_number(&mut self, value: &str, origin: NumberOrigin) {
        self.numbers.push((self.text.len()..self.text.len() + value.len(), origin));
        self.text += value;
    }
}

/// "Below" and "above" are left out, since they as often name a threshold, which rounds the other way.
fn worded_bound(lead: &str) -> Option<Direction> {
    let upper = pattern!(r"(?i)\b(?:at most|within|no more than|(?:never|not) exceeds?)\s+(?:a factor of\s+)?\$?$")
        .is_match(lead);
    let lower = pattern!(r"(?i)\b(?:at least|no less than)\s+(?:a factor of\s+)?\$?$").is_match(lead);
    upper.then_some(Direction::Upper).or(lower.then_some(Direction::Lower))
}

/// The text with its placeholders evaluated. One that cannot be is marked, never guessed.
pub fn fill(text: &str, state: &State) -> String {
    Filled::of(text, state).text
}

/// One placeholder as it prints in its text, whose words can set its rounding and state its unit.
pub fn value_at(text: &str, span: &Range<usize>, state: &State) -> String {
    let Ok(mut found) = Placeholder::read(text[span.clone()].trim_matches(['{', '}']), state) else {
        return "(no value)".to_owned();
    };
    found.style.bound = found.style.bound.or(worded_bound(before(text, span.start)));
    found.in_prose(&text[span.end..], is_in_math(text, span))
}

fn is_in_math(text: &str, span: &Range<usize>) -> bool {
    let marked = || markup::parse(&format!("{}\0{}", &text[..span.start], &text[span.end..]));
    text.contains(['$', '\\']) && marked().iter().any(|piece| matches!(piece, Piece::Math(math) if math.contains('\0')))
}

pub fn table_cells<'a>(column: &'a Column, state: &State) -> Vec<Cell<'a>> {
    column
        .cells
        .iter()
        .flat_map(|cell| values_of(cell.trim(), state).unwrap_or_else(|| vec![Cell::Written(cell)]))
        .collect()
}

/// The values of a cell that is one placeholder and nothing else.
fn values_of<'a>(cell: &str, state: &State) -> Option<Vec<Cell<'a>>> {
    let (_, measurements) = placeholders(cell).into_iter().find(|(span, _)| span.len() == cell.len())?;
    let inner = cell.trim_matches(['{', '}', ' ']);
    let mut found = Placeholder::read(inner, state).ok()?;
    found.style.scientific = found.value.reading.iter().flat_map(Reading::numbers).copied().any(is_tiny);
    let (list, filters) = inner.split_at(inner.find('|').unwrap_or(inner.len()));
    let list =
        if pattern!(r"^[\w.]+$").is_match(list.trim()) { list.trim().to_owned() } else { format!("({})", list.trim()) };
    let is_list = matches!(found.value.reading, Some(Reading::List(_)));
    let cell = |(index, value): (usize, String)| {
        let expression =
            if is_list { format!("{list}[{index}] {filters}").trim_end().to_owned() } else { inner.to_owned() };
        let mut filled = Filled::default();
        filled.push_number(&value, NumberOrigin { expression, measurements: measurements.clone() });
        Cell::Value(filled)
    };
    Some(found.elements(&found.value.unit_text).into_iter().enumerate().map(cell).collect())
}

type Named = Vec<(ExperimentId, String)>;

/// Each placeholder's place, and the measurements that it names.
pub fn placeholders(text: &str) -> Vec<(Range<usize>, Named)> {
    let named = |inner| {
        pattern!(r"\bE[0-9]+\.[\w.]+")
            .find_iter(inner)
            .filter_map(|name| Reference::of(name.as_str()))
            .map(|found| (found.experiment, found.name))
            .collect()
    };
    spans(text).into_iter().map(|(span, inner)| (span, named(inner))).collect()
}
