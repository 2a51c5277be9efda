//! What a host lets its programs reach. Nothing is granted unless it is named.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Deserialize;
use url::Url;

use crate::hosts::HostPattern;

/// One value of `--allow`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Grant {
    /// `http=HOST,…`. Without hosts, any public address.
    Http(Vec<HostPattern>),
    /// `fs.read=DIR`, `fs.write=DIR`, or `fs=DIR` for both.
    Fs { folder: PathBuf, read: bool, write: bool },
    /// Any other namespace, or one `namespace.method` of it.
    Named(String),
}

/// Why text is not a grant, a host or a secret, and what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadGrant(pub(crate) String);

/// All that a host has granted.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Grants(Vec<Grant>);

/// The grant without which a method may not be called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    /// A namespace, or a part of one: `python`, `fs.read`, `github.create_issue`.
    pub name: String,
    /// What stands after the `=` of the flag, if it takes one: `DIR`.
    pub scope: Option<&'static str>,
    /// A sentence that whoever grants it should read.
    pub note: Option<&'static str>,
}

impl Need {
    pub fn new(name: impl Into<String>) -> Need {
        Need { name: name.into(), scope: None, note: None }
    }

    pub fn scope(self, placeholder: &'static str) -> Need {
        Need { scope: Some(placeholder), ..self }
    }

    pub fn note(self, sentence: &'static str) -> Need {
        Need { note: Some(sentence), ..self }
    }
}

/// The flag that meets it.
impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--allow {}", self.name)?;
        self.scope.map_or(Ok(()), |scope| write!(f, "={scope}"))
    }
}

impl Grants {
    pub fn add(&mut self, grant: Grant) {
        self.0.push(grant);
    }

    /// Whether a call may be attempted. Hosts and paths are known only then, and are the provider's to check.
    pub fn meet(&self, Need { name, .. }: &Need) -> bool {
        let namespace = name.split_once('.').map_or(&**name, |(namespace, _)| namespace);
        self.0.iter().any(|grant| match grant {
            Grant::Http(_) => name == "http",
            Grant::Fs { read, write, .. } => (*read && name == "fs.read") || (*write && name == "fs.write"),
            Grant::Named(granted) => granted == name || granted == namespace,
        })
    }

    /// The namespaces and methods that are granted by name alone.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|grant| if let Grant::Named(name) = grant { Some(&**name) } else { None })
    }

    pub fn any_public_host(&self) -> bool {
        self.0.contains(&Grant::Http(Vec::new()))
    }

    pub fn hosts(&self) -> impl Iterator<Item = &HostPattern> {
        self.0.iter().flat_map(|grant| if let Grant::Http(hosts) = grant { &hosts[..] } else { &[] })
    }

    pub fn names_host_of(&self, url: &Url) -> bool {
        self.hosts().any(|host| host.matches(url))
    }

    /// The folders that may be written to, or else those that may be read.
    pub fn folders(&self, to_write: bool) -> impl Iterator<Item = &Path> {
        self.0.iter().filter_map(move |grant| match grant {
            Grant::Fs { folder, read, write } if if to_write { *write } else { *read } => Some(&**folder),
            _ => None,
        })
    }

    /// Takes each relative folder to lie in `base`.
    pub fn relative_to(&mut self, base: &Path) {
        for grant in &mut self.0 {
            if let Grant::Fs { folder, .. } = grant {
                *folder = base.join(&*folder);
            }
        }
    }
}

impl Extend<Grant> for Grants {
    fn extend<I: IntoIterator<Item = Grant>>(&mut self, grants: I) {
        self.0.extend(grants);
    }
}

impl FromStr for Grant {
    type Err = BadGrant;

    fn from_str(text: &str) -> Result<Grant, BadGrant> {
        let (name, scope) = text.split_once('=').map_or((text, None), |(name, scope)| (name, Some(scope)));
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let why = match (name, scope) {
            ("http", None) => return Ok(Grant::Http(Vec::new())),
            ("http", Some(hosts)) => {
                return hosts.split(',').map(str::parse).collect::<Result<_, _>>().map(Grant::Http);
            }
            ("fs" | "fs.read" | "fs.write", Some(folder)) if Path::new(folder).starts_with("~") => {
                "nothing expands ~ here; write the whole path, or $HOME in a shell".to_owned()
            }
            ("fs" | "fs.read" | "fs.write", Some(folder)) if !folder.is_empty() => {
                return Ok(Grant::Fs { folder: folder.into(), read: name != "fs.write", write: name != "fs.read" });
            }
            ("fs" | "fs.read" | "fs.write", _) => format!("name the folder, as in {name}=./data"),
            _ if name.starts_with("fs.") => "files are granted as fs.read=DIR and fs.write=DIR".to_owned(),
            _ if name.starts_with("http.") || name == "https" => "hosts are granted as http=HOST[:PORT]".to_owned(),
            (_, None) if is_word(name) => return Ok(Grant::Named(name.to_owned())),
            _ => "write http, http=HOST[:PORT], fs.read=DIR, fs.write=DIR, a namespace or a namespace.method".into(),
        };
        Err(BadGrant(why))
    }
}

impl TryFrom<String> for Grant {
    type Error = BadGrant;

    fn try_from(text: String) -> Result<Grant, BadGrant> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_meets_its_own_need_and_no_other() {
        let needs = ["http", "fs.read", "fs.write", "python", "git.log", "git.push"];
        let met = |grant: &str| {
            let grants = Grants(vec![grant.parse().unwrap()]);
            needs.into_iter().filter(|&name| grants.meet(&Need::new(name))).collect::<Vec<_>>().join(" ")
        };
        let grants = ["http", "http=a.com", "fs.read=a=b", "fs.write=.", "fs=.", "python", "git", "git.log", "gi"];
        let wanted =
            ["http", "http", "fs.read", "fs.write", "fs.read fs.write", "python", "git.log git.push", "git.log", ""];
        assert_eq!(grants.map(met), wanted);
    }

    #[test]
    fn a_grant_that_says_too_little_is_refused() {
        for text in
            ["", "http=", "http=a.com,", "fs", "fs.read", "fs.read=", "fs=~/out", "fs.list=.", "http.get", "llm=x", "*"]
        {
            assert!(text.parse::<Grant>().is_err(), "{text}");
        }
    }
}
