//! From documents to the checked tree. It goes on past every error, and reports each mistake once.
//!
//! A file is checked in three passes over its top level: the headers of defs, since a def may be called before its
//! line; the other statements, which settle what the constants are; and the bodies of defs, which read them.

mod ambiguity;
mod arguments;
mod bindings;
mod call;
mod def;
mod envelopes;
mod expression;
mod literals;
mod methods;
mod namespaces;
mod scope;
mod statement;
mod stream;
mod tools;
mod types;

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use self::envelopes::Envelopes;
use self::methods::Methods;
use self::namespaces::{Exports, Namespace};
use self::scope::{Meaning, Scope};
pub use self::stream::{Ending, Validator, Verdict};
use self::types::TypeConstants;
use crate::limits::MAX_DIAGNOSTICS;
use crate::syntax::document::{Document, Item, Node};
use crate::syntax::grammar::Op;
use crate::syntax::{Problem, leading_name, reader};
use crate::tree::{Block, Checked, ConstId, DefId, Expr, Position, StmtKind};
use crate::{Analysis, CallSite, Catalogue, Code, Diagnostic, Hole, Modules, Source, Sources, Visible};

/// Reads and checks a program and its modules.
pub fn check(source: Source, catalogue: &Catalogue, modules: &dyn Modules) -> Analysis {
    let (document, problems) = reader::read(source);
    check_document(document, problems, catalogue, modules)
}

/// The names in scope at a hole that [`check`] found in this very source. Only one hole's are ever kept, since those of
/// all would grow with the square of the program.
pub fn names_at(hole: &Hole, source: Source, catalogue: &Catalogue, modules: &dyn Modules) -> Vec<Visible> {
    let (document, problems) = reader::read(source);
    let mut program = Program { focus: Some((hole.clone(), Vec::new())), ..Program::new(catalogue, modules) };
    program.check_file(document, problems, None);
    program.focus.map(|(_, names)| names).unwrap_or_default()
}

fn check_document(
    document: Document,
    problems: Vec<Problem>,
    catalogue: &Catalogue,
    modules: &dyn Modules,
) -> Analysis {
    let mut program = Program::new(catalogue, modules);
    let unit = program.check_file(document, problems, None);
    program.checked.main = unit.main;
    Analysis { names: unit.scope.variables().collect(), ..program.finish() }
}

/// What the files of a program share.
struct Program<'h> {
    catalogue: &'h Catalogue,
    resolver: &'h dyn Modules,
    checked: Checked,
    holes: Vec<Hole>,
    /// The hole that [`names_at`] asks about, and the answer.
    focus: Option<(Hole, Vec<Visible>)>,
    calls: Vec<CallSite>,
    aliases: HashMap<(u32, Box<str>), u32>,
    imports: Vec<crate::Import>,
    /// By file. A document moves here once it has been checked.
    files: Vec<(Document, Vec<Diagnostic>)>,
    /// The defs of each file, by its name; none while it is being checked.
    modules: HashMap<String, Option<Exports>>,
    /// The names of the files being checked, each using the next.
    chain: Vec<String>,
    source_bytes: usize,
    methods: Methods,
    /// Each constant with one that its value reads, in the order of their lines.
    constant_reads: Vec<(ConstId, ConstId)>,
}

impl<'h> Program<'h> {
    fn new(catalogue: &'h Catalogue, resolver: &'h dyn Modules) -> Program<'h> {
        Program {
            catalogue,
            resolver,
            checked: Checked::default(),
            holes: Vec::new(),
            focus: None,
            calls: Vec::new(),
            aliases: HashMap::default(),
            imports: Vec::new(),
            files: Vec::new(),
            modules: HashMap::default(),
            chain: Vec::new(),
            source_bytes: 0,
            methods: Methods::default(),
            constant_reads: Vec::new(),
        }
    }

    fn open_file(&mut self, source: &Source, alias: Option<&str>) -> Unit {
        self.checked.files.push(source.name.clone());
        self.files.push(Default::default());
        self.modules.insert(source.name.clone(), None);
        self.chain.push(source.name.clone());
        self.source_bytes += source.text.len();
        Unit { file: self.files.len() as u32 - 1, alias: alias.map(Box::from), ..Unit::default() }
    }

    fn check_file(&mut self, document: Document, problems: Vec<Problem>, alias: Option<&str>) -> Unit {
        let mut unit = Unit { problems, ..self.open_file(&document.source, alias) };
        let mut checker = Checker { program: self, unit: &mut unit, document: &document };
        checker.items(&document.items);
        checker.unit.envelopes.finish(&document, &mut checker.unit.problems);
        self.chain.pop();
        let diagnostics = document.diagnostics(std::mem::take(&mut unit.problems));
        self.files[unit.file as usize] = (document, diagnostics);
        unit
    }

    fn finish(self) -> Analysis {
        let Program { mut checked, mut holes, calls, aliases, imports, files, constant_reads, .. } = self;
        for (reader, read) in constant_reads.into_iter().rev() {
            checked[read].shared |= checked[reader].shared;
        }
        holes.sort_by_key(|Hole { at, .. }| (at.file, at.line, at.column));
        let (documents, diagnostics): (_, Vec<_>) = files.into_iter().unzip();
        let diagnostics = diagnostics.into_iter().flatten().collect();
        Analysis {
            checked,
            diagnostics,
            sources: Sources(documents),
            holes,
            calls,
            aliases,
            imports,
            names: Vec::new(),
        }
    }
}

/// What is known of one file.
#[derive(Default)]
struct Unit {
    file: u32,
    /// For a module, the namespace under which it was first used.
    alias: Option<Box<str>>,
    /// More statements may come, so a def or constant that is unknown now is no error yet.
    incomplete: bool,
    problems: Vec<Problem>,
    main: Block,
    scope: Scope,
    context: Context,
    defs: HashMap<Box<str>, DefId>,
    namespaces: HashMap<Box<str>, Namespace>,
    type_constants: TypeConstants,
    /// Names that a statement which could not be read may have bound. Their uses are not further errors.
    doubtful: HashSet<Box<str>>,
    envelopes: Envelopes,
}

/// Where the statement being checked lies.
#[derive(Default)]
struct Context {
    def: Option<DefId>,
    /// In a loop, whether a `flow.break` leaves it.
    loop_is_left: Option<bool>,
    in_branch: bool,
    /// Since it was last cleared, an expression has read something that a constant may not.
    varies: bool,
    constants_read: Vec<ConstId>,
    /// The constants whose names the def binds for itself, and where.
    constants_reused: Vec<(ConstId, u32)>,
    binds_envelope: bool,
    /// The fix for an unknown name in a field that sees fewer names than its statement binds.
    sees_only: Option<&'static str>,
}

struct Checker<'d, 'h> {
    program: &'d mut Program<'h>,
    unit: &'d mut Unit,
    document: &'d Document,
}

impl<'d> Checker<'d, '_> {
    /// Checks a run of top-level items.
    fn items(&mut self, items: &[Item]) {
        let document = self.document;
        let (mut defs, mut others) = (Vec::new(), Vec::with_capacity(items.len()));
        for item in items {
            match item {
                Item::Statement(id) if Op::of(document.node(*id)) == Some(Op::Def) => defs.push(document.node(*id)),
                Item::Statement(_) => others.push(item),
                Item::Skipped(span) => {
                    self.doubt(span);
                    others.push(item);
                }
            }
        }
        self.program.checked.defs.reserve(defs.len());
        self.unit.defs.reserve(defs.len());
        let defs: Vec<_> = defs.into_iter().map_while(|node| Some((self.declare(node)?, node))).collect();
        self.unit.main.reserve(others.len());
        for item in others {
            match item {
                Item::Statement(id) => self.top_level(document.node(*id)),
                Item::Skipped(span) if envelopes::may_inspect(document.text(span)) => self.unit.envelopes.forgive(),
                Item::Skipped(_) => {}
            }
        }
        for (id, node) in defs {
            self.define(id, node);
        }
    }

    fn top_level(&mut self, node: Node<'d>) {
        let Some((statement, _)) = self.statement(node, true) else { return };
        if self.unit.alias.is_none() {
            if self.unit.context.binds_envelope {
                self.unit.envelopes.follow(std::slice::from_ref(&statement), self.document, &mut self.unit.problems);
            }
            self.unit.main.push(statement);
        } else if !matches!(statement.kind, StmtKind::Constant(_) | StmtKind::Hole(_)) {
            let message = "A module holds only `use`, `def` and constants.";
            let fix =
                "Move this into a def. A constant is an immutable `let` of literals, constants and pure built-ins.";
            self.report(node.at(), Code::InvalidModule, message, fix);
        }
    }

    /// Notes the names that a statement which cannot be checked seems to bind.
    fn doubt(&mut self, span: &Range<u32>) {
        let text = self.document.text(span);
        for key in ["name", "bind", "provider", "as"] {
            for (at, _) in text.match_indices(key) {
                let after_key = text[at + key.len()..].trim_start_matches(['"', '\'', ' ']);
                if let Some(value) = after_key.strip_prefix(':') {
                    self.unit.doubtful.insert(leading_name(value.trim_start_matches(['"', '\'', ' ', '['])).into());
                }
            }
        }
    }

    /// There are more errors than will be listed, so looking for others is wasted work.
    fn has_enough_errors(&self) -> bool {
        self.unit.problems.len() > MAX_DIAGNOSTICS
    }

    #[cold]
    fn report(&mut self, at: u32, code: Code, message: impl Into<String>, fix: impl Into<String>) {
        if !self.has_enough_errors() {
            self.unit.problems.push(Problem::new(at, code, message, fix));
        }
    }

    /// Reports a mistake at byte `inner` of a string's content.
    #[cold]
    fn report_in(&mut self, string: Node, inner: u32, code: Code, message: impl Into<String>, fix: impl Into<String>) {
        if !self.has_enough_errors() {
            self.report(string.exactly(inner), code, message, fix);
        }
    }

    fn position(&self, offset: u32) -> Position {
        self.document.position(self.unit.file, offset)
    }

    /// Notes a hole: at byte `inner` of an expression's string, or else a whole body.
    fn hole(&mut self, name: &str, string: Node, inner: Option<u32>) -> Box<str> {
        let at = self.position(inner.map_or(string.at(), |inner| string.near(inner)));
        let written = (string.at(), inner.unwrap_or(0));
        let hole = Hole { name: name.into(), at, def: self.unit.context.def, is_body: inner.is_none(), written };
        if self.program.focus.as_ref().is_some_and(|(wanted, _)| *wanted == hole) {
            let names = self.unit.scope.visible().map(|(meaning, mutable)| {
                let value = match meaning {
                    Meaning::Var(var) => Expr::Var(var),
                    Meaning::Constant(constant) => Expr::Constant(constant),
                };
                Visible { name: self.name_of(meaning).into(), value, mutable }
            });
            self.program.focus = Some((hole.clone(), names.collect()));
        }
        self.program.holes.push(hole);
        name.into()
    }
}
