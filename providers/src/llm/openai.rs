//! OpenAI's Chat Completions API, and the ways in which compatible servers stray from it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::exchange::{Answer, Ending, Message, Part, Question, ToolCall, Usage, object_of, string, text_of};
use crate::Json;

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Choice {
    message: Json,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Said {
    content: Option<Json>,
    refusal: Option<String>,
    tool_calls: Option<Vec<FunctionCall>>,
}

#[derive(Deserialize)]
pub struct FunctionCall {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Option<Json>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

/// OpenAI's reasoning models refuse `max_tokens`, while many other servers know no other name for it.
pub fn request(question: &Question, to_openai_itself: bool) -> Json {
    let system = (!question.system.is_empty()).then(|| Message::text("system", &question.system.join("\n\n")));
    let messages = system.iter().chain(&question.messages).map(|message| Json::object(message.fields.clone()));
    let tools = question.tools.described("parameters").map(|function| typed("function", function));
    let format = question.format.map(|shape| Json::object([("name", string("reply")), ("schema", shape.schema())]));
    object_of([
        ("model", question.model.map(string)),
        ("messages", Some(Json::array(messages))),
        ("tools", (!question.tools.is_empty()).then(|| Json::array(tools))),
        ("response_format", format.map(|format| typed("json_schema", format))),
        (if to_openai_itself { "max_completion_tokens" } else { "max_tokens" }, question.max_tokens.clone()),
        ("temperature", question.temperature.clone()),
    ])
}

fn typed(kind: &str, content: Json) -> Json {
    Json::object([("type", string(kind)), (kind, content)])
}

pub fn answer(body: &Json) -> serde_json::Result<Answer> {
    let Completion { choices, usage } = body.decode()?;
    let choice = choices.into_iter().next().ok_or_else(|| serde::de::Error::custom("`choices` is empty"))?;
    let said: Said = choice.message.decode()?;
    let text = match said.content {
        None => None,
        Some(content) if content.text().starts_with('[') => text_of(&content.decode::<Vec<Part>>()?),
        Some(content) => Some(without_thinking(&content.decode::<String>()?).to_owned()),
    };
    let ending = match said.refusal.filter(|why| !why.is_empty()) {
        Some(why) => Ending::Stopped(format!("it refused: {why}")),
        None => Ending::of(choice.finish_reason.as_deref()),
    };
    let tool_calls: Vec<_> = said.tool_calls.into_iter().flatten().enumerate().map(FunctionCall::read).collect();
    let usage = usage.map(|used| Usage { input_tokens: used.prompt_tokens, output_tokens: used.completion_tokens });
    let message = resendable(choice.message.decode()?, &tool_calls)?;
    Ok(Answer { text, tool_calls, message, usage: usage.unwrap_or_default(), ending })
}

impl FunctionCall {
    /// Some servers give no id or an empty one, or the arguments as an object rather than as its text.
    pub fn read((position, FunctionCall { id, function }): (usize, FunctionCall)) -> ToolCall {
        let args = function.arguments.map(|args| args.decode().unwrap_or_else(|_| args.to_string()));
        let args = args.filter(|args: &String| !args.trim().is_empty()).unwrap_or_else(|| "{}".to_owned());
        let id = id.filter(|id| !id.is_empty()).unwrap_or_else(|| format!("call_{position}"));
        ToolCall { id, name: function.name, args }
    }
}

/// A request may hold neither an empty `tool_calls` nor a message with nothing in it. Its calls must have the ids
/// that their results will name, and their arguments as text. Any further field of theirs, such as a signature, stays.
fn resendable(mut message: BTreeMap<String, Json>, calls: &[ToolCall]) -> serde_json::Result<Json> {
    message.retain(|_, value| !value.is_null() && value.text() != "[]");
    if let Some(as_sent) = message.get_mut("tool_calls") {
        let mended =
            as_sent.decode::<Vec<BTreeMap<String, Json>>>()?.into_iter().zip(calls).map(|(mut fields, call)| {
                let function = Json::object([("name", string(&call.name)), ("arguments", string(&call.args))]);
                let own = [("id", string(&call.id)), ("type", string("function")), ("function", function)];
                fields.extend(own.map(|(key, value)| (key.to_owned(), value)));
                Json::object(fields)
            });
        *as_sent = Json::array(mended);
    }
    let no_content = if message.contains_key("tool_calls") { Json::null() } else { string("") };
    message.entry("content".to_owned()).or_insert(no_content);
    message.entry("role".to_owned()).or_insert_with(|| string("assistant"));
    Ok(Json::object(message))
}

/// A server that does not know its model's thinking leaves it at the start of the content. Where the model's template
/// has the opening tag, the content has only the closing one.
fn without_thinking(content: &str) -> &str {
    match content.trim_start().strip_prefix("<think>") {
        Some(thinking) => thinking.split_once("</think>").map_or("", |(_, answer)| answer.trim_start()),
        None if content.contains("<think>") => content,
        None => content.split_once("\n</think>\n").map_or(content, |(_, answer)| answer.trim_start()),
    }
}
