//! When two records are one paper, and the usual spelling of identifiers.

use std::collections::HashSet;

use deunicode::deunicode;

use crate::{
    study::record::Record,
    text::{one_line, pattern},
};

const ARXIV_DOI: &str = "10.48550/arxiv.";
/// A title with fewer letters, such as "Introduction", is shared by many papers.
const DISTINCTIVE: usize = 20;
const MAX_OPEN_COPIES: usize = 8;

/// The DOI in a link or a citation, in lower case.
pub fn doi(text: &str) -> Option<String> {
    let text = text.to_lowercase().replace("%2f", "/").replace("\\_", "_");
    let mut doi = pattern!(r#"\b10\.\d{4,9}/[^\s"?{}]+"#).find(&text)?.as_str().trim_end_matches(['.', ',', ';']);
    for (open, close) in [('(', ')'), ('[', ']'), ('<', '>')] {
        if doi.matches(close).count() > doi.matches(open).count() {
            doi = doi.strip_suffix(close).unwrap_or(doi);
        }
    }
    doi.split('/').all(|part| part != "." && part != "..").then(|| doi.to_owned())
}

/// An arXiv ID without its version, from the bare ID, a link or arXiv's DOI.
pub fn arxiv_id(text: &str) -> Option<String> {
    let id = pattern!(
        r"(?i)(?:^|arxiv[:. ] ?|arxiv\.org/(?:abs|pdf)/)(\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?\b"
    );
    Some(id.captures(text.trim())?[1].to_owned())
}

pub fn year(text: &str) -> Option<i32> {
    pattern!(r"(?:^|\D)(1[5-9]\d\d|20\d\d)").captures(text)?[1].parse().ok()
}

/// One line without the tags and entities that providers leave in titles and abstracts.
pub fn plain(markup: &str) -> String {
    if !markup.contains(['<', '&']) {
        return one_line(markup);
    }
    let text = html_escape::decode_html_entities(markup);
    // Without their tags, the two parts of a power or a fraction would read as one number.
    let pair = pattern!(
        r"(?s)<(?:mml:)?m(sup|frac)>\s*(<(?:mml:)?m[ni]\b[^>]*>[^<]*<[^>]*>|<(?:mml:)?mrow>.*?</(?:mml:)?mrow>)(.*?)</(?:mml:)?m(?:sup|frac)>"
    );
    let text = pair.replace_all(&text, |found: &regex::Captures| {
        let [first, second] = [2, 3].map(|part| pattern!(r"<[^>]*>|\s").replace_all(&found[part], "").into_owned());
        if &found[1] == "sup" { format!("{first}<sup>{second}</sup>") } else { format!("{first}/{second}") }
    });
    let raised = pattern!(r"<(?:jats:)?sup>([^<]*)</(?:jats:)?sup>");
    let text = raised.replace_all(&text, |found: &regex::Captures| -> String {
        found[1].chars().map(super::pdf::superscript).collect()
    });
    let text =
        pattern!(r"(?is)<jats:title>.*?</jats:title>|</?(jats:)?(p|sec|br|div|h\d) ?/?>").replace_all(&text, " ");
    // Only known tags go, so that "T<300 K and p>1 bar" stays whole.
    let tags = pattern!(
        r#"(?i)</?(\w+:[\w-]+|i|b|u|a|p|em|strong|su[bp]|inf|scp?|span|italic|bold|tt)(\s+[\w:-]+="[^"]*")*\s*/?>"#
    );
    one_line(&tags.replace_all(&text, ""))
}

/// Brings a record from any origin into the usual form.
pub fn tidy(mut record: Record) -> Record {
    let cleaned = |field: Option<String>| field.map(|text| plain(&text)).filter(|text| !text.is_empty());
    record.title = plain(&record.title);
    record.retracted |= pattern!(r"^(RETRACTED( ARTICLE)?|Retracted( Article)?):").is_match(&record.title);
    record.authors = record.authors.iter().map(|name| plain(name)).filter(|name| !name.is_empty()).collect();
    record.arxiv_id =
        record.arxiv_id.as_deref().and_then(arxiv_id).or_else(|| record.doi.as_deref().and_then(arxiv_id));
    // arXiv's own DOI says no more than the ID, and would hide the journal's.
    record.doi = record.doi.as_deref().and_then(doi).filter(|doi| !doi.starts_with(ARXIV_DOI));
    (record.venue, record.volume) = (cleaned(record.venue.take()), cleaned(record.volume.take()));
    record.abstract_text = cleaned(record.abstract_text.take());
    record.page_range =
        cleaned(record.page_range.take()).map(|pages| pattern!(" ?[-–]+ ?").replace(&pages, "-").into());
    let on_arxiv = record.arxiv_id.as_deref().map(arxiv_pdf);
    record.pdf_url = record.pdf_url.take().filter(|url| url.starts_with("http")).or(on_arxiv);
    record.pmcid = record.pmcid.as_deref().and_then(pmcid);
    let copies = std::mem::take(&mut record.open_copies);
    add_open_copies(&mut record, copies);
    record
}

/// The address that follows from an arXiv ID, whether or not a provider gave it.
pub fn arxiv_pdf(id: &str) -> String {
    format!("https://arxiv.org/pdf/{id}")
}

/// Semantic Scholar gives the digits alone.
fn pmcid(text: &str) -> Option<String> {
    let found = pattern!(r"(?i)^(?:pmc)?([0-9]{1,12})$").captures(text.trim())?;
    Some(format!("PMC{}", &found[1]))
}

/// Keeps only the addresses that the record does not imply already.
fn add_open_copies(record: &mut Record, copies: Vec<String>) {
    let on_arxiv = record.arxiv_id.as_deref().map(arxiv_pdf);
    for url in copies {
        let is_known = record.pdf_url.as_ref() == Some(&url)
            || on_arxiv.as_ref() == Some(&url)
            || record.open_copies.contains(&url);
        if url.starts_with("http") && !is_known && record.open_copies.len() < MAX_OPEN_COPIES {
            record.open_copies.push(url);
        }
    }
}

/// Only the letters and digits, as lower-case ASCII.
pub fn letters(text: &str) -> String {
    let kept: String = text.chars().filter(|c| c.is_alphanumeric()).collect();
    deunicode(&kept).chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && !('\u{300}'..='\u{36f}').contains(&c))
        .map(letters)
        .filter(|w| !w.is_empty())
}

/// Equal for titles that differ in case, punctuation, accents or British spelling. One other letter is another
/// paper: absorption is not adsorption.
pub fn title_key(title: &str) -> String {
    let title = pattern!(r"(?i)^\s*(retracted( article)?:\s*)?((the|an?)\s)?").replace(title, "").replace('&', " and ");
    let title = pattern!(r"([0-9])[.,·]([0-9])").replace_all(&title, "${1}dot$2");
    let key: String = words(&title).map(|word| numeral(&word).map_or(word, |number| number.to_string())).collect();
    let spellings = [("our", "or"), ("z", "s"), ("ll", "l"), ("grey", "gray"), ("tre", "ter"), ("ae", "e")];
    spellings.into_iter().fold(key, |key, (from, to)| key.replace(from, to))
}

fn numeral(word: &str) -> Option<usize> {
    let roman = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"].iter().position(|roman| *roman == word);
    roman.map(|index| index + 1).or_else(|| word.parse().ok())
}

pub fn same_title(a: &str, b: &str) -> bool {
    // The key leaves these letters alone, and counting them is far cheaper than making it.
    let weigh = |text: &str| -> u64 {
        text.bytes().map(|byte| byte | 0x20).filter(|byte| b"bfgmpw".contains(byte)).map(u64::from).sum()
    };
    let sketch = |title: &str| if title.is_ascii() { weigh(title) } else { weigh(&letters(title)) };
    if sketch(a) != sketch(b) {
        return false;
    }
    let key = title_key(a);
    !key.is_empty() && key == title_key(b)
}

/// An erratum, a comment or the like, which bears the title of another paper.
pub fn is_notice(title: &str) -> bool {
    let notice = pattern!(
        r"(?xi)\b(erratum|errata|corrigendum|addendum)\b
        |^(author\ |publisher\ )?(correction|retraction)(\ note|\ notice)?(:|\ to\b)
        |^(comments?\ on|reply\ to|response\ to|(electronic\ )?supplement(ary|al)|supporting\ (information|online|materials?))\b"
    );
    notice.is_match(title)
}

/// The share of the longer words of `title` that `text` has too.
pub fn shared_words(title: &str, text: &str) -> f64 {
    let known: HashSet<String> = words(text).collect();
    let wanted: Vec<String> = words(title).filter(|word| word.len() > 3).collect();
    wanted.iter().filter(|word| known.contains(*word)).count() as f64 / wanted.len().max(1) as f64
}

/// Whether two titles given for one identifier can both be right: one may lack the subtitle or a word.
pub fn titles_agree(a: &str, b: &str) -> bool {
    let numbers = |title: &str| words(title).filter_map(|word| numeral(&word)).collect::<Vec<_>>();
    let (in_a, in_b) = (numbers(a), numbers(b));
    let (forth, back) = (shared_words(a, b), shared_words(b, a));
    let alike = forth.min(back) >= 0.75 || forth.max(back) >= 0.99;
    same_title(a, b) || (alike && is_notice(a) == is_notice(b) && (in_a == in_b || in_a.is_empty() || in_b.is_empty()))
}

pub fn same_identifier(a: &Record, b: &Record) -> bool {
    (a.doi.is_some() && a.doi == b.doi) || (a.arxiv_id.is_some() && a.arxiv_id == b.arxiv_id)
}

pub fn is_distinctive(title: &str) -> bool {
    letters(title).len() >= DISTINCTIVE
}

/// Whether anything but the titles shows two records to be different papers.
pub fn contradict(a: &Record, b: &Record) -> bool {
    let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
    let names = |record: &Record| -> HashSet<String> {
        record.authors.iter().flat_map(|name| words(name)).filter(|word| word.len() > 1).collect()
    };
    let strangers = || !a.authors.is_empty() && !b.authors.is_empty() && names(a).is_disjoint(&names(b));
    let years_apart = a.year.zip(b.year).map_or(0, |(a, b)| a.abs_diff(b));
    // Two entries of the user's that are many years apart are two editions.
    let are_editions = years_apart > 4 && [a, b].iter().all(|record| record.origins == ["user"]);
    !same_identifier(a, b)
        && (differ(&a.doi, &b.doi)
            || differ(&a.arxiv_id, &b.arxiv_id)
            || are_editions
            || (years_apart > 1 && !is_distinctive(&a.title))
            || strangers())
}

pub fn same_paper(a: &Record, b: &Record) -> bool {
    same_identifier(a, b) || (same_title(&a.title, &b.title) && !contradict(a, b))
}

/// Fills the gaps of `known` from `other`. Nothing known is overwritten, so a user's correction lasts.
pub fn merge(known: &mut Record, other: Record) {
    let copies: Vec<String> = other.pdf_url.iter().chain(&other.open_copies).cloned().collect();
    if known.title.is_empty() {
        known.title = other.title;
    }
    if known.authors.is_empty() {
        known.authors = other.authors;
    }
    for (field, value) in [
        (&mut known.venue, other.venue),
        (&mut known.volume, other.volume),
        (&mut known.page_range, other.page_range),
        (&mut known.doi, other.doi),
        (&mut known.arxiv_id, other.arxiv_id),
        (&mut known.abstract_text, other.abstract_text),
        (&mut known.pdf_url, other.pdf_url),
        (&mut known.pmcid, other.pmcid),
    ] {
        *field = field.take().or(value);
    }
    add_open_copies(known, copies);
    known.year = known.year.or(other.year);
    known.citations = known.citations.or(other.citations);
    known.retracted |= other.retracted;
    for origin in other.origins {
        if !known.origins.contains(&origin) {
            known.origins.push(origin);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn titles_match_through_spelling_but_not_through_meaning() {
        assert!(same_title("The Grey Slab: Modelling & Tests, Part II.", "gray slab - modeling and tests (part 2)"));
        assert!(!same_title("Flames at 1.5 bar", "Flames at 15 bar"));
        for other in
            ["Absorption in slabs, Part II", "Adsorption in slabs, Part I", "Erratum: Absorption in slabs, Part I"]
        {
            assert!(!same_title("Absorption in slabs, Part I", other), "{other}");
            assert!(!titles_agree("Absorption in slabs, Part I", other), "{other}");
        }
    }

    #[test]
    fn identifiers_take_one_form() {
        assert_eq!(doi("(https://doi.org/10.5555/A(1)2).").as_deref(), Some("10.5555/a(1)2"));
        assert_eq!(arxiv_id("http://arxiv.org/abs/astro-ph/0601001v2").as_deref(), Some("astro-ph/0601001"));
        assert_eq!(arxiv_id("10.48550/arXiv.2101.00001").as_deref(), Some("2101.00001"));
        assert_eq!(arxiv_id("10.5555/2101.00001"), None);
    }

    #[test]
    fn markup_goes_and_inequalities_stay() {
        let markup =
            "<jats:title>Abstract</jats:title><jats:p>10<jats:sup>-3</jats:sup> if a<b and <i>c</i>&gt;d</jats:p>";
        assert_eq!(plain(markup), "10⁻³ if a<b and c>d");
        let (ten, three) = ("<mml:mn>10</mml:mn>", "<mml:mrow><mml:mo>-</mml:mo><mml:mn>3</mml:mn></mml:mrow>");
        assert_eq!(
            plain(&format!("<mml:msup>{ten}{three}</mml:msup> <mml:mfrac>{ten}{ten}</mml:mfrac>")),
            "10⁻³ 10/10"
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn a_title_matches_itself_in_capitals(title in "[b-z]{4,9}( [a-z]{1,9}){0,8}") {
            prop_assert!(same_title(&title, &title.to_uppercase()));
        }
    }
}
