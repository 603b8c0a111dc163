//! Turns a stage's work into its ledger row, against the state as it is by then.

use anyhow::Result;

use super::work::{Ending, Work};
use crate::{
    library,
    store::edits,
    study::{
        record::*,
        state::{
            State,
            plan::{self, Edit, Mark},
        },
    },
};

/// Yields without progress, or wasted stages, after which a task is blocked.
const TRIES: u8 = 2;

/// `base` is the state from which the stage began.
pub async fn stage(mut work: Work, base: State, assignment: Assignment) -> Result<()> {
    let ending = work.ending.take().unwrap_or(Ending::Wasted("The stage came to no end.".to_owned()));
    let notes_seen = if matches!(ending, Ending::OverBudget(_) | Ending::Wasted(_)) { 0 } else { work.notes_shown };
    let mut record = StageRecord {
        number: work.number,
        assignment,
        outcome: Outcome::Finished,
        summary: String::new(),
        next_phase: None,
        ready_to_close: false,
        tool_calls: work.tool_calls,
        seconds: work.began.elapsed().as_secs_f64(),
        notes_seen,
    };
    (record.outcome, record.summary) = match ending {
        Ending::Finished { next_phase, .. } if work.section.is_some() && !work.wrote => {
            record.next_phase = next_phase;
            (Outcome::Wasted, "Nothing of the section passed the gate.".to_owned())
        }
        Ending::Finished { summary, next_phase, ready_to_close } => {
            (record.next_phase, record.ready_to_close) = (next_phase, ready_to_close);
            (Outcome::Finished, summary)
        }
        Ending::Yielded(standing) => (Outcome::Yielded, standing),
        Ending::Wasted(why) => (Outcome::Wasted, why),
        Ending::OverBudget(why) => (Outcome::OverBudget, why),
    };
    let checkpoint = settle_task(&mut work, &mut record, &base);
    let (recorder, plan_edits, changes) = (work.context.recorder.clone(), work.plan_edits, work.draft.take_changes());
    let folder = recorder.folder().clone();
    let row = move |live: &State| {
        anyhow::ensure!(record.number == live.stage_count() + 1, "stage {} was committed twice", record.number);
        // A phase that the user asked for during this stage is still owed.
        record.assignment.forced &= live.forced == base.forced;
        let mut changes = reconcile(changes, &base, live);
        if !plan_edits.is_empty() {
            changes.extend(edits::revise(&folder, live, plan::FILE, |text| plan::edited(text, &plan_edits))?);
        }
        if let Some(text) = checkpoint {
            changes.extend(edits::revise(&folder, live, plan::CHECKPOINT, |_| text)?);
        }
        Ok(Some(Event::Stage { record: Box::new(record), changes }))
    };
    recorder.commit_holding(row, work.draft).await
}

/// Ticks, keeps or blocks the task. Gives the new text of `checkpoint.md`, if it changes.
fn settle_task(work: &mut Work, record: &mut StageRecord, base: &State) -> Option<String> {
    let task = record.assignment.task.clone();
    let earlier = base.checkpoint.as_ref().filter(|checkpoint| checkpoint.task == task);
    let progressed = !work.draft.deltas().is_empty()
        || work.wrote
        || work.claims_passed > 0
        || work.draft.changes().iter().any(|change| matches!(change, Change::Script { .. }));
    let idle_yields = if progressed { 0 } else { earlier.map_or(0, |checkpoint| checkpoint.idle_yields) + 1 };
    let wasted_before = || {
        base.stages
            .iter()
            .rev()
            .take(30)
            .any(|stage| stage.record.outcome == Outcome::Wasted && stage.record.assignment.task == task)
    };
    match record.outcome {
        Outcome::OverBudget => return None,
        Outcome::Yielded if idle_yields < TRIES => {
            record.next_phase = Some(task.phase);
            work.draft.push(Change::Checkpoint(Some(Checkpoint { task: task.clone(), idle_yields })));
            return Some(format!("Task: {}\n\n{}\n", task.text, record.summary));
        }
        Outcome::Yielded => record.outcome = Outcome::Blocked,
        Outcome::Wasted if task.focus != Focus::General && !progressed && wasted_before() => {
            record.outcome = Outcome::Blocked
        }
        Outcome::Wasted => return None,
        Outcome::Finished | Outcome::Blocked => {}
    }
    close_task(work, &task, record.outcome == Outcome::Blocked);
    earlier.map(|_| {
        work.draft.push(Change::Checkpoint(None));
        String::new()
    })
}

fn close_task(work: &mut Work, task: &Task, blocked: bool) {
    match task.focus {
        Focus::Plan => {
            let mark = if blocked { Mark::Blocked } else { Mark::Done };
            work.plan_edits.insert(0, Edit::Mark(work.role, task.text.clone(), mark))
        }
        Focus::Want => work.draft.push(Change::Want(None)),
        Focus::Source(id) if blocked => work.draft.push(Change::SetAside(id)),
        Focus::Experiment(id) if blocked && work.role == Role::Coder => work.draft.push(Change::Abandoned(id)),
        Focus::Hypothesis(id) if blocked && work.role == Role::Designer => {
            let settled = Some((Settlement::Inconclusive, "No experiment could be designed for it.".to_owned()));
            let given_up =
                work.draft.state.hypotheses.get(&id).map(|found| Hypothesis { settled, ..Hypothesis::clone(found) });
            given_up.into_iter().for_each(|found| work.draft.push(Change::Hypothesis(found)));
        }
        Focus::Experiment(id) if work.role == Role::Analyst => work.draft.push(Change::Analysed(id)),
        _ => {}
    }
    // An analyst sent by the plan has analysed whatever it drew claims from.
    let claimed = work
        .draft
        .changes()
        .iter()
        .filter_map(|change| if let Change::Claim(claim) = change { Some(&claim.experiments) } else { None });
    let waiting: Vec<_> =
        claimed.flatten().filter(|id| work.draft.state.open_experiments.contains(*id)).copied().collect();
    waiting.into_iter().for_each(|id| work.draft.push(Change::Analysed(id)));
}

/// What the user did while the stage ran comes first.
fn reconcile(mut changes: Vec<Change>, base: &State, live: &State) -> Vec<Change> {
    let is_cited = |id, changes: &[Change]| {
        changes.iter().any(|change| matches!(change, Change::Document { source, .. } | Change::Request(Request { source: Some(source), .. }) if *source == id))
    };
    let twins: Vec<_> = changes
        .iter()
        .filter_map(|change| match change {
            Change::Source { id, record } if !base.sources.contains_key(id) && !live.sources.ptr_eq(&base.sources) => {
                library::find_source(live, record).filter(|_| !is_cited(*id, &changes)).map(|_| *id)
            }
            _ => None,
        })
        .collect();
    changes.retain_mut(|change| match change {
        Change::Source { id, .. } => {
            !twins.contains(id)
                && base.sources.get(id).map(|known| &known.record) == live.sources.get(id).map(|known| &known.record)
        }
        Change::Document { source, .. } | Change::Read { source, .. } => {
            base.sources.get(source).map(|known| &known.document)
                == live.sources.get(source).map(|known| &known.document)
        }
        Change::Request(request) => live.requests.get(&request.id).is_none_or(|known| known.open),
        Change::Claim(claim) => live.claims.get(&claim.id).is_none_or(|known| !known.review.is_user_objection()),
        Change::Section { section, blocks } => {
            let order = |state: &State| state.sections.get(section).cloned().unwrap_or_default();
            let (before, now) = (order(base), order(live));
            blocks.retain(|id| now.contains(id) || !before.contains(id));
            for (index, id) in now.iter().enumerate().filter(|(_, id)| !before.contains(id)) {
                blocks.insert(index.min(blocks.len()), *id);
            }
            true
        }
        _ => true,
    });
    changes
}
