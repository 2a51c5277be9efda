//! Values as a flat run of nodes that keeps their sharing.
//!
//! Children come before their parent, so reading is a stack machine and no input can describe a cycle. Stamps, gaps
//! and shapes are kept as they are, since the cost of later work in steps depends on them.

use foldhash::HashMap;
use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

use super::SnapshotError;
use crate::fault::Result;
use crate::ops::finite;
use crate::value::heap::Reservation;
use crate::value::{Array, Changes, ObjectMut, Shape, Value, View};

#[derive(Serialize, Deserialize)]
enum Node<'a> {
    Null,
    False,
    True,
    Int(i64),
    Float(f64),
    Text(&'a str),
    Big(&'a [u8]),
    /// Of this many values from the stack.
    Array(usize),
    /// Of the shape with this number.
    Record(usize),
    /// Of this many keys and values in turn; a null key is a gap.
    Table(usize),
    /// The next shape, of this many keys from the stack.
    Shape(usize),
    /// The top of the stack has this stamp, with these positions changed.
    Stamp(u32, Option<Changes>),
    /// The top of the stack will be needed again.
    Remember,
    /// The value that was remembered with this number.
    Again(usize),
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    remembered: HashMap<u64, usize>,
    /// By a shape's id, its number if it has been written.
    shapes: Vec<Option<usize>>,
    written_shapes: usize,
}

/// The first `inherited` shapes hold the keys of other runs' data, and are written only if these values have them.
pub(super) fn write(out: &mut Vec<u8>, roots: &[Value], inherited: usize) {
    let mut writer =
        Writer { out, remembered: HashMap::default(), shapes: vec![None; Shape::count()], written_shapes: 0 };
    Shape::all().into_iter().skip(inherited).for_each(|shape| _ = writer.shape(shape));
    writer.values(roots);
}

impl Writer<'_> {
    #[inline(always)]
    fn node(&mut self, node: Node) {
        postcard::to_extend(&node, self.out).expect("a node is plain data");
    }

    #[cold]
    fn shape(&mut self, shape: Shape) -> usize {
        self.values(shape.keys());
        self.node(Node::Shape(shape.len()));
        self.written_shapes += 1;
        *self.shapes[shape.id()].insert(self.written_shapes - 1)
    }

    fn values(&mut self, values: &[Value]) {
        let mut rest = values.iter();
        let mut open = Vec::new();
        loop {
            let value = match rest.next() {
                Some(value) if value.is_shared() && self.remembered.contains_key(&value.bits()) => {
                    self.node(Node::Again(self.remembered[&value.bits()]));
                    continue;
                }
                Some(value) if value.is_container() => {
                    let children =
                        value.as_object().map_or(value.as_array().unwrap_or_default(), |object| object.storage());
                    open.push((value, std::mem::replace(&mut rest, children.iter())));
                    continue;
                }
                Some(scalar) => scalar,
                None => {
                    let Some((container, siblings)) = open.pop() else { return };
                    rest = siblings;
                    container
                }
            };
            self.close(value);
        }
    }

    /// Writes a value whose children have been written.
    #[inline(always)]
    fn close(&mut self, value: &Value) {
        match value.view() {
            View::Null => self.node(Node::Null),
            View::Bool(bool) => self.node(if bool { Node::True } else { Node::False }),
            View::Int(int) => self.node(Node::Int(int)),
            View::Float(float) => self.node(Node::Float(float)),
            View::Str(text) => self.node(Node::Text(text)),
            View::Big(int) => self.node(Node::Big(&int.to_signed_bytes_le())),
            View::Array(items) => self.node(Node::Array(items.len())),
            View::Object(object) => match object.as_record() {
                Some((shape, _)) => {
                    let number = self.shapes[shape.id()].unwrap_or_else(|| self.shape(shape));
                    self.node(Node::Record(number));
                }
                None => self.node(Node::Table(object.storage().len())),
            },
        }
        if value.stamp() != 0 {
            self.node(Node::Stamp(value.stamp(), value.has_changed().then(|| value.changed())));
        }
        if value.is_shared() {
            self.remembered.insert(value.bits(), self.remembered.len());
            self.node(Node::Remember);
        }
    }
}

/// The roots, in the order in which they were written.
pub(super) fn read(mut bytes: &[u8], types: usize) -> Result<Vec<Value>, SnapshotError> {
    const DAMAGED: SnapshotError = SnapshotError::Damaged;
    let (mut stack, mut remembered, mut shapes) = (Vec::<Value>::new(), Vec::new(), Vec::<Shape>::new());
    let mut paid = Reservation::default();
    while !bytes.is_empty() {
        let node;
        (node, bytes) = postcard::take_from_bytes(bytes)?;
        let below = |count: usize| stack.len().checked_sub(count).ok_or(DAMAGED);
        let value = match node {
            Node::Null => Value::NULL,
            Node::False => false.into(),
            Node::True => true.into(),
            Node::Int(int) => int.into(),
            Node::Float(float) => finite(float)?,
            Node::Text(text) => Value::text(text)?,
            Node::Big(digits) => Value::big(BigInt::from_signed_bytes_le(digits))?,
            Node::Array(len) => Array::collect(stack.drain(below(len)?..).map(Ok))?.into(),
            Node::Record(shape) => {
                let shape = *shapes.get(shape).ok_or(DAMAGED)?;
                Value::shaped(shape, stack.drain(below(shape.len())?..))?
            }
            Node::Table(len) => table(stack.drain(below(len)?..))?,
            Node::Shape(len) => {
                let keys = stack.split_off(below(len)?);
                shapes.push(Shape::of(keys.iter())?.ok_or(DAMAGED)?);
                continue;
            }
            Node::Stamp(stamp, changed) if (stamp as usize) < types => {
                stack.last().ok_or(DAMAGED)?.set_stamp_except(stamp, changed.unwrap_or_default());
                continue;
            }
            Node::Stamp(..) => return Err(DAMAGED),
            Node::Remember => {
                remembered.push(stack.last().ok_or(DAMAGED)?.clone());
                paid.grow_to((stack.capacity() + remembered.capacity()) * size_of::<Value>())?;
                continue;
            }
            Node::Again(number) => remembered.get(number).cloned().ok_or(DAMAGED)?,
        };
        if stack.len() == stack.capacity() {
            paid.grow_to((stack.len() * 2 + remembered.capacity()) * size_of::<Value>())?;
        }
        stack.push(value);
    }
    Ok(stack)
}

fn table(mut entries: impl ExactSizeIterator<Item = Value>) -> Result<Value, SnapshotError> {
    let mut table = ObjectMut::table(entries.len() / 2)?;
    while let (Some(key), Some(value)) = (entries.next(), entries.next()) {
        if !key.as_key().map_or(key.is_null(), |key| table.read().get(key).is_none()) {
            return Err(SnapshotError::Damaged);
        }
        table.add(&key, value)?;
    }
    Ok(table.into())
}
