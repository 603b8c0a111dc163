//! Providers' replies, kept in the workspace and shared by its projects. A cache that cannot be written is no fault.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Once,
    time::Duration,
};

use crate::{runtime::blocking, text::sha256};

const FRESH: Duration = Duration::from_secs(7 * 86_400);
/// A paper that is unknown now may be registered soon.
const FRESH_WHEN_MISSING: Duration = Duration::from_secs(3600);
const KEPT: Duration = Duration::from_secs(30 * 86_400);

pub struct Cache(pub PathBuf);

pub struct Cached {
    /// Empty when the provider knew no such paper.
    pub body: String,
    pub fresh: bool,
}

impl Cache {
    pub async fn get(&self, url: &str) -> Option<Cached> {
        let path = self.0.join(sha256(url));
        blocking(move || {
            let body = fs::read_to_string(&path).ok()?;
            let fresh = age(&path)? < if body.is_empty() { FRESH_WHEN_MISSING } else { FRESH };
            Some(Cached { body, fresh })
        })
        .await
    }

    pub async fn put(&self, url: &str, body: &str) {
        let (folder, name, body) = (self.0.clone(), sha256(url), body.to_owned());
        let written = blocking(move || -> std::io::Result<()> {
            static PRUNED: Once = Once::new();
            PRUNED.call_once(|| prune(&folder));
            fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(body.as_bytes())?;
            file.persist(folder.join(name))?;
            Ok(())
        });
        if let Err(error) = written.await {
            tracing::debug!("a provider's reply was not cached: {error}");
        }
    }
}

fn age(path: &Path) -> Option<Duration> {
    Some(fs::metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

fn prune(folder: &Path) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if age(&path).is_some_and(|age| age > KEPT) {
            let _ = fs::remove_file(path);
        }
    }
}
