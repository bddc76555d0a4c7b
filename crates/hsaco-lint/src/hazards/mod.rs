//! Pairs of instructions that are too close, or that lack a dependency wait.
//!
//! The state is the list of earlier instructions that are first in some row, each with those rows and its distance.
//! Distance and cures take rows away. Where paths join, the lists are united and the shorter distance is kept.

mod gcn;
mod mfma;
mod rdna;
mod report;
mod row;
mod table;

use std::ops::Range;

use report::Breach;
use row::{Pair, Row, Unit};
use table::{FARTHEST, scalar_pairs};
pub use table::{Membership, Table, has_rules};

use crate::fault::Fault;
use crate::function::Code;
use crate::op::{Op, OpId, Roles, Signature, Traits, conflict};
use crate::solver::{Analysis, Entry, unite};

pub struct Hazards<'a> {
    code: &'a Code<'a>,
    table: &'a Table,
    /// The rows whose second instruction is somewhere in the function. The others need no record.
    possible: u64,
}

/// What lies between an instruction and the present one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Distance {
    states: u8,
    valus: u8,
    transcendentals: u8,
    /// The wait states that those instructions are likely to take.
    cost: u8,
    /// The branches that may skip code.
    skips: u8,
    /// The most passes of one MFMA.
    longest: u8,
}

impl Distance {
    fn of(op: &Op) -> Self {
        let (valus, transcendentals) = (op.is(Traits::VALU).into(), op.is(Traits::TRANS).into());
        Self { states: op.states, valus, transcendentals, cost: op.cost, skips: op.skips.into(), longest: op.duration }
    }

    #[inline]
    fn combine(self, other: Self, operation: impl Fn(u8, u8) -> u8) -> Self {
        Self {
            states: operation(self.states, other.states),
            valus: operation(self.valus, other.valus),
            transcendentals: operation(self.transcendentals, other.transcendentals),
            cost: operation(self.cost, other.cost),
            skips: operation(self.skips, other.skips),
            longest: operation(self.longest, other.longest),
        }
    }
}

/// An earlier instruction, for the rows on its results or for those on its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Earlier {
    rows: u64,
    /// Those of them that have yet to meet their `via`.
    dormant: u64,
    registers: Signature,
    key: u32,
    step: u32,
    op: OpId,
    distance: Distance,
}

impl Earlier {
    /// The shorter of two paths in each unit, blamed on the nearer instruction.
    fn join(&self, other: &Self) -> Self {
        let nearer = if other.distance.states < self.distance.states { other } else { self };
        Self { distance: self.distance.combine(other.distance, u8::min), ..*nearer }
    }
}

#[derive(Clone, Default)]
pub struct State {
    earlier: Vec<Earlier>,
    /// At least all of their rows.
    rows: u64,
    /// The pairs of SGPRs that the table's primer has marked.
    primed: u64,
}

impl Analysis for Hazards<'_> {
    type State = State;

    fn enter(&self, entry: Entry) -> State {
        if entry == Entry::Callee { self.after_other_function() } else { State::default() }
    }

    fn run(&mut self, steps: Range<usize>, state: &mut State, faults: &mut Vec<Fault>) {
        for step in steps {
            let op = self.code.op(step);
            if state.rows & op.hazards.second != 0 && state.earlier.iter().any(|it| self.suspects(it, op) != 0) {
                self.check(step, op, state, faults);
            }
            if state.rows
                & (self.table.with_distance | op.hazards.cure | op.hazards.via | self.table.cured_by_primed_read)
                != 0
            {
                self.age(op, state);
            }
            if op.is(Traits::CALL) {
                *state = self.after_other_function();
            }
            state.primed = if op.hazards.clears_primes { 0 } else { state.primed } | op.hazards.primes;
            if op.hazards.first & self.possible != 0 {
                self.record(step, op, state);
            }
        }
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        let is_more_primed = from.primed & !into.primed != 0;
        into.primed |= from.primed;
        into.rows |= from.rows;
        unite(&mut into.earlier, &from.earlier, |old, new| self.are_alike(old, new).then(|| old.join(new)))
            || is_more_primed
    }

    fn size(state: &State) -> usize {
        state.earlier.len()
    }
}

impl<'a> Hazards<'a> {
    /// `None` if the function has no pair of any row.
    pub fn new(code: &'a Code<'a>) -> Option<Self> {
        let (mut first, mut second) = (0, 0);
        for &id in code.ids {
            first |= code.ops[id].hazards.first;
            second |= code.ops[id].hazards.second;
        }
        (first & second != 0).then_some(Self { code, table: &code.ops.hazards, possible: first & second })
    }

    fn after_other_function(&self) -> State {
        let spans_calls = self.table.primer.as_ref().is_some_and(|primer| primer.spans_calls);
        State { primed: if spans_calls { u64::MAX } else { 0 }, ..State::default() }
    }

    /// Whether the nearer of two can stand for both.
    #[inline]
    fn are_alike(&self, one: &Earlier, other: &Earlier) -> bool {
        if (one.key, one.rows, one.dormant, one.registers) != (other.key, other.rows, other.dormant, other.registers) {
            return false;
        }
        let (one, other) = (&self.code.ops[one.op], &self.code.ops[other.op]);
        one.traits == other.traits
            && (!one.is(Traits::MATRIX | Traits::DOT) || one.mnemonic == other.mnemonic)
            && one.duration == other.duration
    }

    /// The rows that `op` may break.
    #[inline]
    fn suspects(&self, earlier: &Earlier, op: &Op) -> u64 {
        let rows = earlier.rows & !earlier.dormant & op.hazards.second;
        if rows != 0 && op.touches(earlier.registers) { rows } else { rows & self.table.unlinked }
    }

    #[inline]
    fn age(&self, op: &Op, state: &mut State) {
        let (passed, [by_states, by_valus, by_transcendentals]) = (Distance::of(op), &self.table.reach);
        let mut cured = op.hazards.cure;
        if state.rows & self.table.cured_by_primed_read != 0
            && op.is(Traits::SALU | Traits::CONTROL)
            && scalar_pairs(self.code.ops.uses(op), Roles::READ_SGPR) & state.primed != 0
        {
            cured |= self.table.cured_by_primed_read;
        }
        let mut left = 0;
        state.earlier.retain_mut(|earlier| {
            earlier.rows &= !cured;
            if earlier.rows & self.table.with_distance != 0 {
                let distance = earlier.distance.combine(passed, |old, more| (old + more).min(FARTHEST));
                earlier.distance = Distance { longest: earlier.distance.longest.max(passed.longest), ..distance };
                earlier.rows &= by_states[usize::from(distance.states)]
                    & by_valus[usize::from(distance.valus)]
                    & by_transcendentals[usize::from(distance.transcendentals)];
            }
            earlier.dormant &= earlier.rows & !op.hazards.via;
            left |= earlier.rows;
            earlier.rows != 0
        });
        state.rows = left;
    }

    #[inline]
    fn record(&self, step: usize, op: &Op, state: &mut State) {
        let mut all = op.hazards.first & self.possible;
        if op.writes.scalar_pairs & state.primed == 0 {
            all &= !self.table.primed;
        }
        let on_results = (all & !self.table.on_sources, op.writes, op.write_key);
        for (rows, registers, key) in [on_results, (all & self.table.on_sources, op.reads, op.read_key)] {
            if rows == 0 {
                continue;
            }
            // It stands for earlier ones with the same registers.
            if state.rows & rows != 0 {
                state.earlier.retain_mut(|earlier| {
                    let is_same = earlier.key == key && earlier.registers == registers;
                    earlier.rows &= !if is_same { rows } else { rows & self.table.unlinked };
                    earlier.dormant &= earlier.rows;
                    earlier.rows != 0
                });
            }
            state.rows |= rows;
            let (dormant, step, op) = (rows & self.table.with_via, step as u32, self.code.ids[step]);
            state.earlier.push(Earlier { rows, dormant, registers, key, step, op, distance: Distance::default() });
        }
    }

    #[inline(never)]
    fn check(&self, step: usize, op: &Op, state: &mut State, faults: &mut Vec<Fault>) {
        let mut breaches = Vec::new();
        for index in 0..state.earlier.len() {
            let mut rows = self.suspects(&state.earlier[index], op);
            while rows != 0 {
                let bit = 1 << rows.trailing_zeros();
                let row = &self.table.rows[rows.trailing_zeros() as usize];
                rows &= !bit;
                if let Some(breach) = self.breach(row, &state.earlier[index], op)
                    && (!row.needs_second_operand || self.has_second_operand(bit, &state.earlier[index], op, state))
                {
                    breaches.push(breach);
                    // The fix for its first reader is also that for the later ones.
                    state.earlier[index].rows &= !bit;
                }
            }
        }
        if !breaches.is_empty() {
            report::report(step, &mut breaches, faults);
        }
    }

    fn breach(&self, row: &'a Row, earlier: &Earlier, second: &Op) -> Option<Breach<'a>> {
        let (ops, first) = (self.code.ops, &self.code.ops[earlier.op]);
        let mut pair = Pair { first, second, conflict: None, longest_between: earlier.distance.longest };
        if row.is_linked {
            pair.conflict = Some(conflict((ops.uses(first), row.first.roles), (ops.uses(second), row.second.roles))?);
        }
        let (needed, found) = match row.unit {
            Unit::None => (row.exact.map_or(1, |holds| holds(&pair)), 0),
            Unit::WaitState => (row.exact.map_or(row.distance, |exact| exact(&pair)), earlier.distance.states),
            Unit::Valu => (row.exact.map_or(row.distance, |exact| exact(&pair)), earlier.distance.valus),
        };
        let (cause, cost) = (earlier.step as usize, earlier.distance.cost);
        let is_shortcut = earlier.distance.skips > 0 && first.is(Traits::MATRIX);
        (found < needed).then_some(Breach { row, cause, conflict: pair.conflict, needed, found, cost, is_shortcut })
    }

    /// Whether `op` also reads a result that came at most 2 vector instructions after `first`, and at most 4 ago.
    fn has_second_operand(&self, row: u64, first: &Earlier, op: &Op, state: &State) -> bool {
        let ops = self.code.ops;
        state.earlier.iter().any(|other| {
            let written = (ops.uses(&ops[other.op]), Roles::WRITE_VECTOR);
            other.rows & other.dormant & row != 0
                && other.distance.valus <= 4
                && matches!(first.distance.valus.checked_sub(other.distance.valus), Some(1..=3))
                && conflict(written, (ops.uses(op), Roles::READ_VECTOR)).is_some()
        })
    }
}
