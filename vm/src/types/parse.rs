//! Reads types from the text that contracts and signatures hold.

use foldhash::HashSet;

use super::{Field, Type, TypeId, Types};

/// Levels of brackets in the text of one type.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct BadType {
    /// The byte offset in the text.
    pub at: usize,
    pub message: String,
}

/// Gives the type for a name that is not built in, which comes without any `$`.
pub type NamedTypes<'a> = dyn FnMut(&mut Types, &str) -> Option<TypeId> + 'a;

impl Types {
    /// The names that need no constant.
    pub const NAMES: [&str; 10] = ["any", "null", "bool", "int", "number", "float", "string", "array", "object", "map"];

    /// Reads a type that names no constant.
    pub fn parse(&mut self, text: &str) -> Result<TypeId, BadType> {
        self.parse_with(text, &mut |_, _| None)
    }

    pub fn parse_with(&mut self, text: &str, named: &mut NamedTypes) -> Result<TypeId, BadType> {
        let mut parser = Parser { types: self, named, text, at: 0 };
        let ty = parser.union(0)?;
        if parser.rest().is_empty() { Ok(ty) } else { Err(parser.expected("`|` or the end")) }
    }

    /// The type of a value that has any of these types.
    pub fn union(&mut self, options: impl IntoIterator<Item = TypeId>) -> TypeId {
        let mut flat = Vec::new();
        for option in options {
            match &self[option] {
                Type::Any => return Types::ANY,
                Type::Union(inner) => flat.extend(inner),
                _ => flat.push(option),
            }
        }
        let mut seen = HashSet::default();
        flat.retain(|&option| seen.insert(option));
        if let [only] = flat[..] { only } else { self.intern(Type::Union(flat.into())) }
    }
}

/// Reads the quoted text that `source` starts with, as types and expressions write it, and gives its length too.
///
/// `\n \t \r \\ \' \" \uXXXX` are escapes. Any other backslash stays, so that a regex reads as it looks.
pub fn read_quoted(source: &str) -> Result<(String, usize), &'static str> {
    const UNCLOSED: &str = "has no closing quote";
    let quote = source.chars().next().ok_or(UNCLOSED)?;
    let (mut text, mut rest) = (String::new(), &source[quote.len_utf8()..]);
    loop {
        let (plain, special) = rest.split_at(rest.find([quote, '\\']).ok_or(UNCLOSED)?);
        text.push_str(plain);
        let (c, length) = match special.as_bytes() {
            [b'\\', b'n', ..] => ('\n', 2),
            [b'\\', b't', ..] => ('\t', 2),
            [b'\\', b'r', ..] => ('\r', 2),
            [b'\\', c @ (b'\\' | b'\'' | b'"'), ..] => (char::from(*c), 2),
            [b'\\', ..] if code_unit(special).is_some() => {
                let units = [0, 6].into_iter().map_while(|at| code_unit(&special[at..]));
                let c = char::decode_utf16(units).next().and_then(Result::ok).ok_or("holds half a surrogate pair")?;
                (c, 6 * c.len_utf16())
            }
            [b'\\', ..] => ('\\', 1),
            _ => return Ok((text, source.len() - special.len() + quote.len_utf8())),
        };
        text.push(c);
        rest = &special[length..];
    }
}

fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}

struct Parser<'p, 'n> {
    types: &'p mut Types,
    named: &'p mut NamedTypes<'n>,
    text: &'p str,
    at: usize,
}

impl<'p> Parser<'p, '_> {
    /// The text from the next token on.
    fn rest(&mut self) -> &'p str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: char) -> bool {
        let found = self.rest().starts_with(token);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, token: char) -> Result<(), BadType> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&mut self, what: &str) -> BadType {
        let found = self.rest().chars().next().map_or("the type ends".to_owned(), |c| format!("found `{c}`"));
        BadType { at: self.at, message: format!("Expected {what}, but {found}.") }
    }

    fn word(&mut self, what: &str) -> Result<&'p str, BadType> {
        let word = self.rest().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        self.at += word.len();
        if word.is_empty() { Err(self.expected(what)) } else { Ok(word) }
    }

    fn quoted(&mut self) -> Result<Option<Box<str>>, BadType> {
        if !self.rest().starts_with(['\'', '"']) {
            return Ok(None);
        }
        let at = self.at;
        let (text, length) =
            read_quoted(self.rest()).map_err(|why| BadType { at, message: format!("This text {why}.") })?;
        self.at += length;
        Ok(Some(text.into()))
    }

    fn union(&mut self, depth: usize) -> Result<TypeId, BadType> {
        if depth > MAX_DEPTH {
            return Err(BadType { at: self.at, message: format!("The type nests more than {MAX_DEPTH} levels deep.") });
        }
        let mut options = Vec::new();
        loop {
            options.push(self.single(depth + 1)?);
            if self.eat('?') {
                options.push(self.types.intern(Type::Null));
            }
            if !self.eat('|') {
                return Ok(if let [only] = options[..] { only } else { self.types.union(options) });
            }
        }
    }

    fn single(&mut self, depth: usize) -> Result<TypeId, BadType> {
        let ty = if let Some(text) = self.quoted()? {
            Type::Literal(text)
        } else if self.eat('(') {
            let inner = self.union(depth)?;
            return self.expect(')').map(|()| inner);
        } else if self.eat('[') {
            Type::Tuple(self.list(']', |parser| parser.union(depth))?)
        } else if self.eat('{') {
            let mut keys = HashSet::default();
            Type::Record(self.list('}', |parser| parser.field(depth, &mut keys))?)
        } else {
            let at = self.at;
            self.eat('$');
            match self.word("a type")? {
                "any" => Type::Any,
                "null" => Type::Null,
                "bool" => Type::Bool,
                "int" => Type::Int,
                "number" | "float" => Type::Number,
                "string" => Type::String,
                "object" => Type::Map(Types::ANY),
                "array" => Type::Array(self.argument(depth)?),
                "map" => Type::Map(self.argument(depth)?),
                name => {
                    let unknown = || BadType { at, message: format!("There is no type `{name}`.") };
                    return (self.named)(self.types, name).ok_or_else(unknown);
                }
            }
        };
        Ok(self.types.intern(ty))
    }

    fn argument(&mut self, depth: usize) -> Result<TypeId, BadType> {
        if !self.eat('<') {
            return Ok(Types::ANY);
        }
        let argument = self.union(depth)?;
        self.expect('>').map(|()| argument)
    }

    fn field(&mut self, depth: usize, keys: &mut HashSet<Box<str>>) -> Result<Field, BadType> {
        let at = self.at;
        let key = match self.quoted()? {
            Some(key) => key,
            None => self.word("a key")?.into(),
        };
        if !keys.insert(key.clone()) {
            return Err(BadType { at, message: format!("The key `{key}` is repeated.") });
        }
        let optional = self.eat('?');
        self.expect(':')?;
        Ok(Field { key, optional, ty: self.union(depth)? })
    }

    fn list<T>(
        &mut self,
        closer: char,
        mut item: impl FnMut(&mut Self) -> Result<T, BadType>,
    ) -> Result<Box<[T]>, BadType> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            if !self.eat(',') && !self.rest().starts_with(closer) {
                return Err(self.expected(&format!("`,` or `{closer}`")));
            }
        }
        Ok(items.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_print_as_they_read() {
        for (written, printed) in [
            ("float", "number"),
            ("array< map<any> >", "array<object>"),
            ("int?|(string|int)", "int|null|string"),
            ("int|any", "any"),
            ("[int, \"it's\",]", r"[int, 'it\'s']"),
            ("{id:int,'a b'?:{}}", "{id: int, 'a b'?: {}}"),
        ] {
            let mut types = Types::default();
            let ty = types.parse(written).unwrap();
            assert_eq!(types.display(ty).to_string(), printed);
            assert_eq!(types.parse(printed), Ok(ty));
        }
    }

    #[test]
    fn bad_types_are_located() {
        let deep = "[".repeat(100_000);
        for (text, at) in [("", 0), ("array<int", 9), ("int[]", 3), ("{a: int, a: int}", 9), ("Nope", 0), (&deep, 65)] {
            assert_eq!(Types::default().parse(text).unwrap_err().at, at);
        }
    }

    #[test]
    fn quoted_text_keeps_unknown_escapes() {
        assert_eq!(read_quoted(r"'\d\n\ud83d\ude00\u00e9\u12' rest"), Ok(("\\d\n😀é\\u12".to_owned(), 28)));
        assert_eq!(read_quoted(r"'\ud83d'"), Err("holds half a surrogate pair"));
        assert_eq!(read_quoted(r"'open\'"), Err("has no closing quote"));
    }
}
