//! `@pure`, `@deterministic`, `@allows` and `@forbids`.

use std::collections::BTreeMap;

use llmol_compiler::tree::{Callee, Def, DefId};
use llmol_compiler::{Analysis, Code};

use super::graph::{Graph, Node, Routes};
use super::{Findings, Reach};

/// Each different name in the `@forbids` of a program takes one search of the graph.
const MAX_FORBIDDEN_NAMES: usize = 500;

pub(super) fn check(analysis: &Analysis, impure: &Reach, findings: &mut Findings) {
    let graph = impure.graph;
    let worldly = Reach::new(graph, |method| !method.deterministic);
    for (id, def) in defs(graph) {
        if def.pure {
            report(graph, impure.routes(), id, "is @pure, but has an effect", findings, |end| {
                format!("Remove @pure, or call `{end}` from the caller instead.")
            });
        } else if def.deterministic {
            report(graph, worldly.routes(), id, "is @deterministic, but depends on the world", findings, |end| {
                format!("Remove @deterministic, or call `{end}` from the caller and pass its value in.")
            });
        }
    }
    check_allows(impure, findings);
    check_forbids(analysis, graph, findings);
}

fn check_allows(impure: &Reach, findings: &mut Findings) {
    let graph = impure.graph;
    let restricted: Vec<_> = defs(graph).filter_map(|(id, def)| Some((id, def.allows.as_ref()?))).collect();
    if restricted.is_empty() {
        return;
    }
    for effect in graph.methods().filter(|&method| impure.includes(method)) {
        let (routes, name) = (graph.routes_to(|method| method == effect), graph.checked.target_name(effect));
        for (id, _) in restricted.iter().filter(|(_, allows)| !allows.iter().any(|entry| covers(entry, &name))) {
            report(graph, &routes, *id, "reaches a method that its @allows does not list", findings, |end| {
                format!(r#"Add "{end}" to @allows, or remove the call."#)
            });
        }
    }
}

fn check_forbids(analysis: &Analysis, graph: &Graph, findings: &mut Findings) {
    // `local` and the name of a module stand for the defs of a file, and which file depends on where they are written.
    let mut forbidders = BTreeMap::<_, Vec<_>>::new();
    for (id, def) in defs(graph) {
        for entry in &def.forbids {
            let file = match entry.split('.').next().unwrap_or(entry) {
                "local" => Some(def.at.file),
                namespace => analysis.aliases.get(&(def.at.file, namespace.into())).copied(),
            };
            forbidders.entry((&**entry, file)).or_default().push(id);
            if forbidders.len() > MAX_FORBIDDEN_NAMES {
                let message = format!("The program has more than {MAX_FORBIDDEN_NAMES} different names in @forbids.");
                let fix = "Forbid whole namespaces, or list what is needed in @allows.".to_owned();
                return findings.add(def.at, Code::ProgramTooLarge, message, fix);
            }
        }
    }
    for ((entry, file), mut forbidders) in forbidders {
        let routes = graph.routes_to(|method| match method {
            Callee::Def(id) => names_def(entry, file, &graph.checked[id]),
            _ => graph.checked.signature(method).is_some_and(|method| covers(entry, &method.name)),
        });
        forbidders.dedup();
        for id in forbidders {
            report(graph, &routes, id, &format!("forbids `{entry}`, but reaches it"), findings, |end| {
                format!(r#"Remove the call of `{end}`, or take "{entry}" out of @forbids."#)
            });
        }
    }
}

/// Reports the def if it has one of the routes. `fix` gets the method at the end.
fn report<'a>(
    graph: &Graph<'a>,
    routes: &Routes<'a>,
    def: DefId,
    complaint: &str,
    findings: &mut Findings,
    fix: impl FnOnce(&str) -> String,
) {
    let node = Node::of(Some(def));
    if let Some(route) = routes.from(node) {
        let message =
            format!("`{}` {complaint}: {}.", graph.checked.target_name(Callee::Def(def)), graph.chain(routes, node));
        findings.violation(route.at, message, fix(&graph.checked.target_name(route.end)));
    }
}

/// Whether `entry` is this method or its namespace.
fn covers(entry: &str, method: &str) -> bool {
    method.strip_prefix(entry).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn names_def(entry: &str, file: Option<u32>, def: &Def) -> bool {
    file == Some(def.at.file) && entry.split_once('.').is_none_or(|(_, name)| def.name.rsplit('.').next() == Some(name))
}

fn defs<'a>(graph: &Graph<'a>) -> impl Iterator<Item = (DefId, &'a Def)> + use<'a> {
    (0..).map(DefId).zip(&graph.checked.defs)
}
