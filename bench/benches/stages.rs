//! The cost of each stage by itself: reading, compiling, calls and snapshots.

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use llmol_compiler::{Analysis, Catalogue, Contracts, NoModules, Source};
use llmol_vm::{Json, Limits, Program, Status, Vm};

/// The allocator of the `llmol` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DEFS: u64 = 1000;
const CALLS: u64 = 10_000;
const RECORDS: u64 = 10_000;

fn check(text: &str) -> Analysis {
    let analysis = llmol_compiler::check(Source::new("bench.jsonl", text), &Catalogue::default(), &NoModules);
    assert_eq!(analysis.diagnostics, []);
    analysis
}

fn compile(text: &str) -> Arc<Program> {
    Arc::new(llmol_compiler::emit(&check(text).checked, Contracts::Full).unwrap())
}

/// Runs a new VM until it ends or waits.
fn run(program: &Arc<Program>, input: &Json) -> Vm {
    let mut vm = Vm::new(program.clone(), input, Limits::default()).unwrap();
    let status = vm.run(u64::MAX);
    assert!(matches!(status, Status::Done(Ok(_)) | Status::Waiting), "{status:?}");
    vm
}

fn long_program() -> String {
    const DEF: &str = r#"{"op":"def","name":"total_N","params":[{"name":"orders","@type":"array<{cents: int}>"}],
      "@hint":{"intent":"The cents of the large orders."},"@post":"result >= 0","body":[
      {"op":"let","name":"total","value":0,"mut":true},
      {"op":"for","var":"order","in":"filter(orders, o => o.cents > 100)","body":[
        {"op":"let","name":"total","value":"$total + order.cents"}]},
      {"op":"return","value":"$total"}]}"#;
    (0..DEFS).map(|n| DEF.replace("_N", &n.to_string()) + "\n").collect()
}

fn reading(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("reading");
    let text = long_program();
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("source", |bencher| {
        bencher.iter(|| llmol_compiler::parse(Source::new("bench", &text)).unwrap())
    });

    let rows = (0..RECORDS).map(|id| serde_json::json!({"id": id, "name": format!("user {id}"), "tags": ["a", "b"]}));
    let input = Json::encode(&rows.collect::<Vec<_>>()).unwrap();
    let program = compile(r#"{"op":"return","value":"${len(input)}"}"#);
    group.throughput(Throughput::Bytes(input.text().len() as u64));
    group.bench_function("input", |bencher| bencher.iter(|| run(&program, &input)));
}

fn compiling(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("compiling");
    let text = long_program();
    let checked = check(&text).checked;
    group.throughput(Throughput::Elements(DEFS));
    group.bench_function("read and check", |bencher| bencher.iter(|| check(&text)));
    group.bench_function("emit", |bencher| bencher.iter(|| llmol_compiler::emit(&checked, Contracts::Full).unwrap()));
}

fn calls(criterion: &mut Criterion) {
    const CALLEES: &str = r#"
{"op":"def","name":"plain","params":["n"],"@hint":{"intent":"The next int."},"body":[{"op":"return","value":"$n + 1"}]}
{"op":"def","name":"checked","params":[{"name":"n","@type":"int"}],"@type":"int","@hint":{"intent":"The next int."},
  "@pre":"n >= 0","@post":"result > n","body":[{"op":"return","value":"$n + 1"}]}
"#;
    let bodies = [
        ("built-in", r#"{"op":"assert","cond":"max(i, 1)"}"#),
        ("def", r#"{"op":"assert","cond":"local.plain(i)"}"#),
        ("def with contracts", r#"{"op":"assert","cond":"local.checked(i)"}"#),
        (
            "envelope",
            r#"{"op":"call","target":"local.plain","args":{"n":"$i"},"bind":"r"},{"op":"assert","cond":"r.IsSuccess"}"#,
        ),
        (
            "task",
            r#"{"op":"call","target":"task.spawn","args":{"fn":"local.plain","args":{"n":"$i"}},"bind":"t","unwrap":true},
               {"op":"call","target":"task.await","args":{"token":"$t"}}"#,
        ),
    ];
    let mut group = criterion.benchmark_group("calls");
    group.throughput(Throughput::Elements(CALLS));
    for (name, body) in bodies {
        let program = compile(&format!(r#"{CALLEES}{{"op":"for","var":"i","in":"range({CALLS})","body":[{body}]}}"#));
        group.bench_function(name, |bencher| bencher.iter(|| run(&program, &Json::null())));
    }
}

fn snapshots(criterion: &mut Criterion) {
    let program = compile(
        r#"{"op":"let","name":"rows","value":"${map(range(input), i => {id: i, name: 'user ' + str(i), tags: ['a']})}"}
{"op":"call","target":"core.checkpoint"}
{"op":"return","value":"$rows"}"#,
    );
    let mut vm = run(&program, &Json::encode(&RECORDS).unwrap());
    let saved = vm.snapshot();
    let mut group = criterion.benchmark_group("snapshots");
    group.throughput(Throughput::Elements(RECORDS));
    group.bench_function("save", |bencher| bencher.iter(|| vm.snapshot()));
    group.bench_function("restore", |bencher| {
        bencher.iter(|| Vm::restore(program.clone(), &saved, Limits::default()).unwrap());
    });
}

criterion_group!(stages, reading, compiling, calls, snapshots);
criterion_main!(stages);
