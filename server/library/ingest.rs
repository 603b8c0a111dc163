//! Reads a file from outside, or says why it cannot be read. Touches no project.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};

use super::{
    MAX_FILE_BYTES, formats,
    identity::{contradict, is_distinctive, tidy},
    pdf::{self, Reading},
    providers::Providers,
};
use crate::{
    runtime::blocking,
    store::folder::open_regular,
    study::record::Record,
    text::{clip, sha256},
};

/// A file that has been read and can be attached.
pub struct Ingested {
    pub(super) file: File,
    pub(super) content: Content,
}

pub(super) struct File {
    pub path: PathBuf,
    pub name: String,
    pub bytes: Vec<u8>,
    pub hash: String,
}

pub(super) enum Content {
    Paper(Box<Reading>),
    References { records: Vec<Record>, warning: Option<String> },
}

impl Ingested {
    /// The providers' record of the paper that a PDF says it is.
    pub async fn look_up(&self, providers: &Providers) -> Option<Record> {
        let Content::Paper(reading) = &self.content else { return None };
        if !providers.enabled() || !pdf::has_header(&self.file.bytes) {
            return None;
        }
        let printed = &reading.record;
        let title = Some(printed.title.as_str()).filter(|title| !title.is_empty());
        if let Some(id) = printed.doi.as_deref().or(printed.arxiv_id.as_deref())
            && let Some(found) = providers.look_up(Some(id), title).await.results.into_iter().next()
        {
            return Some(found);
        }
        let found = providers.look_up(None, Some(title.filter(|title| is_distinctive(title))?)).await;
        let mut fitting = found.results.into_iter().filter(|record| !contradict(record, printed));
        // Of two works with one title, either could be the file.
        fitting.next().filter(|_| fitting.next().is_none())
    }
}

/// `name` is how the user knows the file. It hints at the format, and never tells the paper.
pub async fn ingest(path: &Path, name: &str) -> Result<Ingested> {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    read(path.to_owned(), name.to_owned()).await.map_err(|error| anyhow!("{} {error}", clip(name, 120)))
}

async fn read(path: PathBuf, name: String) -> Result<Ingested> {
    let (file, content) = blocking(move || {
        let file = load(&path, name)?;
        let content = read_unless_pdf(&file)?;
        anyhow::Ok((file, content))
    })
    .await?;
    let mut content = match content {
        Some(content) => content,
        None => Content::Paper(Box::new(pdf::read(&file.bytes).await?)),
    };
    if let Content::Paper(reading) = &mut content {
        reading.record = tidy(Record { origins: vec!["file".to_owned()], ..std::mem::take(&mut reading.record) });
    }
    Ok(Ingested { file, content })
}

fn load(path: &Path, name: String) -> Result<File> {
    let unreadable = |error: std::io::Error| anyhow!("cannot be read: {error}; check its path and permissions");
    let path = path.canonicalize().map_err(unreadable)?;
    let file = open_regular(&path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > MAX_FILE_BYTES {
        bail!("is too large: the limit is {} MB; attach the part that matters", MAX_FILE_BYTES >> 20);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.iter().all(u8::is_ascii_whitespace) {
        bail!("is empty; download or save it again");
    }
    Ok(File { path, name, hash: sha256(&bytes), bytes })
}

/// None for a whole PDF, which is read in a process of its own.
fn read_unless_pdf(file: &File) -> Result<Option<Content>> {
    let extension = file.name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
    let bytes = &file.bytes;
    if bytes.starts_with(b"%PDF-") || (extension == "pdf" && pdf::has_header(bytes)) {
        if pdf::is_truncated(bytes) {
            bail!("is truncated: the end of the PDF is missing; download it again");
        }
        return Ok(None);
    }
    formats::read(bytes, &extension).map(Some)
}
