//! The solver's replies.

use num_bigint::BigInt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sexp {
    Atom(String),
    Text(String),
    List(Vec<Sexp>),
}

/// Deeper replies are refused, so that reading and dropping one may recurse.
const MAX_DEPTH: usize = 2000;

impl Sexp {
    /// Everything in a reply, if it is well formed.
    pub fn parse(reply: &str) -> Option<Vec<Sexp>> {
        let (mut open, mut items) = (Vec::new(), Vec::new());
        let mut rest = reply.trim_start();
        while let Some(first) = rest.chars().next() {
            let mut length = 1;
            match first {
                '(' if open.len() == MAX_DEPTH => return None,
                '(' => open.push(std::mem::take(&mut items)),
                ')' => {
                    let list = std::mem::replace(&mut items, open.pop()?);
                    items.push(Sexp::List(list));
                }
                '"' => {
                    length += rest[1..].find('"')? + 1;
                    while rest[length..].starts_with('"') {
                        length += rest[length + 1..].find('"')? + 2;
                    }
                    items.push(Sexp::Text(unescaped(&rest[1..length - 1].replace("\"\"", "\""))));
                }
                _ => {
                    length = rest.find(|c: char| c.is_whitespace() || c == '(' || c == ')').unwrap_or(rest.len());
                    items.push(Sexp::Atom(rest[..length].to_owned()));
                }
            }
            rest = rest[length..].trim_start();
        }
        open.is_empty().then_some(items)
    }

    pub fn atom(&self) -> Option<&str> {
        if let Sexp::Atom(atom) = self { Some(atom) } else { None }
    }

    pub fn list(&self) -> Option<&[Sexp]> {
        if let Sexp::List(items) = self { Some(items) } else { None }
    }

    /// The name and arguments of an application.
    pub fn call(&self) -> Option<(&str, &[Sexp])> {
        let (name, args) = self.list()?.split_first()?;
        Some((name.atom()?, args))
    }

    pub fn is_true(&self) -> bool {
        self.atom() == Some("true")
    }

    pub fn int(&self) -> Option<BigInt> {
        match self.call() {
            Some(("-", [magnitude])) => Some(-magnitude.int()?),
            _ => self.atom()?.parse().ok(),
        }
    }

    /// A float near a rational.
    pub fn float(&self) -> Option<f64> {
        match self.call() {
            Some(("-", [magnitude])) => Some(-magnitude.float()?),
            Some(("/", [numerator, denominator])) => Some(numerator.float()? / denominator.float()?),
            _ => self.atom()?.parse().ok(),
        }
        .filter(|float| float.is_finite())
    }
}

fn unescaped(text: &str) -> String {
    let mut pieces = text.split("\\u{");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(hex, rest)| Some((u32::from_str_radix(hex, 16).ok()?, rest))) {
            Some((code, rest)) => {
                out.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
                out.push_str(rest);
            }
            None => out.extend(["\\u{", piece]),
        }
    }
    out
}
