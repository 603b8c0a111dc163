//! Slurm's own commands, and what they print.

use std::{path::Path, process::Stdio, time::Duration};

use anyhow::{Context, Result, anyhow, bail};

use crate::text::{clip, named_enum, one_line, pattern};

/// Slurm's default.
const USUAL_ARRAY_LIMIT: usize = 1001;

named_enum!(Ended {
    Completed = "COMPLETED",
    Failed = "FAILED",
    Cancelled = "CANCELLED",
    Timeout = "TIMEOUT",
    Deadline = "DEADLINE",
    OutOfMemory = "OUT_OF_MEMORY",
    NodeFail = "NODE_FAIL",
    BootFail = "BOOT_FAIL",
    Preempted = "PREEMPTED",
});

/// One line of `squeue`.
pub struct Task {
    pub array: String,
    pub index: String,
    /// None while it waits or runs.
    pub ended: Option<Ended>,
    /// Why it has not begun, if it is pending.
    pub pending_for: Option<String>,
}

pub async fn tasks_named(name: &str) -> Result<Vec<Task>> {
    let mut arguments =
        ["--noheader", "--array", "--all", "--states=all", "--format=%F %K %T %r"].map(String::from).to_vec();
    arguments.push(format!("--name={name}"));
    let task = |line: &str| {
        let mut fields = line.trim().splitn(4, ' ');
        let (array, index, state) = (fields.next()?.to_owned(), fields.next()?.to_owned(), fields.next()?);
        let pending_for = (state == "PENDING").then(|| clip(fields.next().unwrap_or("None"), 200));
        Some(Task { array, index, ended: state.parse().ok(), pending_for })
    };
    Ok(call("squeue", arguments, None).await?.lines().filter_map(task).collect())
}

/// The most tasks that the site allows in one array.
pub async fn array_limit() -> usize {
    let config = call("scontrol", vec!["show".to_owned(), "config".to_owned()], None).await.unwrap_or_default();
    let limits = pattern!(r"(?:MaxArraySize|max_array_tasks)\s*=\s*([0-9]+)").captures_iter(&config);
    limits.filter_map(|found| found[1].parse::<usize>().ok()).min().unwrap_or(USUAL_ARRAY_LIMIT).max(1)
}

/// Runs one of Slurm's commands. A job inherits `sbatch`'s environment, so no key is left in it.
pub async fn call(program: &str, arguments: Vec<String>, folder: Option<&Path>) -> Result<String> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env_clear().stdin(Stdio::null()).kill_on_drop(true);
    let needed = pattern!(r"^(PATH|HOME|USER|LOGNAME|LD_LIBRARY_PATH|SLURM_CONF(_SERVER)?|SLURM_CLUSTERS|SBATCH_.*)$");
    command.envs(std::env::vars_os().filter(|(name, _)| needed.is_match(&name.to_string_lossy())));
    if let Some(folder) = folder {
        command.current_dir(folder);
    }
    let output = tokio::time::timeout(Duration::from_secs(120), command.output()).await;
    let output = output.map_err(|_| anyhow!("{program} did not answer in two minutes; is Slurm's controller up?"))?;
    let output =
        output.with_context(|| format!("cannot start {program}; put it on PATH or set WARRANT_EXECUTOR=local"))?;
    if !output.status.success() {
        let complaint = clip(&one_line(&String::from_utf8_lossy(&output.stderr)), 300);
        bail!("{program} failed ({complaint}); check the cluster and the WARRANT_SLURM_ settings");
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
