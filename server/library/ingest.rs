//! Reads a file from outside, or says why it cannot be read. Touches no project.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};

use super::{
    MAX_FILE_BYTES, formats,
    identity::tidy,
    pdf::{self, Reading},
};
use crate::{
    runtime::blocking,
    store::folder::open_regular,
    study::record::Record,
    text::{clip, decode, sha256},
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

/// `name` is how the user knows the file. It tells the format, never the paper.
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
    if extension != "pdf" {
        return formats::read(bytes, &extension).map(Some);
    }
    if formats::is_html(&decode(&bytes[..bytes.len().min(4096)])) {
        bail!("is an HTML web page, not a PDF, probably the publisher's login page; download the PDF in a browser");
    }
    bail!("is not a PDF; download it again, or give it the ending of its real format")
}
