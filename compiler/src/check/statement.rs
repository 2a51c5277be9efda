//! Bodies, and the statements that hold them.

use std::mem::replace;

use super::Checker;
use super::expression::stand_in;
use super::scope::{Arms, Ended, Exit, Meaning, Role};
use crate::Code;
use crate::syntax::document::{Kind, Node};
use crate::syntax::grammar::{self, Fields, Key, Op};
use crate::syntax::template::is_bare_expression;
use crate::tree::{Block, Branch, Clause, Expr, For, Literal, Pattern, Stmt, StmtKind, VarId, While};

impl<'d> Checker<'d, '_> {
    /// A body that is absent has been reported.
    pub(super) fn body(&mut self, node: Option<Node<'d>>) -> (Block, Exit) {
        let Some(node) = node else { return (Vec::new(), Exit::Unknown) };
        if let Some(name) = grammar::hole_name(node) {
            let kind = StmtKind::Hole(self.hole(name, node, None));
            return (vec![Stmt { at: self.position(node.at()), kind }], Exit::Unknown);
        }
        let (mut block, mut exit) = (Vec::with_capacity(node.items().count()), Exit::GoesOn);
        for item in node.items() {
            if let Some((statement, its_exit)) = self.statement(item, false) {
                block.push(statement);
                exit = exit.max(its_exit);
            }
        }
        (block, exit)
    }

    /// Any statement but a top-level `def`. A `use` leaves nothing in the tree.
    pub(super) fn statement(&mut self, node: Node<'d>, top_level: bool) -> Option<(Stmt, Exit)> {
        if self.has_enough_errors() {
            return None;
        }
        let (kind, exit) = match grammar::op_of(node, &mut self.unit.problems) {
            Some(op @ (Op::Use | Op::Def)) if !top_level => self.misplaced_declaration(op, node),
            Some(op) => {
                let fields = &Fields::read(op.record(), node, &mut self.unit.problems);
                if op == Op::Use {
                    self.use_statement(fields);
                    return None;
                }
                match op {
                    Op::If => self.if_statement(fields),
                    Op::While => self.while_statement(fields),
                    Op::For => self.for_statement(fields),
                    Op::Match => self.match_statement(fields),
                    Op::Try => self.try_statement(fields),
                    Op::Parallel => self.parallel(fields),
                    _ => self.simple_statement(op, fields, top_level),
                }
            }
            None => self.unchecked(node),
        };
        Some((Stmt { at: self.position(node.at()), kind }, exit))
    }

    fn simple_statement(&mut self, op: Op, fields: &Fields<'d>, top_level: bool) -> (StmtKind, Exit) {
        match op {
            Op::Let => (self.let_statement(fields, top_level), Exit::GoesOn),
            Op::Call => self.call_statement(fields),
            Op::Raise => (self.raise(fields), Exit::Stops),
            Op::Return => {
                if self.unit.context.in_branch {
                    let (message, fix) =
                        ("A branch of `parallel` cannot return.", "Bind a name here, and return it afterwards.");
                    self.report(fields.node.at(), Code::MisplacedStatement, message, fix);
                }
                (StmtKind::Return(self.value_field(fields, Key::Value)), Exit::Stops)
            }
            _ => {
                let (cond, text) =
                    (self.expression_field(fields, Key::Cond), fields.text(Key::Cond).unwrap_or_default());
                let message = self.value_field(fields, Key::Message).map(Box::new);
                (StmtKind::Assert { cond, text: text.into(), message }, Exit::GoesOn)
            }
        }
    }

    /// Stands in for a statement that cannot be made out.
    pub(super) fn unchecked(&mut self, node: Node<'d>) -> (StmtKind, Exit) {
        self.doubt(&node.span());
        let kind = match stand_in(node) {
            Expr::Hole(name) => StmtKind::Hole(name),
            _ => StmtKind::Parallel(Vec::new()),
        };
        (kind, Exit::Unknown)
    }

    fn misplaced_declaration(&mut self, op: Op, node: Node<'d>) -> (StmtKind, Exit) {
        let message = format!("`{}` belongs at top level.", op.record().name);
        self.report(node.at(), Code::MisplacedStatement, message, "Move it out of this body, to a line of its own.");
        self.unchecked(node)
    }

    fn raise(&mut self, fields: &Fields<'d>) -> StmtKind {
        let [message, data] = [Key::Message, Key::Data].map(|key| self.value_field(fields, key).map(Box::new));
        if let Some(error) = fields.get(Key::Error) {
            let value = self.value(error, false);
            if [Key::Kind, Key::Message, Key::Data].into_iter().any(|key| fields.is_written(key)) {
                let message = "`error` raises an Error object as it is, so it takes no `kind`, `message` or `data`.";
                self.report(error.at(), Code::InvalidField, message, r#"Keep `error` alone, or pass it as "data"."#);
            } else if matches!(value, Expr::Literal(_) | Expr::Template(_) | Expr::Array(_)) {
                let fix = r#"Write "error":"$e.Error", or raise anew with "kind" and "message"."#;
                self.report(error.at(), Code::InvalidField, "`error` takes an Error object.", fix);
            }
            return StmtKind::RaiseAgain(value);
        }
        let kind = fields.text(Key::Kind).unwrap_or_default();
        match fields.get(Key::Kind) {
            Some(node) if kind.is_empty() || is_bare_expression(kind) || kind.contains("${") => {
                let fix = r#"Write a fixed name such as "NotFound", or pass a failure on with "error":"$e.Error"."#;
                self.report(node.at(), Code::InvalidField, "`kind` is a literal, and not empty.", fix);
            }
            None if !fields.is_written(Key::Kind) => {
                let fix = r#"Add a name for the failure, such as "kind":"NotFound"."#;
                self.report(fields.node.at(), Code::MissingField, "`raise` needs `kind` or `error`.", fix);
            }
            _ => {}
        }
        StmtKind::Raise { kind: kind.into(), message, data }
    }

    fn arm(&mut self, arms: &mut Arms, node: Option<Node<'d>>, why: Ended) -> Block {
        let (block, exit) = self.body(node);
        self.unit.scope.end_arm(arms, exit, why, &mut self.program.checked.types);
        block
    }

    fn if_statement(&mut self, fields: &Fields<'d>) -> (StmtKind, Exit) {
        let cond = self.expression_field(fields, Key::Cond);
        let mut arms = self.unit.scope.start_arms();
        let then = self.arm(&mut arms, fields.get(Key::Then), Ended::Branch);
        let otherwise = if fields.is_written(Key::Else) {
            self.arm(&mut arms, fields.get(Key::Else), Ended::Branch)
        } else {
            self.unit.scope.end_arm(&mut arms, Exit::GoesOn, Ended::Branch, &mut self.program.checked.types);
            Vec::new()
        };
        (StmtKind::If { cond, then, otherwise }, self.unit.scope.end_arms(arms))
    }

    fn match_statement(&mut self, fields: &Fields<'d>) -> (StmtKind, Exit) {
        let on = self.expression_field(fields, Key::On);
        let (mut arms, mut cases, mut default) = (self.unit.scope.start_arms(), Vec::new(), None);
        for (key, body) in fields.get(Key::Cases).into_iter().flat_map(Node::entries) {
            let body = grammar::inner_body(body, &mut self.unit.problems);
            let body = self.arm(&mut arms, body, Ended::Branch);
            match key.text() {
                "_" => default = Some(body),
                text => cases.push((text.into(), body)),
            }
        }
        (StmtKind::Match { on, cases, default }, self.unit.scope.end_arms(arms))
    }

    fn try_statement(&mut self, fields: &Fields<'d>) -> (StmtKind, Exit) {
        let mut arms = self.unit.scope.start_arms();
        let body = self.arm(&mut arms, fields.get(Key::Body), Ended::TryBody);
        let catch = fields.get(Key::Catch).map(|name| self.introduce(name, Role::Catch));
        let handler = self.arm(&mut arms, fields.get(Key::Handler), Ended::Branch);
        (StmtKind::Try { body, catch, handler }, self.unit.scope.end_arms(arms))
    }

    /// Also ends the names bound since `mark`, and says whether a `flow.break` leaves the loop.
    fn loop_body(&mut self, fields: &Fields<'d>, mark: usize) -> (Block, bool) {
        let outer = self.unit.context.loop_is_left.replace(false);
        let (body, exit) = self.body(fields.get(Key::Body));
        self.unit.scope.end(mark, Ended::Loop);
        (body, replace(&mut self.unit.context.loop_is_left, outer) == Some(true) || exit == Exit::Unknown)
    }

    fn while_statement(&mut self, fields: &Fields<'d>) -> (StmtKind, Exit) {
        let cond = self.expression_field(fields, Key::Cond);
        let (invariants, decreases) =
            (self.clauses(fields, Key::Invariant), self.clauses(fields, Key::Decreases).pop());
        let (body, is_left) = self.loop_body(fields, self.unit.scope.mark());
        let exit = if cond == Expr::Literal(Literal::Bool(true)) && !is_left { Exit::Stops } else { Exit::GoesOn };
        (StmtKind::While(Box::new(While { cond, invariants, decreases, body })), exit)
    }

    fn for_statement(&mut self, fields: &Fields<'d>) -> (StmtKind, Exit) {
        let items = self.expression_field(fields, Key::In);
        let mark = self.unit.scope.mark();
        let (index, invariants) = self.index_and_invariants(fields);
        let item = fields.get(Key::Var).map_or(Pattern::Unpack(Vec::new()), |node| self.pattern(node));
        let (body, _) = self.loop_body(fields, mark);
        (StmtKind::For(Box::new(For { item, index, items, invariants, body })), Exit::GoesOn)
    }

    /// Where the loop gives its position no name, its invariants may still call that `index`.
    fn index_and_invariants(&mut self, fields: &Fields<'d>) -> (Option<VarId>, Vec<Clause>) {
        let named = fields.get(Key::Index).map(|name| self.introduce(name, Role::Loop));
        let mark = self.unit.scope.mark();
        let wanted = fields.get(Key::Invariant).is_some_and(|clauses| clauses.raw().contains("index"));
        let implied = (wanted && named.is_none() && !self.is_visible("index"))
            .then(|| self.hide_with("index", fields.node.at(), Role::Loop));
        self.unit.context.sees_only =
            Some("An invariant sees the names from before the loop, and its `index` but not its `var`.");
        let invariants = self.clauses(fields, Key::Invariant);
        self.unit.context.sees_only = None;
        self.unit.scope.end(mark, Ended::Expression);
        (named.or(implied), invariants)
    }

    fn parallel(&mut self, fields: &Fields<'d>) -> (StmtKind, Exit) {
        let (mark, context) = (self.unit.scope.mark(), &mut self.unit.context);
        let outer = (context.loop_is_left.take(), replace(&mut context.in_branch, true));
        let outer_floor = replace(&mut self.unit.scope.branch_floor, mark);
        let (mut branches, mut exported, mut exit) = (Vec::new(), Vec::new(), Exit::GoesOn);
        for node in fields.each(Key::Branches) {
            if node.kind() == Kind::Object {
                self.doubt(&node.span());
            }
            let node = grammar::inner_body(node, &mut self.unit.problems);
            let (body, its_exit) = self.body(node);
            let own = self.unit.scope.since(mark);
            let vars = own.iter().filter_map(|entry| match entry.bound.meaning {
                Meaning::Var(var) => Some(var),
                Meaning::Constant(_) => None,
            });
            branches.push(Branch { body, exports: vars.collect() });
            exported.extend_from_slice(own);
            exit = exit.max(its_exit);
            self.unit.scope.end(mark, Ended::Parallel);
        }
        (self.unit.context.loop_is_left, self.unit.context.in_branch) = outer;
        self.unit.scope.branch_floor = outer_floor;
        for entry in exported {
            if self.unit.scope.restore(entry).is_some() {
                let message = format!("Two branches bind `{}`.", self.name_of(entry.bound.meaning));
                let fix = "Rename one: the names of all branches are visible after the `parallel`.";
                self.report(entry.bound.at, Code::DuplicateBinding, message, fix);
            }
        }
        (StmtKind::Parallel(branches), exit)
    }
}
