//! Objects. A *record* is a shared shape and a flat run of values; a *table* owns its keys. Programs cannot tell.

use std::{ptr, slice};

use super::heap::{self, Heap};
use super::table::Table;
use super::{Changes, Header, Key, Shape, Value, tag};
use crate::fault::Result;

/// A record that grows past this, or from nothing, is probably being keyed by data, and becomes a table.
const MAX_GROWN_FIELDS: usize = 32;

#[repr(C)]
pub(super) struct TableBlock {
    header: Header,
    pub changes: Changes,
    pub table: Table,
}

pub(super) const fn record_size(fields: usize) -> usize {
    size_of::<Header>() + fields * size_of::<Value>()
}

/// An object to read.
#[derive(Clone, Copy)]
pub(crate) struct Object<'a>(&'a Value);

/// An object that nothing else holds, and so may change.
#[repr(transparent)]
pub(crate) struct ObjectMut(Value);

impl Value {
    /// An object of a few distinct keys that the VM itself names.
    pub fn record<const N: usize>(fields: [(&str, Value); N]) -> Result<Value> {
        let mut keys = [Value::NULL; N];
        for (slot, (key, _)) in keys.iter_mut().zip(&fields) {
            *slot = Value::text(key)?;
        }
        let shape = Shape::of(keys.iter())?.expect("the keys are few and distinct");
        Value::shaped(shape, fields.into_iter().map(|(_, value)| value))
    }

    /// A record with one of `values` for each key of the shape, and null for any that lack.
    #[inline(always)]
    pub fn shaped(shape: Shape, mut values: impl Iterator<Item = Value>) -> Result<Value> {
        let block = heap::allocate(record_size(shape.len()))?;
        // SAFETY: the block is fresh and of the shape's size.
        Ok(unsafe { Value::shaped_in(block, shape, |_| values.next().unwrap_or_default()) })
    }

    /// A record, if a small block is at hand. `field` is not called otherwise.
    #[inline(always)]
    pub fn shaped_quickly(heap: &Heap, shape: Shape, field: impl FnMut(usize) -> Value) -> Option<Value> {
        let block = heap.allocate_quickly(record_size(shape.len()))?;
        // SAFETY: the block is fresh and of the shape's size.
        Some(unsafe { Value::shaped_in(block, shape, field) })
    }

    #[inline(always)]
    unsafe fn shaped_in(memory: *mut u8, shape: Shape, mut field: impl FnMut(usize) -> Value) -> Value {
        let header = memory.cast::<Header>();
        // SAFETY: the caller gives room for the header and the fields.
        unsafe {
            header.write(Header::NEW);
            (0..shape.len()).for_each(|at| header.add(1).cast::<Value>().add(at).write(field(at)));
        }
        Value::owning(shape.0, header)
    }

    /// An object of these keys, which are strings, and values, which it takes. Of a repeated key, the first place and
    /// the last value count.
    pub fn object(keys: &[Value], values: &mut [Value]) -> Result<Value> {
        if let Some(shape) = Shape::of_data(keys.iter())? {
            return Value::shaped(shape, values.iter_mut().map(Value::take));
        }
        let mut object = ObjectMut::table(keys.len())?;
        for (key, value) in keys.iter().zip(values) {
            object.insert(key, value.take())?;
        }
        Ok(object.into())
    }

    #[inline(always)]
    pub fn as_object(&self) -> Option<Object<'_>> {
        (self.tag() >= tag::RECORD).then_some(Object(self))
    }

    /// The value under `key`, if this is an object that has it.
    pub fn field(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key.into())
    }

    /// This object, ready to change: copied first if it is shared. Panics on anything but an object.
    #[inline]
    pub fn object_mut(&mut self) -> Result<&mut ObjectMut> {
        if self.is_shared() {
            self.unshare_object()?;
        }
        Ok(self.as_unshared_object().expect("only an object is changed as one"))
    }

    /// This value, if it is an object that can change without a copy.
    #[inline(always)]
    pub fn as_unshared_object(&mut self) -> Option<&mut ObjectMut> {
        // SAFETY: `ObjectMut` is a transparent wrapper of an unshared object.
        (self.tag() >= tag::RECORD && !self.is_shared()).then(|| unsafe { &mut *ptr::from_mut(self).cast() })
    }

    fn unshare_object(&mut self) -> Result<()> {
        let object = self.as_object().expect("only an object is changed as one");
        heap::work(object.len())?;
        *self = match object.layout() {
            Layout::Record(shape, fields) => Value::shaped(shape, fields.iter().cloned())?,
            Layout::Table(table) => ObjectMut::of_table(table.try_clone()?)?.into(),
        };
        Ok(())
    }

    /// # Safety
    /// The value is a record.
    #[inline(always)]
    pub unsafe fn first_field(&self) -> *mut Value {
        // SAFETY: the fields follow the header.
        unsafe { self.block::<Header>().add(1).cast() }
    }

    /// # Safety
    /// The value is a record.
    #[inline(always)]
    pub(super) unsafe fn fields(&self) -> &[Value] {
        // SAFETY: a record has one value for each key of its shape.
        unsafe { slice::from_raw_parts(self.first_field(), Shape(self.head).len()) }
    }

    pub(super) fn table_changes(&self) -> *mut Changes {
        // SAFETY: only called on tables.
        unsafe { &raw mut (*self.block::<TableBlock>()).changes }
    }

    /// # Safety
    /// The value is a record that nothing refers to, and its fields have been released or moved.
    #[inline(always)]
    pub(super) unsafe fn free_record(&self, heap: &Heap) {
        // SAFETY: this is the size that was allocated.
        unsafe { heap.free(self.block(), record_size(Shape(self.head).len())) };
    }

    /// # Safety
    /// The value is a table that nothing refers to, and `release` gives up the reference that it is shown.
    #[inline(never)]
    pub(super) unsafe fn free_table(&self, heap: &Heap, release: impl Fn(&Value)) {
        // SAFETY: the entries are released once and then forgotten; the rest of the table drops as usual.
        unsafe {
            let mut table = self.block::<TableBlock>().read().table;
            table.entries.as_flattened().iter().for_each(release);
            table.entries.set_len(0);
            heap.free(self.block(), size_of::<TableBlock>());
        }
    }
}

enum Layout<'a> {
    Record(Shape, &'a [Value]),
    Table(&'a Table),
}

impl<'a> Object<'a> {
    #[inline(always)]
    pub(super) fn of(value: &'a Value) -> Object<'a> {
        Object(value)
    }

    #[inline(always)]
    fn layout(self) -> Layout<'a> {
        // SAFETY: the tag says which block it is.
        unsafe {
            if self.0.head == tag::TABLE {
                Layout::Table(&(*self.0.block::<TableBlock>()).table)
            } else {
                Layout::Record(Shape(self.0.head), self.0.fields())
            }
        }
    }

    /// The shape and values of a record.
    #[inline(always)]
    pub fn as_record(self) -> Option<(Shape, &'a [Value])> {
        match self.layout() {
            Layout::Record(shape, fields) => Some((shape, fields)),
            Layout::Table(_) => None,
        }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        match self.layout() {
            Layout::Record(_, fields) => fields.len(),
            Layout::Table(table) => table.len,
        }
    }

    #[inline(always)]
    pub fn position(self, key: Key) -> Option<usize> {
        match self.layout() {
            Layout::Record(shape, _) => shape.position(key),
            Layout::Table(table) => table.position(key),
        }
    }

    #[inline(always)]
    pub fn get(self, key: Key) -> Option<&'a Value> {
        match self.layout() {
            Layout::Record(shape, fields) => fields.get(shape.position(key)?),
            Layout::Table(table) => table.entries.get(table.position(key)?).map(|[_, value]| value),
        }
    }

    /// All that the object holds: a record's values, or a table's keys and values in turn, gaps included.
    pub fn storage(self) -> &'a [Value] {
        match self.layout() {
            Layout::Record(_, fields) => fields,
            Layout::Table(table) => table.entries.as_flattened(),
        }
    }

    /// The value at a position that `position` gave.
    #[inline(always)]
    pub fn value_at(self, at: usize) -> &'a Value {
        match self.layout() {
            Layout::Record(_, fields) => &fields[at],
            Layout::Table(table) => &table.entries[at][1],
        }
    }

    /// The key and value at a position, which is a null key at a gap, and `None` past the end.
    #[inline(always)]
    pub fn entry_at(self, at: usize) -> Option<(&'a Value, &'a Value)> {
        match self.layout() {
            Layout::Record(shape, fields) => Some((shape.keys().get(at)?, fields.get(at)?)),
            Layout::Table(table) => table.entries.get(at).map(|[key, value]| (key, value)),
        }
    }

    /// Keys and values, in insertion order.
    #[inline]
    pub fn iter(self) -> Entries<'a> {
        match self.layout() {
            Layout::Record(shape, values) => Entries { keys: shape.keys(), values, stride: 1, left: values.len() },
            Layout::Table(table) => {
                let keys = table.entries.as_flattened();
                Entries { keys, values: keys.get(1..).unwrap_or_default(), stride: 2, left: table.len }
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Entries<'a> {
    keys: &'a [Value],
    values: &'a [Value],
    stride: usize,
    left: usize,
}

impl<'a> Iterator for Entries<'a> {
    type Item = (&'a Value, &'a Value);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (key, value) = (self.keys.first()?, self.values.first()?);
            self.keys = self.keys.get(self.stride..).unwrap_or_default();
            self.values = self.values.get(self.stride..).unwrap_or_default();
            if !key.is_null() {
                self.left -= 1;
                return Some((key, value));
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Entries<'_> {}

impl ObjectMut {
    /// An empty object that expects to be keyed by data.
    pub fn table(capacity: usize) -> Result<ObjectMut> {
        ObjectMut::of_table(Table::with_capacity(capacity)?)
    }

    fn of_table(table: Table) -> Result<ObjectMut> {
        let block = heap::allocate(size_of::<TableBlock>())?.cast::<TableBlock>();
        // SAFETY: the block is fresh and of this size.
        unsafe { block.write(TableBlock { header: Header::NEW, changes: Changes::default(), table }) };
        Ok(ObjectMut(Value::owning(tag::TABLE, block)))
    }

    #[inline(always)]
    pub fn read(&self) -> Object<'_> {
        Object(&self.0)
    }

    /// The table, which a record first turns into.
    #[inline]
    fn table_mut(&mut self) -> Result<&mut Table> {
        if let Some((shape, fields)) = self.read().as_record() {
            let mut table = Table::with_capacity((fields.len() + 1).max(4))?;
            shape.keys().iter().zip(fields).try_for_each(|(key, value)| table.push(key.clone(), value.clone()))?;
            *self = ObjectMut::of_table(table)?;
        }
        // SAFETY: it is an unshared table by now.
        Ok(unsafe { &mut (*self.0.block::<TableBlock>()).table })
    }

    /// The value at a position, for a change that the caller knows to leave every stamp true.
    #[inline(always)]
    pub fn value_keeping_stamp(&mut self, at: usize) -> &mut Value {
        // SAFETY: the object is unshared, and the tag says which block it is.
        unsafe {
            if self.0.head == tag::TABLE {
                &mut (&mut (*self.0.block::<TableBlock>()).table.entries)[at][1]
            } else {
                &mut slice::from_raw_parts_mut(self.0.first_field(), Shape(self.0.head).len())[at]
            }
        }
    }

    #[inline]
    pub fn value_mut(&mut self, at: usize) -> &mut Value {
        self.0.touch(at..at + 1, self.read().len());
        self.value_keeping_stamp(at)
    }

    /// Sets the value under `key`, which is a string. A key that is there already keeps its place.
    #[inline]
    pub fn insert(&mut self, key: &Value, value: Value) -> Result<()> {
        match self.read().position(key.as_key().expect("a key is a string")) {
            Some(at) => *self.value_mut(at) = value,
            None => self.add(key, value)?,
        }
        Ok(())
    }

    /// Adds a key that is not there yet. Restoring a table may add a gap, with a null key.
    pub fn add(&mut self, key: &Value, value: Value) -> Result<()> {
        if let Some((shape, fields)) = self.read().as_record()
            && (1..MAX_GROWN_FIELDS).contains(&fields.len())
            && let Some(grown) = Shape::of_data(shape.keys().iter().chain([key]))?
        {
            self.0 = Value::shaped(grown, fields.iter().cloned().chain([value]))?;
            return Ok(());
        }
        let table = self.table_mut()?;
        table.push(key.clone(), value)?;
        let (end, len) = (table.entries.len(), table.len);
        self.0.touch(end - 1..end, len);
        Ok(())
    }

    /// Ignores a key that is not there.
    pub fn remove(&mut self, key: Key) -> Result<()> {
        if let Some(at) = self.read().position(key) {
            let moved = self.table_mut()?.remove(at);
            self.0.touch(at..at + 1, if moved { 0 } else { self.read().len() });
        }
        Ok(())
    }
}

impl From<ObjectMut> for Value {
    fn from(object: ObjectMut) -> Value {
        object.0
    }
}
