//! The real .NET.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::{Bench, call, expect_gone, with};

fn invoke(assembly: &str, ty: &str, method: &str, args: Value) -> Value {
    call("csharp.invoke", json!({"assembly": assembly, "type": ty, "method": method, "args": args}))
}

fn math(method: &str, args: Value) -> Value {
    invoke("System.Runtime", "System.Math", method, args)
}

fn guest(method: &str, args: Value) -> Value {
    invoke("bin/Guest.dll", "Shop.Guest", method, args)
}

/// Builds `Guest.dll` as a user would, from a project.
fn build_guest(folder: &Path) {
    let project = r#"<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
        <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework></PropertyGroup></Project>"#;
    let sources = folder.join("sources");
    fs::create_dir(&sources).unwrap();
    fs::write(sources.join("Guest.csproj"), project).unwrap();
    fs::write(sources.join("Guest.cs"), include_str!("Guest.cs")).unwrap();
    let mut dotnet = Command::new(env::var_os("LLMOL_DOTNET").unwrap_or("dotnet".into()));
    dotnet.args(["build", "--disable-build-servers", "--source", ".", "-p:NuGetAudit=false", "--output", "../bin"]);
    dotnet.env("DOTNET_CLI_TELEMETRY_OPTOUT", "1").env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1");
    dotnet.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false").env("DOTNET_CLI_HOME", folder).current_dir(sources);
    let built = dotnet.output().expect("no `dotnet`: run `. scripts/setup/dotnet.sh` first");
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stdout));
}

#[test]
fn methods_of_the_framework_and_of_an_assembly() {
    let bench = Bench::new("csharp").env("LLMOL_LLM_API_KEY", "sk-123456");
    build_guest(bench.folder.path());
    let lines = json!([{"name": "é", "count": 3, "size": "Large"}, {"name": "b", "count": 1, "size": "Small"}]);
    let errors = bench.expect([
        (guest("Fail", json!([])), "CSharpError: System.InvalidOperationException: out of stock"),
        (math("Abs", json!([-128])), "128"),
        (math("Max", json!([1, 9_007_199_254_740_993_i64])), "9007199254740993"),
        (math("Sqrt", json!([4])), "2.0"),
        (math("Sqrt", json!([-1])), "CSharpError: NaN, which is not JSON"),
        (math("Sqrt", json!(["4"])), "CSharpError: cannot take these arguments"),
        (math("Sqr", json!([4])), "CSharpError: has no public, non-generic method Sqr"),
        (
            invoke("System.Runtime", "System.Environment", "GetEnvironmentVariable", json!(["LLMOL_LLM_API_KEY"])),
            "null",
        ),
        (invoke("None.dll", "T", "M", Value::Null), "CSharpError: FileNotFoundException"),
        (guest("Same", json!(["BIG"])), "BIG"),
        (guest("Largest", json!({"times": 2, "lines": lines})), r#"{"Name":"é","Count":6,"Size":"Large"}"#),
        (guest("Largest", json!([lines])), r#"{"Name":"é","Count":3,"Size":"Large"}"#),
        (guest("Noisy", Value::Null), "null"),
    ]);
    assert!(errors[0]["Data"]["traceback"].as_str().unwrap().contains("at Shop.Guest.Fail()"));

    let mut timeout_ms = 250;
    while fs::read(bench.path("ids")).unwrap_or_default().is_empty() {
        timeout_ms *= 2;
        bench.expect([(with(guest("Hang", json!([])), json!({"timeout_ms": timeout_ms})), "InDoubt: Timeout")]);
    }
    expect_gone(&bench.path("ids"));
}

#[test]
fn the_load_says_what_is_missing() {
    let program = [math("Abs", json!([1]))];
    Bench::ungranted("csharp").expect_refusal(&program, 6, "MissingGrant", "--allow csharp");
    Bench::new("csharp").config("csharp.command = 'no-such'").expect_refusal(
        &program,
        4,
        "UnknownProvider",
        "Install the .NET SDK",
    );
}
