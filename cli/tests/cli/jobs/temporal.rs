//! `worker` and `submit`, against Temporal's real server.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{Desk, SECRET, bind, call, finish, get, give, post, print, stop, wait, with};
use crate::Ran;
use crate::tls::Front;

/// Killed when it is dropped, also by a test that fails.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

struct Cluster {
    desk: Desk,
    address: String,
    _server: Process,
}

fn temporal() -> Command {
    Command::new(std::env::var_os("LLMOL_TEMPORAL").unwrap_or("temporal".into()))
}

impl Cluster {
    /// Its server finds a history long at a hundred events.
    fn new(statements: &[Value]) -> Cluster {
        let (desk, port) =
            (Desk::new(statements), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let mut server = temporal();
        server.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &port.to_string()]);
        server.args(["--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=100"]);
        let server = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let _server = Process(server.expect("no `temporal`: run `. scripts/setup/temporal.sh` first"));
        let cluster = Cluster { desk, address: format!("127.0.0.1:{port}"), _server };
        let is_up = (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            cluster.temporal("workflow count").is_some()
        });
        assert!(is_up, "the server did not start");
        cluster
    }

    /// Temporal's own command. `line` is split at its spaces.
    fn temporal(&self, line: &str) -> Option<String> {
        let output = temporal().args(line.split(' ')).args(["--address", &self.address]).output().unwrap();
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    fn spawn(&self, line: &str) -> Child {
        self.desk.spawn(&format!("{line} --address {}", self.address))
    }

    fn worker(&self, options: &str) -> Process {
        let mut worker =
            Process(self.spawn(&format!("worker --lost-after 3s --allow http={}{options}", self.desk.server.address)));
        let ready = BufReader::new(worker.0.stdout.as_mut().unwrap()).lines().next();
        assert_eq!(ready.unwrap().unwrap(), r#"{"event":"worker","queue":"llmol"}"#);
        worker
    }

    fn begin(&self, id: &str) -> Child {
        self.spawn(&format!("submit p.jsonl --id {id} --input \"http://{}\"", self.desk.server.address))
    }

    fn submit(&self, id: &str) -> Ran {
        finish(self.begin(id), "")
    }

    fn llmol(&self, line: &str) -> Ran {
        finish(self.spawn(line), "")
    }
}

#[test]
fn a_worker_is_killed_in_mid_job_and_another_finishes_it() {
    let held =
        [[bind("read", get("/read"))], [with(post("/put"), "idempotent", true)], [post("/pay")], [post("/mail")]];
    let cluster = Cluster::new(&[
        bind(
            "first",
            with(post("/first"), "args", json!({"url": "${input}/first", "json": {"z": "${pow(10, 30)}", "a": 1.0}})),
        ),
        print("halfway"),
        json!({"op": "parallel", "branches": held}),
        bind("last", post("/last")),
        print("done"),
        give(json!(["$first.body", "$read.body.path", "$last.body.path"])),
    ]);
    let (server, paths) = (&cluster.desk.server, ["/read", "/put", "/pay", "/mail"]);
    paths.iter().for_each(|path| server.hold(path));
    let (doomed, submitted) = (cluster.worker(""), cluster.begin("run"));
    server.wait_until(|| paths.iter().all(|path| server.count(path) == 1));
    let _survivor = cluster.worker("");
    drop(doomed);
    paths.iter().for_each(|path| server.release(path));

    let suspended = finish(submitted, "");
    let [pay, mail] = &suspended.waits("in_doubt")[..] else { panic!("two writes are in doubt") };
    assert_eq!(
        cluster.llmol(&format!("submit --id run --retry {pay} --fail 99")).verdict(),
        (2, "AnswerRefused".into())
    );
    let ended = cluster.llmol(&format!("submit --id run --answer {pay}=null --retry {mail}"));

    assert_eq!(
        ["/first", "/read", "/put", "/pay", "/mail", "/last"].map(|path| server.count(path)),
        [1, 2, 2, 1, 2, 1]
    );
    assert_eq!(server.keys("/put")[0], server.keys("/put")[1]);
    let local = cluster.desk.llmol("run p.jsonl --no-job");
    assert_eq!(ended.stdout.lines().last(), local.stdout.lines().last());
    assert_eq!((ended.exit, [suspended.prints(), ended.prints()].concat()), (0, local.prints()));
    assert_eq!(cluster.llmol("submit --id run").value(), local.value());
    assert_eq!(cluster.submit("run").verdict(), (8, "JobExists".into()));
}

#[test]
fn the_worker_keeps_the_grants_secrets_and_rules_and_answers_come_from_outside() {
    let secret = json!({"url": "${input}/pay", "headers": {"Authorization": {"secret": "TOKEN"}}});
    let too_late = with(with(wait("never"), "bind", "late"), "args", json!({"name": "never", "timeout_ms": 5}));
    let cluster = Cluster::new(&[
        json!({"op": "use", "module": "m.jsonl", "as": "m"}),
        bind("paid", call("http.post", secret)),
        stop(),
        too_late,
        bind("ok", wait("ok")),
        give(json!(["$ok", "${m.twice(21)}", "$late.Error.Kind", "$paid.body.auth != null"])),
    ]);
    cluster.desk.write("m.jsonl", super::def("twice", &["n"], &[give("$n * 2")]).to_string());
    let _worker = cluster
        .worker(&format!(" --approve http.post --max-steps 10000 --secret TOKEN@{}", cluster.desk.server.address));

    let approval = &cluster.submit("run").waits("approval")[0];
    assert_eq!(cluster.llmol(&format!("submit --id run --answer {approval}=1")).verdict(), (2, "AnswerRefused".into()));
    assert_eq!(cluster.desk.server.count("/pay"), 0);
    cluster.llmol(&format!("submit --id run --answer {approval}=true")).waits("checkpoint");
    let question = &cluster.llmol("submit --id run").waits("answer")[0];
    for value in ["\"unfit\"", "true"] {
        let signal = format!(r#"workflow signal -w run --name answer --input {{"id":"{question}","value":{value}}}"#);
        cluster.temporal(&signal).unwrap();
    }
    assert_eq!(cluster.llmol("submit --id run").value(), json!([true, 42, "Timeout", true]));
    let history = cluster.temporal("workflow show -w run --detailed").unwrap();
    assert!(history.contains("/pay") && !history.contains(SECRET), "{history}");

    cluster.desk.edit(&[json!({"op": "use", "provider": "fs"}), call("fs.read", json!({"path": "p.jsonl"}))]);
    assert_eq!(cluster.submit("denied").verdict(), (6, "MissingGrant".into()));
    cluster.desk.edit(&[json!({"op": "use", "provider": "nobody"})]);
    assert_eq!(cluster.submit("invalid").verdict(), (4, "UnknownProvider".into()));
    cluster.desk.edit(&[json!({"op": "while", "cond": true, "body": []})]);
    assert_eq!(cluster.submit("endless").verdict(), (7, "LimitExceeded".into()));
    assert_eq!(cluster.llmol("submit --id nothing").verdict(), (2, "Usage".into()));
}

#[test]
fn a_long_history_is_shed_and_what_is_too_large_is_refused() {
    let each = super::def("each", &["n"], &[bind("got", post("/${n}")), print("$n"), give("$got.body.path")]);
    let all = call("flow.map", json!({"items": "${range(60)}", "fn": "local.each", "concurrency": 7}));
    let cluster = Cluster::new(&[each, bind("paths", all), give("$paths")]);
    let mut worker = cluster.worker(" --allow fs.read=. --tier interpreter");
    let long = cluster.submit("long");
    assert_eq!(long.value(), json!(Vec::from_iter((0..60).map(|n| format!("/{n}")))));
    assert_eq!((cluster.desk.server.paths().len(), long.prints().len()), (60, 60));
    assert!(cluster.temporal("workflow show -w long --detailed").unwrap().contains("continuedExecutionRunId"));

    let text = "${repeat('x', 1600000)}";
    cluster.desk.write("large", format!("\"{}\"", "x".repeat(1_600_000)));
    cluster.desk.edit(&[
        json!({"op": "use", "provider": "fs"}),
        with(call("http.post", json!({"url": "${input}/large", "body": text})), "bind", "sent"),
        with(call("fs.read", json!({"path": "large"})), "bind", "read"),
        print("${sent.Error.Kind} ${read.Error.Kind}"),
        give(text),
    ]);
    let large = cluster.submit("large");
    assert_eq!((large.verdict(), large.prints()), ((1, "TooLarge".into()), vec!["TooLarge TooLarge".into()]));
    assert_eq!(cluster.desk.server.count("/large"), 0);
    assert_eq!(cluster.llmol("submit p.jsonl --input-file large").verdict(), (2, "TooLarge".into()));

    // Past the steps after which the workflow takes a break.
    cluster.desk.edit(&[
        json!({"op": "for", "var": "i", "in": "range(2000)", "body": [
        {"op": "let", "name": "text", "value": "${repeat('abcdefgh', 50000 + i)}"}]}),
        give("computed"),
    ]);
    assert_eq!(cluster.submit("busy").value(), "computed");
    assert!(cluster.temporal("workflow show -w busy --detailed").unwrap().contains("llmol.break"));

    assert!(Command::new("kill").arg(worker.0.id().to_string()).status().unwrap().success());
    assert!(worker.0.wait().unwrap().success());
}

#[test]
fn a_large_state_moves_on_in_parts_and_no_answer_is_lost_on_the_way() {
    // Hashes do not deflate.
    let ballast = json!({"op": "let", "name": "ballast", "value": "${map(range(50000), n => sha256(str(n) + input))}"});
    let ask = super::def("ask", &["n"], &[bind("said", wait("question")), give("$said")]);
    let map = |items, name| call("flow.map", json!({"items": items, "fn": name, "concurrency": 200}));
    let sum = give(json!(["${len(filter(said, it => it))}", "${ballast[-1] == sha256('49999' + input)}"]));
    let cluster = Cluster::new(&[ballast, ask, bind("said", map("${range(60)}", "local.ask")), sum]);
    let _worker = cluster.worker("");
    for (turn, id) in cluster.submit("heavy").waits("answer").iter().enumerate() {
        if turn % 8 == 0 {
            assert_eq!(cluster.llmol(&format!("submit --id heavy --detach --answer {id}=true")).exit, 0);
        } else {
            let signal = format!(r#"workflow signal -w heavy --name answer --input {{"id":"{id}","value":true}}"#);
            // The server refuses a signal while a history closes.
            assert!((0..60).any(|_| cluster.temporal(&signal).is_some()));
        }
    }
    assert_eq!(cluster.llmol("submit --id heavy").value(), json!([60, true]));
    assert!(cluster.temporal("workflow show -w heavy --detailed").unwrap().contains("llmol-keeper-"));
}

#[test]
fn large_answers_that_come_at_once_do_not_burst_the_history() {
    let size =
        super::def("size", &["n"], &[bind("text", call("fs.read", json!({"path": "page"}))), give("${len(text)}")]);
    let all = call("flow.map", json!({"items": "${range(50)}", "fn": "local.size", "concurrency": 50}));
    let cluster =
        Cluster::new(&[json!({"op": "use", "provider": "fs"}), size, bind("sizes", all), give("${sum(sizes)}")]);
    cluster.desk.write("page", "x".repeat(1_200_000));
    let _worker = cluster.worker(" --allow fs.read=.");
    assert_eq!(cluster.submit("wide").value(), 60_000_000);
}

#[test]
fn tls_is_used_whenever_it_is_asked_for_and_its_keys_stay_with_the_worker() {
    let code = "'TEMPORAL_API_KEY' in __import__('os').environ";
    let seen = bind("seen", call("python.eval", json!({"code": code})));
    let cluster = Cluster::new(&[json!({"op": "use", "provider": "python"}), seen, give("$seen")]);
    let front = Front::of(&cluster.address, true);
    let files = [("SERVER_CA_CERT", "authority.pem"), ("CLIENT_CERT", "client.pem"), ("CLIENT_KEY", "client.key")];
    let tls = files.map(|(name, file)| (format!("TEMPORAL_TLS_{name}_PATH"), front.file(file)));
    let spawn = |args: &[&str], address: &str, tls: &[(String, String)]| {
        let mut command = cluster.desk.command(args);
        command.args(["--address", address]).env("TEMPORAL_API_KEY", SECRET).envs(tls.iter().cloned()).spawn().unwrap()
    };
    let _worker = Process(spawn(&["worker", "--allow", "python"], &front.host, &tls));
    let submit = |address: &str, tls| finish(spawn(&["submit", "p.jsonl"], address, tls), "");
    assert_eq!(submit(&front.host, &tls).value(), false);

    let stranger = submit(&front.host, &tls[1..]);
    assert!(stranger.exit == 8 && stranger.stderr.contains("UnknownIssuer"), "{}", stranger.stderr);
    assert_eq!(submit(&format!("http://{}", cluster.address), &tls).verdict(), (8, "TemporalError".into()));
}
