//! A bound on the work of a validation, found by a walk that applies every subschema that could apply and tests nothing.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value as Document};

use super::super::Args;
use super::documents::Documents;
use crate::Limit;
use crate::fault::{Fault, Result};
use crate::text::preview;
use crate::value::heap;

const MAX_SUBSCHEMAS: usize = 1 << 14;
/// Schemas that apply inside one another. Only a cycle of references gets this far.
const MAX_NESTING: usize = 2048;
/// Visits that any validation may make, and further ones for each node of the value and the schema.
const FREE_VISITS: usize = 1 << 21;
const VISITS_PER_NODE: usize = 256;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

type Keywords = Map<String, Document>;

pub(super) struct Effort {
    pub visits: usize,
    /// How many schemas the library may be inside at once, while it compiles or validates.
    pub depth: usize,
}

struct Walk<'a> {
    args: &'a Args<'a>,
    documents: &'a Documents,
    is_draft_4: bool,
    anchors: HashMap<&'a str, Vec<&'a Document>>,
    references: Vec<&'a str>,
    has_inner_id: bool,
    subschemas: usize,
    effort: Effort,
}

pub(super) fn measure(args: &Args, documents: &Documents) -> Result<Effort> {
    let is_draft_4 = documents.schema["$schema"].as_str().is_some_and(|uri| uri.contains("draft-04"));
    let mut walk = Walk {
        args,
        documents,
        is_draft_4,
        anchors: HashMap::default(),
        references: Vec::new(),
        has_inner_id: false,
        subschemas: 0,
        effort: Effort { visits: 0, depth: 0 },
    };
    let nesting = walk.index(&documents.schema)?;
    if let Some(foreign) = walk.references.iter().find(|target| walk.has_inner_id || !target.starts_with('#')) {
        return Err(args.invalid(format_args!(
            "the reference {foreign:?} is not local: write it like #/$defs/name, and use $id only at the top"
        )));
    }
    walk.apply(&documents.schema, &documents.value, 1)?;
    // Compiling follows references as well, whether or not the value leads there.
    let compiling = walk.subschemas.min(nesting * (walk.references.len() + 1));
    Ok(Effort { depth: walk.effort.depth.max(compiling), ..walk.effort })
}

impl<'a> Walk<'a> {
    /// Notes the anchors and references anywhere in the schema, pays for compiling it, and gives its depth.
    fn index(&mut self, part: &'a Document) -> Result<usize> {
        if let Some(keywords) = part.as_object() {
            heap::work(16)?;
            self.subschemas += 1;
            if self.subschemas > MAX_SUBSCHEMAS {
                return Err(Fault::limit(
                    Limit::Size,
                    format_args!("a schema may hold at most {MAX_SUBSCHEMAS} objects"),
                ));
            }
            let text = |keyword| keywords.get(keyword).and_then(Document::as_str);
            let id = text(if self.is_draft_4 { "id" } else { "$id" });
            self.has_inner_id |= self.subschemas > 1 && id.is_some_and(|id| !id.starts_with('#'));
            self.references.extend(REFERENCES.into_iter().filter_map(text));
            let anchors = [text("$anchor"), text("$dynamicAnchor"), id.and_then(|id| id.strip_prefix('#'))];
            anchors.into_iter().flatten().for_each(|anchor| self.anchors.entry(anchor).or_default().push(part));
        }
        children(part).try_fold(1, |depth, child| Ok(depth.max(1 + self.index(child)?)))
    }

    fn pay(&mut self, visits: usize) -> Result<()> {
        self.effort.visits += visits;
        if self.effort.visits > FREE_VISITS + self.documents.nodes * VISITS_PER_NODE {
            let why = "the schema's alternatives and references multiply without bound on this value";
            return Err(Fault::limit(Limit::Size, why));
        }
        heap::work(visits)
    }

    /// `schema` may also be an array of schemas.
    fn apply(&mut self, schema: &'a Document, value: &Document, depth: usize) -> Result<()> {
        self.pay(1)?;
        self.effort.depth = self.effort.depth.max(depth);
        if depth > MAX_NESTING {
            return Err(self
                .args
                .invalid("a $ref leads back to itself without going into the value: remove the cycle"));
        }
        stacker::maybe_grow(64 << 10, 1 << 20, || match schema {
            Document::Array(schemas) => schemas.iter().try_for_each(|schema| self.apply(schema, value, depth + 1)),
            Document::Object(keywords) => {
                self.refuse_inexact(keywords, value)?;
                // To learn what is left over, the library applies the other keywords once more.
                let repeats =
                    ["unevaluatedItems", "unevaluatedProperties"].iter().any(|key| keywords.contains_key(*key));
                let mut passes = keywords.iter().cycle().take(keywords.len() * (1 + usize::from(repeats)));
                passes.try_for_each(|(keyword, operand)| self.keyword(keywords, keyword, operand, value, depth + 1))
            }
            _ => Ok(()),
        })
    }

    fn keyword(
        &mut self,
        all: &Keywords,
        keyword: &str,
        operand: &'a Document,
        value: &Document,
        depth: usize,
    ) -> Result<()> {
        match (keyword, value) {
            ("allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else", _) => self.apply(operand, value, depth),
            ("dependentSchemas" | "dependencies", _) => {
                children(operand).try_for_each(|one| self.apply(one, value, depth))
            }
            _ if REFERENCES.contains(&keyword) => {
                self.targets(operand)?.into_iter().try_for_each(|target| self.apply(target, value, depth))
            }
            ("items" | "prefixItems", Document::Array(items)) if operand.is_array() => {
                children(operand).zip(items).try_for_each(|(schema, item)| self.apply(schema, item, depth))
            }
            ("items" | "additionalItems" | "unevaluatedItems" | "contains", Document::Array(items)) => {
                items.iter().try_for_each(|item| self.apply(operand, item, depth))
            }
            ("properties", Document::Object(members)) => {
                self.pay(members.len() / 8)?;
                members
                    .iter()
                    .try_for_each(|(key, member)| operand.get(key).map_or(Ok(()), |one| self.apply(one, member, depth)))
            }
            ("patternProperties", Document::Object(members)) => members
                .values()
                .try_for_each(|member| children(operand).try_for_each(|one| self.apply(one, member, depth))),
            ("additionalProperties" | "unevaluatedProperties", Document::Object(members)) => {
                let is_declared = |key: &str| all.get("properties").is_some_and(|declared| declared.get(key).is_some());
                let mut others = members.iter().filter(|(key, _)| !is_declared(key));
                others.try_for_each(|(_, member)| self.apply(operand, member, depth))
            }
            ("propertyNames", Document::Object(members)) => {
                members.keys().try_for_each(|key| self.apply(operand, &key.as_str().into(), depth))
            }
            ("required" | "dependentRequired" | "enum" | "const", _) => self.pay(size(operand) / 16),
            ("uniqueItems", _) => self.pay(size(value) / 4),
            ("pattern" | "minLength" | "maxLength", Document::String(text)) => self.pay(text.len() / 256),
            _ => Ok(()),
        }
    }

    /// Where a local reference may lead. The library reports one that leads nowhere.
    fn targets(&self, reference: &Document) -> Result<Vec<&'a Document>> {
        let fragment = reference.as_str().and_then(|text| text.strip_prefix('#')).unwrap_or("/");
        heap::work_on_text(fragment.len())?;
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        Ok(match self.documents.schema.pointer(&fragment) {
            Some(target) => vec![target],
            None => self.anchors.get(&*fragment).cloned().unwrap_or_default(),
        })
    }

    /// A stand-in has the order of its number, but neither its factors nor the spelling that draft 4 goes by.
    fn refuse_inexact(&self, keywords: &Keywords, value: &Document) -> Result<()> {
        let original = |number| self.documents.original(number);
        let divided = keywords.get("multipleOf").filter(|_| value.is_number());
        if let Some(number) = divided.and_then(|divisor| original(value).or(original(divisor))) {
            let why = format_args!("multipleOf cannot test a number as large as {}: use %", preview(number));
            return Err(self.args.invalid(why));
        }
        match original(value).filter(|_| self.is_draft_4 && keywords.contains_key("type")) {
            Some(number) => {
                Err(self.args.invalid(format_args!("draft 4 cannot type {}: use a later $schema", preview(number))))
            }
            None => Ok(()),
        }
    }
}

fn children(document: &Document) -> impl Iterator<Item = &Document> {
    document.as_array().into_iter().flatten().chain(document.as_object().into_iter().flat_map(Map::values))
}

fn size(document: &Document) -> usize {
    1 + document.as_str().map_or(0, |text| text.len() / 64) + children(document).map(size).sum::<usize>()
}
