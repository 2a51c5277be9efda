//! Evaluates a key or container once where an update names it twice:
//!
//! ```text
//! m[x.kind] = push(get(m, x.kind, []), x)
//! ```
//!
//! That is quicker, and it shows the `ownership` pass, which compares registers, that the part read is the one replaced.

use llmol_vm::code::Src;
use llmol_vm::methods::Builtin;

use super::Emitter;
use crate::tree::{Arg, Args, BinaryOp, Call, Callee, Expr, Literal, Stmt, StmtKind};

/// These bound the time for comparing expressions.
const MAX_SHARED: usize = 8;
const MAX_NODES: usize = 24;
const STATEMENTS_AHEAD: usize = 6;

/// The first arguments of a call of this built-in method, if they are written in order.
pub(super) fn arguments_of<'a, const N: usize>(call: &'a Call, method: &str) -> Option<[&'a Expr; N]> {
    let (Callee::Builtin(builtin), Args::Written(args)) = (call.callee, &call.args) else { return None };
    let args = args.first_chunk::<N>().filter(|_| builtin.name() == method)?;
    let values = std::array::from_fn(|at| match &args[at] {
        (position, Arg::Value(value)) if *position as usize == at => Some(value),
        _ => None,
    });
    values.iter().all(Option::is_some).then(|| values.map(Option::unwrap))
}

/// Whether it is small, and its value follows from the names in it.
pub(super) fn can_share(expr: &Expr) -> bool {
    fn count(expr: &Expr, nodes_left: &mut usize) -> bool {
        let is_pure = !matches!(expr, Expr::Call(call) if !matches!(call.callee, Callee::Builtin(Builtin::Pure(_))));
        // 0.0 and -0.0 compare as equal.
        let mut can = is_pure && !matches!(expr, Expr::Literal(Literal::Float(_))) && *nodes_left > 0;
        *nodes_left = nodes_left.saturating_sub(1);
        expr.for_each_child(|child| can = can && count(child, nodes_left));
        can
    }
    count(expr, &mut { MAX_NODES })
}

/// The key of `name[key]`, `name[key] ?? default` or `get(name, key, …)`, which is the first thing that these compute.
fn key_read(value: &Expr) -> Option<&Expr> {
    match value {
        Expr::Binary(BinaryOp::Coalesce, operands) => key_read(&operands[0]),
        Expr::Chain(base, steps) if let (Expr::Var(_), [step]) = (&**base, &steps[..]) => Some(&step.key),
        Expr::Call(call) if let [Expr::Var(_), key] = arguments_of(call, "core.get")? => Some(key),
        _ => None,
    }
}

fn writes_key(stmt: &Stmt, key: &Expr) -> bool {
    match &stmt.kind {
        StmtKind::Let { value: Expr::Call(call), .. } if let Some([_, written]) = arguments_of(call, "core.set") => {
            written == key
        }
        StmtKind::Let { target, .. } => target.steps().first() == Some(key),
        StmtKind::If { then, otherwise, .. } => [then, otherwise]
            .into_iter()
            .flat_map(|block| block.iter().take(STATEMENTS_AHEAD))
            .any(|inner| !matches!(inner.kind, StmtKind::If { .. }) && writes_key(inner, key)),
        _ => false,
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn shared(&self, expr: &Expr) -> Option<Src> {
        self.f.shared.iter().find(|(known, _)| *known == expr).map(|&(_, src)| src)
    }

    /// As `operand`, and the same expression gives this value until the enclosing `scoped` ends. No name that it reads may
    /// be assigned and then read by it before that.
    pub(super) fn shared_operand(&mut self, expr: &'a Expr) -> Src {
        let src = self.operand(expr);
        let is_computed = src.register().is_some_and(|reg| self.f.is_temp(reg));
        if is_computed && self.f.shared.len() < MAX_SHARED && self.shared(expr).is_none() && can_share(expr) {
            self.f.shared.push((expr, src));
        }
        src
    }

    /// If the first of these statements reads a part that one of the next writes, their key is evaluated now.
    pub(super) fn share_key(&mut self, statements: &'a [Stmt]) {
        let [Stmt { kind: StmtKind::Let { target, value, .. }, .. }, rest @ ..] = statements else { return };
        let is_shared = |key: &&Expr| {
            let mut is_constant = true;
            key.visit(&mut |it| {
                is_constant &= !matches!(it, Expr::Var(var) if self.checked.vars[var.0 as usize].mutable)
            });
            is_constant && rest.iter().take(STATEMENTS_AHEAD).any(|stmt| writes_key(stmt, key))
        };
        let has_room = target.steps().is_empty() && self.f.shared.len() < MAX_SHARED / 2;
        if let Some(key) = key_read(value).filter(|key| has_room && can_share(key)).filter(is_shared) {
            self.shared_operand(key);
        }
    }
}
