//! The built-in methods that are too cheap to be worth a call.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};

use super::Translator;
use super::ir::Word;
use super::state::Val;
use crate::code::{Reg, Src};
use crate::methods::{Builtin, PureMethod};
use crate::native::kind::{Bounds, Kind, tags};
use crate::native::runtime::float_function;

impl Translator<'_, '_> {
    pub(super) fn method(&mut self, dst: Reg, method: PureMethod, args: &[Src]) {
        let is_int = |src, int| self.fixed(src).and_then(|value| value.as_int()) == Some(int);
        let are = |tags| args.iter().all(|&arg| self.likely(arg).is(tags));
        let name = Builtin::Pure(method).signature().method();
        match (name, args) {
            ("push", &[items, item]) => self.push(dst, items, item),
            ("slice", &[items, start, end]) if is_int(start, 0) && is_int(end, -1) => self.pop(dst, items),
            ("get", &[container, key, default]) => self.look_up(dst, container, key, Some(Some(default))),
            ("has", &[container, key]) => self.has(container, key, |t, has| t.finish_bool(dst, has)),
            ("contains", &[container, key]) if self.likely(container).is(tags::OBJECT) => {
                self.has(container, key, |t, has| t.finish_bool(dst, has));
            }
            ("set", &[container, key, value])
                if let Some(root) = container.register().filter(|_| container.is_last()) =>
            {
                self.store_then(root, &[key], value, |t| {
                    let changed = t.take(container);
                    t.finish(dst, changed);
                });
            }
            ("len", &[x]) => self.by_tag(dst, x, tags::STRING | tags::ARRAY | tags::OBJECT, |t, x| {
                if x.is(tags::STRING) { t.text_len(x) } else { t.len(x) }
            }),
            ("str", &[x]) => self.text_of(dst, x),
            ("ord", &[text]) => self.by_tag(dst, text, tags::SHORT, |t, _| t.ord(text)),
            ("chr", &[code]) => self.by_tag(dst, code, tags::INT, |t, _| t.chr(code)),
            ("abs", &[x]) => self.by_tag(dst, x, tags::NUMBER, Self::abs),
            ("float", &[x]) => {
                self.by_tag(dst, x, tags::NUMBER, |t, val| Val::float(t.float_operand(x, Kind::tagged(val.tags))))
            }
            ("int" | "floor" | "ceil", &[x]) => self.by_tag(dst, x, tags::NUMBER, |t, x| t.whole(name, x)),
            ("round", &[x, digits]) if is_int(digits, 0) => self.by_tag(dst, x, tags::NUMBER, |t, x| t.whole(name, x)),
            ("sqrt", &[x]) => self.by_tag(dst, x, tags::NUMBER, |t, val| {
                let float = t.float_operand(x, Kind::tagged(val.tags));
                let root = t.ir.ins().sqrt(float);
                t.unchecked_float(root, &[float])
            }),
            ("min" | "max", [_, _, ..]) if are(tags::INT) || are(tags::FLOAT) => self.extreme(dst, name == "min", args),
            ("bit_and" | "bit_or" | "bit_xor" | "shl" | "shr", &[a, b]) => {
                self.case(true, !are(tags::INT) || !self.result_seen(dst).is(tags::INT), |t| {
                    let result = t.on_bits(name, a, b);
                    t.finish(dst, result);
                });
            }
            _ if let Some(function) = float_function(name)
                && (are(tags::NUMBER) && self.result_seen(dst).is(tags::FLOAT)) =>
            {
                self.on_floats_by(dst, function, args);
            }
            _ => self.general(),
        }
    }

    /// One case for each of these tags that the argument was seen to have.
    fn by_tag(&mut self, dst: Reg, arg: Src, covered: u16, mut result: impl FnMut(&mut Self, Val) -> Val) {
        let likely = self.likely(arg);
        self.cases(tags::each(likely.tags & covered), !likely.is(covered), |t, tag| {
            let arg = t.operand(arg, Kind::tagged(tag));
            let result = result(t, arg);
            t.finish(dst, result);
        });
    }

    fn abs(&mut self, x: Val) -> Val {
        if x.is(tags::FLOAT) {
            let float = self.ir.float(x.bits);
            return Val::float(self.ir.ins().fabs(float));
        }
        let int = self.ir.int(x.bits);
        let magnitude = self.ir.ins().iabs(int);
        if x.bounds.low == i64::MIN {
            let fits = self.ir.compare(IntCC::NotEqual, int, i64::MIN);
            self.guard(fits);
        }
        Val::int(magnitude.into(), Bounds::new(0, x.bounds.low.saturating_abs().max(x.bounds.high.saturating_abs())))
    }

    fn whole(&mut self, method: &str, x: Val) -> Val {
        const FITS: f64 = 4e18;
        if x.is(tags::INT) {
            return x;
        }
        let float = self.ir.float(x.bits);
        let (magnitude, limit) = (self.ir.ins().fabs(float), self.ir.ins().f64const(FITS));
        let fits = self.ir.ins().fcmp(FloatCC::LessThan, magnitude, limit);
        self.guard(fits.into());
        let rounded = match method {
            "floor" => self.ir.ins().floor(float),
            "ceil" => self.ir.ins().ceil(float),
            "round" => {
                // Adding a whole half would take the float just below a half up to 1.
                let half = self.ir.ins().f64const(0.5f64.next_down());
                let half = self.ir.ins().fcopysign(half, float);
                self.ir.ins().fadd(float, half)
            }
            _ => float,
        };
        Val::int(self.ir.ins().fcvt_to_sint(I64, rounded).into(), Bounds::new(-(FITS as i64), FITS as i64))
    }

    /// The first argument that no other is beyond.
    fn extreme(&mut self, dst: Reg, is_least: bool, args: &[Src]) {
        let kind = Kind::tagged(self.likely(args[0]).tags);
        self.case(true, false, |t| {
            let vals = Vec::from_iter(args.iter().map(|&arg| t.operand(arg, kind)));
            let best = vals.into_iter().reduce(|best, next| {
                if kind == Kind::FLOAT {
                    let (old, new) = (t.ir.float(best.bits), t.ir.float(next.bits));
                    let (less, more) = if is_least { (new, old) } else { (old, new) };
                    let is_better = t.ir.ins().fcmp(FloatCC::LessThan, less, more);
                    return Val::float(t.ir.select(F64, is_better.into(), new.into(), old.into()));
                }
                let (old, new, pick) =
                    (t.ir.int(best.bits), t.ir.int(next.bits), if is_least { i64::min } else { i64::max });
                let bits = if is_least { t.ir.ins().smin(old, new) } else { t.ir.ins().smax(old, new) };
                Val::int(
                    bits.into(),
                    Bounds::new(pick(best.bounds.low, next.bounds.low), pick(best.bounds.high, next.bounds.high)),
                )
            });
            t.finish(dst, best.unwrap_or(Val::NULL));
        });
    }

    fn on_bits(&mut self, method: &str, a: Src, b: Src) -> Val {
        let is_shift = matches!(method, "shl" | "shr");
        let (a, b) = (self.operand(a, Kind::INT), self.operand(b, if is_shift { Kind::int(0, 63) } else { Kind::INT }));
        let up_to = |high: i64| Bounds::new(0, high);
        match method {
            "bit_and" => {
                let high = [a, b].into_iter().filter(|x| x.bounds.low >= 0).map(|x| x.bounds.high).min();
                Val::int(self.ir.and(a.bits, b.bits), high.map_or(Bounds::ALL, up_to))
            }
            "shr" => Val::int(self.ir.sar(a.bits, b.bits), {
                let Bounds { low, high } = a.bounds;
                Bounds::new(low.min(0) >> b.bounds.low, high.max(0) >> b.bounds.low)
            }),
            "shl" => {
                let (shifted, reach) = (self.ir.shl(a.bits, b.bits), i128::from(a.bounds.high.max(0)) << b.bounds.high);
                if let Some(high) = i64::try_from(reach).ok().filter(|_| a.bounds.low >= 0) {
                    return Val::int(shifted, up_to(high));
                }
                let back = self.ir.sar(shifted, b.bits);
                let fits = self.ir.equal(back, a.bits);
                self.guard(fits);
                Val::int(shifted, if a.bounds.low >= 0 { up_to(i64::MAX) } else { Bounds::ALL })
            }
            _ => {
                let both = a.bounds.join(b.bounds);
                let bounds =
                    if both.low >= 0 { up_to(i64::MAX >> ((both.high | 1).leading_zeros() - 1)) } else { Bounds::ALL };
                Val::int(
                    if method == "bit_or" { self.ir.or(a.bits, b.bits) } else { self.ir.xor(a.bits, b.bits) },
                    bounds,
                )
            }
        }
    }

    fn on_floats_by(&mut self, dst: Reg, function: *const (), args: &[Src]) {
        let mut pairs = self.number_pairs(args[0], args[args.len() - 1]);
        let count = pairs.len();
        // The power of two ints is mostly an int.
        pairs.retain(|&(a, b)| if args.len() == 1 { a == b } else { (a, b) != (Kind::INT, Kind::INT) });
        let falls_back = args.len() > 1 && pairs.len() < count;
        self.cases(pairs, falls_back, |t, (a, b)| {
            let floats = Vec::from_iter(args.iter().zip([a, b]).map(|(&arg, kind)| t.float_operand(arg, kind)));
            let result = t.ir.call(t.run.host_convention, Word::address(function), &floats, &[F64])[0];
            let result = t.unchecked_float(result, &[]);
            t.finish(dst, result);
        });
    }
}
