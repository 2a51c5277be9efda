//! The arguments of a pure method, read where they lie.

use std::fmt::Display;

use super::PureMethod;
use crate::code::Src;
use crate::fault::{Fault, Kind, Result};
use crate::frame::Frame;
use crate::methods::Builtin;
use crate::ops::Index;
use crate::text::described;
use crate::value::{Object, Value};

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

    /// The argument does not have its declared type.
    #[cold]
    pub fn mismatch(&self, at: usize) -> Fault {
        let signature = Builtin::Pure(self.method).signature();
        let param = &signature.params[at.min(signature.params.len() - 1)];
        let (method, found) = (signature.method(), described(self.get(at)));
        Kind::TypeMismatch.fault(format_args!("{method}: `{}` must be {}, not {found}", param.name, param.ty))
    }

    /// The arguments have the right types, but make no sense.
    #[cold]
    pub fn invalid(&self, why: impl Display) -> Fault {
        Kind::InvalidArgument.fault(format_args!("{}: {why}", Builtin::Pure(self.method).signature().method()))
    }
}
