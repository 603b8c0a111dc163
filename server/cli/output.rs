//! What commands print, for people and as JSON.

use std::{io::Write, process::ExitCode};

use serde_json::{Value, json};

use crate::{
    library::Found,
    setup::Check,
    text::{clip, counted, join},
    verify::Report,
};

pub struct Output {
    pub json: Value,
    pub text: String,
    pub ok: bool,
}

impl Output {
    pub fn done(json: Value, text: String) -> Self {
        Self { json, text, ok: true }
    }

    pub fn print(self, as_json: bool) -> ExitCode {
        let text = if as_json { self.json.to_string() } else { harmless(&self.text) };
        if !text.is_empty() {
            // A closed pipe, as after `| head`, is no fault.
            let _ = writeln!(std::io::stdout(), "{text}");
        }
        if self.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// Text from models and papers must not steer the terminal.
fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

pub fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", harmless(text));
}

pub fn field<'a>(value: &'a Value, name: &str) -> &'a str {
    value[name].as_str().unwrap_or_default()
}

fn items<'a>(value: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> {
    value[name].as_array().into_iter().flatten()
}

fn reasons(value: &Value) -> String {
    join(
        items(value, "reasons").map(|reason| format!("\n  {}: {}", field(reason, "code"), field(reason, "message"))),
        "",
    )
}

pub fn spending(status: &Value) -> String {
    let unpriced = if status["unpriced_calls"].as_u64() > Some(0) { ", price unknown" } else { "" };
    format!("${:.2}, {} tokens{unpriced}", status["spent_usd"].as_f64().unwrap_or_default(), status["spent_tokens"])
}

pub fn status(status: Value) -> Output {
    let scripted = if status["scripted"] == true { " (scripted replay)" } else { "" };
    let phases = status["phase_counts"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, count)| **count != 0)
        .map(|(phase, count)| format!("{phase} {count}"));
    let mut lines = vec![
        format!("{}{scripted}\n  id       {}", field(&status, "title"), field(&status, "id")),
        format!("  status   {}. {}", field(&status, "status"), field(&status, "reason")),
        format!(
            "  stages   {} (minimum {}, maximum {}): {}",
            status["stage"],
            status["min_stages"],
            status["max_stages"],
            join(phases, ", ")
        ),
        format!(
            "  spent    {} (caps: ${}, {} tokens)",
            spending(&status),
            status["max_usd"].as_f64().unwrap_or_default(),
            status["max_tokens"]
        ),
        format!(
            "  evidence {}, {}, {} awaiting audit",
            counted(&status["sources"], "source"),
            counted(&status["supported_claims"], "supported claim"),
            status["pending_claims"]
        ),
    ];
    lines.extend(items(&status, "open_requests").map(|request| {
        format!("  wanted   {} {}: {}", field(request, "id"), field(request, "kind"), field(request, "title"))
    }));
    let text = join(lines.iter().map(|line| line.trim_end_matches([' ', ':'])), "\n");
    Output::done(status, text)
}

pub fn list(projects: Vec<Value>) -> Output {
    let lines = projects.iter().map(|project| {
        format!(
            "{}  {:9}  {:>5}  {}{}",
            field(project, "id"),
            field(project, "status"),
            project["stage"].to_string(),
            field(project, "title"),
            field(project, "error")
        )
    });
    let text = if projects.is_empty() {
        "No projects yet. Try `warrant demo` or `warrant new`.".to_owned()
    } else {
        join(lines, "\n")
    };
    Output::done(projects.into(), text)
}

pub fn checks(checks: &[Check]) -> Output {
    let lines = checks.iter().map(|check| {
        let mark = if check.ok {
            "ok"
        } else if check.required {
            "MISSING"
        } else {
            "absent"
        };
        let fix = check.fix.as_ref().map(|fix| format!("\n{:19}{fix}", "")).unwrap_or_default();
        format!("{mark:8}{:11}{}{fix}", check.name, check.detail)
    });
    let ok = checks.iter().all(|check| check.ok || !check.required);
    Output { json: json!({"ok": ok, "checks": checks}), text: join(lines, "\n"), ok }
}

pub fn found(found: &Found, ok: bool) -> Output {
    found.errors.iter().for_each(|error| say(&format!("{}: {error}", error.code)));
    let lines = found.results.iter().map(|record| {
        let facts = [
            Some(clip(&join(&record.authors, ", "), 80)),
            record.year.map(|year| year.to_string()),
            record.doi.clone(),
            record.arxiv_id.as_ref().map(|id| format!("arXiv:{id}")),
        ];
        let retracted = if record.retracted { "RETRACTED: " } else { "" };
        format!(
            "{retracted}{}\n  {}",
            record.title,
            join(facts.into_iter().flatten().filter(|fact| !fact.is_empty()), "; ")
        )
    });
    let text = if found.results.is_empty() { "Nothing was found.".to_owned() } else { join(lines, "\n") };
    Output { json: json!(found), text, ok }
}

pub fn report(report: &Report) -> Output {
    let problems = report.problems.iter().map(|problem| format!("{}: {problem}", problem.code));
    let unchecked = report.unchecked.iter().map(|what| format!("not checked: {what}"));
    let verdict = if report.ok {
        format!("Verified. {}", report.checked)
    } else {
        format!("Not verified: {}.", counted(report.problems.len(), "problem"))
    };
    Output { json: json!(report), text: join(problems.chain(unchecked).chain([verdict]), "\n"), ok: report.ok }
}

pub fn attached(answers: Value) -> Output {
    let entries = || answers.as_array().into_iter().flatten();
    entries().filter_map(|entry| entry["error"].as_str()).for_each(say);
    let lines = entries().filter(|entry| entry["error"].is_null()).map(|entry| {
        let mut facts = vec![counted(&entry["pages"], "page")];
        facts.extend((entry["has_text"] == false).then(|| "no text".to_owned()));
        facts.extend((entry["duplicate"] == true).then(|| "known already".to_owned()));
        facts.extend(entry["request"].as_str().map(|request| format!("closes {request}")));
        facts.extend(entry["warning"].as_str().map(str::to_owned));
        format!("{}  {} ({})", field(entry, "source"), field(entry, "title"), join(facts, "; "))
    });
    Output { text: join(lines, "\n"), ok: entries().all(|entry| entry["error"].is_null()), json: answers }
}

pub fn experiment(answer: Value) -> Output {
    let measurements: crate::study::record::Measurements =
        serde_json::from_value(answer["measurements"].clone()).unwrap_or_default();
    let (id, ok) = (answer["id"].as_str().unwrap_or("The design"), answer["sound"] == true);
    let lines = measurements
        .iter()
        .map(|(name, measurement)| format!("\n  {id}.{name} = {}", crate::evidence::show(measurement)));
    Output {
        text: format!("{id} is {}.{}{}", if ok { "sound" } else { "not sound" }, join(lines, ""), reasons(&answer)),
        ok,
        json: answer,
    }
}

/// A claim or a block, after the gate.
pub fn judged(answer: Value) -> Output {
    answer["warning"].as_str().into_iter().for_each(say);
    let awaits = if answer["status"] == "candidate" { ", and awaits its audit" } else { "" };
    let text = format!(
        "{} is {}{awaits}. {}{}",
        field(&answer, "id"),
        field(&answer, "status"),
        field(&answer, "text"),
        reasons(&answer)
    );
    Output { text, ok: answer["status"] != "rejected", json: answer }
}
