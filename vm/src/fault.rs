//! Why an operation gave no value.

use std::fmt::Display;

use crate::Limit;
use crate::value::Value;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// One pointer wide, so that the common, successful return stays cheap.
#[derive(Debug)]
pub(crate) struct Fault(pub Box<Cause>);

#[derive(Debug)]
pub(crate) enum Cause {
    Error {
        kind: Kind,
        message: String,
        data: Value,
    },
    /// An `Error` object that the program or the driver made.
    Thrown(Value),
    /// Ends the run; nothing catches it.
    Limit(Limit, String),
}

/// The kinds of failure that the VM itself raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    TypeMismatch,
    MissingKey,
    IndexOutOfRange,
    DivideByZero,
    Overflow,
    InvalidArgument,
    ParseError,
    ContractViolation,
    Timeout,
    Cancelled,
    UnknownToken,
    Deadlock,
    InDoubt,
    PermissionDenied,
    InternalError,
}

impl Kind {
    #[cold]
    pub fn fault(self, message: impl Display) -> Fault {
        self.fault_with(message, Value::NULL)
    }

    #[cold]
    pub fn fault_with(self, message: impl Display, data: Value) -> Fault {
        Fault(Box::new(Cause::Error { kind: self, message: message.to_string(), data }))
    }
}

impl Fault {
    #[cold]
    pub fn limit(limit: Limit, message: impl Display) -> Fault {
        Fault(Box::new(Cause::Limit(limit, message.to_string())))
    }

    pub fn thrown(error: Value) -> Fault {
        Fault(Box::new(Cause::Thrown(error)))
    }

    /// The `Error` object that a handler sees. A limit has none, and is handed back.
    pub fn into_error(self) -> Result<Value> {
        match *self.0 {
            Cause::Error { kind, message, data } => {
                error_object(Value::text(&format!("{kind:?}"))?, Value::text(&message)?, data)
            }
            Cause::Thrown(error) => Ok(error),
            Cause::Limit(..) => Err(self),
        }
    }

    pub fn message(&self) -> String {
        match &*self.0 {
            Cause::Error { message, .. } | Cause::Limit(_, message) => message.clone(),
            Cause::Thrown(error) => error.field("Message").and_then(Value::as_str).unwrap_or_default().to_owned(),
        }
    }
}

pub(crate) fn error_object(kind: Value, message: Value, data: Value) -> Result<Value> {
    Value::record([("Kind", kind), ("Message", message), ("Data", data)])
}

/// The envelope of a value or of an `Error` object.
pub(crate) fn envelope(outcome: Result<Value, Value>) -> Result<Value> {
    let (success, value, error) = match outcome {
        Ok(value) => (true, value, Value::NULL),
        Err(error) => (false, Value::NULL, error),
    };
    Value::record([("IsSuccess", success.into()), ("Value", value), ("Error", error)])
}
