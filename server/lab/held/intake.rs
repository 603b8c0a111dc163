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
    library::{self, Attached, Ingested, Providers, SourceTexts},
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
/// How long one upload, of however many files, waits for the providers' records.
const LOOK_UP_TIME: Duration = Duration::from_secs(12);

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
fn wake_claims(draft: &mut Draft, source_texts: &SourceTexts, sources: &[SourceId]) {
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

/// After a source's record, text or file has changed. Returns the claims that have lost their verdicts.
pub fn follow_change(draft: &mut Draft, source_texts: &SourceTexts, id: SourceId) -> Result<Vec<ClaimId>> {
    let before = draft.state.clone();
    let tables = library::refresh_tables(source_texts.folder(), &before, id)?;
    for experiment in before.experiments.values() {
        if experiment.current().is_some_and(|attempt| attempt.inputs.iter().any(|input| tables.contains(&input.path))) {
            draft.push(Change::Outdated(experiment.id));
        }
    }
    let mut claims = BTreeSet::from_iter(evidence::recheck_source(draft, source_texts, id));
    claims.extend(before.supported.iter().filter(|claim| !draft.state.supported.contains(*claim)));
    wake_claims(draft, source_texts, &[id]);
    Ok(claims.into_iter().collect())
}

/// `catalogued` is the providers' record of the file's paper.
fn attach_one(
    folder: &Folder,
    draft: &mut Draft,
    ingested: Ingested,
    catalogued: Option<Record>,
) -> Result<Vec<Attached>> {
    let mut attached = library::attach(folder, draft, ingested, None)?;
    if let ([paper], Some(record)) = (&mut attached[..], catalogued)
        && !paper.duplicate
    {
        library::enrich(draft, paper.source, record);
        let title = draft.state.sources.get(&paper.source).map(|source| source.record.title.clone());
        paper.title = title.unwrap_or_default();
    }
    Ok(attached)
}

pub struct Intake {
    recorder: Recorder,
    actions: Arc<Actions>,
    providers: Providers,
    unattached: tokio::sync::Mutex<UnattachedFiles>,
}

impl Intake {
    pub fn new(recorder: Recorder, actions: Arc<Actions>, providers: Providers) -> Self {
        Self { recorder, actions, providers, unattached: Default::default() }
    }

    pub async fn attach(&self, files: Vec<Upload>) -> Result<Vec<Attachment>> {
        let _held = self.hold().await;
        self.attach_files(files).await
    }

    /// Keeps files from being taken for copied ones, as one would be that is stored before its row is committed.
    pub async fn hold(&self) -> impl Send {
        self.unattached.lock().await
    }

    pub async fn attach_to(&self, ingested: Ingested, id: SourceId, replaces: bool) -> Result<Attached> {
        let _held = self.hold().await;
        let folder = self.recorder.folder().clone();
        let action = move |draft: &mut Draft, source_texts: &SourceTexts| {
            let old = draft.state.sources.get(&id).and_then(|source| Some(source.document.as_ref()?.file.path.clone()));
            let attached = library::attach_to(&folder, draft, ingested, id, replaces)?;
            follow_change(draft, source_texts, attached.source)?;
            let is_kept = |path: &String| {
                draft.state.sources.values().any(|source| source.files().any(|file| file.path == *path))
            };
            Ok((attached, old.filter(|path| !is_kept(path))))
        };
        let (attached, replaced) = self.actions.take(format!("Attached a file to {id}"), action).await?;
        let folder = self.recorder.folder().clone();
        blocking(move || replaced.map_or(Ok(()), |path| folder.discard(&path))).await?;
        Ok(attached)
    }

    async fn attach_files(&self, files: Vec<Upload>) -> Result<Vec<Attachment>> {
        let readers = Arc::new(Semaphore::new(std::thread::available_parallelism().map_or(2, usize::from) + 1));
        let (providers, deadline) = (self.providers.clone(), tokio::time::Instant::now() + LOOK_UP_TIME);
        let readings = files.into_iter().map(move |file| {
            let (name, readers, providers) = (file.name.clone(), readers.clone(), providers.clone());
            let reading = AbortOnDropHandle::new(tokio::spawn(async move {
                let turn = readers.acquire().await;
                let ingested = library::ingest(&file.path, &file.name).await?;
                drop(turn);
                let catalogued = tokio::time::timeout_at(deadline, ingested.look_up(&providers)).await;
                anyhow::Ok((ingested, catalogued.ok().flatten()))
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
                        for (name, read) in batch {
                            match read.and_then(|(ingested, record)| attach_one(&folder, draft, ingested, record)) {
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
        let (source_texts, state) = (self.actions.source_texts().clone(), self.recorder.state());
        blocking(move || source_texts.prepare(&state)).await;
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
