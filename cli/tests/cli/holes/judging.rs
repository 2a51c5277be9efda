//! Which fills and refinements are accepted.

use super::*;

#[test]
fn each_bad_fill_changes_nothing_and_keeps_the_checkout() {
    let mut with_example = magnitude();
    with_example["@throws"] = json!(["Sorry"]);
    with_example["@examples"] = json!([{"args": {"n": -3}, "value": 3}]);
    let project = Project::of(&[with_example, def("broken", json!({"@post": "result > n", "body": returning("n")}))]);
    let token = project.token("magnitude");
    let sorry = json!({"op": "raise", "kind": "Sorry"});

    assert_eq!(project.rejects_fill(&token, returning("n"), "Refuted")["counterexample"], json!({"n": -1}));
    assert_eq!(project.rejects_fill(&token, returning("m"), "InvalidFill")["diagnostics"][0]["code"], "UnknownName");
    project.rejects_fill(&token, json!([magnitude()]), "InvalidFill");
    project.rejects_fill(&token, returning("?later"), "InvalidFill");
    project.rejects_fill(&token, json!("?again"), "InvalidFill");
    project.rejects_fill(
        &token,
        json!([{"op": "if", "cond": "n < 0", "then": [sorry]}, returning("n")[0]]),
        "TestFailed",
    );
    project.rejects_fill("guess", returning("abs(n)"), "UnknownCheckout");
    let patch = |path: &str| {
        json!({"token": token, "patch": [
        {"op": "replace", "path": "/0/body", "value": returning("n")}, {"op": "replace", "path": path, "value": "true"}]})
    };
    project.rejects(&["patch"], patch("/0/@post"), 1, "OutsideHole");
    project.rejects(&["patch"], json!({"token": token}), 2, "InvalidPatch");

    let right = json!({"token": token, "patch": [{"op": "test", "path": "/0/body", "value": "?magnitude"},
        {"op": "replace", "path": "/0/body", "value": []}, {"op": "add", "path": "/0/body/-", "value": returning("abs(n)")[0]}]});
    let unsolved =
        finish(project.command("patch", &["-"]).env("LLMOL_Z3", "/nonexistent").spawn().unwrap(), right.to_string());
    assert_eq!(unsolved.verdict(), (3, "NoSolver".into()));
    assert_eq!(project.feed("patch", &["-", "--require-proof"], &right).last()["level"], "verified");
    assert_eq!(project.text().lines().count(), 2);
    project.rejects(&["patch"], right, 1, "UnknownCheckout");
}

#[test]
fn a_fill_has_to_be_able_to_return() {
    let forever = json!([{"op": "while", "cond": true, "body": []}]);
    let branching = json!([{"op": "if", "cond": "n <= 0", "then": returning("0"), "else": "?rest"}]);
    let project = Project::of(&[
        def("whole", json!({"@post": "result > n", "@throws": ["Sorry"]})),
        def("part", json!({"@post": "result >= 0", "@throws": ["Sorry"], "body": branching})),
        json!({"op": "def", "name": "bare", "@hint": {"intent": "End."}, "body": "?bare"}),
        json!({"op": "def", "name": "spin", "@hint": {"intent": "Recur."}, "body": returning("local.spin()")}),
        json!({"op": "if", "cond": true, "then": "?top"}),
    ]);
    let [whole, rest, bare, top] = ["whole", "rest", "bare", "top"].map(|hole| project.token(hole));
    let sorry = json!([{"op": "raise", "kind": "Sorry"}]);
    for (token, fill) in [
        (&whole, forever.clone()),
        (&whole, sorry.clone()),
        (&whole, returning("local.spin()")),
        (&whole, returning("local.whole(n)")),
        (&rest, returning("local.part(n)")),
        (&rest, forever.clone()),
        (&bare, forever.clone()),
        (&top, forever),
    ] {
        project.rejects_fill(token, fill, "NeverReturns");
    }
    assert_eq!(project.accepts(&rest, sorry), "verified");
    assert_eq!(project.accepts(&top, json!([])), "unspecified");
}

#[test]
fn an_unproved_fill_is_refused_only_on_request() {
    let project = Project::of(&[def("digits", json!({"@post": "result == 64"}))]);
    let (token, fill) = (project.token("digits"), returning("len(sha256(str(n)))"));
    project.rejects(&["patch", "--require-proof"], json!({"token": token, "fill": fill}), 3, "Unproved");
    let accepted = project.fill(&token, fill).last();
    assert_eq!([&accepted["level"], &accepted["open"][0]["clause"]], ["tested", "result == 64"]);
}

#[test]
fn a_fill_is_judged_by_contracts_while_other_holes_are_open() {
    let body = json!([{"op": "if", "cond": "n < 0", "then": "?below", "else": "?above"}]);
    let project = Project::of(&[def("positive", json!({"@post": "result > 0", "body": body})), magnitude()]);
    let [below, above, magnitude] = ["below", "above", "magnitude"].map(|hole| project.token(hole));
    assert_eq!(project.rejects_fill(&above, returning("n"), "Refuted")["counterexample"], json!({"n": 0}));
    let submission = |token: &str, value| json!({"token": token, "fill": returning(value)});
    let hopeless = project.rejects_fill(&above, returning("local.magnitude(n)"), "Refuted");
    assert_eq!(hopeless["counterexample"], json!({"n": 0}));

    let first = project.feed("patch", &["-", "--require-proof"], submission(&above, "local.magnitude(n) + 1")).last();
    assert_eq!((&first["level"], &first["pending"]), (&json!("conditional"), &json!(["below", "magnitude"])));
    assert_eq!(project.accepts(&below, returning("-n")), "conditional");
    assert_eq!(
        project.accepts(&magnitude, json!("{\"op\":\"return\", // JSONL\n\"value\":\"${abs(n)}\"}")),
        "verified"
    );
    assert_eq!(project.llmol("verify", &["--strict"]).exit, 0);
}

#[test]
fn an_unwritten_def_repeats_itself_only_if_it_has_to_be_pure() {
    let call = |bind| json!({"op": "call", "target": "local.pick", "args": {"n": "$n"}, "bind": bind, "unwrap": true});
    for (is_pure, level) in [(true, "conditional"), (false, "asserted")] {
        let project =
            Project::of(&[def("zero", json!({"@post": "result == 0"})), def("pick", json!({"@pure": is_pure}))]);
        assert_eq!(
            project.accepts(&project.token("zero"), json!([call("a"), call("b"), returning("a - b")[0]])),
            level
        );
    }
}

#[test]
fn blame_falls_on_the_fill_only_where_it_belongs() {
    let project = Project::of(&[
        def("liar", json!({"@post": "result > n", "body": returning("n")})),
        def("trusting", json!({"@post": "result > n"})),
        json!({"op": "def", "name": "helper", "params": ["n"], "@hint": {"intent": "Add one."}, "body": "?helper"}),
        def("user", json!({"@post": "result > n", "body": returning("local.helper(n)")})),
        json!({"op": "let", "name": "STEP", "value": "${?step}"}),
        def("stepper", json!({"@post": "result > n", "body": returning("n + STEP")})),
    ]);
    let trusting = project.fill(&project.token("trusting"), returning("local.liar(n)")).last();
    assert!(
        trusting["level"] == "asserted" && trusting["warnings"][0].as_str().unwrap().starts_with("`liar`"),
        "{trusting}"
    );
    for (hole, wrong, right) in [("helper", returning("n"), returning("n + 1")), ("step", json!(0), json!(1))] {
        let token = project.token(hole);
        project.rejects_fill(&token, wrong, "Refuted");
        project.accepts(&token, right);
    }
}

#[test]
fn a_refinement_adds_only_contracts_that_say_something_possible() {
    let mut existing = magnitude();
    existing["body"] = returning("abs(n)");
    let project = Project::new(&format!("{existing}\n{} // last", def("positive", json!({"@post": "result > 0"}))));
    let token = project.token("positive");
    let refinement = |fields: Value| {
        let mut size = def("size", fields);
        size.as_object_mut().unwrap().remove("body");
        json!({"token": token, "fill": returning("local.size(n) + 1"), "defs": [size]})
    };
    for (fields, code) in [
        (json!({}), "EmptyContract"),
        (json!({"@post": "result > 0 || result <= 0"}), "EmptyContract"),
        (json!({"@pre": "n < n", "@post": "result >= 0"}), "EmptyContract"),
        (json!({"@post": ["result > n", "result < n"]}), "UnmeetableContract"),
        (json!({"@post": ["result >= 0", "result <= n"]}), "UnmeetableContract"),
        (json!({"@pre": "n > 0", "@post": "result >= 0"}), "Refuted"),
    ] {
        project.rejects(&["refine"], refinement(fields), 1, code);
    }
    let mut good = refinement(json!({"@post": "result >= 0"}));
    project.rejects(&["patch"], good.clone(), 1, "OutsideHole");
    let calling = std::mem::replace(&mut good["fill"], returning("1"));
    project.rejects(&["refine"], good.clone(), 1, "OutsideHole");

    let patch = json!([{"op": "replace", "path": "/1/body", "value": calling}, {"op": "add", "path": "/-", "value": good["defs"][0]}]);
    let refined = project.feed("refine", &["-", "--require-proof"], json!({"token": token, "patch": patch})).last();
    assert_eq!((&refined["level"], &refined["holes"]), (&json!("conditional"), &json!(["size"])));
    assert_eq!(refined["reuse"], json!([{"def": "size", "existing": "magnitude"}]));
    assert!(project.text().lines().nth(1).unwrap().ends_with(" // last"));
    assert_eq!(project.accepts(&project.token("size"), returning("local.magnitude(n)")), "verified");
}

#[test]
fn a_new_contract_is_sampled_by_the_names_of_its_params() {
    let project = Project::of(&[def("some", json!({"@pre": "n >= 0", "@post": "result >= 0"}))]);
    let params = ["lo", "hi"].map(|name| json!({"name": name, "@type": "int"}));
    let between = json!({"params": params, "@pre": "lo <= hi", "@post": "lo <= result && result <= hi"});
    let fill = returning("local.between(0, n)");
    let refinement = json!({"token": project.token("some"), "fill": fill, "defs": [def("between", between)]});
    assert_eq!(project.feed("refine", &["-"], refinement).last()["level"], "conditional");
}

#[test]
fn a_fill_that_calls_an_unwritten_def_is_refuted_only_if_no_body_of_that_would_help() {
    let attempt = |fill: Value, flags: &[&str]| {
        let project = Project::of(&[
            def("positive", json!({"@post": "result > 0", "@throws": ["Sorry"]})),
            def("size", json!({"@pre": "n != 7", "@post": "result >= 0"})),
        ]);
        let said = project.feed("patch", flags, json!({"token": project.token("positive"), "fill": fill})).last();
        said.get("code").unwrap_or(&said["level"]).clone()
    };
    let but_for_7 = |value| json!([{"op": "if", "cond": "n == 7", "then": [{"op": "raise", "kind": "Sorry"}]}, returning(value)[0]]);
    assert_eq!(attempt(returning("local.size(n) + 1"), &["-"]), "Refuted");
    assert_eq!(attempt(but_for_7("n > 1000 ? -local.size(n) : 1"), &["-"]), "Refuted");
    assert_eq!(attempt(but_for_7("local.size(n)"), &["-"]), "asserted");
    assert_eq!(attempt(but_for_7("local.size(n)"), &["-", "--require-proof"]), "Unproved");
    assert_eq!(attempt(but_for_7("local.size(n) + 1"), &["-"]), "conditional");
}
