//! Finds the programs that Warrant starts.

use std::{
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};

use crate::settings::{Settings, data_folder};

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

pub fn private_environment() -> PathBuf {
    data_folder().join("python")
}

pub fn private_python() -> PathBuf {
    private_environment().join("bin/python")
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
}
