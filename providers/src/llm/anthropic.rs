//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::json;

use super::exchange::{Answer, Ending, Message, Part, Question, ToolCall, Usage, object_of, string, text_of};
use super::invalid;
use super::openai::FunctionCall;
use crate::{Failure, Json};

pub const VERSION: &str = "2023-06-01";

/// The API takes no request without `max_tokens`.
const DEFAULT_MAX_TOKENS: u32 = 8192;

#[derive(Deserialize)]
struct Reply {
    content: Json,
    stop_reason: Option<String>,
    stop_details: Option<StopDetails>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct StopDetails {
    explanation: Option<String>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

pub fn request(question: &Question) -> Result<Json, Failure> {
    let unusable = |why| invalid(format!("a message cannot be used: {why}"));
    let (mut system, mut turns) = (question.system.clone(), Vec::new());
    // All the results of one turn's tool calls go in one message.
    for run in question.messages.chunk_by(|a, b| a.role == "tool" && b.role == "tool") {
        match &*run[0].role {
            "system" | "developer" => system.extend(text_of(&parts(&run[0]).decode::<Vec<Part>>().map_err(unusable)?)),
            "tool" => turns.push(turn("user", Json::array(run.iter().map(tool_result)))),
            role => match content(&run[0]).map_err(unusable)? {
                // The API may give a reply with nothing in it, but does not take one back.
                nothing if role == "assistant" && matches!(nothing.text(), "[]" | "\"\"" | "null") => {}
                content => turns.push(turn(role, content)),
            },
        }
    }
    Ok(object_of([
        ("model", question.model.map(string)),
        ("max_tokens", question.max_tokens.clone().or_else(|| Some(json!(DEFAULT_MAX_TOKENS).into()))),
        ("system", (!system.is_empty()).then(|| string(system.join("\n\n")))),
        ("messages", Some(Json::array(turns))),
        ("tools", (!question.tools.is_empty()).then(|| Json::array(question.tools.described("input_schema")))),
        ("temperature", question.temperature.clone()),
    ]))
}

fn turn(role: &str, content: Json) -> Json {
    Json::object([("role", string(role)), ("content", content)])
}

fn tool_result(message: &Message) -> Json {
    let (id, content) = (message.field("tool_call_id"), message.field("content"));
    Json::object([("type", string("tool_result")), ("tool_use_id", id), ("content", content)])
}

/// Tool calls that are written in OpenAI's form become blocks of the content.
fn content(message: &Message) -> serde_json::Result<Json> {
    let Some(calls) = message.field("tool_calls").decode::<Option<Vec<FunctionCall>>>()? else {
        return Ok(message.field("content"));
    };
    let mut blocks: Vec<Json> = parts(message).decode()?;
    for ToolCall { id, name, args } in calls.into_iter().enumerate().map(FunctionCall::read) {
        let (kind, input) = (string("tool_use"), Json::parse(&args)?);
        blocks.push(Json::object([("type", kind), ("id", string(id)), ("name", string(name)), ("input", input)]));
    }
    Ok(Json::array(blocks))
}

/// The content as an array.
fn parts(message: &Message) -> Json {
    match message.field("content") {
        parts if parts.text().starts_with('[') => parts,
        nothing if matches!(nothing.text(), "null" | "\"\"") => Json::array([]),
        text => Json::array([Json::object([("type", string("text")), ("text", text)])]),
    }
}

pub fn answer(body: &Json) -> serde_json::Result<Answer> {
    let reply: Reply = body.decode()?;
    let blocks = reply.content.decode::<Option<Vec<Part>>>()?.unwrap_or_default();
    let ending = match reply.stop_reason.as_deref() {
        Some("refusal") => {
            let explanation = reply.stop_details.and_then(|details| details.explanation);
            Ending::Stopped(explanation.map_or("it refused".to_owned(), |why| format!("it refused: {why}")))
        }
        reason => Ending::of(reason),
    };
    let text = text_of(&blocks);
    let tool_calls = blocks.into_iter().filter(|block| block.r#type == "tool_use").map(|block| ToolCall {
        id: block.id.unwrap_or_default(),
        name: block.name.unwrap_or_default(),
        args: block.input.map_or("{}".to_owned(), |input| input.to_string()),
    });
    let usage = reply.usage.map(|used| {
        let inputs = [used.input_tokens, used.cache_creation_input_tokens, used.cache_read_input_tokens];
        Usage {
            input_tokens: inputs.into_iter().flatten().reduce(u64::saturating_add),
            output_tokens: used.output_tokens,
        }
    });
    let (tool_calls, message) = (tool_calls.collect(), turn("assistant", reply.content));
    Ok(Answer { text, tool_calls, message, usage: usage.unwrap_or_default(), ending })
}
