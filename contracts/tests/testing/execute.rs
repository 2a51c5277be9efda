use llmol_contracts::execute::{Executor, Outcome};
use llmol_vm::{Ask, Json, Limit};

use crate::{checked, def, id_of, returns};

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

/// Runs `f`, and tells the outcome in a line.
fn run(lines: &[String], args: &str) -> String {
    let checked = checked(lines);
    match Executor::new(&checked).unwrap().run(id_of(&checked, "f"), &json(args), &json("7")) {
        Outcome::Returned(value) => value.to_string(),
        Outcome::Refused(why) => format!("refused {}", why.kind),
        Outcome::Threw(error) => format!("threw {}", error.kind),
        Outcome::Broke(b) => {
            format!("{} `{}` {:?} in {}:{} from {}", b.contract, b.clause, b.source, b.def, b.line, b.entry_line)
        }
        other => format!("{other:?}"),
    }
}

#[test]
fn arguments_input_and_constants_reach_the_def() {
    let constant = r#"{"op":"let","name":"K","value":"${pow(10, 20)}"}"#.to_owned();
    let lines =
        [constant, def("f", "n: int", "", &returns("K + n + $input")), r#"{"op":"raise","kind":"Main"}"#.into()];
    assert_eq!(run(&lines, r#"{"n":100000000000000000000}"#), "200000000000000000007");
}

#[test]
fn refusal_at_the_door_is_not_a_broken_recursive_call() {
    let lines = [def("f", "n: int", r#""@pre":{"expr":"n >= 0","source":"the rule"}"#, &returns("local.f(n - 1)"))];
    assert_eq!(run(&lines, r#"{"n":-1}"#), "refused ContractViolation");
    assert_eq!(run(&lines, r#"{"n":"1"}"#), "refused ContractViolation");
    assert_eq!(run(&lines, "{}"), "refused InvalidArgument");
    assert_eq!(run(&lines, r#"{"n":1e999}"#), "refused InvalidArgument");
    assert_eq!(run(&lines, r#"{"n":0}"#), r#"@pre `n >= 0` Some("the rule") in f:1 from 1"#);
}

#[test]
fn raises_are_judged_by_throws() {
    let body =
        format!("{}\n,{}", r#"{"op":"if","cond":"n < 0","then":[{"op":"raise","kind":"Low"}]}"#, returns("9 // n"));
    let lines = [def("f", "n: int", r#""@throws":["Low"],"@post":"result < 9""#, &body)];
    assert_eq!(run(&lines, r#"{"n":-1}"#), "threw Low");
    assert_eq!(run(&lines, r#"{"n":0}"#), "@throws `DivideByZero` None in f:2 from 2");
    assert_eq!(run(&lines, r#"{"n":1}"#), "@post `result < 9` None in f:1 from 1");
    assert_eq!(run(&lines, r#"{"n":2}"#), "4");
}

#[test]
fn timers_take_no_time_and_fire_in_order() {
    let slow = def("slow", "", "", r#"{"op":"call","target":"flow.sleep","args":{"ms":86400000}}"#);
    let with = |ms| {
        def("f", "", r#""@throws":["Timeout"]"#, &format!(r#"{{"op":"call","target":"local.slow","timeout_ms":{ms}}}"#))
    };
    assert_eq!(run(&[slow.clone(), with(1000)], "{}"), "threw Timeout");
    assert_eq!(run(&[slow, with(90_000_000)], "{}"), "null");
}

#[test]
fn an_endless_def_meets_a_limit_unless_only_its_door_is_tried() {
    let checked = checked(&[def("f", "", "", r#"{"op":"while","cond":true,"body":[]}"#)]);
    let (executor, f) = (Executor::new(&checked).unwrap(), id_of(&checked, "f"));
    assert_eq!(executor.run(f, &json("{}"), &Json::null()), Outcome::Limit(Limit::Steps));
    assert!(executor.admits(f, &json("{}"), &Json::null()));
}

#[test]
fn the_world_answers_only_if_answers_are_supplied() {
    let body = format!(r#"{{"op":"call","target":"core.now","bind":"t","unwrap":true}},{}"#, returns("t + 1"));
    let checked = checked(&[def("f", "", "", &body)]);
    let (executor, f) = (Executor::new(&checked).unwrap(), id_of(&checked, "f"));
    assert_eq!(executor.run(f, &json("{}"), &Json::null()), Outcome::Inconclusive("core.now".into()));
    let mut answers = |ask: &Ask| (*ask == Ask::Now).then(|| Ok(json("41")));
    assert_eq!(executor.run_answering(f, &json("{}"), &Json::null(), &mut answers), Outcome::Returned(json("42")));
}
