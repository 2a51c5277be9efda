//! From the checked tree to bytecode.
//!
//! Each function is first written as if values were never freed: every name has a register, and operands are borrowed.
//! The [`ownership`] pass then marks last uses and adds drops.

mod assign;
mod builder;
mod call_line;
mod calls;
mod constants;
mod contracts;
mod expr;
mod fused;
mod higher_order;
mod infer;
mod loops;
mod ownership;
mod shared;
mod stmt;

use std::collections::VecDeque;

use foldhash::HashMap;
use llmol_vm::Program;
use llmol_vm::code::{self, Code, FunctionId, Instruction, Reg, Src};
use llmol_vm::types::TypeId;

use crate::tree::{Branch, Callee, Checked, ConstId, DefId, Position, VarId};
use builder::Builder;

/// Which contracts are checked at run time. No mode removes a check that an instruction relies on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contracts {
    #[default]
    Full,
    /// Those that are left in the tree once a host has taken out the ones that it proved.
    Unproven,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (rows, sources) = (code::MAX_ROWS, code::MAX_SOURCES);
        write!(f, "the program needs more than {rows} instructions, or {sources} constants or names in one scope")
    }
}

impl std::error::Error for TooLarge {}

/// Compiles a program that has no errors and no holes.
pub fn emit(checked: &Checked, contracts: Contracts) -> Result<Program, TooLarge> {
    let names = checked.vars.len() + checked.constants.len();
    let mut emitter = Emitter {
        checked,
        checks_contracts: contracts != Contracts::None,
        code: Code { types: checked.types.clone(), files: checked.files.clone(), ..Code::default() },
        pool: constants::Pool::new(checked),
        f: Builder::default(),
        queue: [Job::Main].into_iter().chain((0..checked.defs.len() as u32).map(|def| Job::Def(DefId(def)))).collect(),
        glue: HashMap::default(),
        homes: vec![None; names],
        types_of_names: vec![None; names],
        parsed_types: HashMap::default(),
        reaches_outside: None,
    };
    while let Some(job) = emitter.queue.pop_front() {
        emitter.function(job)?;
    }
    Ok(Program::new(emitter.code).expect("the compiler makes only sound bytecode"))
}

/// A name that can live in a register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Name(usize);

impl From<VarId> for Name {
    fn from(var: VarId) -> Name {
        Name(var.0 as usize)
    }
}

/// A function that is still to be written.
enum Job<'a> {
    Main,
    Def(DefId),
    Branch { branch: &'a Branch, captured: Vec<Name>, def: &'a str, at: Position },
    Glue(Glue, Position),
}

/// A function that stands for no def, written once however often it is needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Glue {
    Constant(ConstId),
    Default(DefId, usize),
    /// Calls a method that was passed as a `fn`. It takes the item, if any, and then an object of further arguments.
    Adapter {
        callee: Callee,
        item: bool,
        args: calls::Further,
        settle: bool,
    },
}

struct Emitter<'a> {
    checked: &'a Checked,
    checks_contracts: bool,
    code: Code,
    pool: constants::Pool<'a>,
    /// The function being written.
    f: Builder<'a>,
    /// In the order of their ids.
    queue: VecDeque<Job<'a>>,
    glue: HashMap<Glue, FunctionId>,
    /// For each name, the function that gave it a register last, and that register.
    homes: Vec<Option<(usize, Reg)>>,
    types_of_names: Vec<Option<TypeId>>,
    parsed_types: HashMap<&'a str, TypeId>,
    reaches_outside: Option<Vec<bool>>,
}

impl<'a> Emitter<'a> {
    fn function(&mut self, job: Job<'a>) -> Result<(), TooLarge> {
        match job {
            Job::Main => {
                self.f.begin(Some("main"), Position { line: 1, ..Position::default() });
                self.block(&self.checked.main);
                self.return_null();
            }
            Job::Def(def) => self.def(&self.checked.defs[def.0 as usize]),
            Job::Branch { branch, captured, def, at } => {
                self.f.begin(Some(def), at);
                self.branch(branch, &captured);
            }
            Job::Glue(Glue::Constant(id), _) => self.lazy_constant(id),
            Job::Glue(Glue::Default(def, param), _) => self.default_function(def, param),
            Job::Glue(Glue::Adapter { callee, item, args, settle }, at) => {
                self.f.begin(None, at);
                self.adapter(callee, item, args, settle);
            }
        }
        self.f.finish(&mut self.code)
    }

    fn enqueue(&mut self, job: Job<'a>) -> FunctionId {
        self.queue.push_back(job);
        FunctionId::new(self.code.functions.len() + self.queue.len())
    }

    fn glue(&mut self, glue: Glue) -> FunctionId {
        if let Some(&known) = self.glue.get(&glue) {
            return known;
        }
        let id = self.enqueue(Job::Glue(glue, self.f.at));
        self.glue.insert(glue, id);
        id
    }

    fn name_of(&self, constant: ConstId) -> Name {
        Name(self.checked.vars.len() + constant.0 as usize)
    }

    fn existing_home(&self, name: Name) -> Option<Reg> {
        self.homes[name.0].filter(|&(function, _)| function == self.code.functions.len()).map(|(_, reg)| reg)
    }

    /// The name's register in this function.
    fn home(&mut self, name: impl Into<Name>) -> Reg {
        let name = name.into();
        self.existing_home(name).unwrap_or_else(|| {
            let reg = self.f.register();
            self.set_home(name, reg);
            reg
        })
    }

    fn set_home(&mut self, name: impl Into<Name>, reg: Reg) {
        let (Name(name), Checked { vars, constants, .. }) = (name.into(), self.checked);
        self.homes[name] = Some((self.code.functions.len(), reg));
        self.f
            .names
            .push((vars.get(name).map_or_else(|| &constants[name - vars.len()].name, |var| &var.name).clone(), reg));
    }

    fn op(&mut self, instruction: Instruction) {
        self.f.push(instruction);
    }

    fn list(&mut self, sources: &[Src]) -> code::List {
        self.code.runs.add_list(sources)
    }

    fn copy(&mut self, dst: Reg, src: impl Into<Src>) {
        let src = src.into();
        if src.register() != Some(dst) {
            self.op(Instruction::Move { dst, src });
        }
    }

    /// Runs `work`, and frees the temporaries that it took.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (height, shared) = (self.f.temps_in_use, self.f.shared.len());
        let result = work(self);
        self.f.temps_in_use = height;
        self.f.shared.truncate(shared);
        result
    }

    /// What `work` writes raises to `handler`.
    fn guarded(&mut self, handler: code::Label, work: impl FnOnce(&mut Self)) {
        let outer = self.f.handler.replace(handler);
        work(self);
        self.f.handler = outer;
    }

    /// What `work` writes goes to the end of the function, out of the common path. It must not fall through.
    fn out_of_line(&mut self, label: code::Label, work: impl FnOnce(&mut Self)) {
        let outer = self.f.open_section();
        self.f.bind(label);
        self.scoped(work);
        self.f.section = outer;
    }

    /// An out-of-line handler, which `work` continues with the register of the error.
    fn on_failure(&mut self, work: impl FnOnce(&mut Self, Reg)) -> code::Label {
        let handler = self.f.label();
        self.out_of_line(handler, |e| {
            let error = e.f.temp();
            e.op(Instruction::Catch { dst: error });
            work(e, error);
        });
        handler
    }
}
