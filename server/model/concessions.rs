//! Servers differ in the effort, thinking and output that they accept, and say so only in a rejection's words.

use std::collections::BTreeSet;

use super::{Failure, Trouble, Tuning};
use crate::text::pattern;

const LEAST_OUTPUT: u32 = 1024;

/// Each field changes in one direction only, so conceding ends.
#[derive(Default)]
pub struct Concessions {
    efforts: BTreeSet<String>,
    no_summary: bool,
    pub output: Option<u32>,
}

impl Concessions {
    pub fn applied_to(&self, wanted: &Tuning) -> Tuning {
        Tuning {
            max_output: wanted.max_output.min(self.output.unwrap_or(u32::MAX)),
            effort: wanted.effort.clone().filter(|effort| !self.efforts.contains(effort)),
            wants_summary: wanted.wants_summary && !self.no_summary,
        }
    }

    /// Gives up the part of `sent` that the server objects to, if it is one, and says what that was.
    pub fn concede(&mut self, failure: &Failure, sent: &Tuning) -> Option<String> {
        if failure.charged || failure.trouble != Trouble::Rejected {
            return None;
        }
        let said = failure.message.as_str();
        let of_summary = pattern!(r"(?i)reasoning[. ]summar|adaptive|thinking[.-](?:type|display)|\bthinking: ");
        let of_effort =
            pattern!(r"(?i)effort|output_config|not support (?:thinking|reasoning)|invalid reasoning|\Wreasoning\W");
        let given_up = if sent.wants_summary && of_summary.is_match(said) {
            self.no_summary = true;
            "No summary of its thinking is asked for".to_owned()
        } else if let Some(effort) = sent.effort.as_ref().filter(|_| of_effort.is_match(said)) {
            self.efforts.insert(effort.clone());
            format!("The effort {effort:?} is left out")
        } else {
            let limit = stated_output_limit(said, sent.max_output)?;
            self.output = Some(limit.min(self.output.unwrap_or(u32::MAX)));
            format!("Replies are limited to {limit} tokens")
        };
        Some(format!("{given_up}, because {said}"))
    }
}

/// The largest number below `asked` in a complaint about the output limit, or else half of it.
fn stated_output_limit(said: &str, asked: u32) -> Option<u32> {
    let is_too_large =
        pattern!(r"(?i)max_?(?:output_?|completion_|new_)?tokens.*(?:too large|less than|at most|exceed|range|>|<=)");
    if !is_too_large.is_match(said) {
        return None;
    }
    let numbers = pattern!(r"\b[0-9]{4,7}\b").find_iter(said).filter_map(|number| number.as_str().parse::<u32>().ok());
    let stated = numbers.filter(|number| (LEAST_OUTPUT..asked).contains(number)).max();
    stated.or(Some(asked / 2)).filter(|limit| *limit >= LEAST_OUTPUT)
}
