//! The private socket through which other `warrant` commands reach the process that holds a project.
//!
//! The holder greets with an empty line, then reads one line of JSON and answers with one. Only a greeted command
//! counts as sent, so one that meets a stopping holder can safely be sent again.

use std::{
    fs::Metadata,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
};

use super::{
    Command, Duty, Refusal, Reply, commands,
    held::{HeldProject, LedgerLock},
};
use crate::{
    runtime::blocking,
    store::{folder::Folder, ledger},
};

const MAX_LINE_BYTES: u64 = 16 << 20;
const GREETING: std::time::Duration = std::time::Duration::from_secs(5);

/// Outside the project, because a socket's path is short and a project folder holds no trace of its machine.
fn private_folder() -> Result<PathBuf> {
    // SAFETY: geteuid takes no arguments and cannot fail.
    let user = unsafe { libc::geteuid() };
    let folder = PathBuf::from(format!("/tmp/warrant-{user}"));
    let _ = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    let found = folder.symlink_metadata().with_context(|| format!("cannot create {}", folder.display()))?;
    ensure!(
        found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0,
        "{} is not private to you; remove it",
        folder.display()
    );
    Ok(folder)
}

/// Named after the locked file itself, so that a copy of a project never reaches the holder of the original.
fn address(ledger: &Metadata) -> Result<PathBuf> {
    Ok(private_folder()?.join(format!("{:x}-{:x}", ledger.dev(), ledger.ino())))
}

pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
}

impl Listener {
    /// Blocks.
    pub fn bind(lock: &LedgerLock) -> Result<Self> {
        let path = address(&lock.0.metadata()?)?;
        // A holder that was killed has left its socket behind.
        let _ = std::fs::remove_file(&path);
        let socket = UnixListener::bind(&path).with_context(|| format!("cannot listen at {}", path.display()))?;
        Ok(Self { socket, path })
    }

    pub async fn serve(self, held: Arc<HeldProject>) {
        while let Some(accepted) = held.closing.run_until_cancelled(self.socket.accept()).await {
            match accepted {
                Ok((stream, _)) => drop(held.tasks.spawn(answer(stream, held.clone()))),
                Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
            }
        }
        let _ = tokio::fs::remove_file(&self.path).await;
    }
}

async fn read_line(stream: &mut UnixStream) -> std::io::Result<String> {
    let mut line = String::new();
    BufReader::new(stream.take(MAX_LINE_BYTES)).read_line(&mut line).await.map(|_| line)
}

async fn answer(mut stream: UnixStream, held: Arc<HeldProject>) -> Result<()> {
    let _serving = held.shared.serving.try_read()?;
    stream.write_all(b"\n").await?;
    let outcome = match serde_json::from_str(&read_line(&mut stream).await?) {
        Ok(command) => commands::execute(&held, command).await.map_err(|refusal| match refusal {
            Refusal::Unready(why) if held.shared.duty == Duty::Serve => {
                Refusal::Conflict(format!("a Lab holds the project, so the Lab's settings apply: {why}"))
            }
            other => other,
        }),
        Err(error) => Err(Refusal::Invalid(format!(
            "the process that holds the project cannot read the command ({error}); restart it with this version"
        ))),
    };
    Ok(stream.write_all(format!("{}\n", serde_json::to_string(&outcome)?).as_bytes()).await?)
}

/// None if no holder took the command.
pub async fn forward(folder: &Folder, command: &Command) -> Option<Result<Reply, Refusal>> {
    let ledger = folder.path(ledger::FILE);
    let path = blocking(move || address(&ledger.metadata().ok()?).ok()).await?;
    let mut stream = UnixStream::connect(path).await.ok()?;
    tokio::time::timeout(GREETING, stream.read_u8()).await.ok()?.ok()?;
    let exchange = async {
        stream.write_all(format!("{}\n", serde_json::to_string(command)?).as_bytes()).await?;
        anyhow::Ok(match serde_json::from_str::<Result<Value, Refusal>>(&read_line(&mut stream).await?)? {
            Ok(json) => Ok(Reply::from_json(command, json)?),
            Err(refusal) => Err(refusal),
        })
    };
    let lost =
        "the process that holds the project stopped before it answered; look at `warrant status`, then try again";
    Some(exchange.await.unwrap_or_else(|_| Err(Refusal::Failed(lost.to_owned()))))
}
