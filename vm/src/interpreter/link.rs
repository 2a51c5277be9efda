//! Chooses the handler of an instruction that is about to run for the first time, by what its operands hold.
//!
//! A wrong guess costs time and nothing else: every handler checks what it relies on.

use super::dispatch::{Handler, Slot};
use super::quick::access::{self, BORROWED, CONSTANT, FIELD, FIXED_ITEM, ITEM, LAST, NO_STEP};
use super::quick::direct::{self, DirectCall};
use super::quick::numbers::{self, LEFT_IMMEDIATE, NO_IMMEDIATE, RIGHT_IMMEDIATE};
use super::quick::{build, control, methods};
use crate::code::{Code, Constant, Instruction, Label, List, Program, Reg, Source, Src};
use crate::fault::Result;
use crate::frame::Frame;
use crate::machine::Machine;
use crate::methods::{Builtin, PureMethod};
use crate::ops::{Arithmetic, Comparison, reciprocal};
use crate::thread::Link;
use crate::types::{Type, TypeId};
use crate::value::heap::MAX_FREE_TEXT;
use crate::value::{MAX_FIELDS, Shape, Value, View, tag};

/// Picks an instance of a generic handler by values known only now: `pick!(handler, value => [choices], …)`.
macro_rules! pick {
    (@done [$($handler:tt)*] [$($chosen:tt)*]) => { $($handler)*::<$($chosen),*> as Handler };
    (@then $handler:tt [$($chosen:tt)*] $choice:tt ()) => { pick!(@done $handler [$($chosen)* $choice]) };
    (@then $handler:tt [$($chosen:tt)*] $choice:tt ($($rest:tt)+)) => { pick!(@next $handler [$($chosen)* $choice] $($rest)+) };
    (@next $handler:tt $chosen:tt ($value:expr) $choices:tt $($rest:tt)*) => {
        pick!(@match $handler $chosen ($value) $choices ($($rest)*))
    };
    (@match $handler:tt $chosen:tt ($value:expr) [$($choice:tt),*] $rest:tt) => {
        match $value {
            $($choice => pick!(@then $handler $chosen $choice $rest),)*
            #[allow(unreachable_patterns)]
            _ => Slot::GENERAL.handler,
        }
    };
    ($($handler:ident)::+, $($value:expr => $choices:tt),+) => { pick!(@next [$($handler)::+] [] $(($value) $choices)+) };
}

fn offset(reg: Reg) -> u32 {
    (reg.index() * size_of::<Value>()) as u32
}

/// The offset of a source that is a register, and otherwise nothing that will be used.
fn offset_of(src: Src) -> u32 {
    src.register().map_or(0, offset)
}

fn held(container: Src) -> u8 {
    match container.source() {
        Source::Borrow(_) => BORROWED,
        Source::Last(_) => LAST,
        Source::Constant(_) | Source::FromEnd(_) => CONSTANT,
    }
}

fn pair(first: Src, second: Src) -> u64 {
    u64::from(first.bits()) | u64::from(second.bits()) << 32
}

fn with_list(handler: Handler, dst: Reg, list: &[Src]) -> Slot {
    Slot { a: offset(dst), c: list.len() as u32, x: list.as_ptr().expose_provenance() as u64, ..Slot::of(handler) }
}

struct Linker<'a> {
    code: &'a Code,
    frame: Frame<'a>,
    fixed: &'a [bool],
    pc: usize,
}

/// Whether an instruction may share a handler with the next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fuse {
    Yes,
    No,
}

/// The only failure is a limit.
pub(super) fn link(machine: &mut Machine, program: &Program, fuse: Fuse) -> Result<Slot> {
    let (code, pc) = (&program.code, machine.thread.pc);
    let direct_call = direct_call(machine, code, pc);
    let (mut tags, mut candidates) = (0, &[][..]);
    if let Instruction::ExpectType { ty, .. } | Instruction::JumpUnlessFits { ty, .. } = code.instructions[pc] {
        let plan = machine.checker.plan(&code.types, TypeId(ty.index() as u32));
        (tags, candidates) = (plan.tags.into(), &plan.candidates);
    }
    let frame = Frame { registers: &mut machine.thread.stack[machine.thread.base..], constants: &machine.constants };
    let linker = Linker { code, frame, fixed: &machine.fixed, pc };
    Ok(match code.instructions[pc] {
        Instruction::NewObject { dst, entries } => {
            linker.record(dst, code.runs.list(entries))?.map(|record| match direct_call {
                Some(call) => {
                    machine.slots.direct_calls.push(call);
                    Slot { handler: direct::call, b: machine.slots.direct_calls.len() as u32 - 1, ..record }
                }
                None => record,
            })
        }
        Instruction::ExpectType { value, ty: wanted, about } => {
            // A long tuple keeps its stamp when it loses items.
            let is_long_tuple = |ty| matches!(&code.types[ty], Type::Tuple(members) if members.len() > MAX_FIELDS);
            let stamp = if let [ty] = *candidates
                && !is_long_tuple(ty)
            {
                ty.0.into()
            } else {
                u64::MAX
            };
            let (d, y) = (wanted.index() as u32, Src::from(about).bits().into());
            Some(Slot { b: value.bits(), c: tags, d, x: stamp, y, ..Slot::of(control::expect_type) })
        }
        Instruction::JumpUnlessFits { value, to, .. }
            if candidates.is_empty() && !value.is_last() && !linker.is_back(to) =>
        {
            Some(Slot { b: value.bits(), c: tags, ..linker.jumping(control::jump_unless_tagged, to) })
        }
        instruction => {
            (fuse == Fuse::Yes).then(|| linker.two_steps(instruction)).flatten().or_else(|| linker.slot(instruction))
        }
    }
    .unwrap_or(Slot::GENERAL))
}

/// For an object that is only checked and passed to a method that has a responder, with no `timeout_ms`.
fn direct_call(machine: &mut Machine, code: &Code, pc: usize) -> Option<DirectCall> {
    use Instruction as I;
    let [
        I::NewObject { dst: object, entries },
        I::ExpectType { value, ty, .. },
        I::Foreign { dst, site, args, timeout },
    ] = *code.instructions[pc..].first_chunk()?
    else {
        return None;
    };
    let literal = |src: Src| Some(&code.constants[src.constant()?.index()]);
    let Type::Record(fields) = &code.types[TypeId(ty.index() as u32)] else { return None };
    let is_only_passed = (value.source(), args.source()) == (Source::Borrow(object), Source::Last(object));
    if !machine.has_responder(site) || !is_only_passed || literal(timeout) != Some(&Constant::Null) {
        return None;
    }
    let mut entries = code.runs.list(entries).as_chunks().0.iter().peekable();
    let args = fields.iter().map(|field| {
        let tags = machine.checker.plan(&code.types, field.ty).tags | u16::from(field.optional) << tag::NULL;
        match entries.next_if(|[key, _]| matches!(literal(*key), Some(Constant::Text(key)) if **key == *field.key)) {
            Some(&[_, src]) => Some(Some((src, tags))),
            None => field.optional.then_some(None),
        }
    });
    let args = args.collect::<Option<_>>()?;
    entries.next().is_none().then_some(DirectCall { site, dst, args })
}

impl Linker<'_> {
    /// The value of a source that will never change.
    fn fixed(&self, src: Src) -> Option<&Value> {
        src.constant().filter(|id| self.fixed[id.index()]).map(|_| self.frame.get(src))
    }

    fn distance(&self, to: usize) -> u32 {
        (to.wrapping_sub(self.pc).wrapping_mul(size_of::<Slot>())) as u32
    }

    fn is_back(&self, to: Label) -> bool {
        to.index() <= self.pc
    }

    fn jumping(&self, handler: Handler, to: Label) -> Slot {
        Slot { a: self.distance(to.index()), ..Slot::of(handler) }
    }

    fn slot(&self, instruction: Instruction) -> Option<Slot> {
        use Instruction as I;
        let list = |list| self.code.runs.list(list);
        let unary =
            |handler, dst, src: Src| Some(Slot { a: offset(dst), b: offset(src.register()?), ..Slot::of(handler) });
        Some(match instruction {
            I::Move { dst, src } => match self.fixed(src).filter(|value| !value.is_counted()) {
                Some(value) => {
                    Slot { a: offset(dst), x: value.head(), y: value.bits(), ..Slot::of(control::move_immediate) }
                }
                None => unary(pick!(control::move_register, src.is_last() => [false, true]), dst, src)
                    .unwrap_or(Slot { a: offset(dst), b: src.bits(), ..Slot::of(control::move_source) }),
            },
            I::Force { constant, .. } => Slot { a: constant.index() as u32, ..Slot::of(control::force) },
            I::Drop { dead } => Slot { a: offset(dead), ..Slot::of(control::drop_register) },
            I::Arithmetic { op, dst, a, b } => Slot { a: offset(dst), ..self.arithmetic(op, a, b) },
            I::Compare { op, dst, a, b } => Slot {
                a: offset(dst),
                y: pair(a, b),
                ..Slot::of(pick!(numbers::compare, op as usize => [0, 1, 2, 3, 4, 5]))
            },
            I::Negate { dst, src } => unary(numbers::negate, dst, src)?,
            I::Not { dst, src } => unary(control::not, dst, src)?,
            I::NewArray { dst, items } => with_list(build::array, dst, list(items)),
            I::NewArrayFor { dst, source } if !source.is_last() => {
                Slot { a: offset(dst), b: source.bits(), ..Slot::of(build::array_for) }
            }
            I::Template { dst, parts } => with_list(build::template, dst, list(parts)),
            I::Index { dst, container, key, lenient } => Slot {
                a: offset(dst),
                b: offset_of(container),
                d: lenient.into(),
                y: pair(container, key),
                ..self.index(container, key)
            },
            I::Store { root, path, value } => {
                // `a[0] = a` shares the root only once the value has been read, which the shortcut does last.
                let quick = self
                    .store(root, path)
                    .filter(|_| value.register() != Some(root))
                    .unwrap_or(Slot::of(access::store));
                Slot { a: offset(root), d: value.bits(), y: path.index() as u64, ..quick }
            }
            I::Detach { dst, root, path } if !list(path).iter().any(|key| key.is_last()) => {
                Slot { a: offset(dst), b: root.index() as u32, y: path.index() as u64, ..Slot::of(access::detach) }
            }
            I::Vacate { key, part, .. } if !key.is_last() => {
                Slot { b: offset(part.register()?), ..Slot::of(access::vacate) }
            }
            I::Group { groups, key, item } => {
                Slot { a: groups.index() as u32, y: pair(key, item), ..Slot::of(build::group::<false>) }
            }
            I::Tally { counts, key } => {
                Slot { a: counts.index() as u32, y: pair(key, key), ..Slot::of(build::group::<true>) }
            }
            I::Jump { to } => self.jumping(pick!(control::jump, self.is_back(to) => [false, true]), to),
            I::JumpIf { when, cond, to } => {
                let handler = pick!(control::jump_on_truth, when => [false, true], self.is_back(to) => [false, true]);
                Slot { b: offset(cond.register()?), y: cond.bits().into(), ..self.jumping(handler, to) }
            }
            I::JumpIfCompare { op, a, b, to } => {
                Slot { a: self.distance(to.index()), ..self.comparison(op, a, b, self.is_back(to)) }
            }
            I::RangeStart { counter, bounds, done } if !self.is_back(done) => Slot {
                b: offset(counter),
                y: pair(list(bounds)[0], list(bounds)[1]),
                ..self.jumping(control::range_start, done)
            },
            I::RangeNext { counter, bounds, body } if self.is_back(body) => {
                let (end, step) = (list(bounds)[0], list(bounds)[1]);
                let slot = Slot { b: offset(counter), y: pair(end, step), ..self.jumping(control::range_next, body) };
                match (
                    self.fixed(step).and_then(Value::as_int),
                    self.fixed(end).and_then(Value::as_int),
                    end.register(),
                ) {
                    (Some(1), Some(end), _) => Slot { handler: control::count_up::<true>, x: end as u64, ..slot },
                    (Some(1), _, Some(end)) => Slot { handler: control::count_up::<false>, c: offset(end), ..slot },
                    (_, _, Some(end)) if let Some(step) = step.register() => {
                        Slot { handler: control::stride_up, c: offset(end), d: offset(step), ..slot }
                    }
                    _ => slot,
                }
            }
            I::EachNext { item, position, items, body } if self.is_back(body) && !items.is_last() => {
                Slot { b: offset(position), c: offset(item), d: items.bits(), ..self.jumping(control::each_next, body) }
            }
            I::Switch { on, cases, to } => {
                let (keys, targets) =
                    (self.fixed(cases.into())?.as_object()?.as_record()?.0.keys(), self.code.runs.targets(to));
                if keys.len() != targets.len() || targets.iter().any(|&to| self.is_back(to)) {
                    return None;
                }
                let (x, y) = (keys.as_ptr().expose_provenance() as u64, targets.as_ptr().expose_provenance() as u64);
                Slot { b: offset(on.register()?), c: keys.len() as u32, x, y, ..Slot::of(control::switch) }
            }
            I::ExpectArray { value } if !value.is_last() => {
                Slot { b: value.bits(), ..Slot::of(control::expect_array::<true>) }
            }
            I::ExpectLength { value, length } if !value.is_last() => {
                Slot { b: value.bits(), c: length.index() as u32, ..Slot::of(control::expect_array::<false>) }
            }
            I::Call { args, .. } => self.call(list(args))?,
            I::Pure { dst, method, args, spread: false } => self.method(dst, method, list(args)),
            I::Return { value, sweep: false } => match value.source() {
                Source::Last(reg) => Slot { b: offset(reg), ..Slot::of(control::leave::<true>) },
                _ => Slot { b: value.bits(), ..Slot::of(control::leave::<false>) },
            },
            _ => return None,
        })
    }

    /// For two ints, or two floats of which a constant may be written as an exact int: their tag, the form, and a slot
    /// with the operands laid out.
    fn numeric(&self, a: Src, b: Src) -> Option<(u64, u8, Slot)> {
        let (form, variable, constant) = match (a.register(), b.register()) {
            (Some(_), Some(_)) => (NO_IMMEDIATE, self.frame.get(a), self.frame.get(b)),
            (Some(_), None) => (RIGHT_IMMEDIATE, self.frame.get(a), self.fixed(b)?),
            (None, Some(_)) => (LEFT_IMMEDIATE, self.frame.get(b), self.fixed(a)?),
            (None, None) => return None,
        };
        let x = match (variable.view(), constant.view()) {
            (View::Int(_), View::Int(_)) | (View::Float(_), View::Float(_)) => constant.bits(),
            (View::Float(_), View::Int(int)) if form != NO_IMMEDIATE => f64::from(i32::try_from(int).ok()?).to_bits(),
            _ => return None,
        };
        Some((variable.head(), form, Slot { b: offset_of(a), c: offset_of(b), x, y: pair(a, b), ..Slot::GENERAL }))
    }

    fn arithmetic(&self, op: Arithmetic, a: Src, b: Src) -> Slot {
        let number = op as usize;
        match self.numeric(a, b) {
            Some((tag::INT, RIGHT_IMMEDIATE, slot))
                if matches!(op, Arithmetic::FloorDiv | Arithmetic::Mod) && slot.x as i64 > 1 =>
            {
                let (x, c) = reciprocal(slot.x);
                Slot {
                    handler: pick!(numbers::by_constant, op == Arithmetic::Mod => [false, true]),
                    c,
                    x,
                    y: slot.x,
                    ..slot
                }
            }
            Some((tag::INT, form, slot)) if op != Arithmetic::Div => {
                Slot { handler: pick!(numbers::on_ints, number => [0, 1, 2, 4, 5], form => [0, 1, 2]), ..slot }
            }
            Some((tag::FLOAT, form, slot)) => {
                Slot { handler: pick!(numbers::on_floats, number => [0, 1, 2, 3], form => [0, 1, 2]), ..slot }
            }
            _ => Slot { y: pair(a, b), ..Slot::of(pick!(numbers::on_small, number => [0, 1, 2, 3, 4, 5])) },
        }
    }

    fn comparison(&self, op: Comparison, a: Src, b: Src, back: bool) -> Slot {
        let (number, is_equality) = (op as usize, matches!(op, Comparison::Eq | Comparison::Ne));
        let has_one_form = |value: &&Value| !value.is_counted() && !value.is_number();
        if let (Some(reg), Some(constant)) = (a.register(), self.fixed(b).filter(has_one_form))
            && is_equality
            && !back
        {
            let handler =
                pick!(numbers::jump_on_same, op == Comparison::Eq => [false, true], a.is_last() => [false, true]);
            return Slot { b: offset(reg), x: constant.head(), y: constant.bits(), ..Slot::of(handler) };
        }
        if let (Some(reg), Some(tag::SHORT), false) = (a.register(), self.fixed(b).map(Value::tag), back) {
            let handler = pick!(numbers::jump_on_short, number => [2, 3, 4, 5]);
            return Slot { b: offset(reg), c: b.bits(), y: pair(a, b), ..Slot::of(handler) };
        }
        match self.numeric(a, b) {
            Some((tag::INT, form, slot)) => Slot {
                handler: pick!(numbers::jump_on_ints, number => [0, 1, 2, 3, 4, 5], form => [0, 1, 2], back => [false, true]),
                ..slot
            },
            Some((_, form, slot)) => Slot {
                handler: pick!(numbers::jump_on_floats, number => [0, 1, 2, 3, 4, 5], form => [0, 1, 2], back => [false, true]),
                ..slot
            },
            None => Slot {
                y: pair(a, b),
                ..Slot::of(pick!(numbers::jump_on_any, number => [0, 1, 2, 3, 4, 5], back => [false, true]))
            },
        }
    }

    fn cacheable_key(&self, key: Src) -> Option<&str> {
        self.fixed(key)?.as_str().filter(|key| key.len() <= MAX_FREE_TEXT)
    }

    /// How a handler takes this step into this container, and the child that it finds now. `shape` is that of the one
    /// record that a slot has room for.
    fn step<'v>(
        &self,
        container: &'v Value,
        key: Src,
        shape: &mut Option<Shape>,
    ) -> Option<((u8, u32), Option<&'v Value>)> {
        match (container.view(), key.register()) {
            (View::Array(items), Some(reg)) => {
                Some(((ITEM, offset(reg)), self.frame.get(key).as_int().and_then(|at| items.get(at as usize))))
            }
            (View::Array(items), None) => {
                let at = i32::try_from(self.fixed(key)?.as_int()?).ok().filter(|&at| (at < 0) == key.is_from_end())?;
                Some(((FIXED_ITEM, at as u32), if at < 0 { items.last() } else { items.get(at as usize) }))
            }
            (View::Object(object), _) if shape.is_none() => {
                let position = shape.insert(object.as_record()?.0).position(self.cacheable_key(key)?.into())?;
                Some(((FIELD, position as u32), Some(object.value_at(position))))
            }
            _ => None,
        }
    }

    /// One or two steps, and the head of their record.
    fn path(&self, root: Src, keys: &[Src]) -> Option<([(u8, u32); 2], u64)> {
        let (mut container, mut shape, mut steps) = (Some(self.frame.get(root)), None, [(NO_STEP, 0); 2]);
        for (at, &key) in keys.iter().enumerate() {
            (*steps.get_mut(at)?, container) = self.step(container?, key, &mut shape)?;
        }
        Some((steps, shape.map_or(0, Shape::head)))
    }

    fn index(&self, container: Src, key: Src) -> Slot {
        let held = held(container);
        match (self.frame.get(container).view(), self.path(container, &[key]), key.register()) {
            (View::Array(_), Some(([(step, c), _], _)), _) => {
                Slot { c, ..Slot::of(pick!(access::item, held => [0, 1, 2], step => [1, 3])) }
            }
            (View::Str(_), _, Some(key)) => {
                Slot { c: offset(key), ..Slot::of(pick!(access::character, held => [0, 1, 2])) }
            }
            // No value has this head, so the first run fills the cache.
            _ if self.cacheable_key(key).is_some() => {
                Slot { x: u64::MAX, ..Slot::of(pick!(access::field, held => [0, 1, 2])) }
            }
            (View::Object(_), ..) => Slot::of(access::entry),
            _ => Slot::of(access::index),
        }
    }

    /// An index whose result is only indexed again, at once.
    fn two_steps(&self, first: Instruction) -> Option<Slot> {
        let Instruction::Index { dst: between, container, key: outer, .. } = first else { return None };
        let Instruction::Index { dst, container: inner, key, .. } = *self.code.instructions.get(self.pc + 1)? else {
            return None;
        };
        if inner.source() != Source::Last(between) || key.register() == Some(between) || container.is_last() {
            return None;
        }
        let ([(first, c), (second, d)], x) = self.path(container, &[outer, key])?;
        let handler = pick!(access::two_steps, held(container) => [0, 2], first => [1, 2, 3], second => [1, 2, 3]);
        Some(Slot { handler, a: offset(dst), b: offset_of(container), c, d, x, y: container.bits().into() })
    }

    fn store(&self, root: Reg, path: List) -> Option<Slot> {
        let keys = self.code.runs.list(path);
        let Some(([(first, b), (second, c)], x)) = self.path(root.into(), keys) else {
            return if let [key] = keys { Some(Slot { b: key.bits(), ..Slot::of(access::store_entry) }) } else { None };
        };
        Some(Slot { b, c, x, ..Slot::of(pick!(access::store_in_place, first => [1, 2, 3], second => [0, 1, 2, 3])) })
    }

    fn record(&self, dst: Reg, entries: &[Src]) -> Result<Option<Slot>> {
        let keys = entries.iter().step_by(2);
        if keys.clone().any(|&key| self.fixed(key).is_none()) {
            return Ok(None);
        }
        let shape = Shape::of_data(keys.map(|&key| self.frame.get(key)))?;
        Ok(shape.map(|shape| Slot { y: shape.head(), ..with_list(build::record, dst, entries) }))
    }

    fn call(&self, args: &[Src]) -> Option<Slot> {
        let (link, callee) = Link::of(self.code, self.pc)?;
        let handler = pick!(control::call, args.len().min(control::MANY) => [0, 1, 2, 3, 4]);
        let arg = |at: usize| args.get(at).map_or(0, |arg| arg.bits());
        let inline = Slot { c: arg(0), x: u64::from(arg(1)) | u64::from(arg(2)) << 32, ..Slot::of(handler) };
        Some(Slot {
            a: self.distance(callee.entry as usize),
            b: (link.distance + callee.registers) * size_of::<Value>() as u32,
            d: link.dst,
            y: link.encode().bits(),
            ..if args.len() < control::MANY { inline } else { with_list(handler, Reg::new(0), args) }
        })
    }

    fn method(&self, dst: Reg, method: PureMethod, args: &[Src]) -> Slot {
        let name = Builtin::Pure(method).signature().method();
        let handler = match (name, args) {
            ("push", [array, _]) if array.is_last() => {
                pick!(methods::push, array.register() == Some(dst) => [false, true])
            }
            _ => methods::shortcut(name, args.len()).unwrap_or(methods::any_method),
        };
        let (first, second) = (args.first().copied(), args.get(1).copied());
        let y = first.map_or(0, |first| pair(first, second.unwrap_or(first)));
        Slot { b: first.map_or(0, offset_of), d: method.number().into(), y, ..with_list(handler, dst, args) }
    }
}
