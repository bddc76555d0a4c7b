//! Writes kernel descriptors: as directives that can be edited or, where none would do, as words.

use hsaco_isa::Processor;

use super::marks::{Mark, Need};
use super::print::{Pen, push_visibility};
use super::spelling::put;
use crate::object::descriptor::{self, ENTRY, ENTRY_OFFSET, Role, SGPR_GRANULE, WAVE32};

impl Pen<'_> {
    pub fn descriptor(&mut self, symbol: usize, kernel: Option<usize>, entry: u64) {
        let (printer, range) = (self.printer, self.piece.range.clone());
        let mut bytes = self.piece.bytes.to_vec();
        ENTRY.set(&mut bytes, 0);
        let symbols = &printer.image.symbols;
        let block = kernel.map(|kernel| directives(&symbols[kernel].name, &bytes, printer.image.isa.processor()));
        let Some(block) = block.filter(|block| printer.gives(block, ".text", &bytes)) else {
            let field = range.start + ENTRY_OFFSET as u64;
            self.data(range.start..field);
            self.reach(field, field + 8);
            self.out.extend(b"\t.quad ");
            printer.marks.push_name(printer.image, entry, Need::Fixed, &mut self.out);
            put!(self.out, "@rel64+{ENTRY_OFFSET}\n");
            return self.data(field + 8..range.end);
        };
        self.out.push(b'\n');
        if range.start.is_multiple_of(descriptor::SIZE as u64) {
            put!(self.out, "\t.p2align {}\n", descriptor::SIZE.ilog2());
        }
        // The block defines the descriptor's own symbol.
        for &(address, mark) in std::mem::take(&mut self.marks) {
            if mark != Mark::Symbol(symbol) && mark != Mark::End(symbol) {
                self.mark(range.start, address, mark);
            }
        }
        self.out.extend(block);
        push_visibility(&symbols[symbol], &mut self.out);
    }
}

fn directives(kernel: &str, bytes: &[u8], processor: &Processor) -> Vec<u8> {
    let (mut out, mut rest) = (Vec::new(), bytes.to_vec());
    let major = processor.version.major;
    put!(out, "\t.amdhsa_kernel {kernel}\n");
    for field in descriptor::fields(processor) {
        let stored = field.bits.get(bytes);
        let value = match field.role {
            Role::Undirected | Role::Reserve => continue,
            Role::NextFreeSgpr if major >= 10 => {
                put!(out, "\t\t.amdhsa_{} 0 ; has no effect on this GPU\n", field.name);
                continue;
            }
            // By default the assembler adds all the special registers, which is safe whatever an edit uses.
            Role::NextFreeSgpr => {
                let (special, most) = if major >= 8 { (6, 102) } else { (2 * u64::from(major) - 10, 104) };
                ((stored + 1) * u64::from(SGPR_GRANULE) - special).min(most)
            }
            Role::NextFreeVgpr => {
                (stored + 1) * u64::from(descriptor::vgpr_granule(processor, major >= 10 && WAVE32.get(bytes) != 0))
            }
            Role::AccumOffset => 4 * (stored + 1),
            Role::Plain(_) | Role::UserSgprs(_) | Role::UserSgprCount => stored,
        };
        put!(out, "\t\t.amdhsa_{} {value}\n", field.name);
        field.bits.set(&mut rest, 0);
    }
    for (index, &word) in rest.as_chunks().0.iter().enumerate().filter(|(_, word)| **word != [0; 4]) {
        put!(out, "\t\t.hsaco_reserved_bits {}, {:#x}\n", 4 * index, u32::from_le_bytes(word));
    }
    put!(out, "\t.end_amdhsa_kernel\n");
    out
}
