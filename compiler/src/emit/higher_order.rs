//! The methods of `flow` that take a `fn`, as loops.

use llmol_vm::code::{Comparison, Instruction, Label, Reg, Src};
use llmol_vm::methods::{Builtin, EffectMethod, HigherOrder};
use llmol_vm::types::Types;

use super::calls::{Argument, Further};
use super::loops::{Items, Passes};
use super::{Emitter, Glue};
use crate::tree::{Arrow, Call, Callee, Pattern, StmtKind};

#[derive(Clone, Copy)]
pub(super) enum Applied<'a> {
    Arrow(&'a Arrow),
    Method(Callee),
}

impl<'a> Applied<'a> {
    /// The arrow's names for the item and its index, which follow `skipped` others.
    pub(super) fn passes(self, skipped: usize) -> Passes<'a> {
        let Applied::Arrow(arrow) = self else { return Passes::default() };
        let index = match arrow.params.get(skipped + 1) {
            Some(&Pattern::Name(index)) => Some(index),
            _ => None,
        };
        Passes { item: arrow.params.get(skipped), index, invariants: &[] }
    }
}

impl<'a> Emitter<'a> {
    /// The arguments are in the order of the method's parameters.
    pub(super) fn higher_order(&mut self, dst: Reg, method: HigherOrder, arguments: &[Option<Argument<'a>>]) {
        let (Some(Argument::Items(items)), Some(Argument::Fn(applied))) = (&arguments[0], &arguments[1]) else {
            unreachable!("the checker requires both");
        };
        let (items, applied, passes) = (*items, *applied, applied.passes(0));
        let value = |at: usize| arguments.get(at).and_then(|argument| argument.as_ref()?.value());
        let result = self.f.temp();
        match method {
            HigherOrder::Map => self.map(result, items, applied, [value(2), value(3), value(4), value(5)]),
            HigherOrder::FlatMap => {
                self.new_array(result, &[]);
                self.each(items, passes, |e, item, _| {
                    let mapped = e.apply(applied, item);
                    e.op(Instruction::ExpectArray { value: mapped });
                    e.add(result, result, mapped);
                });
            }
            HigherOrder::Filter => {
                self.new_array(result, &[]);
                self.each(items, passes, |e, item, exits| {
                    e.jump_if_applied(applied, item, false, exits.next);
                    e.append(result, item.into());
                });
            }
            HigherOrder::Count => {
                let (zero, one) = (self.int(0), self.int(1));
                self.copy(result, zero);
                self.each(items, passes, |e, item, exits| {
                    e.jump_if_applied(applied, item, false, exits.next);
                    e.add(result, result, one);
                });
            }
            HigherOrder::Find | HigherOrder::Any | HigherOrder::All => self.search(result, method, items, applied),
            HigherOrder::GroupBy | HigherOrder::CountBy => {
                self.new_object(result, &[]);
                self.each(items, passes, |e, item, _| {
                    let key = e.apply(applied, item);
                    e.op(match method {
                        HigherOrder::GroupBy => Instruction::Group { groups: result, key, item: item.into() },
                        _ => Instruction::Tally { counts: result, key },
                    });
                });
            }
            HigherOrder::MinBy => self.best(result, Comparison::Lt, items, applied),
            HigherOrder::MaxBy => self.best(result, Comparison::Gt, items, applied),
            HigherOrder::SortBy => {
                let (array, keys) = (self.array_of(items), self.f.temp());
                self.map(keys, Items::Array(array, Types::ANY), applied, [None; 4]);
                let descending = value(2).unwrap_or_else(|| self.bool(false));
                self.expect_argument(descending, Builtin::HigherOrder(method).signature(), 2);
                self.op(Instruction::Sort { dst: result, items: array, keys: keys.into(), descending });
            }
            HigherOrder::Reduce => self.reduce(result, items, applied, value(2).expect("the checker requires it")),
        }
        self.copy(dst, result);
    }

    pub(super) fn append(&mut self, array: Reg, item: Src) {
        self.pure(array, "core.push", &[array.into(), item]);
    }

    pub(super) fn apply(&mut self, applied: Applied<'a>, item: Reg) -> Src {
        match applied {
            Applied::Arrow(arrow) => self.operand(&arrow.body),
            Applied::Method(callee) => {
                let result = self.f.temp();
                self.invoke_with(result, callee, &[item.into()], None);
                result.into()
            }
        }
    }

    fn jump_if_applied(&mut self, applied: Applied<'a>, item: Reg, when: bool, to: Label) {
        if let Applied::Arrow(arrow) = applied {
            return self.jump_if(&arrow.body, when, to);
        }
        let cond = self.apply(applied, item);
        self.op(Instruction::JumpIf { when, cond, to });
    }

    /// `find`, `any` and `all` stop at the first item that decides.
    fn search(&mut self, result: Reg, method: HigherOrder, items: Items, applied: Applied<'a>) {
        let (wanted, done) = (method != HigherOrder::All, self.f.label());
        let is_find = method == HigherOrder::Find;
        self.each(items, applied.passes(0), |e, item, exits| {
            e.jump_if_applied(applied, item, !wanted, exits.next);
            let found = if is_find { item.into() } else { e.bool(wanted) };
            e.copy(result, found);
            e.f.jump(done);
        });
        let none = if is_find { self.null() } else { self.bool(!wanted) };
        self.copy(result, none);
        self.f.bind(done);
    }

    fn best(&mut self, result: Reg, better: Comparison, items: Items, applied: Applied<'a>) {
        let (best_key, seen, empty) = (self.f.temp(), self.f.temp(), self.f.label());
        let (null, no, yes) = (self.null(), self.bool(false), self.bool(true));
        [(result, null), (best_key, null), (seen, no)].into_iter().for_each(|(reg, value)| self.copy(reg, value));
        self.each(items, applied.passes(0), |e, item, exits| {
            let (key, first) = (e.apply(applied, item), e.f.label());
            e.op(Instruction::JumpIf { when: false, cond: seen.into(), to: first });
            e.op(Instruction::JumpIfCompare { op: better.negated(), a: key, b: best_key.into(), to: exits.next });
            e.f.bind(first);
            [(best_key, key), (result, item.into()), (seen, yes)]
                .into_iter()
                .for_each(|(reg, value)| e.copy(reg, value));
        });
        self.op(Instruction::JumpIf { when: false, cond: seen.into(), to: empty });
        self.out_of_line(empty, |e| {
            let message = e.text("an empty array has no least or greatest item");
            e.raise("InvalidArgument", message, null);
        });
    }

    fn reduce(&mut self, result: Reg, items: Items, applied: Applied<'a>, initial: Src) {
        // The arrow's own name for the accumulator holds it, so that `push(acc, x)` works in place.
        let (pattern, body) = match applied {
            Applied::Arrow(arrow) => (arrow.params.first(), Ok(&arrow.body)),
            Applied::Method(callee) => (None, Err(callee)),
        };
        let accumulator = if let Some(&Pattern::Name(var)) = pattern { self.home(var) } else { result };
        self.copy(accumulator, initial);
        self.each(items, applied.passes(1), |e, item, _| {
            pattern.into_iter().for_each(|pattern| e.unpack(pattern, accumulator.into(), Types::ANY));
            match body {
                Ok(body) => e.expr(accumulator, body),
                Err(callee) => e.invoke_with(accumulator, callee, &[accumulator.into(), item.into()], None),
            }
        });
        self.copy(result, accumulator);
    }

    /// `map`, with the options of a `call` line. An arrow never waits, so it has no use for fibers.
    fn map(&mut self, result: Reg, items: Items, applied: Applied<'a>, options: [Option<Src>; 4]) {
        let [args, concurrency, settle, label] = options;
        let further = if args.is_some() { Further::Given } else { Further::Ignored };
        let adapter =
            |e: &mut Self, callee, settle| e.glue(Glue::Adapter { callee, item: true, args: further, settle });
        let emit = |e: &mut Self, settle: bool| match applied {
            Applied::Method(callee) if concurrency.or(label).is_some() || e.may_wait_outside(callee) => {
                let (null, one) = (e.null(), e.int(1));
                let operands =
                    [e.array_of(items), args.unwrap_or(null), concurrency.unwrap_or(one), label.unwrap_or(null)];
                let (function, operands) = (adapter(e, callee, settle), e.list(&operands));
                e.op(Instruction::MapFibers { dst: result, function, operands });
            }
            _ => {
                match items {
                    Items::Array(source, _) => e.op(Instruction::NewArrayFor { dst: result, source }),
                    Items::Range([start, source, step]) if [start, step] == [e.int(0), e.int(1)] => {
                        e.op(Instruction::NewArrayFor { dst: result, source });
                    }
                    Items::Range(_) => e.new_array(result, &[]),
                }
                e.each(items, applied.passes(0), |e, item, _| {
                    let mapped = e.f.temp();
                    let call = |e: &mut Self| match applied {
                        Applied::Arrow(arrow) => e.expr(mapped, &arrow.body),
                        Applied::Method(callee) => e.invoke_with(mapped, callee, &[item.into()], args),
                    };
                    match applied {
                        // In a frame of its own, so that a timeout around the line is not settled as the item's.
                        Applied::Method(callee) if settle => {
                            let args = [item.into(), args.unwrap_or_else(|| e.null())];
                            let (function, args) = (adapter(e, callee, true), e.list(&args));
                            e.op(Instruction::Call { dst: mapped, function, args });
                        }
                        _ if settle => e.settled(mapped, mapped, call),
                        _ => call(e),
                    }
                    e.append(result, mapped.into());
                });
                if let Some(label) = label {
                    let count = e.f.temp();
                    e.pure(count, "core.len", &[result.into()]);
                    let args = e.list(&[count.into(), count.into(), label]);
                    e.op(Instruction::Effect { dst: count, method: EffectMethod::Progress, args });
                }
            }
        };
        match settle.map(|settle| (settle, self.known_bool(settle))) {
            None => emit(self, false),
            Some((_, Some(settle))) => emit(self, settle),
            Some((cond, None)) => {
                let (plain, done) = (self.f.label(), self.f.label());
                self.op(Instruction::JumpIf { when: false, cond, to: plain });
                emit(self, true);
                self.f.jump(done);
                self.f.bind(plain);
                emit(self, false);
                self.f.bind(done);
            }
        }
    }

    /// An item that waits for an outside answer frees its slot, so it needs a fiber even without `concurrency`. Any
    /// provider's method may turn out to wait for an approval.
    fn may_wait_outside(&mut self, callee: Callee) -> bool {
        let is_outside =
            |callee| matches!(callee, Callee::Foreign(_) | Callee::Builtin(Builtin::Effect(EffectMethod::Wait)));
        let Callee::Def(def) = callee else { return is_outside(callee) };
        let defs = &self.checked.defs;
        let reaches = self.reaches_outside.get_or_insert_with(|| {
            let (mut callers, mut pending) = (vec![Vec::new(); defs.len()], Vec::new());
            for (caller, def) in defs.iter().enumerate() {
                let mut note = |call: &Call| {
                    for callee in call.passed_methods().chain([call.callee]) {
                        match callee {
                            Callee::Def(callee) => callers[callee.0 as usize].push(caller),
                            _ => pending.extend(is_outside(callee).then_some(caller)),
                        }
                    }
                };
                def.body.iter().for_each(|stmt| {
                    stmt.visit(&mut |stmt| {
                        if let StmtKind::Call(line) = &stmt.kind {
                            note(&line.call);
                        }
                    });
                });
            }
            let mut reaches = vec![false; defs.len()];
            while let Some(def) = pending.pop() {
                reaches[def] = true;
                pending.append(&mut callers[def]);
            }
            reaches
        });
        reaches[def.0 as usize]
    }
}
