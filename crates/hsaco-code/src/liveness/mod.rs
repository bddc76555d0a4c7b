//! Which registers hold a value that is still needed.
//!
//! A vector write leaves the lanes that are off as they were, so it ends a value's life only for the active lanes. Going
//! backwards, this keeps what is needed apart for each group of lanes: for EXEC, and for each mask that is yet to be put
//! into it. An instruction that builds a mask hands those needs to the masks that its lanes come from. So a value that
//! is read after an `if` stays live through both arms, and one that is made and used inside an arm is live only there.
//!
//! A pass forwards adds two facts: where every lane is active, so that a write ends a life in all groups, and which
//! registers anything may have written, since no other holds a value. `docs/explain.md` lists what is assumed.

mod masks;
mod needs;
mod ops;
mod set;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use hsaco_abi::Setup;
use hsaco_isa::{File, Isa, Masking, Register};
use masks::FullMasks;
use needs::Needs;
use ops::{Ops, UseKind};
use set::{RegisterSet, SLOTS, Slots, Span, register_in};

use crate::loops::DepthFirst;
use crate::{ControlFlow, Step};

/// How many registers of each file are live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pressure {
    pub vgprs: u16,
    pub agprs: u16,
    /// The numbered ones, so without VCC.
    pub sgprs: u16,
}

impl Pressure {
    /// The greater count of each file.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self {
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            sgprs: self.sgprs.max(other.sgprs),
        }
    }
}

/// A register, and steps in a row before each of which it is live.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveRange {
    pub register: Register,
    pub steps: Range<usize>,
}

/// Which registers hold a value when a function starts.
#[derive(Clone, Copy, Debug)]
pub enum Entry {
    /// So many, from the first of each file on.
    Kernel { vgprs: u8, sgprs: u8 },
    /// Any may.
    Callee,
}

impl Entry {
    /// `setup` is the function's, if it is a kernel.
    pub fn of(setup: Option<Setup>) -> Self {
        let Some(initial) = setup.map(|setup| setup.initial_registers()) else { return Self::Callee };
        Self::Kernel { vgprs: initial.vgprs as u8, sgprs: initial.sgprs as u8 }
    }

    fn registers(self) -> RegisterSet {
        let Self::Kernel { vgprs, sgprs } = self else { return RegisterSet::ALL };
        let mut set = RegisterSet::default();
        for (file, count) in [(File::Vgpr, vgprs), (File::Sgpr, sgprs)] {
            Span::of(Register { file, first: 0, count }, None).inspect(|&span| set.insert(span));
        }
        set
    }
}

#[derive(Clone, Debug, Default)]
pub struct Liveness {
    /// For each step, what is live before it, or else after it with its results, whichever is more.
    pub pressure: Vec<Pressure>,
    /// By register, and then in the order of the code.
    pub ranges: Vec<LiveRange>,
}

impl Liveness {
    /// The VGPRs of `steps` must have their [high bits](crate::show_high_vgprs).
    pub fn of(isa: &Isa, steps: &[Step], flow: &ControlFlow, entry: Entry) -> Self {
        let mask_size = if isa.wave32() { 1 } else { 2 };
        let (ops, walk) = (Ops::of(steps, flow, mask_size), DepthFirst::of(flow));
        let mut solver = Solver { steps, flow, ops, walk, mask_size, is_full: vec![false; steps.len()] };
        let written = solver.solve_forwards(entry);
        let needs = solver.solve_backwards();
        solver.collect(&written, &needs)
    }
}

/// What is known before a block from the paths that lead to it.
#[derive(Clone, Copy)]
struct Past {
    written: RegisterSet,
    full: FullMasks,
}

struct Solver<'a> {
    steps: &'a [Step<'a>],
    flow: &'a ControlFlow,
    ops: Ops,
    walk: DepthFirst,
    mask_size: u8,
    /// For each step, whether every lane surely runs it.
    is_full: Vec<bool>,
}

impl Solver<'_> {
    /// For each block, its place in postorder.
    fn ranks(&self) -> Vec<usize> {
        let mut ranks = vec![0; self.flow.blocks.len()];
        for (rank, &block) in self.walk.postorder.iter().enumerate() {
            ranks[block] = rank;
        }
        ranks
    }

    /// Fills in `is_full`, and gives the registers that may have been written before each block.
    fn solve_forwards(&mut self, entry: Entry) -> Vec<RegisterSet> {
        let (ranks, mut before) = (self.ranks(), vec![None; self.flow.blocks.len()]);
        let mut pending = BTreeSet::new();
        if let Some(first) = before.first_mut() {
            *first = Some(Past { written: entry.registers(), full: FullMasks::AT_ENTRY });
            pending.insert(ranks[0]);
        }
        while let Some(block) = pending.pop_last().map(|rank| self.walk.postorder[rank]) {
            let Some(mut past) = before[block] else { continue };
            for step in self.flow.blocks[block].steps.clone() {
                self.is_full[step] = past.full.has_full_exec(self.mask_size);
                past.full = past.full.after(self.ops.mask_writes(step));
                self.add_written(step, &mut past.written);
            }
            for next in self.flow.blocks[block].successors.iter().map(|id| id.0 as usize) {
                if join(&mut before[next], &past) {
                    pending.insert(ranks[next]);
                }
            }
        }
        // What the entry does not reach may be a routine that is called.
        before.into_iter().map(|past| past.map_or(RegisterSet::ALL, |past| past.written)).collect()
    }

    fn add_written(&self, step: usize, written: &mut RegisterSet) {
        for used in self.ops.uses(step).iter().filter(|used| !matches!(used.kind, UseKind::Read | UseKind::WaveRead)) {
            written.insert(used.span);
        }
    }

    /// What is needed after each block.
    fn solve_backwards(&self) -> Vec<Needs> {
        let (ranks, mut after) = (self.ranks(), vec![Needs::default(); self.flow.blocks.len()]);
        let (mut pending, mut position): (BTreeSet<usize>, _) = ((0..ranks.len()).collect(), 0);
        // In whole rounds, so that an inner loop is not solved again for each step of an outer one.
        while let Some(&rank) = pending.range(position..).next().or(pending.first()) {
            pending.remove(&rank);
            position = rank + 1;
            let block = self.walk.postorder[rank];
            let mut needs = after[block].clone();
            for step in self.flow.blocks[block].steps.clone().rev() {
                needs.step_back(self.ops.uses(step), self.ops.mask_writes(step), self.is_full[step]);
            }
            for from in self.flow.blocks[block].predecessors.iter().map(|id| id.0 as usize) {
                if after[from].add(&needs, self.carries_lanes(from, block)) {
                    pending.insert(ranks[from]);
                }
            }
        }
        after
    }

    /// False for an edge that is taken only when no lane is active.
    fn carries_lanes(&self, from: usize, to: usize) -> bool {
        let block = &self.flow.blocks[from];
        match self.steps[block.steps.end - 1].instruction.and_then(|last| last.masking()) {
            _ if block.successors.len() < 2 => true,
            Some(Masking::JumpsIfNone) => to == from + 1,
            Some(Masking::JumpsIfAny) => to != from + 1,
            _ => true,
        }
    }

    fn collect(&self, written_before: &[RegisterSet], needs_after: &[Needs]) -> Liveness {
        let (mut pressure, mut ranges) = (vec![Pressure::default(); self.steps.len()], RangeFinder::new());
        for (index, block) in self.flow.blocks.iter().enumerate().rev() {
            let mut history = self.written_in(block.steps.clone(), written_before[index]);
            let mut needs = needs_after[index].clone();
            let mut needed = needs.all();
            for step in block.steps.clone().rev() {
                let (uses, written) = (self.ops.uses(step), &history[history.len() - 1].1);
                for result in uses.iter().filter(|it| matches!(it.kind, UseKind::Overwrite | UseKind::PartialWrite)) {
                    needed.insert(result.span);
                }
                let after = needed.shared_with(written).pressure();
                history.pop_if(|(since, _)| *since > step);
                needs.step_back(uses, self.ops.mask_writes(step), self.is_full[step]);
                needed = needs.all();
                let live = needed.shared_with(&history[history.len() - 1].1);
                pressure[step] = after.max(live.pressure());
                ranges.note(step + 1, live);
            }
        }
        Liveness { pressure, ranges: ranges.finish() }
    }

    /// What may have been written before each step of a block at which that grows, and before the first.
    fn written_in(&self, steps: Range<usize>, mut written: RegisterSet) -> Vec<(usize, RegisterSet)> {
        let mut history = vec![(steps.start, written)];
        for step in steps {
            self.add_written(step, &mut written);
            if written != history[history.len() - 1].1 {
                history.push((step + 1, written));
            }
        }
        history
    }
}

/// True if `into` has changed.
fn join(into: &mut Option<Past>, from: &Past) -> bool {
    let Some(into) = into else { return into.replace(*from).is_none() };
    let full = FullMasks(into.full.0 & from.full.0);
    into.written.add(&from.written) | (std::mem::replace(&mut into.full, full) != full)
}

/// Turns the live registers of each step, from the last to the first, into ranges.
struct RangeFinder {
    live: Slots,
    ranges: Vec<Vec<Range<usize>>>,
}

impl RangeFinder {
    fn new() -> Self {
        Self { live: Slots::default(), ranges: vec![Vec::new(); SLOTS] }
    }

    /// `live` is what is live before the step that comes before `next`.
    fn note(&mut self, next: usize, live: Slots) {
        for slot in live.differences(&self.live) {
            match self.ranges[slot].last_mut() {
                Some(open) if !live.contains(slot) => open.start = next,
                _ => self.ranges[slot].push(0..next),
            }
        }
        self.live = live;
    }

    fn finish(self) -> Vec<LiveRange> {
        let mut all = Vec::new();
        for (slot, ranges) in self.ranges.into_iter().enumerate() {
            all.extend(ranges.into_iter().rev().map(|steps| LiveRange { register: register_in(slot), steps }));
        }
        all
    }
}
