//! JSON-RPC on standard input and output, a message on each line. Every line that is no message gets an error.

use std::io::{self, BufRead, Read, Write};

use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::MAX_MESSAGE_BYTES;
use super::arguments::Arguments;
use super::handler::Handler;
use crate::problem::Fault;

/// A message, or the error that answers what came in place of one.
type Line = Result<ClientJsonRpcMessage, Value>;

pub async fn serve(handler: Handler) -> Result<(), Fault> {
    // Unbounded, since a client may write all its requests before it reads an answer.
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || read_lines(&sender));
    match handler.serve(Stdio(lines)).await {
        Ok(service) => service.waiting().await.map(drop).map_err(|why| Fault::internal(&why.to_string())),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(why) => {
            Err(Fault::usage(format!("The session could not begin: {why}."), "Start `llmol mcp` from an MCP client."))
        }
    }
}

fn read_lines(lines: &mpsc::UnboundedSender<Line>) -> Option<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        input
            .by_ref()
            .take(MAX_MESSAGE_BYTES as u64 + 1)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|&length| length > 0)?;
        if line.len() > MAX_MESSAGE_BYTES {
            if !line.ends_with(b"\n") {
                input.skip_until(b'\n').ok()?;
            }
            let why =
                format!("A message may be {} MiB at most. Pass a large program as `file`.", MAX_MESSAGE_BYTES >> 20);
            lines.send(Err(error(&line, ErrorData::invalid_request(why, None)))).ok()?;
        } else if let Some(message) = decode(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii()) {
            lines.send(message).ok()?;
        }
    }
}

/// Nothing for what wants no answer: a blank line, a response, since the server asks nothing, or a bad notification.
fn decode(line: &[u8]) -> Option<Line> {
    let problem = match serde_json::from_slice(line) {
        Ok(ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_)) => return None,
        Ok(mut message) => {
            message.insert_extension(Arguments::in_message(line));
            return Some(Ok(message));
        }
        Err(why) => match serde_json::from_slice::<Value>(line) {
            _ if line.is_empty() => return None,
            Ok(message) if message["method"].is_string() && message.get("id").is_none() => return None,
            Ok(_) => ErrorData::invalid_request(format!("This is not a JSON-RPC 2.0 request: {why}."), None),
            Err(why) => ErrorData::parse_error(format!("The line is not JSON: {why}."), None),
        },
    };
    Some(Err(error(line, problem)))
}

/// With the request's id, if that can be read before the line goes wrong, so that the client need not time out.
fn error(line: &[u8], error: ErrorData) -> Value {
    struct Seeker<'a>(&'a mut Option<RequestId>);
    impl<'de> serde::de::Visitor<'de> for Seeker<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
            while let Some(key) = members.next_key::<String>()? {
                if key == "id" {
                    *self.0 = members.next_value()?
                } else {
                    members.next_value::<serde::de::IgnoredAny>().map(drop)?
                }
            }
            Ok(())
        }
    }
    let mut id = None;
    let _ = serde::Deserializer::deserialize_map(&mut serde_json::Deserializer::from_slice(line), Seeker(&mut id));
    json!({ "jsonrpc": "2.0", "id": id, "error": error })
}

fn write(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

struct Stdio(mpsc::UnboundedReceiver<Line>);

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            match self.0.recv().await? {
                Ok(message) => return Some(message),
                Err(error) => write(&error).ok()?,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
