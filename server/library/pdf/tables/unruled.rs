//! Proposes regions from text alone, by following lines for as long as they look like rows.

use kurbo::Rect;

use super::{
    captions::Caption,
    pieces::{Line, lines_of},
    sheet::{Region, Sheet},
};

/// About the height of a page.
const LONGEST_WALK: f64 = 800.0;
/// So many lines of one piece may stand between two rows, as subheadings or wrapped text.
const MAX_LINES_BETWEEN_ROWS: usize = 3;
const FEWEST_ROWS_OF_NUMBERS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Up,
    Down,
}

/// In ems, the blank that may come before the first line and before each further one.
struct Reach {
    first: f64,
    further: f64,
}

/// Adds headings above the first rule and rows below the last, as under a last shaded row.
pub fn with_outer_rows(sheet: &Sheet, region: Region) -> Region {
    let mut area = region.area;
    area.y0 = follow_rows(sheet, region.area, Direction::Up, Reach { first: 1.0, further: 0.8 }).unwrap_or(area.y0);
    if !region.is_framed {
        let reach = Reach { first: 1.2, further: 1.2 };
        area.y1 = follow_rows(sheet, region.area, Direction::Down, reach).unwrap_or(area.y1);
    }
    Region { area, ..region }
}

pub fn beside_caption(sheet: &Sheet, caption: &Caption, direction: Direction) -> Option<Region> {
    // The table may be as wide as the page, unless another column's paragraph stands beside the caption.
    let mut room = Rect::new(sheet.left, caption.area.y0, sheet.right, caption.area.y1);
    let heights = caption.area.y0 - 2.0 * caption.size..=caption.area.y1 + 0.8 * caption.size;
    for (phrase, baseline) in &sheet.long_phrases {
        if heights.contains(baseline) && phrase.x1 < caption.area.x0 {
            room.x0 = room.x0.max(phrase.x1 + 2.0);
        }
        if heights.contains(baseline) && phrase.x0 > caption.area.x1 {
            room.x1 = room.x1.min(phrase.x0 - 2.0);
        }
    }
    let edge = follow_rows(sheet, room, direction, Reach { first: 4.0, further: 2.2 })?;
    let mut area = match direction {
        Direction::Up => Rect::new(room.x0, edge, room.x1, room.y0),
        Direction::Down => Rect::new(room.x0, room.y1, room.x1, edge),
    };
    let words = sheet.words_in(area);
    area.x0 = words.iter().map(|word| word.left).reduce(f64::min)? - 1.0;
    area.x1 = words.iter().map(|word| word.right).reduce(f64::max)? + 1.0;
    Some(Region { area, is_framed: false })
}

/// The areas of lines in a row that end in numbers, one under the other.
pub fn runs_of_numbers(sheet: &Sheet) -> Vec<Rect> {
    let words = sheet.words.iter().filter(|word| sheet.is_upright(word)).copied().collect();
    let mut lines = lines_of(words, &sheet.drawing.vertical);
    // The page's other column may hold a paragraph.
    for line in &mut lines {
        line.pieces.retain(|piece| !piece.is_long());
    }
    lines.retain(|line| !line.pieces.is_empty());
    let mut areas = Vec::new();
    for run in lines.chunk_by(continues_numbers) {
        // Whole numbers alone are more often the pages in a list of contents.
        let has_fraction = run.iter().any(|line| line.last_piece().text.contains(['.', ',']));
        if run.len() >= FEWEST_ROWS_OF_NUMBERS && has_fraction {
            areas.extend(run.iter().map(|line| line.area()).reduce(|a, b| a.union(b)));
        }
    }
    areas
}

fn continues_numbers(above: &Line, line: &Line) -> bool {
    ends_in_number(above)
        && ends_in_number(line)
        && line.y - above.y < 2.5 * line.size
        && line.last_piece().left < above.last_piece().right
        && line.last_piece().right > above.last_piece().left
}

fn ends_in_number(line: &Line) -> bool {
    line.pieces.len() > 1 && line.last_piece().is_number()
}

/// None if no heading stands above the numbers.
pub fn with_heading(sheet: &Sheet, numbers: Rect) -> Option<Region> {
    let mut area = numbers.inflate(20.0, 0.0);
    area.y0 = follow_rows(sheet, area, Direction::Up, Reach { first: 2.0, further: 0.8 })?;
    Some(Region { area, is_framed: false })
}

/// The far edge of the rows that adjoin `from` and keep within its width.
fn follow_rows(sheet: &Sheet, from: Rect, direction: Direction, reach: Reach) -> Option<f64> {
    let is_down = direction == Direction::Down;
    let mut reached = if is_down { from.y1 } else { from.y0 };
    let top = if is_down { reached } else { reached - LONGEST_WALK };
    let mut words = sheet.words_in(Rect::new(from.x0, top, from.x1, top + LONGEST_WALK));
    words.retain(|word| sheet.is_upright(word));
    let mut lines = lines_of(words, &sheet.drawing.vertical);
    if !is_down {
        lines.reverse();
    }
    let mut edge = None;
    let mut tallest_blank = reach.first;
    let mut lines_since_row = 0;
    // One line of prose may be a subheading, but not the first line and not two in a row.
    let mut allows_prose = false;
    for line in &lines {
        let area = line.area();
        let blank = if is_down { area.y0 - reached } else { reached - area.y1 };
        let sticks_out = area.x0 < from.x0 - line.size || area.x1 > from.x1 + line.size;
        let is_prose = line.is_prose(from.x0, from.x1);
        if blank > tallest_blank * line.size || sticks_out || sheet.is_blocked(area) || (is_prose && !allows_prose) {
            break;
        }
        allows_prose = !is_prose;
        tallest_blank = reach.further;
        reached = if is_down { area.y1 } else { area.y0 };
        if line.pieces.len() > 1 && !is_prose && !is_footnote(line) {
            edge = Some(reached);
            lines_since_row = 0;
        } else if lines_since_row == MAX_LINES_BETWEEN_ROWS {
            break;
        } else {
            lines_since_row += 1;
        }
    }
    edge
}

fn is_footnote(line: &Line) -> bool {
    matches!(line.pieces.as_slice(), [mark, note] if mark.text.chars().count() <= 2 && note.is_long())
}
