//! The binary toolchain for AMD GPUs as a library: bytes in, values out. It never prints.
//!
//! - [`analysis`] finds the code in libraries, wheels and bundles, and answers questions about it.
//! - [`explain`] has the loops and the live registers of one kernel.
//! - [`asm`] and [`link`] turn source into a code object that the runtime can load.
//! - [`lint`] finds missing waits and hazards in either.
//! - [`rewrite`] cuts a library down to some GPUs.
//! - [`TargetId`] names a GPU for all of them.
//!
//! With `default-features = false` it only assembles and links, and still gives the findings about what it builds. The
//! features are `analysis` (with `explain` and `Linter`), `rewrite` and `compressed-sections`.
//!
//! What these pages show keeps working in every later release, but for the words of messages. Reports implement serde's
//! `Serialize`, with the fields of the commands' JSON.
//!
//! The crates named `hsaco-…` hold the code. They are no part of the API, and any release may change them.
#![warn(missing_docs)]

pub use hsaco_gpu::{TargetId, UnknownTarget};

#[cfg(feature = "analysis")]
pub mod analysis {
    //! Answers about GPU code: will it run, what does each kernel use, and what changed.
    //!
    //! [`extract`], [`check`], [`kernels`] and [`diff`] read [`Inputs`], which may be any container. [`CodeObject`] reads
    //! one ELF file that is already in memory, down to its instructions.
    //!
    //! ```
    //! use hsaco::analysis::{Inputs, check, kernels};
    //!
    //! let library = Inputs::paths(["../../examples/libsaxpy.so"]);
    //! assert!(check(&library, &["MI300X".parse()?]).passes());
    //! for (object, kernel) in kernels(&library).kernels() {
    //!     println!("{}: {} VGPRs on {:?}", kernel.demangled(), kernel.vgprs, object.target);
    //! }
    //! # Ok::<(), Box<dyn std::error::Error>>(())
    //! ```

    pub use hsaco_analysis::{
        Change, Check, CodeObject, Diff, DiffOptions, Difference, Error, Extracted, Gap, Inputs, Instruction,
        Inventory, Kernel, Measure, Object, Pairing, Part, Renamed, Verdict, check, diff, extract, kernels,
        machine_gpus,
    };
    pub use hsaco_analysis::{Machine, Override, Release, RocmSource, UnknownRelease, check_on};
    pub use hsaco_container::Origin;
    pub use hsaco_gpu::occupancy::{Limit, Resource};
}

pub mod asm {
    //! The assembler: source in, a relocatable code object or diagnostics out.
    //!
    //! It keeps no global state and touches no file, so any number of threads can use it at once.
    //!
    //! ```
    //! use hsaco::asm::Assembler;
    //!
    //! let source = b".rodata\ntable: .fill COUNT, 4, 7\n";
    //! let assembler = Assembler::new().target("gfx90a:xnack-".parse()?).define("COUNT", 16);
    //! assert!(assembler.assemble("table.s", source)?.object.starts_with(b"\x7fELF"));
    //! # Ok::<(), Box<dyn std::error::Error>>(())
    //! ```

    pub use hsaco_asm::{Assembled, Assembler, Diagnostic, Error, Location, Severity};
}

#[cfg(feature = "analysis")]
pub mod explain {
    //! What [`CodeObject::explain`](crate::analysis::CodeObject::explain) says of a kernel: its blocks and loops, its
    //! live registers, and what each instruction reads and writes.

    pub use hsaco_analysis::explain::{
        Accesses, Argument, Block, EarlyWait, Explanation, Frame, LiveRange, Loop, Mix, OccupancyStep, Operation, Peak,
        Place, Spill, Value,
    };
}

pub mod link {
    //! The linker: object files in, a code object that the runtime can load out.
    //!
    //! Like the assembler, it keeps no global state and touches no file, so any number of threads can use it at once.
    //!
    //! ```
    //! use hsaco::{asm::Assembler, link::Linker};
    //!
    //! let assembler = Assembler::new().target("gfx90a".parse()?);
    //! let object = assembler.assemble("one.s", b".data\n.globl one\none: .long 1\n")?.object;
    //! let linked = Linker::new().link(&[("one.o", &object)])?;
    //!
    //! // Or both steps in one call.
    //! let built = Linker::new().build(&assembler, &[("one.s", b".data\n.globl one\none: .long 1\n")])?;
    //! assert_eq!(built.code_object, linked.code_object);
    //! # Ok::<(), Box<dyn std::error::Error>>(())
    //! ```

    pub use hsaco_build::{Error, Linked, Linker};
}

pub mod lint {
    //! Missing waits, hazards, unset registers, and what keeps a kernel from launching: see [`Linter`].
    //!
    //! ```
    //! use hsaco::{analysis::Inputs, lint::Linter};
    //!
    //! let source = b"s_load_dword s4, s[0:1], 0\nv_mov_b32 v1, s4\ns_endpgm\n";
    //! let inputs = Inputs::bytes("snippet.s", source.to_vec()).only_gpus(&["gfx942".parse()?]);
    //! let report = Linter::new().check(&inputs);
    //! let finding = report.findings.iter().find(|finding| finding.rule.name == "load-use").unwrap();
    //! assert_eq!(finding.help.as_deref(), Some("add `s_waitcnt lgkmcnt(0)`"));
    //! assert!(!report.passes());
    //! # Ok::<(), Box<dyn std::error::Error>>(())
    //! ```

    #[cfg(feature = "analysis")]
    pub use hsaco_analysis::Linter;
    pub use hsaco_lint::{Finding, Kind, Report, Rule, Severity, Site, SourceLine, Unchecked, UnknownRule};
}

#[cfg(feature = "rewrite")]
pub mod rewrite {
    //! Makes libraries smaller: see [`Prune`].

    pub use hsaco_rewrite::{Error, Prune, Rewritten};
}
