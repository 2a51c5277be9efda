//! Programs full of effects. Each call carries a tag that no other has, and all that its fiber has been told so far.

use fastrand::Rng;
use llmol::{Call, Effect, Failure, Json, Provider, Signature};
use serde_json::{Value, json};

/// Declares the methods. The simulated world answers them.
pub struct Bank;

/// The method that needs approval.
pub const GUARDED: &str = "bank.wire";

impl Provider for Bank {
    fn namespace(&self) -> &str {
        "bank"
    }

    fn methods(&self) -> Vec<Signature> {
        let method = |name| Signature::new(&format!("{name}(tag: string, seen: string) -> string"), "A call.");
        let [read, pay, wire] = ["bank.read", "bank.pay", GUARDED].map(|name| method(name).expect("it is well formed"));
        vec![read.effect(Effect::Read), pay, wire]
    }

    async fn call(&self, _: &Call) -> Result<Json, Failure> {
        Err(Failure::new("InternalError", "the simulator answers every call itself"))
    }
}

pub fn generate(rng: &mut Rng) -> String {
    let (mut lines, defs) = (vec![json!({"op": "use", "provider": "bank"})], rng.usize(2..5));
    for def in 0..defs {
        let mut body = vec![json!({"op": "let", "name": "seen", "value": "", "mut": true})];
        (0..rng.usize(2..6)).for_each(|at| body.extend(step(rng, at, def)));
        body.push(json!({"op": "return", "value": "${slice(sha256(seen), 0, 8)}"}));
        let hint = json!({"intent": "Some steps."});
        lines.push(json!({"op": "def", "name": format!("f{def}"), "params": ["path"], "@hint": hint, "body": body}));
    }
    let main = format!("local.f{}", defs - 1);
    lines.push(json!({"op": "call", "target": main, "args": {"path": ""}, "bind": "all", "unwrap": true}));
    lines.push(json!({"op": "return", "value": "$all"}));
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Step `at` of a def that may call the first `callees` defs.
fn step(rng: &mut Rng, at: usize, callees: usize) -> Vec<Value> {
    let call = |target: &str, args| json!({"op": "call", "target": target, "args": args});
    let tag = |part: &str| format!("${{path}}/{at}{part}");
    let bank = json!({"tag": tag(""), "seen": "$seen"});
    let mut callee = || format!("local.f{}", rng.usize(..callees.max(1)));
    let (first, second, mut lines) = (callee(), callee(), Vec::new());
    let bound = |name: &str, mut line: Value| {
        (line["bind"], line["unwrap"]) = (format!("{name}{at}").into(), true.into());
        line
    };
    let mut line = match rng.u8(..if callees == 0 { 10 } else { 18 }) {
        0 | 1 => call("bank.read", bank),
        kind @ 2..=5 => {
            let mut write = call(if kind == 5 { GUARDED } else { "bank.pay" }, bank);
            (write["idempotent"], write["retry"]) = (rng.bool().into(), json!({"attempts": rng.u8(1..4)}));
            write
        }
        6 => call("flow.sleep", json!({"ms": rng.u32(..400)})),
        7 if rng.bool() => call("core.random", json!({})),
        7 => call("flow.throttle", json!({"key": "k", "per_second": 5})),
        8 => call("core.checkpoint", json!({"stop": rng.u8(..3) == 0})),
        9 => call("events.wait", json!({"name": tag(""), "shape": "bool"})),
        10 | 11 => {
            let items = ["a", "b", "c"].map(tag);
            call("flow.map", json!({"items": items, "fn": first, "concurrency": rng.u8(1..4), "settle": rng.bool()}))
        }
        12..=14 => {
            for (name, callee) in [("a", first), ("b", second)] {
                lines.push(bound(name, call("task.spawn", json!({"fn": callee, "args": {"path": tag(name)}}))));
            }
            let tokens = ["a", "b"].map(|name| format!("${name}{at}"));
            call(if rng.bool() { "task.race" } else { "task.gather" }, json!({"tokens": tokens}))
        }
        15 => {
            let branch = |name, callee: String| [bound(name, call(&callee, json!({"path": tag(name)})))];
            lines.push(json!({"op": "parallel", "branches": [branch("a", first), branch("b", second)]}));
            call("core.concat", json!({"items": [format!("$a{at}"), format!("$b{at}")]}))
        }
        _ => {
            let mut timed = call(&first, json!({"path": tag("")}));
            timed["timeout_ms"] = rng.u32(1..1500).into();
            timed
        }
    };
    let told = if rng.u8(..6) == 0 {
        line = bound("r", line);
        format!("r{at}")
    } else {
        line["bind"] = format!("r{at}").into();
        format!("r{at}.IsSuccess ? r{at}.Value : r{at}.Error.Kind")
    };
    lines.extend([line, json!({"op": "let", "name": "seen", "value": format!("${{seen}} ${{{told}}}")})]);
    lines.extend(rng.bool().then(|| call("core.print", json!({"value": tag(" ${seen}")}))));
    lines
}
