//! Small changes to one parameter, to see which measurements follow.

use serde_json::Value;

use crate::study::record::Params;

const STEP: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Up,
    Down,
    /// For whole numbers that must stay even, or a power of two.
    Double,
}

pub fn is_seed(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "random_state"
        || name.split('_').any(|word| ["seed", "seeds"].contains(&word.trim_end_matches(char::is_numeric)))
}

/// `params` with every number in `name` nudged, or None if it is a seed or holds no number.
pub fn nudged(params: &Params, name: &str, way: Way) -> Option<Params> {
    let given = params.get(name).filter(|_| !is_seed(name))?;
    let moved = match way {
        Way::Up => nudge(given, 1),
        Way::Down => nudge(given, -1),
        Way::Double => given.as_i64()?.checked_mul(2)?.into(),
    };
    (moved != *given).then(|| {
        let mut changed = params.clone();
        changed.insert(name.to_owned(), moved);
        changed
    })
}

fn nudge(value: &Value, sign: i8) -> Value {
    match (value, value.as_i64(), value.as_f64()) {
        // From 20 up the step is even, because a grid often has to keep its parity.
        (_, Some(whole), _) => whole.saturating_add(((whole / 20).abs() * 2).max(1) * i64::from(sign)).into(),
        (_, _, Some(number)) => {
            let size = if number == 0.0 { 1.0 } else { number.abs() };
            (number + size * STEP * f64::from(sign)).into()
        }
        (Value::Array(items), ..) => items.iter().map(|item| nudge(item, sign)).collect(),
        (Value::Object(fields), ..) => {
            let field = |(name, field): (&String, &Value)| {
                (name.clone(), if is_seed(name) { field.clone() } else { nudge(field, sign) })
            };
            Value::Object(fields.iter().map(field).collect())
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_move_and_keep_their_kind() {
        let params = json!({"cells": 100, "order": 1, "gap": 20.0, "taus": [0.0, 3], "rng_seed": 1, "name": "x"});
        let moved = |name: &str, way| nudged(params.as_object().unwrap(), name, way).map(|found| found[name].clone());
        assert_eq!(moved("cells", Way::Up), Some(json!(110)));
        assert_eq!(moved("order", Way::Down), Some(json!(0)));
        assert_eq!(moved("gap", Way::Down), Some(json!(19.0)));
        assert_eq!(moved("taus", Way::Up), Some(json!([0.05, 4])));
        assert_eq!(moved("rng_seed", Way::Up), None);
        assert_eq!(moved("name", Way::Up), None);
    }
}
