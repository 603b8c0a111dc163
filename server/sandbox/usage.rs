//! Measuring what a run's processes use.

use std::{
    collections::{HashMap, HashSet},
    fs,
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::Path,
    process::Command,
};

/// The least that a file counts for, so that empty ones cannot use up the inodes.
const BLOCK: u64 = 4096;

#[derive(Debug, PartialEq)]
pub struct Process {
    pub id: i32,
    parent: i32,
    group: i32,
    pub threads: u64,
    pub resident_bytes: u64,
}

/// The descendants of `child` and of its process group, with the orphans that the supervisor has adopted.
pub fn process_tree(child: i32) -> Vec<Process> {
    let adopter = cfg!(target_os = "linux").then(|| std::process::id() as i32);
    let (mut tree, mut by_parent) = (Vec::new(), HashMap::<i32, Vec<Process>>::new());
    for process in if cfg!(target_os = "linux") { from_proc() } else { from_ps() } {
        if adopter.map_or(process.group == child, |adopter| process.parent == adopter) {
            tree.push(process);
        } else {
            by_parent.entry(process.parent).or_default().push(process);
        }
    }
    let mut visited = 0;
    while let Some(id) = tree.get(visited).map(|process| process.id) {
        tree.extend(by_parent.remove(&id).unwrap_or_default());
        visited += 1;
    }
    tree
}

fn from_proc() -> Vec<Process> {
    // SAFETY: this only reads a constant of the system.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let read = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        parse_stat(id, &String::from_utf8_lossy(&fs::read(entry.path().join("stat")).ok()?), page)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

fn parse_stat(id: i32, stat: &str, page: u64) -> Option<Process> {
    // A process chooses its own name, brackets included.
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    Some(Process {
        id,
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        threads: fields.get(17)?.parse().ok()?,
        resident_bytes: fields.get(21)?.parse::<u64>().ok()?.saturating_mul(page),
    })
}

fn from_ps() -> Vec<Process> {
    let listing = Command::new("/bin/ps").args(["-axo", "pid=,ppid=,pgid=,rss="]).output();
    let parse = |line: &str| {
        let mut numbers = line.split_whitespace().map_while(|field| field.parse::<i32>().ok());
        let (id, parent, group) = (numbers.next()?, numbers.next()?, numbers.next()?);
        Some(Process { id, parent, group, threads: 1, resident_bytes: u64::try_from(numbers.next()?).ok()? * 1024 })
    };
    String::from_utf8_lossy(&listing.map(|output| output.stdout).unwrap_or_default())
        .lines()
        .filter_map(parse)
        .collect()
}

pub fn exceeds_memory(tree: &[Process], cap: u64) -> bool {
    // Forked workers share pages, which the cheap sum counts once for each of them.
    let share = |process: &Process| {
        let summary = fs::read_to_string(format!("/proc/{}/smaps_rollup", process.id)).unwrap_or_default();
        let line = summary.lines().find_map(|line| line.strip_prefix("Pss:"));
        let kilobytes = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<u64>().ok());
        kilobytes.map_or(process.resident_bytes, |kilobytes| kilobytes * 1024)
    };
    tree.iter().map(|process| process.resident_bytes).sum::<u64>() > cap && tree.iter().map(share).sum::<u64>() > cap
}

/// The peak of the largest process that has ended, which catches what came and went between two looks.
pub fn peak_resident_bytes() -> u64 {
    // SAFETY: the record is plain data, and the call only fills it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 }
}

/// The size of everything below `root`. A folder that cannot be looked into counts as boundless.
pub fn folder_bytes(root: &Path) -> u64 {
    let (mut total, mut folders) = (0_u64, vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
            Err(_) => return u64::MAX,
        };
        for entry in entries.flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            total = total.saturating_add(size(&metadata));
            if metadata.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    total
}

/// The size of the files that were deleted but are still held open.
pub fn unlinked_bytes(tree: &[Process]) -> u64 {
    let mut seen = HashSet::new();
    let descriptors = tree.iter().flat_map(|process| fs::read_dir(format!("/proc/{}/fd", process.id))).flatten();
    let files = descriptors.flatten().flat_map(|descriptor| fs::metadata(descriptor.path()));
    let unlinked = files.filter(|file| file.is_file() && file.nlink() == 0 && seen.insert((file.dev(), file.ino())));
    unlinked.map(|file| size(&file)).fold(0, u64::saturating_add)
}

fn size(file: &fs::Metadata) -> u64 {
    file.len().max(file.blocks().saturating_mul(512)).max(BLOCK)
}

/// How many threads the whole machine is running, where that can be told.
pub fn machine_threads() -> Option<u64> {
    fs::read_to_string("/proc/loadavg").ok()?.split_once('/')?.1.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_cannot_hide_behind_its_name() {
        let stat = "9 (a) S 1 1) S 7 8 7 0 -1 4194304 100 0 0 0 1 2 0 0 20 0 3 0 555 1000000 25 18446744073709551615";
        let expected = Process { id: 9, parent: 7, group: 8, threads: 3, resident_bytes: 25 * 4096 };
        assert_eq!(parse_stat(9, stat, 4096), Some(expected));
    }
}
