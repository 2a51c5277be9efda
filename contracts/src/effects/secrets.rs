//! The secrets that the source names, as `{"secret": NAME}`, and the calls that send them.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use llmol_compiler::tree::{Callee, Checked, DefId, Expr, Literal};

use super::arguments::{UNKNOWN, first_argument};
use super::graph::{Graph, Node, for_each_call_line};

/// For each method that a run can reach, the names with the first arguments of their calls. A secret that gets to its
/// call through a variable could be meant for any of them, so it is listed for each, with an unknown argument.
pub(crate) fn secrets(graph: &Graph) -> HashMap<Callee, BTreeSet<(String, String)>> {
    let (checked, reached) = (graph.checked, graph.reached_from_main());
    let bodies = (0..).zip(&checked.defs).map(|(id, def)| (Some(DefId(id)), &def.body));
    let mut loose = Finder::new(checked);
    for (_, body) in bodies.chain([(None, &checked.main)]).filter(|(def, _)| reached.contains(&Node::of(*def))) {
        body.iter().for_each(|line| line.visit(&mut |line| line.for_each_expr(|expr| loose.search(expr))));
    }
    let mut found = HashMap::<_, BTreeSet<_>>::default();
    if loose.names.is_empty() {
        return found;
    }
    for_each_call_line(checked, |def, _, line| {
        if reached.contains(&Node::of(def)) && matches!(line.call.callee, Callee::Foreign(_)) {
            let mut own = Finder::new(checked);
            line.call.for_each_expr(|expr| own.search(expr));
            let argument = first_argument(checked, &line.call);
            found
                .entry(line.call.callee)
                .or_default()
                .extend(own.names.iter().map(|&it| (it.into(), argument.clone())));
        }
    });
    loose.names.retain(|name| found.values().flatten().all(|(sent, _): &(String, _)| sent != name));
    for secrets in found.values_mut() {
        secrets.extend(loose.names.iter().map(|&name| (name.to_owned(), UNKNOWN.to_owned())));
    }
    found
}

struct Finder<'c> {
    checked: &'c Checked,
    constants_seen: HashSet<u32>,
    names: BTreeSet<&'c str>,
}

impl<'c> Finder<'c> {
    fn new(checked: &'c Checked) -> Finder<'c> {
        Finder { checked, constants_seen: HashSet::default(), names: BTreeSet::new() }
    }

    /// Also in the constants that it reads.
    fn search(&mut self, expr: &'c Expr) {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            expr.visit(&mut |expr| match expr {
                Expr::Constant(id) if self.constants_seen.insert(id.0) => {
                    pending.push(&self.checked.constants[id.0 as usize].value);
                }
                Expr::Object(entries) => self.names.extend(name_in(entries)),
                _ => {}
            });
        }
    }
}

fn name_in(entries: &[(Expr, Expr)]) -> Option<&str> {
    let is_secret = entries.iter().all(|(key, _)| matches!(text(key), Some("secret" | "prefix")));
    entries.iter().find(|(key, _)| is_secret && text(key) == Some("secret")).and_then(|(_, name)| text(name))
}

fn text(expr: &Expr) -> Option<&str> {
    if let Expr::Literal(Literal::Text(text)) = expr { Some(text) } else { None }
}
