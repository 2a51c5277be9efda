//! The instructions that count through a range or an array.

use super::Translator;
use super::access::Way;
use super::comparisons::signed;
use super::state::Val;
use crate::code::{Arithmetic, Comparison, Label, Reg, Src};
use crate::native::kind::{Bounds, Kind, tags};
use crate::value::layout;

impl Translator<'_, '_> {
    /// `RangeNext`, which jumps to go on, or `RangeStart`, which jumps not to.
    pub(super) fn range(&mut self, counter: Reg, bounds: &[Src], to: Label, advances: bool) {
        let (end, step) = (bounds[0], bounds[1]);
        let steps = self.likely(step).bounds;
        let rising = (steps.high > 0).then_some((Kind::int(1, i64::MAX), Comparison::Lt));
        let falling = (steps.low < 0).then_some((Kind::int(i64::MIN, -1), Comparison::Gt));
        let are_small = [counter.into(), end, step].into_iter().all(|src| self.likely(src).is(tags::INT));
        self.cases(rising.into_iter().chain(falling), !are_small, |t, (direction, op)| {
            let (mut position, end) = (t.operand(counter.into(), Kind::INT), t.operand(end, Kind::INT));
            let step = t.operand(step, direction);
            if advances {
                position = t.on_ints(Arithmetic::Add, position, step);
                t.state.set(t.var(counter), position);
            }
            let goes_on = t.ir.compare(signed(op), position.bits, end.bits);
            t.release_operands();
            t.split(goes_on, |t, goes_on| {
                if goes_on {
                    t.assume_relation(op, position, end);
                }
                if goes_on == advances { t.goto(to.index()) } else { t.next() }
            });
        });
    }

    pub(super) fn each_next(&mut self, item: Reg, position: Reg, items: Src, body: Label) {
        self.case(true, false, |t| {
            let before = t.operand(position.into(), Kind::int(-1, layout::MAX_LEN));
            let array = t.operand(items, Kind::ARRAY);
            let next = t.on_ints(Arithmetic::Add, before, Val::int(1u64.into(), Bounds::ALL));
            let (is_there, place) = t.probe(array, Way::Item, next, false);
            t.split(is_there, |t, is_there| {
                let mut next = next;
                if is_there {
                    let found = t.read(place, t.expected_result(item), t.loan_from(items));
                    t.state.set(t.var(item), found);
                    next.bounds = Bounds::new(0, layout::MAX_LEN);
                }
                t.state.set(t.var(position), next);
                t.release_operands();
                if is_there { t.goto(body.index()) } else { t.next() }
            });
        });
    }
}
