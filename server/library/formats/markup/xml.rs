//! Parses XML. Nothing that a document type declares is fetched or expanded.

use anyhow::{Result, bail};
use regex::Captures;

use super::tree::{self, Element, Node};
use crate::{
    library::formats::line_counter::LineCounter,
    text::{join, pattern},
};

/// The text from the root element's tag on, if the file starts as XML does.
pub fn from_root(source: &str) -> &str {
    let prolog = pattern!(r"(?is)^\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!doctype[^>\[]*(?:\[.*?\]\s*)?>\s*)*");
    &source[prolog.find(source).map_or(0, |found| found.end())..]
}

pub fn parse(source: &str) -> Result<Element> {
    // The parser allows no empty line before the declaration, and the text is decoded already.
    let source = pattern!(r"(?i)^(\s*)<\?xml\s[^>]*>").replace(source, "${1}");
    let source = with_numbered_entities(&source);
    let options = roxmltree::ParsingOptions { allow_dtd: true, nodes_limit: tree::MAX_NODES, ..Default::default() };
    let document = match roxmltree::Document::parse_with_options(&source, options) {
        Ok(document) => document,
        Err(roxmltree::Error::NodesLimitReached) => return Err(tree::too_many_nodes()),
        Err(roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream) => {
            bail!("is truncated: the end of the XML is missing; download or export it again")
        }
        Err(error) => bail!("has broken XML at line {} ({error}); download or export it again", error.pos().row),
    };
    convert(document.root_element(), 0, &mut LineCounter::new(&source))
}

/// JATS takes names such as `&minus;` from its document type, and they are those of HTML.
fn with_numbered_entities(source: &str) -> String {
    let entities = pattern!(r"(?s)<!\[CDATA\[.*?\]\]>|&([A-Za-z_][A-Za-z0-9._-]*);");
    let numbered = entities.replace_all(source, |found: &Captures| {
        if found.get(1).is_none() {
            return found[0].to_owned();
        }
        let decoded = html_escape::decode_html_entities(&found[0]).into_owned();
        if decoded == found[0] {
            return char::REPLACEMENT_CHARACTER.to_string();
        }
        join(decoded.chars().map(|character| format!("&#{};", u32::from(character))), "")
    });
    numbered.into_owned()
}

fn convert(node: roxmltree::Node<'_, '_>, depth: usize, lines: &mut LineCounter<'_>) -> Result<Element> {
    tree::check_depth(depth)?;
    let mut element = Element::named(node.tag_name().name());
    element.line = lines.line_at(node.range().start);
    for attribute in node.attributes() {
        element.attributes.push((attribute.name().to_ascii_lowercase(), attribute.value().to_owned()));
    }
    for child in node.children() {
        if child.is_element() {
            element.children.push(Node::Element(convert(child, depth + 1, lines)?));
        } else if child.is_text() {
            element.children.push(Node::Words(child.text().unwrap_or_default().to_owned()));
        }
    }
    Ok(element)
}
