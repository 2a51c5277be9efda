//! Which defs have contracts, and what each contract leaves out. It is read off the source; nothing runs.

use llmol_compiler::tree::{Checked, Clause, Def, VarId};
use serde::Serialize;

use super::share;
use crate::testing::is_specified;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Coverage {
    pub defs: usize,
    /// With any type, clause or `assert`.
    pub specified: usize,
    /// With a `@post` that reads `$result`.
    pub with_post: usize,
    /// Without such a `@post`, and with a `@weak_ok` that says why.
    pub excused: usize,
    /// `with_post`, as a share of the defs that are not excused.
    pub score: Option<f64>,
    /// The defs whose contracts leave something out.
    pub gaps: Vec<DefCoverage>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DefCoverage {
    pub def: String,
    pub line: u32,
    pub missing: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weak_ok: Option<String>,
}

pub fn coverage(checked: &Checked) -> Coverage {
    let count = |wanted: &dyn Fn(&Def) -> bool| checked.defs.iter().filter(|def| wanted(def)).count();
    let (defs, with_post) = (checked.defs.len(), count(&has_post));
    let excused = count(&|def| def.weak_ok.is_some() && !has_post(def));
    let gaps = checked.defs.iter().map(|def| DefCoverage {
        def: def.name.to_string(),
        line: def.at.line,
        missing: missing(checked, def),
        weak_ok: def.weak_ok.as_deref().map(str::to_owned),
    });
    let gaps = gaps.filter(|gap| !gap.missing.is_empty()).collect();
    Coverage {
        defs,
        specified: count(&is_specified),
        with_post,
        excused,
        score: share(with_post, defs - excused),
        gaps,
    }
}

fn missing(checked: &Checked, def: &Def) -> Vec<String> {
    let mut missing = Vec::new();
    for param in &def.params {
        let name = &checked[param.var].name;
        missing.extend(param.ty.is_none().then(|| format!("a type for ${name}")));
        missing.extend((has_post(def) && !reads(&def.post, param.var)).then(|| format!("a @post that reads ${name}")));
    }
    missing.extend(def.result_ty.is_none().then(|| "a type for the result".to_owned()));
    missing.extend((!has_post(def)).then(|| "a @post that reads $result".to_owned()));
    missing
}

fn has_post(def: &Def) -> bool {
    reads(&def.post, def.result)
}

fn reads(clauses: &[Clause], var: VarId) -> bool {
    clauses.iter().any(|clause| clause.expr.reads(var))
}
