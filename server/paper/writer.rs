//! Typesets marked-up prose, and keeps the sources that it cites in order.

use std::collections::BTreeMap;

use crate::{
    evidence,
    study::{
        markup::{
            self, Piece,
            escape::{self, SLOT},
            math,
        },
        record::{Block, ClaimId, SourceId},
        state::{State, SupportedClaim},
    },
    text::{join, pattern},
};

/// The blocks of the paper, in reading order.
pub fn printed_blocks(state: &State) -> Vec<&Block> {
    crate::study::state::AcceptedBlock::all(state).into_iter().map(|accepted| accepted.block()).collect()
}

/// The block's LaTeX label. The author's own label was never audited, so it stays out of the source.
pub fn label(block: &Block) -> String {
    let anchor = block.content.anchor().unwrap_or_default();
    format!("{}:{}", anchor.split(':').next().unwrap_or_default(), block.id)
}

/// Text that may hold math but refers to nothing, such as the user's question.
pub fn standalone(text: &str) -> String {
    let mut line = Line::default();
    for piece in markup::parse(text) {
        match piece {
            Piece::Text(text) => line.text(&text),
            Piece::Math(math) => line.insert(inline_or_text(&math, &str::to_owned)),
            Piece::Cite(ids) => line.text(&format!("[{}]", join(ids, ", "))),
            Piece::Source(ids) => line.text(&format!("[{}]", join(ids, ", "))),
            Piece::Claim(id) => line.text(&id.to_string()),
            Piece::Anchor(anchor) => line.text(&format!("[{anchor}]")),
        }
    }
    line.finish()
}

fn inline_or_text(math: &str, fill: math::Fill) -> String {
    math::inline(math, fill).unwrap_or_else(|_| escape::literal(&fill(math)))
}

pub struct Writer<'a> {
    pub state: &'a State,
    /// In the order of their first citation.
    pub cited: Vec<SourceId>,
    labels: BTreeMap<String, String>,
}

impl<'a> Writer<'a> {
    pub fn new(state: &'a State) -> Self {
        let labels =
            printed_blocks(state).into_iter().filter_map(|block| Some((block.content.anchor()?, label(block))));
        Self { state, cited: Vec::new(), labels: labels.collect() }
    }

    pub fn prose(&mut self, text: &str) -> String {
        let mut line = Line::default();
        let mut pieces = markup::parse(text).into_iter().peekable();
        while let Some(piece) = pieces.next() {
            // `[C7, S2]` cites S2 alone, for a sentence that uses only that part of the claim.
            if matches!((&piece, pieces.peek()), (Piece::Cite(claims), Some(Piece::Source(sources))) if self.narrows(claims, sources))
            {
                continue;
            }
            let Piece::Claim(id) = piece else {
                self.piece(piece, &mut line);
                continue;
            };
            let Some(claim) = SupportedClaim::get(self.state, id) else { continue };
            let sentence = claim.filled.trim_end();
            for piece in markup::parse(sentence.strip_suffix('.').unwrap_or(sentence)) {
                self.piece(piece, &mut line);
            }
            self.cite(&claim.sources(), &mut line);
            // Citations that follow the claim belong before its full stop.
            let mut gap = false;
            while let Some(next) = pieces.next_if(is_citation_or_space) {
                gap = matches!(next, Piece::Text(_));
                self.piece(next, &mut line);
            }
            let continued = pattern!(r"^\s*[.,;:)\p{Ll}]");
            let goes_on = matches!(pieces.peek(), Some(Piece::Text(next)) if continued.is_match(next));
            if !goes_on && !sentence.ends_with(['?', '!']) {
                line.trim();
                line.text(if gap { ". " } else { "." });
            }
        }
        line.finish()
    }

    pub fn equation(&self, math: &str) -> String {
        let fill = |text: &str| evidence::fill(text, self.state);
        math::display(math, &fill).unwrap_or_else(|_| format!(r"\longmath{{{}}}", escape::literal(&fill(math))))
    }

    pub fn math(&self, math: &str) -> String {
        inline_or_text(math, &|text| evidence::fill(text, self.state))
    }

    /// The `\cite` for those of the sources that exist, or nothing.
    pub fn citation(&mut self, sources: &[SourceId]) -> String {
        let mut known: Vec<SourceId> =
            sources.iter().copied().filter(|id| self.state.sources.contains_key(id)).collect();
        known.sort();
        known.dedup();
        for id in &known {
            if !self.cited.contains(id) {
                self.cited.push(*id);
            }
        }
        if known.is_empty() { String::new() } else { format!(r"\cite{{{}}}", join(known, ",")) }
    }

    fn piece(&mut self, piece: Piece, line: &mut Line) {
        match piece {
            Piece::Text(text) => line.text(&evidence::fill(&text, self.state)),
            Piece::Math(math) => line.insert(self.math(&math)),
            Piece::Source(ids) => self.cite(&ids, line),
            Piece::Cite(ids) => self.cite_claims(&ids, line),
            Piece::Claim(_) => {}
            Piece::Anchor(anchor) => self.refer(&anchor, line),
        }
    }

    fn narrows(&self, claims: &[ClaimId], sources: &[SourceId]) -> bool {
        let quoted: Vec<SourceId> = claims
            .iter()
            .filter_map(|id| SupportedClaim::get(self.state, *id))
            .flat_map(|claim| claim.sources())
            .collect();
        sources.iter().all(|id| quoted.contains(id))
    }

    fn cite_claims(&mut self, ids: &[ClaimId], line: &mut Line) {
        let state = self.state;
        let claims = ids.iter().filter_map(|id| SupportedClaim::get(state, *id));
        let sources: Vec<SourceId> = claims.flat_map(|claim| claim.sources()).collect();
        // "As shown by [C7]" needs its noun even when there is no source to cite.
        if sources.is_empty() && pattern!(r"(?i)\b(?:in|by|see|of|from)\s+$").is_match(&line.text) {
            line.text(&format!("claim {}", join(ids, " and ")));
        } else {
            self.cite(&sources, line);
        }
    }

    fn cite(&mut self, sources: &[SourceId], line: &mut Line) {
        line.trim();
        let mut sources = sources.to_vec();
        if !line.last_cited.is_empty() {
            sources.append(&mut line.last_cited);
            line.text.pop();
            line.inserts.pop();
        }
        let citation = self.citation(&sources);
        if !citation.is_empty() {
            let tie = if line.text.is_empty() || line.text.ends_with('(') { "" } else { "~" };
            line.insert(format!("{tie}{citation}"));
            line.last_cited = sources;
        }
    }

    fn refer(&self, anchor: &str, line: &mut Line) {
        // Authors often write the noun too.
        if let Some(noun) = pattern!(r"(?i)\b(?:fig\.|figure|eq\.|equation|table)\s+$").find(&line.text) {
            let start = noun.start();
            line.text.truncate(start);
        }
        let opens_sentence = line.text.trim_end().is_empty() || line.text.trim_end().ends_with(['.', '?', '!']);
        let (short, long) = match anchor.split(':').next() {
            Some("fig") => ("Fig.", "Figure"),
            Some("eq") => ("Eq.", "Equation"),
            _ => ("Table", "Table"),
        };
        let noun = if opens_sentence { long } else { short };
        line.insert(match self.labels.get(anchor) {
            Some(label) if short == "Eq." => format!(r"{noun}~(\ref{{{label}}})"),
            Some(label) => format!(r"{noun}~\ref{{{label}}}"),
            None => format!("{noun}~(not shown)"),
        });
    }
}

fn is_citation_or_space(piece: &Piece) -> bool {
    match piece {
        Piece::Text(text) => text.trim().is_empty(),
        other => matches!(other, Piece::Cite(_) | Piece::Source(_)),
    }
}

#[derive(Default)]
struct Line {
    text: String,
    inserts: Vec<String>,
    /// The sources of the citation that ends the line, so that the next can merge with it.
    last_cited: Vec<SourceId>,
}

impl Line {
    fn text(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.last_cited.clear();
        }
        self.text.push_str(&text.replace(SLOT, " "));
    }

    fn insert(&mut self, tex: String) {
        self.last_cited.clear();
        self.text.push(SLOT);
        self.inserts.push(tex);
    }

    fn trim(&mut self) {
        self.text.truncate(self.text.trim_end().len());
    }

    fn finish(self) -> String {
        escape::prose(&self.text, self.inserts)
    }
}
