//! Expressions, clauses and arrows call only what is pure, so that each effect is a line that a reviewer sees.
//! The checker has seen to that for all but defs.

use llmol_compiler::tree::Callee;
use llmol_compiler::{CallSite, effect_in_expression};

use super::{Findings, Reach};

pub(super) fn check(calls: &[CallSite], impure: &Reach, findings: &mut Findings) {
    for site in calls.iter().filter(|site| site.in_expression) {
        // A def that falsely claims @pure is reported once, where it does so.
        if let Callee::Def(def) = site.callee
            && !impure.graph.checked[def].pure
            && let Some(chain) = impure.way_from(site.callee)
        {
            let (message, fix) = effect_in_expression(&impure.graph.checked.target_name(site.callee), Some(&chain));
            findings.violation(site.at, message, fix);
        }
    }
}
