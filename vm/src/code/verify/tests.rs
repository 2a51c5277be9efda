use crate::code::*;
use crate::methods::PureMethod;

fn leave() -> Instruction {
    Instruction::Return { value: Reg::new(0).into(), sweep: false }
}

/// A top level of two registers and one constant, and a second function of one parameter.
fn verdict(build: impl FnOnce(&mut Runs) -> Vec<Instruction>) -> Result<(), &'static str> {
    let mut code = Code { constants: vec![Constant::Null], ..Code::default() };
    code.instructions = build(&mut code.runs);
    let function = |entry, params| Function { def: None, file: 0, entry, params, registers: 2, names: Vec::new() };
    code.functions = vec![function(0, 0), function(code.instructions.len() as u32, 1)];
    code.instructions.push(leave());
    code.sites = vec![Site { line: 1, handler: None }; code.instructions.len()];
    Program::new(code).map(drop).map_err(|unsound| unsound.why)
}

fn one(build: impl FnOnce(&mut Runs) -> Instruction) -> Result<(), &'static str> {
    verdict(|runs| vec![build(runs), leave()])
}

#[test]
fn operands_stay_within_their_frame_and_tables() {
    let (dst, out_of_bounds) = (Reg::new(1), Err("an operand is out of bounds"));
    assert_eq!(one(|_| Instruction::Move { dst, src: ConstId::new(0).into() }), Ok(()));
    assert_eq!(one(|_| Instruction::Move { dst, src: ConstId::new(1).into() }), out_of_bounds);
    assert_eq!(one(|_| Instruction::Move { dst, src: Reg::new(2).into() }), out_of_bounds);
    assert_eq!(one(|_| Instruction::Drop { dead: Reg::new(2) }), out_of_bounds);
    assert_eq!(one(|_| Instruction::NewArray { dst, items: List::new(0) }), out_of_bounds);
    assert_eq!(one(|runs| Instruction::NewArray { dst, items: runs.add_list(&[Reg::new(2).into()]) }), out_of_bounds);
}

#[test]
fn control_stays_within_a_function() {
    assert_eq!(one(|_| Instruction::Jump { to: Label::new(1) }), Ok(()));
    assert_eq!(one(|_| Instruction::Jump { to: Label::new(2) }), Err("an operand is out of bounds"));
    assert_eq!(verdict(|_| vec![Instruction::Leave {}]), Err("control leaves the function"));
    assert_eq!(verdict(|_| vec![]), Err("control leaves the function"));
}

#[test]
fn calls_pass_what_their_callees_take() {
    let (dst, unsuited) = (Reg::new(0), Err("its operands do not suit the instruction"));
    let call = |count| {
        one(|runs| Instruction::Call {
            dst,
            function: FunctionId::new(1),
            args: runs.add_list(&vec![dst.into(); count]),
        })
    };
    assert_eq!([call(0), call(1), call(2)], [unsuited, Ok(()), unsuited]);
    let method = PureMethod::named("len").unwrap();
    assert_eq!(one(|runs| Instruction::Pure { dst, method, args: runs.add_list(&[]), spread: false }), unsuited);
    assert_eq!(one(|_| Instruction::Define { constant: ConstId::new(0), src: dst.into() }), unsuited);
}
