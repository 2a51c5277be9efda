//! Effect checks and descriptions. Review a changed snapshot with `cargo insta review`.

use std::fmt::Write;

use llmol_compiler::{Analysis, Catalogue, Code, Modules, Source};
use llmol_contracts::{describe::describe, effects};
use llmol_vm::methods::{Effect, Signature};

/// Every module is this one.
struct Billing;

impl Modules for Billing {
    fn load(&self, _: &str, path: &str) -> Result<Source, String> {
        Ok(Source::new(path, format!("{USE}\n{}", def("charge", "", &call("shop.pay", "")))))
    }
}

const USE: &str = r#"{"op":"use","provider":"shop"}"#;
const USE_BILLING: &str = r#"{"op":"use","module":"billing.jsonl","as":"billing"}"#;
const PRINT: &str = r#"{"op":"call","target":"core.print","args":{"value":1}}"#;

fn def(name: &str, fields: &str, body: &str) -> String {
    let params = r#""params":[{"name":"x","default":0}]"#;
    format!(r#"{{"op":"def","name":"{name}",{params},"@hint":{{"intent":"Test."}},{fields}"body":[{body}]}}"#)
}

fn call(target: &str, fields: &str) -> String {
    format!(r#"{{"op":"call",{fields}"target":"{target}"}}"#)
}

fn analyse(lines: &[impl AsRef<str>]) -> Analysis {
    let method = |declaration| Signature::new(declaration, "Test.").unwrap();
    let mut catalogue = Catalogue::default();
    catalogue
        .add("shop", [method("shop.price(x?: any) -> int").effect(Effect::Read), method("shop.pay(x?: any) -> null")]);
    let text: Vec<_> = lines.iter().map(AsRef::as_ref).collect();
    let analysis = llmol_compiler::check(Source::new("p.jsonl", text.join("\n")), &catalogue, &Billing);
    assert_eq!(analysis.diagnostics, []);
    analysis
}

/// The input above the messages.
fn report(lines: &[&str]) -> String {
    let mut text = lines.join("\n") + "\n";
    for found in effects::check(&analyse(lines)) {
        let (place, message, fix) =
            (format!("{}:{}:{} {}", found.file, found.line, found.column, found.pointer), found.message, found.fix);
        write!(text, "\n{} at {place}\n  {message}\n  fix: {fix}\n", found.code).unwrap();
    }
    text
}

macro_rules! snapshots {
    ($($name:ident: [$($line:expr),* $(,)?];)*) => {$(
        #[test]
        fn $name() {
            let report = report(&[$(&$line),*]);
            insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!(report) });
        }
    )*};
}

snapshots! {
    pure_through_recursion: [
        def("say", "", &format!("{},{PRINT}", call("local.mid", ""))),
        def("mid", "", &call("local.say", "")),
        def("top", r#""@pure":true,"#, &call("local.mid", "")),
        r#"{"op":"return","value":"${local.top()}"}"#,
    ];
    deterministic_through_fn_arguments: [
        def("dice", "", &call("core.random", "")),
        def("spawns", r#""@deterministic":true,"#, &call("task.spawn", r#""args":{"fn":"local.dice"},"#)),
        def("maps", r#""@deterministic":true,"#, &call("flow.map", r#""args":{"items":[],"fn":"local.dice"},"#)),
        def("races", r#""@deterministic":true,"#, &call("task.race", r#""args":{"tokens":[]},"#)),
    ];
    allows_lists_each_missing_method: [
        USE,
        def("buy", r#""@allows":["shop.price"],"#, &[call("shop.price", ""), call("shop.pay", ""), PRINT.into()].join(",")),
    ];
    forbids_through_a_module: [
        USE_BILLING,
        def("helper", "", &call("billing.charge", "")),
        def("preview", r#""@forbids":["shop","billing.charge","local.helper"],"#, &call("local.helper", "")),
    ];
    forbids_a_module_by_its_second_name: [
        USE_BILLING,
        USE_BILLING.replace(r#""billing"}"#, r#""again"}"#),
        def("preview", r#""@forbids":["again"],"#, &call("billing.charge", "")),
    ];
    forbids_through_a_handler: [
        USE,
        call("events.subscribe", r#""args":{"name":"sold","fn":"shop.pay"},"#),
        def("same", r#""@forbids":["shop"],"#, &call("events.emit", r#""args":{"name":"sold"},"#)),
        def("other", r#""@forbids":["shop"],"#, &call("events.emit", r#""args":{"name":"seen"},"#)),
        def("computed", r#""@forbids":["shop"],"#, &call("events.emit", r#""args":{"name":"$x"},"#)),
    ];
    effects_in_expressions_clauses_and_arrows: [
        def("say", "", PRINT),
        def("checked", r#""@pre":"local.say(x)","#, ""),
        r#"{"op":"let","name":"a","value":"${map([1], 'local.say')}"}"#,
        r#"{"op":"if","cond":"any([1], x => x < local.say(x))","then":[]}"#,
    ];
    retry_around_a_write: [
        USE,
        def("pay", "", &call("shop.pay", "")),
        call("local.pay", r#""retry":{"attempts":2},"#),
        call("flow.map", r#""args":{"items":[],"fn":"shop.pay"},"retry":{"attempts":2},"#),
    ];
}

#[test]
fn effects_in_their_place_pass() {
    let lines = [
        USE.to_owned(),
        def("even", r#""@pure":true,"#, r#"{"op":"return","value":"${x == 0 || !local.even(x - 1)}"}"#),
        def(
            "talk",
            r#""@deterministic":true,"@allows":["core.print"],"@forbids":["shop"],"#,
            &format!("{PRINT},{}", call("local.even", "")),
        ),
        def("look", r#""@allows":["shop"],"@forbids":["shop.pay"],"#, &call("shop.price", "")),
        def("pay", "", &call("shop.pay", r#""retry":{"attempts":2},"#)),
        call("local.look", r#""retry":{"attempts":2},"#),
        call("local.pay", r#""retry":{"attempts":2},"idempotent":true,"#),
    ];
    assert_eq!(effects::check(&analyse(&lines)), []);
}

#[test]
fn a_chain_of_a_hundred_thousand_defs_gives_a_short_report() {
    let link = |n: usize| def(&format!("d{n}"), r#""@pure":true,"#, &call(&format!("local.d{}", n + 1), ""));
    let lines: Vec<_> = (0..100_000).map(link).chain([def("d100000", "", PRINT)]).collect();
    let found = effects::check(&analyse(&lines));
    assert_eq!((found.len(), found[100].code), (101, Code::TooManyErrors));
    assert!(
        found[0].message.ends_with("local.d12 (line 12) → … → core.print (100001 calls in all)."),
        "{}",
        found[0].message
    );
}

#[test]
fn a_description_has_what_a_run_can_reach_and_no_more() {
    let unused = def("unused", r#""@type":"int?","@pre":["x >= 0"],"@throws":[],"#, &call("core.now", ""));
    let lines = [
        USE_BILLING,
        &unused,
        &def("top", "", &format!("{PRINT},{}", call("billing.charge", ""))),
        &call("local.top", ""),
    ];
    let description = serde_json::to_string_pretty(&describe(&analyse(&lines))).unwrap();
    insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!(format!("{}\n\n{description}", lines.join("\n"))) });
}
