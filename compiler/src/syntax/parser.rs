//! The expression parser: precedence climbing, straight over the text.

use foldhash::HashSet;
use llmol_vm::types::read_quoted;

use super::expression::{COMPARISON, Form, OPERATORS, Parameter, Step, Syntax};
use super::{Problem, excerpt, leading_name, number};
use crate::Code;
use crate::habits;
use crate::limits::{MAX_EXPRESSION_HEIGHT, MAX_EXPRESSION_NESTING};
use crate::tree::{BinaryOp, Literal};

pub type Parsed<T> = Result<T, Box<Problem>>;

/// Reads all of `text` as an expression, ignoring a `${…}` around the whole of it.
pub fn parse(text: &str) -> Parsed<Syntax<'_>> {
    whole(text, Parser::expression)
}

/// As [`parse`], for the `fn` of a `call` line, which may be an arrow.
pub fn parse_function(text: &str) -> Parsed<Syntax<'_>> {
    whole(text, Parser::arrow_or_expression)
}

fn whole<'t>(text: &'t str, read: fn(&mut Parser<'t>) -> Parsed<Syntax<'t>>) -> Parsed<Syntax<'t>> {
    let mut parser = Parser { text, at: 0, depth: 0 };
    if parser.eat("${") {
        let syntax = read(&mut parser)?;
        parser.expect("}", "`}`")?;
        if parser.rest().trim().is_empty() {
            return Ok(syntax);
        }
        parser.at = 0;
    }
    let syntax = read(&mut parser)?;
    if parser.peek().is_some() { Err(parser.unexpected("an operator or the end")) } else { Ok(syntax) }
}

/// Reads the expression that starts at `start`, just after a `${`, and gives the offset after its `}`.
pub fn parse_embedded(text: &str, start: usize) -> Parsed<(Syntax<'_>, usize)> {
    let mut parser = Parser { text, at: start, depth: 0 };
    let syntax = parser.expression()?;
    parser.expect("}", "`}`")?;
    Ok((syntax, parser.at))
}

struct Parser<'t> {
    text: &'t str,
    at: usize,
    depth: usize,
}

fn invalid(at: usize, message: impl Into<String>, fix: impl Into<String>) -> Box<Problem> {
    Box::new(Problem::new(at as u32, Code::InvalidExpression, message, fix))
}

#[cold]
fn too_deep(at: usize, limit: usize) -> Box<Problem> {
    let message = format!("The expression is more than {limit} levels deep.");
    let fix = "Bind parts of it with `let`; `sum([…])` adds any number of terms.";
    Box::new(Problem::new(at as u32, Code::ProgramTooLarge, message, fix))
}

fn leaf(at: usize, form: Form<'_>) -> Syntax<'_> {
    Syntax { at: at as u32, height: 1, form }
}

fn branch(at: usize, form: Form<'_>) -> Parsed<Syntax<'_>> {
    let height = form.children().map(|child| child.height).max().unwrap_or(0) + 1;
    if height as usize > MAX_EXPRESSION_HEIGHT {
        return Err(too_deep(at, MAX_EXPRESSION_HEIGHT));
    }
    Ok(Syntax { at: at as u32, height, form })
}

impl<'t> Parser<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    /// Moves to the next token and gives its first byte.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while bytes.get(self.at).is_some_and(u8::is_ascii_whitespace) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    #[inline]
    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token.bytes().next() && (token.len() == 1 || self.rest().starts_with(token));
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn expect(&mut self, token: &str, expected: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// The name that starts exactly here.
    fn word(&mut self) -> Option<&'t str> {
        let word = leading_name(self.rest());
        self.at += word.len();
        (!word.is_empty()).then_some(word)
    }

    #[cold]
    fn unexpected(&mut self, expected: &str) -> Box<Problem> {
        self.peek();
        let (before, rest) = self.text.split_at(self.at);
        let word = leading_name(rest);
        let found = match rest.chars().next() {
            None => "the expression ends".to_owned(),
            Some(c) if word.is_empty() => format!("found `{c}`"),
            Some(_) => format!("found `{}`", excerpt(word)),
        };
        let fix = habits::in_expression(before, rest).map_or_else(|| format!("Write {expected} here."), str::to_owned);
        invalid(self.at, format!("Expected {expected}, but {found}."), fix)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed<Syntax<'t>>) -> Parsed<Syntax<'t>> {
        if self.depth == MAX_EXPRESSION_NESTING {
            return Err(too_deep(self.at, MAX_EXPRESSION_NESTING));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn expression(&mut self) -> Parsed<Syntax<'t>> {
        self.nested(|parser| {
            let first = parser.unary()?;
            if matches!(parser.peek(), None | Some(b',' | b')' | b']' | b'}')) {
                Ok(first)
            } else {
                parser.operations(first)
            }
        })
    }

    fn operations(&mut self, first: Syntax<'t>) -> Parsed<Syntax<'t>> {
        let left = match self.operator() {
            Some((_, BinaryOp::Coalesce, _)) => self.coalesce(first)?,
            _ => self.binary(first, 1)?,
        };
        if self.operator().is_some() {
            let message = "An operand of `??` that has a binary operator needs parentheses.";
            return Err(invalid(self.at, message, "Write `(a ?? 0) + 1` or `a ?? (0 + 1)`, whichever you mean."));
        }
        if self.peek() == Some(b'?') { self.choice(left) } else { Ok(left) }
    }

    fn choice(&mut self, condition: Syntax<'t>) -> Parsed<Syntax<'t>> {
        let at = self.at;
        self.at += 1;
        let then = self.expression()?;
        self.expect(":", "the `:` of `c ? a : b`")?;
        let otherwise = self.expression()?;
        branch(at, Form::Choose(Box::new([condition, then, otherwise])))
    }

    fn operator(&mut self) -> Option<(&'static str, BinaryOp, u8)> {
        let first = self.peek().filter(|byte| !matches!(byte, b',' | b')' | b']' | b'}'))?;
        let second = self.text.as_bytes().get(self.at + 1);
        let is_next = |spelling: &[u8]| spelling[0] == first && (spelling.len() == 1 || spelling.get(1) == second);
        OPERATORS.iter().find(|(spelling, ..)| is_next(spelling.as_bytes())).copied()
    }

    fn coalesce(&mut self, left: Syntax<'t>) -> Parsed<Syntax<'t>> {
        if !self.eat("??") {
            return Ok(left);
        }
        let at = self.at - 2;
        let right = self.nested(|parser| parser.unary().and_then(|operand| parser.coalesce(operand)))?;
        branch(at, Form::Binary(BinaryOp::Coalesce, Box::new([left, right])))
    }

    /// Extends `left` with the operators that bind at least as tightly as `loosest`.
    fn binary(&mut self, mut left: Syntax<'t>, loosest: u8) -> Parsed<Syntax<'t>> {
        let mut compared = false;
        while let Some((spelling, op, level)) = self.operator().filter(|&(.., level)| level >= loosest) {
            let at = self.at;
            if level == COMPARISON && std::mem::replace(&mut compared, true) {
                return Err(invalid(at, "Comparisons do not chain.", "Write `a < b && b < c`."));
            }
            self.at += spelling.len();
            let operand = self.unary()?;
            let right = self.binary(operand, level + 1)?;
            left = branch(at, Form::Binary(op, Box::new([left, right])))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Syntax<'t>> {
        self.peek();
        let at = self.at;
        let form = match self.rest().as_bytes() {
            [b'!', ..] => Form::Not,
            [b'-', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_digit) => Form::Negate,
            _ => {
                let atom = self.atom();
                return if matches!(self.peek(), Some(b'.' | b'?' | b'[')) { self.chain(at, atom?) } else { atom };
            }
        };
        self.at += 1;
        branch(at, form(Box::new(self.nested(Self::unary)?)))
    }

    fn chain(&mut self, at: usize, base: Syntax<'t>) -> Parsed<Syntax<'t>> {
        let mut steps = Vec::new();
        loop {
            let optional = self.eat("?.");
            let key = if self.eat("[") {
                let key = self.expression()?;
                self.expect("]", "`]`")?;
                key
            } else if optional || self.eat(".") {
                self.key()?
            } else if steps.is_empty() {
                return Ok(base);
            } else {
                return branch(at, Form::Chain(Box::new(base), steps));
            };
            steps.push(Step { key, optional });
        }
    }

    /// The name after a dot.
    fn key(&mut self) -> Parsed<Syntax<'t>> {
        self.peek();
        let at = self.at;
        let key = self.word().ok_or_else(|| self.unexpected("a key"))?;
        if self.peek() == Some(b'(') {
            let message = format!("Values have no methods, so `.{}(…)` cannot be called.", excerpt(key));
            return Err(invalid(at, message, habits::method_of_value("x", key)));
        }
        Ok(leaf(at, Form::Literal(Literal::Text(key.into()))))
    }

    fn atom(&mut self) -> Parsed<Syntax<'t>> {
        let at = self.at;
        match self.peek() {
            Some(b'0'..=b'9' | b'-') => self.number(),
            Some(b'\'' | b'"') => self.quoted(),
            Some(b'(') => {
                self.at += 1;
                let inner = self.expression()?;
                self.expect(")", "`)`").map(|()| inner)
            }
            Some(b'[') => branch(
                at,
                Form::Array(self.list("]", |parser, items| parser.expression().map(|item| items.push(item)))?),
            ),
            Some(b'{') => self.object(),
            _ => self.named(),
        }
    }

    fn number(&mut self) -> Parsed<Syntax<'t>> {
        let at = self.at;
        self.at += number::extent(self.rest().as_bytes());
        Ok(leaf(at, Form::Literal(number::parse(&self.text[at..self.at], at as u32, Code::InvalidExpression)?)))
    }

    fn quoted(&mut self) -> Parsed<Syntax<'t>> {
        let at = self.at;
        let fix = "End it with the quote that it starts with; inside it, write that quote after a backslash.";
        let (text, length) = read_quoted(self.rest()).map_err(|why| invalid(at, format!("This text {why}."), fix))?;
        self.at += length;
        Ok(leaf(at, Form::Literal(Literal::Text(text.into()))))
    }

    /// Reads from an opening bracket to `closer`.
    fn list(
        &mut self,
        closer: &str,
        member: fn(&mut Self, &mut Vec<Syntax<'t>>) -> Parsed<()>,
    ) -> Parsed<Vec<Syntax<'t>>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat(closer) {
            member(self, &mut items)?;
            if !self.eat(",") && !self.rest().starts_with(closer) {
                return Err(self.unexpected(&format!("`,` or `{closer}`")));
            }
        }
        Ok(items)
    }

    fn object(&mut self) -> Parsed<Syntax<'t>> {
        let at = self.at;
        let members = self.list("}", |parser, members| {
            members.push(parser.object_key()?);
            parser.expect(":", "`:` and the key's value")?;
            parser.expression().map(|value| members.push(value))
        })?;
        let mut seen = HashSet::default();
        for key in members.iter().step_by(2) {
            if let Form::Literal(Literal::Text(text)) = &key.form
                && !seen.insert(text)
            {
                let message = format!("The key `{}` is repeated.", excerpt(text));
                return Err(invalid(key.at as usize, message, "Keep one of the two."));
            }
        }
        branch(at, Form::Object(members))
    }

    fn object_key(&mut self) -> Parsed<Syntax<'t>> {
        let at = self.at;
        if self.eat("[") {
            let key = self.expression()?;
            return self.expect("]", "`]`").map(|()| key);
        }
        if matches!(self.peek(), Some(b'\'' | b'"')) {
            return self.quoted();
        }
        let key = self.word().ok_or_else(|| self.unexpected("a key (`name`, `'text'` or `[expression]`)"))?;
        Ok(leaf(at, Form::Literal(Literal::Text(key.into()))))
    }

    /// A name, a keyword, a hole or a call.
    fn named(&mut self) -> Parsed<Syntax<'t>> {
        let at = self.at;
        let is_hole = self.eat("?");
        self.at += usize::from(!is_hole && self.rest().starts_with('$'));
        let start = self.at;
        let Some(name) = self.word() else {
            self.at = at;
            return Err(self.unexpected("a value"));
        };
        let after_name = self.at;
        let form = match name {
            _ if is_hole => Form::Hole(name),
            "null" => Form::Literal(Literal::Null),
            "true" | "false" => Form::Literal(Literal::Bool(name == "true")),
            _ => {
                let whole = !self.rest().starts_with('.') || (self.eat(".") && self.word().is_some());
                let method = &self.text[start..self.at];
                if whole && self.peek() == Some(b'(') {
                    return branch(at, Form::Call(method, self.list(")", Self::argument)?));
                }
                self.at = after_name;
                Form::Name(name)
            }
        };
        Ok(leaf(at, form))
    }

    fn argument(&mut self, arguments: &mut Vec<Syntax<'t>>) -> Parsed<()> {
        self.arrow_or_expression().map(|argument| arguments.push(argument))
    }

    fn arrow_or_expression(&mut self) -> Parsed<Syntax<'t>> {
        let at = self.at;
        let parameters = if self.eat("(") { self.parameters(")", 0) } else { self.parameter().map(|one| vec![one]) };
        match parameters {
            Some(parameters) if self.eat("=>") => branch(at, Form::Arrow(parameters, Box::new(self.expression()?))),
            _ => {
                self.at = at;
                self.expression()
            }
        }
    }

    /// An arrow's parameters up to `closer`, if that is what comes next.
    fn parameters(&mut self, closer: &str, depth: usize) -> Option<Vec<Parameter<'t>>> {
        let mut parameters = Vec::new();
        while !self.eat(closer) {
            parameters.push(match depth < MAX_EXPRESSION_NESTING && self.eat("[") {
                true => Parameter::Unpack(self.parameters("]", depth + 1)?),
                false => self.parameter()?,
            });
            if !self.eat(",") && !self.rest().starts_with(closer) {
                return None;
            }
        }
        Some(parameters)
    }

    fn parameter(&mut self) -> Option<Parameter<'t>> {
        self.eat("$");
        let at = self.at as u32;
        self.word().filter(|name| !matches!(*name, "true" | "false" | "null")).map(|name| Parameter::Name(at, name))
    }
}
