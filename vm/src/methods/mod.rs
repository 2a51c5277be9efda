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
pub use signature::{BadDeclaration, Effect, Param, Signature};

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
        let pure = (0..PURE.len()).map(|at| Builtin::Pure(PureMethod(at as u8)));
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
            Builtin::Pure(method) => &PURE[method.0 as usize],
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

static PURE: [Declaration; 80] = [
    Declaration::new("core.add(a: number|string|array, b: number|string|array) -> any", "Pure.", &[]),
    Declaration::new("core.sub(a: number, b: number) -> any", "Pure.", &[]),
    Declaration::new("core.mul(a: number, b: number) -> any", "Pure.", &[]),
    Declaration::new("core.div(a: number, b: number) -> any", "Pure.", &[]),
    Declaration::new("core.mod(a: number, b: number) -> any", "Pure.", &[]),
    Declaration::new("core.abs(x: number) -> any", "Pure.", &[]),
    Declaration::new("core.sqrt(x: number) -> any", "Pure.", &[]),
    Declaration::new("core.exp(x: number) -> any", "Pure.", &[]),
    Declaration::new("core.ln(x: number) -> any", "Pure.", &[]),
    Declaration::new("core.sin(x: number) -> any", "Pure.", &[]),
    Declaration::new("core.cos(x: number) -> any", "Pure.", &[]),
    Declaration::new("core.floor(x: number) -> any", "Pure.", &[]),
    Declaration::new("core.ceil(x: number) -> any", "Pure.", &[]),
    Declaration::new("core.round(x: number, digits: int = 0) -> any", "Pure.", &[]),
    Declaration::new("core.pow(a: number, b: number) -> any", "Pure.", &[]),
    Declaration::new("core.bit_and(a: int, b: int) -> any", "Pure.", &[]),
    Declaration::new("core.bit_or(a: int, b: int) -> any", "Pure.", &[]),
    Declaration::new("core.bit_xor(a: int, b: int) -> any", "Pure.", &[]),
    Declaration::new("core.shl(a: int, b: int) -> any", "Pure.", &[]),
    Declaration::new("core.shr(a: int, b: int) -> any", "Pure.", &[]),
    Declaration::new("core.min(...items: any) -> any", "Pure.", &[]),
    Declaration::new("core.max(...items: any) -> any", "Pure.", &[]),
    Declaration::new("core.sum(items: array<number>) -> any", "Pure.", &[]),
    Declaration::new("core.int(x: any) -> any", "Pure.", &[]),
    Declaration::new("core.float(x: any) -> any", "Pure.", &[]),
    Declaration::new("core.str(x: any) -> any", "Pure.", &[]),
    Declaration::new("core.type(x: any) -> any", "Pure.", &[]),
    Declaration::new("core.fixed(x: number, digits: int) -> any", "Pure.", &[]),
    Declaration::new("core.len(x: string|array|object) -> any", "Pure.", &[]),
    Declaration::new("core.concat(...items: string|array) -> any", "Pure.", &[]),
    Declaration::new("core.slice(x: string|array, start: int, end?: int) -> any", "Pure.", &[]),
    Declaration::new("core.contains(x: string|array, item: any) -> any", "Pure.", &[]),
    Declaration::new("core.index_of(x: string|array, item: any) -> any", "Pure.", &[]),
    Declaration::new("core.reverse(x: string|array) -> any", "Pure.", &[]),
    Declaration::new("core.repeat(x: string|array, n: int) -> any", "Pure.", &[]),
    Declaration::new("core.split(text: string, sep?: string) -> any", "Pure.", &[]),
    Declaration::new("core.join(items: array, sep: string = \"\") -> any", "Pure.", &[]),
    Declaration::new("core.trim(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.lower(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.upper(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.chars(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.ord(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.chr(code: int) -> any", "Pure.", &[]),
    Declaration::new("core.replace(text: string, old: string, new: string) -> any", "Pure.", &[]),
    Declaration::new("core.starts_with(text: string, part: string) -> any", "Pure.", &[]),
    Declaration::new("core.ends_with(text: string, part: string) -> any", "Pure.", &[]),
    Declaration::new("core.pad_start(text: string, width: int, fill: string = \" \") -> any", "Pure.", &[]),
    Declaration::new("core.pad_end(text: string, width: int, fill: string = \" \") -> any", "Pure.", &[]),
    Declaration::new("core.regex_test(text: string, pattern: string) -> any", "Pure.", &[]),
    Declaration::new("core.regex_match(text: string, pattern: string) -> any", "Pure.", &[]),
    Declaration::new("core.regex_find_all(text: string, pattern: string) -> any", "Pure.", &[]),
    Declaration::new("core.regex_replace(text: string, pattern: string, with: string) -> any", "Pure.", &[]),
    Declaration::new("core.push(items: array, item: any) -> any", "Pure.", &[]),
    Declaration::new("core.sort(items: array) -> any", "Pure.", &[]),
    Declaration::new("core.unique(items: array) -> any", "Pure.", &[]),
    Declaration::new("core.flatten(items: array) -> any", "Pure.", &[]),
    Declaration::new("core.zip(a: array, b: array) -> any", "Pure.", &[]),
    Declaration::new("core.chunk(items: array, size: int) -> any", "Pure.", &[]),
    Declaration::new("core.keys(x: object) -> any", "Pure.", &[]),
    Declaration::new("core.values(x: object) -> any", "Pure.", &[]),
    Declaration::new("core.entries(x: object) -> any", "Pure.", &[]),
    Declaration::new("core.from_entries(items: array) -> any", "Pure.", &[]),
    Declaration::new("core.merge(a: object, b: object) -> any", "Pure.", &[]),
    Declaration::new("core.has(x: object|array, key: string|int) -> any", "Pure.", &[]),
    Declaration::new("core.get(x: object|array, key: string|int, default: any = null) -> any", "Pure.", &[]),
    Declaration::new("core.set(x: object|array, key: string|int, value: any) -> any", "Pure.", &[]),
    Declaration::new("core.remove(x: object|array, key: string|int) -> any", "Pure.", &[]),
    Declaration::new("core.json_parse(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.json_stringify(value: any, indent?: int) -> any", "Pure.", &[]),
    Declaration::new("core.csv_parse(text: string, delimiter: string = \",\") -> any", "Pure.", &[]),
    Declaration::new("core.csv_stringify(rows: array) -> any", "Pure.", &[]),
    Declaration::new("core.base64_encode(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.base64_decode(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.url_encode(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.sha256(text: string) -> any", "Pure.", &[]),
    Declaration::new("core.hmac(key: string, text: string, hash: string = \"sha256\") -> any", "Pure.", &[]),
    Declaration::new("core.validate(value: any, schema: object|bool) -> any", "Pure.", &[]),
    Declaration::new("core.time_parse(text: string, format?: string, zone?: string) -> any", "Pure.", &[]),
    Declaration::new("core.time_format(ms: int, format?: string, zone?: string) -> any", "Pure.", &[]),
    Declaration::new("flow.range(start?: int, end?: int, step: int = 1) -> any", "Pure.", &[]),
];
