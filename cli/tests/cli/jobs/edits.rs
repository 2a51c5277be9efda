//! Changed programs, and retries of failed jobs.

use super::*;

#[test]
fn comments_and_layout_are_no_drift_and_a_file_that_is_gone_is_not_missed() {
    let module = |value: u32| def("f", &[], &[give(value)]).to_string();
    let desk = Desk::new(&[json!({"op": "use", "module": "m.jsonl", "as": "m"}), stop(), stop(), give("${m.f()}")]);
    desk.write("m.jsonl", module(1));
    desk.llmol(RUN).waits("checkpoint");
    desk.write("p.jsonl", format!("// Anew.\n{}", desk.llmol("fmt p.jsonl --pretty").stdout));
    desk.llmol("resume j").waits("checkpoint");

    desk.write("m.jsonl", module(2));
    assert_eq!(desk.llmol("resume j").verdict(), (8, "ProgramDrift".into()));
    ["m.jsonl", "p.jsonl"].into_iter().for_each(|name| std::fs::remove_file(desk.path(name)).unwrap());
    assert_eq!(desk.llmol("resume j").value(), 1);
}

#[test]
fn an_edited_program_never_gets_the_result_of_another_call() {
    let desk = Desk::new(&[get("/a"), get("/b"), get("/a"), post("/pay"), print("paid"), give("${1 // 0}")]);
    assert_eq!(desk.llmol(RUN).verdict(), (1, "DivideByZero".into()));

    let reads = [("new", "/new"), ("b", "/b"), ("a1", "/a"), ("a2", "/a"), ("a3", "/a")]
        .map(|(name, path)| bind(name, get(path)));
    let result = give("${map([new, b, a1, a2, a3], r => r.body.path + str(r.body.count))}");
    desk.edit(&[&reads[..], &[post("/pay"), print("paid"), print("mended"), result]].concat());
    assert_eq!(desk.llmol("resume j").verdict(), (8, "ProgramDrift".into()));
    let forced = desk.llmol("resume j --force");
    assert_eq!(
        (forced.value(), forced.prints()),
        (json!(["/new1", "/b1", "/a1", "/a2", "/a3"]), vec!["mended".into()])
    );
    assert_eq!([desk.llmol("replay j").value(), desk.llmol("resume j").value()], [forced.value(), forced.value()]);
    assert_eq!(desk.server.count("/pay"), 1);
}

#[test]
fn a_recorded_write_that_is_left_out_stops_the_job_until_it_is_waived() {
    let desk = Desk::new(&[post("/a"), post("/b"), bind("ok", wait("go")), give("$ok")]);
    assert_eq!(desk.llmol(RUN).waits("answer"), ["3"]);
    let before = desk.read("j");
    for program in [&[post("/a")][..], &[post("/a"), post("/new"), post("/b")]] {
        desk.edit(program);
        let forced = desk.llmol("resume j --force");
        assert_eq!(forced.verdict(), (8, "ReplayDiverged".into()));
        assert_eq!(forced.last()["error"]["Data"]["unmatched"][0]["id"], "2");
    }
    assert!(desk.read("j") == before);

    desk.edit(&[post("/a"), post("/new"), bind("ok", wait("go")), post("/b"), give("$ok")]);
    assert_eq!(desk.llmol("resume j --force --skip 9").exit, 2);
    assert_eq!(desk.llmol("resume j --force --skip 2").waits("answer"), ["3"]);
    assert_eq!(desk.llmol("resume j --answer 3=true").value(), true);
    assert_eq!(desk.server.paths(), ["/a", "/b", "/new"]);
}

#[test]
fn an_approval_does_not_pass_to_other_arguments() {
    let desk = Desk::new(&[post("/pay/5")]);
    assert_eq!(desk.llmol("run p.jsonl --job j --approve http").waits("approval"), ["1"]);
    desk.edit(&[post("/pay/500")]);
    assert_eq!(desk.llmol("resume j --force --answer 1=true").waits("approval"), ["2"]);
    assert!(desk.server.paths().is_empty());
}

#[test]
fn a_failed_call_is_retried_and_what_other_fibers_finished_is_kept() {
    let branches = json!([[post("/slow"), post("/after")], [post("/first"), bind("r", post("/flaky"))]]);
    let work = def("work", &[], &[json!({"op": "parallel", "branches": branches}), give("$r.body.count")]);
    let desk = Desk::new(&[work, bind("n", with(call("local.work", json!({})), "timeout_ms", 600_000)), give("$n")]);
    desk.server.fail("/flaky");
    let failed = desk.llmol(RUN);
    assert_eq!(failed.verdict(), (1, "HttpError".into()));
    let id = failed.last()["call"].as_str().unwrap().to_owned();
    assert_eq!(desk.llmol("resume j").last(), failed.last());
    assert_eq!(desk.llmol("resume j --retry 2").exit, 2);
    assert_eq!(desk.llmol(&format!("resume j --retry {id}")).last()["call"], id);

    desk.server.release("/flaky");
    assert_eq!([desk.llmol(&format!("resume j --retry {id}")).value(), desk.llmol("replay j").value()], [3, 3]);
    assert_eq!(["/slow", "/after", "/first"].map(|path| desk.server.count(path)), [1, 1, 1]);
}

#[test]
fn a_program_that_raises_over_a_failed_call_lists_that_call() {
    let check = json!({"op": "if", "cond": "!$r.IsSuccess", "then": [{"op": "raise", "kind": "NoOrders"}]});
    let desk = Desk::new(&[post("/a"), print("before"), with(get("/orders"), "bind", "r"), print("after"), check]);
    desk.server.fail("/orders");
    assert_eq!(desk.llmol(RUN).last()["call"], "2");
    desk.server.release("/orders");
    let retried = desk.llmol("resume j --retry 2");
    assert_eq!((retried.exit, desk.server.count("/a")), (0, 1));
    assert_eq!(retried.prints(), ["after"]);
}
