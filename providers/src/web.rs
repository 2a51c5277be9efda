//! What every provider that speaks HTTP starts from.

use reqwest::{Client, ClientBuilder, redirect, retry};

/// A client that sends each request once, and only to the place that it names: no proxy, redirect or retry.
///
/// Reading the system's certificates takes milliseconds, so a client that needs no `tls` goes without.
pub fn client(tls: bool) -> ClientBuilder {
    // This fails only if the process has chosen its cryptography already, which then serves as well.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("llmol/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(redirect::Policy::none())
        .retry(retry::never());
    if tls { builder } else { builder.tls_certs_only([]) }
}

/// The body, unless it is longer than `limit` bytes once it is decompressed.
pub async fn body(response: &mut reqwest::Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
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
