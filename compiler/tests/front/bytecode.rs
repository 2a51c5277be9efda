//! What the emitter makes of small programs, so that a lost optimisation is a failing test.

use std::fmt::Write;
use std::sync::Arc;

use llmol_compiler::{Contracts, emit};
use llmol_vm::code::Instruction;
use llmol_vm::{Json, Limits, Program, Status, Vm};

use crate::{cases, check};

fn compile(text: &str) -> Program {
    let analysis = check(text);
    assert_eq!(analysis.diagnostics, []);
    emit(&analysis.checked, Contracts::Full).unwrap()
}

fn run(program: Program, input: &str) -> String {
    let mut vm = Vm::new(Arc::new(program), &Json::parse(input).unwrap(), Limits::default()).unwrap();
    let Status::Done(Ok(value)) = vm.run(u64::MAX) else { panic!("it did not complete") };
    value.to_string()
}

#[test]
fn listings() {
    let mut shown = String::new();
    for (title, program) in cases(include_str!("cases/bytecode.jsonl")) {
        writeln!(shown, "=== {title}\n{program}").unwrap();
        compile(program).disassemble().iter().for_each(|function| writeln!(shown, "{function}").unwrap());
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn names_past_the_liveness_budget_are_swept_and_still_right() {
    const NAMES: usize = 1500;
    let mut text = String::new();
    for i in 0..NAMES {
        writeln!(text, r#"{{"op":"let","name":"v{i}","value":["$input"],"mut":true}}"#).unwrap();
    }
    for i in 0..NAMES {
        let change = format!(r#"{{"op":"let","name":"v{i}","value":"${{push(v{i}, len(v{}))}}"}}"#, NAMES - 1 - i);
        let replace = format!(r#"{{"op":"let","name":"v{i}","value":["$v{i}"]}}"#);
        writeln!(text, r#"{{"op":"if","cond":"input > 0","then":[{change},{replace}]}}"#).unwrap();
    }
    writeln!(text, r#"{{"op":"return","value":["$v0","$v{}"]}}"#, NAMES - 1).unwrap();
    let program = compile(&text);
    assert!(program.code().instructions.iter().any(|op| matches!(op, Instruction::Return { sweep: true, .. })));
    assert_eq!(run(program, "7"), "[[[7,1]],[[7,1]]]");
}

/// In an optimised build handlers jump to one another. One that called instead would overflow this stack.
#[test]
fn no_handler_grows_the_native_stack() {
    let body = [
        r#"{"op":"let","name":"n","value":"${(n + i * 3 - -i) % 1000 // 2 + abs(i) + len(xs) + min(i, 2) + bit_and(i, 1)}"}"#,
        r#"{"op":"let","name":"f","value":"${-sqrt(float(i) * 2.0 + 0.5) / 3 + i / 2 + floor(f) * 0 + int(f) * 0}"}"#,
        r#"{"op":"let","name":"r","value":{"a":"$i","rows":[["$i"],"$xs"],"s":"x${i}"}}"#,
        r#"{"op":"let","name":"r.a","value":"$r.rows[0][0] + xs[-1] + xs[i % 2] + ord(r.s[i % 2]) + local.id(TABLE[1])"}"#,
        r#"{"op":"let","name":"xs[i % 2]","value":"${count(xs, x => !x || x > n || f < 0.5 || r.s == 'a' || r.s < 'b' || r.s > r.s)}"}"#,
        r#"{"op":"let","name":"m[str(i % 3)]","value":"${(m[str(i % 3)] ?? '') + '' + (i > 1 ? '' : '')}"}"#,
        r#"{"op":"let","name":["n","f"],"value":"${slice([n, f, group_by(range(0, 3, i + 1), x => x)], 0, 2)}"}"#,
        r#"{"op":"match","on":"i % 2","cases":{"0":[{"op":"let","name":"r.rows[1]","value":"${push(r.rows[1], [])}"}],"_":[]}}"#,
    ];
    let start = r#"{"op":"let","name":"TABLE","value":"${range(2)}"}
        {"op":"def","name":"id","params":[{"name":"x","@type":"int"}],"@hint":{"intent":"x."},"body":[{"op":"return","value":"$TABLE[x]"}]}
        {"op":"let","name":["n","f","r","xs","m"],"value":[0,0.5,null,[1,2],{}],"mut":true}"#;
    let each = format!(r#"{{"op":"for","var":"i","in":"range(300)","body":[{}]}}"#, body.repeat(40).join(","));
    let program = compile(&format!("{start}\n{each}\n{}", r#"{"op":"return","value":"${keys(m)}"}"#));
    let small = std::thread::Builder::new().stack_size(if cfg!(debug_assertions) { 160 << 10 } else { 24 << 10 });
    assert_eq!(small.spawn(|| run(program, "null")).unwrap().join().unwrap(), r#"["0","1","2"]"#);
}
