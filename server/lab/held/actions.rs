//! Changes that the user makes outside stages, taken one at a time, each on the state that the last one left.

use anyhow::Result;

use crate::{
    library::SourceTexts,
    runtime::blocking,
    stage,
    store::{draft::Draft, recorder::Recorder},
    study::record::{Change, Event},
};

pub struct Actions {
    recorder: Recorder,
    source_texts: SourceTexts,
    one_at_a_time: tokio::sync::Mutex<()>,
}

impl Actions {
    pub fn new(recorder: Recorder, source_texts: SourceTexts) -> Self {
        Self { recorder, source_texts, one_at_a_time: Default::default() }
    }

    pub fn source_texts(&self) -> &SourceTexts {
        &self.source_texts
    }

    /// Runs `action` on a draft, off the async runtime, and commits what it changed.
    pub async fn take<T: Send + 'static>(
        &self,
        summary: impl Into<String>,
        action: impl FnOnce(&mut Draft, &SourceTexts) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _turn = self.one_at_a_time.lock().await;
        let (mut draft, source_texts) = (self.recorder.draft(), self.source_texts.clone());
        let (draft, outcome) =
            blocking(move || action(&mut draft, &source_texts).map(|outcome| (draft, outcome))).await?;
        stage::commit_action(&self.recorder, &self.source_texts, summary.into(), draft).await?;
        Ok(outcome)
    }

    /// For changes that do not depend on the state.
    pub async fn record(&self, summary: String, changes: impl Into<Vec<Change>>) -> Result<()> {
        self.recorder.commit(Event::Action { summary, changes: changes.into() }).await
    }
}
