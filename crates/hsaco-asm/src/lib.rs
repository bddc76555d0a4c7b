//! The assembler: source in, a relocatable code object or diagnostics out. It keeps no global state and touches no file.
//!
//! This crate is internal to hsaco, whose `asm` module shows a part of it. [`Job::run`] shows the phases.

mod amdgpu;
mod assembler;
mod assertion;
mod diagnostic;
mod dwarf;
mod expand;
mod expression;
pub mod format;
mod host;
mod layout;
mod limits;
mod listing;
mod parse;
mod relocate;
mod source;
mod source_map;
mod symbol;
mod symbol_table;
mod target;
mod unit;
mod write;

use std::io;

pub use assembler::{Assembled, Assembler, Error};
pub use diagnostic::{Diagnostic, Location, Severity};
pub use listing::{Listing, Style};
pub use parse::Preprocessor;
pub use source::Remarks;
pub use source_map::{SourceMap, excerpt};
pub use target::{CODE_OBJECT_VERSIONS, Os, Target};

/// Gives the file that `.include` or `.incbin` names: what to call it in diagnostics, and its bytes.
type Includes<'a> = dyn Fn(&str) -> io::Result<(String, Vec<u8>)> + Send + Sync + 'a;

/// Everything that `mc` can ask for.
pub struct Job<'a> {
    pub target: Target,
    pub definitions: &'a [(String, i64)],
    pub includes: &'a Includes<'a>,
    pub product: Product,
    /// The version of the debug tables, unless the source names a file 0, which only version 5 has.
    pub dwarf_version: u16,
    /// The folder that the line table's paths start from, unless the source names it.
    pub directory: &'a str,
    /// Whether to describe the source's own lines to debuggers, as `-g` asks.
    pub describes_source: bool,
    pub preprocessor: Preprocessor,
    /// Whether a large source may have threads started for it.
    pub uses_threads: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Product {
    Object,
    Listing(Style),
    /// Only the diagnostics that need no layout.
    Nothing,
}

pub struct Outcome {
    /// After an error this is empty, or as much of a listing as was sound.
    pub product: Vec<u8>,
    pub printed: Vec<u8>,
    pub diagnostics: Vec<Diagnostic>,
    pub failed: bool,
}

impl Job<'_> {
    pub fn run(&self, name: &str, source: &[u8]) -> Outcome {
        let helpers = if self.uses_threads { parse::helpers_for(source.len()) } else { 0 };
        self.run_mapping(name, source, false, helpers).0
    }

    fn run_mapping(&self, name: &str, source: &[u8], wants_map: bool, helpers: usize) -> (Outcome, Option<SourceMap>) {
        // Lexing and expansion run inside parsing, because a condition may depend on any line before it.
        let mut parser = parse::Parser::new(self);
        parser.instructions = wants_map.then(Vec::new);
        parser.run(name, source, self.definitions, helpers);
        let parse::Parser { mut unit, mut sources, listing, printed, instructions, .. } = parser;
        let product = match self.product {
            Product::Object if !sources.failed => self.object(&mut unit, &mut sources, name),
            _ => listing.map(|listing| listing.text),
        };
        let map = instructions.map(|instructions| SourceMap::new(&unit, instructions, &sources));
        let source::Sources { diagnostics, failed, .. } = sources;
        (Outcome { product: product.unwrap_or_default(), printed, diagnostics, failed }, map)
    }

    fn object(&self, unit: &mut unit::Unit, sources: &mut source::Sources, name: &str) -> Option<Vec<u8>> {
        layout::lay_out(unit, sources)?;
        dwarf::generate(unit, name, self.directory);
        layout::lay_out(unit, sources)?;
        assertion::settle(unit, sources);
        let mut relocations = relocate::relocate(unit, sources);
        let symbols = symbol_table::build(unit, &mut relocations, sources);
        write::write(unit, &relocations, &symbols, sources)
    }
}
