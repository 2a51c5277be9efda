//! Expressions, clauses and arrows call only what is pure, so that each effect is a line that a reviewer sees.

use llmol_compiler::CallSite;
use llmol_compiler::tree::Callee;

use super::{Findings, Reach};

pub(super) fn check(calls: &[CallSite], impure: &Reach, findings: &mut Findings) {
    for site in calls.iter().filter(|site| site.in_expression) {
        // A def that falsely claims @pure is reported once, where it does so.
        if matches!(site.callee, Callee::Def(def) if impure.graph.checked.defs[def.0 as usize].pure) {
            continue;
        }
        let Some(way) = impure.way_from(site.callee) else { continue };
        let name = impure.graph.name(site.callee);
        let why = if way == name { String::new() } else { format!(": {way}") };
        findings.violation(
            site.at,
            format!("An expression may call only pure methods, and `{name}` has an effect{why}."),
            format!(
                r#"Call it on a line of its own and use `$v` here: {{"op":"call","target":"{name}","args":{{…}},"bind":"v","unwrap":true}}. To call it for each item, put `flow.map` on a `call` line, with "fn":"{name}"."#
            ),
        );
    }
}
