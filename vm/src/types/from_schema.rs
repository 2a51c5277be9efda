//! JSON Schema as types. What a type cannot say, such as a bound or a pattern, is left out, so the type passes all
//! that the schema does. A schema that [`Types::json_schema`] wrote is read back without loss.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Field, Type, TypeId, Types};

/// When references are written out, a part that lies deeper than this, or comes after this many, is `any`.
const MAX_INLINE_DEPTH: usize = 16;
const MAX_INLINE_PARTS: usize = 2000;

struct Reader<'s, 't> {
    types: &'t mut Types,
    root: &'s Value,
    references: References<'s>,
}

enum References<'s> {
    Named { declared: HashMap<&'s str, TypeId>, pending: Vec<(TypeId, &'s Value)> },
    Inline { open: Vec<&'s str>, parts: usize },
}

impl Types {
    /// The type that a schema from [`Types::json_schema`] was written for.
    pub fn read_json_schema(&mut self, schema: &Value) -> TypeId {
        let references = References::Named { declared: HashMap::default(), pending: Vec::new() };
        let mut reader = Reader { types: self, root: schema, references };
        let root = reader.read(schema, 0);
        while let References::Named { pending, .. } = &mut reader.references
            && let Some((id, definition)) = pending.pop()
        {
            let meaning = reader.read(definition, 0);
            reader.types.define(id, meaning);
        }
        root
    }

    /// A type without names, and of bounded size, for `part` of anyone's schema `root`. Where that recurs it is `any`.
    pub fn approximate_json_schema(&mut self, part: &Value, root: &Value) -> TypeId {
        Reader { types: self, root, references: References::Inline { open: Vec::new(), parts: 0 } }.read(part, 0)
    }
}

impl<'s> Reader<'s, '_> {
    fn read(&mut self, schema: &'s Value, depth: usize) -> TypeId {
        if let References::Inline { parts, .. } = &mut self.references {
            *parts += 1;
            if depth > MAX_INLINE_DEPTH || *parts > MAX_INLINE_PARTS {
                return Types::ANY;
            }
        }
        let (depth, list) = (depth + 1, |key| schema[key].as_array().filter(|items| !items.is_empty()));
        let mut options: Vec<_> = if let Some(reference) = schema["$ref"].as_str() {
            vec![self.reference(reference, depth)]
        } else if let Some(values) = list("enum").map(Vec::as_slice).or(schema.get("const").map(std::slice::from_ref)) {
            values.iter().map(|value| self.constant(value)).collect()
        } else if let Some(name) = schema["type"].as_str() {
            vec![self.of_kind(name, schema, depth)]
        } else if let Some(names) = list("type") {
            names.iter().map(|name| self.of_kind(name.as_str().unwrap_or_default(), schema, depth)).collect()
        } else if let Some(options) = list("anyOf").or(list("oneOf")) {
            options.iter().map(|option| self.read(option, depth)).collect()
        } else {
            vec![list("allOf").map_or(Types::ANY, |all| self.read(&all[0], depth))]
        };
        // OpenAPI's way to allow null.
        if schema["nullable"] == true {
            options.push(self.types.intern(Type::Null));
        }
        self.types.union(options)
    }

    fn reference(&mut self, reference: &'s str, depth: usize) -> TypeId {
        let Some(definition) = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) else {
            return Types::ANY;
        };
        match &mut self.references {
            References::Named { declared, pending } => *declared.entry(reference).or_insert_with(|| {
                let name = reference.rsplit('/').next().unwrap_or_default();
                let id = self.types.declare(name.rsplit_once('_').map_or(name, |(name, _number)| name));
                pending.push((id, definition));
                id
            }),
            References::Inline { open, .. } if open.contains(&reference) => Types::ANY,
            References::Inline { open, .. } => {
                open.push(reference);
                let ty = self.read(definition, depth);
                if let References::Inline { open, .. } = &mut self.references {
                    open.pop();
                }
                ty
            }
        }
    }

    fn constant(&mut self, value: &Value) -> TypeId {
        self.types.intern(match value {
            Value::String(text) => Type::Literal(text.as_str().into()),
            Value::Null => Type::Null,
            Value::Bool(_) => Type::Bool,
            Value::Number(_) => Type::Number,
            Value::Array(_) | Value::Object(_) => Type::Any,
        })
    }

    fn of_kind(&mut self, name: &str, schema: &'s Value, depth: usize) -> TypeId {
        let ty = match name {
            "null" => Type::Null,
            "boolean" => Type::Bool,
            "integer" => Type::Int,
            "number" => Type::Number,
            "string" => Type::String,
            "array" => self.array(schema, depth),
            "object" => self.object(schema, depth),
            _ => Type::Any,
        };
        self.types.intern(ty)
    }

    fn array(&mut self, schema: &'s Value, depth: usize) -> Type {
        match schema["prefixItems"].as_array().or(schema["items"].as_array()) {
            Some(members) if schema["minItems"] == members.len() && schema["maxItems"] == members.len() => {
                Type::Tuple(members.iter().map(|member| self.read(member, depth)).collect())
            }
            Some(_) => Type::Array(Types::ANY),
            None => Type::Array(self.read(&schema["items"], depth)),
        }
    }

    fn object(&mut self, schema: &'s Value, depth: usize) -> Type {
        match schema["properties"].as_object() {
            Some(properties) => {
                let required: HashSet<_> =
                    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
                let field = |(key, property): (&String, &'s Value)| Field {
                    key: key.as_str().into(),
                    ty: self.read(property, depth),
                    optional: !required.contains(key.as_str()),
                };
                Type::Record(properties.iter().map(field).collect())
            }
            None if schema.get("patternProperties").is_some() => Type::Map(Types::ANY),
            None => Type::Map(self.read(&schema["additionalProperties"], depth)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_written_schema_reads_back() {
        for text in ["any", "int|null", "'a'|'b'", "array<map<number>>", "[bool, string]", "[]", "{a: int, b: {}}"] {
            let mut types = Types::default();
            let ty = types.parse(text).unwrap();
            assert_eq!(types.read_json_schema(&types.json_schema(ty).decode().unwrap()), ty, "{text}");
        }
    }

    #[test]
    fn a_foreign_schema_gives_a_type_that_passes_no_less() {
        let tree = json!({"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/T"}}}});
        for (schema, text) in [
            (json!(true), "any"),
            (json!({"type": ["string", "null"], "minLength": 3}), "string|null"),
            (json!({"type": "integer", "nullable": true}), "int|null"),
            (json!({"enum": ["it's", 1, null]}), r"'it\'s'|number|null"),
            (json!({"oneOf": [{"const": "a"}, {"allOf": [{"type": "boolean"}]}]}), "'a'|bool"),
            (json!({"type": "array", "prefixItems": [{"type": "string"}], "items": {"type": "null"}}), "array"),
            (json!({"type": "object", "patternProperties": {}, "additionalProperties": {"type": "null"}}), "object"),
            (json!({"$ref": "#/$defs/T", "$defs": {"T": tree}}), "{kids?: array}"),
            (json!({"$ref": "#"}), "any"),
            (json!({"$ref": "other.json"}), "any"),
        ] {
            let mut types = Types::default();
            let ty = types.approximate_json_schema(&schema, &schema);
            assert_eq!(types.display(ty).to_string(), text);
        }
    }

    #[test]
    fn references_that_multiply_are_cut_short() {
        let level = |n: usize| {
            let properties = (0..9).map(|key| (key.to_string(), json!({"$ref": format!("#/$defs/{}", n + 1)})));
            json!({"type": "object", "properties": properties.collect::<Value>()})
        };
        let schema = json!({"$ref": "#/$defs/0", "$defs": Vec::from_iter((0..40).map(level))});
        let mut types = Types::default();
        let ty = types.approximate_json_schema(&schema, &schema);
        assert!(types.display(ty).to_string().len() < 20 * MAX_INLINE_PARTS);
    }
}
