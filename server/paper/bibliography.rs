//! References, built from the sources' records alone.

use super::writer::standalone;
use crate::{
    study::{
        markup::{self, Piece, escape::literal, math},
        record::{Record, Source},
    },
    text::{clip, join, pattern},
};

const LISTED_AUTHORS: usize = 10;
const EXAMPLE_NOTE: &str = "The example project's own note, not a publication";

pub fn is_example(record: &Record) -> bool {
    record.origins.iter().any(|origin| origin == "example")
}

/// A ready list, so that no bibtex run is needed.
pub fn environment(sources: &[&Source]) -> String {
    if sources.is_empty() {
        return String::new();
    }
    let items = sources.iter().map(|source| format!("\\bibitem{{{}}} {}\n", source.id, reference(&source.record)));
    format!("\\begin{{thebibliography}}{{{}}}\n\\small\n{}\\end{{thebibliography}}\n\n", sources.len(), join(items, ""))
}

pub fn reference(record: &Record) -> String {
    let mut names: Vec<String> = record.authors.iter().take(LISTED_AUTHORS).map(|name| given_first(name)).collect();
    if record.authors.len() > LISTED_AUTHORS {
        names.push("et al.".to_owned());
    }
    let place = [
        record.venue.as_deref().map(|venue| format!(r"\emph{{{}}}", literal(venue))),
        record.volume.as_deref().map(literal),
        record.year.map(|year| format!("({year})")),
        record.page_range.as_deref().map(pages),
    ];
    let link = |site: &str, scheme: &str, id: &str| {
        format!(r"\href{{https://{site}/{}}}{{{scheme}:{}}}", url_safe(id).replace('%', r"\%"), literal(id))
    };
    let parts = [
        Some(literal(&names.join(", "))),
        Some(title(record)),
        Some(join(place.into_iter().flatten(), " ")),
        record.doi.as_deref().map(|doi| link("doi.org", "doi", doi)),
        record.arxiv_id.as_deref().map(|id| link("arxiv.org/abs", "arXiv", id)),
        note(record).map(str::to_owned),
    ];
    let stopped = |part: String| if part.ends_with(['.', '?', '!']) { part } else { part + "." };
    join(parts.into_iter().flatten().filter(|part| !part.is_empty()).map(stopped), " ")
}

pub fn bibtex(sources: &[&Source]) -> String {
    let entry = |source: &&Source| {
        let record = &source.record;
        let fields = [
            ("author", Some(join(record.authors.iter().map(|name| bibtex_name(name)), " and "))),
            // The inner braces keep the title's capitals in every style.
            ("title", Some(format!("{{{}}}", title(record)))),
            ("journal", record.venue.as_deref().map(literal)),
            ("volume", record.volume.as_deref().map(literal)),
            ("pages", record.page_range.as_deref().map(pages)),
            ("year", record.year.map(|year| year.to_string())),
            ("doi", record.doi.as_deref().map(url_safe)),
            ("eprint", record.arxiv_id.as_deref().map(url_safe)),
            ("archiveprefix", record.arxiv_id.as_ref().map(|_| "arXiv".to_owned())),
            ("note", note(record).map(str::to_owned)),
        ];
        let line = |(name, value): (&str, Option<String>)| {
            value.filter(|value| !value.is_empty()).map(|value| format!("  {name} = {{{value}}},\n"))
        };
        let kind = if record.venue.is_some() { "article" } else { "misc" };
        format!("@{kind}{{{},\n{}}}\n\n", source.id, join(fields.into_iter().filter_map(line), ""))
    };
    format!("% The sources that main.tex cites.\n\n{}", join(sources.iter().map(entry), ""))
}

pub fn title(record: &Record) -> String {
    let title = clip(&record.title, 600);
    let has_math = |piece: &Piece| matches!(piece, Piece::Math(math) if math::check_math(math).is_ok());
    // A title without math is often a file's name, whose underscores are no subscripts.
    let tex = if markup::parse(&title).iter().any(has_math) { standalone(&title) } else { literal(&title) };
    if tex.is_empty() { "Untitled".to_owned() } else { tex }
}

fn note(record: &Record) -> Option<&'static str> {
    if record.retracted { Some("Retracted") } else { is_example(record).then_some(EXAMPLE_NOTE) }
}

fn pages(range: &str) -> String {
    join(pattern!(r"\s*[-–—]+\s*").split(range).map(literal), "--")
}

fn given_first(name: &str) -> String {
    match name.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [family, given] if !given.starts_with("Jr") => format!("{given} {family}"),
        _ => name.to_owned(),
    }
}

fn bibtex_name(name: &str) -> String {
    let is_one_body = name.matches(',').count() > 1 || name.to_lowercase().contains(" and ");
    if is_one_body { format!("{{{}}}", literal(name)) } else { literal(name) }
}

fn url_safe(text: &str) -> String {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"/.-_:;()".contains(&byte);
    join(text.bytes().map(|byte| if is_safe(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }), "")
}
