//! Values from the environment that a program may send, but never see.

mod spellings;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::{LazyLock, OnceLock};

use llmol_vm::{Failure, Json};
use regex::{Captures, Regex};
use serde::Deserialize;
use url::Url;

use crate::BadGrant;
use crate::hosts::HostPattern;

/// What stands where a secret stood.
const MASK: &str = "[secret]";

/// Masking a value shorter than this would garble most answers, so granting one grants nothing.
const SHORTEST: usize = 5;

/// One shorter than this may well be in a file by chance.
const SHORTEST_UNMISTAKABLE: usize = 8;

/// Finds each string and number in JSON text.
pub(crate) static SCALAR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[-0-9][-+.eE0-9]*"#).expect("the pattern is valid"));

/// One value of `--secret`: `ENV_NAME@HOST`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct SecretGrant {
    pub name: String,
    pub host: HostPattern,
}

/// The secrets of a host. It prints only their names.
#[derive(Default)]
pub struct Secrets {
    entries: Vec<Entry>,
    finder: OnceLock<Option<Regex>>,
}

struct Entry {
    name: String,
    value: Option<String>,
    /// Where a program may send it.
    host: Option<HostPattern>,
}

impl Secrets {
    /// Lets programs send `value` to one more host. `None` is a variable that is not set.
    pub fn grant(&mut self, SecretGrant { name, host }: SecretGrant, value: Option<String>) {
        self.add(Entry { name, value, host: Some(host) });
    }

    /// Scrubs and withholds a value that is a provider's own, such as an API key. No program can send it.
    pub fn conceal(&mut self, name: impl Into<String>, value: Option<String>) {
        self.add(Entry { name: name.into(), value, host: None });
    }

    fn add(&mut self, entry: Entry) {
        let shortest = if entry.host.is_some() { SHORTEST } else { 1 };
        // A value that was read from a file often ends in a line break, which no header can hold.
        let value = entry.value.map(|value| value.trim().to_owned()).filter(|value| value.len() >= shortest);
        self.entries.push(Entry { value, ..entry });
        self.finder.take();
    }

    /// The environment variables that a child process must not inherit.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.name)
    }

    /// The granted secrets that have no value.
    pub fn unset(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|entry| entry.host.is_some() && entry.value.is_none()).map(|entry| &*entry.name)
    }

    /// The value, if it is granted for the host of `url`.
    pub fn reveal(&self, name: &str, url: &Url) -> Option<&str> {
        let fits = |entry: &&Entry| {
            entry.name == name && entry.host.as_ref().is_some_and(|host| host.may_hear_secrets_at(url))
        };
        self.entries.iter().find(fits)?.value.as_deref()
    }

    /// Masks each secret, also where it is escaped or encoded. Scrub text before cutting it short.
    pub fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.finder().map_or(text.into(), |finder| finder.replace_all(text, MASK))
    }

    /// The name of a secret that `text` may hold by chance, where masking it would change ordinary data.
    pub fn mistakable_in(&self, text: &str) -> Option<&str> {
        let is_held = |entry: &&Entry| {
            let short = entry.value.as_deref().filter(|value| value.len() < SHORTEST_UNMISTAKABLE);
            short.is_some_and(|value| {
                text.as_bytes().windows(value.len()).any(|it| it.eq_ignore_ascii_case(value.as_bytes()))
            })
        };
        self.entries.iter().find(is_held).map(|entry| &*entry.name)
    }

    /// Scrubs keys, strings and numbers one by one, so that what comes out is still JSON.
    pub fn scrub_json(&self, json: Json) -> Json {
        let Some(finder) = self.finder().filter(|finder| finder.is_match(json.text())) else { return json };
        let scrubbed = SCALAR.replace_all(json.text(), |found: &Captures| match &found[0] {
            scalar if !finder.is_match(scalar) => scalar.to_owned(),
            scalar => {
                let content = serde_json::from_str::<String>(scalar).unwrap_or_else(|_| scalar.to_owned());
                serde_json::Value::from(self.scrub(&content)).to_string()
            }
        });
        Json::parse(&scrubbed).expect("scalars were replaced by strings")
    }

    /// The host does this to the answer of every provider, before a program or a job sees it.
    pub fn scrub_reply(&self, reply: Result<Json, Failure>) -> Result<Json, Failure> {
        reply.map(|value| self.scrub_json(value)).map_err(|Failure { kind, message, data }| Failure {
            kind,
            message: self.scrub(&message).into_owned(),
            data: self.scrub_json(data),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn finder(&self) -> Option<&Regex> {
        let values = || self.entries.iter().filter_map(|entry| entry.value.as_deref()).collect();
        self.finder.get_or_init(|| spellings::finder(values())).as_ref()
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

impl FromStr for SecretGrant {
    type Err = BadGrant;

    fn from_str(text: &str) -> Result<SecretGrant, BadGrant> {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let Some((name, host)) = text.split_once('@').filter(|(name, _)| is_name(name)) else {
            let why = "write the name of an environment variable and a host, as in API_TOKEN@api.example.com";
            return Err(BadGrant(why.to_owned()));
        };
        Ok(SecretGrant { name: name.to_owned(), host: host.parse()? })
    }
}

impl TryFrom<String> for SecretGrant {
    type Error = BadGrant;

    fn try_from(text: String) -> Result<SecretGrant, BadGrant> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(values: &[&str]) -> Secrets {
        let mut secrets = Secrets::default();
        values.iter().for_each(|&value| secrets.grant("KEY@a.com".parse().unwrap(), Some(value.to_owned())));
        secrets
    }

    #[test]
    fn a_secret_is_revealed_for_its_host_alone() {
        let mut secrets = secrets(&["hunter22\n"]);
        secrets.conceal("OWN", Some("provider-key".to_owned()));
        let reveal = |name, url: &str| secrets.reveal(name, &url.parse().unwrap());
        assert_eq!(reveal("KEY", "https://a.com/x"), Some("hunter22"));
        assert_eq!([reveal("KEY", "https://b.a.com"), reveal("OWN", "https://a.com")], [None, None]);
        assert_eq!(secrets.scrub("provider-key!"), "[secret]!");
        assert_eq!(format!("{secrets:?}"), r#"["KEY", "OWN"]"#);
    }

    #[test]
    fn escaped_and_encoded_forms_are_masked() {
        let secrets = secrets(&["s3/c+r \"t&é😀"]);
        for echo in [
            "s3/c+r \"t&é😀",
            "S3/C+R \"T&é😀",
            r#"s3\/c+r \"t\u0026\u00E9\ud83d\ude00"#,
            r#"s3\\\/c+r \\\"t&\\u00e9😀"#,
            "s3%2Fc%2br+%22t%26%C3%A9%F0%9F%98%80",
            "s3%252Fc%252Br%2520%2522t%2526%25C3%25A9%25F0%259F%2598%2580",
            "s3&#x2F;c&#43;r &quot;t&amp;&#233;😀",
            "73332f632b7220227426c3a9f09f9880",
        ] {
            assert_eq!(secrets.scrub(&format!("<{echo}>")), "<[secret]>", "{echo}");
        }
    }

    #[test]
    fn base64_is_masked_at_every_alignment() {
        use base64::prelude::*;
        let secrets = secrets(&["tok~~~???en-123456"]);
        for prefix in ["", "a", "ab", "Bearer "] {
            let plain = format!("{prefix}tok~~~???en-123456");
            for encoded in [BASE64_STANDARD.encode(&plain), BASE64_URL_SAFE_NO_PAD.encode(&plain)] {
                let left = secrets.scrub(&encoded).replace(MASK, "").replace('=', "");
                assert!(left.len() <= prefix.len() * 4 / 3 + 2, "{encoded} left {left}");
            }
        }
    }

    #[test]
    fn scrubbed_json_is_still_json() {
        let secrets = secrets(&["nabcdef", "nabcdef-longer", "1234567"]);
        let json = r#"{"nabcdef":["x\nabcdef","\u006eabcdef-longer",912345678,123456,1e400,"\"nabcdef\""]}"#;
        let wanted = r#"{"[secret]":["x\nabcdef","[secret]","9[secret]8",123456,1e400,"\"[secret]\""]}"#;
        assert_eq!(secrets.scrub_json(Json::parse(json).unwrap()).text(), wanted);
    }
}
