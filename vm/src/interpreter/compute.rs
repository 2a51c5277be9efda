//! What the instructions that need only their own frame mean. Both tiers fall back on this.

#![forbid(unsafe_code)]

use smallvec::SmallVec;

use super::{Flow, expect};
use crate::code::{self, Code, Instruction, Reg, Src};
use crate::conform::Checker;
use crate::fault::{Fault, Kind, Result, error_object};
use crate::frame::Frame;
use crate::methods::PureMethod;
use crate::methods::pure::{Args, check_range, sort_by_keys};
use crate::ops::{self, Arithmetic, Comparison};
use crate::text::{described, push_text, short_int_text, text_of};
use crate::types::TypeId;
use crate::value::{Array, ObjectMut, TextBuf, Value, heap};

/// On success the caller releases the operands that are left.
#[inline(always)]
pub(crate) fn compute(mut frame: Frame, code: &Code, checker: &mut Checker, instruction: Instruction) -> Result<Flow> {
    use Instruction as I;
    let list = |list| code.runs.list(list);
    Ok(match instruction {
        I::Move { dst, src } => Flow::Set(dst, frame.take(src)),
        I::Drop { dead } => Flow::Set(dead, Value::NULL),

        I::Arithmetic { op, dst, a, b } => Flow::Set(dst, arithmetic(&mut frame, op, a, b)?),
        I::Compare { op, dst, a, b } => Flow::Set(dst, op.apply(frame.get(a), frame.get(b))?.into()),
        I::Negate { dst, src } => Flow::Set(dst, ops::negate(frame.get(src))?),
        I::Not { dst, src } => Flow::Set(dst, (!frame.get(src).is_truthy()).into()),

        I::NewArray { dst, items } => {
            let mut array = Array::with_capacity(list(items).len())?;
            list(items).iter().try_for_each(|&item| array.push(frame.take(item)))?;
            Flow::Set(dst, array.into())
        }
        I::NewArrayFor { dst, source } => {
            Flow::Set(dst, Array::with_capacity(Array::room_for_mapping(frame.get(source)))?.into())
        }
        I::NewObject { dst, entries } => Flow::Set(dst, new_object(&mut frame, list(entries))?),
        I::Template { dst, parts } => Flow::Set(dst, template(&mut frame, list(parts))?),
        I::Index { dst, container, key, lenient } => {
            let index = if lenient { ops::index_or_null } else { ops::index };
            Flow::Set(dst, index(frame.get(container), frame.index(key))?)
        }
        I::Store { root, path, value } => {
            store(&mut frame, root, list(path), value)?;
            Flow::Next
        }
        I::Detach { dst, root, path } => {
            let detached = frame.update(root, |frame, root| ops::detach(root, frame.path(list(path))))?;
            Flow::Set(dst, detached.into())
        }
        I::Vacate { container, key, part } => {
            if frame.get(part).is_counted()
                && frame.get(container.into()).is_container()
                && !frame.get(container.into()).is_shared()
            {
                frame.update(container, |frame, container| ops::detach(container, [frame.index(key)].into_iter()))?;
            }
            Flow::Next
        }
        I::Group { groups, key, item } => {
            group(&mut frame, groups, key, item)?;
            Flow::Next
        }
        I::Tally { counts, key } => {
            tally(&mut frame, counts, key)?;
            Flow::Next
        }
        I::Sort { dst, items, keys, descending } => {
            let (keys, descending) = (frame.take(keys), frame.get(descending).is_truthy());
            let (items, keys) = (frame.take(items), expect::array(&keys)?);
            expect::length(&items, keys.len())?;
            Flow::Set(dst, sort_by_keys(items, keys, descending)?)
        }

        I::Jump { to } => Flow::Jump(to),
        I::JumpIf { when, cond, to } => Flow::jump_if(frame.get(cond).is_truthy() == when, to),
        I::JumpIfCompare { op, a, b, to } => Flow::jump_if(op.apply(frame.get(a), frame.get(b))?, to),
        I::JumpUnlessHas { container, key, to } => {
            Flow::jump_if(!ops::has(frame.get(container), frame.index(key))?, to)
        }
        I::JumpUnlessFits { value, ty, to } => {
            let misfit = checker.check(&code.types, frame.get(value), TypeId(ty.index() as u32))?;
            Flow::jump_if(misfit.is_some(), to)
        }
        I::Switch { on, cases, to } => {
            let key = ops::case_key(frame.get(on))?;
            let case =
                frame.get(cases.into()).as_object().zip(key.as_key()).and_then(|(cases, key)| cases.position(key));
            case.and_then(|case| code.runs.targets(to).get(case)).map_or(Flow::Next, |&to| Flow::Jump(to))
        }

        I::RangeStart { counter, bounds, done } => {
            let (start, end, step) =
                (frame.get(counter.into()), frame.get(list(bounds)[0]), frame.get(list(bounds)[1]));
            check_range(start, end, step)?;
            Flow::jump_if(!is_before_end(start, end, step)?, done)
        }
        I::RangeNext { counter, bounds, body } => {
            let (end, step) = (frame.get(list(bounds)[0]), frame.get(list(bounds)[1]));
            let next = Arithmetic::Add.apply(frame.get(counter.into()), step)?;
            let goes_on = is_before_end(&next, end, step)?;
            frame.registers[counter.index()] = next;
            Flow::jump_if(goes_on, body)
        }
        I::EachNext { item, position, items, body } => {
            let next = frame.get(position.into()).as_int().unwrap_or_default().wrapping_add(1);
            let found = expect::array(frame.get(items))?.get(next as usize).cloned();
            frame.registers[position.index()] = next.into();
            found.map_or(Flow::Next, |found| {
                frame.registers[item.index()] = found;
                Flow::Jump(body)
            })
        }

        I::ExpectArray { value } => expect::array(frame.get(value)).map(|_| Flow::Next)?,
        I::ExpectLength { value, length } => expect::length(frame.get(value), length.index()).map(|()| Flow::Next)?,
        I::ExpectArgs { args, params } => {
            expect::args(frame.get(args), frame.get(params.into())).map(|()| Flow::Next)?
        }
        I::ExpectType { value, ty, about } => {
            expect::of_type(
                checker,
                &code.types,
                TypeId(ty.index() as u32),
                frame.get(value),
                frame.get(about.into()),
            )?;
            Flow::Next
        }

        I::Pure { dst, method, args, spread: false } => {
            Flow::Set(dst, method.run(&mut Args { frame, sources: list(args), method })?)
        }
        I::Pure { dst, method, args, spread: true } => Flow::Set(dst, spread(method, frame.get(list(args)[0]))?),

        I::Raise { kind, message, data } => {
            let error = error_object(frame.get(kind).clone(), text_of(frame.get(message))?, frame.take(data))?;
            return Err(Fault::thrown(error));
        }
        I::Throw { error, resumed: false } => return Err(Fault::thrown(expect::error(frame.get(error))?)),
        _ => unreachable!("{} needs the whole machine", instruction.name()),
    })
}

#[inline]
pub(super) fn arithmetic(frame: &mut Frame, op: Arithmetic, a: Src, b: Src) -> Result<Value> {
    match a.register() {
        Some(reg) if op == Arithmetic::Add && a.is_last() && !frame.get(a).is_number() => {
            frame.update(reg, |frame, sum| ops::add_to(sum, frame.get(b)))?;
            Ok(frame.take(a))
        }
        _ => op.apply(frame.get(a), frame.get(b)),
    }
}

#[inline]
pub(super) fn store(frame: &mut Frame, root: Reg, path: &[Src], value: Src) -> Result<()> {
    let mut value = frame.take(value);
    frame.update(root, |frame, root| ops::store(root, frame.path(path), &mut value))
}

fn new_object(frame: &mut Frame, entries: &[Src]) -> Result<Value> {
    let (mut keys, mut values) = (SmallVec::<Value, 8>::new(), SmallVec::<Value, 8>::new());
    for &[key, value] in entries.as_chunks().0 {
        if frame.get(key).as_str().is_none() {
            let key = described(frame.get(key));
            return Err(
                Kind::TypeMismatch.fault(format_args!("a key is a string, not {key}: convert it with str(key)"))
            );
        }
        keys.push(frame.take(key));
        values.push(frame.take(value));
    }
    Value::object(&keys, &mut values)
}

/// Appends to the first part in place if it is a long string's last use, as in `text = "${text}more"`.
#[inline]
pub(super) fn template(frame: &mut Frame, parts: &[Src]) -> Result<Value> {
    let short = |part: &Value| part.as_int().map_or_else(|| Value::EMPTY_TEXT.join_short(part), short_int_text);
    let (mut start, mut parts) = (Value::EMPTY_TEXT, parts);
    while let Some(longer) = parts.first().and_then(|&part| start.join_short(&short(frame.get(part))?)) {
        (start, parts) = (longer, &parts[1..]);
    }
    if parts.is_empty() {
        return Ok(start);
    }
    let grows = |first: &&Src| first.is_last() && frame.get(**first).as_str().is_some_and(|text| text.len() > 64);
    let grown = parts.first().filter(grows).filter(|_| start.is(&Value::EMPTY_TEXT));
    let mut text = TextBuf::new()?;
    text.push_string(&start)?;
    for &part in &parts[usize::from(grown.is_some())..] {
        push_text(&mut text, frame.get(part))?;
    }
    let Some(&grown) = grown else { return text.finish() };
    let mut whole = frame.take(grown);
    heap::work_on_text(text.as_str().len())?;
    whole.append_text(text.as_str()).map(|()| whole)
}

/// The entry of a table of groups, which starts out as `empty`.
#[inline]
fn entry<'a>(groups: &'a mut Value, key: &Value, empty: impl FnOnce() -> Result<Value>) -> Result<&'a mut Value> {
    if groups.as_object().is_none_or(|groups| groups.as_record().is_some()) {
        *groups = ObjectMut::table(0)?.into();
    }
    let at = match ops::Index::from(key).position_in(groups)? {
        Some(at) => at,
        None => {
            let groups = groups.object_mut()?;
            groups.add(key, empty()?)?;
            groups.read().len() - 1
        }
    };
    Ok(groups.object_mut()?.value_mut(at))
}

#[inline]
pub(super) fn group(frame: &mut Frame, groups: Reg, key: Src, item: Src) -> Result<()> {
    let (key, item) = (ops::case_key(frame.get(key))?, frame.take(item));
    let members = entry(&mut frame.registers[groups.index()], &key, || Array::with_capacity(1).map(Value::from))?;
    expect::array(members)?;
    members.array_mut()?.push(item)
}

#[inline]
pub(super) fn tally(frame: &mut Frame, counts: Reg, key: Src) -> Result<()> {
    let key = ops::case_key(frame.get(key))?;
    let count = entry(&mut frame.registers[counts.index()], &key, || Ok(0i64.into()))?;
    *count = count.as_int().unwrap_or_default().wrapping_add(1).into();
    Ok(())
}

fn is_before_end(counter: &Value, end: &Value, step: &Value) -> Result<bool> {
    let rises = Comparison::Gt.apply(step, &0i64.into())?;
    if rises { Comparison::Lt } else { Comparison::Gt }.apply(counter, end)
}

fn spread(method: PureMethod, items: &Value) -> Result<Value> {
    let constants = expect::array(items)?;
    if constants.len() > code::MAX_SOURCES {
        return Err(Fault::limit(
            crate::Limit::Size,
            format_args!("a call may have at most {} arguments", code::MAX_SOURCES),
        ));
    }
    let sources = Vec::from_iter((0..constants.len()).map(|at| code::ConstId::new(at).into()));
    method.run(&mut Args { frame: Frame { registers: &mut [], constants }, sources: &sources, method })
}
