//! Calls: their arguments, and defs by their contracts.

use llmol_compiler::tree::{Arg, Args, Arrow, Call, Callee, Def, DefId, Expr};
use llmol_vm::methods::{Builtin, Signature};
use llmol_vm::types::Types;

use super::expr::Key;
use super::{About, Encoder, Mode, arguments};
use crate::prove::Kind;
use crate::prove::smt::{Sort, Term};
use crate::prove::value::Value;
use crate::testing::is_specified;

/// A clause may call a def, whose clauses may do the same. Below this depth only the result's type is used.
const MAX_CONTRACT_DEPTH: u32 = 3;

#[derive(Clone, Copy)]
pub(super) enum Function<'a> {
    Arrow(&'a Arrow),
    Method(Callee),
}

#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// By the position of their parameter.
    values: Vec<Option<Key>>,
    pub function: Option<Function<'a>>,
    /// They come as one object, whose keys are not known.
    is_computed: bool,
}

impl Arguments<'_> {
    pub fn given(&self, at: usize) -> Option<Key> {
        self.values.get(at).copied().flatten()
    }

    pub fn value(&self, at: usize) -> Value {
        self.given(at).map_or(Value::NULL, |key| key.value)
    }

    fn set(&mut self, at: usize, key: Key) {
        self.values.resize(self.values.len().max(at + 1), None);
        self.values[at] = Some(key);
    }
}

impl<'a> Encoder<'a> {
    pub(super) fn arguments(&mut self, call: &'a Call) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        match &call.args {
            Args::Computed(object) => {
                self.expr(object);
                arguments.is_computed = true;
            }
            Args::Written(written) => written.iter().for_each(|(at, arg)| match arg {
                Arg::Value(value) => arguments.set(*at as usize, self.key(value)),
                Arg::Arrow(arrow) => arguments.function = Some(Function::Arrow(arrow)),
                Arg::Method(method) => arguments.function = Some(Function::Method(*method)),
                Arg::Shape(_) => {}
            }),
        }
        self.about = About::Call(call);
        arguments
    }

    /// Calls a `fn`. An arrow also gets the item's position, and for `reduce` the accumulator comes first.
    pub(super) fn apply<T>(
        &mut self,
        function: Function<'a>,
        values: &[Value],
        of_expr: impl FnOnce(&mut Self, &'a Expr) -> T,
        of_value: impl FnOnce(&mut Self, Value) -> T,
    ) -> T {
        let (env, about) = (self.path.env.clone(), self.about.clone());
        let result = match function {
            Function::Arrow(arrow) => {
                arrow.params.iter().zip(values).for_each(|(param, &value)| self.unpack(param, value));
                of_expr(self, &arrow.body)
            }
            Function::Method(callee) => {
                let (mut arguments, values) = (Arguments::default(), &values[..values.len() - 1]);
                match callee {
                    Callee::Builtin(method) if method.signature().params.iter().any(|param| param.variadic) => {
                        arguments.set(0, Value::array(self.v.list(values.to_vec())).into());
                    }
                    Callee::Builtin(method) if method.name() == "flow.range" && values.len() == 1 => {
                        arguments.set(1, values[0].into());
                    }
                    _ => values.iter().enumerate().for_each(|(at, &value)| arguments.set(at, value.into())),
                }
                let value = self.invoke(callee, arguments);
                of_value(self, value)
            }
        };
        (self.path.env, self.about) = (env, about);
        result
    }

    pub(super) fn invoke(&mut self, callee: Callee, mut arguments: Arguments<'a>) -> Value {
        if self.path.alive == Term::FALSE || self.t.is_exhausted() {
            return Value::NEVER;
        }
        match callee {
            Callee::Def(_) | Callee::Builtin(Builtin::HigherOrder(_)) if arguments.is_computed => {
                self.unmodelled("a call with computed args");
                self.v.fresh(Types::ANY)
            }
            Callee::Def(id) => self.call_def(id, &arguments),
            Callee::Builtin(Builtin::HigherOrder(method)) => self.higher_order(method, &arguments),
            Callee::Builtin(Builtin::Effect(method)) if !arguments.is_computed => self.effect(method, &arguments),
            Callee::Builtin(method @ Builtin::Pure(_)) if !arguments.is_computed => {
                self.fill_defaults(method.signature(), &mut arguments);
                self.pure_method(method.signature(), &arguments)
            }
            Callee::Builtin(_) | Callee::Foreign(_) => {
                self.is_measured &= !matches!(callee, Callee::Builtin(Builtin::Effect(_)));
                self.may_raise(Kind::Throws, Term::TRUE);
                self.v.fresh(Types::ANY)
            }
        }
    }

    fn fill_defaults(&self, signature: &Signature, arguments: &mut Arguments) {
        for (at, param) in
            signature.params.iter().enumerate().filter(|&(at, _)| arguments.given(at).is_none()).collect::<Vec<_>>()
        {
            let default = match param.default.as_ref().and_then(|default| default.decode().ok()) {
                None | Some(serde_json::Value::Null) => Value::NULL,
                Some(serde_json::Value::String(text)) => Value::text(self.text(&text)),
                Some(number) if let Some(int) = number.as_i64() => Value::int(self.t.int(int)),
                Some(_) => self.v.fresh(self.v.parsed(&param.ty)),
            };
            arguments.set(at, default.into());
        }
    }

    fn call_def(&mut self, id: DefId, given: &Arguments<'a>) -> Value {
        let (def, at, about) = (&self.subject.checked[id], self.at, self.about.clone());
        let deepest = if let Mode::Bounded { calls, .. } = self.mode { calls + 1 } else { MAX_CONTRACT_DEPTH };
        if self.call_depth >= deepest && matches!(self.mode, Mode::Bounded { .. }) {
            self.path.alive = Term::FALSE;
            return Value::NEVER;
        }
        let follows = self.call_depth < deepest;
        self.call_depth += 1;
        let values =
            Vec::from_iter(def.params.iter().enumerate().map(|(at, param)| match (given.given(at), &param.default) {
                (Some(key), _) => key.value,
                (None, Some(default)) if follows => self.expr(default),
                (None, _) => self.v.fresh(Types::ANY),
            }));
        let (env, raised) = (self.path.env.clone(), self.raised.len());
        let result = if !follows {
            self.oblige(Kind::Pre, self.t.fresh(Sort::Bool));
            self.may_raise(Kind::Throws, Term::TRUE);
            self.result_of(id, &values)
        } else {
            let values = self.pass_the_door(def, values);
            self.about = about.clone();
            match self.mode {
                Mode::Bounded { .. } => {
                    let returned = self.body(def);
                    self.join(returned)
                }
                Mode::Proof { .. } => self.by_contract(id, &values),
            }
        };
        self.call_depth -= 1;
        self.raised[raised..].iter_mut().for_each(|raise| raise.path.env = env.clone());
        (self.path.env, self.at, self.about) = (env, at, about);
        result
    }

    /// Binds a callee's params, and obliges them to pass its types and `@pre`.
    fn pass_the_door(&mut self, def: &'a Def, mut values: Vec<Value>) -> Vec<Value> {
        for (param, value) in def.params.iter().zip(&mut values) {
            let Some(ty) = param.ty else { continue };
            let fits = self.v.fits(*value, ty);
            if fits != Term::TRUE {
                self.about = About::Type(&self.subject.checked[param.var].name, ty);
                self.oblige(Kind::Pre, fits);
                *value = self.v.narrowed(*value, ty);
            }
        }
        self.path.env = arguments(def, &values);
        def.pre.iter().for_each(|pre| self.check_clause(Kind::Pre, pre, self.at));
        values
    }

    /// Something that a call decides. A pure def decides alike for the same arguments.
    fn outcome(&self, id: DefId, what: &str, sort: Sort, values: &[Value]) -> Term {
        if !self.subject.graph.is_pure(id) {
            return self.t.fresh(sort);
        }
        let handles = Vec::from_iter(values.iter().map(|&value| self.v.handle(value)));
        self.t.function(&format!("{what} of {}", id.0), sort, &handles)
    }

    fn result_of(&mut self, id: DefId, values: &[Value]) -> Value {
        let def = &self.subject.checked[id];
        if is_specified(def) {
            self.rests_on.insert(id);
        }
        self.v.unknown(self.outcome(id, "result", Sort::Handle, values), def.result_ty.unwrap_or(Types::ANY))
    }

    fn by_contract(&mut self, id: DefId, values: &[Value]) -> Value {
        let (t, subject, def) = (self.t, self.subject, &self.subject.checked[id]);
        if self.call_depth == 1 && subject.graph.share_a_cycle(id, subject.id) {
            match subject.def().decreases.as_ref().zip(def.decreases.as_ref()) {
                Some((old, new)) => {
                    let own = arguments(subject.def(), &subject.params);
                    self.check_decrease(self.at, (old, own), (new, self.path.env.clone()));
                }
                None => self.is_measured = false,
            }
            self.assume(self.recurs);
        }
        if !is_specified(def) {
            self.is_measured = false;
            self.may_raise(Kind::Throws, Term::TRUE);
        }
        let failure = self.outcome(id, "failure", Sort::Int, values);
        for (kind, number) in def.throws.iter().flatten().zip(1..) {
            self.raise_if(Kind::Throws, self.text(kind), t.eq(failure, t.int(number)));
        }
        let result = self.result_of(id, values);
        self.bind(def.result, result);
        self.assume_clauses(&def.post);
        result
    }
}
