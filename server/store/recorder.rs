//! The task that owns a project's ledger. Everything else sends it events, which are acknowledged after fsync.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot, watch};

use super::{
    draft::{Draft, Leases},
    edits,
    folder::Folder,
    journal::Journal,
    ledger::{self, Row, Writer},
};
use crate::{
    runtime::block_in_place,
    study::{record::Event, state::State},
};

type Make = Box<dyn FnOnce(&State) -> Result<Option<Event>> + Send>;

struct Commit {
    make: Make,
    /// Kept until the row is published, as a draft that holds its IDs must be.
    held: Box<dyn Any + Send>,
    done: oneshot::Sender<Result<()>>,
}

#[derive(Clone)]
pub struct Recorder {
    folder: Folder,
    journal: Journal,
    live: watch::Receiver<Arc<State>>,
    leases: Leases,
    commits: mpsc::UnboundedSender<Commit>,
}

impl Recorder {
    /// `published` holds the state of the ledger that `writer` appends to.
    pub fn spawn(folder: Folder, journal: Journal, writer: Writer, published: watch::Sender<Arc<State>>) -> Self {
        let (commits, inbox) = mpsc::unbounded_channel();
        let recorder = Self {
            folder: folder.clone(),
            journal: journal.clone(),
            live: published.subscribe(),
            leases: Leases::default(),
            commits,
        };
        tokio::spawn(own(folder, journal, writer, published, inbox));
        recorder
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn state(&self) -> Arc<State> {
        self.live.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<State>> {
        self.live.clone()
    }

    /// Returns when the state is as `wanted`.
    pub async fn until(&self, wanted: impl Fn(&State) -> bool) {
        let _ = self.subscribe().wait_for(|state| wanted(state)).await;
    }

    pub fn draft(&self) -> Draft {
        Draft::new(self.live.clone(), self.leases.clone())
    }

    pub async fn commit(&self, event: Event) -> Result<()> {
        self.commit_if(|_| Ok(Some(event))).await
    }

    /// Commits what `make` gives for the state that the row will follow. It runs off the async runtime.
    pub async fn commit_if(&self, make: impl FnOnce(&State) -> Result<Option<Event>> + Send + 'static) -> Result<()> {
        self.commit_holding(make, ()).await
    }

    /// Once polled, the commit goes through even if this future is dropped.
    pub async fn commit_holding(
        &self,
        make: impl FnOnce(&State) -> Result<Option<Event>> + Send + 'static,
        held: impl Any + Send,
    ) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        let _ = self.commits.send(Commit { make: Box::new(make), held: Box::new(held), done });
        outcome.await.unwrap_or_else(|_| Err(anyhow!("the project's ledger is closed; start Warrant again")))
    }

    /// Puts the event ahead of every later commit, and does not wait to hear how it went.
    pub fn commit_soon(&self, event: Event) {
        let (done, _) = oneshot::channel();
        let _ = self.commits.send(Commit { make: Box::new(|_| Ok(Some(event))), held: Box::new(()), done });
    }

    /// Fails if the ledger is no longer the folder's.
    pub async fn check_ledger(&self) -> Result<()> {
        self.commit_if(|_| Ok(None)).await
    }

    /// Commits a draft's changes, if it has any, as something done outside a stage.
    pub async fn act(&self, summary: impl Into<String>, mut draft: Draft) -> Result<()> {
        let (summary, changes) = (summary.into(), draft.take_changes());
        self.commit_holding(|_| Ok((!changes.is_empty()).then_some(Event::Action { summary, changes })), draft).await
    }
}

async fn own(
    folder: Folder,
    journal: Journal,
    mut writer: Writer,
    published: watch::Sender<Arc<State>>,
    mut inbox: mpsc::UnboundedReceiver<Commit>,
) {
    while let Some(Commit { make, held, done }) = inbox.recv().await {
        let state = published.borrow().clone();
        let outcome = block_in_place(|| catch_unwind(AssertUnwindSafe(|| append(&folder, &mut writer, &state, make))));
        let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("an internal error kept a change out of the ledger")));
        let outcome = outcome.map(|state| {
            let Some(state) = state else { return };
            state
                .timeline
                .back()
                .filter(|entry| entry.kind != "model_call")
                .into_iter()
                .for_each(|entry| journal.note(&entry.summary));
            published.send_replace(Arc::new(state));
            journal.announce();
        });
        drop(held);
        let _ = done.send(outcome);
    }
}

fn append(folder: &Folder, writer: &mut Writer, state: &State, make: Make) -> Result<Option<State>> {
    ensure!(!writer.is_displaced(), "{} was replaced or removed while in use; try again", ledger::FILE);
    let Some(event) = make(state)? else { return Ok(None) };
    let files = edits::files_of(&event);
    let (row, line) = Row::seal(state, Timestamp::now(), event)?;
    // A row that cannot be folded must never reach the disk.
    let mut next = state.clone();
    next.apply(row);
    writer.append(&line).with_context(|| format!("cannot write {}; free some disk space", ledger::FILE))?;
    edits::publish(folder, &next, &files);
    Ok(Some(next))
}
