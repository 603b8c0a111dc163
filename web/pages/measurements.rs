//! Measurements as rows, and the lines of a script that give them.

use crate::{
    evidence,
    study::{record::*, state::State},
    text::{clip, pattern},
    web::view::{Markup, Row},
};

const MAX_TABLE_ROWS: usize = 60;
const MAX_EXPRESSION_BYTES: usize = 400;

/// A number as the paper prints it, and the placeholder from which it is computed.
pub struct Printed {
    pub value: String,
    pub expression: String,
}

impl Printed {
    pub fn of(expression: &str, state: &State) -> Option<Self> {
        if expression.is_empty() || expression.len() > MAX_EXPRESSION_BYTES || expression.contains(['{', '}']) {
            return None;
        }
        let value = evidence::fill(&["{{", expression, "}}"].concat(), state);
        Some(Self { value: clip(&value, 400), expression: expression.to_owned() })
    }
}

pub fn row(attempt: &Attempt, name: &str, measurement: &Measurement) -> Row {
    let mut row = Row::new(name, None, Markup::text(clip(&evidence::show(measurement), 400)).within("strong"));
    row.about.push(Markup::text(name).within("code"));
    row.about.extend(measurement.axis.iter().map(|axis| Markup::text(format!("along {axis}"))));
    let moved_by = attempt.soundness.as_ref().and_then(|found| found.moved_by.get(name));
    row.about.extend(moved_by.map(|causes| {
        Markup::text(if causes.is_empty() { "constant".to_owned() } else { format!("moved by {}", causes.join(", ")) })
    }));
    row.details.extend(measurement.label.iter().map(|label| Markup::text(clip(label, 300))));
    row
}

/// The row for `params.NAME` or `refine.NAME`.
pub fn parameter_row(design: &Design, name: &str) -> Option<Row> {
    let value = match name.split_once('.')? {
        ("params", key) => design.params.get(key)?,
        ("refine", key) => design.refine.get(key)?,
        _ => return None,
    };
    let mut row = Row::new(name, None, Markup::text(clip(&value.to_string(), 400)).within("strong"));
    row.about = vec![Markup::text(name).within("code"), Markup::text("an input, fixed in the design")];
    Some(row)
}

/// Each element of a list with its uncertainty, beside its place on the axis.
pub fn elements(all: &Measurements, name: &str) -> Option<Markup> {
    let measurement = all.get(name)?;
    let Some(Reading::List(numbers)) = &measurement.value else { return None };
    let axis = measurement.axis.as_ref().and_then(|axis| all.get_key_value(axis));
    let cell = |list: &Measurement, index: usize| {
        let at = |reading: &Option<Reading>| reading.as_ref().map(|reading| Reading::Number(reading.at(index)));
        let unit = list.unit.as_deref().map(|unit| clip(unit, 40));
        let one =
            Measurement { value: at(&list.value), uncertainty: at(&list.uncertainty), unit, ..Default::default() };
        Markup::text(evidence::show(&one)).within("td")
    };
    let line = |index: usize| {
        let place = axis.map_or_else(|| Markup::text(index).within("td"), |(_, axis)| cell(axis, index));
        place.then(cell(measurement, index)).within("tr")
    };
    let headings = [axis.map_or("index", |(axis, _)| axis.as_str()), name];
    let head: Markup = headings.into_iter().map(|heading| Markup::text(heading).within("th")).collect();
    let shown = numbers.len().min(MAX_TABLE_ROWS);
    let table = head.within("tr").then((0..shown).map(line).collect()).within("table");
    let which = if shown < numbers.len() { format!("The first {shown} values") } else { "Each value".to_owned() };
    Some(Markup::text(format!("{which} of {name}")).within("summary").then(table).within("details"))
}

/// How surely a line of code is where a name is reported or read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mention {
    Word,
    /// As `f"{method}_error"` builds `ray_error`.
    Built,
    Quoted,
}

fn mention(line: &str, name: &str) -> Option<Mention> {
    let builds = |template: &str| {
        let parts: Vec<&str> = pattern!(r"\{[^}]*\}").split(template).collect();
        parts.len() > 1
            && parts.iter().any(|part| part.contains(char::is_alphanumeric))
            && parts.first().is_some_and(|first| name.starts_with(*first))
            && parts.last().is_some_and(|last| name.ends_with(*last))
            && parts.iter().all(|part| name.contains(*part))
    };
    if line.contains(&format!("\"{name}\"")) || line.contains(&format!("'{name}'")) {
        Some(Mention::Quoted)
    } else if pattern!(r#"\bf["']([^"']*)["']"#).captures_iter(line).any(|found| builds(&found[1])) {
        Some(Mention::Built)
    } else {
        let mut words = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.any(|word| word == name).then_some(Mention::Word)
    }
}

/// The indices of the lines that most surely give `name`.
pub fn lines_giving(lines: &[&str], name: &str) -> Vec<usize> {
    let name = name.rsplit('.').next().unwrap_or(name);
    let mentions: Vec<Option<Mention>> = lines.iter().map(|line| mention(line, name)).collect();
    let best = mentions.iter().copied().max().flatten();
    (0..lines.len()).filter(|&index| best.is_some() && mentions[index] == best).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_surest_mention_of_a_name_is_found() {
        let lines = [
            "gaps = gap * params['seed']",
            "key = f\"{estimator}_{sampler}\"",
            "report(\"gap\", gaps)",
            "report(f\"{method}_error\", errors)",
            "save(flux=flux)",
        ];
        for (name, line) in [("params.seed", 0), ("gap", 2), ("ray_sobol_error", 3), ("flux", 4)] {
            assert_eq!(lines_giving(&lines, name), [line], "{name}");
        }
        assert!(lines_giving(&lines, "ray_order").is_empty());
    }
}
