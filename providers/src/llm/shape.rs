//! The type that a reply must have.

use llmol_vm::types::{Type, TypeId, Types};
use serde_json::json;

use super::exchange::string;
use super::invalid;
use crate::{Failure, Json};

pub struct Shape {
    schema: Json,
    types: Types,
    root: TypeId,
}

impl Shape {
    pub fn new(schema: Json) -> Result<Shape, Failure> {
        let mut types = Types::default();
        let root = types.read_json_schema(&schema.decode().map_err(|_| invalid("`shape` nests too deeply"))?);
        Ok(Shape { schema, types, root })
    }

    pub fn schema(&self) -> Json {
        self.schema.clone()
    }

    /// OpenAI takes no other schema as a format.
    pub fn is_object(&self) -> bool {
        matches!(self.types[self.root], Type::Record(_))
    }

    /// Also a server that enforces a format may never show it to the model.
    pub fn instruction(&self) -> String {
        format!("Give your final answer as one JSON value, with no other text, that fits this schema: {}", self.schema)
    }

    /// The value that a reply holds, checked as a `@type` is: `3.0` is no int.
    pub fn value_in(&self, reply: &str) -> Result<Json, Failure> {
        let misfit = |value: &Json| llmol_vm::convert::misfit("reply", value, &self.types, self.root);
        let parsed = Json::parse(reply).or_else(|why| embedded_json(reply).ok_or(why));
        let why = match parsed {
            Ok(value) => match misfit(&value) {
                None => return Ok(value),
                Some(why) => why,
            },
            // Asked for a word, a model may well leave out the quotes.
            Err(_) if misfit(&string(reply.trim())).is_none() => return Ok(string(reply.trim())),
            Err(why) => format!("it is not JSON: {why}"),
        };
        let message = format!("the model's reply does not fit `shape`: {why}");
        Err(Failure::new("BadShape", message).with_data(json!({"text": reply})))
    }
}

/// What a model has put in a Markdown fence, or between words of its own. Two values are not guessed between.
fn embedded_json(reply: &str) -> Option<Json> {
    let between = |open, close| Json::parse(reply.get(reply.find(open)?..=reply.rfind(close)?)?).ok();
    let fenced = || {
        let (_, rest) = reply.split_once("```")?;
        Json::parse(rest.rsplit_once("```")?.0.trim_start_matches(char::is_alphabetic)).ok()
    };
    fenced().or_else(|| between(['{', '['], ['}', ']']))
}
