//! LLVM's flags and output formats, one module for each tool that hsaco stands in for.

mod bundler;
mod cc;
pub mod elf_names;
mod ld;
mod mc;
mod objdump;
pub mod options;
mod readobj;
mod response_file;
mod tool;
mod yaml;

pub use cc::CC;
pub use tool::{Console, Failure, Tool};

/// Every tool, in the order of `hsaco --help`.
pub static TOOLS: &[Tool] = &[
    objdump::OBJDUMP,
    mc::MC,
    ld::LD,
    cc::CC,
    readobj::READOBJ,
    readobj::READELF,
    yaml::YAML2OBJ,
    yaml::OBJ2YAML,
    bundler::BUNDLER,
];
