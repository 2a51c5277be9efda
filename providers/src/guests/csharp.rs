//! `csharp`: a method of a .NET assembly, in a new process for each call.
//!
//! The runner is compiled once for each version of .NET, by the SDK's own compiler, and kept in the user's cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use etcetera::BaseStrategy;
use serde_json::json;

use super::{GuestConfig, Language};
use crate::{Call, Failure, Json, Need, Provider, Secrets, Signature, Unavailable, child};

const CSHARP: Language = Language {
    namespace: "csharp",
    kind: "CSharpError",
    command: "dotnet",
    variable: "LLMOL_DOTNET",
    how_to_install: "Install the .NET SDK, 8 or later: from https://dot.net, or `conda install -c conda-forge dotnet-sdk`.",
};

const SOURCE: &str = include_str!("Runner.cs");
const RUNNER: &str = "llmol-runner.dll";
const FRAMEWORK: &str = "Microsoft.NETCore.App";

/// The assemblies of the framework that the runner uses, each after `System.`.
const REFERENCES: [&str; 8] =
    ["Private.CoreLib", "Runtime", "Collections", "Linq", "Memory", "Console", "Runtime.Numerics", "Text.Json"];

pub struct CSharp {
    dotnet: Result<PathBuf, Unavailable>,
    runner: OnceLock<Result<PathBuf, Unavailable>>,
    secrets: Arc<Secrets>,
}

/// An SDK or a runtime.
struct Installed {
    version: String,
    folder: PathBuf,
}

impl CSharp {
    /// A relative path in `config` starts in `folder`.
    pub fn new(config: &GuestConfig, folder: &Path, secrets: Arc<Secrets>) -> CSharp {
        CSharp { dotnet: CSHARP.find(config, folder), runner: OnceLock::new(), secrets }
    }

    fn dotnet(&self) -> Result<Command, Unavailable> {
        let mut dotnet = child::command(self.dotnet.clone()?, &self.secrets);
        // A process that is killed would leave its debugging sockets behind.
        dotnet.env("DOTNET_EnableDiagnostics", "0");
        Ok(dotnet)
    }

    fn runner(&self) -> Result<Command, Unavailable> {
        let mut dotnet = self.dotnet()?;
        dotnet.arg(self.runner.get_or_init(|| self.cached_runner()).as_ref().map_err(Clone::clone)?);
        Ok(dotnet)
    }

    fn cached_runner(&self) -> Result<PathBuf, Unavailable> {
        let runtime = self.newest("--list-runtimes", FRAMEWORK, "runtime")?;
        let mut hash = DefaultHasher::new();
        SOURCE.hash(&mut hash);
        let cache = etcetera::choose_base_strategy().map_err(|why| no_cache(io::Error::other(why)))?.cache_dir();
        let folder = cache.join(format!("llmol/csharp-{}-{:016x}", runtime.version, hash.finish()));
        if !folder.join(RUNNER).exists() {
            fs::create_dir_all(&folder).map_err(no_cache)?;
            self.compile(&runtime, &folder)?;
        }
        Ok(folder.join(RUNNER))
    }

    /// Other processes may be at it too, so each file is renamed into place, and the assembly last.
    fn compile(&self, runtime: &Installed, folder: &Path) -> Result<(), Unavailable> {
        const SETTINGS: &str = "llmol-runner.runtimeconfig.json";
        let sdk = self.newest("--list-sdks", "", "SDK")?;
        let work = tempfile::tempdir_in(folder).map_err(no_cache)?;
        let settings = json!({"runtimeOptions": {"framework": {"name": FRAMEWORK, "version": runtime.version}}});
        fs::write(work.path().join(SETTINGS), settings.to_string()).map_err(no_cache)?;
        fs::write(work.path().join("Runner.cs"), SOURCE).map_err(no_cache)?;
        let mut compiler = self.dotnet()?;
        compiler.arg(sdk.folder.join("Roslyn/bincore/csc.dll"));
        compiler.args(["-nologo", "-nullable:enable", "-optimize"]);
        compiler.arg(format!("-out:{}", work.path().join(RUNNER).display())).arg(work.path().join("Runner.cs"));
        compiler.args(REFERENCES.map(|name| format!("-r:{}/System.{name}.dll", runtime.folder.display())));
        CSHARP.output_of(&mut compiler)?;
        [SETTINGS, RUNNER]
            .iter()
            .try_for_each(|file| fs::rename(work.path().join(file), folder.join(file)))
            .map_err(no_cache)
    }

    /// `dotnet` lists `NAME VERSION [FOLDER]`, oldest first. An SDK has no name.
    fn newest(&self, option: &str, name: &str, what: &str) -> Result<Installed, Unavailable> {
        let newest = CSHARP.output_of(self.dotnet()?.arg(option))?.lines().rev().find_map(|line| {
            let (version, folder) = line.strip_prefix(name)?.trim().strip_suffix(']')?.split_once(" [")?;
            Some(Installed { version: version.to_owned(), folder: Path::new(folder).join(version) })
        });
        newest.ok_or_else(|| CSHARP.missing(&format!("`dotnet {option}` lists no {what}")))
    }
}

fn no_cache(why: io::Error) -> Unavailable {
    Unavailable::new(
        format!("The provider `csharp` cannot keep its runner in the user's cache folder: {why}."),
        "Set XDG_CACHE_HOME to a folder that can be written to.",
    )
}

impl Provider for CSharp {
    fn namespace(&self) -> &str {
        CSHARP.namespace
    }

    fn methods(&self) -> Vec<Signature> {
        let invoke = Signature::new(
            "csharp.invoke(assembly: string, type: string, method: string, args?: array|object) -> any",
            "Calls a public .NET method. assembly is a .dll's path or a framework assembly's name.",
        );
        vec![invoke.expect("the declaration is valid").fails(&[CSHARP.kind])]
    }

    fn needs(&self, _: &str) -> Option<Need> {
        Some(CSHARP.need())
    }

    fn ready(&self) -> Result<(), Unavailable> {
        self.runner().map(drop)
    }

    async fn call(&self, call: &Call) -> Result<Json, Failure> {
        CSHARP.run(self.runner().map_err(|why| CSHARP.not_ready(why))?, call, &self.secrets).await
    }
}
