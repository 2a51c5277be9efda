//! Control flow: the order of the walk, and what happens where paths meet.

use std::ops::Range;

use cranelift_codegen::ir::Block;
use cranelift_codegen::ir::types::I64;
use foldhash::{HashMap, HashSet};

use super::Translator;
use super::ir::Word;
use super::state::{Hold, State, Val, Var, type_of_bits};
use crate::code::{Instruction, Label, Reg};
use crate::native::exit::Cause;
use crate::native::kind::{Kind, tags};

/// A path that has been translated up to the end of this block.
pub struct Edge {
    block: Block,
    state: State,
}

/// The code of one frame: the unit's own, or an inlined callee's.
#[derive(Default)]
pub struct Scope {
    pub span: Range<usize>,
    /// The call that it stands in for, and the register that gets the result.
    pub call: usize,
    pub dst: Option<Reg>,
    pub returns: Vec<Edge>,
    /// The instructions that a cycle is entered at, once that has happened.
    heads: HashMap<usize, Option<Meeting>>,
    waiting: HashMap<usize, Vec<Edge>>,
    /// Paths that go on alone, since their next instruction is simpler before they meet others.
    alone: Vec<(usize, Edge)>,
}

impl Scope {
    pub fn new(span: Range<usize>, call: usize, dst: Option<Reg>) -> Scope {
        Scope { span, call, dst, ..Scope::default() }
    }
}

/// A block where paths meet, and the state at its start.
#[derive(Clone)]
struct Meeting {
    block: Block,
    state: State,
    /// Whether each register's head and bits are parameters of the block.
    varying: Vec<[bool; 2]>,
    fuel_varies: bool,
}

/// What a loop turned out to do with a register.
#[derive(Clone, Copy, PartialEq)]
pub enum Lesson {
    Dies,
    Varies(Kind, Option<Hold>),
}

/// By the calls that lead to the loop and then its head.
pub type Lessons = HashMap<Vec<usize>, HashMap<Var, Lesson>>;

/// A value that is never counted goes along with any other.
fn hold_of(val: &Val) -> Option<Hold> {
    val.may_be(tags::COUNTED).then_some(val.hold)
}

fn join_holds(a: Option<Hold>, b: Option<Hold>) -> Option<Hold> {
    match (a, b) {
        (Some(a), Some(b)) if a != b => Some(Hold::Owned),
        _ => a.or(b),
    }
}

impl Translator<'_, '_> {
    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the unit has a scope")
    }

    fn is_translated(&self, pc: usize) -> bool {
        let is_inside = self.scopes.last().is_some_and(|scope| scope.span.contains(&pc));
        is_inside && self.profile.site(pc).is_some() && !self.gives_up && self.ir.size() <= super::MAX_IR
    }

    /// Each path does the drops at its target for itself, so paths meet after them.
    pub(super) fn past_drops(&self, pc: usize) -> usize {
        let is_drop =
            |&pc: &usize| matches!(self.code.instructions[pc], Instruction::Drop { .. }) && self.is_translated(pc);
        pc + (pc..).take_while(is_drop).count()
    }

    /// Translates the innermost scope, from the current state at its start.
    pub(super) fn walk(&mut self) {
        let start = self.scope().span.start;
        let order = self.order_from(self.past_drops(start));
        self.arrive(start);
        for pc in order {
            self.go_on_alone();
            let Some(edges) = self.scope().waiting.remove(&pc) else { continue };
            self.pc = pc;
            self.merge(edges);
            if self.scope().heads.contains_key(&pc) {
                self.open_loop();
            }
            if std::mem::take(&mut self.state.owes_fuel_check) {
                let has_fuel = self.ir.is_not_negative(self.state.fuel);
                self.leave_unless(has_fuel, Cause::Due);
            }
            self.instruction();
        }
        self.go_on_alone();
        // Only a jump into the middle of a loop, which the compiler never writes, arrives too late.
        for (pc, edges) in std::mem::take(&mut self.scope().waiting) {
            self.pc = pc;
            self.merge(edges);
            self.leave_early();
        }
    }

    /// Reverse postorder, in which an instruction follows all that leads to it other than round a cycle.
    fn order_from(&mut self, start: usize) -> Vec<usize> {
        let (mut order, mut open, mut seen) = (Vec::new(), HashSet::default(), HashSet::default());
        let mut pending = Vec::from_iter(self.is_translated(start).then_some((start, false)));
        while let Some((pc, is_finished)) = pending.pop() {
            if is_finished {
                open.remove(&pc);
                order.push(pc);
            } else if open.contains(&pc) {
                self.scope().heads.insert(pc, None);
            } else if seen.insert(pc) {
                open.insert(pc);
                pending.push((pc, true));
                let next = self.code.successors(pc).into_iter().rev().map(|next| self.past_drops(next));
                pending.extend(next.filter(|&next| self.is_translated(next)).map(|next| (next, false)));
            }
        }
        order.reverse();
        order
    }

    fn go_on_alone(&mut self) {
        while let Some((pc, edge)) = self.scope().alone.pop() {
            self.pc = pc;
            self.resume(edge);
            self.instruction();
        }
    }

    pub(super) fn suspend(&mut self) -> Edge {
        Edge { block: self.ir.current(), state: std::mem::replace(&mut self.state, State::new()) }
    }

    pub(super) fn resume(&mut self, edge: Edge) {
        self.ir.enter(edge.block);
        self.state = edge.state;
    }

    pub(super) fn next(&mut self) {
        self.goto(self.pc + 1);
    }

    pub(super) fn goto(&mut self, target: usize) {
        if target <= self.pc {
            self.count_step();
        }
        self.arrive(target);
    }

    pub(super) fn count_step(&mut self) {
        self.state.fuel = self.ir.sub(self.state.fuel, 1u64);
        self.state.owes_fuel_check = true;
    }

    fn arrive(&mut self, target: usize) {
        // Guards from here on are no part of the case that led here.
        let (from, next_case) = (std::mem::replace(&mut self.pc, target), self.next_case.take());
        if !self.is_translated(target) {
            let cause = match (self.scope().span.contains(&target), self.profile.site(target)) {
                (false, _) => Cause::Due,
                (true, None) => Cause::Miss(target),
                (true, Some(_)) => Cause::Early,
            };
            self.leave(cause);
        } else if let Some(Some(head)) = self.scope().heads.get(&target).cloned() {
            self.close_loop(&head);
        } else if self.past_drops(target) != target
            || (!self.state.owes_fuel_check && !self.scope().heads.contains_key(&target) && self.is_decided(target))
        {
            let edge = self.suspend();
            self.scope().alone.push((target, edge));
        } else {
            let edge = self.suspend();
            self.scope().waiting.entry(target).or_default().push(edge);
        }
        (self.pc, self.next_case) = (from, next_case);
    }

    /// Translates both outcomes of a condition.
    pub(super) fn split(&mut self, condition: Word, mut side: impl FnMut(&mut Self, bool)) {
        if let Word::Known(holds) = condition {
            return side(self, holds != 0);
        }
        let (then, otherwise, state) = (self.ir.sibling(), self.ir.sibling(), self.state.clone());
        self.ir.fork(condition, then, otherwise);
        self.ir.enter(then);
        side(self, true);
        self.resume(Edge { block: otherwise, state });
        side(self, false);
    }

    /// Ends an instruction that jumps if the condition holds.
    pub(super) fn branch(&mut self, condition: Word, to: Label) {
        self.release_operands();
        self.split(condition, |t, jumps| if jumps { t.goto(to.index()) } else { t.next() });
    }

    fn merge(&mut self, mut edges: Vec<Edge>) {
        if edges.len() == 1 {
            return self.resume(edges.remove(0));
        }
        let (first, others) = (&edges[0].state, &edges[1..]);
        // A register that is dead on one path is not read again.
        let registers = first.registers.iter().filter_map(|&(var, val)| {
            others.iter().try_fold(
                (var, val, val.kind(), hold_of(&val), [false; 2]),
                |(_, _, kind, hold, varies), edge| {
                    let other = edge.state.get(var)?;
                    let varies = [varies[0] || other.head != val.head, varies[1] || other.bits != val.bits];
                    Some((var, val, kind.join(other.kind()), join_holds(hold, hold_of(&other)), varies))
                },
            )
        });
        let registers = Vec::from_iter(registers);
        let is_cold = edges.iter().all(|edge| self.ir.is_cold(edge.block));
        let mut meeting =
            self.meeting(first, registers, others.iter().any(|edge| edge.state.fuel != first.fuel), is_cold);
        let mut arrived = edges.into_iter().map(|edge| {
            self.resume(edge);
            self.join(&meeting);
            self.suspend().state
        });
        let mut common = arrived.next().expect("paths meet");
        for state in arrived {
            common.facts.retain(|fact| state.facts.contains(fact));
            common.owes_fuel_check |= state.owes_fuel_check;
            common.checkpoint = common.checkpoint.filter(|own| state.checkpoint.is_some_and(|other| other.0 == own.0));
        }
        meeting.state = State { registers: meeting.state.registers, fuel: meeting.state.fuel, ..common };
        self.resume(Edge { block: meeting.block, state: meeting.state });
    }

    fn meeting(
        &mut self,
        like: &State,
        registers: Vec<(Var, Val, Kind, Option<Hold>, [bool; 2])>,
        fuel_varies: bool,
        is_cold: bool,
    ) -> Meeting {
        let (block, mut state, mut varying) = (self.ir.block(is_cold), State::new(), Vec::new());
        state.room = like.room;
        state.fuel = if fuel_varies { self.ir.param(block, I64).into() } else { like.fuel };
        for (var, val, kind, hold, [head_varies, bits_vary]) in registers {
            let varies = [head_varies && kind.head.is_none(), bits_vary && kind.tags != tags::NULL];
            let head = if varies[0] { self.ir.param(block, I64).into() } else { val.head };
            let bits = if varies[1] { self.ir.param(block, type_of_bits(kind)).into() } else { val.bits };
            state.registers.push((var, Val::of(kind, head, bits, hold.unwrap_or(Hold::Owned))));
            varying.push(varies);
        }
        Meeting { block, state, varying, fuel_varies }
    }

    /// Ends the current path at a meeting that suits it.
    fn join(&mut self, meeting: &Meeting) {
        self.check_floats();
        let mut args = Vec::from_iter(meeting.fuel_varies.then(|| self.ir.int(self.state.fuel)));
        for (&(var, wanted), &[head_varies, bits_vary]) in meeting.state.registers.iter().zip(&meeting.varying) {
            if wanted.hold == Hold::Owned {
                self.settle(var);
            }
            let val = self.state.get(var).unwrap_or(Val::NULL);
            args.extend(head_varies.then(|| self.ir.int(val.head)));
            args.extend(bits_vary.then(|| self.ir.typed(type_of_bits(wanted.kind()), val.bits)));
        }
        self.ir.jump(meeting.block, &args);
    }

    pub(super) fn lessons_at(&mut self, head: usize) -> &mut HashMap<Var, Lesson> {
        let path = self.scopes.iter().skip(1).map(|scope| scope.call).chain([head]);
        self.lessons.entry(path.collect()).or_default()
    }

    /// Takes each register to stay as it is round the loop, unless an earlier walk found otherwise.
    fn open_loop(&mut self) {
        let (lessons, before) = (self.lessons_at(self.pc).clone(), self.state.clone());
        let registers = before.registers.iter().filter_map(|&(var, val)| match lessons.get(&var) {
            None => Some((var, val, val.kind(), hold_of(&val), [false; 2])),
            Some(Lesson::Dies) => None,
            Some(&Lesson::Varies(kind, hold)) => {
                Some((var, val, kind.join(val.kind()).widened(), join_holds(hold, hold_of(&val)), [true; 2]))
            }
        });
        let head = self.meeting(&before, registers.collect(), true, false);
        self.join(&head);
        self.resume(Edge { block: head.block, state: State { owes_fuel_check: true, ..head.state.clone() } });
        let pc = self.pc;
        self.scope().heads.insert(pc, Some(head));
    }

    fn close_loop(&mut self, head: &Meeting) {
        for (&(var, assumed), &varies) in head.state.registers.iter().zip(&head.varying) {
            let lesson = match self.state.get(var) {
                None => Lesson::Dies,
                Some(val) => {
                    let (kind, hold) = (assumed.kind().join(val.kind()), join_holds(hold_of(&assumed), hold_of(&val)));
                    // A guard on the way round may have made the head known, which is no change.
                    let has_same_bits = matches!(val.bits, Word::Ssa(_)) && val.bits == assumed.bits;
                    let is_passed_on =
                        varies[1] || val.has_words_of(&assumed) || has_same_bits && val.kind().head.is_some();
                    if is_passed_on && kind == assumed.kind() && hold == hold_of(&assumed) {
                        continue;
                    }
                    Lesson::Varies(kind.widened(), hold)
                }
            };
            let known = self.lessons_at(self.pc).entry(var).or_insert(lesson);
            *known = match (*known, lesson) {
                (Lesson::Varies(old, old_hold), Lesson::Varies(new, hold)) => {
                    Lesson::Varies(old.join(new), join_holds(old_hold, hold))
                }
                _ => Lesson::Dies,
            };
            self.must_walk_again = true;
        }
        self.join(head);
    }
}
