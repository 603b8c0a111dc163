//! Collects what a page's paths say about tables: straight lines, shaded boxes, and where curves are.

use std::collections::HashSet;

use hayro_interpret::DrawMode;
use kurbo::{Affine, BezPath, PathEl, Point, Rect};

/// No page is this large. The test also fails for NaN, so later steps see only ordinary numbers.
pub const MAX_COORDINATE: f64 = 1e6;
/// The side of the squares in which curves are noted.
pub const MARK_SIDE: f64 = 4.0;
/// For each direction. Past it only long lines are kept, up to as many again, so a plot cannot crowd out a table.
const MAX_RULES: usize = 20_000;
const MAX_SHADES: usize = 5_000;
const MAX_MARKS: usize = 20_000;
/// A thicker box is a shade.
const MAX_FILLED_THICKNESS: f64 = 3.0;
/// Some publishers shade a row with one broad stroke.
const MAX_STROKE_WIDTH: f64 = 6.0;

/// A horizontal or vertical line. `at` is its place across its direction.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub at: f64,
    pub start: f64,
    pub end: f64,
}

impl Rule {
    pub fn length(&self) -> f64 {
        self.end - self.start
    }

    pub fn covers(&self, place: f64) -> bool {
        (self.start..=self.end).contains(&place)
    }

    pub fn horizontal_area(&self) -> Rect {
        Rect::new(self.start, self.at, self.end, self.at)
    }

    pub fn vertical_area(&self) -> Rect {
        Rect::new(self.at, self.start, self.at, self.end)
    }
}

#[derive(Default)]
pub struct Rules {
    pub(super) horizontal: Vec<Rule>,
    pub(super) vertical: Vec<Rule>,
    pub(super) shades: Vec<Rect>,
    /// The squares that a curve or a slanted line ends in. Figures have many and tables few.
    pub(super) marks: HashSet<(i32, i32)>,
}

impl Rules {
    /// `transform` leads to the page, with y growing downwards.
    pub fn add_path(&mut self, path: &BezPath, transform: Affine, mode: &DrawMode) {
        let (is_filled, stroke) = match mode {
            DrawMode::Fill(_) => (true, None),
            DrawMode::Stroke(stroke) => (false, Some(stroke)),
            DrawMode::FillAndStroke(_, stroke) => (true, Some(stroke)),
            DrawMode::Invisible => return,
        };
        let stroke_width = stroke.map(|stroke| f64::from(stroke.line_width) * transform.determinant().abs().sqrt());
        let mut start = Point::ZERO;
        let mut last = Point::ZERO;
        let mut bounds: Option<Rect> = None;
        let mut has_slant = false;
        for element in path.elements() {
            let point = match *element {
                PathEl::MoveTo(end) | PathEl::LineTo(end) | PathEl::QuadTo(_, end) | PathEl::CurveTo(_, _, end) => {
                    transform * end
                }
                PathEl::ClosePath => start,
            };
            let is_near_page = point.x.abs() < MAX_COORDINATE && point.y.abs() < MAX_COORDINATE;
            if !is_near_page {
                return;
            }
            if matches!(element, PathEl::MoveTo(_)) {
                if is_filled && let Some(area) = bounds {
                    self.add_fill(area, has_slant);
                }
                start = point;
                bounds = Some(Rect::from_points(point, point));
                has_slant = false;
            } else {
                let segment = Rect::from_points(last, point);
                let is_slanted = matches!(element, PathEl::QuadTo(..) | PathEl::CurveTo(..))
                    || shorter_side(segment) > (0.1 * longer_side(segment)).min(1.0);
                match stroke_width {
                    Some(_) if is_slanted => self.add_mark(point),
                    Some(width) => self.add_stroke(segment, width),
                    None => {}
                }
                has_slant |= is_slanted;
                bounds = bounds.map(|area| area.union_pt(point));
            }
            last = point;
        }
        if is_filled && let Some(area) = bounds {
            self.add_fill(area, has_slant);
        }
    }

    fn add_stroke(&mut self, segment: Rect, width: f64) {
        let is_broad = width > MAX_STROKE_WIDTH && width < MAX_COORDINATE;
        if !is_broad {
            self.add_rule(segment);
        } else if segment.width() > segment.height() {
            self.add_fill(segment.inflate(0.0, width / 2.0), false);
        } else {
            self.add_fill(segment.inflate(width / 2.0, 0.0), false);
        }
    }

    fn add_fill(&mut self, area: Rect, has_slant: bool) {
        let is_thick = shorter_side(area) > MAX_FILLED_THICKNESS;
        // A long thin shape with slanted ends is a border with mitred corners.
        if has_slant && (is_thick || longer_side(area) < 8.0) {
            self.add_mark(area.center());
        } else if !is_thick {
            self.add_rule(area);
        } else if self.shades.len() < MAX_SHADES {
            self.shades.push(area);
        }
    }

    fn add_rule(&mut self, area: Rect) {
        let (rules, rule) = if area.width() > area.height() {
            (&mut self.horizontal, Rule { at: area.center().y, start: area.x0, end: area.x1 })
        } else if area.height() > area.width() {
            (&mut self.vertical, Rule { at: area.center().x, start: area.y0, end: area.y1 })
        } else {
            return;
        };
        if rules.len() < MAX_RULES || (rules.len() < 2 * MAX_RULES && rule.length() >= 10.0) {
            rules.push(rule);
        }
    }

    fn add_mark(&mut self, point: Point) {
        if self.marks.len() < MAX_MARKS {
            self.marks.insert(((point.x / MARK_SIDE).floor() as i32, (point.y / MARK_SIDE).floor() as i32));
        }
    }
}

fn shorter_side(area: Rect) -> f64 {
    area.width().min(area.height())
}

fn longer_side(area: Rect) -> f64 {
    area.width().max(area.height())
}
