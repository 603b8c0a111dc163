//! Confinement on macOS, by `sandbox-exec`. This profile has not been tested on a Mac.

use std::process::Command;

use super::{Confined, order};

const PROFILE: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.hostname" "kern.version" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64"))
(allow ipc-posix-sem)
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null"))
(allow file-read* file-write* file-map-executable (subpath (param "FOLDER")))
"#;

pub fn command(confined: &Confined) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = PROFILE.to_owned();
    // Paths travel as parameters, so that none can be read as part of the profile.
    command.arg(format!("-DFOLDER={}", confined.folder.display()));
    for (index, path) in order::readable(confined).iter().enumerate() {
        profile += &format!("(allow file-read* file-map-executable (subpath (param \"READ{index}\")))\n");
        command.arg(format!("-DREAD{index}={}", path.display()));
    }
    command.arg("-p").arg(profile).arg("--").arg(&confined.program);
    command
}
