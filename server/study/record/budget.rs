use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::Phase;
use crate::study::state::State;

/// Without a token cap of its own, a project may use this many tokens for each stage it is allowed.
const DEFAULT_TOKENS_PER_STAGE: u64 = 100_000;
/// Ten cents a million. With no price and no token cap, a small cap on money still stops the run.
const LOWEST_USD_PER_TOKEN: f64 = 1e-7;
const WRAP_UP_SHARE: f64 = 0.9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub min_stages: u32,
    pub max_stages: u32,
    pub max_usd: f64,
    pub max_tokens: Option<u64>,
    /// Hours spent in stages and jobs.
    pub max_hours: Option<f64>,
    /// 0 means never.
    pub stall_limit: u32,
    pub phase_stages: BTreeMap<Phase, u32>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            min_stages: 1_000,
            max_stages: 5_000,
            max_usd: 100.0,
            max_tokens: None,
            max_hours: None,
            stall_limit: 25,
            phase_stages: BTreeMap::new(),
        }
    }
}

impl Budget {
    pub fn token_cap(&self) -> u64 {
        self.max_tokens.unwrap_or(u64::from(self.max_stages) * DEFAULT_TOKENS_PER_STAGE)
    }

    pub fn validate(&self) -> Result<(), String> {
        let (min, max) = (self.min_stages, self.max_stages);
        if max == 0 {
            return Err("the maximum number of stages must be at least 1".to_owned());
        }
        if min > max {
            return Err(format!(
                "the minimum of {min} stages is above the maximum of {max}; lower it or raise the maximum"
            ));
        }
        if !(self.max_usd.is_finite() && self.max_usd >= 0.0) {
            return Err("the spending cap must be a number of dollars, zero or more".to_owned());
        }
        if self.max_hours.is_some_and(|hours| !(hours.is_finite() && hours > 0.0)) {
            return Err("the time cap must be a positive number of hours".to_owned());
        }
        Ok(())
    }

    /// The cap of which at least 90% is spent, if any.
    pub fn nearly_spent(state: &State) -> Option<String> {
        let (budget, spent) = (&state.options.budget, state.spent);
        let nearly = |used: f64, cap: f64| used > 0.0 && used >= WRAP_UP_SHARE * cap;
        if nearly(f64::from(state.stage_count()), f64::from(budget.max_stages)) {
            Some(format!("the cap of {} stages", budget.max_stages))
        } else if nearly(spent.usd, budget.max_usd) {
            Some(format!("the cap of ${}", budget.max_usd))
        } else if nearly(spent.tokens as f64, budget.token_cap() as f64) {
            Some(format!("the cap of {} tokens", budget.token_cap()))
        } else {
            let hours = budget.max_hours.filter(|hours| nearly(spent.seconds, hours * 3600.0));
            hours.map(|hours| format!("the cap of {hours} hours"))
        }
    }

    /// Refuses a call whose reservation does not fit in what is left.
    pub fn admit(state: &State, tokens: u64, usd: Option<f64>, in_stage: Duration) -> Result<(), String> {
        let (budget, spent) = (&state.options.budget, state.spent);
        if spent.tokens.saturating_add(tokens) > budget.token_cap() {
            return Err(format!(
                "The next call may use {tokens} tokens, which would pass the cap of {} tokens.",
                budget.token_cap()
            ));
        }
        let least_usd = spent.usd + spent.unpriced_tokens.saturating_add(tokens) as f64 * LOWEST_USD_PER_TOKEN;
        if usd.is_none() && (spent.usd > budget.max_usd || (budget.max_tokens.is_none() && least_usd > budget.max_usd))
        {
            let advice = "Set WARRANT_MODEL_PRICE (0,0 for a free model) or a token cap.";
            return Err(format!(
                "The model's price is unknown, and even a low one would pass the cap of ${}. {advice}",
                budget.max_usd
            ));
        }
        if let Some(usd) = usd.filter(|usd| spent.usd + usd > budget.max_usd) {
            return Err(format!("The next call may cost ${usd:.4}, which would pass the cap of ${}.", budget.max_usd));
        }
        match budget.max_hours.filter(|hours| spent.seconds + in_stage.as_secs_f64() >= hours * 3600.0) {
            Some(hours) => Err(format!("The cap of {hours} hours is spent.")),
            None => Ok(()),
        }
    }

    pub fn allows_phase(state: &State, phase: Phase) -> bool {
        let cap = state.options.budget.phase_stages.get(&phase);
        cap.is_none_or(|cap| state.pace.phase_counts[phase as usize] < *cap)
    }
}
