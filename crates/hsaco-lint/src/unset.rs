//! Reads of registers that no path has written. The state is the set of registers that some path has.

use std::ops::Range;

use foldhash::HashMap;
use hsaco_abi::InitialRegisters;

use crate::fault::Fault;
use crate::function::Code;
use crate::op::{FIRST_VGPR, Op, Registers, Roles, SCC, Span, Traits, Use};
use crate::rules;
use crate::solver::{Analysis, Entry};

/// How many instructions an unset value is followed for.
const FARTHEST_USE: usize = 64;
/// A shorter block is run again sooner than its result is kept.
const LONG_BLOCK: usize = 8;

pub struct Unset<'a> {
    pub code: &'a Code<'a>,
    pub initial: InitialRegisters,
    /// By its first step, what each block that has had no fault leaves written. More paths to it cannot give it one.
    pub after_sound: HashMap<usize, Registers>,
}

impl Analysis for Unset<'_> {
    type State = Registers;

    fn enter(&self, entry: Entry) -> Registers {
        if entry != Entry::Kernel {
            return Registers::ALL;
        }
        let mut written = Registers::NONE;
        let (sgprs, vgprs) = (0..self.initial.sgprs as u16, FIRST_VGPR..FIRST_VGPR + self.initial.vgprs as u16);
        // The trap registers, which hold the work-group's number on gfx12, EXEC, and the hardware registers.
        for first in [sgprs, vgprs, 108..124, 126..128, SCC + 1..FIRST_VGPR].into_iter().flatten() {
            written.insert(Span { first, count: 1 });
        }
        written
    }

    fn run(&mut self, steps: Range<usize>, written: &mut Registers, faults: &mut Vec<Fault>) {
        if let Some(known) = self.after_sound.get(&steps.start) {
            written.extend(known);
            return;
        }
        for step in steps.clone() {
            let op = self.code.op(step);
            let uses = self.code.ops.uses(op);
            // Most instructions name only registers that have long been written.
            if !uses.iter().all(|found| written.contains(found.span)) {
                for found in uses {
                    if let Some(register) = written.first_missing(found.span).filter(|_| needs_value(found, op)) {
                        faults.push(self.fault(step..steps.end, found, register, written));
                    }
                }
                uses.iter().filter(|found| found.is_write()).for_each(|found| written.insert(found.span));
            }
            if op.is(Traits::CALL | Traits::STARTS_INDEXING) || op.roles.contains(Roles::INDEXED) {
                *written = Registers::ALL;
            }
        }
        if faults.is_empty() && steps.len() >= LONG_BLOCK {
            self.after_sound.insert(steps.start, written.clone());
        }
    }

    fn join(&self, into: &mut Registers, from: &Registers) -> bool {
        into.extend(from)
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
    fn fault(&self, rest: Range<usize>, found: &Use, register: Span, written: &mut Registers) -> Fault {
        let (step, op) = (rest.start, self.code.op(rest.start));
        let first = register.first;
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
            written.insert(register);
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
        let mut spoiled = Registers::NONE;
        spoiled.insert(register);
        for step in steps.take(FARTHEST_USE) {
            let op = self.code.op(step);
            let uses = self.code.ops.uses(op);
            let mut sources = uses.iter().filter(|found| needs_value(found, op) && !is_spill(found, op));
            let is_spoiled = sources.any(|found| spoiled.contains(found.span));
            if is_spoiled && op.is(Traits::SMEM | Traits::VMEM | Traits::LDS | Traits::BRANCH) && !op.is(Traits::IMAGE)
            {
                return true;
            }
            // A select may well drop it.
            let is_choice = op.is(Traits::COPY) && uses.iter().filter(|found| needs_value(found, op)).count() > 1;
            for found in uses.iter().filter(|found| found.is_write()) {
                spoiled.set(found.span, is_spoiled && !is_choice);
            }
        }
        false
    }
}
