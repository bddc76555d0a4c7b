//! The lines of one function.
//!
//! Labels are numbered in the order of their addresses, which is known only at the function's end. So the lines are
//! drafted first, with a gap for the text of each branch, and then copied out with the labels and the branches.

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::Range;

use hsaco_abi::amdgpu::relocation_name;
use hsaco_code::{
    CodeSection, ControlFlow, Label, Liveness, Pressure, RecentTexts, Reference, Step, high_vgprs, print_data,
    print_encoding, steps,
};
use hsaco_elf::demangle;
use hsaco_io::digits;
use hsaco_io::text::printable;
use hsaco_isa::{HighVgprs, Isa, OddBits};

use crate::{DIM, Function, Listing, RESET, push_name};

/// Where the encoding starts, from the start of the instruction.
const ENCODING_COLUMN: usize = 60;

const RED: &[u8] = b"\x1b[31m";
const GREEN: &[u8] = b"\x1b[32m";
const YELLOW: &[u8] = b"\x1b[33m";
const MAGENTA: &[u8] = b"\x1b[35m";
const CYAN: &[u8] = b"\x1b[36m";

/// What a thread keeps from one function to the next.
pub struct Workspace<'a> {
    code_size: usize,
    /// For each size of wave.
    recent: [Option<RecentTexts>; 2],
    draft: Draft<'a>,
}

impl Workspace<'_> {
    pub fn for_code(code_size: usize) -> Self {
        Self { code_size, recent: [None, None], draft: Draft::default() }
    }
}

#[derive(Default)]
struct Draft<'a> {
    text: Vec<u8>,
    /// For each word of the code, where its line starts in the text, if an instruction starts at it.
    lines: Vec<Option<NonZeroUsize>>,
    /// Each with the place of its gap.
    branches: Vec<(usize, Step<'a>)>,
    locals: Vec<LocalLabel<'a>>,
}

/// An instruction that has a label, or is branched to.
struct LocalLabel<'a> {
    address: u64,
    label: Option<&'a Label<'a>>,
}

pub struct Body<'a> {
    pub listing: &'a Listing<'a>,
    pub function: &'a Function,
    pub section: &'a CodeSection<'a>,
    pub range: Range<usize>,
    pub isa: Isa,
}

impl<'a> Body<'a> {
    pub fn print(&self, workspace: &mut Workspace<'a>, out: &mut Vec<u8>) {
        let Workspace { code_size, recent, draft } = workspace;
        let recent = recent[self.function.wave_size as usize].get_or_insert_with(|| RecentTexts::for_code(*code_size));
        self.draft(recent, draft);
        self.find_labels(draft);
        self.copy_out(draft, out);
    }

    fn draft(&self, recent: &mut RecentTexts, draft: &mut Draft<'a>) {
        let Self { listing, section, range, .. } = self;
        let Draft { text, lines, branches, .. } = draft;
        // No line starts at 0.
        text.resize(1, 0);
        lines.clear();
        lines.resize(range.len().div_ceil(4), None);
        branches.clear();
        let (high_vgprs, pressures) = self.analyse();
        let (mut references, mut last_frames) = (section.references_from(range.start), Vec::new());
        let address_width = (16 - section.address_of(range.end).leading_zeros() as usize / 4).max(4);
        let (mut at, mut index) = (range.start, 0);
        let is_bare =
            listing.source_lines.is_none() && !listing.colour && high_vgprs.is_empty() && pressures.is_empty();
        while at < range.end {
            if is_bare && address_width <= 8 {
                let stop = references
                    .first()
                    .map_or(range.end, |next| next.relocation.offset.saturating_sub(8).min(range.end as u64) as usize);
                at = self.draft_known(at..stop, address_width, recent, text, lines);
                if at >= range.end {
                    break;
                }
            }
            let address = section.address_of(at);
            lines[(at - range.start) / 4] = NonZeroUsize::new(text.len());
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
            let is_plain = high == HighVgprs::default()
                && references.first().is_none_or(|next| next.relocation.offset >= at as u64 + 8);
            if is_plain && let Some(known) = recent.find(&section.bytes[at..]) {
                known.push_text(text);
                at += known.size;
            } else {
                let mut step = Step::at(&self.isa, section.bytes, at);
                step.show_high_vgprs(high);
                at = step.end();
                let count = references.iter().take_while(|reference| reference.relocation.offset < at as u64).count();
                let (here, start) = (references.split_off(..count).unwrap_or_default(), text.len());
                // A branch with a relocation has no distance yet.
                if step.target(0).is_some() && here.is_empty() {
                    branches.push((start, step));
                } else {
                    self.print_step(&mut step, here, None, text);
                    if is_plain {
                        recent.keep(&step, &text[start..]);
                    }
                }
            }
            index += 1;
        }
    }

    /// Drafts lines with nothing but address and text, as long as they are repeats. Returns where it stopped.
    #[inline(never)]
    fn draft_known(
        &self,
        Range { start: mut at, end }: Range<usize>,
        width: usize,
        recent: &mut RecentTexts,
        text: &mut Vec<u8>,
        lines: &mut [Option<NonZeroUsize>],
    ) -> usize {
        let (code, base, first) = (self.section.bytes, self.section.header.address as u32, self.range.start);
        while at < end
            && let Some(known) = recent.find(&code[at..])
        {
            let line = text.len();
            lines[(at - first) / 4] = NonZeroUsize::new(line);
            text.extend_from_slice(&[b' '; 12]);
            let margin = &mut text[line..][..12];
            margin[2..10].copy_from_slice(&digits::lower(base.wrapping_add(at as u32) << (32 - 4 * width)));
            margin[2 + width..][..2].fill(b' ');
            text.truncate(line + width + 4);
            known.push_text(text);
            at += known.size;
        }
        at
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
        (bits, Liveness::of(&self.isa, &steps, &flow, self.function.entry).pressure)
    }

    fn find_labels(&self, Draft { lines, branches, locals, .. }: &mut Draft<'a>) {
        let (section, end) = (self.section, self.section.address_of(self.range.end));
        let own = &section.labels[self.function.label];
        let later = section.labels[self.function.label..].iter().skip_while(|label| label.address == own.address);
        locals.clear();
        locals.extend(
            later.take_while(|label| label.address < end).map(|it| LocalLabel { address: it.address, label: Some(it) }),
        );
        for (_, step) in &*branches {
            locals.extend(step.target(section.header.address).map(|address| LocalLabel { address, label: None }));
        }
        locals.retain(|local| self.line_at(local.address, lines).is_some());
        locals.sort_by_key(|local| local.address);
        locals.dedup_by_key(|local| local.address);
    }

    /// Where in the draft the line of the instruction at an address starts.
    fn line_at(&self, address: u64, lines: &[Option<NonZeroUsize>]) -> Option<usize> {
        let offset = usize::try_from(address.wrapping_sub(self.section.address_of(self.range.start))).ok()?;
        Some(lines.get(offset / 4).filter(|_| offset.is_multiple_of(4))?.as_ref()?.get())
    }

    fn copy_out(&self, Draft { text, lines, branches, locals }: &mut Draft<'a>, out: &mut Vec<u8>) {
        let (mut copied, mut branches) = (1, branches.iter_mut().peekable());
        for index in 0..=locals.len() {
            let line = locals.get(index).and_then(|local| self.line_at(local.address, lines)).unwrap_or(text.len());
            // A gap is at the end of its line, which is where the next line starts.
            while let Some((gap, step)) = branches.next_if(|(gap, _)| *gap <= line) {
                out.extend_from_slice(&text[copied..*gap]);
                self.print_step(step, &[], Some(locals), out);
                copied = *gap;
            }
            out.extend_from_slice(&text[copied..line]);
            copied = line;
            if index < locals.len() {
                self.listing.styled(YELLOW, out, |out| print_local(locals, index, out));
                out.extend_from_slice(b":\n");
            }
        }
    }

    /// Appends a line from its instruction on. With `locals`, a branch names its target.
    #[inline(never)]
    fn print_step(&self, step: &mut Step, references: &[Reference], locals: Option<&[LocalLabel]>, out: &mut Vec<u8>) {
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
        match (locals, step.target(self.section.header.address)) {
            (Some(locals), Some(target)) => {
                step.print_naming(isa, None, |out| self.print_target(locals, target, out), out)
            }
            _ => step.print(isa, out),
        }
        if let Some(odd_bits) = odd_bits.filter(|&bits| bits != OddBits::default()) {
            odd_bits.print(out);
        }
        self.finish_line(step, text, references, out);
    }

    fn print_target(&self, locals: &[LocalLabel], target: u64, out: &mut Vec<u8>) {
        if let Ok(index) = locals.binary_search_by_key(&target, |local| local.address) {
            return print_local(locals, index, out);
        }
        let label = self.listing.program.label_near(self.section, target);
        if let Some(label) = label {
            push_name(&label.name, out);
        }
        if label.is_none_or(|label| label.address != target) {
            out.extend_from_slice(if label.is_some() { b"+0x" } else { b"0x" });
            digits::push_hex(out, target - label.map_or(0, |label| label.address), 1);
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
    fn finish_line(&self, step: &Step, text: usize, references: &[Reference], out: &mut Vec<u8>) {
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
                print_encoding(step.bytes, out);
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

fn print_local(locals: &[LocalLabel], index: usize, out: &mut Vec<u8>) {
    match locals[index].label {
        Some(label) => push_name(&label.name, out),
        None => {
            out.extend_from_slice(b".L");
            digits::push_decimal(out, index);
        }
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
