//! Types as JSON Schema, which is how a provider is told the `shape` that a program asks for.
//!
//! Properties keep the order in which they were written, since a model fills them in that order.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Field, Type, TypeId, Types};
use crate::Json;

/// One named argument of a method.
#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub ty: TypeId,
    pub required: bool,
    pub description: Option<&'a str>,
}

type Keywords = Vec<(&'static str, Json)>;

struct Writer<'t> {
    types: &'t Types,
    /// The named types that have been referred to, and are still to be defined.
    named: Vec<TypeId>,
}

impl Types {
    /// Each named type that is used inside stands once, under `$defs`.
    pub fn json_schema(&self, root: TypeId) -> Json {
        let mut writer = Writer { types: self, named: Vec::new() };
        let root = writer.keywords(self.resolve(root));
        writer.finish(root)
    }

    /// The schema of an object of named arguments.
    pub fn json_schema_of_arguments(&self, parameters: &[Parameter]) -> Json {
        let mut writer = Writer { types: self, named: Vec::new() };
        let properties = parameters.iter().map(|parameter| {
            let mut keywords = writer.keywords(self.resolve(parameter.ty));
            keywords.extend(parameter.description.map(|text| ("description", json!(text).into())));
            (parameter.name, Json::object(keywords), parameter.required)
        });
        let root = record(properties.collect());
        writer.finish(root)
    }
}

impl Writer<'_> {
    fn finish(mut self, mut root: Keywords) -> Json {
        let mut definitions = BTreeMap::new();
        while let Some(id) = self.named.pop() {
            if let (Type::Named(name, meaning), false) = (&self.types[id], definitions.contains_key(&id)) {
                definitions.insert(id, (definition_name(name, id), self.schema(*meaning)));
            }
        }
        if !definitions.is_empty() {
            root.push(("$defs", Json::object(definitions.into_values())));
        }
        Json::object(root)
    }

    fn schema(&mut self, id: TypeId) -> Json {
        Json::object(self.keywords(id))
    }

    fn schemas(&mut self, ids: &[TypeId]) -> Json {
        Json::array(ids.iter().map(|&id| self.schema(id)))
    }

    /// Recurses only as deep as one type is written.
    fn keywords(&mut self, id: TypeId) -> Keywords {
        match &self.types[id] {
            Type::Any => Vec::new(),
            Type::Null => vec![kind("null")],
            Type::Bool => vec![kind("boolean")],
            Type::Int => vec![kind("integer")],
            Type::Number => vec![kind("number")],
            Type::String => vec![kind("string")],
            Type::Literal(text) => vec![kind("string"), ("enum", json!([text]).into())],
            Type::Array(item) => vec![kind("array"), ("items", self.schema(*item))],
            Type::Map(value) => vec![kind("object"), ("additionalProperties", self.schema(*value))],
            Type::Tuple(members) => {
                let [least, most] = ["minItems", "maxItems"].map(|bound| (bound, json!(members.len()).into()));
                vec![kind("array"), ("prefixItems", self.schemas(members)), least, most]
            }
            Type::Record(fields) => {
                record(fields.iter().map(|field| (&*field.key, self.field(field), !field.optional)).collect())
            }
            Type::Union(members) => {
                let literal = |&id| if let Type::Literal(text) = &self.types[id] { Some(text) } else { None };
                match members.iter().map(literal).collect::<Option<Vec<_>>>() {
                    Some(texts) => vec![kind("string"), ("enum", json!(texts).into())],
                    None => vec![("anyOf", self.schemas(members))],
                }
            }
            Type::Named(name, _) => {
                self.named.push(id);
                vec![("$ref", json!(format!("#/$defs/{}", definition_name(name, id))).into())]
            }
        }
    }

    fn field(&mut self, field: &Field) -> Json {
        let schema = self.schema(field.ty);
        if field.optional {
            Json::object([("anyOf", Json::array([schema, Json::object([kind("null")])]))])
        } else {
            schema
        }
    }
}

fn kind(name: &str) -> (&'static str, Json) {
    ("type", json!(name).into())
}

/// Each property is a key, its schema and whether it is required.
fn record(properties: Vec<(&str, Json, bool)>) -> Keywords {
    let required = Vec::from_iter(properties.iter().filter(|(.., required)| *required).map(|(key, ..)| *key));
    let properties = Json::object(properties.into_iter().map(|(key, schema, _)| (key, schema)));
    vec![kind("object"), ("properties", properties), ("required", json!(required).into())]
}

/// Two modules may use one name, and a reference holds only ASCII.
fn definition_name(name: &str, id: TypeId) -> String {
    format!("{}_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), id.0)
}
