//! Turns lines into running text: no headers, footers or page numbers, and blank lines between paragraphs.

use std::collections::HashMap;

use super::{
    Mark,
    lines::{Line, Page, body_size, median},
};
use crate::text::pattern;

/// How many rows at the top and at the bottom of a page can be furniture.
const MARGIN_ROWS: usize = 4;
const MARGIN_SHARE: f64 = 0.2;
/// Less small print than this is part of a formula.
const SHORTEST_ASIDE: usize = 30;
/// In bytes: a line in the middle of a paragraph is longer.
const SHORTEST_PROSE: usize = 25;

/// The text of each page, and the marks in those texts in their order.
pub fn page_texts(pages: &[Page]) -> (Vec<String>, Vec<Mark>) {
    let margins: Vec<[Vec<Row>; 2]> = pages.iter().map(|page| [margin(page, true), margin(page, false)]).collect();
    let mut repeats = Repeats { needed: if pages.len() <= 5 { 2 } else { 3 }, ..Repeats::default() };
    for (index, (page, sides)) in pages.iter().zip(&margins).enumerate() {
        sides.iter().flatten().flat_map(|row| &row.lines).for_each(|at| repeats.count(index, &page.lines[*at]));
    }
    let mut kept: Vec<(usize, &Line)> = Vec::new();
    for (index, (page, sides)) in pages.iter().zip(&margins).enumerate() {
        // A little turned text is a stamp in the margin or the label of an axis; much of it is a table.
        let turned: usize = page.lines.iter().filter(|line| line.turned).map(|line| line.text.len()).sum();
        let upright: usize = page.upright().map(|line| line.text.len()).sum();
        let mut keep: Vec<bool> = page.lines.iter().map(|line| !line.turned || turned * 3 > upright).collect();
        for rows in sides {
            let furniture = |row: &Row| {
                let mut lines = row.lines.iter().map(|at| &page.lines[*at]);
                let numbered = lines.clone().any(|line| repeats.has_page_number(index, line));
                (row.apart && (numbered || lines.clone().any(|line| repeats.is_running(line))))
                    || lines.all(|line| repeats.is_running(line) || (numbered && line.text.len() <= 4))
            };
            rows.iter().take_while(|row| furniture(row)).flat_map(|row| &row.lines).for_each(|at| keep[*at] = false);
        }
        kept.extend(page.lines.iter().zip(keep).filter(|(_, keep)| *keep).map(|(line, _)| (index, line)));
    }
    let body = body_size(kept.iter().map(|(_, line)| *line));
    let is_small = |line: &Line| line.size < 0.94 * body;
    move_asides(&mut kept, is_small, |_| true);
    // Labels and cells can be as large as the body. So can a displayed formula, which has no caption and must stay.
    let is_label = |line: &Line| is_small(line) || (line.text.len() < SHORTEST_PROSE && !ends_sentence(line));
    move_asides(&mut kept, is_label, |line| pattern!(r"^(?i:fig\.|figure|table) ?[0-9]+[.:| ]").is_match(&line.text));
    let mut texts = vec![String::new(); pages.len()];
    let mut marks = Vec::new();
    for on_page in kept.chunk_by(|a, b| a.0 == b.0) {
        let index = on_page[0].0;
        let lines: Vec<&Line> = on_page.iter().map(|(_, line)| *line).collect();
        let (text, starts) = paragraphs(&lines);
        texts[index] = text;
        for (line, start) in lines.iter().zip(starts) {
            for (offset, amendment) in &line.amendments {
                marks.push(Mark::of(*amendment, index as u32 + 1, start + *offset));
            }
        }
    }
    (texts, marks)
}

/// Moves small print that interrupts a sentence, such as a caption or a footnote, to a sentence's end on its own page.
/// A run of such lines moves only if one of them `is_telling`.
fn move_asides(lines: &mut [(usize, &Line)], is_aside: impl Fn(&Line) -> bool, is_telling: impl Fn(&Line) -> bool) {
    let mut start = 1;
    while start < lines.len() {
        let end = (start..lines.len()).find(|at| !is_aside(lines[*at].1)).unwrap_or(start);
        let ((page, before), (next_page, after)) = (lines[start - 1], lines[end]);
        let length: usize = lines[start..end].iter().map(|(_, line)| line.text.len()).sum();
        if length >= SHORTEST_ASIDE
            && before.text.len() >= SHORTEST_PROSE
            && lines[start..end].iter().any(|(_, line)| is_telling(line))
            && !ends_sentence(before)
            && after.text.starts_with(char::is_lowercase)
            && next_page <= page + 1
        {
            let split = (start..end).find(|at| lines[*at].0 != page).unwrap_or(end);
            let is_stop = |at: &usize| !is_aside(lines[*at].1) && ends_sentence(lines[*at].1);
            let earlier = (0..start).rev().take_while(|at| lines[*at].0 == page).find(is_stop);
            let later = (end..lines.len()).take_while(|at| lines[*at].0 == next_page).find(is_stop);
            if let Some(stop) = earlier {
                lines[stop + 1..split].rotate_right(split - start);
            }
            if let Some(stop) = later {
                lines[split..=stop].rotate_left(end - split);
            }
        }
        start = end + 1;
    }
}

fn ends_sentence(line: &Line) -> bool {
    let level = line.text.get(..line.text.len() - line.raised_tail).unwrap_or_default();
    level.trim_end_matches(['"', '”', '’', ')']).ends_with(['.', '?', '!'])
}

/// Lines on one baseline.
struct Row {
    lines: Vec<usize>,
    /// A gap parts it from the next row towards the middle of the page.
    apart: bool,
}

/// The outermost rows, from the edge inwards.
fn margin(page: &Page, top: bool) -> Vec<Row> {
    let depth = |at: usize| if top { page.lines[at].y } else { page.height - page.lines[at].y };
    let mut order: Vec<usize> = (0..page.lines.len()).filter(|at| !page.lines[*at].turned).collect();
    order.sort_by(|a, b| depth(*a).total_cmp(&depth(*b)));
    let rows: Vec<&[usize]> = order.chunk_by(|a, b| depth(*b) - depth(*a) < 3.0).take(MARGIN_ROWS + 1).collect();
    let outer = rows.iter().take(MARGIN_ROWS).take_while(|row| depth(row[0]) < MARGIN_SHARE * page.height);
    let row = |(index, row): (usize, &&[usize])| {
        let gap = rows.get(index + 1).map_or(f64::INFINITY, |next| depth(next[0]) - depth(row[0]));
        Row { lines: row.to_vec(), apart: gap > 1.6 * page.lines[row[0]].size }
    };
    outer.enumerate().map(row).collect()
}

#[derive(Default)]
struct Repeats {
    needed: usize,
    /// The baselines at which each wording stands.
    wordings: HashMap<String, Vec<f64>>,
    /// For each difference between a printed number and its page's index, the pages and baselines that have it.
    numberings: HashMap<i64, Vec<(usize, f64)>>,
}

impl Repeats {
    fn count(&mut self, page: usize, line: &Line) {
        self.wordings.entry(wording(line)).or_default().push(line.y);
        for number in outer_numbers(line) {
            self.numberings.entry(number - page as i64).or_default().push((page, line.y));
        }
    }

    fn is_running(&self, line: &Line) -> bool {
        let wording = wording(line);
        let places = self.wordings.get(&wording).into_iter().flatten();
        let is_telling = wording.len() >= 4 || (wording.len() == 3 && line.text.len() >= 12);
        is_telling && places.filter(|y| (**y - line.y).abs() < 8.0).take(self.needed).count() == self.needed
    }

    fn has_page_number(&self, page: usize, line: &Line) -> bool {
        let alone = line.text.len() <= 4 && !line.text.contains(char::is_alphabetic);
        let in_sequence = |number: i64| {
            let places = self.numberings.get(&(number - page as i64)).into_iter().flatten();
            // A first page often has its number at the other end.
            let mut others = places.filter(|(other, y)| *other != page && (alone || (y - line.y).abs() < 8.0));
            // Numbered headings and footnotes can run in step with the pages for a while.
            others.nth(if alone { 0 } else { self.needed - 2 }).is_some()
        };
        outer_numbers(line).any(in_sequence) || (page < 20 && pattern!("^(ii|iii|iv|vi{1,3}|ix)$").is_match(&line.text))
    }
}

fn wording(line: &Line) -> String {
    line.text.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
}

fn outer_numbers(line: &Line) -> impl Iterator<Item = i64> {
    let mut words = line.text.trim_matches(['-', '–', '—', '[', ']', ' ']).split(' ');
    [words.next(), words.next_back()].into_iter().flatten().filter_map(|word| word.parse::<u16>().ok()).map(i64::from)
}

/// The text, and the offset at which each line starts in it.
fn paragraphs(lines: &[&Line]) -> (String, Vec<usize>) {
    let steps = lines.windows(2).map(|pair| (pair[1].y - pair[0].y) / pair[0].size);
    let leading = median(steps.filter(|step| (0.8..3.0).contains(step))).unwrap_or(1.2);
    let mut text = lines.first().map(|line| line.text.clone()).unwrap_or_default();
    let mut starts = vec![0];
    let mut opens_paragraph = true;
    for pair in lines.windows(2) {
        let (above, line) = (pair[0], pair[1]);
        if (line.y - above.y).abs() < 0.3 * above.size && line.left > above.left {
            text.push(' ');
        } else {
            opens_paragraph = parts(above, line, leading, opens_paragraph);
            text.push_str(if opens_paragraph { "\n\n" } else { "\n" });
        }
        starts.push(text.len());
        text.push_str(&line.text);
    }
    (text, starts)
}

fn parts(above: &Line, line: &Line, leading: f64, above_opens: bool) -> bool {
    let ended = ends_sentence(above);
    if !ended && line.text.starts_with(char::is_lowercase) {
        return false;
    }
    let step = (line.y - above.y) / above.size.min(line.size);
    let resized = above.text.len().min(line.text.len()) > 5 && !(0.87..1.15).contains(&(line.size / above.size));
    let indented = (0.8..5.0).contains(&((line.left - above.left) / line.size));
    let heading = above_opens
        && step > 0.8
        && above.right - above.left < 0.6 * (line.right - line.left)
        && line.text.starts_with(char::is_uppercase);
    resized || step > 1.4 * leading || (ended && indented) || heading
}

#[cfg(test)]
mod tests {
    use super::{super::lines::page, *};

    #[test]
    fn furniture_does_not_break_a_sentence() {
        let sheet =
            |body, number| page(&[(30.0, 8.0, "Annals of Tests 12"), (300.0, 10.0, body), (770.0, 8.0, number)]);
        let pages = [sheet("The flux rises by", "41"), sheet("7 percent.", "42")];
        assert_eq!(page_texts(&pages).0, ["The flux rises by", "7 percent."]);
    }

    #[test]
    fn footnotes_and_captions_do_not_break_a_sentence() {
        let (note, caption) = ("A footnote in the smallest of print.", "Fig. 1. A caption in the same small print.");
        let first = page(&[
            (300.0, 10.0, "The slab is grey and its walls are black."),
            (312.0, 10.0, "The flux through the slab rises by"),
            (600.0, 8.0, note),
        ]);
        let second = page(&[(300.0, 8.0, caption), (400.0, 10.0, "seven percent when it is made half as thick.")]);
        let text = page_texts(&[first, second]).0.join(" ");
        assert!(text.contains("rises by seven percent") && text.contains(note) && text.contains(caption), "{text}");
    }

    #[test]
    fn the_labels_of_a_figure_do_not_break_a_sentence() {
        let first = page(&[
            (300.0, 10.0, "The slab is grey and its walls are black."),
            (312.0, 10.0, "The flux through the slab rises by"),
            (400.0, 12.0, "a"),
            (500.0, 10.0, "0.2 0.4 0.6"),
            (600.0, 8.0, "Fig. 1 The flux against the thickness"),
        ]);
        let second = page(&[(300.0, 10.0, "seven percent when it is made half as thick.")]);
        let text = page_texts(&[first, second]).0.join(" ");
        assert!(text.contains("rises by seven percent") && text.contains("0.2 0.4 0.6"), "{text}");
    }

    #[test]
    fn a_number_out_of_sequence_stays() {
        let pages = [page(&[(770.0, 10.0, "300")]), page(&[(770.0, 10.0, "12")])];
        assert_eq!(page_texts(&pages).0, ["300", "12"]);
    }

    #[test]
    fn a_heading_stands_alone() {
        let pages =
            [page(&[(300.0, 14.0, "Results"), (320.0, 10.0, "The slab is opti-"), (332.0, 10.0, "cally thin.")])];
        assert_eq!(page_texts(&pages).0, ["Results\n\nThe slab is opti-\ncally thin."]);
    }
}
