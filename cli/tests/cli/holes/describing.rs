//! What `holes` and `checkout` tell, and where a fill lands in the text.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn holes_have_types_dependencies_and_an_order() {
    let project = Project::of(&[
        def(
            "outer",
            json!({"params": [{"name": "rows", "@type": "array<{id: string, n: int}>"}], "body": [
            {"op": "if", "cond": "?ready", "then": "?early"},
            {"op": "let", "name": "hits", "value": "${filter(rows, row => row.id == ?id)}"},
            {"op": "return", "value": "${local.magnitude(rows[?at].n + ?more)}"}]}),
        ),
        magnitude(),
        json!({"op": "let", "name": "limits", "@type": "{most: int}", "value": {"most": "${?most}"}}),
    ]);
    let survey = project.llmol("holes", &[]).last();
    let row = |hole: &Value| {
        format!("{} {} {} {}", hole["name"], hole["type"], hole["pointer"], hole["depends_on"]).replace('"', "")
    };
    let wanted = [
        "ready bool /0/body/0/cond [magnitude]",
        "early int /0/body/0/then [ready,magnitude]",
        "id string /0/body/1/value [ready,early,magnitude]",
        "at int /0/body/2/value [ready,early,id,magnitude]",
        "more int /0/body/2/value [ready,early,id,at,magnitude]",
        "magnitude int /1/body []",
        "most int /2/value/most []",
    ];
    assert_eq!(Vec::from_iter(survey["holes"].as_array().unwrap().iter().map(row)), wanted);
    assert_eq!(survey["order"], json!(["magnitude", "ready", "early", "id", "at", "more", "most"]));
    assert_eq!(
        Project::new(r#"{"op":"return","value":"$x"}"#).llmol("holes", &[]).verdict(),
        (4, "UnknownName".into())
    );
}

#[test]
fn a_checkout_tells_what_holds_at_the_hole_and_no_stale_fact() {
    let project = Project::of(&[
        json!({"op": "let", "name": "STEP", "value": 2}),
        json!({"op": "let", "name": "unseen", "value": "$input"}),
        def(
            "count",
            json!({"@pre": "n < 100", "@post": "result >= 0", "body": [
            {"op": "if", "cond": "n < 0", "then": [{"op": "return", "value": 0}]},
            {"op": "let", "name": "half", "value": "$n // 2"},
            {"op": "let", "name": "i", "value": 0, "mut": true},
            {"op": "for", "var": "gone", "in": [1], "body": []},
            {"op": "while", "cond": "i < n", "@invariant": "i >= 0", "body": [
                {"op": "if", "cond": "i == half", "then": [{"op": "return", "value": 1}], "else": "?step"}]},
            {"op": "return", "value": "$i"}]}),
        ),
        magnitude(),
    ]);
    let brief = project.llmol("checkout", &["?step"]).last();
    let name = |name, mutable| json!({"name": name, "type": "int", "mutable": mutable});
    assert_eq!(brief["scope"], json!([name("STEP", false), name("n", false), name("half", false), name("i", true)]));
    assert_eq!(brief["precondition"], json!(["n < 100"]));
    assert_eq!(
        brief["path_condition"],
        json!(["!($n < 0)", "$half == ($n // 2)", "$i >= 0", "$i < $n", "!($i == $half)"])
    );
    let goal = json!({"hint": {"intent": "Meet the contract."}, "type": "int", "post": ["result >= 0"],
        "invariants": ["i >= 0"], "must_return": false});
    assert_eq!(brief["goal"], goal);
    assert_eq!(brief["defs"][0]["contracts"]["@post"][0], "result >= 0");
}

#[test]
fn only_one_hole_of_the_file_s_own_bodies_can_be_named() {
    let project = Project::of(&[
        def("a", json!({"body": "?todo"})),
        def("b", json!({"body": "?todo", "@post": "?claim"})),
        def("c", json!({"body": returning("?x + ?x")})),
        json!({"op": "use", "module": "m.jsonl", "as": "m"}),
    ]);
    fs::write(project.0.path().join("m.jsonl"), magnitude().to_string()).unwrap();
    for (hole, code, words) in [
        ("todo", "UnknownHole", "`a.todo`, `b.todo`"),
        ("x", "UnknownHole", "its own name"),
        ("magnitude", "UnknownHole", "m.jsonl"),
        ("nothing", "UnknownHole", "The holes are"),
        ("claim", "OutsideHole", "contract"),
    ] {
        let ran = project.llmol("checkout", &[hole]);
        assert_eq!(ran.verdict(), (1, code.into()));
        assert!(ran.stderr.contains(words), "{}", ran.stderr);
    }
    project.accepts(&project.token("a.todo"), returning("n"));
}

#[test]
fn a_fill_changes_no_other_byte_and_keeps_its_own_order_and_digits() {
    let head = "\u{feff}// é\r\n```jsonl\r\n{\"op\":\"def\",\"name\":\"f\",\"@hint\":{\"intent\":\"?f\"}, // why\r\n  \"body\":";
    let tail = ",} // ?f\r\n{\"op\":\"return\",\"value\":\"${local.f()}\"}\r\n```";
    let project = Project::new(&format!("{head}\"?f\"{tail}"));
    let (path, link) = (project.0.path().join("real.jsonl"), project.0.path().join(FILE));
    fs::rename(&link, &path).and_then(|()| std::os::unix::fs::symlink(&path, &link)).unwrap();
    fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();

    let value = r#"{"z":123456789012345678901234567890,"a":1.0}"#;
    let patch = format!(
        "\u{feff}{{\"token\": \"{}\",\r\n\"fill\": [ {{\"op\": \"return\", \"value\": {value}}} ]}}",
        project.token("f")
    );
    assert_eq!(project.feed("patch", &["-"], patch).last()["level"], "unspecified");
    assert_eq!(project.text(), format!("{head}[\r\n    {{\"op\":\"return\",\"value\":{value}}}]{tail}"));
    assert!(link.is_symlink() && path.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
    assert_eq!(fs::read_dir(&project.0).unwrap().count(), 2);
}

#[test]
fn an_expression_stays_within_its_hole() {
    let cases = [
        ("${2 * ?x}", json!("1 + 2"), json!(6)),
        ("${2 * ?x}", json!("${1 + 2}"), json!(6)),
        ("${2 - ?x}", json!(-1), json!(3)),
        ("é\t\"${?x}\"", json!("upper('a\"')"), json!("é\t\"A\"\"")),
        ("${?x}", json!({"k": "${1 + 1}"}), json!({"k": 2})),
        ("${?x}", json!("is ${1 + 1}"), json!("is 2")),
        ("${?x}", json!(null), json!(null)),
    ];
    for (field, fill, value) in cases {
        let project = Project::of(&[json!({"op": "return", "value": field})]);
        project.accepts(&project.token("x"), fill);
        assert_eq!(project.llmol("run", &[]).last()["value"], value, "{}", project.text());
    }
    let project = Project::of(&[json!({"op": "return", "value": "${2 * ?x}"})]);
    let token = project.token("x");
    project.rejects_fill(&token, json!("1) + (2"), "InvalidFill");
    let replace = |value| json!({"token": token, "patch": [{"op": "replace", "path": "/0/value", "value": value}]});
    project.rejects(&["patch"], replace("${3 * 4}"), 1, "OutsideHole");
    assert_eq!(project.feed("patch", &["-"], replace("${2 * 4}")).exit, 0);
    assert_eq!(project.llmol("run", &[]).last()["value"], 8);
}
