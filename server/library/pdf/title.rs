//! Finds the title among the banners, labels and stamps of a first page.

use super::{
    glyphs::UNKNOWN,
    lines::{Line, Page, body_size},
};
use crate::{
    library::{
        identity::{is_notice, letters, shared_words},
        names::names_in,
    },
    text::{one_line, pattern},
};

#[derive(Default)]
pub struct Title {
    /// The likeliest title first, then what else is set like one.
    pub readings: Vec<String>,
    /// The index of its page and the baseline of its last line, when the layout gave it.
    pub place: Option<(usize, f64)>,
}

struct Block<'a> {
    lines: Vec<&'a Line>,
    last: &'a Line,
}

struct Candidate {
    text: String,
    score: f64,
    /// Set larger than the body text.
    prominent: bool,
    place: (usize, f64),
}

/// `stated` is the title in the file's metadata, which is as often a file name or a journal.
pub fn find(pages: &[Page], stated: &str) -> Title {
    let body = body_size(pages.iter().take(3).flat_map(Page::upright));
    let mut found = pages.iter().take(3).enumerate().map(|(index, page)| candidates(index, page, body));
    let candidates = found.find(|found| !found.is_empty()).unwrap_or_default();
    let best = candidates.first();
    let rivals = candidates.iter().take(3).filter(|rival| best.is_some_and(|best| rival.score > 0.75 * best.score));
    let mut title = Title { readings: rivals.map(|rival| rival.text.clone()).collect(), place: best.map(|b| b.place) };
    if is_plausible(stated) && stated_is_better(stated, best, pages) {
        let key = letters(stated);
        title.place = candidates.iter().find(|found| key.ends_with(&letters(&found.text))).map(|found| found.place);
        title.readings.insert(0, stated.to_owned());
    }
    // An erratum often bears the title of the paper that it corrects, under a label.
    let label = pattern!(r"(?i)^(erratum|errata|corrigendum|(author |publisher )?correction|retraction( not(ic)?e)?)$");
    let mut top =
        pages.first().into_iter().flat_map(|page| page.upright().filter(move |line| line.y < 0.3 * page.height));
    if let Some(line) = top.find(|line| label.is_match(&line.text))
        && let Some(first) = title.readings.first_mut().filter(|first| !is_notice(first))
    {
        *first = format!("{}: {first}", line.text);
    }
    title
}

fn is_plausible(stated: &str) -> bool {
    let file_name =
        pattern!(r"(?i)\.(docx?|dvi|tex|pdf|e?ps|qxd|indd|rtf|fm)\b|^microsoft |^untitled|^tex output|_|\d\.\.\d");
    stated.contains(' ') && letters(stated).len() >= 12 && !file_name.is_match(stated) && !is_furniture(stated)
}

fn stated_is_better(stated: &str, best: Option<&Candidate>, pages: &[Page]) -> bool {
    let Some(best) = best else { return true };
    let text_of = |page: &Page| page.upright().map(|line| format!("{} ", line.text)).collect::<String>();
    let front = pages.get(best.place.0).map(text_of).unwrap_or_default();
    let (key, best_key, words) = (letters(stated), letters(&best.text), stated.split(' ').count());
    if key == best_key {
        return !best.text.contains(char::is_lowercase);
    }
    if best.text.contains(UNKNOWN) && strsim::normalized_levenshtein(&key, &best_key) > 0.85 {
        return true;
    }
    if !letters(&front).contains(&key) {
        // A scan's text layer can lack the title altogether.
        return words >= 5 && shared_words(stated, &front) >= 0.7 && shared_words(stated, &best.text) < 0.3;
    }
    if best_key.contains(&key) {
        return !best.prominent;
    }
    key.contains(&best_key) || (words >= 4 && !pages.first().is_some_and(|page| names_a_journal(stated, page)))
}

fn candidates(index: usize, page: &Page, body: f64) -> Vec<Candidate> {
    let mut found = Vec::new();
    let opens_body = |line: &&Line| pattern!(r"^[0-9i]?(abstract|introduction)$").is_match(&letters(&line.text));
    let body_starts = page.upright().filter(opens_body).map(|line| line.y).reduce(f64::min);
    for block in blocks(page) {
        let (first, text) = (block.lines[0], block.text());
        let (words, alphabetic) = (text.split(' ').count(), text.chars().filter(|c| c.is_alphabetic()).count());
        let prominent = first.size > 1.12 * body;
        let wordy = alphabetic >= 6 && alphabetic * 5 >= text.chars().count() * 3;
        if !wordy || text.len() > 330 || first.size < 0.85 * body || first.y > 0.7 * page.height {
            continue;
        }
        let mut below = page.upright().filter(|line| (0.5..5.0).contains(&((line.y - block.last.y) / first.size)));
        let masthead = below.clone().any(|line| line.text.to_lowercase().starts_with("journal homepage"));
        let is_numbered = pattern!(r"^(\d|[IVX]{1,3})\.? ").is_match(&text);
        if is_numbered && (index > 0 || body_starts.is_some_and(|y| first.y > y)) {
            continue;
        }
        let signs = [
            (masthead && words <= 10 && first.y < 0.2 * page.height, 0.3),
            (names_a_journal(&text, page), 0.4),
            (words == 1, 0.6),
            (words <= 2, 0.75),
            (is_byline(first), 0.7),
            (text.starts_with(char::is_lowercase), 0.8),
            (!prominent && text.ends_with(['.', ',']), 0.7),
            (is_numbered, 0.75),
            (body_starts.is_some_and(|y| first.y > y), 0.7),
            (below.any(|line| line.text.starts_with("Author") || names_in(&[&line.spaced]).is_some()), 1.2),
        ];
        let weight: f64 = signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).product();
        let score = first.size * weight * (1.0 - 0.4 * first.y / page.height);
        found.push(Candidate { text, score, prominent, place: (index, block.last.y) });
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found
}

/// Lines of one size that stand closely under each other.
fn blocks(page: &Page) -> Vec<Block<'_>> {
    let mut lines: Vec<&Line> = page.upright().take(2000).collect();
    lines.sort_by(|a, b| a.y.round().total_cmp(&b.y.round()).then(a.left.total_cmp(&b.left)));
    let mut blocks: Vec<Block> = Vec::new();
    for line in lines {
        match blocks.iter_mut().rev().take(8).find(|block| block.takes(line)) {
            Some(block) => {
                block.lines.push(line);
                block.last = line;
            }
            None if is_furniture(&line.text) => {}
            None => blocks.push(Block { lines: vec![line], last: line }),
        }
    }
    blocks
}

impl Block<'_> {
    fn takes(&self, line: &Line) -> bool {
        let (last, step) = (self.last, line.y - self.last.y);
        if !(0.92..1.09).contains(&(line.size / last.size)) {
            return false;
        }
        if step.abs() < 0.3 * last.size {
            return (-1.0..1.0).contains(&((line.left - last.right) / last.size));
        }
        let usual_step = self.lines.windows(2).map(|pair| pair[1].y - pair[0].y).find(|step| *step > 0.5 * last.size);
        let left = self.lines.iter().map(|line| line.left).fold(last.left, f64::min);
        let near = step < usual_step.map_or(2.2 * last.size, |usual| 1.3 * usual);
        let unfinished = || pattern!(r"(?i)([-:,]|\b(of|for|and|the|in|on|an?|to|with|from|by))$").is_match(&last.text);
        near && line.left < last.right
            && line.right > left
            && (unfinished() || !(is_furniture(&line.text) || is_byline(line)))
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for line in &self.lines {
            if !text.ends_with(['-', '–', '—', '/']) || text.ends_with(" -") || text.ends_with(" –") {
                text.push(' ');
            }
            text.push_str(&line.text);
        }
        let unmarked = text.get(..text.len() - self.last.raised_tail).unwrap_or(&text);
        let series = pattern!(
            r"(?i)^.{0,80}\b(?:memo(?:randum)?|report|note|working paper)\s+(?:no\.\s*)?[0-9]+\s*(?:--|[:—–])\s*"
        );
        one_line(series.replace(unmarked, "").trim_end_matches(['*', '∗', '†', '‡', '⋆', '☆', '✩', '★', UNKNOWN, ' ']))
    }
}

/// Names with initials or marks; capitalised words alone may as well be the end of a title.
fn is_byline(line: &Line) -> bool {
    pattern!(r"\b\p{Lu}\.|,.*,|^[Bb]y ").is_match(&line.text) && names_in(&[&line.spaced]).is_some()
}

/// Labels, banners, stamps, addresses and the fields of cover sheets.
fn is_furniture(text: &str) -> bool {
    let label = pattern!(
        r"(?x)^((original|research|review|regular|full|length|short|brief|invited|technical|scientific|rapid|case
        |special|feature|open|access|article|paper|communication|report|letter|note|preprint|editorial|perspective
        |accepted|author|manuscript|nih|hhs|public|methodology|contribution|investigation|issue)s?)+$
        |^[0-9]?(abstract|summary|i?introduction|(tableof)?contents|references|keywords|articleinfo)$
        |^(sciencedirect|elsevier)$"
    );
    let banner = pattern!(
        r"(?xi)https?:|www\.|\S@\S|©|\barxiv:|\bdoi\b|\bissn\b|\bvol(\.|ume)\ ?[0-9]|\bpp\.\ ?[0-9]
        |[0-9]\ ?\((19|20)[0-9]{2}\)|^(ieee|acm)\ .*(conference|symposium)
        |^(in\ )?(the\ )?([a-z]+\ ){0,2}(j?ournal\ of|proceedings\ of|transactions\ on)\b
        |^(author\(s\)|authors?|source|published\ by|citation|reviewed\ work\(s\)|key\ ?words)\ ?:
        |^(contents\ lists|available\ online|downloaded\ (from|by)|to\ cite\ this|see\ discussions|copyright\ [0-9])
        |^this\ (article|content|paper)\ (was|is|has|downloaded)
        |^(research|technical)\ report\b.*[0-9]
        |^(department|faculty|school|university|institute)\ of\b"
    );
    label.is_match(&letters(text)) || banner.is_match(text)
}

/// A journal's name comes again on the page, followed by a volume and a year.
fn names_a_journal(text: &str, page: &Page) -> bool {
    let key = letters(text);
    let cites_it = |line: &Line| {
        let rest = letters(&line.text).strip_prefix(&key).map(str::to_owned);
        rest.is_some_and(|rest| pattern!(r"^(vol(ume)?)?\d{3}").is_match(&rest))
    };
    key.len() < 70 && page.upright().filter(|line| pattern!(r"\b(19|20)\d\d\b").is_match(&line.text)).any(cites_it)
}

#[cfg(test)]
mod tests {
    use super::{super::lines::page, *};

    const BODY: &str =
        "The slab is grey and its walls are black, so that the flux depends on the optical thickness alone.";

    fn title(rows: &[(f64, f64, &str)], stated: &str) -> String {
        let body = (0..12).map(|row| (400.0 + 12.0 * f64::from(row), 10.0, BODY));
        let rows: Vec<_> = rows.iter().copied().chain(body).collect();
        find(&[page(&rows)], stated).readings.remove(0)
    }

    #[test]
    fn banners_and_labels_are_passed_over() {
        let rows = [
            (30.0, 7.0, "Thermal Test Letters 12 (2020) 1-9"),
            (80.0, 20.0, "Thermal Test Letters"),
            (140.0, 16.0, "Research Article"),
            (160.0, 16.0, "Radiative transfer in a non-"),
            (180.0, 16.0, "grey slab*"),
        ];
        assert_eq!(title(&rows, "Microsoft Word - draft.doc"), "Radiative transfer in a non-grey slab");
    }

    #[test]
    fn an_erratum_is_not_its_paper() {
        let rows = [(100.0, 11.0, "Erratum"), (160.0, 16.0, "Transfer in a grey slab")];
        assert_eq!(title(&rows, "Transfer in a grey slab"), "Erratum: Transfer in a grey slab");
    }
}
