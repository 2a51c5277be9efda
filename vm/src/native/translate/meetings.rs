//! Where paths meet: what stays known, and what becomes a parameter of the block.

use cranelift_codegen::ir::Block;
use cranelift_codegen::ir::types::I64;
use foldhash::{HashMap, HashSet};

use super::Translator;
use super::flow::Edge;
use super::ir::Word;
use super::state::{FactClass, Hold, State, Val, Var, type_of_bits};
use crate::native::kind::{Kind, tags};

/// A block where paths meet, and the state at its start.
#[derive(Clone)]
pub struct Meeting {
    block: Block,
    state: State,
    /// Whether each register's head and bits are parameters of the block.
    varying: Vec<[bool; 2]>,
    fuel_varies: bool,
}

/// A register, its value on one path, its kind and hold on all, and whether its head and bits differ among them.
type Joined = (Var, Val, Kind, Option<Hold>, [bool; 2]);

/// What a loop turned out to do with a register.
#[derive(Clone, Copy, PartialEq)]
pub enum Lesson {
    Dies,
    Varies(Kind, Option<Hold>),
}

/// Where a loop proved the best assumptions wrong.
#[derive(Clone, Default)]
pub struct LoopLessons {
    pub registers: HashMap<Var, Lesson>,
    lost_facts: HashSet<FactClass>,
    ends_with_a_step: bool,
}

/// By the calls that lead to the loop and then its head.
pub type Lessons = HashMap<Vec<usize>, LoopLessons>;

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
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) {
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

    fn meeting(&mut self, like: &State, registers: Vec<Joined>, fuel_varies: bool, is_cold: bool) -> Meeting {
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

    pub(super) fn lessons_at(&mut self, head: usize) -> &mut LoopLessons {
        let path = self.scopes.iter().skip(1).map(|scope| scope.call).chain([head]);
        self.lessons.entry(path.collect()).or_default()
    }

    /// Takes each register to stay as it is round the loop, unless an earlier walk found otherwise.
    pub(super) fn open_loop(&mut self) {
        let (lessons, before) = (self.lessons_at(self.pc).clone(), self.state.clone());
        let registers = before.registers.iter().filter_map(|&(var, val)| match lessons.registers.get(&var) {
            None => Some((var, val, val.kind(), hold_of(&val), [false; 2])),
            Some(Lesson::Dies) => None,
            Some(&Lesson::Varies(kind, hold)) => {
                Some((var, val, kind.join(val.kind()).widened(), join_holds(hold, hold_of(&val)), [true; 2]))
            }
        });
        let mut head = self.meeting(&before, registers.collect(), true, false);
        self.join(&head);
        head.state.facts = std::mem::take(&mut self.state.facts);
        head.state.forget(|fact| lessons.lost_facts.contains(&fact.class()));
        head.state.owes_fuel_check = before.owes_fuel_check || lessons.ends_with_a_step;
        self.resume(Edge { block: head.block, state: head.state.clone() });
        let pc = self.pc;
        self.scope().heads.insert(pc, Some(head));
    }

    pub(super) fn close_loop(&mut self, head: &Meeting) {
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
            let known = self.lessons_at(self.pc).registers.entry(var).or_insert(lesson);
            *known = match (*known, lesson) {
                (Lesson::Varies(old, old_hold), Lesson::Varies(new, hold)) => {
                    Lesson::Varies(old.join(new), join_holds(old_hold, hold))
                }
                _ => Lesson::Dies,
            };
            self.must_walk_again = true;
        }
        self.join(head);
        for &(fact, val) in &head.state.facts {
            if self.state.recall(fact).is_none_or(|now| {
                now != val && !(now.bits == val.bits && matches!(val.bits, Word::Ssa(_)) && now.is(val.tags))
            }) {
                self.lessons_at(self.pc).lost_facts.insert(fact.class());
                self.must_walk_again = true;
            }
        }
        if self.state.owes_fuel_check && !head.state.owes_fuel_check {
            self.lessons_at(self.pc).ends_with_a_step = true;
            self.must_walk_again = true;
        }
    }
}
