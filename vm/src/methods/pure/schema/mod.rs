//! JSON Schema. The library recurses, cannot be metered and knows no big ints, so it is handed only what [`documents`]
//! has made exact and [`effort`] has bounded and paid for.

mod documents;
mod effort;

use std::cell::RefCell;
use std::rc::Rc;

use jsonschema::{PatternOptions, ValidationError, Validator};

use super::{Args, array_of, methods, sort_by_keys};
use crate::fault::Result;
use crate::text::preview;
use crate::value::heap::{self, Reservation};
use crate::value::{Array, Value};
use documents::Documents;

methods! {
    "core.validate(value: any, schema: object|bool) -> array<{path: string, keyword: string, message: string}>"
        "The violations of a JSON Schema, [] if none; path is like /items/0." [InvalidArgument] => validate;
}

/// The stack that the library may need to start, and for each schema that it is inside.
const BASE_STACK: usize = 1 << 20;
const STACK_PER_SCHEMA: usize = 32 << 10;

/// Memory for a violation, of which each visit of a schema may give a few.
const BYTES_PER_VISIT: usize = 256;

/// Validators are kept for the next call, unless dropping one might need a large stack.
const MAX_KEPT: usize = 4;
const MAX_KEPT_DEPTH: usize = 16;

fn validate(args: &mut Args) -> Result<Value> {
    if args.get(1).as_bool().is_none() {
        args.object(1)?;
    }
    let documents = Documents::new(args)?;
    let effort = effort::measure(args, &documents)?;
    let stack = BASE_STACK + effort.depth * STACK_PER_SCHEMA;
    stacker::maybe_grow(stack, stack, || {
        let validator = validator_of(args, &documents, effort.depth)?;
        if validator.is_valid(&documents.value) {
            return array_of(0, []);
        }
        let _paid = Reservation::new(effort.visits.saturating_mul(BYTES_PER_VISIT))?;
        report(validator.iter_errors(&documents.value), args.get(0), &documents)
    })
}

fn validator_of(args: &Args, documents: &Documents, depth: usize) -> Result<Rc<Validator>> {
    thread_local! {
        /// The newest comes first. What a call pays does not depend on it.
        static RECENT: RefCell<Vec<(String, Rc<Validator>)>> = const { RefCell::new(Vec::new()) };
    }
    let text = documents.schema.to_string();
    RECENT.with_borrow_mut(|recent| {
        if let Some((_, validator)) = recent.iter().find(|(schema, _)| *schema == text) {
            return Ok(validator.clone());
        }
        let options =
            jsonschema::options().should_validate_formats(false).with_pattern_options(PatternOptions::regex());
        let validator = Rc::new(options.build(&documents.schema).map_err(|error| {
            let (path, why) = (error.instance_path(), describe(&error, args.get(1), documents));
            args.invalid(format_args!("the schema is invalid at \"{path}\": {why}"))
        })?);
        if depth <= MAX_KEPT_DEPTH {
            recent.truncate(MAX_KEPT - 1);
            recent.insert(0, (text, validator.clone()));
        }
        Ok(validator)
    })
}

/// The violations, ordered by place and then by keyword rather than as the library came upon them.
fn report<'a>(
    errors: impl Iterator<Item = ValidationError<'a>>,
    value: &Value,
    documents: &Documents,
) -> Result<Value> {
    let (mut violations, mut keys) = (Array::with_capacity(0)?, Array::with_capacity(0)?);
    for error in errors {
        heap::work(4)?;
        let pointer = error.instance_path().as_str();
        let place = Array::collect(steps(pointer).map(|step| {
            // Shorter first, which puts 2 before 10.
            let length = if step.bytes().all(|byte| byte.is_ascii_digit()) { step.len() } else { usize::MAX >> 1 };
            super::pair(&length.into(), &Value::text(&step)?)
        }))?;
        let (keyword, message) =
            (Value::text(error.kind().keyword())?, Value::text(&describe(&error, value, documents))?);
        keys.push(Array::copy_of(&[place.into(), keyword.clone(), message.clone()])?.into())?;
        violations.push(Value::record([
            ("path", Value::text(pointer)?),
            ("keyword", keyword),
            ("message", message),
        ])?)?;
    }
    sort_by_keys(violations.into(), &keys, false)
}

/// The keys and indexes of a JSON Pointer.
fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

/// The library's message, with only the start of the part of `root` that it is about.
fn describe(error: &ValidationError, root: &Value, documents: &Documents) -> String {
    let part = steps(error.instance_path().as_str()).try_fold(root, |part, step| match part.as_array() {
        Some(items) => items.get(step.parse::<usize>().ok()?),
        None => part.field(&step),
    });
    documents.restore_numbers(&error.masked_with(preview(part.unwrap_or(root))).to_string())
}
