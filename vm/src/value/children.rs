//! Walking arrays and objects alike.

use std::slice;

use super::{Entries, Value, View};

/// The rest of a container's children, each with its key if it has one.
pub(crate) enum Children<'a> {
    Items(slice::Iter<'a, Value>),
    Entries(Entries<'a>),
}

impl<'a> Children<'a> {
    #[inline(always)]
    pub fn of(value: &'a Value) -> Option<Children<'a>> {
        match value.view() {
            View::Array(items) => Some(Children::Items(items.iter())),
            View::Object(object) => Some(Children::Entries(object.iter())),
            _ => None,
        }
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = (Option<&'a Value>, &'a Value);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Children::Items(items) => items.next().map(|item| (None, item)),
            Children::Entries(entries) => entries.next().map(|(key, value)| (Some(key), value)),
        }
    }
}
