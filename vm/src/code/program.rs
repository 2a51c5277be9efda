//! A compiled program.

use std::sync::{Arc, OnceLock};

use num_bigint::BigInt;
use serde::Serialize;

use super::verify::{Unsound, verify};
use super::{ConstId, FunctionId, Instruction, Label, Reg, Runs};
use crate::fault::Result;
use crate::text::parse_json;
use crate::types::Types;
use crate::value::Value;
use crate::{Json, TraceFrame};

/// Bytecode that has not been verified. Function 0 is the top level.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Code {
    /// Those of all functions, one after another.
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub sites: Vec<Site>,
    pub functions: Vec<Function>,
    pub runs: Runs,
    pub constants: Vec<Constant>,
    pub types: Types,
    pub foreign: Vec<ForeignSite>,
    pub retries: Vec<RetryPolicy>,
    /// The program's own file, then its modules.
    #[serde(skip)]
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Site {
    /// Left out of the fingerprint, like the file names, so that a snapshot outlives a change of layout.
    #[serde(skip)]
    pub line: u32,
    /// Where a raise goes, within the function.
    pub handler: Option<Label>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Function {
    /// The def that a trace shows for it; none for glue.
    pub def: Option<Box<str>>,
    pub file: u32,
    pub entry: u32,
    /// They arrive in the first registers.
    pub params: u32,
    pub registers: u32,
    /// The registers that hold the program's names.
    #[serde(skip)]
    pub names: Vec<(Box<str>, Reg)>,
}

/// Each run makes its own values of these, so that a program holds no counted value and threads can share it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Constant {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Box<str>),
    Json(Json),
    /// The run's input.
    Input,
    /// Set by `Define`.
    Lazy,
}

#[derive(Clone, Debug, Serialize)]
pub struct ForeignSite {
    pub target: Arc<str>,
    /// The names of the method's parameters, in order.
    pub params: Box<[Box<str>]>,
    pub write: bool,
    pub idempotent: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct RetryPolicy {
    pub attempts: u32,
    pub backoff_ms: f64,
    /// Kinds, and statuses as their digits. None means what is transient.
    pub on: Option<Vec<Box<str>>>,
    /// The call is a write that may be repeated only if it surely did not happen.
    pub at_most_once: bool,
}

/// Verified bytecode: immutable, and shared by any number of runs on any threads.
#[derive(Debug)]
pub struct Program {
    pub(crate) code: Code,
    /// The constants that differ from run to run.
    pub(crate) varying: Box<[ConstId]>,
    fingerprint: OnceLock<u64>,
}

impl Program {
    pub fn new(code: Code) -> Result<Program, Unsound> {
        verify(&code)?;
        let varying = (0..code.constants.len()).map(ConstId::new).filter(|&id| code.varies(id)).collect();
        Ok(Program { code, varying, fingerprint: OnceLock::new() })
    }

    pub fn code(&self) -> &Code {
        &self.code
    }

    /// Tells programs apart, so that a snapshot is never restored into another. Stable within one build only.
    pub(crate) fn fingerprint(&self) -> u64 {
        use std::hash::BuildHasher;
        *self.fingerprint.get_or_init(|| {
            let bytes = postcard::to_vec(&self.code).expect("bytecode is plain data");
            foldhash::quality::FixedState::default().hash_one((env!("CARGO_PKG_VERSION"), bytes))
        })
    }
}

impl Code {
    pub(crate) fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    pub(crate) fn function_at(&self, pc: usize) -> &Function {
        &self.functions[self.function_number_at(pc)]
    }

    pub(crate) fn function_number_at(&self, pc: usize) -> usize {
        self.functions.partition_point(|function| function.entry as usize <= pc) - 1
    }

    /// What a trace shows for an instruction. Glue has nothing to show.
    pub(crate) fn trace_frame(&self, pc: usize) -> Option<TraceFrame> {
        let line = self.sites.get(pc)?.line;
        let function = self.function_at(pc);
        let file = self.files.get(function.file as usize).filter(|_| function.file != 0).cloned();
        Some(TraceFrame { def: function.def.as_deref()?.to_owned(), line, file })
    }

    /// The positions of a function's instructions.
    pub(crate) fn extent(&self, function: usize) -> std::ops::Range<usize> {
        let end = self.functions.get(function + 1).map_or(self.instructions.len(), |next| next.entry as usize);
        self.functions[function].entry as usize..end
    }

    /// Whether the constant has its final value from the start of a run.
    pub(crate) fn is_given(&self, id: ConstId) -> bool {
        self.constants[id.index()] != Constant::Lazy
    }

    pub(crate) fn varies(&self, id: ConstId) -> bool {
        matches!(self.constants[id.index()], Constant::Input | Constant::Lazy)
    }
}

impl Constant {
    pub fn int(int: &BigInt) -> Constant {
        i64::try_from(int).map_or_else(|_| Constant::Json(Json::written(int.to_string())), Constant::Int)
    }

    pub(crate) fn value(&self) -> Result<Value> {
        Ok(match self {
            Constant::Null | Constant::Input | Constant::Lazy => Value::NULL,
            Constant::Bool(bool) => (*bool).into(),
            Constant::Int(int) => (*int).into(),
            Constant::Float(float) => crate::ops::finite(*float)?,
            Constant::Text(text) => Value::text(text)?,
            Constant::Json(json) => parse_json(json.text())?,
        })
    }

    /// `self op other` for two small numbers, unless that raises or needs a big int.
    pub fn fold(&self, op: super::Arithmetic, other: &Constant) -> Option<Constant> {
        let number = |constant: &Constant| match *constant {
            Constant::Int(int) => Some(Value::from(int)),
            Constant::Float(float) if float.is_finite() => Some(Value::float(float)),
            _ => None,
        };
        let result = op.on_small_numbers(&number(self)?, &number(other)?)?;
        result.as_int().map(Constant::Int).or(result.as_float().map(Constant::Float))
    }
}
