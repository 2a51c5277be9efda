//! Streamable HTTP, behind a bearer token and checks of `Host` and `Origin`.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use super::arguments::Arguments;
use super::handler::Handler;
use super::{MAX_MESSAGE_BYTES, ServerArgs};
use crate::console::Console;
use crate::problem::Fault;

const PATH: &str = "/mcp";
pub const TOKEN: &str = "LLMOL_SERVE_TOKEN";
/// After a connection could not be accepted, as for want of descriptors.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on. Any but a loopback one needs a token
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// 0 takes a free one
    #[arg(long, default_value_t = 7707)]
    port: u16,
    /// What each request must send as `Authorization: Bearer TOKEN`. LLMOL_SERVE_TOKEN keeps it out of `ps`
    #[arg(long)]
    token: Option<String>,
    /// A name by which clients reach the server, besides its address and localhost
    #[arg(long, value_name = "HOST[:PORT]")]
    allowed_host: Vec<String>,
    /// A web page that may call it, such as https://app.example.com
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    allowed_origin: Vec<String>,
    #[command(flatten)]
    pub(super) server: ServerArgs,
}

/// With its port, since rmcp takes an origin without one to mean every port.
fn origin(text: &str) -> Result<String, &'static str> {
    const FORM: &str = "write an origin such as https://app.example.com or http://localhost:3000";
    let (scheme, host) = text.trim_end_matches('/').split_once("://").filter(|it| !it.1.contains('/')).ok_or(FORM)?;
    let has_port = host.contains(':') && !host.ends_with(']');
    let port = match scheme {
        "https" if !has_port => ":443",
        "http" if !has_port => ":80",
        _ => "",
    };
    Ok(format!("{scheme}://{host}{port}"))
}

struct Gate {
    token: Option<String>,
    service: StreamableHttpService<Handler, LocalSessionManager>,
}

pub async fn serve(handler: Handler, args: &ServeArgs, console: &mut Console) -> Result<(), Fault> {
    let token = args.token.clone().or_else(|| std::env::var(TOKEN).ok());
    if token.as_ref().map_or(!args.host.is_loopback(), |token| token.trim().is_empty()) {
        let message = format!("Without a token, anyone who can reach {} could use the server.", args.host);
        return Err(Fault::usage(message, format!("Give --token, or set {TOKEN}, to a long random text.")));
    }
    let wanted = SocketAddr::new(args.host, args.port);
    let bound = TcpListener::bind(wanted).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (address, listener) = bound.map_err(|why| {
        Fault::usage(format!("Cannot listen on {wanted}: {why}."), "Choose another --port or --host.")
    })?;

    let hosts = ["localhost", "127.0.0.1", "::1", &args.host.to_string()].map(str::to_owned);
    let origins = [format!("http://localhost:{}", address.port()), format!("http://{address}")];
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(hosts.iter().chain(&args.allowed_host))
        .with_allowed_origins(origins.iter().chain(&args.allowed_origin))
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
    let gate = Arc::new(Gate {
        token,
        service: StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config),
    });

    let url = format!("http://{address}{PATH}");
    console.say(&json!({ "event": "listening", "url": url }), || format!("Listening on {url}"));
    console.flush();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        // An answer is several small writes, which would otherwise wait for each other's acknowledgement.
        let _ = stream.set_nodelay(true);
        let gate = gate.clone();
        let service = service_fn(move |request| gate.clone().answer(request));
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}

impl Gate {
    async fn answer(
        self: Arc<Gate>,
        request: Request<Incoming>,
    ) -> Result<Response<BoxBody<Bytes, Infallible>>, Infallible> {
        let (mut head, body) = request.into_parts();
        let credentials = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let given =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |it| it.1.trim());
        if self.token.as_ref().is_some_and(|token| !bool::from(token.trim().as_bytes().ct_eq(given.as_bytes()))) {
            let mut refusal =
                refusal(StatusCode::UNAUTHORIZED, "Send the server's token as `Authorization: Bearer TOKEN`.");
            refusal.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return Ok(refusal);
        } else if head.uri.path().trim_end_matches('/') != PATH {
            return Ok(refusal(StatusCode::NOT_FOUND, &format!("MCP is served at {PATH}.")));
        }
        let Ok(body) = Limited::new(body, MAX_MESSAGE_BYTES).collect().await.map(|body| body.to_bytes()) else {
            let why = format!("The body is incomplete, or longer than {} MiB.", MAX_MESSAGE_BYTES >> 20);
            return Ok(refusal(StatusCode::PAYLOAD_TOO_LARGE, &why));
        };
        head.extensions.insert(Arguments::in_message(&body));
        Ok(self.service.handle(Request::from_parts(head, Full::new(body))).await)
    }
}

fn refusal(status: StatusCode, why: &str) -> Response<BoxBody<Bytes, Infallible>> {
    let response = Response::builder().status(status).header(CONTENT_TYPE, "text/plain; charset=utf-8");
    response.body(Full::from(format!("{why}\n")).boxed()).expect("its parts are well formed")
}
