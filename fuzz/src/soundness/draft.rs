//! A def whose contract is still to be chosen.

use llmol_vm::Json;
use serde_json::{Value, json};

use super::values::Ty;

/// What generated bodies can raise.
pub const KINDS: [&str; 8] =
    ["TypeMismatch", "MissingKey", "IndexOutOfRange", "DivideByZero", "Overflow", "InvalidArgument", "NoMatch", "Own"];

/// How a body names its own def.
pub const ITSELF: &str = "local.ITSELF";

#[derive(Clone, Default)]
pub struct Draft {
    pub params: Vec<(String, Ty)>,
    pub result: Option<Ty>,
    pub pre: Vec<String>,
    pub post: Vec<String>,
    pub throws: Vec<&'static str>,
    pub decreases: Option<String>,
    pub body: Vec<Value>,
}

impl Draft {
    /// One line of source.
    pub fn written(&self, name: &str) -> String {
        let params = self.params.iter().map(|(name, ty)| match ty {
            Ty::Any => json!(name),
            _ => json!({"name": name, "@type": ty.written()}),
        });
        let mut def = json!({"op": "def", "name": name, "@hint": {"intent": "Generated."},
            "params": Value::from_iter(params), "body": self.body});
        let contracts = [
            ("@type", json!(self.result.map(Ty::written))),
            ("@pre", json!(self.pre)),
            ("@post", json!(self.post)),
            ("@throws", json!(self.throws)),
            ("@decreases", json!(self.decreases)),
        ];
        for (key, contract) in contracts.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([])) {
            def[key] = contract;
        }
        def.to_string().replace(ITSELF, &format!("local.{name}")) + "\n"
    }

    /// The object of named arguments with these values.
    pub fn args(&self, values: &[String]) -> Json {
        let entries = self.params.iter().zip(values).map(|((name, _), value)| format!("\"{name}\":{value}"));
        Json::parse(&format!("{{{}}}", Vec::from_iter(entries).join(","))).expect("values are JSON")
    }

    /// Clauses that leave these arguments, and few others.
    pub fn pins(&self, values: &[String]) -> Vec<String> {
        self.params.iter().zip(values).map(|((name, _), value)| is(name, value)).collect()
    }
}

/// A clause which says that `name` has this value, and is no float in place of an int or the reverse.
pub fn is(name: &str, value: &str) -> String {
    match value.bytes().next() {
        Some(b'-' | b'0'..=b'9') => {
            let ty = if value.contains(['.', 'e']) { "float" } else { "int" };
            format!("({name} == {value} && type({name}) == '{ty}')")
        }
        _ => format!("({name} == {value})"),
    }
}

pub fn returning(expr: &str) -> Value {
    json!({"op": "return", "value": field(expr)})
}

/// An expression, as a value field.
pub fn field(expr: &str) -> String {
    format!("${{{expr}}}")
}
