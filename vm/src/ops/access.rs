//! Reading and writing through keys and indexes.

use crate::fault::{Fault, Kind, Result};
use crate::text::{described, preview, text_of};
use crate::value::{Value, View, heap, tag};

/// A key or an index.
#[derive(Clone, Copy)]
pub(crate) struct Index<'a> {
    pub value: &'a Value,
    /// Written as a negative literal, the only kind of index that counts from the end.
    pub from_end: bool,
}

impl<'a> From<&'a Value> for Index<'a> {
    #[inline(always)]
    fn from(value: &'a Value) -> Index<'a> {
        Index { value, from_end: false }
    }
}

impl Index<'_> {
    #[inline(always)]
    fn within(self, len: usize) -> Option<usize> {
        let index = self.value.as_int()?;
        let index = if self.from_end { index.wrapping_add(len as i64) } else { index };
        ((index as u64) < len as u64).then_some(index as usize)
    }

    /// Where this lies in an array, a string or an object; `None` if it is missing or out of range.
    #[inline(always)]
    pub fn position_in(self, container: &Value) -> Result<Option<usize>> {
        match container.view() {
            View::Array(items) if self.value.is_int() => Ok(self.within(items.len())),
            View::Object(object) if let Some(key) = self.value.as_key() => {
                if self.value.is_counted() {
                    heap::work_on_text(self.value.as_str().map_or(0, str::len))?;
                }
                Ok(object.position(key))
            }
            View::Str(_) if self.value.is_int() => Ok(self.within(container.char_count().unwrap_or(0))),
            _ => Err(self.mismatch(container)),
        }
    }

    /// As `position_in`, but what is not there raises.
    #[inline(always)]
    pub fn expect_in(self, container: &Value) -> Result<usize> {
        self.position_in(container)?.ok_or_else(|| self.absent(container))
    }

    #[cold]
    fn mismatch(self, container: &Value) -> Fault {
        let (key, shown) = (described(self.value), preview(self.value));
        Kind::TypeMismatch.fault(match container.view() {
            View::Object(_) => format!("an object's key is a string, not {key}: convert it with str(key)"),
            View::Array(_) | View::Str(_) if self.value.as_str() == Some("length") => {
                "write len(x), not x.length".to_owned()
            }
            View::Array(_) | View::Str(_) if self.value.is_number() => {
                format!("an index is an int, not {key}: divide with // or convert with int(x)")
            }
            View::Array(_) | View::Str(_) => format!("an index of {} is an int, not {key}", described(container)),
            View::Null => format!("null has no {shown}: write x?.key or x.key ?? default where x may be null"),
            _ => format!("{} has no {shown}: only objects, arrays and strings can be indexed", described(container)),
        })
    }

    #[cold]
    fn absent(self, container: &Value) -> Fault {
        let shown = preview(self.value);
        if let Some(object) = container.as_object() {
            let keys = Vec::from_iter(object.iter().take(12).map(|(key, _)| preview(key))).join(", ");
            let more = if object.len() > 12 { ", …" } else { "" };
            return Kind::MissingKey.fault(format_args!(
                "there is no key {shown} among [{keys}{more}]: write x.key ?? default if it may be missing"
            ));
        }
        let len = container.as_array().map_or(container.char_count().unwrap_or(0), <[Value]>::len);
        let computed_negative = !self.from_end && self.value.as_int().is_some_and(|index| index < 0);
        let advice = if computed_negative { ": only a literal negative index counts from the end" } else { "" };
        let kind = container.type_name();
        Kind::IndexOutOfRange.fault(format_args!("index {shown} is outside this {kind} of length {len}{advice}"))
    }
}

#[inline(always)]
fn child_at(container: &Value, at: usize) -> Result<Value> {
    Ok(match container.view() {
        View::Array(items) => items[at].clone(),
        View::Object(object) => object.value_at(at).clone(),
        View::Str(text) => text[container.byte_offset(at)?..].chars().next().map(Value::char).unwrap_or_default(),
        _ => Value::NULL,
    })
}

/// `container[key]`
#[inline]
pub(crate) fn index(container: &Value, key: Index) -> Result<Value> {
    child_at(container, key.expect_in(container)?)
}

/// `container[key]`, but null if the container is null or lacks the key.
#[inline]
pub(crate) fn index_or_null(container: &Value, key: Index) -> Result<Value> {
    if container.is_null() {
        return Ok(Value::NULL);
    }
    key.position_in(container)?.map_or(Ok(Value::NULL), |at| child_at(container, at))
}

/// Whether `container?.[key]` finds something.
#[inline]
pub(crate) fn has(container: &Value, key: Index) -> Result<bool> {
    Ok(!container.is_null() && key.position_in(container)?.is_some())
}

/// Whether putting `new` in place of `old` leaves every type that held still holding.
#[inline(always)]
pub(crate) fn keeps_types(old: &Value, new: &Value) -> bool {
    old.head() == new.head() && old.head() <= tag::FLOAT
}

/// `root[a][b]… = value`, copying whatever is shared on the way. The last step may add a key, never an index.
/// On failure `root` is equal to what it was, and `value` is untouched; on success it is taken.
#[inline]
pub(crate) fn store<'a>(
    root: &mut Value,
    path: impl ExactSizeIterator<Item = Index<'a>> + Clone,
    value: &mut Value,
) -> Result<()> {
    // Only a stamp makes it worth looking ahead; with none, a change costs the same either way.
    let keep_stamps = value.head() <= tag::FLOAT && has_stamp_to_keep(root, path.clone(), value);
    let (mut place, last) = (root, path.len() - 1);
    for (depth, key) in path.enumerate() {
        if place.as_str().is_some() {
            return Err(
                Kind::TypeMismatch.fault("a string cannot be changed by index: build a new one with slice and +")
            );
        }
        let at = match key.position_in(place)? {
            Some(at) => at,
            None if depth == last && place.as_object().is_some() => {
                return place.object_mut()?.add(key.value, value.take());
            }
            None => return Err(key.absent(place)),
        };
        place = match (place.as_array().is_some(), keep_stamps) {
            (true, true) => &mut place.array_mut()?.items_keeping_stamp()[at],
            (true, false) => place.array_mut()?.item_mut(at),
            (false, true) => place.object_mut()?.value_keeping_stamp(at),
            (false, false) => place.object_mut()?.value_mut(at),
        };
    }
    *place = value.take();
    Ok(())
}

fn has_stamp_to_keep<'a>(root: &Value, path: impl ExactSizeIterator<Item = Index<'a>>, value: &Value) -> bool {
    if path.len() == 1 && root.stamp() == 0 {
        return false;
    }
    find(root, path).is_some_and(|old| keeps_types(old, value))
}

/// What lies at the end of a path, at no cost in steps.
pub(crate) fn find<'a, 'v>(root: &'v Value, mut path: impl Iterator<Item = Index<'a>>) -> Option<&'v Value> {
    path.try_fold(root, |container, key| match container.view() {
        View::Array(items) => items.get(key.within(items.len())?),
        View::Object(object) => object.get(key.value.as_key()?),
        _ => None,
    })
}

/// Makes the place let go of its string or container, so that whoever read it a moment ago can change it without a
/// copy. Says whether it did.
pub(crate) fn detach<'a>(root: &mut Value, path: impl ExactSizeIterator<Item = Index<'a>> + Clone) -> Result<bool> {
    let holds_block = find(root, path.clone()).is_some_and(|held| held.is_counted() && !held.is_number());
    if holds_block {
        store(root, path, &mut Value::default())?;
    }
    Ok(holds_block)
}

/// The text under which `match` and `group_by` file a scalar: `2.0` goes under `2`.
#[inline]
pub(crate) fn case_key(scalar: &Value) -> Result<Value> {
    match scalar.view() {
        View::Float(float) if float.fract() == 0.0 => Value::text(&format!("{:.0}", float + 0.0)),
        View::Array(_) | View::Object(_) => Err(Kind::TypeMismatch.fault(format_args!(
            "a case or group is keyed by a string, number, bool or null, not {}: convert it with str(x)",
            described(scalar)
        ))),
        _ => text_of(scalar),
    }
}
