//! Limits on a program's source. They bound the recursion of every pass over it.

/// Bytes in a program together with its modules.
pub const MAX_SOURCE_BYTES: usize = 64 << 20;

/// Levels of JSON in a statement. A body inside a statement takes two.
pub const MAX_NESTING: usize = 400;

/// Levels of brackets, prefix operators and `?:` in one expression.
pub const MAX_EXPRESSION_NESTING: usize = 128;

/// Levels in the tree of one expression, where `a + b + c` has three.
pub const MAX_EXPRESSION_HEIGHT: usize = 1000;

/// Digits in an int literal.
pub const MAX_DIGITS: usize = 100_000;

/// Params of one def.
pub const MAX_PARAMS: usize = 1000;

/// Modules in a chain where each uses the next.
pub const MAX_MODULE_DEPTH: usize = 64;

/// Diagnostics listed for one file.
pub const MAX_DIAGNOSTICS: usize = 10_000;
