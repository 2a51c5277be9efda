//! What is wrong with a program, where, and what to write instead.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Declares each code once, with the explanation that `llmol help CODE` prints.
macro_rules! codes {
    ($($code:ident $explanation:literal;)*) => {
        /// The stable name of a kind of mistake.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Code { $(#[doc = $explanation] $code),* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$code),*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$code => stringify!($code)),* }
            }

            pub fn explanation(self) -> &'static str {
                match self { $(Code::$code => $explanation),* }
            }
        }
    };
}

codes! {
    InvalidJson "The text is not a sequence of JSON objects, or an object repeats a key. Comments with //, trailing \
        commas and Markdown fences are allowed; single quotes, bare keys and line breaks inside strings are not. \
        Reading goes on at the next line that starts with `{`.";
    UnknownOp "`op` is none of use, let, call, if, while, for, match, try, raise, parallel, def, return and assert. \
        Everything else, printing and leaving a loop included, is a `call` of a method.";
    UnknownField "A statement, or an object that is part of one, has a field that it does not take.";
    MissingField "A statement, or an object that is part of one, lacks a field that it needs.";
    InvalidField "A field holds the wrong kind of value, or does not go with the other fields of its statement.";
    InvalidExpression "An expression or a `${…}` template cannot be read. Operators are those of JavaScript, with \
        `//` and `%` as in Python. Values have no methods: write `len(xs)` and `push(xs, x)`.";
    AmbiguousString "A string in a value field could be meant as text or as code. Put code in `${…}`, and write `$$` \
        for a literal dollar sign.";
    UnknownName "The name is not visible here. A name bound in a branch is visible afterwards only if every path \
        that goes on binds it, and one bound in a loop ends with each pass. A def sees its params, `$input` and the \
        constants.";
    ImmutableAssignment "The name may not be assigned: its first binding lacks `\"mut\":true`, or it is a param, a \
        loop's variable, or an outer name seen from a branch of `parallel`.";
    DuplicateBinding "The name is taken: by a visible name, a constant that the def reads, another def or param, or \
        another branch of the same `parallel`.";
    UnknownMethod "No method or def has this name. `llmol describe` lists the methods; a def is called as \
        `local.name`.";
    UnknownProvider "The host has no provider for this namespace.";
    MissingUse "A namespace other than core, local, flow, task and events needs a `use` line before its first call.";
    BadArguments "An argument is unknown or missing, or is a literal of the wrong type.";
    InvalidType "A type or shape cannot be read. Types are any, null, bool, int, number, string, array, object, \
        array<T>, map<T>, [A, B], {id: int, note?: string}, 'literal', A|B, T? and the names of type constants.";
    InvalidModule "A module cannot be read, lies outside the root, uses itself, or holds something other than `use`, \
        `def` and constants.";
    MisplacedStatement "`use` and `def` belong at top level, and `flow.break` and `flow.continue` on a `call` line \
        in a loop. A branch of `parallel` cannot `return` or leave an outer loop.";
    MissingHint "Every def says what it is for: `\"@hint\":{\"intent\":\"…\"}`.";
    UnhandledResult "`bind` without `unwrap` binds an envelope, which may hold a failure. Inspect `$r.IsSuccess` or \
        `$r.Error` before `$r.Value` is read and before the name ends or is assigned, or add `\"unwrap\":true`.";
    EffectViolation "A def reaches a method that its @pure, @deterministic, @allows or @forbids rules out; an \
        expression calls a method that is not pure; or `retry` could repeat a write.";
    UnfilledHole "The program has a hole (`?name`). It validates, but runs only once every hole is filled.";
    MissingGrant "The program can reach something outside that the host has not granted.";
    Refuted "A def was run on the arguments shown, which pass its types and @pre, and broke its contract.";
    Unproved "A proof was required, and a def that has a contract is not verified. No counterexample is known.";
    NoSolver "Proofs need Z3, named by LLMOL_Z3 or found on PATH. Without it nothing is proved.";
    WeakContract "A trivial body meets the def's contract, so the contract does not say what the def does.";
    ProgramTooLarge "The source is past a limit on its size or nesting. Split it into defs and modules, and pass \
        bulk data as input.";
    TooManyErrors "Only the first errors are listed. Check that the file is an LLMOL program.";
}

impl Code {
    /// The code with this name, in any letter case.
    pub fn named(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in code points.
    pub column: u32,
    /// RFC 6901, within the top-level statement.
    pub pointer: String,
    /// What to write instead.
    pub fix: String,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnostic { code, message, file, line, column, fix, .. } = self;
        write!(f, "{file}:{line}:{column}: {code}: {message} {fix}")
    }
}
