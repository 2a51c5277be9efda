//! From an id in the tree to what it stands for.

use std::ops::{Index, IndexMut};

use llmol_vm::methods::Signature;

use crate::tree::{Callee, Checked, ConstId, Constant, Def, DefId, Var, VarId};

macro_rules! tables {
    ($($table:ident[$id:ty]: $item:ty;)*) => {$(
        impl Index<$id> for Checked {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Checked {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.0 as usize]
            }
        }
    )*};
}

tables! {
    defs[DefId]: Def;
    constants[ConstId]: Constant;
    vars[VarId]: Var;
}

impl Checked {
    pub fn def_ids(&self) -> impl Iterator<Item = DefId> + use<> {
        (0..self.defs.len() as u32).map(DefId)
    }

    pub fn def_named(&self, name: &str) -> Option<DefId> {
        self.def_ids().find(|&id| *self[id].name == *name)
    }

    /// A def has none.
    pub fn signature(&self, method: Callee) -> Option<&Signature> {
        match method {
            Callee::Def(_) => None,
            Callee::Builtin(builtin) => Some(builtin.signature()),
            Callee::Foreign(id) => Some(&self.foreign[id.0 as usize]),
        }
    }

    /// As a `target` in the program's own file would spell it.
    pub fn target_name(&self, method: Callee) -> String {
        match method {
            Callee::Def(id) if self[id].name.contains('.') => self[id].name.to_string(),
            Callee::Def(id) => format!("local.{}", self[id].name),
            Callee::Builtin(builtin) => builtin.name().to_owned(),
            Callee::Foreign(id) => self.foreign[id.0 as usize].name.clone(),
        }
    }
}

impl Callee {
    pub fn as_def(self) -> Option<DefId> {
        if let Callee::Def(id) = self { Some(id) } else { None }
    }
}
