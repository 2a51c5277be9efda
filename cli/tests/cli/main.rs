//! The real binary, from arguments to output and exit code.

mod each;
mod encodings;
mod external;
mod from_spec;
mod holes;
mod hub;
mod jobs;
mod proving;
mod reference;
mod running;
mod server;
mod sources;
mod testing;
mod tls;

use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

const HELLO: &str = r#"{"op":"call","target":"core.print","args":{"value":"hello"}}
{"op":"return","value":42}
"#;

const STUCK_Z3: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/stuck_z3.sh");

struct Ran {
    exit: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn lines(&self) -> Vec<Value> {
        objects(&self.stdout)
    }

    fn last(&self) -> Value {
        self.lines().pop().unwrap_or_else(|| panic!("no output: {}", self.stderr))
    }

    fn problems(&self) -> Vec<Value> {
        objects(&self.stderr)
    }

    /// The exit code, and the code of each line of standard error.
    fn verdict(&self) -> (i32, String) {
        let codes: Vec<_> =
            self.problems().iter().map(|problem| problem["code"].as_str().unwrap().to_owned()).collect();
        (self.exit, codes.join(" "))
    }
}

fn objects(text: &str) -> Vec<Value> {
    let object = |line| serde_json::from_str(line).ok().filter(Value::is_object);
    text.lines().map(|line| object(line).unwrap_or_else(|| panic!("not a JSON object: {line}"))).collect()
}

fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_llmol"));
    command.args(args).env_remove("LLMOL_FORMAT").env("NO_COLOR", "1");
    command.env("XDG_STATE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn finish(mut child: Child, stdin: impl AsRef<[u8]>) -> Ran {
    // A command that has no use for its input may be gone already.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { exit: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn llmol(args: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
    finish(command(args).spawn().unwrap(), stdin)
}

fn llmol_in(folder: &Path, args: &[&str]) -> Ran {
    finish(command(args).current_dir(folder).spawn().unwrap(), "")
}

/// UTF-16 with a byte-order mark and CRLF.
fn as_powershell_saves(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}
