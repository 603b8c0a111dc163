//! What the renderer itself says: the closing statements, and the sections that nobody has written yet.

use super::{
    appendix::{described, used_runs},
    writer::standalone,
};
use crate::{
    study::{
        markup::escape::code,
        record::{Attempt, Depth, REPLAY, Section},
        state::{State, SupportedClaim},
    },
    text::{clip, counted, join},
};

pub const NOTHING_SUPPORTED: &str = "Nothing is supported yet: no claim has passed both the checks and the audit.";

pub fn question(state: &State) -> String {
    let question = if state.question.trim().is_empty() { &state.title } else { &state.question };
    let tex = standalone(&clip(question, 6000));
    if tex.ends_with(['.', '?', '!']) { tex } else { tex + "." }
}

pub fn summary(state: &State) -> String {
    let question =
        standalone(&clip(if state.question.trim().is_empty() { &state.title } else { &state.question }, 600));
    let opening = format!(r"This is the record so far of a study of the question \emph{{``{question}''}}.");
    match SupportedClaim::all(state).len() {
        0 => format!("{opening} {NOTHING_SUPPORTED}"),
        count => format!("{opening} It reports {}, with the evidence.", counted(count, "supported claim")),
    }
}

/// The paragraphs for a section that has none of its own.
pub fn section(state: &State, section: Section, review: bool) -> Vec<String> {
    match section {
        Section::Introduction => vec![format!("The research question is: {}", question(state))],
        Section::Methods => methods(state),
        Section::Verification if !review => used_runs(state)
            .into_iter()
            .map(|(experiment, attempt)| {
                let checks = counted(experiment.design.checks.len(), "check");
                let name = described(state, experiment);
                let when = if experiment.by_user { "handed in with" } else { "recorded before" };
                format!("Experiment {name} passed {checks} {when} its code. {}", extra_runs(attempt))
            })
            .collect(),
        Section::Limitations => vec![limitations(state)],
        Section::Conclusions if SupportedClaim::all(state).is_empty() => {
            vec!["No conclusion can be drawn yet, and the question remains open.".to_owned()]
        }
        Section::Conclusions => {
            vec!["No conclusion is drawn beyond the supported claims, each within the range it states.".to_owned()]
        }
        _ => Vec::new(),
    }
}

pub fn extra_runs(attempt: &Attempt) -> String {
    let Some(soundness) = attempt.soundness.as_ref().filter(|soundness| !soundness.waived) else {
        return "The user waived the extra runs, so its repeatability, sensitivity and resolution are untested.".into();
    };
    let kinds = [
        ("repeat", "a repeat with the same seed"),
        ("nudge", "runs with nudged parameters"),
        ("refine", "a run at finer resolution"),
        ("withhold", "runs with an input withheld"),
    ];
    let made = kinds.iter().filter(|(name, _)| soundness.runs.iter().any(|run| run.name.starts_with(name)));
    match join(made.map(|(_, words)| words), "; ") {
        list if list.is_empty() => "No extra runs are on record.".to_owned(),
        list => format!("It was also tested by: {list}."),
    }
}

fn methods(state: &State) -> Vec<String> {
    let read = state.sources.values().filter(|source| !source.pages_read.is_empty()).count();
    let literature = match state.sources.len() {
        0 => "No sources have been collected or read.".to_owned(),
        count => format!(
            "The library holds {}, of which {read} had pages read. A statement about earlier work rests on a passage \
             that was found word for word in its source.",
            counted(count, "source")
        ),
    };
    let attempts: usize = state.experiments.values().map(|experiment| experiment.attempts.len()).sum();
    let used = join(used_runs(state).into_iter().map(|(experiment, _)| described(state, experiment)), "; ");
    let made = format!(
        "The record holds {} and {}.",
        counted(state.experiments.len(), "experiment"),
        counted(attempts, "attempt")
    );
    let experiments = match (state.experiments.is_empty(), used.is_empty()) {
        (true, _) => "No experiments have been run.".to_owned(),
        (false, true) => format!("{made} No supported claim rests on an experiment, so no results are reported."),
        (false, false) => format!("{made} The results come from {used}. The appendices list every attempt."),
    };
    vec![literature, experiments]
}

fn limitations(state: &State) -> String {
    let mut text = "The checks behind this paper show where each statement came from, not that it is true: a wrong \
                    simulation or a mistaken source can be reported faithfully. The literature was not searched \
                    exhaustively."
        .to_owned();
    let claims = SupportedClaim::all(state);
    let is_quoted = |id| claims.iter().any(|claim| claim.sources().contains(&id));
    let shallow = state.sources.values().filter(|source| source.depth() != Depth::FullText && is_quoted(source.id));
    match shallow.count() {
        0 => {}
        count => text += &format!(" Only the abstract was available for {}.", counted(count, "cited source")),
    }
    for (experiment, attempt) in used_runs(state) {
        if attempt.soundness.as_ref().is_some_and(|soundness| soundness.waived) {
            text += &format!(" The extra runs of {} were waived.", experiment.id);
        }
    }
    text
}

pub fn statements(state: &State) -> String {
    let models = join(state.models_used.iter().filter(|name| name.as_str() != REPLAY).map(|name| code(name)), ", ");
    let (runs, rerun, computed) = match used_runs(state).is_empty() {
        true => (" and the verdicts on them", String::new(), "References"),
        false => (
            ", and every script, input and output",
            format!(", and its option {} repeats the cited experiments", code("--rerun")),
            "Computed values were filled in from recorded runs, and references",
        ),
    };
    let mut usage = Vec::new();
    if state.is_scripted() {
        usage.push(
            "This is a scripted replay: a fixed script stood in for the language model, as author and as auditor."
                .to_owned(),
        );
    }
    if !models.is_empty() {
        usage.push(format!("Language models ({models}) were used in Warrant to do this research, write its text and audit its claims, except where the user did so."));
    }
    if usage.is_empty() {
        usage.push("No language model has been used in this project so far.".to_owned());
    }
    let head = state.head.replace(|c: char| !c.is_ascii_alphanumeric(), "");
    format!(
        "\\section*{{Code and data availability}}\n\n\
         The project folder {} holds the ledger, the quoted passages{runs}. \
         {} checks this paper against it offline{rerun}. \
         This paper was rendered from the ledger at row {}, whose hash is\n\
         \\begin{{center}}\\small\\texttt{{{head}}}\\end{{center}}\n\n\
         \\section*{{Statement of AI use}}\n\n\
         {} {computed} were built from bibliographic records. \
         Responsibility for the content rests with those who publish it.\n\n",
        code(state.id.as_str()),
        code("warrant verify"),
        state.last_row(),
        usage.join(" ")
    )
}
