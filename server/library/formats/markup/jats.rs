//! An article in JATS, the XML of Europe PMC, PubMed Central and many publishers.

use anyhow::{Context, Result, bail};

use super::{Body, layout, tree::Element, xml};
use crate::{
    library::{identity, names::given_first},
    study::record::Record,
    text::{clip, join, one_line, pattern},
};

/// HTML has an `article` too, but no `front`.
pub fn is_jats(source: &str) -> bool {
    pattern!(r"(?is)^<(?:article|pmc-articleset)[\s>].*?<front[\s>]").is_match(xml::from_root(source))
}

/// The text is None for an article that has only its front matter.
pub fn read(source: &str) -> Result<(Record, Option<Body>)> {
    let root = xml::parse(source)?;
    let articles = if root.name == "article" { vec![&root] } else { root.find_all("article") };
    let [article] = articles[..] else {
        bail!("holds {} articles; download each as a file of its own", articles.len());
    };
    let front = article.child("front").context("is a JATS article with no front matter; download it again")?;
    let record = record(front);
    let body = article.child("body").map(layout::text_of).unwrap_or_default();
    if body.is_empty() {
        return Ok((record, None));
    }
    let mut parts = vec![record.title.clone(), record.authors.join(", ")];
    parts.extend(front.find_all("abstract").into_iter().map(layout::text_of));
    parts.push(body);
    // Reviews and replies follow as sub-articles. They are not the authors' findings, and are left out.
    for name in ["floats-group", "floats-wrap", "back"] {
        parts.extend(article.child(name).map(layout::text_of));
    }
    parts.retain(|part| !part.is_empty());
    let own_parts = article.elements().filter(|part| !["sub-article", "response"].contains(&part.name.as_str()));
    Ok((record, Some(Body::new(parts.join("\n\n"), own_parts))))
}

fn record(front: &Element) -> Record {
    let details = front.child("article-meta").unwrap_or(front);
    let titles = details.child("title-group").unwrap_or(details);
    let title = join([words_in(titles, "article-title"), words_in(titles, "subtitle")].into_iter().flatten(), ": ");
    let first_page = words_in(details, "fpage").or_else(|| words_in(details, "elocation-id"));
    let identifier = |kind: &str| {
        let is_wanted =
            |id: &&Element| id.name == "article-id" && id.attribute("pub-id-type").eq_ignore_ascii_case(kind);
        details.elements().find(is_wanted).map(layout::line_of)
    };
    // One with a type is a teaser or a summary for lay readers.
    let summary = details.elements().find(|part| part.name == "abstract" && part.attribute("abstract-type").is_empty());
    Record {
        title: clip(&title, 1000),
        authors: authors(details),
        year: details.find_all("pub-date").into_iter().find_map(|date| identity::year(&words_in(date, "year")?)),
        venue: front.find("journal-title").map(layout::line_of),
        volume: words_in(details, "volume"),
        page_range: Some(join([first_page, words_in(details, "lpage")].into_iter().flatten(), "-")),
        doi: identifier("doi"),
        arxiv_id: identifier("arxiv"),
        abstract_text: summary.map(layout::line_of),
        ..Record::default()
    }
}

fn authors(details: &Element) -> Vec<String> {
    let mut authors = Vec::new();
    for group in details.elements().filter(|group| group.name == "contrib-group") {
        let are_editors = group.attribute("content-type").contains("editor");
        for contributor in group.find_all("contrib") {
            if !are_editors && ["", "author"].contains(&contributor.attribute("contrib-type")) {
                authors.extend(name_of(contributor));
            }
        }
    }
    authors
}

fn name_of(contributor: &Element) -> Option<String> {
    // A consortium lists its members inside its own name.
    if let Some(consortium) = contributor.child("collab") {
        let name = one_line(&consortium.own_words());
        return if name.is_empty() { consortium.elements().next().map(layout::line_of) } else { Some(name) };
    }
    let name = contributor.find("name").or_else(|| contributor.find("string-name"))?;
    if name.child("surname").is_none() {
        return Some(given_first(&layout::line_of(name)));
    }
    Some(join(["given-names", "surname", "suffix"].into_iter().filter_map(|part| words_in(name, part)), " "))
}

fn words_in(parent: &Element, name: &str) -> Option<String> {
    parent.child(name).map(layout::line_of).filter(|words| !words.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_entity_that_the_file_declares_is_not_expanded() {
        let source = "\n<?xml version=\"1.0\"?><!DOCTYPE article [<!ENTITY sign \"much\">]>\
            <article><front/><body><p>&minus;1 &lt; &sign;2</p></body></article>";
        assert_eq!(read(source).unwrap().1.unwrap().text, "−1 < \u{fffd}2");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn no_article_panics(
            names in prop::collection::vec("p|sup|xref|table|tr|td|math|mmultiscripts|mprescripts|tex-math", 0..12),
            words in r"[1é$\\{^ ]{0,6}",
        ) {
            let mut body = String::new();
            for name in names {
                body = format!("<{name}>{words}{body}<{name}/></{name}>");
            }
            let source = format!("<article><front>{body}</front><body>{body}</body></article>");
            prop_assert!(read(&source).is_ok());
            prop_assert!(read(&source[..source.floor_char_boundary(source.len() / 2)]).is_err());
        }
    }
}
