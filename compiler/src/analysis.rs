//! What the checker is given, and what it finds.

use foldhash::HashMap;

use crate::tree::{Binding, Callee, Checked, DefId, Expr, Position};
use crate::{Diagnostic, Source, Sources};

/// Finds modules. The compiler does no I/O, so keeping paths beneath a root is the implementer's job.
pub trait Modules {
    /// The module that the file named `from` calls `path`, or a sentence on why it cannot be had.
    ///
    /// One file must always get the same [`Source::name`], however the path spells it: that is how cycles are found
    /// and how a module that is used twice is compiled once.
    fn load(&self, from: &str, path: &str) -> Result<Source, String>;
}

/// For a host that offers no modules.
#[derive(Clone, Copy, Debug)]
pub struct NoModules;

impl Modules for NoModules {
    fn load(&self, _: &str, _: &str) -> Result<Source, String> {
        Err("this host has no folder for modules".to_owned())
    }
}

/// A program with all that is wrong with it.
#[derive(Debug, Default)]
pub struct Analysis {
    /// With diagnostics, this is what could be made out: good for further checks, never for running.
    pub checked: Checked,
    /// Ordered by file and place.
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    pub holes: Vec<Hole>,
    /// Every edge of the call graph, `flow.break` and `flow.continue` aside.
    pub calls: Vec<CallSite>,
    /// The names that are visible after the program's last statement, constants aside.
    pub names: Vec<Binding>,
    /// For a file and the `as` of one of its `use` lines, the file of that module, if it has defs.
    pub aliases: HashMap<(u32, Box<str>), u32>,
    pub imports: Vec<Import>,
}

impl Analysis {
    /// Whether there is no error. There may be warnings and holes.
    pub fn is_valid(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// One answer of [`Modules::load`]: to the file named `from`, `path` is the module named `module`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub from: String,
    pub path: String,
    pub module: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hole {
    /// Without its `?`.
    pub name: Box<str>,
    pub at: Position,
    pub def: Option<DefId>,
    /// It stands for a body, not for an expression.
    pub is_body: bool,
    /// The offset of the string that holds it, and of its `?` within that string's content.
    pub(crate) written: (u32, u32),
}

/// A name that can be read at some point of a program.
#[derive(Clone, Debug)]
pub struct Visible {
    pub name: Box<str>,
    /// The variable or the constant.
    pub value: Expr,
    /// It can be assigned there too.
    pub mutable: bool,
}

/// A place that names a method: as a `target`, in an expression, or as a `fn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The def whose body, clause or default holds it. None at top level.
    pub caller: Option<DefId>,
    pub callee: Callee,
    pub at: Position,
    /// It is part of an expression, so the callee has to be pure.
    pub in_expression: bool,
}

/// The message and fix for a [`CallSite`] in an expression whose `method` is not pure. For a def, `chain` shows why.
pub fn effect_in_expression(method: &str, chain: Option<&str>) -> (String, String) {
    let why = chain.map(|chain| format!(": {chain}")).unwrap_or_default();
    let line = format!(r#"{{"op":"call","target":"{method}","args":{{…}},"bind":"v","unwrap":true}}"#);
    let fix =
        format!("Call it on a line of its own, {line}, and use `$v` here. For each item of an array, use a `for`.");
    (format!("An expression may call only pure methods, and `{method}` has an effect{why}."), fix)
}
