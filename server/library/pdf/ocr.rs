//! The text of scanned pages, by tesseract, which is optional.

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    Reading,
    lines::{Line, Page, body_size},
    picture,
    process::{output, tool},
};
use crate::runtime::blocking;

const MAX_PAGES: usize = 100;
/// The longer side of a page in pixels: 200 dpi for letter paper.
const SCAN_PIXELS: u16 = 2200;
const PAGE_POINTS: f64 = 792.0;

pub async fn read(pdf: &[u8], page_count: usize) -> Result<Reading> {
    let at_once = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    let jobs: Vec<_> = (1..=page_count.min(MAX_PAGES)).map(|number| recognise(pdf, number)).collect();
    let pages: Vec<Page> = stream::iter(jobs).buffered(at_once).try_collect().await?;
    let mut reading = blocking(move || Reading::of(&pages, "", "")).await;
    let mut warning = "Read by OCR, so check numbers against the page.".to_owned();
    if page_count > MAX_PAGES {
        warning += &format!(" Only the first {MAX_PAGES} pages were read; attach the rest as a file of its own.");
    }
    reading.pages.resize(page_count, String::new());
    // One misread character would name another person or paper.
    (reading.record.authors, reading.record.doi, reading.record.arxiv_id) = (Vec::new(), None, None);
    (reading.record.volume, reading.record.page_range) = (None, None);
    Ok(Reading { ocr: true, warning: Some(warning), ..reading })
}

async fn recognise(pdf: &[u8], number: usize) -> Result<Page> {
    let mut command = tool("tesseract").context("tesseract is not installed (its package is tesseract-ocr)")?;
    // Its own threads only slow it down when pages run side by side.
    command.args(["stdin", "stdout", "--dpi", "200", "-c", "tessedit_do_invert=0", "tsv"]).env("OMP_THREAD_LIMIT", "1");
    let picture = picture::request(pdf, number, SCAN_PIXELS).await?;
    let table = output(&mut command, &picture).await.map_err(|error| anyhow!("tesseract {error} on page {number}"))?;
    Ok(parse(&String::from_utf8_lossy(&table)))
}

/// Tesseract's table has a row for the page (level 1), each line (4) and each word (5), with boxes in pixels.
fn parse(table: &str) -> Page {
    let mut page = Page { lines: Vec::new(), height: PAGE_POINTS };
    let mut scale = 1.0;
    for row in table.lines() {
        let cells: Vec<&str> = row.split('\t').collect();
        let [level, _, _, _, _, _, left, top, width, height, _, word] = cells[..] else { continue };
        let [left, top, width, height] = [left, top, width, height].map(|cell| cell.parse::<f64>().unwrap_or(0.0));
        match level {
            "1" => scale = PAGE_POINTS / height.max(1.0),
            "4" => {
                let [left, right, y, size] = [left, left + width, top + height, height.max(1.0)].map(|at| at * scale);
                page.lines.push(Line { left, right, y, size, ..Line::default() });
            }
            "5" => {
                if let Some(line) = page.lines.last_mut() {
                    line.text = format!("{} {word}", line.text).trim().to_owned();
                }
            }
            _ => {}
        }
    }
    page.lines.retain(|line| !line.text.is_empty());
    // A line's height depends on its letters, so heights that are nearly equal mean one font size.
    let body = body_size(page.lines.iter());
    let mut previous = body;
    for line in &mut page.lines {
        let size = line.size;
        line.size = [body, previous].into_iter().find(|known| (0.7..1.3).contains(&(size / known))).unwrap_or(size);
        line.spaced = line.text.clone();
        previous = line.size;
    }
    page
}
