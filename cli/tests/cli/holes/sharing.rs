//! Several writers: locks, expiry, patches at the same moment, and rival fills.

use std::thread;

use super::*;

#[test]
fn a_hole_has_one_holder_until_it_is_released_or_expires() {
    let project = Project::of(&[magnitude()]);
    let attempts = thread::scope(|scope| {
        [(); 6].map(|()| scope.spawn(|| project.llmol("checkout", &["magnitude"]))).map(|it| it.join().unwrap())
    });
    let (won, lost): (Vec<_>, Vec<_>) = attempts.iter().partition(|ran| ran.exit == 0);
    assert!(won.len() == 1 && lost.iter().all(|ran| ran.verdict() == (1, "HoleTaken".into())));

    let (token, status) =
        (won[0].last()["token"].as_str().unwrap().to_owned(), project.llmol("checkout", &["--status"]));
    assert_eq!(status.last()["checkouts"][0]["hole"], "magnitude");
    let record = fs::read_to_string(project.0.path().join(".p.jsonl.checkouts")).unwrap();
    assert!(!status.stdout.contains(&token) && !record.contains(&token));
    assert_eq!(project.llmol("checkout", &["--release", "guess"]).verdict(), (1, "UnknownCheckout".into()));
    assert_eq!(project.llmol("checkout", &["--release", &token]).last()["status"], "released");
    project.rejects_fill(&token, returning("abs(n)"), "UnknownCheckout");

    let expired = project.llmol("checkout", &["magnitude", "--expires", "0"]).last();
    project.rejects_fill(expired["token"].as_str().unwrap(), returning("abs(n)"), "UnknownCheckout");
    project.token("magnitude");
    assert_eq!(project.llmol("checkout", &["magnitude", "--release"]).exit, 0);
    assert_eq!(project.llmol("checkout", &["--status"]).last(), json!({"checkouts": []}));
}

#[test]
fn patches_at_the_same_moment_all_land() {
    let project = &Project::of(
        &[0, 1, 2, 3, 4, 5].map(|k| def(&format!("f{k}"), json!({"@post": format!("result == n + {k}")}))),
    );
    thread::scope(|scope| {
        for k in 0..6 {
            scope.spawn(move || project.accepts(&project.token(&format!("f{k}")), returning(&format!("n + {k}"))));
        }
    });
    assert_eq!(project.llmol("holes", &[]).last()["holes"], json!([]));
    assert_eq!(project.llmol("verify", &["--strict"]).exit, 0);
}

fn collect(project: &Project, hole: &str, fills: &[&str]) -> Value {
    let checkout = project.llmol("checkout", &[hole, "--multi", &fills.len().to_string()]).last();
    let before = project.text();
    for (token, fill) in checkout["tokens"].as_array().unwrap().iter().zip(fills) {
        assert_eq!(project.fill(token.as_str().unwrap(), returning(fill)).last()["status"], "collected");
    }
    project.rejects_fill(checkout["token"].as_str().unwrap(), returning(fills[0]), "UnknownCheckout");
    assert_eq!(project.text(), before);
    project.llmol("diverge-report", &[hole]).last()
}

#[test]
fn rival_fills_show_where_a_contract_is_loose() {
    let project = Project::of(&[def("more", json!({"@post": "result > n"})), magnitude()]);
    let loose = collect(&project, "more", &["n + 1", "1 + n", "3 * n == 370371 ? n + 2 : n + 1"]);
    assert_eq!((&loose["diverges"], &loose["groups"]), (&json!(true), &json!([[0, 1], [2]])));
    let outputs = [123458, 123458, 123459].map(|value| json!({"value": value}));
    assert_eq!(loose["witnesses"], json!([{"input": {"n": 123457}, "outputs": outputs}]));

    let tight = collect(&project, "magnitude", &["abs(n)", "n < 0 ? -n : n"]);
    assert_eq!([&tight["diverges"], &tight["proved_equal"]], [false, true]);
    assert_eq!(project.llmol("diverge-report", &[]).verdict(), (1, "UnknownHole".into()));
    assert_eq!(project.llmol("checkout", &["more"]).verdict(), (1, "HoleTaken".into()));
    assert_eq!(project.llmol("diverge-report", &["more", "--adopt", "1"]).last()["holes"], json!(["magnitude"]));
    assert!(project.text().contains("${1 + n}"));
}
