//! What a method declares about itself.

use serde::Serialize;

use crate::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Pure,
    /// Output and scheduling: not pure, but nothing outside changes.
    Local,
    /// Safe to repeat.
    Read,
    /// Not safe to repeat.
    Write,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Signature {
    /// `namespace.method`.
    pub name: String,
    pub hint: String,
    pub params: Vec<Param>,
    /// The result's type, as a program would write it.
    pub result: String,
    /// The failure kinds that are particular to the method.
    pub fails: Vec<String>,
    pub effect: Effect,
    /// Its answer does not depend on the world, so a `@deterministic` def may reach it.
    pub deterministic: bool,
    /// A write that is harmless to repeat.
    pub idempotent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Param {
    pub name: String,
    /// A type as a program would write it, or one of [`Param::KNOWN_AT_LOAD`].
    #[serde(rename = "type")]
    pub ty: String,
    pub required: bool,
    /// An optional parameter without one is null when it is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Json>,
    /// Takes all the positional arguments; on a `call` line, one array of them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub variadic: bool,
}

impl Param {
    /// An arrow or the name of a method, known at load.
    pub const FN: &str = "fn";
    /// A type or shape, known at load. A provider gets it as JSON Schema.
    pub const SHAPE: &str = "shape";
    /// A list of methods' names, known at load. A provider gets a string that holds the JSON array
    /// `[{name, description, parameters}]`, with a JSON Schema for `parameters`.
    pub const METHODS: &str = "methods";
    /// The types of arguments that are not values.
    pub const KNOWN_AT_LOAD: [&str; 3] = [Param::FN, Param::SHAPE, Param::METHODS];
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{declaration}` is not a method declaration: {why}. Write it like `shop.price(id: string, n: int = 1) -> int`"
)]
pub struct BadDeclaration {
    declaration: String,
    why: &'static str,
}

/// Why a provider that the host names cannot be had: two sentences for a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message} {fix}")]
pub struct Unavailable {
    pub message: String,
    pub fix: String,
}

impl Unavailable {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Unavailable {
        Unavailable { message: message.into(), fix: fix.into() }
    }
}

impl Signature {
    /// Reads a declaration such as `core.slice(x: string|array, start: int, end?: int) -> string|array`.
    /// A parameter is `name: T`, `name?: T`, `name: T = JSON` or `...name: T`. The method starts out as a write.
    pub fn new(declaration: &str, hint: &str) -> Result<Signature, BadDeclaration> {
        let bad = |why| BadDeclaration { declaration: declaration.to_owned(), why };
        let (name, rest) = declaration.split_once('(').ok_or(bad("it has no parameter list"))?;
        let (params, result) = rest.rsplit_once(") -> ").ok_or(bad("it has no `-> type`"))?;
        if !name.split_once('.').is_some_and(|(namespace, method)| is_name(namespace) && is_name(method)) {
            return Err(bad("its name is not `namespace.method`"));
        }
        if hint.trim().is_empty() {
            return Err(bad("its hint is empty"));
        }
        let params = split_outside_brackets(params, ',').filter(|param| !param.is_empty());
        Ok(Signature {
            name: name.to_owned(),
            hint: hint.to_owned(),
            params: params.map(read_param).collect::<Result<_, _>>().map_err(bad)?,
            result: result.trim().to_owned(),
            fails: Vec::new(),
            effect: Effect::Write,
            deterministic: false,
            idempotent: false,
        })
    }

    pub fn effect(self, effect: Effect) -> Signature {
        Signature { effect, deterministic: effect <= Effect::Local, ..self }
    }

    pub fn fails(self, kinds: &[&str]) -> Signature {
        Signature { fails: kinds.iter().map(|&kind| kind.to_owned()).collect(), ..self }
    }

    pub fn idempotent(self) -> Signature {
        Signature { idempotent: true, ..self }
    }

    pub fn namespace(&self) -> &str {
        self.name.split_once('.').map_or("", |(namespace, _)| namespace)
    }

    /// The name without its namespace.
    pub fn method(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(_, method)| method)
    }
}

fn read_param(text: &str) -> Result<Param, &'static str> {
    let (name, rest) = text.split_once(':').ok_or("a parameter has no type")?;
    let mut parts = split_outside_brackets(rest, '=');
    let ty = parts.next().unwrap_or_default().to_owned();
    let default = parts.next().map(Json::parse).transpose().map_err(|_| "a default is not JSON")?;
    let (variadic, optional) = (name.starts_with("..."), name.ends_with('?'));
    let name = name.trim_start_matches("...").trim_end_matches('?');
    if !is_name(name) {
        return Err("a parameter has no name");
    }
    Ok(Param { name: name.to_owned(), ty, required: !optional && default.is_none(), default, variadic })
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote) = (0, None);
    let splits_here = move |c| {
        match (quote, c) {
            (Some(open), _) if open == c => quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, '[' | '{' | '<') => depth += 1,
            (None, ']' | '}' | '>') => depth -= 1,
            (None, _) => return depth == 0 && c == separator,
        }
        false
    };
    text.split(splits_here).map(str::trim)
}
