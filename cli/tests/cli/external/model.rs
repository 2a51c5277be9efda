//! A loopback server in place of a model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use super::{BIG, Bench};

pub struct Model {
    pub url: String,
    requests: Receiver<Request>,
}

pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: String,
}

impl Model {
    /// `answer` gives a status and a body, in which `"BIG"` stands for a large int. A 429 asks for a wait of a second.
    pub fn answering(mut answer: impl FnMut(&Request) -> (u16, String) + Send + 'static) -> Model {
        let (listener, (seen, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for stream in listener.incoming() {
                let (mut stream, mut head, mut body) = (BufReader::new(stream.unwrap()), String::new(), String::new());
                while stream.read_line(&mut head).unwrap() > 2 {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
                let request = Request { head, body };
                let (status, body) = answer(&request);
                let _ = seen.send(request);
                let wait = if status == 429 { "retry-after: 1\r\n" } else { "" };
                let body = body.replace("\"BIG\"", BIG);
                let _ = write!(stream.get_mut(), "HTTP/1.1 {status} X\r\n{wait}connection: close\r\n\r\n{body}");
            }
        });
        Model { url, requests }
    }

    pub fn replying(bodies: impl IntoIterator<Item = Value>) -> Model {
        let mut bodies = Vec::from_iter(bodies).into_iter();
        Model::answering(move |_| (200, bodies.next().unwrap().to_string()))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.try_iter().collect()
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
