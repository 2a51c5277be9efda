//! What a host offers its programs, and the way from source to a program that can run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use llmol_compiler::tree::Position;
use llmol_compiler::{Analysis, Catalogue, Code, Contracts, Source};
use llmol_contracts::Cancel;
use llmol_contracts::describe::{Description, describe};
use llmol_providers::{BadMock, Mocks, Provider, Signature, Unavailable};
use llmol_vm::{Approvals, Limits, Listing, Tier};

use crate::files::ModuleRoot;
use crate::registry::{BadProvider, Registry};
use crate::report::{self, Report, StreamValidator};
use crate::{BadConfig, Config, Method, Program, admission, standard};

/// Providers, a module root and limits. It is cheap to clone and can be shared between threads.
#[derive(Clone)]
pub struct Engine(Arc<Settings>);

/// Sets up an [`Engine`]. It starts with no providers, no modules, tight limits and every contract checked.
#[must_use]
pub struct Builder(Settings);

#[derive(Clone)]
pub(crate) struct Settings {
    pub registry: Arc<Registry>,
    pub modules: ModuleRoot,
    pub limits: Limits,
    pub timeout: Option<Duration>,
    pub contracts: Contracts,
    pub tier: Tier,
    pub approvals: Approvals,
    pub require_proof: bool,
    pub solver: Option<PathBuf>,
    pub cancel: Cancel,
}

impl Builder {
    /// Offers a closure as a method. Those with the same namespace make up one provider.
    pub fn method(mut self, method: Method) -> Result<Builder, BadProvider> {
        self.registry().add_method(method)?;
        Ok(self)
    }

    /// Offers one more namespace of methods.
    pub fn provider(mut self, provider: impl Provider) -> Result<Builder, BadProvider> {
        self.registry().add(provider)?;
        Ok(self)
    }

    /// Offers a namespace whose provider is built only once a program names it.
    pub fn lazy_provider<P: Provider>(
        mut self,
        namespace: &str,
        build: impl FnOnce() -> Result<P, Unavailable> + Send + 'static,
    ) -> Result<Builder, BadProvider> {
        self.registry().add_lazy(namespace, build)?;
        Ok(self)
    }

    /// Offers the standard providers that `config` selects, with the grants, secrets and limits of `config`.
    /// Providers of the host's own that it grants, mocks or has approved come before this.
    pub fn standard_providers(mut self, config: &Config) -> Result<Builder, BadConfig> {
        standard::install(self.registry(), config)?;
        let Settings { limits, timeout, .. } = &mut self.0;
        limits.steps = config.max_steps.or(limits.steps);
        limits.memory = config.max_memory.unwrap_or(limits.memory);
        limits.depth = config.max_depth.unwrap_or(limits.depth);
        *timeout = config.timeout.or(*timeout);
        config.approve.iter().try_fold(self, |builder, target| builder.approve(target))
    }

    /// Answers every call of a provider from `mocks`, for a dry run that needs no grant. The providers come before this.
    pub fn mocks(mut self, mocks: Mocks) -> Result<Builder, BadMock> {
        self.registry().mock(mocks)?;
        Ok(self)
    }

    fn registry(&mut self) -> &mut Registry {
        Arc::get_mut(&mut self.0.registry).expect("only a built engine shares its registry")
    }

    /// Lets programs `use` the modules beneath this folder. Neither `..` nor a link leads out of it.
    pub fn module_root(mut self, folder: impl Into<PathBuf>) -> Builder {
        self.0.modules = ModuleRoot(Some(folder.into()));
        self
    }

    /// The steps, memory and depth of each run. By default, [`Limits::default`].
    pub fn limits(mut self, limits: Limits) -> Builder {
        self.0.limits = limits;
        self
    }

    /// The time from starting or continuing a run until its outcome, waits included. By default, a minute.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Builder {
        self.0.timeout = timeout.into();
        self
    }

    /// Whether hot code is compiled to machine code. By default it is, given the `native` feature.
    pub fn tier(mut self, tier: Tier) -> Builder {
        self.0.tier = tier;
        self
    }

    /// Whether contracts are checked while a program runs. The checks at load are always made.
    pub fn contracts(mut self, contracts: Contracts) -> Builder {
        self.0.contracts = contracts;
        self
    }

    /// Has each call of this method, or of any in this namespace, wait for an answer of `true`. Its provider comes first.
    pub fn approve(mut self, target: &str) -> Result<Builder, BadConfig> {
        let (catalogue, namespace) = (&self.0.registry.catalogue, crate::registry::namespace_of(target));
        let lacks_it = |methods: &[Arc<Signature>]| methods.iter().all(|method| method.name != target);
        if catalogue.namespaces().all(|known| known != namespace)
            || (target != namespace && catalogue.provider(namespace).is_some_and(lacks_it))
        {
            return Err(BadConfig::UnknownApproval(target.to_owned()));
        }
        self.0.approvals.0.insert(target.to_owned());
        Ok(self)
    }

    /// Whether to load only programs in which Z3 verifies every def that has a contract.
    pub fn require_proof(mut self, is_required: bool) -> Builder {
        self.0.require_proof = is_required;
        self
    }

    /// The Z3 to prove with. By default, the one that `LLMOL_Z3` names, or else the one on `PATH`.
    pub fn solver(mut self, z3: impl Into<PathBuf>) -> Builder {
        self.0.solver = Some(z3.into());
        self
    }

    pub fn build(self) -> Engine {
        Engine(Arc::new(self.0))
    }
}

impl Default for Engine {
    fn default() -> Engine {
        Engine::builder().build()
    }
}

impl Engine {
    pub fn builder() -> Builder {
        Builder(Settings {
            registry: Arc::default(),
            modules: ModuleRoot::default(),
            limits: Limits::default(),
            timeout: Some(Duration::from_secs(60)),
            contracts: Contracts::Full,
            tier: Tier::Auto,
            approvals: Approvals::default(),
            require_proof: false,
            solver: None,
            cancel: Cancel::default(),
        })
    }

    /// Every method that a program may name.
    pub fn catalogue(&self) -> &Catalogue {
        &self.0.registry.catalogue
    }

    /// What stands in for the providers, in a dry run.
    pub fn mocks(&self) -> Option<&Mocks> {
        self.0.registry.mocks.as_deref()
    }

    /// Makes every static check, and runs nothing. A program with holes is valid.
    pub fn validate(&self, source: impl Into<Source>) -> Report {
        self.analyse(source.into()).into()
    }

    /// As [`Engine::validate`], for text that arrives in pieces.
    pub fn validate_stream(&self, name: impl Into<String>) -> StreamValidator<'_> {
        StreamValidator::new(llmol_compiler::Validator::new(name, self.catalogue(), &self.0.modules))
    }

    /// The defs and contracts of a valid program, and each effect that it can reach.
    pub fn describe(&self, source: impl Into<Source>) -> Result<Description, Report> {
        let analysis = self.analyse_valid(source.into())?;
        let mut description = describe(&analysis);
        let needs = admission::needs(&self.0.registry, &description.effects);
        let grants = needs.iter().map(|it| it.need.name.clone()).collect();
        description.flags = needs.into_iter().flat_map(|it| it.flags).collect();
        description.flags.extend(admission::secret_flags(&self.0.registry, &description.effects));
        description.grants = grants;
        Ok(description)
    }

    /// Validates, checks the grants and compiles. This is the only way to a program that can run.
    pub fn load(&self, source: impl Into<Source>) -> Result<Program, Report> {
        self.admit(self.analyse(source.into()))
    }

    /// The bytecode of a valid program. It needs no grant, since nothing can run.
    pub fn disassemble(&self, source: impl Into<Source>) -> Result<Vec<Listing>, Report> {
        Ok(self.compile(self.analyse(source.into()))?.disassemble())
    }

    /// Compiles a program that has its grants. What is wrong with the program itself is reported first, and alone.
    pub(crate) fn admit(&self, mut analysis: Analysis) -> Result<Program, Report> {
        if analysis.holes.is_empty() && analysis.is_valid() {
            let obstacles = admission::obstacles(&self.0.registry, &analysis);
            report::merge(&mut analysis, obstacles);
        }
        self.compile(analysis)
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0
    }

    /// An engine with the same providers.
    pub(crate) fn derive(&self, change: impl FnOnce(&mut Settings)) -> Engine {
        let mut settings = Settings::clone(&self.0);
        change(&mut settings);
        Engine(Arc::new(settings))
    }

    pub(crate) fn analyse(&self, source: Source) -> Analysis {
        let mut analysis = llmol_compiler::check(source, self.catalogue(), &self.0.modules);
        report::check_effects(&mut analysis);
        analysis
    }

    /// For what needs a program without errors.
    pub(crate) fn analyse_valid(&self, source: Source) -> Result<Analysis, Report> {
        let analysis = self.analyse(source);
        if analysis.is_valid() { Ok(analysis) } else { Err(analysis.into()) }
    }

    pub(crate) fn compile(&self, mut analysis: Analysis) -> Result<Program, Report> {
        let unfilled = analysis.holes.iter().map(|hole| {
            let (name, filling) = (&hole.name, if hole.is_body { "an array of statements" } else { "an expression" });
            let message = format!("The hole `?{name}` is not filled, so the program cannot run.");
            analysis.sources.diagnostic(hole.at, Code::UnfilledHole, message, format!("Write {filling} in its place."))
        });
        let unfilled = unfilled.take(report::MAX_HOLES_LISTED).collect();
        report::merge(&mut analysis, unfilled);
        self.apply_proofs(&mut analysis);
        if !analysis.is_valid() {
            return Err(analysis.into());
        }
        match llmol_compiler::emit(&analysis.checked, self.0.contracts) {
            Ok(code) => Ok(Program::new(self.clone(), code, analysis)),
            Err(too_large) => {
                let (message, fix) =
                    (too_large.to_string(), "Split it into smaller defs, and pass bulk data as input.");
                analysis.diagnostics.push(analysis.sources.diagnostic(
                    Position::START,
                    Code::ProgramTooLarge,
                    message,
                    fix,
                ));
                Err(analysis.into())
            }
        }
    }
}
