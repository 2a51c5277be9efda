//! The flags that say what a program may reach.

use std::path::PathBuf;

use clap::Args;
use llmol::{BadConfig, Builder, Config, Engine, Grant, SecretGrant};

use crate::problem::Fault;

#[derive(Args)]
pub struct AccessArgs {
    /// Grant http, http=HOST[:PORT], fs.read=DIR, fs.write=DIR, or another namespace or namespace.method
    #[arg(long, value_name = "GRANT")]
    pub allow: Vec<Grant>,
    /// Let {"secret":"ENV_NAME"} in a header stand for that variable, in requests to HOST
    #[arg(long, value_name = "ENV_NAME@HOST")]
    pub secret: Vec<SecretGrant>,
    /// Answer every call of a provider from this file: a dry run, which needs no grant
    #[arg(long, value_name = "FILE")]
    pub mock: Option<PathBuf>,
    /// Have each call of this method or namespace wait for --answer ID=true
    #[arg(long, value_name = "TARGET")]
    pub approve: Vec<String>,
    /// The tokens, in and out, that one run may spend on models
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    /// A TOML file of grants, limits and the providers' settings. Flags add to it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl AccessArgs {
    /// The file, with what the flags add.
    pub fn config(&self) -> Result<Config, Fault> {
        let mut config = match &self.config {
            None => Config::default(),
            Some(path) => Config::read(path).map_err(|why| match why {
                BadConfig::Unreadable(why) => Fault::unreadable(path, why),
                why => Fault::usage(format!("{}, {why}.", path.display()), "See `llmol help providers`."),
            })?,
        };
        config.allow.extend(self.allow.iter().cloned());
        config.approve.extend(self.approve.iter().cloned());
        config.secret.extend(self.secret.iter().cloned());
        config.mock = self.mock.clone().or(config.mock);
        config.max_tokens = self.max_tokens.or(config.max_tokens);
        Ok(config)
    }
}

/// An engine with the standard providers.
pub fn engine(config: &Config) -> Result<Builder, Fault> {
    let unusable = |why| {
        Fault::usage(format!("{why}."), "Check --allow, --approve, --mock and --config; see `llmol help providers`.")
    };
    Engine::builder().standard_providers(config).map_err(unusable)
}

/// An engine that grants nothing, for its catalogue.
pub fn bare_engine() -> Engine {
    engine(&Config::default()).expect("the default config is valid").build()
}
