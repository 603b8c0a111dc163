//! `ledger.jsonl`: one JSON row a line, each ending in the hash of the bytes before that hash.

use std::{
    fs::{File, OpenOptions},
    io::{BufRead, BufReader, Seek, SeekFrom, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    study::{record::Event, state::State},
    text::{json_depth, sha256},
};

pub const FILE: &str = "ledger.jsonl";
pub const FORMAT: u64 = 1;
const HASH_KEY: &[u8] = b",\"hash\":\"";
/// The key, 64 hex digits, and the closing quote and brace.
const SEAL_BYTES: usize = HASH_KEY.len() + 64 + 2;
/// A row past the parser's own limit could be written, and never read again.
const MAX_DEPTH: usize = 100;

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<u64>,
    pub row: u64,
    pub at: Timestamp,
    pub prev: String,
    pub event: Event,
    #[serde(skip_serializing)]
    pub hash: String,
}

impl Row {
    /// The row that follows `state`, and its line.
    pub fn seal(state: &State, at: Timestamp, event: Event) -> Result<(Self, Vec<u8>)> {
        let number = state.timeline.len() as u64;
        let format = (number == 0).then_some(FORMAT);
        let mut row = Self { format, row: number, at, prev: state.head.clone(), event, hash: String::new() };
        let mut line = serde_json::to_vec(&row)?;
        ensure!(json_depth(&line) <= MAX_DEPTH, "the change is nested over {MAX_DEPTH} deep, and was not recorded");
        line.pop();
        row.hash = sha256(&line);
        line.extend([HASH_KEY, row.hash.as_bytes(), b"\"}\n"].concat());
        Ok((row, line))
    }

    fn open(line: &[u8], state: &State) -> Result<Self> {
        let line = line.trim_ascii_end();
        let row: Self = serde_json::from_slice(line).map_err(|error| anyhow!("it is not a ledger row ({error})"))?;
        if sha256(&line[..line.len().saturating_sub(SEAL_BYTES)]) != row.hash {
            bail!("its content does not match its hash{}", mentioned_claims(line));
        }
        if row.prev != state.head || row.row != state.timeline.len() as u64 {
            bail!("it does not follow the row before it");
        }
        Ok(row)
    }
}

fn mentioned_claims(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    let ids: std::collections::BTreeSet<&str> =
        crate::text::pattern!(r#""C[0-9]+""#).find_iter(&text).map(|found| found.as_str().trim_matches('"')).collect();
    if ids.is_empty() { String::new() } else { format!(" (it concerns {})", crate::text::join(ids, ", ")) }
}

fn check_format(first_line: &[u8]) -> Result<()> {
    let format = serde_json::from_slice::<serde_json::Value>(first_line).ok().and_then(|row| row["format"].as_u64());
    match format {
        Some(format) if format > FORMAT => bail!(
            "{FILE} has format {format}, which is newer than this Warrant reads ({FORMAT}). Upgrade Warrant; the folder was not touched"
        ),
        _ => Ok(()),
    }
}

/// The state of a ledger, as far as it has been read.
#[derive(Clone, Default)]
pub struct Replay {
    pub state: State,
    /// The length of the rows read. Anything after it is a torn row.
    pub bytes: u64,
}

impl Replay {
    pub fn of(folder: &Path) -> Result<Self> {
        let mut replay = Self::default();
        replay.catch_up(folder, |_| ())?;
        Ok(replay)
    }

    /// Reads the rows added since the last call, and shows the state after each to `visit`.
    pub fn catch_up(&mut self, folder: &Path, visit: impl FnMut(&State)) -> Result<()> {
        let mut file = File::open(folder.join(FILE)).with_context(|| format!("cannot open {FILE}"))?;
        file.seek(SeekFrom::Start(self.bytes))?;
        self.read(BufReader::with_capacity(1 << 16, file), visit)?;
        if self.state.timeline.is_empty() {
            bail!("{FILE} holds no complete row, so the project was never created; remove the folder");
        }
        Ok(())
    }

    fn read(&mut self, mut reader: impl BufRead, mut visit: impl FnMut(&State)) -> Result<()> {
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            if self.bytes == 0 {
                check_format(&line)?;
            }
            let number = self.state.timeline.len() + 1;
            match Row::open(&line, &self.state) {
                Ok(row) => self.state.apply(row),
                Err(_) if !line.ends_with(b"\n") => break,
                Err(error) => bail!(
                    "{FILE} is damaged at line {number}: {error}. Nothing was changed; restore the file from a copy"
                ),
            }
            self.bytes += line.len() as u64;
            visit(&self.state);
            if !line.ends_with(b"\n") {
                break;
            }
            line.clear();
        }
        Ok(())
    }
}

/// The one writer of a ledger. Its caller holds the project's lock.
pub struct Writer {
    file: File,
    path: PathBuf,
    inode: u64,
    bytes: u64,
    torn: bool,
}

impl Writer {
    /// Drops a torn row after the first `bytes`, and restores a missing final line break.
    pub fn open(folder: &Path, bytes: u64) -> Result<Self> {
        let path = folder.join(FILE);
        let file = OpenOptions::new().create(true).read(true).append(true).open(&path)?;
        let found = file.metadata()?;
        let torn = found.len() != bytes;
        let mut writer = Self { file, path, inode: found.ino(), bytes, torn };
        let mut last = [b'\n'];
        if bytes > 0 {
            std::os::unix::fs::FileExt::read_exact_at(&writer.file, &mut last, bytes - 1)?;
        }
        if torn || last != [b'\n'] {
            writer.append(if last == [b'\n'] { b"" } else { b"\n" })?;
        }
        Ok(writer)
    }

    /// Whether something else, such as git or a restored backup, has replaced, cut or removed the file.
    pub fn is_displaced(&self) -> bool {
        !self.path.metadata().is_ok_and(|found| found.ino() == self.inode && (self.torn || found.len() == self.bytes))
    }

    /// Returns once the line is on disk. After a failure, such as a full disk, nothing of it counts.
    pub fn append(&mut self, line: &[u8]) -> std::io::Result<()> {
        if self.torn {
            self.file.set_len(self.bytes)?;
        }
        let written = self.file.write_all(line).and_then(|()| self.file.sync_data());
        self.torn = written.is_err() && self.file.set_len(self.bytes).is_err();
        written.map(|()| self.bytes += line.len() as u64)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::study::record::Change;

    fn ledger(notes: &[String]) -> Vec<u8> {
        let (mut state, mut bytes) = (State::default(), Vec::new());
        for note in notes {
            let event = Event::Action { summary: note.clone(), changes: vec![Change::UserNote(note.clone())] };
            let (row, line) = Row::seal(&state, Timestamp::UNIX_EPOCH, event).unwrap();
            state.apply(row);
            bytes.extend(line);
        }
        bytes
    }

    fn notes_in(bytes: &[u8]) -> Result<Vec<String>> {
        let mut replay = Replay::default();
        replay.read(bytes, |_| ())?;
        Ok(replay.state.user_notes.into_iter().collect())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn every_cut_keeps_the_rows_before_it(notes in prop::collection::vec(".{0,8}", 1..4)) {
            let bytes = ledger(&notes);
            for cut in 0..=bytes.len() {
                let whole = bytes[..(cut + 1).min(bytes.len())].iter().filter(|byte| **byte == b'\n').count();
                prop_assert_eq!(&notes_in(&bytes[..cut]).unwrap()[..], &notes[..whole]);
            }
        }

        #[test]
        fn a_changed_byte_names_its_line(notes in prop::collection::vec(".{0,8}", 2..5), place: prop::sample::Index) {
            let mut bytes = ledger(&notes);
            let place = place.index(bytes.len() - 1);
            let line = bytes[..place].iter().filter(|byte| **byte == b'\n').count() + 1;
            bytes[place] ^= 1;
            let error = notes_in(&bytes).unwrap_err().to_string();
            prop_assert!(error.contains(&format!("line {line}:")) || error.contains("newer"), "{error}");
        }
    }

    #[test]
    fn a_row_too_deep_to_read_back_is_not_written() {
        let echo = (0..125).fold(serde_json::json!("[[["), |inner, _| serde_json::json!([inner]));
        let reply = Some(crate::model::Reply { echo: Some(echo), ..Default::default() });
        let event = Event::ModelCall(Box::new(crate::study::record::ModelCall { reply, ..Default::default() }));
        assert!(Row::seal(&State::default(), Timestamp::UNIX_EPOCH, event).is_err());
        assert!(notes_in(&ledger(&["\"[".repeat(200)])).is_ok());
    }

    #[test]
    fn a_removed_row_breaks_the_chain() {
        let bytes = ledger(&["a".into(), "b".into(), "c".into()]);
        let lines: Vec<&[u8]> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        assert!(notes_in(&[lines[0], lines[2]].concat()).unwrap_err().to_string().contains("line 2"));
    }
}
