//! The listing for people: a function at a time, with demangled names, branch labels and colour.

use std::io::{self, Write};
use std::ops::Range;

use foldhash::HashMap;
use hsaco_isa::Isa;

use super::directives::{Descriptor, print_kernel_header};
use super::{CodeSection, Label, Program, Reference, Step, digits, steps, write_in_order};
use crate::object::amdgpu::{STT_AMDGPU_HSA_KERNEL, relocation_name};
use crate::object::{Elf, Result, bytes_at, demangle, descriptor};
use hsaco_io::text::printable;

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

pub struct Readable<'a> {
    program: Program<'a>,
    isa: Isa,
    functions: Vec<Function>,
    pub colour: bool,
    /// Whether each line ends with the instruction's words.
    pub encodings: bool,
}

struct Function {
    section: usize,
    /// Its name among the section's labels.
    label: usize,
    range: Range<usize>,
    /// What its descriptor says; `None` if it is no kernel.
    wave32: Option<bool>,
}

impl<'a> Readable<'a> {
    /// A listing of the functions whose mangled name is `wanted`.
    pub fn new(elf: Elf<'a>, isa: Isa, wanted: impl Fn(&[u8]) -> bool) -> Result<Self> {
        let mut program = Program::new(elf)?;
        for index in 0..program.sections.len() {
            let CodeSection { header, labels, .. } = &program.sections[index];
            if header.is_code() || labels.iter().any(|label| label.described_kernel().is_some()) {
                program.load(index)?.label_start();
            }
        }
        program.load_references()?;
        let kernels = wave_sizes(&program);
        let code = program.sections.iter().filter(|section| section.header.is_code());
        let mut functions: Vec<Function> = code.flat_map(|section| functions(section, &kernels)).collect();
        functions.retain(|function| wanted(&program.sections[function.section].labels[function.label].name));
        Ok(Self { program, isa, functions, colour: false, encodings: false })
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
        let mut isa = self.isa;
        if function.wave32 == Some(false) {
            let _known = isa.set_feature("wavefrontsize64", true);
        }
        self.print_heading(label, out);
        let mut range = function.range.clone();
        if let Some(header) = section.bytes[range.clone()].first_chunk().filter(|_| label.kind == STT_AMDGPU_HSA_KERNEL)
        {
            print_kernel_header(header, out);
            range.start += header.len();
        }
        let steps: Vec<Step> = steps(&isa, section.bytes, range.clone()).collect();
        let places = Places::new(section, &steps, label);
        let (mut next_place, mut references) = (0, section.references_from(range.start));
        let address_width = (16 - section.address_of(range.end).leading_zeros() as usize / 4).max(4);
        for step in &steps {
            let address = section.address_of(step.offset);
            if places.0.get(next_place).is_some_and(|place| place.address == address) {
                self.styled(YELLOW, out, |out| places.print(next_place, out));
                out.extend_from_slice(b":\n");
                next_place += 1;
            }
            out.extend_from_slice(b"  ");
            self.styled(DIM, out, |out| digits::push_hex(out, address, address_width));
            out.extend_from_slice(b"  ");
            let text = out.len();
            step.print(&isa, out);
            let count =
                references.iter().take_while(|reference| reference.relocation.offset < step.end() as u64).count();
            let here = references.split_off(..count).unwrap_or_default();
            if let Some(target) = step.target(section.header.address).filter(|_| here.is_empty()) {
                Step::unprint_distance(out);
                self.print_target(section, &places, target, out);
            }
            self.finish_line(step, text, here, out);
        }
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

    fn print_target(&self, section: &CodeSection<'a>, places: &Places, target: u64, out: &mut Vec<u8>) {
        if let Ok(place) = places.0.binary_search_by_key(&target, |place| place.address) {
            return places.print(place, out);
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
    out.extend_from_slice(printable(&String::from_utf8_lossy(name)).as_bytes());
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

/// For each kernel that has a descriptor, whether its waves have 32 lanes.
fn wave_sizes<'p>(program: &'p Program) -> HashMap<&'p [u8], bool> {
    let labels = program.sections.iter().flat_map(|section| section.labels.iter().map(move |label| (section, label)));
    let kernels = labels.filter_map(|(section, label)| {
        let offset = label.address.wrapping_sub(section.header.address);
        let bytes = bytes_at(section.bytes, offset, size_of::<Descriptor>() as u64)?;
        Some((label.described_kernel()?, descriptor::WAVE32.get(bytes) != 0))
    });
    kernels.collect()
}

/// Each goes from a function's or kernel's symbol to the end of its size, or to the next one if it has none.
fn functions(section: &CodeSection, kernels: &HashMap<&[u8], bool>) -> Vec<Function> {
    let mut functions: Vec<Function> = Vec::new();
    // Where the last function says that it ends.
    let mut stated_end = None;
    for block in section.blocks().filter(|block| block.range.end <= section.bytes.len()) {
        let first = section.labels.partition_point(|label| label.address < block.labels[0].address);
        let kernel = block.labels.iter().position(|label| kernels.contains_key(&*label.name));
        let start = kernel.or_else(|| block.labels.iter().position(Label::is_function));
        if start.is_some() || functions.is_empty() || stated_end.is_some_and(|end| end <= block.range.start) {
            let index = start.unwrap_or(0);
            let label = &block.labels[index];
            let wave32 = kernels.get(&*label.name).copied();
            stated_end = (label.size > 0).then(|| block.range.start.saturating_add(label.size as usize));
            functions.push(Function {
                section: section.header.index,
                label: first + index,
                range: block.range.clone(),
                wave32,
            });
        }
        if let Some(function) = functions.last_mut() {
            function.range.end = stated_end.map_or(block.range.end, |end| end.min(block.range.end));
        }
    }
    // A function that is no kernel runs in the waves of the kernels that call it.
    if !kernels.is_empty() && kernels.values().all(|wave32| !wave32) {
        functions.iter_mut().for_each(|function| function.wave32 = Some(false));
    }
    functions
}

/// The instructions of a function that have a label or are branched to, in order.
struct Places<'a>(Vec<Place<'a>>);

struct Place<'a> {
    address: u64,
    label: Option<&'a Label<'a>>,
}

impl<'a> Places<'a> {
    fn new(section: &'a CodeSection, steps: &[Step], function: &Label) -> Self {
        let base = section.header.address;
        let end = steps.last().map_or(0, |last| section.address_of(last.end()));
        let inner = &section.labels[section.labels.partition_point(|label| label.address <= function.address)..];
        let labels = inner.iter().take_while(|label| label.address < end);
        let mut places: Vec<Place> = labels.map(|label| Place { address: label.address, label: Some(label) }).collect();
        // A branch with a relocation has no distance yet.
        let is_resolved = |step: &Step| {
            section.references_from(step.offset).first().is_none_or(|next| next.relocation.offset >= step.end() as u64)
        };
        let targets = steps.iter().filter_map(|step| step.target(base).filter(|_| is_resolved(step)));
        places.extend(targets.map(|address| Place { address, label: None }));
        places.sort_by_key(|place| place.address);
        places.dedup_by_key(|place| place.address);
        places.retain(|place| {
            steps.binary_search_by_key(&place.address.wrapping_sub(base), |step| step.offset as u64).is_ok()
        });
        Self(places)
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
