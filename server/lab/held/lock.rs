//! The lock that makes one process the holder of a project.

use std::fs::{File, TryLockError};

use anyhow::{Context, Result};

use crate::store::{folder::Folder, ledger};

/// The lock on a project's ledger. It ends with the process.
pub struct LedgerLock(pub File);

impl LedgerLock {
    pub fn take(folder: &Folder) -> Result<Option<Self>> {
        let file = File::options().append(true).open(folder.path(ledger::FILE));
        let file =
            file.context("cannot write in the project's folder; check its permissions and the free disk space")?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).context("cannot lock the project; its file system must support locks")
            }
        }
    }
}
