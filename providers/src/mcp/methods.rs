//! A tool's description as a method's signature.

use std::collections::{BTreeMap, HashSet};

use llmol_vm::types::{Type, TypeId, Types};
use rmcp::model::Tool;
use serde_json::Value;

use super::name_in_program;
use crate::{Effect, Param, Secrets, Signature};

pub struct Method {
    /// Its name at the server.
    pub tool: String,
    pub signature: Signature,
    /// The parameters for which null is a value. For any other it means that the argument is left out.
    pub takes_null: HashSet<String>,
}

/// By the name that a program writes. Where two names come to the same, one that needs no change keeps it.
pub fn of_tools(namespace: &str, mut tools: Vec<Tool>, secrets: &Secrets) -> BTreeMap<String, Method> {
    tools.sort_by_cached_key(|tool| (name_in_program(&tool.name) != tool.name, tool.name.clone()));
    tools.dedup_by(|a, b| a.name == b.name);
    let mut methods = BTreeMap::new();
    for tool in tools {
        let mut name = name_in_program(&tool.name);
        while methods.contains_key(&name) {
            name.push('_');
        }
        let method = method(format!("{namespace}.{name}"), tool, secrets);
        methods.insert(name, method);
    }
    methods
}

fn method(name: String, tool: Tool, secrets: &Secrets) -> Method {
    let (mut types, schema) = (Types::default(), Value::Object((*tool.input_schema).clone()));
    // A model that is offered the method learns of its parameters from the hint.
    let mut hint = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or(&tool.name).trim().to_owned();
    let (mut params, mut takes_null) = (Vec::new(), HashSet::new());
    for (key, Property { schemas, required }) in properties(&schema) {
        let options = Vec::from_iter(schemas.iter().map(|part| types.approximate_json_schema(part, &schema)));
        let ty = types.union(options);
        if required || allows_null(&types, ty) {
            takes_null.insert(key.to_owned());
        }
        if let Some(description) = schemas.iter().find_map(|part| part["description"].as_str()) {
            hint += &format!("\n{key}: {description}");
        }
        let ty = types.display(ty).to_string();
        params.push(Param { name: key.to_owned(), ty, required, default: None, variadic: false });
    }
    params.sort_by_key(|param| !param.required);
    let output = tool.output_schema.map_or(Value::Null, |schema| Value::Object((*schema).clone()));
    let result = types.approximate_json_schema(&output, &output);
    let annotations = tool.annotations.unwrap_or_default();
    let is_read = annotations.read_only_hint == Some(true);
    let signature = Signature {
        name,
        hint: secrets.scrub(&hint).into_owned(),
        params,
        result: types.display(result).to_string(),
        fails: vec!["ToolError".to_owned()],
        effect: if is_read { Effect::Read } else { Effect::Write },
        deterministic: false,
        idempotent: !is_read && annotations.idempotent_hint == Some(true),
    };
    Method { tool: tool.name.into_owned(), signature, takes_null }
}

#[derive(Default)]
struct Property<'s> {
    schemas: Vec<&'s Value>,
    required: bool,
}

/// Those of the root, and of the schemas that it refers to or combines. An alternative's are not required.
fn properties(root: &Value) -> BTreeMap<&str, Property<'_>> {
    let (mut found, mut followed) = (BTreeMap::<_, Property>::new(), HashSet::new());
    let mut pending = vec![(root, true)];
    while let Some((schema, applies)) = pending.pop() {
        let list = |key: &str| schema[key].as_array().into_iter().flatten();
        for (key, part) in schema["properties"].as_object().into_iter().flatten() {
            found.entry(key.as_str()).or_default().schemas.push(part);
        }
        for key in list("required").filter_map(Value::as_str) {
            found.entry(key).or_default().required |= applies;
        }
        let reference = schema["$ref"].as_str().filter(|&reference| followed.insert(reference));
        let referred = reference.and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        pending.extend(list("allOf").chain(referred).map(|part| (part, applies)));
        pending.extend(list("anyOf").chain(list("oneOf")).map(|part| (part, false)));
    }
    found.values_mut().filter(|property| property.schemas.is_empty()).for_each(|any| any.schemas.push(&Value::Null));
    found
}

fn allows_null(types: &Types, ty: TypeId) -> bool {
    match &types[ty] {
        Type::Any | Type::Null => true,
        Type::Union(options) => options.iter().any(|&option| allows_null(types, option)),
        _ => false,
    }
}
