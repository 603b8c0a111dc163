//! The whole manuscript as LaTeX. Pure: `verify` writes it again and compares.

use jiff::Timestamp;

use super::{
    appendix, bibliography, defaults,
    table::table,
    writer::{Writer, label, printed_blocks, standalone},
};
use crate::{
    evidence,
    study::{
        markup::escape::literal,
        record::{Author, Block, Column, Content, DocumentClass, FileRef, Section, Source},
        state::{State, SupportedClaim, accepted_blocks},
    },
    text::{counted, join},
};

pub const TEX: &str = "paper/main.tex";
const BIB: &str = "paper/references.bib";
const SCRIPTED: &str = r"\notice{\textbf{Scripted replay.} This paper comes from a fixed script that demonstrates Warrant. Its text and its audit verdicts were replayed, so it is not a finding of research.}";

/// `main.tex` and `references.bib`, by their paths in the project.
pub fn sources(state: &State) -> Vec<(String, String)> {
    let mut writer = Writer::new(state);
    let review = is_review(state);
    let mut body = front_matter(&mut writer, review);
    for section in Section::ALL {
        body += &section_text(&mut writer, *section, review);
    }
    body += &defaults::statements(state);
    let appendices = appendix::appendices(&mut writer);
    let cited: Vec<&Source> =
        writer.cited.iter().filter_map(|id| state.sources.get(id)).map(|source| &**source).collect();
    let references = bibliography::environment(&cited);
    let head = preamble(state.options.class);
    let tex = format!("{head}\n\\begin{{document}}\n\n{body}{references}{appendices}\\end{{document}}\n");
    vec![(TEX.to_owned(), tex), (BIB.to_owned(), bibliography::bibtex(&cited))]
}

pub fn preamble(class: DocumentClass) -> String {
    let class = match class {
        DocumentClass::Article => "\\documentclass[11pt,a4paper]{article}\n\\usepackage[numbers,sort&compress]{natbib}",
        DocumentClass::Elsarticle => r"\documentclass[preprint,11pt,a4paper,number,sort&compress]{elsarticle}",
    };
    let note = "% Written by Warrant from the project's ledger. The next render replaces any edit made here.";
    format!("{note}\n{class}\n{}", include_str!("../../templates/paper/preamble.tex"))
}

/// The time of the latest row.
pub fn date(state: &State) -> Timestamp {
    state.timeline.back().map_or(state.created, |entry| entry.at)
}

/// For a figure block: its file's name beside `main.tex`, and the run's output that it shows.
pub fn figure_file<'a>(state: &'a State, block: &Block) -> Option<(String, &'a FileRef)> {
    let Content::Figure { experiment, file, .. } = &block.content else { return None };
    let run = &state.experiments.get(experiment)?.sound()?.run;
    let found = run.figures().find(|found| found.name() == file || found.path == *file)?;
    Some((format!("figure-{}.{}", block.id, found.path.rsplit('.').next()?), found))
}

fn is_review(state: &State) -> bool {
    let claims = SupportedClaim::all(state);
    if claims.is_empty() {
        state.experiments.is_empty()
    } else {
        claims.iter().all(|claim| claim.experiments.is_empty())
    }
}

/// The comment that ends a block's line.
fn trace(block: &Block) -> String {
    let (claims, runs) =
        (block.claims.iter().map(ToString::to_string), block.experiments.iter().map(ToString::to_string));
    format!(" % {}", join(claims.chain([block.id.to_string()]).chain(runs), " "))
}

fn front_matter(writer: &mut Writer, review: bool) -> String {
    let state = writer.state;
    let (mut title, mut title_trace) = (standalone(&state.title), String::new());
    let (mut keywords, mut summary, mut symbols) = (Vec::new(), Vec::new(), String::new());
    for block in printed_blocks(state) {
        match &block.content {
            Content::Title { text } => (title, title_trace) = (writer.prose(text), trace(block)),
            Content::Keywords { words } => keywords = words.iter().map(|word| writer.prose(word)).collect(),
            Content::Paragraph { text } if block.section == Section::Abstract => {
                summary.push(writer.prose(text) + &trace(block));
            }
            Content::Nomenclature { symbols: entries } => {
                for entry in entries {
                    let (symbol, meaning) = (writer.math(&entry.symbol), writer.prose(&entry.meaning));
                    symbols += &format!("\\item[{{{symbol}}}] {meaning}{}\n", trace(block));
                }
            }
            _ => {}
        }
    }
    let summary = if summary.is_empty() { defaults::summary(state) } else { summary.join("\n\n") };
    let kind = if review { r"{\normalsize\textsc{Review article}}\\[1ex] " } else { "" };
    // Only the title is certain to be on the first page.
    let replay = if state.is_scripted() { r"\\[1ex] {\normalsize\textbf{Scripted replay}}" } else { "" };
    let title = if title.is_empty() { "Untitled" } else { &title };
    let title = format!("\\title{{{kind}{title}{replay}}}{title_trace}\n");
    let date = date(state).strftime("%-d %B %Y").to_string();
    let mut tex = match state.options.class {
        DocumentClass::Article => article_front(&state.options.authors, &title, &date, &summary, &keywords),
        DocumentClass::Elsarticle => elsevier_front(&state.options.authors, &title, &date, &summary, &keywords),
    };
    if state.is_scripted() {
        tex += &format!("{SCRIPTED}\n\n");
    }
    if !symbols.is_empty() {
        tex += &format!("\\section*{{Nomenclature}}\n\\begin{{symbols}}\n{symbols}\\end{{symbols}}\n\n");
    }
    tex
}

/// The authors' names, each with the number of its affiliation, and the affiliations in order.
fn byline(authors: &[Author]) -> (Vec<(String, Option<usize>)>, Vec<String>) {
    let (mut names, mut places) = (Vec::new(), Vec::<String>::new());
    for author in authors {
        let (name, place) = (literal(&author.name), literal(&author.affiliation));
        if name.is_empty() {
            continue;
        }
        if !place.is_empty() && !places.contains(&place) {
            places.push(place.clone());
        }
        names.push((name, places.iter().position(|known| *known == place).map(|index| index + 1)));
    }
    (names, places)
}

fn article_front(authors: &[Author], title: &str, date: &str, summary: &str, keywords: &[String]) -> String {
    let (names, places) = byline(authors);
    let mark =
        |number: Option<usize>| number.map(|number| format!(r"\textsuperscript{{{number}}}")).unwrap_or_default();
    let names = join(names.into_iter().map(|(name, place)| name + &mark(place)), ", ");
    let place = |(index, place): (usize, &String)| format!(r"\\ {{\small\itshape{}{place}}}", mark(Some(index + 1)));
    let places = join(places.iter().enumerate().map(place), "");
    let keywords = match keywords {
        [] => String::new(),
        words => format!("\n\\medskip\\noindent\\textit{{Keywords:}} {}\n", words.join("; ")),
    };
    format!(
        "{title}\\author{{\\parbox{{0.9\\textwidth}}{{\\centering {names}{places}}}}}\n\\date{{{date}}}\n\\maketitle\n\n\
         \\begin{{abstract}}\\noindent\n{summary}\n{keywords}\\end{{abstract}}\n\n"
    )
}

fn elsevier_front(authors: &[Author], title: &str, date: &str, summary: &str, keywords: &[String]) -> String {
    let (names, places) = byline(authors);
    let mut tex = format!("\\date{{{date}}}\n\\begin{{frontmatter}}\n{title}");
    for (name, place) in names {
        tex += &format!("\\author{}{{{name}}}\n", place.map(|number| format!("[a{number}]")).unwrap_or_default());
    }
    for (index, place) in places.iter().enumerate() {
        tex += &format!("\\address[a{}]{{{place}}}\n", index + 1);
    }
    tex += &format!("\\begin{{abstract}}\n{summary}\n\\end{{abstract}}\n");
    if !keywords.is_empty() {
        tex += &format!("\\begin{{keyword}}\n{}\n\\end{{keyword}}\n", keywords.join(r" \sep "));
    }
    tex + "\\end{frontmatter}\n\n"
}

fn section_text(writer: &mut Writer, section: Section, review: bool) -> String {
    let state = writer.state;
    let blocks = accepted_blocks(state, section);
    let mut tex = String::new();
    if !blocks.iter().any(|block| matches!(block.content, Content::Paragraph { .. })) {
        tex.extend(defaults::section(state, section, review).into_iter().map(|paragraph| paragraph + "\n\n"));
    }
    for block in blocks.into_iter().map(|accepted| accepted.block()) {
        let Some(text) = block_text(writer, block) else { continue };
        // A displayed equation is part of the sentence around it.
        let continues = ends_with_equation(&tex) && text.starts_with(char::is_lowercase);
        if (continues || matches!(block.content, Content::Equation { .. })) && tex.ends_with("\n\n") {
            tex.pop();
        }
        tex += &format!("{text}{}\n\n", trace(block));
    }
    if section == Section::Results {
        tex += &findings(writer, !tex.is_empty());
    }
    let heading = match section {
        Section::Front | Section::Abstract => return tex,
        _ if tex.is_empty() => return tex,
        Section::Introduction => "Introduction",
        Section::Methods if review => "Scope and method",
        Section::Methods => "Model and methods",
        Section::Verification => "Verification",
        Section::Results if review => "Findings",
        Section::Results => "Results",
        Section::Discussion => "Discussion",
        Section::Limitations => "Limitations",
        Section::Conclusions => "Conclusions",
    };
    format!("\\section{{{heading}}}\n\n{tex}")
}

fn ends_with_equation(tex: &str) -> bool {
    tex.trim_end().lines().next_back().is_some_and(|line| line.starts_with(r"\end{equation}"))
}

/// None for what the front matter prints.
fn block_text(writer: &mut Writer, block: &Block) -> Option<String> {
    let label = label(block);
    Some(match &block.content {
        Content::Title { .. } | Content::Keywords { .. } | Content::Nomenclature { .. } => return None,
        Content::Paragraph { .. } if block.section == Section::Abstract => return None,
        Content::Paragraph { text } => writer.prose(text),
        Content::Heading { text } => format!(r"\subsection{{{}}}", writer.prose(text)),
        Content::Equation { math, .. } => {
            format!("\\begin{{equation}}\\label{{{label}}}\n{}\n\\end{{equation}}", writer.equation(math))
        }
        Content::Figure { caption, .. } => {
            let picture = figure_file(writer.state, block).map(|(name, _)| format!(r"\runfigure{{{name}}}"));
            let picture = picture.unwrap_or_else(|| r"\nofigure".to_owned());
            let caption = format!(r"\caption[]{{{}}}\label{{{label}}}", writer.prose(caption));
            format!("\\begin{{figure}}[!htbp]\n\\centering\n{picture}\n{caption}\n\\end{{figure}}")
        }
        Content::Table { caption, columns, .. } => {
            let caption = writer.prose(caption);
            let columns: Vec<Vec<String>> = columns.iter().map(|column| column_cells(writer, column)).collect();
            table(&label, &caption, &columns)
        }
    })
}

fn column_cells(writer: &mut Writer, column: &Column) -> Vec<String> {
    let cells = evidence::cells(column, writer.state);
    std::iter::once(&column.heading).chain(&cells).map(|cell| writer.prose(cell)).collect()
}

/// The supported claims that no accepted block uses.
fn findings(writer: &mut Writer, after_text: bool) -> String {
    let state = writer.state;
    let (blocks, claims) = (printed_blocks(state), SupportedClaim::all(state));
    if claims.is_empty() && !after_text {
        return match state.pending_claims.len() {
            0 => format!("{}\n\n", defaults::NOTHING_SUPPORTED),
            count => {
                format!("{} Awaiting a model's audit: {}.\n\n", defaults::NOTHING_SUPPORTED, counted(count, "claim"))
            }
        };
    }
    let unused = claims.iter().filter(|claim| !blocks.iter().any(|block| block.claims.contains(&claim.id)));
    let items =
        unused.map(|claim| format!("\\item {} % {}\n", writer.prose(&format!("{{{{{}}}}}", claim.id)), claim.id));
    let items = join(items, "");
    let heading = match (is_review(state), after_text) {
        (true, false) => "",
        (true, true) => "\\subsection{Further findings}\n\n",
        (false, _) => "\\subsection{Findings}\n\n",
    };
    match (items.is_empty(), after_text) {
        (true, true) => String::new(),
        (true, false) => {
            "The supported claims are stated in the other sections, and listed in the appendix.\n\n".into()
        }
        (false, _) => format!("{heading}\\begin{{itemize}}\n{items}\\end{{itemize}}\n\n"),
    }
}
