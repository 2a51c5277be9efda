//! Code in other languages. Each call is a process of its own, which runs a small program of ours, the runner.
//!
//! The runner reads `{method, args}` from its standard input. It writes `{"value":…}` or
//! `{"error":{type, message, traceback}}` to the file that its last argument names, where nothing that the guest prints
//! can get mixed in.

mod csharp;
mod python;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::{Command, ExitStatus};
use std::time::Duration;
use std::{env, fs};

pub use csharp::CSharp;
pub use python::Python;
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::child::{self, Child, Printed};
use crate::{Call, Failure, Json, Need, Secrets, Unavailable};

const MAX_REPLY_BYTES: u64 = 256 << 20;

/// How long to wait for the rest of a guest's printing, which a daemon that it has left behind may hold open.
const LAST_WORDS: Duration = Duration::from_millis(100);

/// The `[python]` or `[csharp]` table of a config.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuestConfig {
    /// The interpreter, or `dotnet`: a name in `PATH`, or a path.
    pub command: Option<PathBuf>,
}

struct Language {
    namespace: &'static str,
    /// The kind of its failures.
    kind: &'static str,
    command: &'static str,
    /// Names another command.
    variable: &'static str,
    how_to_install: &'static str,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Value(Json),
    Error { r#type: String, message: String, traceback: String },
}

impl Language {
    fn need(&self) -> Need {
        Need::new(self.namespace).note("Its code runs with your full rights: no other grant confines it.")
    }

    fn find(&self, config: &GuestConfig, folder: &Path) -> Result<PathBuf, Unavailable> {
        let (command, folder) = match (&config.command, env::var_os(self.variable).filter(|name| !name.is_empty())) {
            (Some(command), _) => (command.clone(), folder),
            (None, name) => (name.map_or(self.command.into(), PathBuf::from), Path::new("")),
        };
        child::find(&command, folder).ok_or_else(|| self.missing(&format!("`{}` was not found", command.display())))
    }

    fn missing(&self, why: &str) -> Unavailable {
        let Language { namespace, variable, how_to_install, .. } = self;
        Unavailable::new(
            format!("The provider `{namespace}` cannot run: {why}."),
            format!("{how_to_install} If it is not in PATH, name it in {variable}."),
        )
    }

    /// Of a command that prepares or checks the language.
    fn output_of(&self, command: &mut Command) -> Result<String, Unavailable> {
        let name = command.get_program().display().to_string();
        let ran = command.output().map_err(|why| self.missing(&format!("`{name}` did not start: {why}")))?;
        let [output, errors] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let failed = || self.missing(&format!("`{name}` failed: {}", format!("{output} {errors}").trim()));
        if ran.status.success() { Ok(output) } else { Err(failed()) }
    }

    fn failure(&self, message: impl Into<String>) -> Failure {
        Failure::new(self.kind, message)
    }

    fn not_ready(&self, Unavailable { message, fix }: Unavailable) -> Failure {
        self.failure(format!("{message} {fix}"))
    }

    async fn run(&self, mut runner: Command, call: &Call, secrets: &Secrets) -> Result<Json, Failure> {
        let request = Json::object([("method", json!(call.method()).into()), ("args", call.args()?)]);
        let not_started = |why: io::Error| self.failure(format!("{} could not be started: {why}", self.namespace));
        let reply_file = tempfile::Builder::new().prefix("llmol-").tempfile().map_err(not_started)?.into_temp_path();
        runner.arg(&reply_file);
        let printed = Printed::default();
        let ending = tokio::select! {
            ending = converse(Child::spawn(runner).map_err(not_started)?, &request, &printed) => ending,
            () = call.abandoned() => {
                return Err(call.interrupted(Failure::new("Cancelled", format!("{} was killed", call.target()))));
            }
        };

        let output = printed.last_lines(secrets);
        match read_reply(&reply_file) {
            Ok(Some(Reply::Value(value))) => Ok(value),
            Ok(Some(Reply::Error { r#type, message, traceback })) => Err(self
                .failure(format!("{type}: {message}"))
                .with_data(json!({"type": r#type, "traceback": traceback, "output": output}))),
            Ok(None) => {
                let ending = ending.map_or_else(|why| why.to_string(), |status| status.to_string());
                let message = format!("{} ended without an answer ({ending}). {output}", self.namespace);
                Err(call.interrupted(self.failure(message.trim_end()).with_data(json!({"output": output}))))
            }
            Err(why) => Err(self.failure(format!("the answer of {} cannot be used: {why}", call.target()))),
        }
    }
}

async fn converse(mut child: Child, request: &Json, printed: &Printed) -> io::Result<ExitStatus> {
    let (mut stdin, stdout, stderr) = child.streams();
    // A runner that does not take its request has ended, and its status says how.
    let feed = async move { stdin.write_all(request.text().as_bytes()).await };
    let mut streams = pin!(async { tokio::join!(feed, printed.collect(stdout), printed.collect(stderr)) });
    let status = tokio::select! {
        status = child.process.wait() => status,
        _ = &mut streams => return child.process.wait().await,
    };
    drop(child);
    let _ = tokio::time::timeout(LAST_WORDS, streams).await;
    status
}

fn read_reply(path: &Path) -> io::Result<Option<Reply>> {
    let mut bytes = Vec::new();
    if fs::File::open(path)?.take(MAX_REPLY_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_REPLY_BYTES {
        return Err(io::Error::other(format!("it is over {} MiB; pass it in a file", MAX_REPLY_BYTES >> 20)));
    }
    match serde_json::from_slice(&bytes) {
        Err(cut_short) if cut_short.is_eof() => Ok(None),
        reply => Ok(Some(reply?)),
    }
}
