//! What a host grants and how it sets up the standard providers: the content of a `--config` file.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use llmol_providers::{BadGrant, Grants, SecretGrant};
use serde::{Deserialize, Deserializer, de};

use crate::{Standard, decode_text};

/// The default grants nothing. Each key is named after its flag; a provider's settings are a table of their own.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Config {
    /// The standard providers that programs may name. `None` is all of them.
    pub providers: Option<Vec<Standard>>,
    pub allow: Grants,
    #[serde(alias = "secrets")]
    pub secret: Vec<SecretGrant>,
    /// The methods and namespaces whose calls wait for approval.
    pub approve: Vec<String>,
    #[serde(alias = "max_steps")]
    pub max_steps: Option<u64>,
    #[serde(alias = "max_memory", deserialize_with = "size")]
    pub max_memory: Option<usize>,
    #[serde(alias = "max_depth")]
    pub max_depth: Option<u32>,
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
    /// A file of canned answers, which then stand in for every provider.
    pub mock: Option<PathBuf>,
    pub http: HttpConfig,
    pub fs: FsConfig,
    /// What one run may spend on models.
    #[serde(alias = "max_tokens")]
    pub max_tokens: Option<u64>,
    #[cfg(feature = "llm")]
    pub llm: crate::LlmConfig,
    /// The servers, by the namespace that each becomes.
    #[cfg(feature = "mcp")]
    pub mcp: std::collections::BTreeMap<String, crate::McpConfig>,
    #[cfg(feature = "guests")]
    pub python: crate::GuestConfig,
    #[cfg(feature = "guests")]
    pub csharp: crate::GuestConfig,
    /// Where the file lies. The relative paths in it start here.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub(crate) withheld: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct HttpConfig {
    /// Bytes, after decompression.
    #[serde(alias = "max_response_size", deserialize_with = "size")]
    pub max_response_size: Option<usize>,
    /// For a call that has no `timeout_ms`.
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct FsConfig {
    /// Of a file that is read.
    #[serde(alias = "max_file_size", deserialize_with = "size")]
    pub max_file_size: Option<usize>,
}

/// Why a [`Config`] cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BadConfig {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("line {line}: {message}")]
    Invalid { line: usize, message: String },
    #[error("`{name}` is granted, but there is no such provider; the providers are: {}", known.join(", "))]
    UnknownGrant { name: String, known: Vec<String> },
    #[error("{}: {why}", path.display())]
    Mock { path: PathBuf, why: String },
    #[error("`{0}` is to be approved, but it is neither a provider nor a method of one")]
    UnknownApproval(String),
    #[error(transparent)]
    Provider(#[from] crate::BadProvider),
}

impl Config {
    /// Offers these standard providers and no others. A program that names another is invalid.
    ///
    /// ```
    /// use llmol::{Config, Engine, Standard};
    ///
    /// let config = Config::default().only([Standard::Http]).allow("http=api.example.com")?;
    /// let engine = Engine::builder().standard_providers(&config)?.build();
    /// assert!(engine.validate(r#"{"op":"use","provider":"http"}"#).is_valid());
    /// assert!(!engine.validate(r#"{"op":"use","provider":"fs"}"#).is_valid());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn only(self, providers: impl IntoIterator<Item = Standard>) -> Config {
        Config { providers: Some(providers.into_iter().collect()), ..self }
    }

    /// Offers one standard provider less.
    pub fn without(mut self, provider: Standard) -> Config {
        self.providers.get_or_insert_with(|| Standard::ALL.to_vec()).retain(|&offered| offered != provider);
        self
    }

    /// Adds a grant, written as for `--allow`.
    pub fn allow(mut self, grant: &str) -> Result<Config, BadGrant> {
        self.allow.add(grant.parse()?);
        Ok(self)
    }

    /// Adds a secret, written as for `--secret`.
    pub fn secret(mut self, grant: &str) -> Result<Config, BadGrant> {
        self.secret.push(grant.parse()?);
        Ok(self)
    }

    /// Keeps an environment variable of the host's own, such as its password, from guests and MCP servers.
    pub fn withhold(mut self, variable: &str) -> Config {
        self.withheld.push(variable.to_owned());
        self
    }

    /// Reads TOML. Its relative paths start in the working folder.
    pub fn parse(text: &str) -> Result<Config, BadConfig> {
        toml::from_str(text).map_err(|error| {
            let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            let is_curly = text.lines().nth(line - 1).is_some_and(|it| it.contains(['“', '”', '„', '‘', '’']));
            let advice = if is_curly { "; write \" for a curly quote" } else { "" };
            BadConfig::Invalid { line, message: format!("{}{advice}", error.message()) }
        })
    }

    /// Reads a TOML file. Its relative paths start in its own folder.
    pub fn read(path: &Path) -> Result<Config, BadConfig> {
        let mut config = Config::parse(&decode_text(fs::read(path)?)?)?;
        config.folder = path.parent().unwrap_or(path).to_owned();
        config.allow.relative_to(&config.folder);
        config.mock = config.mock.map(|mock| config.folder.join(mock));
        Ok(config)
    }
}

/// Bytes, as a person writes them: `64MiB`, `2GB`, `1048576`.
pub fn parse_size(text: &str) -> Result<usize, &'static str> {
    let bytes = parse_size::parse_size(text).map_err(|_| "write a size such as 64MiB, 2GB or 1048576")?;
    Ok(usize::try_from(bytes).unwrap_or(usize::MAX))
}

/// `500ms`, `1m 30s`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    parsed.ok_or("write a duration such as 500ms, 30s or 2h")
}

fn size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<usize>, D::Error> {
    parse_size(&as_flag(from)?).map(Some).map_err(de::Error::custom)
}

fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&as_flag(from)?).map(Some).map_err(de::Error::custom)
}

/// A string or a number, as a command line would have it.
fn as_flag<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(match serde_json::Value::deserialize(from)? {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_durations_read_as_people_write_them() {
        assert_eq!(["64MiB", "64 MB", "1.5k", "7"].map(parse_size), [64 << 20, 64_000_000, 1500, 7].map(Ok));
        let millis = [500, 2000, 250, 90_000].map(Duration::from_millis).map(Ok);
        assert_eq!(["500ms", "2", "0.25", "1m 30s"].map(parse_duration), millis);
        assert!(["", "-1", "lots"].into_iter().all(|text| parse_size(text).is_err()));
        assert!(["", "-1", "NaN", "inf", "soon"].into_iter().all(|text| parse_duration(text).is_err()));
    }

    #[test]
    fn a_config_takes_what_the_flags_take() {
        let config = Config::parse("\u{feff}allow = ['http']\r\nmax-memory = '1MiB'\r\ntimeout = 1.5\r\n").unwrap();
        assert!(config.allow.any_public_host());
        assert_eq!((config.max_memory, config.timeout), (Some(1 << 20), Some(Duration::from_millis(1500))));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let why = |text| Config::parse(text).unwrap_err().to_string();
        assert!(why("allow = [“fs=.”]").contains("curly quote"));
        assert_eq!(why("\nallow = ['fs.read']"), "line 2: name the folder, as in fs.read=./data");
        assert!(why("alow = []").starts_with("line 1: unknown field `alow`, expected one of"));
    }
}
