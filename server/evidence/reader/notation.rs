//! Brings LaTeX and Unicode to one spelling, in which a number reads the same however it was written.

use std::ops::Range;

use regex::Captures;
use unicode_normalization::UnicodeNormalization;

use crate::text::pattern;

/// Stands for a LaTeX command that names a symbol or a function.
const SYMBOL: &str = " ξ ";
const THIN_SPACE: char = '\u{2009}';

pub struct Plain {
    pub text: String,
    pub math: Vec<Range<usize>>,
}

impl Plain {
    pub fn of(written: &str) -> Self {
        let mut plain = Self { text: String::new(), math: Vec::new() };
        let mut done = 0;
        for found in pattern!(r"(?s)\\\$|\$\$?([^$]+)\$\$?|\\\((.+?)\\\)").captures_iter(written) {
            let (Some(whole), Some(math)) = (found.get(0), found.get(1).or(found.get(2))) else { continue };
            plain.text += &spell(&written[done..whole.start()]);
            let start = plain.text.len();
            // TeX sets digits side by side, whatever small spaces stand between them.
            let gap = pattern!(r"([0-9.])(?:\s|~|\\[,;:! ])+([0-9.])");
            plain.text += &spell(&gap.replace_all(&gap.replace_all(math.as_str(), "$1$2"), "$1$2"));
            plain.math.push(start..plain.text.len());
            done = whole.end();
        }
        plain.text += &spell(&written[done..]);
        plain
    }

    pub fn math_at(&self, at: usize) -> Option<&Range<usize>> {
        self.math.iter().find(|range| range.contains(&at))
    }
}

pub fn superscript(c: char) -> Option<char> {
    "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺".chars().zip("0123456789-+".chars()).find_map(|(raised, plain)| (raised == c).then_some(plain))
}

fn spell(written: &str) -> String {
    let mut text = from_unicode(&from_latex(written));
    let rules = [
        (pattern!(r"\^\s*°"), "°"),
        (pattern!(r"\+\s*/\s*[-−]|\+-"), "±"),
        (pattern!(r"μ\s+([a-zA-Z]\b)"), "μ$1"),
        (pattern!(r"([0-9])\*\*"), "$1^"),
        (pattern!(r"\s*([\^_])\s+"), "$1"),
        (pattern!(r"([0-9])\s+\^"), "$1^"),
        (pattern!(r"(^|[a-zA-Z]{2}\s+|[=≈<>≤≥(]\s*)−\s+([0-9])"), "$1-$2"),
        (pattern!(r"(^|[=≈<>≤≥(]\s*)-\s+([0-9])"), "$1-$2"),
        // Between words, a space can only be a thousands separator; in a table's row it parts two numbers.
        (pattern!(r"(\p{Ll}{2}\s+[1-9][0-9]{0,2}) ([0-9]{3}(?:\s+\p{L}|[.,;)](?:\s|$)))"), "$1,$2"),
        (pattern!("−"), "-"),
        // Units as journals run them together.
        (pattern!(r"([0-9]\s?)[oO]C\b"), "$1°C"),
        (pattern!(r"([0-9]\s?[kmM]?[WJ]\s?/\s?\(?(?:c?m|k?g|mol)(?:\^?[23])?)(K|°C)\b"), "$1·$2"),
        (pattern!(r"([0-9]\s?[kmM]?[WJN])(c?m|k?g|mol|K|sr)(\^?-[1-4])"), "$1 $2$3"),
        (pattern!(r"\b((?:c?m|k?g|mol)\^?-[1-4])((?:K|s|sr)\^?-[1-4])"), "$1 $2"),
    ];
    for (rule, replacement) in rules {
        if rule.is_match(&text) {
            text = rule.replace_all(&text, replacement).into_owned();
        }
    }
    text
}

fn from_latex(written: &str) -> String {
    if !written.contains(['\\', '{', '}']) {
        return written.to_owned();
    }
    let text = pattern!(r"\\[dt]?frac\s*([0-9])\s*([0-9])").replace_all(written, "$1/$2");
    let text = pattern!(r"\\[dt]?frac\s*\{([0-9]+)\}\s*\{([0-9]+)\}").replace_all(&text, " $1/$2 ");
    // The upper limit of an integral or a sum is no power of the lower one.
    let text = pattern!(r"(_\{[^{}]*\})\s*\^").replace_all(&text, "$1 ξ^");
    // Upright letters after a number are its unit, never a symbol that it multiplies.
    let text = pattern!(r"([0-9])\s*(\\(?:mathrm|text|rm)\s*\{?\s*\p{L})").replace_all(&text, "$1\u{2009}$2");
    let text = if text.contains("frac") { pattern!(r"\}\s*\{").replace_all(&text, " / ") } else { text };
    let text = pattern!(r"(?s)\\([a-zA-Z]+|.)").replace_all(&text, |found: &Captures| match &found[1] {
        "times" => "×",
        "cdot" => "·",
        "pm" | "mp" => "±",
        "%" => "%",
        "$" => "$",
        "mu" | "upmu" | "textmu" | "micro" => "μ",
        "Omega" => "Ω",
        "circ" | "degree" | "textdegree" => "°",
        "le" | "leq" | "leqslant" | "lesssim" | "ll" | "lt" => "≤",
        "ge" | "geq" | "geqslant" | "gtrsim" | "gg" | "gt" => "≥",
        "approx" | "sim" | "simeq" | "equiv" | "ne" | "neq" | "to" | "rightarrow" | "in" | "propto" | "cong" => "≈",
        "," => "\u{2009}",
        ";" | ":" | " " | "\\" | "quad" | "qquad" | "frac" | "dfrac" | "tfrac" | "{" | "}" => " ",
        "!" | "left" | "right" | "rm" | "bf" | "it" | "emph" | "boldsymbol" | "operatorname" | "mbox"
        | "displaystyle" => "",
        name if ["math", "text", "big", "Big"].iter().any(|family| name.starts_with(family)) => "",
        _ => SYMBOL,
    });
    text.replace(['{', '}'], "")
}

fn from_unicode(written: &str) -> String {
    let mut text = String::with_capacity(written.len());
    let mut script = None;
    for c in written.chars() {
        let (mark, c) = match superscript(c).filter(|_| !c.is_ascii()) {
            Some(plain) => (Some('^'), plain),
            None => (('₀'..='₉').contains(&c).then_some('_'), c),
        };
        text.extend(mark.filter(|_| mark != script));
        script = mark;
        match c {
            '~' => text.push(' '),
            _ if c.is_ascii() => text.push(c),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{fe00}'..='\u{fe0f}' => {}
            '\u{2010}'..='\u{2015}' => text.push('-'),
            THIN_SPACE | '\u{202f}' | '\u{a0}' => text.push(THIN_SPACE),
            'º' | '˚' | '◦' => text.push('°'),
            '⋅' | '∙' => text.push('·'),
            '⩽' | '≲' => text.push('≤'),
            '⩾' | '≳' => text.push('≥'),
            '¼'..='¾' | '⅐'..='⅞' => {
                text.extend([' '].into_iter().chain(c.nfkc().map(|c| if c == '⁄' { '/' } else { c })))
            }
            _ if c.is_numeric() => text += deunicode::deunicode_char(c).unwrap_or("0").trim(),
            _ => text.extend(c.nfkc()),
        }
    }
    text
}
