//! Debug information that the assembler makes itself, after layout, when the addresses of the code are known.

mod frame;
mod info;
mod line;
mod spill;

pub use frame::{Frame, Frames, Operand, RULES, Rule};
pub use line::{File, Lines, Location};
pub use spill::SPILLS;

use super::unit::{Unit, leb128};

/// The smallest instruction, which is the unit of addresses in both tables.
const WORD: u64 = 4;

/// Appends the call frame and line tables to their sections. `source` is the name of the main file.
pub fn generate(unit: &mut Unit, source: &str, directory: &str) {
    frame::generate(unit);
    let described = unit.lines.describes_source().then(|| (unit.lines.version, unit.lines_sections()));
    line::generate(unit, source, directory);
    if let Some((version, sections)) = described {
        info::generate(unit, version, &sections, source, directory);
    }
}

impl Unit {
    fn unsigned(&mut self, value: u64) {
        leb128(value as i64, false, 0, self.bytes());
    }

    fn signed(&mut self, value: i64) {
        leb128(value, true, 0, self.bytes());
    }

    /// Appends what `write` does, after its length in 4 bytes.
    fn with_length(&mut self, write: impl FnOnce(&mut Self)) {
        self.integer(0, 4);
        let start = self.bytes().len();
        write(self);
        let length = (self.bytes().len() - start) as u32;
        self.bytes()[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }
}
