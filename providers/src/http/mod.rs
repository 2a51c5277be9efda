//! `http`: requests to the granted hosts.

mod addresses;
mod departure;
mod guard;
mod headers;
mod request;
mod response;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use crate::{Call, Effect, Failure, Grants, HostPattern, Json, Need, Provider, Secrets, Signature, web};
use departure::Departure;
use guard::{Guard, Refusal};
use request::Request;

const MAX_RESPONSE_BYTES: usize = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 10;

/// Further calls wait for their turn, so that a wide `flow.map` does not run out of file descriptors.
const MAX_AT_ONCE: usize = 256;

/// The content codings that IANA lists.
const COMPRESSIONS: [&str; 9] = ["gzip", "deflate", "br", "zstd", "compress", "dcb", "dcz", "exi", "aes128gcm"];

const PARAMS: &str = "(url: string, query?: object, headers?: object, json?: any, body?: string, form?: object)";
const RESPONSE: &str = "{status: int, headers: map<string>, body: any, links: map<string>}";

const HINT: &str = "Outside 2xx, HttpError with this as Data. JSON bodies are parsed; links is by relation. \
    A header may be {secret: ENV_NAME, prefix}.";

pub struct Http {
    guard: Guard,
    secrets: Arc<Secrets>,
    max_response_bytes: usize,
    timeout: Duration,
    slots: Semaphore,
}

impl Http {
    /// `timeout` bounds a call that has no `timeout_ms`. The size of a response is counted after decompression.
    pub fn new(
        grants: Arc<Grants>,
        secrets: Arc<Secrets>,
        max_response_bytes: Option<usize>,
        timeout: Option<Duration>,
    ) -> Http {
        Http {
            guard: Guard::new(grants),
            secrets,
            max_response_bytes: max_response_bytes.unwrap_or(MAX_RESPONSE_BYTES),
            timeout: timeout.unwrap_or(TIMEOUT),
            slots: Semaphore::new(MAX_AT_ONCE),
        }
    }

    /// Sends the request, and those that its redirects ask for.
    async fn exchange(&self, call: &Call) -> Result<Json, Failure> {
        let mut request = Request::read(call)?;
        let mut departure = Departure::new(call);
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&request, &mut departure).await.map_err(|failure| departure.doubt(failure))?;
            if !request.redirect(&response, &self.secrets).map_err(|failure| departure.doubt(failure))? {
                return self.conclude(call, &request, response).await.map_err(|failure| departure.doubt(failure));
            }
        }
        Err(departure.doubt(request.failure("TooManyRedirects", format_args!("there were over {MAX_REDIRECTS}"))))
    }

    async fn send(&self, request: &Request, departure: &mut Departure<'_>) -> Result<reqwest::Response, Failure> {
        let client = self.guard.client_for(request)?;
        let mut outgoing = client.request(request.method.clone(), request.url.clone());
        outgoing = outgoing.headers(request.headers.reveal(&self.secrets, &request.url)?);
        if let Some(body) = departure.watch(&request.method, request.body.clone()) {
            outgoing = outgoing.body(body);
        }
        let response = web::send(outgoing).await.map_err(|error| network_failure(request, &error))?;
        departure.answered(response.status());
        Ok(response)
    }

    async fn conclude(&self, call: &Call, request: &Request, mut response: reqwest::Response) -> Result<Json, Failure> {
        let status = response.status();
        let body = match self.read_body(request, &mut response).await {
            Ok(body) => body,
            // The status of a refusal says more than the fate of its body.
            Err(_) if !status.is_success() => Vec::new(),
            Err(failure) => return Err(failure),
        };
        let text = response::decode(response.headers(), &body);
        let value = call.reply(&response::Response::new(&response, &text))?;
        if status.is_success() {
            return Ok(value);
        }
        let said = crate::excerpt(&self.secrets.scrub(&text));
        let why = format_args!("the answer is {status}{}{said}", if said.is_empty() { "" } else { ": " });
        Err(request.failure("HttpError", why).with_data(value))
    }

    async fn read_body(&self, request: &Request, response: &mut reqwest::Response) -> Result<Vec<u8>, Failure> {
        let max = self.max_response_bytes;
        let body =
            web::body(response, max).await.map_err(|error| network_failure(request, &error))?.ok_or_else(|| {
                let why = format!("the response has over {max} bytes; ask for less, or raise [http] max-response-size");
                request.failure("TooLarge", why)
            })?;
        // Servers also put `none` or a charset in this header.
        let is_compression = |name: &&str| COMPRESSIONS.iter().any(|known| name.to_ascii_lowercase().contains(known));
        match response.headers().get("content-encoding").and_then(|name| name.to_str().ok()).filter(is_compression) {
            Some(name) if !body.is_empty() => {
                Err(request.failure("ParseError", format_args!("the body is in {name:?}, not gzip or deflate")))
            }
            _ => Ok(body),
        }
    }
}

impl Provider for Http {
    fn namespace(&self) -> &str {
        "http"
    }

    fn methods(&self) -> Vec<Signature> {
        let declare = |method: &str| {
            Signature::new(&format!("http.{method}{PARAMS} -> {RESPONSE}"), HINT)
                .expect("the declaration is well formed")
                .effect(if matches!(method, "get" | "head") { Effect::Read } else { Effect::Write })
                .fails(&["HttpError", "NetworkError", "TooLarge", "TooManyRedirects"])
        };
        ["get", "head", "post", "put", "patch", "delete"].map(declare).into()
    }

    fn needs(&self, _: &str) -> Option<Need> {
        Some(Need::new("http").scope("HOST").note("`--allow http` alone grants every public address."))
    }

    fn scope(&self, _: &str, url: &str) -> Option<String> {
        let (_, rest) = url.split_once("://")?;
        let is_known = !rest.split(['/', '?', '#']).next()?.contains('$');
        url.parse().ok().filter(|_| is_known).as_ref().map(HostPattern::spell)
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        call.mark_unsent();
        let _slot = self.slots.acquire().await;
        call.within(self.timeout, self.exchange(call)).await
    }
}

/// reqwest says only that a request failed. The reason is its deepest cause.
fn network_failure(request: &Request, error: &reqwest::Error) -> Failure {
    let cause = web::root_cause(error);
    match cause.downcast_ref() {
        Some(Refusal(why)) => request.failure("PermissionDenied", why),
        None if error.is_builder() => request.failure("InvalidArgument", cause),
        None if error.is_connect() => {
            request.failure("NetworkError", format_args!("cannot connect: {}", web::explain(error)))
        }
        None => request.failure("NetworkError", format_args!("no complete answer came: {cause}")),
    }
}
