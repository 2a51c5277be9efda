//! The header, both examples against the shared library, and what a careless host may pass.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::{null, null_mut};
use std::{env, fs};

use llmol_c::Status::*;
use llmol_c::*;

fn package(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn library_folder() -> PathBuf {
    llmol_manual::built_library("llmol_c").parent().unwrap().to_owned()
}

fn output(command: &mut Command) -> (i32, String) {
    let output =
        command.env("LD_LIBRARY_PATH", library_folder()).output().unwrap_or_else(|why| panic!("{command:?}: {why}"));
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn build(command: &mut Command) {
    let (exit, text) = output(command);
    assert_eq!(exit, 0, "{text}");
}

fn check_example(example: impl Fn() -> Command) {
    let run = |source: &str, order| output(example().args([source, order]));
    let source = fs::read_to_string(package("examples/refund.jsonl")).unwrap();
    let printed = "{\"event\":\"print\",\"text\":\"order 7 cost 1750\"}\n{\"refunded\":1750}\n";
    assert_eq!(run(&source, "7"), (0, printed.into()));
    assert_eq!(run(&source, "0"), (1, "NoSuchOrder: orders count from 1\n".into()));
    let (exit, text) = run(r#"{"op":"retürn"}"#, "7");
    assert!(exit == 4 && text.contains("refund.jsonl:1:") && text.contains("retürn"), "{text}");
}

#[test]
fn the_header_is_that_of_the_source() {
    let config = cbindgen::Config::from_file(package("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(package("src/lib.rs")).generate().unwrap();
    if env::var_os("LLMOL_UPDATE_HEADER").is_some() {
        bindings.write_to_file(package("include/llmol.h"));
    }
    let mut generated = Vec::new();
    bindings.write(&mut generated);
    assert!(generated == fs::read(package("include/llmol.h")).unwrap(), "run this with LLMOL_UPDATE_HEADER=1");
}

/// The address sanitizer fails it for a leak, too.
fn compile(source: &Path, folder: &Path) -> PathBuf {
    let (binary, mut cc) = (folder.join("example"), Command::new("cc"));
    cc.args(["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsanitize=address", "-o"]).arg(&binary);
    build(cc.arg(source).arg("-I").arg(package("include")).arg("-L").arg(library_folder()).arg("-lllmol_c"));
    binary
}

#[test]
fn the_c_example() {
    let folder = tempfile::tempdir().unwrap();
    let binary = compile(&package("examples/refund.c"), folder.path());
    check_example(|| Command::new(&binary));
}

#[test]
fn the_examples_of_the_manual() {
    let (pages, folder) = (llmol_manual::pages(), tempfile::tempdir().unwrap());
    let (examples, source) =
        (Vec::from_iter(pages.iter().flat_map(|page| page.examples("c"))), folder.path().join("manual.c"));
    assert!(!examples.is_empty());
    for example in examples {
        fs::write(&source, &example.text).unwrap();
        let shown = example.text.lines().filter_map(|line| Some(format!("{}\n", line.split_once("// prints: ")?.1)));
        assert_eq!(output(&mut Command::new(compile(&source, folder.path()))), (0, shown.collect()));
    }
}

#[test]
fn the_csharp_example() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["Refund.cs", "Refund.csproj"] {
        fs::copy(package("examples").join(name), folder.path().join(name)).unwrap();
    }
    let dotnet = |arguments: &[&str]| {
        let mut dotnet = Command::new(env::var_os("LLMOL_DOTNET").unwrap_or("dotnet".into()));
        dotnet.env("DOTNET_CLI_TELEMETRY_OPTOUT", "1").env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1");
        dotnet.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false").env("DOTNET_CLI_HOME", folder.path());
        dotnet.env("LC_ALL", "C.UTF-8").args(arguments).current_dir(&folder);
        dotnet
    };
    build(&mut dotnet(&[
        "build",
        "--disable-build-servers",
        "--source",
        ".",
        "-p:NuGetAudit=false",
        "--output",
        "out",
    ]));
    check_example(|| dotnet(&["out/Refund.dll"]));
}

fn last_error() -> String {
    unsafe { CStr::from_ptr(llmol_last_error()) }.to_str().unwrap().to_owned()
}

/// The run is all that is left of the engine and the program.
unsafe fn start(config: &CStr, methods: &[Method], source: &CStr) -> Box<Run> {
    let (mut engine, mut program, mut run) = (null_mut(), null_mut(), null_mut());
    unsafe {
        assert_eq!(llmol_engine_new(config.as_ptr(), null(), methods.as_ptr(), methods.len(), &mut engine), LlmolOk);
        assert_eq!(llmol_load(Some(&Box::from_raw(engine)), c"p".as_ptr(), source.as_ptr(), &mut program), LlmolOk);
        assert_eq!(llmol_start(Some(&Box::from_raw(program)), null(), &mut run), LlmolOk);
        Box::from_raw(run)
    }
}

fn proceed(run: &Run, on_event: EventFn) -> Status {
    let mut out = null_mut();
    let status = unsafe { llmol_proceed(Some(run), on_event, std::ptr::from_ref(run).cast_mut().cast(), &mut out) };
    unsafe { llmol_text_free(out) };
    status
}

#[test]
fn bad_arguments_are_refused_and_leave_null() {
    let (mut engine, mut program, mut text) = (std::ptr::dangling_mut(), null_mut(), null_mut());
    let refused = |status, why: &str| assert!(status == LlmolRefused && last_error().contains(why), "{}", last_error());
    let http = cr#"{"op":"use","provider":"http"}{"op":"call","target":"http.get","args":{"url":"$input"}}"#;
    unsafe {
        refused(llmol_engine_new(c"alow = []".as_ptr(), null(), null(), 0, &mut engine), "unknown field `alow`");
        assert!(engine.is_null());
        refused(llmol_engine_new(null(), null(), null(), 1, &mut engine), "`methods` is NULL");
        refused(llmol_engine_new(null(), null(), null(), 0, null_mut()), "`out` is NULL");
        refused(llmol_load(None, c"p".as_ptr(), c"".as_ptr(), &mut program), "`engine` is NULL");
        assert_eq!(llmol_engine_new(c"".as_ptr(), null(), null(), 0, &mut engine), LlmolOk);
        let engine = Box::from_raw(engine);
        refused(llmol_load(Some(&engine), c"p".as_ptr(), c"\xff".as_ptr(), &mut program), "`source` is not UTF-8");
        assert_eq!(llmol_load(Some(&engine), c"p".as_ptr(), http.as_ptr(), &mut program), LlmolDenied);
        assert_eq!(llmol_validate(Some(&engine), c"p".as_ptr(), c"{".as_ptr(), &mut text), LlmolInvalid);
        assert!(CStr::from_ptr(text).to_str().unwrap().starts_with(r#"[{"code":"InvalidJson""#));
        llmol_text_free(text);
    }
}

#[test]
fn an_answer_that_is_not_json_leaves_a_write_in_doubt() {
    unsafe extern "C" fn pay(_: *mut c_void, _: *const c_char, reply: *mut Reply) {
        unsafe { llmol_reply_value(reply.as_mut(), c"paid".as_ptr()) };
    }
    let (declaration, hint) = (c"t.pay() -> string".as_ptr(), c"Pays.".as_ptr());
    let method = Method { declaration, hint, effect: LLMOL_WRITE, function: Some(pay), context: null_mut() };
    let run = unsafe { start(c"", &[method], cr#"{"op":"use","provider":"t"}{"op":"call","target":"t.pay"}"#) };
    assert_eq!(proceed(&run, None), LlmolFailed);
    assert!(last_error().starts_with("InDoubt") && last_error().contains("`value` is not JSON"), "{}", last_error());
}

#[test]
fn a_run_that_proceeds_can_only_be_cancelled() {
    unsafe extern "C" fn meddle(run: *mut c_void, _: *const c_char) {
        let run = unsafe { &*run.cast::<Run>() };
        if proceed(run, None) == LlmolRefused {
            llmol_cancel(Some(run));
        }
    }
    let endless = cr#"{"op":"while","cond":true,"body":[{"op":"call","target":"core.print","args":{"value":1}}]}"#;
    assert_eq!(proceed(&*unsafe { start(c"max-steps = 1000", &[], endless) }, None), LlmolLimit);
    assert_eq!(proceed(&*unsafe { start(c"max-steps = 1000", &[], endless) }, Some(meddle)), LlmolFailed);
    assert!(last_error().starts_with("Cancelled"));
}

/// A run that needs llmol's runtime panics on a thread that is inside another.
#[test]
fn a_panic_becomes_a_status() {
    let reading = cr#"{"op":"use","provider":"fs"}{"op":"call","target":"fs.exists","args":{"path":"Cargo.toml"}}"#;
    let run = unsafe { start(c"allow = ['fs.read=.']", &[], reading) };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(async { proceed(&run, None) }), LlmolPanic);
    assert!(last_error().starts_with("llmol panicked: Cannot start a runtime"), "{}", last_error());
    assert_eq!(proceed(&run, None), LlmolPanic);
}
