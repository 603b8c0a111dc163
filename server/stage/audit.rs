//! The second step of the gate. Each claim is judged alone, and blocks by the section, in a fresh conversation.

use std::sync::Arc;

use super::{
    Halt, StageContext,
    conversation::{self, Opening},
    prompts,
    tools::Toolkit,
    work::{Ending, Work},
};
use crate::{
    evidence,
    model::Model,
    study::{
        decide::auditable,
        record::{Change, Role, Subject},
        state::State,
    },
    text::join,
};

const CONVERSATIONS_PER_STAGE: usize = 6;
const LARGEST_DOSSIER: usize = 80_000;
/// The window that each further block of one conversation needs, in tokens.
const WINDOW_PER_BLOCK: u32 = 8000;
const MAX_BLOCKS: usize = 16;

pub async fn stage(work: Work) -> Result<Work, Halt> {
    let (mut work, ()) = work.aside(|work| evidence::refresh(&mut work.draft, &work.context.source_texts, &[])).await;
    let mut tried: Vec<Subject> = Vec::new();
    for _ in 0..CONVERSATIONS_PER_STAGE {
        let subjects = next_subjects(&work, &tried);
        if subjects.is_empty() {
            break;
        }
        tried.extend(&subjects);
        work = judge(work, subjects).await?;
        if work.ending.is_some() {
            return Ok(work);
        }
    }
    let summary = account(&work.draft.state, &tried);
    let gave_verdict =
        tried.is_empty() || work.draft.changes().iter().any(|change| matches!(change, Change::Judged { .. }));
    let ending = if gave_verdict {
        Ending::Finished { summary, next_phase: None, ready_to_close: false }
    } else {
        Ending::Wasted(summary)
    };
    Ok(Work { ending: Some(ending), ..work })
}

/// Judges what the user has just offered, if it is ready for that, outside any stage.
pub async fn audit_now(context: &Arc<StageContext>, subject: Subject) -> Result<(), Halt> {
    let _only_auditor = context.auditing.lock().await;
    context.in_a_window_that_fits(Role::Auditor, |model| attempt_now(context, subject, model)).await
}

async fn attempt_now(context: &Arc<StageContext>, subject: Subject, model: Model) -> Result<(), Halt> {
    let work = Work::new(context, Role::Auditor, model, false);
    let (work, ()) = work.aside(|work| evidence::refresh(&mut work.draft, &work.context.source_texts, &[])).await;
    let is_ready = auditable(&work.draft.state).any(|ready| ready == subject);
    let work = if is_ready { judge(work, vec![subject]).await? } else { work };
    if let Some(Ending::OverBudget(message)) = work.ending {
        return Err(Halt::lasting(message));
    }
    Ok(context.recorder.act(format!("Audit: {}", account(&work.draft.state, &[subject])), work.draft).await?)
}

fn account(state: &State, subjects: &[Subject]) -> String {
    let outcomes = subjects.iter().filter_map(|subject| Some(format!("{subject} {}", state.review(*subject)?.status)));
    if subjects.is_empty() { "The mechanical step settled what waited.".to_owned() } else { join(outcomes, ", ") }
}

fn next_subjects(work: &Work, tried: &[Subject]) -> Vec<Subject> {
    let state = &work.draft.state;
    let section = |subject: &Subject| {
        if let Subject::Block(id) = subject { state.blocks.get(id).map(|block| block.section) } else { None }
    };
    let mut waiting = auditable(state).filter(|subject| !tried.contains(subject));
    let Some(first) = waiting.next() else { return Vec::new() };
    let further = ((work.model.context / WINDOW_PER_BLOCK) as usize).clamp(1, MAX_BLOCKS) - 1;
    let neighbours = waiting.take_while(|other| section(other).is_some() && section(other) == section(&first));
    std::iter::once(first).chain(neighbours.take(further)).collect()
}

/// Leaves an ending on the work only when the budget is spent.
async fn judge(work: Work, subjects: Vec<Subject>) -> Result<Work, Halt> {
    let toolkit = if subjects.len() == 1 { Toolkit::of(Role::Auditor) } else { Toolkit::for_blocks() };
    let (work, opening) = work
        .aside(move |work| {
            let system = prompts::of_role(work);
            let room =
                conversation::threshold(&work.model).saturating_sub(system.len() + toolkit.bytes).min(LARGEST_DOSSIER);
            let brief = evidence::dossier(&subjects, &work.draft.state, work.context.recorder.folder(), room);
            work.awaited = subjects;
            Opening { system, brief }
        })
        .await;
    let mut work = conversation::hold(work, opening, toolkit).await?;
    work.ending.take_if(|ending| !matches!(ending, Ending::OverBudget(_)));
    for subject in std::mem::take(&mut work.awaited).into_iter().filter(|_| work.ending.is_none()) {
        work.draft.push(Change::AuditFailed(subject));
    }
    Ok(work)
}
