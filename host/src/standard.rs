//! The providers that come with llmol.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use llmol_providers::{Mocks, Secrets};
use serde::Deserialize;

use crate::registry::Registry;
use crate::{BadConfig, BadProvider, Config, decode_text};

/// A provider that comes with llmol. Each is behind a cargo feature, and does nothing without its grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Standard {
    #[cfg(feature = "http")]
    Http,
    #[cfg(feature = "fs")]
    Fs,
    #[cfg(feature = "llm")]
    Llm,
    #[cfg(feature = "guests")]
    Python,
    #[cfg(feature = "guests")]
    CSharp,
    /// Each server of [`Config::mcp`].
    #[cfg(feature = "mcp")]
    Mcp,
}

impl Standard {
    pub const ALL: &[Standard] = &[
        #[cfg(feature = "http")]
        Standard::Http,
        #[cfg(feature = "fs")]
        Standard::Fs,
        #[cfg(feature = "llm")]
        Standard::Llm,
        #[cfg(feature = "guests")]
        Standard::Python,
        #[cfg(feature = "guests")]
        Standard::CSharp,
        #[cfg(feature = "mcp")]
        Standard::Mcp,
    ];

    /// Nothing is built here: [`Registry::add_lazy`] waits until a program names the namespace.
    #[cfg_attr(not(all(feature = "http", feature = "guests")), allow(unused_variables))]
    fn offer(self, registry: &mut Registry, config: &Config) -> Result<(), BadProvider> {
        let (grants, secrets, folder) = (registry.grants.clone(), registry.secrets.clone(), config.folder.clone());
        match self {
            #[cfg(feature = "http")]
            Standard::Http => {
                let crate::HttpConfig { max_response_size, timeout } = config.http;
                let build = move || Ok(llmol_providers::http::Http::new(grants, secrets, max_response_size, timeout));
                registry.add_lazy("http", build)
            }
            #[cfg(feature = "fs")]
            Standard::Fs => {
                let limit = config.fs.max_file_size;
                registry.add_lazy("fs", move || Ok(llmol_providers::fs::Fs::new(grants, secrets, limit)))
            }
            #[cfg(feature = "llm")]
            Standard::Llm => {
                let (settings, max_tokens) = (config.llm.clone(), config.max_tokens);
                registry.add_lazy("llm", move || Ok(llmol_providers::llm::Llm::new(&settings, max_tokens, secrets)))
            }
            #[cfg(feature = "guests")]
            Standard::Python => {
                let settings = config.python.clone();
                let build = move || Ok(llmol_providers::guests::Python::new(&settings, &folder, secrets));
                registry.add_lazy("python", build)
            }
            #[cfg(feature = "guests")]
            Standard::CSharp => {
                let settings = config.csharp.clone();
                let build = move || Ok(llmol_providers::guests::CSharp::new(&settings, &folder, secrets));
                registry.add_lazy("csharp", build)
            }
            #[cfg(feature = "mcp")]
            Standard::Mcp => config.mcp.clone().into_iter().try_for_each(|(name, settings)| {
                use llmol_providers::mcp::{Mcp, name_in_program};
                let (folder, secrets) = (folder.clone(), secrets.clone());
                registry.add_lazy(&name_in_program(&name), move || Mcp::connect(&name, &settings, &folder, secrets))
            }),
        }
    }
}

/// A provider is offered whether it is granted or not, so that a program can be validated and described without rights.
pub(crate) fn install(registry: &mut Registry, config: &Config) -> Result<(), BadConfig> {
    registry.secrets = Arc::new(secrets(config));
    registry.grants = Arc::new(config.allow.clone());
    let is_offered = |provider: &&Standard| config.providers.as_ref().is_none_or(|only| only.contains(provider));
    Standard::ALL.iter().filter(is_offered).try_for_each(|provider| provider.offer(registry, config))?;
    if let Some(path) = &config.mock {
        mock(registry, path).map_err(|why| BadConfig::Mock { path: path.clone(), why: why.to_string() })?;
    }

    let known: Vec<_> = registry.catalogue.namespaces().collect();
    match config.allow.names().find(|name| !known.contains(&crate::registry::namespace_of(name))) {
        Some(name) => {
            Err(BadConfig::UnknownGrant { name: name.to_owned(), known: known.into_iter().map(Into::into).collect() })
        }
        None => Ok(()),
    }
}

/// A provider's own keys are secrets even where it is not used, since another provider could print them.
fn secrets(config: &Config) -> Secrets {
    let mut secrets = Secrets::default();
    for grant in &config.secret {
        secrets.grant(grant.clone(), env::var(&grant.name).ok());
    }
    config.withheld.iter().for_each(|name| secrets.conceal(name, None));
    #[cfg(feature = "llm")]
    config.llm.conceal_key(&mut secrets);
    #[cfg(feature = "mcp")]
    for name in config.mcp.values().flat_map(crate::McpConfig::secret_variables) {
        secrets.conceal(name, env::var(name).ok());
    }
    secrets
}

fn mock(registry: &mut Registry, path: &Path) -> Result<(), Box<dyn Error>> {
    Ok(registry.mock(Mocks::parse(&decode_text(fs::read(path)?)?)?)?)
}
