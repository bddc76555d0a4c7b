//! Reads of registers that no path has written. The state is the set of registers that some path has.

use std::ops::Range;

use hsaco_abi::InitialRegisters;

use crate::fault::Fault;
use crate::function::Code;
use crate::op::{FIRST_VGPR, Op, REGISTERS, Roles, SCC, Span, Traits, Use};
use crate::rules;
use crate::solver::{Analysis, Entry};

/// How many instructions an unset value is followed for.
const FARTHEST_USE: usize = 64;
const WORDS: usize = (REGISTERS as usize).div_ceil(64);

pub struct Unset<'a> {
    pub code: &'a Code<'a>,
    pub initial: InitialRegisters,
}

#[derive(Clone)]
pub struct Registers([u64; WORDS]);

impl Registers {
    const ALL: Self = Self([u64::MAX; WORDS]);

    fn insert(&mut self, registers: Range<u16>) {
        self.set(registers, true);
    }

    fn set(&mut self, registers: Range<u16>, is_member: bool) {
        for register in registers {
            let word = &mut self.0[usize::from(register / 64)];
            *word = *word & !(1 << (register % 64)) | u64::from(is_member) << (register % 64);
        }
    }

    fn contains(&self, register: u16) -> bool {
        self.0[usize::from(register / 64)] >> (register % 64) & 1 != 0
    }
}

impl Analysis for Unset<'_> {
    type State = Registers;

    fn enter(&self, entry: Entry) -> Registers {
        if entry != Entry::Kernel {
            return Registers::ALL;
        }
        let mut written = Registers([0; WORDS]);
        written.insert(0..self.initial.sgprs as u16);
        written.insert(FIRST_VGPR..FIRST_VGPR + self.initial.vgprs as u16);
        // The trap registers, which hold the work-group's number on gfx12, and the hardware registers.
        written.insert(108..124);
        written.insert(SCC + 1..FIRST_VGPR);
        written
    }

    fn run(&mut self, steps: Range<usize>, written: &mut Registers, faults: &mut Vec<Fault>) {
        for step in steps.clone() {
            let op = self.code.op(step);
            let uses = self.code.ops.uses(op);
            for found in uses.iter().filter(|found| needs_value(found, op)) {
                if let Some(first) = (found.span.first..found.span.end()).find(|&it| !written.contains(it)) {
                    faults.push(self.fault(step..steps.end, found, first, written));
                }
            }
            for found in uses.iter().filter(|found| found.is_write()) {
                written.insert(found.span.first..found.span.end());
            }
            if op.is(Traits::CALL | Traits::STARTS_INDEXING) || op.roles.contains(Roles::INDEXED) {
                *written = Registers::ALL;
            }
        }
    }

    fn join(&self, into: &mut Registers, from: &Registers) -> bool {
        let mut added = 0;
        for (own, other) in into.0.iter_mut().zip(from.0) {
            added |= other & !*own;
            *own |= other;
        }
        added != 0
    }
}

/// EXEC is set. Of the other registers that are only implied, many an instruction ignores the value.
#[inline]
fn needs_value(found: &Use, op: &Op) -> bool {
    if found.roles.intersects(Roles::WRITE | Roles::READ_EXEC | Roles::INDEXED) {
        return false;
    }
    let is_ignored = found.roles.contains(Roles::READ_SGPR) || op.is(Traits::CONTROL) && !op.is(Traits::BRANCH);
    !(found.roles.contains(Roles::IMPLICIT) && is_ignored)
}

/// Compilers save registers to scratch memory whatever they hold, and before gfx11 they do so through a buffer.
fn is_spill(found: &Use, op: &Op) -> bool {
    found.roles.contains(Roles::STORED) && op.is(Traits::SCRATCH | Traits::BUFFER)
}

impl Unset<'_> {
    /// `rest` is the block from the reader on.
    #[cold]
    fn fault(&self, rest: Range<usize>, found: &Use, first: u16, written: &mut Registers) -> Fault {
        let (step, op) = (rest.start, self.code.op(rest.start));
        let count = (first..found.span.end()).take_while(|&it| !written.contains(it)).count() as u8;
        let register = Span { first, count };
        let is_part = register != found.span
            && (op.is(Traits::VALU | Traits::SALU | Traits::IMAGE) || found.roles.contains(Roles::STORED));
        // Compilers add the wave's offset to the descriptor of scratch memory even where they have asked for neither.
        let is_scratch_setup = u32::from(first) == self.initial.sgprs
            && op.is(Traits::SALU)
            && op.writes.scalar_pairs == 1
            && op.reads.scalar_pairs & 1 != 0
            && self.initial.has_scratch_descriptor;
        let is_passed_on = op.is(Traits::COPY) && !self.matters(rest.clone(), register);
        let rule =
            if is_passed_on || is_part || is_scratch_setup { &rules::UNSET_COPY } else { &rules::UNSET_REGISTER };
        if *rule == rules::UNSET_REGISTER {
            // Once is enough.
            written.insert(register.first..register.end());
        }
        let help = match first {
            ..16 => "write it first, or ask for it with an '.amdhsa_user_sgpr_…' or '.amdhsa_system_sgpr_…' directive",
            _ if (FIRST_VGPR..FIRST_VGPR + 3).contains(&first)
                && !self.code.ops.isa.processor().packs_workitem_ids() =>
            {
                "write it first, or raise '.amdhsa_system_vgpr_workitem_id'"
            }
            _ => "write it first",
        };
        let fault = Fault::new(rule, (step, "read here"), "{} is read, but nothing has written it", help);
        let is_excused = *rule == rules::UNSET_REGISTER && !self.matters(rest, register);
        Fault { register: Some(register), ..fault }
            .excused(is_excused.then_some("its value is not seen to reach memory or a branch"))
    }

    /// Whether the value of `register` surely goes into an address, a store or a branch within some steps.
    fn matters(&self, steps: Range<usize>, register: Span) -> bool {
        let mut spoiled = Registers([0; WORDS]);
        spoiled.insert(register.first..register.end());
        for step in steps.take(FARTHEST_USE) {
            let op = self.code.op(step);
            let uses = self.code.ops.uses(op);
            let mut sources = uses.iter().filter(|found| needs_value(found, op) && !is_spill(found, op));
            let is_spoiled = sources.any(|found| (found.span.first..found.span.end()).all(|it| spoiled.contains(it)));
            if is_spoiled && op.is(Traits::SMEM | Traits::VMEM | Traits::LDS | Traits::BRANCH) && !op.is(Traits::IMAGE)
            {
                return true;
            }
            // A select may well drop it.
            let is_choice = op.is(Traits::COPY) && uses.iter().filter(|found| needs_value(found, op)).count() > 1;
            for found in uses.iter().filter(|found| found.is_write()) {
                spoiled.set(found.span.first..found.span.end(), is_spoiled && !is_choice);
            }
        }
        false
    }
}
