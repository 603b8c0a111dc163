//! Reduces an outline to a small blurred picture and its place on the line.
//!
//! `tools/glyph_references.py` does the same to the reference shapes, so the two must change together.

use kurbo::{Affine, BezPath, CubicBez, Line, ParamCurve, PathEl, Point, QuadBez, Rect};

const SIDE: usize = 16;
pub const PIXELS: usize = SIDE * SIDE;
const SCANS_PER_ROW: usize = 4;
const SCANS: usize = SIDE * SCANS_PER_ROW;
const CURVE_STEPS: u32 = 4;
/// A Gaussian with a deviation of one pixel.
const BLUR_WEIGHTS: [f32; 5] = [0.054, 0.244, 0.403, 0.244, 0.054];
/// Weights are whole numbers, because their products add up several at a time.
pub const WEIGHT_SCALE: f32 = 16384.0;
const UNITS_PER_EM: f64 = 1000.0;

/// Closed shapes as straight edges, in thousandths of an em. `y` grows upwards from the baseline.
#[derive(Default)]
pub struct Outline {
    edges: Vec<Line>,
}

impl Outline {
    pub fn add_edge(&mut self, from: Point, to: Point) {
        if from != to {
            self.edges.push(Line::new(from, to));
        }
    }

    pub fn add_path(&mut self, path: &BezPath, transform: Affine) {
        let mut start = Point::ZERO;
        let mut here = Point::ZERO;
        for element in path.elements() {
            here = match transform * *element {
                PathEl::MoveTo(to) => {
                    self.add_edge(here, start);
                    start = to;
                    to
                }
                PathEl::LineTo(to) => {
                    self.add_edge(here, to);
                    to
                }
                PathEl::QuadTo(control, to) => {
                    self.add_curve(&QuadBez::new(here, control, to));
                    to
                }
                PathEl::CurveTo(first, second, to) => {
                    self.add_curve(&CubicBez::new(here, first, second, to));
                    to
                }
                PathEl::ClosePath => {
                    self.add_edge(here, start);
                    start
                }
            };
        }
        self.add_edge(here, start);
    }

    fn add_curve(&mut self, curve: &impl ParamCurve) {
        let mut from = curve.start();
        for step in 1..CURVE_STEPS {
            let to = curve.eval(f64::from(step) / f64::from(CURVE_STEPS));
            self.add_edge(from, to);
            from = to;
        }
        self.add_edge(from, curve.end());
    }

    pub fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    fn bounds(&self) -> Option<Rect> {
        let first = self.edges.first()?.p0;
        let mut bounds = Rect::from_points(first, first);
        for edge in &self.edges {
            bounds = bounds.union_pt(edge.p0).union_pt(edge.p1);
        }
        (bounds.width().is_normal() && bounds.height().is_normal()).then_some(bounds)
    }

    /// The share of each pixel that is inked. The box is padded to at most 2:1, so that a dash stays thin.
    fn coverage(&self, bounds: Rect) -> [f32; PIXELS] {
        let across = SIDE as f64 / bounds.width().max(bounds.height() / 2.0);
        let upwards = SCANS as f64 / bounds.height().max(bounds.width() / 2.0);
        let centre = bounds.center();
        let place = |point: Point| {
            let x = (point.x - centre.x) * across + SIDE as f64 / 2.0;
            Point::new(x, (point.y - centre.y) * upwards + SCANS as f64 / 2.0)
        };
        // How much the winding number changes at each pixel of each scan line.
        let mut changes = [[0.0_f32; SIDE + 2]; SCANS];
        for edge in &self.edges {
            let from = place(edge.p0);
            let to = place(edge.p1);
            let first = (from.y.min(to.y) - 0.5).ceil() as usize;
            let end = (from.y.max(to.y) - 0.5).ceil() as usize;
            let direction: f32 = if to.y > from.y { 1.0 } else { -1.0 };
            let slope = (to.x - from.x) / (to.y - from.y);
            for (scan, row) in changes.iter_mut().enumerate().take(end).skip(first) {
                let crossing = (from.x + (scan as f64 + 0.5 - from.y) * slope).clamp(0.0, SIDE as f64);
                let column = crossing as usize;
                let share = (crossing - column as f64) as f32;
                row[column] += direction * (1.0 - share);
                row[column + 1] += direction * share;
            }
        }
        let mut coverage = [0.0_f32; PIXELS];
        for (scan, row) in changes.iter().enumerate() {
            let mut winding = 0.0_f32;
            for (column, change) in row.iter().take(SIDE).enumerate() {
                winding += *change;
                coverage[scan / SCANS_PER_ROW * SIDE + column] += winding.abs().min(1.0) / SCANS_PER_ROW as f32;
            }
        }
        coverage
    }
}

/// Where the ink lies, in em.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub bottom: f32,
    pub top: f32,
    pub width: f32,
}

impl Place {
    pub fn distance(self, other: Self) -> f32 {
        0.5 * (self.bottom - other.bottom).abs()
            + 0.5 * (self.top - other.top).abs()
            + 0.25 * (self.width - other.width).abs()
    }

    /// Scaled to the size of a capital, which leaves only its proportions and its side of the baseline.
    pub fn at_standard_size(self) -> Self {
        let scale = 0.7 / (self.top.max(0.0) - self.bottom.min(0.0)).max(self.width);
        Self { bottom: self.bottom * scale, top: self.top * scale, width: self.width * scale }
    }
}

pub struct Silhouette {
    /// The picture, blurred, with a mean of zero and a length of one. It is then blurred once more, which in a dot
    /// product is the same as blurring the other picture, so the references need no preparation.
    pub weights: [i16; PIXELS],
    pub place: Place,
    /// A Type 3 font may be measured in pixels, so its em says nothing.
    pub has_true_size: bool,
}

impl Silhouette {
    /// None for an outline that encloses nothing.
    pub fn of(outline: &Outline, has_true_size: bool) -> Option<Self> {
        let bounds = outline.bounds()?;
        let mut pattern = blurred(&outline.coverage(bounds));
        let mean = pattern.iter().sum::<f32>() / PIXELS as f32;
        for pixel in &mut pattern {
            *pixel -= mean;
        }
        let length = pattern.iter().map(|pixel| pixel * pixel).sum::<f32>().sqrt();
        if !length.is_finite() || length < 0.001 {
            return None;
        }
        let weights = blurred(&pattern).map(|pixel| (pixel / length * WEIGHT_SCALE) as i16);
        let in_em = |units: f64| (units / UNITS_PER_EM) as f32;
        let place = Place { bottom: in_em(bounds.y0), top: in_em(bounds.y1), width: in_em(bounds.width()) };
        Some(Self { weights, place, has_true_size })
    }
}

fn blurred(picture: &[f32; PIXELS]) -> [f32; PIXELS] {
    blurred_along_rows_and_turned(&blurred_along_rows_and_turned(picture))
}

fn blurred_along_rows_and_turned(picture: &[f32; PIXELS]) -> [f32; PIXELS] {
    let mut turned = [0.0_f32; PIXELS];
    for (row, pixels) in picture.as_chunks::<SIDE>().0.iter().enumerate() {
        let mut padded = [0.0_f32; SIDE + 4];
        padded[2..SIDE + 2].copy_from_slice(pixels.as_slice());
        for (column, near) in padded.windows(BLUR_WEIGHTS.len()).enumerate() {
            let mut sum = 0.0_f32;
            for (pixel, weight) in near.iter().zip(BLUR_WEIGHTS) {
                sum += *pixel * weight;
            }
            turned[column * SIDE + row] = sum;
        }
    }
    turned
}

/// A glyph made of boxes, each given as left, bottom, right and top.
#[cfg(test)]
pub fn of_boxes(boxes: &[[f64; 4]], has_true_size: bool) -> Option<Silhouette> {
    use kurbo::Shape;

    let mut outline = Outline::default();
    for &[left, bottom, right, top] in boxes {
        outline.add_path(&Rect::new(left, bottom, right, top).to_path(0.1), Affine::IDENTITY);
    }
    Silhouette::of(&outline, has_true_size)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_outline_without_area_has_no_silhouette() {
        assert!(of_boxes(&[], true).is_none());
        assert!(of_boxes(&[[0.0, 200.0, 600.0, 200.0]], true).is_none());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_coordinates_cause_a_panic(
            boxes in prop::collection::vec(prop::array::uniform4(prop::num::f64::ANY), 0..4),
        ) {
            let _ = of_boxes(&boxes, true);
        }

        #[test]
        fn the_picture_does_not_depend_on_size_or_position(power in -3_i32..6, shift in -500_i32..500) {
            let boxes = [[0.0, 0.0, 96.0, 701.0], [96.0, 0.0, 503.0, 83.0]];
            let moved = boxes.map(|sides| sides.map(|side: f64| side * 2.0_f64.powi(power) + f64::from(shift)));
            let first = of_boxes(&boxes, true).unwrap();
            let second = of_boxes(&moved, true).unwrap();
            for (a, b) in first.weights.iter().zip(&second.weights) {
                prop_assert!(a.abs_diff(*b) <= 2);
            }
        }
    }
}
