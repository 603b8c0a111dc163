//! Rendering the paper and recording it, one render at a time.

use anyhow::Result;

use super::holder::HeldProject;
use crate::{
    paper,
    study::{
        record::{Change, Event, Render, Standing},
        state::State,
    },
    text::counted,
};

/// Present while the files in `paper/` may be newer than the ledger knows.
const UNDER_WAY: &str = ".rendering";

/// Whether the PDF still shows a claim that has since lost its support.
fn shows_lost_claim(state: &State) -> bool {
    let Some(paper) = &state.paper else { return false };
    let mut since = state
        .claim_history
        .iter()
        .rev()
        .take_while(|step| step.row > paper.row)
        .filter(|step| !state.supported.contains(&step.claim));
    since.any(|step| {
        state.claim_history.iter().any(|earlier| {
            (earlier.claim, earlier.status) == (step.claim, Standing::Supported) && earlier.row <= paper.row
        })
    })
}

impl HeldProject {
    /// `row` makes the event that records the render.
    pub async fn render_as(
        &self,
        row: impl FnOnce(Render, &State) -> Result<Event> + Send + 'static,
    ) -> Result<Render> {
        let _one_at_a_time = self.rendering.lock().await;
        self.recorder.journal().note("Rendering the paper");
        let marker = self.folder().path(UNDER_WAY);
        tokio::fs::write(&marker, "").await?;
        let render = paper::render(self.folder(), &self.state(), &self.shared.services.settings()).await?;
        let recorded = render.clone();
        self.recorder.commit_if(move |state| row(recorded, state).map(Some)).await?;
        tokio::fs::remove_file(&marker).await?;
        Ok(render)
    }

    pub async fn render(&self) -> Result<Render> {
        self.render_as(|render, _| {
            let summary = render.error.as_ref().map_or_else(
                || format!("Rendered {}", counted(render.pages, "page")),
                |error| format!("The paper did not compile: {error}"),
            );
            Ok(Event::Action { summary, changes: vec![Change::Rendered(render)] })
        })
        .await
    }

    /// Renders again if a render was cut short, or if the PDF says what is no longer supported.
    pub async fn mend_paper(&self) {
        let was_cut_short = self.rendering.try_lock().is_ok()
            && tokio::fs::try_exists(self.folder().path(UNDER_WAY)).await.unwrap_or(false);
        if (was_cut_short || shows_lost_claim(&self.state()))
            && let Err(error) = self.render().await
        {
            self.recorder.journal().note(&format!("The paper could not be brought up to date: {error:#}"));
        }
    }
}
