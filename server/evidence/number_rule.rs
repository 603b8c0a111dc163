//! The number rule: a typed number is in a cited passage, in the user's question, a named constant, or a tested bound.

use super::{
    constants,
    reader::{Form, Plain, Quantity, Unit, before, nearly_equal, quantities},
    values::{Bound, Direction, Placeholder, spans},
};
use crate::{
    study::{
        record::{Code, Edition, Reason},
        state::State,
    },
    text::{clip, join, pattern},
};

/// What kind of text is judged. The later kinds may hold more without evidence, which their audit then sees.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Register {
    Claim,
    /// Also years, and 0 and 1 in math.
    Prose,
    /// Also whole numbers and fractions.
    Equation,
}

#[derive(Default)]
pub struct Grounds {
    quantities: Vec<Quantity>,
    pub bounds: Vec<Bound>,
    /// When the cited sources appeared.
    pub years: Vec<i32>,
    /// The quantities of the passages as they are written there, for a refusal to show.
    written: Vec<String>,
    /// Those that touch a character which could not be read.
    doubtful: Vec<Quantity>,
    has_experiments: bool,
    edition: Edition,
}

impl Grounds {
    pub fn new(state: &State, edition: Edition) -> Self {
        let mut grounds = Self { has_experiments: !state.experiments.is_empty(), edition, ..Self::default() };
        grounds.add(&state.user_words());
        grounds.written.clear();
        grounds
    }

    pub fn add(&mut self, text: &str) {
        let plain = Plain::of(text);
        let mut found = quantities(&plain);
        // A table states a column's unit once, in its head. Which column a number is in is left to the audit.
        for head in pattern!(r"[(\[]([^()\[\]]{1,20})[)\]]").captures_iter(&plain.text) {
            let Some((unit, _)) = Unit::after_number(&head[1]).filter(|(_, length)| *length == head[1].len()) else {
                continue;
            };
            let head_end = head.get(0).map_or(0, |whole| whole.end());
            let is_cell = |quantity: &&mut Quantity| {
                let beside_number = pattern!(r"[0-9]\s+$").is_match(before(&plain.text, quantity.span.start))
                    || pattern!(r"^\s+-?[0-9]").is_match(&plain.text[quantity.span.end..]);
                quantity.span.start > head_end && quantity.own_unit.is_none() && beside_number
            };
            found.iter_mut().filter(is_cell).for_each(|cell| cell.units.push(unit.clone()));
        }
        if self.edition >= Edition::Second {
            self.doubtful.extend(found.extract_if(.., |quantity| touches_unread_character(quantity, &plain.text)));
        }
        let values = found.iter().filter(|quantity| quantity.form == Form::Value);
        self.written.extend(values.map(|quantity| written(quantity, &plain)));
        self.quantities.extend(found);
    }

    /// `placeholders` are those of the text, in order.
    pub fn judge(&self, text: &str, placeholders: &[Placeholder], register: Register) -> Vec<Reason> {
        let (mut masked, mut done) = (String::new(), 0);
        for (index, (span, _)) in spans(text).into_iter().enumerate() {
            masked += &format!("{}{}", &text[done..span.start], stand_in(index));
            done = span.end;
        }
        let plain = Plain::of(&(masked + &text[done..]));
        let mut typed = quantities(&plain);
        let mut reasons = Vec::new();
        for (index, placeholder) in placeholders.iter().enumerate() {
            let intact = typed.iter().position(|found| found.value == stand_in(index) && found.form == Form::Value);
            reasons.extend(match intact.map(|position| typed.remove(position)) {
                Some(found) => unit_clash(&found, placeholder),
                None => Some(Reason::new(Code::AlteredPlaceholder, "A sign, digit, power of ten or word such as \"million\" beside a placeholder changes its value. Leave it out, or put other words between them.")),
            });
        }
        typed.retain(|quantity| !plain.text[quantity.span.clone()].contains(&STAND_IN_DIGITS[1..]));
        reasons.extend(
            typed
                .iter()
                .filter(|quantity| !self.allow(quantity, &plain, register))
                .map(|quantity| self.refusal(quantity, &plain)),
        );
        // Digits typed to look like a stand-in must not pass with it.
        if text.contains(&STAND_IN_DIGITS[1..]) {
            reasons.push(Reason::new(
                Code::UnsupportedNumber,
                format!("The digits {STAND_IN_DIGITS} are in none of the evidence."),
            ));
        }
        reasons.dedup();
        reasons
    }

    fn allow(&self, quantity: &Quantity, plain: &Plain, register: Register) -> bool {
        let is_bare = quantity.whole && quantity.own_unit.is_none();
        let is_simple_fraction = pattern!("^-?[1-4]/[1-4]$").is_match(&plain.text[quantity.span.clone()]);
        let is_origin = is_bare
            && (quantity.value.abs() <= 1.0 && quantity.significant_digits <= 1 || is_simple_fraction)
            && plain.math_at(quantity.span.start).is_some();
        let is_year = is_year(quantity, &plain.text);
        let of_size = pattern!(r"(?i)\bwithin\s+(?:±\s*)?$").is_match(before(&plain.text, quantity.span.start));
        matches!(quantity.form, Form::Count | Form::Formula)
            || (register >= Register::Prose && (is_origin || is_year || is_signpost(quantity, &plain.text)))
            || (register == Register::Equation && quantity.whole && quantity.significant_digits <= 4)
            || (is_year && self.years.iter().any(|year| nearly_equal(f64::from(*year), quantity.value)))
            || self.quantities.iter().any(|known| quantity.is_same(known))
            || direction(quantity, &plain.text)
                .is_some_and(|direction| self.bounds.iter().any(|bound| bound.tests(quantity, direction, of_size)))
            || constants::is_named(quantity, &plain.text)
    }

    fn refusal(&self, quantity: &Quantity, plain: &Plain) -> Reason {
        if self.doubtful.iter().any(|doubtful| nearly_equal(doubtful.value.abs(), quantity.value.abs())) {
            let message = format!(
                "In its passage, \"{}\" touches a character that could not be read (�), which may be a sign, a digit or \
                 a unit. Quote another passage; or the user can say what it is, on the source's page.",
                written(quantity, plain)
            );
            return Reason::new(Code::DoubtfulNumber, message);
        }
        let known = match &self.written[..] {
            [] => String::new(),
            all => format!(" The passages have {}.", clip(&join(all, "; "), 200)),
        };
        let advice = match direction(quantity, &plain.text).filter(|_| self.has_experiments) {
            Some(direction) => {
                let sign = if direction == Direction::Upper { '<' } else { '>' };
                let is_orders = quantity.own_unit == Unit::named("orders of magnitude");
                let limit = if is_orders { 10f64.powf(quantity.value) } else { quantity.value };
                let percent = if quantity.own_unit == Unit::percent() { "%" } else { "" };
                format!("It is worded as a bound, so the claim needs a passage that states it, or a check that tests it, such as `E1.x {sign} {limit}{percent}`, with the limit in the measurement's own unit.")
            }
            None if self.has_experiments => "Quote a passage that has it with the same sign and unit, put a placeholder such as {{E1.x}} or {{E1.params.n}} in its place, or leave it out.".to_owned(),
            None => "Quote a passage that has it with the same sign and unit, or leave it out.".to_owned(),
        };
        Reason::new(
            Code::UnsupportedNumber,
            format!("\"{}\" is in none of the evidence.{known} {advice}", written(quantity, plain)),
        )
    }
}

/// Such a character may be the number's sign, its power, or a part of its unit.
fn touches_unread_character(quantity: &Quantity, text: &str) -> bool {
    let (lead, rest) = (before(text, quantity.span.start), &text[quantity.span.end..]);
    text.contains(char::REPLACEMENT_CHARACTER)
        && (pattern!(r"\x{FFFD}\s?$").is_match(lead)
            || text[quantity.span.clone()].contains(char::REPLACEMENT_CHARACTER)
            || pattern!(r"^\s?[^\s\x{FFFD}]{0,3}\x{FFFD}").is_match(rest))
}

const STAND_IN_DIGITS: &str = ".73046875";

/// Takes a placeholder's place while the text is read, to show whether its neighbours would change it.
fn stand_in(index: usize) -> f64 {
    4_096.730_468_75 + index as f64
}

fn unit_clash(found: &Quantity, placeholder: &Placeholder) -> Option<Reason> {
    let (typed, value) = (&found.own_unit, &placeholder.value);
    let fits = typed.is_none()
        || *typed == value.unit
        || value.unit_is_open
        || (*typed == Unit::times() && value.unit.is_none());
    let own = if value.unit_text.is_empty() { "no unit" } else { &value.unit_text };
    let message = format!(
        "The unit typed after a placeholder is not the measurement's ({own}). The placeholder prints its own unit; convert inside it, as in {{{{E1.x | %}}}} or {{{{E1.x | kW}}}}."
    );
    (!fits).then(|| Reason::new(Code::WrongUnit, message))
}

fn is_year(quantity: &Quantity, text: &str) -> bool {
    let written = &text[quantity.span.clone()];
    let counts_something = pattern!(r"^\s+[a-z]{3,}s\b").is_match(&text[quantity.span.end..]);
    let dated = pattern!(
        r"(?i)(?:\b(?:in|since|by|of|from|until|to|and|before|after|the|early|late)\s+|[(,]\s*|[0-9]-|al\.\s*)$"
    )
    .is_match(before(text, quantity.span.start));
    pattern!(r"^(?:1[6-9]|20)[0-9]{2}(?:[a-z])?$").is_match(written)
        && dated
        && !counts_something
        && quantity.own_unit.is_none()
}

/// As in "Section 3" and "(1) first, (2) second".
fn is_signpost(quantity: &Quantity, text: &str) -> bool {
    let (lead, rest) = (before(text, quantity.span.start), &text[quantity.span.end..]);
    let numbers_a_part =
        pattern!(r"\b(?:Sections?|Sect?\.|[Ss]teps?|[Cc]ases?)\s+(?:[0-9](?:\.[0-9])?(?:,|,? and| to|-)\s*)*$")
            .is_match(lead);
    let counts_off =
        quantity.whole && pattern!(r"(?:^|[:;,.]\s+|\b(?:and|or)\s+)\($").is_match(lead) && rest.starts_with(") ");
    pattern!(r"^[1-9](?:\.[1-9])?$").is_match(&text[quantity.span.clone()]) && (numbers_a_part || counts_off)
}

/// The direction in which the words around a quantity make it a bound.
fn direction(quantity: &Quantity, text: &str) -> Option<Direction> {
    let lead = before(text, quantity.span.start).to_lowercase();
    let lead = pattern!(r"(?:\ba\s+factor\s+of\s+|±\s*)$").replace(&lead, "");
    let upper = pattern!(
        r"(?x)(?: \bbetween\s+\S+(?:\s+\S+)?\s+and
        | \b(?:from|range(?:\s+of)?)\s+[-0-9.e]+\s*\S*\s*(?:to|-)
        | \b(?:agrees?|agreement|accurate|converged|matche[sd])\s+(?:\S+\s+){0,5}to
        | \b(?:within|below|under|beneath|at\s+most|up\s+to)
        | \b(?:less|smaller|lower|fewer|better|shorter|thinner|colder|cooler|weaker|narrower)\s+than(?:\s+or\s+equal\s+to)?
        | <=? | ≤ )\s*$"
    );
    let lower = pattern!(
        r"(?x)(?: \b(?:between|from|range(?:\s+of)?|reach(?:es|ed)?|above|over|beyond|at\s+least|exceed(?:s|ed|ing)?)
        | \b(?:more|greater|larger|higher|worse|longer|thicker|hotter|warmer|stronger|wider)\s+than(?:\s+or\s+equal\s+to)?
        | >=? | ≥ )\s*$"
    );
    let rest = &text[quantity.span.end..];
    let (is_upper, words_start) = match (upper.find(&lead), lower.find(&lead)) {
        (Some(found), _) => (true, found.start()),
        (_, Some(found)) => (false, found.start()),
        _ if pattern!(r"^\s+or\s+(?:less|fewer|lower|below|better)\b").is_match(rest) => (true, lead.len()),
        _ if pattern!(r"^\s+(?:or|and)\s+(?:more|greater|higher|above)\b").is_match(rest) => (false, lead.len()),
        _ => return None,
    };
    let negated =
        pattern!(r"(?:\b(?:no|not|never|nowhere|cannot|without|fail(?:s|ed)?|unable)|n't)\s+(?:\w+\s+){0,2}$")
            .is_match(&lead[..words_start]);
    // "From" opens a bound only as a range, and "reaches" only when it is denied.
    let opens_range = pattern!(r"^\s*(?:to\s|-)").is_match(rest);
    if (!opens_range && pattern!(r"^(?:from|range)\s*(?:of\s*)?$").is_match(&lead[words_start..]))
        || (!negated && lead[words_start..].starts_with("reach"))
    {
        return None;
    }
    Some(if is_upper == negated { Direction::Lower } else { Direction::Upper })
}

fn written(quantity: &Quantity, plain: &Plain) -> String {
    let rate = pattern!(r"^(?:\s?/\s?|\s+per\s+)\w+").find(&plain.text[quantity.span.end..]);
    clip(plain.text[quantity.span.start..quantity.span.end + rate.map_or(0, |rate| rate.end())].trim(), 40)
}

/// Whether text that no auditor has judged, such as a label, obeys the number rule and cites nothing.
pub fn is_printable(text: &str, state: &State) -> bool {
    !text.contains("{{")
        && Grounds::new(state, Edition::CURRENT).judge(text, &[], Register::Prose).is_empty()
        && super::attribution::judge(text, &state.user_words()).is_empty()
}
