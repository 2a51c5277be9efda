//! The checks that stand as instructions of their own, and what they say when they fail.

use crate::conform::{Checker, Misfit};
use crate::fault::{Fault, Kind, Result, error_object};
use crate::text::{described, preview, text_of};
use crate::types::{TypeId, Types};
use crate::value::{Value, View};

#[inline]
pub(crate) fn array(value: &Value) -> Result<&[Value]> {
    value.as_array().ok_or_else(|| {
        let advice = match value.view() {
            View::Object(_) => ": use entries(x), keys(x) or values(x)",
            View::Str(_) => ": use chars(x) or split(x)",
            View::Int(_) => ": use range(n)",
            _ => "",
        };
        Kind::TypeMismatch.fault(format_args!("expected an array, not {}{advice}", described(value)))
    })
}

pub(super) fn length(value: &Value, length: usize) -> Result<()> {
    if value.as_array().is_some_and(|items| items.len() == length) {
        return Ok(());
    }
    Err(Kind::TypeMismatch
        .fault(format_args!("expected an array of {length} items to unpack, not {}", described(value))))
}

/// The `at`th of the strings that describe a check.
fn part(about: &Value, at: usize) -> Option<&str> {
    about.as_array()?.get(at)?.as_str()
}

pub(super) fn args(args: &Value, about: &Value) -> Result<()> {
    let method = part(about, 0).unwrap_or_default();
    let Some(params) = about.as_array().and_then(|about| about.get(1)?.as_object()) else { return Ok(()) };
    let Some(given) = args.as_object() else {
        return Err(
            Kind::TypeMismatch.fault(format_args!("the args of {method} must be an object, not {}", described(args)))
        );
    };
    let lacks = |object: crate::value::Object, name: &Value| name.as_key().and_then(|name| object.get(name)).is_none();
    if let Some((name, _)) = given.iter().find(|(name, _)| lacks(params, name)) {
        let (name, known) = (preview(name), Vec::from_iter(params.iter().map(|(name, _)| preview(name))).join(", "));
        return Err(Kind::InvalidArgument.fault(format_args!("{method} has no parameter {name}; it takes [{known}]")));
    }
    match params.iter().find(|(name, required)| required.is_truthy() && lacks(given, name)) {
        Some((name, _)) => {
            Err(Kind::InvalidArgument.fault(format_args!("{method} needs the argument {}", preview(name))))
        }
        None => Ok(()),
    }
}

/// A broken contract, or for a method's own parameter a `TypeMismatch`.
fn wrong_type(types: &Types, ty: TypeId, misfit: &Misfit, about: &Value) -> Result<Fault> {
    let (owner, name) = (part(about, 1).unwrap_or_default(), part(about, 2).unwrap_or_default());
    let explanation = misfit.explain(name, types);
    let Some(contract) = part(about, 0) else {
        return Ok(Kind::TypeMismatch.fault(format_args!("{owner}: {explanation}")));
    };
    let path = Value::text(&format!("{name}{}", misfit.path))?;
    let data = Value::record([
        ("contract", Value::text(contract)?),
        ("clause", Value::text(&types.display(ty).to_string())?),
        ("def", Value::text(owner)?),
        ("values", Value::object(std::slice::from_ref(&path), &mut [misfit.found.clone().unwrap_or_default()])?),
        ("path", path),
    ])?;
    Ok(Kind::ContractViolation.fault_with(format_args!("{contract} is broken in {owner}: {explanation}"), data))
}

/// An `Error` object in its one form.
pub(super) fn error(value: &Value) -> Result<Value> {
    let Some(kind) = value.field("Kind").filter(|kind| kind.as_str().is_some()) else {
        let advice = if value.field("Error").is_some() { "raise its .Error" } else { "give a `kind` instead" };
        let found = described(value);
        return Err(
            Kind::TypeMismatch.fault(format_args!("`error` must be an object with a Kind, not {found}: {advice}"))
        );
    };
    let message = value.field("Message").filter(|message| !message.is_null()).map_or(Ok(Value::EMPTY_TEXT), text_of)?;
    error_object(kind.clone(), message, value.field("Data").cloned().unwrap_or_default())
}

#[inline(always)]
pub(super) fn of_type(checker: &mut Checker, types: &Types, ty: TypeId, value: &Value, about: &Value) -> Result<()> {
    checker.check(types, value, ty)?.map_or(Ok(()), |misfit| Err(wrong_type(types, ty, &misfit, about)?))
}
