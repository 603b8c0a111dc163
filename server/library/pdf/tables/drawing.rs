//! A page's rules, turned with its text and joined where they continue each other.

use kurbo::{Point, Rect};

use super::rules::{MARK_SIDE, Rule, Rules};

/// For each direction, the longest are kept. It bounds the steps that compare every rule with every other.
const MAX_JOINED_RULES: usize = 600;
/// Rules that come this close are meant to touch.
const TOUCHING: f64 = 3.0;

/// Each list of rules is sorted by `at`.
pub struct Drawing {
    pub horizontal: Vec<Rule>,
    pub vertical: Vec<Rule>,
    /// The tops and bottoms of shades. They are weaker evidence than rules, since some shades are white.
    pub edges: Vec<Rule>,
    marks: Vec<Point>,
}

impl Drawing {
    /// `typed` are horizontal rules that are turned already.
    pub fn new(rules: &Rules, quarter_turns: u8, typed: Vec<Rule>) -> Self {
        let mut horizontal = typed;
        let mut vertical = Vec::new();
        let areas = rules.horizontal.iter().map(Rule::horizontal_area);
        for area in areas.chain(rules.vertical.iter().map(Rule::vertical_area)) {
            let area = turn_area(area, quarter_turns);
            if area.width() > area.height() {
                horizontal.push(Rule { at: area.y0, start: area.x0, end: area.x1 });
            } else {
                vertical.push(Rule { at: area.x0, start: area.y0, end: area.y1 });
            }
        }
        let mut edges = Vec::new();
        for shade in &rules.shades {
            let area = turn_area(*shade, quarter_turns);
            edges.push(Rule { at: area.y0, start: area.x0, end: area.x1 });
            edges.push(Rule { at: area.y1, start: area.x0, end: area.x1 });
        }
        let mut marks = Vec::new();
        for &(x, y) in &rules.marks {
            let centre = Point::new((f64::from(x) + 0.5) * MARK_SIDE, (f64::from(y) + 0.5) * MARK_SIDE);
            marks.push(turn(centre, quarter_turns));
        }
        Self { horizontal: joined(horizontal), vertical: joined(vertical), edges: joined(edges), marks }
    }

    pub fn marks_in(&self, area: Rect) -> usize {
        self.marks.iter().filter(|mark| area.contains(**mark)).count()
    }

    /// The bounds of each set of touching rules that has a vertical one inside, as a plain box has not.
    pub fn frames(&self) -> Vec<Rect> {
        let first_vertical = self.horizontal.len();
        let mut areas: Vec<Rect> = self.horizontal.iter().map(Rule::horizontal_area).collect();
        areas.extend(self.vertical.iter().map(Rule::vertical_area));
        let mut parents: Vec<usize> = (0..areas.len()).collect();
        for (across_index, across) in self.horizontal.iter().enumerate() {
            for (down_index, down) in self.vertical.iter().enumerate() {
                if reaches(across, down.at) && reaches(down, across.at) {
                    let kept = root(&mut parents, across_index);
                    let merged = root(&mut parents, first_vertical + down_index);
                    parents[merged] = kept;
                    areas[kept] = areas[kept].union(areas[merged]);
                }
            }
        }
        let mut divided = Vec::new();
        for (down_index, down) in self.vertical.iter().enumerate() {
            let index = root(&mut parents, first_vertical + down_index);
            let area = areas[index];
            if area.x0 + 6.0 < down.at && down.at < area.x1 - 6.0 && area.width() >= 40.0 && area.height() >= 8.0 {
                divided.push(index);
            }
        }
        divided.sort_unstable();
        divided.dedup();
        divided.into_iter().map(|index| areas[index]).collect()
    }
}

fn reaches(rule: &Rule, place: f64) -> bool {
    (rule.start - TOUCHING..=rule.end + TOUCHING).contains(&place)
}

fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

/// The sorted `rules` that lie from `from` to before `to`.
pub fn between(rules: &[Rule], from: f64, to: f64) -> &[Rule] {
    let rest = &rules[rules.partition_point(|rule| rule.at < from)..];
    &rest[..rest.partition_point(|rule| rule.at < to)]
}

/// Whether the way from `from` to `to`, taken at `place`, crosses a rule.
pub fn is_parted(rules: &[Rule], from: f64, to: f64, place: f64) -> bool {
    between(rules, from, to).iter().any(|rule| rule.covers(place))
}

/// Turns as glyphs are turned.
fn turn(point: Point, quarter_turns: u8) -> Point {
    match quarter_turns % 4 {
        0 => point,
        1 => Point::new(point.y, -point.x),
        2 => Point::new(-point.x, -point.y),
        _ => Point::new(-point.y, point.x),
    }
}

pub fn turn_area(area: Rect, quarter_turns: u8) -> Rect {
    let corner = turn(Point::new(area.x0, area.y0), quarter_turns);
    Rect::from_points(corner, turn(Point::new(area.x1, area.y1), quarter_turns))
}

/// Word processors draw a rule cell by cell, and a dotted one dot by dot.
fn joined(mut rules: Vec<Rule>) -> Vec<Rule> {
    rules.sort_by(|a, b| a.at.total_cmp(&b.at));
    let mut whole: Vec<Rule> = Vec::new();
    let mut start = 0;
    while start < rules.len() {
        let at = rules[start].at;
        let end = start + 1 + rules[start + 1..].partition_point(|rule| rule.at - at <= 1.0);
        rules[start..end].sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut open = rules[start];
        for rule in &rules[start + 1..end] {
            if rule.start - open.end <= TOUCHING {
                open.end = open.end.max(rule.end);
            } else {
                whole.push(open);
                open = *rule;
            }
        }
        whole.push(open);
        start = end;
    }
    whole.retain(|rule| rule.length() >= 6.0);
    if whole.len() > MAX_JOINED_RULES {
        whole.sort_by(|a, b| b.length().total_cmp(&a.length()));
        whole.truncate(MAX_JOINED_RULES);
    }
    whole.sort_by(|a, b| a.at.total_cmp(&b.at));
    whole
}
