//! Lays tables out within the margins: cells wrap, long tables run over pages, and wide ones are cut into parts.

use crate::{
    study::markup::escape::width,
    text::{join, pattern},
};

/// In ems of the table's font.
const LINE: f64 = 44.0;
const GAP: f64 = 1.2;
const WIDEST_WORD: f64 = 21.0;
/// A taller table cannot float, because floats never break.
const FLOAT_LINES: f64 = 28.0;

/// Each column is its heading and then its cells, in LaTeX.
pub fn table(label: &str, caption: &str, columns: &[Vec<String>]) -> String {
    let columns: Vec<Measured> = columns.iter().map(|cells| Measured::new(cells)).collect();
    let empty = [String::new()];
    let columns = if columns.is_empty() { vec![Measured::new(&empty)] } else { columns };
    let parts = parts(&columns);
    let mut tex = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let widths = widths(part);
        let spec = part.iter().zip(&widths).map(|(column, width)| format!("{}{{{width:.1}em}}", column.alignment()));
        let spec = format!("@{{}}{}@{{}}", join(spec, ""));
        let rows = part.iter().map(|column| column.cells.len()).max().unwrap_or(0);
        let row = |at: usize| format!("{} \\\\\n", join(part.iter().map(|column| column.cell(at)), " & "));
        let (head, body) = (format!("\\toprule\n{}\\midrule", row(0)), join((1..rows).map(row), ""));
        let height = |at| part.iter().zip(&widths).map(|(column, room)| column.lines(at, *room)).fold(1.0, f64::max);
        let lines = (0..rows).map(height).sum::<f64>() + width(caption) / LINE;
        let caption = format!(r"\caption[]{{{caption}}}\label{{{label}}}");
        tex.push(if parts.len() == 1 && lines <= FLOAT_LINES {
            let tabular = format!("\\begin{{tabular}}{{{spec}}}\n{head}\n{body}\\bottomrule\n\\end{{tabular}}");
            format!("\\begin{{table}}[!htbp]\n\\centering\\small\n{caption}\n{tabular}\n\\end{{table}}")
        } else {
            let continued = format!(r"\caption*{{Table~\ref{{{label}}}, continued.}}");
            // Every longtable takes a number, with or without a caption.
            let (renumber, first) = if index == 0 { ("", &caption) } else { (r"\addtocounter{table}{-1}", &continued) };
            let heads = format!("{first} \\\\\n{head}\n\\endfirsthead\n{continued} \\\\\n{head}\n\\endhead");
            let content = format!("{heads}\n\\bottomrule\n\\endfoot\n{body}");
            format!("\\clearfloats\n{{\\small{renumber}\n\\begin{{longtable}}{{{spec}}}\n{content}\\end{{longtable}}}}")
        });
    }
    tex.join("\n")
}

struct Measured<'a> {
    cells: &'a [String],
    /// The width of its widest word, and of its widest cell.
    least: f64,
    most: f64,
}

impl<'a> Measured<'a> {
    fn new(cells: &'a [String]) -> Self {
        let widest_word = |cell: &String| {
            let joined = pattern!(r"(\\[A-Za-z]+) ").replace_all(cell, "${1}{}");
            joined.split(r"\allowbreak").flat_map(|part| part.split(' ')).map(width).fold(0.0, f64::max)
        };
        let padded = |width: f64| width * 1.05 + 0.4;
        let least = padded(cells.iter().map(widest_word).fold(1.0, f64::max)).min(WIDEST_WORD);
        let most = padded(cells.iter().map(|cell| width(cell)).fold(0.0, f64::max));
        // Prose is unreadable at one word a line, but a heading may wrap.
        let body = padded(cells.iter().skip(1).map(|cell| width(cell)).fold(0.0, f64::max));
        Self { cells, least: least.max(body.min(8.0)), most: most.max(least) }
    }

    fn cell(&self, row: usize) -> &str {
        self.cells.get(row).map_or("", String::as_str)
    }

    fn lines(&self, row: usize, room: f64) -> f64 {
        (width(self.cell(row)) / room).ceil()
    }

    fn alignment(&self) -> char {
        let is_number =
            |cell: &&String| pattern!(r"^(?:\$-\$)?[0-9]").is_match(cell) && !pattern!(r"[ -][a-z]{4}").is_match(cell);
        if self.cells.iter().skip(1).filter(is_number).count() * 2 >= self.cells.len() { 'R' } else { 'L' }
    }
}

fn slack(part: &[&Measured]) -> f64 {
    LINE + GAP - part.iter().map(|column| column.least + GAP).sum::<f64>()
}

/// Groups of columns that fit the line, each led by the first column.
fn parts<'a>(columns: &'a [Measured<'a>]) -> Vec<Vec<&'a Measured<'a>>> {
    let mut parts: Vec<Vec<&Measured>> = Vec::new();
    for column in columns {
        match parts.last_mut() {
            Some(part) if slack(part) >= column.least + GAP => part.push(column),
            Some(_) => parts.push(vec![&columns[0], column]),
            None => parts.push(vec![column]),
        }
    }
    parts
}

fn widths(part: &[&Measured]) -> Vec<f64> {
    let wanted: f64 = part.iter().map(|column| column.most - column.least).sum();
    let share = (slack(part) / wanted.max(0.1)).clamp(0.0, 1.0);
    part.iter().map(|column| column.least + (column.most - column.least) * share).collect()
}
