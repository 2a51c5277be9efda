//! `retry` around more than one call could repeat a write that succeeded, so its line has to say that this is harmless.

use llmol_compiler::tree::Callee;
use llmol_vm::methods::{Builtin, Effect};

use super::graph::{Graph, for_each_call_line};
use super::{Findings, Reach};

pub(super) fn check(graph: &Graph, findings: &mut Findings) {
    let writes = Reach::new(graph, |method| method.effect == Effect::Write);
    for_each_call_line(graph.checked, |_, at, line| {
        if line.retry.is_none() || line.idempotent {
            return;
        }
        let way = match line.call.callee {
            Callee::Def(_) => writes.way_from(line.call.callee),
            Callee::Builtin(Builtin::HigherOrder(_)) => line.call.passed_methods().find_map(|f| writes.way_from(f)),
            // On the write itself, `retry` repeats only what surely did not happen.
            Callee::Builtin(_) | Callee::Foreign(_) => None,
        };
        if let Some(way) = way {
            findings.violation(
                at,
                format!("`retry` on `{}` could repeat a write that succeeded: {way}.", graph.checked.target_name(line.call.callee)),
                r#"Move `retry` to the line of the write itself, or add "idempotent":true here if a repeat is harmless."#
                    .to_owned(),
            );
        }
    });
}
