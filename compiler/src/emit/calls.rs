//! Calls. Arguments are evaluated first and apart, since a failure in them raises whatever the line's `bind` says, and
//! since `retry` repeats only the call.

use llmol_vm::code::{ForeignSite, FunctionId, Instruction, Reg, Row, Src};
use llmol_vm::methods::{Builtin, Effect, EffectMethod, Param, PureMethod, Signature};
use llmol_vm::types::{Field, Type};
use smallvec::SmallVec;

use super::expr::Sources;
use super::higher_order::Applied;
use super::loops::Items;
use super::{Emitter, Glue};
use crate::tree::{Arg, Args, Call, CallLine, Callee, DefId, Expr};

#[derive(Clone)]
pub(super) enum Argument<'a> {
    Value(Src),
    /// Those of a variadic parameter.
    Values(Sources),
    Items(Items),
    Fn(Applied<'a>),
}

impl Argument<'_> {
    pub fn value(&self) -> Option<Src> {
        if let Argument::Value(src) = self { Some(*src) } else { None }
    }
}

/// One place for each parameter.
type Given<'a> = SmallVec<Option<Argument<'a>>, 4>;

pub(super) struct Arguments<'a> {
    given: Given<'a>,
    /// An object with the rest, by name.
    computed: Option<Src>,
}

/// Whether an adapter takes an object of further arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Further {
    None,
    /// It takes a second parameter for the scheduler's sake, and reads nothing from it.
    Ignored,
    Given,
}

/// What a `call` line adds to a call of a provider's method: its timeout, and whether it says `idempotent`.
pub(super) type LineOptions = Option<(Src, bool)>;

impl<'a> Emitter<'a> {
    pub(super) fn signature(&self, callee: Callee) -> Option<&'a Signature> {
        match callee {
            Callee::Def(_) => None,
            Callee::Builtin(method) => Some(method.signature()),
            Callee::Foreign(id) => Some(&self.checked.foreign[id.0 as usize]),
        }
    }

    /// The name of each parameter, and whether it is required.
    fn params(&self, callee: Callee) -> impl ExactSizeIterator<Item = (&'a str, bool)> + use<'a> {
        let checked = self.checked;
        let def = if let Callee::Def(def) = callee { &checked.defs[def.0 as usize].params[..] } else { &[] };
        let declared = self.signature(callee).map_or(&[][..], |signature| &signature.params);
        (0..def.len() + declared.len()).map(move |at| match def.get(at) {
            Some(param) => (&*checked.vars[param.var.0 as usize].name, param.default.is_none()),
            None => (&*declared[at].name, declared[at].required),
        })
    }

    fn nothing_given(&self, callee: Callee) -> Given<'a> {
        self.params(callee).map(|_| None).collect()
    }

    pub(super) fn arguments(&mut self, call: &'a Call) -> Arguments<'a> {
        let mut given = self.nothing_given(call.callee);
        let written = match &call.args {
            Args::Computed(object) => return Arguments { given, computed: Some(self.operand(object)) },
            Args::Written(written) => written,
        };
        let is_higher_order = matches!(call.callee, Callee::Builtin(Builtin::HigherOrder(_)));
        let names_place = matches!(call.callee, Callee::Builtin(method) if method.name() == "core.set");
        for (at, arg) in written {
            let is_variadic =
                self.signature(call.callee).is_some_and(|signature| signature.params[*at as usize].variadic);
            given[*at as usize] = Some(match arg {
                Arg::Value(items) if is_higher_order && *at == 0 => Argument::Items(self.items(items)),
                Arg::Value(Expr::Array(items)) if is_variadic && matches!(call.callee, Callee::Builtin(_)) => {
                    Argument::Values(self.operands(items))
                }
                Arg::Value(value) if names_place && *at < 2 => Argument::Value(self.shared_operand(value)),
                Arg::Value(value) => Argument::Value(self.operand(value)),
                Arg::Arrow(arrow) => Argument::Fn(Applied::Arrow(arrow)),
                Arg::Method(method) => Argument::Fn(Applied::Method(*method)),
                Arg::Shape(ty) if matches!(call.callee, Callee::Foreign(_)) => {
                    Argument::Value(self.json(&self.code.types.json_schema(*ty)).into())
                }
                Arg::Shape(ty) => Argument::Value(self.int(ty.0.into())),
            });
        }
        Arguments { given, computed: None }
    }

    /// Calls a method that was passed as a `fn`, with its first arguments and perhaps an object of further ones.
    pub(super) fn invoke_with(&mut self, dst: Reg, callee: Callee, first: &[Src], computed: Option<Src>) {
        let mut given = self.nothing_given(callee);
        match callee {
            Callee::Builtin(method)
                if method.signature().params.iter().any(|param| param.variadic) && !first.is_empty() =>
            {
                given[0] = Some(Argument::Values(first.into()));
            }
            Callee::Builtin(method) if method.name() == "flow.range" && first.len() == 1 => {
                given[1] = Some(Argument::Value(first[0]))
            }
            _ => given.iter_mut().zip(first).for_each(|(slot, &src)| *slot = Some(Argument::Value(src))),
        }
        self.scoped(|e| e.invoke(dst, callee, &Arguments { given, computed }, None));
    }

    pub(super) fn adapter(&mut self, callee: Callee, item: bool, args: Further, settle: bool) {
        let first: Sources = item.then(|| self.f.param().into()).into_iter().collect();
        let further = (args != Further::None).then(|| self.f.param().into()).filter(|_| args == Further::Given);
        let result = self.f.temp();
        let call = |e: &mut Self| e.invoke_with(result, callee, &first, further);
        if settle {
            self.settled(result, result, call)
        } else {
            call(self)
        }
        self.leave(result);
    }

    pub(super) fn invoke(&mut self, dst: Reg, callee: Callee, arguments: &Arguments<'a>, line: LineOptions) {
        match callee {
            Callee::Def(def) => {
                let args = self.positional(callee, arguments);
                let args = self.list(&args);
                self.op(Instruction::Call { dst, function: FunctionId::new(def.0 as usize + 1), args });
            }
            Callee::Builtin(builtin @ Builtin::Pure(method)) => {
                let is_listed = matches!(arguments.given.first(), Some(Some(Argument::Values(_))));
                let spread = !is_listed && builtin.signature().params.iter().any(|param| param.variadic);
                let args = self.positional(callee, arguments);
                let args = self.list(&args);
                self.op(Instruction::Pure { dst, method, args, spread });
            }
            Callee::Builtin(Builtin::HigherOrder(method)) => self.higher_order(dst, method, &arguments.given),
            Callee::Builtin(Builtin::Effect(method)) => self.effect(dst, method, arguments),
            Callee::Foreign(id) => self.foreign(dst, callee, &self.checked.foreign[id.0 as usize], arguments, line),
        }
    }

    pub(super) fn pure(&mut self, dst: Reg, name: &str, args: &[Src]) {
        let (method, args) =
            (PureMethod::named(name).expect("the compiler names only methods that exist"), self.list(args));
        self.op(Instruction::Pure { dst, method, args, spread: false });
    }

    /// Makes sure that the computed object names only parameters that are open, and all of those that are required.
    fn expect_args(&mut self, callee: Callee, arguments: &Arguments<'a>, args: Src) {
        let declared = self.signature(callee);
        let is_value =
            |at: usize| declared.is_none_or(|declared| !Param::KNOWN_AT_LOAD.contains(&&*declared.params[at].ty));
        let open = self.params(callee).enumerate().filter(|&(at, _)| arguments.given[at].is_none() && is_value(at));
        let open: serde_json::Map<_, _> =
            open.map(|(_, (name, required))| (name.to_owned(), required.into())).collect();
        let name = match callee {
            Callee::Def(def) => &*self.checked.defs[def.0 as usize].name,
            _ => declared.map_or("", |declared| &declared.name),
        };
        let params = self.json(&(name, open));
        self.op(Instruction::ExpectArgs { args, params });
    }

    /// One source for each parameter, defaults filled in. A `fn` is left to the caller, and is null here.
    pub(super) fn positional(&mut self, callee: Callee, arguments: &Arguments<'a>) -> Sources {
        arguments.computed.into_iter().for_each(|args| self.expect_args(callee, arguments, args));
        let mut sources = Sources::new();
        for (at, (name, required)) in self.params(callee).enumerate() {
            match (&arguments.given[at], arguments.computed) {
                (Some(Argument::Values(values)), _) => sources.extend(values),
                (Some(argument), _) => sources.push(argument.value().unwrap_or_else(|| self.null())),
                (None, None) => sources.push(self.default(callee, at)),
                (None, Some(container)) => {
                    let (value, key, absent, done) = (self.f.temp(), self.text(name), self.f.label(), self.f.label());
                    if !required {
                        self.op(Instruction::JumpUnlessHas { container, key, to: absent });
                    }
                    self.index(value, container, key);
                    if !required {
                        self.f.jump(done);
                        self.f.bind(absent);
                        let default = self.default(callee, at);
                        self.copy(value, default);
                        self.f.bind(done);
                    }
                    sources.push(value.into());
                }
            }
        }
        sources
    }

    fn default(&mut self, callee: Callee, at: usize) -> Src {
        let Callee::Def(def) = callee else {
            let declared = self.signature(callee).and_then(|signature| signature.params[at].default.as_ref());
            return match declared {
                Some(default) => self.json(default).into(),
                None => self.null(),
            };
        };
        let Some(default) = &self.checked.defs[def.0 as usize].params[at].default else { return self.null() };
        // A function of its own, since a default may call the def that it belongs to.
        self.literal(default).and_then(Src::constant).map(Src::from).unwrap_or_else(|| {
            let (dst, function, args) = (self.f.temp(), self.glue(Glue::Default(def, at)), self.list(&[]));
            self.op(Instruction::Call { dst, function, args });
            dst.into()
        })
    }

    pub(super) fn default_function(&mut self, def: DefId, param: usize) {
        let def = &self.checked.defs[def.0 as usize];
        self.f.begin(Some(&def.name), def.at);
        let value = self.operand_or_null(def.params[param].default.as_ref());
        self.leave(value);
    }

    fn effect(&mut self, dst: Reg, method: EffectMethod, arguments: &Arguments<'a>) {
        let callee = Callee::Builtin(Builtin::Effect(method));
        let (signature, sources) = (Builtin::Effect(method).signature(), self.positional(callee, arguments));
        for (at, &src) in sources.iter().enumerate() {
            // What is no token of this run is an `UnknownToken`, whatever its type.
            if (arguments.given[at].is_some() || arguments.computed.is_some())
                && !["token", "id"].contains(&&*signature.params[at].name)
            {
                self.expect_argument(src, signature, at);
            }
        }
        let passed = arguments.given.iter().find_map(|argument| match argument {
            Some(Argument::Fn(Applied::Method(callee))) => Some(*callee),
            _ => None,
        });
        if let Some(callee) = passed {
            let (item, args) = match (method, &arguments.given[1]) {
                (EffectMethod::Subscribe, _) => (true, Further::None),
                (_, Some(_)) => (false, Further::Given),
                (_, None) => (false, Further::Ignored),
            };
            let function = self.glue(Glue::Adapter { callee, item, args, settle: false });
            return self.op(match method {
                EffectMethod::Subscribe => Instruction::Subscribe { dst, function, name: sources[0] },
                _ => Instruction::Spawn { dst, function, args: sources[1] },
            });
        }
        let timeout = signature.params.iter().position(|param| param.name == "timeout_ms");
        let timeout =
            timeout.filter(|&at| arguments.given[at].is_some() || arguments.computed.is_some()).map(|at| sources[at]);
        let args = self.list(&sources);
        self.within(timeout, dst, |e, dst| e.op(Instruction::Effect { dst, method, args }));
    }

    fn foreign(
        &mut self,
        dst: Reg,
        callee: Callee,
        signature: &'a Signature,
        arguments: &Arguments<'a>,
        line: LineOptions,
    ) {
        let mut entries = Sources::new();
        for (param, given) in signature.params.iter().zip(&arguments.given) {
            let value =
                given.as_ref().and_then(Argument::value).or_else(|| Some(self.json(param.default.as_ref()?).into()));
            value.into_iter().for_each(|value| entries.extend([self.text(&*param.name), value]));
        }
        let args = self.f.temp();
        self.new_object(args, &entries);
        if let Some(computed) = arguments.computed {
            self.expect_args(callee, arguments, computed);
            self.pure(args, "core.merge", &[args.into(), computed]);
        }
        let field = |e: &mut Self, param: &'a Param| Field {
            key: param.name.as_str().into(),
            ty: e.type_of_param(param),
            optional: !param.required,
        };
        let fields = signature.params.iter().map(|param| field(self, param)).collect();
        let (ty, about) = (self.code.types.intern(Type::Record(fields)), self.json(&((), &signature.name, "")));
        self.op(Instruction::ExpectType { value: args.into(), ty: Row::new(ty.0 as usize), about });

        let (timeout, idempotent) = line.unwrap_or_else(|| (self.null(), false));
        let site = Row::new(self.code.foreign.len());
        let (write, idempotent) = (signature.effect == Effect::Write, idempotent || signature.idempotent);
        let params = signature.params.iter().map(|param| param.name.as_str().into()).collect();
        self.code.foreign.push(ForeignSite { target: signature.name.as_str().into(), params, write, idempotent });
        self.op(Instruction::Foreign { dst, site, args: args.into(), timeout });
    }

    /// Whether the line is a write that may be repeated only if it surely did not happen.
    pub(super) fn is_at_most_once(&self, line: &CallLine) -> bool {
        let signature = self.signature(line.call.callee);
        !line.idempotent
            && signature.is_some_and(|signature| signature.effect == Effect::Write && !signature.idempotent)
    }
}
