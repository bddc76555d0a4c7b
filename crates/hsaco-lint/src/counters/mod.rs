//! Registers that are used before a counter shows them to be free.
//!
//! The state is the list of instructions that may be in flight, each with how many younger ones of its queue have been
//! issued. A wait for N ends those with N or more. Where paths join, the lists are united and the lesser count is kept.

mod condition;
mod pending;
mod report;
mod table;

use std::borrow::Cow;
use std::ops::Range;

use condition::{Condition, common, is_changed_by, is_comparison};
use hsaco_gpu::Generation;
use pending::{Hold, Pending};
use report::Clash;
use table::{Counter, Limits, Queue};
pub use table::{Counting, drains};

use crate::fault::Fault;
use crate::function::Code;
use crate::op::{Op, OpId, Roles, Signature, Traits, conflict};
use crate::solver::{Analysis, Entry, unite};
use crate::{Severity, rules};

/// Beyond this, elapsed time changes no severity.
const LONGEST_TIME: i32 = 1 << 10;
/// The pair that holds a return address, as a bit of [`Signature::scalar_pairs`].
const RETURN_ADDRESS: u64 = 1 << 15;

pub struct Counters<'a> {
    pub code: &'a Code<'a>,
    pub is_callee: bool,
    /// Whether to go on following the replays that the hardware has drained.
    pub shows_drained: bool,
}

#[derive(Clone, Default)]
pub struct State {
    pending: Vec<Pending>,
    /// At least all of their registers.
    held: Signature,
    /// The counters on which a caller's loads may be pending.
    inherited: Vec<Counter>,
    /// The cost of the instructions so far in this block.
    now: i32,
    /// The comparison whose result SCC holds.
    scc: Option<OpId>,
    /// That of the last branch on SCC.
    condition: Option<Condition>,
    /// At least the pairs of SGPRs that these two, and the conditions of `pending`, depend on.
    compared: u64,
}

impl State {
    /// Ends what a wait covers. It takes as long as the last of those accesses needs.
    fn wait(&mut self, limits: &Limits) {
        let (now, mut stall, mut held) = (self.now, 0, Signature::default());
        self.pending.retain_mut(|pending| {
            let survives = pending.survives(|counter| limits[counter as usize]);
            if survives {
                held |= pending.registers;
            } else if pending.hold == Hold::Result {
                stall = stall.max(pending.ticket.queue.least_time().saturating_sub(pending.elapsed + now));
            }
            survives
        });
        self.held = held;
        self.pass_time(stall);
    }

    fn pass_time(&mut self, cost: i32) {
        self.now = (self.now + cost).min(i32::MAX / 2);
    }

    fn add(&mut self, new: Pending) {
        if self.held.meets(new.registers) {
            self.pending.retain(|old| !old.is_like(&new));
        }
        self.held |= new.registers;
        self.pending.push(Pending { elapsed: -self.now, condition: self.condition, ..new });
    }

    /// The hardware waits for replays by itself at a branch and the like, though LLVM 22 does not count on that.
    fn pass_control(&mut self, op: &Op) {
        for pending in &mut self.pending {
            pending.is_likely_done |= pending.hold == Hold::ReplaySource;
            pending.is_past_barrier |= op.is(Traits::BARRIER);
        }
    }
}

impl Analysis for Counters<'_> {
    type State = State;

    fn enter(&self, entry: Entry) -> State {
        let inherited =
            if entry == Entry::Callee { vec![Counter::Load, Counter::Lds, Counter::Scalar] } else { vec![] };
        State { inherited, ..State::default() }
    }

    fn run(&mut self, steps: Range<usize>, state: &mut State, faults: &mut Vec<Fault>) {
        for step in steps {
            let op = self.code.op(step);
            if let Some(limits) = &op.counting.limits {
                state.wait(limits);
                state.inherited.retain(|&counter| limits[counter as usize] != 0);
            }
            if let Some(queue) = op.counting.replay {
                // Going from one kind of memory to the other drains the counter.
                state.pending.retain(|it| it.hold != Hold::ReplaySource || it.ticket.queue == queue);
            }
            if !state.inherited.is_empty() {
                self.check_inherited(step, op, state, faults);
            }
            if op.touches(state.held) {
                self.check(step, op, state, faults);
            }
            state.pass_time(op.cost.into());
            if op.is(Traits::CALL | Traits::BRANCH | Traits::BARRIER | Traits::DRAINS_REPLAYS) {
                self.control(step, op, state, faults);
            }
            self.issue(step, op, state);
            if op.writes.scalar_pairs & state.compared != 0 || op.roles.intersects(Roles::WRITE_STATE | Roles::INDEXED)
            {
                self.track_conditions(step, op, state);
            }
        }
        for pending in &mut state.pending {
            pending.elapsed = pending.elapsed.saturating_add(state.now).min(LONGEST_TIME);
            pending.is_reported = false;
        }
        state.now = 0;
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        let known = (into.scc, into.condition);
        (into.scc, into.condition) = (common(into.scc, from.scc), common(into.condition, from.condition));
        into.compared |= from.compared;
        let mut has_changed = known != (into.scc, into.condition);
        has_changed |= unite(&mut into.pending, &from.pending, |old, new| old.is_like(new).then(|| old.join(new)));
        for counter in &from.inherited {
            if !into.inherited.contains(counter) {
                into.inherited.push(*counter);
                has_changed = true;
            }
        }
        into.held |= from.held;
        has_changed
    }

    fn size(state: &State) -> usize {
        state.pending.len()
    }

    fn after_branch<'s>(&self, step: usize, is_taken: bool, mut state: Cow<'s, State>) -> Cow<'s, State> {
        if let Some((comparison, taken_if)) = state.scc.zip(self.code.op(step).taken_if_scc) {
            let (condition, state) = (Condition { comparison, scc: taken_if == is_taken }, state.to_mut());
            state.condition = Some(condition);
            state.pending.retain(|pending| pending.condition.is_none_or(|own| !own.contradicts(condition)));
        }
        state
    }
}

impl Counters<'_> {
    fn generation(&self) -> Generation {
        self.code.ops.generation()
    }

    #[inline]
    fn issue(&self, step: usize, op: &Op, state: &mut State) {
        let Counting { access, replay, interlock, .. } = op.counting;
        let interlock = interlock.filter(|_| self.code.mode(step).is_expert);
        if access.is_none() && replay.is_none() && interlock.is_none() {
            return;
        }
        let (generation, id) = (self.generation(), self.code.ids[step]);
        state.pending.retain_mut(|pending| pending.outlasts(op, generation));
        let is_load = op.roles.intersects(Roles::WRITE);
        let holds = [
            (Hold::Result, access.filter(|_| is_load)),
            (Hold::FlatResult, (is_load && op.is(Traits::FLAT) && generation > Generation::Gfx8).then_some(Queue::Lds)),
            (Hold::ExportSource, matches!(access, Some(Queue::Export | Queue::Gds)).then_some(Queue::Export)),
            (Hold::ReplaySource, replay),
            (if op.is(Traits::VALU) { Hold::ValuResult } else { Hold::MemorySource }, interlock),
        ];
        for (hold, queue) in holds {
            if let Some(queue) = queue.filter(|_| op.roles.intersects(hold.roles().0)) {
                state.add(Pending::new(hold, queue, step, id, op));
            }
        }
    }

    fn track_conditions(&self, step: usize, op: &Op, state: &mut State) {
        let ops = self.code.ops;
        if op.writes.scalar_pairs & state.compared != 0 || op.roles.contains(Roles::INDEXED) {
            state.scc.take_if(|&mut comparison| is_changed_by(comparison, op, ops));
            state.compared = state.scc.map_or(0, |comparison| ops[comparison].reads.scalar_pairs);
            for condition in state.pending.iter_mut().map(|it| &mut it.condition).chain([&mut state.condition]) {
                condition.take_if(|condition| is_changed_by(condition.comparison, op, ops));
                state.compared |= condition.map_or(0, |condition| ops[condition.comparison].reads.scalar_pairs);
            }
        }
        if op.roles.contains(Roles::WRITE_STATE) {
            state.scc = is_comparison(op).then_some(self.code.ids[step]);
            state.compared |= state.scc.map_or(0, |_| op.reads.scalar_pairs);
        }
    }

    fn control(&self, step: usize, op: &Op, state: &mut State, faults: &mut Vec<Fault>) {
        if op.is(Traits::CALL) {
            // The callee waits for them.
            *state = State::default();
        } else if self.is_callee && op.is(Traits::INDIRECT_JUMP) && op.reads.scalar_pairs == RETURN_ADDRESS {
            let loads: Vec<_> = state.pending.iter().filter(|pending| pending.hold == Hold::Result).collect();
            faults.extend(report::early_return(step, &loads, self.generation()));
        }
        state.pass_control(op);
        if !self.shows_drained && self.generation() == Generation::Gfx125 {
            state.pending.retain(|pending| pending.hold != Hold::ReplaySource);
        }
    }

    fn check_inherited(&self, step: usize, op: &Op, state: &mut State, faults: &mut Vec<Fault>) {
        let roles = if state.inherited == [Counter::Scalar] { Roles::READ_SGPR } else { Roles::READ_VECTOR };
        if let Some(found) = self.code.ops.uses(op).iter().find(|found| found.roles.intersects(roles)) {
            faults.push(report::early_entry(step, found.span, &state.inherited, self.generation()));
            state.inherited.clear();
        }
    }

    #[inline(never)]
    fn check(&self, step: usize, op: &Op, state: &mut State, faults: &mut Vec<Fault>) {
        let (now, mut clashes) = (state.now, Vec::new());
        if op.counting.replay == Some(Queue::VectorReplay) {
            self.pass_replays(op, state);
        }
        state.pending.retain(|pending| {
            let Some(clash) = self.clash(pending, op, now) else { return true };
            clashes.push(clash);
            // One fault is enough for each instruction in flight.
            clash.rule.severity == Severity::Note
        });
        if !clashes.is_empty() {
            report::report(step, &mut clashes, &mut state.pending, self.generation(), faults);
        }
    }

    /// Vector memory is translated in order, so an access that overwrites another's source shows that one to be safe.
    fn pass_replays(&self, op: &Op, state: &mut State) {
        let (ops, (held, touched)) = (self.code.ops, Hold::ReplaySource.roles());
        let replays = state.pending.iter().filter(|it| it.hold == Hold::ReplaySource && op.writes.meets(it.registers));
        let spoiled = replays.filter(|it| conflict((ops.uses(&ops[it.op]), held), (ops.uses(op), touched)).is_some());
        if let Some(limit) = spoiled.map(|pending| pending.ticket.younger).min() {
            state.pending.retain(|pending| pending.hold != Hold::ReplaySource || pending.ticket.younger < limit);
        }
    }

    #[inline]
    fn clash(&self, pending: &Pending, op: &Op, now: i32) -> Option<Clash> {
        let is_read = pending.hold.is_on_results() && op.reads.meets(pending.registers);
        if !is_read && !op.writes.meets(pending.registers) {
            return None;
        }
        let (ops, (held, touched)) = (self.code.ops, pending.hold.roles());
        let earlier = &ops[pending.op];
        let found = conflict((ops.uses(earlier), held), (ops.uses(op), touched))?;
        let is_reload = found.later.is_write() && op.counting.access == Some(pending.ticket.queue);
        let rule = match pending.hold {
            Hold::Result if is_reload && op.is(Traits::FLAT) => &rules::FLAT_WAIT,
            Hold::Result if is_reload && self.writes_in_order(earlier, op) => return None,
            Hold::Result if is_reload && pending.ticket.queue == Queue::Lds => &rules::LDS_RELOAD,
            Hold::Result if pending.is_likely_done => &rules::FLAT_WAIT,
            Hold::Result if found.later.is_write() => &rules::LOAD_OVERWRITE,
            Hold::Result => &rules::LOAD_USE,
            Hold::FlatResult => &rules::FLAT_WAIT,
            Hold::ExportSource => &rules::EXPORT_SOURCE,

            Hold::ReplaySource if pending.is_likely_done => &rules::REPLAY_DRAINED,
            Hold::ReplaySource => &rules::REPLAY_SOURCE,
            Hold::ValuResult if op.is(Traits::VALU) => return None,
            Hold::ValuResult => &rules::MODE2_RESULT,
            Hold::MemorySource => &rules::MODE2_SOURCE,
        };
        let pending = Pending { elapsed: pending.elapsed.saturating_add(now), ..*pending };
        let groups_replays = self.code.mode(pending.step as usize).groups_replays;
        let is_hint = earlier.is(Traits::PREFETCH) || op.is(Traits::PREFETCH) && pending.hold == Hold::ValuResult;
        Some(Clash { rule, pending, found, groups_replays, is_hint, is_reload })
    }

    /// Whether the second of two loads of one queue is sure to write last.
    fn writes_in_order(&self, earlier: &Op, later: &Op) -> bool {
        self.generation() < Generation::Gfx12
            && later.is(Traits::VMEM)
            && earlier.counting.fetch == later.counting.fetch
    }
}
