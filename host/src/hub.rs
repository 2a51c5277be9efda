//! A local cache of packages: folders of modules, installed from tarballs.
//!
//! A project uses a package by taking a copy, so a program never reads outside its own module root.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use llmol_compiler::tree::{Checked, Def, StmtKind};
use llmol_vm::types::{Type, TypeId, Types};
use serde::Serialize;
use tar::EntryType;

use crate::files::ModuleRoot;
use crate::{DefDescription, Engine, Report};

const MAX_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 10_000;
const MAX_PATH_DEPTH: usize = 32;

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
        let (place, mut file) = (self.place_of(name)?, BufReader::new(File::open(tarball).map_err(at(tarball))?));
        if place.exists() && !replaces {
            return Err(HubError::Exists(place));
        }
        let draft = fs::create_dir_all(&self.folder).and_then(|()| tempfile::tempdir_in(&self.folder));
        let draft = draft.map_err(at(&self.folder))?;
        let mut root = draft.path().join(name);
        let is_gzipped = file.fill_buf().map_err(at(tarball))?.starts_with(&[0x1f, 0x8b]);
        let unpacked = if is_gzipped { unpack(MultiGzDecoder::new(file), &root) } else { unpack(file, &root) };
        unpacked.map_err(|why| HubError::Archive(why.to_string()))?;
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

/// Makes only folders and plain files, and only beneath `root`. With no links, no path can lead elsewhere.
fn unpack(tar: impl Read, root: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(tar.take(MAX_BYTES));
    let mut unpack_all = || {
        for (count, entry) in archive.entries()?.enumerate() {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            let refuse = |why: &str| Err(io::Error::other(format!("{} {why}", path.display())));
            if count == MAX_ENTRIES || path.components().count() > MAX_PATH_DEPTH {
                return refuse(&format!("is past the limit of {MAX_ENTRIES} entries, {MAX_PATH_DEPTH} folders deep"));
            } else if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return refuse("would lie outside the package");
            }
            // macOS packs a `._` twin beside each file.
            let is_hidden = path
                .components()
                .any(|part| matches!(part, Component::Normal(name) if name.as_encoded_bytes()[0] == b'.'));
            match entry.header().entry_type() {
                EntryType::Regular if !is_hidden => {
                    fs::create_dir_all(root.join(path.parent().unwrap_or(&path)))?;
                    if io::copy(&mut entry, &mut File::create(root.join(&path))?)? < entry.size() {
                        return refuse("is cut short");
                    }
                }
                EntryType::Regular | EntryType::Directory | EntryType::XGlobalHeader => {}
                _ => return refuse("is a link or a special file"),
            }
        }
        Ok(())
    };
    let unpacked = unpack_all();
    // Reading to the end has gzip check its sum.
    let mut rest = archive.into_inner();
    let drained = unpacked.and_then(|()| io::copy(&mut rest, &mut io::sink()).map(drop));
    if rest.limit() == 0 {
        Err(io::Error::other(format!("it unpacks to {} MiB or more", MAX_BYTES >> 20)))
    } else {
        drained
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

/// `None` is `_`.
struct Query {
    arguments: Vec<Option<TypeId>>,
    result: Option<TypeId>,
}

impl Query {
    fn parse(text: &str, types: &mut Types) -> Result<Query> {
        let unreadable = |why: &str| HubError::Signature(why.to_owned());
        let (arguments, result) = text.rsplit_once("->").ok_or_else(|| unreadable("it has no `->`"))?;
        let arguments = arguments.trim().replace("->", ",");
        let arguments = arguments.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(&arguments);
        let (wildcard, comma) = (types.declare("_"), if arguments.trim().is_empty() { "" } else { "," });
        let all = types
            .parse_with(&format!("[{arguments}{comma}{result}]"), &mut |_, name| (name == "_").then_some(wildcard));
        let all = all.map_err(|bad| unreadable(&bad.message))?;
        let Type::Tuple(all) = &types[all] else { return Err(unreadable("it is not a list of types")) };
        let mut arguments = Vec::from_iter(all.iter().map(|&ty| Some(ty).filter(|&ty| ty != wildcard)));
        let result = arguments.pop().flatten();
        Ok(Query { arguments, result })
    }

    fn fits(&self, def: &Def, Checked { types, .. }: &Checked) -> bool {
        let takes = |argument: usize, param: usize| {
            self.arguments[argument]
                .is_none_or(|given| types.implies(given, def.params[param].ty.unwrap_or(Types::ANY)))
        };
        let (count, required) =
            (self.arguments.len(), def.params.iter().rposition(|it| it.default.is_none()).map_or(0, |at| at + 1));
        let mut takers = vec![None; count];
        (required..=def.params.len()).contains(&count)
            && self.result.is_none_or(|wanted| types.implies(def.result_ty.unwrap_or(Types::ANY), wanted))
            && (0..count).all(|argument| assign(argument, &takes, &mut takers, &mut vec![false; count]))
    }
}

/// Finds an argument a param, moving earlier arguments to others if need be. `takers` has each param's argument.
fn assign(
    argument: usize,
    takes: &impl Fn(usize, usize) -> bool,
    takers: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    (0..takers.len()).any(|param| {
        let is_free = takes(argument, param)
            && !std::mem::replace(&mut tried[param], true)
            && takers[param].is_none_or(|other| assign(other, takes, takers, tried));
        takers[param] = if is_free { Some(argument) } else { takers[param] };
        is_free
    })
}
