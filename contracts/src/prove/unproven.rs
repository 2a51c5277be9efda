//! A program without the checks that its proofs make needless.

use llmol_compiler::tree::{Call, Callee, Checked};

use super::graph::{calls_in, calls_in_block, unproved_exprs};
use super::{Level, Report};

/// `report` has to be about this very program.
///
/// A verified def loses its result's type, `@post`, `@throws` and invariants. It keeps `@pre` unless every call of it
/// was proved to pass, and always keeps its params' types, from which the compiler learns.
pub fn drop_proved_checks(checked: &mut Checked, report: &Report) {
    let is_verified = |at: usize| report.defs[at].level == Level::Verified;
    let mut keeps_pre = vec![false; checked.defs.len()];
    let mut unproved = |call: &Call| {
        call.methods().filter_map(Callee::as_def).for_each(|def| keeps_pre[def.0 as usize] = true);
    };
    calls_in_block(&checked.main, &mut unproved);
    for (at, def) in checked.defs.iter().enumerate() {
        unproved_exprs(def).for_each(|expr| calls_in(expr, &mut unproved));
        if !is_verified(at) {
            def.post.iter().for_each(|post| calls_in(&post.expr, &mut unproved));
            calls_in_block(&def.body, &mut unproved);
        }
    }
    for (at, def) in checked.defs.iter_mut().enumerate().filter(|&(at, _)| is_verified(at)) {
        (def.result_ty, def.post, def.throws) = (None, Vec::new(), None);
        def.pre.retain(|_| keeps_pre[at]);
        def.drop_invariants();
    }
}
