//! The scout's tools. Sources come only from providers' replies.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Tool, stated};
use crate::{
    library::{self, Direction, Found, Purpose, Years},
    stage::{describe, work::Work},
    study::record::*,
    text::{clip, join},
};

const MAX_SCORES: usize = 60;
const RESULTS: usize = 8;

fn record_found(work: &mut Work, found: Found) -> Answer {
    if !work.context.services.providers.enabled() {
        return Err(
            "No provider is switched on. Work with the library as it is, or request a paper from the user.".to_owned()
        );
    }
    let room = work.room / RESULTS / 2;
    let mut lines = Vec::new();
    for record in found.results {
        let id = library::add_record(&mut work.draft, record);
        let source = work.source(id)?;
        let summary = source.record.abstract_text.as_deref().filter(|_| source.score.is_none());
        lines.push(format!("{}\n  {}", describe::source(source), clip(summary.unwrap_or_default(), room.min(900))));
    }
    lines.extend(found.errors.iter().map(|error| format!("({}: {error})", error.code)));
    Ok(if lines.is_empty() { "Nothing was found. Try other words.".to_owned() } else { join(lines, "\n") })
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchPapers {
    /// A few keywords
    query: String,
    /// frontier prefers recent work, foundation canonical work
    purpose: Option<Purpose>,
    from_year: Option<i32>,
    to_year: Option<i32>,
}

impl Tool for SearchPapers {
    const NAME: &str = "search_papers";
    const PURPOSE: &str = "Search the literature. Results join the library as sources.";

    fn run(self, work: &mut Work) -> Answer {
        let (query, purpose) = (stated(&self.query, "query")?, self.purpose.unwrap_or(Purpose::Relevance));
        let years = Years::new(self.from_year, self.to_year)?;
        let found = work.wait(work.context.services.providers.search(&query, purpose, years, RESULTS))?;
        record_found(work, found)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct LookUp {
    title: Option<String>,
    /// A DOI or an arXiv ID
    doi: Option<String>,
}

impl Tool for LookUp {
    const NAME: &str = "look_up";
    const PURPOSE: &str = "Find one known paper.";

    fn run(self, work: &mut Work) -> Answer {
        let found = work.wait(work.context.services.providers.look_up(self.doi.as_deref(), self.title.as_deref()))?;
        record_found(work, found)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct FollowCitations {
    source: SourceId,
    direction: Direction,
}

impl Tool for FollowCitations {
    const NAME: &str = "follow_citations";
    const PURPOSE: &str = "List what a source cites, or what cites it.";

    fn run(self, work: &mut Work) -> Answer {
        let found = work.wait(work.context.services.providers.related(
            &work.source(self.source)?.record,
            self.direction,
            RESULTS,
        ))?;
        record_found(work, found)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Score {
    source: SourceId,
    #[schemars(range(max = 5))]
    score: u8,
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct ScoreSources {
    scores: Vec<Score>,
}

impl Tool for ScoreSources {
    const NAME: &str = "score_sources";
    const PURPOSE: &str = "Score sources from 0 to 5 for the question. From 3 they are read.";

    fn run(self, work: &mut Work) -> Answer {
        if self.scores.len() > MAX_SCORES {
            return Err(format!("Nothing was scored. Send at most {MAX_SCORES} scores in one call."));
        }
        let answers = self.scores.into_iter().map(|Score { source, score, reason }| {
            work.source(source)?;
            work.draft.push(Change::Scored { source, score: score.min(5), reason: clip(&reason, 300) });
            Ok(format!("{source} scored."))
        });
        Ok(join(answers.map(|answer: Answer| answer.unwrap_or_else(|refusal| refusal)), " "))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DownloadPdf {
    source: SourceId,
}

impl Tool for DownloadPdf {
    const NAME: &str = "download_pdf";
    const PURPOSE: &str = "Fetch a source's open-access full text.";

    fn run(self, work: &mut Work) -> Answer {
        let (id, source) = (self.source, work.source(self.source)?);
        if source.document.is_some() {
            return Ok(format!("{id} has its file already."));
        }
        let (record, stem) = (source.record.clone(), id.to_string());
        let fetched = work.wait(library::fetch_full_text(&work.context.services.providers, &record, &stem))?;
        let fetched: library::Fetched = fetched.map_err(|error| work.explain(error))?;
        library::attach(work.context.recorder.folder(), &mut work.draft, fetched.ingested, Some(id))
            .map_err(|error| work.explain(error))?;
        Ok(describe::source(work.source(id)?))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct RequestPaper {
    title: String,
    why: String,
    /// If the library knows its record
    source: Option<SourceId>,
    /// Refused claims to try again when it arrives
    #[serde(default)]
    claims: Vec<ClaimId>,
}

impl Tool for RequestPaper {
    const NAME: &str = "request_paper";
    const PURPOSE: &str = "Ask the user for a fundamental paper's PDF. Carry on without it.";

    fn run(mut self, work: &mut Work) -> Answer {
        work.admit_request()?;
        let known = self.source.map(|id| work.source(id)).transpose()?;
        if known.is_some_and(|source| source.text().is_some()) {
            return Err("The library has its full text already.".to_owned());
        }
        // A DOI comes only from a record, never from a model.
        let (title, doi) = match known {
            Some(source) => (source.record.title.clone(), source.record.doi.clone()),
            None => (stated(&self.title, "title")?, None),
        };
        self.claims.retain(|id| work.draft.state.claims.contains_key(id));
        let id = library::request_paper(&mut work.draft, &title, doi, &clip(&self.why, 500), self.source, self.claims);
        Ok(
            match work.draft.state.requests.get(&id).filter(|request| !request.open).and_then(|request| request.source)
            {
                Some(source) => format!("The library has its full text already, as {source}."),
                None => format!("Requested as {id}."),
            },
        )
    }
}
