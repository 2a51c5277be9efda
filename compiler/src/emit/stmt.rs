//! Statements.

use llmol_vm::code::{Instruction, Src};

use super::expr::Sources;
use super::{Emitter, Job, Name};
use crate::tree::{Block, Branch, Expr, Stmt, StmtKind, Typing, VarId};

impl<'a> Emitter<'a> {
    pub(super) fn block(&mut self, block: &'a [Stmt]) {
        let outer = self.f.at;
        self.scoped(|e| {
            for (at, stmt) in block.iter().enumerate() {
                e.f.at = stmt.at;
                e.share_key(&block[at..]);
                e.scoped(|e| e.stmt(stmt));
            }
        });
        self.f.at = outer;
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        match &stmt.kind {
            StmtKind::Constant(id) => self.constant_line(*id),
            StmtKind::Let { target, value, ty } => self.let_line(target, value, *ty),
            StmtKind::Call(line) => self.call_line(line),
            StmtKind::If { cond, then, otherwise } => self.if_line(cond, then, otherwise),
            StmtKind::While(repeat) => self.while_loop(repeat),
            StmtKind::For(each) => self.for_loop(each),
            StmtKind::Match { on, cases, default } => self.match_line(on, cases, default.as_deref()),
            StmtKind::Try { body, catch, handler } => self.try_line(body, *catch, handler),
            StmtKind::Raise { kind, message, data } => {
                let message = match message {
                    Some(message) => self.operand(message),
                    None => self.text(""),
                };
                let data = self.operand_or_null(data.as_deref());
                self.raise(kind, message, data);
            }
            StmtKind::RaiseAgain(error) => {
                let error = self.operand(error);
                self.op(Instruction::Throw { error, resumed: false });
            }
            StmtKind::Parallel(branches) => self.parallel(branches),
            StmtKind::Return(value) => {
                let found = value.as_ref().map(|value| self.type_of(value));
                let value = self.operand_or_null(value.as_ref());
                self.return_line(value, found);
            }
            StmtKind::Assert { cond, text, message } => self.assert(cond, text, message.as_deref()),
            StmtKind::Break | StmtKind::Continue => {
                let exits = *self.f.loops.last().expect("the checker allows these only in loops");
                self.f.jump(if matches!(stmt.kind, StmtKind::Break) { exits.done } else { exits.next });
            }
            StmtKind::Hole(_) => unreachable!("a program with holes is not compiled"),
        }
    }

    fn if_line(&mut self, cond: &'a Expr, then: &'a [Stmt], otherwise: &'a [Stmt]) {
        if !otherwise.is_empty() {
            return self.either(cond, |e| e.block(then), |e| e.block(otherwise));
        }
        let done = self.f.label();
        self.jump_if(cond, false, done);
        self.block(then);
        self.f.bind(done);
    }

    pub(super) fn raise(&mut self, kind: &'a str, message: Src, data: Src) {
        let kind = self.text(kind);
        self.op(Instruction::Raise { kind, message, data });
    }

    pub(super) fn leave(&mut self, value: impl Into<Src>) {
        self.op(Instruction::Return { value: value.into(), sweep: false });
    }

    pub(super) fn return_null(&mut self) {
        let null = self.null();
        self.leave(null);
    }

    fn assert(&mut self, cond: &'a Expr, text: &'a str, message: Option<&'a Expr>) {
        let failed = self.f.label();
        self.jump_if(cond, false, failed);
        self.out_of_line(failed, |e| {
            let message = match message {
                Some(message) => e.operand(message),
                None => e.text(format!("`{text}` does not hold")),
            };
            let null = e.null();
            e.raise("AssertionError", message, null);
        });
    }

    /// Jumps to the target in the position of `on` among the keys, or goes on.
    pub(super) fn switch(&mut self, on: Src, cases: &[(&str, llmol_vm::code::Label)]) {
        struct Keys<'k, T>(&'k [(&'k str, T)]);
        impl<T> serde::Serialize for Keys<'_, T> {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().map(|(key, _)| (key, ())))
            }
        }
        let to = self.code.runs.add_targets(&Vec::from_iter(cases.iter().map(|&(_, to)| to)));
        let cases = self.json(&Keys(cases));
        self.op(Instruction::Switch { on, cases, to });
    }

    fn match_line(&mut self, on: &'a Expr, cases: &'a [(Box<str>, Block)], default: Option<&'a [Stmt]>) {
        let (on, done) = (self.operand(on), self.f.label());
        let targets = Vec::from_iter(cases.iter().map(|(key, _)| (&**key, self.f.label())));
        self.switch(on, &targets);
        match default {
            Some(default) => self.block(default),
            None => {
                let (message, parts) =
                    (self.f.temp(), [self.text("no case matches `"), on, self.text("`, and there is no `_`")]);
                self.template(message, &parts);
                self.raise("NoMatch", message.into(), on);
            }
        }
        for ((_, body), (_, label)) in cases.iter().zip(targets) {
            self.f.jump(done);
            self.f.bind(label);
            self.block(body);
        }
        self.f.bind(done);
    }

    fn try_line(&mut self, body: &'a [Stmt], catch: Option<VarId>, handler: &'a [Stmt]) {
        let (failed, done, error) = (self.f.label(), self.f.label(), self.f.temp());
        self.guarded(failed, |e| e.block(body));
        self.f.jump(done);
        self.f.bind(failed);
        self.op(Instruction::Catch { dst: error });
        if let Some(catch) = catch {
            let home = self.home(catch);
            self.envelope(home, Err(error.into()));
        }
        self.block(handler);
        self.f.bind(done);
    }

    /// Each branch is a function of the outer names that it reads, and returns an array of the names that it binds.
    fn parallel(&mut self, branches: &'a [Branch]) {
        for branch in branches {
            let captured = self.outer_names(branch);
            let args: Sources = captured.iter().map(|&name| self.home(name).into()).collect();
            let job = Job::Branch { branch, captured, def: self.f.def.unwrap_or_default(), at: self.f.at };
            let (function, args) = (self.enqueue(job), self.list(&args));
            self.op(Instruction::Fork { function, args });
        }
        let (results, exports) = (self.f.temp(), self.f.temp());
        self.op(Instruction::Join { dst: results });
        for (branch, at) in branches.iter().zip(0..).filter(|(branch, _)| !branch.exports.is_empty()) {
            let at = self.int(at);
            self.index(exports, results, at);
            for (&var, at) in branch.exports.iter().zip(0..) {
                let (home, at) = (self.home(var), self.int(at));
                self.index(home, exports, at);
                self.bind_type(var, llmol_vm::types::Types::ANY);
            }
        }
    }

    fn outer_names(&self, branch: &'a Branch) -> Vec<Name> {
        let mut names = Vec::new();
        let mut note = |expr: &Expr| match *expr {
            Expr::Var(var) if !branch.exports.contains(&var) => names.push(var.into()),
            Expr::Constant(id) => names.push(self.name_of(id)),
            _ => {}
        };
        branch.body.iter().for_each(|stmt| stmt.visit(&mut |stmt| stmt.for_each_expr(|expr| expr.visit(&mut note))));
        names.retain(|&name| self.existing_home(name).is_some());
        names.sort_unstable();
        names.dedup();
        names
    }

    pub(super) fn branch(&mut self, branch: &'a Branch, captured: &[Name]) {
        for &name in captured {
            let param = self.f.param();
            self.set_home(name, param);
        }
        self.block(&branch.body);
        let exports: Sources = branch.exports.iter().map(|&var| self.home(var).into()).collect();
        let result = self.f.temp();
        self.new_array(result, &exports);
        self.leave(result);
    }
}
