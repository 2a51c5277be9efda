//! Checks everything that the interpreter takes on trust: that no operand reaches outside its frame or table, that
//! control stays inside a function, and that calls pass what their callees take. Every instruction checks the types of
//! its values itself.

#[cfg(test)]
mod tests;

use std::ops::Range;

use super::{Code, ConstId, Function, FunctionId, Instruction, Label, MAX_ROWS, MAX_SOURCES, Operand, Src};
use crate::methods::Builtin;

/// Bytecode that the compiler should never have made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unsound bytecode at instruction {at}: {why}")]
pub struct Unsound {
    pub at: usize,
    pub why: &'static str,
}

pub(super) fn verify(code: &Code) -> Result<(), Unsound> {
    let require = |holds: bool, at, why| if holds { Ok(()) } else { Err(Unsound { at, why }) };
    let count = code.instructions.len();
    require(count < MAX_ROWS && code.sites.len() == count, 0, "each instruction needs one site")?;
    require(
        code.functions.first().is_some_and(|main| main.entry == 0 && main.params == 0),
        0,
        "there is no top level",
    )?;
    for (id, function) in code.functions.iter().enumerate() {
        let extent = code.extent(id);
        let last = code.instructions.get(extent.clone()).and_then(<[_]>::last);
        require(last.is_some_and(|last| !last.falls_through()), extent.start, "control leaves the function")?;
        let fits = function.params <= function.registers && (function.registers as usize) < MAX_SOURCES;
        require(fits, extent.start, "the frame has the wrong size")?;
        for at in extent.clone() {
            let instruction = code.instructions[at];
            require(code.sites[at].handler.is_none_or(|to| extent.contains(&to.index())), at, "a stray handler")?;
            require(operands_in_bounds(code, function, &extent, instruction), at, "an operand is out of bounds")?;
            require(details_agree(code, instruction), at, "its operands do not suit the instruction")?;
        }
    }
    Ok(())
}

fn operands_in_bounds(code: &Code, function: &Function, extent: &Range<usize>, mut instruction: Instruction) -> bool {
    let constant = |id: ConstId| id.index() < code.constants.len();
    let register = |index: usize| index < function.registers as usize;
    let source =
        |src: &Src| src.register().map_or_else(|| src.constant().is_some_and(constant), |reg| register(reg.index()));
    let label = |label: &Label| extent.contains(&label.index());
    let mut sound = true;
    instruction.for_each_operand(|operand| {
        sound &= match operand {
            Operand::Write(reg) | Operand::Update(reg) => register(reg.index()),
            Operand::Read(src) => source(src),
            Operand::ReadAll(list) => code.runs.has_list(*list) && code.runs.list(*list).iter().all(source),
            Operand::Jump(to) => label(to),
            Operand::JumpTable(to) => code.runs.has_targets(*to) && code.runs.targets(*to).iter().all(label),
            Operand::Function(id) => id.index() < code.functions.len(),
            Operand::Constant(id) => constant(*id),
            Operand::Detail(_) => true,
        }
    });
    sound
}

fn details_agree(code: &Code, instruction: Instruction) -> bool {
    use Instruction::*;
    let len = |list| code.runs.list(list).len();
    let takes = |function: FunctionId, count: usize| code.function(function).params as usize == count;
    match instruction {
        Force { constant, function } => !code.is_given(constant) && takes(function, 0),
        Define { constant, .. } => !code.is_given(constant),
        NewObject { entries, .. } => len(entries) % 2 == 0,
        Store { path, .. } | Detach { path, .. } => len(path) > 0,
        RangeStart { bounds, .. } | RangeNext { bounds, .. } => len(bounds) == 2,
        JumpUnlessFits { ty, .. } | ExpectType { ty, .. } => ty.index() < code.types.iter().len(),
        Call { function, args, .. } | Fork { function, args } => takes(function, len(args)),
        Spawn { function, .. } | Subscribe { function, .. } => takes(function, 1),
        MapFibers { function, operands, .. } => takes(function, 2) && len(operands) == 4,
        Pure { method, args, spread, .. } => {
            let params = &Builtin::Pure(method).signature().params;
            let variadic = params.iter().any(|param| param.variadic);
            if spread { variadic && len(args) == 1 } else { variadic || len(args) == params.len() }
        }
        Effect { method, args, .. } => len(args) == Builtin::Effect(method).signature().params.len(),
        Foreign { site, .. } => site.index() < code.foreign.len(),
        Retry { policy, .. } => policy.index() < code.retries.len(),
        _ => true,
    }
}
