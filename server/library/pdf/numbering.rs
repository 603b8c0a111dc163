//! Removes a manuscript's line numbers, which would otherwise stand inside its sentences as if they were data.

use std::ops::Range;

use super::glyphs::Glyph;

/// In points: how far the aligned edges of one column may differ.
const ALIGNMENT: f64 = 1.5;
/// In points. A table has a heading above its column, and a margin has none.
const HEADING_REACH: f64 = 40.0;
/// A column over less of the page's height than this may be a table's.
const LEAST_SHARE: f64 = 0.3;

/// A whole number with no other character close to it.
struct Number {
    glyphs: Range<usize>,
    value: u32,
    left: f64,
    right: f64,
    y: f64,
}

pub fn remove_line_numbers(glyphs: &mut Vec<Glyph>, page_height: f64) {
    let numbers = bare_numbers(glyphs);
    let mut keep = vec![true; glyphs.len()];
    for edge in [|number: &Number| number.right, |number: &Number| number.left] {
        let mut order: Vec<&Number> = numbers.iter().collect();
        order.sort_by(|a, b| edge(a).total_cmp(&edge(b)));
        for column in order.chunk_by_mut(|a, b| edge(b) - edge(a) < ALIGNMENT) {
            column.sort_by(|a, b| a.y.total_cmp(&b.y));
            if counts_up(column) && stands_beside_prose(column, glyphs, page_height) {
                column.iter().for_each(|number| keep[number.glyphs.clone()].fill(false));
            }
        }
    }
    let mut keep = keep.into_iter();
    glyphs.retain(|_| keep.next().unwrap_or(true));
}

fn bare_numbers(glyphs: &[Glyph]) -> Vec<Number> {
    let joins = |a: &Glyph, b: &Glyph| {
        let touches = (b.x - a.x - a.width).abs() < 0.3 * a.size && (b.y - a.y).abs() < 0.6 * a.size;
        touches && a.character != ' ' && b.character != ' '
    };
    let (mut numbers, mut start) = (Vec::new(), 0);
    for word in glyphs.chunk_by(joins) {
        let (first, last, place) = (word[0], word[word.len() - 1], start..start + word.len());
        start = place.end;
        let digit = |value: u32, glyph: &Glyph| Some(value * 10 + glyph.character.to_digit(10)?);
        let value = (word.len() <= 4 && first.quarter_turns == 0).then(|| word.iter().try_fold(0, digit)).flatten();
        let (left, right) = (first.x, last.x + last.width);
        numbers.extend(value.map(|value| Number { glyphs: place, value, left, right, y: first.y }));
    }
    numbers
}

/// By one, or by five.
fn counts_up(column: &[&Number]) -> bool {
    [(1, 8), (5, 4)].into_iter().any(|(step, fewest)| {
        let steps = column.windows(2).filter(|pair| pair[1].value == pair[0].value + step).count();
        column.len() >= fewest && (steps + 1) * 5 >= column.len() * 4
    })
}

fn stands_beside_prose(column: &[&Number], glyphs: &[Glyph], page_height: f64) -> bool {
    let heights = column[0].y..=column[column.len() - 1].y;
    let left = column.iter().map(|number| number.left).fold(f64::MAX, f64::min);
    let right = column.iter().map(|number| number.right).fold(f64::MIN, f64::max);
    let beside = || glyphs.iter().filter(|glyph| glyph.character != ' ' && heights.contains(&glyph.y));
    let in_column = glyphs.iter().filter(|glyph| glyph.x < right && glyph.x + glyph.width > left);
    let intruders: Vec<f64> = in_column.filter(|glyph| glyph.character.is_alphabetic()).map(|glyph| glyph.y).collect();
    let has_heading = intruders.iter().any(|y| (0.0..HEADING_REACH).contains(&(heights.start() - y)));
    let intruders = intruders.iter().filter(|y| heights.contains(y)).count();
    let letters = beside().filter(|glyph| glyph.character.is_alphabetic()).count();
    let is_long = heights.end() - heights.start() > LEAST_SHARE * page_height;
    is_long && !has_heading && intruders * 2 < column.len() && letters * 3 > beside().count() * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left_of(rows: usize, heading: &str, beside: &str) -> String {
        let above = |character| Glyph { character, x: 25.0, y: 80.0, width: 5.0, size: 10.0, ..Glyph::default() };
        let mut glyphs: Vec<Glyph> = heading.chars().map(above).collect();
        for row in 0..rows {
            for (text, left) in [(format!("{}", 95 + row), 20.0), (beside.to_owned(), 45.0)] {
                let y = 100.0 + 20.0 * row as f64;
                let glyph = |(index, character)| Glyph {
                    character,
                    x: left + 5.0 * index as f64,
                    y,
                    width: 5.0,
                    size: 10.0,
                    ..Glyph::default()
                };
                glyphs.extend(text.chars().enumerate().map(glyph));
            }
        }
        remove_line_numbers(&mut glyphs, 800.0);
        glyphs.iter().map(|glyph| glyph.character).collect()
    }

    #[test]
    fn line_numbers_go_and_the_first_column_of_a_table_stays() {
        let prose = "the slab is 7 times as thick";
        assert_eq!(left_of(20, "", prose), prose.repeat(20));
        assert!(left_of(20, "", "0.25 0.75 high").contains("96"));
        assert!(left_of(20, "T", prose).contains("96"));
        assert!(left_of(9, "", prose).contains("96"));
    }
}
