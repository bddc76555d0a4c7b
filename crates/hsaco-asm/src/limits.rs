//! How much a source may ask for. docs/limits.md states each of these.

/// A fuzzer should reach each limit, and not spend its time on the way.
const SCALE: u32 = if cfg!(fuzzing) { 10 } else { 0 };

/// Macros, repeats and includes inside one another.
pub const NESTING: usize = 200;
/// Bytes of text that macros, repeats and includes may add up to.
pub const EXPANSION: u64 = (512 << 20) >> SCALE;
/// What one expansion counts for at least, so that empty ones are not free.
pub const LEAST_EXPANSION: u64 = 16;
/// Bytes that arguments may add to the text of one expansion.
pub const SUBSTITUTION: usize = (16 << 20) >> SCALE;
/// Symbols, unknown values and the like that expansions may add up to. Each takes far more memory than its text.
pub const RECORDS: usize = (1 << 24) >> SCALE;
/// Parameters of one macro.
pub const PARAMETERS: usize = 1000;
/// Parentheses and unary operators inside one another.
pub const PARENTHESES: usize = 200;
/// Operators between an expression and its farthest unknown operand, through symbols too.
pub const EXPRESSION_DEPTH: usize = 1000;
/// Bytes in an object file.
pub const OBJECT_SIZE: u64 = (1 << 30) >> SCALE;
/// Bytes in a section that takes no room in the file.
pub const NOBITS_SIZE: u64 = 1 << 48;
/// The highest file number in `.file`.
pub const DEBUG_FILES: i64 = 1 << 20;
/// Rounds in which sizes that depend on addresses must settle.
pub const LAYOUT_ROUNDS: usize = 100;
/// Errors and warnings.
pub const DIAGNOSTICS: usize = if cfg!(fuzzing) { 4 } else { 100_000 };
