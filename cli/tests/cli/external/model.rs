//! A loopback server in place of a model.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::site::{Request, Site, response};
use super::{BIG, Bench};

pub struct Model {
    pub url: String,
    site: Site,
}

impl Model {
    /// `answer` gives a status and a body, in which `"BIG"` stands for a large int. A 429 asks for a wait of a second.
    pub fn answering(answer: impl FnMut(&Request) -> (u16, String) + Send + 'static) -> Model {
        let answer = Mutex::new(answer);
        let site = Site::answering(move |request| {
            let (status, body) = answer.lock().unwrap()(request);
            response(status, if status == 429 { &["retry-after: 1"] } else { &[] }, body.replace("\"BIG\"", BIG))
        });
        Model { url: site.url.clone(), site }
    }

    pub fn replying(bodies: impl IntoIterator<Item = Value>) -> Model {
        let mut bodies = Vec::from_iter(bodies).into_iter();
        Model::answering(move |_| (200, bodies.next().unwrap().to_string()))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.site.requests()
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests().iter().map(|request| serde_json::from_str(&request.body).unwrap()).collect()
    }

    pub fn as_openai(&self) -> Bench {
        Bench::new("llm").env("LLMOL_LLM_ENDPOINT", &self.url)
    }

    pub fn as_anthropic(&self) -> Bench {
        self.as_openai().env("LLMOL_LLM_API", "anthropic").env("LLMOL_LLM_MODEL", "m")
    }
}

/// OpenAI's reply.
pub fn completion(message: Value, finish_reason: &str) -> Value {
    let usage = json!({"prompt_tokens": 30, "completion_tokens": 10});
    json!({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}], "usage": usage})
}

pub fn saying(text: &str) -> Value {
    completion(json!({"role": "assistant", "content": text, "refusal": null, "tool_calls": []}), "stop")
}

pub fn calling(calls: &[(&str, &str)]) -> Value {
    let call = |(at, (name, arguments))| json!({"id": format!("c{at}"), "type": "function", "function": {"name": name, "arguments": arguments}});
    let calls = Vec::from_iter(calls.iter().copied().enumerate().map(call));
    completion(json!({"role": "assistant", "content": null, "tool_calls": calls}), "tool_calls")
}

/// Anthropic's reply.
pub fn message(content: Value, stop_reason: &str) -> Value {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 20, "cache_creation_input_tokens": null, "output_tokens": 7});
    json!({"type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason, "usage": usage})
}
