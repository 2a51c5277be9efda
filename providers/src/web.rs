//! What every provider that speaks HTTP starts from.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, redirect, retry};
use url::Url;

/// Node, Apache and uvicorn close an idle connection after five seconds, and a request that crosses that is lost.
const KEEP_IDLE: Duration = Duration::from_secs(4);
const MAX_RESPONSE_HEADERS: usize = 256;

/// A client that sends each request once, and follows no redirect.
///
/// Reading the system's certificates takes milliseconds, so a client that needs no `tls` goes without.
pub fn client(tls: bool) -> ClientBuilder {
    // This fails only if the process has chosen its cryptography already, which then serves as well.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("llmol/", env!("CARGO_PKG_VERSION")))
        .pool_idle_timeout(KEEP_IDLE)
        .http1_max_headers(MAX_RESPONSE_HEADERS)
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .redirect(redirect::Policy::none())
        .retry(retry::never());
    if tls { builder } else { builder.tls_certs_only([]) }
}

/// For a URL that the host has set. `HTTPS_PROXY` applies, since a tunnel shows the proxy neither keys nor content.
pub fn client_of(url: &Url) -> ClientBuilder {
    if url.scheme() == "https" { client(true) } else { client(false).no_proxy() }
}

/// Between two runs nobody reads the pool's sockets. A turn of the runtime shows it which of them have been closed.
pub async fn send(request: RequestBuilder) -> reqwest::Result<Response> {
    tokio::task::yield_now().await;
    request.send().await
}

/// Whether a write that got this error may have happened all the same. A 5xx without a meaning of its own counts as 500
/// (RFC 9110, section 15), which covers the timeouts that proxies report, such as 524.
pub fn leaves_doubt(status: u16) -> bool {
    status >= 500 && !matches!(status, 501 | 503 | 505..=508 | 510 | 511)
}

/// JSON in which half a surrogate pair is U+FFFD. JavaScript writes one wherever it has cut a text inside an emoji.
pub fn with_whole_characters(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud[89a-f][0-9a-f]{2}";
        Regex::new(pattern).expect("the pattern is valid")
    });
    const MASK: &str = r"\ufffd";
    if !json.contains(r"\ud") && !json.contains(r"\uD") {
        return json.into();
    }
    ESCAPE.replace_all(json, |found: &Captures| if found[0].len() == MASK.len() { MASK } else { &found[0] }.to_owned())
}

/// The body, unless it is longer than `limit` bytes once it is decompressed.
pub async fn body(response: &mut Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after_ms(header: &str) -> Option<u64> {
    let seconds = header.trim().parse().ok().or_else(|| {
        let due = httpdate::parse_http_date(header).ok()?;
        Some(due.duration_since(std::time::SystemTime::now()).unwrap_or_default().as_secs_f64())
    });
    seconds.map(|seconds| (seconds * 1000.0).ceil() as u64)
}

/// The innermost error, which names what happened. The outer ones name the library's layers, and the URL.
pub fn root_cause<'e>(error: &'e (dyn std::error::Error + 'static)) -> &'e (dyn std::error::Error + 'static) {
    error.source().map_or(error, root_cause)
}

/// The root cause, with the way out if that is a certificate.
pub fn explain(error: &reqwest::Error) -> String {
    match root_cause(error).to_string() {
        why if why.contains("UnknownIssuer") => format!("{why}; name its authority's certificate in SSL_CERT_FILE"),
        why => why,
    }
}
