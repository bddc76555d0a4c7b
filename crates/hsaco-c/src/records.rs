//! The structs that C reads. Fields are only ever added, at the end.

use std::ffi::{c_char, c_void};

/// How much a diagnostic matters.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error = 0,
    Warning = 1,
    Note = 2,
}

/// An error or warning, or a finding of hsaco_lint. A string that does not apply is NULL.
#[repr(C)]
pub struct Diagnostic {
    pub severity: Severity,
    /// What is wrong. Its words may change.
    pub message: *const c_char,
    /// What to do about it.
    pub help: *const c_char,
    /// The source or file.
    pub file: *const c_char,
    /// From 1, or 0 if there is none.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    /// The rule of a finding, such as "load-use".
    pub rule: *const c_char,
    /// The mangled name of a finding's function.
    pub kernel: *const c_char,
    /// The address of a finding's instruction, or -1.
    pub address: i64,
}

/// An AMD GPU ELF file, and where it was found.
#[repr(C)]
pub struct Object {
    /// A target ID such as "gfx90a:xnack-", or NULL if hsaco does not know the processor.
    pub target: *const c_char,
    /// The input's name, with the way through archives and packages.
    pub file: *const c_char,
    /// The number of its bundle there.
    pub bundle: usize,
    /// Where it starts there, or -1 if it is compressed.
    pub offset: i64,
    /// In bytes.
    pub size: u64,
    /// The whole file, after hsaco_extract. Otherwise NULL.
    pub data: *const c_void,
}

/// What a kernel uses. A figure that the code does not tell is -1.
#[repr(C)]
pub struct Kernel {
    /// Mangled.
    pub name: *const c_char,
    /// A target ID, or NULL if hsaco does not know the processor.
    pub target: *const c_char,
    /// For each work-item. Where there are AGPRs, this is what the two kinds take together.
    pub vgprs: i64,
    pub agprs: i64,
    /// For each wave, with those that are reserved.
    pub sgprs: i64,
    pub vgpr_spills: i64,
    pub sgpr_spills: i64,
    /// For each work-item.
    pub scratch_bytes: i64,
    /// For each work-group, without what a launch adds.
    pub lds_bytes: i64,
    /// Without the functions that it calls.
    pub code_bytes: i64,
    pub wave_size: i64,
    pub max_workgroup_size: i64,
    /// The waves per SIMD that the hardware can hold.
    pub occupancy: i64,
    /// The most that the processor allows.
    pub max_occupancy: i64,
    /// Whether it may need more than scratch_bytes, as with recursion.
    pub dynamic_stack: bool,
}
