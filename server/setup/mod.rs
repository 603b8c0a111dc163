//! Checks for, and installs, what Warrant needs beside itself: TeX, Python and a sandbox.

mod doctor;
mod install;
mod system;

use std::{
    path::Path,
    process::{Output, Stdio},
    time::Duration,
};

pub use doctor::{Check, doctor, probe_models};
pub use install::install;
use tokio::process::Command;

const REQUIREMENTS: &str = include_str!("requirements.txt");
const PROBE_LIMIT: Duration = Duration::from_secs(20);

/// Runs a short command quietly. `None` if it cannot start or takes too long.
async fn probe(program: &Path, arguments: &[&str]) -> Option<Output> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    tokio::time::timeout(PROBE_LIMIT, command.output()).await.ok()?.ok()
}

async fn succeeds(program: &Path, arguments: &[&str]) -> bool {
    probe(program, arguments).await.is_some_and(|output| output.status.success())
}
