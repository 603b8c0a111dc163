//! What a file's reading holds beside its text, and how a reading is stored.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    PAGE_BREAK,
    pdf::{Mark, Reading, tables::Table},
};
use crate::{
    store::folder::Folder,
    study::record::{Document, FileRef, Source, SourceId},
    text::sha256,
};

/// Rises when a change to the reader can change a number in a text.
pub const READER: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Details {
    pub marks: Vec<Mark>,
    pub tables: Vec<Table>,
}

impl Details {
    /// Blocks.
    pub fn of(source: &Source, folder: &Folder) -> Result<Self> {
        let Some(file) = source.document.as_ref().and_then(|document| document.details.as_ref()) else {
            return Ok(Self::default());
        };
        serde_json::from_slice(&folder.read_recorded(file)?).with_context(|| format!("cannot read {}", file.path))
    }
}

impl Reading {
    /// None if it has no words.
    pub(super) fn text(&self) -> Option<String> {
        self.pages.iter().any(|page| !page.trim().is_empty()).then(|| self.pages.join(PAGE_BREAK))
    }

    /// Stores the reading of `file`. Its files are named by their content, so an earlier reading stays. Blocks.
    pub(super) fn store(self, folder: &Folder, id: SourceId, file: FileRef) -> Result<Document> {
        let store = |bytes: &[u8], ending: &str| {
            folder.store(&format!("papers/text/{id}-{}.{ending}", &sha256(bytes)[..8]), bytes)
        };
        let text = self.text().map(|text| store(text.as_bytes(), "txt")).transpose()?;
        let confirmed = self.marks.iter().filter(|mark| mark.by_user).count();
        let mut details = None;
        if !self.marks.is_empty() || !self.tables.is_empty() {
            details = Some(store(&serde_json::to_vec(&Details { marks: self.marks, tables: self.tables })?, "json")?);
        }
        let Self { ocr, warning, record: printed, .. } = self;
        Ok(Document {
            file,
            text,
            pages: self.pages.len() as u32,
            ocr,
            warning,
            printed,
            details,
            reader: READER,
            confirmed,
        })
    }
}
