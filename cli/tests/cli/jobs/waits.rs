//! Suspending, answers and approvals.

use super::*;

#[test]
fn effect_approval_effect_approval_runs_each_effect_once() {
    let desk =
        Desk::new(&[post("/a"), print("one"), wait("x"), post("/b"), print("two"), wait("x"), post("/c"), give(7)]);
    let first = desk.llmol(RUN);
    let second = desk.llmol(&format!("resume j --answer {}=true", first.waits("answer")[0]));
    assert_ne!(first.waits("answer"), second.waits("answer"));
    assert_eq!(desk.llmol("resume j").waits("answer"), second.waits("answer"));
    let third = desk.llmol(&format!("resume j --answer {}=true", second.waits("answer")[0]));
    assert_eq!([first.prints(), second.prints(), third.prints()], [vec!["one"], vec!["two"], vec![]]);
    assert_eq!([third.value(), desk.llmol("resume j").value()], [7, 7]);

    let replayed = desk.llmol("replay j");
    assert_eq!((replayed.value(), replayed.prints()), (7.into(), vec!["one".into(), "two".into()]));
    assert_eq!(desk.server.paths(), ["/a", "/b", "/c"]);
}

#[test]
fn three_approvals_wait_at_once_and_are_answered_in_any_order() {
    let pay = def("pay", &["n"], &[post("/pay/${n}")]);
    let all = call("flow.map", json!({"items": [0, 1, 2], "fn": "local.pay", "settle": true}));
    let desk = Desk::new(&[pay, bind("all", all), give("${map(all, r => r.IsSuccess ? 'paid' : r.Error.Kind)}")]);
    let ran = desk.llmol("run p.jsonl --job j --approve http.post");
    let ids = ran.waits("approval");
    assert!(ran.last()["waiting"][2]["args"]["url"].as_str().unwrap().ends_with("/pay/2"));
    assert_eq!((ids.len(), desk.server.paths().len()), (3, 0));

    assert_eq!(desk.llmol(&format!("resume j --answer {}=true", ids[2])).waits("approval"), ids[..2]);
    assert_eq!(desk.llmol(&format!("answer j {}=false", ids[0])).exit, 0);
    assert_eq!(desk.llmol("resume j").waits("approval"), ids[1..2]);
    let ended = desk.llmol(&format!("resume j --answer {}=true", ids[1]));
    assert_eq!(ended.value(), json!(["PermissionDenied", "paid", "paid"]));
    assert_eq!(desk.server.paths(), ["/pay/2", "/pay/1"]);
}

#[test]
fn a_call_that_times_out_unapproved_was_never_sent() {
    let timed = with(with(call("local.pay", json!({})), "timeout_ms", 20), "bind", "r");
    let desk = Desk::new(&[def("pay", &[], &[post("/pay")]), timed, give("$r.Error.Kind")]);
    assert_eq!(desk.llmol("run p.jsonl --job j --approve http").value(), "Timeout");
    assert_eq!(desk.server.count("/pay"), 0);
}

#[test]
fn one_approval_covers_the_repeats_of_its_call() {
    let retried = with(get("/a"), "retry", json!({"attempts": 3, "backoff_ms": 1, "on": [403]}));
    let desk =
        Desk::new(&[with(retried, "bind", "r"), json!({"op": "if", "cond": "!$r.IsSuccess", "then": [get("/a")]})]);
    desk.server.fail("/a");
    assert_eq!(desk.llmol("run p.jsonl --job j --approve http").waits("approval"), ["1"]);
    assert_eq!(desk.llmol("resume j --answer 1=true").waits("approval").len(), 1);
    assert_eq!(desk.server.count("/a"), 3);
}

#[test]
fn a_rule_added_at_resume_guards_only_what_is_to_come() {
    let desk = Desk::new(&[post("/a"), stop(), post("/a"), post("/b")]);
    desk.llmol(RUN).waits("checkpoint");
    let id = &desk.llmol("resume j --approve http").waits("approval")[0];
    desk.llmol(&format!("resume j --answer {id}=true")).waits("approval");
    assert_eq!(desk.server.paths(), ["/a", "/a"]);
    assert_eq!(desk.llmol("resume j --approve http.psot").verdict(), (2, "Usage".into()));
}

#[test]
fn an_answer_that_is_refused_changes_nothing() {
    let desk = Desk::new(&[json!({"op": "parallel", "branches": [[wait("a"), post("/a")], [wait("b")]]})]);
    assert_eq!(desk.llmol(RUN).waits("answer"), ["1", "2"]);
    let before = desk.read("j");
    let answers = ["--answer 1=true --answer 2=3", "--answer 9=true", "--answer 1=true --answer 1=true"];
    let lines = answers.into_iter().chain(["--retry 1", "--fail 1"]).map(|flags| format!("resume j {flags}"));
    for line in lines.chain(["answer j 1=null", "answer j 9=true"].map(String::from)) {
        assert_eq!(desk.llmol(&line).verdict(), (2, "AnswerRefused".into()), "{line}");
    }
    assert_eq!(desk.llmol("resume j --answer 1=yes").verdict(), (2, "Usage".into()));
    assert!(desk.read("j") == before && desk.server.paths().is_empty());
    assert_eq!(["answer j 1=true", "answer j 1=false"].map(|line| desk.llmol(line).exit), [0, 2]);
}

#[test]
fn a_running_job_finds_an_answer_in_its_inbox() {
    let desk = Desk::new(&[json!({"op": "parallel", "branches": [[wait("go"), post("/went")], [get("/slow")]]})]);
    desk.server.hold("/slow");
    let child = desk.spawn(RUN);
    desk.server.wait_until(|| desk.server.count("/slow") == 1);
    let inspected = desk.llmol("inspect j").last();
    assert_eq!([&inspected["status"], &inspected["waiting"][0]["id"]], ["running", "1"]);
    assert_eq!(desk.llmol("answer j 1=true").exit, 0);
    desk.server.wait_until(|| desk.server.count("/went") == 1);
    desk.server.release("/slow");
    assert_eq!(finish(child, "").exit, 0);
}

#[test]
fn a_timer_keeps_its_deadline_across_a_resume() {
    let desk = Desk::new(&[with(wait("x"), "timeout_ms", 86_400_000)]);
    desk.llmol(RUN).waits("answer");
    let due = || desk.llmol("inspect j").last()["effects"][0]["due"].as_u64().unwrap();
    let first = due();
    for line in ["resume j", "resume j --force"] {
        assert_eq!((desk.llmol(line).waits("answer"), due()), (vec!["2".into()], first));
    }
}

#[test]
fn inspect_shows_a_person_where_the_job_stands() {
    let confirm = def("confirm", &["order"], &[bind("ok", wait("confirm")), give("${ok ? order : null}")]);
    let pay = bind("paid", call("http.post", json!({"url": "https://pay.test", "json": {"cents": 250}})));
    let confirmed = bind("order", call("local.confirm", json!({"order": {"id": 7}})));
    let desk = Desk::new(&[confirm, pay, confirmed, give(json!(["$paid", "$order"]))]);
    desk.write("mock.jsonl", r#"{"target":"http.post","value":{"status":201}}"#);
    desk.llmol("run p.jsonl --job j --mock mock.jsonl --input 1").waits("answer");
    insta::assert_snapshot!(desk.llmol("inspect j --text").stdout);
}

#[test]
fn a_dry_run_stays_one_and_a_real_job_never_becomes_one() {
    let desk = Desk::new(&[bind("a", post("/a")), stop(), bind("b", post("/a")), give(json!(["$a", "$b"]))]);
    desk.write("mock.jsonl", r#"{"target":"http.post","answers":[{"value":1},{"value":2}]}"#);
    desk.llmol("run p.jsonl --job j --mock mock.jsonl").waits("checkpoint");
    assert_eq!((desk.llmol("resume j").value(), desk.server.count("/a")), (json!([1, 2]), 0));
    desk.llmol("run p.jsonl --job real").waits("checkpoint");
    assert_eq!(desk.llmol("resume real --mock mock.jsonl").exit, 2);
}

#[test]
fn rights_are_given_again_and_the_contract_mode_stays() {
    let desk = Desk::new(&[stop(), post("/a"), json!({"op": "let", "name": "n", "value": "$input", "@type": "int"})]);
    desk.llmol("run p.jsonl --job j --contracts none").waits("checkpoint");
    assert_eq!(crate::llmol_in(desk.folder.path(), &["resume", "j"]).verdict(), (6, "MissingGrant".into()));
    assert_eq!(desk.llmol("resume j").exit, 0);
}
