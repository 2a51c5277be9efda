//! Bytecode for people to read. `r3` is a register and `r3!` its last use; a constant is shown as its value.

use std::fmt;

use serde::Serialize;

use super::{Code, ConstId, Constant, Instruction, Operand, Program, Source, Src};
use crate::methods::Builtin;
use crate::types::TypeId;

#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    /// `f2`, as instructions name it.
    pub function: String,
    /// None for glue that the compiler made.
    pub def: Option<String>,
    pub params: u32,
    pub registers: u32,
    pub code: Vec<Line>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub at: usize,
    pub line: u32,
    pub op: &'static str,
    pub operands: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handler: Option<usize>,
}

impl Program {
    pub fn disassemble(&self) -> Vec<Listing> {
        let code = &self.code;
        let line = |at: usize| Line {
            at,
            line: code.sites[at].line,
            op: code.instructions[at].name(),
            operands: operands(code, code.instructions[at]),
            handler: code.sites[at].handler.map(|to| to.index()),
        };
        let listings = code.functions.iter().enumerate().map(|(id, function)| Listing {
            function: format!("f{id}"),
            def: function.def.as_deref().map(str::to_owned),
            params: function.params,
            registers: function.registers,
            code: code.extent(id).map(line).collect(),
        });
        listings.collect()
    }
}

fn operands(code: &Code, mut instruction: Instruction) -> Vec<String> {
    let mut details = match instruction {
        Instruction::Pure { method, .. } => Some(Builtin::Pure(method).name().to_owned()),
        Instruction::Effect { method, .. } => Some(Builtin::Effect(method).name().to_owned()),
        Instruction::Foreign { site, .. } => Some(code.foreign[site.index()].target.to_string()),
        Instruction::ExpectType { ty, .. } | Instruction::JumpUnlessFits { ty, .. } => {
            Some(code.types.display(TypeId(ty.index() as u32)).to_string())
        }
        _ => None,
    };
    let mut shown = Vec::new();
    instruction.for_each_operand(|operand| {
        shown.push(match operand {
            Operand::Write(reg) | Operand::Update(reg) => format!("{reg:?}"),
            Operand::Read(src) => source(code, *src),
            Operand::ReadAll(list) => {
                format!("({})", Vec::from_iter(code.runs.list(*list).iter().map(|&src| source(code, src))).join(", "))
            }
            Operand::Jump(to) => format!("{to:?}"),
            Operand::JumpTable(to) => format!("{:?}", code.runs.targets(*to)),
            Operand::Function(id) => format!("{id:?}"),
            Operand::Constant(id) => constant(code, *id),
            Operand::Detail(detail) => details.take().unwrap_or_else(|| format!("{detail:?}")),
        });
    });
    shown
}

fn source(code: &Code, src: Src) -> String {
    match src.source() {
        Source::Borrow(reg) => format!("{reg:?}"),
        Source::Last(reg) => format!("{reg:?}!"),
        Source::Constant(id) | Source::FromEnd(id) => constant(code, id),
    }
}

fn constant(code: &Code, id: ConstId) -> String {
    let text = match &code.constants[id.index()] {
        Constant::Null => "null".to_owned(),
        Constant::Bool(bool) => bool.to_string(),
        Constant::Int(int) => int.to_string(),
        Constant::Float(float) => crate::float_text(*float),
        Constant::Text(text) => format!("{text:?}"),
        Constant::Json(json) => json.to_string(),
        Constant::Input => "$input".to_owned(),
        Constant::Lazy => format!("{id:?}"),
    };
    text.char_indices().nth(80).map(|(cut, _)| format!("{}…", &text[..cut])).unwrap_or(text)
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.def.as_deref().unwrap_or("(glue)");
        writeln!(f, "{} {name}: {} params, {} registers", self.function, self.params, self.registers)?;
        for Line { at, line, op, operands, handler } in &self.code {
            let handler = handler.map(|to| format!("  catch @{to}")).unwrap_or_default();
            let text = format!("{at:>5}  line {line:<4} {op:<14} {}{handler}", operands.join(", "));
            writeln!(f, "{}", text.trim_end())?;
        }
        Ok(())
    }
}
