//! Confinement by Landlock and seccomp, which need no namespaces and no privileges.

use std::{io, path::PathBuf, process::Command, sync::mpsc, thread};

use anyhow::{Context, Result, bail};
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};

use super::{
    order::{self, Order},
    seccomp::{self, Referee},
};

/// The first version that can keep signals inside the sandbox. Older kernels enforce what they know of it.
const VERSION: ABI = ABI::V6;
const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

/// Starts `command` confined and returns its process ID.
///
/// Every restriction here binds one thread and its descendants, so a thread takes them on and starts the child,
/// while the rest of the supervisor stays free to watch it.
pub fn spawn(mut command: Command, order: &Order) -> Result<u32> {
    let readable = order::readable(&order.confined);
    let mut writable = order.gpu_devices();
    writable.extend(DEVICES.map(PathBuf::from));
    writable.push(order.confined.folder.clone());

    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let started = restrict(&readable, &writable).and_then(|referee| Ok((referee, command.spawn()?.id())));
        drop(command);
        match started {
            Err(error) => drop(sender.send(Err(error))),
            Ok((referee, child)) => {
                drop(sender.send(Ok(child)));
                if let Some(referee) = referee {
                    referee.serve(child);
                }
                // The child's parent-death signal is tied to this thread.
                loop {
                    thread::park();
                }
            }
        }
    });
    receiver.recv()?
}

fn restrict(readable: &[PathBuf], writable: &[PathBuf]) -> Result<Option<Referee>> {
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(VERSION))?
        .scope(Scope::from_all(VERSION))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(VERSION)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(VERSION)))?
        .restrict_self()?;
    if status.ruleset == RulesetStatus::NotEnforced {
        bail!("this kernel does not offer Landlock");
    }
    drop_capabilities().context("cannot drop capabilities")?;
    seccomp::install_for_landlock().context("cannot install the seccomp filter")?;
    match Referee::install() {
        Ok(referee) => Ok(Some(referee)),
        // Some containers already hold the one seccomp listener that a process may have.
        Err(_) if status.ruleset == RulesetStatus::FullyEnforced => Ok(None),
        Err(error) => bail!("cannot keep signals inside the run: {error}"),
    }
}

/// Landlock has set `no_new_privs`, so not even root regains them at `exec`.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, none) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: the arrays have the layout of the kernel's header and of its two capability records.
    match unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
