//! What programs may use up. Cost is measured in steps, which count copying too, and never in time.

mod bad_input;
mod linearity;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod native;

use llmol::{Engine, Json, Limits, Outcome, Source};
use serde_json::{Value, json};

/// The outcome of these statements, and the steps that they took.
fn run(statements: &[Value], input: &str, limits: Limits) -> (Outcome, u64) {
    let text: String = statements.iter().map(|statement| format!("{statement}\n")).collect();
    let engine = Engine::builder().limits(limits).timeout(None).build();
    let program = engine.load(Source::new("test.jsonl", &text)).unwrap_or_else(|report| panic!("{text}{report}"));
    let mut run = program.start(&Json::parse(input).unwrap()).unwrap();
    (run.proceed(|_| {}), run.steps())
}

fn code(expression: &str) -> String {
    format!("${{{expression}}}")
}

fn set(name: &str, expression: &str) -> Value {
    json!({"op": "let", "name": name, "value": code(expression)})
}

fn mutable(name: &str, expression: &str) -> Value {
    json!({"op": "let", "name": name, "value": code(expression), "mut": true})
}

fn typed(name: &str, ty: &str, expression: &str) -> Value {
    json!({"op": "let", "name": name, "@type": ty, "value": code(expression), "mut": true})
}

fn give(expression: &str) -> Value {
    json!({"op": "return", "value": code(expression)})
}

/// Runs `body` for each `i` below the input.
fn repeat(body: &[Value]) -> Value {
    json!({"op": "for", "var": "i", "in": "range(input)", "body": body})
}

fn def(name: &str, params: Value, body: &[Value]) -> Value {
    json!({"op": "def", "name": name, "params": params, "@hint": {"intent": "Part of a test."}, "body": body})
}

fn attempt(body: &[Value]) -> Value {
    json!({"op": "try", "body": body, "handler": [give("'caught'")]})
}
