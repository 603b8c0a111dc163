//! Views of the ledger for people and scripts. Nothing reads them back, so any may be deleted.

use std::fmt::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    folder::Folder,
    reports::{ClaimReport, StatusReport},
};
use crate::{
    study::{record::*, state::State},
    text::join,
};

fn lines(values: impl Iterator<Item = Value>) -> String {
    values.map(|value| value.to_string() + "\n").collect()
}

fn claim_history(state: &State) -> String {
    lines(state.claim_history.iter().filter_map(|step| {
        let text = &state.claims.get(&step.claim)?.filled;
        Some(json!({"row": step.row, "id": step.claim, "status": step.status, "text": text, "reasons": step.reasons}))
    }))
}

fn evidence_needed(state: &State) -> String {
    let entry = |id: String, text: &str, review: &Review| json!({"id": id, "text": text, "reasons": review.reasons, "would_support": join(&review.reasons, " ")});
    let claims = state.claims.values().filter(|claim| claim.review.is_rejected());
    let blocks = state.blocks.values().filter(|block| block.review.is_rejected());
    lines(
        claims
            .map(|claim| entry(claim.id.to_string(), &claim.offer.text, &claim.review))
            .chain(blocks.map(|block| entry(block.id.to_string(), &block.content.as_written(), &block.review))),
    )
}

fn quarantine(state: &State) -> String {
    let mut text =
        "# Unsupported claims\n\nThe gate refused these paper claims. None of them is in the paper.\n".to_owned();
    for claim in state.claims.values().filter(|claim| claim.kind == ClaimKind::Paper && claim.review.is_rejected()) {
        let _ =
            write!(text, "\n## {}\n\n> {}\n\n- {}\n", claim.id, claim.offer.text, join(&claim.review.reasons, "\n- "));
    }
    text
}

fn thinking(state: &State) -> String {
    lines(state.stages.iter().map(|stage| {
        let (record, task) = (&stage.record, &stage.record.assignment.task);
        json!({
            "stage": record.number, "phase": task.phase, "role": task.role, "task": task.text,
            "outcome": record.outcome, "reasoning": record.summary, "deltas": stage.deltas,
        })
    }))
}

fn notes(state: &State) -> String {
    let entries = state.notes.values().map(|note| {
        let passage = &note.passage;
        format!("\n**{}** {}\n\n> {} ({}, {})\n", note.id, note.text, passage.text, passage.source, passage.place())
    });
    format!("# Notes\n{}", join(entries, ""))
}

fn papers(state: &State) -> String {
    let entries = state.sources.values().map(|source| {
        let score = source.score.map_or("unscored".to_owned(), |score| format!("{score}/5"));
        format!("- **{}** {} ({score}; {}) {}\n", source.id, source.record.title, source.reading(), source.score_reason)
    });
    format!("# Papers\n\n{}", join(entries, ""))
}

fn hypotheses(state: &State) -> String {
    let mut text = "# Hypotheses\n".to_owned();
    for hypothesis in state.hypotheses.values() {
        let _ = write!(
            text,
            "\n**{}** {}\n\n- Refuted if: {}\n",
            hypothesis.id, hypothesis.statement, hypothesis.refuted_if
        );
        text.extend(hypothesis.objections.iter().map(|objection| format!("- Objection: {objection}\n")));
        text.extend(hypothesis.settled.iter().map(|(settlement, why)| format!("- Settled as {settlement}: {why}\n")));
    }
    text
}

struct View {
    path: &'static str,
    /// Whether two states give the same file.
    is_same: fn(&State, &State) -> bool,
    text: fn(&State) -> String,
}

fn views() -> [View; 11] {
    let view = |path, is_same, text| View { path, is_same, text };
    let head: fn(&State, &State) -> bool = |a, b| a.head == b.head;
    let sources: fn(&State, &State) -> bool = |a, b| a.sources.ptr_eq(&b.sources);
    let claims: fn(&State, &State) -> bool = |a, b| a.claims.ptr_eq(&b.claims) && a.blocks.ptr_eq(&b.blocks);
    [
        view("state.json", head, |state| pretty(json!(StatusReport::of(state)))),
        view("learning/self-improvement.json", head, |state| pretty(state.policy.report())),
        view("sources.json", sources, |state| pretty(json!(state.sources.values().collect::<Vec<_>>()))),
        view("notebook/papers.md", sources, papers),
        view("claims-index.json", claims, |state| {
            pretty(state.claims.values().map(|found| json!(ClaimReport::of(found))).collect())
        }),
        view("claims.jsonl", claims, claim_history),
        view("evidence-needed.jsonl", claims, evidence_needed),
        view("paper/unsupported-claims.md", claims, quarantine),
        view("notebook/thinking.jsonl", |a, b| a.stages.len() == b.stages.len(), thinking),
        view("notebook/notes.md", |a, b| a.notes.ptr_eq(&b.notes), notes),
        view("notebook/hypotheses.md", |a, b| a.hypotheses.ptr_eq(&b.hypotheses), hypotheses),
    ]
}

fn pretty(value: Value) -> String {
    format!("{value:#}\n")
}

/// Writes the files that are missing, or whose part of the state differs from `written`.
pub fn write(folder: &Folder, state: &State, written: Option<&State>) -> Result<()> {
    if written.is_some_and(|written| written.head == state.head) {
        return Ok(());
    }
    let is_current =
        |view: &View| written.is_some_and(|written| (view.is_same)(written, state)) && folder.path(view.path).exists();
    let mut stale = views().into_iter().filter(|view| !is_current(view));
    stale.try_for_each(|view| folder.replace(view.path, (view.text)(state).as_bytes()))
}
