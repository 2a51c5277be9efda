//! Keeps requests to what is granted: first by the host that a URL names, then by the address that the name leads to.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};

use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::addresses::is_public;
use super::request::Request;
use crate::{Failure, Grants, HostPattern, web};

/// Why a request may not be sent.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub(super) struct Refusal(pub String);

pub(super) struct Guard {
    grants: Arc<Grants>,
    /// By whether it speaks TLS, and by port if a grant names that port: a resolver is told the host name alone.
    clients: Mutex<HashMap<(bool, Option<u16>), Client>>,
}

impl Guard {
    pub fn new(grants: Arc<Grants>) -> Guard {
        Guard { grants, clients: Mutex::default() }
    }

    /// A client that connects only to addresses that are granted for `request`.
    pub fn client_for(&self, request: &Request) -> Result<Client, Failure> {
        let url = &request.url;
        check_url(&self.grants, url).map_err(|why| request.failure("PermissionDenied", why))?;
        let tls = url.scheme() == "https";
        let port = url.port_or_known_default().filter(|&port| self.grants.hosts().any(|it| it.port() == Some(port)));
        match self.clients.lock().unwrap_or_else(PoisonError::into_inner).entry((tls, port)) {
            Entry::Occupied(entry) => Ok(entry.get().clone()),
            Entry::Vacant(entry) => {
                // A proxy would hide the addresses that are dialled.
                let resolver = Resolver { grants: self.grants.clone(), port };
                let client = web::client(tls).no_proxy().dns_resolver(resolver).build();
                let no_roots =
                    |_| request.failure("NetworkError", "no certificate is trusted; install ca-certificates");
                Ok(entry.insert(client.map_err(no_roots)?).clone())
            }
        }
    }
}

/// An address in the URL is never resolved, so it is checked here.
fn check_url(grants: &Grants, url: &Url) -> Result<(), Refusal> {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
        Some(Host::Ipv6(address)) => Some(address.into()),
        _ => None,
    };
    let is_private = address.is_some_and(|address| !is_public(address));
    if grants.names_host_of(url) || (grants.any_public_host() && !is_private) {
        return Ok(());
    }
    let why = if grants.any_public_host() { "the address is not public" } else { "the host is not granted" };
    Err(Refusal(format!("{why}; it needs --allow http={}", HostPattern::spell(url))))
}

/// Those of the addresses of `name` that are public, or that a grant names. `localhost` names the loopback ones.
fn granted(grants: &Grants, name: &str, port: Option<u16>, found: &[IpAddr]) -> Result<Vec<IpAddr>, Refusal> {
    let name = name.trim_end_matches('.');
    let names = |host: Host<&str>| grants.hosts().any(|pattern| pattern.covers(&host, port));
    let is_localhost = (name == "localhost" || name.ends_with(".localhost")) && names(Host::Domain(name));
    let is_granted = |address: &IpAddr| {
        let host = match address.to_canonical() {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        };
        is_public(*address) || (is_localhost && address.is_loopback()) || names(host)
    };
    let granted: Vec<_> = found.iter().copied().filter(is_granted).collect();
    match found.first().filter(|_| granted.is_empty()) {
        Some(address) => {
            Err(Refusal(format!("{name} is at {address}, which is not public; it needs --allow http={address}")))
        }
        None => Ok(granted),
    }
}

/// The connector dials exactly what this returns, so a name cannot change its address between check and use.
struct Resolver {
    grants: Arc<Grants>,
    port: Option<u16>,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (grants, port) = (self.grants.clone(), self.port);
        Box::pin(async move {
            let found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.map(|it| it.ip()).collect();
            let granted = granted(&grants, name.as_str(), port, &found)?;
            Ok(Box::new(granted.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grants(flags: &str) -> Grants {
        let mut grants = Grants::default();
        grants.extend(flags.split(' ').map(|flag| flag.parse().unwrap()));
        grants
    }

    #[test]
    fn an_address_in_a_url_must_be_public_or_named() {
        for (flags, url, passes) in [
            ("http", "https://example.com", true),
            ("http", "http://8.8.8.8", true),
            ("http", "http://169.254.169.254/latest", false),
            ("http", "http://2852039166", false),
            ("http", "http://0177.0.0.1", false),
            ("http", "http://[::ffff:10.0.0.1]", false),
            ("http", "http://0", false),
            ("http http=10.0.0.1:81", "http://10.0.0.1:81", true),
            ("http http=10.0.0.1:81", "http://10.0.0.1", false),
            ("http=a.com", "http://8.8.8.8", false),
            ("http=a.com", "http://b.com", false),
        ] {
            assert_eq!(check_url(&grants(flags), &url.parse().unwrap()).is_ok(), passes, "{flags} {url}");
        }
    }

    #[test]
    fn a_granted_name_does_not_grant_a_private_address() {
        for (flags, name, port, found, kept) in [
            ("http=a.com", "a.com", None, "10.0.0.1 8.8.8.8 ::1", "8.8.8.8"),
            ("http=a.com", "a.com", None, "169.254.169.254", ""),
            ("http=a.com http=localhost", "a.com", None, "127.0.0.1", ""),
            ("http=a.com http=10.0.0.1", "a.com", None, "10.0.0.1 10.0.0.2", "10.0.0.1"),
            ("http", "localhost", None, "127.0.0.1", ""),
            ("http=localhost", "localhost.", None, "127.0.0.1 ::1 10.0.0.1", "127.0.0.1 ::1"),
            ("http http=localhost:81", "localhost", Some(81), "127.0.0.1", "127.0.0.1"),
            ("http http=localhost:81", "localhost", None, "127.0.0.1", ""),
            ("http http=127.0.0.1:81 http=a.com:82", "localhost", Some(82), "127.0.0.1", ""),
        ] {
            let list = |text: &str| text.split_whitespace().map(|it| it.parse().unwrap()).collect::<Vec<IpAddr>>();
            let wanted = Some(list(kept)).filter(|kept| !kept.is_empty());
            assert_eq!(granted(&grants(flags), name, port, &list(found)).ok(), wanted, "{flags} {name} {found}");
        }
    }
}
