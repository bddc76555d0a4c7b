//! The bits of gfx12's hardware registers that change which rules hold, and which VGPRs the operands stand for.

use std::ops::Range;

use hsaco_gpu::Generation;
use hsaco_isa::{Argument, Class, HighVgprs, Instruction, Location};

use crate::fault::Fault;
use crate::solver::{Analysis, Entry, Graph, TooTangled};
use crate::steps::Steps;

/// A hardware register's number, and a bit of it.
type HardwareBit = (u8, u32);
const EXPERT_SCHEDULING: HardwareBit = (26, 1);
const GROUPED_REPLAY: HardwareBit = (1, 25);

/// What may hold on some path to an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// Scheduling mode 2.
    pub is_expert: bool,
    /// Whether accesses that may be replayed overlap with other instructions.
    pub groups_replays: bool,
    /// The bits that every path has set, and those that any has.
    pub high_vgprs: (HighVgprs, HighVgprs),
}

/// The mode before each step. Empty where there is only one.
pub fn modes(graph: &Graph, steps: Steps, generation: Generation) -> Result<Vec<Mode>, TooTangled> {
    if generation < Generation::Gfx12 {
        return Ok(Vec::new());
    }
    let mut modes = Modes { steps, found: vec![Mode::default(); steps.len()] };
    graph.solve(&mut modes)?;
    Ok(modes.found)
}

struct Modes<'a> {
    steps: Steps<'a>,
    found: Vec<Mode>,
}

impl Analysis for Modes<'_> {
    type State = Mode;

    fn enter(&self, entry: Entry) -> Mode {
        Mode { groups_replays: entry != Entry::Kernel, ..Mode::default() }
    }

    fn run(&mut self, steps: Range<usize>, mode: &mut Mode, _: &mut Vec<Fault>) {
        for index in steps {
            self.found[index] = *mode;
            if let Some(instruction) = self.steps.instruction(index)
                && matches!(instruction.class(), Class::ScalarAlu | Class::Control)
            {
                mode.apply(instruction);
            }
        }
    }

    fn join(&self, into: &mut Mode, from: &Mode) -> bool {
        let joined = Mode {
            is_expert: into.is_expert || from.is_expert,
            groups_replays: into.groups_replays || from.groups_replays,
            high_vgprs: (into.high_vgprs.0.bounds(from.high_vgprs.0).0, into.high_vgprs.1.bounds(from.high_vgprs.1).1),
        };
        std::mem::replace(into, joined) != joined
    }
}

impl Mode {
    fn apply(&mut self, instruction: &Instruction) {
        self.high_vgprs = (self.high_vgprs.0.after(instruction), self.high_vgprs.1.after(instruction));
        if let Some(bits) = instruction.hardware_bits() {
            self.is_expert = written(instruction, bits, EXPERT_SCHEDULING).unwrap_or(self.is_expert);
            self.groups_replays = written(instruction, bits, GROUPED_REPLAY).unwrap_or(self.groups_replays);
        }
    }
}

/// What an instruction writes to a bit, if it does. A value from a register may be 1.
fn written(instruction: &Instruction, (first, count): (u32, u32), (register, bit): HardwareBit) -> Option<bool> {
    let writes = instruction.accesses().iter().any(|it| it.is_write() && it.location == Location::Hardware(register));
    let index = bit.checked_sub(first).filter(|&index| writes && index < count)?;
    Some(match instruction.arguments().last() {
        Some(Argument::Immediate(value)) => value >> index & 1 != 0,
        _ => true,
    })
}
