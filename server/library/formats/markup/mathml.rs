//! MathML as LaTeX, which keeps the parts of a power or a fraction apart.

use super::tree::Element;
use crate::text::{join, one_line, pattern};

/// The author's own LaTeX where the formula carries it.
pub fn to_latex(math: &Element) -> String {
    for annotation in math.find_all("annotation") {
        if ["application/x-tex", "TeX", "LaTeX"].contains(&annotation.attribute("encoding")) {
            return annotation.own_words();
        }
    }
    let stated = math.attribute("alttext").trim();
    // Some publishers put a spoken form, an apology or a file's name there.
    let is_words = pattern!(r"(?:^|\s)[A-Za-z]{4,}(?:\s|$)|\.(?:gif|png|svg)$").is_match(stated);
    if stated.is_empty() || is_words { convert(math) } else { stated.to_owned() }
}

fn convert(element: &Element) -> String {
    let parts: Vec<String> = element.elements().map(convert).collect();
    match (element.name.as_str(), parts.as_slice()) {
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("mglyph", _) => char::REPLACEMENT_CHARACTER.to_string(),
        ("mspace", _) => r"\,".to_owned(),
        ("mtext" | "ms", []) => format!(r"\text{{{}}}", escaped(&element.own_words())),
        ("mi", []) => identifier(element),
        (_, []) => escaped(&one_line(&element.own_words())),
        ("msup", [base, above]) => format!("{base}^{{{above}}}"),
        ("msub" | "munder", [base, below]) => format!("{base}_{{{below}}}"),
        ("msubsup" | "munderover", [base, below, above]) => format!("{base}_{{{below}}}^{{{above}}}"),
        ("mover", [base, above]) => format!(r"\overset{{{above}}}{{{base}}}"),
        ("mfrac", [above, below]) => format!(r"\frac{{{above}}}{{{below}}}"),
        ("mroot", [base, degree]) => format!(r"\sqrt[{degree}]{{{base}}}"),
        ("msqrt", _) => format!(r"\sqrt{{{}}}", parts.concat()),
        ("mmultiscripts", _) => with_many_scripts(element, &parts),
        ("mfenced", _) => {
            format!("{}{}{}", fence(element, "open", "("), parts.join(", "), fence(element, "close", ")"))
        }
        ("mtable", _) => format!(r"\begin{{matrix}}{}\end{{matrix}}", parts.join(r" \\ ")),
        ("mtr" | "mlabeledtr", _) => parts.join(" & "),
        _ => parts.concat(),
    }
}

/// Upright letters are a unit or a word, and slanted ones a symbol.
fn identifier(element: &Element) -> String {
    let name = escaped(&one_line(&element.own_words()));
    let is_upright = name.chars().count() > 1 || element.attribute("mathvariant") == "normal";
    if is_upright { format!(r"\mathrm{{{name}}}") } else { name }
}

/// The base comes first, then pairs of a lowered and a raised script. Those after `mprescripts` stand before the base.
fn with_many_scripts(element: &Element, parts: &[String]) -> String {
    let divide = element.elements().position(|child| child.name == "mprescripts").unwrap_or(parts.len());
    let base = parts.first().map_or("", String::as_str);
    let after = scripts(parts.get(1..divide).unwrap_or_default());
    let before = scripts(parts.get(divide + 1..).unwrap_or_default());
    format!("{before}{base}{after}")
}

fn scripts(parts: &[String]) -> String {
    let marked = parts.iter().zip(['_', '^'].into_iter().cycle()).filter(|(script, _)| !script.is_empty());
    join(marked.map(|(script, mark)| format!("{{}}{mark}{{{script}}}")), "")
}

fn fence(element: &Element, side: &str, usual: &str) -> String {
    let stated = element.attributes.iter().find(|attribute| attribute.0 == side);
    escaped(stated.map_or(usual, |attribute| attribute.1.as_str()))
}

fn escaped(words: &str) -> String {
    let mut source = String::new();
    for character in words.chars() {
        match character {
            // The invisible signs for "times", "of" and the like.
            '\u{2061}'..='\u{2064}' => {}
            '{' | '}' | '$' | '%' | '#' | '&' | '_' => source.extend(['\\', character]),
            '\\' => source.push('∖'),
            '~' => source.push('∼'),
            other => source.push(other),
        }
    }
    source
}
