//! Defs, and the checks of their contracts.

use llmol_vm::code::{Instruction, Row, Src};
use llmol_vm::methods::Signature;
use llmol_vm::types::{Type, TypeId, Types};

use super::Emitter;
use crate::tree::{Arg, Args, Clause, Def, Expr, Pattern, VarId};

impl<'a> Emitter<'a> {
    pub(super) fn def(&mut self, def: &'a Def) {
        self.f.begin(Some(&def.name), def.at);
        for param in &def.params {
            let home = self.f.param();
            self.set_home(param.var, home);
        }
        for param in &def.params {
            let home = self.home(param.var);
            self.expect_type(home.into(), Types::ANY, param.ty, &self.checked.vars[param.var.0 as usize].name);
            self.bind_type(param.var, param.ty.unwrap_or(Types::ANY));
        }
        self.clauses("@pre", &def.pre);

        let has_epilogue = self.checks_contracts && (def.result_ty.is_some() || !def.post.is_empty());
        let epilogue = has_epilogue.then(|| (self.home(def.result), self.f.label()));
        self.f.epilogue =
            epilogue.map(|(result, to)| Epilogue { result, to, enough: def.result_ty.filter(|_| def.post.is_empty()) });
        self.f.handler = def.throws.as_deref().filter(|_| self.checks_contracts).map(|kinds| self.throws(kinds));
        self.block(&def.body);
        let null = self.null();
        self.return_line(null, None);
        self.f.handler = None;

        if let Some((result, label)) = epilogue {
            self.f.bind(label);
            self.expect_type(result.into(), Types::ANY, def.result_ty, "result");
            self.clauses("@post", &def.post);
            self.leave(result);
        }
    }

    /// `found` is the value's type, or none for null.
    pub(super) fn return_line(&mut self, value: Src, found: Option<TypeId>) {
        let found = found.unwrap_or_else(|| self.code.types.intern(Type::Null));
        match self.f.epilogue.filter(|epilogue| epilogue.enough.is_none_or(|ty| !self.code.types.implies(found, ty))) {
            Some(Epilogue { result, to, .. }) => {
                self.copy(result, value);
                self.f.jump(to);
            }
            None => self.leave(value),
        }
    }

    /// Checks a declared type, unless what was `found` ahead of the run settles it.
    pub(super) fn expect_type(&mut self, value: Src, found: TypeId, declared: Option<TypeId>, name: &str) {
        if let Some(ty) = declared.filter(|&ty| self.checks_contracts && !self.code.types.implies(found, ty)) {
            let about = self.json(&("@type", self.f.def, name));
            self.op(Instruction::ExpectType { value, ty: Row::new(ty.0 as usize), about });
        }
    }

    /// Checks an argument of a built-in method that does not check it itself. The checker has seen to literals.
    pub(super) fn expect_argument(&mut self, value: Src, signature: &'a Signature, at: usize) {
        let param = &signature.params[at];
        let (mut ty, null) = (self.type_of_param(param), self.code.types.intern(Type::Null));
        if ty != Types::ANY && self.known_bool(value).is_none_or(|_| param.ty != "bool") {
            if !param.required && param.default.is_none() {
                ty = self.code.types.union([ty, null]);
            }
            let about = self.json(&((), &signature.name, &param.name));
            self.op(Instruction::ExpectType { value, ty: Row::new(ty.0 as usize), about });
        }
    }

    pub(super) fn clauses(&mut self, contract: &'a str, clauses: &'a [Clause]) {
        let outer = self.f.at;
        for clause in clauses.iter().filter(|_| self.checks_contracts).collect::<Vec<_>>() {
            self.f.at = clause.at;
            let (is_false, raised, report) = (self.f.label(), self.f.label(), self.f.label());
            self.guarded(raised, |e| e.jump_if(&clause.expr, false, is_false));
            self.out_of_line(is_false, |e| {
                let (cause, null) = (e.f.temp(), e.null());
                e.copy(cause, null);
                e.f.jump(report);
                e.f.bind(raised);
                e.op(Instruction::Catch { dst: cause });
                e.f.bind(report);
                let read = e.values_read(&clause.expr);
                e.violation(contract, &clause.text, clause.source.as_deref(), &read, cause.into());
            });
        }
        self.f.at = outer;
    }

    /// The names that a clause reads, its arrows' own aside.
    fn values_read(&mut self, clause: &'a Expr) -> Vec<(&'a str, Src)> {
        fn names(pattern: &Pattern, into: &mut Vec<VarId>) {
            match pattern {
                Pattern::Name(var) => into.push(*var),
                Pattern::Unpack(parts) => parts.iter().for_each(|part| names(part, into)),
            }
        }
        let (mut skipped, mut read, mut reads_input) = (Vec::new(), Vec::new(), false);
        clause.visit(&mut |expr| match expr {
            Expr::Call(call) if let Args::Written(args) = &call.args => {
                let arrows =
                    args.iter().filter_map(|(_, arg)| if let Arg::Arrow(arrow) = arg { Some(arrow) } else { None });
                arrows.flat_map(|arrow| &arrow.params).for_each(|param| names(param, &mut skipped));
            }
            Expr::Var(var) if !skipped.contains(var) => {
                skipped.push(*var);
                read.push((&*self.checked.vars[var.0 as usize].name, self.home(*var).into()));
            }
            Expr::Input => reads_input = true,
            _ => {}
        });
        read.extend(reads_input.then(|| ("input", self.input())));
        read
    }

    /// `cause` is null, or the `Error` that broke the contract.
    fn violation(
        &mut self,
        contract: &'a str,
        clause: &str,
        source: Option<&'a str>,
        read: &[(&'a str, Src)],
        cause: Src,
    ) {
        let (values, data, def) = (self.f.temp(), self.f.temp(), self.f.def.unwrap_or_default());
        self.record(values, read);
        let (contract_name, clause_text) = (self.text(contract), self.text(clause.to_owned()));
        let mut fields = vec![
            ("contract", contract_name),
            ("clause", clause_text),
            ("def", self.text(def)),
            ("values", values.into()),
        ];
        fields.extend(source.map(|source| ("source", self.text(source))));
        fields.push(("cause", cause));
        self.record(data, &fields);
        let source = source.map(|source| format!(" ({source})")).unwrap_or_default();
        let message = self.text(format!("{contract} is broken in {def}: {clause}{source}"));
        self.raise("ContractViolation", message, data.into());
    }

    /// A handler that lets these kinds pass, and turns any other into a violation.
    fn throws(&mut self, kinds: &'a [Box<str>]) -> llmol_vm::code::Label {
        self.on_failure(|e, error| {
            let (kind, key, passes) = (e.f.temp(), e.text("Kind"), e.f.label());
            let mut cases = Vec::from_iter(
                kinds.iter().map(|kind| &**kind).chain(["ContractViolation"]).map(|kind| (kind, passes)),
            );
            cases.sort_unstable_by_key(|&(kind, _)| kind);
            cases.dedup();
            e.index(kind, error, key);
            e.switch(kind.into(), &cases);
            e.violation("@throws", &format!("[{}]", kinds.join(", ")), None, &[("Kind", kind.into())], error.into());
            e.f.bind(passes);
            e.op(Instruction::Throw { error: error.into(), resumed: true });
        })
    }
}

/// Where a `return` leaves its value and goes, when there are contracts to check.
#[derive(Clone, Copy)]
pub(super) struct Epilogue {
    result: llmol_vm::code::Reg,
    to: llmol_vm::code::Label,
    /// A value that is known to have this type needs no check.
    enough: Option<TypeId>,
}
