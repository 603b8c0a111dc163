//! Checks for, and installs, what Warrant needs beside itself: TeX, Python and a sandbox.

mod doctor;
mod install;
mod system;

use std::{
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    time::Duration,
};

use anyhow::{Result, anyhow};
pub use doctor::{Check, doctor};
pub use install::install;
use tokio::process::Command;

use crate::settings::{Settings, data_folder};

const REQUIREMENTS: &str = include_str!("requirements.txt");
const PROBE_LIMIT: Duration = Duration::from_secs(20);

pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    // A relative entry would run whatever lies in the current folder.
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|path| is_executable(path))
}

/// The interpreter for experiments. Links are kept, because a virtual environment is found through them.
pub fn python(settings: &Settings) -> Result<PathBuf> {
    let Some(chosen) = settings.get("PYTHON") else {
        let private = private_python();
        return if is_executable(&private) {
            Ok(private)
        } else {
            Err(anyhow!("there is no Python environment for experiments; run `warrant setup`"))
        };
    };
    let found = if chosen.contains('/') { std::path::absolute(chosen).ok() } else { find_program(chosen) };
    found.filter(|path| is_executable(path)).ok_or_else(|| {
        anyhow!(
            "WARRANT_PYTHON names no program; point it at a Python interpreter, or unset it and run `warrant setup`"
        )
    })
}

fn private_environment() -> PathBuf {
    data_folder().join("python")
}

fn private_python() -> PathBuf {
    private_environment().join("bin/python")
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
}

/// Runs a short command quietly. `None` if it cannot start or takes too long.
async fn probe(program: &Path, arguments: &[&str]) -> Option<Output> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    tokio::time::timeout(PROBE_LIMIT, command.output()).await.ok()?.ok()
}

async fn succeeds(program: &Path, arguments: &[&str]) -> bool {
    probe(program, arguments).await.is_some_and(|output| output.status.success())
}
