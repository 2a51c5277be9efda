//! The tools of an MCP server, as a namespace.

mod connection;
mod methods;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use connection::{Connection, Target};
use methods::Method;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, ErrorData};
use rmcp::transport::streamable_http_client::StreamableHttpError;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::{Call, Failure, Json, Need, Provider, Secrets, Signature, Unavailable, web};

/// For a line without `timeout_ms`.
const TIMEOUT: Duration = Duration::from_mins(10);

/// One `[mcp.NAME]` table of a config: a `command` to start, or a `url` to reach by streamable HTTP.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct McpConfig {
    /// A name in `PATH`, or a path.
    pub command: Option<PathBuf>,
    pub args: Vec<String>,
    /// Added to the command's environment.
    pub env: BTreeMap<String, String>,
    /// Environment variables that are secrets of this command: it gets them, and no other child process does.
    pub secret_env: Vec<String>,
    pub url: Option<String>,
    /// Sent with each request to the URL.
    pub headers: BTreeMap<String, Header>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"a header is a string, or {secret = "ENV_NAME", prefix = "Bearer "}"#
)]
pub enum Header {
    Text(String),
    Secret {
        secret: String,
        #[serde(default)]
        prefix: String,
    },
}

pub struct Mcp {
    namespace: String,
    methods: BTreeMap<String, Method>,
    target: Arc<Target>,
    connection: Mutex<Arc<Connection>>,
}

impl McpConfig {
    /// The environment variables whose values the host must [conceal](Secrets::conceal).
    pub fn secret_variables(&self) -> impl Iterator<Item = &String> {
        let in_headers = self.headers.values().filter_map(|header| match header {
            Header::Secret { secret, .. } => Some(secret),
            Header::Text(_) => None,
        });
        self.secret_env.iter().chain(in_headers)
    }
}

/// The name of a server or a tool, as a program writes it.
pub fn name_in_program(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "_")
}

impl Mcp {
    /// Starts or reaches the server and lists its tools, blocking this thread meanwhile. A command runs in `folder`.
    pub fn connect(name: &str, config: &McpConfig, folder: &Path, secrets: Arc<Secrets>) -> Result<Mcp, Unavailable> {
        let unavailable = |why: String| {
            let message =
                format!("The MCP server `{name}` cannot be used: {}.", secrets.scrub(&why).trim_end_matches('.'));
            Unavailable::new(message, format!("Check the table [mcp.{name}] of the config; see `llmol help tools`."))
        };
        let target = Arc::new(Target::new(config, folder, secrets.clone()).map_err(unavailable)?);
        let (connection, tools) = Connection::open(&target).map_err(unavailable)?;
        let namespace = name_in_program(name);
        let methods = methods::of_tools(&namespace, tools, &secrets);
        Ok(Mcp { namespace, methods, target, connection: Mutex::new(Arc::new(connection)) })
    }

    /// A server that has gone is started again, so that one crash does not fail all later calls.
    async fn connection(&self) -> Result<Arc<Connection>, Failure> {
        let mut connection = self.connection.lock().await;
        if connection.is_closed() {
            let target = self.target.clone();
            let opened = tokio::task::spawn_blocking(move || Connection::open(&target)).await;
            let gone =
                |why| Failure::new("NetworkError", format!("the MCP server `{}` is gone: {why}", self.namespace));
            *connection = Arc::new(opened.map_err(|why| why.to_string()).flatten().map_err(gone)?.0);
        }
        Ok(connection.clone())
    }

    fn failure(&self, error: ServiceError, call: &Call, connection: &Connection) -> Failure {
        let failed = |kind, why: String| Failure::new(kind, format!("{} failed: {why}", call.target()));
        let answered = |status: u16, said: &str, retry_after_ms: Option<u64>| {
            let failure = failed("HttpError", format!("the server answered {said}"))
                .with_data(json!({"status": status, "retry_after_ms": retry_after_ms}));
            if web::leaves_doubt(status) { call.interrupted(failure) } else { failure }
        };
        let too_large = || {
            let why = format!("its answer is over {} MiB; ask for less", connection::MAX_MESSAGE_BYTES >> 20);
            call.interrupted(failed("TooLarge", why))
        };
        connection.note(&error);
        match error {
            ServiceError::McpError(ErrorData { code, message, data }) => {
                failed("ToolError", message.into()).with_data(json!({"code": code.0, "data": data}))
            }
            ServiceError::TransportClosed => failed(
                "NetworkError",
                format!("the server closed the connection{}", connection.last_words(&self.target)),
            ),
            ServiceError::TransportSend(error) => match error.error.downcast_ref() {
                Some(StreamableHttpError::<reqwest::Error>::HttpStatus(refusal)) => {
                    let retry_after_ms = refusal.retry_after.as_deref().and_then(web::retry_after_ms);
                    answered(refusal.status, &refusal.status.to_string(), retry_after_ms)
                }
                // rmcp has a type only for 429 and 5xx, and spells the other statuses out.
                Some(StreamableHttpError::UnexpectedServerResponse(text))
                    if let Some(said) = text.strip_prefix("HTTP ")
                        && let Some(Ok(status)) = said.get(..3).map(str::parse) =>
                {
                    answered(status, &crate::excerpt(&self.target.secrets.scrub(said)), None)
                }
                Some(StreamableHttpError::SessionExpired) => answered(404, "404: it has ended the session", None),
                Some(StreamableHttpError::ResponseBodyTooLarge { .. }) => too_large(),
                Some(StreamableHttpError::Client(why)) if why.is_connect() => {
                    call.mark_unsent();
                    failed("NetworkError", connection::explain(&error))
                }
                Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => failed(
                    "PermissionDenied",
                    "the server refused the credentials in the config's `headers`".to_owned(),
                ),
                _ => failed("NetworkError", connection::explain(&error)),
            },
            ServiceError::ResponseTooLarge { .. } => too_large(),
            other => call.interrupted(failed("ToolError", other.to_string())),
        }
    }
}

impl Provider for Mcp {
    fn namespace(&self) -> &str {
        &self.namespace
    }

    fn methods(&self) -> Vec<Signature> {
        self.methods.values().map(|method| method.signature.clone()).collect()
    }

    fn needs(&self, method: &str) -> Option<Need> {
        Some(Need::new(format!("{}.{method}", self.namespace)))
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        let method = &self.methods[call.method()];
        let mut arguments = values::arguments(call)?;
        arguments.retain(|name, value| !value.is_null() || method.takes_null.contains(name));
        call.mark_unsent();
        let connection = self.connection().await?;
        call.mark_sent();
        let request = CallToolRequestParams::new(method.tool.clone()).with_arguments(arguments);
        let answer =
            async { connection.service.call_tool(request).await.map_err(|why| self.failure(why, call, &connection)) };
        values::result(call.within(TIMEOUT, answer).await?, call)
    }
}
