//! Reads the journal, volume, year and pages from the line in which a first page cites itself.

use regex::Regex;

use super::lines::{Line, Page};
use crate::text::{one_line, pattern};

/// The shares of the page's height above and below which a line is in a margin.
const MARGINS: (f64, f64) = (0.13, 0.88);
const SMALL_WORDS: [&str; 14] =
    ["of", "and", "the", "in", "on", "for", "&", "de", "der", "für", "und", "et", "di", "la"];

#[derive(Debug, PartialEq)]
pub struct Citation {
    pub venue: String,
    pub volume: Option<String>,
    pub year: i32,
    pub pages: Option<String>,
}

/// Each has the groups `name` and `year`, and may have `volume` and `pages`.
fn styles() -> [&'static Regex; 8] {
    [
        // Name 12 (2020) 1–9
        pattern!(r"^(?<name>\D+?),? (?<volume>\d{1,4}) \((?<year>\d{4})\),? ?(?<pages>e?\d+(?:[–-]\d+)?)?"),
        // Name 12, 013018 (2020)
        pattern!(r"^(?<name>\D+?),? (?<volume>\d{1,4}), (?<pages>\w?\d+(?:[–-]\d+)?) \((?<year>\d{4})\)"),
        // Name (2020) 12:291, and Name (2020), 12, 1–9
        pattern!(r"^(?<name>\D+?) ?\((?<year>\d{4})\),? ?(?<volume>\d{1,4})(?::\d+)?[:,] ?(?<pages>\d+(?:[–-]\d+)?)"),
        // Name 2020;12(3):1–9
        pattern!(r"^(?<name>\D+?),? (?<year>\d{4})[;,] ?(?<volume>\d{1,4})(?:\(\d+\))?: ?(?<pages>\d+[–-]\d+)?"),
        // Name 12(3): 1–9, 2020
        pattern!(r"^(?<name>\D+?),? (?<volume>\d{1,4}) ?\(\d+\): ?(?<pages>\d+[–-]\d+), (?<year>\d{4})"),
        // Name, Vol. 12, No. 3, October 2020
        pattern!(r"^(?<name>\D+?),? (?i:vol\.|volume) ?(?<volume>\d{1,4})\b.*?\b(?<year>(?:19|20)\d\d)\b"),
        // Name, August 2020, Vol. 12
        pattern!(r"^(?<name>\D+?)(?:,? \p{L}+)? (?<year>\d{4}),? (?i:vol\.|volume) ?(?<volume>\d{1,4})\b"),
        // Name, its address, and a date
        pattern!(r"^(?<name>\D+?) (?:https?://|www\.)\S+ (?:\d+ )?\p{Lu}\p{Ll}+ (?:\d+, )?(?<year>\d{4})\b"),
    ]
}

pub fn find(page: &Page) -> Option<Citation> {
    let is_in_margin = |line: &&Line| !(MARGINS.0..MARGINS.1).contains(&(line.y / page.height));
    let margins: Vec<&Line> = page.upright().filter(is_in_margin).collect();
    let whole_row = |line: &&Line| {
        let mut row: Vec<&Line> = margins.iter().copied().filter(|other| (other.y - line.y).abs() < 2.0).collect();
        row.sort_by(|a, b| a.left.total_cmp(&b.left));
        row.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join(" ")
    };
    let labelled = page.upright().filter_map(|line| line.text.strip_prefix("Source: ")).map(str::to_owned);
    let alone = margins.iter().map(|line| line.text.clone());
    alone.chain(margins.iter().map(whole_row)).chain(labelled).find_map(|text| read(&text))
}

fn read(line: &str) -> Option<Citation> {
    let line = one_line(&line.replace(['|', '®'], " "));
    // A page number, or a running head that names the authors.
    let line = pattern!(r"^(?:\d{1,5} (?:\p{Lu}|\S+\.com\S* )|\D{2,40} et al\.:? )").replace(
        &line,
        |found: &regex::Captures| {
            found[0].chars().next_back().filter(|last| last.is_uppercase()).map(String::from).unwrap_or_default()
        },
    );
    let found = styles().into_iter().find_map(|style| style.captures(&line))?;
    let name = found["name"].trim_end_matches([',', ' ']);
    let year = found["year"].parse().ok().filter(|year| (1665..2100).contains(year))?;
    let part = |name| found.name(name).map(|part| part.as_str().to_owned());
    is_journal(name).then(|| Citation { venue: usual_case(name), volume: part("volume"), year, pages: part("pages") })
}

/// A footnote that cites another paper begins with its mark or its authors, and a sentence has words in lower case.
fn is_journal(name: &str) -> bool {
    let is_fitting = |word: &str| word.starts_with(char::is_uppercase) || SMALL_WORDS.contains(&word);
    let is_other =
        pattern!(r"(?i),|\b(received|accepted|revised|published|copyright|volume|see)\b|^\p{Lu}\. ?\p{Lu}\. ");
    let is_month = pattern!(r"(?i)^(jan|febr)uary$|^(march|april|may|june|july|august|october)$|^(sept|nov|dec)ember$");
    (3..=100).contains(&name.len())
        && name.starts_with(char::is_uppercase)
        && name.split(' ').all(is_fitting)
        && !is_other.is_match(name)
        && !is_month.is_match(name)
}

/// A name in capitals gets its usual case, unless it is short enough to be initials.
fn usual_case(name: &str) -> String {
    if name.contains(char::is_lowercase) || name.split(' ').all(|word| word.len() <= 4) {
        return name.to_owned();
    }
    let word = |word: &str| {
        let lower = word.to_lowercase();
        match word {
            _ if SMALL_WORDS.contains(&lower.as_str()) => lower,
            "IEEE" | "ACM" | "SIAM" | "ASME" | "AIAA" | "PLOS" | "BMC" | "ACS" | "IET" | "AIP" => word.to_owned(),
            _ => word.chars().take(1).chain(lower.chars().skip(1)).collect(),
        }
    };
    name.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_page_cites_itself_in_many_styles() {
        let lines = [
            "Thermal Test Letters 12 (2020) 1–9",
            "THERMAL TEST LETTERS 12, 013018 (2020)",
            "Stone et al. Thermal Test Letters (2020) 12:291",
            "Thermal Test Letters | (2020) 12:7382 | https://doi.org/10.5555/1",
            "272 Thermal Test Letters 2020;12:272–278. doi:10.5555/1",
            "758 THERMAL TEST LETTERS, VOL. 12, NO. 5, OCTOBER 2020",
        ];
        for line in lines {
            let found = read(line).unwrap();
            assert_eq!(
                (&*found.venue, found.volume.as_deref(), found.year),
                ("Thermal Test Letters", Some("12"), 2020)
            );
        }
        for other in [
            "1) A. Stone, Thermal Test Letters 12, 360 (2020)",
            "as was shown in 12 (2020) 1",
            "A. B. Stone 12 (2020) 1",
        ] {
            assert_eq!(read(other), None, "{other}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_journal_is_never_made_up(line in r"(Test|É|et al\.|[ ,;:|()]|12|2020|Vol\. |–){0,14}") {
            if let Some(found) = read(&line) {
                prop_assert!(found.venue.split(' ').all(|word| line.to_lowercase().contains(&word.to_lowercase())));
            }
        }
    }
}
