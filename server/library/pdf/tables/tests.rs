use hayro_interpret::{DrawMode, FillRule, StrokeProps};
use kurbo::{Affine, BezPath, Rect, Shape};
use proptest::prelude::*;

use super::{Glyph, Rules, Table, find};

const PROSE: &str = "the flux through the slab is found by a sum";
const FLUXES: [&str; 4] = ["Model|Depth|Flux", "Grey|0.5|12.25", "Band|1.5|9.75", "Line by line|2.5|3.50"];

/// Text is 10 points high and 5 wide.
#[derive(Default)]
struct Page {
    glyphs: Vec<Glyph>,
    rules: Rules,
    quarter_turns: u8,
}

impl Page {
    fn sized_text(&mut self, left: f64, y: f64, size: f64, text: &str) {
        for (index, character) in text.chars().enumerate() {
            let mut glyph = Glyph { character, y, size, width: size / 2.0, ..Glyph::default() };
            glyph.x = left + index as f64 * glyph.width;
            glyph.quarter_turns = self.quarter_turns;
            self.glyphs.push(glyph);
        }
    }

    fn text(&mut self, left: f64, y: f64, text: &str) {
        self.sized_text(left, y, 10.0, text);
    }

    /// Rows are 12 points apart, and columns 80.
    fn rows(&mut self, left: f64, top: f64, rows: &[&str]) {
        for (row, cells) in rows.iter().enumerate() {
            for (column, cell) in cells.split('|').enumerate() {
                self.text(left + 80.0 * column as f64, top + 12.0 * row as f64, cell);
            }
        }
    }

    fn line(&mut self, from: (f64, f64), to: (f64, f64)) {
        let mut path = BezPath::new();
        path.move_to(from);
        path.line_to(to);
        let transform = Affine::rotate(f64::from(self.quarter_turns) * std::f64::consts::FRAC_PI_2);
        self.rules.add_path(&path, transform, &DrawMode::Stroke(StrokeProps::default()));
    }

    fn fill(&mut self, area: Rect) {
        self.rules.add_path(&area.to_path(0.1), Affine::IDENTITY, &DrawMode::Fill(FillRule::NonZero));
    }

    fn rules_across(&mut self, heights: &[f64]) {
        for &y in heights {
            self.line((45.0, y), (285.0, y));
        }
    }

    fn rules_down(&mut self, top: f64, bottom: f64) {
        for x in [45.0, 125.0, 205.0, 285.0] {
            self.line((x, top), (x, bottom));
        }
    }

    fn tables(&self) -> Vec<Table> {
        find(&self.glyphs, &self.rules, 7)
    }

    #[track_caller]
    fn check(&self, caption: &str, heading_rows: usize, rows: &[&str]) {
        let rows = rows.iter().map(|row| row.split('|').map(str::to_owned).collect()).collect();
        assert_eq!(self.tables(), [Table { page: 7, caption: caption.to_owned(), rows, heading_rows }]);
    }
}

#[test]
fn three_rules_make_a_table_whichever_way_the_page_is_turned() {
    for quarter_turns in 0..4 {
        let mut page = Page { quarter_turns, ..Page::default() };
        page.rows(50.0, 70.0, &["Table 1: Fluxes through", "a slab."]);
        page.rows(50.0, 100.0, &FLUXES);
        page.rules_across(&[90.0, 103.0, 140.0]);
        page.rows(50.0, 160.0, &[PROSE; 3]);
        page.check("Table 1: Fluxes through a slab.", 1, &FLUXES);
    }
}

#[test]
fn a_caption_finds_a_table_without_rules_beside_a_column_of_prose() {
    let mut page = Page::default();
    page.text(50.0, 80.0, "TABLE IV. Fluxes");
    page.rows(50.0, 100.0, &FLUXES);
    page.rows(50.0, 160.0, &[PROSE; 3]);
    page.rows(320.0, 64.0, &[PROSE; 12]);
    page.check("TABLE IV. Fluxes", 1, &FLUXES);
}

#[test]
fn a_caption_may_stand_below() {
    let mut page = Page::default();
    page.rows(50.0, 100.0, &FLUXES);
    page.text(50.0, 156.0, "Table 2. Fluxes");
    page.check("Table 2. Fluxes", 1, &FLUXES);
}

#[test]
fn numbers_under_headings_need_neither_rules_nor_caption() {
    let rows = ["Age|Share", "20|0.26", "30|0.20", "40|0.15", "50|0.14"];
    let mut page = Page::default();
    page.rows(50.0, 100.0, &rows);
    page.check("", 1, &rows);
}

#[test]
fn a_heading_stands_in_the_first_column_that_its_rule_spans() {
    let mut page = Page::default();
    page.text(170.0, 88.0, "Slab");
    page.line((128.0, 91.0), (240.0, 91.0));
    page.rows(50.0, 100.0, &FLUXES);
    page.rules_across(&[78.0, 103.0, 140.0]);
    page.check("", 2, &["Model|Slab|", "|Depth|Flux", FLUXES[1], FLUXES[2], FLUXES[3]]);
}

#[test]
fn a_grid_joins_wrapped_text_and_spans_rows() {
    let mut page = Page::default();
    page.rows(50.0, 100.0, &["Gas|Band|Note", "Water|Far|Strong in", "||Winter", "|Near|Weak", "Ozone|Middle|Narrow"]);
    page.rules_across(&[90.0, 103.0, 139.0, 151.0]);
    page.line((125.0, 127.0), (285.0, 127.0));
    page.rules_down(90.0, 151.0);
    page.check("", 1, &["Gas|Band|Note", "Water|Far|Strong in Winter", "|Near|Weak", "Ozone|Middle|Narrow"]);
}

#[test]
fn a_wrapped_label_stays_in_its_row_and_a_subheading_gets_its_own() {
    let mut page = Page::default();
    page.rows(50.0, 100.0, &["Model|Depth|Flux", "Sum of grey|0.5|12.25", "gases", "Exact", "Band|1.5|9.75"]);
    page.rules_across(&[90.0, 103.0, 152.0]);
    page.check("", 1, &["Model|Depth|Flux", "Sum of grey gases|0.5|12.25", "Exact||", "Band|1.5|9.75"]);
}

#[test]
fn exponents_and_signs_stay_and_leading_dots_go() {
    let mut page = Page::default();
    page.rows(50.0, 100.0, &["Model|Error", "Grey...........|−0.5", "Band|10"]);
    page.sized_text(140.0, 120.0, 7.0, "−3");
    page.rules_across(&[90.0, 103.0, 128.0]);
    page.check("", 1, &["Model|Error", "Grey|−0.5", "Band|10⁻³"]);
}

#[test]
fn shaded_rows_serve_as_rules() {
    let mut page = Page::default();
    page.rows(50.0, 100.0, &FLUXES);
    page.fill(Rect::new(45.0, 91.0, 285.0, 103.0));
    page.fill(Rect::new(45.0, 115.0, 285.0, 127.0));
    page.check("", 1, &FLUXES);
}

#[test]
fn prose_that_mentions_a_table_and_a_list_of_references_are_none() {
    let mut page = Page::default();
    page.rows(50.0, 100.0, &["Table 1 shows the fluxes", "[1]|Hottel, Radiative", "[2]|Modest, Heat", "[3]|Howell"]);
    page.rules_across(&[80.0, 150.0]);
    assert!(page.tables().is_empty());
}

#[test]
fn a_large_plot_is_no_table_and_hides_none() {
    let mut page = Page::default();
    page.rows(50.0, 400.0, &FLUXES);
    page.rules_across(&[390.0, 403.0, 440.0]);
    page.rules_down(390.0, 440.0);
    for step in 0..100_000 {
        let x = 50.0 + f64::from(step % 230);
        let y = 392.0 + f64::from(step % 43);
        page.line((x, y), (x + 1.0, y + f64::from(step % 2)));
    }
    page.rows(50.0, 100.0, &FLUXES);
    page.rules_across(&[90.0, 103.0, 140.0]);
    page.check("", 1, &FLUXES);
}

/// Mostly on a coarse lattice, so that things line up by chance.
fn coordinate() -> impl Strategy<Value = f64> {
    (0..103_u32).prop_map(|step| match step {
        100 => f64::NAN,
        101 => f64::INFINITY,
        102 => -1e300,
        _ => 40.0 + 12.0 * f64::from(step % 20),
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn any_page_gives_rectangular_tables(
        texts in prop::collection::vec((coordinate(), coordinate(), 0..12_usize, 0..12_usize), 0..80),
        lines in prop::collection::vec((coordinate(), coordinate(), coordinate(), 0..4_u8), 0..24),
    ) {
        let words = ["Table 1", "1.5", "20", "(3)", "Flux", "of", "7 8 9 10", "......", "-----", "é", " ", PROSE];
        let sizes = [0.0, f64::NAN, -4.0, 6.0, 40.0];
        let mut page = Page::default();
        for (x, y, word, style) in texts {
            page.quarter_turns = u8::from(style == 11);
            page.sized_text(x, y, sizes.get(style).copied().unwrap_or(10.0), words[word]);
        }
        page.quarter_turns = 0;
        for (at, start, end, kind) in lines {
            match kind {
                0 => page.rules_across(&[at]),
                1 => page.line((start, at), (end, at)),
                2 => page.line((at, start), (at, end)),
                _ => page.fill(Rect::new(start, at, end, at + 12.0)),
            }
        }
        for table in page.tables() {
            prop_assert!(table.rows.len() >= 2 && table.heading_rows <= table.rows.len());
            prop_assert!(table.rows.iter().all(|row| row.len() >= 2 && row.len() == table.rows[0].len()));
        }
    }
}
