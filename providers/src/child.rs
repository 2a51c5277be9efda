//! Child processes that end when their owner lets go, together with all that they have started.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::Secrets;

/// The bytes of a child's printing that are kept, and of those the characters that a failure shows. The margin lets a
/// secret be scrubbed before it is cut.
const KEPT_OUTPUT: usize = 64 << 10;
const SHOWN_OUTPUT: usize = 2000;

pub struct Child {
    pub process: tokio::process::Child,
    #[cfg(unix)]
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    group: Group,
}

/// A process group, led by a shell that kills it a second after our end of a pipe has closed. So the group ends even if
/// this process is killed, and a terminal's Ctrl-C, which does not reach it, leaves nothing running.
#[cfg(unix)]
struct Group {
    id: rustix::process::Pid,
    _leader: tokio::process::Child,
}

/// The end of what a child has printed.
#[derive(Default)]
pub struct Printed(Mutex<VecDeque<u8>>);

/// A command that inherits our environment, but for the secrets.
pub fn command(program: impl AsRef<OsStr>, secrets: &Secrets) -> Command {
    let mut command = Command::new(program);
    for name in secrets.names() {
        command.env_remove(name);
    }
    command
}

/// A bare name is looked up in `PATH`. Any other path starts in `folder`.
pub fn find(program: &Path, folder: &Path) -> Option<PathBuf> {
    which::which(if program.components().count() > 1 { folder.join(program) } else { program.to_owned() }).ok()
}

impl Child {
    /// Starts it with all three of its streams piped.
    pub fn spawn(command: Command) -> io::Result<Child> {
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        #[cfg(unix)]
        let group = Group::new()?;
        #[cfg(unix)]
        command.process_group(group.id.as_raw_pid());
        Ok(Child {
            process: command.spawn()?,
            #[cfg(unix)]
            group,
        })
    }

    /// With SIGTERM, so that it can save its work before it is killed.
    #[cfg(feature = "mcp")]
    pub fn ask_to_end(&self) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(self.group.id, rustix::process::Signal::TERM);
    }

    pub fn streams(
        &mut self,
    ) -> (tokio::process::ChildStdin, tokio::process::ChildStdout, tokio::process::ChildStderr) {
        match (self.process.stdin.take(), self.process.stdout.take(), self.process.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => (stdin, stdout, stderr),
            _ => unreachable!("the streams are piped, and taken once"),
        }
    }
}

#[cfg(unix)]
impl Group {
    fn new() -> io::Result<Group> {
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", "trap '' TERM; read _; sleep 1; kill -9 0"]).env_clear().process_group(0);
        let leader = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let leader = leader.map_err(|why| io::Error::other(format!("/bin/sh: {why}")))?;
        let id = leader.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?));
        Ok(Group { id: id.expect("a process has its id until it is awaited"), _leader: leader })
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        // It fails only if the group is empty already.
        let _ = rustix::process::kill_process_group(self.id, rustix::process::Signal::KILL);
    }
}

impl Printed {
    /// Reads a stream to its end, so that the child never blocks on a full pipe.
    pub async fn collect(&self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 16 << 10];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            kept.extend(&buffer[..count]);
            let excess = kept.len().saturating_sub(KEPT_OUTPUT);
            kept.drain(..excess);
        }
    }

    pub fn last_lines(&self, secrets: &Secrets) -> String {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(kept.make_contiguous());
        let text = secrets.scrub(&text);
        text[text.char_indices().nth_back(SHOWN_OUTPUT - 1).map_or(0, |(at, _)| at)..].trim().to_owned()
    }
}
