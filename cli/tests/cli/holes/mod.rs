//! Checking holes out and filling them.

mod describing;
mod judging;
mod sharing;

use std::fs;

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Ran, command, finish, folder_with};

const FILE: &str = "p.jsonl";

struct Project(TempDir);

impl Project {
    fn new(text: &str) -> Project {
        Project(folder_with(&[(FILE, text)]))
    }

    fn of(statements: &[Value]) -> Project {
        Project::new(&String::from_iter(statements.iter().map(|statement| format!("{statement}\n"))))
    }

    fn text(&self) -> String {
        fs::read_to_string(self.0.path().join(FILE)).unwrap()
    }

    fn command(&self, name: &str, args: &[&str]) -> Command {
        let mut command = command(&[&[name, FILE], args].concat());
        command.current_dir(&self.0);
        command
    }

    fn llmol(&self, name: &str, args: &[&str]) -> Ran {
        self.feed(name, args, "")
    }

    fn feed(&self, name: &str, args: &[&str], stdin: impl ToString) -> Ran {
        finish(self.command(name, args).spawn().unwrap(), stdin.to_string())
    }

    #[track_caller]
    fn token(&self, hole: &str) -> String {
        let ran = self.llmol("checkout", &[hole]);
        ran.last()["token"].as_str().unwrap_or_else(|| panic!("{}", ran.stderr)).to_owned()
    }

    fn fill(&self, token: &str, fill: Value) -> Ran {
        self.feed("patch", &["-"], json!({"token": token, "fill": fill}))
    }

    /// Gives the level.
    #[track_caller]
    fn accepts(&self, token: &str, fill: Value) -> Value {
        let ran = self.fill(token, fill);
        assert_eq!(ran.exit, 0, "{}", ran.stderr);
        ran.last()["level"].clone()
    }

    #[track_caller]
    fn rejects(&self, args: &[&str], submission: Value, exit: i32, code: &str) -> Value {
        let before = self.text();
        let ran = self.feed(args[0], &[&["-"], &args[1..]].concat(), &submission);
        assert_eq!((ran.exit, &ran.last()["code"]), (exit, &json!(code)), "{submission}\n{}{}", ran.stdout, ran.stderr);
        assert!(!ran.problems().is_empty());
        assert_eq!(self.text(), before);
        ran.last()
    }

    #[track_caller]
    fn rejects_fill(&self, token: &str, fill: Value, code: &str) -> Value {
        self.rejects(&["patch"], json!({"token": token, "fill": fill}), 1, code)
    }
}

/// From an int `n` to an int, with these further fields.
fn def(name: &str, fields: Value) -> Value {
    let mut def = json!({"op": "def", "name": name, "params": [{"name": "n", "@type": "int"}], "@type": "int",
        "@hint": {"intent": "Meet the contract."}, "body": format!("?{name}")});
    def.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    def
}

fn magnitude() -> Value {
    def("magnitude", json!({"@post": ["result >= 0", "result == n || result == -n"]}))
}

fn returning(expression: &str) -> Value {
    json!([{"op": "return", "value": format!("${{{expression}}}")}])
}
