//! Help, usage errors and the other commands that take no program.

use serde_json::Value;

use crate::llmol;

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().or(item["name"].as_str()).unwrap()).collect()
}

#[test]
fn all_that_help_lists_has_help() {
    let overview = llmol(&["help"], "").last();
    for (list, key) in [("commands", "command"), ("topics", "topic"), ("codes", "code")] {
        for name in names(&overview[list]) {
            assert_eq!(llmol(&["help", name], "").last()[key], name);
        }
    }
}

#[test]
fn help_finds_methods_namespaces_statements_and_near_misses() {
    assert_eq!(llmol(&["help", "slice"], "").last()["name"], "core.slice");
    assert!(names(&llmol(&["help", "task"], "").last()["methods"]).contains(&"task.spawn"));
    assert_eq!(llmol(&["help", "hub", "install"], "").last()["command"], "install");
    assert_eq!(llmol(&["help", "while"], "").last()["topic"], "statements");
    assert_eq!(llmol(&["help", "@pre"], "").last()["topic"], "contracts");
    let unknown = llmol(&["help", "UnkownName"], "");
    assert_eq!(unknown.verdict(), (2, "Usage".into()));
    assert!(unknown.problems()[0]["fix"].as_str().unwrap().contains("`UnknownName`"));
}

#[test]
fn the_help_flag_is_json_too() {
    assert!(names(&llmol(&["--help"], "").last()["commands"]).contains(&"run"));
    assert_eq!(llmol(&["hub", "install", "--help"], "").last()["command"], "install");
    let run = llmol(&["run", "--help"], "").last();
    let mode = run["arguments"].as_array().unwrap().iter().find(|arg| arg["name"] == "--contracts").unwrap();
    assert_eq!([&mode["takes"], &mode["default"]], ["full|unproven|none", "full"]);
    assert!(llmol(&["run", "--help", "--text"], "").stdout.contains("--max-memory <SIZE>"));
}

#[test]
fn a_usage_error_names_the_mistake_and_the_fix() {
    let mistakes: [&[&str]; 6] = [
        &[],
        &["rnu"],
        &["run"],
        &["run", "p", "--max-step", "1"],
        &["run", "p", "--tier", "jit"],
        &["run", "p", "--timeout", "soon"],
    ];
    let shown = mistakes.map(|args| {
        let ran = llmol(args, "");
        assert_eq!((ran.verdict(), &*ran.stdout), ((2, "Usage".into()), ""));
        format!("llmol {}\n{}", args.join(" "), ran.stderr)
    });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn the_spec_has_every_method_of_the_catalogue() {
    let spec = llmol(&["spec", "--text"], "").stdout;
    assert_eq!(llmol(&["spec"], "").last()["text"], spec);
    let methods = spec.split_once("# Methods").unwrap().1.lines();
    let listed =
        Vec::from_iter(methods.filter_map(|line| line.split_once('(')).flat_map(|(names, _)| names.split(' ')));
    for name in names(&llmol(&["describe"], "").last()["methods"]) {
        assert!(listed.contains(&name.split_once('.').unwrap().1), "{name}");
    }
}

#[test]
fn the_spec_stays_under_8000_tokens() {
    // Its text takes 3.5 bytes a token, by o200k_base and by cl100k_base.
    assert!(llmol(&["spec", "--text"], "").stdout.len() < 27_500);
}

#[test]
fn version_schema_and_completions() {
    for args in [["version"], ["--version"]] {
        assert_eq!(llmol(&args, "").last()["version"], env!("CARGO_PKG_VERSION"));
    }
    assert!(llmol(&["schema"], "").last()["$schema"].is_string());
    assert!(llmol(&["completions", "bash"], "").stdout.contains("--max-memory"));
}

#[test]
fn each_kind_that_a_method_fails_with_has_help() {
    let (overview, catalogue) = (llmol(&["help"], "").last(), llmol(&["describe"], "").last());
    for method in catalogue["methods"].as_array().unwrap() {
        for kind in names(&method["fails"]) {
            assert!(names(&overview["codes"]).contains(&kind), "add {kind}, of {}, to kinds.rs", method["name"]);
        }
    }
}
