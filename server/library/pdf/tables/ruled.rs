//! Proposes regions from rules: frames and horizontal rules of one width, stacked with rows between them.

use kurbo::Rect;

use super::{
    pieces::lines_of,
    rules::Rule,
    sheet::{Region, Sheet},
};

/// How far the ends of one table's rules may differ.
const ALIGNMENT: f64 = 8.0;
/// The two lines of a double rule are at most this far apart.
const DOUBLE_RULE: f64 = 4.0;
const SHORTEST_RULE: f64 = 50.0;

pub fn between_rules(sheet: &Sheet) -> Vec<Region> {
    stacks(sheet, &sheet.drawing.frames(), &sheet.drawing.horizontal)
}

pub fn between_shades(sheet: &Sheet) -> Vec<Region> {
    if sheet.drawing.edges.is_empty() {
        return Vec::new();
    }
    stacks(sheet, &[], &[sheet.drawing.horizontal.as_slice(), sheet.drawing.edges.as_slice()].concat())
}

fn stacks(sheet: &Sheet, frames: &[Rect], rules: &[Rule]) -> Vec<Region> {
    let mut parts: Vec<Region> = frames.iter().map(|frame| Region { area: *frame, is_framed: true }).collect();
    for rule in rules {
        if rule.length() >= SHORTEST_RULE && !frames.iter().any(|frame| holds(*frame, rule)) {
            parts.push(Region { area: rule.horizontal_area(), is_framed: false });
        }
    }
    parts.sort_by(|a, b| a.area.y0.total_cmp(&b.area.y0));
    let mut is_stacked = vec![false; parts.len()];
    let mut regions = Vec::new();
    for (first_index, first) in parts.iter().enumerate() {
        if is_stacked[first_index] {
            continue;
        }
        let mut stack = *first;
        let mut follows_frame = first.is_framed;
        let mut has_rows = first.is_framed;
        for (index, part) in parts.iter().enumerate().skip(first_index + 1) {
            let misfit = (part.area.x0 - stack.area.x0).abs().max((part.area.x1 - stack.area.x1).abs());
            if is_stacked[index] || misfit > ALIGNMENT {
                continue;
            }
            let gap = Rect::new(stack.area.x0, stack.area.y1, stack.area.x1, part.area.y0);
            if gap.height() > DOUBLE_RULE {
                let Some(band) = read_band(sheet, gap) else { break };
                // A frame is mostly a whole table, so it takes clear rows to continue one.
                if (part.is_framed || follows_frame) && (band.rows == 0 || band.rows * 2 < band.lines) {
                    break;
                }
                has_rows |= band.rows > 0;
            }
            is_stacked[index] = true;
            stack = Region { area: stack.area.union(part.area), is_framed: stack.is_framed || part.is_framed };
            follows_frame = part.is_framed;
            has_rows |= part.is_framed;
        }
        if has_rows {
            regions.push(stack);
        }
    }
    regions
}

fn holds(frame: Rect, rule: &Rule) -> bool {
    (frame.y0 - 2.0..=frame.y1 + 2.0).contains(&rule.at) && frame.x0 - 4.0 <= rule.start && rule.end <= frame.x1 + 4.0
}

/// The text between two rules.
struct Band {
    lines: usize,
    /// The lines that have several pieces.
    rows: usize,
}

/// None if no table would hold it: a caption, a paragraph, a blank, or text that is wider than the rules.
fn read_band(sheet: &Sheet, area: Rect) -> Option<Band> {
    if sheet.is_blocked(area) {
        return None;
    }
    let words = sheet.words_in(area);
    if words.iter().filter(|word| word.left < area.x0 - word.size || word.right > area.x1 + word.size).count() > 1 {
        return None;
    }
    let lines = lines_of(words, &sheet.drawing.vertical);
    let mut baseline = area.y0;
    let mut prose_lines = 0;
    let mut follows_full_line = false;
    for line in &lines {
        let is_prose = line.is_prose(area.x0, area.x1);
        let is_full_line = is_prose && line.pieces[0].width() > 0.8 * area.width();
        if line.y - baseline > 6.0 * line.size || (is_full_line && follows_full_line) {
            return None;
        }
        baseline = line.y;
        prose_lines += usize::from(is_prose);
        follows_full_line = is_full_line;
    }
    let tallest_blank = if lines.is_empty() { 20.0 } else { 45.0 };
    if area.y1 - baseline > tallest_blank || (prose_lines >= 2 && prose_lines * 2 >= lines.len()) {
        return None;
    }
    Some(Band { lines: lines.len(), rows: lines.iter().filter(|line| line.pieces.len() > 1).count() })
}
