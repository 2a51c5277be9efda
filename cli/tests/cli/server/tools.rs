//! What the tools do, and what no call can make them do.

use std::fs;

use super::*;
use crate::{HELLO, finish, llmol};

#[test]
fn a_tool_answers_as_its_command_does() {
    let mut server = Server::start(&[]);
    let refuted = HOLED.replace(r#""?more""#, r#"[{"op":"return","value":"$n"}]"#);
    for (tool, source) in
        [("validate", "{oops"), ("describe", HOLED), ("holes", HOLED), ("verify", &refuted), ("test", &refuted)]
    {
        let printed = llmol(&[tool, "-"], source).stdout.replace("<stdin>", "<source>");
        let (is_error, text) = server.call_for_text(tool, json!({"source": source}));
        assert!(!is_error && text.starts_with(printed.trim_end().strip_suffix('}').unwrap()), "{text}\n{printed}");
    }
    let ran = json!({"status": "completed", "value": 42, "events": [{"event": "print", "text": "hello"}]});
    assert_eq!(server.call("run", json!({"source": HELLO})), ran);
    assert_eq!(server.fails("run", json!({"source": HOLED}), "UnfilledHole")["status"], "invalid");
    assert_eq!(
        server.call("parse", json!({"source": HELLO}))["statements"],
        json!(llmol(&["parse", "-"], HELLO).lines())
    );
}

#[test]
fn the_language_can_be_learnt_and_written_a_line_at_a_time() {
    let mut server = Server::start(&[]);
    assert_eq!(
        server.call_for_text("help", json!({"topic": "spec"})).1,
        llmol(&["spec", "--text"], "").stdout.trim_end()
    );
    assert!(server.call_for_text("help", json!({})).1.contains("concurrency"));
    assert!(server.call_for_text("help", json!({"topic": "UnknownName"})).1.starts_with("UnknownName: "));
    assert_eq!(server.call("get_method_contract", json!({"method": "http.get"}))["effect"], "read");
    assert!(
        server.fails("get_method_contract", json!({"method": "http.gte"}), "Usage").to_string().contains("`http.get`")
    );
    let name = server.call("list_samples", json!({}))["samples"][0]["name"].take();
    let source = server.call_for_text("read_sample", json!({"name": name})).1;
    assert_eq!(server.call("validate", json!({"source": source}))["valid"], true);

    let line = r#"{"op":"return","value":"$x"}"#;
    assert_eq!(server.call("parse_line", json!({"line": line}))["statement"]["op"], "return");
    assert_eq!(server.call("parse_line", json!({"line": &line[..20]}))["diagnostics"][0]["code"], "InvalidJson");
    for (name, valid) in [("x", true), ("y", false)] {
        let source = json!({"op": "let", "name": name, "value": 1}).to_string();
        assert_eq!(server.call("parse_line", json!({"line": line, "source": source}))["valid"], valid);
    }
}

#[test]
fn an_input_keeps_its_order_and_digits() {
    let (mut server, input) = (Server::start(&[]), r#"{"z":123456789012345678901234567890,"a":1.0}"#);
    let echo = program(&[json!({"op": "return", "value": "$input"})])["source"].take();
    for given in [format!(r#""input":{input}"#), format!(r#""input_json":{}"#, json!(input))] {
        let (_, text) = server.call_for_text("run", format!(r#"{{"source":{echo},{given}}}"#));
        assert_eq!(text, format!(r#"{{"status":"completed","value":{input}}}"#));
    }
}

#[test]
fn nothing_runs_unless_the_owner_says_so() {
    let mut server = Server::spawn(home(), &["mcp"], "0").initialized();
    assert!(
        server.fails("run", json!({"source": HELLO}), "PermissionDenied").to_string().contains("LLMOL_MCP_ALLOW_RUN=1")
    );
    server.fails("resume", json!({"job": "mcp-0.job"}), "PermissionDenied");
    assert_eq!(server.call("test", json!({"source": HELLO}))["passed"], true);
}

#[test]
fn grants_limits_and_the_folder_are_the_server_s() {
    let mut server = Server::start(&[]);
    let mut reading = program(&[
        json!({"op": "use", "provider": "fs"}),
        json!({"op": "call", "target": "fs.read", "args": {"path": "notes.txt"}}),
    ]);
    assert_eq!(server.fails("run", reading.clone(), "MissingGrant")["status"], "denied");
    reading["allow"] = json!(["fs.read=."]);
    server.fails("run", reading, "Usage");
    server.fails(
        "run",
        program(&[json!({"op": "return", "value": "${len(repeat('x', 300000000))}"})]),
        "LimitExceeded",
    );

    let outside = server.folder.path().join("outside.jsonl");
    std::os::unix::fs::symlink(&outside, server.folder.path().join("root/link.jsonl")).unwrap();
    for file in ["../outside.jsonl", outside.to_str().unwrap(), "link.jsonl", "notes.txt", "-"] {
        server.fails("validate", json!({"file": file}), "PermissionDenied");
        server.fails("checkout", json!({"file": file, "hole": "more"}), "PermissionDenied");
    }
    for module in ["../outside.jsonl", "notes.txt"] {
        let using = server.call("validate", program(&[json!({"op": "use", "module": module, "as": "m"})]));
        assert!(using["valid"] == false && !using.to_string().contains("private"), "{using}");
    }
}

#[test]
fn an_agent_answers_a_wait_but_only_a_person_approves() {
    let mut server = Server::start(&["--allow", "fs.write=.", "--approve", "fs.write"]);
    let asked = server.call(
        "run",
        program(&[
            json!({"op": "use", "provider": "fs"}),
            json!({"op": "call", "target": "events.wait", "args": {"name": "text"}, "bind": "text", "unwrap": true}),
            json!({"op": "call", "target": "fs.write", "args": {"path": "out.txt", "text": "$text"}}),
        ]),
    );
    let (job, id) =
        (asked["job"].as_str().unwrap(), |result: &Value| result["waiting"][0]["id"].as_str().unwrap().to_owned());
    let pending = server.call("resume", json!({"job": job, "answers": {id(&asked): "hi"}}));
    assert_eq!(pending["waiting"][0]["reason"], "approval");
    server.fails("resume", json!({"job": job, "answers": {id(&pending): true}}), "PermissionDenied");
    server.fails("resume", json!({"job": job, "answers": {"99": true}}), "AnswerRefused");
    let foreign = server.folder.path().join("llmol/jobs/theirs.job");
    fs::copy(job, &foreign).unwrap();
    server.fails("resume", json!({"job": foreign}), "PermissionDenied");
    let out = server.folder.path().join("root/out.txt");
    assert!(!out.exists());

    assert_eq!(llmol(&["answer", job, &format!("{}=true", id(&pending))], "").exit, 0);
    assert_eq!(server.call("resume", json!({"job": job}))["status"], "completed");
    assert!(fs::read_to_string(out).unwrap() == "hi" && !fs::exists(job).unwrap());
}

#[test]
fn a_failed_job_is_mended_without_repeating_its_write() {
    let mut server = Server::start(&["--allow", "fs.write=."]);
    let ending = |value: &str| {
        program(&[
            json!({"op": "use", "provider": "fs"}),
            json!({"op": "call", "target": "fs.append", "args": {"path": "log.txt", "text": "once"}}),
            json!({"op": "return", "value": value}),
        ])
    };
    let mut mended = ending("${1 // 1}");
    mended["job"] = server.fails("run", ending("${1 // 0}"), "DivideByZero")["job"].take();
    assert_eq!(server.call("resume", mended)["value"], 1);
    assert_eq!(fs::read_to_string(server.folder.path().join("root/log.txt")).unwrap(), "once");
}

#[test]
fn another_server_s_tools_are_methods_of_a_program() {
    let folder = home();
    let config =
        "allow = ['all.get_sum']\n[mcp.all]\ncommand = 'mcp-server-everything'\n[mcp.gone]\ncommand = '/nonexistent'";
    fs::write(folder.path().join("llmol.toml"), config).unwrap();
    let mut server = Server::spawn(folder, &["mcp", "--config", "../llmol.toml"], "1").initialized();
    let providers = server.call("list_providers", json!({}))["providers"].take();
    let named = |name| providers.as_array().unwrap().iter().find(|provider| provider["name"] == name).unwrap();
    assert_eq!((&named("all")["granted"], &named("http")["granted"]), (&json!(["all.get_sum"]), &json!([])));
    assert!(named("gone")["unavailable"].is_string() && named("all")["unavailable"].is_null(), "{providers}");
    assert!(server.call_for_text("help", json!({"topic": "spec"})).1.contains("get_sum(a: number"));

    let sum =
        json!({"op": "call", "target": "all.get_sum", "args": {"a": "$n", "b": 1}, "bind": "said", "unwrap": true});
    let print = json!({"op": "call", "target": "core.print", "args": {"value": "$said"}});
    let looping = json!({"op": "for", "var": "n", "in": "range(3)", "body": [sum, print]});
    let result = server.call("run", program(&[json!({"op": "use", "provider": "all"}), looping]));
    assert_eq!(result["events"][2]["text"], "The sum of 2 and 1 is 3.");
}

#[test]
fn the_tools_and_the_commands_share_checkouts() {
    let mut server = Server::start(&["--require-proof"]);
    let token = server.call("checkout", json!({"file": "p.jsonl", "hole": "more"}))["token"].take();
    let second = finish(in_home(&mut command(&["checkout", "p.jsonl", "more"]), &server.folder).spawn().unwrap(), "");
    assert_eq!(second.verdict(), (1, "HoleTaken".into()));
    let fill = |value| json!({"file": "p.jsonl", "token": token, "fill": [{"op": "return", "value": value}]});
    server.fails("patch", fill("${n + len(sha256(str(n)))}"), "Unproved");

    let mut refinement = fill("${n + local.step()}");
    refinement["defs"] =
        json!([{"op": "def", "name": "step", "@type": "int", "@hint": {"intent": "Some."}, "@post": "result > 0"}]);
    assert_eq!(server.call("patch", refinement)["holes"], json!(["step"]));
    let token = server.call("checkout", json!({"file": "p.jsonl", "hole": "step"}))["token"].take();
    assert_eq!(server.call("checkout", json!({"file": "p.jsonl", "release": token}))["status"], "released");
    assert_eq!(server.call("checkout", json!({"file": "p.jsonl"})), json!({"checkouts": []}));
}
