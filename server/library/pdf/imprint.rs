//! Reads the authors, journal, year and identifiers from a first page. They end up in references, so doubt leaves them out.

use super::{
    journal,
    lines::{Line, Page},
    title::Title,
};
use crate::{
    library::{
        identity::{self, letters},
        names::{is_affiliation, names_in},
    },
    study::record::Record,
    text::pattern,
};

pub fn record(pages: &[Page], title: &Title, stated_authors: &str) -> Record {
    let mut record = Record { title: title.readings.first().cloned().unwrap_or_default(), ..Record::default() };
    let Some(page) = pages.get(title.place.map_or(0, |(index, _)| index)) else { return record };
    let printed = title.place.and_then(|(_, y)| authors_below(page, y)).unwrap_or_default();
    let text: String = page.upright().map(|line| letters(&line.text)).collect();
    // A single name in the metadata is often only the first author, or the typist.
    let stated = names_in(&[stated_authors]).filter(|names| names.len() > printed.len().max(1));
    record.authors = stated.filter(|names| names.iter().all(|name| text.contains(&letters(name)))).unwrap_or(printed);
    let stamp = pattern!(r"^arXiv:(\S+) +\[[A-Za-z.-]+\].* ((?:19|20)\d\d)$");
    let stamp = page.lines.iter().find_map(|line| stamp.captures(&line.text));
    record.arxiv_id = stamp.as_ref().and_then(|stamp| identity::arxiv_id(&stamp[1]));
    record.doi = doi(page);
    record.year = year(page).or_else(|| identity::year(&stamp?[2]));
    if let Some(cited) = journal::find(page).or_else(|| journal::find(pages.first()?)) {
        (record.venue, record.volume, record.page_range) = (Some(cited.venue), cited.volume, cited.pages);
        record.year = Some(cited.year);
    }
    record
}

fn authors_below(page: &Page, title_y: f64) -> Option<Vec<String>> {
    let mut lines: Vec<&Line> = page.upright().filter(|line| line.y > title_y + 3.0 && line.text.len() > 3).collect();
    lines.sort_by(|a, b| (a.y / 3.0).round().total_cmp(&(b.y / 3.0).round()).then(a.left.total_cmp(&b.left)));
    let body = pattern!(r"(?i)^(a ?b ?s ?t ?r ?a ?c ?t|summary|([1i]\.? )?introduction|a ?r ?t ?i ?c ?l ?e)");
    lines.truncate(lines.iter().position(|line| body.is_match(&line.text)).unwrap_or(40));
    let first = *lines.first()?;
    let alike = |line: &Line| (0.96..1.04).contains(&(line.size / first.size)) || (line.y - first.y).abs() < 3.0;
    let lines: Vec<&Line> = lines.into_iter().filter(|line| alike(line)).collect();
    let mut byline: Vec<&str> = Vec::new();
    let mut previous = first;
    for (index, line) in lines.iter().copied().enumerate() {
        let step = (line.y - previous.y) / first.size;
        if is_affiliation(&line.spaced) || step > 7.0 || (step > 2.4 && names_in(&[&line.spaced]).is_none()) {
            // What follows may be more authors or a town.
            if lines[index..].iter().any(|later| names_in(&[&later.spaced]).is_some()) {
                return None;
            }
            break;
        }
        byline.push(&line.spaced);
        previous = line;
    }
    // A list that breaks off would pass for the whole.
    let last = byline.last()?.trim_end();
    if last.ends_with(" and") || last.ends_with(',') { None } else { names_in(&byline) }
}

/// A paper's own DOI stands in a margin or on a line of its own. Those of other works stand inside sentences.
fn doi(page: &Page) -> Option<String> {
    let mut found: Vec<(u8, String)> = Vec::new();
    let labelled = pattern!(r"(?i)(?:doi|digital object identifier)(?:\.org/|[: ]*)(10\.\d{4,9}/\S+)");
    for line in page.upright().filter(|line| !line.text.starts_with('[')) {
        let Some(text) = labelled.captures(&line.text).map(|found| found[1].to_owned()) else { continue };
        let broken_off = text.ends_with(['.', '/', '-']) && line.text.ends_with(&text);
        let placeholder = pattern!(r"(?i)xxx|nnn|/\D*$|/[0.]+$|1122445\.1122456").is_match(&text);
        let in_margin = !(0.13..0.88).contains(&(line.y / page.height));
        let alone = pattern!(r"(?i)^(as published )?(doi|digital object|https?://(dx\.)?doi)").is_match(&line.text);
        if (in_margin || alone) && !broken_off && !placeholder {
            found.extend(identity::doi(&text).map(|doi| (2 * u8::from(in_margin) + u8::from(alone), doi)));
        }
    }
    let (rank, best) = found.iter().max()?;
    found.iter().all(|(other, doi)| other < rank || doi == best).then(|| best.clone())
}

fn year(page: &Page) -> Option<i32> {
    let citation =
        pattern!(r"(?i)\(((?:19|20)\d\d)\)|\bvol(?:\.|ume).*\b((?:19|20)\d\d)\b|\b((?:19|20)\d\d)(?:; ?\d+[:(]|, vol)");
    let published = pattern!(r"(?i)\bpublished(?: online)?:? (?:\d+ )?[a-z]+\.? (?:\d+, )?((?:19|20)\d\d)\b");
    let copyright = pattern!(r"(?i)(?:©|\bcopyright) ?(?:the author\(s\) )?((?:19|20)\d\d)\b");
    let date =
        pattern!(r"^(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? (?:\d\d?, )?(\d{4})$");
    [(citation, 0.1), (published, 1.0), (copyright, 1.0), (date, 0.6)].into_iter().find_map(|(pattern, depth)| {
        let mut lines = page.upright().filter(|line| line.y < depth * page.height);
        identity::year(lines.find_map(|line| pattern.captures(&line.text))?.iter().skip(1).flatten().next()?.as_str())
    })
}

#[cfg(test)]
mod tests {
    use super::{super::lines::page, *};

    #[test]
    fn only_the_papers_own_details_are_taken() {
        let pages = [page(&[
            (40.0, 8.0, "Thermal Test Letters 12 (2020) 1-9"),
            (190.0, 11.0, "Ada B. Stone and Bo Li"),
            (202.0, 11.0, "Example University"),
            (400.0, 10.0, "as shown before (1999), doi:10.5555/other.1 and elsewhere"),
            (760.0, 8.0, "https://doi.org/10.5555/Own.2"),
        ])];
        let found = record(&pages, &Title { readings: vec!["A slab".into()], place: Some((0, 160.0)) }, "typist");
        assert_eq!(found.authors, ["Ada B. Stone", "Bo Li"]);
        assert_eq!((found.year, found.doi.as_deref()), (Some(2020), Some("10.5555/own.2")));
    }
}
