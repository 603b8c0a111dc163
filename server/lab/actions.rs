//! Carries out a user's command in the process that holds the project.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Command, Refusal, holder::HeldProject, library_actions::wake_claims};
use crate::{
    evidence, library, stage,
    store::{derived, edits},
    study::{
        record::*,
        state::{constitution, plan},
    },
    text::{clip, join, one_line, sha256},
};

const MAX_NOTE_BYTES: usize = 4000;

fn invalid(message: impl Into<String>) -> anyhow::Error {
    Refusal::Invalid(message.into()).into()
}

pub(super) fn find<const LETTER: char, T: Clone>(
    among: &imbl::OrdMap<Id<LETTER>, Arc<T>>,
    id: Id<LETTER>,
) -> Result<T> {
    Ok(T::clone(among.get(&id).ok_or_else(|| Refusal::NotFound(format!("the project has no {id}")))?))
}

fn worded(text: &str, what: &str) -> Result<String> {
    match text.trim() {
        text if text.is_empty() || text.len() > MAX_NOTE_BYTES => {
            Err(invalid(format!("the {what} must have 1 to {MAX_NOTE_BYTES} bytes")))
        }
        text => Ok(text.to_owned()),
    }
}

impl HeldProject {
    pub async fn execute(self: &Arc<Self>, command: Command) -> Result<Value, Refusal> {
        // The loop writes the derived files as it goes; otherwise they are current when the answer comes.
        let before = self.state();
        let answer = Box::pin(self.carry_out(command)).await?;
        self.reopen_if_changed(before).await?;
        if self.state().status.status != Status::Running {
            self.write_derived().await;
        }
        Ok(answer.unwrap_or_else(|| derived::status(&self.state())))
    }

    async fn record(&self, summary: String, change: Change) -> Result<()> {
        self.recorder.commit(Event::Action { summary, changes: vec![change] }).await
    }

    /// None stands for the status object.
    async fn carry_out(self: &Arc<Self>, command: Command) -> Result<Option<Value>> {
        let (state, source_texts) = (self.state(), self.context.source_texts.clone());
        if matches!(
            command,
            Command::Render { .. } | Command::Claim { .. } | Command::Write { .. } | Command::Experiment { .. }
        ) {
            self.notice_changed_inputs().await?;
        }
        if state.status.status == Status::Cancelled
            && matches!(command, Command::Note { .. } | Command::Force { .. } | Command::Approve { .. })
        {
            return Err(Refusal::Conflict("the project is cancelled, so no stage will follow".to_owned()).into());
        }
        match command {
            Command::Start => self.set_running("start", |status| status != Status::Running, None).await?,
            Command::Resume => {
                self.set_running("resume", |status| !matches!(status, Status::Running | Status::Draft), None).await?
            }
            Command::Run { stages } => self.set_running("run", |_| true, stages).await?,
            Command::Pause => self.pause().await?,
            Command::Cancel => self.cancel().await?,
            Command::Render { wait: false } => {
                let holder = self.clone();
                self.tasks.spawn(async move { holder.render().await });
            }
            Command::Render { wait: true } => {
                let render = self.render().await?;
                render.error.iter().try_for_each(|error| {
                    anyhow::bail!("the paper did not compile, and the last good PDF stays: {error}")
                })?;
                return Ok(Some(
                    json!({"pdf": self.folder().path("paper/main.pdf").to_string_lossy(), "pages": render.pages}),
                ));
            }
            Command::Attach { files } => return Ok(Some(self.attach(files).await?.into())),
            Command::AddData { file } => return self.add_data(file).await.map(Some),
            Command::Request { title, doi } => {
                let title = one_line(&worded(&title, "title")?);
                let request = self.act(format!("Requested {title}"), move |draft| {
                    let id = library::request_paper(draft, &title, doi, "The user asked for it.", None, Vec::new());
                    Ok(json!(find(&draft.state.requests, id)?))
                });
                return request.await.map(Some);
            }
            Command::DropRequest { request } => {
                self.record(
                    format!("Closed {request}"),
                    Change::Request(Request { open: false, ..find(&state.requests, request)? }),
                )
                .await?
            }
            Command::CorrectSource { source, mut record } => {
                record.title = one_line(&worded(&record.title, "title")?);
                record.origins = find(&state.sources, source)?.record.origins;
                record
                    .origins
                    .extend((!record.origins.iter().any(|origin| origin == "user")).then(|| "user".to_owned()));
                self.act(format!("Corrected {source}"), move |draft| {
                    draft.push(Change::Source { id: source, record });
                    wake_claims(draft, &source_texts, &[source]);
                    Ok(())
                })
                .await?;
            }
            Command::Rematch { source, request } => {
                self.act(format!("Matched the file of {source} anew"), move |draft| {
                    let home =
                        library::rematch(draft, source, request).map_err(|error| invalid(format!("{error:#}")))?;
                    wake_claims(draft, &source_texts, &[home]);
                    Ok(())
                })
                .await?;
            }
            Command::Experiment { title, code, design, detach } => {
                return self.run_users_experiment(title, code, *design, detach).await.map(Some);
            }
            Command::Approve { experiment, script } => self.approve(experiment, script).await?,
            Command::SendBack { experiment, why } => self.send_back(experiment, worded(&why, "reason")?).await?,
            Command::Waive { experiment } => self.waive(experiment).await?,
            Command::Claim { offer } => return self.offer_claim(offer).await.map(Some),
            Command::Withdraw { claim } => {
                self.object(claim, Reason::new(Code::Withdrawn, "The user withdrew it.")).await?
            }
            Command::Dispute { claim, why } => {
                self.object(
                    claim,
                    Reason::new(Code::Disputed, format!("The user disputes it: {}", worded(&why, "reason")?)),
                )
                .await?
            }
            Command::Write { section, replaces, content } => {
                return self.write(section, replaces, content).await.map(Some);
            }
            Command::RemoveBlock { block } => {
                self.act(format!("Removed {block}"), move |draft| {
                    find(&draft.state.blocks, block).map(|block| evidence::remove_block(draft, &block))
                })
                .await?;
            }
            Command::Edit { path, text, based_on } => self.edit(path, text, based_on).await?,
            Command::Note { text } => {
                self.record(format!("The user's note: {}", clip(&text, 200)), Change::UserNote(worded(&text, "note")?))
                    .await?
            }
            Command::Answer { question, text } => {
                let (asked, answer) = (find(&state.questions, question)?, worded(&text, "answer")?);
                let note = Change::UserNote(format!("Answer to {question} ({}): {answer}", clip(&asked.text, 300)));
                let changes = vec![Change::Question(Question { answer: Some(answer), ..asked }), note];
                self.recorder.commit(Event::Action { summary: format!("Answered {question}"), changes }).await?;
            }
            Command::Force { phase } => {
                self.record(format!("The user asked for {phase}"), Change::Force(phase)).await?
            }
            Command::SetOptions { options } => self.set_options(options).await?,
        }
        Ok(None)
    }

    async fn set_options(&self, patch: Value) -> Result<()> {
        let settings = self.shared.services.settings();
        self.recorder
            .commit_if(move |state| {
                let options =
                    state.options.patched(&patch).map_err(|error| invalid(format!("bad options: {error}")))?;
                for name in options.model_names().filter(|name| state.options.model_names().all(|known| known != *name))
                {
                    crate::model::Model::connect(&settings, name).map_err(|error| invalid(format!("{error:#}")))?;
                }
                options.budget.validate().map_err(invalid)?;
                let changes = vec![Change::Options(Box::new(options))];
                Ok(Some(Event::Action { summary: "The user changed the settings".to_owned(), changes }))
            })
            .await
    }

    /// Takes the user's own work through the rest of the gate: the extra runs that it needs, and the audit if a model is there.
    async fn see_judged(self: &Arc<Self>, subject: Subject, experiments: &[ExperimentId]) -> Result<Option<String>> {
        let is_candidate = || self.state().review(subject).is_some_and(|review| review.status == Standing::Candidate);
        if !is_candidate() || self.state().status.status == Status::Cancelled {
            return Ok(None);
        }
        for id in experiments {
            self.see_job_through(*id, JobKind::Soundness).await?;
        }
        let has_auditor = self.shared.services.model(&self.state(), Some(crate::study::record::Role::Auditor)).is_ok();
        if !has_auditor {
            return Ok(None);
        }
        let began_as = self.state().status.status;
        let is_stopped = |status| status == Status::Cancelled || (status == Status::Paused && began_as != status);
        let warning = tokio::select! {
            audited = stage::audit_now(&self.context, subject) => audited.err().map(|halt| halt.message),
            () = self.recorder.until(|state| is_stopped(state.status.status)) => None,
        };
        if self.state().status.status != Status::Running {
            self.recorder.journal().doing(warning.clone().unwrap_or_else(|| format!("{subject} has been audited")));
        }
        self.context.settle().await.map(|()| warning)
    }

    async fn offer_claim(self: &Arc<Self>, offer: Offer) -> Result<Value> {
        let (source_texts, summary) =
            (self.context.source_texts.clone(), format!("The user's claim: {}", clip(&offer.text, 200)));
        let claim = self
            .act(summary, move |draft| Ok(evidence::offer_claim(draft, &source_texts, offer, ClaimKind::Paper, None)))
            .await?;
        let warning = self.see_judged(Subject::Claim(claim.id), &claim.experiments).await?;
        let mut answer = derived::claim(&find(&self.state().claims, claim.id)?);
        answer["warning"] = json!(warning.map(|why| format!("It could not be audited yet: {why}")));
        Ok(answer)
    }

    async fn write(self: &Arc<Self>, section: Section, replaces: Option<BlockId>, content: Content) -> Result<Value> {
        let source_texts = self.context.source_texts.clone();
        let block = self
            .act(format!("The user wrote in the {section} section"), move |draft| {
                let old = replaces
                    .map(|id| {
                        draft.state.manuscript().find(|block| block.id == id).cloned().ok_or_else(|| {
                            Refusal::Conflict(format!(
                                "{id} is no longer in the manuscript; add your text as a new paragraph"
                            ))
                        })
                    })
                    .transpose()?;
                if let Some(old) = old {
                    return Ok(evidence::place_block(draft, &source_texts, &old, content, None, true));
                }
                let block = evidence::offer_block(draft, &source_texts, section, content, None, None);
                if !block.review.is_rejected() {
                    let blocks = draft.state.section(section).map(|block| block.id).chain([block.id]).collect();
                    draft.push(Change::Section { section, blocks });
                }
                Ok(block)
            })
            .await?;
        let warning = self.see_judged(Subject::Block(block.id), &block.experiments).await?;
        let review = find(&self.state().blocks, block.id)?.review;
        Ok(json!({"id": block.id, "status": review.status, "reasons": review.reasons, "warning": warning}))
    }

    async fn object(&self, id: ClaimId, reason: Reason) -> Result<()> {
        let claim = find(&self.state().claims, id)?;
        let mut changes = vec![Change::Refused { subject: Subject::Claim(id), reasons: vec![reason.clone()] }];
        changes.extend(
            (reason.code == Code::Disputed)
                .then(|| Change::UserNote(format!("About {id} (\"{}\"): {reason}", clip(&claim.filled, 300)))),
        );
        self.recorder.commit(Event::Action { summary: format!("{id}: {reason}"), changes }).await?;
        self.mend_paper().await;
        Ok(())
    }

    async fn edit(&self, path: String, text: String, based_on: String) -> Result<()> {
        let editable = [constitution::FILE, plan::FILE];
        if !editable.contains(&path.as_str()) || text.len() > edits::MAX_TEXT_BYTES {
            return Err(invalid(format!(
                "only {} can be edited here, up to {} kB",
                join(editable, " and "),
                edits::MAX_TEXT_BYTES >> 10
            )));
        }
        let (folder, text) = (self.folder().clone(), text.replace("\r\n", "\n"));
        self.recorder
            .commit_if(move |state| {
                let now = edits::read(&folder, &path)?.unwrap_or_default();
                if now != text
                    && sha256(&now) != based_on
                    && folder.describe(&path).is_ok_and(|file| file.hash != based_on)
                {
                    return Err(Refusal::Conflict(format!(
                        "{path} has changed since you opened it; merge your text with the new version"
                    ))
                    .into());
                }
                let change = edits::revise(&folder, state, &path, |_| text)?;
                Ok(change
                    .map(|change| Event::Action { summary: format!("The user edited {path}"), changes: vec![change] }))
            })
            .await
    }
}
