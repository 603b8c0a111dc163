//! Reads the tables of a page as cells.
//!
//! A page's glyphs become `words` and `pieces`, and its paths become `rules`. A `sheet` holds both, turned so that the
//! text stands upright. `ruled` and `unruled` propose regions of it, and `captions` names them. A region is cut into
//! `columns`, gets a `layout`, and then `headings` and `rows`, which give its `cells`. Last, `plausible` drops what is
//! more likely a figure, a formula or a list.
//!
//! Lengths are in points. A factor beside a `size` is a length in ems.

mod captions;
mod cells;
mod columns;
mod drawing;
mod headings;
mod layout;
mod pieces;
mod plausible;
mod rows;
mod ruled;
mod rules;
mod sheet;
#[cfg(test)]
mod tests;
mod unruled;
mod words;

use kurbo::Rect;
pub use rules::Rules;
use serde::{Deserialize, Serialize};

use self::sheet::{Region, Sheet};
use super::glyphs::Glyph;

/// A page with more words than this is a map or a plot.
const MAX_WORDS: usize = 20_000;
/// How many regions each way of searching may propose on one page.
const MAX_REGIONS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub page: u32,
    /// Empty if the table has none.
    pub caption: String,
    /// All equally long. A spanning cell's text stands in its first position, and its other positions are empty.
    pub rows: Vec<Vec<String>>,
    /// How many of the first rows are column headings.
    pub heading_rows: usize,
}

/// The tables of one page from top to bottom, upright ones first.
pub fn find(glyphs: &[Glyph], rules: &Rules, page: u32) -> Vec<Table> {
    let text = words::read(glyphs);
    if text.words.len() > MAX_WORDS {
        return Vec::new();
    }
    let phrases = pieces::phrases(&text.words);
    let mut tables = Vec::new();
    for quarter_turns in 0..4 {
        let Some(sheet) = Sheet::new(&text, &phrases, rules, quarter_turns) else { continue };
        let mut search = Search { sheet, page, found: Vec::new() };
        search.run();
        search.found.sort_by(|a, b| a.0.y0.total_cmp(&b.0.y0).then(a.0.x0.total_cmp(&b.0.x0)));
        tables.extend(search.found.into_iter().map(|(_, table)| table));
    }
    tables
}

struct Search<'a> {
    sheet: Sheet<'a>,
    page: u32,
    found: Vec<(Rect, Table)>,
}

impl Search<'_> {
    /// The surest evidence goes first, because a table that is found keeps its place and its caption.
    fn run(&mut self) {
        self.try_ruled(ruled::between_rules(&self.sheet));
        self.try_ruled(ruled::between_shades(&self.sheet));
        for index in 0..self.sheet.captions.len() {
            for direction in [unruled::Direction::Down, unruled::Direction::Up] {
                let caption = &self.sheet.captions[index];
                if caption.is_of_table
                    && !caption.is_used
                    && let Some(region) = unruled::beside_caption(&self.sheet, caption, direction)
                {
                    self.try_region(region, Some(index));
                }
            }
        }
        for area in unruled::runs_of_numbers(&self.sheet).into_iter().take(MAX_REGIONS) {
            if let Some(region) = unruled::with_heading(&self.sheet, area) {
                self.try_region(region, captions::nearest(&self.sheet.captions, region.area));
            }
        }
    }

    fn try_ruled(&mut self, mut regions: Vec<Region>) {
        // The short rules under a table's headings would otherwise make a table of their own.
        regions.sort_by(|a, b| b.area.width().total_cmp(&a.area.width()));
        for region in regions.into_iter().take(MAX_REGIONS) {
            let region = unruled::with_outer_rows(&self.sheet, region);
            self.try_region(region, captions::nearest(&self.sheet.captions, region.area));
        }
    }

    fn try_region(&mut self, region: Region, caption_index: Option<usize>) {
        if self.sheet.is_taken(region.area) {
            return;
        }
        let Some(grid) = cells::read(&self.sheet, region) else { return };
        let nearest = caption_index.map(|index| &self.sheet.captions[index]);
        if !plausible::is_table(&grid, nearest, self.sheet.drawing.marks_in(region.area)) {
            return;
        }
        let mut caption = String::new();
        if let Some(index) = caption_index
            && self.sheet.captions[index].is_of_table
        {
            self.sheet.captions[index].is_used = true;
            caption.push_str(&self.sheet.captions[index].text);
        }
        self.sheet.taken.push(region.area);
        let table = Table { page: self.page, caption, rows: grid.rows, heading_rows: grid.heading_rows };
        self.found.push((region.area, table));
    }
}
