//! RIS, as reference managers and publishers export it.

use super::Entry;
use crate::{
    library::{identity, names::given_first},
    study::record::Record,
    text::{join, pattern},
};

type Fields<'a> = Vec<(&'a str, String)>;

pub fn is_ris(text: &str) -> bool {
    text.lines().take(10).any(|line| pattern!(r"^\s*TY\s+- ").is_match(line))
}

pub fn entries(text: &str) -> Vec<Entry> {
    let mut entries: Vec<(usize, Fields)> = Vec::new();
    let mut open = false;
    for (index, line) in text.lines().enumerate() {
        let tagged = pattern!(r"^\s*([A-Z][A-Z0-9])\s+-(\s.*|)$").captures(line).map(|found| found.extract::<2>().1);
        let fields = entries.last_mut().filter(|_| open).map(|(_, fields)| fields);
        match (tagged, fields) {
            (Some(["TY", _]), _) => {
                entries.push((index + 1, Vec::new()));
                open = true;
            }
            (Some(["ER", _]), _) => open = false,
            (Some([tag, value]), Some(fields)) => fields.push((tag, value.trim().to_owned())),
            (None, Some(fields)) => {
                if let Some((_, value)) = fields.last_mut() {
                    *value = format!("{value} {}", line.trim()).trim().to_owned();
                }
            }
            (_, None) => {}
        }
    }
    entries.iter().map(|(line, fields)| (*line, Ok(record(fields)))).collect()
}

fn record(fields: &[(&str, String)]) -> Record {
    let first = |tags: &[&str]| {
        let with_tag = |tag: &&str| fields.iter().find(|field| field.0 == *tag && !field.1.is_empty());
        tags.iter().find_map(with_tag).map(|field| field.1.clone())
    };
    let links =
        || fields.iter().filter(|field| ["UR", "M3", "L3", "JO"].contains(&field.0)).map(|field| field.1.as_str());
    Record {
        title: first(&["TI", "T1", "CT", "BT"]).unwrap_or_default(),
        authors: fields
            .iter()
            .filter(|field| ["AU", "A1"].contains(&field.0))
            .map(|field| given_first(&field.1))
            .collect(),
        year: first(&["PY", "Y1", "DA"]).as_deref().and_then(identity::year),
        venue: first(&["JF", "T2", "JO", "JA", "PB"]),
        volume: first(&["VL"]),
        page_range: Some(join([first(&["SP"]), first(&["EP"])].into_iter().flatten(), "-")),
        doi: first(&["DO"])
            .or_else(|| links().filter(|link| link.contains("doi") || link.starts_with("10.")).find_map(identity::doi)),
        arxiv_id: links().find_map(identity::arxiv_id),
        abstract_text: first(&["AB", "N2"]),
        ..Record::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_lines_and_a_missing_end_are_read() {
        let found = entries(
            "Provider: X\nTY  - JOUR\nT1  - Grey\n slabs\nA1  - Stone, Ada\nY1  - 2020///\nER  -\n\n\
             TY  - BOOK\nTI  - Walls",
        );
        let records: Vec<Record> = found.into_iter().map(|(_, record)| record.unwrap()).collect();
        assert_eq!((records[0].title.as_str(), records[0].year), ("Grey slabs", Some(2020)));
        assert_eq!(records[0].authors, ["Ada Stone"]);
        assert_eq!(records[1].title, "Walls");
    }
}
