//! A saved web page: its visible text, and the `citation_` tags that publishers put in its head.

use html_escape::decode_html_entities;

use crate::{
    library::{identity, names::given_first, pdf::superscript},
    study::record::Record,
    text::{clip, join, one_line, pattern},
};

const HIDDEN: [&str; 8] = ["script", "style", "title", "nav", "noscript", "template", "svg", "annotation"];
const BLOCKS: &str = "p div h1 h2 h3 h4 h5 h6 li ul ol dt dd table tr section article header footer aside main \
    blockquote pre figure figcaption caption hr";

/// The text in the encoding that the page declares, unless it has since been saved as Unicode.
pub fn decode_declared(bytes: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]);
    let label = pattern!(r#"(?i)(?:charset|encoding)\s*=\s*["']?([\w-]+)"#).captures(&head)?;
    let encoding = encoding_rs::Encoding::for_label(label[1].as_bytes())?;
    let legacy = encoding.output_encoding() != encoding_rs::UTF_8 && str::from_utf8(bytes).is_err();
    legacy.then(|| encoding.decode(bytes).0.into_owned())
}

pub fn read(page: &str) -> (Record, String) {
    let page = pattern!(r"(?s)<!--.*?-->").replace_all(page, "");
    let mut metas: Vec<(String, String)> = Vec::new();
    for tag in pattern!(r#"(?i)<meta\s(?:"[^"]*"|'[^']*'|[^>])*>"#).find_iter(&page) {
        let name = attribute(tag.as_str(), "name").or_else(|| attribute(tag.as_str(), "property"));
        metas.extend(name.map(|name| name.to_lowercase()).zip(attribute(tag.as_str(), "content")));
    }
    let all = |name: &'static str| metas.iter().filter(move |meta| meta.0 == name).map(|meta| meta.1.clone());
    let first = |names: &[&'static str]| names.iter().find_map(|name| all(name).find(|value| !value.is_empty()));
    let text = visible_text(&page);
    let inside = |element: &regex::Regex| {
        Some(one_line(&visible_text(&element.captures(&page)?[1]))).filter(|text| !text.is_empty())
    };
    let heading = inside(pattern!(r"(?is)<h1\b[^>]*>(.*?)</h1"));
    let window = inside(pattern!(r"(?is)<title\b[^>]*>(.*?)</title"));
    // A window's title often adds the site's name; a first heading of a word or two often is that name.
    let heading = heading.filter(|heading| {
        heading.split(' ').count() > 2 || window.as_ref().is_none_or(|w| w.starts_with(heading.as_str()))
    });
    let title = first(&["citation_title", "dc.title"]).or(heading).or(window);
    let pages = [first(&["citation_firstpage"]), first(&["citation_lastpage"])];
    let record = Record {
        title: clip(title.as_deref().or_else(|| text.lines().next()).unwrap_or_default(), 300),
        authors: all("citation_author").map(|name| given_first(&name)).collect(),
        year: first(&["citation_publication_date", "citation_date", "dc.date"]).as_deref().and_then(identity::year),
        venue: first(&["citation_journal_title", "citation_conference_title"]),
        volume: first(&["citation_volume"]),
        page_range: Some(join(pages.into_iter().flatten(), "-")),
        doi: first(&["citation_doi", "dc.identifier"]),
        arxiv_id: first(&["citation_arxiv_id"]),
        ..Record::default()
    };
    (record, text)
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let mut pairs = pattern!(r#"([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#).captures_iter(tag);
    let pair = pairs.find(|pair| pair[1].eq_ignore_ascii_case(name))?;
    Some(one_line(&decode_html_entities(pair.iter().skip(2).flatten().next()?.as_str())))
}

fn visible_text(page: &str) -> String {
    let tags = pattern!(r#"<(/?)([A-Za-z][\w:-]*)(?:=\s*"[^"]*"|=\s*'[^']*'|[^<>])*>|<!\[CDATA\[|\]\]>|<[!?][^>]*>"#);
    let lower = page.to_ascii_lowercase();
    let (mut text, mut at, mut raised) = (String::new(), 0, false);
    loop {
        let tag = tags.captures_at(page, at);
        let span = tag.as_ref().and_then(|tag| tag.get(0)).map_or(page.len()..page.len(), |whole| whole.range());
        let words = decode_html_entities(&page[at..span.start]);
        let shown = words.chars().filter(|c| *c != '\u{ad}').map(|c| if c.is_whitespace() { ' ' } else { c });
        text.extend(shown.map(|c| if raised { superscript(c) } else { c }));
        let Some(tag) = tag else { break };
        at = span.end;
        let name = tag.get(2).map_or("", |name| &lower[name.range()]);
        let opens = tag.get(1).is_some_and(|slash| slash.is_empty()) && !tag[0].ends_with("/>");
        match name {
            "sup" => raised = opens,
            "br" => text.push('\n'),
            // Without a gap, the base and exponent of a formula or two cells would read as one number.
            "td" | "th" | "mn" => text.push(' '),
            _ if opens && HIDDEN.contains(&name) => at += lower[at..].find(&format!("</{name}")).unwrap_or(0),
            _ if BLOCKS.split(' ').any(|block| block == name) => {
                text.push_str("\n\n");
                raised = false;
            }
            _ => {}
        }
    }
    let lines = join(text.lines().map(one_line), "\n");
    pattern!(r"\n{3,}").replace_all(lines.trim(), "\n\n").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_publishers_page_gives_its_record_and_text() {
        let (record, text) = read(
            "<html><head><title>Site</title><META content='Grey &amp; black' name=citation_title>\
             <meta name=\"citation_author\" content=\"Stone, Ada\"><script>if (a<b) x('<p>')</script></head>\
             <body><h2>Results</h2><p>Below 10<sup>&minus;3</sup>\n if T < 5.</p></body></html>",
        );
        assert_eq!((record.title.as_str(), record.authors), ("Grey & black", vec!["Ada Stone".to_owned()]));
        assert_eq!(text, "Results\n\nBelow 10⁻³ if T < 5.");
    }
}
