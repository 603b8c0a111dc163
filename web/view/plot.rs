//! A running total against stages, drawn as SVG.

use askama::{Template, filters::HtmlSafe};

use super::grouped;
use crate::study::state::{State, Totals};

/// The drawing area of the template's `viewBox`.
const WIDTH: f64 = 240.0;
const HEIGHT: f64 = 72.0;
const MAX_POINTS: u32 = 120;

#[derive(Template)]
#[template(path = "pages/parts/plot.html")]
pub struct Plot {
    title: &'static str,
    href: String,
    now: String,
    top: String,
    stages: String,
    /// The line as SVG path data.
    line: String,
}

impl HtmlSafe for Plot {}

impl Plot {
    pub fn new(
        state: &State,
        title: &'static str,
        href: String,
        read: fn(Totals) -> f64,
        show: fn(f64) -> String,
    ) -> Self {
        let (stages, now) = (state.stage_count(), read(state.totals()));
        let count = stages.clamp(1, MAX_POINTS);
        let sample = |point: u32| state.stage(stages * point / count).map_or(0.0, |stage| read(stage.totals));
        let values: Vec<f64> = (1..count).map(sample).chain([now]).collect();
        let top = values.iter().copied().fold(0.0, f64::max);
        let step = |(index, value): (usize, &f64)| {
            let height = if top > 0.0 { value / top * HEIGHT } else { 0.0 };
            format!("H{:.1}V{:.1}", (index + 1) as f64 / f64::from(count) * WIDTH, HEIGHT - height)
        };
        let steps: Vec<String> = values.iter().enumerate().map(step).collect();
        let line = format!("M0 {HEIGHT}{}", steps.concat());
        Self { title, href, now: show(now), top: show(top), stages: grouped(stages), line }
    }
}
