//! The headers of a request. A secret stays a name until the moment of sending.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use url::Url;

use super::request::{Fields, invalid, text_of};
use crate::{Failure, HostPattern, Secrets, excerpt};

/// With these a program could reach another site behind a granted address, or hide a second request in a body.
const RESERVED: [&str; 4] = ["host", "content-length", "transfer-encoding", "upgrade"];

const MAX_HEADERS: usize = 1000;

pub(super) struct Headers {
    plain: HeaderMap,
    secret: Vec<(HeaderName, SecretValue)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SecretValue {
    secret: String,
    #[serde(default)]
    prefix: String,
}

impl Headers {
    pub fn read(fields: Fields) -> Result<Headers, Failure> {
        if fields.len() > MAX_HEADERS {
            return Err(invalid(format_args!("a request may have {MAX_HEADERS} headers at most")));
        }
        let mut headers = Headers { plain: HeaderMap::new(), secret: Vec::new() };
        for (written, value) in fields {
            let name = HeaderName::try_from(&written)
                .map_err(|_| invalid(format_args!("{:?} is not the name of a header", excerpt(&written))))?;
            if RESERVED.contains(&name.as_str()) {
                return Err(invalid(format_args!("the header `{name}` follows from the URL and body; leave it out")));
            } else if value.get().starts_with('{') {
                let secret = serde_json::from_str(value.get()).map_err(|_| {
                    invalid(format_args!(r#"the header `{name}` must be text or {{"secret":"ENV_NAME","prefix":"…"}}"#))
                })?;
                headers.secret.push((name, secret));
            } else if let Some(text) = text_of("headers", &written, value)? {
                headers.plain.append(&name, header_value(&name, text)?);
            }
        }
        Ok(headers)
    }

    pub fn has(&self, name: &str) -> bool {
        self.plain.contains_key(name)
    }

    /// Sets a header unless the program has.
    pub fn default_to(&mut self, name: &'static str, value: impl ToString) {
        self.plain.entry(name).or_insert_with(|| value.to_string().try_into().expect("the value is plain ASCII"));
    }

    pub fn drop_credentials(&mut self) {
        self.secret.clear();
        self.remove(&["authorization", "proxy-authorization", "cookie"]);
    }

    pub fn drop_those_of_a_write(&mut self) {
        self.remove(&["content-type", "content-length", "content-encoding", "idempotency-key"]);
    }

    fn remove(&mut self, names: &[&str]) {
        names.iter().for_each(|&name| drop(self.plain.remove(name)));
    }

    /// All of them, for a request to `url`.
    pub fn reveal(&self, secrets: &Secrets, url: &Url) -> Result<HeaderMap, Failure> {
        let mut headers = self.plain.clone();
        for (name, SecretValue { secret, prefix }) in &self.secret {
            let Some(revealed) = secrets.reveal(secret, url) else {
                let (secret, host) = (excerpt(secret), HostPattern::spell(url));
                let in_clear = if url.scheme() == "http" && url.port().is_none() { ":80, or an https URL" } else { "" };
                let message = format!(
                    "the secret {secret} is not granted for {host}; it needs --secret {secret}@{host}{in_clear}"
                );
                return Err(Failure::new("PermissionDenied", message));
            };
            let mut value = header_value(name, format!("{prefix}{revealed}"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

fn header_value(name: &HeaderName, text: String) -> Result<HeaderValue, Failure> {
    text.try_into().map_err(|_| invalid(format_args!("the header `{name}` holds a line break or control character")))
}
