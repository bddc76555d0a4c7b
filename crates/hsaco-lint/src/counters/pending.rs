//! One instruction that is in flight, and what shows that it is done.

use hsaco_gpu::Generation;

use super::condition::{Condition, common};
use super::table::{Counter, Queue};
use crate::op::{Op, OpId, Roles, Signature, Traits};

/// Why an instruction holds registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// It will write them.
    Result,
    /// It will write them through LDS, if its address is there.
    FlatResult,
    /// An export or a GDS access has yet to read them.
    ExportSource,
    /// A page fault would make it read them again.
    ReplaySource,
    /// These two are for scheduling mode 2.
    ValuResult,
    MemorySource,
}

impl Hold {
    /// The roles of the registers that are held, and those in which a later instruction must not use them.
    pub fn roles(self) -> (Roles, Roles) {
        match self {
            Self::Result | Self::FlatResult => (Roles::WRITE - Roles::WRITE_STATE, Roles::READ | Roles::WRITE),
            Self::ExportSource | Self::MemorySource => (Roles::READ_VECTOR, Roles::WRITE_VECTOR),
            Self::ReplaySource => (Roles::READ, Roles::WRITE),
            Self::ValuResult => (Roles::WRITE_VECTOR, Roles::VECTOR),
        }
    }

    pub fn is_on_results(self) -> bool {
        matches!(self, Self::Result | Self::FlatResult | Self::ValuResult)
    }
}

/// A place in a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub queue: Queue,
    /// How many have been issued since that surely finish later, on the path with the fewest.
    pub younger: u8,
    /// The same, with those that probably do.
    pub likely_younger: u8,
}

impl Ticket {
    pub fn new(queue: Queue) -> Self {
        Self { queue, younger: 0, likely_younger: 0 }
    }

    fn join(self, other: Self) -> Self {
        let likely_younger = self.likely_younger.min(other.likely_younger);
        Self { younger: self.younger.min(other.younger), likely_younger, ..self }
    }

    /// Counts a later instruction.
    #[inline]
    fn pass(&mut self, later: &Op, is_flat: bool, generation: Generation) {
        let counting = &later.counting;
        let own = Some(self.queue);
        let is_member = counting.access == own || counting.replay == own || counting.interlock == own;
        // On gfx9, FLAT may overtake and be overtaken. gfx8 has no other way to global memory, so there it is that.
        let is_loose = generation < Generation::Gfx10 && (is_flat || later.is(Traits::FLAT));
        let (is_sure, is_likely) = match self.queue {
            queue if !queue.is_ordered() => (false, false),
            Queue::Load => (is_member && !(is_loose && generation > Generation::Gfx8), is_member),
            Queue::Lds if is_loose => (false, is_member || later.is(Traits::FLAT)),
            Queue::Lds => (is_member || later.is(Traits::FLAT), false),
            queue => (is_member, counting.interlock.is_some_and(|other| other.counter() == queue.counter())),
        };
        self.younger = self.younger.saturating_add(is_sure.into());
        self.likely_younger = self.likely_younger.saturating_add((is_sure || is_likely).into());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    pub registers: Signature,
    /// Equal for the same registers.
    pub key: u32,
    pub step: u32,
    pub op: OpId,
    /// The cost of the instructions since its own, on the shortest path. Within a block, less those of the block.
    pub elapsed: i32,
    pub hold: Hold,
    pub ticket: Ticket,
    /// That of the whole access, which also shows that its sources are free.
    pub access: Option<Ticket>,
    /// What holds on every path on which it is in flight.
    pub condition: Option<Condition>,
    pub is_flat: bool,
    /// Whether something short of a proof shows on every path that it is done.
    pub is_likely_done: bool,
    /// Whether every path has a barrier since.
    pub is_past_barrier: bool,
    /// Whether the fix for an earlier fault in this block would cover it.
    pub is_reported: bool,
}

impl Pending {
    pub fn new(hold: Hold, queue: Queue, step: usize, id: OpId, op: &Op) -> Self {
        let (registers, key) = if hold.is_on_results() { (op.writes, op.write_key) } else { (op.reads, op.read_key) };
        Self {
            registers,
            key,
            step: step as u32,
            op: id,
            elapsed: 0,
            hold,
            ticket: Ticket::new(queue),
            access: op.counting.access.filter(|&access| !hold.is_on_results() && access != queue).map(Ticket::new),
            condition: None,
            is_flat: op.is(Traits::FLAT),
            is_likely_done: false,
            is_past_barrier: false,
            is_reported: false,
        }
    }

    /// Whether the two hold the same registers until the same waits, so that the younger can stand for both.
    #[inline]
    pub fn is_like(&self, other: &Self) -> bool {
        self.key == other.key
            && (self.hold, self.ticket.queue, self.is_flat) == (other.hold, other.ticket.queue, other.is_flat)
            && self.registers == other.registers
            && self.access.map(|ticket| ticket.queue) == other.access.map(|ticket| ticket.queue)
    }

    /// The worse of two paths in each respect, blamed on the younger instruction.
    pub fn join(&self, other: &Self) -> Self {
        let is_younger = (other.ticket.younger, other.elapsed) < (self.ticket.younger, self.elapsed);
        Self {
            elapsed: self.elapsed.min(other.elapsed),
            ticket: self.ticket.join(other.ticket),
            access: self.access.zip(other.access).map(|(own, other)| own.join(other)),
            condition: common(self.condition, other.condition),
            is_likely_done: self.is_likely_done && other.is_likely_done,
            is_past_barrier: self.is_past_barrier && other.is_past_barrier,
            ..if is_younger { *other } else { *self }
        }
    }

    /// Counts a later instruction. False if that shows it to be done, since a full counter stalls.
    #[inline]
    pub fn outlasts(&mut self, later: &Op, generation: Generation) -> bool {
        self.ticket.pass(later, self.is_flat, generation);
        if let Some(access) = &mut self.access {
            access.pass(later, self.is_flat, generation);
        }
        self.survives(|counter| counter.capacity(generation))
    }

    /// False if it is done once each counter is at most its limit.
    pub fn survives(&mut self, limit_of: impl Fn(Counter) -> u8) -> bool {
        let limit = limit_of(self.ticket.queue.counter());
        self.is_likely_done |= self.ticket.likely_younger >= limit;
        self.ticket.younger < limit && self.access.is_none_or(|it| it.younger < limit_of(it.queue.counter()))
    }
}
