//! What each def can reach, against what it declares and where it is called.
//!
//! Every `target` and `fn` is a literal, so the call graph is complete and these checks hold for every run.

pub(crate) mod arguments;
mod declarations;
mod expressions;
pub(crate) mod graph;
mod retries;
pub(crate) mod secrets;

use std::cell::OnceCell;

use graph::{Graph, Routes};
use llmol_compiler::tree::{Callee, Position};
use llmol_compiler::{Analysis, Code, Diagnostic};
use llmol_vm::methods::{Effect, Signature};

/// One wrong call at the bottom of a long chain can break every def above it.
const MAX_FINDINGS: usize = 100;

/// Every effect that is out of place, in the order of the source.
pub fn check(analysis: &Analysis) -> Vec<Diagnostic> {
    let graph = Graph::new(analysis);
    let (impure, mut findings) = (Reach::new(&graph, |method| method.effect != Effect::Pure), Findings::default());
    expressions::check(&analysis.calls, &impure, &mut findings);
    declarations::check(analysis, &impure, &mut findings);
    retries::check(&graph, &mut findings);

    let Findings(mut findings) = findings;
    if let Some(extra) = findings.get_mut(MAX_FINDINGS) {
        extra.code = Code::TooManyErrors;
        extra.message = format!("Only {MAX_FINDINGS} of the effects that are out of place are listed.");
        extra.fix = "Mend those, then validate again.".to_owned();
    }
    findings.sort_by_key(|Finding { at, .. }| (at.file, at.line, at.column));
    findings
        .into_iter()
        .map(|found| analysis.sources.diagnostic(found.at, found.code, found.message, found.fix))
        .collect()
}

struct Finding {
    at: Position,
    code: Code,
    message: String,
    fix: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, at: Position, code: Code, message: String, fix: String) {
        if self.0.len() <= MAX_FINDINGS {
            self.0.push(Finding { at, code, message, fix });
        }
    }

    fn violation(&mut self, at: Position, message: String, fix: String) {
        self.add(at, Code::EffectViolation, message, fix);
    }
}

/// Who reaches the methods of one class. The search is made only if somebody asks about a def.
struct Reach<'g, 'a> {
    graph: &'g Graph<'a>,
    class: fn(&Signature) -> bool,
    routes: OnceCell<Routes<'a>>,
}

impl<'g, 'a> Reach<'g, 'a> {
    fn new(graph: &'g Graph<'a>, class: fn(&Signature) -> bool) -> Self {
        Reach { graph, class, routes: OnceCell::new() }
    }

    fn includes(&self, method: Callee) -> bool {
        self.graph.checked.signature(method).is_some_and(self.class)
    }

    fn routes(&self) -> &Routes<'a> {
        self.routes.get_or_init(|| self.graph.routes_to(|method| self.includes(method)))
    }

    /// How calling `method` leads to one of the class, if it does: its own name, or a chain.
    fn way_from(&self, method: Callee) -> Option<String> {
        let node = graph::Node::Method(method);
        match method {
            Callee::Def(_) => self.routes().from(node).map(|_| self.graph.chain(self.routes(), node)),
            _ => self.includes(method).then(|| self.graph.checked.target_name(method)),
        }
    }
}
