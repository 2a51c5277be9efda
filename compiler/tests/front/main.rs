//! Tests of the reader, the checker, the printers and the emitter. `INSTA_UPDATE=always cargo test` rewrites the snapshots.

mod bytecode;
mod diagnostics;
mod envelopes;
mod limits;
mod printers;
mod stream;
mod tree;

use llmol_compiler::{Analysis, Catalogue, Modules, Source};
use llmol_vm::methods::{Effect, Signature};

/// Each holds programs, and a line `// case: TITLE` starts one.
const TOPICS: [(&str, &str); 8] = [
    ("calls", include_str!("cases/calls.jsonl")),
    ("envelopes", include_str!("cases/envelopes.jsonl")),
    ("expressions", include_str!("cases/expressions.jsonl")),
    ("json", include_str!("cases/json.jsonl")),
    ("modules", include_str!("cases/modules.jsonl")),
    ("scope", include_str!("cases/scope.jsonl")),
    ("statements", include_str!("cases/statements.jsonl")),
    ("types", include_str!("cases/types.jsonl")),
];

const TOUR: &str = include_str!("tour.jsonl");

/// The titles and programs of a topic.
fn cases(topic: &str) -> impl Iterator<Item = (&str, &str)> {
    topic.split("// case: ").filter_map(|case| case.split_once('\n'))
}

fn all_programs() -> impl Iterator<Item = &'static str> {
    TOPICS.iter().flat_map(|(_, topic)| cases(topic)).map(|(_, program)| program).chain([TOUR])
}

/// Every program with each of many small changes: a cut, or a troublesome character put in.
fn damaged_programs() -> impl Iterator<Item = String> {
    const INSERTS: [&str; 13] = ["\"", "'", "\\", "${", "$", "}", "[", "é", "\n", "//", "?", "\r\n{", "\u{feff}"];
    all_programs().flat_map(|program| {
        program.char_indices().step_by(23).zip(INSERTS.iter().cycle()).flat_map(move |((at, c), insert)| {
            let (before, after) = program.split_at(at);
            [format!("{before}{insert}{after}"), format!("{before}{}", &after[c.len_utf8()..])]
        })
    })
}

struct Library;

impl Modules for Library {
    fn load(&self, _: &str, path: &str) -> Result<Source, String> {
        let text = match path {
            "math.jsonl" => {
                r#"{"op":"let","name":"TWO","value":2}
                {"op":"def","name":"double","params":["n"],"@hint":{"intent":"2n."},"body":[{"op":"return","value":"$n * TWO"}]}"#
            }
            "geometry.jsonl" => {
                r#"{"op":"use","module":"math.jsonl","as":"math"}
                {"op":"def","name":"area","params":["n"],"@hint":{"intent":"A."},"body":[{"op":"assert","cond":"math.double(n)"}]}"#
            }
            "cycle.jsonl" => r#"{"op":"use","module":"main.jsonl","as":"main"}"#,
            "script.jsonl" => r#"{"op":"return","value":"$input"}"#,
            "main.jsonl" => "",
            _ if path.starts_with("endless") => {
                return Ok(Source::new(path, format!(r#"{{"op":"use","module":"{path}+","as":"next"}}"#)));
            }
            _ => return Err("there is no such file".to_owned()),
        };
        Ok(Source::new(path, text))
    }
}

fn catalogue() -> Catalogue {
    let mut catalogue = Catalogue::default();
    let get = Signature::new("http.get(url: string, query?: object) -> object", "Gets.").unwrap();
    catalogue.add("http", [get.effect(Effect::Read)]);
    catalogue
}

fn source(text: &str) -> Source {
    Source::new("main.jsonl", text)
}

fn check(text: &str) -> Analysis {
    llmol_compiler::check(source(text), &catalogue(), &Library)
}
