//! Z3 as a child process, which can be killed when it overruns its own limit.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Sexp;
use crate::Cancel;

/// Echoed after each request, to mark the end of its reply.
const END: &str = "end-of-reply";
const MAX_MEGABYTES: u32 = 2048;
const START_WAIT: Duration = Duration::from_secs(20);
/// How often a wait looks whether it has been cancelled.
const GLANCE: Duration = Duration::from_millis(50);
/// Older ones have strings of bytes, and would prove what is false of other text.
const OLDEST: [u32; 3] = [4, 8, 12];

#[derive(Debug)]
pub struct Process {
    child: Child,
    requests: Sender<String>,
    replies: Receiver<String>,
}

impl Process {
    fn start(program: &PathBuf) -> io::Result<Process> {
        let mut command = Command::new(program);
        command.args(["-in", "-smt2", &format!("-memory:{MAX_MEGABYTES}")]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((requests, inbox), (outbox, replies)) = (channel::<String>(), channel());
        let process = Process { child, requests, replies };
        // A write can block as well as a read, so both are left to a thread that the kill releases.
        std::thread::Builder::new().name("z3".to_owned()).spawn(move || -> Option<()> {
            let mut lines = BufReader::new(output).lines();
            for request in inbox {
                input.write_all(format!("{request}\n(echo \"{END}\")\n").as_bytes()).ok()?;
                let mut reply = String::new();
                loop {
                    let line = lines.next()?.ok()?;
                    if line == END {
                        break;
                    }
                    reply.extend([&line, "\n"]);
                }
                outbox.send(reply).ok()?;
            }
            None
        })?;
        Ok(process)
    }

    /// Nothing if the solver died, took too long or was cancelled; the process is then of no more use.
    pub fn ask(&self, request: String, wait: Duration, cancel: &Cancel) -> Option<Vec<Sexp>> {
        self.requests.send(request).ok()?;
        let asked = Instant::now();
        loop {
            match self.replies.recv_timeout(GLANCE) {
                Err(RecvTimeoutError::Timeout) if asked.elapsed() < wait && !cancel.is_set() => {}
                reply => return Sexp::parse(&reply.ok()?),
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the child has gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The processes that are idle.
#[derive(Debug)]
pub struct Pool {
    program: PathBuf,
    idle: Mutex<Vec<Process>>,
    pub version: String,
    pub cancel: Cancel,
}

impl Pool {
    pub fn open(program: PathBuf) -> io::Result<Pool> {
        let (process, cancel) = (Process::start(&program)?, Cancel::default());
        let reply = process.ask("(get-info :version)".to_owned(), START_WAIT, &cancel).unwrap_or_default();
        let Some((":version", [Sexp::Text(version)])) = reply.first().and_then(Sexp::call) else {
            return Err(io::Error::other("it does not answer as Z3 does"));
        };
        if version.split(['.', ' ']).map_while(|part| part.parse::<u32>().ok()).lt(OLDEST) {
            let [major, minor, patch] = OLDEST;
            return Err(io::Error::other(format!(
                "it is Z3 {version}, and proofs need {major}.{minor}.{patch} or later"
            )));
        }
        Ok(Pool { program, idle: Mutex::new(vec![process]), version: version.clone(), cancel })
    }

    pub fn take(&self) -> Option<Process> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.or_else(|| Process::start(&self.program).ok())
    }

    pub fn give_back(&self, process: Process) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(process);
    }
}
