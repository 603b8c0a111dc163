//! Collects the characters that a page draws, in the order of its content stream.

use hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask,
    font::{self, GlyphRun},
    hayro_cmap::BfString,
};
use kurbo::{Affine, BezPath, Point, Rect};

use super::{
    shapes::{Amendment, Catalogue, Occurrence, is_fraction_bar},
    tables::Rules,
};

pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
const UNITS_PER_EM: f64 = 1000.0;

/// In points, on the page turned so that the character stands upright. `y` is the baseline and grows downwards.
#[derive(Clone, Copy, Debug, Default)]
pub struct Glyph {
    pub character: char,
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub size: f64,
    pub quarter_turns: u8,
    /// Present where the character is corrected or doubtful.
    pub amendment: Option<Amendment>,
}

/// What one page draws, with its characters as the fonts claim them.
#[derive(Default)]
pub struct Drawn {
    pub glyphs: Vec<Glyph>,
    pub occurrences: Vec<Occurrence>,
    pub rules: Rules,
    pub fraction_bars: Vec<Rect>,
    pub has_image: bool,
    /// Characters taken from their codes, because the font does not say what they are.
    pub guessed: usize,
}

pub struct Collector<'c> {
    pub drawn: Drawn,
    catalogue: &'c mut Catalogue,
    visible: Rect,
    previous_run: Option<(usize, u32, Point)>,
    text: String,
}

impl<'c> Collector<'c> {
    pub fn new(visible: Rect, catalogue: &'c mut Catalogue) -> Self {
        Self { drawn: Drawn::default(), catalogue, visible, previous_run: None, text: String::new() }
    }

    /// Outlined and falsely bold text is drawn twice in one place.
    fn is_overprint(&mut self, count: usize, code: u32, at: Point, size: f64) -> bool {
        let previous = self.previous_run.replace((count, code, at));
        previous.is_some_and(|run| (run.0, run.1) == (count, code) && run.2.distance(at) < 0.08 * size)
    }

    /// Sets `text`, and returns the font's claim if that is a single character.
    fn spell(&mut self, glyph: &font::Glyph) -> Option<char> {
        self.text.clear();
        let claim = match (glyph.as_unicode(), glyph) {
            (Some(BfString::Char(character)), _) => character,
            (Some(BfString::String(text)), _) => {
                text.chars().for_each(|c| push_plain(&mut self.text, c));
                return text.parse::<char>().ok();
            }
            (None, font::Glyph::Type3(_)) => {
                self.drawn.guessed += 1;
                tex_character(glyph.char_code())
            }
            (None, font::Glyph::Outline(_)) => UNKNOWN,
        };
        push_plain(&mut self.text, claim);
        Some(claim)
    }

    fn note_fraction_bar(&mut self, area: Rect, transform: Affine) {
        let on_page = transform.transform_rect_bbox(area);
        if is_fraction_bar(on_page) {
            self.drawn.fraction_bars.push(on_page);
        }
    }

    /// Supplies what a Type 3 font does not tell: the size of its run, and that the run's glyphs share a font.
    fn finish_type3_run(&mut self, first_glyph: usize, first_occurrence: usize) {
        let is_estimated = estimate_size(&mut self.drawn.glyphs[first_glyph..]);
        let run = &mut self.drawn.occurrences[first_occurrence..];
        for pair in run.windows(2) {
            self.catalogue.join_fonts(pair[0].entry, pair[1].entry);
        }
        if let [only] = run {
            only.is_sized_by_claim = is_estimated;
        }
    }
}

impl<'a> Device<'a> for Collector<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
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
        let start = self.drawn.glyphs.len();
        let first_occurrence = self.drawn.occurrences.len();
        // The hidden text of a scan has shapes that nobody sees.
        let is_shown = !matches!(mode, DrawMode::Invisible);
        for glyph in glyphs {
            let origin = props.transform * (glyph.transform() * Point::ZERO);
            if !self.visible.contains(origin) {
                continue;
            }
            let advance = match &**glyph {
                font::Glyph::Outline(outline) => outline.advance_width(),
                font::Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let claim = self.spell(glyph);
            let width = f64::from(advance.unwrap_or(500.0)).abs() * scale / self.text.chars().count().max(1) as f64;
            let Point { x, y } = upright * origin;
            let first_piece = self.drawn.glyphs.len();
            for (index, character) in self.text.chars().enumerate() {
                let x = x + index as f64 * width;
                self.drawn.glyphs.push(Glyph { character, x, y, width, size, quarter_turns, amendment: None });
            }
            if is_shown && let Some(claim) = claim {
                let entry = self.catalogue.index_of(glyph, claim, &props);
                let pieces = first_piece..self.drawn.glyphs.len();
                self.drawn.occurrences.push(Occurrence { glyphs: pieces, entry, claim, is_sized_by_claim: false });
            }
        }
        if matches!(&**first, font::Glyph::Type3(_)) {
            self.finish_type3_run(start, first_occurrence);
        }
        absorb_letter_spacing(&mut self.drawn.glyphs[start..]);
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.drawn.has_image = true;
        // dvips draws its rules as bitmaps.
        let area = Rect::new(0.0, 0.0, f64::from(image.width()), f64::from(image.height()));
        self.note_fraction_bar(area, props.transform);
    }

    /// Rectangles arrive here too.
    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        self.drawn.rules.add_path(path, props.transform, mode);
        if path.elements().len() <= 6 {
            self.note_fraction_bar(path.control_box(), props.transform);
        }
    }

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

pub fn push_plain(text: &mut String, character: char) {
    match character {
        'ﬀ' => text.push_str("ff"),
        'ﬁ' => text.push_str("fi"),
        'ﬂ' => text.push_str("fl"),
        'ﬃ' => text.push_str("ffi"),
        'ﬄ' => text.push_str("ffl"),
        '\u{ad}' | '\u{2010}' | '\u{2011}' => text.push('-'),
        '\u{200b}' | '\u{feff}' => {}
        // The space of a symbol font.
        '\u{f020}' => text.push(' '),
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

/// In em.
pub fn usual_width(character: char) -> f64 {
    match character {
        'i' | 'j' | 'l' | 'f' | '.' | ',' | ':' | ';' | ' ' | '·' | '|' | '′' | '´' | '[' | ']' => 0.28,
        't' | 'r' | 's' | 'I' | '(' | ')' | '-' => 0.38,
        'm' | 'M' | 'W' => 0.85,
        'w' | 'A'..='Z' | '=' | '+' => 0.72,
        '−' | '±' | '×' | '<' | '>' | '≤' | '≥' | '≈' | '∼' => 0.78,
        _ => 0.5,
    }
}

/// A bitmap font may be measured in pixels, which makes its stated size meaningless. Its widths tell the real one.
/// Returns whether they had to.
fn estimate_size(run: &mut [Glyph]) -> bool {
    let usual: f64 = run.iter().map(|glyph| usual_width(glyph.character)).sum();
    let estimate = run.iter().map(|glyph| glyph.width).sum::<f64>() / usual;
    let is_needed =
        estimate.is_normal() && run.first().is_some_and(|glyph| !(0.33..3.0).contains(&(glyph.size / estimate)));
    if is_needed {
        run.iter_mut().for_each(|glyph| glyph.size = estimate);
    }
    is_needed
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
