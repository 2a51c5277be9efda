//! Proofs of a program's contracts. They need Z3, which is started only when one is asked for.

mod artifact;

use std::collections::BTreeMap;

pub use artifact::{Artifact, BadArtifact, Replay};
use llmol_compiler::tree::{DefId, Position};
use llmol_compiler::{Analysis, Code, Contracts, Diagnostic, Severity};
pub use llmol_contracts::Cancel;
use llmol_contracts::prove::drop_proved_checks;
pub use llmol_contracts::prove::{
    DefReport, Kind, Level, NoSolver, Obligation, OpenObligation, Prover, Report as Proofs, Status, StrongerContract,
    Trust, TrustReport,
};
use llmol_contracts::strength::{Baseline, coverage};
pub use llmol_contracts::strength::{Coverage, DefCoverage, Power, Survivor, Weakness};
use serde::Serialize;

use crate::{Engine, Report, Source, report};

/// What to report besides the levels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// A def that has a contract and is not verified is an error.
    pub strict: bool,
    pub trust_report: bool,
    pub obligations: bool,
    pub weakness_check: bool,
    pub cdp: bool,
    pub spec_coverage: bool,
}

#[derive(Debug, Serialize)]
pub struct Verification {
    #[serde(flatten)]
    pub proofs: Proofs,
    /// Z3's version.
    pub solver: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust_report: Option<TrustReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_obligations: Option<Vec<OpenObligation>>,
    /// For each def without `@weak_ok` whose contract a trivial body meets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weak: Option<BTreeMap<String, Weakness>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cdp: Option<BTreeMap<String, Power>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec_coverage: Option<Coverage>,
    /// The sources, the program's warnings, and a diagnostic for each def that is refuted, weak, or with `strict` not
    /// verified.
    #[serde(skip)]
    pub report: Report,
}

impl Engine {
    /// The same engine, but that its proofs, tests and patches give up once `cancel` is set.
    pub fn cancelled_by(&self, cancel: Cancel) -> Engine {
        self.derive(|settings| settings.cancel = cancel)
    }

    /// Starts the engine's [solver](crate::Builder::solver).
    pub fn prover(&self) -> Result<Prover, NoSolver> {
        let prover = self.settings().solver.clone().map_or_else(Prover::find, Prover::at)?;
        Ok(prover.cancelled_by(self.settings().cancel.clone()))
    }

    /// Proves or refutes what it can of every def of a valid program. The top level does not run and no provider is
    /// called, so it needs no grants.
    pub fn verify(&self, source: impl Into<Source>, prover: &Prover, options: Options) -> Result<Verification, Report> {
        let mut analysis = self.analyse_valid(source.into())?;
        let (checked, cases) = (&analysis.checked, crate::testing::Options::default());
        let proofs = prover.verify(checked);
        let mut findings = shortfalls(&analysis, &proofs, options.strict);
        let (mut weak, mut cdp) = (BTreeMap::new(), BTreeMap::new());
        let is_wanted = || (options.weakness_check || options.cdp) && !self.settings().cancel.is_set();
        for (def, id) in checked.defs.iter().zip(0..).filter(|_| is_wanted()) {
            let Some(baseline) = Baseline::new(checked, DefId(id), &cases, prover) else { continue };
            cdp.extend(options.cdp.then(|| (def.name.to_string(), baseline.power())));
            if options.weakness_check
                && def.weak_ok.is_none()
                && let Some(weakness) = baseline.weakness()
            {
                let message = format!("The contract of `{}` is also met by the body `{}`.", def.name, weakness.body);
                let fix = "Say in @post what the result is, or say why not in @weak_ok.";
                findings.push(warning(analysis.sources.diagnostic(def.at, Code::WeakContract, message, fix)));
                weak.insert(def.name.to_string(), weakness);
            }
        }
        let trust_report = options.trust_report.then(|| TrustReport::new(checked, &proofs));
        let open_obligations = options.obligations.then(|| prover.open_obligations(checked, &proofs));
        let spec_coverage = options.spec_coverage.then(|| coverage(checked));
        report::merge(&mut analysis, findings);
        Ok(Verification {
            proofs,
            solver: prover.solver_version().to_owned(),
            trust_report,
            open_obligations,
            weak: options.weakness_check.then_some(weak),
            cdp: options.cdp.then_some(cdp),
            spec_coverage,
            report: analysis.into(),
        })
    }

    /// [`Engine::verify`], with the engine's own solver. If that cannot be started, the report has `NoSolver`.
    pub fn prove(&self, source: impl Into<Source>, options: Options) -> Result<Verification, Report> {
        match self.prover() {
            Ok(prover) => self.verify(source, &prover, options),
            Err(why) => {
                let mut analysis = self.analyse_valid(source.into())?;
                let finding = no_solver(&analysis, &why);
                report::merge(&mut analysis, vec![finding]);
                Err(analysis.into())
            }
        }
    }

    /// Holds a valid program to [`Builder::require_proof`](crate::Builder::require_proof), and takes out the checks
    /// that [`Contracts::Unproven`] does without.
    pub(crate) fn apply_proofs(&self, analysis: &mut Analysis) {
        let (is_required, drops) = (self.settings().require_proof, self.settings().contracts == Contracts::Unproven);
        if !is_required && !drops || !analysis.is_valid() {
            return;
        }
        let findings = match self.prover().map(|prover| prover.verify(&analysis.checked)) {
            Ok(proofs) => {
                let findings = if is_required { shortfalls(analysis, &proofs, true) } else { Vec::new() };
                if drops {
                    drop_proved_checks(&mut analysis.checked, &proofs);
                }
                findings
            }
            Err(why) => {
                let finding = no_solver(analysis, &why);
                vec![if is_required { finding } else { warning(finding) }]
            }
        };
        report::merge(analysis, findings);
    }
}

fn no_solver(analysis: &Analysis, why: &NoSolver) -> Diagnostic {
    analysis.sources.diagnostic(Position::START, Code::NoSolver, why.to_string(), NoSolver::FIX)
}

fn warning(diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..diagnostic }
}

/// An error for each counterexample, and if `strict` for each other def that has a contract and is not verified.
fn shortfalls(analysis: &Analysis, proofs: &Proofs, strict: bool) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (def, report) in analysis.checked.defs.iter().zip(&proofs.defs) {
        let mut add = |line, code, message, fix| {
            findings.push(analysis.sources.diagnostic(Position { line, column: 1, ..def.at }, code, message, fix));
        };
        for obligation in &report.obligations {
            let Some(args) = &obligation.counterexample else { continue };
            let fix = "Mend the body, or the contract: keep the arguments out with a type or @pre, or list the kind in @throws.";
            add(
                obligation.line.max(def.at.line),
                Code::Refuted,
                format!("`{}` on {args} breaks {obligation}.", def.name),
                fix,
            );
        }
        if strict && matches!(report.level, Level::Tested | Level::Asserted) {
            let open = report.obligations.iter().find(|it| it.status != Status::Proved && it.kind != Kind::Decreases);
            let why =
                open.map(|open| format!("There is no proof of {open}.")).or(report.reason.clone()).unwrap_or_default();
            let fix = "Add an @invariant, or strengthen a callee's contract. `llmol verify --obligations` lists what is open.";
            add(
                open.map_or(def.at.line, |open| open.line),
                Code::Unproved,
                format!("`{}` is not verified. {why}", def.name),
                fix,
            );
        }
    }
    findings
}
