//! What a strict client relies on, line by line.

use super::*;
use crate::external::{eventually, expect_gone};

#[test]
fn schemas_are_plain() {
    let tools = Server::start(&[]).request("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(tools.as_array().unwrap().len(), 16);
    for tool in tools.as_array().unwrap() {
        let schema = &tool["inputSchema"];
        assert_eq!(schema["type"], "object");
        assert!(schema["properties"].as_object().unwrap().values().all(|it| it["type"].is_string()), "{tool}");
        assert!(["$ref", "$defs", "anyOf", "oneOf", "allOf"].iter().all(|word| !schema.to_string().contains(word)));
    }
}

#[test]
fn every_resource_reads_and_the_prompt_has_all_its_parts() {
    let mut server = Server::start(&[]);
    let listed = server.request("resources/list", json!({}))["result"]["resources"].take();
    for resource in listed.as_array().unwrap() {
        let read = server.request("resources/read", json!({"uri": resource["uri"]}));
        assert!(read["result"]["contents"][0]["text"].as_str().is_some_and(|text| text.len() > 99), "{resource}");
        assert_ne!(resource["description"], "", "{resource}");
    }
    for path in ["spec", "catalogue", "help/holes", "samples/proofs/tcp"] {
        assert!(listed.to_string().contains(&format!("\"llmol://{path}\"")), "{path}");
    }
    let prompt =
        server.request("prompts/get", json!({"name": "write_llmol_program", "arguments": {"task": "Sort <$x>."}}));
    let text = prompt["result"]["messages"][0]["content"]["text"].as_str().unwrap();
    assert!(
        ["# Statements", "regex_test(", "# Patterns"].iter().all(|part| text.contains(part))
            && text.ends_with("Sort <$x>.")
    );
}

#[test]
fn a_bad_request_gets_an_error_and_the_server_stays_up() {
    let mut server = Server::spawn(home(), &["mcp"], "1");
    server.send(r#"{"jsonrpc":"2.0","id":9,"result":{}}"#);
    assert!(server.request("tools/list", json!({}))["error"].is_object());
    let mut server = server.initialized();
    let huge = format!(r#"{{"jsonrpc":"2.0","id":"big","method":"ping","params":"{}"}}"#, "x".repeat(16 << 20));
    for (line, id, code) in [
        ("{oops", json!(null), -32700),
        ("[]", json!(null), -32600),
        (r#"{"id":"a"}"#, json!("a"), -32600),
        (&"[".repeat(100_000), json!(null), -32700),
        (&huge, json!("big"), -32600),
    ] {
        server.send(format!("\r\n{line}"));
        let answer = server.receive();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{line:.40}");
    }
    for (method, params) in [
        ("no/such", json!({})),
        ("tools/call", json!({"name": "llmol_nothing"})),
        ("tools/call", json!({"name": 7})),
        ("resources/read", json!({"uri": "llmol://samples/../Cargo.toml"})),
        ("prompts/get", json!({"name": "write_llmol_program"})),
    ] {
        assert!(server.request(method, &params)["error"]["code"].is_i64(), "{method} {params}");
    }
    server.fails("validate", json!({}), "Usage");
    server.fails("validate", json!({"source": 7}), "Usage");
    assert_eq!(server.call("validate", json!({"source": "", "file": null}))["valid"], true);
    drop(server.child.stdin.take());
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn progress_rises_whatever_the_program_reports() {
    let mut server = Server::start(&[]);
    let report = json!({"op": "call", "target": "core.progress", "args": {"done": "$n", "total": 3, "label": "rows"}});
    let arguments = program(&[json!({"op": "for", "var": "n", "in": [1, 2, 2, 0], "body": [report]})]);
    server.request("tools/call", json!({"name": "llmol_run", "arguments": arguments, "_meta": {"progressToken": "t"}}));
    let reports =
        Vec::from_iter(server.notifications.iter().map(|it| &it["params"]).filter(|it| it["message"] == "rows"));
    assert_eq!(
        (reports.len(), &reports[0]["progressToken"], reports[0]["total"].as_f64()),
        (4, &json!("t"), Some(3.0))
    );
    assert!(reports.is_sorted_by(|a, b| a["progress"].as_f64() < b["progress"].as_f64()));
}

#[test]
fn a_silent_run_shows_life_and_stops_when_cancelled() {
    let mut server = Server::start(&["--max-steps", "99999999999", "--timeout", "1h"]);
    let forever = program(&[
        json!({"op": "while", "cond": true, "body": []}),
        json!({"op": "call", "target": "core.checkpoint"}),
    ]);
    let forever = forever["source"].as_str().unwrap().replace("true", "\"!input\"");
    server.begin(
        "tools/call",
        json!({"name": "llmol_run", "arguments": {"source": forever}, "_meta": {"progressToken": 1}}),
    );
    let id = server.requests;
    assert_eq!(server.receive()["method"], "notifications/progress");
    assert_eq!(server.call("validate", json!({"source": ""}))["valid"], true);
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));

    let jobs = || crate::finish(in_home(&mut command(&["jobs"]), &server.folder).spawn().unwrap(), "").stdout;
    assert!((0..3000).any(|_| jobs().contains(r#""status":"suspended""#)), "{}", jobs());
}

#[test]
fn a_cancelled_proof_stops_its_solver_and_a_cancelled_patch_writes_nothing() {
    for tool in ["llmol_verify", "llmol_patch"] {
        let mut server = Server::spawn_with(home(), &["mcp"], &[("LLMOL_Z3", crate::STUCK_Z3)]).initialized();
        let token = server.call("checkout", json!({"file": "p.jsonl", "hole": "more"}))["token"].take();
        let fill = json!([{"op": "return", "value": "${n + 1}"}]);
        let arguments = match tool {
            "llmol_patch" => json!({"file": "p.jsonl", "token": token, "fill": fill}),
            _ => json!({"source": HOLED.replace(r#""?more""#, &fill.to_string())}),
        };
        server.begin("tools/call", json!({"name": tool, "arguments": arguments}));
        let (id, folder) = (server.requests, server.folder.path().to_owned());
        let read = |name| std::fs::read_to_string(folder.join(name)).unwrap_or_default();
        let first = eventually(|| Some(read("asked")).filter(|ids| ids.ends_with('\n')));
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
        expect_gone(&folder.join("asked"));
        drop(server.child.stdin.take());
        assert!(server.child.wait().unwrap().success());
        assert_eq!([read("asked"), read("root/p.jsonl")], [first, HOLED.to_owned()]);
    }
}

#[test]
fn a_guest_does_not_get_the_servers_token() {
    let env = [("LLMOL_MCP_ALLOW_RUN", "1"), ("LLMOL_SERVE_TOKEN", "sesame")];
    let mut server = Server::spawn_with(home(), &["mcp", "--allow", "python"], &env).initialized();
    let code = "import os\nassert 'LLMOL_SERVE_TOKEN' not in os.environ";
    let check = json!({"op": "call", "target": "python.exec", "args": {"code": code}});
    assert_eq!(
        server.call("run", program(&[json!({"op": "use", "provider": "python"}), check]))["status"],
        "completed"
    );
}

#[test]
fn a_server_that_is_told_to_end_suspends_its_jobs() {
    let mut server = Server::start(&[]);
    let call = |target, args| json!({"op": "call", "target": target, "args": args});
    let napping =
        [("core.checkpoint", json!({})), ("core.progress", json!({"done": 1})), ("flow.sleep", json!({"ms": 50_000}))];
    let arguments = program(&napping.map(|(target, args)| call(target, args)));
    server.begin("tools/call", json!({"name": "llmol_run", "arguments": arguments, "_meta": {"progressToken": 1}}));
    while server.receive()["params"]["progress"] != 1.0 {}
    assert!(Command::new("sh").args(["-c", &format!("kill {}", server.child.id())]).status().unwrap().success());
    assert!(server.child.wait().unwrap().success());
    let jobs = crate::finish(in_home(&mut command(&["jobs"]), &server.folder).spawn().unwrap(), "").stdout;
    assert!(jobs.contains(r#""status":"suspended""#), "{jobs}");
}

#[test]
fn a_large_result_is_cut_and_stays_json() {
    let mut server = Server::start(&["--max-result", "4KiB"]);
    let print = json!({"op": "call", "target": "core.print", "args": {"value": "$n"}});
    let chatty = json!({"op": "for", "var": "n", "in": "range(5000)", "body": [print]});
    for (value, start) in
        [("${repeat('é\"', 9999)}", "\"é\\\"é"), ("${range(9999)}", "[0,1,2"), ("${{k: range(9999)}}", "\"{\\\"k")]
    {
        let result = server.call("run", program(&[chatty.clone(), json!({"op": "return", "value": value})]));
        assert!(result.to_string().len() <= 4096 && result["value"].to_string().starts_with(start), "{result}");
        assert_eq!([&result["status"], &result["events"][1]["text"]], ["completed", "1"]);
        assert!(result["truncated"].as_str().unwrap().contains("of 5000 items"), "{result}");
    }
    let (_, spec) = server.call_for_text("help", json!({"topic": "spec"}));
    assert!(spec.len() <= 4096 && spec.contains("[truncated"));
}
