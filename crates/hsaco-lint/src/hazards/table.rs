//! The rows that hold on one target, and which of them an instruction takes part in. A set of rows is a mask.

use foldhash::HashMap;
use hsaco_gpu::Set;
use hsaco_isa::Isa;

use super::row::{Pattern, Primer, Row, Unit};
use super::{gcn, mfma, rdna};
use crate::Settings;
use crate::op::{Op, Roles, Signature, Traits, Use};

/// No row reaches farther, in any unit.
pub const FARTHEST: u8 = 31;

/// The rows in which an instruction has each part.
#[derive(Clone, Copy, Debug, Default)]
pub struct Membership {
    pub first: u64,
    pub second: u64,
    pub cure: u64,
    pub via: u64,
    /// The pairs of SGPRs that it marks, and whether it takes earlier marks away.
    pub primes: u64,
    pub clears_primes: bool,
}

#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    pub primer: Option<Primer>,
    /// The rows that are about the first instruction's sources.
    pub on_sources: u64,
    pub unlinked: u64,
    pub with_distance: u64,
    pub with_via: u64,
    pub primed: u64,
    pub cured_by_primed_read: u64,
    /// The rows that still hold after so many wait states, vector instructions and transcendentals.
    pub reach: [[u64; FARTHEST as usize + 1]; 3],
    known: HashMap<(u64, u32), Membership>,
}

/// Whether the waits and hazards of a set are known.
pub fn has_rules(set: Set) -> bool {
    set.within(Set::Gfx801, Set::Gfx1150)
        || matches!(set, Set::Gfx1200 | Set::Gfx125Generic | Set::Gfx1250 | Set::Gfx1251)
}

impl Table {
    pub fn new(isa: &Isa, settings: &Settings) -> Self {
        let (mut rows, primer) = match isa.processor().set {
            set if !has_rules(set) => (Vec::new(), None),
            set if set < Set::Gfx1010 => (gcn::rows(isa).into_iter().chain(mfma::rows(set)).collect(), None),
            _ => (rdna::rows(isa), rdna::primer(isa)),
        };
        rows.retain(|row| settings.shows(row.rule));
        assert!(rows.len() <= u64::BITS as usize, "a set of rows must fit a mask");
        let mut table = Self { rows, primer, ..Self::default() };
        table.on_sources = table.mask(|row| row.is_linked && !is_on_results(row.first.roles));
        table.unlinked = table.mask(|row| !row.is_linked);
        table.with_distance = table.mask(|row| row.unit != Unit::None);
        table.with_via = table.mask(|row| row.via.is_some());
        table.primed = table.mask(|row| row.needs_priming);
        table.cured_by_primed_read = table.mask(|row| row.is_cured_by_primed_read);
        table.reach = [
            table.reach_by(|row| (row.unit == Unit::WaitState).then_some(row.distance)),
            table.reach_by(|row| (row.unit == Unit::Valu).then_some(row.distance)),
            table.reach_by(|row| row.transcendentals),
        ];
        table
    }

    /// The rows that hold at each distance in one unit, given the distance that ends a row, if one does.
    fn reach_by(&self, enough: fn(&Row) -> Option<u8>) -> [u64; FARTHEST as usize + 1] {
        let mut reach = [self.mask(|row| enough(row).is_none()); FARTHEST as usize + 1];
        for (index, row) in self.rows.iter().enumerate() {
            for rows in reach.iter_mut().take(enough(row).unwrap_or(0).into()) {
                *rows |= 1 << index;
            }
        }
        reach
    }

    fn mask(&self, holds: impl Fn(&Row) -> bool) -> u64 {
        self.rows.iter().enumerate().fold(0, |mask, (index, row)| mask | u64::from(holds(row)) << index)
    }

    pub fn membership(&mut self, op: &Op, uses: &[Use]) -> Membership {
        let key = (op.traits.bits(), op.roles.bits());
        let mut membership = match self.known.get(&key) {
            Some(&known) => known,
            None => {
                let new = self.match_rows(op.traits, op.roles);
                *self.known.entry(key).or_insert(new)
            }
        };
        if let Some(primer) = self.primer.as_ref().filter(|primer| primer.by.matches(op.traits, op.roles)) {
            membership.primes = scalar_pairs(uses, primer.by.roles);
        }
        membership
    }

    fn match_rows(&self, traits: Traits, roles: Roles) -> Membership {
        let mut clearers = self.primer.iter().flat_map(|primer| &primer.cleared_by);
        let clears_primes = clearers.any(|pattern| pattern.matches(traits, roles));
        let mut membership = Membership { clears_primes, ..Membership::default() };
        for (index, row) in self.rows.iter().enumerate() {
            let bit = |pattern: &Pattern| u64::from(pattern.matches(traits, roles)) << index;
            membership.first |= bit(&row.first);
            membership.second |= bit(&row.second);
            membership.via |= row.via.as_ref().map_or(0, bit);
            for cure in &row.cures {
                membership.cure |= bit(cure);
            }
        }
        membership
    }
}

fn is_on_results(roles: Roles) -> bool {
    roles.intersects(Roles::WRITE | Roles::PLACED_RESULT | Roles::HARDWARE)
}

/// The pairs of SGPRs that are used in some roles, as [`Signature::scalar_pairs`].
pub fn scalar_pairs(uses: &[Use], roles: Roles) -> u64 {
    let named = uses.iter().filter(|found| found.roles.intersects(roles));
    named.fold(0, |pairs, found| pairs | Signature::of(found.span).scalar_pairs)
}
