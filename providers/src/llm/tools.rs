//! The methods that a model is told of, and its calls of them.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;

use super::exchange::{ToolCall, string};
use super::invalid;
use crate::{Failure, Json};

/// The APIs take 64 ASCII letters, digits, `_` and `-` as a name. This leaves room for a number.
const MAX_NAME: usize = 56;

pub struct Tools(Vec<Tool>);

#[derive(Deserialize)]
struct Tool {
    /// As the program wrote it: `local.search`.
    name: String,
    /// As the model knows it: `local_search`.
    #[serde(skip)]
    alias: String,
    description: String,
    parameters: Json,
}

impl Tools {
    /// From an argument of type `methods`.
    pub fn new(described: Option<&str>) -> Result<Tools, Failure> {
        let mut tools: Vec<Tool> = serde_json::from_str(described.unwrap_or("[]"))
            .map_err(|why| invalid(format!("`tools` cannot be used: {why}")))?;
        let mut taken = HashSet::new();
        for tool in &mut tools {
            let plain = tool.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            tool.alias = plain[..plain.len().min(MAX_NAME)].to_owned();
            if !taken.insert(tool.alias.clone()) {
                tool.alias = format!("{}-{}", tool.alias, taken.len());
                taken.insert(tool.alias.clone());
            }
        }
        Ok(Tools(tools))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The APIs differ only in the key of the schema.
    pub fn described(&self, schema_key: &str) -> impl Iterator<Item = Json> {
        self.0.iter().map(move |Tool { alias, description, parameters, .. }| {
            Json::object([
                ("name", string(alias)),
                ("description", string(description)),
                (schema_key, parameters.clone()),
            ])
        })
    }

    /// A name that the model made up stays as it is, and the arguments' types are left to the `call` line, so that the
    /// program can tell the model what was wrong.
    pub fn for_program(&self, ToolCall { id, name, args }: &ToolCall) -> Result<Json, Failure> {
        let name = self.0.iter().find(|tool| tool.alias == *name).map_or(name, |tool| &tool.name);
        let object = Json::parse(args).ok().filter(|args| args.text().starts_with('{')).ok_or_else(|| {
            Failure::new("BadShape", format!("the model's arguments for {name} are not a JSON object"))
                .with_data(json!({"text": args}))
        })?;
        Ok(Json::object([("id", string(id)), ("name", string(name)), ("args", object)]))
    }
}
