//! Runs as Slurm job arrays. All state is on the shared file system, so a restarted Lab finds its jobs again.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};

use super::{collect::Record, runner::Execution};
use crate::{
    runtime::blocking,
    sandbox::{self, Ending, Limits, Report},
    settings::Settings,
    store::folder::Folder,
    study::record::{Code, Job, Reason},
    text::{clip, join, one_line, pattern, sha256},
};

/// Beside the projects, because it has to be shared with the nodes, and outside them, because it holds absolute paths.
const SCRATCH: &str = ".slurm";
const TICKET: &str = "ticket.json";
const REPORT: &str = "report.json";
const STAGED: &str = "staged";
const SUBMITTED: &str = "submitted";
const OPTIONS: [(&str, &str); 6] = [
    ("SLURM_PARTITION", "partition"),
    ("SLURM_ACCOUNT", "account"),
    ("SLURM_CPUS", "cpus-per-task"),
    ("SLURM_MEMORY", "mem"),
    ("SLURM_GPUS", "gpus"),
    ("SLURM_TIME", "time"),
];
const ENDED: [&str; 9] =
    ["COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "PREEMPTED"];
/// How long a report may take to appear on a network file system after its task has completed.
const REPORT_DELAY: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct Slurm {
    options: Vec<String>,
    limits: Limits,
}

impl Slurm {
    pub fn new(settings: &Settings, limits: &Limits) -> Result<Self> {
        let option = |(name, flag): &(&str, &str)| Some(format!("--{flag}={}", settings.get(name)?));
        let mut options: Vec<String> = OPTIONS.iter().filter_map(option).collect();
        let mut limits = limits.clone();
        // What is asked of Slurm replaces the default caps, but not caps that the user chose.
        if settings.get("SLURM_TIME").is_none() {
            options.push(format!("--time={}", limits.seconds / 60 + 2));
        } else if settings.get("RUN_SECONDS").is_none() {
            limits.seconds = u64::MAX;
        }
        if let (Some(memory), None) = (settings.get("SLURM_MEMORY"), settings.get("RUN_MEMORY_MB")) {
            limits.memory_mb = megabytes(memory)
                .with_context(|| format!("WARRANT_SLURM_MEMORY cannot be {memory:?}; write it like 500M or 8G"))?;
        }
        Ok(Self { options, limits })
    }

    pub fn queue(&self, project: &Folder, job: &Job) -> Queue {
        let root = project.root();
        let hash = sha256(root.as_os_str().as_encoded_bytes());
        let name = format!("warrant-{}-{}-{}-{}", job.experiment, job.attempt, job.kind, &hash[..12]);
        Queue { slurm: self.clone(), folder: root.with_file_name(SCRATCH).join(&name), name }
    }
}

fn megabytes(text: &str) -> Option<u64> {
    let parts = pattern!(r"^(?i)([1-9][0-9]{0,8})([MGT]?)B?$").captures(text)?;
    let shift =
        ["G", "T"].iter().position(|unit| parts[2].eq_ignore_ascii_case(unit)).map_or(0, |rank| 10 * (rank + 1));
    Some(parts[1].parse::<u64>().ok()? << shift)
}

/// The arrays of one job, one after another, all under one name.
pub struct Queue {
    slurm: Slurm,
    name: String,
    folder: PathBuf,
}

/// One line of `squeue`.
struct Task {
    array: String,
    index: String,
    state: String,
}

impl Task {
    fn is_active(&self) -> bool {
        !ENDED.contains(&self.state.as_str())
    }
}

impl Queue {
    pub fn limits(&self) -> Limits {
        self.slurm.limits.clone()
    }

    /// Dropping this future leaves the array running, for a later call to re-attach to.
    pub async fn run(&self, executions: Vec<Execution>) -> Result<Vec<Record>> {
        let (known, folder) = (executions.clone(), self.folder.clone());
        let (recorded, batch) = blocking(move || {
            let batch = folder.join(&sha256(join(known.iter().map(Execution::key), " "))[..12]);
            (known.iter().map(Execution::recorded).collect::<Option<Vec<Record>>>(), batch)
        })
        .await;
        if let Some(records) = recorded {
            return Ok(records);
        }
        let array = match self.find(&batch).await {
            Some(array) => array,
            None => self.submit(&batch, executions.clone()).await?,
        };
        let tasks = self.wait(&batch, &array, executions.len()).await;
        let folder = self.folder.clone();
        blocking(move || {
            let mut records = Vec::new();
            for (index, execution) in executions.iter().enumerate() {
                let place = batch.join(index.to_string());
                let state = tasks.iter().find(|task| task.index == index.to_string()).map(|task| task.state.as_str());
                match read_report(&place).unwrap_or_else(|| Ok(ending_without_report(state))) {
                    Ok(ending) => records.push(execution.collect(&place, ending)?),
                    Err(fault) => {
                        // The next try must submit afresh.
                        remove(&folder);
                        bail!("on the cluster's node, {fault}");
                    }
                }
            }
            remove(&folder);
            Ok(records)
        })
        .await
    }

    pub async fn cancel(&self) {
        if let Err(error) = call("scancel", vec![format!("--name={}", self.name)], None).await {
            tracing::warn!("cannot cancel the Slurm job {}: {error:#}", self.name);
        }
        let folder = self.folder.clone();
        blocking(move || remove(&folder)).await;
    }

    /// The ID of an array that was submitted for this batch before a restart.
    async fn find(&self, batch: &Path) -> Option<String> {
        tokio::fs::metadata(batch.join(STAGED)).await.ok()?;
        match tokio::fs::read_to_string(batch.join(SUBMITTED)).await {
            Ok(array) if !array.is_empty() => Some(array),
            // The process may have died between submitting and noting the ID.
            _ => self.tasks().await.ok()?.into_iter().find(Task::is_active).map(|task| task.array),
        }
    }

    async fn submit(&self, batch: &Path, executions: Vec<Execution>) -> Result<String> {
        if tokio::fs::metadata(&self.folder).await.is_ok() {
            self.cancel().await;
        }
        let mut arguments = self.slurm.options.clone();
        arguments.extend([format!("--job-name={}", self.name), format!("--array=0-{}", executions.len() - 1)]);
        arguments
            .extend(["--parsable", "--no-requeue", "--nodes=1", "--output=%a/slurm.log", "job.sh"].map(String::from));
        arguments.push(std::env::current_exe()?.display().to_string());

        let place = batch.to_owned();
        blocking(move || stage(&place, &executions))
            .await
            .context("cannot prepare the Slurm job beside the projects")?;
        let answer = call("sbatch", arguments, Some(batch)).await?;
        let array = pattern!(r"(?m)^[0-9]+").find(&answer).context("sbatch gave no job ID")?.as_str().to_owned();
        tokio::fs::write(batch.join(SUBMITTED), &array).await?;
        Ok(array)
    }

    /// Waits until every task has reported or Slurm is done with the array, and returns the last states seen.
    async fn wait(&self, batch: &Path, array: &str, count: usize) -> Vec<Task> {
        let began = Instant::now();
        let (mut asked, mut active) = (began, began);
        loop {
            let place = batch.to_owned();
            let unreported = move |index: &String| !place.join(index).join(REPORT).exists();
            let awaited: Vec<String> =
                blocking(move || (0..count).map(|index| index.to_string()).filter(unreported).collect()).await;
            if awaited.is_empty() {
                return Vec::new();
            }
            if asked.elapsed() >= Duration::from_secs(2) {
                asked = Instant::now();
                match self.tasks().await {
                    Ok(mut tasks) => {
                        tasks.retain(|task| task.array == array);
                        let is_late = |task: &Task| task.state == "COMPLETED" && awaited.contains(&task.index);
                        if tasks.iter().any(Task::is_active) {
                            active = asked;
                        } else if !tasks.iter().any(is_late) || active.elapsed() > REPORT_DELAY {
                            return tasks;
                        }
                    }
                    // The controller may be restarting, and the job runs on meanwhile.
                    Err(error) => tracing::warn!("waiting for the Slurm job {array}: {error:#}"),
                }
            }
            tokio::time::sleep((began.elapsed() / 10).clamp(Duration::from_millis(200), Duration::from_secs(30))).await;
        }
    }

    async fn tasks(&self) -> Result<Vec<Task>> {
        let mut arguments =
            ["--noheader", "--array", "--all", "--states=all", "--format=%F %K %T"].map(String::from).to_vec();
        arguments.push(format!("--name={}", self.name));
        let task = |line: &str| {
            let mut fields = line.split_whitespace().map(str::to_owned);
            Some(Task { array: fields.next()?, index: fields.next()?, state: fields.next()? })
        };
        Ok(call("squeue", arguments, None).await?.lines().filter_map(task).collect())
    }
}

fn stage(batch: &Path, executions: &[Execution]) -> Result<()> {
    for (index, execution) in executions.iter().enumerate() {
        let place = batch.join(index.to_string());
        match execution.stage(&place)? {
            Ok(confined) => {
                let ticket = execution.setup.interpreter.sandbox.ticket(confined, place.join(REPORT))?;
                fs::write(place.join(TICKET), serde_json::to_vec(&ticket)?)?;
            }
            Err(reason) => {
                let report: Report = Ok(Ending { failure: Some(reason), seconds: 0.0 });
                fs::write(place.join(REPORT), serde_json::to_vec(&report)?)?;
            }
        }
    }
    let script = format!("#!/bin/sh\nexec \"$1\" {} \"$SLURM_ARRAY_TASK_ID/{TICKET}\"\n", sandbox::REDEEM);
    fs::write(batch.join("job.sh"), script)?;
    Ok(fs::write(batch.join(STAGED), "")?)
}

fn read_report(place: &Path) -> Option<Report> {
    serde_json::from_slice(&fs::read(place.join(REPORT)).ok()?).ok()
}

fn ending_without_report(state: Option<&str>) -> Ending {
    let (code, message) = match state {
        Some("TIMEOUT" | "DEADLINE") => {
            (Code::Time, "the run met Slurm's time limit; raise WARRANT_SLURM_TIME".to_owned())
        }
        Some("OUT_OF_MEMORY") => {
            (Code::Memory, "the run met Slurm's memory limit; raise WARRANT_SLURM_MEMORY".to_owned())
        }
        Some("CANCELLED") => (Code::Cancelled, "the Slurm job was cancelled outside Warrant".to_owned()),
        Some(state) => {
            let advice = "check that the nodes can reach the projects folder, Warrant and Python";
            (Code::Slurm, format!("the Slurm job ended as {state} and left no result; {advice}"))
        }
        None => (Code::Slurm, "the Slurm job was cancelled or timed out, and Slurm no longer lists it".to_owned()),
    };
    Ending { failure: Some(Reason::new(code, message)), seconds: 0.0 }
}

fn remove(folder: &Path) {
    drop(fs::remove_dir_all(folder));
    // This fails, as it should, while another job has its folder there.
    drop(folder.parent().map(fs::remove_dir));
}

/// Runs one of Slurm's commands. A job inherits `sbatch`'s environment, so no key is left in it.
async fn call(program: &str, arguments: Vec<String>, folder: Option<&Path>) -> Result<String> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_read_as_slurm_writes_it() {
        assert_eq!(["500", "500M", "8g", "lots", "0"].map(megabytes), [Some(500), Some(500), Some(8192), None, None]);
    }
}
