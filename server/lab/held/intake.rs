//! Takes in the user's papers, whether sent or copied into the folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::actions::Actions;
use crate::{
    evidence,
    lab::{Upload, reply::Attachment},
    library::{self, SourceTexts},
    runtime::blocking,
    store::{draft::Draft, folder::Folder, recorder::Recorder},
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
struct UnattachedFiles {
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

pub struct Intake {
    recorder: Recorder,
    actions: Arc<Actions>,
    unattached: tokio::sync::Mutex<UnattachedFiles>,
}

impl Intake {
    pub fn new(recorder: Recorder, actions: Arc<Actions>) -> Self {
        Self { recorder, actions, unattached: Default::default() }
    }

    pub async fn attach(&self, files: Vec<Upload>) -> Result<Vec<Attachment>> {
        // No source names an upload until its row is committed, and it must not be taken for a copied file meanwhile.
        let _unattached = self.unattached.lock().await;
        self.attach_files(files).await
    }

    async fn attach_files(&self, files: Vec<Upload>) -> Result<Vec<Attachment>> {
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
            let folder = self.recorder.folder().clone();
            let summary = format!(
                "Attached {}",
                clip(&join(batch.iter().filter(|(_, read)| read.is_ok()).map(|(name, _)| name), ", "), 400)
            );
            answers.extend(
                self.actions
                    .take(summary, move |draft, source_texts| {
                        let (mut answers, mut sources) = (Vec::new(), Vec::new());
                        for (name, ingested) in batch {
                            match ingested.and_then(|ingested| library::attach(&folder, draft, ingested, None)) {
                                Ok(attached) => {
                                    sources.extend(
                                        attached.iter().filter(|found| !found.duplicate).map(|found| found.source),
                                    );
                                    answers.extend(attached.into_iter().map(Attachment::Attached));
                                }
                                Err(error) => {
                                    answers.push(Attachment::Failed { file: name, error: format!("{error:#}") })
                                }
                            }
                        }
                        wake_claims(draft, source_texts, &sources);
                        Ok(answers)
                    })
                    .await?,
            );
        }
        Ok(answers)
    }

    /// Attaches files that were copied into `papers/fundamental/`. No scout, who may download there, may be under way.
    pub async fn take_in_copied_files(&self) -> Result<()> {
        let Ok(mut unattached) = self.unattached.try_lock() else { return Ok(()) };
        if unattached.looked.is_some_and(|looked| looked.elapsed() < LOOK_INTERVAL) {
            return Ok(());
        }
        unattached.looked = Some(Instant::now());
        let look = || {
            let (folder, state) = (self.recorder.folder().clone(), self.recorder.state());
            blocking(move || unrecorded_files(&folder, &state))
        };
        let mut found = look().await;
        found.retain(|path, stamp| unattached.tried.get(path) != Some(stamp));
        if found.is_empty() {
            return Ok(());
        }
        tokio::time::sleep(SETTLING).await;
        let later = look().await;
        found.retain(|path, stamp| later.get(path) == Some(stamp));
        let files = found.keys().map(|path| Upload {
            path: self.recorder.folder().path(path),
            name: path.rsplit('/').next().unwrap_or_default().to_owned(),
        });
        for answer in self.attach_files(files.collect()).await? {
            if let Attachment::Failed { error, .. } = answer {
                self.recorder.journal().note(&format!("Not attached: {error}"));
            }
        }
        unattached.tried.append(&mut found);
        Ok(())
    }
}
