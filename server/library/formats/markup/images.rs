//! Images in running text. Publishers set signs and Greek letters as images, and a number without them is
//! another number.

use super::tree::Element;
use crate::{
    library::formats::latex,
    text::{join, pattern, tail},
};

/// Holds the place of an image that says nothing of itself, until its neighbours are known.
const UNKNOWN: &str = "\u{fffc}";
/// Each sign, and what alternative texts call it.
const SIGN_NAMES: [(char, &str); 10] = [
    ('−', "minus"),
    ('+', "plus"),
    ('±', "plusmn|pm|plus minus|plus or minus"),
    ('×', "times|multiply|multiplication"),
    ('°', "deg|degree|degrees"),
    ('µ', "micro"),
    ('≤', "le|leq|less than or equal|less than or equal to"),
    ('≥', "ge|geq|greater than or equal|greater than or equal to"),
    ('∼', "sim|similar"),
    ('≈', "approx|approximately"),
];

pub fn is_image(element: &Element) -> bool {
    ["img", "svg", "graphic", "inline-graphic", "private-char"].contains(&element.name.as_str())
}

pub fn text_of(image: &Element) -> String {
    let mut description = image.child("alt-text").map(Element::own_words).unwrap_or_default();
    for name in ["alt", "aria-label", "description"] {
        if description.trim().is_empty() {
            description = image.attribute(name).to_owned();
        }
    }
    let description = description.trim();
    if pattern!(r"^[-+=<>~%µÅ°±×·−\p{Greek}\p{Sm}]{1,3}$").is_match(description) {
        return description.to_owned();
    }
    if pattern!(r"(?s)^\$.+\$$|^[^:]*\\[A-Za-z]{2}|[\^_]\{").is_match(description) && !is_file_name(description) {
        return latex::formula_to_text(description);
    }
    named_sign(description).map_or(UNKNOWN.to_owned(), String::from)
}

fn is_file_name(description: &str) -> bool {
    pattern!(r"(?i)\.(gif|png|jpe?g|svg)$").is_match(description)
}

/// For descriptions such as "minus sign", "[mu]" and "small mu, Greek".
fn named_sign(description: &str) -> Option<char> {
    if description.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let is_filler =
        |word: &str| ["", "sign", "symbol", "small", "greek", "letter"].contains(&word.to_lowercase().as_str());
    let name = join(description.split(|c: char| !c.is_alphabetic()).filter(|word| !is_filler(word)), " ");
    for (sign, names) in SIGN_NAMES {
        if names.split('|').any(|known| known.eq_ignore_ascii_case(&name)) {
            return Some(sign);
        }
    }
    latex::symbol(&name).filter(|letter| ('Α'..='ϵ').contains(letter))
}

/// An unknown image becomes U+FFFD where it could be part of a number or a unit. Elsewhere it is a figure or an icon.
pub fn mark_or_drop_unknown(text: &str) -> String {
    let mut pieces = text.split(UNKNOWN);
    let mut marked = pieces.next().unwrap_or_default().to_owned();
    for after in pieces {
        // The unit may stand between them, as in "12 k" before an omega.
        let follows_number = pattern!(r"[0-9] ?\S{0,8}$").is_match(tail(&marked, 40));
        let leads_number_or_unit = pattern!(r"^(?: ?[-−.]?[0-9]|\p{L})").is_match(after);
        if follows_number || leads_number_or_unit {
            marked.push(char::REPLACEMENT_CHARACTER);
            marked.push_str(after);
        } else if marked.ends_with(' ') {
            marked.push_str(after.trim_start_matches(' '));
        } else {
            marked.push_str(after);
        }
    }
    marked
}
