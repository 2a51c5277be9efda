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
