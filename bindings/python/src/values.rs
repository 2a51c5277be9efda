//! Between Python values and JSON text, with ints of any size exact.

use std::cell::Cell;

use foldhash::HashMap;
use llmol::Json;
use num_bigint::BigInt;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// Python's own `json` stops at about twice this.
const MAX_DEPTH: u32 = 500;

/// Keys that recur, as those of records do, share one string. Objects that are keyed by data fill this up.
const MAX_KEYS_KEPT: usize = 1024;

pub fn from_python(value: &Bound<'_, PyAny>) -> PyResult<Json> {
    let raised = Cell::new(None);
    Json::encode(&Writing { value, depth: 0, raised: &raised })
        .map_err(|why| raised.take().unwrap_or_else(|| bad_value(why)))
}

pub fn serialize<'py>(py: Python<'py>, value: &(impl Serialize + ?Sized)) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, &Json::encode(value).map_err(bad_value)?)
}

fn bad_value(why: impl ToString) -> PyErr {
    PyValueError::new_err(why.to_string())
}

struct Writing<'a, 'py> {
    value: &'a Bound<'py, PyAny>,
    depth: u32,
    /// The exception behind serde's error, which can hold only text.
    raised: &'a Cell<Option<PyErr>>,
}

impl<'py> Writing<'_, 'py> {
    fn raise<E: Error>(&self, exception: impl Into<PyErr>) -> E {
        self.raised.set(Some(exception.into()));
        E::custom("an exception was raised")
    }

    fn inner<'a>(&'a self, value: &'a Bound<'py, PyAny>) -> Writing<'a, 'py> {
        Writing { value, depth: self.depth + 1, raised: self.raised }
    }

    /// The value as a `T`, if it is one. A cast that fails costs more than this test.
    fn as_a<T: pyo3::PyTypeInfo>(&self) -> Option<&Bound<'py, T>> {
        self.value.is_instance_of::<T>().then(|| self.value.cast().ok())?
    }

    fn items<S: Serializer>(&self, items: impl Iterator<Item = Bound<'py, PyAny>>, to: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeSeq;
        let mut array = to.serialize_seq(None)?;
        for item in items {
            array.serialize_element(&self.inner(&item))?;
        }
        array.end()
    }
}

impl Serialize for Writing<'_, '_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let type_name =
            |value: &Bound<'_, PyAny>| value.get_type().name().map(|name| name.to_string()).unwrap_or_default();
        if let Some(text) = self.as_a::<PyString>() {
            to.serialize_str(text.to_str().map_err(|why| self.raise(why))?)
        } else if let Some(truth) = self.as_a::<PyBool>() {
            to.serialize_bool(truth.is_true())
        } else if let Some(int) = self.as_a::<PyInt>() {
            if let Ok(small) = int.extract() {
                return to.serialize_i64(small);
            }
            let big: BigInt = int.extract().map_err(|why: PyErr| self.raise(why))?;
            if big.bits() > llmol::MAX_INT_BITS {
                return Err(S::Error::custom(format_args!("an int may have {} bits at most", llmol::MAX_INT_BITS)));
            }
            RawValue::from_string(big.to_string()).map_err(S::Error::custom)?.serialize(to)
        } else if self.value.is_none() {
            to.serialize_unit()
        } else if self.depth > MAX_DEPTH {
            Err(S::Error::custom(format_args!("the value holds itself, or nests more than {MAX_DEPTH} levels deep")))
        } else if let Some(dict) = self.as_a::<PyDict>() {
            let mut object = to.serialize_map(None)?;
            for (key, value) in dict {
                if !key.is_instance_of::<PyString>() {
                    let why = format!("the keys of a dict must be str, not {}", type_name(&key));
                    return Err(self.raise(PyTypeError::new_err(why)));
                }
                object.serialize_entry(&self.inner(&key), &self.inner(&value))?;
            }
            object.end()
        } else if let Some(list) = self.as_a::<PyList>() {
            self.items(list.iter(), to)
        } else if let Some(float) = self.as_a::<PyFloat>() {
            match float.value() {
                float if float.is_finite() => to.serialize_f64(float),
                float => Err(S::Error::custom(format_args!("{float} is not JSON; pass None in its place"))),
            }
        } else if let Some(tuple) = self.as_a::<PyTuple>() {
            self.items(tuple.iter(), to)
        } else {
            let advice = "pass None, bool, int, float, str, list, tuple or dict";
            Err(self.raise(PyTypeError::new_err(format!("a {} is not JSON; {advice}", type_name(self.value)))))
        }
    }
}

/// The text is known to be JSON, so commas and colons say nothing that the brackets do not. It never recurses, since a
/// program's value may nest to any depth.
pub fn to_python<'py>(py: Python<'py>, json: &Json) -> PyResult<Bound<'py, PyAny>> {
    enum Open<'py> {
        Array(Bound<'py, PyList>),
        /// With the key whose value comes next.
        Object(Bound<'py, PyDict>, Option<Bound<'py, PyAny>>),
    }
    let (text, mut at, mut open) = (json.text(), 0, Vec::new());
    let mut keys = HashMap::<&str, Bound<'py, PyAny>>::default();
    loop {
        let (start, first) = (at, text.as_bytes()[at]);
        at += 1;
        let value = match first {
            b'[' | b'{' => {
                open.push(if first == b'[' {
                    Open::Array(PyList::empty(py))
                } else {
                    Open::Object(PyDict::new(py), None)
                });
                continue;
            }
            b']' | b'}' => match open.pop().expect("brackets match") {
                Open::Array(list) => list.into_any(),
                Open::Object(dict, _) => dict.into_any(),
            },
            b'"' => {
                let is_escaped = skip_string(text.as_bytes(), &mut at);
                let token = &text[start..at];
                match (open.len(), open.last()) {
                    (2.., Some(Open::Object(_, None))) => match keys.get(token) {
                        Some(key) => key.clone(),
                        None if keys.len() == MAX_KEYS_KEPT => string(py, token, is_escaped)?,
                        None => keys.entry(token).or_insert(string(py, token, is_escaped)?).clone(),
                    },
                    _ => string(py, token, is_escaped)?,
                }
            }
            b't' | b'f' | b'n' => {
                at = start + if first == b'f' { "false".len() } else { "true".len() };
                (first != b'n').then_some(first == b't').into_bound_py_any(py)?
            }
            b'-' | b'0'..=b'9' => {
                at += text[at..]
                    .bytes()
                    .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
                    .count();
                number(py, &text[start..at])?
            }
            _ => continue,
        };
        match open.last_mut() {
            None => return Ok(value),
            Some(Open::Array(list)) => list.append(value)?,
            Some(Open::Object(dict, key)) => match key.take() {
                Some(key) => dict.set_item(key, value)?,
                None => *key = Some(value),
            },
        }
    }
}

/// Moves from after the opening quote to after the closing one. Gives whether there is an escape.
fn skip_string(text: &[u8], at: &mut usize) -> bool {
    let mut is_escaped = false;
    loop {
        *at += 1 + memchr::memchr2(b'"', b'\\', &text[*at..]).expect("the string is closed");
        if text[*at - 1] == b'"' {
            return is_escaped;
        }
        (*at, is_escaped) = (*at + 1, true);
    }
}

fn string<'py>(py: Python<'py>, token: &str, is_escaped: bool) -> PyResult<Bound<'py, PyAny>> {
    if is_escaped {
        return serde_json::from_str::<String>(token).map_err(bad_value)?.into_bound_py_any(py);
    }
    Ok(PyString::new(py, &token[1..token.len() - 1]).into_any())
}

fn number<'py>(py: Python<'py>, token: &str) -> PyResult<Bound<'py, PyAny>> {
    match token.parse::<i64>() {
        Ok(int) => int.into_bound_py_any(py),
        Err(_) if token.contains(['.', 'e', 'E']) => token.parse::<f64>().map_err(bad_value)?.into_bound_py_any(py),
        Err(_) => token.parse::<BigInt>().map_err(bad_value)?.into_bound_py_any(py),
    }
}
