//! A local cache of packages: folders of modules, installed from tarballs.
//!
//! A project uses a package by taking a copy, so a program never reads outside its own module root.

mod archive;
mod query;

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use llmol_compiler::tree::StmtKind;
use llmol_vm::types::Types;
use query::Query;
use serde::Serialize;

use crate::files::ModuleRoot;
use crate::{DefDescription, Engine, Report};

pub struct Hub {
    engine: Engine,
    folder: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
pub struct Package {
    pub name: String,
    pub path: PathBuf,
    /// Its source files, from its own folder.
    pub modules: Vec<PathBuf>,
}

/// A def that has a wanted signature.
#[derive(Clone, Debug, Serialize)]
pub struct Found {
    pub package: String,
    pub module: PathBuf,
    #[serde(flatten)]
    pub def: DefDescription,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HubError {
    #[error("{}: {why}", path.display())]
    Io { path: PathBuf, why: io::Error },
    #[error("the archive cannot be installed: {0}")]
    Archive(String),
    #[error("`{0}` cannot name a package: use letters, digits, `_`, `-` and `.`, with a letter or digit first")]
    Name(String),
    #[error("no package `{0}` is installed")]
    Unknown(String),
    #[error("{} is there already", .0.display())]
    Exists(PathBuf),
    #[error("the signature cannot be read: {0}")]
    Signature(String),
    #[error(transparent)]
    Invalid(Box<Report>),
}

type Result<T> = std::result::Result<T, HubError>;

fn at(path: &Path) -> impl FnOnce(io::Error) -> HubError {
    move |why| HubError::Io { path: path.to_owned(), why }
}

impl Engine {
    /// The cache in this folder, whose modules are checked against this engine's catalogue.
    pub fn hub(&self, folder: impl Into<PathBuf>) -> Hub {
        Hub { engine: self.clone(), folder: folder.into() }
    }
}

impl Hub {
    fn place_of(&self, name: &str) -> Result<PathBuf> {
        let is_name =
            name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if is_name { Ok(self.folder.join(name)) } else { Err(HubError::Name(name.to_owned())) }
    }

    /// Installs a tar file, gzipped or not, whose modules are all valid. Otherwise the cache stays as it was.
    pub fn install(&self, tarball: &Path, name: &str, replaces: bool) -> Result<Package> {
        let (place, file) = (self.place_of(name)?, BufReader::new(File::open(tarball).map_err(at(tarball))?));
        if place.exists() && !replaces {
            return Err(HubError::Exists(place));
        }
        let draft = fs::create_dir_all(&self.folder).and_then(|()| tempfile::tempdir_in(&self.folder));
        let draft = draft.map_err(at(&self.folder))?;
        let mut root = draft.path().join(name);
        archive::unpack(file, &root).map_err(|why| HubError::Archive(why.to_string()))?;
        if let [only] = &children(&root)?[..]
            && only.is_dir()
        {
            root = only.clone();
        }

        let modules = modules_in(&root)?;
        if modules.is_empty() {
            return Err(HubError::Archive("it holds no .jsonl or .llmol file".to_owned()));
        }
        modules.iter().try_for_each(|module| self.analyse(&root, module).map(drop))?;
        if place.exists() {
            fs::rename(&place, draft.path().join(".replaced")).map_err(at(&place))?;
        }
        fs::rename(root, &place).map_err(at(&place))?;
        Ok(Package { name: name.to_owned(), path: place, modules })
    }

    fn analyse(&self, root: &Path, module: &Path) -> Result<llmol_compiler::Analysis> {
        let (engine, path) =
            (self.engine.derive(|it| it.modules = ModuleRoot(Some(root.to_owned()))), root.join(module));
        engine
            .analyse_valid(crate::read_source(&path).map_err(at(&path))?)
            .map_err(|report| HubError::Invalid(Box::new(report)))
    }

    pub fn package(&self, name: &str) -> Result<Package> {
        let path =
            Some(self.place_of(name)?).filter(|path| path.is_dir()).ok_or_else(|| HubError::Unknown(name.into()))?;
        Ok(Package { name: name.to_owned(), modules: modules_in(&path)?, path })
    }

    pub fn packages(&self) -> Result<Vec<Package>> {
        let folders = children(&self.folder)?.into_iter().filter(|path| path.is_dir());
        let names = Vec::from_iter(folders.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())));
        names.iter().filter(|name| self.place_of(name).is_ok()).map(|name| self.package(name)).collect()
    }

    /// The defs that can stand for `A, B -> C`, with their params in any order. A type `_` fits all.
    pub fn find(&self, signature: &str) -> Result<Vec<Found>> {
        Query::parse(signature, &mut Types::default())?;
        let mut found = Vec::new();
        for Package { name, path, modules } in self.packages()? {
            for module in modules {
                let mut analysis = self.analyse(&path, &module)?;
                let query = Query::parse(signature, &mut analysis.checked.types)?;
                let checked = &analysis.checked;
                let is_module = checked.main.iter().all(|statement| matches!(statement.kind, StmtKind::Constant(_)));
                let defs = checked.defs.iter().zip(llmol_contracts::describe::describe(&analysis).defs);
                let fitting = defs.filter(|(def, _)| is_module && def.at.file == 0 && query.fits(def, checked));
                found.extend(fitting.map(|(_, def)| Found { package: name.clone(), module: module.clone(), def }));
            }
        }
        Ok(found)
    }
}

impl Package {
    /// Copies it to a folder that does not exist yet.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        if folder.exists() {
            return Err(HubError::Exists(folder.to_owned()));
        }
        files_in(&self.path)?.iter().try_for_each(|file| {
            let copy = folder.join(file);
            let made = fs::create_dir_all(copy.parent().unwrap_or(folder));
            made.and_then(|()| fs::copy(self.path.join(file), &copy)).map(drop).map_err(at(&copy))
        })
    }
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = match fs::read_dir(folder) {
        Err(why) if why.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()).map_err(at(folder))?,
    };
    paths.sort();
    Ok(paths)
}

/// At any depth, from `folder`.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in children(folder)? {
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        if path.is_dir() { files.extend(files_in(&path)?.iter().map(|file| name.join(file))) } else { files.push(name) }
    }
    Ok(files)
}

fn modules_in(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(files_in(folder)?.into_iter().filter(|file| crate::is_source_file(file)).collect())
}
