//! The statements and their fields, declared once for the checker, the printers and the JSON Schema.

use super::document::{Kind, Node, NodeId};
use super::{Problem, excerpt, is_name};
use crate::limits::MAX_DIAGNOSTICS;
use crate::suggest::{listed, nearest};
use crate::{Code, habits};

macro_rules! keys {
    ($($key:ident $text:literal)*) => {
        /// The name of a field.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Key { $($key),* }

        impl Key {
            const COUNT: usize = [$($text),*].len();

            pub fn bit(self) -> u64 {
                1 << self as u32
            }

            pub fn text(self) -> &'static str {
                match self { $(Key::$key => $text),* }
            }

            pub fn named(text: &str) -> Option<Key> {
                match text { $($text => Some(Key::$key),)* _ => None }
            }
        }
    };
}

keys! {
    Op "op" Provider "provider" Module "module" As "as" Name "name" Value "value" Mut "mut" Target "target" Args "args"
    Bind "bind" Unwrap "unwrap" Retry "retry" TimeoutMs "timeout_ms" Idempotent "idempotent" Cond "cond" Then "then"
    Else "else" Body "body" Var "var" In "in" Index "index" On "on" Cases "cases" Catch "catch" Handler "handler"
    Kind "kind" Message "message" Data "data" Error "error" Branches "branches" Params "params" Default "default"
    Hint "@hint" Type "@type" Shape "@shape" Pre "@pre" Post "@post" Invariant "@invariant" Throws "@throws"
    Decreases "@decreases" Pure "@pure" Deterministic "@deterministic" Allows "@allows" Forbids "@forbids"
    Examples "@examples" WeakOk "@weak_ok" Intent "intent" Inputs "inputs" Output "output" EdgeCases "edge_cases"
    Tags "tags" Attempts "attempts" BackoffMs "backoff_ms" Expr "expr" Source "source"
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Bool,
    Count,
    Duration,
    Text,
    /// One text or an array of them.
    Texts,
    TextsByName,
    Failures,
    Name,
    /// A name, a place or an array of names.
    Target,
    /// A name or an array of patterns.
    Pattern,
    /// Any JSON, standing for itself.
    Literal,
    LiteralArguments,
    /// Any JSON, whose strings may be expressions and templates.
    Value,
    Arguments,
    Expression,
    Condition,
    Items,
    Type,
    Clause,
    Clauses,
    Body,
    Cases,
    Branches,
    Params,
    Examples,
    Hint,
    Retry,
}

/// The name in a body such as `"?todo"`.
pub fn hole_name(node: Node<'_>) -> Option<&str> {
    node.as_str()?.strip_prefix('?').filter(|name| is_name(name))
}

impl Holds {
    /// Whether the node is of the right kind. Objects inside it are checked against their own [`Record`].
    pub fn admits(self, node: Node) -> bool {
        use Kind::{Array, Bool, Number, Object, String};
        let all = |holds: Holds| node.items().all(|item| holds.admits(item));
        match (self, node.kind()) {
            (Holds::Literal | Holds::Value, _)
            | (Holds::Bool | Holds::Condition, Bool)
            | (Holds::Text | Holds::Texts | Holds::Name | Holds::Target | Holds::Pattern | Holds::Arguments, String)
            | (Holds::Expression | Holds::Condition | Holds::Items, String)
            | (Holds::Type | Holds::Clause | Holds::Clauses, String | Object)
            | (Holds::Items | Holds::Type | Holds::Body | Holds::Branches, Array)
            | (Holds::LiteralArguments | Holds::Arguments | Holds::Cases | Holds::Hint | Holds::Retry, Object) => true,
            (Holds::Count, Number) => node.raw().parse::<u32>().is_ok_and(|count| count > 0),
            (Holds::Duration, Number) => !node.raw().starts_with('-'),
            (Holds::Texts | Holds::Target, Array) | (Holds::TextsByName, Object) => all(Holds::Text),
            (Holds::Failures, Array) => node.items().all(|item| item.kind() == String || Holds::Count.admits(item)),
            (Holds::Pattern, Array) => all(Holds::Pattern),
            (Holds::Clauses | Holds::Params, Array) => all(Holds::Clause),
            (Holds::Examples, Array) => all(Holds::LiteralArguments),
            (Holds::Body, String) => hole_name(node).is_some(),
            _ => false,
        }
    }

    /// What an object in the field, or in its array, is.
    pub fn record(self) -> Option<&'static Record> {
        match self {
            Holds::Clause | Holds::Clauses => Some(&CLAUSE),
            Holds::Params => Some(&PARAM),
            Holds::Examples => Some(&EXAMPLE),
            Holds::Hint => Some(&HINT),
            Holds::Retry => Some(&RETRY),
            _ => None,
        }
    }

    /// What it is in words, and an example.
    pub fn described(self) -> (&'static str, &'static str) {
        match self {
            Holds::Bool => ("true or false", "true"),
            Holds::Count => ("a positive int", "3"),
            Holds::Duration => ("a number of milliseconds", "200"),
            Holds::Text => ("a string", r#""…""#),
            Holds::Texts => ("an array of strings", r#"["…"]"#),
            Holds::TextsByName => ("an object of strings", r#"{"n":"…"}"#),
            Holds::Failures => ("an array of kinds and statuses", r#"["Timeout",503]"#),
            Holds::Name => ("a name", r#""x""#),
            Holds::Target => ("a name, a place or an array of names", r#""x""#),
            Holds::Pattern => ("a name or an array of names", r#""x""#),
            Holds::Literal | Holds::Value => ("a value", "0"),
            Holds::LiteralArguments | Holds::Arguments => ("an object of named arguments", r#"{"name":…}"#),
            Holds::Expression => ("an expression in a string", r#""$x""#),
            Holds::Condition => ("an expression in a string, or a bool", r#""$n > 0""#),
            Holds::Items => ("an expression in a string, or an array", r#""range(10)""#),
            Holds::Type => ("a type or a shape", r#""array<int>""#),
            Holds::Clause => ("a clause", r#""$n""#),
            Holds::Clauses => ("a clause or an array of clauses", r#"["$n >= 0"]"#),
            Holds::Body => ("an array of statements, or a hole", r#"[{"op":…}]"#),
            Holds::Cases => ("an object of bodies", r#"{"a":[…],"_":[…]}"#),
            Holds::Branches => ("an array of bodies", "[[…],[…]]"),
            Holds::Params => ("an array of names and param objects", r#"["a",{"name":"n","@type":"int"}]"#),
            Holds::Examples => ("an array of objects", r#"[{"args":{"n":1},"value":2}]"#),
            Holds::Hint => ("an object", r#"{"intent":"What it is for."}"#),
            Holds::Retry => ("an object", r#"{"attempts":3}"#),
        }
    }
}

pub struct Field {
    pub key: Key,
    pub holds: Holds,
    pub required: bool,
}

/// A kind of JSON object: a statement, or a part of one.
pub struct Record {
    pub name: &'static str,
    pub about: &'static str,
    pub fields: &'static [Field],
}

/// A field is `Key: Holds`, followed by `required` unless it may be left out.
macro_rules! record {
    ($name:literal $about:literal $($key:ident: $holds:ident $($required:ident)?),*) => {
        Record {
            name: $name,
            about: $about,
            fields: &[$(Field { key: Key::$key, holds: Holds::$holds, required: record!(@ $($required)?) }),*],
        }
    };
    (@ required) => { true };
    (@) => { false };
}

macro_rules! statements {
    ($($op:ident $name:literal $about:literal { $($fields:tt)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($op),* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            pub fn record(self) -> &'static Record {
                match self { $(Op::$op => const { &record!($name $about Op: Text required, $($fields)*) }),* }
            }

            pub fn of(statement: Node) -> Option<Op> {
                match statement.field(Key::Op)?.as_str()? { $($name => Some(Op::$op),)* _ => None }
            }
        }
    };
}

statements! {
    Use "use" "Names a provider, or a module and the namespace for its defs. Top level only." {
        Provider: Text, Module: Text, As: Name
    }
    Let "let" "Binds a name, or assigns a mutable name or a place in one." {
        Name: Target required, Value: Value required, Mut: Bool, Type: Type, Shape: Type
    }
    Call "call" "Calls namespace.method. bind takes the envelope, or with unwrap the value." {
        Target: Text required, Args: Arguments, Bind: Target, Unwrap: Bool, Mut: Bool, Retry: Retry,
        TimeoutMs: Value, Idempotent: Bool, Type: Type, Shape: Type
    }
    If "if" "Runs one of two bodies." { Cond: Condition required, Then: Body required, Else: Body }
    While "while" "Repeats a body while cond is truthy." {
        Cond: Condition required, Invariant: Clauses, Decreases: Clause, Body: Body required
    }
    For "for" "Runs a body for each item of an array." {
        Var: Pattern required, Index: Name, In: Items required, Invariant: Clauses, Body: Body required
    }
    Match "match" "Runs the case whose key is the text of a scalar, or else the case _." {
        On: Expression required, Cases: Cases required
    }
    Try "try" "Runs handler if body raises, with the failure envelope bound to the name catch." {
        Body: Body required, Catch: Name, Handler: Body required
    }
    Raise "raise" "Fails with a kind, or raises an Error object again." {
        Kind: Text, Message: Value, Data: Value, Error: Value
    }
    Parallel "parallel" "Runs bodies concurrently and waits for all of them." { Branches: Branches required }
    Def "def" "Defines local.name. Top level only." {
        Name: Name required, Params: Params, Hint: Hint required, Type: Type, Shape: Type, Pre: Clauses,
        Post: Clauses, Throws: Texts, Decreases: Clause, Pure: Bool, Deterministic: Bool, Allows: Texts,
        Forbids: Texts, Examples: Examples, WeakOk: Text, Body: Body required
    }
    Return "return" "Ends a def, or the program, with a value." { Value: Value }
    Assert "assert" "Raises AssertionError unless cond is truthy." { Cond: Condition required, Message: Value }
}

pub static PARAM: Record =
    record!("param" "A parameter of a def." Name: Name required, Type: Type, Shape: Type, Default: Value);
pub static HINT: Record = record!("@hint" "What a def is for."
    Intent: Text required, Inputs: TextsByName, Output: Text, EdgeCases: Texts, Tags: Texts);
pub static RETRY: Record =
    record!("retry" "When a failed call is made again." Attempts: Count required, BackoffMs: Duration, On: Failures);
pub static CLAUSE: Record =
    record!("clause" "A contract's expression, and where the rule comes from." Expr: Expression required, Source: Text);
pub static EXAMPLE: Record = record!("example" "Arguments, with the value or the failure kind that they give."
    Args: LiteralArguments, Value: Literal, Error: Text);

impl Record {
    pub fn field(&self, key: Key) -> Option<&Field> {
        self.fields.iter().find(|field| field.key == key)
    }

    /// The field that an unknown name was probably meant to be.
    fn meant(&self, name: &str) -> Option<&Field> {
        let usual = habits::field(name).iter().find_map(|&key| self.field(key));
        usual.or_else(|| self.field(Key::named(nearest(name, self.fields.iter().map(|field| field.key.text()))?)?))
    }
}

/// The fields of one object. One that holds the wrong kind of value has been reported, and counts as absent.
pub struct Fields<'d> {
    pub node: Node<'d>,
    values: [Option<NodeId>; Key::COUNT],
    /// A bit for each key that is written, rightly or not.
    written: u64,
}

const _: () = assert!(Key::COUNT <= u64::BITS as usize);

/// Which statement a node is. What is wrong with it goes to `problems`.
pub fn op_of(node: Node, problems: &mut Vec<Problem>) -> Option<Op> {
    let op = Op::of(node);
    if op.is_none() {
        problems.push(not_a_statement(node));
    }
    op
}

#[cold]
fn not_a_statement(node: Node) -> Problem {
    let names = || Op::ALL.iter().map(|op| op.record().name);
    let all = || format!("The ops are {}.", listed(names()));
    let Some(op) = node.field(Key::Op) else {
        return match node.kind() {
            Kind::Object => Problem::new(node.at(), Code::MissingField, "A statement needs `op`.", all()),
            _ => {
                let message = format!("A statement is an object, not {}.", node.described());
                Problem::new(node.at(), Code::InvalidField, message, "Write a body as [{\"op\":…},{\"op\":…}].")
            }
        };
    };
    let near = || nearest(op.text(), names()).map(|name| format!("Write \"op\":\"{name}\"."));
    let fix = habits::op(op.text()).or_else(near).unwrap_or_else(all);
    Problem::new(op.at(), Code::UnknownOp, format!("There is no op `{}`.", excerpt(op.text())), fix)
}

impl<'d> Fields<'d> {
    /// Reads an object as `record`. What is wrong with its fields goes to `problems`.
    pub fn read(record: &Record, node: Node<'d>, problems: &mut Vec<Problem>) -> Fields<'d> {
        let mut fields = Fields { node, values: [None; Key::COUNT], written: 0 };
        for (key, value) in node.entries() {
            match key.key().and_then(|key| record.field(key)) {
                Some(field) if !fields.take(field, value) => problems.push(wrong_kind(field, value)),
                None if problems.len() <= MAX_DIAGNOSTICS => problems.push(fields.unknown(record, key, value)),
                _ => {}
            }
        }
        for field in record.fields.iter().filter(|field| field.required && !fields.is_written(field.key)) {
            let message = format!("`{}` needs `{}`.", record.name, field.key.text());
            problems.push(field_problem(field, node, Code::MissingField, message, "Add"));
        }
        fields
    }

    fn take(&mut self, field: &Field, value: Node) -> bool {
        let admitted = field.holds.admits(value);
        self.written |= field.key.bit();
        self.values[field.key as usize] = admitted.then(|| value.id());
        admitted
    }

    /// A misspelt field stands in for the one that was meant, so that the one mistake gives one error.
    #[cold]
    fn unknown(&mut self, record: &Record, key: Node, value: Node) -> Problem {
        let fix = match record.meant(key.text()).filter(|field| self.node.field(field.key).is_none()) {
            Some(field) => {
                self.take(field, value);
                format!("Write `{}`.", field.key.text())
            }
            None => habits::stray_field(record.name, key.text()).map(str::to_owned).unwrap_or_else(|| {
                let names = record.fields.iter().filter(|field| field.key != Key::Op).map(|field| field.key.text());
                format!("Remove it; `{}` takes {}.", record.name, listed(names))
            }),
        };
        Problem::new(
            key.at(),
            Code::UnknownField,
            format!("`{}` has no field `{}`.", record.name, excerpt(key.text())),
            fix,
        )
    }

    pub fn get(&self, key: Key) -> Option<Node<'d>> {
        self.values[key as usize].map(|id| self.node.document().node(id))
    }

    pub fn text(&self, key: Key) -> Option<&'d str> {
        self.get(key).map(Node::text)
    }

    pub fn is_true(&self, key: Key) -> bool {
        self.get(key).is_some_and(Node::is_true)
    }

    pub fn is_written(&self, key: Key) -> bool {
        self.written & key.bit() != 0
    }

    /// The items of a field that holds one thing or an array of them.
    pub fn each(&self, key: Key) -> impl Iterator<Item = Node<'d>> + use<'d> {
        self.get(key).into_iter().flat_map(Node::one_or_many)
    }
}

#[cold]
fn wrong_kind(field: &Field, value: Node) -> Problem {
    let (key, wanted) = (field.key.text(), field.holds.described().0);
    let message = format!("`{key}` takes {wanted}, not `{}`.", excerpt(value.raw()));
    field_problem(field, value, Code::InvalidField, message, "Write it like")
}

fn field_problem(field: &Field, node: Node, code: Code, message: String, verb: &str) -> Problem {
    let code = if matches!(field.key, Key::Hint | Key::Intent) { Code::MissingHint } else { code };
    Problem::new(node.at(), code, message, format!("{verb} \"{}\":{}.", field.key.text(), field.holds.described().1))
}

/// The body in a `cases` or `branches` field, unless it is of the wrong kind.
pub fn inner_body<'d>(node: Node<'d>, problems: &mut Vec<Problem>) -> Option<Node<'d>> {
    if !Holds::Body.admits(node) {
        let message = format!("A body is an array of statements, not {}.", node.described());
        problems.push(Problem::new(node.at(), Code::InvalidField, message, "Write it like [{\"op\":…}]."));
        return None;
    }
    Some(node)
}
