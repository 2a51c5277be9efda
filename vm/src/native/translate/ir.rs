//! Writing Cranelift's IR, over words that may be known already.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{F64, I64, I64X2};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Function, InsertBuilder, InstBuilder, InstructionData, JumpTableData, MemFlagsData,
    Signature, Type, Value, ValueDef,
};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

/// Sixty-four bits, which a float keeps in a register of its own sort; or a condition, which holds unless it is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Known(u64),
    Ssa(Value),
}

impl From<Value> for Word {
    fn from(value: Value) -> Word {
        Word::Ssa(value)
    }
}

impl From<u64> for Word {
    fn from(word: u64) -> Word {
        Word::Known(word)
    }
}

impl From<i64> for Word {
    fn from(int: i64) -> Word {
        Word::Known(int as u64)
    }
}

impl From<bool> for Word {
    fn from(holds: bool) -> Word {
        Word::Known(holds.into())
    }
}

impl Word {
    pub fn address<T>(pointer: *const T) -> Word {
        Word::Known(pointer.expose_provenance() as u64)
    }
}

pub struct Ir<'f>(FuncCursor<'f>);

macro_rules! on_ints {
    ($($name:ident => $instruction:ident, $fold:expr;)*) => {$(
        pub fn $name(&mut self, a: impl Into<Word>, b: impl Into<Word>) -> Word {
            match (a.into(), b.into()) {
                (Word::Known(a), Word::Known(b)) => Word::Known($fold(a, b)),
                (a, b) => {
                    let (a, b) = (self.int(a), self.int(b));
                    self.ins().$instruction(a, b).into()
                }
            }
        }
    )*};
}

impl<'f> Ir<'f> {
    pub fn new(function: &'f mut Function) -> Ir<'f> {
        Ir(FuncCursor::new(function))
    }

    pub fn ins(&mut self) -> InsertBuilder<'_, &mut FuncCursor<'f>> {
        self.0.ins()
    }

    pub fn size(&self) -> usize {
        self.0.func.dfg.num_insts()
    }

    /// Starts the function, and gives its parameters.
    pub fn begin(&mut self, convention: CallConv, params: &[Type], results: &[Type]) -> Vec<Value> {
        self.0.func.signature = signature(convention, params, results);
        let entry = self.block(false);
        self.enter(entry);
        params.iter().map(|&ty| self.param(entry, ty)).collect()
    }

    /// A cold block is laid out after all the others.
    pub fn block(&mut self, is_cold: bool) -> Block {
        let block = self.0.func.dfg.make_block();
        if is_cold {
            self.0.func.layout.set_cold(block);
        }
        block
    }

    /// A block that is as cold as the current one.
    pub fn sibling(&mut self) -> Block {
        self.block(self.is_cold(self.current()))
    }

    pub fn is_cold(&self, block: Block) -> bool {
        self.0.func.layout.is_cold(block)
    }

    pub fn param(&mut self, block: Block, ty: Type) -> Value {
        self.0.func.dfg.append_block_param(block, ty)
    }

    /// Goes on writing at the end of a block.
    pub fn enter(&mut self, block: Block) {
        if !self.0.func.layout.is_block_inserted(block) {
            self.0.func.layout.append_block(block);
        }
        self.0.goto_bottom(block);
    }

    pub fn current(&self) -> Block {
        self.0.current_block().expect("the function has begun")
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        let args = SmallVec::<BlockArg, 8>::from_iter(args.iter().map(|&arg| arg.into()));
        self.ins().jump(to, &args);
    }

    pub fn fork(&mut self, condition: Word, then: Block, otherwise: Block) {
        let condition = self.value(condition);
        self.ins().brif(condition, then, &[], otherwise, &[]);
    }

    pub fn fork_many(&mut self, index: Value, blocks: &[Block], otherwise: Block) {
        let dfg = &mut self.0.func.dfg;
        let calls = Vec::from_iter(blocks.iter().map(|&block| dfg.block_call(block, &[])));
        let table = JumpTableData::new(dfg.block_call(otherwise, &[]), &calls);
        let table = self.0.func.create_jump_table(table);
        self.ins().br_table(index, table);
    }

    /// Goes on in a new block if the condition holds.
    pub fn require(&mut self, condition: Word, otherwise: Block) {
        let then = self.sibling();
        self.fork(condition, then, otherwise);
        self.enter(then);
    }

    /// Code that runs only if the condition holds, and defines nothing for the code after it.
    pub fn when(&mut self, condition: Word, is_rare: bool, body: impl FnOnce(&mut Self)) {
        match condition {
            Word::Known(0) => {}
            Word::Known(_) => body(self),
            Word::Ssa(_) => {
                let (then, after) = (if is_rare { self.block(true) } else { self.sibling() }, self.sibling());
                self.fork(condition, then, after);
                self.enter(then);
                body(self);
                self.jump(after, &[]);
                self.enter(after);
            }
        }
    }

    /// As `when`, with code for both outcomes.
    pub fn either(&mut self, condition: Word, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        if let Word::Known(holds) = condition {
            return if holds != 0 { then(self) } else { otherwise(self) };
        }
        let [first, second, after] = [(); 3].map(|()| self.sibling());
        self.fork(condition, first, second);
        self.enter(first);
        then(self);
        self.jump(after, &[]);
        self.enter(second);
        otherwise(self);
        self.jump(after, &[]);
        self.enter(after);
    }

    pub fn call(&mut self, convention: CallConv, callee: Word, args: &[Value], results: &[Type]) -> SmallVec<Value, 3> {
        let params = SmallVec::<Type, 8>::from_iter(args.iter().map(|&arg| self.0.func.dfg.value_type(arg)));
        let (signature, callee) =
            (self.0.func.import_signature(signature(convention, &params, results)), self.int(callee));
        let call = self.ins().call_indirect(signature, callee, args);
        self.0.func.dfg.inst_results(call).into()
    }

    /// In whichever sort of register it is.
    fn value(&mut self, word: Word) -> Value {
        match word {
            Word::Known(word) => self.ins().iconst(I64, word as i64),
            Word::Ssa(value) => value,
        }
    }

    pub fn typed(&mut self, ty: Type, word: Word) -> Value {
        let value = match word {
            Word::Known(bits) if ty == F64 => self.ins().f64const(f64::from_bits(bits)),
            _ => self.value(word),
        };
        match self.0.func.dfg.value_type(value) {
            own if own == ty => value,
            own if own == F64 || ty == F64 => self.ins().bitcast(ty, MemFlagsData::new(), value),
            own if own.bits() < ty.bits() => self.ins().uextend(ty, value),
            _ => self.ins().ireduce(ty, value),
        }
    }

    pub fn int(&mut self, word: impl Into<Word>) -> Value {
        self.typed(I64, word.into())
    }

    pub fn float(&mut self, word: Word) -> Value {
        self.typed(F64, word)
    }

    pub fn load(&mut self, ty: Type, base: impl Into<Word>, offset: i32) -> Word {
        let base = self.int(base);
        self.ins().load(ty, MemFlagsData::trusted(), base, offset).into()
    }

    /// Reads 32 bits into a whole word.
    pub fn load_half(&mut self, base: Word, offset: i32) -> Word {
        let base = self.int(base);
        self.ins().uload32(MemFlagsData::trusted(), base, offset).into()
    }

    pub fn store(&mut self, word: impl Into<Word>, base: impl Into<Word>, offset: i32) {
        let (value, base) = (self.value(word.into()), self.int(base));
        self.ins().store(MemFlagsData::trusted(), value, base, offset);
    }

    /// One store of two words, which a load of either or both can then take straight from the store buffer.
    pub fn store_pair(&mut self, [low, high]: [Word; 2], base: Word, offset: i32) {
        let (low, high, base) = (self.int(low), self.int(high), self.int(base));
        let pair = self.ins().scalar_to_vector(I64X2, low);
        let pair = self.ins().insertlane(pair, high, 1);
        self.ins().store(MemFlagsData::new().with_notrap(), pair, base, offset);
    }

    pub fn store_unaligned(&mut self, word: Word, base: Word, offset: i32) {
        let (value, base) = (self.int(word), self.int(base));
        self.ins().store(MemFlagsData::new().with_notrap(), value, base, offset);
    }

    pub fn store_half(&mut self, word: impl Into<Word>, base: Word, offset: i32) {
        let (value, base) = (self.int(word), self.int(base));
        self.ins().istore32(MemFlagsData::trusted(), value, base, offset);
    }

    on_ints! {
        add => iadd, u64::wrapping_add;
        sub => isub, u64::wrapping_sub;
        mul => imul, u64::wrapping_mul;
        mul_high => umulhi, |a, b| ((u128::from(a) * u128::from(b)) >> 64) as u64;
        and => band, |a, b| a & b;
        or => bor, |a, b| a | b;
        xor => bxor, |a, b| a ^ b;
        shl => ishl, |a: u64, b| a.wrapping_shl(b as u32);
        shr => ushr, |a: u64, b| a.wrapping_shr(b as u32);
        sar => sshr, |a, b| (a as i64).wrapping_shr(b as u32) as u64;
        rotate_right => rotr, |a: u64, b| a.rotate_right(b as u32);
    }

    pub fn swap_bytes(&mut self, word: Word) -> Word {
        match word {
            Word::Known(word) => word.swap_bytes().into(),
            _ => {
                let value = self.int(word);
                self.ins().bswap(value).into()
            }
        }
    }

    pub fn compare(&mut self, condition: IntCC, a: impl Into<Word>, b: impl Into<Word>) -> Word {
        match (a.into(), b.into()) {
            (Word::Known(a), Word::Known(b)) if matches!(condition, IntCC::Equal | IntCC::NotEqual) => {
                ((a == b) == (condition == IntCC::Equal)).into()
            }
            (a, b) => {
                let (a, b) = (self.int(a), self.int(b));
                self.ins().icmp(condition, a, b).into()
            }
        }
    }

    pub fn equal(&mut self, a: impl Into<Word>, b: impl Into<Word>) -> Word {
        self.compare(IntCC::Equal, a, b)
    }

    /// `a < b`, without signs, so that a negative `a` is not below anything.
    pub fn below(&mut self, a: impl Into<Word>, b: impl Into<Word>) -> Word {
        match (a.into(), b.into()) {
            (Word::Known(a), Word::Known(b)) => (a < b).into(),
            (a, b) => self.compare(IntCC::UnsignedLessThan, a, b),
        }
    }

    pub fn is_not_negative(&mut self, int: impl Into<Word>) -> Word {
        self.compare(IntCC::SignedGreaterThanOrEqual, int, 0i64)
    }

    /// The opposite condition, as 0 or 1. A comparison is turned round, so that a branch can still absorb it.
    pub fn not(&mut self, condition: Word) -> Word {
        let dfg = &self.0.func.dfg;
        let Word::Ssa(value) = condition else { return (condition == Word::Known(0)).into() };
        let made_by = if let ValueDef::Result(inst, _) = dfg.value_def(value) { Some(dfg.insts[inst]) } else { None };
        match made_by {
            Some(InstructionData::IntCompare { args: [a, b], cond, .. }) => {
                self.ins().icmp(cond.complement(), a, b).into()
            }
            Some(InstructionData::FloatCompare { args: [a, b], cond, .. }) => {
                self.ins().fcmp(cond.complement(), a, b).into()
            }
            _ => {
                let ty = dfg.value_type(value);
                let zero = self.ins().iconst(ty, 0);
                self.ins().icmp(IntCC::Equal, value, zero).into()
            }
        }
    }

    pub fn select(&mut self, ty: Type, condition: Word, then: Word, otherwise: Word) -> Word {
        let Word::Ssa(condition) = condition else { return if condition == Word::Known(0) { otherwise } else { then } };
        let (then, otherwise) = (self.typed(ty, then), self.typed(ty, otherwise));
        self.ins().select(condition, then, otherwise).into()
    }
}

fn signature(convention: CallConv, params: &[Type], results: &[Type]) -> Signature {
    let list = |types: &[Type]| types.iter().copied().map(AbiParam::new).collect();
    Signature { params: list(params), returns: list(results), call_conv: convention }
}
