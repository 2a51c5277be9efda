//! Strings, as far as they are short or ASCII.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};

use super::Translator;
use super::ir::Word;
use super::state::{Fact, Hold, Val};
use crate::code::{Comparison, Reg, Src};
use crate::native::kind::{Bounds, Kind, tags};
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

    /// `Value::join_short`
    pub(super) fn join_short(&mut self, dst: Reg, a: Src, b: Src) {
        let result = self.result_seen(dst);
        let is_covered = result.join(self.likely(a)).join(self.likely(b)).is(tags::SHORT);
        self.case(result.may_be(tags::SHORT), !is_covered, |t| {
            let (a, b) = (t.operand(a, Kind::SHORT), t.operand(b, Kind::SHORT));
            let (a_len, b_len) = (t.short_len(a), t.short_len(b));
            let len = t.ir.add(a_len, b_len);
            let fits = t.ir.below(len, 16u64);
            t.guard(fits);
            // `b`'s bytes move up by `a`'s length. Two shifts make the carry 0 where one would be by 64.
            let (low, shift) = (t.ir.and(b.head, !0xFFu64), t.ir.shl(a_len, 3u64));
            let (moved_low, moved_high) = (t.ir.shl(low, shift), t.ir.shl(b.bits, shift));
            let (halved, back) = (t.ir.shr(low, 1u64), t.ir.xor(shift, 63u64));
            let carry = t.ir.shr(halved, back);
            let (moved_high, stays_in_head) = (t.ir.or(moved_high, carry), t.ir.below(a_len, 8u64));
            let more_head = t.ir.select(I64, stays_in_head, moved_low, Word::Known(0));
            let more_bits = t.ir.select(I64, stays_in_head, moved_high, moved_low);
            let (head, longer) = (t.ir.or(a.head, more_head), t.ir.shl(b_len, 4u64));
            let (head, bits) = (t.ir.add(head, longer), t.ir.or(a.bits, more_bits));
            t.finish(dst, Val::of(Kind::SHORT, head, bits, Hold::Owned));
        });
    }
}
