//! The manuscript, resolved once: its placeholders, ranges, citations and numbering. Printers only print it.
//!
//! Invariant: a `Document` is made only here, and only from `AcceptedBlock`s and `SupportedClaim`s.

pub(super) mod defaults;
mod line;
mod prose;
pub(super) mod references;
mod text;

use std::collections::BTreeSet;

use jiff::Timestamp;
pub use prose::{Resolver, standalone};
pub use text::{Float, Formula, Numbered, Part, Span, Text};

use crate::{
    study::{
        markup::{self, Piece},
        record::*,
        state::{AcceptedBlock, State, SupportedClaim, accepted_blocks},
    },
    text::{counted, pattern},
};

pub struct Document<'a> {
    pub is_review: bool,
    pub title: Element<'a>,
    pub summary: Vec<Element<'a>>,
    pub keywords: Option<Element<'a>>,
    pub nomenclature: Vec<Element<'a>>,
    pub chapters: Vec<Chapter<'a>>,
    /// Under their headings, which have no number.
    pub statements: Vec<(&'static str, Vec<Text>)>,
    /// In the order of their numbers.
    pub references: Vec<(&'a Source, Text)>,
    /// It has cited everything that the paper will.
    resolver: Resolver<'a>,
}

pub struct Chapter<'a> {
    pub section: Section,
    /// None for what stands before the first heading.
    pub heading: Option<(usize, &'static str)>,
    pub elements: Vec<Element<'a>>,
}

pub struct Element<'a> {
    /// None for what the controller says itself.
    pub block: Option<&'a Block>,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Title(Text),
    Keywords(Vec<Text>),
    Nomenclature(Vec<(Formula, Text)>),
    Paragraph(Text),
    /// With its number, such as "3.2", once it has one.
    Heading(String, Text),
    Equation(Option<Numbered>, Formula),
    Figure {
        numbered: Option<Numbered>,
        caption: Text,
        file: Option<(String, &'a FileRef)>,
    },
    /// Each column is its heading and then its cells.
    Table {
        numbered: Option<Numbered>,
        caption: Text,
        columns: Vec<Vec<Text>>,
    },
    /// Supported claims that no block uses.
    Findings(Vec<(ClaimId, Text)>),
}

impl<'a> Element<'a> {
    fn own(body: Body<'a>) -> Self {
        Self { block: None, body }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Findings {
    Listed,
    LeftOut,
}

impl<'a> Document<'a> {
    pub fn resolve(state: &'a State) -> Self {
        let mut document = Self::with_chapters(state, Findings::Listed);
        document.statements = defaults::statements(state);
        for claim in SupportedClaim::all(state) {
            document.resolver.citation(&claim.sources());
        }
        let cited = document.resolver.cited.iter().filter_map(|id| state.sources.get(id));
        document.references = cited.map(|source| (&**source, references::reference(&source.record))).collect();
        document
    }

    /// Without the unused claims, the statements and the references, whose cost grows with the project.
    pub fn as_written(state: &'a State) -> Self {
        Self::with_chapters(state, Findings::LeftOut)
    }

    fn with_chapters(state: &'a State, findings: Findings) -> Self {
        let mut document = Self {
            is_review: is_review(state),
            title: Element::own(Body::Title(standalone(&state.title))),
            summary: Vec::new(),
            keywords: None,
            nomenclature: Vec::new(),
            chapters: Vec::new(),
            statements: Vec::new(),
            references: Vec::new(),
            resolver: Resolver::new(state),
        };
        document.add_front_matter();
        for section in Section::ALL {
            document.add_chapter(*section, findings);
        }
        document
    }

    pub fn state(&self) -> &'a State {
        self.resolver.state
    }

    /// For text that goes with the paper, numbered and cited as the paper is.
    pub fn resolver(&self) -> Resolver<'a> {
        self.resolver.clone()
    }

    /// How any block would print. It does not become a part of the document.
    pub fn preview(&self, block: &'a Block) -> Vec<Element<'a>> {
        elements(&mut self.resolver(), block)
    }

    /// Of several titles, or lists of keywords, the last stands.
    fn add_front_matter(&mut self) {
        let blocks = AcceptedBlock::all(self.state());
        let last = |is_wanted: fn(&Content) -> bool| {
            blocks.iter().rfind(|block| is_wanted(&block.content)).map(|block| block.block())
        };
        if let Some(title) = last(|content| matches!(content, Content::Title { .. }))
            .and_then(|block| elements(&mut self.resolver, block).pop())
        {
            self.title = title;
        }
        for block in blocks.iter().filter(|block| is_summary(block)) {
            self.summary.extend(elements(&mut self.resolver, block.block()));
        }
        if self.summary.is_empty() {
            self.summary.push(Element::own(Body::Paragraph(defaults::summary(self.state()))));
        }
        self.keywords = last(|content| matches!(content, Content::Keywords { .. }))
            .and_then(|block| elements(&mut self.resolver, block).pop());
        for block in blocks.iter().filter(|block| matches!(block.content, Content::Nomenclature { .. })) {
            self.nomenclature.extend(elements(&mut self.resolver, block.block()));
        }
    }

    fn add_chapter(&mut self, section: Section, findings: Findings) {
        let blocks = accepted_blocks(self.state(), section);
        let mut chapter = Vec::new();
        if !blocks.iter().any(|block| matches!(block.content, Content::Paragraph { .. })) {
            let paragraphs = defaults::section(self.state(), section, self.is_review);
            chapter.extend(paragraphs.into_iter().map(|text| Element::own(Body::Paragraph(text))));
        }
        for block in blocks {
            let is_front_matter = matches!(
                block.content,
                Content::Title { .. } | Content::Keywords { .. } | Content::Nomenclature { .. }
            );
            if !is_front_matter && !is_summary(&block) {
                chapter.extend(elements(&mut self.resolver, block.block()));
            }
        }
        if section == Section::Results && findings == Findings::Listed {
            let findings = self.findings(!chapter.is_empty());
            chapter.extend(findings.into_iter().map(Element::own));
        }
        if chapter.is_empty() {
            return;
        }
        let number = self.chapters.iter().filter(|earlier| earlier.heading.is_some()).count() + 1;
        let heading = heading_of(section, self.is_review).map(|heading| (number, heading));
        let mut subsections = 0;
        for element in &mut chapter {
            if let Body::Heading(label, _) = &mut element.body {
                subsections += 1;
                *label = format!("{}.{subsections}", heading.map_or(0, |(number, _)| number));
            }
        }
        self.chapters.push(Chapter { section, heading, elements: chapter });
    }

    /// The supported claims that no accepted block uses.
    fn findings(&mut self, after_text: bool) -> Vec<Body<'a>> {
        let state = self.state();
        let used: BTreeSet<ClaimId> = AcceptedBlock::all(state).iter().flat_map(|block| block.claims.clone()).collect();
        let unused = SupportedClaim::all(state).into_iter().filter(|claim| !used.contains(&claim.id));
        let items: Vec<(ClaimId, Text)> = unused.map(|claim| (claim.id, self.resolver.claim(claim))).collect();
        if !items.is_empty() {
            let heading = if self.is_review { after_text.then_some("Further findings") } else { Some("Findings") };
            let heading = heading.map(|heading| Body::Heading(String::new(), Text::words(heading)));
            return heading.into_iter().chain([Body::Findings(items)]).collect();
        }
        let remark = match (state.supported.len(), state.pending_claims.len()) {
            _ if after_text => return Vec::new(),
            (0, 0) => defaults::NOTHING_SUPPORTED.to_owned(),
            (0, pending) => {
                format!("{} Awaiting a model's audit: {}.", defaults::NOTHING_SUPPORTED, counted(pending, "claim"))
            }
            _ => "The supported claims are stated in the other sections, and listed in the appendix.".to_owned(),
        };
        vec![Body::Paragraph(Text::words(remark))]
    }
}

fn is_summary(block: &Block) -> bool {
    block.section == Section::Abstract && matches!(block.content, Content::Paragraph { .. })
}

fn heading_of(section: Section, is_review: bool) -> Option<&'static str> {
    Some(match section {
        Section::Front | Section::Abstract => return None,
        Section::Introduction => "Introduction",
        Section::Methods if is_review => "Scope and method",
        Section::Methods => "Model and methods",
        Section::Verification => "Verification",
        Section::Results if is_review => "Findings",
        Section::Results => "Results",
        Section::Discussion => "Discussion",
        Section::Limitations => "Limitations",
        Section::Conclusions => "Conclusions",
    })
}

fn elements<'a>(resolver: &mut Resolver<'a>, block: &'a Block) -> Vec<Element<'a>> {
    let numbered = resolver.numbered(block.id);
    let body = match &block.content {
        Content::Paragraph { text } => {
            let bodies = paragraphs(text).into_iter().map(|text| Body::Paragraph(resolver.prose(text)));
            return bodies.map(|body| Element { block: Some(block), body }).collect();
        }
        Content::Title { text } => Body::Title(resolver.prose(text)),
        Content::Keywords { words } => Body::Keywords(words.iter().map(|word| resolver.prose(word)).collect()),
        Content::Nomenclature { symbols } => Body::Nomenclature(
            symbols.iter().map(|entry| (resolver.formula(&entry.symbol), resolver.prose(&entry.meaning))).collect(),
        ),
        Content::Heading { text } => Body::Heading(String::new(), resolver.prose(text)),
        Content::Equation { math, .. } => Body::Equation(numbered, resolver.formula(math)),
        Content::Figure { caption, .. } => {
            Body::Figure { numbered, caption: resolver.prose(caption), file: figure_file(resolver.state, block) }
        }
        Content::Table { caption, columns, .. } => {
            let caption = resolver.prose(caption);
            Body::Table { numbered, caption, columns: columns.iter().map(|column| resolver.column(column)).collect() }
        }
    };
    vec![Element { block: Some(block), body }]
}

/// A blank line after a sentence begins a new paragraph. One inside a sentence or in math is only a space, since the
/// gate has read the words on its two sides together.
fn paragraphs(text: &str) -> Vec<&str> {
    let (mut paragraphs, mut start) = (Vec::new(), 0);
    for (place, _) in markup::parse_with_places(text).into_iter().filter(|(_, piece)| matches!(piece, Piece::Text(_))) {
        for gap in pattern!(r"\s*\n[ \t\r]*\n\s*").find_iter(&text[place.clone()]) {
            let before = &text[start..place.start + gap.start()];
            if pattern!(r"(?:[.?!:][)\x22”*]*|\]|\{\{\s*C[0-9]+\s*\}\})$").is_match(before) {
                paragraphs.push(before);
                start = place.start + gap.end();
            }
        }
    }
    paragraphs.extend(Some(&text[start..]).filter(|rest| start == 0 || !rest.is_empty()));
    paragraphs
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
