//! Types as a program would write them.

use std::fmt::{self, Write};

use super::{Type, TypeId, Types};

impl Types {
    /// The type as text. A type constant shows as its name.
    pub fn display(&self, id: TypeId) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| self.write(id, f))
    }

    fn write(&self, id: TypeId, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self[id] {
            Type::Any => f.write_str("any"),
            Type::Null => f.write_str("null"),
            Type::Bool => f.write_str("bool"),
            Type::Int => f.write_str("int"),
            Type::Number => f.write_str("number"),
            Type::String => f.write_str("string"),
            Type::Literal(text) => write_quoted(text, f),
            Type::Array(Types::ANY) => f.write_str("array"),
            Type::Map(Types::ANY) => f.write_str("object"),
            Type::Array(item) => write!(f, "array<{}>", self.display(*item)),
            Type::Map(value) => write!(f, "map<{}>", self.display(*value)),
            Type::Tuple(items) => write_list(["[", ", ", "]"], items, f, |item, f| self.write(*item, f)),
            Type::Union(options) => write_list(["", "|", ""], options, f, |option, f| self.write(*option, f)),
            Type::Record(fields) => write_list(["{", ", ", "}"], fields, f, |field, f| {
                let plain = !field.key.is_empty() && field.key.chars().all(|c| c.is_alphanumeric() || c == '_');
                if plain { f.write_str(&field.key) } else { write_quoted(&field.key, f) }?;
                f.write_str(if field.optional { "?: " } else { ": " })?;
                self.write(field.ty, f)
            }),
            Type::Named(name, _) => f.write_str(name),
        }
    }
}

fn write_list<T>(
    [open, separator, close]: [&str; 3],
    items: &[T],
    f: &mut fmt::Formatter<'_>,
    write: impl Fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { separator })?;
        write(item, f)?;
    }
    f.write_str(close)
}

fn write_quoted(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_char('\'')?;
    for c in text.chars() {
        match c {
            '\'' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default())?,
            _ => f.write_char(c)?,
        }
    }
    f.write_char('\'')
}
