//! `llmol mcp` and `llmol serve`.

mod clients;
mod http;
mod protocol;
mod tools;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{command, folder_with};

const HOLED: &str = r#"{"op":"def","name":"more","params":[{"name":"n","@type":"int"}],"@hint":{"intent":"Exceed."},
  "@post":"result > n","body":"?more"}
{"op":"return","value":"${local.more(1)}"}
"#;

/// A server that works in `root/` of a folder of its own, and is killed when it is dropped.
pub struct Server {
    child: Child,
    output: BufReader<ChildStdout>,
    folder: TempDir,
    requests: u64,
    notifications: Vec<Value>,
}

fn home() -> TempDir {
    folder_with(&[("root/p.jsonl", HOLED), ("root/notes.txt", "private"), ("outside.jsonl", HOLED)])
}

fn in_home<'c>(command: &'c mut Command, home: &TempDir) -> &'c mut Command {
    command.current_dir(home.path().join("root")).env("XDG_STATE_HOME", home.path()).env_remove("LLMOL_SERVE_TOKEN")
}

impl Server {
    fn spawn(folder: TempDir, args: &[&str], allow_run: &str) -> Server {
        Server::spawn_with(folder, args, &[("LLMOL_MCP_ALLOW_RUN", allow_run)])
    }

    fn spawn_with(folder: TempDir, args: &[&str], env: &[(&str, &str)]) -> Server {
        Server::around(in_home(&mut command(args), &folder).envs(env.iter().copied()).spawn().unwrap(), folder)
    }

    /// One that works in a folder of the caller's.
    pub fn of(mut command: Command) -> Server {
        Server::around(command.spawn().unwrap(), home()).initialized()
    }

    fn around(mut child: Child, folder: TempDir) -> Server {
        Server {
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
            folder,
            requests: 0,
            notifications: Vec::new(),
        }
    }

    fn start(flags: &[&str]) -> Server {
        Server::spawn(home(), &[&["mcp"], flags].concat(), "1").initialized()
    }

    fn initialized(mut self) -> Server {
        assert_eq!(self.request("initialize", hello())["result"]["serverInfo"]["name"], "llmol");
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self
    }

    fn send(&mut self, line: impl ToString) {
        self.child.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|why| panic!("{why}: {line}"))
    }

    /// `params` is JSON, or its text.
    fn begin(&mut self, method: &str, params: impl std::fmt::Display) {
        self.requests += 1;
        self.send(format!(r#"{{"jsonrpc":"2.0","id":{},"method":"{method}","params":{params}}}"#, self.requests));
    }

    fn request(&mut self, method: &str, params: impl std::fmt::Display) -> Value {
        self.begin(method, params);
        loop {
            let message = self.receive();
            assert_eq!(message["jsonrpc"], "2.0");
            if message["id"] == self.requests {
                return message;
            }
            self.notifications.push(message);
        }
    }

    /// Whether it is an error, and its text.
    fn call_for_text(&mut self, tool: &str, arguments: impl std::fmt::Display) -> (bool, String) {
        let answer = self.request("tools/call", format!(r#"{{"name":"llmol_{tool}","arguments":{arguments}}}"#));
        let text = answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"));
        (answer["result"]["isError"] == true, text.to_owned())
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let (is_error, text) = self.call_for_text(tool, arguments);
        assert!(!is_error, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let (is_error, text) = self.call_for_text(tool, arguments);
        let result: Value = serde_json::from_str(&text).unwrap();
        assert!(is_error && result["diagnostics"][0]["code"] == code, "{text}");
        result
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn hello() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}})
}

fn program(statements: &[Value]) -> Value {
    json!({"source": String::from_iter(statements.iter().map(|statement| format!("{statement}\n")))})
}
