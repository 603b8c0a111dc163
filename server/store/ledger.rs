//! Reads `ledger.jsonl` into a state, and appends to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{File, OpenOptions},
    io::{BufRead, BufReader, Seek, SeekFrom, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use crate::study::{
    record::{FORMAT, Row, RowFault},
    state::State,
};

pub const FILE: &str = "ledger.jsonl";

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

    /// The states that the ledger had at these rows.
    pub fn states_at(folder: &Path, rows: &BTreeSet<u64>) -> Result<BTreeMap<u64, State>> {
        let mut states = BTreeMap::new();
        Self::default().catch_up(folder, |state| {
            if rows.contains(&state.last_row()) {
                states.insert(state.last_row(), state.clone());
            }
        })?;
        Ok(states)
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
            let number = self.state.timeline.len() as u64;
            match Row::open(&line, number, &self.state.head) {
                Ok(row) => self.state.apply(row),
                Err(RowFault::NewerFormat(format)) => bail!(
                    "{FILE} has format {format}, which is newer than this Warrant reads ({FORMAT}). Upgrade Warrant; the folder was not touched"
                ),
                Err(RowFault::Damaged(_)) if !line.ends_with(b"\n") => break,
                Err(RowFault::Damaged(fault)) => bail!(
                    "{FILE} is damaged at line {}: {fault}. Nothing was changed; restore the file from a copy",
                    number + 1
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
    use jiff::Timestamp;
    use proptest::prelude::*;

    use super::*;
    use crate::study::record::{Change, Event};

    fn ledger(notes: &[String]) -> Vec<u8> {
        let (mut state, mut bytes) = (State::default(), Vec::new());
        for note in notes {
            let event = Event::Action { summary: note.clone(), changes: vec![Change::UserNote(note.clone())] };
            bytes.extend(state.append(Timestamp::UNIX_EPOCH, event).unwrap());
        }
        bytes
    }

    fn notes_in(bytes: &[u8]) -> Result<Vec<String>> {
        let mut replay = Replay::default();
        replay.read(bytes, |_| ())?;
        Ok(replay.state.user_notes.iter().cloned().collect())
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
        let reply = Some(crate::study::record::Reply { echo: Some(echo), ..Default::default() });
        let event = Event::ModelCall(Box::new(crate::study::record::ModelCall { reply, ..Default::default() }));
        assert!(State::default().append(Timestamp::UNIX_EPOCH, event).is_err());
        assert!(notes_in(&ledger(&["\"[".repeat(200)])).is_ok());
    }

    #[test]
    fn a_removed_row_breaks_the_chain() {
        let bytes = ledger(&["a".into(), "b".into(), "c".into()]);
        let lines: Vec<&[u8]> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        assert!(notes_in(&[lines[0], lines[2]].concat()).unwrap_err().to_string().contains("line 2"));
    }
}
