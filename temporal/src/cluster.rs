//! The way to a Temporal server.

use std::fmt::Display;

use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, TlsOptions};
use temporalio_common::envconfig::load_client_config_profile;

/// Those of Temporal's variables that let their holder into the cluster.
pub const CREDENTIALS: [&str; 3] = ["TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH"];

/// Where runs go. What is not given, TLS and API keys included, comes from Temporal's own `TEMPORAL_` variables and
/// `temporal.toml`.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// `HOST:PORT`.
    pub address: Option<String>,
    pub namespace: Option<String>,
    /// All workers of a task queue should have the same grants and the same release of llmol.
    pub queue: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server cannot be reached, or refuses.
    #[error("{0}")]
    Cluster(String),
    #[error("there is a run with this id already")]
    Exists,
    #[error("there is no run with this id")]
    Unknown,
    /// An answer or an id that does not fit the run.
    #[error("{0}")]
    Refused(String),
    #[error("{}", .0.message)]
    TooLarge(llmol::Failure),
}

impl Error {
    pub(crate) fn cluster(why: impl Display) -> Error {
        Error::Cluster(why.to_string())
    }
}

impl Cluster {
    pub(crate) async fn connect(&self) -> Result<Client, Error> {
        let mut profile =
            load_client_config_profile(LoadClientConfigProfileOptions::default(), None).map_err(Error::cluster)?;
        profile.address = self.address.clone().or(profile.address);
        let namespace = self.namespace.clone().or(profile.namespace.take()).unwrap_or_else(|| "default".to_owned());
        let mut options = ConnectionOptions::try_from(profile).map_err(Error::cluster)?;
        // The SDK encrypts only if scheme and settings both say so, and would otherwise send an API key in the clear.
        if options.tls_options.is_some() || options.target.scheme() == "https" {
            options.tls_options.get_or_insert_with(TlsOptions::default);
            options.target.set_scheme("https").map_err(|()| Error::cluster("the address is no HOST:PORT"))?;
        }
        let target = options.target.clone();
        let connection = Connection::connect(options).await;
        let connection = connection.map_err(|why| {
            let causes = std::iter::successors(Some(&why as &dyn std::error::Error), |why| why.source());
            Error::cluster(format_args!("cannot connect to {target}: {}", causes.last().unwrap_or(&why)))
        })?;
        Client::new(connection, ClientOptions::new(namespace).build()).map_err(Error::cluster)
    }
}
