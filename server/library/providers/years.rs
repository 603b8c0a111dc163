//! The years of publication that a search keeps to.

use crate::text::join;

const EARLIEST: i32 = 1500;
const LATEST: i32 = 2099;

/// Both ends are included. The default admits every paper.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Years {
    pub from: Option<i32>,
    pub to: Option<i32>,
}

impl Years {
    pub fn new(from: Option<i32>, to: Option<i32>) -> Result<Self, String> {
        for year in [from, to].into_iter().flatten() {
            if !(EARLIEST..=LATEST).contains(&year) {
                return Err(format!(
                    "{year} is not a year of publication. Give one from {EARLIEST} to {LATEST}, or leave it out."
                ));
            }
        }
        if let (Some(from), Some(to)) = (from, to)
            && from > to
        {
            return Err(format!("The first year, {from}, is after the last, {to}. Swap them."));
        }
        Ok(Self { from, to })
    }

    /// A paper without a year passes only when there is no filter.
    pub(super) fn admits(self, year: Option<i32>) -> bool {
        let Some(year) = year else { return self == Self::default() };
        self.from.is_none_or(|from| from <= year) && self.to.is_none_or(|to| year <= to)
    }

    /// For the providers whose ranges need both ends. None when there is no filter.
    pub(super) fn span(self) -> Option<(i32, i32)> {
        (self != Self::default()).then_some((self.from.unwrap_or(EARLIEST), self.to.unwrap_or(LATEST)))
    }

    /// The `filter` parameter of Crossref and OpenAlex, which differ only in the names of the two ends.
    pub(super) fn date_filter(self, from_name: &str, to_name: &str) -> Option<String> {
        let from = self.from.map(|year| format!("{from_name}:{year}-01-01"));
        let to = self.to.map(|year| format!("{to_name}:{year}-12-31"));
        let filter = join([from, to].into_iter().flatten(), ",");
        (!filter.is_empty()).then_some(filter)
    }
}
