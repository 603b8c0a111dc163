//! BibTeX and BibLaTeX. Entries are parsed one by one, so that one fault or repeated key does not lose the rest.

use biblatex::{Bibliography, ChunksExt, RawBibliography};

use super::Entry;
use crate::{
    library::{identity, pdf::superscript},
    study::record::Record,
    text::{join, one_line, pattern},
};

/// Fields in falling order of need. When one does not parse, the entry is tried without the last group.
const FIELDS: [&str; 3] = [
    "title subtitle author year date doi eprint",
    "journal journaltitle booktitle publisher institution school volume pages url",
    "abstract",
];

pub fn is_bibtex(text: &str) -> bool {
    pattern!(r"^(\s*%.*\n)*\s*@[A-Za-z]+\s*\{").is_match(text)
}

pub fn entries(text: &str) -> Vec<Entry> {
    let text = without_comments(text);
    // The parser leaves the dotless i, which Google Scholar puts under every accent, as a command.
    let text = pattern!(r#"(\\['`^"~=]\s*\{?)\\([ij])\b\s?"#).replace_all(&text, "$1$2");
    let heads = pattern!(r"(?m)(?:^|\})[ \t]*(@[A-Za-z]+)\s*[{(]").captures_iter(&text);
    let starts: Vec<usize> = heads.filter_map(|head| Some(head.get(1)?.start())).chain([text.len()]).collect();
    let (mut entries, mut strings) = (Vec::new(), String::new());
    let (mut line, mut counted_to) = (1, 0);
    for pair in starts.windows(2) {
        line += text[counted_to..pair[0]].matches('\n').count();
        counted_to = pair[0];
        let Some((kind, body)) = text[pair[0]..pair[1]].split_once(['{', '(']) else { continue };
        let closer = if text[pair[0] + kind.len()..].starts_with('(') { ')' } else { '}' };
        let body = body.rsplit_once(closer).map_or(body, |(body, _)| body);
        match kind.trim().to_lowercase().as_str() {
            "@comment" | "@preamble" => {}
            "@string" => strings += &format!("@string{{{body}}}\n"),
            _ => {
                // Mendeley writes keys with spaces, or none.
                let fields = pattern!(r"^[^,=]*,").replace(body, "");
                // BibTeX takes its separator of names in any case, and the parser only in lower case.
                let authors = pattern!(r"(?is)\bauthor\s*=.*?(?:[}\x22]\s*,\s*\w+\s*=|$)");
                let fields = authors.replace(&fields, |found: &regex::Captures| {
                    pattern!(r"\s(?:AND|And)\s").replace_all(&found[0], " and ").into_owned()
                });
                let source = format!("{strings}@misc{{key,{fields}}}");
                entries.push((line, parse(&source, 3).or_else(|_| parse(&source, 2)).or_else(|_| parse(&source, 1))));
            }
        }
    }
    entries
}

/// A line that starts with `%` inside a field's braces is text.
fn without_comments(text: &str) -> String {
    let mut depth = 0_usize;
    let lines = text.lines().map(|line| {
        if line.trim_start().starts_with('@') {
            depth = 0;
        }
        if depth <= 1 && line.trim_start().starts_with('%') {
            return "";
        }
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
        line
    });
    join(lines, "\n")
}

fn parse(source: &str, groups: usize) -> Result<Record, String> {
    let mut raw = RawBibliography::parse(source).map_err(|error| error.kind.to_string())?;
    let wanted = |name: &str| {
        FIELDS[..groups].iter().flat_map(|group| group.split(' ')).any(|field| field.eq_ignore_ascii_case(name))
    };
    for entry in &mut raw.entries {
        entry.v.fields.retain(|pair| wanted(pair.key.v));
    }
    let bibliography = Bibliography::from_raw(raw).map_err(|error| error.kind.to_string())?;
    let entry = bibliography.iter().next().ok_or("not an entry")?;
    let field =
        |names: &[&str]| names.iter().find_map(|name| entry.get(name)).map(|value| unstyled(&value.format_verbatim()));
    let people = entry.author().unwrap_or_default().into_iter().filter(|person| person.name != "others");
    Ok(Record {
        title: join([field(&["title"]), field(&["subtitle"])].into_iter().flatten(), ": "),
        authors: people.map(|p| unstyled(&[p.given_name, p.prefix, p.name, p.suffix].join(" "))).collect(),
        year: field(&["year", "date"]).as_deref().and_then(identity::year),
        venue: field(&["journal", "journaltitle", "booktitle", "institution", "school", "publisher"]),
        volume: field(&["volume"]),
        page_range: field(&["pages"]),
        doi: field(&["doi"]).or_else(|| field(&["url"]).filter(|url| url.contains("doi.org/"))),
        arxiv_id: ["eprint", "journal", "url"].into_iter().find_map(|name| identity::arxiv_id(&field(&[name])?)),
        abstract_text: field(&["abstract"]),
        ..Record::default()
    })
}

/// Drops font commands and braces, outside mathematics.
fn unstyled(text: &str) -> String {
    let styles = pattern!(r"(\$[^$]*\$)|\\(?:emph|text(?:it|bf|sc|rm|tt|subscript)|mathrm|it|em|bf)\b|[{}]");
    // Zotero writes CO₂ as `CO$_{\textrm{2}}$`, and 10³ likewise.
    let lowered = pattern!(r"\$_\{?\\(?:textrm|mathrm|text)\{([^{}$]*)\}\}?\$");
    let raised = pattern!(r"\$\^\{?\\(?:textrm|mathrm|text)\{([^{}$]*)\}\}?\$|\\textsuperscript\{?([-+0-9]+)\}?");
    let raise = |found: &regex::Captures| -> String { found.extract::<1>().1[0].chars().map(superscript).collect() };
    let text = raised.replace_all(&lowered.replace_all(text, "$1"), raise).replace("``", "“").replace("''", "”");
    one_line(&styles.replace_all(&text, "$1"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accents_and_powers_survive_as_reference_managers_write_them() {
        let entry = r"@article{a, title = {At 10$^{\textrm{3}}$ and 10\textsuperscript{4} K}, author = {Garc{\'\i}a, Ada},
            abstract = {It rose by 5
            % in all.}}";
        let found = entries(entry).remove(0).1.unwrap();
        assert_eq!((found.title.as_str(), found.authors), ("At 10³ and 10⁴ K", vec!["Ada García".to_owned()]));
    }

    #[test]
    fn a_broken_entry_or_repeated_key_loses_nothing_else() {
        let found = entries(
            "% exported\n@string{j = \"Test Letters\"}\n\
             @Article{a b, Title = {{Grey} slabs}, author = {M{\\\"u}ller, Ada and others}, \
             journal = j, month = June}\n\
             @article{x, title = {Broken\n\
             @book{a b, title = \"Walls\", year = 2020,}",
        );
        let first = found[0].1.clone().unwrap();
        assert_eq!((first.title.as_str(), first.venue.as_deref()), ("Grey slabs", Some("Test Letters")));
        assert_eq!(first.authors, ["Ada Müller"]);
        assert!(found[1].0 == 4 && found[1].1.is_err());
        assert_eq!(found[2].1.clone().unwrap().year, Some(2020));
    }
}
