//! A session with one server.
//!
//! Tools are listed while a program is checked, where there may or may not be a runtime, and called from any number of
//! runs. So a session has a thread and a runtime of its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{env, io};

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::ServiceError;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, Transport};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use tokio::sync::oneshot;
use tokio::time::timeout;
use url::Url;

use super::{Header, McpConfig};
use crate::child::{self, Child, Printed};
use crate::{Secrets, web};

/// Long enough for `npx` or `uvx` to fetch the server first.
const START: Duration = Duration::from_secs(60);

/// How long a server has to end by itself once its input is closed, or to hear that its session is over.
const GOODBYE: Duration = Duration::from_millis(500);

const MAX_PAGES: usize = 1000;
const MAX_MESSAGE_BYTES: usize = 64 << 20;

type Service = RunningService<RoleClient, ClientConfig>;
type Opened = Result<(Arc<Service>, Vec<Tool>), String>;

/// How to reach a server.
pub struct Target {
    way: Way,
    secrets: Arc<Secrets>,
}

enum Way {
    Stdio { program: PathBuf, args: Vec<String>, env: Vec<(String, String)>, folder: PathBuf },
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue> },
}

/// The fields are dropped in this order: the session is told to end, and then its thread is awaited.
pub struct Connection {
    pub service: Arc<Service>,
    /// A call hears that the server has gone a moment before the session says so.
    has_broken: AtomicBool,
    printed: Arc<Printed>,
    _stop: oneshot::Sender<()>,
    _thread: Joined,
}

struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

impl Target {
    pub fn new(config: &McpConfig, folder: &Path, secrets: Arc<Secrets>) -> Result<Target, String> {
        let secret = |name: &String| env::var(name).map_err(|_| format!("the environment variable {name} is not set"));
        let has_options_of_command = !(config.args.is_empty() && config.env.is_empty() && config.secret_env.is_empty());
        let way = match (&config.command, &config.url) {
            (Some(command), None) if config.headers.is_empty() => {
                let program = child::find(command, folder).and_then(|program| std::path::absolute(program).ok());
                let own_secrets = config.secret_env.iter().map(|name| Ok((name.clone(), secret(name)?)));
                Way::Stdio {
                    program: program.ok_or_else(|| format!("the command `{}` was not found", command.display()))?,
                    args: config.args.clone(),
                    env: config.env.clone().into_iter().map(Ok).chain(own_secrets).collect::<Result<_, String>>()?,
                    folder: Path::new(".").join(folder),
                }
            }
            (None, Some(url)) if !has_options_of_command => {
                let header = |(name, header): (&String, &Header)| {
                    let value = match header {
                        Header::Text(text) => text.clone(),
                        Header::Secret { secret: name, prefix } => format!("{prefix}{}", secret(name)?.trim()),
                    };
                    name.parse().ok().zip(value.parse().ok()).ok_or_else(|| format!("the header `{name}` is not valid"))
                };
                let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
                let headers = config.headers.iter().map(header).collect::<Result<_, _>>()?;
                Way::Http { url: url.ok_or("its `url` is no http or https URL")?, headers }
            }
            _ => {
                return Err(
                    "it needs either `command`, with any `args`, `env` and `secret-env`, or `url`, with any `headers`"
                        .into(),
                );
            }
        };
        Ok(Target { way, secrets })
    }

    /// `child` is filled as soon as there is one, so that it outlasts a session that fails to start.
    async fn start(&self, child: &mut Option<Child>, printed: Arc<Printed>) -> Result<(Service, Vec<Tool>), String> {
        let service = match &self.way {
            Way::Stdio { program, args, env, folder } => {
                let mut command = child::command(program, &self.secrets);
                command.args(args).envs(env.iter().cloned()).current_dir(folder);
                let spawned = Child::spawn(command).map_err(|why| format!("it did not start: {why}"))?;
                let (stdin, stdout, stderr) = child.insert(spawned).streams();
                tokio::spawn(async move { printed.collect(stderr).await });
                greet(AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES)).await?
            }
            Way::Http { url, headers } => {
                let client =
                    web::client(url.scheme() == "https").build().map_err(|why| web::root_cause(&why).to_string())?;
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.clone())
                    .max_sse_event_size(MAX_MESSAGE_BYTES)
                    .max_json_response_size(MAX_MESSAGE_BYTES);
                greet(StreamableHttpClientTransport::with_client(client, config)).await?
            }
        };
        let tools = service.list_all_tools_with_max_pages(MAX_PAGES).await;
        Ok((service, tools.map_err(|why| format!("it did not list its tools: {why}"))?.items))
    }
}

async fn greet(transport: impl Transport<RoleClient> + 'static) -> Result<Service, String> {
    let client =
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("llmol", env!("CARGO_PKG_VERSION")));
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    client.serve_with_lifecycle(transport, lifecycle).await.map_err(|error| match error {
        ClientInitializeError::TransportError { error, .. } => explain(&error),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".to_owned(),
        other => other.to_string(),
    })
}

/// The error without the Rust types that rmcp names in it.
pub fn explain(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref() {
        Some(StreamableHttpError::<reqwest::Error>::Client(why)) => web::root_cause(why).to_string(),
        _ if error.error.is::<io::Error>() => "it closed the connection".to_owned(),
        _ => error.error.to_string(),
    }
}

impl Connection {
    /// Blocks until the server has listed its tools.
    pub fn open(target: &Arc<Target>) -> Result<(Connection, Vec<Tool>), String> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|why| why.to_string())?;
        let ((opened, opening), (stop, stopped)) = (mpsc::channel(), oneshot::channel());
        let printed = Arc::<Printed>::default();
        let session = session(target.clone(), printed.clone(), opened, stopped);
        let thread = thread::Builder::new().name("mcp".to_owned()).spawn(move || {
            runtime.block_on(session);
            runtime.shutdown_background();
        });
        let thread = Joined(Some(thread.map_err(|why| why.to_string())?));
        match opening.recv().map_err(|_| "its session broke off".to_owned()).flatten() {
            Ok((service, tools)) => {
                let has_broken = AtomicBool::new(false);
                Ok((Connection { service, has_broken, printed, _stop: stop, _thread: thread }, tools))
            }
            Err(why) => {
                drop(thread);
                Err(why + &last_words(&printed, target))
            }
        }
    }

    pub fn note(&self, error: &ServiceError) {
        let has_broken = match error {
            ServiceError::TransportSend(error) => error.error.is::<io::Error>(),
            other => matches!(other, ServiceError::TransportClosed),
        };
        self.has_broken.fetch_or(has_broken, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.has_broken.load(Ordering::Relaxed) || self.service.is_transport_closed()
    }

    pub fn last_words(&self, target: &Target) -> String {
        last_words(&self.printed, target)
    }
}

fn last_words(printed: &Printed, target: &Target) -> String {
    let lines = printed.last_lines(&target.secrets);
    if lines.is_empty() { lines } else { format!("; it printed: {lines}") }
}

async fn session(
    target: Arc<Target>,
    printed: Arc<Printed>,
    opened: mpsc::Sender<Opened>,
    stopped: oneshot::Receiver<()>,
) {
    let mut child = None;
    let started = timeout(START, target.start(&mut child, printed)).await;
    let service = match started.map_err(|_| format!("it gave no answer within {} s", START.as_secs())).flatten() {
        Ok((service, tools)) => {
            let service = Arc::new(service);
            let _ = opened.send(Ok((service.clone(), tools)));
            let _ = stopped.await;
            Arc::into_inner(service)
        }
        Err(why) => {
            let _ = opened.send(Err(why));
            None
        }
    };
    let goodbye = async {
        if let Some(service) = service {
            let _ = service.cancel().await;
        }
        if let Some(child) = &mut child {
            let _ = child.process.wait().await;
            // Lets the rest of its printing be collected.
            tokio::task::yield_now().await;
        }
    };
    let _ = timeout(GOODBYE, goodbye).await;
}
