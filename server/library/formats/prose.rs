//! Plain text and Markdown. The words stay as typed, because removing markup would turn 2*3*4 into 234.

use crate::{
    library::{identity, names::names_in},
    project::records::Record,
    text::{clip, one_line, pattern},
};

pub fn read(text: &str) -> (Record, String) {
    let text = text.trim_start();
    let front = pattern!(r"(?s)^---\n(\w[\w-]*:.*?)\n(?:---|\.\.\.)(?:\n|$)").captures(text);
    let body = front.as_ref().map_or(text, |front| &text[front[0].len()..]);
    let opening: Vec<&str> =
        body.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).take(8).collect();
    let field = |names: &[&str]| {
        let lines = front.iter().flat_map(|front| front[1].lines()).chain(opening.iter().copied());
        let mut pairs = lines.filter_map(|line| line.split_once(':'));
        let (_, value) = pairs.find(|(name, _)| names.contains(&name.to_lowercase().as_str()))?;
        Some(value.trim().trim_matches(['"', '\'', '[', ']', '>', '|']).to_owned()).filter(|value| !value.is_empty())
    };
    let heading =
        || opening.iter().find(|line| !line.starts_with("<!--") && !line.starts_with("[![") && !line.starts_with("!["));
    let title =
        field(&["title"]).or_else(|| heading().map(|line| line.trim_matches(['#', '*', '_', '=', ' ']).to_owned()));
    let record = Record {
        title: clip(&one_line(&title.unwrap_or_default()), 300),
        authors: field(&["author", "authors"])
            .and_then(|names| names_in(&[&names.replace('"', "")]))
            .unwrap_or_default(),
        year: field(&["year", "date"]).as_deref().and_then(identity::year),
        doi: field(&["doi"]),
        arxiv_id: field(&["arxiv"]),
        ..Record::default()
    };
    (record, pattern!(r"(?m)^(#{1,6} .*)\n([^\n#])").replace_all(body, "$1\n\n$2").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_comes_before_the_first_heading() {
        let (record, text) = read("---\ntitle: \"Slabs: a note\"\ndate: 2020-01-02\n---\n# Scope\nGrey.");
        assert_eq!((record.title.as_str(), record.year), ("Slabs: a note", Some(2020)));
        assert_eq!(text, "# Scope\n\nGrey.");
        assert_eq!(read("\n# Grey slabs #\nText").0.title, "Grey slabs");
    }
}
