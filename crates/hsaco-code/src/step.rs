//! One step through code: an instruction, or bytes that are none.

use std::ops::Range;

use hsaco_io::digits;
use hsaco_isa::{Argument, HighVgprs, Instruction, Isa, OddBits, Symbolizer};

pub const NOP: u32 = 0xbf80_0000;
/// What lies between functions: zeros, `s_nop 0` and `s_code_end`.
pub const FILLERS: [u32; 3] = [0, NOP, 0xbf9f_0000];

pub struct Step<'a> {
    /// From the start of the code.
    pub offset: usize,
    /// Whole words, or the last one to three bytes of the code.
    pub bytes: &'a [u8],
    pub instruction: Option<Instruction>,
}

impl<'a> Step<'a> {
    /// What is at `offset`, which must be inside `code`.
    #[inline]
    pub fn at(isa: &Isa, code: &'a [u8], offset: usize) -> Self {
        let rest = &code[offset..];
        let instruction = isa.decode_compiled(rest);
        let size = instruction.as_ref().map_or(rest.len().min(4), Instruction::size);
        Self { offset, bytes: &rest[..size], instruction }
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.offset + self.bytes.len()
    }

    /// Where it branches to, if the code starts at `base`.
    #[inline]
    pub fn target(&self, base: u64) -> Option<u64> {
        Some(branch_target(base.wrapping_add(self.offset as u64), self.instruction.as_ref()?.branch_offset()?))
    }

    /// Has it printed with the register that each operand really is.
    #[inline]
    pub fn show_high_vgprs(&mut self, high_vgprs: HighVgprs) {
        if let Some(instruction) = &mut self.instruction
            && high_vgprs != HighVgprs::default()
        {
            *instruction = instruction.with_high_vgprs(high_vgprs);
        }
    }

    /// Has it printed so that its text, with the odd bits after it, assembles to its bytes. `None` if no text does.
    pub fn spell(&mut self, isa: &Isa) -> Option<OddBits> {
        let Some(instruction) = &mut self.instruction else { return Some(OddBits::default()) };
        let odd_bits;
        (*instruction, odd_bits) = isa.spell(instruction, self.bytes)?;
        Some(odd_bits)
    }

    /// Appends the instruction, or a directive for the bytes.
    #[inline]
    pub fn print(&self, isa: &Isa, out: &mut Vec<u8>) {
        match &self.instruction {
            Some(instruction) => isa.print(instruction, out, &|_, _| {}),
            None => print_data(self.bytes, out),
        }
    }

    /// The same, with the names that `symbolizer` has for its addresses.
    pub fn print_with(&self, isa: &Isa, symbolizer: &mut dyn Symbolizer, out: &mut Vec<u8>) {
        match &self.instruction {
            Some(instruction) => isa.print_with(instruction, symbolizer, out),
            None => print_data(self.bytes, out),
        }
    }

    /// The same, with what `name` appends in the place of its operand number `argument`, or of its branch target.
    pub fn print_naming(&self, isa: &Isa, argument: Option<usize>, name: impl FnMut(&mut Vec<u8>), out: &mut Vec<u8>) {
        self.print_with(isa, &mut OneName { argument, name }, out);
    }
}

/// Where a branch at `address` goes.
#[inline]
pub fn branch_target(address: u64, branch_offset: i16) -> u64 {
    address.wrapping_add_signed(4 + i64::from(branch_offset) * 4)
}

/// Appends the words of an instruction in hexadecimal, each after a space.
#[inline]
pub fn print_encoding(bytes: &[u8], out: &mut Vec<u8>) {
    let (words, odd_bytes) = bytes.as_chunks();
    for &word in words {
        let mut text = [b' '; 9];
        text[1..].copy_from_slice(&digits::upper(u32::from_le_bytes(word)));
        out.extend_from_slice(&text);
    }
    for &byte in odd_bytes {
        let [.., high, low] = digits::upper(byte.into());
        out.extend_from_slice(&[b' ', high, low]);
    }
}

struct OneName<F> {
    argument: Option<usize>,
    name: F,
}

impl<F: FnMut(&mut Vec<u8>)> Symbolizer for OneName<F> {
    fn branch_target(&mut self, out: &mut Vec<u8>) -> bool {
        (self.name)(out);
        true
    }

    fn constant(&mut self, index: usize, _: Argument, out: &mut Vec<u8>) -> bool {
        if self.argument != Some(index) {
            return false;
        }
        (self.name)(out);
        true
    }
}

/// Appends `.long` for whole words, and `.byte` for anything else.
pub fn print_data(bytes: &[u8], out: &mut Vec<u8>) {
    if let (words, []) = bytes.as_chunks() {
        for (index, &word) in words.iter().enumerate() {
            out.extend_from_slice(if index == 0 { &b".long 0x"[..] } else { b", 0x" });
            out.extend_from_slice(&digits::lower(u32::from_le_bytes(word)));
        }
        return;
    }
    for (index, &byte) in bytes.iter().enumerate() {
        out.extend_from_slice(if index == 0 { b".byte 0x" } else { b", 0x" });
        digits::push_hex(out, byte.into(), 2);
    }
}

/// The steps that start in `range` of `code`. The last may end beyond it.
pub fn steps<'a>(isa: &Isa, code: &'a [u8], mut range: Range<usize>) -> impl Iterator<Item = Step<'a>> {
    std::iter::from_fn(move || {
        let step = (!range.is_empty()).then(|| Step::at(isa, code, range.start))?;
        range.start = step.end();
        Some(step)
    })
}

/// Which of a run of steps starts at `offset`.
pub fn index_at(steps: &[Step], offset: u64) -> Option<usize> {
    steps.binary_search_by_key(&offset, |step| step.offset as u64).ok()
}

#[cfg(test)]
pub(crate) mod tests {
    use hsaco_isa::{Numbers, Processor};

    use super::*;

    /// `lines` are instructions with `;` between them.
    pub fn with_steps<T>(gpu: &str, lines: &str, work: impl FnOnce(&[Step]) -> T) -> T {
        let (isa, mut code) = (Isa::new(Processor::named(gpu).unwrap()), Vec::new());
        for line in lines.split(';') {
            code.extend(isa.encode(&isa.parse(line.trim().as_bytes(), &mut Numbers).unwrap()).bytes());
        }
        work(&steps(&isa, &code, 0..code.len()).collect::<Vec<_>>())
    }
}
