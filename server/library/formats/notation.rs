//! Restores what databases of abstracts spell in ASCII or in tags: `10(6)`, `mu m`, `+/-`, `<SUP>`.

use super::scripts::{push_lowered, push_raised};
use crate::{library::identity, text::pattern};

/// A bracketed 2, 3 or 4 is a power after these, and a count of atoms after `MOLECULES`. Elsewhere, as in SU(2), it
/// is left alone.
const SQUARED: [&str; 15] = ["m", "km", "dm", "cm", "mm", "µm", "μm", "nm", "ft", "s", "R", "r", "I", "chi", "χ"];
const MOLECULES: [&str; 9] = ["CO", "NO", "CH", "NH", "TiO", "SiO", "H", "N", "O"];
const FUNCTIONS: [&str; 8] = ["f", "exp", "log", "ln", "sin", "cos", "tan", "sqrt"];

pub fn restore(written: &str) -> String {
    let mut text = identity::plain(&with_tagged_scripts(written));
    let spellings = [
        (pattern!(r"([0-9][ -]?|[(/])(?:mu ?|micro)(mol|Pa|Sv|Gy|eV|rad|[mgslLMAVWJNTFSK])\b"), "${1}µ${2}"),
        (pattern!(r"\+ ?/ ?-( ?[0-9.])"), "±${1}"),
        (pattern!(r"([0-9] ?)degrees? ?([CF])\b"), "${1}°${2}"),
        (pattern!(r" center dot "), "·"),
        (pattern!(r"< ?(?:or|/) ?="), "≤"),
        (pattern!(r"> ?(?:or|/) ?="), "≥"),
        // PubMed brackets a sign and its digits apart when the publisher raised them apart.
        (pattern!(r"\(([-−])\)\(([0-9]+)\)"), "(${1}${2})"),
    ];
    for (spelling, symbol) in spellings {
        text = spelling.replace_all(&text, symbol).into_owned();
    }
    let text = with_bracketed_scripts(&text);
    pattern!(r"([0-9)] ?)[xX]( ?10[⁰¹²³⁴-⁹⁺⁻^])").replace_all(&text, "${1}×${2}").into_owned()
}

fn with_tagged_scripts(written: &str) -> String {
    let tagged = pattern!(r"(?is)(?:<|&lt;)(sup|sub|inf)(?:>|&gt;)(.*?)(?:<|&lt;)/(?:sup|sub|inf)(?:>|&gt;)");
    let mut text = String::new();
    let mut copied_to = 0;
    for found in tagged.captures_iter(written) {
        text.push_str(&written[copied_to..found.get_match().start()]);
        copied_to = found.get_match().end();
        let mut script = identity::plain(&found[2]);
        if found[2].ends_with(' ') {
            script.push(' ');
        }
        if found[1].eq_ignore_ascii_case("sup") {
            push_raised(&mut text, &script);
        } else {
            push_lowered(&mut text, &script);
        }
    }
    text.push_str(&written[copied_to..]);
    text
}

fn with_bracketed_scripts(written: &str) -> String {
    let bracketed = pattern!(r"(\p{L}+|[0-9][0-9.,]*|\))\(([-−+]? ?[0-9]{1,2}(?:\.[0-9]+)?|[1-9][-+])\)");
    let mut text = String::new();
    let mut copied_to = 0;
    for found in bracketed.captures_iter(written) {
        let whole = found.get_match();
        let (base, script) = (&found[1], &found[2]);
        text.push_str(&written[copied_to..whole.start()]);
        copied_to = whole.end();
        if is_raised(&text, base, script, &written[whole.end()..]) {
            text.push_str(base);
            push_raised(&mut text, script);
        } else if MOLECULES.contains(&base) && ["2", "3", "4"].contains(&script) {
            text.push_str(base);
            push_lowered(&mut text, script);
        } else {
            text.push_str(whole.as_str());
        }
    }
    text.push_str(&written[copied_to..]);
    text
}

fn is_raised(before: &str, base: &str, script: &str, after: &str) -> bool {
    let is_charge = script.ends_with(['+', '-']);
    if base == "10" {
        let is_in_name = before.ends_with(|c: char| c.is_alphabetic() && c != 'x' && c != 'X');
        let is_volume_and_issue = pattern!(r"^(?:: ?[A-Za-z]?[0-9]|, [0-9]+[-–][0-9])").is_match(after);
        return !is_charge && !is_in_name && !is_volume_and_issue;
    }
    // 877.75(28) gives an uncertainty, and 12(3) an issue.
    if base.starts_with(|c: char| c.is_ascii_digit()) || FUNCTIONS.contains(&base) {
        return false;
    }
    let is_inverse_unit = pattern!(r"^[-−] ?[1-4]$").is_match(script);
    is_charge || is_inverse_unit || (SQUARED.contains(&base) && ["2", "3", "4"].contains(&script))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_databases_spell_out_is_restored() {
        for (written, expected) in [
            ("3 x 10(-5) W and 10(3)-10(6) cells", "3 × 10⁻⁵ W and 10³-10⁶ cells"),
            ("2x10(-)(7) or 10(4.5)", "2×10⁻⁷ or 10^(4.5)"),
            ("12 mu m(2), 5 microg kg(-1) and 4.2 +/- 0.3", "12 µm², 5 µg kg⁻¹ and 4.2 ± 0.3"),
            ("Ca(2+) in H(2)O at 37 degrees C, p < or = 0 center dot 05", "Ca²⁺ in H₂O at 37 °C, p ≤ 0·05"),
            ("10<SUP>6</SUP> of CO<inf>2</inf>", "10⁶ of CO₂"),
        ] {
            assert_eq!(restore(written), expected);
        }
    }

    #[test]
    fn brackets_that_mean_something_else_stay() {
        for text in ["877.75(28) s", "5.10(6) g", "Lett. 10(3):45", "SU(2)", "log10(5)", "10 (6)", "f(-1)", "mu m"] {
            assert_eq!(restore(text), text);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn no_digit_is_lost(text in r"(10|[0-9]|mu m|m|x|\+/-|<sup>|</sup>|[-()., é]){0,30}") {
            let digits = |text: &str| text.chars().filter(|character| character.is_numeric()).count();
            prop_assert_eq!(digits(&restore(&text)), digits(&text));
        }
    }
}
