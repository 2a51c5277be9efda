//! `UnhandledResult`: follows each bound envelope along every path until it is inspected.
//!
//! One walk gives each name the set of `call` lines whose envelope it may hold uninspected. Sets are nodes of a graph
//! of unions, so that a loop needs no second pass, and paths are joined from a log of changes, so that a join costs
//! only what differs between them.

use std::mem::{replace, take};

use foldhash::HashMap;

use crate::Code;
use crate::syntax::Problem;
use crate::syntax::document::{Document, Node};
use crate::syntax::grammar::Key;
use crate::tree::{Arg, Args, BinaryOp, Call, Expr, Literal, Position, Stmt, StmtKind, Target, VarId};

/// Whether text that could not be read might have inspected an envelope.
pub fn may_inspect(text: &str) -> bool {
    text.contains("IsSuccess") || text.contains("Error")
}

/// A place in [`Envelopes::sets`], or none for the empty set.
type Set = Option<usize>;

struct SetNode {
    /// A union, or with no parts the envelope of one line.
    parts: [Set; 2],
    line: Option<Position>,
    inspected: bool,
    reported: bool,
}

/// A point that several paths lead to.
#[derive(Default)]
struct Join {
    /// How much of the log had been written when a path last arrived.
    seen: Option<usize>,
    /// The names that have changed since the first path arrived, each with the union over the paths.
    sets: HashMap<VarId, Set>,
}

#[derive(Default)]
pub struct Envelopes {
    sets: Vec<SetNode>,
    held: HashMap<VarId, Set>,
    /// Each change to `held`, with what it replaced.
    log: Vec<(VarId, Set)>,
    unreachable: bool,
    /// For each enclosing loop, its exit and its next pass.
    loops: Vec<[Join; 2]>,
    handlers: Vec<Join>,
    statement: Position,
    /// These wait until the enclosing loops are closed, and their sets complete.
    inspections: Vec<Set>,
    value_reads: Vec<(Set, Position)>,
    /// Earlier sets may have been inspected by a hole or by text that could not be read.
    forgiven: usize,
}

impl Envelopes {
    /// Follows further statements, and reports each `Value` that is read too soon.
    pub fn follow(&mut self, block: &[Stmt], document: &Document, problems: &mut Vec<Problem>) {
        self.block(block);
        for set in take(&mut self.inspections) {
            self.mark(set, |node| &mut node.inspected);
        }
        for (set, at) in take(&mut self.value_reads) {
            if let Some(line) = self.mark(set, |node| &mut node.reported) {
                let name = bound_name(document, line).map_or("r", Node::text).trim_start_matches('$');
                let message = format!(
                    "`${name}.Value` is read on a path where the call at line {} may have failed unnoticed.",
                    line.line
                );
                let fix =
                    format!(r#"Test `${name}.IsSuccess` first, or add "unwrap":true to the call and read `${name}`."#);
                problems.push(Problem::new(document.offset(at), Code::UnhandledResult, message, fix));
            }
        }
    }

    /// Reports the envelopes that nothing has inspected.
    pub fn finish(&self, document: &Document, problems: &mut Vec<Problem>) {
        let ignored = self.sets[self.forgiven..].iter().filter(|node| !node.inspected && !node.reported);
        for line in ignored.filter_map(|node| node.line) {
            let bind = bound_name(document, line);
            let name = bind.map_or("r", Node::text).trim_start_matches('$');
            let message = format!("`{name}` is an envelope that may hold a failure, and nothing inspects it.");
            let fix =
                format!(r#"Add "unwrap":true to bind the value and raise a failure, or test `${name}.IsSuccess`."#);
            problems.push(Problem::new(
                bind.map_or(document.offset(line), Node::at),
                Code::UnhandledResult,
                message,
                fix,
            ));
        }
    }

    pub fn forgive(&mut self) {
        self.forgiven = self.sets.len();
    }

    /// Sets a flag throughout a set, and gives one of its lines that lacked it.
    fn mark(&mut self, set: Set, flag: fn(&mut SetNode) -> &mut bool) -> Option<Position> {
        let (mut unvisited, mut line) = (Vec::from_iter(set), None);
        while let Some(index) = unvisited.pop() {
            let node = &mut self.sets[index];
            if !replace(flag(node), true) {
                line = line.or(node.line.filter(|_| index >= self.forgiven));
                unvisited.extend(node.parts.into_iter().flatten());
            }
        }
        line
    }

    fn add(&mut self, parts: [Set; 2], line: Option<Position>) -> usize {
        self.sets.push(SetNode { parts, line, inspected: false, reported: false });
        self.sets.len() - 1
    }

    fn get(&self, var: VarId) -> Set {
        self.held.get(&var).copied().flatten()
    }

    fn set(&mut self, var: VarId, set: Set) {
        let old = self.get(var);
        if old != set {
            self.held.insert(var, set);
            self.log.push((var, old));
        }
    }

    /// Records that the current path may go to `join`.
    fn branch_to(&mut self, join: &mut Join) {
        if self.unreachable {
            return;
        }
        for index in join.seen.replace(self.log.len()).unwrap_or(self.log.len())..self.log.len() {
            let (var, old) = self.log[index];
            let set = join.sets.entry(var).or_insert(old);
            *set = match (*set, self.get(var)) {
                (a, b) if a.is_some() && b.is_some() && a != b => Some(self.add([a, b], None)),
                (a, b) => a.or(b),
            };
        }
    }

    fn jump_to(&mut self, join: &mut Join) {
        self.branch_to(join);
        self.unreachable = true;
    }

    /// Goes on from `join`, which the current path falls into.
    fn enter(&mut self, mut join: Join) {
        self.branch_to(&mut join);
        let Some(seen) = join.seen else { return };
        for &(var, old) in &self.log[seen..] {
            join.sets.entry(var).or_insert(old);
        }
        let mut sets = Vec::from_iter(join.sets);
        sets.sort_unstable();
        sets.into_iter().for_each(|(var, set)| self.set(var, set));
        self.unreachable = false;
    }

    /// Follows code that may be skipped.
    fn perhaps(&mut self, follow: impl FnOnce(&mut Self)) {
        let mut after = Join::default();
        self.branch_to(&mut after);
        follow(self);
        self.enter(after);
    }

    /// Follows `cond`, and then one of two alternatives.
    fn either(&mut self, cond: &Expr, mut follow: impl FnMut(&mut Self, bool)) {
        let (mut otherwise, mut after) = (Join::default(), Join::default());
        self.condition(cond, false, &mut otherwise);
        follow(self, true);
        self.jump_to(&mut after);
        self.enter(otherwise);
        follow(self, false);
        self.enter(after);
    }

    fn block(&mut self, block: &[Stmt]) {
        for statement in block {
            // Whatever it is, it may raise.
            if let Some(mut handler) = self.handlers.pop() {
                self.branch_to(&mut handler);
                self.handlers.push(handler);
            }
            self.statement = statement.at;
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::If { cond, then, otherwise } => {
                self.either(cond, |this, taken| this.block(if taken { then } else { otherwise }));
            }
            StmtKind::Assert { cond, message, .. } => self.either(cond, |this, holds| {
                if !holds {
                    message.iter().for_each(|message| this.expression(message));
                    this.unreachable = true;
                }
            }),
            StmtKind::While(repeat) => self.repeat(statement, Some(&repeat.cond), &repeat.body),
            StmtKind::For(each) => {
                self.expression(&each.items);
                self.repeat(statement, None, &each.body);
            }
            StmtKind::Match { on, .. } => self.match_statement(statement, on),
            StmtKind::Try { body, handler, .. } => self.try_statement(body, handler),
            StmtKind::Parallel(_) => self.parallel(statement),
            StmtKind::Break | StmtKind::Continue => {
                if let Some(mut joins) = self.loops.pop() {
                    self.jump_to(&mut joins[usize::from(matches!(statement.kind, StmtKind::Continue))]);
                    self.loops.push(joins);
                }
            }
            StmtKind::Hole(_) => self.forgive(),
            _ => self.simple_statement(statement),
        }
    }

    fn simple_statement(&mut self, statement: &Stmt) {
        statement.for_each_operand(|operand| self.expression(operand));
        let target = match &statement.kind {
            StmtKind::Let { target, .. } => Some(target),
            StmtKind::Call(line) => line.bind.as_ref(),
            StmtKind::Constant(_) => None,
            _ => return self.unreachable = true,
        };
        match target {
            Some(Target::Name(binding)) => {
                let set = envelope_var(statement).map(|_| self.add([None; 2], Some(statement.at)));
                self.set(binding.var, set);
            }
            Some(Target::Unpack(bindings)) => bindings.iter().for_each(|binding| self.set(binding.var, None)),
            Some(Target::Place(..)) | None => {}
        }
    }

    fn repeat(&mut self, statement: &Stmt, cond: Option<&Expr>, body: &[Stmt]) {
        // Only a name that gets an envelope in the loop can bring more to a later pass than it had in the first.
        let mut carried = Vec::new();
        statement.visit(&mut |inner| carried.extend(envelope_var(inner).map(|var| (var, 0))));
        for (var, union) in &mut carried {
            *union = self.add([self.get(*var), None], None);
            self.set(*var, Some(*union));
        }
        statement.clauses().for_each(|clause| self.expression(&clause.expr));
        let mut exit = Join::default();
        match cond {
            Some(cond) => self.condition(cond, false, &mut exit),
            None => self.branch_to(&mut exit),
        }
        self.loops.push([exit, Join::default()]);
        self.block(body);
        let [exit, next_pass] = self.loops.pop().unwrap_or_default();
        self.enter(next_pass);
        if !replace(&mut self.unreachable, true) {
            carried.into_iter().for_each(|(var, union)| self.sets[union].parts[1] = self.get(var));
        }
        self.enter(exit);
    }

    fn match_statement(&mut self, statement: &Stmt, on: &Expr) {
        self.expression(on);
        let mut after = Join::default();
        statement.for_each_block(|case| {
            let mut next = Join::default();
            self.branch_to(&mut next);
            self.block(case);
            self.jump_to(&mut after);
            self.enter(next);
        });
        self.unreachable = true;
        self.enter(after);
    }

    fn try_statement(&mut self, body: &[Stmt], handler: &[Stmt]) {
        let mut after = Join::default();
        self.handlers.push(Join::default());
        self.block(body);
        self.jump_to(&mut after);
        let raised = self.handlers.pop().unwrap_or_default();
        self.enter(raised);
        self.block(handler);
        self.enter(after);
    }

    /// No branch can count on what another inspects, but what follows them all can.
    fn parallel(&mut self, statement: &Stmt) {
        let mut changes = Vec::new();
        let (unreachable, mut fails) = (self.unreachable, false);
        statement.for_each_block(|branch| {
            let start = self.log.len();
            self.block(branch);
            fails |= replace(&mut self.unreachable, unreachable);
            let mut before = HashMap::default();
            before.extend(self.log[start..].iter().rev().copied());
            for (var, old) in before {
                changes.extend(Some((var, self.get(var))).filter(|&(_, new)| new != old));
                self.set(var, old);
            }
        });
        changes.into_iter().for_each(|(var, set)| self.set(var, set));
        self.unreachable |= fails;
    }

    /// Follows a test that goes to `join` when its truth is `when`, and otherwise on.
    fn condition(&mut self, cond: &Expr, when: bool, join: &mut Join) {
        match cond {
            Expr::Literal(Literal::Bool(true)) if !when => {}
            Expr::Not(operand) => self.condition(operand, !when, join),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let (decisive, mut decided) = (*op == BinaryOp::Or, Join::default());
                self.condition(&operands[0], decisive, if decisive == when { join } else { &mut decided });
                self.condition(&operands[1], when, join);
                self.enter(decided);
            }
            _ => {
                self.expression(cond);
                self.branch_to(join);
            }
        }
    }

    fn expression(&mut self, expr: &Expr) {
        match expr {
            Expr::Binary(BinaryOp::And | BinaryOp::Or, _) => {
                let mut after = Join::default();
                self.condition(expr, false, &mut after);
                self.enter(after);
            }
            Expr::Binary(BinaryOp::Coalesce, operands) => {
                self.expression(&operands[0]);
                self.perhaps(|this| this.expression(&operands[1]));
            }
            Expr::Choose(operands) => {
                self.either(&operands[0], |this, taken| this.expression(&operands[if taken { 1 } else { 2 }]));
            }
            Expr::Call(call) => self.call(call),
            Expr::Hole(_) => self.forgive(),
            _ => {
                if let Expr::Chain(base, steps) = expr
                    && let (Expr::Var(var), Expr::Literal(Literal::Text(key))) = (&**base, &steps[0].key)
                {
                    self.read(*var, key);
                }
                expr.for_each_child(|child| self.expression(child));
            }
        }
    }

    fn call(&mut self, call: &Call) {
        let Args::Written(arguments) = &call.args else { return call.for_each_expr(|object| self.expression(object)) };
        for (_, argument) in arguments {
            match argument {
                Arg::Value(value) => self.expression(value),
                Arg::Arrow(arrow) => self.perhaps(|this| this.expression(&arrow.body)),
                Arg::Method(_) | Arg::Shape(_) => {}
            }
        }
    }

    fn read(&mut self, var: VarId, key: &str) {
        let set = self.get(var);
        match key {
            _ if set.is_none() => {}
            "IsSuccess" | "Error" => {
                self.inspections.push(set);
                self.set(var, None);
            }
            "Value" if !self.unreachable => self.value_reads.push((set, self.statement)),
            _ => {}
        }
    }
}

/// The name to which a statement binds an envelope.
fn envelope_var(statement: &Stmt) -> Option<VarId> {
    match &statement.kind {
        StmtKind::Call(line) if let (Some(Target::Name(binding)), false) = (&line.bind, line.unwrap) => {
            Some(binding.var)
        }
        _ => None,
    }
}

/// The `bind` field of the `call` at `line`.
fn bound_name(document: &Document, line: Position) -> Option<Node<'_>> {
    document.node_at(document.offset(line))?.field(Key::Bind)
}
