//! Runs `claude` or `codex` once, and passes on what it says.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::job::Job;
use crate::{
    programs::find_program,
    text::{clip, one_line},
};

const MAX_LINE_BYTES: u64 = 8 << 20;
/// A server that the agent left running may hold its output open for ever.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Backend {
    Claude,
    Codex,
}

impl Backend {
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    pub fn require(self) -> Result<()> {
        let package = if self == Self::Claude { "@anthropic-ai/claude-code" } else { "@openai/codex" };
        let program = self.program();
        ensure!(
            find_program(program).is_some(),
            "{program} is not on PATH; install it with `npm install -g {package}`"
        );
        Ok(())
    }

    /// Lets the agent edit its own folder, without which it could not even close the constitution.
    /// Nothing is added when the user's flags say what it may do.
    fn permissions(self, flags: &[String]) -> &'static [&'static str] {
        let has = |names: &[&str]| flags.iter().any(|flag| names.iter().any(|name| flag.starts_with(name)));
        match self {
            Self::Claude if has(&["--permission-mode", "--dangerously-"]) => &[],
            Self::Claude => &["--permission-mode", "acceptEdits"],
            Self::Codex if has(&["-s", "--sandbox", "--dangerously-", "--yolo", "-p", "--profile"]) => &[],
            Self::Codex => &["-c", "sandbox_mode=\"workspace-write\""],
        }
    }
}

fn command(job: &Job, system: &str) -> Result<Command> {
    let (backend, flags) = (job.options.backend, &job.options.flags);
    let mut command = Command::new(backend.program());
    command.current_dir(job.folder()).env_clear().envs(job.environment.iter().cloned()).env("PWD", job.folder());
    match backend {
        Backend::Claude => {
            let mut file = job.open_state("prompt")?;
            file.set_len(0)?;
            file.write_all(system.as_bytes())?;
            command.args(["-p", "--output-format", "stream-json", "--verbose", "--append-system-prompt-file"]);
            command.arg(job.state_path("prompt"));
        }
        // The value is read as TOML, which accepts a JSON string.
        Backend::Codex => {
            command.args(["exec", "-c"]).arg(format!("developer_instructions={}", Value::from(system)));
            command.args(["--skip-git-repo-check"].into_iter().filter(|own| flags.iter().all(|flag| flag != own)));
        }
    }
    command.args(backend.permissions(flags)).args(flags);
    crate::runtime::end_with_parent(&mut command);
    Ok(command)
}

/// One iteration in a fresh context. The prompt goes on standard input, where no flag can swallow it.
pub fn run(job: &Job, system: &str, prompt: &str, say: &mut dyn FnMut(&str)) -> Result<()> {
    let program = job.options.backend.program();
    let (reader, writer) = std::io::pipe()?;
    let spawned = command(job, system)?.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).spawn();
    let mut child = spawned.with_context(|| format!("cannot start {program}"))?;
    if let Some(mut input) = child.stdin.take() {
        // An agent that exits without reading says why in its output.
        let _ = input.write_all(prompt.as_bytes());
    }
    let (sender, lines) = mpsc::sync_channel(64);
    std::thread::spawn(move || {
        let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
        while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
            if sender.send(String::from_utf8_lossy(&line).trim_end().to_owned()).is_err() {
                break;
            }
            line.clear();
        }
    });
    let mut reported_error = false;
    let mut exited: Option<Instant> = None;
    while exited.is_none_or(|at| at.elapsed() < LINGER) {
        match lines.recv_timeout(LINGER) {
            Ok(line) => reported_error |= relay(&line, say),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if exited.is_none() && child.try_wait()?.is_some() {
            exited = Some(Instant::now());
        }
    }
    let status = child.wait()?;
    ensure!(status.success(), "{program} failed ({status})");
    ensure!(!reported_error, "{program} reported an error");
    Ok(())
}

/// Says Claude's events in words and any other line as it is. True for a result that is an error.
fn relay(line: &str, say: &mut dyn FnMut(&str)) -> bool {
    let event: Value = serde_json::from_str(line).unwrap_or_default();
    match event["type"].as_str() {
        Some("assistant") => {
            for block in event["message"]["content"].as_array().into_iter().flatten() {
                match (block["text"].as_str(), block["name"].as_str()) {
                    (Some(text), _) => say(text),
                    (_, Some(tool)) => say(&format!("> {tool} {}", clip(&one_line(&block["input"].to_string()), 200))),
                    _ => {}
                }
            }
        }
        Some("result") => {
            if let Some(denied) = event["permission_denials"].as_array().filter(|denied| !denied.is_empty()) {
                say(&format!(
                    "Tool calls denied: {}. Allow tools with flags after `--`, such as --allowedTools.",
                    denied.len()
                ));
            }
            if let Some(usd) = event["total_cost_usd"].as_f64() {
                say(&format!("Cost at list prices: ${usd:.2}"));
            }
            for error in event["errors"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                say(error);
            }
            return event["is_error"].as_bool() == Some(true);
        }
        Some("system" | "user" | "stream_event" | "rate_limit_event") => {}
        _ => say(line),
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permissions_are_never_bypassed_and_yield_to_the_users_flags() {
        for backend in [Backend::Claude, Backend::Codex] {
            assert!(backend.permissions(&[]).iter().all(|flag| !flag.contains("danger") && !flag.contains("bypass")));
            assert!(backend.permissions(&["--dangerously-anything".to_owned()]).is_empty());
        }
    }

    #[test]
    fn an_error_counts_even_under_the_subtype_success() {
        assert!(relay(r#"{"type": "result", "subtype": "success", "is_error": true}"#, &mut |_| {}));
        assert!(!relay("plain text", &mut |line| assert_eq!(line, "plain text")));
    }
}
