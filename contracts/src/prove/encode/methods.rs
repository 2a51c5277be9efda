//! The pure built-in methods. One that is not modelled gives an unknown of its declared type, and may raise.

use llmol_compiler::tree::BinaryOp;
use llmol_vm::methods::Signature;
use num_bigint::BigInt;
use num_traits::{One, ToPrimitive};

use super::Encoder;
use super::calls::Arguments;
use crate::prove::Kind;
use crate::prove::smt::{FIRST_UNMODELLED_CHAR, Sort, Term};
use crate::prove::value::{Tag, Value};

/// Methods that raise nothing but the kinds that they declare, once their arguments have the declared types.
const AS_DECLARED: [&str; 12] = [
    "join",
    "trim",
    "lower",
    "upper",
    "replace",
    "flatten",
    "from_entries",
    "json_parse",
    "base64_encode",
    "base64_decode",
    "url_encode",
    "sha256",
];

/// A power or shift by a known count up to this is worked out.
const MAX_EXPONENT: u32 = 512;

impl<'a> Encoder<'a> {
    pub(super) fn pure_method(&mut self, signature: &Signature, arguments: &Arguments<'a>) -> Value {
        let name = signature.method();
        let operator = match name {
            "add" => Some(BinaryOp::Add),
            "sub" => Some(BinaryOp::Sub),
            "mul" => Some(BinaryOp::Mul),
            "div" => Some(BinaryOp::Div),
            "mod" => Some(BinaryOp::Mod),
            _ => None,
        };
        if let Some(op) = operator {
            return self.operate(op, arguments.value(0), arguments.value(1));
        }
        let modelled = (self.number_method(signature, arguments))
            .or_else(|| self.text_method(signature, arguments))
            .or_else(|| self.sequence_method(signature, arguments))
            .or_else(|| self.object_method(signature, arguments));
        modelled.unwrap_or_else(|| {
            if AS_DECLARED.contains(&name) {
                self.require_declared_types(signature, arguments);
                signature.fails.iter().for_each(|kind| self.may_fail(signature, arguments, kind, Term::TRUE));
            } else {
                self.may_raise(Kind::Throws, Term::TRUE);
            }
            self.opaque(signature, arguments)
        })
    }

    pub(super) fn require_declared_types(&mut self, signature: &Signature, arguments: &Arguments) {
        for (at, param) in signature.params.iter().enumerate() {
            let Some(given) = arguments.given(at) else { continue };
            let is_left_out =
                if param.required || param.default.is_some() { Term::FALSE } else { given.value.is(Tag::Null) };
            self.require_type(self.t.or([is_left_out, self.v.fits(given.value, self.v.parsed(&param.ty))]));
        }
    }

    /// An unknown function of a method's arguments.
    pub(super) fn of_arguments(&self, what: &str, sort: Sort, signature: &Signature, arguments: &Arguments) -> Term {
        let handles = Vec::from_iter((0..signature.params.len()).map(|at| self.v.handle(arguments.value(at))));
        self.t.function(&format!("{what} of {}", signature.name), sort, &handles)
    }

    pub(super) fn opaque(&self, signature: &Signature, arguments: &Arguments) -> Value {
        self.v
            .unknown(self.of_arguments("result", Sort::Handle, signature, arguments), self.v.parsed(&signature.result))
    }

    fn may_fail(&mut self, signature: &Signature, arguments: &Arguments, kind: &str, cond: Term) {
        let fails = self.t.and([cond, self.of_arguments(kind, Sort::Bool, signature, arguments)]);
        self.require(Kind::Throws, kind, self.t.not(fails));
    }

    pub(super) fn require_argument(&mut self, holds: Term) {
        self.require(Kind::Throws, "InvalidArgument", holds);
    }

    fn number_method(&mut self, signature: &Signature, arguments: &Arguments) -> Option<Value> {
        let (t, v, name) = (self.t, self.v, signature.method());
        let (a, b) = (arguments.value(0), arguments.value(1));
        let count = t.as_int(b.int).and_then(|count| count.to_u32()).filter(|&count| count <= MAX_EXPONENT);
        let (count, are_ints) = (count.filter(|_| b.must_be(Tag::Int)), a.must_be(Tag::Int) && b.must_be(Tag::Int));
        let is_natural = |int| t.le(Term::ZERO, int);
        Some(match name {
            "abs" => {
                let negated = self.negate(a);
                let float = self.opaque(signature, arguments).only(Tag::Float);
                if a.may_be(Tag::Float) {
                    let exact = t.ite(v.less(a, Value::int(Term::ZERO)), v.real(negated), v.real(a));
                    self.assume(t.implies(a.is(Tag::Float), t.eq(v.real(float), exact)));
                }
                v.choose(a.is(Tag::Float), float, Value::int(t.ite(is_natural(a.int), a.int, t.neg(a.int))))
            }
            "floor" | "ceil" | "int" => {
                self.require_declared_types(signature, arguments);
                if name == "int" {
                    self.may_fail(signature, arguments, "ParseError", a.is(Tag::Text));
                }
                let floor = |real| t.theory("to_int", Sort::Int, &[real]);
                Value::int(v.by_tag(a, |tag| match tag {
                    Tag::Int => a.int,
                    Tag::Bool => t.ite(a.bool, Term::ONE, Term::ZERO),
                    Tag::Float => {
                        let real = v.real(a.only(Tag::Float));
                        let is_negative = v.less(a.only(Tag::Float), Value::int(Term::ZERO));
                        let up = if name == "int" { is_negative } else { t.bool(name == "ceil") };
                        t.ite(up, t.neg(floor(t.theory("-", Sort::Real, &[real]))), floor(real))
                    }
                    _ => self.opaque(signature, arguments).int,
                }))
            }
            "round" if count == Some(0) => {
                self.require_type(v.is_number(a));
                Value::int(t.ite(a.is(Tag::Float), self.opaque(signature, arguments).int, a.int))
            }
            "pow" if are_ints => match (t.as_int(a.int).filter(|base| base.bits() <= 64), count) {
                (Some(base), Some(count)) => Value::int(t.int(base.pow(count))),
                (_, Some(count @ ..=8)) => Value::int((0..count).fold(Term::ONE, |power, _| t.mul(power, a.int))),
                _ => {
                    self.may_raise(Kind::Throws, t.not(is_natural(b.int)));
                    let power = self.opaque(signature, arguments);
                    let facts = [
                        power.is(Tag::Int),
                        t.implies(t.lt(Term::ZERO, a.int), t.lt(Term::ZERO, power.int)),
                        t.implies(t.eq(b.int, Term::ZERO), t.eq(power.int, Term::ONE)),
                    ];
                    self.assume(t.implies(is_natural(b.int), t.and(facts)));
                    power
                }
            },
            "shl" | "shr" => {
                self.require_declared_types(signature, arguments);
                self.require_argument(is_natural(b.int));
                let Some(count) = count else { return Some(self.opaque(signature, arguments)) };
                let power = t.int(BigInt::one() << count);
                Value::int(if name == "shl" { t.mul(a.int, power) } else { t.divide(a.int, power).0 })
            }
            "bit_and" | "bit_or" | "bit_xor" => {
                self.require_declared_types(signature, arguments);
                let is_mask = |mask: &BigInt| *mask >= BigInt::ZERO && (mask & (mask + 1)) == BigInt::ZERO;
                let mask = |mask| t.as_int(mask).filter(is_mask).map(|mask| t.int(mask + 1));
                let masked =
                    [(a.int, b.int), (b.int, a.int)].into_iter().find_map(|(int, other)| Some((int, mask(other)?)));
                if let (Some((int, modulus)), "bit_and") = (masked, name) {
                    return Some(Value::int(t.divide(int, modulus).1));
                }
                let bits = self.opaque(signature, arguments).int;
                let up_to = |most| t.and([is_natural(bits), t.le(bits, most)]);
                self.assume(match name {
                    "bit_and" => t.and([a.int, b.int].map(|int| t.implies(is_natural(int), up_to(int)))),
                    _ => t.implies(t.and([is_natural(a.int), is_natural(b.int)]), up_to(t.add(a.int, b.int))),
                });
                Value::int(bits)
            }
            "min" | "max" => return self.extreme(name == "min", signature, arguments),
            "sum" if a.must_be(Tag::Array) && v.implies(v.item_shape(a.array), v.parsed("int")) => {
                let len = v.array(a.array).len;
                let total = v.total(a.array, len);
                if v.listed(a.array).is_none() {
                    let are_natural = v.every_item(a.array, len, |item, _| is_natural(item.int));
                    self.assume(t.implies(are_natural, is_natural(total)));
                }
                Value::int(total)
            }
            _ => return None,
        })
    }

    fn extreme(&mut self, least: bool, signature: &Signature, arguments: &Arguments) -> Option<Value> {
        let (t, v) = (self.t, self.v);
        let given = Some(arguments.value(0)).filter(|given| given.must_be(Tag::Array))?.array;
        let items = match v.listed(given)?[..] {
            [only] if only.must_be(Tag::Array) => only.array,
            [only] if only.may_be(Tag::Array) => return None,
            _ => given,
        };
        let ordered = |item, best| if least { (item, best) } else { (best, item) };
        let len = v.array(items).len;
        if let Some(items) = v.listed(items) {
            self.require_argument(t.bool(!items.is_empty()));
            let better = |best, item| {
                let (a, b) = ordered(item, best);
                v.choose(self.less(a, b), item, best)
            };
            return Some(items.into_iter().reduce(better).unwrap_or(Value::NEVER));
        }
        if !v.implies(v.item_shape(items), v.parsed("number")) {
            return None;
        }
        self.require_argument(t.lt(Term::ZERO, len));
        let at = self.of_arguments("position", Sort::Int, signature, arguments);
        let best = v.item(items, at);
        let unbeaten = v.every_item(items, len, |item, _| {
            let (a, b) = ordered(item, best);
            t.not(v.less(a, b))
        });
        self.assume(t.and([t.within(at, Term::ZERO, len), unbeaten]));
        Some(best)
    }

    fn text_method(&mut self, signature: &Signature, arguments: &Arguments) -> Option<Value> {
        let (t, v, name) = (self.t, self.v, signature.method());
        let (a, b, c) = (arguments.value(0), arguments.value(1), arguments.value(2));
        match name {
            "str" => return Some(Value::text(v.text_of(a))),
            "type" => return Some(Value::text(v.by_tag(a, |tag| t.text(tag.name())))),
            "starts_with" | "ends_with" | "chars" | "ord" | "chr" | "pad_start" | "pad_end" | "split" | "trim" => {}
            _ => return None,
        }
        self.require_declared_types(signature, arguments);
        let (len, result) = (t.text_len(a.text), self.opaque(signature, arguments));
        let holds = |name, part, whole| t.theory(name, Sort::Bool, &[part, whole]);
        let is_modelled = |code| t.lt(code, t.int(FIRST_UNMODELLED_CHAR));
        let is_code = |code| {
            let is_surrogate = t.within(code, t.int(0xD800), t.int(0xE000));
            t.and([t.within(code, Term::ZERO, t.int(u32::from(char::MAX) + 1)), t.not(is_surrogate)])
        };
        let code_of = |text, code| {
            let modelled = t.theory("str.to_code", Sort::Int, &[text]);
            t.ite(is_modelled(modelled), t.eq(code, modelled), t.not(is_modelled(code)))
        };
        let fact = match name {
            "starts_with" => return Some(Value::bool(holds("str.prefixof", b.text, a.text))),
            "ends_with" => return Some(Value::bool(holds("str.suffixof", b.text, a.text))),
            "chars" => {
                let char_at = move |v: &crate::prove::value::Values, at| {
                    Value::text(v.t.theory("str.at", Sort::String, &[a.text, at]))
                };
                return Some(Value::array(v.computed(len, v.handle(result), char_at)));
            }
            "ord" => {
                self.require_argument(t.eq(len, Term::ONE));
                t.and([is_code(result.int), code_of(a.text, result.int)])
            }
            "chr" => {
                self.require_argument(is_code(a.int));
                t.and([t.eq(t.text_len(result.text), Term::ONE), code_of(result.text, a.int)])
            }
            "split" => {
                self.require_argument(t.not(t.and([b.is(Tag::Text), t.eq(b.text, Term::EMPTY_TEXT)])));
                t.implies(b.is(Tag::Text), t.lt(Term::ZERO, v.len(result)))
            }
            "trim" => t.le(t.text_len(result.text), len),
            _ => {
                self.require_argument(t.not(t.eq(c.text, Term::EMPTY_TEXT)));
                let edge = if name == "pad_start" { "str.suffixof" } else { "str.prefixof" };
                t.and([t.eq(t.text_len(result.text), t.max(len, b.int)), holds(edge, a.text, result.text)])
            }
        };
        self.assume(fact);
        Some(result)
    }
}
