//! Collects the characters that a page draws, in the order of its content stream.

use hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask,
    font::{self, GlyphRun},
    hayro_cmap::BfString,
};
use kurbo::{Affine, BezPath, Point, Rect};

pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
const UNITS_PER_EM: f64 = 1000.0;

/// In points, on the page turned so that the character stands upright. `y` is the baseline and grows downwards.
#[derive(Clone, Copy, Debug)]
pub struct Glyph {
    pub character: char,
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub size: f64,
    pub quarter_turns: u8,
}

#[derive(Default)]
pub struct Collector {
    pub glyphs: Vec<Glyph>,
    pub has_image: bool,
    /// Characters taken from their codes, because the font does not say what they are.
    pub guessed: usize,
    visible: Rect,
    previous_run: Option<(usize, u32, Point)>,
    text: String,
}

impl Collector {
    pub fn new(visible: Rect) -> Self {
        Self { visible, ..Self::default() }
    }

    /// Outlined and falsely bold text is drawn twice in one place.
    fn is_overprint(&mut self, count: usize, code: u32, at: Point, size: f64) -> bool {
        let previous = self.previous_run.replace((count, code, at));
        previous.is_some_and(|run| (run.0, run.1) == (count, code) && run.2.distance(at) < 0.08 * size)
    }

    fn spell(&mut self, glyph: &font::Glyph) {
        self.text.clear();
        match (glyph.as_unicode(), glyph) {
            (Some(BfString::Char(character)), _) => push_plain(&mut self.text, character),
            (Some(BfString::String(text)), _) => text.chars().for_each(|c| push_plain(&mut self.text, c)),
            (None, font::Glyph::Type3(_)) => {
                self.guessed += 1;
                push_plain(&mut self.text, tex_character(glyph.char_code()));
            }
            (None, font::Glyph::Outline(_)) => self.text.push(UNKNOWN),
        }
    }
}

impl<'a> Device<'a> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let glyphs = run.glyphs();
        let Some(first) = glyphs.first() else { return };
        let placed = props.transform * first.transform();
        let [a, b, ..] = placed.as_coeffs();
        let size = placed.determinant().abs() / a.hypot(b) * UNITS_PER_EM;
        let Some((quarter_turns, upright)) = orientation(a, b) else { return };
        if !size.is_normal() || self.is_overprint(glyphs.len(), first.char_code(), placed * Point::ZERO, size) {
            return;
        }
        // Each glyph of a substituted font is stretched to fit, so only the mean tells the true scale.
        let scales = glyphs.iter().map(|glyph| (props.transform * glyph.transform()).as_coeffs());
        let scale = scales.map(|c| (c[0] * c[0] + c[1] * c[1]).sqrt()).sum::<f64>() / glyphs.len() as f64;
        let start = self.glyphs.len();
        for glyph in glyphs {
            let origin = props.transform * (glyph.transform() * Point::ZERO);
            if !self.visible.contains(origin) {
                continue;
            }
            let advance = match &**glyph {
                font::Glyph::Outline(outline) => outline.advance_width(),
                font::Glyph::Type3(drawn) => drawn.advance_width(),
            };
            self.spell(glyph);
            let width = f64::from(advance.unwrap_or(500.0)).abs() * scale / self.text.chars().count().max(1) as f64;
            let Point { x, y } = upright * origin;
            for (index, character) in self.text.chars().enumerate() {
                self.glyphs.push(Glyph { character, x: x + index as f64 * width, y, width, size, quarter_turns });
            }
        }
        if matches!(&**first, font::Glyph::Type3(_)) {
            estimate_size(&mut self.glyphs[start..]);
        }
        absorb_letter_spacing(&mut self.glyphs[start..]);
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_image = true;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}
    fn draw_rect(&mut self, _: &Rect, _: DrawProps<'a>, _: &DrawMode) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}
    fn pop_clip(&mut self) {}
    fn pop_transparency_group(&mut self) {}
}

/// How to turn text that runs along (dx, dy) upright. None for diagonal text, which is a watermark or a label.
fn orientation(dx: f64, dy: f64) -> Option<(u8, Affine)> {
    let (turns, cos, sin) = if dx.abs() > 4.0 * dy.abs() {
        (if dx > 0.0 { 0 } else { 2 }, dx.signum(), 0.0)
    } else if dy.abs() > 4.0 * dx.abs() {
        (if dy > 0.0 { 1 } else { 3 }, 0.0, dy.signum())
    } else {
        return None;
    };
    Some((turns, Affine::new([cos, -sin, sin, cos, 0.0, 0.0])))
}

fn push_plain(text: &mut String, character: char) {
    match character {
        'ﬀ' => text.push_str("ff"),
        'ﬁ' => text.push_str("fi"),
        'ﬂ' => text.push_str("fl"),
        'ﬃ' => text.push_str("ffi"),
        'ﬄ' => text.push_str("ffl"),
        '\u{ad}' | '\u{2010}' | '\u{2011}' => text.push('-'),
        '\u{200b}' | '\u{feff}' => {}
        c if c.is_whitespace() => text.push(' '),
        c if c.is_control() => text.push(UNKNOWN),
        c => text.push(c),
    }
}

/// Bitmap fonts come from TeX, whose two text encodings mostly agree with ASCII.
fn tex_character(code: u32) -> char {
    match code {
        11 | 27 => 'ﬀ',
        12 | 28 => 'ﬁ',
        13 | 29 => 'ﬂ',
        14 | 30 => 'ﬃ',
        15 | 31 => 'ﬄ',
        92 => '“',
        123 => '–',
        124 => '—',
        127 => '¨',
        32..=126 | 192..=255 => char::from_u32(code).unwrap_or(UNKNOWN),
        _ => UNKNOWN,
    }
}

/// A bitmap font may be measured in pixels, which makes its stated size meaningless. Its widths tell the real one.
fn estimate_size(run: &mut [Glyph]) {
    let usual_width = |glyph: &Glyph| match glyph.character {
        'i' | 'j' | 'l' | 'f' | '.' | ',' | ':' | ';' | ' ' => 0.28,
        't' | 'r' | 's' | 'I' | '(' | ')' | '-' => 0.38,
        'm' | 'M' | 'W' => 0.85,
        'w' | 'A'..='Z' | '=' | '+' => 0.72,
        _ => 0.5,
    };
    let estimate = run.iter().map(|glyph| glyph.width).sum::<f64>() / run.iter().map(usual_width).sum::<f64>();
    if estimate.is_normal() && run.first().is_some_and(|glyph| !(0.33..3.0).contains(&(glyph.size / estimate))) {
        run.iter_mut().for_each(|glyph| glyph.size = estimate);
    }
}

/// Widens the letters of s p a c e d text, so that only the larger gaps part its words.
fn absorb_letter_spacing(run: &mut [Glyph]) {
    let between_letters = run.windows(2).filter(|pair| pair.iter().all(|glyph| glyph.character.is_alphabetic()));
    let mut gaps: Vec<f64> = between_letters.map(|pair| pair[1].x - pair[0].x - pair[0].width).collect();
    if gaps.len() < 4 {
        return;
    }
    let quartile = gaps.len() / 4;
    let spacing = *gaps.select_nth_unstable_by(quartile, f64::total_cmp).1;
    if (0.05..0.3).contains(&(spacing / run[0].size)) {
        run.iter_mut().for_each(|glyph| glyph.width += spacing);
    }
}
