//! The language of the tables of hazards: one instruction, then another, and what must lie between them.

use crate::Rule;
use crate::op::{Conflict, Op, Roles, Traits};

/// Some instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pattern {
    /// Of which it has at least one, unless there are none.
    any: Traits,
    all: Traits,
    none: Traits,
    /// It uses a register in one of these, unless there are none.
    pub roles: Roles,
}

pub fn any(traits: Traits) -> Pattern {
    Pattern { any: traits, ..Pattern::default() }
}

pub fn anything() -> Pattern {
    Pattern::default()
}

impl Pattern {
    pub fn that_is(self, all: Traits) -> Self {
        Self { all, ..self }
    }

    pub fn except(self, none: Traits) -> Self {
        Self { none: self.none | none, ..self }
    }

    pub fn with(self, roles: Roles) -> Self {
        Self { roles, ..self }
    }

    #[inline]
    pub fn matches(&self, traits: Traits, roles: Roles) -> bool {
        // Without branches, which could not be predicted.
        (self.any.is_empty() | traits.intersects(self.any))
            & traits.contains(self.all)
            & !traits.intersects(self.none)
            & (self.roles.is_empty() | roles.intersects(self.roles))
    }
}

/// The two instructions of a hazard.
pub struct Pair<'a> {
    pub first: &'a Op,
    pub second: &'a Op,
    /// `None` in a row that links no registers.
    pub conflict: Option<Conflict>,
    /// The most passes of an MFMA between the two.
    pub longest_between: u8,
}

/// What counts as distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    WaitState,
    Valu,
    /// Nothing does: only a cure ends it.
    None,
}

/// If both patterns have roles, the two instructions must share a register in them.
#[derive(Clone)]
pub struct Row {
    pub rule: &'static Rule,
    pub first: Pattern,
    pub second: Pattern,
    pub is_linked: bool,
    pub unit: Unit,
    /// The distance that is needed, or the most that `exact` gives.
    pub distance: u8,
    pub exact: Option<fn(&Pair) -> u8>,
    /// So many transcendentals in between end it too.
    pub transcendentals: Option<u8>,
    /// Any of these in between ends it.
    pub cures: Vec<Pattern>,
    /// It holds only with one of these in between.
    pub via: Option<Pattern>,
    /// It holds only if the first instruction writes a pair of SGPRs that the table's [`Primer`] has marked.
    pub needs_priming: bool,
    /// Whether the scalar unit ends it by reading any marked pair.
    pub is_cured_by_primed_read: bool,
    /// It holds only if the second instruction also reads a result from after the `via`.
    pub needs_second_operand: bool,
    /// The instruction to add, where that is no `s_nop` or `v_nop`.
    pub fix: Option<&'static str>,
    /// Why it is only a warning.
    pub excuse: Option<&'static str>,
    /// Whether working kernels are known to get by with half of the distance.
    pub has_slack: bool,
    /// What is wrong, where there is no register to tell it by.
    pub message: Option<&'static str>,
}

/// Marks pairs of SGPRs, for hazards that start with a read long before the write.
#[derive(Clone)]
pub struct Primer {
    /// It marks the registers in these roles.
    pub by: Pattern,
    /// These take all earlier marks away.
    pub cleared_by: Vec<Pattern>,
    /// Whether all are marked once another function has run.
    pub spans_calls: bool,
}

pub fn row(rule: &'static Rule, first: Pattern, second: Pattern) -> Row {
    Row {
        rule,
        first,
        second,
        is_linked: !first.roles.is_empty() && !second.roles.is_empty(),
        unit: Unit::None,
        distance: 0,
        exact: None,
        transcendentals: None,
        cures: Vec::new(),
        via: None,
        needs_priming: false,
        is_cured_by_primed_read: false,
        needs_second_operand: false,
        fix: None,
        excuse: None,
        has_slack: false,
        message: None,
    }
}

impl Row {
    pub fn states(self, distance: u8) -> Self {
        Self { unit: Unit::WaitState, distance, ..self }
    }

    pub fn states_by(self, most: u8, exact: fn(&Pair) -> u8) -> Self {
        Self { exact: Some(exact), ..self.states(most) }
    }

    /// It holds only for the pairs of which `holds` gives 1.
    pub fn only_if(self, holds: fn(&Pair) -> u8) -> Self {
        Self { exact: Some(holds), ..self }
    }

    pub fn valus(self, distance: u8) -> Self {
        Self { unit: Unit::Valu, distance, ..self }
    }

    pub fn valus_by(self, most: u8, exact: fn(&Pair) -> u8) -> Self {
        Self { exact: Some(exact), ..self.valus(most) }
    }

    pub fn cured_by(mut self, cure: Pattern) -> Self {
        self.cures.push(cure);
        self
    }

    pub fn via(self, pattern: Pattern) -> Self {
        Self { via: Some(pattern), ..self }
    }

    pub fn primed(self) -> Self {
        Self { needs_priming: true, ..self }
    }

    pub fn fix(self, instruction: &'static str) -> Self {
        Self { fix: Some(instruction), ..self }
    }

    pub fn excused(self, reason: &'static str) -> Self {
        Self { excuse: Some(reason), ..self }
    }

    pub fn with_slack(self) -> Self {
        Self { has_slack: true, ..self }
    }

    pub fn saying(self, message: &'static str) -> Self {
        Self { message: Some(message), ..self }
    }
}
