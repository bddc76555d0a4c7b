//! Reads of registers that no path has written. The state is the set of registers that some path has.

use std::ops::Range;

use hsaco_abi::InitialRegisters;

use crate::fault::Fault;
use crate::function::Code;
use crate::op::{FIRST_VGPR, Op, REGISTERS, Roles, SCC, Span, Traits, Use};
use crate::rules;
use crate::solver::{Analysis, Entry};

const WORDS: usize = (REGISTERS as usize).div_ceil(64);

pub struct Unset<'a> {
    pub code: &'a Code<'a>,
    pub initial: InitialRegisters,
}

#[derive(Clone)]
pub struct Written([u64; WORDS]);

impl Written {
    const ALL: Self = Self([u64::MAX; WORDS]);

    fn insert(&mut self, registers: Range<u16>) {
        for register in registers {
            self.0[usize::from(register / 64)] |= 1 << (register % 64);
        }
    }

    fn contains(&self, register: u16) -> bool {
        self.0[usize::from(register / 64)] >> (register % 64) & 1 != 0
    }
}

impl Analysis for Unset<'_> {
    type State = Written;

    fn enter(&self, entry: Entry) -> Written {
        if entry != Entry::Kernel {
            return Written::ALL;
        }
        let mut written = Written([0; WORDS]);
        written.insert(0..self.initial.sgprs as u16);
        written.insert(FIRST_VGPR..FIRST_VGPR + self.initial.vgprs as u16);
        // The trap registers, which hold the work-group's number on gfx12, and the hardware registers.
        written.insert(108..124);
        written.insert(SCC + 1..FIRST_VGPR);
        written
    }

    fn run(&mut self, steps: Range<usize>, written: &mut Written, faults: &mut Vec<Fault>) {
        for step in steps {
            let op = self.code.op(step);
            let uses = self.code.ops.uses(op);
            for found in uses.iter().filter(|found| needs_value(found, op)) {
                if let Some(first) = (found.span.first..found.span.end()).find(|&it| !written.contains(it)) {
                    faults.push(self.fault(step, op, found, first, written));
                }
            }
            for found in uses.iter().filter(|found| found.is_write()) {
                written.insert(found.span.first..found.span.end());
            }
            if op.is(Traits::CALL | Traits::STARTS_INDEXING) || op.roles.contains(Roles::INDEXED) {
                *written = Written::ALL;
            }
        }
    }

    fn join(&self, into: &mut Written, from: &Written) -> bool {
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

impl Unset<'_> {
    #[cold]
    fn fault(&self, step: usize, op: &Op, found: &Use, first: u16, written: &mut Written) -> Fault {
        let count = (first..found.span.end()).take_while(|&it| !written.contains(it)).count() as u8;
        let register = Span { first, count };
        let is_part = register != found.span && op.is(Traits::VALU | Traits::SALU | Traits::IMAGE);
        let rule = if op.is(Traits::COPY) || is_part { &rules::UNSET_COPY } else { &rules::UNSET_REGISTER };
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
        Fault { register: Some(register), ..fault }
    }
}
