//! The built-in methods that are not pure. Their results are unknown.

use llmol_vm::methods::{Builtin, EffectMethod};
use llmol_vm::types::Types;

use super::Encoder;
use super::calls::Arguments;
use crate::prove::Kind;
use crate::prove::smt::Term;
use crate::prove::value::Value;

impl<'a> Encoder<'a> {
    pub(super) fn effect(&mut self, method: EffectMethod, arguments: &Arguments<'a>) -> Value {
        use EffectMethod::*;
        let (t, v, signature) = (self.t, self.v, Builtin::Effect(method).signature());
        match method {
            Print | Log | Progress | Checkpoint | Now | Random | Uuid | Sleep => {
                self.require_declared_types(signature, arguments);
                if method == Sleep {
                    let ms = arguments.value(0);
                    self.may_raise(
                        Kind::Throws,
                        t.or([v.less(ms, Value::int(Term::ZERO)), t.not(self.is_moderate(ms))]),
                    );
                }
                return v.fresh(v.parsed(&signature.result));
            }
            Spawn | Subscribe => self.unmodelled("a task or handler"),
            _ => {
                self.is_measured = false;
                self.may_raise(Kind::Throws, Term::TRUE);
            }
        }
        v.fresh(Types::ANY)
    }
}
