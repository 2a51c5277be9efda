//! The instruction set. Each instruction is declared here once, with the role of each operand; the verifier, the
//! disassembler and the compiler's liveness pass know instructions only by those roles.
//!
//! **Ownership.** A dead register holds no counted value. The compiler marks each last use, which lets the instruction
//! take the value, and adds a `Drop` wherever a value dies otherwise. So nothing inspects a register before writing it,
//! a call clears no frame, a return sweeps none, and no stale copy keeps an append from working in place. Code that
//! broke this rule would leak until the run ends, but could not corrupt memory.
//!
//! **Failure.** An instruction that raises has released none of its operands. Its [`Site`](super::Site) names the
//! handler, which drops what died on the way.
//!
//! **Steps.** Entering a function and jumping backwards each cost a step. Those places and waits are the safepoints.

use std::fmt::Debug;

use serde::Serialize;

use super::{Arithmetic, Comparison, ConstId, FunctionId, Label, List, Reg, Row, Src, Targets};
use crate::methods::{EffectMethod, PureMethod};

/// An operand, by its role.
pub enum Operand<'a> {
    Write(&'a mut Reg),
    /// Read, and changed in place.
    Update(&'a mut Reg),
    Read(&'a mut Src),
    ReadAll(&'a mut List),
    Jump(&'a mut Label),
    JumpTable(&'a mut Targets),
    Function(&'a mut FunctionId),
    Constant(&'a mut ConstId),
    /// Anything that is no value and no place.
    Detail(&'a mut dyn Debug),
}

macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $role:ident $ty:ty),* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize)]
        pub enum Instruction {
            $($(#[$doc])* $name { $($field: $ty),* },)*
        }

        impl Instruction {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Instruction::$name { .. } => stringify!($name),)*
                }
            }

            #[inline(always)]
            pub fn for_each_operand(&mut self, mut visit: impl FnMut(Operand)) {
                match self {
                    $(Instruction::$name { $($field),* } => { $(visit(Operand::$role($field));)* })*
                }
            }
        }
    };
}

instructions! {
    /// `dst = src`
    Move { dst: Write Reg, src: Read Src }
    /// Lets go of whatever a dead register still holds.
    Drop { dead: Write Reg }
    /// Calls `function`, which defines `constant`, unless that has happened.
    Force { constant: Constant ConstId, function: Function FunctionId }
    /// Gives a lazy constant its value.
    Define { constant: Constant ConstId, src: Read Src }

    /// `dst = a op b`. `+` works in place on the last use of `a`.
    Arithmetic { op: Detail Arithmetic, dst: Write Reg, a: Read Src, b: Read Src }
    /// `dst = a op b`
    Compare { op: Detail Comparison, dst: Write Reg, a: Read Src, b: Read Src }
    /// `dst = -src`
    Negate { dst: Write Reg, src: Read Src }
    /// `dst = !src`
    Not { dst: Write Reg, src: Read Src }

    /// `dst = [items…]`
    NewArray { dst: Write Reg, items: ReadAll List }
    /// `dst = []`, with room for as many items as the array `source` has, or as the int says.
    NewArrayFor { dst: Write Reg, source: Read Src }
    /// `dst = {key: value, …}`, from keys and values in turn.
    NewObject { dst: Write Reg, entries: ReadAll List }
    /// `dst =` the texts of the parts, joined.
    Template { dst: Write Reg, parts: ReadAll List }
    /// `dst = container[key]`; if `lenient`, null where the container is null or lacks the key.
    Index { dst: Write Reg, container: Read Src, key: Read Src, lenient: Detail bool }
    /// `root[path]… = value`
    Store { root: Update Reg, path: ReadAll List, value: Read Src }
    /// Nulls `root[path]…` if it holds a string or container, and sets `dst` to whether it did.
    Detach { dst: Write Reg, root: Update Reg, path: ReadAll List }
    /// Nulls `container[key]`, just read into `part` and not needed again, if that is free: nothing shares the container.
    Vacate { container: Update Reg, key: Read Src, part: Read Src }
    /// Adds `item` to the group of `key`.
    Group { groups: Update Reg, key: Read Src, item: Read Src }
    /// Adds one to the count of `key`.
    Tally { counts: Update Reg, key: Read Src }
    /// `dst = items`, in the order of their `keys`.
    Sort { dst: Write Reg, items: Read Src, keys: Read Src, descending: Read Src }

    Jump { to: Jump Label }
    /// Jumps if the truth of `cond` is `when`.
    JumpIf { when: Detail bool, cond: Read Src, to: Jump Label }
    /// Jumps if `a op b`.
    JumpIfCompare { op: Detail Comparison, a: Read Src, b: Read Src, to: Jump Label }
    /// Jumps if the container is null or lacks the key.
    JumpUnlessHas { container: Read Src, key: Read Src, to: Jump Label }
    /// Jumps unless `value` has the type in row `ty`.
    JumpUnlessFits { value: Read Src, ty: Detail Row, to: Jump Label }
    /// Jumps to the target at the position of `on` among the keys of the object `cases`, or goes on.
    Switch { on: Read Src, cases: Constant ConstId, to: JumpTable Targets }

    /// Checks the ints of a range, `bounds` being its end and step, and jumps if it is empty.
    RangeStart { counter: Update Reg, bounds: ReadAll List, done: Jump Label }
    /// `counter += step`, and jumps unless that reached the end.
    RangeNext { counter: Update Reg, bounds: ReadAll List, body: Jump Label }
    /// `position += 1`; if the array has an item there, `item =` that and jumps.
    EachNext { item: Write Reg, position: Update Reg, items: Read Src, body: Jump Label }

    /// Raises unless `value` is an array.
    ExpectArray { value: Read Src }
    /// Raises unless `value` is an array of this length.
    ExpectLength { value: Read Src, length: Detail Row }
    /// Raises unless `args` is an object that `params`, `[method, {name: required}]`, accepts.
    ExpectArgs { args: Read Src, params: Constant ConstId }
    /// Raises unless `value` has the type in row `ty`. `about` is `[contract or null, def or method, name]`.
    ExpectType { value: Read Src, ty: Detail Row, about: Constant ConstId }

    /// `dst = function(args…)`
    Call { dst: Write Reg, function: Function FunctionId, args: ReadAll List }
    /// `dst = method(args…)`; if `spread`, the one argument is an array of them.
    Pure { dst: Write Reg, method: Detail PureMethod, args: ReadAll List, spread: Detail bool }
    /// Leaves the function. `sweep` first drops every register, for a function too large to track them all.
    Return { value: Read Src, sweep: Detail bool }

    Raise { kind: Read Src, message: Read Src, data: Read Src }
    /// Raises an `Error` object. If `resumed`, it was caught a moment ago and its trace goes on.
    Throw { error: Read Src, resumed: Detail bool }
    /// `dst =` the `Error` that led to this handler.
    Catch { dst: Write Reg }

    /// `dst = method(args…)`, perhaps after a wait.
    Effect { dst: Write Reg, method: Detail EffectMethod, args: ReadAll List }
    /// Waits for the provider's method in row `site`. `timeout` is milliseconds or null.
    Foreign { dst: Write Reg, site: Detail Row, args: Read Src, timeout: Read Src }
    /// `dst =` the token of a task that runs `function(args)`.
    Spawn { dst: Write Reg, function: Function FunctionId, args: Read Src }
    /// `dst =` the id of a subscription that runs `function(data)`.
    Subscribe { dst: Write Reg, function: Function FunctionId, name: Read Src }
    /// Starts a branch that runs `function(args…)`.
    Fork { function: Function FunctionId, args: ReadAll List }
    /// Waits for the branches; `dst =` their results.
    Join { dst: Write Reg }
    /// Runs `function(item, args)` in a fiber for each item. `operands` are items, args, concurrency and label.
    MapFibers { dst: Write Reg, function: Function FunctionId, operands: ReadAll List }
    /// Opens a scope that raises `Timeout` in this frame after `ms`, unless that is null. Nothing that waits inside it
    /// has a handler in this frame that would keep the `Timeout` from the scope's own.
    Deadline { ms: Read Src }
    /// Opens the scope of a call that may be repeated.
    Attempts {}
    /// Waits before the next attempt, or closes the scope and raises if the policy in this row says to give up.
    Retry { error: Read Src, policy: Detail Row }
    /// Closes the innermost scope.
    Leave {}
}

const _: () = assert!(size_of::<Instruction>() <= 13);

impl Instruction {
    /// Whether the next instruction may run after this one.
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(self, Jump { .. } | Return { .. } | Raise { .. } | Throw { .. })
    }

    /// The register that gets the result.
    pub fn destination(mut self) -> Option<Reg> {
        let mut found = None;
        self.for_each_operand(|operand| {
            if let Operand::Write(reg) = operand {
                found = Some(*reg);
            }
        });
        found
    }

    /// The register that is changed in place.
    #[cfg(native)]
    pub(crate) fn updated(mut self) -> Option<Reg> {
        let mut found = None;
        self.for_each_operand(|operand| {
            if let Operand::Update(reg) = operand {
                found = Some(*reg);
            }
        });
        found
    }
}
