//! Moves a file that the library holds to the paper that it really is.

use anyhow::{Context, Result, bail};

use super::{
    attach::{close_requests, own_record},
    catalogue::{add_source, is_known_from_its_file, near_match},
    cells::experiments_reading_source,
};
use crate::{
    store::draft::Draft,
    study::record::{Change, Record, Request, RequestId, SourceId, Wanted},
};

/// Makes one source of `holder`, which has the file, and `described`, which has the record. Returns it.
pub fn join(draft: &mut Draft, holder: SourceId, described: SourceId) -> Result<SourceId> {
    let state = draft.state.clone();
    let source = |id| state.sources.get(&id).with_context(|| format!("there is no source {id}"));
    let (with_file, with_record) = (source(holder)?, source(described)?);
    let document =
        with_file.document.clone().with_context(|| format!("{holder} has no file to join; attach one first"))?;
    if with_record.document.is_some() {
        bail!("{described} already has a file; move that one away, or replace it");
    }
    let is_evidence =
        |id| !state.resting_on_source(id).is_empty() || !experiments_reading_source(&state, id).is_empty();
    let is_used = |id| is_evidence(id) || state.notes.values().any(|note| note.passage.source == id);
    // The ID that claims and notes name must last, so then the record moves and not the file.
    if is_used(holder) && !is_used(described) {
        close_requests(draft, holder, &state.requests_for(described));
        draft.push(Change::Corrected { source: holder, record: Box::new(with_record.record.clone()) });
        draft.push(Change::Removed(described));
        return Ok(holder);
    }
    if is_evidence(holder) {
        bail!("claims rest on both {holder} and {described}; correct the record of {holder} instead");
    }
    draft.push(Change::Document { source: described, document: Some(Box::new(document)) });
    close_requests(draft, described, &[]);
    if is_known_from_its_file(&with_file.record) {
        draft.push(Change::Removed(holder));
    } else {
        draft.push(Change::Document { source: holder, document: None });
    }
    Ok(described)
}

/// Moves a source's file to the paper that `request` asks for, or else to a source of its own. Returns where it is now.
pub fn rematch(draft: &mut Draft, id: SourceId, request: Option<RequestId>) -> Result<SourceId> {
    let state = draft.state.clone();
    let source = state.sources.get(&id).with_context(|| format!("there is no source {id}"))?;
    let document = source.document.clone().with_context(|| format!("{id} has no file to move; attach one first"))?;
    let paper_request = |wanted: RequestId| {
        let found = state.requests.get(&wanted).filter(|request| request.kind == Wanted::Paper);
        found.cloned().with_context(|| format!("{wanted} is not a request for a paper"))
    };
    let right = request.map(paper_request).transpose()?;
    let target = right.as_ref().and_then(|request| state.sources.get(&request.source?));
    if let Some(taken) = target.filter(|target| target.id != id && target.text().is_some()) {
        bail!("{} already has a file; move that one away first", taken.id);
    }
    let only_the_file = is_known_from_its_file(&source.record);
    let home = match target {
        Some(target) => target.id,
        None if only_the_file || right.as_ref().is_some_and(|request| near_match(&state, request) == Some(id)) => id,
        None => add_source(draft, own_record(&document)),
    };
    if home != id {
        if !only_the_file {
            draft.push(Change::Source { id, record: Box::new(without(source.record.clone(), &document.printed)) });
        }
        draft.push(Change::Document { source: id, document: None });
        draft.push(Change::Document { source: home, document: Some(Box::new(document)) });
    }
    let closed_by_it = state.requests.values().filter(|closed| !closed.open && closed.source == Some(id));
    for wrong in closed_by_it.filter(|closed| Some(closed.id) != request) {
        let source = (home != id && !only_the_file).then_some(id);
        draft.push(Change::Request(Request { source, open: true, ..Request::clone(wrong) }));
    }
    if let Some(right) = right {
        draft.push(Change::Request(Request { source: Some(home), open: false, ..Request::clone(&right) }));
    }
    Ok(home)
}

/// Takes back the identifiers that a wrongly joined file may have given to a record.
fn without(mut record: Record, printed: &Record) -> Record {
    if record.origins.iter().any(|origin| origin == "file") {
        record.origins.retain(|origin| origin != "file");
        record.doi.take_if(|doi| printed.doi.as_ref() == Some(&*doi));
        record.arxiv_id.take_if(|id| printed.arxiv_id.as_ref() == Some(&*id));
    }
    record
}
