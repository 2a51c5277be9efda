//! Equality, order, truth and `match`.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I32, I64};

use super::Translator;
use super::ir::Word;
use super::numbers::EXACT;
use super::state::Val;
use crate::code::{Comparison, ConstId, Instruction, Label, Src};
use crate::native::kind::{Bounds, Kind, tags};
use crate::value::{Value, tag};

/// A `match` with more cases takes the general path, unless they are ints that lie close together.
const MAX_CASES_IN_A_ROW: usize = 32;
const MIN_CASES_FOR_A_TABLE: usize = 5;
const MAX_TABLE: u64 = 512;

pub fn signed(op: Comparison) -> IntCC {
    use IntCC::*;
    [Equal, NotEqual, SignedLessThan, SignedLessThanOrEqual, SignedGreaterThan, SignedGreaterThanOrEqual][op as usize]
}

fn on_floats(op: Comparison) -> FloatCC {
    use FloatCC::*;
    [Equal, NotEqual, LessThan, LessThanOrEqual, GreaterThan, GreaterThanOrEqual][op as usize]
}

/// The tags of whatever may equal a value with one of these.
fn possible_equals(own: u16) -> u16 {
    let classes = [tags::INT | tags::FLOAT, tags::BIG | tags::FLOAT, tags::OBJECT];
    classes.into_iter().filter(|class| class & own != 0).fold(own, |all, class| all | class)
}

/// Whether two such values are equal exactly if their words are.
fn words_decide(a: u16, b: u16) -> bool {
    let has_one_form = |own: u16, other: u16| {
        own & !(tags::WORD | tags::SHORT) == 0 && (own & tags::INT == 0 || other & tags::FLOAT == 0)
    };
    has_one_form(a, b) || has_one_form(b, a)
}

impl Translator<'_, '_> {
    /// Whether the instruction is a branch that can only go one way from here.
    pub(super) fn is_decided(&self, pc: usize) -> bool {
        match self.code.instructions[pc] {
            Instruction::JumpIf { cond, .. } => {
                self.get(cond).is(tags::WORD) && matches!(self.get(cond).bits, Word::Known(_))
            }
            Instruction::JumpIfCompare { op: Comparison::Eq | Comparison::Ne, a, b, .. } => {
                let (a, b) = (self.get(a), self.get(b));
                b.is(tags::NULL) && (a.is(tags::NULL) || !a.may_be(tags::NULL))
            }
            _ => false,
        }
    }

    /// `then` gets 0 or 1.
    pub(super) fn comparison(&mut self, op: Comparison, a: Src, b: Src, mut then: impl FnMut(&mut Self, Word)) {
        let (left, right) = (self.likely(a).tags, self.likely(b).tags);
        let is_equality = matches!(op, Comparison::Eq | Comparison::Ne);
        let (known_left, known_right) = (self.get(a).tags, self.get(b).tags);
        let mut pairs = self.number_pairs(a, b);
        let mut is_covered = (left | right) & !tags::NUMBER == 0;
        if is_equality && (words_decide(known_left, known_right) || possible_equals(known_left) & known_right == 0) {
            (pairs, is_covered) = (vec![(Kind::ANY, Kind::ANY)], true);
        } else if is_equality && !is_covered && words_decide(left, right) {
            (pairs, is_covered) = (vec![(Kind::tagged(left), Kind::tagged(right))], true);
        } else if is_equality {
            pairs.extend((left & tags::SHORT != 0).then_some((Kind::SHORT, Kind::ANY)));
            pairs.extend((right & tags::SHORT != 0).then_some((Kind::ANY, Kind::SHORT)));
        } else if left & right & tags::SHORT != 0 {
            pairs.push((Kind::SHORT, Kind::SHORT));
            is_covered = left | right == tags::SHORT;
        }
        self.cases(pairs, !is_covered, |t, (a_kind, b_kind)| {
            let holds = if a_kind.join(b_kind).is(tags::NUMBER) && (a_kind == Kind::FLOAT || b_kind == Kind::FLOAT) {
                let exact = |kind| if kind == Kind::INT { EXACT } else { kind };
                let (a, b) = (t.float_operand(a, exact(a_kind)), t.float_operand(b, exact(b_kind)));
                t.ir.ins().fcmp(on_floats(op), a, b).into()
            } else {
                let (a, b) = (t.operand(a, a_kind), t.operand(b, b_kind));
                if a.is(tags::INT) && b.is(tags::INT) {
                    // Not folded: a loop is first walked as if its counter were constant.
                    let (a, b) = (t.ir.int(a.bits), t.ir.int(b.bits));
                    t.ir.compare(signed(op), a, b)
                } else if is_equality {
                    let are_equal = t.have_same_words(a, b);
                    if op == Comparison::Eq { are_equal } else { t.ir.not(are_equal) }
                } else {
                    t.order_short(op, a, b)
                }
            };
            then(t, holds);
        });
    }

    pub(super) fn have_same_words(&mut self, a: Val, b: Val) -> Word {
        if !a.may_be(b.tags) {
            return false.into();
        }
        // The head of null, or of up to seven bytes of text, says that the bits are 0.
        let head_says_all = |val: Val| {
            val.is(tags::NULL)
                || matches!(val.head, Word::Known(head) if head & tag::MASK == tag::SHORT && head >> 4 & 15 < 8)
        };
        if head_says_all(a) || head_says_all(b) || a.bits == b.bits {
            return self.ir.equal(a.head, b.head);
        }
        if a.head == b.head {
            return self.ir.equal(a.bits, b.bits);
        }
        let (heads, bits) = (self.ir.xor(a.head, b.head), self.ir.xor(a.bits, b.bits));
        let difference = self.ir.or(heads, bits);
        self.ir.equal(difference, 0u64)
    }

    pub(super) fn jump_if_compare(&mut self, op: Comparison, a: Src, b: Src, to: Label) {
        self.comparison(op, a, b, |t, holds| {
            let (a, b) = (t.get(a), t.get(b));
            t.release_operands();
            t.split(holds, |t, holds| {
                t.assume_relation(if holds { op } else { op.negated() }, a, b);
                if holds { t.goto(to.index()) } else { t.next() }
            });
        });
    }

    pub(super) fn assume_relation(&mut self, op: Comparison, a: Val, b: Val) {
        if op == Comparison::Ne && b.is(tags::NULL) && !a.is(tags::NULL) {
            self.assume(a, Kind::tagged(a.tags & !tags::NULL));
        }
        if !(a.is(tags::INT) && b.is(tags::INT)) {
            return;
        }
        let (less, more, gap) = match op {
            Comparison::Lt => (a, b, 1),
            Comparison::Le => (a, b, 0),
            Comparison::Gt => (b, a, 1),
            Comparison::Ge => (b, a, 0),
            Comparison::Ne if b.bounds == Bounds::new(a.bounds.low, a.bounds.low) => (b, a, 1),
            Comparison::Eq | Comparison::Ne => return,
        };
        let bounded = [
            (less, i64::MIN, more.bounds.high.saturating_sub(gap)),
            (more, less.bounds.low.saturating_add(gap), i64::MAX),
        ];
        for (val, low, high) in bounded {
            if matches!(val.bits, Word::Ssa(_)) && low.max(val.bounds.low) <= high.min(val.bounds.high) {
                self.assume(val, Kind::int(low, high));
            }
        }
    }

    /// `then` gets a condition.
    pub(super) fn truth(&mut self, src: Src, mut then: impl FnMut(&mut Self, Word)) {
        let likely = self.likely(src).tags;
        let kinds = [likely & tags::WORD].into_iter().filter(|&word| word != 0).chain(tags::each(likely & !tags::WORD));
        self.cases(kinds, false, |t, kind| {
            let val = t.operand(src, Kind::tagged(if t.get(src).is(tags::WORD) { tags::WORD } else { kind }));
            let is_true = match kind {
                tags::FLOAT => {
                    let (float, zero) = (t.ir.float(val.bits), t.ir.ins().f64const(0.0));
                    t.ir.ins().fcmp(FloatCC::NotEqual, float, zero).into()
                }
                tags::SHORT => t.ir.compare(IntCC::NotEqual, val.head, tag::SHORT),
                tags::BIG | tags::LONG => true.into(),
                tags::ARRAY | tags::RECORD | tags::TABLE => t.len(val).bits,
                _ => val.bits,
            };
            then(t, is_true);
        });
    }

    pub(super) fn switch(&mut self, on: Src, cases: ConstId, targets: &[Label]) {
        let keys = self.fixed(cases.into()).and_then(Value::as_object);
        let mut ways = Vec::from_iter(
            keys.into_iter().flat_map(|keys| keys.iter()).zip(targets).map(|((key, _), to)| (key, to.index())),
        );
        ways.sort_by_key(|&(_, target)| std::cmp::Reverse(self.profile.passes(target)));
        let as_int =
            |key: &Value| key.as_str().and_then(|text| text.parse().ok().filter(|int: &i64| int.to_string() == text));
        let ints = Vec::from_iter(ways.iter().filter_map(|&(key, target)| Some((as_int(key)?, target))));
        let span = ints.iter().fold(Bounds::NONE, |span, &(int, _)| span.join(Bounds::new(int, int)));
        let has_table = ints.len() >= MIN_CASES_FOR_A_TABLE && span.high.abs_diff(span.low) < MAX_TABLE;
        let is_short = ways.len() <= MAX_CASES_IN_A_ROW;
        let covered = match keys {
            Some(_) if is_short => tags::INT | tags::SHORT,
            Some(_) if has_table => tags::INT,
            _ => 0,
        };
        let likely = self.likely(on);
        self.cases(tags::each(likely.tags & covered), !likely.is(covered), |t, kind| {
            let on = t.operand(on, Kind::tagged(kind));
            t.release_operands();
            match kind {
                tags::INT if has_table => t.goto_by_table(on.bits, span, &ints),
                tags::INT => t.goto_first(ints.clone(), |t, int| t.ir.equal(on.bits, int)),
                _ => t.goto_first(ways.clone(), |t, key| t.have_same_words(on, Val::constant(key))),
            }
        });
    }

    fn goto_by_table(&mut self, on: Word, span: Bounds, ways: &[(i64, usize)]) {
        let (otherwise, len) = (self.ir.sibling(), span.high.abs_diff(span.low) + 1);
        let (mut table, state) = (vec![otherwise; len as usize], self.state.clone());
        ways.iter().for_each(|&(int, _)| table[int.abs_diff(span.low) as usize] = self.ir.sibling());
        let index = self.ir.sub(on, span.low);
        let is_inside = self.ir.below(index, len);
        let index = self.ir.select(I64, is_inside, index, len.into());
        let index = self.ir.typed(I32, index);
        self.ir.fork_many(index, &table, otherwise);
        let blocks = ways.iter().map(|&(int, target)| (table[int.abs_diff(span.low) as usize], target));
        for (block, target) in blocks.chain([(otherwise, self.pc + 1)]) {
            self.ir.enter(block);
            self.state = state.clone();
            self.goto(target);
        }
    }
}
