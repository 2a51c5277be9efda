//! The fuzz targets. Each takes any bytes and panics only on a fault of llmol.

mod programs;
mod sources;
mod tiers;

use std::sync::Arc;

use llmol_compiler::{Catalogue, Code, Contracts, NoModules, Source};
use llmol_vm::{Limits, Program};

pub use programs::{program, snapshot};
pub use sources::{expression, reader};
pub use tiers::tiers;

const LIMITS: Limits = Limits { steps: Some(30_000), memory: 64 << 20, depth: 200 };

/// The program, or the codes of what is wrong with it.
fn compile(text: &str) -> Result<Arc<Program>, Vec<Code>> {
    let analysis = llmol_compiler::check(Source::new("fuzz.jsonl", text), &Catalogue::default(), &NoModules);
    let effects = llmol_contracts::effects::check(&analysis);
    let mut codes = Vec::from_iter(analysis.diagnostics.iter().chain(&effects).map(|diagnostic| diagnostic.code));
    codes.extend(analysis.holes.first().map(|_| Code::UnfilledHole));
    if !codes.is_empty() {
        return Err(codes);
    }
    Ok(Arc::new(llmol_compiler::emit(&analysis.checked, Contracts::Full).expect("a fuzzer's program is small")))
}
