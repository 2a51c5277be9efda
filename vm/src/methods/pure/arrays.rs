//! Building and regrouping arrays.

use std::slice;

use super::{Args, array_of, methods, pair};
use crate::fault::Result;
use crate::text::preview;
use crate::value::{Array, Value, heap};

methods! {
    "core.push(items: array, item: any) -> array" "Gives items with item added at the end; assign the result." []
        => push;
    "core.flatten(items: array) -> array" "Splices in the items that are arrays, one level deep." [] => flatten;
    "core.zip(a: array, b: array) -> array<[any, any]>" "Pairs by position, as many as the shorter has." [] => zip;
    "core.chunk(items: array, size: int) -> array<array>" "Runs of size items; the last may be shorter."
        [InvalidArgument] => chunk;
}

fn push(args: &mut Args) -> Result<Value> {
    let (items, item) = (args.array(0)?, args.get(1).clone());
    if !args.is_owned(0) {
        let mut copy = Array::with_capacity(items.len() + 1)?;
        copy.extend_from_slice(items)?;
        return copy.push(item).map(|()| copy.into());
    }
    let mut owned = args.take(0);
    owned.array_mut()?.push(item)?;
    Ok(owned)
}

fn flatten(args: &mut Args) -> Result<Value> {
    let items = args.array(0)?;
    heap::work(items.len())?;
    let runs = items.iter().map(|item| item.as_array().unwrap_or(slice::from_ref(item)));
    let mut flat = Array::with_capacity(runs.clone().map(<[Value]>::len).sum())?;
    runs.into_iter().try_for_each(|run| flat.extend_from_slice(run))?;
    Ok(flat.into())
}

fn zip(args: &mut Args) -> Result<Value> {
    let pairs = args.array(0)?.iter().zip(args.array(1)?);
    array_of(pairs.len(), pairs.map(|(a, b)| pair(a, b)))
}

fn chunk(args: &mut Args) -> Result<Value> {
    let (items, size) = (args.array(0)?, args.count(1)?);
    if size == 0 {
        return Err(args.invalid(format_args!("`size` must be 1 or more, not {}", preview(args.get(1)))));
    }
    array_of(items.len().div_ceil(size), items.chunks(size).map(|run| Array::copy_of(run).map(Value::from)))
}
