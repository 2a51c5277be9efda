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
use reqwest::redirect;
use rmcp::ServiceError;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, Transport};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::oneshot;
use tokio::time::timeout;
use url::{Origin, Url};

use super::{Header, McpConfig};
use crate::child::{self, Child, Printed};
use crate::{Secrets, web};

/// Long enough for `npx` or `uvx` to fetch the server first.
const START: Duration = Duration::from_secs(60);

/// How long a server has to end by itself once its input is closed, or to hear that its session is over.
const GOODBYE: Duration = Duration::from_secs(1);
/// And then, once it has been asked to terminate.
const LAST_CHANCE: Duration = Duration::from_secs(2);

const MAX_PAGES: usize = 1000;
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_REDIRECTS: usize = 10;
/// rmcp's own bound is 16, beyond which calls wait although they count as sent.
const MAX_POSTS_AT_ONCE: usize = 256;
const PIPE_BYTES: usize = 64 << 10;

type Service = RunningService<RoleClient, ClientConfig>;
type Opened = Result<(Arc<Service>, Vec<Tool>), String>;

/// How to reach a server.
pub struct Target {
    way: Way,
    pub secrets: Arc<Secrets>,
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
        let preferred_versions = vec![ProtocolVersion::LATEST];
        let greeted = match &self.way {
            Way::Stdio { program, args, env, folder } => {
                let mut spawn = || {
                    let mut command = child::command(program, &self.secrets);
                    command.args(args).envs(env.iter().cloned()).current_dir(folder);
                    let spawned = Child::spawn(command).map_err(|why| format!("it did not start: {why}"))?;
                    Ok::<_, String>(stdio(child.insert(spawned), printed.clone()))
                };
                // Older servers die of `server/discover`, while the newest only refuse `initialize`.
                match greet(spawn()?, ClientLifecycleMode::Initialize).await {
                    Err(refusal) if matches!(*refusal, ClientInitializeError::JsonRpcError(_)) => {
                        greet(spawn()?, ClientLifecycleMode::Discover { preferred_versions }).await.or(Err(refusal))
                    }
                    greeted => greeted,
                }
            }
            Way::Http { url, headers } => {
                let client = web::client_of(url).redirect(within_origin(url.origin())).build();
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.clone())
                    .max_concurrent_requests(MAX_POSTS_AT_ONCE)
                    .max_sse_event_size(MAX_MESSAGE_BYTES)
                    .max_json_response_size(MAX_MESSAGE_BYTES);
                let transport =
                    StreamableHttpClientTransport::with_client(client.map_err(|why| web::explain(&why))?, config);
                let legacy_version = Some(ProtocolVersion::LATEST_WITH_INITIALIZE);
                greet(transport, ClientLifecycleMode::Auto { preferred_versions, legacy_version }).await
            }
        };
        let service = greeted.map_err(|error| why_not_greeted(&error))?;
        let tools = service.list_all_tools_with_max_pages(MAX_PAGES).await;
        Ok((service, tools.map_err(|why| format!("it did not list its tools: {why}"))?.items))
    }
}

/// rmcp passes over a line that it cannot read, and the call that the line answers would wait for good. So each line is
/// made valid Unicode on its way.
fn stdio(child: &mut Child, printed: Arc<Printed>) -> impl Transport<RoleClient> + use<> {
    let ((stdin, stdout, stderr), (mended, mut mender)) = (child.streams(), tokio::io::duplex(PIPE_BYTES));
    tokio::spawn(async move { printed.collect(stderr).await });
    tokio::spawn(async move {
        let mut stdout = BufReader::new(stdout);
        loop {
            let mut line = Vec::new();
            (&mut stdout)
                .take(MAX_MESSAGE_BYTES as u64)
                .read_until(b'\n', &mut line)
                .await
                .ok()
                .filter(|&it| it > 0)?;
            let line = String::from_utf8_lossy(&line);
            if mender.write_all(web::with_whole_characters(&line).as_bytes()).await.is_err() {
                return None::<()>;
            }
        }
    });
    AsyncRwTransport::new_client(mended, stdin).with_max_line_length(MAX_MESSAGE_BYTES)
}

/// Servers on Starlette redirect `/mcp` to `/mcp/`. The headers hold secrets, so no other origin is visited.
fn within_origin(origin: Origin) -> redirect::Policy {
    redirect::Policy::custom(move |to| {
        let keeps_request = matches!(to.status().as_u16(), 307 | 308) && to.url().origin() == origin;
        if keeps_request && to.previous().len() <= MAX_REDIRECTS { to.follow() } else { to.stop() }
    })
}

async fn greet(
    transport: impl Transport<RoleClient> + 'static,
    lifecycle: ClientLifecycleMode,
) -> Result<Service, Box<ClientInitializeError>> {
    let mut client =
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("llmol", env!("CARGO_PKG_VERSION")));
    if matches!(lifecycle, ClientLifecycleMode::Initialize) {
        client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    }
    client.serve_with_lifecycle(transport, lifecycle).await.map_err(Box::new)
}

fn why_not_greeted(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => explain(error),
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => why_not_greeted(fallback),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".to_owned(),
        other => other.to_string(),
    }
}

/// The error without the Rust types that rmcp names in it.
pub fn explain(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref() {
        Some(StreamableHttpError::<reqwest::Error>::Client(why)) => web::explain(why),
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
    if let (Err(_), Some(child)) = (timeout(GOODBYE, goodbye).await, &mut child) {
        child.ask_to_end();
        let _ = timeout(LAST_CHANCE, child.process.wait()).await;
    }
}
