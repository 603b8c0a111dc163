//! Tells the names of people from the other lines near a title.

use crate::text::{join, one_line, pattern};

pub fn is_affiliation(text: &str) -> bool {
    let places = pattern!(
        r"(?xi)[\d@]|universi|\b(institut|depart|laborator|facult|school|college|cent(er|re)\b|research|hospital|academ
        |division|corporat|compan|scien|technolog|engineering|societ|national|group|report|manual|version|preprint)
        |\b(dept|inc|ltd|labs?|gmbh|usa|uk|of|for|the|in|on|with)\b"
    );
    places.is_match(text)
}

/// The names in these lines, provided that they hold nothing else.
pub fn names_in(lines: &[&str]) -> Option<Vec<String>> {
    let honours = pattern!(
        r"(?x)^\s*([Bb]y\ |Authors?(\(s\))?:)|\b(Dr|Prof)\.\ |\b(Ph\.?\ ?D|M\.?Sc)\b\.?|,\ ?(MD|Jr)\b\.?
        |\b((Senior|Student|Graduate|Life|Associate)\ )*(Member|Fellow),?\ +IEEE"
    );
    let separator = pattern!(r"[,;·•|&*∗†‡§¶✉⇑\x{fffd}]|\s\s|\b(and|AND)\b");
    let mut names: Vec<String> = Vec::new();
    let mut open_ended = false;
    for line in lines {
        let line = honours.replace_all(line, ",");
        let pieces: Vec<String> = separator.split(&line).map(one_line).collect();
        for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| !piece.is_empty()) {
            match names.last_mut() {
                // A name can run over the end of a line.
                Some(last) if index == 0 && open_ended && !(is_name(last) && is_name(piece)) => {
                    *last = format!("{last} {piece}");
                }
                _ => names.push(piece.clone()),
            }
        }
        open_ended = pieces.last().is_some_and(|piece| !piece.is_empty());
    }
    let all_names = !names.is_empty() && names.iter().all(|name| is_name(name));
    all_names.then(|| names.iter().map(|name| join(name.split(' ').map(usual_case), " ")).collect())
}

fn is_name(text: &str) -> bool {
    let shape = pattern!(
        r"(?x)^\p{Lu}[\p{L}.'’-]*\ ((\p{Lu}[\p{L}.'’-]*|van|von|de[rnl]?|d[aiou]s?|l[ae]|te[rn]|bin|al)\ ){0,3}
        \p{Lu}[\p{L}'’-]+$"
    );
    shape.is_match(text) && !is_affiliation(text)
}

/// "HOARE" as "Hoare". Initials and words in mixed case stay.
fn usual_case(word: &str) -> String {
    if word.chars().count() <= 2 || word == "III" || word.contains(char::is_lowercase) {
        return word.to_owned();
    }
    let mut after_letter = false;
    let mut cased = String::new();
    for character in word.chars() {
        if after_letter {
            cased.extend(character.to_lowercase());
        } else {
            cased.push(character);
        }
        after_letter = character.is_alphabetic();
    }
    cased
}

/// "Stone, Ada" or "Stone, Ada, Jr." with the given name first.
pub fn given_first(name: &str) -> String {
    match name.split(',').collect::<Vec<_>>()[..] {
        [family, given] => one_line(&format!("{given} {family}")),
        [family, given, suffix] => one_line(&format!("{given} {family} {suffix}")),
        _ => one_line(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byline_is_all_names_or_nothing() {
        let found = names_in(&["Ada STONE  , Jan van Dam, Member, IEEE, and Bo", "C. Müller*"]);
        assert_eq!(found.unwrap(), ["Ada Stone", "Jan van Dam", "Bo C. Müller"]);
        assert_eq!(names_in(&["Ada Stone, Example University"]), None);
        assert_eq!(names_in(&["A study of slabs"]), None);
    }
}
