//! The way from the start of a body to one of its holes, and what is known on arrival.

use std::collections::VecDeque;

use llmol_compiler::tree::{BinaryOp, Checked, Expr, Pattern, Stmt, StmtKind, Target, VarId};

use crate::prove::expression_text;

/// Only the latest facts are kept.
const MAX_FACTS: usize = 64;

pub struct Trail<'a> {
    checked: &'a Checked,
    name: &'a str,
    /// From the outside in: a block, and the position of the statement in it that leads on.
    steps: Vec<(&'a [Stmt], usize)>,
}

/// A statement's own expressions, which for a constant's line is its value.
pub fn operands<'a>(checked: &'a Checked, statement: &'a Stmt) -> Vec<&'a Expr> {
    let mut found = Vec::new();
    match statement.kind {
        StmtKind::Constant(id) => found.push(&checked[id].value),
        _ => statement.for_each_expr(|expr| found.push(expr)),
    }
    found
}

pub fn holes_in(expr: &Expr) -> Vec<&str> {
    let mut names = Vec::new();
    expr.visit(&mut |expr| {
        if let Expr::Hole(name) = expr {
            names.push(&**name);
        }
    });
    names
}

/// Those of its blocks aside.
fn own_holes<'a>(checked: &'a Checked, statement: &'a Stmt) -> Vec<&'a str> {
    match &statement.kind {
        StmtKind::Hole(name) => vec![name],
        _ => operands(checked, statement).into_iter().flat_map(holes_in).collect(),
    }
}

impl<'a> Trail<'a> {
    /// It has no steps if the hole is in a clause or a default.
    pub fn new(checked: &'a Checked, body: &'a [Stmt], name: &'a str) -> Trail<'a> {
        let mut trail = Trail { checked, name, steps: Vec::new() };
        trail.descend(body);
        trail
    }

    fn descend(&mut self, block: &'a [Stmt]) -> bool {
        block.iter().enumerate().any(|(at, statement)| {
            self.steps.push((block, at));
            let mut is_found = own_holes(self.checked, statement).contains(&self.name);
            statement.for_each_block(|inner| is_found = is_found || self.descend(inner));
            if !is_found {
                self.steps.pop();
            }
            is_found
        })
    }

    /// The statement that is the hole, or holds it.
    pub fn end(&self) -> Option<&'a Stmt> {
        self.steps.last().map(|&(block, at)| &block[at])
    }

    pub fn is_whole_body(&self) -> bool {
        matches!(self.steps[..], [([Stmt { kind: StmtKind::Hole(_), .. }], _)])
    }

    /// Whether nothing follows it in its def, so that it has to give the result.
    pub fn is_last(&self) -> bool {
        self.steps.iter().all(|&(block, at)| {
            at + 1 == block.len()
                && !matches!(block[at].kind, StmtKind::While(_) | StmtKind::For(_) | StmtKind::Parallel(_))
        })
    }

    /// The holes that a run may pass on its way here.
    pub fn earlier_holes(&self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for &(block, at) in &self.steps {
            for statement in &block[..at] {
                statement.visit(&mut |statement| names.extend(own_holes(self.checked, statement)));
            }
            names.extend(own_holes(self.checked, &block[at]).into_iter().take_while(|&name| name != self.name));
        }
        names
    }

    /// Those of the loops that it is in.
    pub fn invariants(&self) -> Vec<Box<str>> {
        let clauses = self.steps.iter().flat_map(|&(block, at)| match &block[at].kind {
            StmtKind::While(repeat) => &repeat.invariants[..],
            StmtKind::For(each) => &each.invariants,
            _ => &[],
        });
        clauses.map(|clause| clause.text.clone()).collect()
    }

    /// Conditions that hold whenever a run gets to the hole.
    pub fn facts(&self) -> Vec<String> {
        let mut facts = Facts { checked: self.checked, known: VecDeque::new() };
        for (depth, &(block, at)) in self.steps.iter().enumerate() {
            block[..at].iter().for_each(|statement| facts.pass(statement));
            if matches!(block[at].kind, StmtKind::While(_) | StmtKind::For(_)) {
                facts.forget(&block[at]);
            }
            match self.steps.get(depth + 1) {
                Some(&(inner, _)) => facts.enter(&block[at], inner),
                None => operands(self.checked, &block[at]).into_iter().for_each(|expr| facts.approach(expr, self.name)),
            }
        }
        facts.known.into_iter().map(|fact| fact.text).collect()
    }
}

struct Fact {
    text: String,
    reads: Vec<VarId>,
}

struct Facts<'a> {
    checked: &'a Checked,
    known: VecDeque<Fact>,
}

impl Facts<'_> {
    fn add(&mut self, about: &Expr, phrase: impl FnOnce(String) -> String) {
        let mut reads = Vec::new();
        about.visit(&mut |expr| reads.extend(if let Expr::Var(var) = expr { Some(*var) } else { None }));
        if self.known.len() == MAX_FACTS {
            self.known.pop_front();
        }
        self.known.push_back(Fact { text: phrase(expression_text(self.checked, about)), reads });
    }

    fn assume(&mut self, cond: &Expr, holds: bool) {
        self.add(cond, |cond| if holds { cond } else { format!("!({cond})") });
    }

    /// Drops what the statement may make untrue. A hole may assign any mutable name.
    fn forget(&mut self, statement: &Stmt) {
        let is_mutable = |var: &VarId| self.checked[*var].mutable;
        statement.visit(&mut |statement| {
            if let StmtKind::Hole(_) = statement.kind {
                self.known.retain(|fact| !fact.reads.iter().any(is_mutable));
            }
            let assigned = statement.target().map_or(&[][..], Target::bindings);
            self.known.retain(|fact| !assigned.iter().any(|binding| fact.reads.contains(&binding.var)));
        });
    }

    /// Goes past a statement.
    fn pass(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::If { cond, then, otherwise } if stops(then) != stops(otherwise) => {
                self.assume(cond, stops(otherwise));
                let taken = if stops(then) { otherwise } else { then };
                return taken.iter().for_each(|statement| self.pass(statement));
            }
            _ => self.forget(statement),
        }
        match &statement.kind {
            StmtKind::Assert { cond, .. } => self.assume(cond, true),
            StmtKind::Let { target: Target::Name(binding), value, .. } if !value.reads(binding.var) => {
                self.assume(&Expr::Binary(BinaryOp::Eq, Box::new([Expr::Var(binding.var), value.clone()])), true);
            }
            StmtKind::While(repeat) if !may_break(&repeat.body) => {
                repeat.invariants.iter().for_each(|clause| self.assume(&clause.expr, true));
                self.assume(&repeat.cond, false);
            }
            _ => {}
        }
    }

    /// Goes into one of a statement's blocks.
    fn enter(&mut self, statement: &Stmt, block: &[Stmt]) {
        let is_entered = |other: &[Stmt]| std::ptr::eq(other, block);
        match &statement.kind {
            StmtKind::If { cond, then, .. } => self.assume(cond, is_entered(then)),
            StmtKind::While(repeat) => {
                repeat.invariants.iter().for_each(|clause| self.assume(&clause.expr, true));
                self.assume(&repeat.cond, true);
            }
            StmtKind::For(each) => {
                each.invariants.iter().for_each(|clause| self.assume(&clause.expr, true));
                if let Pattern::Name(item) = each.item {
                    let item = &self.checked[item].name;
                    self.add(&each.items, |items| format!("contains({items}, ${item})"));
                }
            }
            StmtKind::Match { on, cases, .. } => {
                let taken = cases.iter().find(|(_, body)| is_entered(body));
                let (sign, cases) = taken.map_or(("!=", &cases[..]), |case| ("==", std::slice::from_ref(case)));
                cases
                    .iter()
                    .for_each(|(key, _)| self.add(on, |on| format!("str({on}) {sign} '{}'", key.escape_debug())));
            }
            StmtKind::Try { body, .. } if !is_entered(body) => body.iter().for_each(|statement| self.forget(statement)),
            _ => {}
        }
    }

    /// Goes through the operators that evaluate the hole only on some condition.
    fn approach(&mut self, expr: &Expr, hole: &str) {
        let has_it = |expr| holes_in(expr).contains(&hole);
        match expr {
            Expr::Choose(parts) if has_it(&parts[1]) || has_it(&parts[2]) => self.assume(&parts[0], has_it(&parts[1])),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), parts) if has_it(&parts[1]) => {
                self.assume(&parts[0], *op == BinaryOp::And);
            }
            _ if !has_it(expr) => return,
            _ => {}
        }
        expr.for_each_child(|child| self.approach(child, hole));
    }
}

/// Whether no run goes on after the block.
fn stops(block: &[Stmt]) -> bool {
    block.iter().any(|statement| match &statement.kind {
        StmtKind::Return(_) | StmtKind::Raise { .. } | StmtKind::RaiseAgain(_) => true,
        StmtKind::Break | StmtKind::Continue => true,
        StmtKind::If { then, otherwise, .. } => stops(then) && stops(otherwise),
        _ => false,
    })
}

fn may_break(block: &[Stmt]) -> bool {
    let mut found = false;
    for statement in block {
        statement.visit(&mut |statement| found |= matches!(statement.kind, StmtKind::Break | StmtKind::Hole(_)));
    }
    found
}
