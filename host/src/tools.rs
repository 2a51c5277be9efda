//! The standard providers that run another program or ask another service: models, MCP servers, Python and C#.

#![cfg_attr(not(all(feature = "llm", feature = "mcp", feature = "guests")), allow(unused))]

use std::env;

use llmol_providers::{self as providers, Secrets};

use crate::registry::Registry;
use crate::{BadProvider, Config};

/// Their keys are secrets even for a program that does not use them, since another provider could print them.
pub(crate) fn conceal_keys(secrets: &mut Secrets, config: &Config) {
    #[cfg(feature = "llm")]
    config.llm.conceal_key(secrets);
    #[cfg(feature = "mcp")]
    for name in config.mcp.values().flat_map(providers::mcp::McpConfig::secret_variables) {
        secrets.conceal(name, env::var(name).ok());
    }
}

pub(crate) fn install(registry: &mut Registry, config: &Config) -> Result<(), BadProvider> {
    let secrets = registry.secrets.clone();
    let surroundings = || (config.folder.clone(), secrets.clone());
    #[cfg(feature = "llm")]
    {
        let (settings, max_tokens, secrets) = (config.llm.clone(), config.max_tokens, secrets.clone());
        registry.add_lazy("llm", move || Ok(providers::llm::Llm::new(&settings, max_tokens, secrets)))?;
    }
    #[cfg(feature = "guests")]
    {
        let (settings, (folder, secrets)) = (config.python.clone(), surroundings());
        registry.add_lazy("python", move || Ok(providers::guests::Python::new(&settings, &folder, secrets)))?;
        let (settings, (folder, secrets)) = (config.csharp.clone(), surroundings());
        registry.add_lazy("csharp", move || Ok(providers::guests::CSharp::new(&settings, &folder, secrets)))?;
    }
    #[cfg(feature = "mcp")]
    for (name, settings) in config.mcp.clone() {
        let (namespace, (folder, secrets)) = (providers::mcp::name_in_program(&name), surroundings());
        registry.add_lazy(&namespace, move || providers::mcp::Mcp::connect(&name, &settings, &folder, secrets))?;
    }
    Ok(())
}
