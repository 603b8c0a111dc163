//! The loop itself: one fresh agent after another, until one that changed nothing closes the constitution.

use std::{fs::File, io::Write, time::Duration};

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{Report, agent, job::Job, snapshot::Snapshot};
use crate::{
    study::state::constitution,
    text::{counted, join},
};

const MAX_FAILURES: u32 = 5;
const PROTOCOL: &str = include_str!("../../templates/ralph/protocol.md");

/// Writes to the log file and to standard error. The loop outlives a failure of either.
struct Log(File);

impl Log {
    fn say(&mut self, text: &str) {
        let line = format!("{text}\n");
        let _ = self.0.write_all(line.as_bytes());
        let _ = std::io::stderr().write_all(line.as_bytes());
    }

    fn note(&mut self, text: &str) {
        self.say(&format!("[{:.0}] {text}", jiff::Timestamp::now()));
    }
}

pub fn run(job: &Job) -> Result<Report> {
    let mut log = Log(job.open_state("log")?);
    let outcome = iterate(job, &mut log);
    match &outcome {
        Ok(report) => log.note(&report.text),
        Err(error) => log.note(&format!("Stopped: {error:#}")),
    }
    outcome
}

fn iterate(job: &Job, log: &mut Log) -> Result<Report> {
    let name = job.name();
    let (mut iterations, mut failures) = (0u64, 0u32);
    let mut files = Snapshot::default();
    loop {
        let text = job.read()?;
        let status =
            constitution::status(&text).with_context(|| format!("{name} has lost its `status:` line; restore it"))?;
        let at_limit = job.options.max_iterations.is_some_and(|limit| iterations >= limit);
        if at_limit || !constitution::is_open(&text) {
            let text = format!("{name} is {status} after {}.", counted(iterations, "iteration"));
            return Ok(Report {
                text,
                json: json!({"status": status, "iterations": iterations, "log": job.log_path()}),
            });
        }
        iterations += 1;
        log.note(&format!("Iteration {iterations} ({})", job.options.backend.program()));
        let before = Snapshot::take(&job.file, &files);
        let system = format!("{}\n{text}", PROTOCOL.replace("{file}", &name));
        let prompt = format!("Begin an iteration on the constitution in {name}: survey, work, update, exit.\n");
        let outcome = agent::run(job, &system, &prompt, &mut |line| log.say(line));
        files = Snapshot::take(&job.file, &before);
        reopen_unless_cold(job, &files.changed_since(&before), outcome.is_ok(), log)?;

        let Err(error) = outcome else {
            failures = 0;
            continue;
        };
        failures += 1;
        log.note(&format!("Iteration {iterations} failed: {error:#}"));
        if failures == MAX_FAILURES || job.options.max_iterations == Some(iterations) {
            bail!("{} in a row failed ({error:#}); see {}", counted(failures, "iteration"), job.log_path());
        }
        let seconds = u64::from(job.options.backoff) << (failures - 1);
        log.note(&format!("Waiting {seconds} s."));
        std::thread::sleep(Duration::from_secs(seconds));
    }
}

/// Whoever did the work may not be the one to call it done.
fn reopen_unless_cold(job: &Job, changed: &[String], succeeded: bool, log: &mut Log) -> Result<()> {
    if !changed.is_empty() {
        let more = if changed.len() > 8 { ", …" } else { "" };
        log.note(&format!("Changed {}: {}{more}", counted(changed.len(), "file"), join(changed.iter().take(8), ", ")));
    }
    let text = job.read()?;
    // Any other word, such as `paused`, is the user's way of stopping the loop.
    let is_closed = matches!(
        constitution::status(&text).as_deref(),
        Some("closed" | "done" | "complete" | "completed" | "finished")
    );
    if !is_closed || (succeeded && changed.is_empty()) {
        return Ok(());
    }
    // The file keeps its own line endings and byte-order mark where it is UTF-8.
    let original = std::fs::read_to_string(&job.file).ok().filter(|raw| constitution::status(raw).is_some());
    let reopened = constitution::with_status(&original.unwrap_or(text), "open");
    std::fs::write(&job.file, reopened).with_context(|| format!("cannot reopen {}", job.name()))?;
    let cause = if succeeded { "changed other files" } else { "failed" };
    log.note(&format!("Reopened for a cold survey: the iteration that closed it also {cause}."));
    Ok(())
}
