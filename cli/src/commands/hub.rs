//! `hub`: the local cache of packages, and new projects.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use etcetera::BaseStrategy;
use llmol::hub::{Found, Hub, HubError, Package};
use serde::Serialize;
use serde_json::json;

use crate::access;
use crate::console::{Console, table_or};
use crate::problem::{Exit, Fault, Problem};

const MAIN: &str = include_str!("scaffold/main.jsonl");
const CONFIG: &str = include_str!("scaffold/llmol.toml");

#[derive(Subcommand)]
pub enum HubCommand {
    /// Put the modules of a .tar or .tar.gz in the cache
    Install {
        /// A local file
        tarball: PathBuf,
        /// By default the tarball's, without its extensions
        #[arg(long)]
        name: Option<String>,
        /// Replace a package of that name
        #[arg(long)]
        force: bool,
    },
    /// List the packages in the cache
    List,
    /// Find installed defs by signature
    Find {
        /// Such as 'array<int>, int -> int'. The order of params is free, and _ fits any type
        #[arg(allow_hyphen_values = true)]
        signature: String,
    },
    /// Copy a package into a project, as lib/PACKAGE
    Add {
        /// A name from hub list
        package: String,
        /// The project's folder
        #[arg(default_value = ".")]
        project: PathBuf,
    },
    /// Start a project: a program with a contract and a hole, and a config
    Scaffold {
        /// Its folder
        project: PathBuf,
        /// Add this package too
        #[arg(long, value_name = "PACKAGE")]
        with: Vec<String>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Listing<'a> {
    Packages(&'a [Package]),
    Defs(&'a [Found]),
}

pub fn dispatch(command: HubCommand, console: &mut Console) -> Result<(), Fault> {
    let homeless = |why| Fault::usage(format!("There is nowhere to keep packages: {why}."), "Set HOME.");
    let folder = etcetera::choose_base_strategy().map_err(homeless)?.cache_dir().join("llmol/hub");
    carry_out(command, &access::bare_engine().hub(folder), console).map_err(|error| match error {
        HubError::Invalid(report) => Fault::from(*report),
        error => {
            let (exit, code, fix) = match error {
                HubError::Archive(_) => {
                    (Exit::Failed, "InvalidArchive", "Pack only plain files and folders, by relative paths.")
                }
                HubError::Exists(_) => (Exit::Usage, "Usage", "Choose another name, or for install give --force."),
                HubError::Signature(_) => {
                    (Exit::Usage, "Usage", "Write types, an arrow and a type: 'string, int -> bool'.")
                }
                HubError::Io { .. } => (Exit::Usage, "UnreadableFile", "Check the path and its rights."),
                _ => (Exit::Usage, "Usage", "`llmol hub list` shows the packages, and install takes --name."),
            };
            Fault::new(exit, Problem::new(code, format!("Cannot do that: {error}."), fix))
        }
    })
}

fn carry_out(command: HubCommand, hub: &Hub, console: &mut Console) -> Result<(), HubError> {
    let row = |it: &Package| {
        format!("{}\t{}", it.name, Vec::from_iter(it.modules.iter().map(|it| it.display().to_string())).join(" "))
    };
    match command {
        HubCommand::Install { tarball, name, force } => {
            let file = tarball.file_name().unwrap_or_default().to_string_lossy();
            let stem = [".tar.gz", ".tgz", ".tar"].iter().find_map(|end| file.strip_suffix(end)).unwrap_or(&file);
            let package = hub.install(&tarball, name.as_deref().unwrap_or(stem), force)?;
            console.say(&package, || row(&package));
        }
        HubCommand::List => {
            let packages = hub.packages()?;
            console.say(&Listing::Packages(&packages), || table_or("No packages.", packages.iter().map(row)));
        }
        HubCommand::Find { signature } => {
            let row = |Found { package, module, def }: &Found| {
                let params = Vec::from_iter(def.params.iter().map(|it| format!("{}: {}", it.name, it.ty))).join(", ");
                format!("{package}/{}\t{}({params}) -> {}", module.display(), def.name, def.result)
            };
            let found = hub.find(&signature)?;
            console.say(&Listing::Defs(&found), || table_or("No def fits.", found.iter().map(row)));
        }
        HubCommand::Add { package, project } => created(&add(&hub.package(&package)?, &project)?, console),
        HubCommand::Scaffold { project, with } => {
            let packages: Vec<_> = with.iter().map(|name| hub.package(name)).collect::<Result<_, _>>()?;
            let own = [("main.jsonl", MAIN), ("llmol.toml", CONFIG)].map(|(name, text)| (project.join(name), text));
            let mut places = own.iter().map(|it| it.0.clone()).chain(packages.iter().map(|it| place_of(it, &project)));
            if let Some(taken) = places.find(|path| path.symlink_metadata().is_ok()) {
                return Err(HubError::Exists(taken));
            }
            let mut files = Vec::new();
            for (path, text) in own {
                let written = fs::create_dir_all(&project).and_then(|()| fs::write(&path, text));
                written.map_err(|why| HubError::Io { path: path.clone(), why })?;
                files.push(path.display().to_string());
            }
            packages.iter().try_for_each(|package| add(package, &project).map(|added| files.extend(added)))?;
            created(&files, console);
        }
    }
    Ok(())
}

fn place_of(package: &Package, project: &Path) -> PathBuf {
    project.join("lib").join(&package.name)
}

/// Gives the paths of the copies of its modules.
fn add(package: &Package, project: &Path) -> Result<Vec<String>, HubError> {
    let place = place_of(package, project);
    package.copy_to(&place)?;
    Ok(package.modules.iter().map(|module| place.join(module).display().to_string()).collect())
}

fn created(files: &[String], console: &mut Console) {
    console.say(&json!({ "created": files }), || files.join("\n"));
}
