//! Expressions. Each writes its destination only as its last act, so the destination may be a name that it reads.

use llmol_vm::code::{Arithmetic, Comparison, Instruction, Label, Reg, Src};
use smallvec::SmallVec;

use super::Emitter;
use crate::tree::{BinaryOp, Expr, Literal, Step};

pub(super) type Sources = SmallVec<Src, 8>;

pub(super) fn arithmetic(op: BinaryOp) -> Option<Arithmetic> {
    Some(match op {
        BinaryOp::Add => Arithmetic::Add,
        BinaryOp::Sub => Arithmetic::Sub,
        BinaryOp::Mul => Arithmetic::Mul,
        BinaryOp::Div => Arithmetic::Div,
        BinaryOp::FloorDiv => Arithmetic::FloorDiv,
        BinaryOp::Mod => Arithmetic::Mod,
        _ => return None,
    })
}

pub(super) fn comparison(op: BinaryOp) -> Option<Comparison> {
    Some(match op {
        BinaryOp::Eq => Comparison::Eq,
        BinaryOp::Ne => Comparison::Ne,
        BinaryOp::Lt => Comparison::Lt,
        BinaryOp::Le => Comparison::Le,
        BinaryOp::Gt => Comparison::Gt,
        BinaryOp::Ge => Comparison::Ge,
        _ => return None,
    })
}

pub(super) fn text(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Literal(Literal::Text(text)) => Some(text),
        _ => None,
    }
}

/// Whether evaluating it can neither fail nor cost anything.
fn is_atom(expr: &Expr) -> bool {
    matches!(expr, Expr::Literal(_) | Expr::Var(_) | Expr::Input)
}

impl<'a> Emitter<'a> {
    /// Where the value is: a name's own register, a constant, or a temporary of the enclosing scope.
    pub(super) fn operand(&mut self, expr: &'a Expr) -> Src {
        self.existing(expr).unwrap_or_else(|| {
            let temp = self.f.temp();
            self.scoped(|e| e.compute(temp, expr));
            temp.into()
        })
    }

    pub(super) fn operands(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Sources {
        exprs.into_iter().map(|expr| self.operand(expr)).collect()
    }

    pub(super) fn operand_or_null(&mut self, expr: Option<&'a Expr>) -> Src {
        match expr {
            Some(expr) => self.operand(expr),
            None => self.null(),
        }
    }

    fn existing(&mut self, expr: &'a Expr) -> Option<Src> {
        match expr {
            Expr::Var(var) => Some(self.home(*var).into()),
            Expr::Input => Some(self.input()),
            Expr::Constant(id) => self.literal(expr).or_else(|| Some(self.constant(*id))),
            _ => self.shared(expr).or_else(|| self.literal(expr)),
        }
    }

    pub(super) fn expr(&mut self, dst: Reg, expr: &'a Expr) {
        match self.existing(expr) {
            Some(src) => self.copy(dst, src),
            None => self.scoped(|e| e.compute(dst, expr)),
        }
    }

    fn compute(&mut self, dst: Reg, expr: &'a Expr) {
        if self.fuse(dst, expr) {
            return;
        }
        match expr {
            Expr::Array(items) => {
                let items = self.operands(items);
                self.new_array(dst, &items);
            }
            Expr::Object(entries) => {
                let entry = |(key, value): &'a (Expr, Expr)| [self.shared_operand(key), self.operand(value)];
                let entries: Sources = entries.iter().flat_map(entry).collect();
                self.new_object(dst, &entries);
            }
            Expr::Template(parts) => {
                let parts = self.operands(parts);
                self.template(dst, &parts);
            }
            Expr::Negate(operand) => {
                let src = self.operand(operand);
                self.op(Instruction::Negate { dst, src });
            }
            Expr::Not(operand) => {
                let src = self.operand(operand);
                self.op(Instruction::Not { dst, src });
            }
            Expr::Binary(op, operands) => self.binary(dst, *op, operands),
            Expr::Choose(parts) => {
                let [cond, then, otherwise] = &**parts;
                self.either(cond, |e| e.expr(dst, then), |e| e.expr(dst, otherwise));
            }
            Expr::Chain(base, steps) => self.chain(dst, base, steps, false),
            Expr::Call(call) => {
                let arguments = self.arguments(call);
                self.invoke(dst, call.callee, &arguments, None);
            }
            Expr::Literal(_) | Expr::Var(_) | Expr::Constant(_) | Expr::Input => {
                unreachable!("these need no computing")
            }
            Expr::Hole(_) => unreachable!("a program with holes is not compiled"),
        }
    }

    pub(super) fn new_array(&mut self, dst: Reg, items: &[Src]) {
        let items = self.list(items);
        self.op(Instruction::NewArray { dst, items });
    }

    pub(super) fn new_object(&mut self, dst: Reg, entries: &[Src]) {
        let entries = self.list(entries);
        self.op(Instruction::NewObject { dst, entries });
    }

    pub(super) fn record(&mut self, dst: Reg, fields: &[(&'a str, Src)]) {
        let entries: Sources = fields.iter().flat_map(|&(key, value)| [self.text(key), value]).collect();
        self.new_object(dst, &entries);
    }

    pub(super) fn template(&mut self, dst: Reg, parts: &[Src]) {
        let parts = self.list(parts);
        self.op(Instruction::Template { dst, parts });
    }

    pub(super) fn index(&mut self, dst: Reg, container: impl Into<Src>, key: Src) {
        self.op(Instruction::Index { dst, container: container.into(), key, lenient: false });
    }

    pub(super) fn add(&mut self, dst: Reg, a: impl Into<Src>, b: Src) {
        self.op(Instruction::Arithmetic { op: Arithmetic::Add, dst, a: a.into(), b });
    }

    pub(super) fn jump_if_null(&mut self, value: Src, to: Label) {
        let null = self.null();
        self.op(Instruction::JumpIfCompare { op: Comparison::Eq, a: value, b: null, to });
    }

    fn binary(&mut self, dst: Reg, op: BinaryOp, [left, right]: &'a [Expr; 2]) {
        if matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce) {
            return self.deciding_operand(dst, op, left, right);
        }
        let (a, b) = (self.operand(left), self.operand(right));
        self.op(match (arithmetic(op), comparison(op)) {
            (Some(op), _) => Instruction::Arithmetic { op, dst, a, b },
            (_, op) => Instruction::Compare { op: op.expect("every other operator compares"), dst, a, b },
        });
    }

    fn deciding_operand(&mut self, dst: Reg, op: BinaryOp, left: &'a Expr, right: &'a Expr) {
        // Nothing reads a temporary before it has its value, so one may hold the left operand meanwhile.
        let first = if self.f.is_temp(dst) { dst } else { self.f.temp() };
        match left {
            Expr::Chain(base, steps) if op == BinaryOp::Coalesce => self.scoped(|e| e.chain(first, base, steps, true)),
            _ => self.expr(first, left),
        }
        let (decided, null) = (self.f.label(), self.null());
        self.op(match op {
            BinaryOp::Coalesce => {
                Instruction::JumpIfCompare { op: Comparison::Ne, a: first.into(), b: null, to: decided }
            }
            _ => Instruction::JumpIf { when: op == BinaryOp::Or, cond: first.into(), to: decided },
        });
        self.expr(first, right);
        self.f.bind(decided);
        self.copy(dst, first);
    }

    /// In a `lenient` chain, the left of `??`, every step is as if it were written with `?.`.
    fn chain(&mut self, dst: Reg, base: &'a Expr, steps: &'a [Step], lenient: bool) {
        let mut container = match base {
            // `(a.b).c` is the same chain as `a.b.c` to `??`.
            Expr::Chain(inner, inner_steps) if lenient => {
                let temp = self.f.temp();
                self.chain(temp, inner, inner_steps, true);
                temp.into()
            }
            _ => self.operand(base),
        };
        let between = self.f.temp();
        let mut missed = None;
        // From here on null may simply flow through: each step gives null for it, and no key has to be skipped.
        let is_plain = |step: &Step| (lenient || step.optional) && is_atom(&step.key);
        let plain_from = steps.iter().rposition(|step| !is_plain(step)).map_or(0, |at| at + 1);
        for (at, step) in steps.iter().enumerate() {
            let (result, is_optional) = (if at + 1 == steps.len() { dst } else { between }, lenient || step.optional);
            self.scoped(|e| {
                if is_optional && at > 0 && !is_atom(&step.key) {
                    let to = *missed.get_or_insert_with(|| e.f.label());
                    e.jump_if_null(container, to);
                }
                let key = e.operand(&step.key);
                let lenient = is_optional && (lenient || at + 1 >= plain_from);
                if is_optional && !lenient {
                    let to = *missed.get_or_insert_with(|| e.f.label());
                    e.op(Instruction::JumpUnlessHas { container, key, to });
                }
                e.op(Instruction::Index { dst: result, container, key, lenient });
            });
            container = result.into();
        }
        if let Some(missed) = missed {
            let (done, null) = (self.f.label(), self.null());
            self.f.jump(done);
            self.f.bind(missed);
            self.copy(dst, null);
            self.f.bind(done);
        }
    }

    pub(super) fn either(&mut self, cond: &'a Expr, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let (other, done) = (self.f.label(), self.f.label());
        self.jump_if(cond, false, other);
        then(self);
        self.f.jump(done);
        self.f.bind(other);
        otherwise(self);
        self.f.bind(done);
    }

    /// Jumps if the truth of `cond` is `when`.
    pub(super) fn jump_if(&mut self, cond: &'a Expr, when: bool, to: Label) {
        self.scoped(|e| match cond {
            Expr::Literal(Literal::Bool(bool)) if *bool == when => e.f.jump(to),
            Expr::Literal(Literal::Bool(_)) => {}
            Expr::Not(inner) => e.jump_if(inner, !when, to),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let (decisive, past) = (*op == BinaryOp::Or, e.f.label());
                e.jump_if(&operands[0], decisive, if decisive == when { to } else { past });
                e.jump_if(&operands[1], when, to);
                e.f.bind(past);
            }
            Expr::Binary(op, operands) if let Some(op) = comparison(*op) => {
                let (a, b) = (e.operand(&operands[0]), e.operand(&operands[1]));
                e.op(Instruction::JumpIfCompare { op: if when { op } else { op.negated() }, a, b, to });
            }
            _ => {
                let cond = e.operand(cond);
                e.op(Instruction::JumpIf { when, cond, to });
            }
        });
    }
}
