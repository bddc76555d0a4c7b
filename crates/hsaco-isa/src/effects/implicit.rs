//! The accesses to registers that no operand names.

use hsaco_table::{Generation, Operand, Syntax, Uses};

use super::AccessKind::{PartialWrite, Read, Write};
use super::{Access, Accesses, Location};
use crate::register::{EXEC, Named};
use crate::symbolic::hwreg;
use crate::{File, Instruction, Register};

impl Instruction {
    pub(super) fn add_implicit_accesses(&self, uses: Uses, accesses: &mut Accesses) {
        let (exec, m0) = (Location::named(EXEC, self.exec_count(uses)), Location::named(self.set.m0(), 1));
        for (flag, location, kind) in [
            (Uses::READS_VCC, Location::Register(self.vcc()), Read),
            (Uses::READS_EXEC, exec, Read),
            (Uses::WRITES_EXEC, exec, Write),
            (Uses::READS_SCC, Location::Scc, Read),
            (Uses::WRITES_SCC, Location::Scc, Write),
            (Uses::READS_M0, m0, Read),
            (Uses::SETS_M0, m0, PartialWrite),
            (Uses::READS_MODE, Location::MODE, Read),
            (Uses::SETS_MODE, Location::MODE, PartialWrite),
        ] {
            if uses.contains(flag) {
                accesses.push(Access::implicit(location, kind));
            }
        }
        if uses.intersects(Uses::READS_HWREG | Uses::WRITES_HWREG) {
            self.add_hardware_register(uses, accesses);
        }
        if uses.contains(Uses::READS_FLAT_SCRATCH) {
            self.add_flat_scratch(accesses);
        }
        if uses.contains(Uses::BRANCH_STACK) {
            // An entry is a mask and an address.
            let entry = Location::Register(Register { file: File::Sgpr, first: 0, count: 4 });
            for kind in [Read, PartialWrite] {
                accesses.push(Access { is_indexed: true, ..Access::implicit(entry, kind) });
            }
        }
    }

    fn exec_count(&self, uses: Uses) -> u8 {
        if uses.contains(Uses::SIZED_EXEC)
            && let Some(first) = self.values().next()
        {
            return self.count(first);
        }
        if uses.contains(Uses::WIDE_EXEC) { 2 } else { self.vcc().count }
    }

    fn add_hardware_register(&self, uses: Uses, accesses: &mut Accesses) {
        for operand in self.shape().operands() {
            if let Operand::Immediate(field, Syntax::Hwreg) = *operand {
                let (id, offset, size) = hwreg::split(self.words.get(field));
                let kind = match (offset, size) {
                    _ if uses.contains(Uses::READS_HWREG) => Read,
                    (0, 32) => Write,
                    _ => PartialWrite,
                };
                accesses.push(Access::implicit(Location::Hardware(id as u8), kind));
            }
        }
    }

    /// gfx94x, gfx11 and later set the base themselves.
    fn add_flat_scratch(&self, accesses: &mut Accesses) {
        let generation = self.set.generation();
        if generation == Generation::Gfx10 {
            for id in hwreg::FLAT_SCRATCH {
                accesses.push(Access::implicit(Location::Hardware(id as u8), Read));
            }
        } else if generation < Generation::Cdna3
            && let Some(base) = Named::all().find(|named| named.name == "flat_scratch" && named.is_in(self.set))
        {
            accesses.push(Access::implicit(Location::named(base.code, 2), Read));
        }
    }
}
