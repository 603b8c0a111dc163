//! Confinement by bubblewrap: new namespaces, in which only the allowlist is mounted.

use std::{
    io::{self, Write},
    os::fd::IntoRawFd,
    path::Path,
    process::Command,
};

use anyhow::Result;

use super::{
    order::{self, Order},
    seccomp,
};

pub fn command(bwrap: &Path, order: &Order) -> Result<Command> {
    let confined = &order.confined;
    let mut command = Command::new(bwrap);
    command.args(["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]);
    for path in order::readable(confined) {
        command.arg("--ro-bind").args([&path, &path]);
    }
    for device in order.gpu_devices() {
        command.arg("--dev-bind").args([&device, &device]);
    }
    // Shared memory lives in the run's folder, where the cap on disk counts it.
    command.arg("--bind").arg(&confined.folder).arg("/dev/shm");
    command.arg("--bind").args([&confined.folder, &confined.folder]).arg("--chdir").arg(&confined.folder);
    command.args(["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]);
    command.arg("--seccomp").arg(inheritable(&seccomp::for_bubblewrap())?.to_string());
    command.arg("--").arg(&confined.program);
    Ok(command)
}

/// A descriptor from which the next child can read `bytes`, which must fit in a pipe.
fn inheritable(bytes: &[u8]) -> io::Result<i32> {
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(bytes)?;
    let descriptor = reader.into_raw_fd();
    // SAFETY: this clears a flag of a descriptor that is owned here.
    if unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) } == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok(descriptor)
}
