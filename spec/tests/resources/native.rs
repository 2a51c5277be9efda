//! The native tier keeps to the limits, and knows when to stay out of the way.

use std::sync::Arc;

use llmol_compiler::{Catalogue, Contracts, NoModules, Source};
use llmol_vm::{Failed, Json, Limit, Limits, NativeWork, Status, Tier, Vm};
use serde_json::{Value, json};

use crate::{def, give, mutable, repeat, set};

const UNLIMITED: Limits = Limits { steps: None, memory: 1 << 30, depth: 1_000_000 };

fn vm(statements: &[Value], input: u64, limits: Limits, tier: Tier) -> Vm {
    let text: String = statements.iter().map(|statement| format!("{statement}\n")).collect();
    let analysis = llmol_compiler::check(Source::new("test.jsonl", text), &Catalogue::default(), &NoModules);
    assert_eq!(analysis.diagnostics, []);
    let program = Arc::new(llmol_compiler::emit(&analysis.checked, Contracts::Full).unwrap());
    let mut vm = Vm::new(program, &json!(input).into(), limits).unwrap();
    vm.set_tier(tier);
    vm
}

fn finish(vm: &mut Vm) -> Result<Json, Failed> {
    loop {
        if let Status::Done(end) = vm.run(u64::MAX) {
            return end;
        }
        vm.outputs().for_each(drop);
    }
}

/// Runs in the default tier, expecting the interpreter's outcome and step count. Also gives that count.
#[track_caller]
fn as_interpreted(statements: &[Value], input: u64, limits: Limits) -> (Result<Json, Failed>, NativeWork, u64) {
    let [mut plain, mut auto] = [Tier::Interpreter, Tier::Auto].map(|tier| vm(statements, input, limits, tier));
    let end = finish(&mut auto);
    assert_eq!((&end, auto.steps()), (&finish(&mut plain), plain.steps()));
    assert_eq!(plain.native_work(), NativeWork::default());
    (end, auto.native_work(), auto.steps())
}

fn summing(term: &str) -> [Value; 3] {
    [mutable("total", "0"), repeat(&[set("total", &format!("total + {term}"))]), give("total")]
}

fn counting_down() -> [Value; 2] {
    [def("down", json!(["n"]), &[give("n == 0 ? 0 : 1 + local.down(n - 1)")]), give("local.down(input)")]
}

#[test]
fn a_top_level_loop_is_entered_in_mid_run_and_a_short_one_never() {
    let (end, work, steps) = as_interpreted(&summing("i % 7"), 1_400_000, UNLIMITED);
    assert_eq!(end.unwrap().text(), "4200000");
    assert!(work.compiled == 1 && work.steps > steps / 2, "{work:?}");
    assert_eq!(as_interpreted(&summing("i % 7"), 20_000, UNLIMITED).1.compiled, 0);
}

#[test]
fn an_int_that_outgrows_its_word_in_native_code_stays_exact() {
    let (end, work, _) = as_interpreted(&summing("(i < 699000 ? 1 : 9223372036854775807)"), 700_000, UNLIMITED);
    assert_eq!(end.unwrap().text(), "9223372036854776506000");
    assert!(work.misses > 0);
}

#[test]
fn limits_fall_on_the_same_step_and_frame() {
    let (end, work, _) = as_interpreted(&summing("i"), u64::MAX / 2, Limits { steps: Some(777_777), ..UNLIMITED });
    assert!(end.unwrap_err().limit == Some(Limit::Steps) && work.steps > 0);
    let (end, work, _) = as_interpreted(&counting_down(), 900_000, Limits { depth: 654_321, ..UNLIMITED });
    assert!(end.unwrap_err().limit == Some(Limit::Depth) && work.steps > 0);
}

#[test]
fn deep_recursion_fits_a_small_thread() {
    let run = || as_interpreted(&counting_down(), 900_000, UNLIMITED);
    let (end, work, _) = std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
    assert!(end.unwrap().text() == "900000" && work.steps > 0);
}

#[test]
fn another_thread_stops_a_native_loop() {
    let mut vm = vm(&[json!({"op": "while", "cond": true, "body": []})], 0, UNLIMITED, Tier::Native);
    assert!(vm.run(100_000) == Status::Paused && vm.native_work().steps > 0);
    let stopper = vm.stopper();
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(20));
        stopper.stop();
    });
    assert_eq!(finish(&mut vm).unwrap_err().limit, Some(Limit::Time));
}

#[test]
fn code_that_keeps_failing_its_guards_settles_in_the_interpreter() {
    let overflows = json!({"op": "try", "body": [set("x", "1e308 * (i + 2)")], "handler": []});
    let mut vm = vm(&[mutable("x", "0.0"), repeat(&[overflows])], 60_000, UNLIMITED, Tier::Native);
    assert_eq!(finish(&mut vm).unwrap().text(), "null");
    let work = vm.native_work();
    assert!((1..=13).contains(&work.compiled) && work.stays < 20_000, "{work:?}");
}

#[test]
fn a_def_too_small_to_repay_entering_is_left_to_the_interpreter() {
    let raises = json!({"op": "try", "body": [{"op": "raise", "kind": "Mine"}], "handler": []});
    let program = [def("twice", json!(["n"]), &[give("2 * n")]), repeat(&[raises, set("x", "local.twice(i)")])];
    let mut vm = vm(&program, 60_000, UNLIMITED, Tier::Native);
    assert!(finish(&mut vm).is_ok());
    assert!((1..20_000).contains(&vm.native_work().stays), "{:?}", vm.native_work());
}

#[test]
fn a_loop_with_a_long_body_is_compiled() {
    let body = vec![set("total", "(total + i) % 1000"); 350];
    let mut vm = vm(&[mutable("total", "0"), repeat(&body)], 90_000, UNLIMITED, Tier::Auto);
    assert!(finish(&mut vm).is_ok() && vm.native_work().steps > 0, "{:?}", vm.native_work());
}

#[cfg(target_os = "linux")]
#[test]
fn no_memory_is_both_writable_and_executable() {
    let mut vm = vm(&summing("i"), 1000, UNLIMITED, Tier::Native);
    assert!(finish(&mut vm).is_ok() && vm.native_work().compiled > 0);
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert_eq!(maps.lines().find(|mapping| mapping.contains(" rwx")), None);
}
