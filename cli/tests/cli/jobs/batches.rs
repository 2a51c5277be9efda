//! Batches that are kept: killed, halted, changed and resumed.

use std::process::Command;

use serde_json::{Value, json};

use super::{Desk, bind, finish, get, give, post, print, wait};
use crate::Ran;

const EACH: &str = "run p.jsonl --each lines --job b";

impl Desk {
    /// Each line is the URL of the path `/N`.
    fn with_lines(self, numbers: impl IntoIterator<Item = u32>) -> Desk {
        let line = |n| format!("{}\n", json!(format!("http://{}/{n}", self.server.address)));
        self.write("lines", String::from_iter(numbers.into_iter().map(line)));
        self
    }

    fn most_repeats(&self) -> usize {
        self.server.paths().iter().map(|path| self.server.count(path)).max().unwrap()
    }
}

impl Ran {
    fn statuses(&self) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["status"].is_string()).collect()
    }
}

fn paying() -> Desk {
    Desk::new(&[bind("paid", post("/pay")), print("paid"), post("/mail"), give("$paid.body.path")])
}

fn completed(numbers: std::ops::Range<u32>) -> Vec<Value> {
    numbers.map(|n| json!({"status": "completed", "value": format!("/{n}/pay")})).collect()
}

#[test]
fn a_killed_batch_repeats_no_write_and_ends_as_an_unbroken_one() {
    let desk = paying().with_lines(0..80);
    desk.kill_at("/70/mail", &format!("{EACH} --threads 3"));

    let resumed = desk.llmol("resume b");
    assert_eq!((resumed.exit, resumed.statuses().len()), (5, 80), "{}", resumed.stderr);
    assert_eq!(resumed.statuses()[70]["line"], 71);
    for line in resumed.statuses().iter().filter(|line| line["status"] == "suspended") {
        let (job, wait) = (line["job"].as_str().unwrap(), &line["waiting"][0]);
        assert_eq!(wait["reason"], "in_doubt");
        let path = &wait["args"]["url"].as_str().unwrap()[format!("http://{}", desk.server.address).len()..];
        let answer = json!({"body": {"path": path}});
        desk.llmol(&format!("resume {job} --answer {}={answer}", wait["id"].as_str().unwrap())).value();
    }

    let ended = desk.llmol("resume b");
    assert_eq!((ended.exit, ended.lines()), (0, completed(0..80)));
    assert_eq!(desk.most_repeats(), 1);
    assert!(desk.path("b").read_dir().unwrap().count() < 20, "finished jobs are deleted");
}

#[test]
fn a_signal_halts_a_batch_with_no_write_in_doubt() {
    let desk = paying().with_lines(0..60);
    desk.server.hold("/3/pay");
    let child = desk.spawn(&format!("{EACH} --threads 2"));
    desk.server.wait_until(|| desk.server.count("/3/pay") == 1);
    assert_eq!(desk.llmol("resume b").verdict(), (8, "JobBusy".into()));
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
    desk.server.release("/3/pay");
    let halted = finish(child, "");
    assert_eq!((halted.exit, halted.last()), (5, json!({"status": "suspended", "job": "b", "waiting": []})));

    assert_eq!(desk.llmol("resume b").statuses(), completed(0..60));
    assert_eq!((desk.server.paths().len(), desk.most_repeats()), (120, 1));
}

#[test]
fn changed_lines_or_a_changed_program_stop_a_resume_but_new_lines_run() {
    let mut desk = paying().with_lines(0..3);
    assert_eq!(desk.llmol(EACH).statuses(), completed(0..3));
    assert_eq!(desk.llmol(EACH).verdict(), (8, "JobExists".into()));
    for changed in [&[9, 0, 1, 2][..], &[0, 9, 2], &[0, 1]] {
        desk = desk.with_lines(changed.iter().copied());
        assert_eq!(desk.llmol("resume b").verdict(), (8, "InputDrift".into()));
    }
    // As a kill in the middle of a record leaves it.
    desk.write("b/results", [desk.read("b/results"), br#"{"line":4,"che"#.to_vec()].concat());
    desk = desk.with_lines(0..5);
    assert_eq!(desk.llmol("resume b").statuses(), completed(0..5));

    desk.edit(&[post("/other")]);
    assert_eq!(desk.llmol("resume b").verdict(), (8, "ProgramDrift".into()));
    assert_eq!(desk.llmol("resume b --force").statuses(), completed(0..5));
    assert_eq!((desk.server.paths().len(), desk.most_repeats()), (10, 1));
}

#[test]
fn a_failed_line_is_retried_and_a_waiting_one_answered_through_its_own_job() {
    let desk = Desk::new(&[post("/pay"), bind("ok", wait("ok")), give("$ok")]).with_lines(0..2);
    desk.server.fail("/0/pay");
    let [failed, waiting] = &desk.llmol(EACH).statuses()[..] else { panic!("two lines") };
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    desk.server.release("/0/pay");
    desk.llmol(&format!("resume {} --retry {}", text(&failed["job"]), text(&failed["call"]))).waits("answer");
    desk.llmol(&format!("answer {} {}=true", text(&waiting["job"]), text(&waiting["waiting"][0]["id"])));

    for line in ["resume b --answer 2=true", "answer b 2=true", "inspect b"] {
        assert_eq!(desk.llmol(line).verdict(), (2, "Usage".into()));
    }
    let resumed = desk.llmol("resume b");
    assert_eq!(
        (resumed.exit, &resumed.lines()[0]["status"], &resumed.last()["value"]),
        (5, &json!("suspended"), &json!(true))
    );
}

#[test]
fn a_batch_gets_a_folder_by_itself_which_stays_only_if_a_line_failed() {
    let desk = Desk::new(&[get("")]).with_lines(0..3);
    let first = desk.llmol("run p.jsonl --each lines");
    assert_eq!((first.exit, &first.lines()[0]["event"], &*desk.llmol("jobs").stdout), (0, &json!("job"), ""));

    desk.server.fail("/1");
    assert_eq!(desk.llmol("run p.jsonl --each lines").exit, 1);
    let listed = desk.llmol("jobs").last();
    assert_eq!(listed["status"], "failed");
    desk.server.release("/1");
    assert_eq!(desk.llmol(&format!("resume {}", listed["job"].as_str().unwrap())).exit, 0);
    assert_eq!(["/0", "/1", "/2"].map(|path| desk.server.count(path)), [2, 3, 2]);
    assert_eq!(desk.llmol("jobs").stdout, "");
}

/// Its lines completed, failed, waited, were not JSON and completed, on a mock that gives a long int.
#[test]
fn a_batch_in_version_1_of_the_format_opens_and_finishes() {
    let (desk, stored) = (Desk::new(&[]), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/jobs/batch-1"));
    assert!(Command::new("cp").args(["-R", stored]).arg(desk.path("b")).status().unwrap().success());
    desk.write("lines", "1\n2\n\n3\n4\n5\n6\n");
    assert_eq!(desk.llmol("answer b/4-6dd28e9b.job 2=true").exit, 0);

    let resumed = desk.llmol("resume b --each lines");
    assert_eq!(
        (resumed.verdict(), resumed.prints()),
        ((1, "AssertionError".into()), vec!["paid 4".into(), "paid 6".into()])
    );
    let values = resumed.stdout.lines().filter_map(|line| line.strip_prefix(r#"{"status":"completed","value":"#));
    assert_eq!(Vec::from_iter(values), [1, 3, 4, 5, 6].map(|n| format!("{n}{n:021}}}")));
}

#[test]
fn pruning_spares_a_batch_in_which_a_line_waits() {
    let desk = Desk::new(&[wait("go")]);
    desk.write("lines", "1\n{oops\n");
    assert_eq!(desk.llmol("run p.jsonl --each lines").exit, 1);
    for _ in 0..2 {
        let listed = desk.llmol("jobs --prune").lines();
        assert_eq!((&listed[0]["status"], &listed[0]["pruned"]), (&json!("suspended"), &Value::Null));
    }
}
