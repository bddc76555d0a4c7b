//! What an instruction does: `table/effects.txt` has what holds for a row, and the bits say the rest.

mod access;
mod explicit;
mod implicit;

use hsaco_table::{Arithmetic, Class, Effects, Flow, Masking, Memory, Rules, Uses};

pub use access::{Access, AccessKind, Accesses, Location, RegisterHalf};

use crate::Instruction;

impl Instruction {
    /// The kind of unit that runs it.
    #[inline]
    pub fn class(&self) -> Class {
        match self.effects().class {
            Class::Lds if self.modifier("gds") != 0 => Class::Gds,
            class => class,
        }
    }

    /// What it does with memory, if its class [is one of memory](Class::is_memory).
    pub fn memory(&self) -> Option<Memory> {
        Some(match self.effects().memory? {
            Memory::Load if self.modifier("lds") != 0 => Memory::LoadToLds,
            Memory::Atomic if self.returns_in_data() || self.values().any(|value| self.is_result(value)) => {
                Memory::AtomicReturn
            }
            memory => memory,
        })
    }

    /// Where execution goes next. A direct jump or call has a [`branch_offset`](Self::branch_offset).
    #[inline]
    pub fn flow(&self) -> Flow {
        self.effects().flow
    }

    /// Which operation it is, if it is one of the scalar ones that addresses are built with.
    #[inline]
    pub fn arithmetic(&self) -> Option<Arithmetic> {
        self.effects().arithmetic
    }

    /// What it does with masks of lanes, if it is one of the instructions that build, store or test them.
    pub fn masking(&self) -> Option<Masking> {
        self.effects().masking
    }

    /// Whether its destination gets EXEC as it was.
    pub fn saves_exec(&self) -> bool {
        self.effects().uses.contains(Uses::SAVES_EXEC)
    }

    /// The bytes that it moves for each lane, or at each of its two addresses. `None` where a descriptor decides.
    pub fn access_bytes(&self) -> Option<u32> {
        let moves_data = !matches!(self.effects().memory?, Memory::Cache | Memory::Other);
        self.effects().width.filter(|_| moves_data).map(|width| width.bytes())
    }

    /// Whether it changes which registers later operands stand for, as `s_set_gpr_idx_on` and `s_set_vgpr_msb` do.
    pub fn renumbers_registers(&self) -> bool {
        self.effects().uses.contains(Uses::RENUMBERS)
    }

    /// Every register that it reads or writes: those of its operands in order, then the implicit ones.
    ///
    /// - One that is read and written is listed twice. `null` is left out.
    /// - A vector instruction reads EXEC, and leaves the lanes that are off as they were. That alone does not make a
    ///   write partial: [`AccessKind::Write`] is of all bits in the lanes that are on.
    /// - A VGPR has the high bits that [`with_high_vgprs`](Self::with_high_vgprs) gave.
    /// - A source counts in full even where `op_sel` or SDWA picks a part of it.
    /// - Left out are the reading of MODE by float arithmetic, the status bits that any instruction may set, and
    ///   whatever a callee or a trap handler does.
    pub fn accesses(&self) -> Accesses {
        let (mut accesses, uses) = (Accesses::new(), self.uses());
        self.add_explicit_accesses(uses, &mut accesses);
        self.add_implicit_accesses(uses, &mut accesses);
        accesses
    }

    #[inline]
    fn effects(&self) -> &'static Effects {
        self.form.effects(self.set)
    }

    /// Those of `effects.txt`, and those that the row or a modifier implies.
    fn uses(&self) -> Uses {
        let (mut uses, rules) = (self.effects().uses, self.shape().rules);
        if rules.contains(Rules::ADDS_TO_DST) {
            uses |= Uses::READS_DST;
        }
        if rules.contains(Rules::READS_VCC) {
            uses |= Uses::READS_VCC;
        }
        if rules.contains(Rules::READS_M0) {
            uses |= Uses::READS_M0;
        }
        if !self.may_have_modifier_set() {
            return uses;
        }
        if self.modifier("row_en") != 0 {
            uses |= Uses::READS_M0;
        }
        if self.effects().class == Class::Lds && self.modifier("gds") != 0 {
            uses |= Uses::READS_M0;
        }
        if self.modifier("lds") != 0 {
            uses = (uses | Uses::READS_M0) - Uses::LOADS_DATA;
        }
        uses
    }

    /// Whether it is an atomic that has no operand for its result, and whose bits ask for one.
    fn returns_in_data(&self) -> bool {
        self.effects().uses.contains(Uses::RETURNS_IN_DATA)
            && (self.modifier("glc") | self.modifier("sc0") | self.modifier("th")) & 1 != 0
    }

    /// Scalar atomics have their data in the field of a destination.
    fn is_result(&self, value: &hsaco_table::Value) -> bool {
        value.is_destination && !self.effects().uses.contains(Uses::RETURNS_IN_DATA)
    }
}
