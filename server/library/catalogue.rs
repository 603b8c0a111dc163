//! Adds sources and requests to a project without adding any twice.

use super::identity::{self, merge, same_identifier, same_paper, same_title, tidy, titles_agree};
use crate::{
    store::draft::Draft,
    study::{
        record::{Change, ClaimId, Record, Request, RequestId, SourceId, Wanted},
        state::State,
    },
    text::one_line,
};

pub fn find_source(state: &State, record: &Record) -> Option<SourceId> {
    let by_identifier = state.sources.values().find(|source| same_identifier(&source.record, record));
    by_identifier.or_else(|| state.sources.values().find(|source| same_paper(&source.record, record))).map(|s| s.id)
}

pub fn add_record(draft: &mut Draft, record: Record) -> SourceId {
    let record = tidy(record);
    let Some(id) = find_source(&draft.state, &record) else { return add_source(draft, record) };
    enrich(draft, id, record);
    id
}

pub(super) fn add_source(draft: &mut Draft, record: Record) -> SourceId {
    let id = draft.new_id(|state| &state.sources);
    draft.push(Change::Source { id, record: Box::new(record) });
    id
}

/// Records a change only if `record` tells something new.
pub(super) fn enrich(draft: &mut Draft, id: SourceId, record: Record) {
    let Some(source) = draft.state.sources.get(&id).cloned() else { return };
    let known = &source.record;
    // What was read off a page yields to a catalogue's entry, unless the user has corrected it since.
    let only_printed = source.document.as_ref().is_some_and(|document| document.printed == *known);
    let (mut merged, other) =
        if only_printed && record.origins != known.origins { (record, known.clone()) } else { (known.clone(), record) };
    merge(&mut merged, other);
    if (Record { origins: known.origins.clone(), ..merged.clone() }) != *known {
        draft.push(Change::Source { id, record: Box::new(merged) });
    }
}

pub fn request_paper(
    draft: &mut Draft,
    title: &str,
    doi: Option<String>,
    why: &str,
    source: Option<SourceId>,
    claims: Vec<ClaimId>,
) -> RequestId {
    let (title, doi) = (one_line(title), doi.as_deref().and_then(identity::doi));
    let asks_the_same = |request: &Request| {
        (source.is_some() && request.source == source)
            || same_title(&request.title, &title)
            || (doi.is_some() && request.doi == doi && titles_agree(&request.title, &title))
    };
    let open = draft.state.open_requests().find(|request| request.kind == Wanted::Paper && asks_the_same(request));
    let Some(known) = open.cloned() else {
        let id = draft.new_id(|state| &state.requests);
        let why = why.to_owned();
        draft.push(Change::Request(Request { id, kind: Wanted::Paper, title, doi, why, source, claims, open: true }));
        return id;
    };
    let mut request = Request::clone(&known);
    request.claims.extend(claims.into_iter().filter(|claim| !known.claims.contains(claim)));
    (request.doi, request.source) = (known.doi.clone().or(doi), known.source.or(source));
    if (&request.claims, &request.doi, request.source) != (&known.claims, &known.doi, known.source) {
        draft.push(Change::Request(request));
    }
    known.id
}
