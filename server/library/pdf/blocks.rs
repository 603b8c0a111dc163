//! Groups the lines of a first page into blocks that could be a title, and tells them from banners and bylines.

use super::{
    glyphs::UNKNOWN,
    lines::{Line, Page},
};
use crate::{
    library::{identity::letters, names::names_in},
    text::{has_word, one_line, pattern},
};

pub struct Block<'a> {
    pub lines: Vec<&'a Line>,
    pub last: &'a Line,
}

/// Lines of one size that stand closely under each other.
pub fn blocks(page: &Page) -> Vec<Block<'_>> {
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
    with_subtitles(blocks)
}

/// Joins a smaller "Part II" to the title above it, and likewise whatever follows a title's colon.
fn with_subtitles(blocks: Vec<Block<'_>>) -> Vec<Block<'_>> {
    let part =
        pattern!(r"^(?:(?i:part|paper)\s+(?:[IVX]{1,4}|[0-9]|[A-D])\b|(?:II|III|IV|VI{0,3}|I)\.\s+\p{Lu}\p{Ll})");
    let mut joined: Vec<Block> = Vec::new();
    for block in blocks {
        let first = block.lines[0];
        let continues = |above: &&mut Block| {
            let last = above.last;
            let is_near = (0.5..2.6).contains(&((first.y - last.y) / last.size))
                && first.left < last.right
                && first.right > last.left;
            let is_part = part.is_match(&first.text) && !first.text.contains("Introduction") && !is_byline(first);
            let is_subtitle =
                last.text.ends_with(':') && last.text.contains(' ') && names_in(&[&first.spaced]).is_none();
            is_near && (0.6..1.0).contains(&(first.size / last.size)) && (is_part || is_subtitle)
        };
        match joined.last_mut().filter(continues) {
            Some(above) => {
                above.lines.extend(block.lines);
                above.last = block.last;
            }
            None => joined.push(block),
        }
    }
    joined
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
        let unfinished = || {
            pattern!(r"(?i)([-:,]|\b(of|for|and|the|in|on|an?|to|with|from|by|using|via|between|under|at))$")
                .is_match(&last.text)
        };
        near && line.left < last.right
            && line.right > left
            && (unfinished() || !(is_furniture(&line.text) || is_byline(line)))
    }

    /// Its text up to a line of names, for a byline that is set like the title.
    pub fn text_before_names(&self, page: &Page) -> Option<String> {
        // Two capitalised words alone are as likely the end of the title.
        let is_names = |line: &&Line| names_in(&[&line.spaced]).is_some_and(|names| names.len() > 1);
        let lines = self.lines[..self.lines.iter().skip(1).position(is_names)? + 1].to_vec();
        Some(Block { last: lines.last()?, lines }.text(page))
    }

    pub fn text(&self, page: &Page) -> String {
        let mut text = String::new();
        for line in &self.lines {
            if is_broken_word(&text, &line.text, page) {
                text.pop();
            } else if !text.ends_with(['-', '–', '—', '/']) || text.ends_with(" -") || text.ends_with(" –") {
                text.push(' ');
            }
            text.push_str(&line.text);
        }
        let unmarked = text.get(..text.len() - self.last.raised_tail).unwrap_or(&text);
        let series = pattern!(
            r"(?i)^title:\s*|^.{0,80}\b(?:memo(?:randum)?|report|note|working paper)\s+(?:no\.\s*)?[0-9]+\s*(?:--|[:—–])\s*"
        );
        one_line(series.replace(unmarked, "").trim_end_matches(['*', '∗', '†', '‡', '⋆', '☆', '✩', '★', UNKNOWN, ' ']))
    }
}

/// Whether the hyphen between two lines only breaks a word that the page has whole elsewhere.
fn is_broken_word(before: &str, after: &str, page: &Page) -> bool {
    let Some(start) = before.strip_suffix('-').and_then(|rest| rest.rsplit(' ').next()) else { return false };
    let word = format!("{start}{}", after.split(|c: char| !c.is_lowercase()).next().unwrap_or_default());
    word.len() > start.len() && page.upright().any(|line| has_word(&line.text, &word))
}

/// Names with initials or marks; capitalised words alone may as well be the end of a title.
pub fn is_byline(line: &Line) -> bool {
    pattern!(r"\b\p{Lu}\.|,.*,|^[Bb]y ").is_match(&line.text) && names_in(&[&line.spaced]).is_some()
}

/// Labels, banners, stamps, addresses and the fields of cover sheets.
pub fn is_furniture(text: &str) -> bool {
    let label = pattern!(
        r"(?x)^((original|research|review|regular|full|length|short|brief|invited|technical|scientific|rapid|case
        |special|feature|open|access|article|paper|communication|report|letter|note|preprint|editorial|perspective
        |accepted|author|manuscript|nih|hhs|public|methodology|contribution|investigation|issue)s?)+$
        |^[0-9]?(abstract|summary|i?introduction|(tableof)?contents|references|keywords|articleinfo)$
        |^(sciencedirect|elsevier|journalpreproofs?|articleinpress|[a-z]*openaccessarticles)$"
    );
    let banner = pattern!(
        r"(?xi)https?:|www\.|\S@\S+\.\S|©|\barxiv:|\bdoi(:|\.org|\ 10\.)|\bissn\b|\bvol(\.|ume)\ ?[0-9]+\b|\bpp\.\ ?[0-9]
        |\b[0-9]+\ ?\((19|20)[0-9]{2}\)|^(?-i:[A-Z]{2,8})[\ -]?[0-9]{2,4}-[0-9x]{3,6}$|^(ieee|acm)\ .*(conference|symposium)
        |^(in\ )?(the\ )?([a-z]+\ ){0,2}(j?ournal\ of|proceedings\ of|transactions\ on)\b
        |^(author\(s\)|authors?|(?-i:Source|SOURCE)|published\ by|citation|reviewed\ work\(s\)|key\ ?words)\ ?:
        |^(contents\ lists|available\ online|downloaded\ (from|by)|to\ cite\ this|see\ discussions|copyright\ [0-9])
        |^this\ (article|content|paper)\ (was|is|has|downloaded)
        |^(research|technical)\ report\b.*[0-9]
        |^(department|faculty|school|university|institute)\ of\b"
    );
    label.is_match(&letters(text)) || is_companion(text) || banner.is_match(text)
}

/// The label above the title of a supplement, a comment or a retracted paper.
pub fn is_companion(text: &str) -> bool {
    let label = pattern!(
        r"(?xi)^((electronic\ )?(supplementary|supplemental|supporting)\ (online\ )?(information|materials?)(\ for)?
        |comments?\ on|reply\ to|(?-i:RETRACTED(\ ARTICLE)?)):?$"
    );
    label.is_match(text)
}
