//! Where the model is, and one request to it.

use std::env;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, StatusCode};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::{Value, json};
use url::Url;

use super::{anthropic, llm_error};
use crate::{Call, Failure, Json, Secrets, Unavailable, web};

const SHORTEST_KEY: usize = 8;
const MAX_REPLY_BYTES: usize = 32 << 20;

/// For a line without `timeout_ms`.
const TIMEOUT: Duration = Duration::from_mins(10);

/// The `[llm]` table of a config. The first three keys default to `LLMOL_LLM_ENDPOINT`, `_API` and `_MODEL`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LlmConfig {
    /// The API's base URL, or the whole URL of its chat method.
    pub endpoint: Option<String>,
    /// By default Anthropic's, if the endpoint is theirs or ends in `/messages`.
    pub api: Option<Api>,
    /// For the calls that name none.
    pub model: Option<String>,
    /// The environment variable that holds the key.
    pub key_env: Option<String>,
    /// False for an OpenAI-compatible server that refuses `response_format`.
    pub response_format: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    OpenAi,
    Anthropic,
}

pub struct Endpoint {
    pub api: Api,
    pub model: Option<String>,
    pub response_format: bool,
    url: Url,
    headers: HeaderMap,
    key_variable: String,
    client: OnceLock<Result<Client, String>>,
    /// Holds the key, however short.
    key: Secrets,
    secrets: Arc<Secrets>,
}

impl LlmConfig {
    /// Adds the key to the host's secrets. A short one, such as the `none` or `EMPTY` that a local server is given, is
    /// masked only in the endpoint's errors, since masking that word in every answer would spoil data.
    pub fn conceal_key(&self, secrets: &mut Secrets) {
        secrets.conceal(self.key_variable(), variable(self.key_variable()).filter(|key| key.len() >= SHORTEST_KEY));
    }

    fn key_variable(&self) -> &str {
        self.key_env.as_deref().unwrap_or("LLMOL_LLM_API_KEY")
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn unusable(why: &str, fix: impl Into<String>) -> Unavailable {
    Unavailable::new(format!("The provider `llm` {why}."), fix)
}

impl Endpoint {
    pub fn new(config: &LlmConfig, secrets: Arc<Secrets>) -> Result<Endpoint, Unavailable> {
        const FIX: &str = "Set LLMOL_LLM_ENDPOINT to a URL such as https://api.openai.com/v1, \
            https://api.anthropic.com or http://localhost:8080/v1, with LLMOL_LLM_MODEL and LLMOL_LLM_API_KEY.";
        let url = config.endpoint.clone().or_else(|| variable("LLMOL_LLM_ENDPOINT"));
        let url = Url::parse(&url.ok_or_else(|| unusable("has no endpoint", FIX))?).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| unusable("has an endpoint that is no http or https URL", FIX))?;
        let api = match (config.api, variable("LLMOL_LLM_API")) {
            (Some(api), _) => api,
            (None, Some(name)) => {
                Api::deserialize(name.to_lowercase().into_deserializer()).map_err(|_: serde::de::value::Error| {
                    unusable("knows no such API", "Set LLMOL_LLM_API to openai or anthropic.")
                })?
            }
            (None, None) => Api::at(&url),
        };
        let key_variable = config.key_variable().to_owned();
        let headers = api.headers(&url, variable(&key_variable)).ok_or_else(|| {
            unusable("has a key that no header can hold", format!("Set {key_variable} to the key alone."))
        })?;
        let mut key = Secrets::default();
        key.conceal(&key_variable, variable(&key_variable));
        Ok(Endpoint {
            api,
            model: config.model.clone().or_else(|| variable("LLMOL_LLM_MODEL")),
            response_format: config.response_format.unwrap_or(true),
            url: api.chat_url(url),
            headers,
            key_variable,
            client: OnceLock::new(),
            key,
            secrets,
        })
    }

    pub fn is_openai_itself(&self) -> bool {
        self.url.domain().is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".azure.com"))
    }

    /// The body of a reply that is not an error.
    pub async fn post(&self, request: Json, names_model: bool, call: &Call) -> Result<Json, Failure> {
        let (status, retry_after_ms, body) = call.within(TIMEOUT, self.exchange(request)).await?;
        let body = String::from_utf8_lossy(&body);
        let body = web::with_whole_characters(&body);
        let parsed: Value = serde_json::from_str(&body).unwrap_or_default();
        // Google wraps its errors in an array, and a router may put one in a choice.
        let places = [&parsed["error"], &parsed[0]["error"], &parsed["choices"][0]["error"]];
        let error = places.into_iter().find(|error| error.is_object() || error.is_string());
        if status.is_success() && error.is_none() {
            return Json::parse(&body).map_err(|why| self.not_understood(&why, &body));
        }
        let code = error.and_then(|error| StatusCode::from_u16(error["code"].as_u64()?.try_into().ok()?).ok());
        let status = code.filter(|_| status.is_success()).unwrap_or(status);
        let said = self.quote(error.and_then(|error| error["message"].as_str().or(error.as_str())).unwrap_or(&body));
        let advice = match status.as_u16() {
            401 | 403 => format!(" (the key is read from {})", self.key_variable),
            400 | 422 if !names_model && said.contains("model") => " (pass `model`, or set LLMOL_LLM_MODEL)".to_owned(),
            300..400 | 404 | 405 => format!(" (the request went to {})", self.url.path()),
            _ => String::new(),
        };
        let error = self.key.scrub_json(json!(error).into());
        let data = json!({"status": status.as_u16(), "retry_after_ms": retry_after_ms, "error": error});
        Err(llm_error(format!("{} answered {} with an error{advice}: {said}", self.host(), status.as_u16()))
            .with_data(data))
    }

    async fn exchange(&self, request: Json) -> Result<(StatusCode, Option<u64>, Vec<u8>), Failure> {
        let lost = |why: reqwest::Error| {
            Failure::new(
                "NetworkError",
                format!("no answer from {}: {}", self.host(), web::explain(&why.without_url())),
            )
        };
        let build = || web::client_of(&self.url).build().map_err(|why| web::explain(&why));
        let client = self.client.get_or_init(build).as_ref().map_err(llm_error)?;
        let request = client.post(self.url.clone()).headers(self.headers.clone()).body(request.to_string());
        let mut response = web::send(request).await.map_err(lost)?;
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        // The vendors' own header is the finer one.
        let finer = header("retry-after-ms").and_then(|ms| Some(ms.parse::<f64>().ok()?.ceil() as u64));
        let retry_after_ms = finer.or_else(|| web::retry_after_ms(header("retry-after")?));
        let body = web::body(&mut response, MAX_REPLY_BYTES).await.map_err(lost)?;
        let body = body.ok_or_else(|| llm_error(format!("the reply is over {} MiB", MAX_REPLY_BYTES >> 20)))?;
        Ok((response.status(), retry_after_ms, body))
    }

    pub fn not_understood(&self, why: &dyn Display, body: &str) -> Failure {
        let (host, api, body) = (self.host(), self.api, self.quote(body));
        llm_error(format!(
            "{host} did not answer as the {api:?} API does ({why}); check the endpoint and LLMOL_LLM_API: {body}"
        ))
    }

    fn host(&self) -> &str {
        &self.url[url::Position::BeforeHost..url::Position::AfterPort]
    }

    fn quote(&self, text: &str) -> String {
        crate::excerpt(&self.key.scrub(&self.secrets.scrub(text)))
    }
}

impl Api {
    fn at(url: &Url) -> Api {
        let path = url.path().trim_end_matches('/');
        let is_theirs = url.domain() == Some("api.anthropic.com") && !path.ends_with("/chat/completions");
        if is_theirs || path.ends_with("/messages") { Api::Anthropic } else { Api::OpenAi }
    }

    /// Each vendor's SDK takes a base URL: OpenAI's has the version in it, and Anthropic's does not.
    fn chat_url(self, mut url: Url) -> Url {
        let base = url.path().trim_end_matches('/');
        let rest = match self {
            Api::OpenAi if base.ends_with("/chat/completions") => "",
            Api::OpenAi if base.is_empty() => "/v1/chat/completions",
            Api::OpenAi => "/chat/completions",
            Api::Anthropic if base.ends_with("/messages") => "",
            Api::Anthropic if base.ends_with("/v1") => "/messages",
            Api::Anthropic => "/v1/messages",
        };
        url.set_path(&format!("{base}{rest}"));
        url
    }

    fn headers(self, url: &Url, key: Option<String>) -> Option<HeaderMap> {
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if self == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(anthropic::VERSION));
        }
        // Azure's deployments take a key in a header of their own, and only a token as a bearer.
        if let Some(key) = key.as_ref().filter(|_| url.path().contains("/openai/deployments/")) {
            headers.insert("api-key", key.parse().ok()?);
        }
        match (self, key) {
            (_, None) => None,
            (Api::OpenAi, Some(key)) => headers.insert(AUTHORIZATION, format!("Bearer {key}").parse().ok()?),
            (Api::Anthropic, Some(key)) => headers.insert("x-api-key", key.parse().ok()?),
        };
        Some(headers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_a_base_or_a_whole_url() {
        for (given, api, path) in [
            ("http://localhost:11434", Api::OpenAi, "/v1/chat/completions"),
            ("https://api.openai.com/v1/", Api::OpenAi, "/v1/chat/completions"),
            ("https://example.com/v1beta/openai", Api::OpenAi, "/v1beta/openai/chat/completions"),
            ("https://example.com/d/chat/completions?api-version=1", Api::OpenAi, "/d/chat/completions?api-version=1"),
            ("https://api.anthropic.com", Api::Anthropic, "/v1/messages"),
            ("https://api.anthropic.com/v1", Api::Anthropic, "/v1/messages"),
            ("http://localhost:8080/v1/messages", Api::Anthropic, "/v1/messages"),
        ] {
            let url: Url = given.parse().unwrap();
            assert_eq!((Api::at(&url), &api.chat_url(url)[url::Position::BeforePath..]), (api, path));
        }
    }
}
