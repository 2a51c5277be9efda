//! A question and its answer, in the terms that both APIs share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::invalid;
use super::shape::Shape;
use super::tools::Tools;
use crate::{Failure, Json};

pub struct Question<'a> {
    pub model: Option<&'a str>,
    /// Paragraphs.
    pub system: Vec<String>,
    pub messages: Vec<Message>,
    pub tools: &'a Tools,
    /// The shape, if the server should hold the model to it.
    pub format: Option<&'a Shape>,
    pub max_tokens: Option<Json>,
    pub temperature: Option<Json>,
}

#[derive(Deserialize)]
struct Head {
    role: String,
    content: Option<Json>,
    tool_call_id: Option<String>,
}

/// A message of the program's.
pub struct Message {
    pub role: String,
    /// All its fields. `content` is a string, an array of the API's own parts, or null.
    pub fields: BTreeMap<String, Json>,
}

pub struct Answer {
    /// Without any thinking.
    pub text: Option<String>,
    pub tool_calls: Vec<ToolCall>,
    /// As the API wants it back in the next turn, thinking and signatures included.
    pub message: Json,
    pub usage: Usage,
    pub ending: Ending,
}

pub struct ToolCall {
    pub id: String,
    /// As the model knows it.
    pub name: String,
    /// What should be a JSON object.
    pub args: String,
}

#[derive(Default, Serialize)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

pub enum Ending {
    Complete,
    OutOfTokens,
    /// By a refusal, a filter or a fault of the server.
    Stopped(String),
}

impl Ending {
    /// Servers add reasons of their own, nearly all for a reply that is cut short. So only known ones count as whole.
    pub fn of(reason: Option<&str>) -> Ending {
        match &*reason.unwrap_or_default().to_ascii_lowercase() {
            "" | "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token" | "complete" | "completed" => {
                Ending::Complete
            }
            "tool_calls" | "tool_call" | "tool_use" | "function_call" => Ending::Complete,
            "length" | "model_length" | "max_tokens" | "model_context_window_exceeded" => Ending::OutOfTokens,
            reason => Ending::Stopped(format!("it was stopped by `{reason}`")),
        }
    }
}

/// One element of an array of content, in either API.
#[derive(Deserialize)]
pub struct Part {
    pub r#type: String,
    pub text: Option<String>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub input: Option<Json>,
}

impl Message {
    pub fn text(role: &str, text: &str) -> Message {
        let fields = [("role", role), ("content", text)].map(|(key, text)| (key.to_owned(), json!(text).into()));
        Message { role: role.to_owned(), fields: fields.into() }
    }

    /// Content that is neither text nor parts, such as a tool's result, goes as its JSON text.
    pub fn read(message: &Json) -> Result<Message, Failure> {
        let unusable = |why| invalid(format!("a message cannot be used: {why}"));
        let Head { role, content, tool_call_id } = message.decode().map_err(unusable)?;
        let mut fields: BTreeMap<String, Json> = message.decode().map_err(unusable)?;
        let is_result = role == "tool";
        if is_result && tool_call_id.is_none() {
            return Err(invalid(r#"a tool's result is written {"role":"tool","tool_call_id":call.id,"content":…}"#));
        }
        let content = content.unwrap_or_default();
        let is_native = !is_result && content.decode::<Option<Vec<Part>>>().is_ok();
        if !is_native && !content.text().starts_with('"') {
            fields.insert("content".to_owned(), json!(content.text()).into());
        }
        Ok(Message { role, fields })
    }

    pub fn field(&self, key: &str) -> Json {
        self.fields.get(key).cloned().unwrap_or_default()
    }
}

/// The text parts, joined, if there are any.
pub fn text_of(parts: &[Part]) -> Option<String> {
    let mut texts =
        parts.iter().filter(|part| part.r#type == "text").filter_map(|part| part.text.as_deref()).peekable();
    texts.peek().is_some().then(|| texts.collect())
}

/// An object of those entries that have a value, so that what the program left unset is not sent.
pub fn object_of<const N: usize>(entries: [(&str, Option<Json>); N]) -> Json {
    Json::object(entries.into_iter().filter_map(|(key, value)| Some((key, value?))))
}

pub fn string(text: impl AsRef<str>) -> Json {
    json!(text.as_ref()).into()
}
