//! The providers that come with llmol, each behind the cargo feature of its name.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use llmol_providers::{Mocks, Secrets};

use crate::registry::Registry;
use crate::{BadConfig, Config, decode_text};

/// Every provider is offered, granted or not, so that a program can be validated and described without rights. None
/// is built here: [`Registry::add_lazy`] waits until a program names its namespace.
pub(crate) fn install(registry: &mut Registry, config: &Config) -> Result<(), BadConfig> {
    let mut secrets = Secrets::default();
    for grant in &config.secret {
        secrets.grant(grant.clone(), env::var(&grant.name).ok());
    }
    crate::tools::conceal_keys(&mut secrets, config);
    registry.secrets = Arc::new(secrets);
    registry.grants = Arc::new(config.allow.clone());
    crate::tools::install(registry, config)?;

    #[cfg(feature = "http")]
    {
        let (grants, secrets, http) = (registry.grants.clone(), registry.secrets.clone(), config.http.clone());
        let build = move || Ok(llmol_providers::http::Http::new(grants, secrets, http.max_response_size, http.timeout));
        registry.add_lazy("http", build)?;
    }
    #[cfg(feature = "fs")]
    {
        let (grants, secrets, limit) = (registry.grants.clone(), registry.secrets.clone(), config.fs.max_file_size);
        registry.add_lazy("fs", move || Ok(llmol_providers::fs::Fs::new(grants, secrets, limit)))?;
    }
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

fn mock(registry: &mut Registry, path: &Path) -> Result<(), Box<dyn Error>> {
    Ok(registry.mock(Mocks::parse(&decode_text(fs::read(path)?)?)?)?)
}
