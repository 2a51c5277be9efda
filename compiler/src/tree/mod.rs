//! The checked tree: a program whose names, methods, arguments and types are all resolved.
//!
//! Ids are program-wide, and index the tables of [`Checked`]. The depth of statements and expressions is bounded by
//! the reader's limits, so a pass over the tree may recurse.

mod build;
mod lookup;
mod typing;
mod walk;
mod walk_mut;

use std::sync::Arc;

use llmol_vm::Json;
use llmol_vm::methods::{Builtin, Signature};
use llmol_vm::types::{TypeId, Types};
use num_bigint::BigInt;
pub use typing::Typing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConstId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DefId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ForeignId(pub u32);

/// Where something starts. Lines and columns count from 1; file 0 is the program itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Checked {
    pub files: Vec<String>,
    pub main: Block,
    /// Those of modules too.
    pub defs: Vec<Def>,
    pub constants: Vec<Constant>,
    pub vars: Vec<Var>,
    /// The providers' methods that the program names.
    pub foreign: Vec<Arc<Signature>>,
    pub types: Types,
}

/// One name of one scope. A name that several paths bind, and that is visible after them, is one `Var`.
#[derive(Clone, Debug)]
pub struct Var {
    pub name: Box<str>,
    pub mutable: bool,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: Box<str>,
    pub at: Position,
    pub value: Expr,
    pub ty: Option<TypeId>,
    /// A def or a default reads it, directly or through other constants, perhaps before its line has run.
    pub shared: bool,
}

#[derive(Clone, Debug)]
pub struct Def {
    /// `name`, or `AS.name` in a module.
    pub name: Box<str>,
    pub at: Position,
    pub params: Vec<Param>,
    pub body: Block,
    pub hint: Json,
    pub result_ty: Option<TypeId>,
    /// `$result` in `post`.
    pub result: VarId,
    pub pre: Vec<Clause>,
    pub post: Vec<Clause>,
    pub throws: Option<Vec<Box<str>>>,
    pub decreases: Option<Clause>,
    pub pure: bool,
    pub deterministic: bool,
    pub allows: Option<Vec<Box<str>>>,
    pub forbids: Vec<Box<str>>,
    pub examples: Vec<Example>,
    pub weak_ok: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub var: VarId,
    pub ty: Option<TypeId>,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub at: Position,
    pub text: Box<str>,
    pub source: Option<Box<str>>,
    pub expr: Expr,
}

#[derive(Clone, Debug)]
pub struct Example {
    pub args: Json,
    /// The value, or the kind of the failure.
    pub expected: Result<Json, Box<str>>,
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub at: Position,
    pub kind: StmtKind,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    /// The `let` line of a constant.
    Constant(ConstId),
    /// `ty` is this line's own `@type`, which is about `value`.
    Let {
        target: Target,
        value: Expr,
        ty: Option<TypeId>,
    },
    Call(Box<CallLine>),
    If {
        cond: Expr,
        then: Block,
        otherwise: Block,
    },
    While(Box<While>),
    For(Box<For>),
    Match {
        on: Expr,
        cases: Vec<(Box<str>, Block)>,
        default: Option<Block>,
    },
    Try {
        body: Block,
        catch: Option<VarId>,
        handler: Block,
    },
    Raise {
        kind: Box<str>,
        message: Option<Box<Expr>>,
        data: Option<Box<Expr>>,
    },
    RaiseAgain(Expr),
    Parallel(Vec<Branch>),
    Return(Option<Expr>),
    Assert {
        cond: Expr,
        text: Box<str>,
        message: Option<Box<Expr>>,
    },
    Break,
    Continue,
    Hole(Box<str>),
}

/// A name that is bound or assigned, with the type that it must have afterwards if it is a typed mutable name.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub var: VarId,
    pub keeps: Option<TypeId>,
}

#[derive(Clone, Debug)]
pub enum Target {
    Name(Binding),
    /// A place in a mutable value: one key or index for each step. `user.tags[0]` has `'tags'` and `0`.
    Place(Binding, Vec<Expr>),
    Unpack(Vec<Binding>),
}

#[derive(Clone, Debug)]
pub struct CallLine {
    pub call: Call,
    pub bind: Option<Target>,
    pub unwrap: bool,
    /// About the call's `Value`.
    pub ty: Option<TypeId>,
    pub retry: Option<Retry>,
    pub timeout_ms: Option<Expr>,
    pub idempotent: bool,
}

#[derive(Clone, Debug)]
pub struct Retry {
    pub attempts: u32,
    pub backoff_ms: f64,
    /// Kinds, and statuses as their digits.
    pub on: Option<Vec<Box<str>>>,
}

#[derive(Clone, Debug)]
pub struct While {
    pub cond: Expr,
    pub invariants: Vec<Clause>,
    pub decreases: Option<Clause>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct For {
    pub item: Pattern,
    pub index: Option<VarId>,
    pub items: Expr,
    pub invariants: Vec<Clause>,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Name(VarId),
    Unpack(Vec<Pattern>),
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub body: Block,
    /// Its own top-level names, which are visible after the `parallel`.
    pub exports: Vec<VarId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// A minus sign directly before a number is part of it, which is what makes an index count from the end.
    Int(i64),
    Big(Box<BigInt>),
    Float(f64),
    Text(Box<str>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Literal),
    Var(VarId),
    Constant(ConstId),
    Input,
    Array(Vec<Expr>),
    /// A written key is a text literal. No two written keys are the same.
    Object(Vec<(Expr, Expr)>),
    /// The texts of the parts, joined.
    Template(Vec<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// `c ? a : b`
    Choose(Box<[Expr; 3]>),
    /// A whole run of `.key`, `?.key` and `[e]` steps. Parentheses end a chain.
    Chain(Box<Expr>, Vec<Step>),
    Call(Box<Call>),
    Hole(Box<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Mod,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
    Coalesce,
}

/// `.key` is the step `['key']`.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub key: Expr,
    /// Written with `?.`.
    pub optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Def(DefId),
    Builtin(Builtin),
    Foreign(ForeignId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub callee: Callee,
    pub args: Args,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Args {
    /// In the order written, each with the position of its parameter. What is left out takes its default.
    /// `range(n)` names `end`. A variadic parameter has one argument: `max(a, b)` is `max([a, b])`, and so `max(xs)`
    /// is `max([xs])`, while a `call` line's `items` is that array itself.
    Written(Vec<(u32, Arg)>),
    /// An expression that gives an object of named arguments. Never for a method with a `fn` or `shape` parameter
    /// that is required.
    Computed(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    Value(Expr),
    Arrow(Box<Arrow>),
    /// A `fn` given by name.
    Method(Callee),
    Shape(TypeId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arrow {
    /// The item, then perhaps its index; for `reduce`, the accumulator comes first.
    pub params: Vec<Pattern>,
    pub body: Expr,
}
