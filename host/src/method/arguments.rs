//! Reads a call's object of named arguments, in one pass, into the parameters of a closure.

use std::fmt;
use std::marker::PhantomData;

use llmol_providers::{Call, Param};
use llmol_vm::Scalar;
use serde::Deserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, Visitor};

use super::direct::ScalarReader;
use crate::Failure;

/// Any `Fn` of up to eight arguments that serde can read. `Args` is the tuple of their types.
pub trait Function<Args>: Send + Sync + 'static {
    type Output;

    #[doc(hidden)]
    fn arity(&self) -> usize;

    #[doc(hidden)]
    fn apply(&self, call: &Call, params: &[Param]) -> Result<Self::Output, Failure>;

    /// `None`, and no call, if an argument cannot be read. `apply` then says why.
    #[doc(hidden)]
    fn apply_to_scalars(&self, args: &[Scalar<'_>]) -> Option<Self::Output>;
}

struct Arguments<'p, Args>(&'p [Param], PhantomData<Args>);

/// Reads a key as the position of its parameter.
#[derive(Clone, Copy)]
struct Position<'p>(&'p [Param]);

impl<'de> DeserializeSeed<'de> for Position<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Option<usize>, D::Error> {
        from.deserialize_str(self)
    }
}

impl Visitor<'_> for Position<'_> {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a parameter")
    }

    fn visit_str<E>(self, name: &str) -> Result<Option<usize>, E> {
        Ok(self.0.iter().position(|param| param.name == name))
    }
}

fn about<E: de::Error>(param: &Param, why: impl fmt::Display) -> E {
    E::custom(format_args!("`{}`: {why}", param.name))
}

/// An optional argument that was left out is null.
fn or_null<T: DeserializeOwned, E: de::Error>(given: Option<T>, param: &Param) -> Result<T, E> {
    given.map_or_else(|| T::deserialize(serde_json::Value::Null).map_err(|why| about(param, why)), Ok)
}

fn read<'a, V: Visitor<'a>>(call: &'a Call, arguments: V) -> Result<V::Value, Failure> {
    serde_json::Deserializer::from_str(call.request().args.text()).deserialize_map(arguments).map_err(|why| {
        let why = why.to_string();
        let why = why.split(" at line ").next().unwrap_or_default();
        Failure::new("InvalidArgument", format!("{} cannot use its argument {why}", call.target()))
    })
}

macro_rules! functions {
    ($($arity:literal: ($($at:tt $name:ident $ty:ident),*);)*) => {$(
        impl<'de, $($ty: DeserializeOwned),*> Visitor<'de> for Arguments<'_, ($($ty,)*)> {
            type Value = ($($ty,)*);

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object of named arguments")
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
                $(let mut $name = None;)*
                while let Some(position) = map.next_key_seed(Position(self.0))? {
                    match position {
                        $(Some($at) => $name = Some(map.next_value().map_err(|why| about(&self.0[$at], why))?),)*
                        _ => IgnoredAny = map.next_value()?,
                    }
                }
                Ok(($(or_null($name, &self.0[$at])?,)*))
            }
        }

        impl<Closure, Output, $($ty: DeserializeOwned),*> Function<($($ty,)*)> for Closure
        where
            Closure: Fn($($ty),*) -> Output + Send + Sync + 'static,
        {
            type Output = Output;

            fn arity(&self) -> usize {
                $arity
            }

            fn apply(&self, call: &Call, params: &[Param]) -> Result<Output, Failure> {
                let ($($name,)*) = read(call, Arguments::<($($ty,)*)>(params, PhantomData))?;
                Ok(self($($name),*))
            }

            #[inline(always)]
            fn apply_to_scalars(&self, args: &[Scalar<'_>]) -> Option<Output> {
                let &[$($name),*] = args else { return None };
                Some(self($($ty::deserialize(ScalarReader($name)).ok()?),*))
            }
        }
    )*};
}

functions! {
    0: ();
    1: (0 a A);
    2: (0 a A, 1 b B);
    3: (0 a A, 1 b B, 2 c C);
    4: (0 a A, 1 b B, 2 c C, 3 d D);
    5: (0 a A, 1 b B, 2 c C, 3 d D, 4 e E);
    6: (0 a A, 1 b B, 2 c C, 3 d D, 4 e E, 5 f F);
    7: (0 a A, 1 b B, 2 c C, 3 d D, 4 e E, 5 f F, 6 g G);
    8: (0 a A, 1 b B, 2 c C, 3 d D, 4 e E, 5 f F, 6 g G, 7 h H);
}
