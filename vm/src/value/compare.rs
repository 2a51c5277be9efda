//! Equality and order. Both walk with a stack of their own, and pay for each node.

use std::cmp::Ordering;
use std::iter::Zip;
use std::slice;

use foldhash::HashSet;
use num_bigint::BigInt;
use num_traits::FromPrimitive;
use smallvec::SmallVec;

use super::heap::{self, Reservation};
use super::object::Entries;
use super::{Object, Value, View, tag};
use crate::fault::{Kind, Result};
use crate::text::described;

/// Pairs of shared containers that a walk has entered. A walk ends at the first difference, so a pair that it meets
/// again is equal: that keeps values that were doubled many times through sharing cheap to compare.
///
/// A small walk keeps no record. One that proves large starts again with a record, so that its steps depend only on
/// the sharing within the two values, and not on who else holds their parts.
enum Seen {
    Counted(usize),
    Recorded(HashSet<(u64, u64)>, Reservation),
}

enum Visit {
    Enter,
    Skip,
    StartAgain,
}

impl Seen {
    const UNRECORDED: usize = 1024;

    fn recording() -> Seen {
        Seen::Recorded(HashSet::default(), Reservation::default())
    }

    fn visit(&mut self, a: &Value, b: &Value, depth: usize) -> Result<Visit> {
        Ok(match self {
            Seen::Counted(Seen::UNRECORDED) => Visit::StartAgain,
            Seen::Counted(entered) => {
                *entered += 1;
                Visit::Enter
            }
            Seen::Recorded(pairs, paid) => {
                paid.grow_to(pairs.len() * 32 + depth * size_of::<Pairs>())?;
                let is_new = !(a.is_shared() || b.is_shared()) || pairs.insert((a.bits, b.bits));
                if is_new { Visit::Enter } else { Visit::Skip }
            }
        })
    }
}

enum Pairs<'a> {
    Items(Zip<slice::Iter<'a, Value>, slice::Iter<'a, Value>>),
    Keyed(Entries<'a>, Object<'a>),
}

impl Value {
    /// `==`
    #[inline(always)]
    pub fn equals(&self, other: &Value) -> Result<bool> {
        match self.equals_quickly(other) {
            Some(equal) => Ok(equal),
            None if self.is_container() => deep_equal(self, other, Seen::Counted(0)),
            None => Ok(order_scalars(self, other)? == Some(Ordering::Equal)),
        }
    }

    /// `==`, where the words alone decide it.
    #[inline(always)]
    pub fn equals_quickly(&self, other: &Value) -> Option<bool> {
        let has_one_form = |value: &Value| value.head & tag::COUNTED == 0 && value.head != tag::FLOAT;
        if self.is(other) {
            Some(true)
        } else if (has_one_form(self) && other.head != tag::FLOAT) || (has_one_form(other) && self.head != tag::FLOAT) {
            Some(false)
        } else {
            None
        }
    }

    /// The order behind `<`: of two numbers, two strings, or two arrays by their first unequal items.
    #[inline(always)]
    pub fn order(&self, other: &Value) -> Result<Ordering> {
        match self.order_quickly(other) {
            Some(order) => Ok(order),
            None => deep_order(self, other, Seen::Counted(0)),
        }
    }

    #[inline(always)]
    pub fn order_quickly(&self, other: &Value) -> Option<Ordering> {
        if self.head | other.head == tag::INT {
            Some((self.bits as i64).cmp(&(other.bits as i64)))
        } else if let (Some(a), Some(b)) = (self.as_float(), other.as_float()) {
            a.partial_cmp(&b)
        } else {
            (self.tag() == tag::SHORT && other.tag() == tag::SHORT).then(|| self.short_rank().cmp(&other.short_rank()))
        }
    }
}

/// The order of two numbers, by exact value, or of two strings.
fn order_scalars(a: &Value, b: &Value) -> Result<Option<Ordering>> {
    Ok(match (a.view(), b.view()) {
        (View::Int(a), View::Int(b)) => Some(a.cmp(&b)),
        (View::Float(a), View::Float(b)) => a.partial_cmp(&b),
        (View::Str(a), View::Str(b)) => {
            heap::work_on_text(a.len().min(b.len()))?;
            Some(a.cmp(b))
        }
        (View::Big(a), View::Big(b)) => {
            heap::work_on_text(a.bits().min(b.bits()) as usize / 8)?;
            Some(a.cmp(b))
        }
        (View::Big(a), View::Int(_)) => Some(a.sign().cmp(&num_bigint::Sign::NoSign)),
        // The cast is exact or saturates far beyond any i64, and the fraction settles a tie.
        (View::Int(a), View::Float(b)) => i128::from(a)
            .partial_cmp(&(b as i128))
            .zip(0.0.partial_cmp(&b.fract()))
            .map(|(whole, part)| whole.then(part)),
        (View::Big(a), View::Float(b)) => BigInt::from_f64(b).map(|b| a.cmp(&b)),
        (View::Int(_) | View::Float(_), View::Big(_)) | (View::Float(_), View::Int(_)) => {
            order_scalars(b, a)?.map(Ordering::reverse)
        }
        _ => None,
    })
}

fn deep_equal(left_root: &Value, right_root: &Value, mut seen: Seen) -> Result<bool> {
    let (mut a, mut b) = (left_root, right_root);
    let mut open = SmallVec::<Pairs, 8>::new();
    loop {
        let children = match (a.equals_quickly(b), a.view(), b.view()) {
            (Some(true), ..) => None,
            (Some(false), ..) => return Ok(false),
            (_, View::Array(left), View::Array(right)) if left.len() == right.len() => {
                Some(Pairs::Items(left.iter().zip(right)))
            }
            (_, View::Object(left), View::Object(right)) if left.len() == right.len() => {
                Some(match (left.as_record(), right.as_record()) {
                    (Some((one, left)), Some((other, right))) if one == other => Pairs::Items(left.iter().zip(right)),
                    _ => Pairs::Keyed(left.iter(), right),
                })
            }
            _ if order_scalars(a, b)? == Some(Ordering::Equal) => None,
            _ => return Ok(false),
        };
        if let Some(children) = children {
            match seen.visit(a, b, open.len())? {
                Visit::Enter => open.push(children),
                Visit::Skip => {}
                Visit::StartAgain => return deep_equal(left_root, right_root, Seen::recording()),
            }
        }
        (a, b) = loop {
            let next = match open.last_mut() {
                None => return Ok(true),
                Some(Pairs::Items(pairs)) => pairs.next(),
                Some(Pairs::Keyed(left, right)) => match left.next() {
                    Some((key, a)) => match key.as_key().and_then(|key| right.get(key)) {
                        Some(b) => Some((a, b)),
                        None => return Ok(false),
                    },
                    None => None,
                },
            };
            match next {
                Some(pair) => break pair,
                None => drop(open.pop()),
            }
        };
        heap::work(1)?;
    }
}

fn deep_order(left_root: &Value, right_root: &Value, mut seen: Seen) -> Result<Ordering> {
    let unordered = |a, b| {
        let (a, b) = (described(a), described(b));
        Kind::TypeMismatch
            .fault(format_args!("{a} and {b} have no order: compare two numbers, two strings or two arrays"))
    };
    let (Some(left), Some(right)) = (left_root.as_array(), right_root.as_array()) else {
        return order_scalars(left_root, right_root)?.ok_or_else(|| unordered(left_root, right_root));
    };
    let (mut left, mut right) = (left.iter(), right.iter());
    let mut outer = Vec::new();
    loop {
        let order = match (left.next(), right.next()) {
            (None, None) => match outer.pop() {
                Some(rest) => {
                    (left, right) = rest;
                    continue;
                }
                None => return Ok(Ordering::Equal),
            },
            (None, Some(_)) => Ordering::Less,
            (Some(_), None) => Ordering::Greater,
            (Some(a), Some(b)) => {
                heap::work(1)?;
                if let Some(order) = a.order_quickly(b) {
                    order
                } else if let (Some(inner_left), Some(inner_right)) = (a.as_array(), b.as_array()) {
                    match if a.is(b) { Visit::Skip } else { seen.visit(a, b, outer.len())? } {
                        Visit::Enter => {
                            outer.push((left, right));
                            (left, right) = (inner_left.iter(), inner_right.iter());
                        }
                        Visit::Skip => {}
                        Visit::StartAgain => return deep_order(left_root, right_root, Seen::recording()),
                    }
                    continue;
                } else if let Some(order) = order_scalars(a, b)? {
                    order
                } else if a.equals(b)? {
                    continue;
                } else {
                    return Err(unordered(a, b));
                }
            }
        };
        if order.is_ne() {
            return Ok(order);
        }
    }
}
