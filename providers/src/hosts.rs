//! Hosts, as a grant or a secret names them.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use url::{Host, Position, Url};

use crate::BadGrant;

/// `HOST[:PORT]` or `*.DOMAIN[:PORT]`. Without a port it stands for every port.
///
/// The host is read as a URL's is, so that case, international names and the spellings of an address all agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    host: Host,
    /// It stands for the names beneath `host`, at any depth, and not for `host` itself.
    subdomains: bool,
    port: Option<u16>,
}

impl HostPattern {
    /// The narrowest usual pattern for a URL: its host, and its port if that is written.
    pub fn spell(url: &Url) -> String {
        url[Position::BeforeHost..Position::AfterPort].to_owned()
    }

    pub fn matches(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| self.covers(&host, url.port_or_known_default()))
    }

    /// As `matches`, for a secret. That leaves this machine unencrypted only for a port that the pattern names, since
    /// the program chooses the scheme.
    pub fn may_hear_secrets_at(&self, url: &Url) -> bool {
        let is_loopback = match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        };
        self.matches(url) && (url.scheme() == "https" || is_loopback || self.port.is_some_and(|port| port != 443))
    }

    pub fn covers(&self, host: &Host<&str>, port: Option<u16>) -> bool {
        (self.port.is_none() || self.port == port)
            && match (&self.host, host) {
                (Host::Domain(own), Host::Domain(name)) => match name.trim_end_matches('.').strip_suffix(own) {
                    Some(prefix) if self.subdomains => prefix.ends_with('.'),
                    prefix => prefix == Some(""),
                },
                (own, host) => own == host,
            }
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }
}

impl FromStr for HostPattern {
    type Err = BadGrant;

    fn from_str(text: &str) -> Result<HostPattern, BadGrant> {
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(HostPattern { host: Host::Ipv6(address), subdomains: false, port: None });
        }
        let bad = || {
            BadGrant(format!(
                "`{text}` is not a host: write it like api.example.com, *.example.com or 127.0.0.1:8080, \
                 with no scheme or path"
            ))
        };
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        let (subdomains, name) = name.strip_prefix("*.").map_or((false, name), |domain| (true, domain));
        match Host::parse(name.trim_end_matches('.')).map_err(|_| bad())? {
            Host::Domain(domain) if domain.contains('*') || domain.starts_with('.') => Err(bad()),
            Host::Ipv4(_) | Host::Ipv6(_) if subdomains => Err(bad()),
            host => Ok(HostPattern { host, subdomains, port }),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.subdomains { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_its_hosts_however_they_are_spelled() {
        for (pattern, url, matches) in [
            ("example.com", "https://EXAMPLE.com.:8443/x", true),
            ("Example.COM.", "http://example.com", true),
            ("example.com", "https://api.example.com", false),
            ("example.com", "https://badexample.com", false),
            ("example.com", "https://example.com.evil.test", false),
            ("example.com", "https://example.com@evil.test", false),
            ("example.com:443", "https://example.com", true),
            ("example.com:443", "http://example.com", false),
            ("*.example.com", "https://a.b.example.com", true),
            ("*.example.com", "https://example.com", false),
            ("*.example.com", "https://badexample.com", false),
            ("bücher.example", "https://xn--bcher-kva.example", true),
            ("127.0.0.1:80", "http://0x7f.1", true),
            ("127.0.0.1", "http://localhost", false),
            ("[::1]:81", "http://[0::1]:81", true),
            ("::1", "http://[::1]:81", true),
        ] {
            let found = pattern.parse::<HostPattern>().unwrap().matches(&url.parse().unwrap());
            assert_eq!(found, matches, "{pattern} {url}");
        }
    }

    #[test]
    fn a_secret_goes_unencrypted_only_to_loopback_or_a_named_port() {
        for (pattern, url, may_hear) in [
            ("example.com", "https://example.com:8443", true),
            ("example.com", "http://example.com", false),
            ("example.com:443", "http://example.com:443", false),
            ("example.com:80", "http://example.com", true),
            ("localhost", "http://localhost:3000", true),
            ("127.0.0.1", "http://127.0.0.1:3000", true),
            ("127.0.0.1", "https://example.com", false),
        ] {
            let found = pattern.parse::<HostPattern>().unwrap().may_hear_secrets_at(&url.parse().unwrap());
            assert_eq!(found, may_hear, "{pattern} {url}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in ["", "*", "*.", "a*.com", ".a.com", "https://a.com", "a.com/x", "a.com:", "a:70000", "*.1.1.1.1"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
