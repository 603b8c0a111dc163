//! Starts the loop in a tmux session of its own.

use std::{
    fs,
    io::Write,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

use super::{Report, job::Job, rounds};
use crate::text::sha256;

const START_LIMIT: Duration = Duration::from_secs(15);

pub fn launch(job: &Job) -> Result<Report> {
    // Held until the loop has its own lock, so that two launches at once start one loop.
    let launching = job.open_state("launch")?;
    launching.lock().context("cannot lock the constitution")?;
    if let Err(session) = job.claim("")? {
        return Ok(job.running(&session, false));
    }
    for session in session_names(&job.file) {
        if start(job, &session)? {
            return Ok(job.running(&session, true));
        }
    }
    bail!("a tmux session for this file is left over; find it with `tmux ls` and end it with `tmux kill-session`")
}

/// False if the session's name is taken.
fn start(job: &Job, session: &str) -> Result<bool> {
    // The environment may hold keys, so it travels in a private file and not on a command line.
    let mut handover =
        tempfile::Builder::new().prefix("warrant-ralph").tempfile().context("cannot write a temporary file")?;
    handover.write_all(&serde_json::to_vec(&(session, job))?)?;
    let output = Command::new("tmux")
        .args(["new-session", "-d", "-s", session, "--"])
        .arg(std::env::current_exe()?)
        .args(["ralph", "--handover"])
        .arg(handover.path())
        .stdin(Stdio::null())
        .output()
        .context("cannot run tmux; install it (sudo apt-get install tmux) or pass --foreground")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if complaint.contains("duplicate session") {
        return Ok(false);
    }
    ensure!(output.status.success(), "tmux failed ({}); pass --foreground to run without it", complaint.trim());
    let began = Instant::now();
    while handover.path().exists() {
        ensure!(began.elapsed() < START_LIMIT, "the loop did not start inside tmux; pass --foreground to see why");
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(true)
}

/// Runs inside tmux. Removing the handover file tells the launcher that the lock is held.
pub fn take_over(handover: &Path) -> Result<Report> {
    let (session, job): (String, Job) = serde_json::from_slice(&fs::read(handover)?)?;
    let claim = job.claim(&session)?;
    fs::remove_file(handover)?;
    match claim {
        Ok(_claim) => rounds::run(&job),
        Err(other) => Ok(job.running(&other, false)),
    }
}

/// The plain name, then one that no other path shares.
fn session_names(file: &Path) -> [String; 2] {
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let name = format!("ralph-{folder}-{}", file.file_stem().unwrap_or_default().to_string_lossy());
    // tmux rewrites dots and colons, and the attach command must need no quoting.
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let unique = format!("{plain}-{}", &sha256(file.as_os_str().as_encoded_bytes())[..6]);
    [plain, unique]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn same_named_files_get_different_sessions() {
        let [one, other] = ["/a/my app/v1.2.md", "/b/my app/v1.2.md"].map(|path| session_names(Path::new(path)));
        assert_eq!(one[0], "ralph-my_app-v1_2");
        assert_ne!(one[1], other[1]);
    }
}
