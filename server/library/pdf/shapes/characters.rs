//! Which characters a shape can tell apart, and which claims say nothing.

use super::super::glyphs::UNKNOWN;

/// The members of a group differ in little but size or custom, so none of them contradicts another.
const LOOKALIKES: [&str; 10] = ["-–−—", "∑Σ", "∏Π", "·•●", "∘○", "*⋆★", "′'’´", "″\"”", "°˚", "∼˜"];

/// Whether the font gives no character that a reader could use.
pub fn is_unnamed(claim: char) -> bool {
    // Adobe gave U+F8E5 to U+F8FE to the parts of tall brackets, and fonts keep to that.
    let is_private = matches!(claim, '\u{e000}'..='\u{f8e4}' | '\u{f8ff}' | '\u{f0000}'..=char::MAX);
    claim == UNKNOWN || is_private || (claim.is_control() && !claim.is_whitespace())
}

/// The form under which the references hold a character.
pub fn folded(claim: char) -> char {
    match claim {
        'ϵ' => 'ε',
        'ϑ' => 'θ',
        'ϕ' => 'φ',
        '\u{3bc}' => '\u{b5}',
        '\u{2126}' => '\u{3a9}',
        '\u{2206}' => '\u{394}',
        '⩽' | '≦' => '≤',
        '⩾' | '≧' => '≥',
        '∗' => '*',
        '~' => '∼',
        '\u{2219}' | '\u{22c5}' => '·',
        '◦' => '∘',
        '\u{2223}' => '|',
        '\u{2016}' => '\u{2225}',
        '\u{ad}' | '\u{2010}' | '\u{2011}' => '-',
        other => other,
    }
}

pub fn look_alike(first: char, second: char) -> bool {
    first == second || LOOKALIKES.iter().any(|group| group.contains(first) && group.contains(second))
}

/// The characters whose shapes bear out a claim.
pub fn honest_forms(claim: char) -> Vec<char> {
    let claim = folded(claim);
    if let Some(group) = LOOKALIKES.iter().find(|group| group.contains(claim)) {
        return group.chars().collect();
    }
    let mut forms = vec![claim];
    // Some fonts have only capitals, or only small ones.
    if claim.is_ascii_lowercase() {
        forms.push(claim.to_ascii_uppercase());
    } else if claim.is_ascii_uppercase() {
        forms.push(claim.to_ascii_lowercase());
    }
    match claim {
        // TeX draws the ring and the c apart.
        '©' => forms.push('○'),
        // Many italics draw these as the Greek letters.
        'y' => forms.push('γ'),
        'v' => forms.push('ν'),
        _ => {}
    }
    forms
}

/// False for rare twins of common characters, which have references only so that claims to them can be checked.
pub fn can_be_read(character: char, has_true_size: bool) -> bool {
    let is_rare_twin = "ªº¹²³‹›⁄„‚¸¦˚ƒ".contains(character);
    let is_told_by_size = "•●○■".contains(character);
    !is_rare_twin && (has_true_size || !is_told_by_size)
}

/// Whether it is something that symbol fonts draw.
pub fn is_sign_or_greek(character: char) -> bool {
    !character.is_alphanumeric() || matches!(character, '\u{391}'..='\u{3c9}' | '\u{b5}' | 'ℓ')
}

/// Word processors move a symbol font's codes to U+F000, where its digits and signs keep their places in ASCII.
pub fn ascii_behind(claim: char) -> Option<char> {
    let code = u32::from(claim).checked_sub(0xf000)?;
    char::from_u32(code).filter(char::is_ascii_graphic)
}
