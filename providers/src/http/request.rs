//! A request, from a call's arguments and through its redirects.

use std::borrow::Cow;
use std::fmt::Display;

use bytes::Bytes;
use indexmap::IndexMap;
use reqwest::Method;
use reqwest::header::LOCATION;
use serde::Deserialize;
use serde_json::value::RawValue;
use url::{Url, form_urlencoded};

use super::headers::Headers;
use crate::{Call, Failure, Secrets, excerpt};

/// In the program's order, each value as its JSON text, so that numbers stay exact.
pub(super) type Fields<'a> = IndexMap<String, &'a RawValue>;

#[derive(Deserialize)]
struct Args<'a> {
    url: String,
    #[serde(borrow)]
    query: Option<Fields<'a>>,
    headers: Option<Fields<'a>>,
    json: Option<&'a RawValue>,
    body: Option<String>,
    form: Option<Fields<'a>>,
}

pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: Headers,
    pub body: Option<Bytes>,
    redirected: bool,
}

impl Request {
    pub fn read(call: &Call) -> Result<Request, Failure> {
        let Args { url, query, headers, json, body, form } = call.args()?;
        let method = call.method().to_ascii_uppercase().parse().expect("each method is named after HTTP's");
        let mut url = Url::parse(&url).ok().filter(is_web).ok_or_else(|| {
            invalid(format_args!("{:?} is not a URL such as https://example.com/path", excerpt(&url)))
        })?;
        let pairs = pairs("query", query.as_ref())?;
        if !pairs.is_empty() {
            url.query_pairs_mut().extend_pairs(pairs);
        }

        let mut headers = Headers::read(headers.unwrap_or_default())?;
        let content = match (json, body, form) {
            (None, None, None) => None,
            (Some(json), None, None) => Some(("application/json", json.get().to_owned())),
            (None, Some(text), None) => Some(("text/plain; charset=utf-8", text)),
            (None, None, Some(form)) => {
                let pairs = self::pairs("form", Some(&form))?;
                let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
                Some(("application/x-www-form-urlencoded", text))
            }
            _ => return Err(invalid("a request has one body: give only one of `json`, `body` and `form`")),
        };
        if let Some((media_type, _)) = content {
            headers.default_to("content-type", media_type);
        } else if matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            headers.default_to("content-length", 0);
        }
        // Both ask about bytes, which would otherwise be those of the compressed body.
        if method == Method::HEAD || headers.has("range") {
            headers.default_to("accept-encoding", "identity");
        }
        if call.request().write {
            headers.default_to("idempotency-key", call.key());
        }
        Ok(Request { method, url, headers, body: content.map(|(_, text)| text.into()), redirected: false })
    }

    /// Becomes the request that `response` asks for, as a browser's would. False if it asks for none.
    pub fn redirect(&mut self, response: &reqwest::Response, secrets: &Secrets) -> Result<bool, Failure> {
        let status = response.status().as_u16();
        let Some(location) = response.headers().get(LOCATION).filter(|_| matches!(status, 301..=303 | 307 | 308))
        else {
            return Ok(false);
        };
        let Some(next) = self.url.join(&String::from_utf8_lossy(location.as_bytes())).ok().filter(is_web) else {
            return Err(self.failure("PermissionDenied", "it redirects to something other than an http or https URL"));
        };
        let is_upgrade = next.scheme() == "https" && next.port().is_none() && self.url.port().is_none();
        if next.origin() != self.url.origin() && !(is_upgrade && next.host() == self.url.host()) {
            if matches!(secrets.scrub(next.as_str()), Cow::Owned(_)) {
                return Err(self.failure("PermissionDenied", "it redirects to another host with a secret in the URL"));
            }
            self.headers.drop_credentials();
        }
        if (status == 303 && self.method != Method::HEAD) || (status <= 302 && self.method == Method::POST) {
            (self.method, self.body) = (Method::GET, None);
            self.headers.drop_those_of_a_write();
        }
        (self.url, self.redirected) = (next, true);
        Ok(true)
    }

    /// It names the request without its query and password, which may be confidential.
    pub fn failure(&self, kind: &str, why: impl Display) -> Failure {
        let (origin, path) = (self.url.origin().ascii_serialization(), self.url.path());
        let how = if self.redirected { ", by redirect" } else { "" };
        Failure::new(kind, format!("{} {origin}{path}{how}: {why}", self.method))
    }
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub(super) fn invalid(why: impl Display) -> Failure {
    Failure::new("InvalidArgument", why.to_string())
}

/// A string's content, or the JSON of a number or bool. Null has none.
pub(super) fn text_of(argument: &str, name: &str, value: &RawValue) -> Result<Option<String>, Failure> {
    match value.get() {
        "null" => Ok(None),
        json if json.starts_with(['{', '[']) => Err(invalid(format_args!(
            "`{argument}.{}` must be a string, number or bool, not {}; a secret can go only in `headers`",
            excerpt(name),
            excerpt(json)
        ))),
        json => Ok(Some(serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()))),
    }
}

/// An array repeats its name.
fn pairs<'f>(argument: &str, fields: Option<&'f Fields>) -> Result<Vec<(&'f str, String)>, Failure> {
    let mut pairs = Vec::new();
    for (name, &value) in fields.into_iter().flatten() {
        let items = if value.get().starts_with('[') { serde_json::from_str(value.get()).ok() } else { None };
        for item in items.unwrap_or_else(|| vec![value]) {
            pairs.extend(text_of(argument, name, item)?.map(|text| (&**name, text)));
        }
    }
    Ok(pairs)
}
