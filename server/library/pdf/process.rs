//! Runs a program on a file from outside, with caps on its time, memory and output.

use std::{process::Stdio, time::Duration};

use anyhow::{Result, anyhow, bail};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use crate::programs::find_program;

const SECONDS: u64 = 60;
const MEMORY_BYTES: u64 = 2 << 30;
const OUTPUT_BYTES: u64 = 64 << 20;

/// Caps the calling process. A lower cap that is already in force stays.
pub fn limit_self() {
    for (resource, cap) in [(libc::RLIMIT_AS, MEMORY_BYTES), (libc::RLIMIT_CPU, SECONDS + 5), (libc::RLIMIT_CORE, 0)] {
        // SAFETY: the pointer is to a live value of the type that the call expects.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: cap, rlim_max: cap }) };
    }
}

/// This program as the child that parses PDFs.
pub fn own_child() -> Result<Command> {
    // This link still works after an upgrade has replaced the program's file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new::<std::path::PathBuf>(program);
    command.arg("internal-pdf").arg(std::process::id().to_string()).env_clear();
    Ok(command)
}

/// An installed program, capped and without the keys in this process's environment.
pub fn tool(name: &str) -> Option<Command> {
    let mut command = Command::new(find_program(name)?);
    let kept = ["PATH", "HOME", "TESSDATA_PREFIX", "LD_LIBRARY_PATH"];
    command.env_clear().envs(kept.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    let limit = || {
        limit_self();
        Ok(())
    };
    // SAFETY: setrlimit neither allocates nor locks, so it may run between fork and exec.
    unsafe { command.pre_exec(limit) };
    Some(command)
}

/// What the program prints for `input`. An error continues a sentence about the program.
pub async fn output(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut child = command.spawn().map_err(|error| anyhow!("could not start ({error})"))?;
    let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else { bail!("has no pipes") };
    let feed = async move {
        // A program that stops reading has failed, and its exit status says so.
        let _ = stdin.write_all(input).await;
    };
    let collect = async move {
        let mut printed = Vec::new();
        stdout.take(OUTPUT_BYTES + 1).read_to_end(&mut printed).await.map(|_| printed)
    };
    let work = async {
        let printed = tokio::join!(feed, collect).1?;
        if printed.len() as u64 > OUTPUT_BYTES {
            bail!("gave over {} MB of output", OUTPUT_BYTES >> 20);
        }
        if !child.wait().await?.success() {
            bail!("failed or ran out of memory");
        }
        Ok(printed)
    };
    tokio::time::timeout(Duration::from_secs(SECONDS), work)
        .await
        .map_err(|_| anyhow!("took over {SECONDS} seconds"))?
}
