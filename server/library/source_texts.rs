//! The texts of one project's sources: page by page, and by search.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Details, PAGE_BREAK, index::Index};
use crate::{
    runtime::lock,
    store::folder::Folder,
    study::{
        record::{Depth, FileRef, Passage, Source, SourceId},
        state::State,
    },
};

const CACHE_BYTES: usize = 32 << 20;
/// Derived, so it can be deleted. Its number changes with its layout, and with how passages and terms are cut.
const INDEX_FILE: &str = ".passage-index-1";
/// A smaller library is indexed faster than its index is written.
const FEWEST_STORED_PASSAGES: usize = 2000;

type Pages = Arc<Vec<String>>;

/// Every method blocks.
#[derive(Clone)]
pub struct SourceTexts {
    folder: Folder,
    /// The texts read lately, oldest first.
    cache: Arc<Mutex<VecDeque<Cached>>>,
    /// None until the first search.
    indexed: Arc<Mutex<Option<Indexed>>>,
}

struct Cached {
    file: FileRef,
    /// Tells whether the file has been touched since its hash was checked.
    stamp: Option<(u64, std::time::SystemTime)>,
    bytes: usize,
    pages: Pages,
}

#[derive(Default, Serialize, Deserialize)]
struct Indexed {
    index: Index,
    /// The version of each abstract and full text that is in the index, and its handle there.
    parts: HashMap<(SourceId, Depth), (String, Range<usize>)>,
    /// How many passages it had when it was last stored.
    stored_passages: usize,
}

impl Indexed {
    /// A folder may come from anybody, and its index with it.
    fn is_consistent(&self) -> bool {
        let is_inside = |handle: &Range<usize>| handle.start <= handle.end && handle.end <= self.index.passages();
        self.index.is_consistent() && self.parts.values().all(|(_, handle)| is_inside(handle))
    }
}

impl SourceTexts {
    pub fn new(folder: Folder) -> Self {
        Self { folder, cache: Arc::default(), indexed: Arc::default() }
    }

    /// Index 0 is page 1.
    pub fn pages(&self, source: &Source) -> Result<Arc<Vec<String>>> {
        let file =
            source.text().with_context(|| format!("{} has no full text; attach or request its PDF", source.id))?;
        let metadata = std::fs::metadata(self.folder.path(&file.path)).ok();
        let stamp = metadata.and_then(|metadata| Some((metadata.len(), metadata.modified().ok()?)));
        if let Some(cached) = lock(&self.cache).iter().find(|cached| cached.file == *file && cached.stamp == stamp) {
            return Ok(cached.pages.clone());
        }
        let bytes = self.folder.read_recorded(file)?;
        let pages: Pages = Arc::new(String::from_utf8_lossy(&bytes).split(PAGE_BREAK).map(str::to_owned).collect());
        let mut cache = lock(&self.cache);
        let mut held = bytes.len() + cache.iter().map(|cached| cached.bytes).sum::<usize>();
        while held > CACHE_BYTES
            && let Some(oldest) = cache.pop_front()
        {
            held -= oldest.bytes;
        }
        cache.push_back(Cached { file: file.clone(), stamp, bytes: bytes.len(), pages: pages.clone() });
        Ok(pages)
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn details(&self, source: &Source) -> Result<Details> {
        Details::of(source, &self.folder)
    }

    /// Texts in which `file`, which is not stored, has these pages.
    pub fn supposing(folder: Folder, file: FileRef, pages: Vec<String>) -> Self {
        let texts = Self::new(folder);
        lock(&texts.cache).push_back(Cached { file, stamp: None, bytes: 0, pages: Arc::new(pages) });
        texts
    }

    /// The best passages of all full texts and abstracts.
    pub fn search(&self, state: &State, query: &str, limit: usize) -> Vec<Passage> {
        let spans = self.current(&mut lock(&self.indexed), state).search(query, limit);
        let passages = spans.into_iter().filter_map(|span| {
            let source = state.sources.get(&span.source)?;
            let text = match span.page.checked_sub(1) {
                None => source.record.abstract_text.as_ref()?.get(span.bytes)?.trim().to_owned(),
                Some(index) => self.pages(source).ok()?.get(index as usize)?.get(span.bytes)?.trim().to_owned(),
            };
            Some(Passage { source: span.source, page: span.page, text })
        });
        passages.collect()
    }

    /// Brings the index up to date ahead of a search, unless that is under way.
    pub fn prepare(&self, state: &State) {
        if let Ok(mut indexed) = self.indexed.try_lock() {
            self.current(&mut indexed, state);
        }
    }

    /// The stored index with what is new since. It is stored again when that would save a later start much work.
    fn current<'a>(&self, held: &'a mut Option<Indexed>, state: &State) -> &'a Index {
        let indexed = held.get_or_insert_with(|| self.stored_index().unwrap_or_default());
        self.update(indexed, state);
        if indexed.index.passages().abs_diff(indexed.stored_passages) >= FEWEST_STORED_PASSAGES {
            indexed.stored_passages = indexed.index.passages();
            // A folder that cannot be written to is searched all the same.
            let _ = self.store_index(indexed);
        }
        &indexed.index
    }

    fn stored_index(&self) -> Option<Indexed> {
        let bytes = std::fs::read(self.folder.path(INDEX_FILE)).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        let is_whole = crc32fast::hash(body) == u32::from_le_bytes(*checksum);
        is_whole.then(|| postcard::from_bytes(body).ok()).flatten().filter(Indexed::is_consistent)
    }

    fn store_index(&self, indexed: &Indexed) -> Result<()> {
        let mut bytes = postcard::to_stdvec(indexed)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        self.folder.replace(INDEX_FILE, &bytes)
    }

    fn update(&self, indexed: &mut Indexed, state: &State) {
        let Indexed { index, parts, .. } = indexed;
        parts.retain(|(id, depth), (known, handle)| {
            let current = state.sources.get(id).and_then(|source| version(source, *depth)) == Some(&*known);
            if !current {
                index.remove(handle.clone());
            }
            current
        });
        if index.is_mostly_removed() {
            *index = Index::default();
            parts.clear();
        }
        for source in state.sources.values() {
            for depth in [Depth::Abstract, Depth::FullText] {
                let Some(version) = version(source, depth).filter(|_| !parts.contains_key(&(source.id, depth))) else {
                    continue;
                };
                let handle = if depth == Depth::Abstract {
                    index.add(source.id, 0, std::slice::from_ref(version))
                } else {
                    // A lost or altered text is left out; `verify` reports it.
                    let Ok(pages) = self.pages(source) else { continue };
                    index.add(source.id, 1, &pages)
                };
                parts.insert((source.id, depth), (version.clone(), handle));
            }
        }
    }
}

/// The abstract itself, or the hash of the full text.
fn version(source: &Source, depth: Depth) -> Option<&String> {
    if depth == Depth::Abstract { source.record.abstract_text.as_ref() } else { source.text().map(|text| &text.hash) }
}

/// What a source is about: its abstract, else the start of its text. Blocks.
pub fn opening_of(source: &Source, folder: &Folder) -> String {
    let start = || Some(String::from_utf8_lossy(&folder.read_recorded(source.text()?).ok()?).into_owned());
    let text =
        source.record.abstract_text.clone().or_else(start).unwrap_or_else(|| "Only its title is known.".to_owned());
    crate::text::one_line(&crate::text::clip(&text, 1800))
}
