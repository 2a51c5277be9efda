//! `let`: binding, assigning, and changing a place at the cost of the change.
//!
//! `x = push(x, v)` works in place by liveness alone. A place needs more, since its container still holds the value:
//!
//! ```text
//! m[k] = push(m[k] ?? [], v)      t = m[k] ?? []
//!                                 Detach m, (k)       now t is unshared
//!                                 t = push(t, v)      on failure t is put back, if a handler could see m
//!                                 Store m, (k), t
//! ```
//!
//! A typed name has only the new part checked, and first. If that part does not fit, or the type does not say what
//! would, the change is made to a copy, which is checked whole.

use llmol_vm::code::{Comparison, Instruction, Label, Reg, Row, Src};
use llmol_vm::methods::{Builtin, PureMethod};
use llmol_vm::types::{Type, TypeId, Types};

use super::Emitter;
use super::expr::Sources;
use super::shared::{arguments_of, can_share};
use crate::tree::{Arg, Args, BinaryOp, Binding, Callee, Expr, Literal, Target, Typing};

/// A value that is computed from the one that it replaces.
struct Update<'a> {
    /// The place, perhaps with `?? default` or by `get`.
    current: &'a Expr,
    default: Option<&'a Expr>,
    operation: Operation,
    /// The other operands. A method's are by position, and `None` where they take their default.
    others: Vec<Option<&'a Expr>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Add,
    Template,
    Method(PureMethod),
}

/// An [`Update`] whose operands have been evaluated.
struct Evaluated {
    /// `None` if it is the name's own value, which then needs no detaching.
    current: Option<Reg>,
    operation: Operation,
    others: Sources,
}

fn is_place(expr: &Expr, name: Binding, keys: &[Expr]) -> bool {
    match expr {
        Expr::Var(var) => *var == name.var && keys.is_empty(),
        Expr::Chain(base, steps) => **base == Expr::Var(name.var) && steps.iter().map(|step| &step.key).eq(keys),
        _ => false,
    }
}

fn as_update<'a>(value: &'a Expr, name: Binding, keys: &[Expr]) -> Option<Update<'a>> {
    let (current, operation, others) = match value {
        Expr::Binary(BinaryOp::Add, _) => {
            let (mut first, mut others) = (value, Vec::new());
            while let Expr::Binary(BinaryOp::Add, operands) = first {
                others.push(Some(&operands[1]));
                first = &operands[0];
            }
            others.reverse();
            (first, Operation::Add, others)
        }
        Expr::Template(parts) => (parts.first()?, Operation::Template, parts[1..].iter().map(Some).collect()),
        Expr::Call(call)
            if let (Callee::Builtin(builtin @ Builtin::Pure(method)), Args::Written(args)) =
                (call.callee, &call.args) =>
        {
            let params = &builtin.signature().params;
            let given = |at| {
                args.iter().find_map(|(position, arg)| {
                    if let (true, Arg::Value(value)) = (*position == at, arg) { Some(value) } else { None }
                })
            };
            let mut operands = match given(0)? {
                Expr::Array(items) if params[0].variadic => items.iter().map(Some).collect(),
                _ if params[0].variadic || params.iter().any(|param| param.default.is_some()) => return None,
                _ => Vec::from_iter((0..params.len() as u32).map(given)),
            };
            let gives_container =
                ["array", "string", "object"].iter().any(|kind| builtin.signature().result.contains(kind));
            (
                operands.first().copied().flatten().filter(|_| gives_container)?,
                Operation::Method(method),
                operands.split_off(1),
            )
        }
        _ => return None,
    };
    let (reads_place, default) = match current {
        Expr::Binary(BinaryOp::Coalesce, operands) => (is_place(&operands[0], name, keys), Some(&operands[1])),
        Expr::Call(call) if let Some([container, key, default]) = arguments_of(call, "core.get") => (
            keys.split_last().is_some_and(|(last, rest)| last == key && is_place(container, name, rest)),
            Some(default),
        ),
        _ => (is_place(current, name, keys), None),
    };
    reads_place.then_some(Update { current, default, operation, others })
}

impl<'a> Emitter<'a> {
    pub(super) fn let_line(&mut self, target: &'a Target, value: &'a Expr, ty: Option<TypeId>) {
        let found = self.type_of(value);
        let (name, keys) = match (target, value) {
            (Target::Name(name), _) => (*name, &[][..]),
            (Target::Place(name, keys), _) => (*name, &keys[..]),
            (Target::Unpack(names), Expr::Array(items)) if names.len() == items.len() && ty.is_none() => {
                let parts: Vec<_> = items.iter().map(|item| (self.type_of(item), self.operand(item))).collect();
                let parts: Vec<_> = parts.into_iter().map(|(found, part)| (self.frozen(part), found)).collect();
                return self.assign_all(names, &parts);
            }
            (Target::Unpack(_), _) => return self.evaluate_and_assign(target, value, found, ty),
        };
        if let Expr::Choose(parts) = value
            && let [cond, then, otherwise] = &**parts
            && ty.is_none()
            && !keys.is_empty()
            && [then, otherwise].iter().any(|value| as_update(value, name, keys).is_some())
            && keys.iter().all(can_share)
        {
            self.path(keys);
            let branch = |value| move |e: &mut Self| e.scoped(|e| e.let_line(target, value, None));
            return self.either(cond, branch(then), branch(otherwise));
        }
        let keeps = self.type_kept(name).filter(|&keeps| !keys.is_empty() || !self.code.types.implies(found, keeps));
        let own_type =
            ty.filter(|&ty| self.checks_contracts && !self.code.types.implies(found, ty) && name.keeps != Some(ty));
        let is_watched = self.f.handler.is_some();
        match as_update(value, name, keys).filter(|update| own_type.is_none() && !self.is_numeric(update)) {
            Some(update) if !keys.is_empty() || keeps.is_some() || is_watched => {
                self.update(name, keys, keeps, &update)
            }
            // Where no handler could see the name, it does not matter that a check comes after the assignment.
            _ if keys.is_empty() && !(is_watched && keeps.or(own_type).is_some()) => {
                let home = self.home(name.var);
                self.expr(home, value);
                self.expect_type(home.into(), found, own_type, self.name(name));
                self.assign(target, home.into(), own_type.unwrap_or(found));
            }
            _ => self.evaluate_and_assign(target, value, found, ty),
        }
    }

    fn path(&mut self, keys: &'a [Expr]) -> Sources {
        keys.iter().map(|key| self.shared_operand(key)).collect()
    }

    fn name(&self, name: Binding) -> &'a str {
        &self.checked.vars[name.var.0 as usize].name
    }

    fn is_mutable(&self, name: Binding) -> bool {
        self.checked.vars[name.var.0 as usize].mutable
    }

    fn type_kept(&self, name: Binding) -> Option<TypeId> {
        name.keeps.filter(|_| self.checks_contracts)
    }

    fn is_numeric(&mut self, update: &Update<'a>) -> bool {
        let mut operands = update.others.iter().flatten().copied().chain(update.default).chain([update.current]);
        update.operation == Operation::Add
            && operands.any(|operand| {
                let ty = self.type_of(operand);
                self.is(ty, &Type::Number)
            })
    }

    fn evaluate_and_assign(&mut self, target: &'a Target, value: &'a Expr, found: TypeId, ty: Option<TypeId>) {
        let path = self.path(target.steps());
        let value = self.operand(value);
        let name = if let Target::Name(name) = target { self.name(*name) } else { "value" };
        self.expect_type(value, found, ty, name);
        let found = ty.filter(|&ty| !self.code.types.implies(found, ty)).unwrap_or(found);
        match target {
            Target::Place(name, keys) => self.store(*name, keys, &path, value, found),
            _ => self.assign(target, value, found),
        }
    }

    /// Gives a target a value that is known to have the type `found`.
    pub(super) fn assign(&mut self, target: &'a Target, value: Src, found: TypeId) {
        match target {
            Target::Name(name) => self.assign_all(std::slice::from_ref(name), &[(value, found)]),
            Target::Place(name, keys) => {
                let path = self.operands(keys);
                self.store(*name, keys, &path, value, found);
            }
            Target::Unpack(names) => {
                self.op(Instruction::ExpectLength { value, length: Row::new(names.len()) });
                let part = |at| {
                    let (part, at) = (self.f.temp(), self.int(at));
                    self.index(part, value, at);
                    (part.into(), Types::ANY)
                };
                let parts: Vec<_> = (0..names.len() as i64).map(part).collect();
                self.assign_all(names, &parts);
            }
        }
    }

    /// Checks every value before it assigns any.
    fn assign_all(&mut self, names: &[Binding], values: &[(Src, TypeId)]) {
        for (&name, &(value, found)) in names.iter().zip(values) {
            self.expect_type(value, found, name.keeps, self.name(name));
        }
        for (&name, &(value, found)) in names.iter().zip(values) {
            let home = self.home(name.var);
            self.copy(home, value);
            self.bind_type(name.var, name.keeps.unwrap_or(if self.is_mutable(name) { Types::ANY } else { found }));
        }
    }

    fn type_of_place(&mut self, keeps: TypeId, keys: &[Expr]) -> Option<TypeId> {
        keys.iter().try_fold(keeps, |ty, key| self.type_of_child(ty, Some(key)))
    }

    fn store(&mut self, name: Binding, keys: &'a [Expr], path: &[Src], value: Src, found: TypeId) {
        let keeps = self.type_kept(name);
        let checks = keeps.and_then(|keeps| self.type_of_place(keeps, keys)).map(|ty| vec![(value, found, ty)]);
        self.keeping_type(name, keeps, checks, |e, root| {
            let path = e.list(path);
            e.op(Instruction::Store { root, path, value });
        });
    }

    /// Makes a change to a name. It keeps its type if each value of `checks`, of a known type, has a wanted one.
    fn keeping_type(
        &mut self,
        name: Binding,
        keeps: Option<TypeId>,
        checks: Option<Vec<(Src, TypeId, TypeId)>>,
        change: impl Fn(&mut Self, Reg),
    ) {
        let home = self.home(name.var);
        if keeps.is_none() {
            return change(self, home);
        }
        let change_a_copy = |e: &mut Self| {
            let copy = e.f.temp();
            e.copy(copy, home);
            change(e, copy);
            e.expect_type(copy.into(), Types::ANY, keeps, e.name(name));
            e.copy(home, copy);
        };
        let Some(mut checks) = checks else { return change_a_copy(self) };
        checks.retain(|&(_, found, wanted)| !self.code.types.implies(found, wanted));
        if checks.is_empty() {
            return change(self, home);
        }
        let (misfit, done) = (self.f.label(), self.f.label());
        checks.into_iter().for_each(|(value, _, wanted)| self.jump_unless_fits(value, wanted, misfit));
        change(self, home);
        self.f.bind(done);
        self.out_of_line(misfit, |e| {
            change_a_copy(e);
            e.f.jump(done);
        });
    }

    pub(super) fn jump_unless_fits(&mut self, value: Src, ty: TypeId, to: Label) {
        self.op(Instruction::JumpUnlessFits { value, ty: Row::new(ty.0 as usize), to });
    }

    fn update(&mut self, name: Binding, keys: &'a [Expr], keeps: Option<TypeId>, update: &Update<'a>) {
        let path = self.path(keys);
        let current = (!keys.is_empty() || update.default.is_some()).then(|| self.f.temp());
        current.into_iter().for_each(|current| self.expr(current, update.current));
        let others = update.others.iter().map(|&other| self.operand_or_null(other)).collect::<Sources>();
        // An operand that is the name itself must keep the value that it had.
        let home = self.home(name.var);
        let others = others.into_iter().map(|src| if src == home.into() { self.frozen(src) } else { src }).collect();
        let evaluated = Evaluated { current, operation: update.operation, others };
        let checks = keeps
            .and_then(|keeps| self.type_of_place(keeps, keys))
            .and_then(|ty| self.new_parts(ty, update, &evaluated));
        self.keeping_type(name, keeps, checks, |e, root| e.scoped(|e| e.apply_update(root, &path, &evaluated)));
    }

    /// What must be checked for a value of the type `ty` to keep it through an update. `None` if that is not known.
    fn new_parts(
        &mut self,
        ty: TypeId,
        update: &Update<'a>,
        evaluated: &Evaluated,
    ) -> Option<Vec<(Src, TypeId, TypeId)>> {
        let container = self.container_in(ty)?;
        let name = match update.operation {
            Operation::Add => "add",
            Operation::Template => "template",
            Operation::Method(method) => Builtin::Pure(method).signature().method(),
        };
        let (kind, all) = (self.code.types[container].clone(), 0..evaluated.others.len());
        let (parts, wanted) = match (name, &kind) {
            (_, Type::Any) | ("template" | "slice", Type::String) => (0..0, Types::ANY),
            ("slice" | "remove", Type::Array(_)) | ("remove", Type::Map(_)) => (0..0, Types::ANY),
            ("add" | "concat", Type::String | Type::Array(_)) | ("merge", Type::Map(_)) => (all, container),
            ("push", Type::Array(item)) => (all, *item),
            ("set", _) => (1..2, self.type_of_child(container, update.others[0])?),
            _ => return None,
        };
        let mut checks = Vec::new();
        for at in parts {
            checks.push((evaluated.others[at], self.type_of(update.others[at]?), wanted));
        }
        let default_fits = match (update.default, kind) {
            (None, _) | (Some(Expr::Literal(Literal::Text(_))), Type::String) => true,
            (Some(Expr::Array(items)), Type::Array(_)) => items.is_empty(),
            (Some(Expr::Object(entries)), Type::Map(_)) => entries.is_empty(),
            _ => false,
        };
        checks
            .extend(evaluated.current.filter(|_| !default_fits).map(|current| (current.into(), Types::ANY, container)));
        Some(checks)
    }

    fn apply_update(&mut self, root: Reg, path: &[Src], update: &Evaluated) {
        let (current, operation, others) = (update.current.unwrap_or(root), update.operation, &update.others[..]);
        let (done, mut operands) = (self.f.label(), Sources::from([current.into()]));
        if operation == Operation::Add && (others.len() > 1 || current != root) {
            // Numbers are added in the order written. Strings and arrays are joined first, to fail before any change.
            let (joins, number) = (self.f.label(), self.code.types.intern(Type::Number));
            self.jump_unless_fits(current.into(), number, joins);
            let (last, first) = others.split_last().expect("`+` has a right operand");
            let sum = self.sum(current.into(), first);
            self.add(current, sum, *last);
            self.f.jump(done);
            self.f.bind(joins);
            operands.push(self.sum(others[0], &others[1..]));
        } else {
            operands.extend(others);
        }
        let operate = |e: &mut Self| match operation {
            Operation::Add => e.add(current, operands[0], operands[1]),
            Operation::Template => e.template(current, &operands),
            Operation::Method(method) => e.pure(current, Builtin::Pure(method).name(), &operands),
        };
        if current == root {
            operate(self);
            return self.f.bind(done);
        }
        self.detached(root, path, current, operate);
        self.f.bind(done);
        self.put_back(root, path, current);
    }

    fn sum(&mut self, first: Src, rest: &[Src]) -> Src {
        let total = self.f.temp();
        rest.iter().fold(first, |sum, &next| {
            self.add(total, sum, next);
            total.into()
        })
    }

    /// Runs `operate` on `current` while the place that it was read from does not hold it.
    fn detached(&mut self, root: Reg, path: &[Src], current: Reg, operate: impl FnOnce(&mut Self)) {
        let (was_held, null) = (self.f.temp(), self.null());
        if path.is_empty() {
            self.op(Instruction::Compare { op: Comparison::Ne, dst: was_held, a: root.into(), b: null });
            self.copy(root, null);
        } else {
            let path = self.list(path);
            self.op(Instruction::Detach { dst: was_held, root, path });
        }
        if self.f.handler.is_none() {
            return operate(self);
        }
        let failed = self.on_failure(|e, error| {
            let throw = e.f.label();
            e.op(Instruction::JumpIf { when: false, cond: was_held.into(), to: throw });
            e.put_back(root, path, current);
            e.f.bind(throw);
            e.op(Instruction::Throw { error: error.into(), resumed: true });
        });
        self.guarded(failed, operate);
    }

    fn put_back(&mut self, root: Reg, path: &[Src], value: Reg) {
        if path.is_empty() {
            return self.copy(root, value);
        }
        let path = self.list(path);
        self.op(Instruction::Store { root, path, value: value.into() });
    }
}
