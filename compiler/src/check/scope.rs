//! The visible names: one stack of bindings, and for each name the place of its innermost one.
//!
//! Entering a body costs nothing and leaving it costs what it bound, however many names are visible.

use foldhash::HashMap;
use llmol_vm::types::{TypeId, Types};

use crate::tree::{Binding, ConstId, VarId};

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Var(VarId),
    Constant(ConstId),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Bound by `let` or `bind`.
    Let,
    Param,
    Loop,
    Catch,
    Arrow,
}

#[derive(Clone, Copy)]
pub struct Bound {
    pub meaning: Meaning,
    pub role: Role,
    pub mutable: bool,
    pub keeps: Option<TypeId>,
    pub at: u32,
}

/// Why a name is no longer visible.
#[derive(Clone, Copy)]
pub enum Ended {
    Branch,
    TryBody,
    Loop,
    Catch,
    Parallel,
    Def,
    /// It was visible in one expression only.
    Expression,
}

/// Whether a path goes on after a statement or a body.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    GoesOn,
    /// It has a hole or an unreadable statement, which might bind anything or stop.
    Unknown,
    Stops,
}

pub enum Found {
    /// Bound in the current def, or at top level outside any.
    Here {
        bound: Bound,
        outside_branch: bool,
    },
    /// Bound at top level, and seen from a def.
    TopLevel(Bound),
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Entry {
    symbol: u32,
    hides: Option<u32>,
    pub bound: Bound,
}

#[derive(Default)]
struct Symbol {
    innermost: Option<u32>,
    /// What an earlier arm of an enclosing statement bound the name to. Later arms bind the same var.
    sibling: Option<VarId>,
    /// How its last binding ended, and where that was made.
    ended: Option<(Ended, u32)>,
}

#[derive(Default)]
pub struct Scope {
    names: HashMap<Box<str>, u32>,
    symbols: Vec<Symbol>,
    stack: Vec<Entry>,
    /// Where the current def's entries start.
    pub def_floor: usize,
    /// Where the entries of the current branch of a `parallel` start.
    pub branch_floor: usize,
}

/// The names that all arms of an `if`, `match` or `try` have bound so far.
pub struct Arms {
    mark: usize,
    common: Vec<Entry>,
    exit: Exit,
    earlier_siblings: Vec<(u32, Option<VarId>)>,
}

impl Scope {
    fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.names.get(name).map(|&symbol| &self.symbols[symbol as usize])
    }

    pub fn find(&self, name: &str) -> Found {
        match self.symbol(name).and_then(|symbol| symbol.innermost).map(|index| index as usize) {
            Some(index) if index < self.def_floor => Found::TopLevel(self.stack[index].bound),
            Some(index) => Found::Here { bound: self.stack[index].bound, outside_branch: index < self.branch_floor },
            None => Found::Nothing,
        }
    }

    pub fn sibling(&self, name: &str) -> Option<VarId> {
        self.symbol(name)?.sibling
    }

    pub fn ended(&self, name: &str) -> Option<(Ended, u32)> {
        self.symbol(name)?.ended
    }

    /// Every binding, visible or not, the latest first.
    pub fn latest(&self) -> impl Iterator<Item = Meaning> {
        self.stack.iter().rev().map(|entry| entry.bound.meaning)
    }

    /// The names that are bound now, constants aside.
    pub fn variables(&self) -> impl Iterator<Item = Binding> {
        self.stack.iter().filter_map(|Entry { bound, .. }| match bound.meaning {
            Meaning::Var(var) => Some(Binding { var, keeps: bound.keeps }),
            Meaning::Constant(_) => None,
        })
    }

    /// What can be read here, the earliest first, and whether it can be assigned.
    pub fn visible(&self) -> impl Iterator<Item = (Meaning, bool)> {
        self.stack.iter().enumerate().filter_map(|(index, Entry { symbol, bound, .. })| {
            let is_hidden = self.symbols[*symbol as usize].innermost != Some(index as u32);
            let is_in_reach = index >= self.def_floor || matches!(bound.meaning, Meaning::Constant(_));
            (is_in_reach && !is_hidden).then_some((bound.meaning, bound.mutable && index >= self.branch_floor))
        })
    }

    pub fn bind(&mut self, name: &str, bound: Bound) {
        let symbol = self.names.get(name).copied().unwrap_or_else(|| {
            self.names.insert(name.into(), self.symbols.len() as u32);
            self.symbols.push(Symbol::default());
            self.symbols.len() as u32 - 1
        });
        self.restore(Entry { symbol, hides: None, bound });
    }

    /// Makes an entry visible again. Gives the binding that it hides, if that is in the same def.
    pub fn restore(&mut self, entry: Entry) -> Option<Bound> {
        let hides = self.symbols[entry.symbol as usize].innermost.replace(self.stack.len() as u32);
        self.stack.push(Entry { hides, ..entry });
        hides.filter(|&index| index as usize >= self.def_floor).map(|index| self.stack[index as usize].bound)
    }

    pub fn mark(&self) -> usize {
        self.stack.len()
    }

    pub fn since(&self, mark: usize) -> &[Entry] {
        &self.stack[mark..]
    }

    /// Ends the names that were bound since `mark`.
    pub fn end(&mut self, mark: usize, why: Ended) {
        for Entry { symbol, hides, bound } in self.stack.drain(mark..).rev() {
            let symbol = &mut self.symbols[symbol as usize];
            symbol.innermost = hides;
            symbol.ended = Some((if bound.role == Role::Catch { Ended::Catch } else { why }, bound.at));
        }
    }

    pub fn start_arms(&self) -> Arms {
        Arms { mark: self.mark(), common: Vec::new(), exit: Exit::Stops, earlier_siblings: Vec::new() }
    }

    pub fn end_arm(&mut self, arms: &mut Arms, exit: Exit, why: Ended, types: &mut Types) {
        if exit < arms.exit {
            arms.exit = exit;
            arms.common = self.since(arms.mark).iter().filter(|entry| entry.bound.role == Role::Let).copied().collect();
            for entry in &arms.common {
                if let Meaning::Var(var) = entry.bound.meaning {
                    let earlier = self.symbols[entry.symbol as usize].sibling.replace(var);
                    arms.earlier_siblings.push((entry.symbol, earlier));
                }
            }
        } else if exit == Exit::GoesOn {
            arms.common.retain_mut(|Entry { symbol, bound, .. }| {
                let again = self.symbols[*symbol as usize].innermost.map(|index| self.stack[index as usize].bound);
                let Some(again) = again.filter(|again| again.meaning == bound.meaning) else { return false };
                bound.mutable &= again.mutable;
                bound.keeps = bound.keeps.zip(again.keeps).map(|(a, b)| types.union([a, b]));
                true
            });
        }
        self.end(arms.mark, why);
    }

    pub fn end_arms(&mut self, arms: Arms) -> Exit {
        for (symbol, sibling) in arms.earlier_siblings.into_iter().rev() {
            self.symbols[symbol as usize].sibling = sibling;
        }
        for entry in arms.common {
            self.restore(entry);
        }
        arms.exit
    }
}
