//! The pure methods that are Rust functions of their arguments. Each group is a file that starts with its table.
//!
//! Every method keeps three rules. It pays for steps and memory before it uses them, and the steps depend on nothing
//! but the arguments and their sharing. It takes an argument only once nothing but a limit can fail. And it never
//! recurses on the depth of a value.

mod args;
mod arrays;
mod codecs;
mod conversion;
mod numbers;
mod objects;
mod patterns;
mod range;
mod rounding;
mod schema;
mod sequences;
mod sort;
mod strings;
pub(crate) mod tables;
#[cfg(test)]
mod tests;
mod time;
mod unique;

pub(crate) use args::Args;
pub(crate) use range::check_range;
pub(crate) use sort::sort_by_keys;

use super::{Builtin, Declaration};
use crate::fault::Result;
use crate::value::{Array, Value, heap};

type Function = fn(&mut Args) -> Result<Value>;

struct Method {
    declaration: Declaration,
    function: Function,
}

/// Declares a group's `METHODS`, one row each: `"declaration" "hint" [failure kinds] => function;`.
macro_rules! methods {
    ($($text:literal $hint:literal [$($kind:ident)*] => $function:expr;)*) => {
        pub(super) static METHODS: [super::Method; [$($text),*].len()] = [$(super::Method {
            declaration: super::Declaration::new($text, $hint, &[$(stringify!($kind)),*]),
            function: $function,
        }),*];
    };
}
use methods;

static GROUPS: &[&[Method]] = &[
    &numbers::METHODS,
    &rounding::METHODS,
    &conversion::METHODS,
    &sequences::METHODS,
    &strings::METHODS,
    &patterns::METHODS,
    &arrays::METHODS,
    &sort::METHODS,
    &unique::METHODS,
    &objects::METHODS,
    &codecs::METHODS,
    &tables::METHODS,
    &schema::METHODS,
    &time::METHODS,
    &range::METHODS,
];

const COUNT: usize = {
    let (mut count, mut group) = (0, 0);
    while group < GROUPS.len() {
        count += GROUPS[group].len();
        group += 1;
    }
    count
};

/// The groups end to end, so that a call is one look-up.
static ALL: [&Method; COUNT] = {
    let (mut all, mut at, mut group, mut row) = ([&GROUPS[0][0]; COUNT], 0, 0, 0);
    while at < COUNT {
        all[at] = &GROUPS[group][row];
        at += 1;
        (group, row) = if row + 1 == GROUPS[group].len() { (group + 1, 0) } else { (group, row + 1) };
    }
    all
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct PureMethod(u8);

impl PureMethod {
    pub(crate) fn number(self) -> u8 {
        self.0
    }

    #[inline(always)]
    pub(crate) fn numbered(number: u8) -> PureMethod {
        PureMethod(number)
    }

    pub(super) fn all() -> impl Iterator<Item = PureMethod> {
        (0..COUNT as u8).map(PureMethod)
    }

    /// Finds a method as [`Builtin::named`] does.
    pub fn named(name: &str) -> Option<PureMethod> {
        match Builtin::named(name)? {
            Builtin::Pure(method) => Some(method),
            _ => None,
        }
    }

    pub(super) fn declaration(self) -> &'static Declaration {
        &ALL[usize::from(self.0)].declaration
    }

    #[inline(always)]
    pub(crate) fn function(self) -> Function {
        ALL[usize::from(self.0)].function
    }

    /// The caller releases the arguments that are left.
    #[inline(always)]
    pub(crate) fn run(self, args: &mut Args) -> Result<Value> {
        self.function()(args)
    }
}

/// An array of the `len` values that `items` gives. Pays a step for each, all at once.
#[inline(always)]
fn array_of(len: usize, items: impl IntoIterator<Item = Result<Value>>) -> Result<Value> {
    let mut array = Array::with_capacity(len)?;
    heap::work(len)?;
    items.into_iter().try_for_each(|item| array.push(item?))?;
    Ok(array.into())
}

#[inline(always)]
fn pair(first: &Value, second: &Value) -> Result<Value> {
    let mut pair = Array::with_capacity(2)?;
    pair.push(first.clone())?;
    pair.push(second.clone())?;
    Ok(pair.into())
}
