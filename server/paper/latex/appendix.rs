//! The appendices: each claim's evidence, the sources read, and every attempt.

use std::collections::{BTreeMap, BTreeSet};

use super::text::line;
use crate::{
    evidence,
    paper::document::{
        self, Resolver,
        defaults::{self, printable, used_runs},
        references,
    },
    study::{
        markup::escape::{code, literal},
        record::*,
        state::{State, SupportedClaim},
    },
    text::{clip, counted, join, pattern},
};

fn standalone(text: &str) -> String {
    line(&document::standalone(text))
}

const PASSAGE_BYTES: usize = 2500;

pub fn appendices(resolver: &mut Resolver) -> String {
    let state = resolver.state;
    let parts = [
        ("Claims and their evidence", claims(resolver), defaults::NOTHING_SUPPORTED),
        ("Sources read", sources(resolver), "No source has been read."),
        ("Experiments and all attempts", experiments(state), "No experiment has been designed."),
    ];
    let parts = parts.map(|(heading, text, nothing)| {
        format!("\\section{{{heading}}}\n\n{}\n\n", if text.is_empty() { nothing } else { text.trim_end() })
    });
    let question = format!("The research question was: {}\n\n", line(&defaults::question(state)));
    format!("\\clearfloats\n\\appendix\n\\small\n\n{}", parts.concat().replacen("\n\n", &format!("\n\n{question}"), 1))
}

fn detail(tex: &str) -> String {
    format!("\\detail{{{tex}}}\n")
}

fn claims(resolver: &mut Resolver) -> String {
    let state = resolver.state;
    let (mut tex, mut shown) = (String::new(), BTreeMap::new());
    for claim in SupportedClaim::all(state) {
        tex += &format!("\\entry{{{0}}} {1} % {0}\n", claim.id, line(&resolver.claim(claim)));
        for passage in &claim.passages {
            let (citation, words) =
                (format!(r"\cite{{{}}}", passage.source), literal(&clip(&passage.text, PASSAGE_BYTES)));
            tex += &detail(&format!("Source~{citation}, {}: ``{words}''", passage.place()));
        }
        tex += &measurements(state, &claim, &mut shown);
        for check in &claim.offer.checks {
            tex += &detail(&format!("Check that holds: {}", code(check)));
        }
        tex.push('\n');
    }
    tex
}

/// `shown` has the claim under which each measurement was first printed.
fn measurements(state: &State, claim: &Claim, shown: &mut BTreeMap<String, ClaimId>) -> String {
    let checks = claim.offer.checks.iter().map(|check| format!(" {{{{{check}}}}}"));
    let text = claim.offer.text.clone() + &join(checks, "");
    let used: BTreeSet<_> = evidence::placeholders(&text).into_iter().flat_map(|(_, used)| used).collect();
    let mut tex = String::new();
    for id in &claim.experiments {
        let Some(attempt) = state.experiments.get(id).and_then(|experiment| experiment.sound()) else { continue };
        let all = attempt.measurements();
        for (_, name) in used.iter().filter(|(experiment, _)| experiment == id) {
            let Some(measurement) = all.get(name) else { continue };
            let first = *shown.entry(format!("{id}.{name}")).or_insert(claim.id);
            let name = printable(name, state).map_or_else(|| format!("of {id}"), |name| code(&format!("{id}.{name}")));
            if first != claim.id {
                tex += &detail(&format!("Measurement {name}: see {first}."));
                continue;
            }
            let label = measurement.label.as_deref().and_then(|label| printable(label, state));
            let label = label.map(|label| format!(" ({})", standalone(label))).unwrap_or_default();
            tex += &detail(&format!("Measurement {name}{label}: {}", standalone(&evidence::show(measurement))));
        }
        let (number, outcome) = (attempt.number, attempt.outcome());
        tex += &detail(&format!("Run: {id}, attempt {number} ({outcome}), {}", code(&attempt.script.path)));
    }
    tex
}

fn sources(resolver: &Resolver) -> String {
    let state = resolver.state;
    let (cited, claims) = (resolver.cited.clone(), SupportedClaim::all(state));
    let is_listed = |source: &&Source| !source.pages_read.is_empty() && !cited.contains(&source.id);
    let uncited = state.sources.values().map(|source| &**source).filter(is_listed);
    let listed: Vec<&Source> =
        cited.iter().filter_map(|id| state.sources.get(id)).map(|source| &**source).chain(uncited).collect();
    let mut tex = String::new();
    for source in &listed {
        let name = if cited.contains(&source.id) {
            format!(r"{}~\cite{{{}}}.", line(&references::title(&source.record)), source.id)
        } else {
            format!("{} Not cited.", line(&references::reference(&source.record)))
        };
        let quoted = claims.iter().flat_map(|claim| &claim.passages).filter(|passage| passage.source == source.id);
        let unread: BTreeSet<u32> =
            quoted.map(|passage| passage.page).filter(|page| *page > 0 && !source.pages_read.contains(page)).collect();
        let searched =
            if unread.is_empty() { String::new() } else { format!("; single passages of p.~{}", join(unread, ", ")) };
        tex += &format!("\\entry{{{}}} {name} Reading: {}{searched}.\n\n", source.id, source.reading());
    }
    match state.sources.len() - listed.len() {
        0 => tex,
        rest => format!("{tex}\\medskip\\noindent Collected, but neither read nor cited: {}.", counted(rest, "source")),
    }
}

fn experiments(state: &State) -> String {
    let used = used_runs(state);
    let mut tex = String::new();
    for experiment in state.experiments.values() {
        let attempt = used.iter().find(|(other, _)| other.id == experiment.id).map(|(_, attempt)| *attempt);
        let title = attempt.and_then(|_| printable(&experiment.title, state));
        let title = title.map(|title| format!("{}. ", standalone(title.trim_end_matches('.')))).unwrap_or_default();
        let mut tries = counted(experiment.attempts.len(), "attempt");
        tries.extend((experiment.trials > 0).then(|| format!(" and {}", counted(experiment.trials, "trial run"))));
        let unused = if attempt.is_some() { "" } else { " No supported claim rests on it." };
        tex += &format!("\\entry{{{}}} {title}{tries}.{unused}\n", experiment.id);
        for attempt in &experiment.attempts {
            // A fault's code is the controller's; its message may quote the script.
            let faults = attempt.faults().into_iter().map(|fault| literal(&fault.code.name().replace('_', " ")));
            let faults = join(faults.collect::<BTreeSet<_>>(), ", ");
            let faults = if faults.is_empty() { faults } else { format!(" ({faults})") };
            tex += &detail(&format!("Attempt {}: {}{faults}.", attempt.number, attempt.outcome()));
        }
        tex.extend(attempt.map(|attempt| used_run(state, experiment, attempt)));
        tex.push('\n');
    }
    tex
}

fn used_run(state: &State, experiment: &Experiment, attempt: &Attempt) -> String {
    let design = &experiment.design;
    let settings = |params: &Params| params.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>();
    let lists = [
        ("Parameters", settings(&design.params)),
        ("Finer resolution", settings(&design.refine)),
        ("Swept", design.sweep.keys().cloned().collect()),
        ("Checks passed", design.checks.clone()),
        ("Inputs", attempt.inputs.iter().map(|file| file.path.clone()).collect()),
    ];
    let mut tex = String::new();
    for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        // Numbers that the run was given or held to are its record, not a model's assertion.
        let is_recorded =
            |item: &&String| design.checks.contains(item) || pattern!(r"^\w+ = [-+0-9.e,\[\]]{1,200}$").is_match(item);
        let may_print = |item: &&String| is_recorded(item) || printable(item, state).is_some();
        let mut shown: Vec<String> = items.iter().filter(may_print).map(|item| code(item)).collect();
        if shown.len() < items.len() {
            let more = if shown.is_empty() { "" } else { " more" };
            shown.push(format!("{}{more}, recorded in {}", items.len() - shown.len(), code(&experiment.folder())));
        }
        tex += &detail(&format!("{heading}: {}.", shown.join("; ")));
    }
    tex += &detail(&defaults::extra_runs(attempt));
    let version = pattern!(r"^[A-Za-z][\w-]* [0-9][\w.+]*$");
    let versions = attempt.versions.iter().map(|(name, number)| format!("{name} {number}"));
    let versions = join(versions.filter(|text| version.is_match(text)), ", ");
    if !versions.is_empty() {
        tex += &detail(&format!("Software: {}.", literal(&versions)));
    }
    let remarks = attempt.remarks.iter().chain(attempt.soundness.iter().flat_map(|soundness| &soundness.remarks));
    let remark = |text: &String| match printable(text, state) {
        Some(text) => literal(text),
        None if pattern!(r"(?i)\b(?:typed|unsourced)\b").is_match(text) => {
            "The script holds typed-in numbers, which count as unsourced data.".to_owned()
        }
        None => "The ledger holds a further remark on this run.".to_owned(),
    };
    for remark in remarks.map(remark).collect::<BTreeSet<_>>() {
        tex += &detail(&format!("Remark: {remark}"));
    }
    tex
}
