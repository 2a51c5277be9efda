//! Running defs, property tests and the reports on how much contracts say.

mod examples;
mod execute;
mod properties;
mod strength;

use llmol_compiler::tree::{Checked, DefId};
use llmol_compiler::{Catalogue, NoModules, Source};

/// One def on one line. `params` is `name: type` or `name`, separated by `;`.
fn def(name: &str, params: &str, fields: &str, body: &str) -> String {
    let params = params.split(';').filter(|param| !param.is_empty()).map(|param| match param.split_once(':') {
        Some((name, ty)) => serde_json::json!({"name": name.trim(), "@type": ty.trim()}),
        None => param.trim().into(),
    });
    let (params, comma) = (serde_json::Value::from_iter(params), if fields.is_empty() { "" } else { "," });
    format!(
        r#"{{"op":"def","name":"{name}","params":{params},"@hint":{{"intent":"Test."}},{fields}{comma}"body":[{body}]}}"#
    )
}

fn returns(expr: &str) -> String {
    format!(r#"{{"op":"return","value":"${{{expr}}}"}}"#)
}

fn checked(lines: &[String]) -> Checked {
    let analysis = llmol_compiler::check(Source::new("p.jsonl", lines.join("\n")), &Catalogue::default(), &NoModules);
    assert_eq!(analysis.diagnostics, []);
    analysis.checked
}

fn id_of(checked: &Checked, name: &str) -> DefId {
    DefId(checked.defs.iter().position(|def| *def.name == *name).unwrap() as u32)
}
