//! The pieces of native code that a run has, and the compiler that makes them.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;

use super::exit::Exit;
use super::kind::Kind;
use super::profile::Profile;
use super::runtime::Context;
use super::translate::{Sources, translate};
use crate::code::{Code, Reg};
use crate::machine::Machine;

/// A run that has made this much machine code goes on in the interpreter.
const MAX_CODE_BYTES: usize = 64 << 20;

/// A def gets this many versions that differ only in which arguments they borrow.
const MAX_VERSIONS: usize = 3;

/// How a native caller passes one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    pub kind: Kind,
    /// The caller keeps the value alive, and the callee gets no reference of its own.
    pub is_lent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Root {
    /// The interpreter enters it at the start of a pass. It reads these registers from the frame.
    Loop { span: Range<usize>, inputs: Vec<Reg> },
    /// The interpreter enters it at the start of the function, and it calls a `Function`.
    Doorway { function: usize },
    /// Only native code calls it.
    Function { function: usize, params: Vec<Param> },
}

impl Root {
    pub fn span(&self, code: &Code) -> Range<usize> {
        match self {
            Root::Loop { span, .. } => span.clone(),
            Root::Doorway { function } | Root::Function { function, .. } => code.extent(*function),
        }
    }

    /// The registers that the interpreter hands over.
    pub fn inputs(&self, code: &Code) -> Vec<Reg> {
        match self {
            Root::Loop { inputs, .. } => inputs.clone(),
            Root::Doorway { function } | Root::Function { function, .. } => {
                (0..code.functions[*function].params as usize).map(Reg::new).collect()
            }
        }
    }
}

/// What machine code refers to, and so must outlive.
#[derive(Default)]
pub struct Tables {
    pub exits: Box<[Exit]>,
    pub spilled: Box<[Cell<u64>]>,
}

pub struct Unit {
    pub root: Root,
    /// Null until it is compiled. Callers read it each time, so they follow when the unit is compiled again.
    pub address: Box<Cell<*const u8>>,
    tables: Tables,
    /// The instructions that it was made from, inlined ones included.
    pub sites: Vec<usize>,
    pub generation: u32,
    pub misses: u32,
}

#[derive(Default)]
pub struct Units(pub Vec<Unit>);

impl Units {
    pub fn add(&mut self, root: Root) -> usize {
        let address = Box::new(Cell::new(ptr::null()));
        self.0.push(Unit { root, address, tables: Tables::default(), sites: Vec::new(), generation: 0, misses: 0 });
        self.0.len() - 1
    }

    /// A version of the function for these arguments. It may own an argument that could have been lent.
    pub fn version(&mut self, wanted: usize, mut offered: Vec<Param>) -> (usize, Vec<Param>) {
        let versions = |offered: &[Param]| {
            let same_kinds = |params: &[Param]| params.iter().zip(offered).all(|(a, b)| a.kind == b.kind);
            Vec::from_iter(self.0.iter().enumerate().filter_map(|(id, unit)| match &unit.root {
                Root::Function { function, params } if *function == wanted && same_kinds(params) => Some((id, params)),
                _ => None,
            }))
        };
        let known = versions(&offered);
        let compiled = known.iter().filter(|&&(id, _)| !self.0[id].address.get().is_null()).count();
        if compiled >= MAX_VERSIONS && known.iter().all(|(_, params)| **params != offered) {
            offered.iter_mut().for_each(|param| param.is_lent = false);
        }
        let found = known.iter().find(|(_, params)| **params == offered).map(|&(id, _)| id);
        (found.unwrap_or_else(|| self.add(Root::Function { function: wanted, params: offered.clone() })), offered)
    }
}

/// Machine code cannot be had: the system refuses executable memory, or the run has made too much.
pub struct Unavailable;

pub struct Compiler {
    /// `None` only while it is being dropped.
    module: Option<JITModule>,
    workspace: cranelift_codegen::Context,
    code_bytes: usize,
    /// The most native stack that one call takes.
    pub frame_bytes: usize,
}

impl Compiler {
    pub fn new() -> Result<Compiler, Unavailable> {
        let mut flags = settings::builder();
        let verify = if cfg!(debug_assertions) { "true" } else { "false" };
        let wanted = [
            ("opt_level", "speed"),
            ("enable_verifier", verify),
            // The translator knows more about which loads are redundant.
            ("enable_alias_analysis", "false"),
            ("unwind_info", "false"),
            ("preserve_frame_pointers", "true"),
            ("log2_min_function_alignment", "5"),
        ];
        wanted.into_iter().for_each(|(name, value)| flags.set(name, value).expect("Cranelift has this setting"));
        let isa = cranelift_native::builder().map_err(|_| Unavailable)?;
        let isa = isa.finish(settings::Flags::new(flags)).map_err(|_| Unavailable)?;
        // Without SSE 4.1 rounding is a call by name, and the JIT panics if the process has no such symbol.
        if !isa.has_round() {
            return Err(Unavailable);
        }
        let module = JITModule::new(JITBuilder::with_isa(isa, cranelift_module::default_libcall_names()));
        let workspace = module.make_context();
        Ok(Compiler { module: Some(module), workspace, code_bytes: 0, frame_bytes: 64 })
    }

    /// Compiles a unit, and whatever it calls that has no code yet, and counts them. No native code may be running.
    pub fn compile(
        &mut self,
        first: usize,
        units: &mut Units,
        profile: &mut Profile,
        machine: &mut Machine,
        context: *mut Context,
        fails_guards: bool,
    ) -> Result<usize, Unavailable> {
        let module = self.module.as_mut().ok_or(Unavailable)?;
        let (mut batch, mut defined) = (vec![first], Vec::new());
        while let Some(&id) = batch.get(defined.len()) {
            let sources = Sources {
                code: &machine.program.code,
                constants: &machine.constants,
                defined: &machine.defined,
                fixed: &machine.fixed,
                is_reused: machine.is_reused,
                checker: &mut machine.checker,
                profile,
                units,
                context,
                host_convention: module.isa().default_call_conv(),
                fails_guards,
            };
            module.clear_context(&mut self.workspace);
            let translated = translate(id, sources, &mut self.workspace.func);
            let function = module.declare_anonymous_function(&self.workspace.func.signature).map_err(refused)?;
            module.define_function(function, &mut self.workspace).map_err(refused)?;
            defined.push(function);

            let buffer = &self.workspace.compiled_code().ok_or(Unavailable)?.buffer;
            let frame = buffer.frame_layout().ok_or(Unavailable)?.frame_to_fp_offset as usize;
            // The return address, the frame pointer, and a copy of the arguments that did not fit in registers.
            self.frame_bytes =
                self.frame_bytes.max(frame + 16 + 16 * units.0[id].root.inputs(&machine.program.code).len());
            self.code_bytes += buffer.data().len();
            for callee in translated.callees {
                if units.0[callee].address.get().is_null() && !batch.contains(&callee) {
                    batch.push(callee);
                }
            }
            translated.sites.iter().for_each(|&pc| {
                let site = profile.site_mut(pc);
                (site.has_news, site.misses) = (false, 0);
            });
            let unit = &mut units.0[id];
            (unit.tables, unit.sites, unit.misses) = (translated.tables, translated.sites, 0);
        }
        // Until here the new code was writable, and from here on it is executable instead.
        module.finalize_definitions().map_err(|_| Unavailable)?;
        for (&id, function) in batch.iter().zip(defined) {
            units.0[id].address.set(module.get_finalized_function(function));
        }
        if self.code_bytes > MAX_CODE_BYTES { Err(Unavailable) } else { Ok(batch.len()) }
    }
}

fn refused(error: cranelift_module::ModuleError) -> Unavailable {
    debug_assert!(!matches!(error, cranelift_module::ModuleError::Compilation(_)), "{error:?}");
    Unavailable
}

impl Drop for Compiler {
    fn drop(&mut self) {
        // SAFETY: native code runs only beneath a borrow of the compiler's owner.
        self.module.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}
