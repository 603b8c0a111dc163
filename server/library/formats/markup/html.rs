//! A saved web page: its visible text, and the `citation_` tags that publishers put in its head.

use anyhow::Result;
use html5ever::tendril::{StrTendril, TendrilSink};
use scraper::{ElementRef, Html, HtmlTreeSink};

use super::{
    Body, layout,
    tree::{self, Element, Node},
};
use crate::{
    library::{identity, names::given_first},
    study::record::Record,
    text::{clip, join, one_line, pattern},
};

/// Elements whose content is no part of the paper.
const UNREAD: [&str; 8] = ["script", "style", "nav", "noscript", "template", "iframe", "select", "svg"];
const PARSED_AT_ONCE: usize = 4096;

pub fn is_html(text: &str) -> bool {
    pattern!(r"(?is)^\s*(<\?xml.*?>\s*)?(<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|meta|title|script|div)\b")
        .is_match(text)
}

pub fn read(page: &str) -> Result<(Record, Body)> {
    let root = parse(page)?;
    let text = layout::text_of(&root);
    let tags = root.find_all("meta");
    let first = |names: &[&str]| names.iter().find_map(|name| contents(&tags, name).into_iter().next());
    let title = first(&["citation_title", "dc.title"]).or_else(|| shown_title(&root));
    let pages = [first(&["citation_firstpage"]), first(&["citation_lastpage"])];
    let record = Record {
        title: clip(title.as_deref().or_else(|| text.lines().next()).unwrap_or_default(), 300),
        authors: contents(&tags, "citation_author").iter().map(|name| given_first(name)).collect(),
        year: first(&["citation_publication_date", "citation_date", "dc.date"]).as_deref().and_then(identity::year),
        venue: first(&["citation_journal_title", "citation_conference_title"]),
        volume: first(&["citation_volume"]),
        page_range: Some(join(pages.into_iter().flatten(), "-")),
        doi: first(&["citation_doi", "dc.identifier"]),
        arxiv_id: first(&["citation_arxiv_id"]),
        ..Record::default()
    };
    Ok((record, Body::new(text, [&root])))
}

fn contents(tags: &[&Element], name: &str) -> Vec<String> {
    let mut contents = Vec::new();
    for tag in tags {
        let is_named = ["name", "property"].iter().any(|key| tag.attribute(key).eq_ignore_ascii_case(name));
        if is_named && !tag.attribute("content").trim().is_empty() {
            contents.push(one_line(tag.attribute("content")));
        }
    }
    contents
}

fn shown_title(root: &Element) -> Option<String> {
    let words_in = |name: &str| root.find(name).map(layout::line_of).filter(|words| !words.is_empty());
    let Some(window) = words_in("title") else { return words_in("h1") };
    // A window's title often adds the site's name; a first heading of a word or two often is that name.
    let heading =
        words_in("h1").filter(|heading| heading.split(' ').count() > 2 || window.starts_with(heading.as_str()));
    Some(heading.unwrap_or(window))
}

fn parse(page: &str) -> Result<Element> {
    // XHTML closes an empty element in its own tag. To an HTML parser, that element holds the rest of the page.
    let self_closed = pattern!(r"(?i)<(script|title|style|textarea|iframe|a|span|div|su[bp]|\w+:\w+)(\s[^<>]*)?/>");
    let page = self_closed.replace_all(page, "<${1}${2}></${1}>");
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    // The parser's time grows with the square of the depth, so the limits are checked on the way.
    let mut rest: &str = &page;
    while !rest.is_empty() {
        let (part, after) = rest.split_at(rest.floor_char_boundary(PARSED_AT_ONCE));
        parser.process(StrTendril::from_slice(part));
        check_limits(&parser.tokenizer.sink.sink.0.borrow())?;
        rest = after;
    }
    let document: Html = parser.finish();
    convert(document.root_element(), 0)
}

fn check_limits(document: &Html) -> Result<()> {
    let mut nodes = document.tree.nodes();
    if nodes.len() > tree::MAX_NODES as usize {
        return Err(tree::too_many_nodes());
    }
    tree::check_depth(nodes.next_back().map_or(0, |newest| newest.ancestors().count()))
}

fn convert(parsed: ElementRef<'_>, depth: usize) -> Result<Element> {
    tree::check_depth(depth)?;
    let mut element = Element::named(parsed.value().name());
    for (name, value) in parsed.value().attrs() {
        element.attributes.push((name.to_ascii_lowercase(), value.to_owned()));
    }
    // MathJax keeps a formula's source in a script. It takes the name that JATS has for such a source.
    if element.name == "script" && element.attribute("type").starts_with("math/tex") {
        element.name = "tex-math".to_owned();
    }
    if UNREAD.contains(&element.name.as_str()) {
        return Ok(element);
    }
    for child in parsed.children() {
        if let Some(inner) = ElementRef::wrap(child) {
            element.children.push(Node::Element(convert(inner, depth + 1)?));
        } else if let Some(words) = child.value().as_text() {
            element.children.push(Node::Words(String::from(&**words)));
        }
    }
    Ok(element)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_publishers_page_gives_its_record_and_text() {
        let (record, body) = read(
            "<html><head><title>Site</title><META content='Grey &amp; black' name=citation_title>\
             <meta name=\"citation_author\" content=\"Stone, Ada\"><script>if (a<b) x('<p>')</script></head>\
             <body><h2>Results</h2><p>Below 10<sup>&minus;3</sup>\n if T < 5.</p></body></html>",
        )
        .unwrap();
        assert_eq!((record.title.as_str(), record.authors), ("Grey & black", vec!["Ada Stone".to_owned()]));
        assert_eq!(body.text, "Results\n\nBelow 10⁻³ if T < 5.");
    }

    #[test]
    fn nesting_without_end_is_refused() {
        assert!(read(&"<div>".repeat(200_000)).is_err());
        assert_eq!(read(&format!("{}deep", "<div>".repeat(390))).unwrap().1.text, "deep");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn no_page_panics(
            page in "(</?(p|sup|sub|table|tr|td|math|msup|mfrac|mn)>|<td rowspan=2 colspan=3>|<img>|[<&é1 ]){0,50}",
        ) {
            prop_assert!(read(&page).is_ok());
        }
    }
}
