//! The catalogue of built-in methods. Each is declared once, and checks, help and the VM all read that declaration.

mod effects;
mod higher_order;
pub(crate) mod pure;
mod signature;

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

pub use effects::EffectMethod;
pub use higher_order::HigherOrder;
pub use pure::PureMethod;
pub use signature::{BadDeclaration, Effect, Param, Signature, Unavailable};

/// The namespaces that need no `use`.
pub const BUILT_IN_NAMESPACES: [&str; 5] = ["core", "local", "flow", "task", "events"];

/// A method of `core`, `flow`, `task` or `events`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// A Rust function of its arguments.
    Pure(PureMethod),
    /// Takes a `fn`, and compiles to a loop.
    HigherOrder(HigherOrder),
    /// Carried out by the scheduler or the driver.
    Effect(EffectMethod),
}

impl Builtin {
    pub fn all() -> impl Iterator<Item = Builtin> {
        let pure = PureMethod::all().map(Builtin::Pure);
        pure.chain(HigherOrder::ALL.map(Builtin::HigherOrder)).chain(EffectMethod::ALL.map(Builtin::Effect))
    }

    /// Finds `namespace.method`, or a method of `core` or `flow` by its bare name.
    pub fn named(name: &str) -> Option<Builtin> {
        static BY_NAME: LazyLock<HashMap<&str, Builtin>> = LazyLock::new(|| {
            let bare = |name: &'static str| name.strip_prefix("core.").or(name.strip_prefix("flow.")).unwrap_or(name);
            Builtin::all().flat_map(|method| [(method.name(), method), (bare(method.name()), method)]).collect()
        });
        BY_NAME.get(name).copied()
    }

    pub fn name(self) -> &'static str {
        let text = self.declaration().text;
        text.split_once('(').map_or(text, |(name, _)| name)
    }

    pub fn signature(self) -> &'static Signature {
        let Declaration { text, hint, fails, signature } = self.declaration();
        signature.get_or_init(|| {
            let signature = Signature::new(text, hint).expect("a test reads every declaration").fails(fails);
            match self {
                Builtin::Pure(_) | Builtin::HigherOrder(_) => Box::new(signature.effect(Effect::Pure)),
                Builtin::Effect(method) => Box::new(method.classify(signature)),
            }
        })
    }

    fn declaration(self) -> &'static Declaration {
        match self {
            Builtin::Pure(method) => method.declaration(),
            Builtin::HigherOrder(method) => method.declaration(),
            Builtin::Effect(method) => method.declaration(),
        }
    }
}

/// A signature as it is written. It is parsed on first use, so a run pays only for the methods that it names.
pub(crate) struct Declaration {
    text: &'static str,
    hint: &'static str,
    fails: &'static [&'static str],
    signature: OnceLock<Box<Signature>>,
}

impl Declaration {
    pub(crate) const fn new(text: &'static str, hint: &'static str, fails: &'static [&'static str]) -> Declaration {
        Declaration { text, hint, fails, signature: OnceLock::new() }
    }
}

/// Declares an enum of methods, one row each: `Variant "declaration" "hint" [failure kinds];`.
macro_rules! method_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal $hint:literal [$($kind:ident)*];)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: [$name; [$($text),*].len()] = [$($name::$variant),*];

            pub(super) fn declaration(self) -> &'static super::Declaration {
                static ROWS: [super::Declaration; $name::ALL.len()] =
                    [$(super::Declaration::new($text, $hint, &[$(stringify!($kind)),*])),*];
                &ROWS[self as usize]
            }
        }
    };
}
use method_enum;
