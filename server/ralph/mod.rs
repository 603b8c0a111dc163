//! `warrant ralph`: loops a coding agent on a constitution, in any folder, with a fresh context each time.

mod agent;
mod author;
mod detach;
mod job;
mod rounds;
mod snapshot;

use std::path::PathBuf;

use agent::Backend;
use anyhow::{Context, Result};
use job::{Job, Options};
use serde_json::Value;

#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true, disable_help_subcommand = true)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// The constitution: a Markdown file whose front matter says `status: open`
    #[arg(required_unless_present = "handover")]
    file: Option<PathBuf>,
    /// Run here instead of in a detached tmux session
    #[arg(long)]
    foreground: bool,
    #[command(flatten)]
    options: Options,
    /// How the launcher passes a job into tmux
    #[arg(long, hide = true)]
    handover: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a constitution, with the agent's help when run in a terminal
    New(author::Brief),
}

/// What a command has to say, to people and to scripts.
struct Report {
    text: String,
    json: Value,
}

/// Blocks until the loop has been launched or, in the foreground, has ended.
pub fn run(arguments: Arguments, json: bool) -> Result<()> {
    let report = if let Some(Action::New(brief)) = &arguments.action {
        author::author(brief, !json)?
    } else if let Some(handover) = &arguments.handover {
        detach::take_over(handover)?
    } else {
        let job = Job::open(&arguments.file.context("name the constitution's file")?, arguments.options)?;
        if arguments.foreground { in_foreground(&job)? } else { detach::launch(&job)? }
    };
    println!("{}", if json { report.json.to_string() } else { report.text });
    Ok(())
}

fn in_foreground(job: &Job) -> Result<Report> {
    match job.claim("")? {
        Ok(_claim) => rounds::run(job),
        Err(session) => Ok(job.running(&session, false)),
    }
}
