//! The providers that come with llmol, each behind the cargo feature of its name.

use std::env;
use std::sync::Arc;

use llmol_providers::Secrets;

use crate::registry::Registry;
use crate::{BadConfig, Config};

/// Every provider is offered, granted or not, so that a program can be validated and described without rights. None
/// is built here: [`Registry::add_lazy`] waits until a program names its namespace.
pub(crate) fn install(registry: &mut Registry, config: &Config) -> Result<(), BadConfig> {
    let mut secrets = Secrets::default();
    for grant in &config.secret {
        secrets.grant(grant.clone(), env::var(&grant.name).ok());
    }
    registry.secrets = Arc::new(secrets);
    registry.grants = Arc::new(config.allow.clone());

    let known: Vec<_> = registry.catalogue.namespaces().collect();
    match config.allow.names().find(|name| !known.contains(&crate::registry::namespace_of(name))) {
        Some(name) => {
            Err(BadConfig::UnknownGrant { name: name.to_owned(), known: known.into_iter().map(Into::into).collect() })
        }
        None => Ok(()),
    }
}
