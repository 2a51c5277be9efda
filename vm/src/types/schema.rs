//! Types as JSON Schema, which is how a provider is told the `shape` that a program asks for.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Type, TypeId, Types};

impl Types {
    /// Each named type that is used inside stands once, under `$defs`.
    pub fn json_schema(&self, root: TypeId) -> Value {
        let mut named = Vec::new();
        let mut schema = self.schema_of(self.resolve(root), &mut named);
        let mut definitions = BTreeMap::new();
        while let Some(id) = named.pop() {
            if let (Type::Named(name, meaning), false) = (&self[id], definitions.contains_key(&id)) {
                definitions.insert(id, (definition_name(name, id), self.schema_of(*meaning, &mut named)));
            }
        }
        if !definitions.is_empty() {
            schema["$defs"] = Value::Object(definitions.into_values().collect());
        }
        schema
    }

    /// Recurses only as deep as one type is written.
    fn schema_of(&self, id: TypeId, named: &mut Vec<TypeId>) -> Value {
        let mut of = |id: &TypeId| self.schema_of(*id, named);
        match &self[id] {
            Type::Any => json!({}),
            Type::Null => json!({"type": "null"}),
            Type::Bool => json!({"type": "boolean"}),
            Type::Int => json!({"type": "integer"}),
            Type::Number => json!({"type": "number"}),
            Type::String => json!({"type": "string"}),
            Type::Literal(text) => json!({"type": "string", "enum": [text]}),
            Type::Array(item) => json!({"type": "array", "items": of(item)}),
            Type::Map(value) => json!({"type": "object", "additionalProperties": of(value)}),
            Type::Tuple(members) => {
                let (count, members) = (members.len(), Vec::from_iter(members.iter().map(of)));
                json!({"type": "array", "prefixItems": members, "minItems": count, "maxItems": count})
            }
            Type::Record(fields) => {
                let property = |field: &super::Field| {
                    let schema = of(&field.ty);
                    (
                        field.key.to_string(),
                        if field.optional { json!({"anyOf": [schema, {"type": "null"}]}) } else { schema },
                    )
                };
                let required = Vec::from_iter(fields.iter().filter(|field| !field.optional).map(|field| &field.key));
                json!({"type": "object", "properties": fields.iter().map(property).collect::<Map<_, _>>(), "required": required})
            }
            Type::Union(members) => json!({"anyOf": Vec::from_iter(members.iter().map(of))}),
            Type::Named(name, _) => {
                named.push(id);
                json!({"$ref": format!("#/$defs/{}", definition_name(name, id))})
            }
        }
    }
}

/// Two modules may use one name, and a reference holds only ASCII.
fn definition_name(name: &str, id: TypeId) -> String {
    format!("{}_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), id.0)
}
