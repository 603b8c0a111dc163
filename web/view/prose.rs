//! The manuscript's markup as HTML, in which every claim and number links to its evidence.

use std::collections::BTreeMap;

use super::{Markup, base, encode};
use crate::{
    evidence,
    study::{
        markup::{Piece, parse},
        record::{BlockId, ClaimId, Content, ExperimentId, Section, SourceId},
        state::{State, SupportedClaim, accepted_blocks},
    },
    text::{clip, join, pattern},
};

const MAX_MENTIONS: usize = 6;

pub struct Prose<'a> {
    pub state: &'a State,
    pub base: String,
    /// For each anchor such as `fig:error`, its block and its printed name.
    anchors: BTreeMap<String, (BlockId, String)>,
}

impl<'a> Prose<'a> {
    pub fn new(state: &'a State) -> Self {
        Self { state, base: base(state), anchors: BTreeMap::new() }
    }

    /// Also knows the numbers of figures, equations and tables.
    pub fn of_manuscript(state: &'a State) -> Self {
        let mut prose = Self::new(state);
        let mut counts = [0; 3];
        for block in Section::ALL.iter().flat_map(|section| accepted_blocks(state, *section)) {
            let Some(anchor) = block.content.anchor() else { continue };
            let (kind, before, after) = match block.content {
                Content::Figure { .. } => (0, "Fig. ", ""),
                Content::Equation { .. } => (1, "Eq. (", ")"),
                _ => (2, "Table ", ""),
            };
            counts[kind] += 1;
            prose.anchors.insert(anchor, (block.id, format!("{before}{}{after}", counts[kind])));
        }
        prose
    }

    pub fn name_of(&self, content: &Content) -> String {
        let anchor = content.anchor().unwrap_or_default();
        self.anchors.get(&anchor).map(|(_, name)| name.clone()).unwrap_or(anchor)
    }

    /// Text of the paper, with placeholders filled and claims spelled out.
    pub fn full(&self, text: &str) -> Markup {
        let piece = |piece: Piece| match piece {
            Piece::Claim(id) => {
                let sentence = SupportedClaim::get(self.state, id).map(|claim| self.sentence(&claim.offer.text));
                sentence.unwrap_or_default().then(self.claim_link(id))
            }
            other => self.filled(other),
        };
        parse(text).into_iter().map(piece).collect()
    }

    /// A claim's own sentence, with placeholders filled.
    pub fn sentence(&self, text: &str) -> Markup {
        parse(text).into_iter().map(|piece| self.filled(piece)).collect()
    }

    /// Any other text, cut to `limit` bytes. Math is set, but placeholders stay as they were written.
    pub fn short(&self, text: &str, limit: usize) -> Markup {
        parse(&clip(text, limit)).into_iter().map(|piece| self.unfilled(piece)).collect()
    }

    pub fn equation(&self, math: &str) -> Markup {
        Markup::math(&evidence::fill(math, self.state), true).then(self.evidence_links(math))
    }

    pub fn claim_link(&self, id: ClaimId) -> Markup {
        Markup::warrant("chip", &format!("{}/claims/{id}", self.base), id)
    }

    /// A link to the first experiment among `used`, with its measurements singled out.
    pub fn number(&self, used: &[(ExperimentId, String)], label: &str) -> Markup {
        self.number_as(used, "", label)
    }

    /// Also names the placeholder that gives it.
    pub fn number_as(&self, used: &[(ExperimentId, String)], placeholder: &str, label: &str) -> Markup {
        let url = self.number_url(used, placeholder);
        url.map_or_else(|| Markup::text(label), |url| Markup::warrant("number", &url, label))
    }

    fn number_url(&self, used: &[(ExperimentId, String)], placeholder: &str) -> Option<String> {
        let (experiment, _) = used.first()?;
        let names = join(used.iter().filter(|(id, _)| id == experiment).map(|(_, name)| encode(name)), ",");
        let expression = encode(placeholder.trim_matches(['{', '}', ' ']));
        let key = if expression.is_empty() { "" } else { "&as=" };
        Some(format!("{}/experiments/{experiment}?measurement={names}{key}{expression}", self.base))
    }

    /// Plain text in which the first few IDs of records open them.
    pub fn mentions(&self, text: &str) -> Markup {
        let (mut html, mut done) = (Markup::default(), 0);
        let ids = pattern!(r"\b[BCES][0-9]+\b").find_iter(text);
        for (id, collection) in ids.filter_map(|id| Some((id, self.collection_of(id.as_str())?))).take(MAX_MENTIONS) {
            let link = Markup::warrant("anchor", &format!("{}/{collection}/{}", self.base, id.as_str()), id.as_str());
            html = html.then(Markup::text(&text[done..id.start()])).then(link);
            done = id.end();
        }
        html.then(Markup::text(&text[done..]))
    }

    fn collection_of(&self, id: &str) -> Option<&'static str> {
        let state = self.state;
        let holders = [
            ("blocks", id.parse::<BlockId>().is_ok_and(|id| state.blocks.contains_key(&id))),
            ("claims", id.parse::<ClaimId>().is_ok_and(|id| state.claims.contains_key(&id))),
            ("experiments", id.parse::<ExperimentId>().is_ok_and(|id| state.experiments.contains_key(&id))),
            ("sources", id.parse::<SourceId>().is_ok_and(|id| state.sources.contains_key(&id))),
        ];
        holders.into_iter().find(|(_, holds)| *holds).map(|(collection, _)| collection)
    }

    fn filled(&self, piece: Piece) -> Markup {
        match piece {
            Piece::Text(text) => self.with_numbers(&text),
            Piece::Math(math) => {
                Markup::math(&evidence::fill(&math, self.state), false).then(self.evidence_links(&math))
            }
            other => self.unfilled(other),
        }
    }

    fn unfilled(&self, piece: Piece) -> Markup {
        let base = &self.base;
        match piece {
            Piece::Text(text) => Markup::text(text),
            Piece::Math(math) => Markup::math(&math, false),
            Piece::Claim(id) => self.claim_link(id),
            Piece::Cite(ids) => ids.into_iter().map(|id| self.claim_link(id)).collect(),
            Piece::Source(ids) => {
                ids.iter().map(|id| Markup::warrant("chip", &format!("{base}/sources/{id}"), id)).collect()
            }
            Piece::Anchor(anchor) => match self.anchors.get(&anchor) {
                Some((block, name)) => Markup::warrant("anchor", &format!("{base}/blocks/{block}"), name),
                None => Markup::text(format!("[{anchor}]")),
            },
        }
    }

    fn with_numbers(&self, text: &str) -> Markup {
        let (mut html, mut done) = (Markup::default(), 0);
        for (span, used) in evidence::placeholders(text) {
            let value = evidence::value_at(text, &span, self.state);
            let number = self.number_as(&used, &text[span.clone()], &value);
            html = html.then(stressed(&text[done..span.start])).then(number);
            done = span.end;
        }
        html.then(stressed(&text[done..]))
    }

    /// A number inside math cannot be a link itself, so a link follows the formula.
    fn evidence_links(&self, math: &str) -> Markup {
        let links = evidence::placeholders(math).into_iter().filter_map(|(span, used)| {
            Some(Markup::warrant("chip", &self.number_url(&used, &math[span])?, used.first()?.0))
        });
        links.collect()
    }
}

fn stressed(text: &str) -> Markup {
    let (mut html, mut done) = (Markup::default(), 0);
    for found in pattern!(r"\B\*{1,2}[^\s*](?:[^*]*[^\s*])?\*{1,2}\B").find_iter(text) {
        html = html
            .then(Markup::text(&text[done..found.start()]))
            .then(Markup::text(found.as_str().trim_matches('*')).within("em"));
        done = found.end();
    }
    html.then(Markup::text(&text[done..]))
}
