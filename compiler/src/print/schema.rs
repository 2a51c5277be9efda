//! `llmol schema`: the JSON Schema of a statement, made from the table that the checker reads.

use serde_json::{Map, Value, json};

use crate::syntax::grammar::{Holds, Op, Record};

/// What it can tell is the form of a statement. Names, expressions and types are left to the checker.
pub fn schema() -> Value {
    let mut definitions: Map<_, _> = Op::ALL.iter().map(|&op| (op.record().name.to_owned(), statement(op))).collect();
    let any: Vec<_> = Op::ALL.iter().map(|op| reference(op.record().name)).collect();
    let hole = json!({"type": "string", "pattern": r"^\?\S+$"});
    definitions.insert("body".into(), either(array_of(json!({"$ref": "#"})), hole));
    definitions.insert("pattern".into(), either(of_type("string"), array_of(reference("pattern"))));
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "LLMOL statement",
        "anyOf": any,
        "$defs": definitions,
    })
}

fn statement(op: Op) -> Value {
    let mut schema = record(op.record());
    schema["properties"]["op"] = json!({"const": op.record().name});
    let alternatives = match op {
        Op::Use => json!([{"required": ["provider"]}, {"required": ["module", "as"]}]),
        Op::Raise => json!([{"required": ["kind"]}, {"required": ["error"]}]),
        _ => return schema,
    };
    schema["oneOf"] = alternatives;
    schema
}

fn record(record: &Record) -> Value {
    let properties: Map<_, _> =
        record.fields.iter().map(|field| (field.key.text().to_owned(), value(field.holds))).collect();
    let required: Vec<_> = record.fields.iter().filter(|field| field.required).map(|field| field.key.text()).collect();
    json!({
        "description": record.about,
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn value(holds: Holds) -> Value {
    let (string, inner) = (|| of_type("string"), || holds.record().map_or(Value::Null, record));
    let mut schema = match holds {
        Holds::Bool => of_type("boolean"),
        Holds::Count => json!({"type": "integer", "minimum": 1}),
        Holds::Duration => json!({"type": "number", "minimum": 0}),
        Holds::Text | Holds::Name | Holds::Expression => string(),
        Holds::Texts | Holds::Target => either(string(), array_of(string())),
        Holds::TextsByName => json!({"type": "object", "additionalProperties": string()}),
        Holds::Failures => array_of(json!({"type": ["string", "integer"]})),
        Holds::Pattern => reference("pattern"),
        Holds::Literal | Holds::Value => json!({}),
        Holds::LiteralArguments => of_type("object"),
        Holds::Arguments => json!({"type": ["object", "string"]}),
        Holds::Condition => json!({"type": ["string", "boolean"]}),
        Holds::Items => json!({"type": ["string", "array"]}),
        Holds::Type => json!({"type": ["string", "object", "array"]}),
        Holds::Clause => either(string(), inner()),
        Holds::Clauses => json!({"anyOf": [string(), inner(), array_of(either(string(), inner()))]}),
        Holds::Body => reference("body"),
        Holds::Cases => json!({"type": "object", "additionalProperties": reference("body")}),
        Holds::Branches => array_of(reference("body")),
        Holds::Params => array_of(either(string(), inner())),
        Holds::Examples => array_of(inner()),
        Holds::Hint | Holds::Retry => return inner(),
    };
    schema["description"] = holds.described().0.into();
    schema
}

fn of_type(name: &str) -> Value {
    json!({"type": name})
}

fn array_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn either(first: Value, second: Value) -> Value {
    json!({"anyOf": [first, second]})
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}
