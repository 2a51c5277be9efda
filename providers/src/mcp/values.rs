//! Arguments and results. rmcp holds them as `serde_json::Value`, which rounds an int past 64 bits and sorts keys.

use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde_json::{Value, json};

use crate::secrets::SCALAR;
use crate::{Call, Failure, Json};

pub fn arguments(call: &Call) -> Result<JsonObject, Failure> {
    let is_too_large = |scalar: &&str| {
        !scalar.contains(['"', '.', 'e', 'E']) && scalar.parse::<i64>().is_err() && scalar.parse::<u64>().is_err()
    };
    if let Some(int) = SCALAR.find_iter(call.args::<Json>()?.text()).map(|found| found.as_str()).find(is_too_large) {
        let message = format!("{} cannot be sent {int:.40}, an int past 64 bits; pass it as a string", call.target());
        return Err(Failure::new("InvalidArgument", message));
    }
    call.args()
}

/// The structured content, else the text, parsed if it is an object or an array. Content that is not all text, such as
/// an image, stays an array of the protocol's blocks.
pub fn result(result: CallToolResult, call: &Call) -> Result<Json, Failure> {
    let texts = Vec::from_iter(result.content.iter().filter_map(|block| match block {
        ContentBlock::Text(block) => Some(&*block.text),
        _ => None,
    }));
    let text = texts.join("\n");
    let parsed = Json::parse(&text).ok().filter(|json| json.text().starts_with(['{', '[']));
    // A server should repeat its structured content as text, and there it is still exact and in order.
    let exact =
        |structured: &Value| parsed.clone().filter(|json| json.decode::<Value>().is_ok_and(|it| it == *structured));
    let value = match &result.structured_content {
        Some(structured) => match exact(structured) {
            Some(json) => json,
            None if result.is_error != Some(true) && may_be_rounded(structured) => {
                let why = "holds a number past 64 bits, which may have lost digits; the tool did its work";
                let failure = Failure::new("ParseError", format!("the result of {} {why}", call.target()));
                return Err(failure.with_data(json!({"rounded": structured, "text": text})));
            }
            None => structured.clone().into(),
        },
        None if texts.len() < result.content.len() => call.reply(&result.content)?,
        None if texts.is_empty() => Json::null(),
        None => parsed.unwrap_or_else(|| json!(text).into()),
    };
    if result.is_error == Some(true) {
        let message = if text.is_empty() { format!("{} failed", call.target()) } else { text };
        return Err(Failure::new("ToolError", message).with_data(value));
    }
    Ok(value)
}

fn may_be_rounded(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && number.as_f64().is_some_and(|it| it.abs() >= i64::MAX as f64),
        Value::Array(items) => items.iter().any(may_be_rounded),
        Value::Object(entries) => entries.values().any(may_be_rounded),
        _ => false,
    }
}
