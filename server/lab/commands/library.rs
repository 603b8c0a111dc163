//! What a user can do with sources, requests and data sets.

use anyhow::{Context, Result};

use super::{find, invalid, worded};
use crate::{
    lab::{
        Refusal, Upload,
        held::{HeldProject, intake::wake_claims},
        reply::DataAdded,
    },
    library::{self, MAX_FILE_BYTES},
    store::folder::safe_name,
    study::record::*,
    text::one_line,
};

pub async fn request(held: &HeldProject, title: &str, doi: Option<String>) -> Result<Request> {
    let title = one_line(&worded(title, "title")?);
    held.actions
        .take(format!("Requested {title}"), move |draft, _| {
            let id = library::request_paper(draft, &title, doi, "The user asked for it.", None, Vec::new());
            find(&draft.state.requests, id)
        })
        .await
}

pub async fn drop_request(held: &HeldProject, id: RequestId) -> Result<()> {
    let closed = Request { open: false, ..find(&held.state().requests, id)? };
    held.actions.record(format!("Closed {id}"), [Change::Request(closed)]).await
}

pub async fn correct(held: &HeldProject, id: SourceId, mut record: Box<Record>) -> Result<()> {
    record.title = one_line(&worded(&record.title, "title")?);
    record.origins = find(&held.state().sources, id)?.record.origins;
    if !record.origins.iter().any(|origin| origin == "user") {
        record.origins.push("user".to_owned());
    }
    held.actions
        .take(format!("Corrected {id}"), move |draft, source_texts| {
            draft.push(Change::Source { id, record });
            wake_claims(draft, source_texts, &[id]);
            Ok(())
        })
        .await
}

pub async fn rematch(held: &HeldProject, id: SourceId, request: Option<RequestId>) -> Result<()> {
    held.actions
        .take(format!("Matched the file of {id} anew"), move |draft, source_texts| {
            let home = library::rematch(draft, id, request).map_err(|error| invalid(format!("{error:#}")))?;
            wake_claims(draft, source_texts, &[home]);
            Ok(())
        })
        .await
}

pub async fn add_data(held: &HeldProject, file: Upload) -> Result<DataAdded> {
    let (folder, path) = (held.folder().clone(), format!("data/{}", safe_name(&file.name)));
    held.actions
        .take(format!("Added {path}"), move |draft, _| {
            let found = file.path.metadata().with_context(|| format!("cannot read {}", file.name))?;
            if !found.is_file() || found.len() > MAX_FILE_BYTES {
                return Err(Refusal::Invalid(format!(
                    "{} is no file of at most 200 MB; copy it into the project's data/ folder yourself",
                    file.name
                ))
                .into());
            }
            let bytes = std::fs::read(&file.path)?;
            if folder.path(&path).exists() && folder.read(&path)? != bytes {
                return Err(Refusal::Conflict(format!(
                    "{path} exists with other content; give the new file another name, or replace it in the folder"
                ))
                .into());
            }
            folder.store(&path, &bytes)?;
            let request = draft
                .state
                .open_requests()
                .find(|request| request.kind == Wanted::Data && request.title == path)
                .cloned();
            if let Some(request) = &request {
                draft.push(Change::Request(Request { open: false, ..Request::clone(request) }));
            }
            Ok(DataAdded { path, request: request.map(|request| request.id) })
        })
        .await
}
