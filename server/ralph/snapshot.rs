//! Tells which files an iteration changed, by their content.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs::{self, File, Metadata},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::SystemTime,
};

use super::job::STATE_FOLDER;
use crate::store::folder::hash_file;

/// A survey runs the tests, and what that leaves behind is not work.
const SKIPPED: [&str; 6] = [STATE_FOLDER, ".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
/// Larger files are compared by size and time.
const MAX_HASHED_BYTES: u64 = 16 << 20;

struct Entry {
    /// Size, inode and time of last change.
    stamp: (u64, u64, i64, i64),
    content: String,
}

#[derive(Default)]
pub struct Snapshot {
    root: PathBuf,
    files: BTreeMap<PathBuf, Entry>,
    /// Seconds since the epoch.
    taken: i64,
}

impl Snapshot {
    /// Covers the constitution's git repository without its ignored files, or else its folder.
    /// Only files that were touched since `earlier` are read again.
    pub fn take(constitution: &Path, earlier: &Self) -> Self {
        let taken = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64);
        let folder = constitution.parent().unwrap_or(Path::new("/"));
        let mut pending = repository_files(folder).unwrap_or_default();
        if !pending.iter().any(|path| path == constitution) {
            pending.push(folder.to_owned());
        }
        // The user may have sent this program's own output to a file in the folder.
        let own_output = [identity(std::io::stdout().as_fd()), identity(std::io::stderr().as_fd())];
        let mut files = BTreeMap::new();
        while let Some(path) = pending.pop() {
            let Ok(about) = path.symlink_metadata() else { continue };
            if about.is_dir() {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                pending.extend(entries.filter(|entry| !is_skipped(&entry.file_name())).map(|entry| entry.path()));
            } else if path != constitution && !own_output.contains(&Some((about.dev(), about.ino()))) {
                let stamp = (about.len(), about.ino(), about.ctime(), about.ctime_nsec());
                // Clocks tick coarsely, so a file written just before the last look may have changed unstamped.
                let known =
                    earlier.files.get(&path).filter(|entry| entry.stamp == stamp && about.ctime() + 2 < earlier.taken);
                let content = known.map_or_else(|| content(&path, &about), |entry| entry.content.clone());
                files.insert(path, Entry { stamp, content });
            }
        }
        Self { root: folder.to_owned(), files, taken }
    }

    pub fn changed_since(&self, earlier: &Self) -> Vec<String> {
        let paths: BTreeSet<&PathBuf> = self.files.keys().chain(earlier.files.keys()).collect();
        let changed = paths.into_iter().filter(|path| self.content_of(path) != earlier.content_of(path));
        changed.map(|path| path.strip_prefix(&self.root).unwrap_or(path).display().to_string()).collect()
    }

    fn content_of(&self, path: &Path) -> Option<&str> {
        self.files.get(path).map(|entry| entry.content.as_str())
    }
}

fn is_skipped(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| SKIPPED.contains(&name))
}

fn content(path: &Path, about: &Metadata) -> String {
    let read = if about.is_symlink() {
        fs::read_link(path).ok().map(|target| target.display().to_string())
    } else if about.is_file() && about.len() <= MAX_HASHED_BYTES {
        hash_file(path).ok()
    } else {
        None
    };
    let content = read.unwrap_or_else(|| format!("{} {} {}", about.len(), about.mtime(), about.mtime_nsec()));
    format!("{:o} {content}", about.mode())
}

fn identity(stream: BorrowedFd<'_>) -> Option<(u64, u64)> {
    let about = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
    Some((about.dev(), about.ino()))
}

fn repository_files(folder: &Path) -> Option<Vec<PathBuf>> {
    let root = folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    let mut git = Command::new("git");
    git.current_dir(root).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).stdin(Stdio::null());
    let output = git.output().ok().filter(|output| output.status.success())?;
    let names = output.stdout.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    let paths = names.map(|name| Path::new(OsStr::from_bytes(name))).filter(|path| !path.iter().any(is_skipped));
    Some(paths.map(|path| root.join(path)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_other_files_with_other_content_count() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        fs::create_dir(folder.path().join(STATE_FOLDER)).unwrap();
        for name in ["goal.md", "edited", "removed", "rewritten", ".ralph/log"] {
            write(name, "1");
        }
        let constitution = folder.path().join("goal.md");
        let before = Snapshot::take(&constitution, &Snapshot::default());
        for name in ["goal.md", "edited", ".added", ".ralph/log"] {
            write(name, "2");
        }
        write("rewritten", "1");
        fs::remove_file(folder.path().join("removed")).unwrap();
        assert_eq!(Snapshot::take(&constitution, &before).changed_since(&before), [".added", "edited", "removed"]);
    }
}
