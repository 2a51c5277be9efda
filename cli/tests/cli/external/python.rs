//! The real CPython.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use super::{Bench, call, eventually, expect_gone, with};

/// Starts a process of its own, notes both ids and hangs.
const HANG: &str = "import os, subprocess, time
other = subprocess.Popen(['sleep', '600'])
with open('ids.tmp', 'w') as f: f.write(f'{os.getpid()} {other.pid}')
os.rename('ids.tmp', 'ids')
time.sleep(600)";

fn eval(code: &str) -> Value {
    call("python.eval", json!({"code": code}))
}

fn exec(code: &str) -> Value {
    call("python.exec", json!({"code": code}))
}

#[test]
fn values_cross_exactly() {
    let bench = Bench::new("python");
    fs::write(bench.path("mine.py"), "async def twice(n, by=2): return n * by").unwrap();
    fs::write(bench.path("json.py"), "raise SystemExit('this is not the json of the library')").unwrap();
    let vars = json!({"n": "BIG", "x": 2.0, "s": "é😀\n"});
    bench.expect([
        (
            call("python.eval", json!({"code": "{'z': (n, x), 'a': [s for _ in 'a']}", "vars": vars})),
            r#"{"z":[BIG,2.0],"a":["é😀\n"]}"#,
        ),
        (eval(" 10**5000"), &format!("1{}", "0".repeat(5000))),
        (exec("def f(): return kept\nkept = 4\nresult = f()"), "4"),
        (exec("result = 'kept' in globals()"), "false"),
        (exec("left_open = open('note', 'w')\ndef f(): pass\nleft_open.write('flushed')"), "null"),
        (call("python.call", json!({"module": "os", "function": "path.join", "args": ["a", "b"]})), r#""a/b""#),
        (call("python.call", json!({"module": "mine", "function": "twice", "args": [7], "kwargs": {"by": 3}})), "21"),
        (call("python.eval", json!({"code": "len(s)", "vars": {"s": "${repeat('x', 1000000)}"}})), "1000000"),
    ]);
    assert_eq!(fs::read_to_string(bench.path("note")).unwrap(), "flushed");
}

#[test]
fn whatever_goes_wrong_is_a_typed_failure() {
    let errors = Bench::new("python").expect([
        (exec("print('so far')\n1 / 0"), "PythonError: ZeroDivisionError: division by zero"),
        (eval("x = 1"), "PythonError: SyntaxError"),
        (eval("{1}"), "PythonError: holds a set"),
        (eval("float('nan')"), "PythonError: ValueError"),
        (eval("chr(0xD800)"), "PythonError: UnicodeEncodeError"),
        (eval("input()"), "PythonError: EOFError"),
        (exec("raise SystemExit(3)"), "PythonError: SystemExit: 3"),
        (exec("import os\nos._exit(3)"), "InDoubt: ended without an answer (exit status: 3)"),
        (call("python.call", json!({"module": "no_such", "function": "f"})), "PythonError: ModuleNotFoundError"),
    ]);
    let traceback = "Traceback (most recent call last):\n  File \"<code>\", line 2, in <module>\n";
    assert!(errors[0]["Data"]["traceback"].as_str().unwrap().starts_with(traceback), "{}", errors[0]);
    assert_eq!([&errors[0]["Data"]["type"], &errors[0]["Data"]["output"]], ["ZeroDivisionError", "so far"]);
}

#[test]
fn its_printing_stays_out_of_ours() {
    let noisy =
        "import os, sys\nprint('noise' * 99999)\nprint('noise', file=sys.stderr)\nos.system('echo noise; sleep 600 &')";
    let ran = Bench::new("python").run(&[exec(noisy)]);
    assert_eq!((ran.exit, &*ran.stderr), (0, ""));
    assert!(!ran.stdout.contains("noise"));
}

#[test]
fn secrets_are_withheld() {
    let bench = Bench::new("python").flags(&["--secret", "TOKEN@example.com"]).env("TOKEN", "hunter-22");
    let names = "[name in __import__('os').environ for name in ['TOKEN', 'LLMOL_LLM_API_KEY', 'PLAIN']]";
    bench.env("LLMOL_LLM_API_KEY", "sk-123456").env("PLAIN", "1").expect([(eval(names), "[false,false,true]")]);
}

#[test]
fn a_timeout_kills_it_and_what_it_started() {
    let bench = Bench::new("python");
    // On a busy machine the time may run out before there is anything to see.
    let mut timeout_ms = 250;
    while !bench.path("ids").exists() {
        timeout_ms *= 2;
        bench.expect([(with(exec(HANG), json!({"timeout_ms": timeout_ms})), "InDoubt: Timeout")]);
    }
    expect_gone(&bench.path("ids"));
}

#[test]
fn cancelling_its_fiber_kills_it() {
    expect_cancelled(&Bench::new("python"));
    expect_cancelled(&Bench::new("python").flags(&["--no-job"]));
}

fn expect_cancelled(bench: &Bench) {
    let wait = exec("import os, time\nwhile not os.path.exists('ids'): time.sleep(0.01)\nraise ValueError");
    let ran = bench.run(&[json!({"op": "parallel", "branches": [[exec(HANG)], [wait]]})]);
    assert_eq!(ran.last()["error"]["Data"]["type"], "ValueError");
    expect_gone(&bench.path("ids"));

    let def = json!({"op": "def", "name": "slow", "@hint": {"intent": "Hangs."}, "body": [exec(HANG)]});
    let ran = bench.run(&[def, with(call("local.slow", json!({})), json!({"timeout_ms": 100}))]);
    assert_eq!(ran.last()["error"]["Kind"], "InDoubt");
}

#[test]
fn the_end_of_the_runs_time_kills_it_too() {
    let bench = Bench::new("python");
    for seconds in (0..).map(|attempt| (1 << attempt).to_string()).take_while(|_| !bench.path("ids").exists()) {
        let host = bench.command(&["run", "-", "--timeout", &seconds]).spawn().unwrap();
        assert_eq!(crate::finish(host, bench.program(&[exec(HANG)])).exit, 7);
    }
    expect_gone(&bench.path("ids"));
}

#[test]
fn it_does_not_outlive_a_host_that_is_killed() {
    let bench = Bench::new("python");
    let mut host = bench.command(&["run", "-"]).env("TMPDIR", bench.path("")).spawn().unwrap();
    host.stdin.take().unwrap().write_all(bench.program(&[exec(HANG)]).as_bytes()).unwrap();
    eventually(|| bench.path("ids").exists().then_some(()));
    host.kill().unwrap();
    host.wait().unwrap();
    expect_gone(&bench.path("ids"));
}

#[test]
fn the_load_says_what_is_missing() {
    Bench::ungranted("python").expect_refusal(
        &[eval("1")],
        6,
        "MissingGrant",
        "`--allow python`. Its code runs with your full",
    );
    for unusable in ["no-such", "false"] {
        let bench = Bench::new("python").env("LLMOL_PYTHON", unusable);
        bench.expect_refusal(&[eval("1")], 4, "UnknownProvider", "apt install");
    }
}
