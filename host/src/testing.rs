//! Tests of a program's defs: `@examples`, and properties made from types and `@pre`.

pub use llmol_contracts::execute::Breach;
pub use llmol_contracts::testing::{
    Counterexample, DefTests, Ending, ExampleResult, Options, Property, TestReport, Verdict,
};

use crate::{Engine, Report, Source};

impl Engine {
    /// Tests every def of a valid program. The top level does not run and no provider is called, so it needs no
    /// grants. Z3, if it is there, makes inputs where `@pre` is narrow.
    pub fn test(&self, source: impl Into<Source>, options: &Options) -> Result<TestReport, Report> {
        let analysis = self.analyse_valid(source.into())?;
        Ok(llmol_contracts::testing::test(
            &analysis.checked,
            options,
            self.prover().ok().as_ref(),
            &self.settings().cancel,
        ))
    }
}
