//! The types of contracts and signatures.

mod display;
mod from_schema;
mod implies;
mod parse;
mod schema;

use foldhash::HashMap;
use serde::Serialize;

pub use parse::{BadType, NamedTypes, read_quoted};
pub use schema::Parameter;

/// A type, by its place in a [`Types`] table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct TypeId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Type {
    Any,
    Null,
    Bool,
    Int,
    /// An int or a float.
    Number,
    String,
    Literal(Box<str>),
    /// `array` is `array<any>`.
    Array(TypeId),
    /// `object` is `map<any>`.
    Map(TypeId),
    Tuple(Box<[TypeId]>),
    /// Further keys pass.
    Record(Box<[Field]>),
    Union(Box<[TypeId]>),
    /// A type constant. Every cycle in the table runs through one of these and through a container.
    Named(Box<str>, TypeId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Field {
    pub key: Box<str>,
    pub ty: TypeId,
    /// May be missing or null.
    pub optional: bool,
}

/// The types of one program. Types that are written alike share an id.
#[derive(Clone, Debug, Serialize)]
pub struct Types {
    all: Vec<Type>,
    #[serde(skip)]
    ids: HashMap<Type, TypeId>,
}

impl Types {
    pub const ANY: TypeId = TypeId(0);

    pub fn intern(&mut self, ty: Type) -> TypeId {
        if ty == Type::Any {
            return Types::ANY;
        }
        *self.ids.entry(ty).or_insert_with_key(|ty| {
            self.all.push(ty.clone());
            TypeId(self.all.len() as u32 - 1)
        })
    }

    /// Adds a named type that means `any` until [`Types::define`] says otherwise, so that it can refer to itself.
    pub fn declare(&mut self, name: &str) -> TypeId {
        self.all.push(Type::Named(name.into(), Types::ANY));
        TypeId(self.all.len() as u32 - 1)
    }

    pub fn define(&mut self, declared: TypeId, meaning: TypeId) {
        if let Type::Named(_, target) = &mut self.all[declared.0 as usize] {
            *target = meaning;
        }
    }

    /// The type behind any names.
    pub fn resolve(&self, mut id: TypeId) -> TypeId {
        while let Type::Named(_, target) = self[id] {
            id = target;
        }
        id
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.all.iter()
    }
}

impl Default for Types {
    fn default() -> Types {
        Types { all: vec![Type::Any], ids: HashMap::default() }
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.all[id.0 as usize]
    }
}
