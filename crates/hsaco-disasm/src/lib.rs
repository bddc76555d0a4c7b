//! The listing for people: a function at a time, with demangled names, branch labels and colour.
//!
//! This crate is internal to hsaco. A function is rendered into a byte buffer, with no allocation and no `core::fmt` for
//! an instruction, and the functions are joined in order.

mod lines;

use std::io::{self, Write};
use std::ops::Range;

use hsaco_abi::amdgpu::{STT_AMDGPU_HSA_KERNEL, relocation_name};
use hsaco_abi::{Functions, SectionOffset, kernel_header};
use hsaco_code::{
    CodeSection, ControlFlow, Entry, Label, Liveness, Pressure, Program, Reference, Step, index_at, print_data,
    show_high_vgprs, steps,
};
use hsaco_elf::{Elf, Result, demangle};
use hsaco_gpu::WaveSize;
use hsaco_io::text::{printable, printable_bytes};
use hsaco_io::{digits, write_in_order};
use hsaco_isa::{Isa, OddBits};
pub use lines::SourceLines;

/// Below this much code, starting threads costs more than it saves.
const LEAST_PARALLEL: usize = 64 << 10;
/// Where the encoding starts, from the start of the instruction.
const ENCODING_COLUMN: usize = 60;

const BOLD: &[u8] = b"\x1b[1m";
const DIM: &[u8] = b"\x1b[2m";
const RED: &[u8] = b"\x1b[31m";
const GREEN: &[u8] = b"\x1b[32m";
const YELLOW: &[u8] = b"\x1b[33m";
const MAGENTA: &[u8] = b"\x1b[35m";
const CYAN: &[u8] = b"\x1b[36m";
const RESET: &[u8] = b"\x1b[0m";

pub struct Listing<'a> {
    program: Program<'a>,
    isa: Isa,
    functions: Vec<Function>,
    pub colour: bool,
    /// Whether each line ends with the instruction's words.
    pub encodings: bool,
    /// Whether each line has the counts of live registers.
    pub liveness: bool,
    pub source_lines: Option<SourceLines>,
}

struct Function {
    section: usize,
    /// Its name among the section's labels.
    label: usize,
    range: Range<usize>,
    wave_size: WaveSize,
    entry: Entry,
}

impl<'a> Listing<'a> {
    /// A listing of the functions whose mangled name is `wanted`.
    pub fn new(elf: Elf<'a>, wanted: impl Fn(&[u8]) -> bool) -> Result<Self> {
        let (isa, mut program) = (hsaco_abi::isa_of(&elf)?, Program::new(elf)?);
        for index in 0..program.sections.len() {
            if program.sections[index].header.is_code() {
                program.load(index)?.label_start();
            }
        }
        program.load_references()?;
        let symbols = Functions::read(elf)?;
        let code = program.sections.iter().filter(|section| section.header.is_code());
        let mut functions: Vec<Function> = code.flat_map(|section| cut(section, &symbols)).collect();
        functions.retain(|function| wanted(&program.sections[function.section].labels[function.label].name));
        Ok(Self { program, isa, functions, colour: false, encodings: false, liveness: false, source_lines: None })
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    pub fn write(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        let size: usize = self.functions.iter().map(|function| function.range.len()).sum();
        let render = |function, out: &mut Vec<u8>| self.print_function(function, out);
        write_in_order(self.functions.iter(), render, size >= LEAST_PARALLEL, out)
    }

    fn styled(&self, style: &[u8], out: &mut Vec<u8>, print: impl FnOnce(&mut Vec<u8>)) {
        if self.colour {
            out.extend_from_slice(style);
        }
        print(out);
        if self.colour {
            out.extend_from_slice(RESET);
        }
    }

    fn print_function(&self, function: &Function, out: &mut Vec<u8>) {
        let section = &self.program.sections[function.section];
        let label = &section.labels[function.label];
        let isa = self.isa.with_wave_size(function.wave_size);
        self.print_heading(label, out);
        let mut range = function.range.clone();
        if let Some(header) = section.bytes[range.clone()].first_chunk().filter(|_| label.kind == STT_AMDGPU_HSA_KERNEL)
        {
            kernel_header::print(header, out);
            range.start += header.len();
        }
        let mut steps: Vec<Step> = steps(&isa, section.bytes, range.clone()).collect();
        show_high_vgprs(&isa, &mut steps);
        let locals = LocalLabels::new(section, &steps, label);
        let (mut next_local, mut references) = (0, section.references_from(range.start));
        let address_width = (16 - section.address_of(range.end).leading_zeros() as usize / 4).max(4);
        let (pressures, mut last_frames) = (self.pressures(&isa, function, &steps), Vec::new());
        for (index, step) in steps.iter_mut().enumerate() {
            let address = section.address_of(step.offset);
            if locals.0.get(next_local).is_some_and(|local| local.address == address) {
                self.styled(YELLOW, out, |out| locals.print(next_local, out));
                out.extend_from_slice(b":\n");
                next_local += 1;
            }
            if let Some(lines) = &self.source_lines {
                let frames = lines.frames(&section.header, address);
                if !frames.is_empty() && frames != last_frames {
                    self.styled(DIM, out, |out| lines.print(&frames, out));
                    out.push(b'\n');
                    last_frames = frames;
                }
            }
            out.extend_from_slice(b"  ");
            self.styled(DIM, out, |out| digits::push_hex(out, address, address_width));
            if let Some(&pressure) = pressures.get(index) {
                self.print_pressure(pressure, out);
            }
            out.extend_from_slice(b"  ");
            let text = out.len();
            let count =
                references.iter().take_while(|reference| reference.relocation.offset < step.end() as u64).count();
            let here = references.split_off(..count).unwrap_or_default();
            let odd_bits = match &step.instruction {
                Some(instruction) if !isa.is_canonical(instruction) => step.spell(&isa),
                _ => Some(OddBits::default()),
            };
            if odd_bits.is_none() {
                // No text assembles to these words, so what they would be is only a comment.
                print_data(step.bytes, out);
                out.extend_from_slice(b" ; ");
            }
            match step.target(section.header.address) {
                Some(target) if here.is_empty() => {
                    step.print_naming(&isa, None, |out| self.print_target(section, &locals, target, out), out);
                }
                _ => step.print(&isa, out),
            }
            if let Some(odd_bits) = odd_bits.filter(|&bits| bits != OddBits::default()) {
                odd_bits.print(out);
            }
            self.finish_line(step, text, here, out);
        }
    }

    /// Empty unless they are wanted.
    fn pressures(&self, isa: &Isa, function: &Function, steps: &[Step]) -> Vec<Pressure> {
        if !self.liveness {
            return Vec::new();
        }
        let flow = ControlFlow::of(steps, &self.program.sections[function.section].settled_addresses(0, steps));
        Liveness::of(isa, steps, &flow, function.entry).pressure
    }

    fn print_pressure(&self, Pressure { vgprs, agprs, sgprs }: Pressure, out: &mut Vec<u8>) {
        // Writing to a vector cannot fail.
        let _ = match self.isa.processor().has_agprs() {
            true => write!(out, " {vgprs:4}v {agprs:3}a {sgprs:3}s"),
            false => write!(out, " {vgprs:4}v {sgprs:3}s"),
        };
    }

    fn print_heading(&self, label: &Label, out: &mut Vec<u8>) {
        let name = demangle(&label.name);
        out.push(b'\n');
        self.styled(BOLD, out, |out| out.extend_from_slice(printable(&name).as_bytes()));
        out.extend_from_slice(b":\n");
        if name.as_bytes() != &*label.name {
            self.styled(DIM, out, |out| {
                out.extend_from_slice(b"  ; ");
                push_name(&label.name, out);
            });
            out.push(b'\n');
        }
    }

    fn print_target(&self, section: &CodeSection<'a>, locals: &LocalLabels, target: u64, out: &mut Vec<u8>) {
        if let Ok(local) = locals.0.binary_search_by_key(&target, |local| local.address) {
            return locals.print(local, out);
        }
        let label = self.program.label_near(section, target);
        if let Some(label) = label {
            push_name(&label.name, out);
        }
        if label.is_none_or(|label| label.address != target) {
            out.extend_from_slice(if label.is_some() { b"+0x" } else { b"0x" });
            digits::push_hex(out, target - label.map_or(0, |label| label.address), 1);
        }
    }

    /// Colours the instruction that starts at `text`, and appends the comments.
    fn finish_line(&self, step: &Step, text: usize, references: &[Reference], out: &mut Vec<u8>) {
        if self.encodings || !references.is_empty() {
            digits::pad(out, text, ENCODING_COLUMN);
        }
        if self.colour {
            let end = out[text..].iter().position(|&byte| byte == b' ').map_or(out.len(), |length| text + length);
            let colour = mnemonic_colour(&out[text..end]);
            out.splice(end..end, RESET.iter().copied());
            out.splice(text..text, colour.iter().copied());
        }
        if self.encodings {
            self.styled(DIM, out, |out| {
                out.extend_from_slice(b" ;");
                step.print_encoding(out);
            });
        }
        for reference in references {
            out.extend_from_slice(b" ; ");
            out.extend_from_slice(relocation_name(reference.relocation.kind).unwrap_or("relocation").as_bytes());
            out.push(b' ');
            out.extend_from_slice(printable(&demangle(reference.symbol.unwrap_or_default())).as_bytes());
            reference.print_addend(out);
        }
        out.push(b'\n');
    }
}

fn push_name(name: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(printable_bytes(name).as_bytes());
}

/// By the unit that runs it: scalar, vector, or memory. Data is red.
fn mnemonic_colour(mnemonic: &[u8]) -> &'static [u8] {
    match mnemonic {
        [b's', b'_', ..] => CYAN,
        [b'v', b'_', ..] => GREEN,
        [b'.', ..] => RED,
        _ => MAGENTA,
    }
}

/// Cuts a section so that all of it is listed, also what no function covers. A part goes from a kernel's or function's
/// label to the end of its size, or to the next one if it has none.
fn cut(section: &CodeSection, symbols: &Functions) -> Vec<Function> {
    let mut functions: Vec<Function> = Vec::new();
    // Where the last function says that it ends.
    let mut stated_end = None;
    for run in section.labelled_ranges().filter(|run| run.range.end <= section.bytes.len()) {
        let start = SectionOffset { section: section.header.index, offset: run.range.start };
        let kernel = symbols.kernel_at(start).and_then(|it| run.labels.iter().position(|label| label.name == it.name));
        let heading = kernel.or_else(|| run.labels.iter().position(Label::is_function));
        if heading.is_some() || functions.is_empty() || stated_end.is_some_and(|end| end <= run.range.start) {
            let (index, range) = (heading.unwrap_or(0), run.range.clone());
            let label = &run.labels[index];
            stated_end = (label.size > 0).then(|| range.start.saturating_add(label.size as usize));
            let label = section.labels.partition_point(|other| other.address < label.address) + index;
            let (wave_size, entry) =
                (symbols.wave_size_at(start), Entry::of(symbols.kernel_at(start).and_then(|it| it.setup)));
            functions.push(Function { section: start.section, label, range, wave_size, entry });
        }
        if let Some(function) = functions.last_mut() {
            function.range.end = stated_end.map_or(run.range.end, |end| end.min(run.range.end));
        }
    }
    functions
}

/// The instructions of a function that have a label or are branched to, in order.
struct LocalLabels<'a>(Vec<LocalLabel<'a>>);

struct LocalLabel<'a> {
    address: u64,
    label: Option<&'a Label<'a>>,
}

impl<'a> LocalLabels<'a> {
    fn new(section: &'a CodeSection, steps: &[Step], function: &Label) -> Self {
        let base = section.header.address;
        let end = steps.last().map_or(0, |last| section.address_of(last.end()));
        let inner = &section.labels[section.labels.partition_point(|label| label.address <= function.address)..];
        let labels = inner.iter().take_while(|label| label.address < end);
        let mut locals: Vec<LocalLabel> =
            labels.map(|label| LocalLabel { address: label.address, label: Some(label) }).collect();
        for step in steps {
            // A branch with a relocation has no distance yet.
            if let Some(address) = step.target(base).filter(|_| section.reference_in(0, step).is_none()) {
                locals.push(LocalLabel { address, label: None });
            }
        }
        locals.sort_by_key(|local| local.address);
        locals.dedup_by_key(|local| local.address);
        locals.retain(|local| index_at(steps, local.address.wrapping_sub(base)).is_some());
        Self(locals)
    }

    fn print(&self, index: usize, out: &mut Vec<u8>) {
        match self.0[index].label {
            Some(label) => push_name(&label.name, out),
            None => {
                out.extend_from_slice(b".L");
                digits::push_decimal(out, index);
            }
        }
    }
}
