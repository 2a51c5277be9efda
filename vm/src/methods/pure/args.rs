//! The arguments of a pure method, read where they lie.

use std::fmt::Display;

use num_traits::Signed;

use super::PureMethod;
use crate::code::Src;
use crate::fault::{Fault, Kind, Result};
use crate::frame::Frame;
use crate::methods::Builtin;
use crate::ops::Index;
use crate::text::described;
use crate::value::{Object, Value, View};

/// There is one argument for each parameter, with defaults filled in and null for an optional one that was left out.
/// A variadic method has as many as were written.
pub(crate) struct Args<'a> {
    pub frame: Frame<'a>,
    pub sources: &'a [Src],
    pub method: PureMethod,
}

impl Args<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.sources.len()
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> &Value {
        self.frame.get(self.sources[at])
    }

    /// The argument itself if the caller has no more use for it, which is what lets a method work in place.
    /// A failure must leave the caller's values intact, so take only once nothing but a limit can go wrong.
    #[inline(always)]
    pub fn take(&mut self, at: usize) -> Value {
        self.frame.take(self.sources[at])
    }

    /// Whether `take` would give a value that can change without a copy.
    #[inline(always)]
    pub fn is_owned(&self, at: usize) -> bool {
        self.sources[at].is_last() && !self.get(at).is_shared()
    }

    #[inline(always)]
    pub fn index(&self, at: usize) -> Index<'_> {
        self.frame.index(self.sources[at])
    }

    #[inline(always)]
    pub fn str(&self, at: usize) -> Result<&str> {
        self.get(at).as_str().ok_or_else(|| self.mismatch(at))
    }

    #[inline(always)]
    pub fn array(&self, at: usize) -> Result<&[Value]> {
        self.get(at).as_array().ok_or_else(|| self.mismatch(at))
    }

    #[inline(always)]
    pub fn object(&self, at: usize) -> Result<Object<'_>> {
        self.get(at).as_object().ok_or_else(|| self.mismatch(at))
    }

    /// An int that counts or bounds something. A big one becomes the nearest `i64`, which is beyond every limit too.
    #[inline(always)]
    pub fn clamped_int(&self, at: usize) -> Result<i64> {
        match self.get(at).view() {
            View::Int(int) => Ok(int),
            View::Big(int) => Ok(if int.is_negative() { i64::MIN } else { i64::MAX }),
            _ => Err(self.mismatch(at)),
        }
    }

    /// An int as a count, in which a negative one means none.
    #[inline(always)]
    pub fn count(&self, at: usize) -> Result<usize> {
        Ok(usize::try_from(self.clamped_int(at)?.max(0)).unwrap_or(usize::MAX))
    }

    #[inline(always)]
    pub fn number(&self, at: usize) -> Result<&Value> {
        Some(self.get(at)).filter(|value| value.is_number()).ok_or_else(|| self.mismatch(at))
    }

    /// Reads an optional argument with one of the methods above.
    #[inline(always)]
    pub fn optional<'a, T>(&'a self, at: usize, read: fn(&'a Self, usize) -> Result<T>) -> Result<Option<T>> {
        if self.get(at).is_null() { Ok(None) } else { read(self, at).map(Some) }
    }

    /// The argument does not have its declared type.
    #[cold]
    pub fn mismatch(&self, at: usize) -> Fault {
        let signature = Builtin::Pure(self.method).signature();
        let param = &signature.params[at.min(signature.params.len() - 1)];
        let found = self.get(at);
        let advice = match (param.ty.as_str(), found.view()) {
            ("string", View::Int(_) | View::Big(_) | View::Float(_)) => ": convert it with str(x)",
            ("int", View::Float(_)) => ": divide with // or convert with int(x)",
            ("int" | "number", View::Str(_)) => ": convert it with int(x) or float(x)",
            ("array", View::Str(_)) => ": take it apart with chars(text) or split(text, sep)",
            ("array", View::Object(_)) => ": use keys(x), values(x) or entries(x)",
            (_, View::Null) => ": write x ?? default where x may be null",
            _ => "",
        };
        let (name, ty, found) = (&param.name, &param.ty, described(found));
        self.fail(Kind::TypeMismatch, format_args!("`{name}` must be {ty}, not {found}{advice}"))
    }

    /// The arguments have the right types, but make no sense.
    #[cold]
    pub fn invalid(&self, why: impl Display) -> Fault {
        self.fail(Kind::InvalidArgument, why)
    }

    /// A failure whose message starts with the method's name.
    #[cold]
    pub fn fail(&self, kind: Kind, why: impl Display) -> Fault {
        kind.fault(format_args!("{}: {why}", Builtin::Pure(self.method).signature().method()))
    }
}
