//! The mechanical step of the gate, for the blocks of the manuscript.

use std::collections::BTreeSet;

use super::{
    attribution,
    gate::{Gate, list_in_prose},
    number_rule::{Grounds, Register},
    reader::{Plain, before, quantities},
    values::{Check, Placeholder, Reference, fill, table_cells},
};
use crate::{
    study::{
        markup::{Piece, math::check_math, parse},
        record::*,
        state::State,
    },
    text::{clip, join, pattern},
};

const MAX_BLOCK_BYTES: usize = 8000;
const MAX_TABLE_ROWS: usize = 200;
const MAX_TABLE_COLUMNS: usize = 10;

/// What a block's markup refers to, and its texts without that markup.
#[derive(Default)]
struct Contents {
    texts: Vec<String>,
    claims: BTreeSet<ClaimId>,
    sources: BTreeSet<SourceId>,
    reasons: Vec<Reason>,
}

impl Contents {
    fn read(&mut self, markup: &str, state: &State) -> String {
        let mut text = String::new();
        let mut pieces = parse(markup).into_iter();
        while let Some(piece) = pieces.next() {
            match piece {
                Piece::Text(words) => text += &words,
                Piece::Math(math) => {
                    self.check_math(&math);
                    text += &format!("${math}$");
                }
                // A citation may print as nothing, so what stands on its two sides is read as joined.
                Piece::Cite(ids) => {
                    text.truncate(text.trim_end().len());
                    self.claims.extend(ids);
                }
                Piece::Claim(id) => {
                    self.claims.insert(id);
                    let mut following = String::new();
                    for piece in pieces.clone() {
                        match piece {
                            Piece::Text(words) => following += &words,
                            Piece::Math(math) => following += &format!("${math}$"),
                            Piece::Cite(_) => following.truncate(following.trim_end().len()),
                            _ => break,
                        }
                    }
                    let sentence = state.claims.get(&id).map_or("", |claim| claim.filled.trim_end_matches('.'));
                    if is_changed_between(before(&text, text.len()), sentence, &fill(&following, state)) {
                        let message = format!(
                            "The text beside {{{{{id}}}}} changes a number in it. Set the claim off as a sentence of its own."
                        );
                        self.reasons.push(Reason::new(Code::AlteredPlaceholder, message));
                    }
                    text += " ; ";
                }
                Piece::Source(ids) => {
                    self.sources.extend(ids);
                    text += " ; ";
                }
                Piece::Anchor(_) => text += " ; ",
            }
        }
        text
    }

    fn check_math(&mut self, math: &str) {
        if let Err(why) = check_math(math) {
            self.reasons.push(Reason::new(Code::BadMath, format!("The math `{}` is refused: {why}", clip(math, 60))));
        }
    }
}

impl Gate<'_> {
    /// The block with its references resolved: rejected, or a candidate for the audit.
    pub fn block(&self, mut block: Block) -> Block {
        if block.content.as_written().len() > MAX_BLOCK_BYTES {
            let reason = Reason::new(Code::TooLong, format!("A block may have {MAX_BLOCK_BYTES} bytes. Split it."));
            let content = Content::Paragraph { text: clip(&block.content.as_written(), MAX_BLOCK_BYTES) };
            return Block { content, review: Review::refused(vec![reason]), ..block };
        }
        let mut contents = Contents::default();
        contents.texts = block.content.prose().iter().map(|markup| contents.read(markup, self.state)).collect();
        let mut register = Register::Prose;
        if let Content::Equation { math, grounds, .. } = &block.content {
            contents.check_math(math);
            contents.claims.extend(
                pattern!(r"\bC[0-9]+\b").find_iter(grounds).filter_map(|id| id.as_str().parse::<ClaimId>().ok()),
            );
            (contents.texts, register) = (vec![format!("${math}$")], Register::Equation);
        }
        let Contents { texts, claims, sources, mut reasons } = contents;
        (block.claims, block.sources) = (claims.into_iter().collect(), sources.into_iter().collect());
        reasons.extend(self.judge_references(&block));
        let cited: Vec<&Claim> =
            block.claims.iter().filter_map(|id| self.state.claims.get(id)).map(AsRef::as_ref).collect();
        let passages = || cited.iter().flat_map(|claim| &claim.passages);
        let mut grounds = Grounds::new(self.state, self.edition);
        passages().for_each(|passage| grounds.add(&passage.text));
        let checks =
            cited.iter().flat_map(|claim| &claim.offer.checks).filter_map(|check| Check::read(check, self.state).ok());
        grounds.bounds = checks.filter(|check| check.holds).flat_map(|check| check.bounds()).collect();
        let all_sources: Vec<SourceId> =
            passages().map(|passage| passage.source).chain(block.sources.iter().copied()).collect();
        let known = self.known_words(passages(), &all_sources);
        let mut used: BTreeSet<Reference> = BTreeSet::new();
        for text in &texts {
            let Some(placeholders) = self.placeholders(text, &mut reasons) else { continue };
            reasons.extend(grounds.judge(text, &placeholders, register));
            reasons.extend(attribution::judge(text, &known));
            if !matches!(block.content, Content::Table { .. })
                && placeholders.iter().any(Placeholder::is_too_long_for_prose)
            {
                reasons.push(list_in_prose());
            }
            used.extend(placeholders.iter().flat_map(|found| found.scope.references()));
        }
        self.judge_labels(&used, &mut reasons);
        block.experiments = self.experiments_of(&block, &used);
        reasons.extend(self.judge_form(&block).err());
        reasons.dedup();
        block.review = if reasons.is_empty() { Review::default() } else { Review::refused(reasons) };
        block
    }

    /// Methods are judged against the code behind the paper's claims, whether or not they name it.
    fn experiments_of(&self, block: &Block, used: &BTreeSet<Reference>) -> Vec<ExperimentId> {
        let mut experiments: BTreeSet<ExperimentId> = used.iter().map(|reference| reference.experiment).collect();
        match block.content {
            Content::Figure { experiment, .. } => drop(experiments.insert(experiment)),
            Content::Paragraph { .. } | Content::Equation { .. }
                if matches!(block.section, Section::Methods | Section::Verification) =>
            {
                let claims = self.state.supported.iter().filter_map(|id| self.state.claims.get(id));
                experiments.extend(claims.flat_map(|claim| claim.experiments.iter().copied()));
            }
            _ => {}
        }
        experiments.into_iter().collect()
    }

    fn judge_references(&self, block: &Block) -> Vec<Reason> {
        let state = self.state;
        let lost =
            block.claims.iter().filter(|id| !state.supported.contains(*id) && !state.pending_claims.contains(*id));
        let mut reasons: Vec<Reason> = lost
            .map(|id| Reason::new(Code::ClaimLost, format!("{id} is not a supported paper claim. Cite one that is.")))
            .collect();
        for id in &block.sources {
            match state.sources.get(id) {
                None => reasons.push(Reason::new(Code::UnknownSource, format!("There is no source {id}."))),
                Some(source) if source.record.retracted => {
                    reasons.push(Reason::new(Code::Retracted, format!("{id} has been retracted.")))
                }
                Some(_) => {}
            }
        }
        reasons
    }

    fn judge_form(&self, block: &Block) -> Result<(), Reason> {
        let refuse = |code: Code, message: String| Err(Reason::new(code, message));
        let (content, section) = (&block.content, block.section);
        if content
            .anchor()
            .is_some_and(|anchor| !pattern!(r"^[a-z]+:[a-zA-Z][\w-]{0,40}$").is_match(&anchor) || !anchor.is_ascii())
        {
            return refuse(
                Code::BadLabel,
                "A label is one short word of letters, digits and hyphens, without `fig:`, `eq:` or `tab:`.".to_owned(),
            );
        }
        let is_front =
            matches!(content, Content::Title { .. } | Content::Keywords { .. } | Content::Nomenclature { .. });
        if is_front != (section == Section::Front)
            || (section == Section::Abstract && !matches!(content, Content::Paragraph { .. }))
        {
            return refuse(Code::WrongSection, "The title, keywords and nomenclature make up the front section, and the abstract holds only paragraphs.".to_owned());
        }
        let main_text = if let Content::Equation { math, .. } = content {
            Some(math.clone())
        } else {
            content.prose().into_iter().next()
        };
        if main_text.is_none_or(|text| !text.contains(char::is_alphanumeric)) {
            return refuse(Code::Empty, "The block is empty. Write it, or leave it out.".to_owned());
        }
        match content {
            Content::Paragraph { .. } if section == Section::Results && block.claims.is_empty() && block.experiments.is_empty() && !refers_to_exhibit(content) => {
                refuse(Code::NoEvidence, "A paragraph of results rests on supported claims. Cite them, as [C1] or {{C1}}.".to_owned())
            }
            Content::Equation { basis: Basis::Cited, .. } if block.claims.is_empty() => {
                refuse(Code::NoEvidence, "A cited equation names in `grounds` the claim that quotes it, as [C1]. Otherwise mark it defined or derived.".to_owned())
            }
            Content::Figure { experiment, file, .. } => {
                let attempt = self.state.experiments.get(experiment).and_then(|found| found.current()).filter(|attempt| !attempt.has_faults());
                let names: Vec<&str> = attempt.iter().flat_map(|attempt| attempt.run.figures()).map(FileRef::name).collect();
                match names.contains(&file.as_str()) {
                    true => Ok(()),
                    false => refuse(Code::UnknownFigure, format!("No sound run of {experiment} made that file. Its figures: {}.", join(names, ", "))),
                }
            }
            Content::Table { columns, .. } => {
                let heights: Vec<usize> = columns.iter().map(|column| table_cells(column, self.state).len()).collect();
                let is_even = heights.iter().all(|height| *height == heights[0] && (1..=MAX_TABLE_ROWS).contains(height));
                match is_even && (1..=MAX_TABLE_COLUMNS).contains(&columns.len()) {
                    true => Ok(()),
                    false => refuse(Code::BadTable, format!("A table has up to {MAX_TABLE_COLUMNS} columns of equal height, up to {MAX_TABLE_ROWS}. These have {} cells.", join(heights, ", "))),
                }
            }
            _ => Ok(()),
        }
    }
}

/// Whether a sentence's numbers read otherwise when it stands between two texts.
fn is_changed_between(lead: &str, sentence: &str, following: &str) -> bool {
    let read = |text: &str| quantities(&Plain::of(text));
    let together = read(&format!("{}{sentence}{following}", lead.replace('$', "")));
    read(sentence)
        .iter()
        .any(|alone| !together.iter().any(|found| (found.value, &found.own_unit) == (alone.value, &alone.own_unit)))
}

fn refers_to_exhibit(content: &Content) -> bool {
    content.prose().iter().flat_map(|text| parse(text)).any(|piece| matches!(piece, Piece::Anchor(_)))
}
