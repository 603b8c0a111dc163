//! Finds the title among the banners, labels and stamps of a first page.

use super::{
    blocks::{blocks, is_byline, is_companion, is_furniture},
    glyphs::UNKNOWN,
    lines::{Line, Page, body_size},
};
use crate::{
    library::{
        identity::{is_notice, letters, shared_words},
        names::names_in,
    },
    text::pattern,
};

/// A first page with less text than this may be a cover sheet.
const COVER_BYTES: usize = 1500;

#[derive(Default)]
pub struct Title {
    /// The likeliest title first, then what else is set like one.
    pub readings: Vec<String>,
    /// The index of its page and the baseline of its last line, when the layout gave it.
    pub place: Option<(usize, f64)>,
}

struct Candidate {
    text: String,
    without_names: Option<String>,
    score: f64,
    /// Set larger than the body text.
    prominent: bool,
    above_byline: bool,
    size: f64,
    /// The baseline of its first line.
    top: f64,
    place: (usize, f64),
}

/// `stated` is the title in the file's metadata, which is as often a file name or a journal.
pub fn find(pages: &[Page], stated: &str) -> Title {
    // Archives add the journal or the meeting after a dash.
    let stated = &*pattern!(r" - [^-]*\b(?:Conference|Proceedings|Symposium|Journal|Transactions|IEEE)\b.*$")
        .replace(stated, "");
    let body = body_size(pages.iter().take(3).flat_map(Page::upright));
    let mut found = pages.iter().take(3).enumerate().map(|(index, page)| candidates(index, page, body));
    let mut candidates = found.find(|found| !found.is_empty()).unwrap_or_default();
    let is_cover = |page: &Page| page.upright().map(|line| line.text.len()).sum::<usize>() < COVER_BYTES;
    let behind_cover =
        found.next().filter(|_| pages.first().is_some_and(is_cover)).and_then(|next| next.into_iter().next());
    let behind_cover = behind_cover.filter(|next| next.prominent && next.above_byline).map(|next| next.text);
    pass_over_banner(&mut candidates);
    let best = candidates.first();
    let is_rival = |rival: &&Candidate| {
        (rival.prominent && rival.above_byline) || best.is_some_and(|best| rival.score > 0.75 * best.score)
    };
    let rivals = candidates.iter().take(3).filter(is_rival);
    // A paper may print no title at all, and a stray sentence must not end up in a list of references.
    let is_prose = best.is_some_and(|best| !best.prominent && !best.above_byline && reads_as_prose(&best.text));
    let rivals = rivals.filter(|_| !is_prose);
    let mut title = Title { readings: rivals.map(|rival| rival.text.clone()).collect(), place: best.map(|b| b.place) };
    if is_plausible(stated) && stated_is_better(stated, best, pages) {
        let key = letters(stated);
        title.place = candidates.iter().find(|found| key.ends_with(&letters(&found.text))).map(|found| found.place);
        title.readings.insert(0, stated.to_owned());
    }
    if let Some(whole) = best.and_then(|best| completed(best, &candidates, stated)) {
        title.readings.insert(0, whole);
    }
    // A part of the title is not another reading of it: the whole may go on with "Part II".
    let whole = title.readings.first().map(|first| letters(first)).unwrap_or_default();
    if whole.is_empty() {
        return Title::default();
    }
    let others = title.readings.split_off(1).into_iter().chain(behind_cover);
    title.readings.extend(others.filter(|other| !whole.contains(&letters(other))));
    title.readings.extend(best.into_iter().flat_map(|best| regroupings(best, &candidates)));
    if let Some(label) = pages.first().and_then(|page| notice_label(page, best))
        && let Some(first) = title.readings.first_mut().filter(|first| !is_notice(first))
    {
        let joint = if pattern!(r"(?i) (for|on|to)$").is_match(label) { " " } else { ": " };
        *first = format!("{}{joint}{first}", label.trim_end_matches(':'));
    }
    title
}

/// The title with the block above or below it, as where a subtitle is set smaller, and without a byline.
fn regroupings(best: &Candidate, all: &[Candidate]) -> Vec<String> {
    let follows =
        |upper: &Candidate, lower: &Candidate| (0.5..3.5).contains(&((lower.top - upper.place.1) / best.size));
    let pairs =
        all.iter().flat_map(|other| [(best, other), (other, best)]).filter(|(upper, lower)| follows(upper, lower));
    pairs.map(|(upper, lower)| format!("{} {}", upper.text, lower.text)).chain(best.without_names.clone()).collect()
}

/// A title of a word or two with its neighbour, if the stated title shows that they belong together.
fn completed(best: &Candidate, all: &[Candidate], stated: &str) -> Option<String> {
    let is_part = best.text.split(' ').count() <= 3 && shared_words(&best.text, stated) > 0.99;
    let lacks_words = is_plausible(stated) && shared_words(stated, &best.text) < 0.99;
    regroupings(best, all).into_iter().find(|whole| is_part && lacks_words && shared_words(stated, whole) > 0.99)
}

/// One of several names that stand side by side.
fn is_an_author(text: &str, first: &Line, page: &Page) -> bool {
    let is_beside = |line: &&Line| (line.y - first.y).abs() < 2.0 && !std::ptr::eq(*line, first);
    let is_name = |text: &str| names_in(&[text]).is_some();
    is_name(text)
        && page.upright().filter(is_beside).any(|line| (line.size - first.size).abs() < 0.5 && is_name(&line.text))
}

/// A few large words far above a title that has a byline are the name of a journal or an archive.
fn pass_over_banner(candidates: &mut [Candidate]) {
    let Some(best) = candidates.first().filter(|best| !best.above_byline && best.text.split(' ').count() <= 5) else {
        return;
    };
    let is_title = |other: &Candidate| {
        let is_apart = other.top - best.place.1 > 2.5 * best.size;
        other.prominent
            && other.above_byline
            && is_apart
            && other.text.split(' ').count() >= 4
            && names_in(&[&other.text]).is_none()
    };
    if let Some(place) = candidates.iter().position(is_title) {
        candidates[..=place].rotate_right(1);
    }
}

/// An erratum or a supplement bears the title of its paper, under a label.
fn notice_label<'a>(page: &'a Page, title: Option<&Candidate>) -> Option<&'a str> {
    let erratum =
        pattern!(r"(?i)^(erratum|errata|corrigendum|(author |publisher )?correction|retraction( not(ic)?e)?)$");
    // Journals also print "Supporting Information" as a link, but below the title.
    let is_above = |line: &Line| title.is_some_and(|title| line.y < title.top);
    let is_label = |line: &&Line| {
        (line.y < 0.3 * page.height && erratum.is_match(&line.text)) || (is_above(line) && is_companion(&line.text))
    };
    page.upright().find(is_label).map(|line| line.text.as_str())
}

fn reads_as_prose(text: &str) -> bool {
    text.split(' ').count() > 20 && (text.starts_with(char::is_lowercase) || pattern!(r"\p{Ll}{2}\. ").is_match(text))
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
        let everywhere: String = pages.iter().take(3).map(text_of).collect();
        return words >= 5 && shared_words(stated, &everywhere) >= 0.7 && shared_words(stated, &best.text) < 0.3;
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
    // A cover sheet may be set smaller than the paper behind it.
    let smallest = 0.85 * body.min(body_size(page.upright()));
    for block in blocks(page) {
        let (first, text) = (block.lines[0], block.text(page));
        let (words, alphabetic) = (text.split(' ').count(), text.chars().filter(|c| c.is_alphabetic()).count());
        let prominent = first.size > 1.12 * body;
        let wordy = alphabetic >= 6 && alphabetic * 5 >= text.chars().count() * 3;
        if !wordy || text.len() > 330 || first.size < smallest || first.y > 0.7 * page.height {
            continue;
        }
        if text.contains('。') || is_an_author(&text, first, page) {
            continue;
        }
        let mut below = page.upright().filter(|line| (0.5..5.0).contains(&((line.y - block.last.y) / first.size)));
        let masthead = below.clone().any(|line| line.text.to_lowercase().starts_with("journal homepage"));
        let is_numbered = pattern!(r"^(\d|[IVX]{1,3})\.? ").is_match(&text);
        if is_numbered && (index > 0 || body_starts.is_some_and(|y| first.y > y)) {
            continue;
        }
        let above_byline = below.any(|line| line.text.starts_with("Author") || names_in(&[&line.spaced]).is_some());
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
            (above_byline, 1.2),
        ];
        let weight: f64 = signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).product();
        let score = first.size * weight * (1.0 - 0.4 * first.y / page.height);
        found.push(Candidate {
            text,
            without_names: block.text_before_names(page),
            score,
            prominent,
            above_byline,
            size: first.size,
            top: first.y,
            place: (index, block.last.y),
        });
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found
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
    fn a_part_or_a_supplement_is_not_the_paper_of_that_title() {
        let main = (160.0, 16.0, "Transfer in a grey slab");
        assert_eq!(
            title(&[main, (182.0, 13.0, "Part II: Experiments")], ""),
            "Transfer in a grey slab Part II: Experiments"
        );
        assert_eq!(
            title(&[(120.0, 18.0, "Supporting Information"), main], ""),
            "Supporting Information: Transfer in a grey slab"
        );
        assert_eq!(title(&[main, (220.0, 9.0, "Supporting Information")], ""), "Transfer in a grey slab");
    }

    #[test]
    fn the_title_above_the_byline_wins_over_a_larger_name() {
        let rows = [
            (60.0, 26.0, "Thermal Test Letters"),
            (200.0, 14.0, "A finite volume 3D solver"),
            (225.0, 10.0, "Ada Stone and Bo Li"),
        ];
        assert_eq!(title(&rows, ""), "A finite volume 3D solver");
    }

    #[test]
    fn a_request_can_find_a_title_with_its_subtitle_or_without_its_byline() {
        let readings = |rows: &[(f64, f64, &str)]| find(&[page(&[rows, &[(400.0, 10.0, BODY)]].concat())], "").readings;
        let main = (160.0, 18.0, "Transfer in a grey slab");
        assert!(
            readings(&[main, (190.0, 12.0, "An exact solution")]).contains(&format!("{} An exact solution", main.2))
        );
        assert!(readings(&[main, (182.0, 18.0, "Ada Stone and Bo Li")]).contains(&main.2.to_owned()));
        assert!(!readings(&[main, (182.0, 18.0, "Part Two")]).contains(&main.2.to_owned()));
    }

    #[test]
    fn a_page_of_prose_has_no_title() {
        let rows = [(100.0, 10.0, BODY), (112.0, 10.0, BODY)];
        assert!(find(&[page(&rows)], "").readings.is_empty());
    }

    #[test]
    fn an_erratum_is_not_its_paper() {
        let rows = [(100.0, 11.0, "Erratum"), (160.0, 16.0, "Transfer in a grey slab")];
        assert_eq!(title(&rows, "Transfer in a grey slab"), "Erratum: Transfer in a grey slab");
    }
}
