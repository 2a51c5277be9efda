//! What the source shows of the first argument of each provider's method: a URL or a path, for which to ask a grant.

use std::collections::BTreeSet;

use foldhash::HashMap;
use llmol_compiler::tree::{Arg, Args, BinaryOp, Call, Callee, Checked, Expr, Literal};

use super::graph::{Graph, Node, for_each_call_line};

pub(super) const UNKNOWN: &str = "${…}";

/// The parts of one argument that are looked at. Constants can double a text at each step.
const MAX_PARTS: usize = 32;

/// Of the lines that a run can reach.
pub(crate) fn first_arguments(graph: &Graph) -> HashMap<Callee, BTreeSet<String>> {
    let (mut found, reached) = (HashMap::<_, BTreeSet<_>>::default(), graph.reached_from_main());
    for_each_call_line(graph.checked, |def, _, line| {
        if !reached.contains(&Node::of(def)) {
            return;
        }
        for method in line.call.passed_methods() {
            found.entry(method).or_default().insert(UNKNOWN.to_owned());
        }
        if let Callee::Foreign(_) = line.call.callee {
            found.entry(line.call.callee).or_default().insert(first_argument(graph.checked, &line.call));
        }
    });
    found
}

pub(super) fn first_argument(checked: &Checked, call: &Call) -> String {
    let written = if let Args::Written(args) = &call.args { &args[..] } else { &[] };
    match written.iter().find(|(position, _)| *position == 0) {
        Some((_, Arg::Value(expr))) => known_start(checked, expr),
        _ => UNKNOWN.to_owned(),
    }
}

fn known_start(checked: &Checked, expr: &Expr) -> String {
    let (mut text, mut parts) = (String::new(), vec![expr]);
    for _ in 0..MAX_PARTS {
        match parts.pop() {
            None => return text,
            Some(Expr::Literal(Literal::Text(part))) => text += part,
            Some(Expr::Constant(id)) => parts.push(&checked[*id].value),
            Some(Expr::Template(inner)) => parts.extend(inner.iter().rev()),
            Some(Expr::Binary(BinaryOp::Add, operands)) => parts.extend(operands.iter().rev()),
            Some(_) => break,
        }
    }
    text + UNKNOWN
}
