//! The shapes that characters are known to have, and how far a silhouette is from them.
//!
//! `tools/glyph_references.py` writes the data from the fonts that `LICENSE_FONTS` names.

use super::silhouette::{PIXELS, Place, Silhouette, WEIGHT_SCALE};

/// Five little-endian numbers of 16 bits: the character, its bottom, top and width in thousandths of an em, and the
/// length of its blurred picture in hundredths. The picture follows, with its two halves in the halves of each byte.
const HEADER_BYTES: usize = 10;
const RECORD_BYTES: usize = HEADER_BYTES + PIXELS / 2;
type Record = [u8; RECORD_BYTES];

/// Sorted by character.
static DATA: &[u8] = include_bytes!("references.bin");

fn records() -> &'static [Record] {
    DATA.as_chunks::<RECORD_BYTES>().0
}

fn character_of(record: &Record) -> char {
    char::from_u32(u32::from(u16::from_le_bytes([record[0], record[1]]))).unwrap_or_default()
}

fn number(record: &Record, index: usize) -> f32 {
    f32::from(i16::from_le_bytes([record[2 * index], record[2 * index + 1]]))
}

fn records_of(character: char) -> &'static [Record] {
    let all = records();
    let start = all.partition_point(|record| character_of(record) < character);
    let end = all.partition_point(|record| character_of(record) <= character);
    &all[start..end]
}

pub fn has_references(character: char) -> bool {
    !records_of(character).is_empty()
}

/// To the character's nearest reference: 0 for the same shape, about 1 for an unrelated one, infinite if it has none.
pub fn distance_to(silhouette: &Silhouette, character: char) -> f32 {
    least_distance(silhouette, records_of(character))
}

/// Every character with its distance, the nearest first.
pub fn ranking(silhouette: &Silhouette) -> Vec<(char, f32)> {
    let mut ranking: Vec<(char, f32)> = Vec::new();
    for group in records().chunk_by(|a, b| a[..2] == b[..2]) {
        ranking.push((character_of(&group[0]), least_distance(silhouette, group)));
    }
    ranking.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranking
}

fn least_distance(silhouette: &Silhouette, group: &[Record]) -> f32 {
    let mut least = f32::INFINITY;
    for record in group {
        let [bottom, top, width] = [1, 2, 3].map(|index| number(record, index) / 1000.0);
        let place = Place { bottom, top, width };
        let misplacement = if silhouette.has_true_size {
            silhouette.place.distance(place)
        } else {
            silhouette.place.at_standard_size().distance(place.at_standard_size())
        };
        if misplacement < least {
            least = least.min(1.0 - likeness(silhouette, record) + misplacement);
        }
    }
    least
}

/// The correlation of the two blurred pictures.
fn likeness(silhouette: &Silhouette, record: &Record) -> f32 {
    let (lower_half, upper_half) = silhouette.weights.split_at(PIXELS / 2);
    let mut sum = 0_i32;
    for ((pair, lower), upper) in record[HEADER_BYTES..].iter().zip(lower_half).zip(upper_half) {
        sum += i32::from(*pair & 15_u8) * i32::from(*lower) + i32::from(*pair >> 4_u8) * i32::from(*upper);
    }
    sum as f32 / WEIGHT_SCALE / (number(record, 4) / 100.0)
}

#[cfg(test)]
mod tests {
    use super::{super::silhouette::of_boxes, *};

    #[test]
    fn the_data_is_whole_and_sorted() {
        assert_eq!(DATA.len(), records().len() * RECORD_BYTES);
        assert!(records().is_sorted_by_key(character_of));
        assert!(('!'..='}').chain("µ−±×°≤≥Ω¼".chars()).all(has_references));
    }

    #[test]
    fn two_bars_are_an_equals_sign_at_any_size_if_the_size_is_unknown() {
        let bars = [[50.0, 130.0, 650.0, 180.0], [50.0, 330.0, 650.0, 380.0]];
        let (nearest, distance) = ranking(&of_boxes(&bars, true).unwrap())[0];
        assert!(nearest == '=' && (0.0..0.1).contains(&distance), "{nearest} {distance}");
        let in_pixels = bars.map(|sides| sides.map(|side: f64| side * 80.0));
        assert_eq!(ranking(&of_boxes(&in_pixels, false).unwrap())[0].0, '=');
    }
}
