//! Which defs call which.

use llmol_compiler::tree::{Call, Callee, Checked, Def, DefId, Expr, Stmt, StmtKind};
use llmol_vm::methods::Builtin;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

pub struct CallGraph {
    /// Defs that call each other share a number.
    cycle: Vec<usize>,
    pure: Vec<bool>,
}

impl CallGraph {
    pub fn new(checked: &Checked) -> CallGraph {
        let callees = Vec::from_iter(checked.defs.iter().map(|def| {
            let mut callees = Vec::new();
            let mut note = |call: &Call| callees.extend(call.methods());
            unproved_exprs(def)
                .chain(def.post.iter().map(|post| &post.expr))
                .for_each(|expr| calls_in(expr, &mut note));
            calls_in_block(&def.body, &mut note);
            callees
        }));
        let mut graph = DiGraph::<(), ()>::new();
        let nodes = Vec::from_iter(callees.iter().map(|_| graph.add_node(())));
        for (&caller, callees) in nodes.iter().zip(&callees) {
            graph.extend_with_edges(
                callees.iter().filter_map(|callee| callee.as_def()).map(|def| (caller, NodeIndex::new(def.0 as usize))),
            );
        }
        let (mut cycle, mut pure) = (vec![0; nodes.len()], vec![true; nodes.len()]);
        // Callees come before their callers.
        for (number, members) in kosaraju_scc(&graph).into_iter().enumerate() {
            let is_pure = members.iter().flat_map(|member| &callees[member.index()]).all(|callee| match callee {
                Callee::Def(def) => pure[def.0 as usize],
                Callee::Builtin(Builtin::Effect(_)) | Callee::Foreign(_) => false,
                Callee::Builtin(_) => true,
            });
            members.iter().for_each(|member| (cycle[member.index()], pure[member.index()]) = (number, is_pure));
        }
        CallGraph { cycle, pure }
    }

    /// Whether a call from one to the other is recursive.
    pub fn share_a_cycle(&self, a: DefId, b: DefId) -> bool {
        self.cycle[a.0 as usize] == self.cycle[b.0 as usize]
    }

    pub fn is_pure(&self, def: DefId) -> bool {
        self.pure[def.0 as usize]
    }
}

/// The `@pre` clauses and defaults, which run before anything is known of the arguments.
pub fn unproved_exprs(def: &Def) -> impl Iterator<Item = &Expr> {
    def.pre.iter().map(|pre| &pre.expr).chain(def.params.iter().filter_map(|param| param.default.as_ref()))
}

pub fn calls_in<'a>(expr: &'a Expr, f: &mut impl FnMut(&'a Call)) {
    expr.visit(&mut |expr| {
        if let Expr::Call(call) = expr {
            f(call);
        }
    });
}

pub fn calls_in_block<'a>(block: &'a [Stmt], f: &mut impl FnMut(&'a Call)) {
    for stmt in block {
        stmt.visit(&mut |stmt| {
            stmt.for_each_expr(|expr| calls_in(expr, f));
            if let StmtKind::Call(line) = &stmt.kind {
                f(&line.call);
            }
        });
    }
}

pub fn defs_called_in(expr: &Expr) -> Vec<DefId> {
    let mut defs = Vec::new();
    calls_in(expr, &mut |call| defs.extend(call.methods().filter_map(Callee::as_def)));
    defs
}
