//! What later passes rely on in the checked tree.

use llmol_compiler::Code;
use llmol_compiler::tree::{Arg, Args, Callee, Checked, DefId, Expr, Literal, StmtKind, Target};

use crate::check;

fn checked(program: &str) -> Checked {
    let analysis = check(program);
    assert_eq!(analysis.diagnostics, []);
    analysis.checked
}

fn value(expression: &str) -> Expr {
    checked(&format!(r#"{{"op":"let","name":"v","value":"${{{expression}}}"}}"#)).constants.remove(0).value
}

#[test]
fn operators_group_as_specified() {
    for (written, grouped) in [
        ("1 - 2 - 3 * 4 // 5", "(1 - 2) - ((3 * 4) // 5)"),
        ("1 || 2 && 3 == 4 + 5", "1 || (2 && (3 == (4 + 5)))"),
        ("1 ?? 2 ?? 3 ? 4 : 5 ? 6 : 7", "(1 ?? (2 ?? 3)) ? 4 : (5 ? 6 : 7)"),
        ("!{}.a == -[1][0]", "(!({}['a'])) == (-([1][0]))"),
        ("3 -1", "3 - 1"),
    ] {
        assert_eq!(value(written), value(grouped), "{written}");
    }
    assert_ne!(value("({}?.a).b"), value("{}?.a.b"));
}

#[test]
fn numbers_are_exact() {
    assert_eq!(value("-9223372036854775808"), Expr::Literal(Literal::Int(i64::MIN)));
    assert_eq!(value("9223372036854775808"), Expr::Literal(Literal::Big(Box::new((1_u64 << 63).into()))));
    assert_eq!(value("1e2"), Expr::Literal(Literal::Float(100.0)));
    assert_eq!(value("- 1"), Expr::Negate(Box::new(Expr::Literal(Literal::Int(1)))));
}

#[test]
fn positional_arguments_find_their_parameters() {
    for (call, parameter, argument) in [("range(5)", 1, "5"), ("max(1, 2)", 0, "[1, 2]"), ("max([1])", 0, "[[1]]")] {
        let Expr::Call(call) = value(call) else { panic!("{call} is a call") };
        assert_eq!(call.args, Args::Written(vec![(parameter, Arg::Value(value(argument)))]));
    }
}

#[test]
fn a_name_bound_on_several_paths_is_one_var_that_keeps_both_types() {
    let program = checked(
        r#"{"op":"if","cond":"input","then":[{"op":"let","name":"a","value":1,"mut":true,"@type":"int"}],
            "else":[{"op":"let","name":"a","value":"","mut":true,"@type":"string"}]}
           {"op":"let","name":"a","value":2}"#,
    );
    let StmtKind::Let { target: Target::Name(binding), .. } = program.main[1].kind else { panic!("it is assigned") };
    assert_eq!(program.vars.len(), 1);
    assert_eq!(program.types.display(binding.keeps.unwrap()).to_string(), "int|string");
}

#[test]
fn constants_are_shared_through_other_constants() {
    let program = checked(
        r#"{"op":"let","name":"A","value":1} {"op":"let","name":"B","value":"$A"} {"op":"let","name":"C","value":"$B"}
           {"op":"def","name":"f","params":[{"name":"n","default":"$B"}],"@hint":{"intent":"F."},"body":[]}"#,
    );
    assert_eq!(program.constants.iter().map(|constant| constant.shared).collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn a_module_that_two_files_use_is_compiled_once() {
    let program =
        checked(r#"{"op":"use","module":"math.jsonl","as":"m"} {"op":"use","module":"geometry.jsonl","as":"g"}"#);
    assert_eq!(program.defs.iter().map(|def| &*def.name).collect::<Vec<_>>(), ["m.double", "g.area"]);
    assert_eq!(program.files, ["main.jsonl", "math.jsonl", "geometry.jsonl"]);
}

#[test]
fn a_call_site_leads_back_to_its_place() {
    let analysis =
        check(r#"{"op":"def","name":"é","@hint":{"intent":"É."},"body":[{"op":"return","value":"${1 + local.é()}"}]}"#);
    let [site] = analysis.calls[..] else { panic!("there is one call") };
    assert_eq!((site.caller, site.callee, site.in_expression), (Some(DefId(0)), Callee::Def(DefId(0)), true));
    let diagnostic = analysis.sources.diagnostic(site.at, Code::EffectViolation, "", "");
    assert_eq!((diagnostic.line, diagnostic.column, &*diagnostic.pointer), (1, 86, "/body/0/value"));
}
