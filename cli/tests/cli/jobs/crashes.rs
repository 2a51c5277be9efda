//! Real signals, at moments that the server chooses.

use super::*;

#[test]
fn a_write_that_is_cut_off_is_in_doubt_until_someone_decides() {
    let desk = Desk::new(&[]);
    let paid = with(post("/pay"), "bind", "r");
    desk.edit(&[post("/first"), print("paying"), paid, give("${r.IsSuccess ? r.Value.body.count : r.Error.Kind}")]);
    let decisions =
        [("--fail 2", json!("InDoubt")), (r#"--answer 2={"body":{"count":-1}}"#, json!(-1)), ("--retry 2", json!(4))];
    for (job, (decision, value)) in decisions.into_iter().enumerate() {
        assert!(desk.kill_at("/pay", &format!("run p.jsonl --job {job}")).contains("paying"));
        let resumed = desk.llmol(&format!("resume {job}"));
        assert_eq!((resumed.waits("in_doubt"), resumed.prints()), (vec!["2".into()], vec![]));
        assert!(resumed.last()["waiting"][0]["args"]["url"].as_str().unwrap().ends_with("/pay"));
        assert_eq!(desk.llmol(&format!("resume {job} {decision}")).value(), value);
    }
    let keys = desk.server.keys("/pay");
    assert!(keys[0] != keys[1] && keys[1] != keys[2] && keys[2] == keys[3], "{keys:?}");
    assert_eq!(desk.server.count("/first"), 3);
}

#[test]
fn an_idempotent_write_is_repeated_under_the_same_key() {
    let desk =
        Desk::new(&[get("/read"), with(post("/pay"), "idempotent", true), with(post("/pay"), "idempotent", true)]);
    desk.kill_at("/pay", RUN);
    desk.kill_at("/pay", "resume j --force");
    assert_eq!(desk.llmol("resume j").exit, 0);
    let keys = desk.server.keys("/pay");
    assert!(keys.len() == 4 && keys[..3].iter().all(|key| *key == keys[0]) && keys[3] != keys[0], "{keys:?}");
    assert_eq!(desk.server.count("/read"), 1);
}

#[test]
fn a_second_resume_during_a_slow_call_is_refused_and_sends_nothing() {
    let desk = Desk::new(&[stop(), post("/slow")]);
    desk.llmol(RUN).waits("checkpoint");
    desk.server.hold("/slow");
    let first = desk.spawn("resume j");
    desk.server.wait_until(|| desk.server.count("/slow") == 1);
    for line in ["resume j", "resume j --force", "resume j --retry 2"] {
        assert_eq!(desk.llmol(line).verdict(), (8, "JobBusy".into()));
    }
    assert_eq!(desk.llmol(RUN).verdict(), (8, "JobExists".into()));
    desk.server.release("/slow");
    assert_eq!((finish(first, "").exit, desk.server.count("/slow")), (0, 1));
}

#[test]
fn races_timeouts_and_cancellations_replay_as_they_happened() {
    let fetch = def("fetch", &["path"], &[bind("r", get("${path}")), give("$r.body.path")]);
    let spawn =
        |name: &str| bind(name, call("task.spawn", json!({"fn": "local.fetch", "args": {"path": format!("/{name}")}})));
    let race = |name| bind(name, call("task.race", json!({"tokens": ["$a", "$b"]})));
    let timed = with(with(call("local.fetch", json!({"path": "/late"})), "timeout_ms", 50), "bind", "late");
    let loser = with(call("task.await", json!({"token": "$a"})), "bind", "loser");
    let result = give(json!(["$winner", "$late.Error.Kind", "$loser.Error.Kind"]));
    let desk = Desk::new(&[fetch, spawn("a"), spawn("b"), race("winner"), timed, get("/end"), loser, result]);
    ["/a", "/late"].into_iter().for_each(|path| desk.server.hold(path));
    desk.kill_at("/end", RUN);

    // Asked again, the world would now answer the other way round.
    ["/a", "/late"].into_iter().for_each(|path| desk.server.release(path));
    desk.server.hold("/b");
    for line in ["resume j", "replay j", "resume j --force"] {
        assert_eq!(desk.llmol(line).value(), json!(["/b", "Timeout", "Cancelled"]), "{line}");
    }
    assert_eq!(desk.server.count("/b"), 1);
}

#[test]
fn concurrent_calls_may_finish_in_the_opposite_order_after_a_resume() {
    let branch = |name: &str| [bind(name, get(&format!("/{name}"))), post(&format!("/got/${{{name}.body.path}}"))];
    let both = json!({"op": "parallel", "branches": [branch("a"), branch("b")]});
    let desk = Desk::new(&[both, give(json!(["$a.body.path", "$b.body.path"]))]);
    desk.server.hold("/a");
    desk.kill_at("/b", RUN);
    let child = desk.spawn("resume j");
    desk.server.wait_until(|| desk.server.count("/got//b") == 1);
    desk.server.release("/a");
    assert_eq!([finish(child, "").value(), desk.llmol("replay j").value()], [json!(["/a", "/b"]), json!(["/a", "/b"])]);
    assert_eq!([desk.server.count("/got//a"), desk.server.count("/got//b")], [1, 1]);
}

#[test]
fn kills_at_any_moment_repeat_no_write() {
    let pay = def("pay", &["n"], &[bind("r", post("/${n}")), give("$r.body.count")]);
    let all = call("flow.map", json!({"items": "${range(120)}", "fn": "local.pay", "concurrency": 3}));
    let desk = Desk::new(&[pay, bind("counts", all), give("${sum(counts)}")]);
    let (mut line, mut kills) = (RUN.to_owned(), 0);
    let value = loop {
        let (mut child, enough) = (desk.spawn(&line), desk.server.paths().len() + 7);
        desk.server.wait_until(|| desk.server.paths().len() >= enough || child.try_wait().unwrap().is_some());
        child.kill().unwrap();
        if child.wait().unwrap().success() {
            break desk.llmol("resume j").value();
        }
        kills += 1;
        desk.server.settle();
        // What a person would do: look up at the server whether each write arrived.
        line = "resume j".to_owned();
        for wait in desk.llmol("inspect j").last()["waiting"].as_array().unwrap() {
            let (id, url) = (wait["id"].as_str().unwrap(), wait["args"]["url"].as_str().unwrap());
            line += &match desk.server.count(&url[url.rfind('/').unwrap()..]) {
                0 => format!(" --retry {id}"),
                _ => format!(r#" --answer {id}={{"body":{{"count":1}}}}"#),
            };
        }
    };
    assert_eq!((value, desk.server.paths().len()), (120.into(), 120));
    assert!(kills > 0);
}

#[test]
fn sigterm_suspends_a_pure_loop_and_waits_for_a_write() {
    let terminate = |child: &Child| {
        assert!(Command::new("sh").arg("-c").arg(format!("kill {}", child.id())).status().unwrap().success())
    };
    let count = json!({"op": "while", "cond": "$n >= 0", "body": [{"op": "let", "name": "n", "value": "$n + 1"}]});
    let desk = Desk::new(&[
        post("/pay"),
        wait("go"),
        json!({"op": "let", "name": "n", "value": 0, "mut": true}),
        get("/on"),
        count,
    ]);
    desk.server.hold("/pay");
    let child = desk.spawn(RUN);
    desk.server.wait_until(|| desk.server.count("/pay") == 1);
    terminate(&child);
    desk.server.release("/pay");
    finish(child, "").waits("answer");
    assert_eq!(desk.llmol("inspect j").last()["effects"][0]["state"], "done");

    desk.llmol("resume j").waits("answer");
    let child = desk.spawn("resume j --answer 2=true");
    desk.server.wait_until(|| {
        desk.server.count("/on") == 1 && desk.llmol("inspect j").last()["effects"][2]["state"] == "done"
    });
    terminate(&child);
    assert!(finish(child, "").waits("none").is_empty());
    assert_eq!(desk.llmol("inspect j").last()["fibers"][0][0]["variables"][0]["name"], "n");
    assert_eq!(desk.server.count("/pay"), 1);
}

#[test]
fn a_limit_leaves_the_job_resumable() {
    let desk = Desk::new(&[
        json!({"op": "for", "var": "n", "in": "range(30)", "body": [post("/${n}"), print("${len(repeat('x', 9000))}")]}),
    ]);
    let stopped = desk.llmol("run p.jsonl --job j --max-steps 2000");
    assert_eq!((stopped.verdict(), &stopped.last()["job"]), ((7, "LimitExceeded".into()), &json!("j")));
    assert_eq!(desk.llmol("resume j --max-steps 100").exit, 7);
    let resumed = desk.llmol("resume j");
    assert_eq!((resumed.exit, stopped.prints().len() + resumed.prints().len()), (0, 30));
    assert_eq!(desk.server.paths().len(), 30);
}

#[test]
fn the_refunds_sample_is_killed_halfway_and_finishes() {
    let desk = Desk::new(&[]);
    desk.write("p.jsonl", include_str!("../../../../samples/web/refunds.jsonl"));
    let refunds = [("A1", 1200), ("A2", 90_000), ("A3", 450), ("A4", 75_000), ("A5", 3000)];
    let refunds = refunds.map(|(order, cents)| json!({"order": order, "cents": cents}));
    let input = json!({"api": format!("http://{}", desk.server.address), "limit": 50_000, "refunds": refunds});
    desk.kill_at("/orders/A3/refund", &format!("{RUN} --input {input}"));

    let ids = desk.llmol("resume j").waits("answer");
    let [yes, no] = [r#"{"approved":true,"by":"kim"}"#, r#"{"approved":false,"by":"kim"}"#];
    let ended = desk.llmol(&format!("resume j --answer {}={no} --answer {}={yes}", ids[1], ids[0]));
    assert_eq!(ended.value(), json!({"refunded": ["A1", "A2", "A3", "A5"], "declined": ["A4"], "cents": 94_650}));
    let keys = refunds.map(|refund| desk.server.keys(&format!("/orders/{}/refund", refund["order"].as_str().unwrap())));
    assert_eq!(keys.each_ref().map(Vec::len), [1, 1, 2, 0, 1]);
    assert_eq!(keys[2][0], keys[2][1]);
}
