//! The distinct glyphs of a document, each traced once and grouped by font.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use hayro_interpret::{
    CacheKey, DrawProps,
    font::{Glyph, GlyphId, OutlineGlyph, PositionedGlyph, StandardFont},
};
use kurbo::Affine;

use super::{
    characters::{folded, is_unnamed},
    references::has_references,
    silhouette::{Outline, Silhouette},
    type3,
    verdict::{Evidence, Verdict, judge},
};

/// Each costs a search of all references. A document with more is in a script that they do not cover.
const MOST_UNNAMED: usize = 1500;
/// In thousandths of an em. A wider blank may be a sign that could not be drawn.
const WIDEST_SPACE: f32 = 300.0;

#[derive(Default)]
pub struct Catalogue {
    entries: Vec<Entry>,
    /// By font program, glyph and claim. Two fonts can share a program and name its glyphs differently.
    indices: HashMap<(u128, u32, char), usize>,
    first_of_program: HashMap<u128, usize>,
    unnamed: usize,
}

struct Entry {
    look: Look,
    /// An earlier entry of the same font, or this one if it is the first.
    same_font_as: usize,
}

enum Look {
    Unchecked,
    Space,
    Drawn(Box<Evidence>),
}

impl Catalogue {
    /// The glyph's index among the verdicts.
    pub fn index_of<'a>(&mut self, glyph: &PositionedGlyph<'a>, claim: char, props: &DrawProps<'a>) -> usize {
        let key = match &**glyph {
            Glyph::Outline(outline) => (program_key(outline), outline.glyph_id().to_u32(), claim),
            Glyph::Type3(drawn) => (drawn.cache_key(), 0, claim),
        };
        if let Some(index) = self.indices.get(&key) {
            return *index;
        }
        self.unnamed += usize::from(is_unnamed(claim));
        let is_checked = if is_unnamed(claim) {
            self.unnamed <= MOST_UNNAMED
        } else {
            claim.is_whitespace() || has_references(folded(claim))
        };
        let look = if is_checked { look_of(glyph, claim, props) } else { Look::Unchecked };
        let index = self.entries.len();
        let same_font_as = *self.first_of_program.entry(key.0).or_insert(index);
        self.entries.push(Entry { look, same_font_as });
        self.indices.insert(key, index);
        index
    }

    /// A Type 3 glyph does not tell its font, but the glyphs of one run share theirs.
    pub fn join_fonts(&mut self, first: usize, second: usize) {
        let fonts = [self.font_of(first), self.font_of(second)];
        let earliest = fonts[0].min(fonts[1]);
        for index in [first, second, fonts[0], fonts[1]] {
            self.entries[index].same_font_as = earliest;
        }
    }

    fn font_of(&self, mut index: usize) -> usize {
        while self.entries[index].same_font_as != index {
            index = self.entries[index].same_font_as;
        }
        index
    }

    /// By all that has been seen of each font so far.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let mut verdicts = vec![Verdict::Stands; self.entries.len()];
        let mut fonts: HashMap<usize, (Vec<usize>, Vec<&Evidence>)> = HashMap::default();
        for (index, entry) in self.entries.iter().enumerate() {
            match &entry.look {
                Look::Unchecked => {}
                Look::Space => verdicts[index] = Verdict::Corrected(' '),
                Look::Drawn(evidence) => {
                    let font = fonts.entry(self.font_of(index)).or_default();
                    font.0.push(index);
                    font.1.push(evidence.as_ref());
                }
            }
        }
        for (indices, font) in fonts.into_values() {
            for (index, verdict) in indices.into_iter().zip(judge(&font)) {
                verdicts[index] = verdict;
            }
        }
        verdicts
    }
}

fn look_of<'a>(glyph: &PositionedGlyph<'a>, claim: char, props: &DrawProps<'a>) -> Look {
    let (silhouette, advance) = match &**glyph {
        Glyph::Outline(drawn) if drawn.glyph_id() == GlyphId::NOTDEF || is_stand_in(drawn) => return Look::Unchecked,
        Glyph::Outline(drawn) => {
            let mut outline = Outline::default();
            outline.add_path(&drawn.outline(), Affine::IDENTITY);
            let advance = drawn.advance_width();
            let is_narrow = advance.is_some_and(|width| width > 0.0 && width <= WIDEST_SPACE);
            if outline.is_empty() && is_narrow && is_unnamed(claim) {
                return Look::Space;
            }
            (Silhouette::of(&outline, true), advance)
        }
        Glyph::Type3(drawn) => {
            let outline = type3::trace(drawn, props.transform * glyph.transform(), &props.paint);
            (outline.and_then(|outline| Silhouette::of(&outline, false)), drawn.advance_width())
        }
    };
    let Some(silhouette) = silhouette else { return Look::Unchecked };
    let takes_room = advance.is_none_or(|width| width.abs() > 0.0);
    Look::Drawn(Box::new(Evidence::new(claim, silhouette, takes_room)))
}

/// A composite font that the file lacks is replaced by a standard one, whose glyphs are then picked by number. Their
/// shapes are not the author's.
fn is_stand_in(glyph: &OutlineGlyph) -> bool {
    let Some(font) = glyph.font_data() else { return false };
    let program: &[u8] = (*font.data).as_ref();
    let standard_fonts = [
        StandardFont::Helvetica,
        StandardFont::HelveticaBold,
        StandardFont::HelveticaOblique,
        StandardFont::HelveticaBoldOblique,
        StandardFont::Courier,
        StandardFont::CourierBold,
        StandardFont::CourierOblique,
        StandardFont::CourierBoldOblique,
        StandardFont::TimesRoman,
        StandardFont::TimesBold,
        StandardFont::TimesItalic,
        StandardFont::TimesBoldItalic,
        StandardFont::ZapfDingBats,
        StandardFont::Symbol,
    ];
    for standard_font in standard_fonts {
        let data = standard_font.get_font_data().0;
        let standard_program: &[u8] = (*data).as_ref();
        if standard_program == program {
            return true;
        }
    }
    false
}

/// hayro shows no key for a Type 1 font. But hashing a glyph's identifier writes one, as its only 128-bit number.
fn program_key(glyph: &OutlineGlyph) -> u128 {
    let mut listener = KeyListener(0);
    glyph.identifier().hash(&mut listener);
    listener.0
}

struct KeyListener(u128);

impl Hasher for KeyListener {
    fn write_u128(&mut self, key: u128) {
        self.0 = key;
    }

    fn write(&mut self, _: &[u8]) {}

    fn finish(&self) -> u64 {
        0
    }
}
