//! Arguments for a def, from its types.
//!
//! Bugs sit where values meet: at a literal of the program, at the edge of a machine word, where two arguments are
//! equal or an index equals a length. So most scalars are drawn from such places, and few from a plain range.

use std::cmp::Ordering;

use fastrand::Rng;
use llmol_compiler::tree::{Checked, Expr, Literal, StmtKind};
use llmol_vm::types::{Field, Type, TypeId, Types};
use num_bigint::BigInt;

use super::datum::{Datum, MAX_DEPTH};
use super::subject::{Subject, for_each_expr, for_each_statement};

/// The nodes of one set of arguments. Once they are spent, every choice is the smallest.
const NODES: u32 = 400;
/// A type whose smallest value has more nodes is treated as having none.
const LARGEST_MINIMUM: u32 = 10_000;

const WORD_EDGES: [u32; 9] = [7, 8, 16, 31, 32, 53, 63, 64, 100];
const FLOATS: [f64; 12] = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 0.1, 1.5, 2.0, 1e-9, 1e16, -1e16];
const TEXTS: [&str; 12] = ["", "a", "b", "ab", " ", "0", "-1", "A", "é", "e\u{301}", "😀", "a\n"];
const LETTERS: [char; 20] =
    ['a', 'b', 'c', 'Z', '0', '9', ' ', ',', '.', '-', '/', '"', '\\', '\n', '\0', 'ß', 'İ', '中', '\u{ffff}', '😀'];

pub(crate) struct Generator<'a> {
    subject: &'a Subject,
    types: &'a Types,
    /// For each type, the nodes of its smallest value.
    minimum: Vec<u32>,
    /// The literals that the def can reach.
    written: Known,
    /// The ints of its `@pre`, which are the likely ends of ranges.
    bounds: Vec<BigInt>,
    /// The scalars, keys and lengths of the arguments being made.
    made: Known,
    pub rng: Rng,
    /// Makes no large ints, for a def whose time grows with them.
    pub modest: bool,
    style: Style,
    nodes_left: u32,
}

#[derive(Default)]
struct Known {
    ints: Vec<BigInt>,
    floats: Vec<f64>,
    texts: Vec<String>,
}

/// Habits that last for a whole set of arguments, since a `@pre` tends to ask the same of all its parts.
#[derive(Clone, Copy, Default)]
struct Style {
    size: u32,
    natural: bool,
    small: bool,
    sorted: bool,
}

impl<'a> Generator<'a> {
    pub fn new(subject: &'a Subject, seed: u64) -> Generator<'a> {
        let types = &subject.slice.types;
        Generator {
            subject,
            types,
            minimum: minimum_sizes(types),
            written: literals(&subject.slice),
            bounds: bounds(subject),
            made: Known::default(),
            rng: Rng::with_seed(seed),
            modest: false,
            style: Style::default(),
            nodes_left: 0,
        }
    }

    /// An object of named arguments. Containers and plain ints grow with `size`.
    pub fn arguments(&mut self, size: u32) -> Datum {
        self.made = Known::default();
        self.nodes_left = NODES;
        self.style = Style { size, natural: self.rng.bool(), small: self.one_in(3), sorted: self.one_in(3) };
        let params = &self.subject.def().params;
        // Any argument may be the one that takes after another.
        let mut order = Vec::from_iter(0..params.len());
        self.rng.shuffle(&mut order);
        let mut args = vec![None; params.len()];
        for at in order {
            if params[at].default.is_none() || !self.one_in(4) {
                let name = self.subject.slice.vars[params[at].var.0 as usize].name.to_string();
                args[at] = Some((name, self.value(params[at].ty.unwrap_or(Types::ANY), 0)));
            }
        }
        Datum::Object(args.into_iter().flatten().collect())
    }

    /// Changes one place of arguments that passed `@pre`, in the hope that they still do.
    pub fn vary(&mut self, args: &mut Datum) {
        let mut place = args;
        for depth in 0.. {
            let count = place.parts_mut().len();
            if count == 0 || (depth > 0 && matches!(place, Datum::Array(_)) && self.one_in(3)) {
                break;
            }
            place = place.parts_mut().swap_remove(self.rng.usize(..count));
        }
        match place {
            Datum::Bool(bool) => *bool = !*bool,
            Datum::Int(int) if self.rng.bool() => *int += self.rng.i32(-2..=2),
            Datum::Int(int) => *int = self.int(),
            Datum::Float(float) => *float = self.float(),
            Datum::Text(text) if self.rng.bool() => *text = self.text(),
            Datum::Text(text) => {
                let mut letters = Vec::from_iter(text.chars());
                let at = self.rng.usize(..=letters.len());
                letters.splice(at..letters.len().min(at + self.rng.usize(..2)), [self.pick(&LETTERS)]);
                *text = letters.into_iter().collect();
            }
            // Such as bytes, spread over the whole of their range.
            Datum::Array(items) if matches!(items[..], [Datum::Int(_), ..]) && self.rng.bool() => {
                let bounds = if self.bounds.is_empty() { &self.written.ints } else { &self.bounds };
                let bound = self.rng.choice(bounds).cloned().unwrap_or_default();
                items.fill_with(|| Datum::Int(&bound * self.rng.u16(..1024) / 1024));
            }
            Datum::Array(items) if !items.is_empty() => match (self.rng.usize(..items.len()), self.rng.bool()) {
                (at, true) => items.insert(at, items[at].clone()),
                (at, false) => drop(items.remove(at)),
            },
            _ => {}
        }
    }

    /// The plainest values of a type: one for each member of a union, and a few for a scalar.
    pub fn plainest(&self, ty: TypeId) -> Vec<Datum> {
        match &self.types[self.types.resolve(ty)] {
            Type::Any => [Datum::Null, Datum::int(0), Datum::int(1), Datum::Bool(true), Datum::Bool(false)]
                .into_iter()
                .chain([Datum::Text(String::new()), Datum::Array(Vec::new()), Datum::Object(Vec::new())])
                .collect(),
            Type::Bool => vec![Datum::Bool(false), Datum::Bool(true)],
            Type::Int | Type::Number => [0, 1, -1].map(Datum::int).into(),
            Type::Union(members) => members.iter().map(|&member| self.smallest(member, 0)).collect(),
            _ => vec![self.smallest(ty, 0)],
        }
    }

    fn smallest(&self, ty: TypeId, depth: u32) -> Datum {
        if depth == MAX_DEPTH || self.minimum[ty.0 as usize] > LARGEST_MINIMUM {
            return Datum::Null;
        }
        let inner = |ty| self.smallest(ty, depth + 1);
        match &self.types[self.types.resolve(ty)] {
            Type::Any | Type::Null | Type::Named(..) => Datum::Null,
            Type::Bool => Datum::Bool(false),
            Type::Int | Type::Number => Datum::int(0),
            Type::String => Datum::Text(String::new()),
            Type::Literal(text) => Datum::Text(text.to_string()),
            Type::Array(_) => Datum::Array(Vec::new()),
            Type::Map(_) => Datum::Object(Vec::new()),
            Type::Tuple(members) => Datum::Array(members.iter().copied().map(inner).collect()),
            Type::Record(fields) => {
                let required = fields.iter().filter(|field| !field.optional);
                Datum::Object(required.map(|field| (field.key.to_string(), inner(field.ty))).collect())
            }
            Type::Union(members) => {
                members.iter().copied().min_by_key(|member| self.minimum[member.0 as usize]).map_or(Datum::Null, inner)
            }
        }
    }

    fn value(&mut self, ty: TypeId, depth: u32) -> Datum {
        if self.nodes_left == 0 || depth > MAX_DEPTH / 4 {
            return self.smallest(ty, depth);
        }
        self.nodes_left -= 1;
        match &self.types[self.types.resolve(ty)] {
            Type::Any => match self.rng.u8(..if depth < 3 { 10 } else { 8 }) {
                0 => Datum::Null,
                1 => Datum::Bool(self.rng.bool()),
                2..5 => Datum::Int(self.int()),
                5 => Datum::Float(self.float()),
                6..8 => Datum::Text(self.text()),
                8 => self.array(Types::ANY, depth),
                _ => self.map(Types::ANY, depth),
            },
            Type::Bool => Datum::Bool(self.rng.bool()),
            Type::Number if self.rng.bool() => Datum::Float(self.float()),
            Type::Int | Type::Number => Datum::Int(self.int()),
            Type::String => Datum::Text(self.text()),
            Type::Array(item) => self.array(*item, depth),
            Type::Map(item) => self.map(*item, depth),
            Type::Tuple(members) => Datum::Array(members.iter().map(|&member| self.value(member, depth + 1)).collect()),
            Type::Record(fields) => self.record(fields, depth),
            Type::Union(members) => {
                let member = self.pick(members);
                self.value(member, depth + 1)
            }
            Type::Null | Type::Literal(_) | Type::Named(..) => self.smallest(ty, depth),
        }
    }

    fn length(&mut self, depth: u32) -> u32 {
        let known = if self.rng.bool() { &self.made.ints } else { &self.written.ints };
        let known = self.rng.choice(known).and_then(|int| u32::try_from(int).ok()).filter(|&length| length <= 64);
        let length = match known {
            Some(length) if depth < 2 && self.one_in(3) => length + self.rng.u32(..4) / 3,
            _ => self.rng.u32(..=self.style.size / (depth + 2) + 1),
        };
        self.made.ints.push(length.into());
        length.min(self.nodes_left)
    }

    fn array(&mut self, item: TypeId, depth: u32) -> Datum {
        let mut items = Vec::from_iter((0..self.length(depth)).map(|_| self.value(item, depth + 1)));
        if self.style.sorted {
            items.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        }
        Datum::Array(items)
    }

    fn map(&mut self, item: TypeId, depth: u32) -> Datum {
        let mut entries = Vec::new();
        (0..self.length(depth)).for_each(|_| self.add_entry(&mut entries, &[], item, depth));
        Datum::Object(entries)
    }

    fn record(&mut self, fields: &[Field], depth: u32) -> Datum {
        let mut entries = Vec::new();
        for field in fields {
            match if field.optional { self.rng.u8(..4) } else { u8::MAX } {
                0 => {}
                1 => entries.push((field.key.to_string(), Datum::Null)),
                _ => entries.push((field.key.to_string(), self.value(field.ty, depth + 1))),
            }
        }
        // A record type lets further keys pass.
        if self.one_in(6) {
            self.add_entry(&mut entries, fields, Types::ANY, depth + 2);
        }
        Datum::Object(entries)
    }

    fn add_entry(&mut self, entries: &mut Vec<(String, Datum)>, reserved: &[Field], ty: TypeId, depth: u32) {
        let key = self.text();
        if entries.iter().all(|(other, _)| *other != key) && reserved.iter().all(|field| *field.key != key) {
            entries.push((key, self.value(ty, depth + 1)));
        }
    }

    fn int(&mut self) -> BigInt {
        let (size, nudge) = (i64::from(self.style.size), self.pick(&[0, 0, 1, -1]));
        let drawn = match self.rng.u8(..if self.style.small { 10 } else { 16 }) {
            0..2 => Some(self.rng.i8(-1..=2).into()),
            2..5 => self.rng.choice(&self.made.ints).map(|int| int + nudge),
            5 => self.rng.choice(&self.made.ints).zip(self.rng.choice(&self.made.ints)).map(|(a, b)| a + b + nudge),
            6 | 10..12 => self.rng.choice(&self.written.ints).map(|int| int + nudge),
            12 => self.rng.choice(&self.written.ints).map(|int| int * self.rng.i32(-1000..=1000) / 1000),
            13 => Some(self.rng.i32(-1000..=1000).into()),
            14.. => Some((BigInt::from(self.pick(&[1, -1])) << self.pick(&WORD_EDGES)) + nudge),
            _ => None,
        };
        let drawn = drawn.filter(|int: &BigInt| !self.modest || int.bits() <= 4);
        let mut int = drawn.unwrap_or_else(|| self.rng.i64(-size..=size).into());
        if self.style.natural {
            int = int.magnitude().clone().into();
        }
        self.made.ints.push(int.clone());
        int
    }

    /// Never near the largest float, where nearly all arithmetic overflows.
    fn float(&mut self) -> f64 {
        let drawn = match self.rng.u8(..6) {
            0..2 => Some(self.pick(&FLOATS)),
            2 => self.rng.choice(&self.written.floats).copied(),
            3 => i64::try_from(self.int()).ok().map(|int| int as f64 + self.pick(&[0.0, 0.0, 0.5, -0.5])),
            _ => None,
        };
        let float = drawn.unwrap_or_else(|| (self.rng.f64() * 2.0 - 1.0) * f64::from(self.style.size + 1));
        if self.style.natural { float.abs() } else { float }
    }

    fn text(&mut self) -> String {
        let drawn = match self.rng.u8(..10) {
            0..2 => Some(self.pick(&TEXTS).to_owned()),
            2..5 => self.rng.choice(&self.made.texts).cloned(),
            5 => self.rng.choice(&self.written.texts).cloned(),
            6 => self.rng.choice(&self.written.texts).cloned().map(|part| self.letters() + &part + &self.letters()),
            7 => self.rng.choice(&self.made.texts).cloned().map(|start| start + &self.letters()),
            _ => None,
        };
        let text = drawn.unwrap_or_else(|| self.letters());
        self.made.texts.push(text.clone());
        text
    }

    fn letters(&mut self) -> String {
        let (length, alphabet) = (self.length(1), self.rng.u8(..4));
        String::from_iter((0..length).map(|_| match alphabet {
            0 => self.rng.digit(10),
            1 => self.rng.lowercase(),
            _ => self.pick(&LETTERS),
        }))
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }
}

fn bounds(subject: &Subject) -> Vec<BigInt> {
    let mut bounds = Vec::new();
    for pre in &subject.def().pre {
        pre.expr.visit(&mut |expr| {
            if let Expr::Literal(Literal::Int(int)) = expr
                && *int != 0
            {
                bounds.push((*int).into());
            }
        });
    }
    bounds
}

fn literals(slice: &Checked) -> Known {
    let mut known = Known::default();
    for_each_expr(slice, |expr| match expr {
        Expr::Literal(Literal::Int(int)) => known.ints.push((*int).into()),
        Expr::Literal(Literal::Big(int)) => known.ints.push((**int).clone()),
        Expr::Literal(Literal::Float(float)) => known.floats.push(*float),
        Expr::Literal(Literal::Text(text)) => known.texts.push(text.to_string()),
        _ => {}
    });
    for_each_statement(slice, |statement| {
        if let StmtKind::Match { cases, .. } = &statement.kind {
            known.ints.extend(cases.iter().filter_map(|(case, _)| case.parse().ok()));
            known.texts.extend(cases.iter().map(|(case, _)| case.to_string()));
        }
    });
    known.ints.sort_unstable();
    known.ints.dedup();
    known.texts.sort_unstable();
    known.texts.dedup();
    known
}

/// A least fixed point, which stays at the maximum for a type such as `{next: Self}` that has no finite value.
fn minimum_sizes(types: &Types) -> Vec<u32> {
    let mut sizes = vec![u32::MAX; types.iter().len()];
    for _ in 0..MAX_DEPTH {
        let mut settled = true;
        for (id, ty) in types.iter().enumerate() {
            let of = |ty: &TypeId| sizes[ty.0 as usize];
            let size = match ty {
                Type::Named(_, meaning) => of(meaning),
                Type::Union(members) => members.iter().map(of).min().unwrap_or(u32::MAX),
                Type::Tuple(members) => members.iter().map(of).fold(1, u32::saturating_add),
                Type::Record(fields) => fields
                    .iter()
                    .filter(|field| !field.optional)
                    .map(|field| of(&field.ty))
                    .fold(1, u32::saturating_add),
                _ => 1,
            };
            settled &= std::mem::replace(&mut sizes[id], size) == size;
        }
        if settled {
            break;
        }
    }
    sizes
}
