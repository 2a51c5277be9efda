//! How an LLMOL program reaches the world: a [`Provider`] is one namespace of methods that a host offers.
//!
//! A provider only carries calls out. Argument types are checked before it is called, and `retry`, `timeout_ms`,
//! cancellation and panics are handled around it.

#![forbid(unsafe_code)]

mod call;
#[cfg(feature = "child")]
mod child;
#[cfg(feature = "fs")]
pub mod fs;
mod grants;
#[cfg(feature = "guests")]
pub mod guests;
mod hosts;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "llm")]
pub mod llm;
#[cfg(feature = "mcp")]
pub mod mcp;
mod mocks;
mod secrets;
#[cfg(feature = "web")]
pub mod web;

pub use call::{Call, WriteKey};
pub use grants::{BadGrant, Grant, Grants, Need};
pub use hosts::HostPattern;
pub use llmol_vm::methods::Unavailable;
pub use llmol_vm::methods::{BadDeclaration, Effect, Param, Signature};
pub use llmol_vm::{Failure, Json};
pub use mocks::{BadMock, Mocks};
pub use secrets::{SecretGrant, Secrets};

/// A namespace of methods, such as `http`. One provider serves every run of its engine, concurrently.
///
/// ```
/// use llmol_providers::{Call, Effect, Failure, Json, Provider, Signature};
///
/// struct Shop;
///
/// impl Provider for Shop {
///     fn namespace(&self) -> &str {
///         "shop"
///     }
///
///     fn methods(&self) -> Vec<Signature> {
///         let price = Signature::new("shop.price(item: string) -> int", "The price in cents.").unwrap();
///         vec![price.effect(Effect::Read).fails(&["NotSold"])]
///     }
///
///     async fn call(&self, call: &Call) -> Result<Json, Failure> {
///         #[derive(serde::Deserialize)]
///         struct Args {
///             item: String,
///         }
///         match call.args::<Args>()?.item.as_str() {
///             "tea" => call.reply(&250),
///             other => Err(Failure::new("NotSold", format!("we do not sell {other}"))),
///         }
///     }
/// }
/// ```
pub trait Provider: Send + Sync + 'static {
    /// What a program names in `{"op":"use","provider":…}`.
    fn namespace(&self) -> &str;

    /// Asked once, when the provider is registered. Each name starts with the namespace.
    fn methods(&self) -> Vec<Signature>;

    /// The grant without which `method` may not be called. By default there is none: a host that registers its own
    /// provider means it to be used.
    fn needs(&self, _method: &str) -> Option<Need> {
        None
    }

    /// The host or folder to grant for a call whose first argument is `text`, if that shows it. In `text`, `${…}`
    /// stands for a part that is known only when the program runs.
    fn scope(&self, _method: &str, _text: &str) -> Option<String> {
        None
    }

    /// Whether it can work on this machine. Asked when a program that reaches it, and has its grants, is loaded.
    fn ready(&self) -> Result<(), Unavailable> {
        Ok(())
    }

    /// Carries out one call of one of [`Provider::methods`].
    ///
    /// The future is polled inside a tokio runtime, on the thread that runs the program, so blocking work belongs in
    /// `spawn_blocking`. It is dropped when the call times out, when a read is cancelled and when the run is stopped.
    ///
    /// `retry` repeats the kinds `Timeout` and `NetworkError`, and reads `status` and `retry_after_ms` in a failure's
    /// data. A write that failed in some other way, yet may have happened, answers with [`Failure::in_doubt`].
    fn call(&self, call: &Call) -> impl Future<Output = Result<Json, Failure>> + Send;
}

/// The start of a text, on one line, for a message.
fn excerpt(text: &str) -> String {
    const CHARS: usize = 200;
    let mut chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = chars.by_ref().take(CHARS).collect();
    if chars.next().is_some() { start + "…" } else { start }
}
