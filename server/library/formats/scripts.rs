//! Writes raised and lowered text on one line, so that it never runs into the number before it.

use crate::{library::pdf::superscript, text::pattern};

/// Whole exponents and citation marks become superscripts. Anything else follows a `^`.
pub fn push_raised(text: &mut String, raised: &str) {
    let script = raised.trim();
    if script.chars().all(|character| character.is_numeric() || "+-−–⁺⁻,[] ".contains(character)) {
        for character in script.chars() {
            if character != ' ' || !text.ends_with(['⁺', '⁻']) {
                text.push(superscript(character));
            }
        }
    } else if !script.contains(char::is_alphanumeric) || ["st", "nd", "rd", "th", "o", "TM"].contains(&script) {
        text.push_str(script);
    } else {
        push_marked(text, '^', script);
    }
    if raised.ends_with(char::is_whitespace) {
        text.push(' ');
    }
}

/// Digits become subscripts. Anything else follows a `_`, unless it is part of a name such as PM2.5.
pub fn push_lowered(text: &mut String, lowered: &str) {
    let script = lowered.trim();
    let is_part_of_name = text.ends_with(char::is_alphabetic) && script.starts_with(|c: char| c.is_ascii_digit());
    if script.chars().all(|character| character.is_ascii_digit()) {
        for digit in script.chars() {
            text.extend(digit.to_digit(10).and_then(|value| char::from_u32(u32::from('₀') + value)));
        }
    } else if is_part_of_name || !script.contains(char::is_alphanumeric) {
        text.push_str(script);
    } else {
        push_marked(text, '_', script);
    }
    if lowered.ends_with(char::is_whitespace) {
        text.push(' ');
    }
}

fn push_marked(text: &mut String, mark: char, script: &str) {
    text.push(mark);
    if pattern!(r"^(?:\p{L}+|\([^()]*\))$").is_match(script) {
        text.push_str(script);
    } else {
        text.push('(');
        text.push_str(script);
        text.push(')');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_script_runs_into_its_base() {
        for (raised, expected) in [("− 3", "10⁻³"), ("2.5", "10^(2.5)"), ("n", "10^n"), ("th ", "10th ")] {
            let mut text = "10".to_owned();
            push_raised(&mut text, raised);
            assert_eq!(text, expected);
        }
        for (base, lowered, expected) in [("CO", "2", "CO₂"), ("PM", "2.5", "PM2.5"), ("4", "-0.2", "4_(-0.2)")] {
            let mut text = base.to_owned();
            push_lowered(&mut text, lowered);
            assert_eq!(text, expected);
        }
    }
}
