//! `{{expression | filter}}`: the only way in which a result enters a sentence.

use std::ops::Range;

use super::{
    Direction,
    evaluate::{Reference, Scope, Value},
    operator::Operator,
    parse::{Expression, parse},
    print::{Style, styled, with_unit},
};
use crate::{
    evidence::{
        constants,
        reader::{Plain, Unit},
    },
    study::{record::*, state::State},
    text::{clip, join, pattern},
};

const MAX_LITERALS: usize = 4;
const LONGEST_LIST_IN_PROSE: usize = 12;

pub struct Placeholder {
    expression: Expression,
    pub scope: Scope,
    pub(super) style: Style,
    wanted_unit: Option<String>,
    /// Leave the unit out, as under a table heading that states it.
    bare: bool,
    pub value: Value,
}

/// Where the placeholders of a text stand, and what is between their braces.
pub fn spans(text: &str) -> Vec<(Range<usize>, &str)> {
    let all =
        pattern!(r"\{\{([^{}]*)\}\}").find_iter(text).map(|found| (found.range(), &found.as_str()[2..found.len() - 2]));
    let is_constant = |inner: &str| constants::by_name(inner.split('|').next().unwrap_or_default().trim()).is_some();
    all.filter(|(_, inner)| pattern!(r"\bE[0-9]+\.").is_match(inner) || is_constant(inner)).collect()
}

impl Placeholder {
    pub fn read(inner: &str, state: &State) -> Result<Self, Reason> {
        let refuse = |why: String| {
            Reason::new(Code::BadPlaceholder, format!("{{{{{}}}}} cannot be filled: {why}.", clip(inner, 120)))
        };
        let mut parts = inner.split('|').map(str::trim);
        let expression = parse(parts.next().unwrap_or_default()).map_err(refuse)?;
        if gives_position(&expression) {
            let why = "argmin and argmax give a position in a list; use it as an index, as in E1.x[argmax(E1.y)]";
            return Err(refuse(why.to_owned()));
        }
        let scope = Scope::of(&expression, state)?;
        let exact =
            matches!(&expression, Expression::Name(name) if Reference::of(name).is_some_and(|found| found.is_input()));
        let style = Style { exact, ..Style::default() };
        let mut placeholder =
            Self { expression, scope, style, wanted_unit: None, bare: false, value: Value::default() };
        for filter in parts {
            match (filter, pattern!(r"^(?:digits|sig)\s*([1-9]|1[0-2])$").captures(filter)) {
                (_, Some(digits)) => {
                    placeholder.style = Style { digits: digits[1].parse().ok(), exact: false, ..placeholder.style }
                }
                ("plain", _) => placeholder.style.plain = true,
                ("bare", _) => placeholder.bare = true,
                ("up", _) => placeholder.style.bound = Some(Direction::Upper),
                ("down", _) => placeholder.style.bound = Some(Direction::Lower),
                (unit, _) => placeholder.wanted_unit = Some(unit.to_owned()),
            }
        }
        placeholder.value = placeholder.compute(&placeholder.scope).map_err(refuse)?;
        placeholder.value.uncertainty = placeholder.uncertainty();
        Ok(placeholder)
    }

    fn compute(&self, scope: &Scope) -> Result<Value, String> {
        let mut value = scope.evaluate(&self.expression)?;
        if value.is_truth {
            return Err("a comparison belongs among the checks".to_owned());
        }
        let Some(wanted) = &self.wanted_unit else { return Ok(value) };
        let unit = Unit::declared(wanted);
        let (factor, offset) = value.conversion_to(&unit).ok_or_else(|| {
            format!(
                "its unit {:?} does not convert to {wanted:?}; a filter is a unit, %, `digits 3`, `plain`, `bare`, `up` or `down`",
                value.unit_text
            )
        })?;
        value.reading = value.reading.map(|reading| reading.map(|_, number| number * factor + offset));
        Ok(value.in_unit(wanted))
    }

    /// First-order propagation: each measurement is moved by its own uncertainty, and the effects add in quadrature.
    fn uncertainty(&self) -> Option<Reading> {
        let centre = self.value.reading.as_ref()?;
        let effect =
            |(name, value): (&String, &Value)| {
                let spread = value.uncertainty.as_ref()?;
                let moved = |sign: fn(usize) -> f64| {
                    self.compute(&self.scope.altered(name, |index, number| number + sign(index) * spread.at(index)))
                        .ok()?
                        .reading
                };
                let moved: Vec<Reading> = [moved(|_| 1.0), moved(|index| if index % 2 == 0 { -1.0 } else { 1.0 })]
                    .into_iter()
                    .flatten()
                    .collect();
                Some(centre.map(|index, number| {
                    moved.iter().map(|moved| (moved.at(index) - number).abs()).fold(0.0, f64::max)
                }))
            };
        self.scope.0.iter().filter_map(effect).reduce(|a, b| a.map(|index, a| a.hypot(b.at(index))))
    }

    /// Why it would let a typed number pass for a result, if it would.
    pub fn smuggles(&self) -> Option<String> {
        let literals = literals(&self.expression);
        let is_modest =
            |number: f64| (number.fract() == 0.0 && number.abs() <= 4.0) || number.abs().log10().fract() == 0.0;
        if let Some(literal) = literals.iter().find(|literal| !is_modest(**literal)) {
            return Some(format!(
                "it holds the typed number {literal}; only integers to 4, powers of ten, indices and named constants may appear, so compute the rest in the script"
            ));
        }
        if literals.len() > MAX_LITERALS {
            return Some(format!("it holds more than {MAX_LITERALS} typed numbers; compute it in the script"));
        }
        let is_large = |part: &Expression| matches!(part, Expression::Number(number) if *number != 0.0 && number.abs().log10().abs() >= 1.0);
        let rescales = |part: &&Expression| matches!(part, Expression::Call(Operator::Multiply | Operator::Divide, factors) if factors.iter().any(is_large));
        if !self.value.unit.is_none()
            && self.wanted_unit.as_deref() != Some("%")
            && self.expression.parts().iter().any(rescales)
        {
            return Some(
                "a power of ten changes the number and leaves the unit; convert with a filter, such as `| kW`"
                    .to_owned(),
            );
        }
        let printed = |scope: &Scope| {
            self.compute(scope).ok().map(|value| {
                value.reading.map(|reading| join(reading.numbers().iter().map(|number| format!("{number:.3e}")), " "))
            })
        };
        let now = printed(&self.scope);
        let matters =
            |name: &String| self.scope.variations(name).iter().filter_map(printed).any(|varied| Some(varied) != now);
        // A name that only selects among a list's values adds no digits of its own.
        let selectors = selectors(&self.expression);
        let idle = self.scope.0.keys().find(|name| !selectors.contains(&name.as_str()) && !matters(name));
        // `max(x, 4)` follows x only far from where x is.
        let counts = |part: &&Expression| matches!(part, Expression::Call(operator, _) if operator.is_comparison() || operator.gives_position() || *operator == Operator::Len);
        let nudged = |name: &String| {
            self.scope
                .altered(name, |index, number| if number == 0.0 { 1.0 } else { number * (1.2 + 0.01 * index as f64) })
        };
        let is_stuck = !literals.is_empty()
            && !self.expression.parts().iter().any(counts)
            && self.scope.0.keys().all(|name| printed(&nudged(name)) == now);
        // In `3/4 + E1.residual` the measurement could affect the value, and does not.
        let at_zero = self.scope.0.keys().fold(self.scope.clone(), |scope, name| scope.altered(name, |_, _| 0.0));
        let is_trivial = self
            .value
            .reading
            .iter()
            .flat_map(Reading::numbers)
            .all(|number| [0.0, 1.0, 100.0].contains(&number.round()) && (number - number.round()).abs() < 1e-3);
        let is_typed = !literals.is_empty() && !is_trivial && printed(&at_zero) == now;
        idle.or(self.scope.0.keys().next().filter(|_| is_stuck || is_typed))
            .map(|name| format!("{name} does not affect its value"))
    }

    /// The list measurements that it reduces or prints as a whole, so that their range matters.
    pub fn swept(&self) -> Vec<Reference> {
        swept(&self.expression, &self.scope)
    }

    pub(super) fn elements(&self, unit: &str) -> Vec<String> {
        let Some(reading) = &self.value.reading else { return vec!["not found".to_owned()] };
        let unit = if self.bare { "" } else { unit };
        let spread = |index| self.value.uncertainty.as_ref().map(|spread| spread.at(index));
        reading
            .numbers()
            .iter()
            .enumerate()
            .map(|(index, number)| with_unit(&styled(*number, spread(index), self.style), unit))
            .collect()
    }

    pub fn is_too_long_for_prose(&self) -> bool {
        self.value
            .reading
            .as_ref()
            .is_some_and(|reading| !(1..=LONGEST_LIST_IN_PROSE).contains(&reading.numbers().len()))
    }

    /// `following` is the text after it, which may state the unit already.
    pub(super) fn in_prose(&self, following: &str, in_math: bool) -> String {
        let following = Plain::of(&following[..following.floor_char_boundary(60)]).text.replace('$', "");
        let unit = &self.value.unit_text;
        let typed = Unit::after_number(&following).is_some_and(|(typed, _)| typed == self.value.unit);
        let named = !unit.is_empty() && following.trim_start().split([' ', '.', ',']).next() == Some(unit);
        let upright = format!(r"\,\mathrm{{{}}}", unit.replace(' ', r"\,"));
        let mut elements = self.elements(match () {
            () if typed || named => "",
            () if in_math && unit.contains(char::is_alphabetic) => &upright,
            () => unit,
        });
        let last = elements.pop().unwrap_or_default();
        if elements.is_empty() { last } else { format!("{} and {last}", join(elements, ", ")) }
    }
}

fn literals(expression: &Expression) -> Vec<f64> {
    match expression {
        Expression::Number(number) | Expression::Percent(number) => vec![*number],
        Expression::Name(_) => vec![],
        Expression::Call(operator, arguments) => {
            arguments.iter().take(if operator.is_selection() { 1 } else { usize::MAX }).flat_map(literals).collect()
        }
    }
}

fn gives_position(expression: &Expression) -> bool {
    let Expression::Call(operator, arguments) = expression else { return false };
    let counted = if *operator == Operator::Index { &arguments[..1] } else { &arguments[..] };
    operator.gives_position() || counted.iter().any(gives_position)
}

fn selectors(expression: &Expression) -> Vec<&str> {
    let inside = expression.parts().into_iter().filter_map(|part| match part {
        Expression::Call(operator, arguments) if operator.is_selection() => arguments.get(1),
        _ => None,
    });
    let selecting: Vec<&str> = inside
        .flat_map(Expression::parts)
        .filter_map(|part| if let Expression::Name(name) = part { Some(name.as_str()) } else { None })
        .collect();
    let uses = |name: &str| {
        expression.parts().into_iter().filter(|part| matches!(part, Expression::Name(used) if used == name)).count()
    };
    selecting
        .iter()
        .copied()
        .filter(|name| selecting.iter().filter(|other| *other == name).count() >= uses(name))
        .collect()
}

pub(super) fn swept(expression: &Expression, scope: &Scope) -> Vec<Reference> {
    match expression {
        Expression::Name(name) if scope.0.get(name).is_some_and(|value| value.axis.is_some()) => {
            Reference::of(name).into_iter().collect()
        }
        Expression::Call(operator, arguments)
            if *operator == Operator::At
                || (*operator == Operator::Index && matches!(arguments.get(1), Some(Expression::Number(_)))) =>
        {
            vec![]
        }
        Expression::Call(_, arguments) => arguments.iter().flat_map(|argument| swept(argument, scope)).collect(),
        _ => vec![],
    }
}

/// What a placeholder or a check comes to, for an author who is still choosing words.
pub fn preview(expression: &str, state: &State) -> Result<String, Reason> {
    let inner = expression.trim().trim_start_matches('{').trim_end_matches('}');
    match super::Check::read(inner, state) {
        Ok(check) => Ok(check.holds.to_string()),
        Err(_) => Placeholder::read(inner, state).map(|found| join(found.elements(&found.value.unit_text), ", ")),
    }
}
