//! The one task that writes a project's ledger. Everything else sends it events, which are acknowledged after fsync.

use std::{
    any::Any,
    io,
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
    ledger::{self, Writer},
};
use crate::{
    runtime::block_in_place,
    study::{
        record::Event,
        state::{EntryKind, State},
    },
};

type Make = Box<dyn FnOnce(&State) -> Result<Option<Event>> + Send>;

const LARGEST_BATCH: usize = 64;

struct Commit {
    /// Kept until the row is published, as a draft that holds its IDs must be.
    held: Box<dyn Any + Send>,
    done: oneshot::Sender<Result<()>>,
}

pub struct Receipt(oneshot::Receiver<Result<()>>);

impl Receipt {
    pub async fn recorded(self) -> Result<()> {
        self.0.await.unwrap_or_else(|_| Err(anyhow!("the project's ledger is closed; start Warrant again")))
    }
}

#[derive(Clone)]
pub struct Recorder {
    folder: Folder,
    journal: Journal,
    live: watch::Receiver<Arc<State>>,
    leases: Leases,
    commits: mpsc::UnboundedSender<(Make, Commit)>,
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
        tokio::spawn(Scribe { folder, journal, writer, published }.run(inbox));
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
        self.draft_on(self.state())
    }

    pub fn draft_on(&self, base: Arc<State>) -> Draft {
        Draft::new(base, self.live.clone(), self.leases.clone())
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
        self.send(Box::new(make), Box::new(held)).recorded().await
    }

    /// Puts the event ahead of every later commit. The receipt tells how it went.
    pub fn commit_soon(&self, event: Event) -> Receipt {
        self.send(Box::new(|_| Ok(Some(event))), Box::new(()))
    }

    fn send(&self, make: Make, held: Box<dyn Any + Send>) -> Receipt {
        let (done, outcome) = oneshot::channel();
        let _ = self.commits.send((make, Commit { held, done }));
        Receipt(outcome)
    }

    /// Fails if the ledger is no longer the folder's.
    pub async fn check_ledger(&self) -> Result<()> {
        self.commit_if(|_| Ok(None)).await
    }
}

/// The task's own end of a `Recorder`.
struct Scribe {
    folder: Folder,
    journal: Journal,
    writer: Writer,
    published: watch::Sender<Arc<State>>,
}

/// Rows that reach the disk together, with one fsync.
struct Batch {
    state: State,
    lines: Vec<u8>,
    files: Vec<edits::File>,
    /// The commits that count only if the lines are written, each with its own outcome.
    waiting: Vec<(Commit, Result<()>)>,
}

impl Scribe {
    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<(Make, Commit)>) {
        while let Some(first) = inbox.recv().await {
            block_in_place(|| {
                let state = State::clone(&self.published.borrow());
                let mut batch = Batch { state, lines: Vec::new(), files: Vec::new(), waiting: Vec::new() };
                let mut next = Some(first);
                while let Some((make, commit)) = next {
                    let outcome = catch_unwind(AssertUnwindSafe(|| self.add(&mut batch, make)));
                    let outcome =
                        outcome.unwrap_or_else(|_| Err(anyhow!("an internal error kept a change out of the ledger")));
                    batch.waiting.push((commit, outcome));
                    // The next row may revise a file that this one has yet to write.
                    let may_grow = batch.files.is_empty() && batch.waiting.len() < LARGEST_BATCH;
                    next = if may_grow { inbox.try_recv().ok() } else { None };
                }
                self.write(batch);
            });
        }
    }

    fn add(&self, batch: &mut Batch, make: Make) -> Result<()> {
        ensure!(!self.writer.is_displaced(), "{} was replaced or removed while in use; try again", ledger::FILE);
        let Some(event) = make(&batch.state)? else { return Ok(()) };
        let files = edits::files_of(&event);
        // A row that cannot be folded must never reach the disk.
        let mut next = batch.state.clone();
        batch.lines.extend(next.append(Timestamp::now(), event)?);
        batch.state = next;
        batch.files = files;
        Ok(())
    }

    fn write(&mut self, Batch { state, lines, files, waiting }: Batch) {
        let written = if lines.is_empty() { Ok(()) } else { self.writer.append(&lines) };
        if written.is_ok() && !lines.is_empty() {
            edits::publish(&self.folder, &state, &files);
            let first_new = self.published.borrow().timeline.len();
            for row in first_new..state.timeline.len() {
                if state.timeline[row].kind != EntryKind::ModelCall {
                    self.journal.note(&state.timeline[row].summary);
                }
            }
            self.published.send_replace(Arc::new(state));
            self.journal.announce();
        }
        for (Commit { held, done }, outcome) in waiting {
            drop(held);
            let fault = written.as_ref().map(drop).map_err(|error| io::Error::new(error.kind(), error.to_string()));
            let fault = fault.with_context(|| format!("cannot write {}; free some disk space", ledger::FILE));
            let _ = done.send(fault.and(outcome));
        }
    }
}
