//! `llm`: a language model behind an OpenAI-compatible or an Anthropic endpoint.
//!
//! A program writes its messages in OpenAI's form, whichever API serves them. Values stay JSON text throughout, so
//! that ints are exact and keys keep their order.

mod anthropic;
mod budget;
mod endpoint;
mod exchange;
mod openai;
mod shape;
mod tools;

use std::sync::Arc;

use budget::Budget;
use endpoint::Endpoint;
pub use endpoint::{Api, LlmConfig};
use exchange::{Answer, Ending, Message, Question};
use serde::Deserialize;
use serde_json::json;
use shape::Shape;
use tools::Tools;

use crate::{Call, Effect, Failure, Json, Need, Provider, Secrets, Signature, Unavailable};

const OPTIONS: &str = "system?: string, model?: string, shape?: shape, max_tokens?: int, temperature?: number";

const CHAT_RESULT: &str = "{text: string, tool_calls: array<{id: string, name: string, args: object}>, \
                           message: object, usage: {input_tokens: int?, output_tokens: int?}, value?: any}";

pub struct Llm {
    endpoint: Result<Endpoint, Unavailable>,
    max_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Args {
    prompt: Option<String>,
    #[serde(default)]
    messages: Vec<Json>,
    tools: Option<String>,
    system: Option<String>,
    model: Option<String>,
    shape: Option<Json>,
    max_tokens: Option<Json>,
    temperature: Option<Json>,
}

impl Llm {
    /// What `config` leaves open comes from the environment. `max_tokens` is what each run may spend.
    pub fn new(config: &LlmConfig, max_tokens: Option<u64>, secrets: Arc<Secrets>) -> Llm {
        Llm { endpoint: Endpoint::new(config, secrets), max_tokens }
    }

    async fn ask(&self, endpoint: &Endpoint, question: &Question<'_>, call: &Call) -> Result<Answer, Failure> {
        let request = match endpoint.api {
            Api::OpenAi => openai::request(question, endpoint.is_openai_itself()),
            Api::Anthropic => anthropic::request(question)?,
        };
        let budget = Budget::reserve(call, self.max_tokens, request.text().len())?;
        let body = match endpoint.post(request, question.model.is_some(), call).await {
            Ok(body) => body,
            Err(failure) => {
                budget.refund();
                return Err(failure);
            }
        };
        let answer = match endpoint.api {
            Api::OpenAi => openai::answer(&body),
            Api::Anthropic => anthropic::answer(&body),
        };
        let answer = answer.map_err(|why| endpoint.not_understood(&why, body.text()))?;
        budget.settle(&answer.usage, answer.message.text().len());
        let so_far = || json!({"text": answer.text, "usage": answer.usage});
        match &answer.ending {
            Ending::Complete => Ok(answer),
            Ending::OutOfTokens => {
                let message = "the model ran out of tokens before it finished; raise `max_tokens` or ask for less";
                Err(Failure::new("Truncated", message).with_data(so_far()))
            }
            Ending::Stopped(why) => Err(llm_error(format!("the model gave no answer: {why}")).with_data(so_far())),
        }
    }
}

impl Provider for Llm {
    fn namespace(&self) -> &str {
        "llm"
    }

    fn methods(&self) -> Vec<Signature> {
        let methods = [
            (
                format!("llm.prompt(prompt: string, {OPTIONS}) -> any"),
                "A model's text; with shape, a value checked against it.",
            ),
            (
                format!("llm.chat(messages: array<{{role: string}}>, tools?: methods, {OPTIONS}) -> {CHAT_RESULT}"),
                "One turn of a conversation; tools is a literal list of method names.",
            ),
        ];
        let declare = |(declaration, hint): (String, _)| Signature::new(&declaration, hint).expect("it is valid");
        methods.map(|method| declare(method).effect(Effect::Read).fails(&["LlmError", "Truncated", "BadShape"])).into()
    }

    fn needs(&self, _: &str) -> Option<Need> {
        Some(Need::new("llm"))
    }

    fn ready(&self) -> Result<(), Unavailable> {
        self.endpoint.as_ref().map(drop).map_err(Clone::clone)
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        let endpoint = self.endpoint.as_ref().map_err(|why| llm_error(format!("{} {}", why.message, why.fix)))?;
        let args: Args = call.args()?;
        let shape = args.shape.map(Shape::new).transpose()?;
        let tools = Tools::new(args.tools.as_deref())?;
        let messages = match &args.prompt {
            Some(prompt) => vec![Message::text("user", prompt)],
            None if args.messages.is_empty() => return Err(invalid("`messages` is empty")),
            None => args.messages.iter().map(Message::read).collect::<Result<_, _>>()?,
        };
        if args.max_tokens.as_ref().is_some_and(|most| !matches!(most.decode::<u64>(), Ok(1..))) {
            return Err(invalid("`max_tokens` must be a count above 0"));
        }
        let question = Question {
            model: args.model.as_deref().or(endpoint.model.as_deref()),
            system: args.system.into_iter().chain(shape.as_ref().map(Shape::instruction)).collect(),
            messages,
            tools: &tools,
            // A server that holds the model to a format leaves it no way to call a tool.
            format: shape.as_ref().filter(|shape| endpoint.response_format && shape.is_object() && tools.is_empty()),
            max_tokens: args.max_tokens,
            temperature: args.temperature,
        };
        let answer = self.ask(endpoint, &question, call).await?;
        if args.prompt.is_none() {
            return turn(answer, &tools, shape.as_ref());
        }
        match (answer.text, shape) {
            (None, _) => Err(llm_error("the model's reply has no text").with_data(json!({"usage": answer.usage}))),
            (Some(text), Some(shape)) => shape.value_in(&text),
            (Some(text), None) => call.reply(&text),
        }
    }
}

/// The result of `chat`.
fn turn(answer: Answer, tools: &Tools, shape: Option<&Shape>) -> Result<Json, Failure> {
    let text = answer.text.unwrap_or_default();
    let calls: Vec<_> = answer.tool_calls.iter().map(|call| tools.for_program(call)).collect::<Result<_, _>>()?;
    let value = shape.map(|shape| if calls.is_empty() { shape.value_in(&text) } else { Ok(Json::null()) });
    let fields = [
        ("text", json!(text).into()),
        ("tool_calls", Json::array(calls)),
        ("message", answer.message),
        ("usage", json!(answer.usage).into()),
    ];
    Ok(Json::object(fields.into_iter().chain(value.transpose()?.map(|value| ("value", value)))))
}

fn llm_error(message: impl Into<String>) -> Failure {
    Failure::new("LlmError", message)
}

fn invalid(message: impl Into<String>) -> Failure {
    Failure::new("InvalidArgument", message)
}
