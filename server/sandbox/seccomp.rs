//! System call filters for what mounts and Landlock leave open.

use std::io;

use libc::{c_long, sock_filter};

const ARCHITECTURE: u32 = if cfg!(target_arch = "aarch64") { 0xc000_00b7 } else { 0xc000_003e };
/// `fchmodat2`. It and everything newer, which includes the x32 calls, is answered as on an older kernel.
const FIRST_UNKNOWN_CALL: u32 = 452;
const REFUSE: u32 = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
const ABSENT: u32 = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;

const LOAD: u16 = 0x20;
const AND: u16 = 0x54;
const IF_EQUAL: u16 = 0x15;
const IF_AT_LEAST: u16 = 0x35;
const RETURN: u16 = 0x06;

/// Other processes' memory, kernel facilities that bypass a filter, and state shared by the whole machine.
const DANGEROUS: &[c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_mount,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

/// Landlock does not govern these and a filter cannot see paths, so they are refused everywhere.
const METADATA: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

#[cfg(target_arch = "x86_64")]
const OLD_METADATA: &[c_long] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OLD_METADATA: &[c_long] = &[];

/// The calls that open a file, and the position of their flags.
#[cfg(target_arch = "x86_64")]
const OPENERS: &[(c_long, u32)] = &[(libc::SYS_openat, 2), (libc::SYS_open, 1)];
#[cfg(not(target_arch = "x86_64"))]
const OPENERS: &[(c_long, u32)] = &[(libc::SYS_openat, 2)];

/// Harmless inside namespaces; without them, these reach the rest of the machine.
const UNSCOPED: &[c_long] = &[
    libc::SYS_socket,
    libc::SYS_connect,
    libc::SYS_bind,
    libc::SYS_truncate,
    libc::SYS_pidfd_send_signal,
    libc::SYS_setpriority,
    libc::SYS_ioprio_set,
    libc::SYS_inotify_add_watch,
    libc::SYS_fanotify_init,
];

/// Calls that act on the process which their first argument names.
const AIMED: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];

/// A classic BPF program. The first rule that matches decides, and a call that matches none is allowed.
struct Filter(Vec<sock_filter>);

impl Filter {
    fn new() -> Self {
        let mut filter = Self(Vec::new());
        filter.step(LOAD, 4, 0, 0).step(IF_EQUAL, ARCHITECTURE, 1, 0).step(
            RETURN,
            libc::SECCOMP_RET_KILL_PROCESS,
            0,
            0,
        );
        filter.step(LOAD, 0, 0, 0).step(IF_AT_LEAST, FIRST_UNKNOWN_CALL, 0, 1).step(RETURN, ABSENT, 0, 0);
        filter
    }

    /// `yes` and `no` count the steps that a comparison skips.
    fn step(&mut self, code: u16, operand: u32, yes: u8, no: u8) -> &mut Self {
        self.0.push(sock_filter { code, jt: yes, jf: no, k: operand });
        self
    }

    fn always(&mut self, calls: &[c_long], verdict: u32) {
        self.step(LOAD, 0, 0, 0);
        for call in calls {
            self.step(IF_EQUAL, *call as u32, 0, 1).step(RETURN, verdict, 0, 0);
        }
    }

    fn load_argument(&mut self, call: c_long, position: u32, steps_after: u8) -> &mut Self {
        self.step(LOAD, 0, 0, 0).step(IF_EQUAL, call as u32, 0, steps_after + 1).step(LOAD, 16 + 8 * position, 0, 0)
    }

    fn refuse_when(&mut self, call: c_long, position: u32, mask: i32, value: i32) {
        self.load_argument(call, position, 3).step(AND, mask as u32, 0, 0);
        self.step(IF_EQUAL, value as u32, 0, 1).step(RETURN, REFUSE, 0, 0);
    }

    fn unless_first_is(&mut self, call: c_long, value: i32, verdict: u32) {
        self.load_argument(call, 0, 2).step(IF_EQUAL, value as u32, 1, 0).step(RETURN, verdict, 0, 0);
    }

    fn finish(mut self) -> Vec<sock_filter> {
        self.step(RETURN, libc::SECCOMP_RET_ALLOW, 0, 0);
        self.0
    }

    /// Binds the calling thread and its descendants.
    fn install(self, flags: libc::c_ulong) -> io::Result<i32> {
        let mut steps = self.finish();
        let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        // SAFETY: the kernel copies the program, which outlives the call.
        match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) } {
            -1 => Err(io::Error::last_os_error()),
            result => Ok(result as i32),
        }
    }
}

fn common() -> Filter {
    let mut filter = Filter::new();
    for calls in [DANGEROUS, METADATA, OLD_METADATA] {
        filter.always(calls, REFUSE);
    }
    // These hide their flags behind a pointer. The C library falls back to the older calls.
    filter.always(&[libc::SYS_clone3, libc::SYS_openat2], ABSENT);
    filter.refuse_when(libc::SYS_clone, 0, libc::CLONE_NEWUSER, libc::CLONE_NEWUSER);
    filter.unless_first_is(libc::SYS_socket, libc::AF_UNIX, REFUSE);
    filter.unless_first_is(libc::SYS_socketpair, libc::AF_UNIX, REFUSE);
    filter
}

fn without_namespaces() -> Filter {
    const F_SETOWN_EX: i32 = 15;
    // FIOSETOWN and SIOCSPGRP aim signals; FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR change a file opened for reading.
    const CONTROLS: [i32; 4] = [0x8901, 0x8902, 0x4008_6602, 0x401c_5820];

    let mut filter = common();
    filter.always(UNSCOPED, REFUSE);
    // One end of a datagram pair (or a raw one, which is the same) can send to any socket file.
    filter.refuse_when(libc::SYS_socketpair, 1, 0xe, libc::SOCK_DGRAM);
    for command in [libc::F_SETOWN, F_SETOWN_EX] {
        filter.refuse_when(libc::SYS_fcntl, 1, -1, command);
    }
    for control in CONTROLS {
        filter.refuse_when(libc::SYS_ioctl, 1, -1, control);
    }
    // Before Linux 6.2, Landlock lets a file be truncated by opening it without asking to write.
    for &(call, position) in OPENERS {
        for access in [0, 3] {
            filter.refuse_when(call, position, libc::O_TRUNC | 3, libc::O_TRUNC | access);
        }
    }
    filter
}

/// The filter in the form that `bwrap --seccomp` reads.
pub fn for_bubblewrap() -> Vec<u8> {
    let mut bytes = Vec::new();
    for step in common().finish() {
        bytes.extend(step.code.to_ne_bytes());
        bytes.extend([step.jt, step.jf]);
        bytes.extend(step.k.to_ne_bytes());
    }
    bytes
}

pub fn install_for_landlock() -> io::Result<()> {
    without_namespaces().install(0).map(drop)
}

/// Decides calls that are aimed at a process. A filter cannot tell a run's own workers from strangers,
/// and Landlock can only since Linux 6.12.
pub struct Referee(i32);

impl Referee {
    pub fn install() -> io::Result<Self> {
        let mut filter = Filter::new();
        for call in AIMED {
            filter.unless_first_is(*call, 0, libc::SECCOMP_RET_USER_NOTIF);
        }
        filter.install(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER).map(Self)
    }

    /// Allows calls on processes of the run's session or the caller's own, and refuses the rest.
    pub fn serve(&self, session: u32) {
        const RECEIVE: u32 = 0xc050_2100;
        const SEND: u32 = 0xc018_2101;
        // SAFETY: both records are plain data of the sizes that the two requests encode.
        unsafe {
            loop {
                let mut call: libc::seccomp_notif = std::mem::zeroed();
                if libc::ioctl(self.0, RECEIVE as _, &raw mut call) == -1 {
                    match io::Error::last_os_error().raw_os_error() {
                        Some(libc::EINTR | libc::ENOENT) => continue,
                        _ => return,
                    }
                }
                // A negative target is a process group, which lies in the session of its leader.
                let target = libc::getsid((call.data.args[0] as i32).saturating_abs());
                let (error, flags) = match target {
                    -1 => (-libc::ESRCH, 0),
                    _ if target == session as i32 || target == libc::getsid(call.pid as i32) => {
                        (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32)
                    }
                    _ => (-libc::EPERM, 0),
                };
                let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
                libc::ioctl(self.0, SEND as _, &raw mut answer);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(filter: Filter, call: c_long, arguments: [i32; 3]) -> u32 {
        let [first, second, third] = arguments.map(|argument| argument as u32);
        let words = [call as u32, ARCHITECTURE, 0, 0, first, 0, second, 0, third];
        let (steps, mut at, mut value) = (filter.finish(), 0, 0);
        loop {
            let step = steps[at];
            at += 1;
            match step.code {
                LOAD => value = words[step.k as usize / 4],
                AND => value &= step.k,
                IF_EQUAL => at += usize::from(if value == step.k { step.jt } else { step.jf }),
                IF_AT_LEAST => at += usize::from(if value >= step.k { step.jt } else { step.jf }),
                _ => return step.k,
            }
        }
    }

    #[test]
    fn filters_refuse_only_what_they_name() {
        let allow = libc::SECCOMP_RET_ALLOW;
        let stream = libc::SOCK_STREAM | libc::SOCK_CLOEXEC;
        for (call, arguments, with_namespaces, without) in [
            (libc::SYS_read, [0, 0, 0], allow, allow),
            (libc::SYS_ptrace, [0, 0, 0], REFUSE, REFUSE),
            (libc::SYS_socket, [libc::AF_INET, stream, 0], REFUSE, REFUSE),
            (libc::SYS_socket, [libc::AF_UNIX, stream, 0], allow, REFUSE),
            (libc::SYS_socketpair, [libc::AF_UNIX, stream, 0], allow, allow),
            (libc::SYS_socketpair, [libc::AF_UNIX, libc::SOCK_RAW, 0], allow, REFUSE),
            (libc::SYS_openat, [0, 0, libc::O_WRONLY | libc::O_TRUNC], allow, allow),
            (libc::SYS_openat, [0, 0, libc::O_RDONLY | libc::O_TRUNC], allow, REFUSE),
            (0x4000_0000 | libc::SYS_socket, [0, 0, 0], ABSENT, ABSENT),
        ] {
            assert_eq!(verdict(common(), call, arguments), with_namespaces, "call {call}");
            assert_eq!(verdict(without_namespaces(), call, arguments), without, "call {call}");
        }
    }
}
