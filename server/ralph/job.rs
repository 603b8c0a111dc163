//! One constitution, the files that its loop keeps beside it, and the lock that allows only one loop.

use std::{
    ffi::OsString,
    fs::{self, File, OpenOptions, TryLockError},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Backend, Report};
use crate::{study::state::constitution, text::decode};

pub const STATE_FOLDER: &str = ".ralph";

#[derive(Clone, clap::Args, Serialize, Deserialize)]
#[group(id = "ralph-options")]
pub struct Options {
    /// The coding agent to run
    #[arg(long, value_enum, default_value = "claude")]
    pub backend: Backend,
    /// Stop after this many iterations
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_iterations: Option<u64>,
    /// The wait after a failed iteration; it doubles with each further one
    #[arg(long, value_name = "SECONDS", default_value_t = 2)]
    pub backoff: u32,
    /// Passed to the agent unchanged
    #[arg(last = true)]
    pub flags: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Absolute, with links resolved.
    pub file: PathBuf,
    pub options: Options,
    /// The launcher's, because a tmux server that was already running has another.
    pub environment: Vec<(OsString, OsString)>,
}

impl Job {
    pub fn open(file: &Path, options: Options) -> Result<Self> {
        let name = file.display();
        let resolved =
            file.canonicalize().with_context(|| format!("cannot open {name}; `warrant ralph new {name}` makes one"))?;
        let job = Self { file: resolved, options, environment: std::env::vars_os().collect() };
        let text = job.read()?;
        match constitution::status(&text) {
            _ if constitution::is_open(&text) => {}
            Some(status) => bail!("{name} has `status: {status}`; set it to `open` to run it"),
            None => bail!("{name} has no status; begin it with the three lines `---`, `status: open`, `---`"),
        }
        job.options.backend.require()?;
        Ok(job)
    }

    pub fn read(&self) -> Result<String> {
        ensure!(self.file.is_file(), "{} is not a file", self.file.display());
        Ok(decode(&fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?))
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new("/"))
    }

    pub fn name(&self) -> String {
        self.file.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn state_path(&self, extension: &str) -> PathBuf {
        self.folder().join(STATE_FOLDER).join(format!("{}.{extension}", self.name()))
    }

    /// Opens one of the loop's own files for appending, in a folder that git ignores.
    pub fn open_state(&self, extension: &str) -> Result<File> {
        let folder = self.folder().join(STATE_FOLDER);
        let open = || {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(".gitignore"), "*\n")?;
            OpenOptions::new().create(true).append(true).open(self.state_path(extension))
        };
        open().with_context(|| format!("cannot write in {}", folder.display()))
    }

    /// Takes the lock for as long as the file is kept, or gives the tmux session (if any) of the loop that has it.
    pub fn claim(&self, session: &str) -> Result<Result<File, String>> {
        let mut file = self.open_state("lock")?;
        match file.try_lock() {
            Ok(()) => {
                file.set_len(0)?;
                file.write_all(session.as_bytes())?;
                Ok(Ok(file))
            }
            Err(TryLockError::WouldBlock) => Ok(Err(fs::read_to_string(self.state_path("lock"))?)),
            Err(TryLockError::Error(error)) => Err(error).context("cannot lock the constitution"),
        }
    }

    pub fn log_path(&self) -> String {
        self.state_path("log").display().to_string()
    }

    pub fn running(&self, session: &str, started: bool) -> Report {
        let (name, log) = (self.name(), self.log_path());
        let session = Some(session).filter(|session| !session.is_empty());
        let attach = session.map(|session| format!("tmux attach -t {session}"));
        let text = match &attach {
            Some(attach) if started => format!("Started the loop on {name}.\nAttach: {attach}\nLog: {log}"),
            Some(attach) => format!("The loop on {name} is already running.\nAttach: {attach}\nLog: {log}"),
            None => format!("The loop on {name} is already running in another terminal.\nLog: {log}"),
        };
        Report { text, json: json!({"started": started, "session": session, "attach": attach, "log": log}) }
    }
}
