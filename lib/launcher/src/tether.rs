//! Child processes that end with their owner, however the owner ends.
//!
//! A killed process runs no destructor, but the kernel closes its pipes. So a small shell waits
//! beside each child on a pipe from the owner, and signals the child when the pipe closes.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

/// The watcher is forked twice, so that the program never finds a child that it didn't start. It
/// signals the process group, whose id can't be reused while the watcher is in it. Descriptor 9
/// keeps the first working directory.
const SCRIPT: &str = r#"
exec 8<&0 9<. </dev/null
( (read -r _ <&8; kill -s "$0" 0) >/dev/null 2>&1 & )
exec "$@" 8<&-
"#;

/// A command for [`Tethered::spawn`], whose process gets the signal named `farewell` (`QUIT`, say)
/// when its owner goes.
///
/// It has a process group of its own, so Ctrl-C reaches only the owner, which can then stop things
/// in order.
pub fn tethered(program: impl AsRef<OsStr>, farewell: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", SCRIPT, farewell])
        .arg(program)
        .process_group(0);
    command
}

/// A running process that is signalled when this value is dropped or this process dies.
#[derive(Debug)]
pub struct Tethered {
    child: Child,
    _pipe: Option<ChildStdin>,
}

impl Tethered {
    /// Starts a command made by [`tethered`].
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).spawn()?;
        Ok(Self {
            _pipe: child.stdin.take(),
            child,
        })
    }

    /// The process's id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal, unless the process has exited.
    pub fn signal(&mut self, signal: Signal) {
        if self.status().is_none() {
            // It can only fail if the process has exited since.
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
    }

    /// How the process ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Waits for the process to end. It polls, so that the process belongs to no particular
    /// runtime.
    pub async fn exited(&mut self) -> ExitStatus {
        loop {
            if let Some(status) = self.status() {
                return status;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}
