//! Stores a file in a project, joins it to its source and closes the request that asked for it.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::{
    catalogue::{Importer, enrich, near_match},
    identity::{contradict, is_notice, same_identifier, same_title, tidy, titles_agree},
    ingest::{Content, File, Ingested},
    moving::join,
    pdf::Reading,
};
use crate::{
    store::{
        draft::Draft,
        folder::{Folder, is_plain, safe_name},
    },
    study::{
        record::{Change, Document, FileRef, Record, Request, RequestId, Source, SourceId, Wanted},
        state::State,
    },
    text::sha256,
};

const PAPERS: &str = "papers/fundamental";

#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub struct Attached {
    pub source: SourceId,
    pub title: String,
    pub pages: u32,
    pub has_text: bool,
    pub duplicate: bool,
    /// The request that this closed.
    pub request: Option<RequestId>,
    pub warning: Option<String>,
}

impl Attached {
    pub fn new(state: &State, id: SourceId, duplicate: bool) -> Self {
        let source = state.sources.get(&id).cloned().unwrap_or_default();
        let (title, pages, has_text) = (source.record.title.clone(), source.pages(), source.text().is_some());
        let warning = source.document.as_ref().and_then(|document| document.warning.clone());
        Self { source: id, title, pages, has_text, duplicate, request: None, warning }
    }
}

/// Blocks. `join` names the source when it is known, as for a download.
pub fn attach(folder: &Folder, draft: &mut Draft, ingested: Ingested, join: Option<SourceId>) -> Result<Vec<Attached>> {
    match ingested.content {
        Content::Paper(reading) => Ok(vec![attach_paper(folder, draft, &ingested.file, *reading, join)?]),
        Content::References { records, mut warning } => {
            if let Some(id) = join {
                bail!("{} is a list of references, so it cannot be the file of {id}", ingested.file.name);
            }
            let mut importer = Importer::new(&draft.state);
            let add = |record| {
                let before = draft.state.sources.len();
                let id = importer.add(draft, record);
                Attached {
                    warning: warning.take(),
                    ..Attached::new(&draft.state, id, draft.state.sources.len() == before)
                }
            };
            Ok(records.into_iter().map(add).collect())
        }
    }
}

/// Makes the file that of `id`, in place of the one that it has if `replaces`. Blocks.
pub fn attach_to(
    folder: &Folder,
    draft: &mut Draft,
    ingested: Ingested,
    id: SourceId,
    replaces: bool,
) -> Result<Attached> {
    let source = draft.state.sources.get(&id).cloned().with_context(|| format!("there is no source {id}"))?;
    let other_file = source.document.as_ref().filter(|document| document.file.hash != ingested.file.hash);
    if let Some(old) = other_file {
        if !replaces && old.text.is_some() {
            bail!("{id} has the file {}; replace it, or attach the new one by itself", old.file.name());
        }
        draft.push(Change::Document { source: id, document: None });
    }
    let mut attached = attach(folder, draft, ingested, Some(id))?.remove(0);
    if attached.source != id {
        if other_file.is_some() || !titles_agree(&attached.title, &source.record.title) {
            let holder = attached.source;
            bail!("{holder} has that file already; if it is the paper of {id}, join the two, or else choose another");
        }
        attached.source = join(draft, attached.source, id)?;
    }
    let new_document = draft.state.sources.get(&attached.source).and_then(|source| source.document.clone());
    if let Some(new) = new_document.filter(|_| other_file.is_some_and(|old| own_record(old) == source.record)) {
        draft.push(Change::Source { id: attached.source, record: Box::new(own_record(&new)) });
    }
    Ok(Attached { request: attached.request, ..Attached::new(&draft.state, attached.source, attached.duplicate) })
}

fn attach_paper(
    folder: &Folder,
    draft: &mut Draft,
    file: &File,
    mut reading: Reading,
    join: Option<SourceId>,
) -> Result<Attached> {
    let state = draft.state.clone();
    let text = reading.text();
    let text_hash = text.as_ref().map(sha256);
    let requests = matching_requests(&state, &mut reading);
    let holds_it = |source: &&Arc<Source>| {
        source.document.as_ref().is_some_and(|document| document.file.hash == file.hash)
            || source.text().is_some_and(|text| Some(&text.hash) == text_hash.as_ref())
    };
    let holder = state.sources.values().find(holds_it);
    let chosen =
        join.map(|id| state.sources.get(&id).with_context(|| format!("there is no source {id}"))).transpose()?;
    let asked_for = || requests.iter().find_map(|request| state.sources.get(&request.source?));
    let alike = || {
        let alike = state.sources.values().filter(|source| is_file_of(&reading.record, &source.record));
        alike.min_by_key(|source| source.text().is_some())
    };
    let known = holder.or(chosen).or_else(asked_for).or_else(alike);
    let mut warning = None;
    let (id, stores) = match known {
        // Attaching a file again mends a lost copy, and gives a scan the text that OCR can now read.
        Some(source) if holder.is_some() => {
            (source.id, !is_intact(folder, source) || (source.text().is_none() && text.is_some()))
        }
        Some(source) if source.text().is_none() => (source.id, true),
        Some(source) if chosen.is_some() => (source.id, false),
        // Claims may quote the text that is there, so another version never replaces it.
        _ => {
            warning =
                known.map(|source| format!("{} looks like another version of this paper; both are kept.", source.id));
            (draft.new_id(|state| &state.sources), true)
        }
    };
    if stores {
        if reading.record.title.is_empty() && text.is_some() && !state.sources.contains_key(&id) {
            warning = Some("No title was found in it. Enter one on its page in the Lab.".to_owned());
        }
        let document = reading.store(folder, id, store_file(folder, id, file)?)?;
        place(draft, id, document);
    }
    let mut attached = Attached::new(&draft.state, id, holder.is_some() || !stores);
    attached.request = close_requests(draft, id, &requests);
    let near = draft.state.open_requests().find(|request| near_match(&draft.state, request) == Some(id));
    let near =
        near.map(|request| format!("It may be the paper that {} asks for; confirm that in the Lab.", request.id));
    attached.warning = [attached.warning.take(), warning, near].into_iter().flatten().reduce(|a, b| format!("{a} {b}"));
    Ok(attached)
}

/// Gives `id` its document, creating the source if there is none.
fn place(draft: &mut Draft, id: SourceId, document: Document) {
    let known = draft.state.sources.get(&id).cloned();
    let untouched = |source: &Source| source.document.as_ref().is_some_and(|old| source.record == own_record(old));
    if known.as_deref().is_none_or(untouched) {
        draft.push(Change::Source { id, record: Box::new(own_record(&document)) });
    } else if known.as_ref().is_some_and(|source| titles_agree(&source.record.title, &document.printed.title)) {
        enrich(draft, id, document.printed.clone());
    }
    let old = known.as_ref().and_then(|source| source.document.as_ref());
    if old.is_none_or(|old| (&old.file, &old.text) != (&document.file, &document.text)) {
        draft.push(Change::Document { source: id, document: Some(Box::new(document)) });
    } else if old != Some(&document) {
        draft.push(Change::Reread { source: id, document: Box::new(document) });
    }
}

/// The record of a source that is known only from its file.
pub(super) fn own_record(document: &Document) -> Record {
    let mut record = document.printed.clone();
    if record.title.is_empty() {
        record.title = format!("Untitled ({})", document.file.name());
    }
    record
}

fn is_intact(folder: &Folder, source: &Source) -> bool {
    source.files().all(|file| folder.describe(&file.path).is_ok_and(|found| found == *file))
}

fn store_file(folder: &Folder, id: SourceId, file: &File) -> Result<FileRef> {
    let inside = file.path.strip_prefix(folder.root()).ok().filter(|path| path.starts_with(PAPERS));
    if let Some(path) = inside.and_then(|path| path.to_str()).filter(|path| is_plain(path)) {
        std::fs::File::open(&file.path)?.sync_data()?;
        return Ok(FileRef { path: path.to_owned(), hash: file.hash.clone() });
    }
    let name = safe_name(&file.name);
    let mut path = format!("{PAPERS}/{id}-{name}");
    if folder.describe(&path).is_ok_and(|there| there.hash != file.hash) {
        path = format!("{PAPERS}/{id}-{}-{name}", &file.hash[..8]);
    }
    folder.store(&path, &file.bytes)
}

/// An identifier alone is not enough, because an erratum prints that of the paper it corrects.
fn is_file_of(printed: &Record, record: &Record) -> bool {
    if same_identifier(printed, record) {
        return printed.title.is_empty() || titles_agree(&printed.title, &record.title);
    }
    // Names read off a page are too unsure to tell papers apart.
    same_title(&printed.title, &record.title) && !contradict(&Record { authors: Vec::new(), ..printed.clone() }, record)
}

/// The open requests for this paper. One that fits only another reading of the title settles which is right.
fn matching_requests(state: &State, reading: &mut Reading) -> Vec<Arc<Request>> {
    let asking_for = |printed: &Record| -> Vec<Arc<Request>> {
        let open = state.open_requests().filter(|request| request.kind == Wanted::Paper);
        open.filter(|request| asks_for(state, request, printed)).cloned().collect()
    };
    let found = asking_for(&reading.record);
    if !found.is_empty() || is_notice(&reading.record.title) {
        return found;
    }
    for other in &reading.other_titles {
        let printed = Record { title: other.clone(), authors: Vec::new(), ..reading.record.clone() };
        let found = asking_for(&printed);
        if !found.is_empty() {
            reading.record = printed;
            return found;
        }
    }
    Vec::new()
}

fn asks_for(state: &State, request: &Request, printed: &Record) -> bool {
    if let Some(source) = request.source.and_then(|id| state.sources.get(&id)) {
        return is_file_of(printed, &source.record);
    }
    // The request's DOI may come from a model's memory, so it cannot overrule the title.
    let wanted = tidy(Record { title: request.title.clone(), doi: request.doi.clone(), ..Record::default() });
    same_title(&printed.title, &wanted.title) || is_file_of(printed, &wanted)
}

/// Closes `matching` and whatever else waits for the source. Returns the first.
pub(super) fn close_requests(draft: &mut Draft, id: SourceId, matching: &[Arc<Request>]) -> Option<RequestId> {
    let waits = |request: &&Arc<Request>| request.source == Some(id) || matching.iter().any(|m| m.id == request.id);
    let waiting: Vec<Arc<Request>> = draft.state.open_requests().filter(waits).cloned().collect();
    for request in &waiting {
        draft.push(Change::Request(Request { source: Some(id), open: false, ..Request::clone(request) }));
    }
    waiting.first().map(|request| request.id)
}

#[cfg(test)]
mod tests {
    use super::{
        super::{SourceTexts, ingest, rematch, request_paper},
        *,
    };

    async fn upload(folder: &Folder, draft: &mut Draft, text: &str) -> Attached {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        attach(folder, draft, ingest(file.path(), "Slabs, Part I.txt").await.unwrap(), None).unwrap().remove(0)
    }

    #[tokio::test]
    async fn an_upload_closes_only_its_own_request_and_can_be_moved() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::open(root.path()).unwrap();
        let draft = &mut Draft::alone(State::default());
        let first = request_paper(draft, "Slabs, Part I", None, "", None, Vec::new());
        let second = request_paper(draft, "Slabs, Part II", None, "", None, Vec::new());
        assert_eq!(request_paper(draft, "SLABS: part 2", None, "", None, Vec::new()), second);
        assert_eq!(upload(&folder, draft, "Erratum: Slabs, Part I\n\nA sign was wrong.").await.request, None);

        let text = "Slabs, Part II\n\nAs in Slabs, Part I, the walls are scattering.";
        let attached = upload(&folder, draft, text).await;
        assert_eq!((attached.request, attached.duplicate), (Some(second), false));
        assert!(upload(&folder, draft, text).await.duplicate);
        let found = SourceTexts::new(folder.clone()).search(&draft.state, "scattered wall", 5);
        assert_eq!((found.len(), found[0].source, found[0].page), (1, attached.source, 1));

        assert_eq!(rematch(draft, attached.source, Some(first)).unwrap(), attached.source);
        assert_eq!(draft.state.open_requests().map(|request| request.id).collect::<Vec<_>>(), [second]);
    }
}
