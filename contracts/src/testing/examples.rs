//! `@examples`: each is run, and compared with what it expects.

use llmol_compiler::tree::{Def, Example};
use llmol_vm::Json;

use super::report::{Ending, ExampleResult, Verdict};
use super::subject::{Subject, equal};
use crate::execute::Outcome;

pub(crate) fn run(subject: Result<&Subject, &String>, example: &Example, input: &Json) -> ExampleResult {
    let expected = example.expected.clone().map_or_else(|kind| Ending::Error(kind.into()), Ending::Value);
    let ended = subject
        .map_err(String::clone)
        .and_then(|subject| ending(subject.def(), subject.run(&example.args, input, 0).0));
    let (status, actual, note) = match ended {
        Ok((actual, _)) if actual.is(&expected) => (Verdict::Passed, None, None),
        Ok((actual, message)) => (Verdict::Failed, Some(actual), message),
        Err(why) => (Verdict::Skipped, None, Some(why)),
    };
    ExampleResult { status, args: example.args.clone(), expected, actual, note }
}

/// What a caller would see, with the message of a failure; or why that is not known.
pub(crate) fn ending(def: &Def, outcome: Outcome) -> Result<(Ending, Option<String>), String> {
    let (kind, message) = match outcome {
        Outcome::Returned(value) => return Ok((Ending::Value(value), None)),
        Outcome::Inconclusive(method) => return Err(format!("It calls {method}, and tests have no effects.")),
        Outcome::Broke(breach) if def.throws.is_some() && breach.error.kind != "ContractViolation" => {
            ("ContractViolation".to_owned(), format!("@throws does not list {}", breach.error))
        }
        Outcome::Broke(breach) => (breach.error.kind, breach.error.message),
        Outcome::Refused(error) | Outcome::Threw(error) => (error.kind, error.message),
        Outcome::Limit(limit) => ("LimitExceeded".to_owned(), format!("It met the limit on {limit:?}.").to_lowercase()),
    };
    Ok((Ending::Error(kind), Some(message)))
}

impl Ending {
    /// Values are compared as `==` does.
    pub(crate) fn is(&self, other: &Ending) -> bool {
        match (self, other) {
            (Ending::Value(a), Ending::Value(b)) => equal(a, b),
            _ => self == other,
        }
    }
}
