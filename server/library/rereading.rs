//! A new text of a file that the library holds. The old text stays on disk.

use anyhow::{Context, Result, bail};

use super::{
    details::READER,
    ingest::{Content, ingest},
    pdf::Reading,
};
use crate::{
    runtime::blocking,
    store::{draft::Draft, folder::Folder},
    study::record::{Change, Document, Source},
};

/// Whether a PDF's text was taken by a reader that may have been deceived.
pub fn has_old_reading(source: &Source) -> bool {
    let is_old = |document: &Document| document.reader < READER && document.is_pdf() && !document.ocr;
    source.text().is_some() && source.document.as_ref().is_some_and(is_old)
}

pub async fn read_again(folder: &Folder, source: &Source) -> Result<Reading> {
    let id = source.id;
    let file = source.document.as_ref().with_context(|| format!("{id} has no file; attach one first"))?.file.clone();
    let (path, name, folder) = (folder.path(&file.path), file.name().to_owned(), folder.clone());
    blocking(move || folder.read_recorded(&file).map(drop)).await?;
    match ingest(&path, &name).await?.content {
        Content::Paper(reading) => Ok(*reading),
        Content::References { .. } => bail!("{name} is a list of references; attach it again, and remove {id}"),
    }
}

/// Gives the source this reading of its file, and says whether its text or its tables are new. Blocks.
pub fn adopt_reading(folder: &Folder, draft: &mut Draft, source: &Source, reading: Reading) -> Result<bool> {
    let (id, old) = (source.id, source.document.as_ref().context("the source has no file")?);
    if reading.text().is_none() && old.text.is_some() {
        bail!("no text can be read in {id} now, so the old one stays. {}", reading.warning.unwrap_or_default());
    }
    let document = reading.store(folder, id, old.file.clone())?;
    let is_new = (&document.text, &document.details) != (&old.text, &old.details);
    if old.text.is_none() && is_new {
        draft.push(Change::Document { source: id, document: Some(Box::new(document)) });
    } else if document != *old {
        draft.push(Change::Reread { source: id, document: Box::new(document) });
    }
    Ok(is_new)
}

/// Whether reading the file again could only undo what the user has confirmed.
pub fn is_settled(source: &Source) -> bool {
    !has_old_reading(source) && source.document.as_ref().is_some_and(|document| document.confirmed > 0)
}
