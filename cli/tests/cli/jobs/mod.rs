//! Jobs, through the real binary and a loopback server that counts what reaches it.

mod batches;
mod crashes;
mod edits;
mod files;
mod server;
#[cfg(feature = "temporal")]
mod temporal;
mod waits;

use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::{Value, json};
use server::Server;

use crate::{Ran, command, finish};

/// A folder with a program, `p.jsonl`, whose job is `j`.
struct Desk {
    folder: tempfile::TempDir,
    server: Server,
}

impl Desk {
    fn new(statements: &[Value]) -> Desk {
        let desk = Desk { folder: tempfile::tempdir().unwrap(), server: Server::start() };
        desk.edit(statements);
        desk
    }

    fn edit(&self, statements: &[Value]) {
        let lines = String::from_iter(statements.iter().map(|statement| format!("{statement}\n")));
        self.write("p.jsonl", format!("{}\n{lines}", json!({"op": "use", "provider": "http"})));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = command(args);
        command.current_dir(self.folder.path()).env("XDG_STATE_HOME", self.path("state")).env("TOKEN", SECRET);
        if matches!(args[0], "run" | "resume") {
            command.args(["--allow", &format!("http={}", self.server.address)]);
        }
        if args[0] == "run" && !args.contains(&"--input") && !args.contains(&"--each") {
            command.args(["--input", &json!(format!("http://{}", self.server.address)).to_string()]);
        }
        command
    }

    /// `line` is split at its spaces.
    fn spawn(&self, line: &str) -> Child {
        self.command(&Vec::from_iter(line.split(' '))).spawn().unwrap()
    }

    fn llmol(&self, line: &str) -> Ran {
        finish(self.spawn(line), "")
    }

    /// Sends SIGKILL while the server keeps back its answer to `path`. Gives what had been printed.
    fn kill_at(&self, path: &str, line: &str) -> String {
        self.server.hold(path);
        let before = self.server.count(path);
        let mut child = self.spawn(line);
        self.server.wait_until(|| self.server.count(path) > before);
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        self.server.release(path);
        String::from_utf8(output.stdout).unwrap()
    }
}

const RUN: &str = "run p.jsonl --job j";
const SECRET: &str = "hunter2-9f8e7d6c5b4a";

fn call(target: &str, args: Value) -> Value {
    json!({"op": "call", "target": target, "args": args})
}

fn with(mut statement: Value, key: &str, value: impl Into<Value>) -> Value {
    statement[key] = value.into();
    statement
}

fn bind(name: &str, call: Value) -> Value {
    with(with(call, "bind", name), "unwrap", true)
}

fn get(path: &str) -> Value {
    call("http.get", json!({"url": format!("${{input}}{path}")}))
}

fn post(path: &str) -> Value {
    call("http.post", json!({"url": format!("${{input}}{path}")}))
}

fn print(text: &str) -> Value {
    call("core.print", json!({"value": text}))
}

fn wait(name: &str) -> Value {
    call("events.wait", json!({"name": name, "shape": "bool"}))
}

fn stop() -> Value {
    call("core.checkpoint", json!({"stop": true}))
}

fn def(name: &str, params: &[&str], body: &[Value]) -> Value {
    json!({"op": "def", "name": name, "params": params, "@hint": {"intent": "A step."}, "body": body})
}

fn give(value: impl Into<Value>) -> Value {
    json!({"op": "return", "value": value.into()})
}

impl Ran {
    #[track_caller]
    fn value(&self) -> Value {
        assert_eq!(self.exit, 0, "{}{}", self.stdout, self.stderr);
        self.last()["value"].take()
    }

    /// The ids of what it waits for, all of which must have this reason.
    #[track_caller]
    fn waits(&self, reason: &str) -> Vec<String> {
        assert_eq!(self.exit, 5, "{}{}", self.stdout, self.stderr);
        let waiting = self.last()["waiting"].as_array().unwrap().clone();
        assert!(waiting.iter().all(|wait| wait["reason"] == reason), "{waiting:?}");
        waiting.iter().map(|wait| wait["id"].as_str().unwrap().to_owned()).collect()
    }

    fn prints(&self) -> Vec<String> {
        self.lines().iter().filter_map(|line| Some(line["text"].as_str()?.to_owned())).collect()
    }
}
