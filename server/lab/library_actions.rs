//! The user's files: papers, whether sent or copied into the folder, and data sets.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::{Refusal, Upload, holder::HeldProject};
use crate::{
    evidence,
    library::{self, MAX_FILE_BYTES, SourceTexts},
    runtime::blocking,
    store::{
        draft::Draft,
        folder::{Folder, safe_name},
    },
    study::{record::*, state::State},
    text::{clip, join},
};

const PAPERS: &str = "papers/fundamental";
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// A file counts as whole when it has not changed for this long.
const SETTLING: Duration = Duration::from_millis(300);
/// Files are attached in order. This many may wait in memory behind a slow one, such as a scan.
const READ_AHEAD: usize = 24;

type Stamps = BTreeMap<String, (u64, Option<SystemTime>)>;

/// The files in `papers/fundamental/` that were tried already and became no source, such as duplicates.
#[derive(Default)]
pub struct UnattachedFiles {
    tried: Stamps,
    looked: Option<Instant>,
}

/// Blocks.
pub fn unrecorded_files(folder: &Folder, state: &State) -> Stamps {
    let present = folder.list(PAPERS);
    if present.is_empty() {
        return Stamps::new();
    }
    let recorded: BTreeSet<&str> =
        state.sources.values().filter_map(|source| Some(source.document.as_ref()?.file.path.as_str())).collect();
    let stamp =
        |path: String| folder.path(&path).metadata().ok().map(|found| (path, (found.len(), found.modified().ok())));
    present.into_iter().filter(|path| !recorded.contains(path.as_str())).filter_map(stamp).collect()
}

/// Takes the refused claims that waited for these sources through the gate again.
pub fn wake_claims(draft: &mut Draft, source_texts: &SourceTexts, sources: &[SourceId]) {
    let state = &draft.state;
    let named = state
        .requests
        .values()
        .filter(|request| request.source.is_some_and(|id| sources.contains(&id)))
        .flat_map(|request| request.claims.clone());
    let named: BTreeSet<ClaimId> = named.collect();
    let waited = |claim: &Claim| {
        named.contains(&claim.id) || claim.offer.quotes.iter().any(|quote| sources.contains(&quote.source))
    };
    let may_wake = |review: &Review| {
        review.is_rejected()
            && review.verdict.is_none()
            && !review.is_user_objection()
            && !review.has_code(&[Code::Duplicate, Code::AuditFailed])
    };
    let woken: Vec<ClaimId> =
        state.claims.values().filter(|claim| may_wake(&claim.review) && waited(claim)).map(|claim| claim.id).collect();
    evidence::refresh(draft, source_texts, &woken);
}

impl HeldProject {
    pub async fn attach(&self, files: Vec<Upload>) -> Result<Vec<Value>> {
        // A stray is a file that no source names, which an upload is too until its row is committed.
        let _strays = self.strays.lock().await;
        self.attach_files(files).await
    }

    async fn attach_files(&self, files: Vec<Upload>) -> Result<Vec<Value>> {
        let readers = Arc::new(Semaphore::new(std::thread::available_parallelism().map_or(2, usize::from) + 1));
        let readings = files.into_iter().map(move |file| {
            let (name, readers) = (file.name.clone(), readers.clone());
            let reading = AbortOnDropHandle::new(tokio::spawn(async move {
                let _turn = readers.acquire().await;
                library::ingest(&file.path, &file.name).await
            }));
            async move { (name, reading.await.map_err(anyhow::Error::from).flatten()) }
        });
        let mut batches = std::pin::pin!(stream::iter(readings).buffered(READ_AHEAD).ready_chunks(READ_AHEAD));
        let mut answers = Vec::new();
        while let Some(batch) = batches.next().await {
            let (folder, source_texts) = (self.folder().clone(), self.context.source_texts.clone());
            let summary = format!(
                "Attached {}",
                clip(&join(batch.iter().filter(|(_, read)| read.is_ok()).map(|(name, _)| name), ", "), 400)
            );
            answers.extend(
                self.act(summary, move |draft| {
                    let (mut answers, mut sources) = (Vec::new(), Vec::new());
                    for (name, ingested) in batch {
                        match ingested.and_then(|ingested| library::attach(&folder, draft, ingested, None)) {
                            Ok(attached) => {
                                sources
                                    .extend(attached.iter().filter(|found| !found.duplicate).map(|found| found.source));
                                answers.extend(attached.iter().map(|found| json!(found)));
                            }
                            Err(error) => answers.push(json!({"file": name, "error": format!("{error:#}")})),
                        }
                    }
                    wake_claims(draft, &source_texts, &sources);
                    Ok(answers)
                })
                .await?,
            );
        }
        Ok(answers)
    }

    /// Attaches files that were copied into `papers/fundamental/`. No stage may be under way.
    pub async fn take_in_strays(&self) -> Result<()> {
        let Ok(mut strays) = self.strays.try_lock() else { return Ok(()) };
        if strays.looked.is_some_and(|looked| looked.elapsed() < LOOK_INTERVAL) {
            return Ok(());
        }
        strays.looked = Some(Instant::now());
        let look = || {
            let (folder, state) = (self.folder().clone(), self.state());
            blocking(move || unrecorded_files(&folder, &state))
        };
        let mut found = look().await;
        found.retain(|path, stamp| strays.tried.get(path) != Some(stamp));
        if found.is_empty() {
            return Ok(());
        }
        tokio::time::sleep(SETTLING).await;
        let later = look().await;
        found.retain(|path, stamp| later.get(path) == Some(stamp));
        let files = found.keys().map(|path| Upload {
            path: self.folder().path(path),
            name: path.rsplit('/').next().unwrap_or_default().to_owned(),
        });
        for answer in self.attach_files(files.collect()).await? {
            answer["error"]
                .as_str()
                .into_iter()
                .for_each(|error| self.recorder.journal().note(&format!("Not attached: {error}")));
        }
        strays.tried.append(&mut found);
        Ok(())
    }

    pub async fn add_data(&self, file: Upload) -> Result<Value> {
        let (folder, path) = (self.folder().clone(), format!("data/{}", safe_name(&file.name)));
        self.act(format!("Added {path}"), move |draft| {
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
            request
                .iter()
                .for_each(|request| draft.push(Change::Request(Request { open: false, ..Request::clone(request) })));
            Ok(json!({"path": path, "request": request.map(|request| request.id)}))
        })
        .await
    }
}
