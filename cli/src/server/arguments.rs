//! The parameters of a tool, declared once for its schema and for the check of a call.

use indexmap::IndexMap;
use llmol::Json;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::problem::Fault;

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    /// One JSON Schema type, since strict clients take no unions. `T[]` is an array.
    pub ty: &'static str,
    pub about: &'static str,
    pub is_required: bool,
}

pub const fn optional(name: &'static str, ty: &'static str, about: &'static str) -> Parameter {
    Parameter { name, ty, about, is_required: false }
}

pub const fn required(name: &'static str, ty: &'static str, about: &'static str) -> Parameter {
    Parameter { name, ty, about, is_required: true }
}

pub fn schema(parameters: &[Parameter]) -> Map<String, Value> {
    let property = |&Parameter { name, ty, about, .. }: &Parameter| match ty.strip_suffix("[]") {
        Some(item) => (name.to_owned(), json!({ "type": "array", "items": { "type": item }, "description": about })),
        None => (name.to_owned(), json!({ "type": ty, "description": about })),
    };
    let required = parameters.iter().filter(|parameter| parameter.is_required).map(|parameter| parameter.name);
    let members = [
        ("type", "object".into()),
        ("properties", Value::Object(parameters.iter().map(property).collect())),
        ("required", required.collect()),
        ("additionalProperties", false.into()),
    ];
    members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

/// The arguments of a call as the client wrote them. rmcp's copy has its keys sorted and its long ints rounded, and
/// either would change what a program means.
#[derive(Clone, Default, Deserialize)]
pub struct Arguments(IndexMap<String, Json>);

impl Arguments {
    pub fn in_message(message: &[u8]) -> Arguments {
        #[derive(Deserialize)]
        struct Message {
            params: Params,
        }
        #[derive(Deserialize)]
        struct Params {
            arguments: Arguments,
        }
        serde_json::from_slice(message).map_or_else(|_| Arguments::default(), |it: Message| it.params.arguments)
    }

    /// Null counts as left out, as some clients send it for that.
    pub fn check(&mut self, parameters: &[Parameter]) -> Result<(), Fault> {
        self.0.retain(|_, value| !value.is_null());
        let fix = || match Vec::from_iter(parameters.iter().map(|it| it.name)).join(", ") {
            names if names.is_empty() => "It takes none.".to_owned(),
            names => format!("It takes {names}. Grants and limits come only from the server's own flags."),
        };
        if let Some(unknown) = self.0.keys().find(|name| parameters.iter().all(|it| it.name != *name)) {
            return Err(Fault::usage(format!("The tool has no argument `{unknown:.80}`."), fix()));
        }
        match parameters.iter().find(|it| it.is_required && !self.0.contains_key(it.name)) {
            Some(missing) => Err(Fault::usage(format!("The argument `{}` is missing.", missing.name), missing.about)),
            None => Ok(()),
        }
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Fault> {
        let wrong = |why: serde_json::Error| {
            let why = why.to_string();
            let why = why.rsplit_once(" at line ").map_or(&*why, |(why, _)| why);
            Fault::usage(format!("The argument `{name}` cannot be used: {why:.200}."), "Follow the tool's schema.")
        };
        self.0.get(name).map(|value| value.decode().map_err(wrong)).transpose()
    }

    pub fn or_default<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, Fault> {
        Ok(self.get(name)?.unwrap_or_default())
    }

    /// The object of those among `names` that were given.
    pub fn pick(&self, names: &[&str]) -> Json {
        Json::object(names.iter().filter_map(|&name| Some((name, self.0.get(name)?.clone()))))
    }
}
