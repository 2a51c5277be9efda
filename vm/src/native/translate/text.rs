//! Strings, as far as they are short or ASCII.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};

use super::Translator;
use super::ir::Word;
use super::state::{Fact, Hold, Val};
use crate::code::{Comparison, Reg, Src};
use crate::native::kind::{Bounds, Kind, tags};
use crate::native::runtime::write_int_text;
use crate::text::MAX_SHORT_INT;
use crate::value::{layout, tag};

const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);

/// The head of a string of one byte, less that byte.
const ONE_BYTE: u64 = tag::SHORT | 1 << 4;

fn unsigned(op: Comparison) -> IntCC {
    super::comparisons::signed(op).unsigned()
}

impl Translator<'_, '_> {
    fn short_len(&mut self, text: Val) -> Word {
        let len = self.ir.shr(text.head, 4u64);
        self.ir.and(len, 15u64)
    }

    /// The code points in a string of one form. A short one must be ASCII.
    pub(super) fn text_len(&mut self, text: Val) -> Val {
        if text.is(tags::LONG) {
            return Val::int(self.ir.load_half(text.bits, layout::TEXT_CHARS), Bounds::new(0, layout::MAX_LEN));
        }
        let fact = Fact::Ascii([text.head, text.bits]);
        let len = self.state.recall(fact).unwrap_or_else(|| {
            let first = self.ir.shr(text.head, 8u64);
            let bytes = self.ir.or(first, text.bits);
            let high = self.ir.and(bytes, HIGH_BITS);
            let is_ascii = self.ir.equal(high, 0u64);
            self.guard(is_ascii);
            Val::int(self.short_len(text), Bounds::new(0, 15))
        });
        self.state.learn(fact, len);
        len
    }

    pub(super) fn character(&mut self, dst: Reg, text: Src, key: Src) {
        let forms = tags::each(if self.likely(key).is(tags::INT) { self.likely(text).tags } else { 0 });
        self.cases(forms, false, |t, form| {
            let (text, index) = (t.operand(text, Kind::tagged(form)), t.operand(key, Kind::INT));
            let len = t.text_len(text).bits;
            if form == tags::LONG {
                let bytes = t.ir.load_half(text.bits, layout::TEXT_LEN);
                let is_ascii = t.ir.equal(len, bytes);
                t.guard(is_ascii);
            }
            let position = if key.is_from_end() { t.ir.add(len, index.bits) } else { index.bits };
            let is_there = t.ir.below(position, len);
            t.guard(is_there);
            if !key.is_from_end() {
                t.assume(index, Kind::int(0, layout::MAX_LEN));
            }
            let byte = if form == tags::LONG {
                let address = t.ir.add(text.bits, position);
                t.ir.load(I8, address, layout::TEXT_BYTES)
            } else {
                // The text starts at the second byte of the two words, and a shift counts within one word.
                let place = t.ir.add(position, 1u64);
                let (is_in_head, shift) = (t.ir.below(place, 8u64), t.ir.shl(place, 3u64));
                let word = t.ir.select(I64, is_in_head, text.head, text.bits);
                let shifted = t.ir.shr(word, shift);
                t.ir.and(shifted, 0x7Fu64)
            };
            let character = t.ascii_character(byte);
            t.finish(dst, character);
        });
    }

    fn ascii_character(&mut self, byte: Word) -> Val {
        let code = if let Word::Ssa(_) = byte { self.ir.int(byte).into() } else { byte };
        let shifted = self.ir.shl(code, 8u64);
        let head = self.ir.or(shifted, ONE_BYTE);
        self.state.learn(Fact::Code(head), Val::int(code, Bounds::new(0, 127)));
        Val::of(Kind::SHORT, head, Word::Known(0), Hold::Owned)
    }

    /// The code of a string that is known to be one ASCII character.
    fn known_code(&self, text: Val) -> Option<Val> {
        match text.head {
            Word::Known(head) => (head & 0xFF == ONE_BYTE).then(|| Val::int((head >> 8).into(), Bounds::ALL)),
            head => self.state.recall(Fact::Code(head)),
        }
    }

    pub(super) fn ord(&mut self, text: Src) -> Val {
        let text = self.operand(text, Kind::SHORT);
        self.known_code(text).unwrap_or_else(|| {
            let form = self.ir.and(text.head, 0xFFu64);
            let is_one_byte = self.ir.equal(form, ONE_BYTE);
            self.guard(is_one_byte);
            Val::int(self.ir.shr(text.head, 8u64), Bounds::new(0, 127))
        })
    }

    pub(super) fn chr(&mut self, code: Src) -> Val {
        let code = self.operand(code, Kind::int(0, 127));
        self.ascii_character(code.bits)
    }

    /// `a op b` for two short strings, by the two halves of `Value::short_rank`.
    pub(super) fn order_short(&mut self, op: Comparison, a: Val, b: Val) -> Word {
        if let Some((a, b)) = self.known_code(a).zip(self.known_code(b)) {
            return self.ir.compare(unsigned(op), a.bits, b.bits);
        }
        if [a.bits, b.bits] == [Word::Known(0); 2] {
            let [a, b] = [a, b].map(|text| {
                let rotated = self.ir.rotate_right(text.head, 8u64);
                self.ir.swap_bytes(rotated)
            });
            return self.ir.compare(unsigned(op), a, b);
        }
        let [[a_high, a_low], [b_high, b_low]] = [a, b].map(|text| {
            [(text.head, text.bits), (text.bits, text.head)].map(|(first, second)| {
                let (first, second) = (self.ir.shr(first, 8u64), self.ir.shl(second, 56u64));
                let rotated = self.ir.or(first, second);
                self.ir.swap_bytes(rotated)
            })
        });
        let is_tied = self.ir.equal(a_high, b_high);
        let (a, b) = (self.ir.select(I64, is_tied, a_low, a_high), self.ir.select(I64, is_tied, b_low, b_high));
        self.ir.compare(unsigned(op), a, b)
    }

    /// `str(x)`
    pub(super) fn text_of(&mut self, dst: Reg, x: Src) {
        let (likely, covered) = (self.likely(x), Kind::int(0, MAX_SHORT_INT));
        self.case(likely.may_be(tags::INT), !likely.is(tags::INT) || !likely.bounds.within(covered.bounds), |t| {
            let int = t.operand(x, covered);
            let text = t.state.recall(Fact::Text(int.bits)).unwrap_or_else(|| {
                // SAFETY: this only computes an address.
                let out = Word::address(unsafe { &raw const (*t.run.context).text });
                let args = [t.ir.int(int.bits), t.ir.int(out)];
                t.ir.call(t.run.host_convention, Word::address(write_int_text as *const ()), &args, &[]);
                let [head, bits] = [layout::HEAD, layout::BITS].map(|word| t.ir.load(I64, args[1], word));
                Val::of(Kind::SHORT, head, bits, Hold::Owned)
            });
            t.state.learn(Fact::Text(int.bits), text);
            t.finish(dst, text);
        });
    }

    /// `a + b`, where `b` was seen to be a short string.
    pub(super) fn concatenate(&mut self, dst: Reg, a: Src, b: Src) {
        let (left, result) = (self.likely(a), self.result_seen(dst));
        let stays_short = left.may_be(tags::SHORT) && result.may_be(tags::SHORT);
        let grows = left.may_be(tags::LONG) && a.is_last() && a.register().is_some_and(|reg| self.readies(reg));
        let forms = [(stays_short, tags::SHORT), (grows, tags::LONG)].into_iter().filter(|&(applies, _)| applies);
        self.cases(forms, !result.join(left).join(self.likely(b)).is(tags::SHORT), |t, (_, form)| {
            let joined = if form == tags::SHORT { t.join_short(a, b) } else { t.append(a, b) };
            t.finish(dst, joined);
        });
    }

    /// Adds ASCII to an unshared long string with one store of both words, for which it must have room.
    fn append(&mut self, text: Src, more: Src) -> Val {
        let (long, short) = (self.operand(text, Kind::tagged(tags::LONG)), self.operand(more, Kind::SHORT));
        let added = if self.known_code(short).is_some() { Word::Known(1) } else { self.text_len(short).bits };
        let [count, chars, len, capacity] =
            [layout::COUNT, layout::TEXT_CHARS, layout::TEXT_LEN, layout::TEXT_CAPACITY]
                .map(|field| self.ir.load_half(long.bits, field));
        let is_unshared = self.ir.equal(count, 1u64);
        self.guard(is_unshared);
        let reach = self.ir.add(len, 15u64);
        let has_room = self.ir.below(reach, capacity);
        self.guard(has_room);
        self.commit();
        let (first, carried) = (self.ir.shr(short.head, 8u64), self.ir.shl(short.bits, 56u64));
        let (first, second, end) =
            (self.ir.or(first, carried), self.ir.shr(short.bits, 8u64), self.ir.add(long.bits, len));
        self.ir.store_unaligned(first, end, layout::TEXT_BYTES);
        self.ir.store_unaligned(second, end, layout::TEXT_BYTES + 8);
        for (old, field) in [(len, layout::TEXT_LEN), (chars, layout::TEXT_CHARS)] {
            let new = self.ir.add(old, added);
            self.ir.store_half(new, long.bits, field);
        }
        self.state.forget(|fact| matches!(fact, Fact::Place(_, [_, key]) if key == long.bits));
        self.take(text)
    }

    /// `Value::join_short`
    fn join_short(&mut self, a: Src, b: Src) -> Val {
        let (a, b) = (self.operand(a, Kind::SHORT), self.operand(b, Kind::SHORT));
        let (a_len, b_len) = (self.short_len(a), self.short_len(b));
        let len = self.ir.add(a_len, b_len);
        let fits = self.ir.below(len, 16u64);
        self.guard(fits);
        // `b`'s bytes move up by `a`'s length. Two shifts make the carry 0 where one would be by 64.
        let (low, shift) = (self.ir.and(b.head, !0xFFu64), self.ir.shl(a_len, 3u64));
        let (moved_low, moved_high) = (self.ir.shl(low, shift), self.ir.shl(b.bits, shift));
        let (halved, back) = (self.ir.shr(low, 1u64), self.ir.xor(shift, 63u64));
        let carry = self.ir.shr(halved, back);
        let (moved_high, stays_in_head) = (self.ir.or(moved_high, carry), self.ir.below(a_len, 8u64));
        let more_head = self.ir.select(I64, stays_in_head, moved_low, Word::Known(0));
        let more_bits = self.ir.select(I64, stays_in_head, moved_high, moved_low);
        let (head, longer) = (self.ir.or(a.head, more_head), self.ir.shl(b_len, 4u64));
        let (head, bits) = (self.ir.add(head, longer), self.ir.or(a.bits, more_bits));
        Val::of(Kind::SHORT, head, bits, Hold::Owned)
    }
}
