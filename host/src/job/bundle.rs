//! A program on its way between machines, for a driver that keeps a record of its own, as Temporal does.

use std::time::Duration;

use llmol_compiler::{Code, Contracts, Source};
use llmol_providers::Call;
use llmol_vm::{Json, Limits, Tier, Vm};
use serde::{Deserialize, Serialize};

use super::error::{JobError, Result};
use super::format::{File, Header, Import, Method};
use super::runner::of_repeat;
use crate::registry::namespace_of;
use crate::world::{Reply, attempt};
use crate::{Engine, Program, Report};

/// A program and its modules as text. Once an engine has [admitted](Engine::admit_bundle) it, it also has that engine's
/// limits, tier and approval rules and the methods that it names, so that it compiles the same anywhere. It never holds a
/// grant or a secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bundle {
    header: Header,
    limits: Option<(Option<u64>, usize, u32)>,
    timeout: Option<Duration>,
    #[serde(default)]
    tier: Tier,
}

impl Engine {
    /// Gathers a program's modules. A provider that this engine lacks is no error, since another engine will run it.
    pub fn bundle(&self, source: impl Into<Source>) -> Result<Bundle, Report> {
        let report = self.validate(source);
        if !report.is_valid() && report.diagnostics().iter().all(|it| it.code != Code::UnknownProvider) {
            return Err(report);
        }
        let file = |Source { name, text }: &Source| File { name: name.clone(), path: None, text: text.clone() };
        let header = Header {
            job: format!("{:032x}", rand::random::<u128>()),
            generation: 1,
            last_id: 0,
            files: report.sources().map(file).collect(),
            imports: report.imports.iter().map(Import::from).collect(),
            module_root: None,
            namespaces: Vec::new(),
            methods: Vec::new(),
            contracts: String::new(),
            approve: Default::default(),
            mock: None,
            input: Json::null(),
        };
        Ok(Bundle { header, limits: None, timeout: None, tier: Tier::default() })
    }

    /// Checks it as [`Engine::load`] does, grants included. Whatever terms it came with give way to this engine's.
    pub fn admit_bundle(&self, Bundle { mut header, .. }: Bundle) -> Result<Bundle> {
        if header.files.is_empty() {
            return Err(JobError::Damaged("it has no program".to_owned()));
        }
        header.key_prefix()?;
        let (program, settings) = (header.load(self)?, self.settings());
        header.namespaces = self.catalogue().namespaces().map(str::to_owned).collect();
        header.methods = program.report().foreign.iter().map(|signature| Method::from(&**signature)).collect();
        header.contracts = if settings.contracts == Contracts::None { "none" } else { "full" }.to_owned();
        header.approve = settings.approvals.0.clone();
        let Limits { steps, memory, depth } = settings.limits;
        Ok(Bundle { header, limits: Some((steps, memory, depth)), timeout: settings.timeout, tier: settings.tier })
    }

    /// Carries out one call as a run would: within this engine's grants, and with its secrets scrubbed from the answer.
    /// `is_repeat` says that an earlier attempt at this write may have left. It needs a tokio runtime.
    pub async fn perform(&self, call: &Call, is_repeat: bool) -> Reply {
        let registry = self.settings().registry.clone();
        if !registry.is_set_up(call.target()) {
            let (registry, namespace) = (registry.clone(), namespace_of(call.target()).to_owned());
            // If that fails, the call is refused below.
            let _ = tokio::task::spawn_blocking(move || registry.catalogue.provider(&namespace).is_some()).await;
        }
        let reply = attempt(&registry, call, call.request().timeout_ms).await;
        reply.map_err(|error| if is_repeat && call.request().write { of_repeat(error) } else { error })
    }
}

impl Bundle {
    /// What [`Call::new`] takes, so that idempotency keys are the same on every machine.
    pub fn keys(&self) -> u128 {
        self.header.key_prefix().unwrap_or_default()
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// A VM for an admitted bundle. It needs no provider, and whoever drives it answers its requests.
    pub fn start(&self, input: &Json) -> Result<Vm> {
        self.compile()?.new_vm(input).map_err(JobError::BadInput)
    }

    /// The same, from a [`Vm::snapshot`].
    pub fn restore(&self, snapshot: &[u8]) -> Result<Vm> {
        self.compile()?.restore_vm(snapshot).map_err(|why| JobError::Damaged(why.to_string()))
    }

    fn compile(&self) -> Result<Program> {
        let (steps, memory, depth) = self.limits.ok_or_else(|| JobError::Refused("it is not admitted".to_owned()))?;
        self.header.load_for_replay(&Engine::builder().limits(Limits { steps, memory, depth }).tier(self.tier).build())
    }
}
