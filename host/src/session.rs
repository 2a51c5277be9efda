//! A program that is typed one entry at a time.
//!
//! Each entry is compiled as the last statement of a program that holds the earlier declarations, and in place of
//! every other earlier entry only the names that it bound, with their present values. So no effect happens twice,
//! and the checker gives the same answers as it would for a file.

use std::collections::BTreeMap;

use llmol_compiler::tree::{Args, Binding, Callee, Checked, Expr, Position, Stmt, StmtKind, Target};
use llmol_compiler::{Analysis, Code, Contracts, Source};
use llmol_vm::methods::Builtin;
use llmol_vm::{Json, Refused};
use serde_json::json;

use crate::{Engine, Observer, Outcome, Program, Report};

/// An entry that reaches its end returns its names under this key, which tells that from a `return` of its own.
const NAMES: &str = "\0names";

/// Runs statements and expressions one after another, keeping names, defs and modules between them.
///
/// An entry that fails, returns or is suspended changes no name. Tasks and subscriptions end with their entry.
pub struct Session {
    engine: Engine,
    input: Json,
    /// What stands for each entry so far. It begins on the line where the entry did, so that line numbers hold.
    kept: Vec<Kept>,
    values: BTreeMap<String, Json>,
    next_line: u32,
}

#[derive(Clone)]
struct Kept {
    line: u32,
    text: String,
    /// The name that it defines, if it is a def: a later def may take its place.
    def: Option<String>,
}

impl Session {
    /// `input` is `$input` in every entry.
    pub fn new(engine: Engine, input: Json) -> Result<Session, Refused> {
        let without_proofs = engine.derive(|it| (it.require_proof, it.contracts) = (false, Contracts::Full));
        without_proofs.load("").expect("the empty program is valid").start(&input)?;
        Ok(Session { engine, input, kept: Vec::new(), values: BTreeMap::new(), next_line: 1 })
    }

    /// How many bytes of `typed` make its first entry, or `None` if more is to come. An entry ends with the first
    /// line that leaves no bracket open, before a second statement, or at an empty line.
    pub fn entry_length(typed: &str) -> Option<usize> {
        let has_comments = typed.trim_start().starts_with(['{', '/']);
        let (mut depth, mut quote, mut in_comment, mut previous) = (0, None, false, ' ');
        let mut chars = typed.char_indices();
        while let Some((at, c)) = chars.next() {
            match (quote, c) {
                (_, '\n') if depth <= 0 || typed[..at].ends_with('\n') => return Some(at + 1),
                (_, '\n') => (quote, in_comment) = (None, false),
                _ if in_comment || c.is_whitespace() => continue,
                (Some(_), '\\') => drop(chars.next()),
                (Some(open), _) => quote = quote.filter(|_| c != open),
                (None, '"' | '\'') => quote = Some(c),
                (None, '/') => in_comment = has_comments && typed[at..].starts_with("//"),
                (None, '{') if depth == 0 && previous == '}' => return Some(at),
                (None, '{' | '[' | '(') => depth += 1,
                (None, '}' | ']' | ')') => depth -= 1,
                (None, _) => {}
            }
            previous = c;
        }
        None
    }

    /// Runs one statement or expression. Gives its outcome and the program that it ran in, or nothing for a blank
    /// line or a comment. A statement completes with null, an expression with its value.
    pub fn enter(&mut self, entry: &str, observer: impl Observer) -> Result<Option<(Outcome, Program)>, Report> {
        let line = self.next_line;
        self.next_line += entry.matches('\n').count() as u32;
        let entry = entry.trim_start_matches('\u{feff}').trim();
        if entry.lines().all(|line| line.starts_with("//") || line.starts_with("```")) {
            return Ok(None);
        }
        let is_statement = entry.starts_with('{') && entry.contains("\"op\"");
        let text = if is_statement {
            entry.to_owned()
        } else {
            let value = if entry.starts_with("${") { entry.to_owned() } else { format!("${{{entry}}}") };
            format!(r#"{{"op":"return","value":{}}}"#, json!(value))
        };
        let entry = Kept { line, def: def_name(&text), text };

        let mut kept: Vec<_> =
            self.kept.iter().filter(|old| old.def.is_none() || old.def != entry.def).cloned().collect();
        let mut analysis = self.engine.analyse(lay_out(kept.iter().chain([&entry])));
        if entry.def.is_none() {
            // The next entry may be the one that inspects an envelope.
            analysis.diagnostics.retain(|diagnostic| diagnostic.code != Code::UnhandledResult);
        }
        let is_declaration =
            analysis.checked.main.iter().all(|it| it.at.line < line || matches!(it.kind, StmtKind::Constant(_)));
        kept.push(if is_declaration {
            entry
        } else {
            Kept { line, text: self.declare_new_names(&analysis), def: None }
        });
        self.restore_names(&mut analysis.checked, line);
        defer_constants(&mut analysis.checked, line);
        return_names(&mut analysis, line);

        let program = self.engine.admit(analysis)?;
        let mut outcome = program.run(&self.input, observer).expect("the input was accepted at the start");
        if let Outcome::Completed(value) = &mut outcome
            && let Some(values) = value.decode::<BTreeMap<String, _>>().ok().and_then(|mut result| result.remove(NAMES))
        {
            (self.kept, self.values, *value) = (kept, values, Json::null());
        }
        Ok(Some((outcome, program)))
    }

    /// A `let` for each name that the entry adds. Reading `$input` keeps it from being taken for a constant.
    fn declare_new_names(&self, Analysis { checked, names, .. }: &Analysis) -> String {
        let declare = |binding: &Binding| {
            let var = &checked[binding.var];
            let mut statement = json!({ "op": "let", "name": var.name, "value": "$input", "mut": var.mutable });
            if let Some(ty) = binding.keeps {
                statement["@type"] = checked.types.display(ty).to_string().into();
            }
            (!self.values.contains_key(&*var.name)).then(|| statement.to_string())
        };
        names.iter().filter_map(declare).collect()
    }

    fn restore_names(&self, checked: &mut Checked, entry_line: u32) {
        let json_parse = Callee::Builtin(Builtin::named("json_parse").expect("it is a method of core"));
        for statement in checked.main.iter_mut().filter(|statement| statement.at.line < entry_line) {
            if let StmtKind::Let { target: Target::Name(binding), value, .. } = &mut statement.kind
                && let Some(saved) = self.values.get(&*checked.vars[binding.var.0 as usize].name)
            {
                *value = Expr::call(json_parse, Args::of([Expr::text(saved.text())]));
            }
        }
    }
}

/// Has the constants of earlier entries computed only if this one reads them.
fn defer_constants(Checked { main, constants, .. }: &mut Checked, entry_line: u32) {
    main.retain(|statement| match statement.kind {
        StmtKind::Constant(id) if statement.at.line < entry_line => {
            constants[id.0 as usize].shared = true;
            false
        }
        _ => true,
    });
}

fn return_names(Analysis { checked, names, .. }: &mut Analysis, line: u32) {
    let entries = names.iter().map(|&Binding { var, .. }| (Expr::text(&checked[var].name), Expr::Var(var)));
    let result = Expr::Object(vec![(Expr::text(NAMES), Expr::Object(entries.collect()))]);
    checked.main.push(Stmt { at: Position { file: 0, line, column: 1 }, kind: StmtKind::Return(Some(result)) });
}

fn lay_out<'a>(entries: impl Iterator<Item = &'a Kept>) -> Source {
    let (mut text, mut line) = (String::new(), 1);
    for entry in entries {
        text.extend((line..entry.line).map(|_| '\n'));
        text += &entry.text;
        line = entry.line + entry.text.matches('\n').count() as u32;
    }
    Source::new("<repl>", text)
}

fn def_name(statement: &str) -> Option<String> {
    let parsed = llmol_compiler::parse(Source::new("", statement)).ok()?;
    let fields: serde_json::Value = parsed.first()?.decode().ok()?;
    fields["name"].as_str().filter(|_| fields["op"] == "def").map(str::to_owned)
}
