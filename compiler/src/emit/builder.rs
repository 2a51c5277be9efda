//! One function, while it is being written: its registers, labels and instructions.

use llmol_vm::code::{Code, Function, Instruction, Label, MAX_ROWS, MAX_SOURCES, Reg, Site, Src};

use super::TooLarge;
use super::contracts::Epilogue;
use super::ownership::{Body, Ownership};
use crate::tree::{Expr, Position};

/// Where `flow.break` and `flow.continue` go.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    pub done: Label,
    pub next: Label,
}

/// Its buffers are kept from one function to the next.
#[derive(Default)]
pub(super) struct Builder<'a> {
    /// None for glue.
    pub def: Option<&'a str>,
    pub at: Position,
    pub handler: Option<Label>,
    pub loops: Vec<Exits>,
    pub epilogue: Option<Epilogue>,
    pub temps_in_use: usize,
    /// Expressions whose values are at hand; see `shared`.
    pub shared: Vec<(&'a Expr, Src)>,
    pub names: Vec<(Box<str>, Reg)>,
    /// 0 is the main line, and the others follow it.
    pub section: usize,
    sections: Vec<Vec<(Instruction, Site)>>,
    /// A section and a position in it.
    labels: Vec<(usize, usize)>,
    temps: Vec<Reg>,
    params: u32,
    registers: usize,
    ownership: Ownership,
}

impl<'a> Builder<'a> {
    pub fn begin(&mut self, def: Option<&'a str>, at: Position) {
        (self.def, self.at, self.epilogue) = (def, at, None);
        (self.temps_in_use, self.params, self.registers) = (0, 0, 0);
        self.sections.resize_with(1, Vec::new);
        self.sections[0].clear();
        self.shared.clear();
        self.labels.clear();
        self.temps.clear();
    }

    /// Parameters come before any other register.
    pub fn param(&mut self) -> Reg {
        self.params += 1;
        self.register()
    }

    pub fn register(&mut self) -> Reg {
        self.registers += 1;
        Reg::new(self.registers - 1)
    }

    /// A register until the enclosing `scoped` ends.
    pub fn temp(&mut self) -> Reg {
        if self.temps_in_use == self.temps.len() {
            let fresh = self.register();
            self.temps.push(fresh);
        }
        self.temps_in_use += 1;
        self.temps[self.temps_in_use - 1]
    }

    pub fn is_temp(&self, reg: Reg) -> bool {
        self.temps.binary_search_by_key(&reg.index(), |temp| temp.index()).is_ok()
    }

    pub fn label(&mut self) -> Label {
        self.labels.push((0, 0));
        Label::new(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.index()] = (self.section, self.sections[self.section].len());
    }

    /// Gives the section to go back to.
    pub fn open_section(&mut self) -> usize {
        self.sections.push(Vec::new());
        std::mem::replace(&mut self.section, self.sections.len() - 1)
    }

    pub fn push(&mut self, instruction: Instruction) {
        // A return cannot raise, and must not keep alive what a handler would need.
        let handler = self.handler.filter(|_| !matches!(instruction, Instruction::Return { .. }));
        self.sections[self.section].push((instruction, Site { line: self.at.line, handler }));
    }

    pub fn jump(&mut self, to: Label) {
        self.push(Instruction::Jump { to });
    }

    /// Appends the function to the program.
    pub fn finish(&mut self, code: &mut Code) -> Result<(), TooLarge> {
        let (main, rest) = self.sections.split_first_mut().expect("`begin` made the main line");
        let mut starts = vec![0];
        for section in rest {
            starts.push(main.len());
            main.append(section);
        }
        let fits = |code: &Code, registers: usize| {
            let rows = [code.instructions.len(), code.functions.len(), code.runs.rows(), code.types.iter().len()];
            rows.into_iter().all(|rows| rows < MAX_ROWS) && registers.max(code.constants.len()) + 1 < MAX_SOURCES
        };
        if self.labels.len() >= MAX_ROWS || !fits(code, self.registers) {
            return Err(TooLarge);
        }
        let labels = Vec::from_iter(self.labels.iter().map(|&(section, at)| starts[section] + at));
        shorten_jumps(main, &labels);
        let entry = code.instructions.len() as u32;
        let body =
            Body { instructions: main, labels: &labels, params: self.params as usize, registers: self.registers };
        let registers = self.ownership.apply(&body, code) as u32;
        code.functions.push(Function {
            def: self.def.map(Box::from),
            file: self.at.file,
            entry,
            params: self.params,
            registers,
            names: std::mem::take(&mut self.names),
        });
        if fits(code, self.registers) { Ok(()) } else { Err(TooLarge) }
    }
}

/// A jump to a jump goes straight on, and one to a `Return` returns.
fn shorten_jumps(instructions: &mut [(Instruction, Site)], labels: &[usize]) {
    for at in (0..instructions.len()).rev() {
        if let Instruction::Jump { to } = instructions[at].0
            && let Some(&(target, site)) = instructions.get(labels[to.index()]).filter(|_| labels[to.index()] > at)
        {
            match target {
                Instruction::Jump { .. } => instructions[at].0 = target,
                Instruction::Return { .. } => instructions[at] = (target, site),
                _ => {}
            }
        }
    }
}
