//! The library as an embedder sees it.

mod direct;
mod jobs;
mod loading;
mod methods;
mod providers;
mod reuse;
mod runs;
mod saving;
mod scripted;
mod sessions;

use llmol::{Engine, Event, Failure, Json, Outcome, Program, Source};
use serde_json::Value;

fn source(statements: &[Value]) -> Source {
    Source::new("test.jsonl", statements.iter().map(|statement| format!("{statement}\n")).collect::<String>())
}

fn load(engine: &Engine, statements: &[Value]) -> Program {
    engine.load(source(statements)).unwrap_or_else(|report| panic!("{report}"))
}

/// The outcome, and what was printed.
fn run(engine: &Engine, statements: &[Value]) -> (Outcome, Vec<String>) {
    let mut prints = Vec::new();
    let outcome = load(engine, statements).run(&Json::null(), collect_prints(&mut prints)).unwrap();
    (outcome, prints)
}

fn collect_prints(prints: &mut Vec<String>) -> impl FnMut(Event) {
    |event| {
        if let Event::Print { text } = event {
            prints.push(text);
        }
    }
}

fn print(value: &str) -> Value {
    serde_json::json!({"op": "call", "target": "core.print", "args": {"value": value}})
}

fn sleep(ms: f64) -> Value {
    serde_json::json!({"op": "call", "target": "flow.sleep", "args": {"ms": ms}})
}

#[track_caller]
fn value(outcome: Outcome) -> Value {
    let Outcome::Completed(value) = outcome else { panic!("not completed: {outcome:?}") };
    value.decode().unwrap()
}

#[track_caller]
fn failure(outcome: Outcome) -> Failure {
    let Outcome::Failed(failed) = outcome else { panic!("not failed: {outcome:?}") };
    failed.error
}
