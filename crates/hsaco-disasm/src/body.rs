//! The lines of one function.
//!
//! Labels are numbered in the order of their addresses, which is known only at the function's end. So the lines are
//! drafted first, with a gap for the text of each branch, and then moved apart for the labels and the branches.

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::Range;

use hsaco_abi::amdgpu::relocation_name;
use hsaco_code::{
    CodeSection, ControlFlow, Entry, Label, Liveness, Pressure, Reference, Step, branch_target, high_vgprs, print_data,
    print_encoding, steps,
};
use hsaco_elf::demangle;
use hsaco_io::digits::{self, part_of};
use hsaco_io::text::printable;
use hsaco_isa::{HighVgprs, Isa, OddBits, StencilLoan, StencilPool, StencilText, Stencils};

use crate::insertions::Insertions;
use crate::{DIM, Function, Listing, RESET, push_name};

/// Where the encoding starts, from the start of the instruction.
const ENCODING_COLUMN: usize = 60;

/// More than a stencilled line needs.
type LineRoom = [u8; size_of::<StencilText>() + 16];

const RED: &[u8] = b"\x1b[31m";
const GREEN: &[u8] = b"\x1b[32m";
const YELLOW: &[u8] = b"\x1b[33m";
const MAGENTA: &[u8] = b"\x1b[35m";
const CYAN: &[u8] = b"\x1b[36m";

/// What a thread keeps from one function to the next.
pub struct Workspace<'a> {
    stencils: StencilLoan<'a>,
    draft: Draft<'a>,
    insertions: Insertions,
}

impl<'a> Workspace<'a> {
    pub fn new(stencils: &'a StencilPool) -> Self {
        Self { stencils: stencils.loan(), draft: Draft::default(), insertions: Insertions::default() }
    }
}

#[derive(Default)]
struct Draft<'a> {
    /// For each word of the code, where its line starts in the text, if an instruction starts at it.
    lines: Vec<Option<NonZeroUsize>>,
    branches: Vec<Branch>,
    locals: Vec<LocalLabel<'a>>,
}

struct Branch {
    /// The place of its gap in the text.
    gap: usize,
    target: u64,
    /// Its offset, if the gap is for the whole instruction and not only for the target.
    unprinted: Option<usize>,
}

/// An instruction that has a label, or is branched to.
struct LocalLabel<'a> {
    /// Of the function.
    word: usize,
    /// Where in the text its line starts.
    line: usize,
    label: Option<&'a Label>,
}

pub struct Body<'a> {
    pub listing: &'a Listing<'a>,
    pub function: &'a Function<'a>,
    pub section: &'a CodeSection<'a>,
    pub range: Range<usize>,
    pub isa: Isa,
}

impl<'a> Body<'a> {
    /// `out` must have the function's heading, so that no line starts at 0.
    pub fn print(&self, workspace: &mut Workspace<'a>, out: &mut Vec<u8>) {
        let Workspace { stencils, draft, insertions } = workspace;
        self.draft(stencils.of(self.isa), draft, out);
        self.find_labels(draft);
        self.print_names(draft, insertions);
        insertions.apply(out);
    }

    fn draft(&self, stencils: &mut Stencils<'a>, draft: &mut Draft<'a>, text: &mut Vec<u8>) {
        let Self { listing, section, range, .. } = self;
        draft.lines.clear();
        draft.lines.resize(range.len().div_ceil(4), None);
        draft.branches.clear();
        let (high_vgprs, pressures) = self.analyse();
        let (mut references, mut last_frames) = (section.references_from(range.start), Vec::new());
        let address_width = (16 - section.address_of(range.end).leading_zeros() as usize / 4).max(4);
        let (mut at, mut index) = (range.start, 0);
        let has_extras = listing.source_lines.is_some() || listing.colour || listing.encodings;
        let is_bare = !has_extras && high_vgprs.is_empty() && pressures.is_empty() && address_width <= 8;
        while at < range.end {
            let clear_end = references.first().map_or(range.end, |next| next.clear_end(range.end));
            if is_bare {
                at = self.draft_bare(at..clear_end, address_width, stencils, draft, text);
                if at >= range.end {
                    break;
                }
            }
            let address = section.address_of(at);
            draft.lines[(at - range.start) / 4] = NonZeroUsize::new(text.len());
            if let Some(source) = &listing.source_lines {
                let frames = source.frames(&section.header, address);
                if !frames.is_empty() && frames != last_frames {
                    listing.styled(DIM, text, |text| source.print(&frames, text));
                    text.push(b'\n');
                    last_frames = frames;
                }
            }
            text.extend_from_slice(b"  ");
            listing.styled(DIM, text, |text| digits::push_hex(text, address, address_width));
            if let Some(&pressure) = pressures.get(index) {
                self.print_pressure(pressure, text);
            }
            text.extend_from_slice(b"  ");
            let high = high_vgprs.get(index).copied().unwrap_or_default();
            let may_stencil = !is_bare && high == HighVgprs::default() && at < clear_end;
            at += match may_stencil.then(|| self.draft_stencilled(at, stencils, text)).flatten() {
                Some(size) => size,
                None => self.draft_decoded(at, high, &mut references, draft, text),
            };
            index += 1;
        }
    }

    /// Drafts lines with nothing but address and text, as long as stencils give them. Returns where it stopped.
    #[inline(never)]
    fn draft_bare(
        &self,
        Range { start: mut at, end }: Range<usize>,
        width: usize,
        stencils: &mut Stencils<'a>,
        Draft { lines, branches, .. }: &mut Draft,
        text: &mut Vec<u8>,
    ) -> usize {
        let (code, width) = (&self.section.bytes[..self.range.end], width.min(8));
        let (base, first, lines) = (self.section.header.address, self.range.start, &mut lines[..]);
        while at < end
            && let Some(run) = stencils.run(&code[at..], end - at)
        {
            let mut start = text.len();
            let length = run.instructions().len() * (width + 5 + run.longest());
            text.resize(start + length + size_of::<LineRoom>(), b' ');
            let room = &mut text[..];
            for instruction in run.instructions() {
                let (line, address): (&mut LineRoom, _) = (part_of(room, start), base.wrapping_add(at as u64));
                lines[(at - first) / 4] = NonZeroUsize::new(start);
                *part_of(line, 2) = digits::lower((address as u32) << (32 - 4 * width));
                *part_of(line, 2 + width) = *b"  ";
                instruction.write(part_of(line, width + 4));
                line[width + 4 + instruction.length()] = b'\n';
                (start, at) = (start + width + 5 + instruction.length(), at + instruction.size());
                if let Some(distance) = instruction.branch_offset() {
                    branches.push(Branch { gap: start - 1, target: branch_target(address, distance), unprinted: None });
                }
            }
            text.truncate(start);
        }
        at
    }

    /// Drafts a line from its instruction on, if a stencil gives that. Returns the instruction's size.
    fn draft_stencilled(&self, at: usize, stencils: &mut Stencils<'a>, text: &mut Vec<u8>) -> Option<usize> {
        let code = &self.section.bytes[at..self.range.end];
        let (run, start) = (stencils.run(code, 1)?, text.len());
        let instruction = run.instructions().find(|instruction| instruction.branch_offset().is_none())?;
        text.resize(start + size_of::<StencilText>(), b' ');
        instruction.write(part_of(text, start));
        text.truncate(start + instruction.length());
        self.finish_line(&code[..run.size()], start, &[], text);
        Some(run.size())
    }

    /// Drafts any line from its instruction on, and takes the references into that. Returns the instruction's size.
    fn draft_decoded(
        &self,
        at: usize,
        high: HighVgprs,
        references: &mut &[Reference],
        draft: &mut Draft,
        text: &mut Vec<u8>,
    ) -> usize {
        let mut step = Step::at(&self.isa, self.section.bytes, at);
        step.show_high_vgprs(high);
        let count = references.iter().take_while(|reference| reference.relocation.offset < step.end() as u64).count();
        let here = references.split_off(..count).unwrap_or_default();
        // A branch with a relocation has no distance yet.
        match step.target(self.section.header.address).filter(|_| here.is_empty()) {
            Some(target) => draft.branches.push(Branch { gap: text.len(), target, unprinted: Some(at) }),
            None => self.print_step(&mut step, here, None, text),
        }
        step.bytes.len()
    }

    /// For each step, the high bits of its VGPRs and the live registers. Each is empty where it is not needed.
    fn analyse(&self) -> (Vec<HighVgprs>, Vec<Pressure>) {
        let (has_high_vgprs, is_live) = (HighVgprs::exist_in(&self.isa), self.listing.liveness);
        let range = if has_high_vgprs || is_live { self.range.clone() } else { 0..0 };
        let mut steps: Vec<_> = steps(&self.isa, self.section.bytes, range).collect();
        let bits = if has_high_vgprs { high_vgprs(&steps) } else { Vec::new() };
        if !is_live {
            return (bits, Vec::new());
        }
        for (step, &bits) in steps.iter_mut().zip(&bits) {
            step.show_high_vgprs(bits);
        }
        let flow = ControlFlow::of(&steps, &self.section.settled_addresses(0, &steps));
        (bits, Liveness::of(&self.isa, &steps, &flow, Entry::of(self.function.setup)).pressure)
    }

    /// Afterwards the word of each label has its number in `lines`.
    fn find_labels(&self, Draft { lines, branches, locals, .. }: &mut Draft<'a>) {
        let (section, end) = (self.section, self.section.address_of(self.range.end));
        let own = &section.labels[self.function.label];
        let later = section.labels[self.function.label..].iter().skip_while(|label| label.address == own.address);
        let named = later.take_while(|label| label.address < end).map(|label| (label.address, Some(label)));
        locals.clear();
        for (address, label) in named.chain(branches.iter().map(|branch| (branch.target, None))) {
            let Some(word) = self.word_at(address) else { continue };
            // Only the first to ask gets the line.
            if let Some(line) = lines.get_mut(word).and_then(Option::take) {
                locals.push(LocalLabel { word, line: line.get(), label });
            }
        }
        locals.sort_unstable_by_key(|local| local.word);
        for (index, local) in locals.iter().enumerate() {
            lines[local.word] = NonZeroUsize::new(index + 1);
        }
    }

    /// From the start of the function.
    fn word_at(&self, address: u64) -> Option<usize> {
        let offset = usize::try_from(address.wrapping_sub(self.section.address_of(self.range.start))).ok()?;
        offset.is_multiple_of(4).then_some(offset / 4)
    }

    /// The labels, and what goes into the gaps.
    fn print_names(&self, draft: &Draft<'a>, insertions: &mut Insertions) {
        let mut branches = draft.branches.iter().peekable();
        for index in 0..=draft.locals.len() {
            let line = draft.locals.get(index).map_or(usize::MAX, |local| local.line);
            // A gap is at the end of its line, which is where the next line starts.
            while let Some(&Branch { gap, target, unprinted }) = branches.next_if(|branch| branch.gap <= line) {
                let out = insertions.at(gap);
                match unprinted {
                    Some(at) => {
                        self.print_step(&mut Step::at(&self.isa, self.section.bytes, at), &[], Some(draft), out)
                    }
                    None => self.print_target(draft, target, out),
                }
            }
            if index < draft.locals.len() {
                let out = insertions.at(line);
                self.listing.styled(YELLOW, out, |out| self.print_local(&draft.locals, index, out));
                out.extend_from_slice(b":\n");
            }
        }
    }

    /// Appends a line from its instruction on. With the finished `draft`, a branch names its target.
    #[inline(never)]
    fn print_step(&self, step: &mut Step, references: &[Reference], draft: Option<&Draft>, out: &mut Vec<u8>) {
        let (isa, text) = (&self.isa, out.len());
        let odd_bits = match &step.instruction {
            Some(instruction) if !isa.is_canonical(instruction) => step.spell(isa),
            _ => Some(OddBits::default()),
        };
        if odd_bits.is_none() {
            // No text assembles to these words, so what they would be is only a comment.
            print_data(step.bytes, out);
            out.extend_from_slice(b" ; ");
        }
        match (draft, step.target(self.section.header.address)) {
            (Some(draft), Some(target)) => {
                step.print_naming(isa, None, |out| self.print_target(draft, target, out), out)
            }
            _ => step.print(isa, out),
        }
        if let Some(odd_bits) = odd_bits.filter(|&bits| bits != OddBits::default()) {
            odd_bits.print(out);
        }
        self.finish_line(step.bytes, text, references, out);
    }

    fn print_target(&self, draft: &Draft, target: u64, out: &mut Vec<u8>) {
        if let Some(&Some(number)) = self.word_at(target).and_then(|word| draft.lines.get(word)) {
            return self.print_local(&draft.locals, number.get() - 1, out);
        }
        let label = self.listing.program.label_near(self.section, target);
        if let Some(label) = label {
            push_name(&self.section.names.of(label), out);
        }
        if label.is_none_or(|label| label.address != target) {
            out.extend_from_slice(if label.is_some() { b"+0x" } else { b"0x" });
            digits::push_hex(out, target - label.map_or(0, |label| label.address), 1);
        }
    }

    fn print_local(&self, locals: &[LocalLabel], index: usize, out: &mut Vec<u8>) {
        match locals[index].label {
            Some(label) => push_name(&self.section.names.of(label), out),
            None => {
                out.extend_from_slice(b".L");
                digits::push_decimal(out, index);
            }
        }
    }

    fn print_pressure(&self, Pressure { vgprs, agprs, sgprs }: Pressure, out: &mut Vec<u8>) {
        // Writing to a vector cannot fail.
        let _ = match self.isa.processor().has_agprs() {
            true => write!(out, " {vgprs:4}v {agprs:3}a {sgprs:3}s"),
            false => write!(out, " {vgprs:4}v {sgprs:3}s"),
        };
    }

    /// Colours the instruction that starts at `text`, and appends the comments.
    fn finish_line(&self, bytes: &[u8], text: usize, references: &[Reference], out: &mut Vec<u8>) {
        if self.listing.encodings || !references.is_empty() {
            digits::pad(out, text, ENCODING_COLUMN);
        }
        if self.listing.colour {
            let end = out[text..].iter().position(|&byte| byte == b' ').map_or(out.len(), |length| text + length);
            let colour = mnemonic_colour(&out[text..end]);
            out.splice(end..end, RESET.iter().copied());
            out.splice(text..text, colour.iter().copied());
        }
        if self.listing.encodings {
            self.listing.styled(DIM, out, |out| {
                out.extend_from_slice(b" ;");
                print_encoding(bytes, out);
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

/// By the unit that runs it: scalar, vector, or memory. Data is red.
fn mnemonic_colour(mnemonic: &[u8]) -> &'static [u8] {
    match mnemonic {
        [b's', b'_', ..] => CYAN,
        [b'v', b'_', ..] => GREEN,
        [b'.', ..] => RED,
        _ => MAGENTA,
    }
}
