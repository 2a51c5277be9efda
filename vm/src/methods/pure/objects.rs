//! Objects, and access by key or index.

use smallvec::SmallVec;

use super::{Args, array_of, methods, pair};
use crate::fault::{Kind, Result};
use crate::ops::{self, Index};
use crate::text::described;
use crate::value::{ObjectMut, Value, View, heap};

methods! {
    "core.keys(x: object) -> array<string>" "The keys, in insertion order." []
        => |args| list(args, |key, _| Ok(key.clone()));
    "core.values(x: object) -> array" "The values, in insertion order." []
        => |args| list(args, |_, value| Ok(value.clone()));
    "core.entries(x: object) -> array<[string, any]>" "The [key, value] pairs." [] => |args| list(args, pair);
    "core.from_entries(items: array<[string, any]>) -> object" "An object of [key, value] pairs; the last value wins."
        [] => from_entries;
    "core.merge(a: object, b: object) -> object" "The keys of both; b's values win. Shallow." [] => merge;
    "core.has(x: object|array, key: string|int) -> bool" "Whether the key or index exists." []
        => |args| Ok(ops::has(container(args)?, args.index(1))?.into());
    "core.get(x: object|array, key: string|int, default: any = null) -> any" "x[key], or default if it is missing." []
        => get;
    "core.set(x: object|array, key: string|int, value: any) -> object|array"
        "Gives x with x[key] = value; adds a key, never an index." [IndexOutOfRange] => set;
    "core.remove(x: object|array, key: string|int) -> object|array"
        "Gives x without this index or key; a missing key is ignored." [IndexOutOfRange] => remove;
}

/// An object that is built with up to this many keys is taken for a record. A larger one is likely keyed by data.
const MAX_RECORD_KEYS: usize = 16;

type Few = SmallVec<Value, MAX_RECORD_KEYS>;

#[inline(always)]
fn list(args: &Args, item: impl Fn(&Value, &Value) -> Result<Value>) -> Result<Value> {
    let entries = args.object(0)?.iter();
    array_of(entries.len(), entries.map(|(key, value)| item(key, value)))
}

#[inline(always)]
fn pay_for_key(key: &Value) -> Result<()> {
    heap::work_on_text(key.as_str().map_or(0, str::len))
}

fn from_entries(args: &mut Args) -> Result<Value> {
    let items = args.array(0)?;
    heap::work(items.len())?;
    let mut entries = items.iter().enumerate().map(|(at, item)| {
        let why = match item.as_array() {
            Some([key, value]) if key.as_str().is_some() => return pay_for_key(key).map(|()| (key, value.clone())),
            Some([key, _]) => format!("the key of item {at} is {}: convert it with str(key)", described(key)),
            _ => format!("item {at} must be a [key, value] pair, not {}", described(item)),
        };
        Err(args.fail(Kind::TypeMismatch, why))
    });
    if items.len() <= MAX_RECORD_KEYS {
        let (keys, mut values): (Few, Few) =
            entries.map(|entry| entry.map(|(key, value)| (key.clone(), value))).collect::<Result<_>>()?;
        return Value::object(&keys, &mut values);
    }
    let mut object = ObjectMut::table(items.len())?;
    entries.try_for_each(|entry| entry.and_then(|(key, value)| object.insert(key, value)))?;
    Ok(object.into())
}

fn merge(args: &mut Args) -> Result<Value> {
    let (a, b) = (args.object(0)?, args.object(1)?);
    heap::work(b.len())?;
    b.iter().try_for_each(|(key, _)| pay_for_key(key))?;
    let place = |key: &Value| a.position(key.as_key()?);
    // Growing a record key by key would make a shape for each stage, so one that gains keys is built afresh.
    if let Some((shape, fields)) = a.as_record()
        && a.len() + b.len() <= MAX_RECORD_KEYS
        && b.iter().any(|(key, _)| place(key).is_none())
    {
        heap::work(if args.is_owned(0) { 0 } else { a.len() })?;
        let (mut keys, mut values) = (Few::from(shape.keys()), Few::from(fields));
        for (key, value) in b.iter() {
            match place(key) {
                Some(at) => values[at] = value.clone(),
                None => {
                    keys.push(key.clone());
                    values.push(value.clone());
                }
            }
        }
        return Value::object(&keys, &mut values);
    }
    let b = args.get(1).clone();
    let mut merged = args.take(0);
    let object = merged.object_mut()?;
    b.as_object().into_iter().flat_map(|b| b.iter()).try_for_each(|(key, value)| object.insert(key, value.clone()))?;
    Ok(merged)
}

#[inline(always)]
fn container<'a>(args: &'a Args) -> Result<&'a Value> {
    Some(args.get(0)).filter(|x| x.is_container()).ok_or_else(|| args.mismatch(0))
}

fn get(args: &mut Args) -> Result<Value> {
    let x = container(args)?;
    Ok(match (args.index(1).position_in(x)?, x.view()) {
        (Some(at), View::Array(items)) => items[at].clone(),
        (Some(at), View::Object(object)) => object.value_at(at).clone(),
        _ => args.take(2),
    })
}

fn set(args: &mut Args) -> Result<Value> {
    let (x, index) = (container(args)?, args.index(1));
    // Only a string in an object is sure to succeed; anything else is tried before `x` is taken.
    if x.as_object().is_none() || index.value.as_str().is_none() {
        index.expect_in(x)?;
    }
    let (key, from_end, mut value) = (index.value.clone(), index.from_end, args.get(2).clone());
    let mut changed = args.take(0);
    ops::store(&mut changed, [Index { value: &key, from_end }].into_iter(), &mut value)?;
    Ok(changed)
}

fn remove(args: &mut Args) -> Result<Value> {
    let (x, index) = (container(args)?, args.index(1));
    if x.as_array().is_some() {
        let at = index.expect_in(x)?;
        let mut changed = args.take(0);
        changed.array_mut()?.remove(at)?;
        return Ok(changed);
    }
    let key = ops::has(x, index)?.then(|| index.value.clone());
    let mut changed = args.take(0);
    if let Some(key) = key.as_ref().and_then(Value::as_key) {
        changed.object_mut()?.remove(key)?;
    }
    Ok(changed)
}
