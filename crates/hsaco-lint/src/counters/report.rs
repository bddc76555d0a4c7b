//! The words, the severity and the fix for a missing wait.

use hsaco_gpu::Generation;

use super::pending::{Hold, Pending};
use super::table::{Counter, Queue};
use crate::fault::Fault;
use crate::op::{Conflict, Span};
use crate::{Rule, rules};

/// A use of a register that an instruction in flight holds.
#[derive(Clone, Copy)]
pub struct Clash {
    pub rule: &'static Rule,
    pub pending: Pending,
    pub found: Conflict,
    pub groups_replays: bool,
    /// Whether the register only tells what to prefetch.
    pub is_hint: bool,
    /// Whether a load of the same queue overwrites it.
    pub is_reload: bool,
}

/// Adds a fault for each rule that one instruction breaks, and marks what its fix would also cover.
pub fn report(
    step: usize,
    clashes: &mut [Clash],
    rest: &mut [Pending],
    generation: Generation,
    faults: &mut Vec<Fault>,
) {
    // The two counters of a FLAT load make one fault.
    for index in 0..clashes.len() {
        let own = clashes[index].pending;
        let twin = clashes.iter().find(|other| other.pending.hold == Hold::Result && other.pending.step == own.step);
        if let Some(twin) = twin.filter(|_| own.hold == Hold::FlatResult) {
            clashes[index].rule = twin.rule;
        }
    }
    clashes.sort_by_key(|it| {
        (it.rule.name, it.pending.hold == Hold::FlatResult, it.excuse().is_some(), it.pending.elapsed)
    });
    for group in clashes.chunk_by(|a, b| a.rule == b.rule) {
        let Some(worst) = group.iter().find(|clash| !clash.pending.is_reported) else { continue };
        let limits = tightest(group.iter().map(|clash| &clash.pending));
        faults.push(worst.fault(step, &limits, generation));
        for other in rest.iter_mut().filter(|other| worst.stands_for(other)) {
            let counter = other.ticket.queue.counter();
            other.is_reported |= limits.iter().any(|&(own, count)| own == counter && other.ticket.younger >= count);
        }
    }
}

impl Clash {
    /// Whether a later fault with `other` would say no more than this one. An older access is no less likely done.
    fn stands_for(&self, other: &Pending) -> bool {
        self.rule.severity != crate::Severity::Note
            && other.hold.is_on_results() == self.pending.hold.is_on_results()
            && (self.pending.ticket.queue.is_ordered() || self.excuse().is_none())
    }

    /// Why it usually goes unpunished.
    fn excuse(&self) -> Option<&'static str> {
        let Pending { hold, elapsed, is_past_barrier, is_likely_done, ticket, .. } = self.pending;
        match hold {
            _ if self.is_hint => Some("a wrong address in a prefetch changes no result"),
            Hold::Result if self.is_reload && ticket.queue.is_ordered() => {
                Some("two vector loads nearly always write in order")
            }
            Hold::Result if ticket.queue == Queue::Lds && is_past_barrier => {
                Some("a barrier lies between them, which takes time but is no wait")
            }
            Hold::Result if elapsed >= ticket.queue.usual_time() => {
                Some("the load is so far back that it nearly always wins the race")
            }
            Hold::ReplaySource if !self.groups_replays => {
                Some("bit 25 of MODE is not set here, and the rule is known only for code that sets it")
            }
            Hold::ValuResult | Hold::MemorySource if is_likely_done => {
                Some("the count is enough if instructions of different kinds finish in order")
            }
            _ => None,
        }
    }

    fn fault(&self, step: usize, limits: &[(Counter, u8)], generation: Generation) -> Fault {
        let (verb, label) =
            if self.found.later.is_write() { ("overwritten", "overwritten here") } else { ("read", "read here") };
        let (condition, cause) = match self.pending.hold {
            _ if *self.rule == rules::FLAT_WAIT => {
                ("after a wait that is enough only if FLAT does not go to LDS", "loaded here")
            }
            Hold::Result | Hold::FlatResult => ("while a load into it may be in flight", "loaded here"),
            Hold::ExportSource => ("before an export or GDS access may have read it", "read here"),
            Hold::ReplaySource => ("while a page fault may replay an access that reads it", "read here"),
            Hold::ValuResult => ("by a memory access before the vector unit may have written it", "written here"),
            Hold::MemorySource => ("before a memory access may have read it", "read here"),
        };
        let message = format!("{{}} is {verb} {condition}");
        let fault = Fault::new(self.rule, (step, label), message, fix(limits, generation));
        Fault { register: Some(self.found.shared), cause: Some((self.pending.step as usize, cause)), ..fault }
            .excused(self.excuse())
    }
}

pub fn early_entry(step: usize, register: Span, counters: &[Counter], generation: Generation) -> Fault {
    let limits: Vec<_> = counters.iter().map(|&counter| (counter, 0)).collect();
    let message = "{} is read while a load of the caller's may be in flight";
    let fault = Fault::new(&rules::CALL_WAIT, (step, "read here"), message, fix(&limits, generation));
    Fault { register: Some(register), ..fault }
}

pub fn early_return(step: usize, loads: &[&Pending], generation: Generation) -> Option<Fault> {
    let cause = Some((loads.last()?.step as usize, "loaded here"));
    let help = fix(&tightest(loads.iter().copied()), generation);
    let message = "the function returns while a load may be in flight";
    Some(Fault { cause, ..Fault::new(&rules::CALL_WAIT, (step, "returns here"), message, help) })
}

/// For each counter, the loosest wait that covers all of them.
fn tightest<'a>(all: impl Iterator<Item = &'a Pending>) -> Vec<(Counter, u8)> {
    let mut limits: Vec<_> = all.map(|pending| (pending.ticket.queue.counter(), pending.ticket.younger)).collect();
    limits.sort_by_key(|&(counter, count)| (counter as u8, count));
    limits.dedup_by_key(|&mut (counter, _)| counter);
    limits
}

fn fix(limits: &[(Counter, u8)], generation: Generation) -> String {
    let mut waits: Vec<String> = Vec::new();
    for &(counter, count) in limits {
        // One field holds both, and scalar loads need 0.
        if counter == Counter::Lds && generation < Generation::Gfx12 && limits.iter().any(|it| it.0 == Counter::Scalar)
        {
            continue;
        }
        match (counter.wait(count, generation), waits.last_mut()) {
            (("s_waitcnt", field), Some(last)) => *last += &format!(" {field}"),
            ((mnemonic, operand), _) => waits.push(format!("{mnemonic} {operand}")),
        }
    }
    format!("add `{}`", waits.join("` and `"))
}
