//! Tells which lines are headings, and how many columns a heading or a ruled cell spans.

use std::ops::Range;

use super::{
    drawing::between,
    layout::{Cut, Layout, PlacedLine},
};

const MAX_HEADING_LINES: usize = 10;

/// Invariant: at least one line is left for the body.
pub struct Heading {
    pub line_count: usize,
    pub has_rule_below: bool,
}

pub fn find(layout: &Layout) -> Heading {
    let lines = layout.lines.as_slice();
    match next_full_cut(lines, 0) {
        Some(end) if could_be_heading(lines, end) => {
            Heading { line_count: with_second_tier(layout, end), has_rule_below: true }
        }
        _ => Heading { line_count: count_by_text(lines), has_rule_below: false },
    }
}

fn next_full_cut(lines: &[PlacedLine], after: usize) -> Option<usize> {
    (after + 1..lines.len()).find(|&index| lines[index].cut == Cut::Full)
}

/// The first rule may be the one above the totals.
fn could_be_heading(lines: &[PlacedLine], end: usize) -> bool {
    let is_short = end <= 3 || (end <= MAX_HEADING_LINES && end * 3 <= lines.len() * 2);
    let has_records = lines[..end]
        .windows(2)
        .any(|pair| pair.iter().all(|line| line.is_record()) && pair[1].numbers_under(&pair[0]) > 0);
    is_short && !has_records
}

/// Headings of groups may be ruled off from the headings of their columns.
fn with_second_tier(layout: &Layout, end: usize) -> usize {
    let lines = layout.lines.as_slice();
    let lowest = &lines[end - 1].fragments;
    let has_groups =
        lowest.len() + 1 < layout.extents.len() || lowest.iter().any(|fragment| fragment.first < fragment.last);
    if has_groups
        && let Some(next) = next_full_cut(lines, end)
        && next < end + 5
        && !lines[end..next].iter().any(|line| line.is_record())
        && most_fragments(&lines[end..next]) > most_fragments(&lines[..end])
    {
        return next;
    }
    end
}

fn most_fragments(lines: &[PlacedLine]) -> usize {
    lines.iter().map(|line| line.fragments.len()).max().unwrap_or(0)
}

fn count_by_text(lines: &[PlacedLine]) -> usize {
    // Years may head columns, but fractions seldom do.
    let mut values = lines[0].fragments[1..].iter().map(|fragment| &fragment.piece);
    if lines[0].is_record() && lines[1].is_record() && values.any(|piece| piece.is_number() && piece.text.contains('.'))
    {
        return 0;
    }
    for (index, line) in lines.iter().enumerate().take(5).skip(1) {
        let follows_label = lines[..index].iter().any(|above| above.is_labelled());
        let opens_row = line.fragments.len() == 1 || (index == 1 && !line.fragments[0].piece.starts_midway());
        if line.is_record() || (line.is_labelled() && follows_label && opens_row) {
            return index;
        }
    }
    1
}

/// Widens fragments to the cells that they stand in, since centred text may be much narrower than its cell.
pub fn widen_spans(layout: &mut Layout, heading: &Heading) {
    for line in 0..layout.lines.len() {
        for index in 0..layout.lines[line].fragments.len() {
            if let Some(span) = wider_span(layout, heading, line, index) {
                let fragment = &mut layout.lines[line].fragments[index];
                fragment.first = span.start;
                fragment.last = span.end - 1;
            }
        }
    }
}

fn wider_span(layout: &Layout, heading: &Heading, line_index: usize, index: usize) -> Option<Range<usize>> {
    let line = &layout.lines[line_index];
    let fragment = &line.fragments[index];
    let centre = fragment.piece.centre();
    let free_start = if index == 0 { 0 } else { line.fragments[index - 1].last + 1 };
    let free_end = line.fragments.get(index + 1).map_or(layout.extents.len(), |next| next.first);
    let fits = |span: &Range<usize>| {
        (free_start..=fragment.first).contains(&span.start) && (fragment.last + 1..=free_end).contains(&span.end)
    };
    let is_over_headings = line_index + 1 < heading.line_count;
    if let Some(span) = span_between_rules(layout, line.middle(), centre)
        && fits(&span)
    {
        let inner_borders = &layout.borders.all[span.start..span.end - 1];
        if is_over_headings || inner_borders.iter().all(|border| layout.borders.ruled.contains(border)) {
            return Some(span);
        }
    }
    if line_index >= heading.line_count {
        return None;
    }
    let is_spanning = fragment.first < fragment.last;
    let below = between(&layout.horizontal, line.y, line.y + 3.0 * line.size);
    if let Some(rule) = below.iter().find(|rule| rule.covers(centre)) {
        let span = columns_within(layout, rule.start, rule.end);
        let is_next = rule.at < layout.lines[line_index + 1].middle();
        if fits(&span) && span.len() < layout.extents.len() && (is_next || is_spanning) {
            return Some(span);
        }
    }
    // With no rule to go by, a line's only heading spans as many columns as it is centred over.
    let is_alone = line.fragments.len() == 1 + usize::from(line.is_labelled());
    if !(is_spanning && is_over_headings && is_alone) {
        return None;
    }
    let growth = fragment.first.saturating_sub(free_start.max(1)).min(free_end - fragment.last - 1);
    let span = fragment.first - growth..fragment.last + 1 + growth;
    let span_centre = (layout.extents[span.start].left + layout.extents[span.end - 1].right) / 2.0;
    ((span_centre - centre).abs() <= 2.0 * line.size).then_some(span)
}

/// The columns between the vertical rules on either side of a point. None if no rule passes at that height.
fn span_between_rules(layout: &Layout, y: f64, x: f64) -> Option<Range<usize>> {
    let (before, after) = layout.vertical.split_at(layout.vertical.partition_point(|rule| rule.at < x));
    let left = before.iter().rfind(|rule| rule.covers(y)).map(|rule| rule.at);
    let right = after.iter().find(|rule| rule.covers(y)).map(|rule| rule.at);
    if left.is_none() && right.is_none() {
        return None;
    }
    Some(columns_within(layout, left.unwrap_or(layout.area.x0), right.unwrap_or(layout.area.x1)))
}

fn columns_within(layout: &Layout, left: f64, right: f64) -> Range<usize> {
    let columns_before = |x: f64| layout.extents.partition_point(|extent| extent.centre() < x);
    columns_before(left)..columns_before(right)
}
