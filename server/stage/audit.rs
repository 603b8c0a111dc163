//! The second step of the gate. Each claim is judged alone, and blocks by the section, in a fresh conversation.

use std::sync::Arc;

use super::{
    Halt, StageContext,
    conversation::{self, Opening},
    lanes::OUTSIDE_STAGES,
    prompts, reconcile,
    tools::Toolkit,
    work::{Ending, Work},
};
use crate::{
    evidence,
    model::Model,
    study::{
        decide::{CONVERSATIONS_PER_AUDIT, auditable},
        record::{Assignment, Change, ClaimId, Code, Reason, Role, Subject, Task},
        state::State,
    },
    text::join,
};

const LARGEST_DOSSIER: usize = 80_000;
/// The window that each further block of one conversation needs, in tokens.
const WINDOW_PER_BLOCK: u32 = 8000;
const MAX_BLOCKS: usize = 16;

/// Judges the `assigned` subjects, or without any, whatever waits.
pub async fn stage(work: Work, assigned: &[Subject]) -> Result<Work, Halt> {
    let mut work = refreshed(work).await;
    let mut tried: Vec<Subject> = Vec::new();
    for _ in 0..CONVERSATIONS_PER_AUDIT {
        let subjects = next_subjects(&work, assigned, &tried);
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
pub async fn audit_now(context: &Arc<StageContext>, task: Task) -> Result<(), Halt> {
    let _only_auditor = context.auditing.write().await;
    let assignment = Assignment { task, proposed: None, overridden: None, forced: false };
    // It takes a lane, so that the Lab shows what is being spent on.
    let _lane = context.lanes.occupy(OUTSIDE_STAGES, &assignment, &context.recorder.state());
    for subject in assignment.task.subjects {
        context.in_a_window_that_fits(Role::Auditor, |model| attempt_now(context, subject, model)).await?;
    }
    Ok(())
}

async fn attempt_now(context: &Arc<StageContext>, subject: Subject, model: Model) -> Result<(), Halt> {
    let work = refreshed(Work::outside_stages(context, context.recorder.draft(), Role::Auditor, model)).await;
    let is_ready = auditable(&work.draft.state).any(|ready| ready == subject);
    let work = if is_ready { judge(work, vec![subject]).await? } else { work };
    if let Some(Ending::OverBudget(shortfall)) = work.ending {
        return Err(Halt::lasting(shortfall.explain(&context.recorder.state())));
    }
    let summary = format!("Audit: {}", account(&work.draft.state, &[subject]));
    Ok(reconcile::commit_action(&context.recorder, &context.source_texts, summary, work.draft).await?)
}

async fn refreshed(work: Work) -> Work {
    work.aside(|work| evidence::refresh(&mut work.draft, &work.context.source_texts, &[])).await.0
}

fn account(state: &State, subjects: &[Subject]) -> String {
    let outcomes = subjects.iter().filter_map(|subject| Some(format!("{subject} {}", state.review(*subject)?.status)));
    if subjects.is_empty() { "The mechanical step settled what waited.".to_owned() } else { join(outcomes, ", ") }
}

fn next_subjects(work: &Work, assigned: &[Subject], tried: &[Subject]) -> Vec<Subject> {
    let state = &work.draft.state;
    let section = |subject: &Subject| {
        if let Subject::Block(id) = subject { state.blocks.get(id).map(|block| block.section) } else { None }
    };
    let mut waiting = auditable(state)
        .filter(|subject| !tried.contains(subject) && (assigned.is_empty() || assigned.contains(subject)));
    let Some(first) = waiting.next() else { return Vec::new() };
    let further = ((work.model.context() / WINDOW_PER_BLOCK) as usize).clamp(1, MAX_BLOCKS) - 1;
    let neighbours = waiting.take_while(|other| section(other).is_some() && section(other) == section(&first));
    std::iter::once(first).chain(neighbours.take(further)).collect()
}

fn quotes_pdf(state: &State, id: ClaimId) -> bool {
    let passages = state.claims.get(&id).into_iter().flat_map(|claim| &claim.passages);
    let mut documents = passages
        .filter(|passage| passage.page > 0)
        .filter_map(|passage| state.sources.get(&passage.source)?.document.as_ref());
    documents.any(|document| document.is_pdf())
}

/// Leaves an ending on the work only when the stage cannot go on.
async fn judge(work: Work, subjects: Vec<Subject>) -> Result<Work, Halt> {
    let toolkit = match subjects[..] {
        [Subject::Claim(id)] if work.model.sees_images() && quotes_pdf(&work.draft.state, id) => Toolkit::for_pages(),
        [_] => Toolkit::of(Role::Auditor),
        _ => Toolkit::for_blocks(),
    };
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
    work.ending.take_if(|ending| !matches!(ending, Ending::OverBudget(_) | Ending::Refused(_) | Ending::Overthought));
    for subject in std::mem::take(&mut work.awaited) {
        match &work.ending {
            None => work.draft.push(Change::AuditFailed(subject)),
            Some(Ending::Refused(why)) => {
                let message =
                    format!("The auditor's model refused to judge it ({why}). Choose another, and offer it again.");
                work.draft.push(Change::Refused { subject, reasons: vec![Reason::new(Code::AuditFailed, message)] });
            }
            Some(_) => {}
        }
    }
    Ok(work)
}
