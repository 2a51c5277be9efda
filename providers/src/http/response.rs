//! A response, as a program sees it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use indexmap::IndexMap;
use mime::Mime;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use serde::Serialize;
use url::Url;

use crate::{Json, web};

#[derive(Serialize)]
pub(super) struct Response<'r> {
    status: u16,
    headers: IndexMap<&'r str, Cow<'r, str>>,
    body: Body<'r>,
    links: IndexMap<String, String>,
    /// What `retry` waits for, in the data of a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_ms: Option<u64>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body<'r> {
    Json(Json),
    Text(&'r str),
}

impl<'r> Response<'r> {
    pub fn new(response: &'r reqwest::Response, text: &'r str) -> Response<'r> {
        let mut headers = IndexMap::<_, Cow<str>>::with_capacity(response.headers().keys_len());
        for (name, value) in response.headers() {
            let value = String::from_utf8_lossy(value.as_bytes());
            headers.entry(name.as_str()).and_modify(|all| all.to_mut().extend([", ", &value])).or_insert(value);
        }
        let retry_after = response.headers().get(RETRY_AFTER).filter(|_| !response.status().is_success());
        Response {
            status: response.status().as_u16(),
            links: headers.get("link").map(|header| links(header, response.url())).unwrap_or_default(),
            headers,
            body: parsed(response.headers(), text).map_or(Body::Text(text), Body::Json),
            retry_after_ms: retry_after.and_then(|when| web::retry_after_ms(when.to_str().ok()?)),
        }
    }
}

fn media_type(headers: &HeaderMap) -> Option<Mime> {
    headers.get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()
}

/// By its byte-order mark, else its charset, else as UTF-8. Bytes that are no text become U+FFFD, as in a browser.
pub(super) fn decode<'b>(headers: &HeaderMap, body: &'b [u8]) -> Cow<'b, str> {
    let named =
        media_type(headers).and_then(|it| Encoding::for_label(it.get_param(mime::CHARSET)?.as_str().as_bytes()));
    named.unwrap_or(UTF_8).decode(body).0
}

/// Servers often give JSON another type, so an object or array counts under any. Lines of JSON are text, even one.
fn parsed(headers: &HeaderMap, text: &str) -> Option<Json> {
    let is_json = match media_type(headers) {
        Some(it) if it.subtype() == mime::JSON || it.suffix() == Some(mime::JSON) => true,
        Some(it) if it.subtype().as_str().contains("json") => false,
        _ => text.trim_start().starts_with(['{', '[']),
    };
    is_json.then(|| Json::parse(&web::with_whole_characters(text)).ok()).flatten()
}

/// The absolute URL of each relation in a `Link` header (RFC 8288). The first of a relation counts. A link with an
/// `anchor` belongs to another resource.
fn links(mut header: &str, base: &Url) -> IndexMap<String, String> {
    let mut links = IndexMap::new();
    while let Some((target, rest)) = header.split_once('<').and_then(|(_, rest)| rest.split_once('>')) {
        let params = split_unquoted(rest, ',').next().unwrap_or_default();
        header = &rest[params.len()..];
        let param = |wanted: &str| {
            let mut params = split_unquoted(params, ';').filter_map(|param| param.split_once('='));
            params.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).map(|it| it.1.trim().trim_matches('"'))
        };
        if let Some(relations) = param("rel")
            && param("anchor").is_none_or(|anchor| base.join(anchor).is_ok_and(|anchor| anchor == *base))
            && let Ok(url) = base.join(target)
        {
            for relation in relations.split_whitespace().take(MAX_RELATIONS) {
                links.entry(relation.to_ascii_lowercase()).or_insert_with(|| url.to_string());
            }
        }
    }
    links
}

/// Of one link. Each repeats its URL, so without a bound a header could grow with its square.
const MAX_RELATIONS: usize = 16;

fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(move |c| {
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        c == separator && !quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_read_by_relation() {
        let header = r#"</o>; rel=next; anchor="/other", </a?ids=1,2;x>; title="<b>, \"c\"; rel=up"; REL="Next last", <https://b.com/>;rel=prev;anchor="", <z>; rel=next, <y>"#;
        let links = links(header, &"https://a.com/x/y".parse().unwrap());
        let wanted =
            r#"{"next":"https://a.com/a?ids=1,2;x","last":"https://a.com/a?ids=1,2;x","prev":"https://b.com/"}"#;
        assert_eq!(serde_json::to_string(&links).unwrap(), wanted);
    }
}
