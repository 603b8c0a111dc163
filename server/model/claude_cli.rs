//! The `claude` command as a model, so that a subscription serves in place of a key.
//! Its own tools are off, so a role can do only what Warrant dispatches.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdout, Command},
    time::timeout,
};

use super::{
    Answer, Description, Failure, Protocol, Reply, Request, Trouble, Tuning, Usage, action,
    anthropic::{Blocks, image_block, text_block},
    exchange::{items, string},
    http::{Decoder, MAX_STREAM_BYTES},
};
use crate::{
    runtime::blocking,
    settings::data_folder,
    text::{join, pattern},
};

pub const PROGRAM: &str = "claude";
const SYSTEM_FILE: &str = "system.md";
const ERROR_FILE: &str = "stderr.txt";
const FLAGS: &str = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages \
    --safe-mode --strict-mcp-config --disable-slash-commands --no-session-persistence --max-turns 1";

pub struct ClaudeCli {
    /// Empty for the CLI's own default.
    pub model: String,
    pub silence: Duration,
}

/// Ends the CLI and whatever it started, also when the call is abandoned.
struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0.and_then(|id| libc::pid_t::try_from(id).ok()) {
            // SAFETY: takes no pointers. The leader has not been waited for, so the ID is still this group's.
            unsafe { libc::killpg(leader, libc::SIGKILL) };
        }
    }
}

impl ClaudeCli {
    fn command(&self, tuning: &Tuning, system_file: &Path) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(FLAGS.split_whitespace()).args(["--tools", "", "--system-prompt-file"]).arg(system_file);
        if let Some(effort) = &tuning.effort {
            command.args(["--effort", effort]);
        }
        if tuning.wants_summary {
            command.args(["--thinking-display", "summarized"]);
        }
        if !self.model.is_empty() {
            command.arg(format!("--model={}", self.model));
        }
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"WARRANT_")) {
            command.env_remove(name);
        }
        // Even without tools the CLI attaches any file that the prompt mentions as @path, and prompts quote papers.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1").env("CLAUDE_CODE_MAX_RETRIES", "0");
        command.env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", tuning.max_output.to_string());
        // The API refuses a longer-lived cache point after our own.
        command.env("CLAUDE_CODE_PROMPT_CACHE_TTL", "5m");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).kill_on_drop(true);
        crate::runtime::end_with_parent(command.as_std_mut());
        command
    }

    async fn attempt(&self, request: &Request, tuning: &Tuning) -> Result<Answer, Failure> {
        let system = action::system(request);
        let prepared = blocking(move || -> io::Result<_> {
            let folder = crate::scratch::Scratch::new()?;
            std::fs::write(folder.path().join(SYSTEM_FILE), system)?;
            let errors = std::fs::File::create(folder.path().join(ERROR_FILE))?;
            std::fs::create_dir_all(working_folder())?;
            Ok((folder, errors))
        });
        let (folder, errors) = prepared.await.map_err(cannot_start)?;
        let mut child = self
            .command(tuning, &folder.path().join(SYSTEM_FILE))
            .current_dir(working_folder())
            .stderr(errors)
            .spawn()
            .map_err(cannot_start)?;
        let _group = ProcessGroup(child.id());
        let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(Failure::broken("claude has no pipes"));
        };
        let prompt = format!("{}\n", prompt(request));
        let write = async move {
            // A CLI that stops reading says why in its output.
            let _ = timeout(self.silence, input.write_all(prompt.as_bytes())).await;
        };
        let ((), answer) = tokio::join!(write, self.read(output));
        if let Some(answer) = answer? {
            return Ok(answer);
        }
        let said = tokio::fs::read_to_string(folder.path().join(ERROR_FILE)).await.unwrap_or_default();
        if said.contains("unknown option") {
            return Err(Failure::new(
                Trouble::Rejected,
                format!("claude is too old ({}); run `claude update`", said.trim()),
            ));
        }
        Err(Failure::broken(format!(
            "claude ended without a result. {}",
            pattern!(r"\B/[\w.-]+/\S+").replace_all(&said, "[path]")
        )))
    }

    async fn read(&self, output: ChildStdout) -> Result<Option<Answer>, Failure> {
        let mut lines = BufReader::new(output.take(MAX_STREAM_BYTES as u64)).lines();
        let (mut blocks, mut streamed) = (Blocks::default(), Answer::default());
        loop {
            let line = timeout(self.silence, lines.next_line()).await.map_err(|_| Failure::silent(self.silence))?;
            let Some(line) = line.map_err(Failure::broken)? else { return Ok(None) };
            let Ok(event) = serde_json::from_str::<Value>(&line) else { continue };
            if event["type"] == "result" {
                return conclude(&event, streamed.reply.reasoning).map(Some);
            }
            if event["type"] == "stream_event" && matches!(blocks.take(event["event"].clone()), Ok(true)) {
                streamed = std::mem::take(&mut blocks).finish(true)?;
                streamed.reply.echo = None;
                // The CLI would ask again by itself, and spend more than was reserved.
                if streamed.reply.cut_off || streamed.reply.refusal.is_some() {
                    return Ok(Some(streamed));
                }
            }
        }
    }
}

impl Protocol for ClaudeCli {
    fn ask<'a>(&'a self, request: &'a Request, tuning: &'a Tuning) -> BoxFuture<'a, Result<Answer, Failure>> {
        Box::pin(async move {
            let outcome = self.attempt(request, tuning).await;
            outcome.map_err(|failure| failure.redacted(std::env::var("ANTHROPIC_API_KEY").ok()))
        })
    }

    fn describe(&self) -> BoxFuture<'_, Result<Description, Failure>> {
        Box::pin(async {
            let mut command = Command::new(PROGRAM);
            command.args(["auth", "status"]).stdin(Stdio::null()).kill_on_drop(true);
            let ran = timeout(Duration::from_secs(20), command.output()).await;
            let ran =
                ran.map_err(|_| Failure::new(Trouble::Busy, "claude does not answer; try `claude auth status`"))?;
            let output = ran.map_err(cannot_start)?;
            let status: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
            match status["loggedIn"].as_bool() {
                Some(false) => Err(Failure::new(Trouble::Denied, "claude is not signed in; run `claude auth login`")),
                _ => Ok(Description::default()),
            }
        })
    }
}

/// Empty, and always the same, because the CLI puts its name before the history and so into the cached prefix.
fn working_folder() -> PathBuf {
    data_folder().join("claude-cli")
}

/// The CLI takes one user message, so the conversation is written into it, a block for each turn.
fn prompt(request: &Request) -> Value {
    let mut content = Vec::new();
    for turn in action::turns(request) {
        content.push(text_block(&format!("<{0}>\n{1}\n</{0}>", turn.role, turn.text)));
        content.extend(turn.images.into_iter().filter_map(image_block));
    }
    // The CLI uses three of the four cache points. Ours ends the history, which the next turn repeats unchanged.
    if let Some(last) = content.last_mut() {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
    // The CLI looks for commands and @paths in the last block, which therefore holds no outside text.
    content.push(text_block("Write the assistant's next turn, without the tags."));
    json!({"type": "user", "message": {"role": "user", "content": content}})
}

fn conclude(result: &Value, reasoning: String) -> Result<Answer, Failure> {
    let usd = result["total_cost_usd"].as_f64();
    if result["is_error"].as_bool() == Some(true) || result["subtype"] != "success" {
        let said = result["result"]
            .as_str()
            .map_or_else(|| join(items(&result["errors"]).iter().map(string), "; "), str::to_owned);
        let status = result["api_error_status"].as_u64().and_then(|status| u16::try_from(status).ok());
        let mut failure = Failure::reported(status, &json!({"message": said, "type": result["terminal_reason"]}));
        failure.charged = usd.is_none_or(|usd| usd > 0.0);
        if failure.trouble == Trouble::Denied {
            failure.message.push_str("; run `claude auth login`, or check ANTHROPIC_API_KEY");
        }
        return Err(failure);
    }
    let usage = result["modelUsage"].as_object().map(|models| {
        let sum = |field: &str| models.values().filter_map(|model| model[field].as_u64()).fold(0, u64::saturating_add);
        let (cache_read, cache_write) = (sum("cacheReadInputTokens"), sum("cacheCreationInputTokens"));
        Usage { input: sum("inputTokens"), cache_read, cache_write, output: sum("outputTokens") }
    });
    Ok(Answer {
        reply: Reply { text: string(&result["result"]).to_owned(), reasoning, ..Reply::default() },
        usage,
        usd,
        ..Answer::default()
    })
}

fn cannot_start(error: io::Error) -> Failure {
    let message =
        format!("cannot start claude ({}); install it with `npm install -g @anthropic-ai/claude-code`", error.kind());
    Failure::new(Trouble::Rejected, message)
}
