//! What is in a job's file, and what happens when that is not as it should be.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn numbers_come_back_bit_for_bit() {
    let numbers = "[9223372036854775809,1234567890123456789,1.5777777777770001,2.0,-0.0,5e-324]";
    let desk = Desk::new(&[]);
    let echo = bind("r", call("http.post", json!({"url": "$input[0]", "json": "$input[1]"})));
    let answered = bind("a", call("events.wait", json!({"name": "x"})));
    desk.edit(&[echo, answered, give(json!(["$input[1]", "$r.body", "$a"]))]);
    desk.llmol(&format!(r#"{RUN} --input ["http://{}",{numbers}]"#, desk.server.address)).waits("answer");
    assert_eq!(desk.llmol(&format!("answer j 2={numbers}")).exit, 0);
    for line in ["resume j", "replay j", "resume j --force"] {
        let expected = format!(r#"{{"status":"completed","value":[{numbers},{numbers},{numbers}]}}"#);
        assert_eq!(desk.llmol(line).stdout.trim(), expected);
    }
}

#[test]
fn a_long_value_spans_entries_and_comes_back_whole() {
    let text = json!({"op": "let", "name": "text", "value": "${repeat('nullé€', 1000000)}"});
    let echo = bind("r", call("http.post", json!({"url": "${input}/echo", "json": ["$text", null]})));
    let desk = Desk::new(&[text, echo, post("/next"), give("${r.body == [text, null]}")]);
    desk.kill_at("/next", RUN);
    for line in ["resume j --answer 2=null", "replay j"] {
        assert_eq!(desk.llmol(line).value(), true);
    }
    assert_eq!(desk.server.paths(), ["/echo", "/next"]);
}

#[test]
fn no_secret_is_in_the_job_or_its_log_and_only_the_owner_reads_them() {
    let args = json!({"url": "${input}/echo", "headers": {"authorization": {"secret": "TOKEN", "prefix": "Bearer "}}});
    let desk =
        Desk::new(&[bind("r", call("http.get", args)), call("core.checkpoint", json!({})), get("/end"), give("$r")]);
    desk.kill_at("/end", &format!("{RUN} --secret TOKEN@{}", desk.server.address));
    let kept = ["j", "j-wal", "j-shm"].map(|name| {
        assert_eq!(desk.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        String::from_utf8_lossy(&desk.read(name)).into_owned()
    });
    assert!(kept.concat().contains(r#""auth":"Bearer "#) && !kept.concat().contains(SECRET));
}

#[test]
fn twice_the_steps_take_about_twice_the_storage() {
    let keep = json!({"op": "let", "name": "all", "value": "${push(all, id)}"});
    let step = [bind("id", call("core.uuid", json!({}))), keep, call("core.checkpoint", json!({}))];
    let all = json!({"op": "let", "name": "all", "value": [], "mut": true});
    let desk =
        Desk::new(&[all, json!({"op": "for", "var": "n", "in": "range($input)", "body": step}), stop(), give("$all")]);
    let [once, twice] = [400, 800].map(|steps| {
        desk.llmol(&format!("run p.jsonl --job {steps} --input {steps}")).waits("checkpoint");
        desk.read(&steps.to_string()).len() as f64
    });
    assert!((1.5..2.2).contains(&(twice / once)), "{once} and {twice} bytes");
}

#[test]
fn a_bad_file_gets_a_clear_error_and_is_left_alone() {
    let desk = Desk::new(&[post("/first"), stop(), post("/second")]);
    desk.llmol(RUN).waits("checkpoint");
    let job = desk.read("j");
    let with_byte = |at: usize, byte: u8| [&job[..at], &[byte], &job[at + 1..]].concat();
    let find = |text: &[u8]| job.windows(text.len()).position(|window| window == text).unwrap();
    let cases = [
        (job[..job.len() / 2].to_vec(), "is damaged"),
        (job[..job.len() - 100].to_vec(), "is damaged"),
        (with_byte(find(br#"{"send":1}"#) + 8, b'7'), "missing or altered"),
        (with_byte(find(b"/second") + 1, b'x'), "missing or altered"),
        (with_byte(63, 2), "version 2 of the job format"),
        (with_byte(68, 0), "not a job file"),
        (desk.read("p.jsonl"), "not a job file"),
        (Vec::new(), "not a job file"),
    ];
    for (bytes, why) in cases {
        desk.write("bad", &bytes);
        for line in ["resume bad", "resume bad --force", "inspect bad", "replay bad", "answer bad 1=true"] {
            let ran = desk.llmol(line);
            assert!(
                ran.verdict() == (8, "JobCorrupt".into()) && ran.stderr.contains(why),
                "{line}: {why}: {}",
                ran.stderr
            );
        }
        assert!(desk.read("bad") == bytes, "{why}");
    }
    assert_eq!(desk.llmol("run p.jsonl --job p.jsonl").verdict(), (8, "JobExists".into()));
    assert_eq!(desk.llmol("resume none").verdict(), (2, "UnreadableFile".into()));
    assert_eq!(desk.server.paths(), ["/first"]);

    // The snapshot is not the truth, so damage to it costs only a replay.
    desk.write("j", with_byte(find(b"llmol-vm") + 30, 0xAA));
    assert_eq!((desk.llmol("resume j").exit, desk.server.paths().len()), (0, 2));
}

#[test]
fn a_job_is_never_paired_with_the_wrong_log_or_with_none() {
    let desk = Desk::new(&[post("/pay"), get("/end")]);
    desk.kill_at("/end", RUN);
    desk.write("copy", desk.read("j"));
    let copy = desk.llmol("resume copy");
    assert!(copy.exit == 8 && copy.stderr.contains("-wal"), "{}", copy.stderr);
    assert_eq!(desk.server.count("/pay"), 1);

    std::fs::remove_file(desk.path("j")).unwrap();
    assert_eq!((desk.llmol(RUN).exit, desk.server.count("/pay")), (0, 2));
}

#[test]
fn a_full_disk_stops_the_job_and_loses_nothing() {
    let each = [with(post("/${n}"), "idempotent", true)];
    let desk = Desk::new(&[json!({"op": "for", "var": "n", "in": "range(60)", "body": each})]);
    let run = desk.command(&["run", "p.jsonl", "--job", "j"]);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -f 200; exec "$@""#, "sh"]).arg(run.get_program()).args(run.get_args());
    let output = limited.current_dir(desk.folder.path()).env_remove("LLMOL_FORMAT").output().unwrap();
    assert!(
        output.status.code() == Some(8) && String::from_utf8_lossy(&output.stderr).contains("JobStorage"),
        "{output:?}"
    );
    assert!((2..60).contains(&desk.server.paths().len()));

    assert_eq!(desk.llmol("resume j").exit, 0);
    // Only the write whose result found no room goes again.
    assert_eq!(desk.server.paths().len(), 61);
}

#[test]
fn a_job_without_a_path_lives_in_the_state_folder_until_it_succeeds() {
    let desk = Desk::new(&[print("pure")]);
    assert_eq!((desk.llmol("run p.jsonl").lines().len(), desk.path("state").exists()), (2, false));
    desk.edit(&[bind("ok", wait("go")), json!({"op": "assert", "cond": "$ok"})]);
    assert_eq!((desk.llmol("run p.jsonl --no-job").exit, desk.path("state").exists()), (5, false));

    let [good, bad, waiting] =
        [(); 3].map(|()| desk.llmol("run p.jsonl").lines()[0]["path"].as_str().unwrap().to_owned());
    assert_eq!(finish(desk.command(&["resume", &good, "--answer", "1=true"]).spawn().unwrap(), "").exit, 0);
    assert_eq!(finish(desk.command(&["resume", &bad, "--answer", "1=false"]).spawn().unwrap(), "").exit, 1);
    let listed = || Vec::from_iter(desk.llmol("jobs").lines().iter().map(|job| json!([job["job"], job["status"]])));
    assert_eq!(listed(), [json!([bad, "failed"]), json!([waiting, "suspended"])]);
    desk.llmol("jobs --prune");
    assert_eq!(listed(), [json!([waiting, "suspended"])]);
    assert_eq!(desk.path("state/llmol/jobs").read_dir().unwrap().count(), 1);
}

/// The file is never made anew: it stands for every job that a user has waiting.
#[test]
fn a_job_in_version_1_of_the_format_opens_and_finishes() {
    let desk = Desk::new(&[]);
    desk.write("j", include_bytes!("version-1.job"));
    let inspected = desk.llmol("inspect j").last();
    assert_eq!((&inspected["generation"], inspected["waiting"].as_array().unwrap().len()), (&json!(3), 3));
    assert_eq!(desk.llmol("replay j").prints(), ["begun"]);
    let ended = desk.llmol(r#"resume j --answer 11="paid" --answer 12=true"#);
    let value = json!(["page", "HttpError", 1234567890123456789_u64, 1.5777777777770001, 42, "paid", "put", true]);
    assert_eq!((ended.value(), ended.prints()), (value.clone(), vec!["ended".into()]));
    assert_eq!((desk.llmol("replay j").value(), desk.server.paths().len()), (value, 0));
}
