//! The listing for people: a function at a time, with demangled names, branch labels and colour.
//!
//! This crate is internal to hsaco. A function is rendered into a byte buffer, with no allocation and no `core::fmt` for
//! an instruction, and the functions are joined in order.

mod body;
mod insertions;
mod lines;

use std::io::{self, Write};
use std::ops::Range;

use body::{Body, Workspace};
use hsaco_abi::amdgpu::STT_AMDGPU_HSA_KERNEL;
use hsaco_abi::{Functions, SectionOffset, Setup, kernel_header};
use hsaco_code::{CodeSection, Label, Program};
use hsaco_elf::{Elf, Result, demangle};
use hsaco_gpu::WaveSize;
use hsaco_io::text::{is_plain, printable, printable_bytes};
use hsaco_io::{threads, write_in_order_with};
use hsaco_isa::{Isa, StencilPool};
pub use lines::SourceLines;
use object::elf::SHT_SYMTAB;

/// Below this much code, starting threads costs more than it saves.
const LEAST_PARALLEL: usize = 64 << 10;
/// Fewer are not worth reading on two threads.
const MANY_SYMBOLS: usize = 8192;
/// A batch ends with the function that reaches this size. Its text still fits the cache.
const BATCH_SIZE: usize = 8 << 10;
const LIKELY_TEXT_PER_BYTE: usize = 12;

const BOLD: &[u8] = b"\x1b[1m";
const DIM: &[u8] = b"\x1b[2m";
const RESET: &[u8] = b"\x1b[0m";

pub struct Listing<'a> {
    program: Program<'a>,
    isa: Isa,
    functions: Vec<Function<'a>>,
    /// The text before the first function.
    pub heading: String,
    pub colour: bool,
    /// Whether each line ends with the instruction's words.
    pub encodings: bool,
    /// Whether each line has the counts of live registers.
    pub liveness: bool,
    pub source_lines: Option<SourceLines>,
}

struct Function<'a> {
    section: usize,
    /// Its name among the section's labels.
    label: usize,
    range: Range<usize>,
    wave_size: WaveSize,
    /// Only a kernel has one.
    setup: Option<Setup<'a>>,
}

/// What a thread takes at a time.
struct Batch<'a> {
    listing: &'a Listing<'a>,
    heading: &'a str,
    functions: &'a [Function<'a>],
    /// Of their code.
    size: usize,
}

/// Writes listings. What it learns of the instructions in one speeds up the later ones.
pub struct Printer(StencilPool);

impl Default for Printer {
    fn default() -> Self {
        Self(StencilPool::of_canonical())
    }
}

impl Printer {
    /// The threads share the functions of all these.
    pub fn write<'a>(&'a self, listings: &'a [Listing<'a>], out: &mut (dyn Write + Send)) -> io::Result<()> {
        let functions = listings.iter().flat_map(|listing| &listing.functions);
        let size: usize = functions.map(|function| function.range.len()).sum();
        let print = |workspace: &mut Workspace<'a>, batch: Batch<'a>, out: &mut Vec<u8>| {
            // Growing would copy the whole buffer, and so take memory for pages that no text has reached.
            if out.capacity() < LIKELY_TEXT_PER_BYTE * batch.size {
                *out = Vec::with_capacity((LIKELY_TEXT_PER_BYTE * batch.size).next_power_of_two());
            }
            out.extend_from_slice(batch.heading.as_bytes());
            for function in batch.functions {
                batch.listing.print_function(function, workspace, out);
            }
        };
        let batches = listings.iter().flat_map(Listing::batches);
        write_in_order_with(batches, || Workspace::new(&self.0), print, size >= LEAST_PARALLEL, out)
    }
}

impl<'a> Listing<'a> {
    /// A listing of the functions whose mangled name is `wanted`.
    pub fn new(elf: Elf<'a>, wanted: impl Fn(&[u8]) -> bool) -> Result<Self> {
        let isa = hsaco_abi::isa_of(&elf)?;
        let has_many_symbols = elf.symbols(SHT_SYMTAB).is_ok_and(|symbols| symbols.entries.len() >= MANY_SYMBOLS);
        let at_once = has_many_symbols && threads::count() > 1;
        let (program, symbols) = threads::both(at_once, || read_code(elf), || Functions::read(elf));
        let (program, symbols) = (program?, symbols?);
        let code = program.sections.iter().filter(|section| section.header.is_code());
        let mut functions: Vec<Function> = code.flat_map(|section| cut(section, &symbols)).collect();
        functions.retain(|function| {
            let section = &program.sections[function.section];
            wanted(&section.names.of(&section.labels[function.label]))
        });
        let (heading, colour, encodings, liveness, source_lines) = Default::default();
        Ok(Self { program, isa, functions, heading, colour, encodings, liveness, source_lines })
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    pub fn write(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        Printer::default().write(std::slice::from_ref(self), out)
    }

    /// There is one even without functions, for the heading.
    fn batches(&self) -> impl Iterator<Item = Batch<'_>> {
        let (mut heading, mut rest) = (Some(self.heading.as_str()), &self.functions[..]);
        std::iter::from_fn(move || {
            let (mut count, mut size) = (0, 0);
            while count < rest.len() && size < BATCH_SIZE {
                (count, size) = (count + 1, size + rest[count].range.len());
            }
            let heading = heading.take().or((count > 0).then_some(""))?;
            Some(Batch { listing: self, heading, functions: rest.split_off(..count)?, size })
        })
    }

    #[inline]
    fn styled(&self, style: &[u8], out: &mut Vec<u8>, print: impl FnOnce(&mut Vec<u8>)) {
        if self.colour {
            out.extend_from_slice(style);
        }
        print(out);
        if self.colour {
            out.extend_from_slice(RESET);
        }
    }

    fn print_function<'l>(&'l self, function: &'l Function, workspace: &mut Workspace<'l>, out: &mut Vec<u8>) {
        let section = &self.program.sections[function.section];
        let (label, mut range) = (&section.labels[function.label], function.range.clone());
        self.print_heading(&section.names.of(label), out);
        if let Some(header) = section.bytes[range.clone()].first_chunk().filter(|_| label.kind == STT_AMDGPU_HSA_KERNEL)
        {
            kernel_header::print(header, out);
            range.start += header.len();
        }
        Body { listing: self, function, section, range, isa: self.isa.with_wave_size(function.wave_size) }
            .print(workspace, out);
    }

    fn print_heading(&self, mangled: &[u8], out: &mut Vec<u8>) {
        let name = demangle(mangled);
        out.push(b'\n');
        self.styled(BOLD, out, |out| out.extend_from_slice(printable(&name).as_bytes()));
        out.extend_from_slice(b":\n");
        if name.as_bytes() != mangled {
            self.styled(DIM, out, |out| {
                out.extend_from_slice(b"  ; ");
                push_name(mangled, out);
            });
            out.push(b'\n');
        }
    }
}

fn read_code(elf: Elf<'_>) -> Result<Program<'_>> {
    let mut program = Program::new(elf)?;
    for index in 0..program.sections.len() {
        if program.sections[index].header.is_code() {
            program.load(index)?.label_start();
        }
    }
    program.load_references()?;
    Ok(program)
}

fn push_name(name: &[u8], out: &mut Vec<u8>) {
    if is_plain(name) {
        return out.extend_from_slice(name);
    }
    out.extend_from_slice(printable_bytes(name).as_bytes());
}

/// Cuts a section so that all of it is listed, also what no function covers. A part goes from a kernel's or function's
/// label to the end of its size, or to the next one if it has none.
fn cut<'a>(section: &CodeSection, symbols: &Functions<'a>) -> Vec<Function<'a>> {
    let mut functions: Vec<Function> = Vec::new();
    // Where the last function says that it ends.
    let mut stated_end = None;
    let mut entries = symbols.entries_from(SectionOffset { section: section.header.index, offset: 0 }).peekable();
    for run in section.labelled_ranges().filter(|run| run.range.end <= section.bytes.len()) {
        let start = SectionOffset { section: section.header.index, offset: run.range.start };
        while entries.next_if(|&(entry, _)| entry < start).is_some() {}
        let kernel = entries.peek().filter(|&&(entry, _)| entry == start).map(|&(_, kernel)| kernel);
        let named = kernel.and_then(|it| run.labels.iter().position(|label| section.names.of(label) == it.name));
        let heading = named.or_else(|| run.labels.iter().position(Label::is_function));
        if heading.is_some() || functions.is_empty() || stated_end.is_some_and(|end| end <= run.range.start) {
            let (index, range) = (heading.unwrap_or(0), run.range.clone());
            let label = &run.labels[index];
            stated_end = (label.size > 0).then(|| range.start.saturating_add(label.size as usize));
            let label = section.labels.partition_point(|other| other.address < label.address) + index;
            let (wave_size, setup) = (symbols.wave_size_at(start), kernel.and_then(|it| it.setup));
            functions.push(Function { section: start.section, label, range, wave_size, setup });
        }
        if let Some(function) = functions.last_mut() {
            function.range.end = stated_end.map_or(run.range.end, |end| end.min(run.range.end));
        }
    }
    functions
}
