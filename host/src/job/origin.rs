//! A job's own copy of its program, and whether the files have moved on from it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use llmol_compiler::{Catalogue, Contracts, Modules, Source, is_same_program};
use llmol_providers::Mocks;
use llmol_vm::methods::{Effect, Param, Signature};
use llmol_vm::{Approvals, Json};

use super::error::{JobError, Result};
use super::format::{self, File, Header, Import, Method};
use crate::{Engine, Program, read_source, report};

impl Header {
    pub fn new(program: &Program, input: Json) -> Header {
        let (settings, report) = (program.engine().settings(), program.report());
        Header {
            job: format!("{:032x}", rand::random::<u128>()),
            generation: 1,
            last_id: 0,
            files: report.sources().map(File::of).collect(),
            imports: report.imports.iter().map(Import::from).collect(),
            module_root: settings.modules.0.as_deref().and_then(real_path),
            namespaces: program.engine().catalogue().namespaces().map(str::to_owned).collect(),
            methods: report.foreign.iter().map(|signature| Method::from(&**signature)).collect(),
            contracts: if settings.contracts == Contracts::None { "none" } else { "full" }.to_owned(),
            approve: settings.approvals.0.clone(),
            mock: program.engine().mocks().map(|mocks| mocks.text().to_owned()),
            input,
        }
    }

    pub fn key_prefix(&self) -> Result<u128> {
        u128::from_str_radix(&self.job, 16).map_err(|why| JobError::Damaged(format!("its id is not hex: {why}")))
    }

    /// `engine`, under the job's restrictions as well as its own. A dry run stays one, and a real job never becomes one.
    pub fn restrict(&self, engine: &Engine) -> Result<Engine> {
        let given = engine.mocks().map(Mocks::text);
        if self.mock.is_none() && given.is_some() {
            return Err(JobError::Refused("it is no dry run, so it cannot go on with mocks".to_owned()));
        }
        let mocks = given.or(self.mock.as_deref()).map(Mocks::parse).transpose();
        let mocks = mocks.map_err(|why| JobError::Damaged(format!("its mocks, {why}")))?;
        Ok(self.with_rules(engine).derive(|settings| {
            if let Some(mocks) = mocks {
                settings.registry = Arc::new(settings.registry.with_mocks(mocks));
            }
        }))
    }

    /// Whether `engine`, which is under the job's restrictions, has the same and no others.
    pub fn has_restrictions_of(&self, engine: &Engine) -> bool {
        self.approve == engine.settings().approvals.0 && self.mock.as_deref() == engine.mocks().map(Mocks::text)
    }

    fn with_rules(&self, engine: &Engine) -> Engine {
        engine.derive(|settings| {
            settings.contracts = if self.contracts == "none" { Contracts::None } else { Contracts::Full };
            settings.approvals.0.extend(self.approve.iter().cloned());
        })
    }

    /// The job's own copy, with the providers and grants of `engine`.
    pub fn load(&self, engine: &Engine) -> Result<Program> {
        Ok(engine.admit(self.analyse(engine.catalogue()))?)
    }

    /// The job's own copy, for following its journal and no more. It needs no provider and no grant.
    pub fn load_for_replay(&self, engine: &Engine) -> Result<Program> {
        let mut catalogue = Catalogue::default();
        for namespace in &self.namespaces {
            let methods = self.methods.iter().map(Method::signature).collect::<Result<Vec<_>>>()?;
            catalogue.add(namespace, methods.into_iter().filter(|method| method.namespace() == namespace));
        }
        let engine = self.with_rules(&engine.derive(|settings| settings.approvals = Approvals::default()));
        Ok(engine.compile(self.analyse(&catalogue))?)
    }

    fn analyse(&self, catalogue: &Catalogue) -> llmol_compiler::Analysis {
        let mut analysis = llmol_compiler::check(self.files[0].source(), catalogue, self);
        report::check_effects(&mut analysis);
        analysis
    }

    /// The program's file as it is now, unless it is gone.
    pub fn current_program(&self) -> Result<Option<Source>> {
        self.files[0].current()
    }

    /// Takes over the layout and comments that the files have now, so that line numbers are theirs. Any other change
    /// is drift. `program` stands in for the first file.
    pub fn refresh(&mut self, mut program: Option<Source>) -> Result<()> {
        for file in &mut self.files {
            if let Some(current) = program.take().map_or_else(|| file.current(), |given| Ok(Some(given)))? {
                if !is_same_program(&file.source(), &current) {
                    return Err(JobError::Drift { file: current.name });
                }
                file.text = current.text;
            }
        }
        Ok(())
    }
}

impl Modules for Header {
    fn load(&self, from: &str, path: &str) -> Result<Source, String> {
        let import = self.imports.iter().find(|import| import.from == from && import.path == path);
        let file = import.and_then(|import| self.files.iter().find(|file| file.name == import.module));
        file.map(File::source).ok_or_else(|| "the job has no copy of it".to_owned())
    }
}

/// A path that JSON cannot hold counts as none, and the job then relies on its own copy.
fn real_path(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.to_str().is_some())
}

impl File {
    /// A source came from a file if its name is that of one with its text.
    fn of(Source { name, text }: &Source) -> File {
        let is_it = |path: &PathBuf| path.is_file() && read_source(path).is_ok_and(|source| source.text == *text);
        File { name: name.clone(), path: real_path(Path::new(name)).filter(is_it), text: text.clone() }
    }

    fn source(&self) -> Source {
        Source::new(&self.name, &self.text)
    }

    fn current(&self) -> Result<Option<Source>> {
        let Some(path) = self.path.as_ref().filter(|path| path.is_file()) else { return Ok(None) };
        match read_source(path) {
            Ok(source) => Ok(Some(source)),
            Err(why) if why.kind() == ErrorKind::InvalidData => {
                Err(JobError::Drift { file: path.display().to_string() })
            }
            Err(why) => Err(JobError::Unreadable(format!("its program {}: {why}", path.display()))),
        }
    }
}

impl From<&llmol_compiler::Import> for Import {
    fn from(import: &llmol_compiler::Import) -> Import {
        let llmol_compiler::Import { from, path, module } = import.clone();
        Import { from, path, module }
    }
}

impl From<&Signature> for Method {
    fn from(signature: &Signature) -> Method {
        let param = |param: &Param| format::Param {
            name: param.name.clone(),
            ty: param.ty.clone(),
            required: param.required,
            variadic: param.variadic,
            default: param.default.as_ref().map(Json::to_string),
        };
        Method {
            name: signature.name.clone(),
            hint: signature.hint.clone(),
            params: signature.params.iter().map(param).collect(),
            result: signature.result.clone(),
            write: signature.effect == Effect::Write,
            idempotent: signature.idempotent,
            deterministic: signature.deterministic,
        }
    }
}

impl Method {
    fn signature(&self) -> Result<Signature> {
        let damaged = |why: &dyn std::fmt::Display| JobError::Damaged(format!("its method {}: {why}", self.name));
        let Method { name, hint, params, result, write, idempotent, deterministic } = self.clone();
        let mut signature = Signature::new(&format!("{name}() -> any"), &hint).map_err(|why| damaged(&why))?;
        for format::Param { name, ty, required, variadic, default } in params {
            let default = default.as_deref().map(Json::parse).transpose().map_err(|why| damaged(&why))?;
            signature.params.push(Param { name, ty, required, default, variadic });
        }
        let effect = if write { Effect::Write } else { Effect::Read };
        Ok(Signature { result, effect, idempotent, deterministic, ..signature })
    }
}
