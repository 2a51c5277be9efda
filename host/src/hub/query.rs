//! Whether a def can stand for a signature such as `array<int>, int -> int`.

use llmol_compiler::tree::{Checked, Def};
use llmol_vm::types::{Type, TypeId, Types};

use super::{HubError, Result};

/// `None` is `_`.
pub(super) struct Query {
    arguments: Vec<Option<TypeId>>,
    result: Option<TypeId>,
}

impl Query {
    pub fn parse(text: &str, types: &mut Types) -> Result<Query> {
        let unreadable = |why: &str| HubError::Signature(why.to_owned());
        let (arguments, result) = text.rsplit_once("->").ok_or_else(|| unreadable("it has no `->`"))?;
        let arguments = arguments.trim().replace("->", ",");
        let arguments = arguments.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(&arguments);
        let (wildcard, comma) = (types.declare("_"), if arguments.trim().is_empty() { "" } else { "," });
        let all = types
            .parse_with(&format!("[{arguments}{comma}{result}]"), &mut |_, name| (name == "_").then_some(wildcard));
        let all = all.map_err(|bad| unreadable(&bad.message))?;
        let Type::Tuple(all) = &types[all] else { return Err(unreadable("it is not a list of types")) };
        let mut arguments = Vec::from_iter(all.iter().map(|&ty| Some(ty).filter(|&ty| ty != wildcard)));
        let result = arguments.pop().flatten();
        Ok(Query { arguments, result })
    }

    pub fn fits(&self, def: &Def, Checked { types, .. }: &Checked) -> bool {
        let takes = |argument: usize, param: usize| {
            self.arguments[argument]
                .is_none_or(|given| types.implies(given, def.params[param].ty.unwrap_or(Types::ANY)))
        };
        let (count, required) =
            (self.arguments.len(), def.params.iter().rposition(|it| it.default.is_none()).map_or(0, |at| at + 1));
        let mut takers = vec![None; count];
        (required..=def.params.len()).contains(&count)
            && self.result.is_none_or(|wanted| types.implies(def.result_ty.unwrap_or(Types::ANY), wanted))
            && (0..count).all(|argument| assign(argument, &takes, &mut takers, &mut vec![false; count]))
    }
}

/// Finds an argument a param, moving earlier arguments to others if need be. `takers` has each param's argument.
fn assign(
    argument: usize,
    takes: &impl Fn(usize, usize) -> bool,
    takers: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    (0..takers.len()).any(|param| {
        let is_free = takes(argument, param)
            && !std::mem::replace(&mut tried[param], true)
            && takers[param].is_none_or(|other| assign(other, takes, takers, tried));
        takers[param] = if is_free { Some(argument) } else { takers[param] };
        is_free
    })
}
