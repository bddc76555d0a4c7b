//! Writes kernel descriptors: as directives that can be edited or, where none would do, as words.

use hsaco_abi::descriptor::{self, Descriptor, ENTRY, ENTRY_OFFSET};

use super::marks::{Mark, Scope};
use super::print::{PieceWriter, push_visibility};
use super::spelling::put;

impl PieceWriter<'_> {
    pub fn descriptor(&mut self, symbol: usize, kernel: Option<usize>, entry: u64) {
        let (printer, range) = (self.printer, self.piece.range.clone());
        let symbols = &printer.image.symbols;
        let Some(block) = kernel.and_then(|kernel| self.directives(&symbols[kernel].name)) else {
            let field = range.start + ENTRY_OFFSET as u64;
            self.data(range.start..field);
            self.reach(field, field + 8);
            self.out.extend(b"\t.quad ");
            printer.marks.push_name(printer.image, entry, Scope::Fixed, &mut self.out);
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

    /// `None` if they would not give the piece back.
    fn directives(&self, kernel: &str) -> Option<Vec<u8>> {
        let (mut bytes, mut block) = (*self.piece.bytes.first_chunk()?, Vec::new());
        ENTRY.set(&mut bytes, 0);
        Descriptor { bytes: &bytes, processor: self.printer.image.isa.processor() }.print_as_source(kernel, &mut block);
        self.printer.gives(&block, ".text", &bytes).then_some(block)
    }
}
