//! The standard providers and their grants, through the command.

mod csharp;
mod files;
mod fill;
mod grants;
mod http;
mod llm;
mod mcp;
mod model;
mod python;
mod site;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Ran, command, finish};

const BIG: &str = "123456789012345678901234567890";

/// A working folder, with the flags and the environment of the runs in it.
struct Bench {
    folder: TempDir,
    namespace: &'static str,
    flags: Vec<String>,
    env: Vec<(&'static str, String)>,
}

impl Bench {
    fn ungranted(namespace: &'static str) -> Bench {
        Bench { folder: TempDir::new().unwrap(), namespace, flags: Vec::new(), env: Vec::new() }
    }

    fn new(namespace: &'static str) -> Bench {
        Bench::ungranted(namespace).flags(&["--allow", namespace])
    }

    fn flags(mut self, flags: &[&str]) -> Bench {
        self.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
        self
    }

    fn env(mut self, name: &'static str, value: impl Into<String>) -> Bench {
        self.env.push((name, value.into()));
        self
    }

    fn config(self, toml: &str) -> Bench {
        fs::write(self.path("config.toml"), toml).unwrap();
        self.flags(&["--config", "config.toml"])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = command(args);
        for name in ["ENDPOINT", "API", "MODEL", "API_KEY"] {
            command.env_remove(format!("LLMOL_LLM_{name}"));
        }
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).env("XDG_STATE_HOME", self.folder.path());
        command.args(&self.flags).envs(self.env.clone()).current_dir(&self.folder);
        command
    }

    /// The `use` line and these, where the string `"BIG"` stands for an int that `json!` cannot hold.
    fn program(&self, lines: &[Value]) -> String {
        let first = json!({"op": "use", "provider": self.namespace});
        String::from_iter([&first].into_iter().chain(lines).map(|line| format!("{line}\n"))).replace("\"BIG\"", BIG)
    }

    fn run(&self, lines: &[Value]) -> Ran {
        finish(self.command(&["run", "-"]).spawn().unwrap(), self.program(lines))
    }

    /// Makes each call in turn. Gives the text of each value, or `Kind: Message`, and each `Error` too.
    fn outcomes(&self, calls: &[Value]) -> Vec<(String, Value)> {
        let outcome = "${[r.IsSuccess ? json_stringify(r.Value) : r.Error.Kind + ': ' + r.Error.Message, r.Error]}";
        let lines = calls.iter().map(|call| {
            let show = json!({"op": "call", "target": "core.print", "args": {"value": outcome}});
            json!({"op": "for", "var": "once", "in": [1], "body": [with(call.clone(), json!({"bind": "r"})), show]})
        });
        let ran = self.run(&Vec::from_iter(lines));
        assert_eq!(ran.exit, 0, "{}", ran.stderr);
        let printed = ran.lines().into_iter().filter(|line| line["event"] == "print");
        printed.map(|line| serde_json::from_str(line["text"].as_str().unwrap()).unwrap()).collect()
    }

    /// Each call must give this value, or a failure that starts with this kind and has these words after it.
    #[track_caller]
    fn expect<'a>(&self, cases: impl IntoIterator<Item = (Value, &'a str)>) -> Vec<Value> {
        let (calls, wanted): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        let outcomes = self.outcomes(&calls);
        assert_eq!(outcomes.len(), calls.len());
        for ((call, wanted), (found, error)) in calls.iter().zip(wanted).zip(&outcomes) {
            let wanted = wanted.replace("BIG", BIG);
            let fits = match wanted.split_once(": ").filter(|_| !error.is_null()) {
                Some((kind, words)) => error["Kind"] == kind && found.contains(words),
                None => *found == wanted,
            };
            assert!(fits, "{call}\n  gave {found}\n   not {wanted}");
        }
        outcomes.into_iter().map(|(_, error)| error).collect()
    }

    /// The program must be refused at load, with these words in the first problem.
    #[track_caller]
    fn expect_refusal(&self, lines: &[Value], exit: i32, code: &str, words: &str) {
        let ran = self.run(lines);
        assert_eq!(ran.verdict(), (exit, code.into()), "{}", ran.stderr);
        assert!(ran.stderr.contains(words), "{}", ran.stderr);
    }
}

fn call(target: &str, args: Value) -> Value {
    json!({"op": "call", "target": target, "args": args})
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// Waits for what is bound to happen soon, however busy the machine.
#[track_caller]
pub fn eventually<T>(mut happened: impl FnMut() -> Option<T>) -> T {
    let found = (0..3000).find_map(|_| happened().ok_or_else(|| sleep(Duration::from_millis(20))).ok());
    found.expect("it did not happen within a minute")
}

/// `file` lists process ids. One that has ended, but that nobody has collected, counts as gone.
#[track_caller]
pub fn expect_gone(file: &Path) {
    let ids = fs::read_to_string(file).unwrap();
    assert!(!ids.trim().is_empty());
    for id in ids.split_whitespace() {
        let state = || Command::new("ps").args(["-o", "stat=", "-p", id]).output().expect("install `procps`").stdout;
        eventually(|| matches!(state().trim_ascii(), [] | [b'Z', ..]).then_some(()));
    }
}
