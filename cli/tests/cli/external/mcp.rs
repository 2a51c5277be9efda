//! The official servers, and one of ours for what they never do.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::model::Model;
use super::site::{Site, response};
use super::{Bench, call, eventually, expect_gone, with};
use crate::finish;

const SETUP: &str = "run `. scripts/setup/mcp-servers.sh` first";

fn official(bench: Bench, server: &str, argument: &str) -> Bench {
    let command = format!("mcp-server-{server}");
    let found = Command::new("sh").args(["-c", &format!("command -v {command}")]).output().unwrap();
    assert!(found.status.success(), "no `{command}`: {SETUP}");
    let table = format!("[mcp.{}]\ncommand = '{command}'\nargs = ['{argument}']", bench.namespace);
    bench.config(&table)
}

fn odd(bench: Bench, protocol: &str) -> Bench {
    fs::write(bench.path("server.py"), include_str!("odd_server.py")).unwrap();
    let table = format!(
        "[mcp.odd-one]\ncommand = 'python3'\nargs = ['server.py', '{protocol}']\nenv.MODE = 'test'\nsecret-env = ['OWN']"
    );
    bench.config(&table).env("OWN", "hunter-22").env("LLMOL_LLM_API_KEY", "sk-123456")
}

fn expect_everything(bench: &Bench) {
    let slow = call("all.trigger_long_running_operation", json!({"duration": 600, "steps": 1}));
    let weather = r#"{"temperature":33,"conditions":"Cloudy","humidity":82}"#;
    bench.expect([
        (call("all.echo", json!({"message": "é\n"})), r#""Echo: é\n""#),
        (with(slow, json!({"timeout_ms": 50})), "Timeout: no answer"),
        (call("all.get_sum", json!({"a": 1, "b": 2.5})), r#""The sum of 1 and 2.5 is 3.5.""#),
        (call("all.get_structured_content", json!({"location": "New York"})), weather),
        (call("all.get_resource_links", json!({"count": 99})), "ToolError: validation"),
        (
            with(
                call("all.get_tiny_image", json!({})),
                json!({"@type": "[{text: string}, {type: 'image', data: string}, int]"}),
            ),
            "ContractViolation: [2]",
        ),
    ]);
}

#[test]
fn server_everything_on_stdio() {
    expect_everything(&official(Bench::new("all"), "everything", "stdio"));
}

#[test]
fn server_everything_on_streamable_http() {
    struct Server(Child);
    impl Drop for Server {
        fn drop(&mut self) {
            self.0.kill().and_then(|()| self.0.wait()).unwrap();
        }
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut command = Command::new("mcp-server-everything");
    // It listens on every interface, and one of its tools shows its environment.
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.arg("streamableHttp").env("PORT", port.to_string()).stdout(Stdio::null()).stderr(Stdio::null());
    let server = Server(command.spawn().expect(SETUP));
    eventually(|| TcpStream::connect(("127.0.0.1", port)).ok());
    let bench = Bench::new("all").config(&format!("mcp.all.url = 'http://127.0.0.1:{port}/mcp'"));
    expect_everything(&bench);
    drop(server);
    bench.expect_refusal(&[], 4, "UnknownProvider", "Connection refused");
}

#[test]
fn server_filesystem() {
    let bench = official(Bench::new("files"), "filesystem", "granted");
    fs::create_dir(bench.path("granted")).unwrap();
    let (inside, outside) = (bench.path("granted/a.txt"), bench.path("config.toml"));
    let errors = bench.outcomes(&[
        call("files.write_file", json!({"path": inside, "content": "one two"})),
        call("files.edit_file", json!({"path": inside, "edits": [{"oldText": "two", "newText": "2"}]})),
        call("files.read_text_file", json!({"path": inside, "head": null})),
        call("files.read_text_file", json!({"path": outside})),
    ]);
    assert_eq!(errors[2].0, r#"{"content":"one 2"}"#);
    assert!(errors[3].0.starts_with("ToolError: Access denied"), "{}", errors[3].0);

    let mistakes = [
        call("files.read_text_file", json!({"paht": "a"})),
        call("files.edit_file", json!({"path": "a", "edits": [{"oldText": 1, "newText": ""}]})),
        call("files.list_directory_with_sizes", json!({"path": "a", "sortBy": "age"})),
        call("files.read_txt_file", json!({})),
    ];
    bench.expect_refusal(&mistakes, 4, "BadArguments BadArguments BadArguments UnknownMethod", "`edits[0].oldText`");

    let catalogue = finish(bench.command(&["describe"]).spawn().unwrap(), "").last();
    let class = |name: &str| {
        let method = catalogue["methods"].as_array().unwrap().iter().find(|method| method["name"] == name).unwrap();
        format!("{} {}", method["effect"].as_str().unwrap(), method["idempotent"])
    };
    let classes = ["files.read_text_file", "files.write_file", "files.edit_file"].map(class);
    assert_eq!(classes, ["read false", "write true", "write false"]);
}

#[test]
fn paged_tools_exact_ints_and_secrets_in_both_protocols() {
    for protocol in ["2025-06-18", "2026-07-28"] {
        let (bench, none) = (odd(Bench::new("odd_one"), protocol), || json!({}));
        bench.expect([
            (
                call("odd_one.echo_args_", json!({"a": u64::MAX, "b": null, "c": null})),
                r#"{"a":18446744073709551615,"b":null}"#,
            ),
            (call("odd_one.echo_args_", json!({"a": "BIG"})), "InvalidArgument: past 64 bits"),
            (call("odd_one.echo_args", none()), r#""42""#),
            (call("odd_one.big_with_text", none()), r#"{"z":BIG,"a":1}"#),
            (call("odd_one.big", none()), "ParseError: may have lost digits"),
            (call("odd_one.refuse", none()), "ToolError: not today"),
            (call("odd_one.environment", none()), r#"["[secret]",null,"test"]"#),
            (call("odd_one.cut_short", none()), r#""a�""#),
        ]);
        assert!(bench.path("saved").exists());
        expect_gone(&bench.path("ids"));
    }
}

#[test]
fn a_server_that_hangs_hears_of_it_and_one_that_dies_is_started_again() {
    let (bench, none) = (odd(Bench::new("odd_one"), "2025-06-18"), || json!({}));
    bench.expect([
        (with(call("odd_one.hang", none()), json!({"timeout_ms": 300})), "Timeout: no answer"),
        (call("odd_one.echo_args", none()), r#""42""#),
        (call("odd_one.cancelled", none()), "[1]"),
        (with(call("odd_one.crash", none()), json!({"retry": {"attempts": 3}})), "InDoubt: closed the connection"),
        (call("odd_one.crash_reading", none()), "NetworkError: closed the connection"),
        (call("odd_one.cancelled", none()), "[0]"),
    ]);
    assert_eq!(fs::read_to_string(bench.path("ids")).unwrap().lines().count(), 3);
    expect_gone(&bench.path("ids"));
}

#[test]
fn a_server_starts_only_when_used_and_is_granted_by_tool() {
    let bench = odd(Bench::ungranted("odd_one").flags(&["--allow", "odd_one.echo_args"]), "2025-06-18");
    assert_eq!(finish(bench.command(&["run", "-"]).spawn().unwrap(), crate::HELLO).exit, 0);
    assert!(!bench.path("ids").exists());
    bench.expect([(call("odd_one.echo_args", json!({})), r#""42""#)]);
    bench.expect_refusal(&[call("odd_one.crash", json!({}))], 6, "MissingGrant", "--allow odd_one.crash");
}

#[test]
fn a_server_that_cannot_start_says_why() {
    for (table, words) in [
        ("command = 'no-such'", "`no-such` was not found"),
        ("command = 'sh'\nargs = ['-c', 'echo bad setting >&2']", "it printed: bad setting"),
        ("command = 'sh'\nsecret-env = ['NOT_SET']", "NOT_SET is not set"),
        ("url = 'localhost:1'", "no http or https URL"),
        ("", "either `command`"),
    ] {
        Bench::new("s").config(&format!("[mcp.s]\n{table}")).expect_refusal(&[], 4, "UnknownProvider", words);
    }
}

#[test]
fn a_secret_header_is_sent_and_never_shown() {
    let server = Model::answering(|request| (403, Value::from(request.head.clone()).to_string()));
    let header = "headers.Authorization = {secret = 'TOKEN', prefix = 'Bearer '}";
    let bench = Bench::new("s").env("TOKEN", "hunter-22").config(&format!("[mcp.s]\nurl = '{}'\n{header}", server.url));
    bench.expect_refusal(&[], 4, "UnknownProvider", "Bearer [secret]");
    assert!(server.requests()[0].head.contains("Bearer hunter-22"));
}

#[test]
fn over_http_a_redirect_is_followed_and_a_refusal_is_not_in_doubt() {
    let site = Site::answering(|request| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let reply = |result| json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string();
        let give = |result| response(200, &["content-type: application/json"], reply(result));
        match message["method"].as_str().unwrap_or_default() {
            _ if request.target() == "/mcp" => response(307, &["location: /mcp/"], ""),
            "initialize" => {
                let info = json!({"name": "s", "version": "1"});
                give(json!({"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": info}))
            }
            "notifications/initialized" => response(202, &[], ""),
            "tools/list" => give(json!({"tools": [{"name": "pay", "inputSchema": {"properties": {"status": {}}}}]})),
            _ => response(message["params"]["arguments"]["status"].as_u64().unwrap_or(400) as u16, &[], "no"),
        }
    });
    let pay = |status| call("s.pay", json!({"status": status}));
    let errors = Bench::new("s").config(&format!("mcp.s.url = '{}/mcp'", site.url)).expect([
        (pay(413), "HttpError: 413"),
        (pay(401), "HttpError: 401"),
        (pay(503), "HttpError: 503"),
        (pay(524), "InDoubt: 524"),
    ]);
    assert_eq!(errors[0]["Data"]["status"], 413);
}
