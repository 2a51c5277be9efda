//! Engines and programs.

use std::ffi::c_char;
use std::slice;

use llmol::{Config, Json, Report, Source};

use crate::boundary::{Error, c_text, free, given, guard, optional_text, place, text};
use crate::{Method, Status};

/// What programs may use, and their limits. Threads may share it.
pub struct Engine(llmol::Engine);

/// A checked and compiled program. Threads may share it, and it may outlive its engine.
pub struct Program(pub(crate) llmol::Program);

/// `config` is the TOML text of a `--config` file: grants, secrets, approvals and limits. With NULL, programs reach only
/// `methods`, under tight limits. `module_root` is the folder beneath which they may `use` modules, or NULL for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_engine_new(
    config: *const c_char,
    module_root: *const c_char,
    methods: *const Method,
    method_count: usize,
    out: *mut *mut Engine,
) -> Status {
    // SAFETY: the rules of the header.
    guard(|| unsafe {
        let (out, mut builder) = (place(out)?, llmol::Engine::builder());
        if method_count > 0 {
            given(methods.as_ref(), "methods")?;
            for method in slice::from_raw_parts(methods, method_count) {
                builder = builder.method(method.declare()?)?;
            }
        }
        if let Some(config) = optional_text(config, "config")? {
            builder = builder.standard_providers(&Config::parse(config)?)?;
        }
        if let Some(folder) = optional_text(module_root, "module_root")? {
            builder = builder.module_root(folder);
        }
        *out = Box::into_raw(Box::new(Engine(builder.build())));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn llmol_engine_free(engine: Option<Box<Engine>>) {
    free(engine);
}

fn rejection(report: &Report) -> Error {
    Error(if report.lacks_grants() { Status::LlmolDenied } else { Status::LlmolInvalid }, report.to_string())
}

/// Makes every static check, and runs nothing. With `LLMOL_OK` and with `LLMOL_INVALID`, `out` is a JSON array of
/// diagnostics. `name` is what they call the source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_validate(
    engine: Option<&Engine>,
    name: *const c_char,
    source: *const c_char,
    out: *mut *mut c_char,
) -> Status {
    guard(|| {
        // SAFETY: the rules of the header.
        let (out, source) = unsafe { (place(out)?, Source::new(text(name, "name")?, text(source, "source")?)) };
        let report = given(engine, "engine")?.0.validate(source);
        *out = c_text(Json::encode(report.diagnostics())?.text()).into_raw();
        if report.is_valid() { Ok(()) } else { Err(rejection(&report)) }
    })
}

/// Validates, checks the grants and compiles. Gives `LLMOL_INVALID` or `LLMOL_DENIED` if the program cannot run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llmol_load(
    engine: Option<&Engine>,
    name: *const c_char,
    source: *const c_char,
    out: *mut *mut Program,
) -> Status {
    guard(|| {
        // SAFETY: the rules of the header.
        let (out, source) = unsafe { (place(out)?, Source::new(text(name, "name")?, text(source, "source")?)) };
        let program = given(engine, "engine")?.0.load(source).map_err(|report| rejection(&report))?;
        *out = Box::into_raw(Box::new(Program(program)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn llmol_program_free(program: Option<Box<Program>>) {
    free(program);
}
