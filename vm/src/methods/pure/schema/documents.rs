//! A value and its schema in the library's form.
//!
//! That form rounds an int of more than 64 bits. So if there is one, every number of that size is replaced by a
//! *stand-in*: a whole float that keeps its order and its equality with all the others.

use serde_json::Value as Document;

use super::super::{Args, sort_by_keys};
use crate::Limit;
use crate::fault::{Fault, Result};
use crate::text::preview;
use crate::value::heap::{self, Reservation};
use crate::value::{Array, Children, Value, View};

const MAX_DEPTH: usize = 200;
const MAX_NODES: usize = 1 << 24;

/// A document's node, with its share of a map.
const NODE_BYTES: usize = 128;

/// The size of the first stand-in, and the distance to the next, which a float of that size can just show.
const FIRST_STAND_IN: f64 = 1e20;
const STAND_IN_GAP: f64 = 16384.0;

pub(super) struct Documents {
    pub value: Document,
    pub schema: Document,
    pub nodes: usize,
    /// The numbers that have a stand-in, in ascending order.
    replaced: Value,
    _paid: Reservation,
}

/// What a first walk learns, before anything is copied.
struct Survey {
    nodes: usize,
    text_bytes: usize,
    huge: Array,
}

fn is_huge(value: &Value) -> bool {
    matches!(value.view(), View::Big(_))
        || value.as_float().is_some_and(|float| !(i64::MIN as f64..i64::MAX as f64).contains(&float))
}

impl Survey {
    fn walk(&mut self, value: &Value, depth: usize) -> Result<()> {
        heap::work(1)?;
        self.nodes += 1;
        if depth > MAX_DEPTH || self.nodes > MAX_NODES {
            let why = format_args!("validate takes at most {MAX_NODES} values, nested at most {MAX_DEPTH} deep");
            return Err(Fault::limit(Limit::Size, why));
        }
        self.text_bytes += value.as_str().map_or(0, str::len);
        if is_huge(value) {
            self.huge.push(value.clone())?;
        }
        for (key, child) in Children::of(value).into_iter().flatten() {
            self.text_bytes += key.and_then(Value::as_str).map_or(0, str::len);
            self.walk(child, depth + 1)?;
        }
        Ok(())
    }
}

impl Documents {
    pub fn new(args: &Args) -> Result<Documents> {
        let mut survey = Survey { nodes: 0, text_bytes: 0, huge: Array::with_capacity(0)? };
        survey.walk(args.get(0), 0)?;
        survey.walk(args.get(1), 0)?;
        let Survey { nodes, text_bytes, mut huge } = survey;
        let _paid = Reservation::new(nodes * NODE_BYTES + text_bytes)?;
        heap::work_on_text(text_bytes)?;
        if !huge.iter().any(Value::is_int) {
            huge.truncate(0);
        }
        let replaced = sort_by_keys(Array::copy_of(&huge)?.into(), &huge, false)?;
        let numbers = replaced.as_array().unwrap_or_default();
        let (value, schema) = (convert(args.get(0), numbers)?, convert(args.get(1), numbers)?);
        Ok(Documents { value, schema, nodes, replaced, _paid })
    }

    /// The number that this stands in for.
    pub fn original(&self, number: &Document) -> Option<&Value> {
        let (numbers, float) =
            (self.replaced.as_array()?, number.as_f64().filter(|float| float.abs() >= FIRST_STAND_IN)?);
        let distance = ((float.abs() - FIRST_STAND_IN) / STAND_IN_GAP) as usize;
        numbers.get(if float < 0.0 { numbers.len().checked_sub(distance)? } else { distance })
    }

    /// A message in which the library wrote stand-ins, with the real numbers.
    pub fn restore_numbers(&self, message: &str) -> String {
        const AROUND_NUMBERS: [char; 7] = [' ', ',', ':', '[', ']', '{', '}'];
        let restore = |piece: &str| {
            let word = piece.trim_end_matches(AROUND_NUMBERS);
            let number = word.parse::<f64>().ok().filter(|_| word.ends_with("e+20"));
            match number.and_then(|number| self.original(&number.into())) {
                Some(original) => preview(original) + &piece[word.len()..],
                None => piece.to_owned(),
            }
        };
        message.split_inclusive(AROUND_NUMBERS).map(restore).collect()
    }
}

/// The survey has bounded the recursion.
fn convert(value: &Value, replaced: &[Value]) -> Result<Document> {
    Ok(match value.view() {
        _ if is_huge(value) && !replaced.is_empty() => stand_in(value, replaced)?.into(),
        View::Null | View::Big(_) => Document::Null,
        View::Bool(bool) => bool.into(),
        View::Int(int) => int.into(),
        View::Float(float) => float.into(),
        View::Str(text) => text.into(),
        View::Array(items) => items.iter().map(|item| convert(item, replaced)).collect::<Result<_>>()?,
        View::Object(object) => {
            let entry = |(key, value): (&Value, _)| {
                Ok((key.as_str().unwrap_or_default().to_owned(), convert(value, replaced)?))
            };
            object.iter().map(entry).collect::<Result<_>>()?
        }
    })
}

fn stand_in(number: &Value, replaced: &[Value]) -> Result<f64> {
    let (mut rank, mut end) = (0, replaced.len());
    while rank < end {
        let middle = rank.midpoint(end);
        if replaced[middle].order(number)?.is_lt() { rank = middle + 1 } else { end = middle }
    }
    Ok(match number.order(&0i64.into())?.is_lt() {
        true => -FIRST_STAND_IN - (replaced.len() - rank) as f64 * STAND_IN_GAP,
        false => FIRST_STAND_IN + rank as f64 * STAND_IN_GAP,
    })
}
