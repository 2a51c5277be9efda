//! RFC 6902, on JSON whose key order and digits mean something, and with every change beneath one pointer.

use indexmap::IndexMap;
use llmol_compiler::limits::{MAX_NESTING, MAX_SOURCE_BYTES};
use llmol_vm::Json;
use serde::{Deserialize, Deserializer};

use super::{Reason, Refusal, Result};
use crate::testing::subject::equal;

const MAX_OPERATIONS: usize = 10_000;

#[derive(Clone, Debug, Deserialize)]
pub struct Operation {
    pub op: Verb,
    pub path: String,
    from: Option<String>,
    #[serde(default, deserialize_with = "even_null")]
    pub value: Option<Json>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Add,
    Remove,
    Replace,
    Move,
    Copy,
    Test,
}

pub fn even_null<'de, D: Deserializer<'de>>(from: D) -> std::result::Result<Option<Json>, D::Error> {
    Json::deserialize(from).map(Some)
}

/// A value is taken apart only as far as a pointer leads into it.
enum Tree {
    Whole(Json),
    Array(Vec<Tree>),
    Object(IndexMap<String, Tree>),
}

impl Tree {
    fn json(&self) -> Json {
        match self {
            Tree::Whole(json) => json.clone(),
            Tree::Array(items) => Json::array(items.iter().map(Tree::json)),
            Tree::Object(entries) => Json::object(entries.iter().map(|(key, value)| (key, value.json()))),
        }
    }

    fn open(&mut self) -> &mut Tree {
        if let Tree::Whole(json) = self {
            if let Ok(items) = json.decode::<Vec<Json>>() {
                *self = Tree::Array(items.into_iter().map(Tree::Whole).collect());
            } else if let Ok(entries) = json.decode::<IndexMap<String, Json>>() {
                *self = Tree::Object(entries.into_iter().map(|(key, value)| (key, Tree::Whole(value))).collect());
            }
        }
        self
    }

    fn at(&mut self, path: &[String]) -> Option<&mut Tree> {
        path.iter().try_fold(self, |tree, step| match tree.open() {
            Tree::Array(items) => items.get_mut(index(step)?),
            Tree::Object(entries) => entries.get_mut(step),
            Tree::Whole(_) => None,
        })
    }

    fn add(&mut self, path: &[String], value: Json) -> Option<()> {
        let (last, parent) = path.split_last()?;
        match self.at(parent)?.open() {
            Tree::Array(items) => {
                let at = if last == "-" { items.len() } else { index(last).filter(|&at| at <= items.len())? };
                items.insert(at, Tree::Whole(value));
            }
            Tree::Object(entries) => drop(entries.insert(last.clone(), Tree::Whole(value))),
            Tree::Whole(_) => return None,
        }
        Some(())
    }

    fn remove(&mut self, path: &[String]) -> Option<Tree> {
        let (last, parent) = path.split_last()?;
        match self.at(parent)?.open() {
            Tree::Array(items) => index(last).filter(|&at| at < items.len()).map(|at| items.remove(at)),
            Tree::Object(entries) => entries.shift_remove(last),
            Tree::Whole(_) => None,
        }
    }
}

fn index(step: &str) -> Option<usize> {
    step.parse().ok().filter(|at: &usize| at.to_string() == step)
}

fn steps(pointer: &str) -> Result<Vec<String>> {
    let mut steps = pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~"));
    let is_escaped_well = pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
    if steps.next().is_some_and(|first| first.is_empty()) && is_escaped_well && steps.clone().count() <= MAX_NESTING {
        return Ok(steps.collect());
    }
    Err(Refusal::new(Reason::InvalidPatch, format!("`{pointer:.80}` is not a JSON Pointer, such as /0/body.")))
}

/// What stands at `hole` after the operations.
pub fn apply(statements: impl Iterator<Item = Json>, operations: &[Operation], hole: &str) -> Result<Json> {
    if operations.len() > MAX_OPERATIONS {
        return Err(Refusal::new(Reason::InvalidPatch, format!("A patch has at most {MAX_OPERATIONS} operations.")));
    }
    let (mut program, inside) = (Tree::Array(statements.map(Tree::Whole).collect()), steps(hole)?);
    let frame = |program: &mut Tree| {
        let Tree::Array(siblings) = program.at(&inside[..inside.len() - 1])?.open() else { return None };
        Some(siblings.len())
    };
    let (siblings, mut bytes_read) = (frame(&mut program), 0);
    let outside = |what: String| {
        Refusal::new(Reason::OutsideHole, format!("{what}, but a patch may change only the hole, at {hole}."))
    };
    for (Operation { op, path: pointer, from, value }, number) in operations.iter().zip(1..) {
        let lacks = |member| Refusal::new(Reason::InvalidPatch, format!("Operation {number} has no `{member}`."));
        let failed = |why: String| Refusal::new(Reason::PatchFailed, format!("Operation {number} failed: {why}."));
        let missing = |pointer: &str| failed(format!("there is no place {pointer}"));
        let mut read = |program: &mut Tree, pointer: &str| {
            let value = program.at(&steps(pointer)?).ok_or_else(|| missing(pointer))?.json();
            bytes_read += value.text().len();
            if bytes_read > MAX_SOURCE_BYTES {
                Err(failed("it reads more than a program may hold".into()))
            } else {
                Ok(value)
            }
        };
        let changed = |pointer: &str| match steps(pointer)? {
            // Beside a hole that is an item of an array, these would shift its neighbours into its place.
            path if path == inside && siblings.is_some() && *op != Verb::Replace => {
                Err(outside(format!("Operation {number} moves the items around {pointer}")))
            }
            path if path.starts_with(&inside) => Ok(path),
            _ => Err(outside(format!("Operation {number} changes {pointer}"))),
        };
        let (value, from) =
            (|| value.clone().ok_or_else(|| lacks("value")), || from.as_ref().ok_or_else(|| lacks("from")));
        let done = match op {
            Verb::Test if equal(&read(&mut program, pointer)?, &value()?) => Some(()),
            Verb::Test => return Err(failed(format!("{pointer} has another value"))),
            Verb::Add => program.add(&changed(pointer)?, value()?),
            Verb::Remove => program.remove(&changed(pointer)?).map(drop),
            Verb::Replace => {
                let (path, value) = (changed(pointer)?, value()?);
                program.at(&path).map(|place| *place = Tree::Whole(value))
            }
            Verb::Copy | Verb::Move => {
                let (path, value) = (changed(pointer)?, read(&mut program, from()?)?);
                if *op == Verb::Move {
                    let source = changed(from()?)?;
                    if path.starts_with(&source) && path != source {
                        return Err(failed("a value cannot move into itself".into()));
                    }
                    program.remove(&source);
                }
                program.add(&path, value)
            }
        };
        done.ok_or_else(|| missing(pointer))?;
    }
    program.at(&inside).map(|fill| fill.json()).ok_or_else(|| outside("The patch removes the hole's field".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(operations: &str, hole: &str) -> std::result::Result<String, Reason> {
        let program =
            Json::parse(r#"{"@post":"ok","body":"?h","a/b":{"z":1,"a":123456789012345678901234567890},"xs":["?i",2]}"#);
        let operations: Vec<Operation> = serde_json::from_str(operations).unwrap();
        apply(program.into_iter(), &operations, hole).map(|fill| fill.to_string()).map_err(|refusal| refusal.code)
    }

    #[test]
    fn operations_build_on_each_other_and_keep_order_and_digits() {
        let operations = r#"[{"op":"test","path":"/0/a~1b/z","value":1.0},{"op":"replace","path":"/0/body","value":[1,2]},
            {"op":"copy","from":"/0/a~1b","path":"/0/body/-"},{"op":"add","path":"/0/body/2/m","value":null},
            {"op":"move","from":"/0/body/0","path":"/0/body/2"},{"op":"remove","path":"/0/body/0"}]"#;
        assert_eq!(
            patched(operations, "/0/body").unwrap(),
            r#"[{"z":1,"a":123456789012345678901234567890,"m":null},1]"#
        );
    }

    #[test]
    fn each_misstep_has_its_reason() {
        for (operation, reason) in [
            (r#"{"op":"replace","path":"/0/@post","value":"true"}"#, Reason::OutsideHole),
            (r#"{"op":"add","path":"/0/bodyguard","value":1}"#, Reason::OutsideHole),
            (r#"{"op":"move","from":"/0/@post","path":"/0/body"}"#, Reason::OutsideHole),
            (r#"{"op":"replace","path":"","value":[]}"#, Reason::OutsideHole),
            (r#"{"op":"remove","path":"/0/body"}"#, Reason::OutsideHole),
            (r#"{"op":"test","path":"/0/body","value":[]}"#, Reason::PatchFailed),
            (r#"{"op":"add","path":"/0/body/0","value":1}"#, Reason::PatchFailed),
            (r#"{"op":"copy","from":"/0/xs/01","path":"/0/body"}"#, Reason::PatchFailed),
            (r#"{"op":"replace","path":"/0/body"}"#, Reason::InvalidPatch),
            (r#"{"op":"replace","path":"0/body","value":1}"#, Reason::InvalidPatch),
        ] {
            assert_eq!(patched(&format!("[{operation}]"), "/0/body"), Err(reason), "{operation}");
        }
        assert_eq!(patched(r#"[{"op":"add","path":"/0/xs/0","value":1}]"#, "/0/xs/0"), Err(Reason::OutsideHole));
    }
}
