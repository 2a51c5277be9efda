//! `@type`, `@shape` and the constants that hold types.

use foldhash::{HashMap, HashSet};
use llmol_vm::types::{BadType, Field, Type, TypeId, Types};

use super::Checker;
use super::bindings::spelled_name;
use crate::Code;
use crate::suggest::nearest;
use crate::syntax::document::{Document, Item, Kind, Node, NodeId};
use crate::syntax::expression::{Form, Syntax};
use crate::syntax::grammar::{Fields, Key, Op};
use crate::tree::Literal;

/// Type constants that name each other with no container between them, and the alternatives that they add up to.
/// Checking one value against a type takes at most this depth and this many steps.
const MAX_ALIAS_DEPTH: usize = 64;
const MAX_ALTERNATIVES: usize = 100_000;

const SUMMARY: &str = "Types are any, null, bool, int, number, string, array<T>, map<T>, [A, B], {id: int, note?: string}, \
                       'literal', A|B, T? and constants that hold a type.";

/// The top-level `let`s that could be types. One becomes a type when a type first names it.
#[derive(Default)]
pub struct TypeConstants {
    /// How many items of the document have been looked at.
    indexed: usize,
    order: Vec<NodeId>,
    by_name: HashMap<Box<str>, (NodeId, Option<TypeId>)>,
    /// Named, but not read yet. A queue keeps a long chain of constants off the native stack.
    pending: Vec<(TypeId, NodeId)>,
    /// The depth and the alternatives of each type that has been measured.
    measured: HashMap<TypeId, (usize, usize)>,
}

impl TypeConstants {
    fn named(&mut self, name: &str, document: &Document, types: &mut Types) -> Option<TypeId> {
        for item in &document.items[std::mem::replace(&mut self.indexed, document.items.len())..] {
            if let Item::Statement(id) = item
                && let statement = document.node(*id)
                && Op::of(statement) == Some(Op::Let)
                && !statement.field(Key::Mut).is_some_and(Node::is_true)
                && let Some((name, value)) = statement.field(Key::Name).zip(statement.field(Key::Value))
                && let (Some(text), Kind::String | Kind::Array | Kind::Object) = (spelled_name(name), value.kind())
            {
                self.order.push(name.id());
                self.by_name.entry(text.into()).or_insert((value.id(), None));
            }
        }
        let (value, declared) = self.by_name.get_mut(name)?;
        Some(*declared.get_or_insert_with(|| {
            let id = types.declare(name);
            self.pending.push((id, *value));
            id
        }))
    }

    /// Follows names and unions as far as containers. None if that never ends or goes past the limits.
    fn measure(&mut self, id: TypeId, types: &Types, room: usize) -> Option<(usize, usize)> {
        let inner = match &types[id] {
            Type::Named(_, meaning) => std::slice::from_ref(meaning),
            Type::Union(options) => options,
            _ => return Some((0, 1)),
        };
        if let Some(&known) = self.measured.get(&id) {
            return (known.0 <= room).then_some(known);
        }
        let (mut depth, mut alternatives) = (0, 0);
        for &inner in inner {
            let measure = self.measure(inner, types, room.checked_sub(1)?)?;
            (depth, alternatives) = (depth.max(measure.0 + 1), alternatives + measure.1);
        }
        (alternatives <= MAX_ALTERNATIVES).then(|| *self.measured.entry(id).or_insert((depth, alternatives)))
    }
}

impl<'d> Checker<'d, '_> {
    /// The `@type` or `@shape` of a statement or a param.
    pub(super) fn declared_type(&mut self, fields: &Fields<'d>) -> Option<TypeId> {
        let (ty, shape) = (fields.get(Key::Type), fields.get(Key::Shape));
        if let Some((_, shape)) = ty.zip(shape) {
            let message = "`@type` and `@shape` are two ways to write one type.";
            self.report(shape.at(), Code::InvalidField, message, "Keep one of them.");
        }
        shape.or(ty).map(|node| self.shape(node))
    }

    /// A type, in a string or in JSON.
    pub(super) fn shape(&mut self, node: Node<'d>) -> TypeId {
        let ty = self.read_shape(node);
        self.read_named_constants();
        ty
    }

    pub(super) fn shape_in_expression(&mut self, syntax: &Syntax, string: Node<'d>) -> TypeId {
        let ty = match &syntax.form {
            Form::Name(text) => self.read_type(text, string, syntax.at),
            Form::Literal(Literal::Text(text)) => self.read_type(text, string, syntax.at),
            _ => {
                let fix = "Write a type in quotes, or the name of a constant that holds one.";
                self.report_in(string, syntax.at, Code::BadArguments, "A shape must be known at load.", fix);
                Types::ANY
            }
        };
        self.read_named_constants();
        ty
    }

    fn read_named_constants(&mut self) {
        let mut read = Vec::new();
        while let Some((id, value)) = self.unit.type_constants.pending.pop() {
            let meaning = self.read_shape(self.document.node(value));
            self.program.checked.types.define(id, meaning);
            read.push((id, value));
        }
        for (id, value) in read {
            let types = &mut self.program.checked.types;
            if self.unit.type_constants.measure(id, types, MAX_ALIAS_DEPTH).is_none() {
                types.define(id, Types::ANY);
                let message = format!(
                    "The type `{}` leads through other names without end, or through too many.",
                    types.display(id)
                );
                let fix = "A type may name itself only inside an array, a map or a record.";
                self.report(self.document.node(value).at(), Code::InvalidType, message, fix);
            }
        }
    }

    fn read_shape(&mut self, node: Node<'d>) -> TypeId {
        let ty = match node.kind() {
            Kind::String => return self.read_type(node.text(), node, 0),
            Kind::Array => match node.items().map(|item| self.read_shape(item)).collect::<Box<[_]>>() {
                items if items.len() > 1 => Type::Tuple(items),
                items => Type::Array(items.first().copied().unwrap_or(Types::ANY)),
            },
            Kind::Object => Type::Record(self.read_record(node).into()),
            _ => {
                let message = format!("A type is a string, an array or an object, not {}.", node.described());
                self.report(
                    node.at(),
                    Code::InvalidType,
                    message,
                    r#"Write a type in quotes, such as "int" or "null"."#,
                );
                Type::Any
            }
        };
        self.program.checked.types.intern(ty)
    }

    fn read_record(&mut self, node: Node<'d>) -> Vec<Field> {
        let (mut fields, mut seen) = (Vec::new(), HashSet::default());
        for (written, value) in node.entries() {
            let (key, optional) = written.text().strip_suffix('?').map_or((written.text(), false), |key| (key, true));
            if seen.contains(&(key, !optional)) {
                let message = format!("The key `{key}` is both required and optional.");
                self.report(written.at(), Code::InvalidType, message, "Keep one of the two.");
            }
            seen.insert((key, optional));
            fields.push(Field { key: key.into(), ty: self.read_shape(value), optional });
        }
        fields
    }

    /// Reads `text`, which is at about byte `inner` of `string`.
    fn read_type(&mut self, text: &str, string: Node<'d>, inner: u32) -> TypeId {
        let (unit, document) = (&mut *self.unit, self.document);
        let mut unknown = None;
        let text = text.strip_prefix("${").and_then(|text| text.strip_suffix('}')).unwrap_or(text);
        let parsed = self.program.checked.types.parse_with(text, &mut |types, name| {
            let excused = || (unit.incomplete || unit.doubtful.contains(name)).then_some(Types::ANY);
            let ty = unit.type_constants.named(name, document, types).or_else(excused);
            unknown = ty.is_none().then(|| name.to_owned());
            ty
        });
        parsed.unwrap_or_else(|BadType { at, message }| {
            let fix = match unknown {
                Some(name) => self.instead_of_type(&name),
                None if text[at..].starts_with('[') => {
                    "Write `array<T>` for an array, and `map<T>` for an object of T.".to_owned()
                }
                None => SUMMARY.to_owned(),
            };
            self.report_in(string, inner + at as u32, Code::InvalidType, message, fix);
            Types::ANY
        })
    }

    fn instead_of_type(&self, name: &str) -> String {
        let usual = match &*name.to_lowercase() {
            "str" | "text" => Some("string"),
            "integer" | "long" => Some("int"),
            "double" => Some("number"),
            "boolean" => Some("bool"),
            "list" => Some("array"),
            "dict" | "record" => Some("object"),
            "none" | "void" | "undefined" => Some("null"),
            _ => None,
        };
        let constants = self.unit.type_constants.order.iter().map(|&name| self.document.node(name).text());
        if self.is_visible(name) && usual.is_none() {
            return format!(
                "A type must be known at load. Only a top-level constant that holds a literal type can stand for one, and `{name}` is not that."
            );
        }
        match usual.or_else(|| nearest(name, Types::NAMES.into_iter().chain(constants))) {
            Some(meant) => format!("Write `{meant}`."),
            None => SUMMARY.to_owned(),
        }
    }
}
