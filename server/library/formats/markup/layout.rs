//! The text that a tree of HTML, JATS or EndNote's XML shows. One set of rules serves all three, whose names for
//! elements do not clash.

use unicode_normalization::UnicodeNormalization;

use super::{
    images, mathml, tables,
    tree::{Element, Node},
};
use crate::{
    library::formats::{
        latex,
        scripts::{push_lowered, push_raised},
    },
    text::pattern,
};

const BLOCKS: &str = "p div h1 h2 h3 h4 h5 h6 li ul ol dt dd tr td th section article header footer aside main \
    blockquote pre figure figcaption caption hr address details summary body form \
    sec title abstract list-item def-item fig table-wrap table-wrap-foot disp-formula disp-quote boxed-text fn ref";
const HIDDEN: [&str; 5] = ["head", "annotation", "object-id", "alt-text", "long-desc"];
/// JATS leaves the spaces between the parts of these to whoever prints them.
const UNSPACED: [&str; 6] = ["element-citation", "nlm-citation", "citation", "person-group", "name", "def-item"];
/// JATS gives one formula or table in several forms inside these.
const ALTERNATIVES: [&str; 3] = ["alternatives", "inline-formula", "disp-formula"];

/// Paragraphs, with an empty line between them.
pub fn text_of(element: &Element) -> String {
    let text = content_of(element);
    // A thin space stays, because it groups the digits of one number.
    let text = pattern!(r"[^\S\n\x{2009}\x{202f}]+").replace_all(&text, " ");
    let text = images::mark_or_drop_unknown(&text);
    let text = pattern!(r" *\n *").replace_all(&text, "\n");
    let text = pattern!(r"\n{3,}").replace_all(&text, "\n\n");
    // 3¹/₂ is no power of 3.
    let fractions = pattern!(r"([0-9]?) ?([⁰¹²³⁴-⁹]+)[/⁄]([₀-₉]+)");
    let text = fractions.replace_all(&text, |found: &regex::Captures| {
        let fraction = format!("{} {}/{}", &found[1], &found[2], &found[3]);
        fraction.nfkc().collect::<String>()
    });
    text.trim().to_owned()
}

pub fn line_of(element: &Element) -> String {
    on_one_line(&text_of(element))
}

pub fn on_one_line(text: &str) -> String {
    pattern!(r"\n+").replace_all(text, " ").into_owned()
}

fn content_of(element: &Element) -> String {
    let mut text = String::new();
    write_children(element, &mut text);
    text
}

fn write_children(parent: &Element, text: &mut String) {
    let forms = Forms::of(parent);
    for child in &parent.children {
        match child {
            Node::Words(words) => {
                let shown = words.chars().filter(|c| !['\u{ad}', '\u{200b}'].contains(c));
                text.extend(shown.map(|c| if c == '\n' { ' ' } else { c }));
            }
            Node::Element(element) if forms.is_repeated_by(element) => {}
            Node::Element(element) => write_element(element, text),
        }
        if UNSPACED.contains(&parent.name.as_str()) {
            text.push(' ');
        }
    }
}

fn write_element(element: &Element, text: &mut String) {
    match element.name.as_str() {
        name if HIDDEN.contains(&name) => {}
        "br" | "break" => text.push('\n'),
        "math" => text.push_str(&latex::formula_to_text(&mathml::to_latex(element))),
        "tex-math" => text.push_str(&latex::formula_to_text(&element.own_words())),
        "table" => text.push_str(&format!("\n\n{}\n\n", tables::text_of(element))),
        "label" => text.push_str(&format!(" {} ", content_of(element))),
        _ if images::is_image(element) => text.push_str(&images::text_of(element)),
        _ if is_block(element) => {
            text.push_str("\n\n");
            write_children(element, text);
            text.push_str("\n\n");
        }
        _ if is_set_as(element, "sup") || is_clinging_mark(element, text) => push_raised(text, &content_of(element)),
        _ if is_set_as(element, "sub") => push_lowered(text, &content_of(element)),
        _ => write_children(element, text),
    }
}

fn is_block(element: &Element) -> bool {
    BLOCKS.split_whitespace().any(|name| name == element.name)
}

/// `position` is "sup" or "sub". Word processors set it by a style, some sites by a class, and EndNote by a face.
fn is_set_as(element: &Element, position: &str) -> bool {
    let long_name = if position == "sup" { "superscript" } else { "subscript" };
    let mut names = element.attribute("class").split(' ').chain(element.attribute("face").split(' '));
    let aligned = pattern!(r"(?i)vertical-align:\s*(sup|sub)").captures(element.attribute("style"));
    element.name == position
        || names.any(|name| name == position || name == long_name)
        || aligned.is_some_and(|found| found[1].eq_ignore_ascii_case(position))
}

/// JATS often leaves it to the printer to raise the mark of a citation or a footnote.
fn is_clinging_mark(element: &Element, before: &str) -> bool {
    element.name == "xref"
        && ["bibr", "fn", "table-fn"].contains(&element.attribute("ref-type"))
        && before.ends_with(|c: char| c.is_alphanumeric() || ".%".contains(c))
}

/// The readable forms of a formula that an element holds. A drawn form beside them would repeat it, less clearly.
struct Forms {
    are_alternatives: bool,
    has_latex: bool,
    has_markup: bool,
}

impl Forms {
    fn of(parent: &Element) -> Self {
        let are_alternatives = ALTERNATIVES.contains(&parent.name.as_str());
        let has_markup = if are_alternatives {
            parent.child("math").is_some() || parent.child("table").is_some()
        } else {
            parent.elements().any(is_only_drawn)
                && parent.own_words().trim().is_empty()
                && parent.find("math").is_some()
        };
        Self { are_alternatives, has_latex: parent.child("tex-math").is_some(), has_markup }
    }

    fn is_repeated_by(&self, element: &Element) -> bool {
        if self.are_alternatives {
            let is_picture = images::is_image(element) && (self.has_latex || self.has_markup);
            return is_picture || (self.has_latex && element.name == "math");
        }
        (self.has_latex && element.attribute("class").contains("MathJax"))
            || (self.has_markup && is_only_drawn(element))
    }
}

/// KaTeX, MathJax and Wikipedia hide the drawn form of a formula from screen readers.
fn is_only_drawn(element: &Element) -> bool {
    element.attribute("aria-hidden") == "true" && !is_block(element) && element.find("math").is_none()
}
