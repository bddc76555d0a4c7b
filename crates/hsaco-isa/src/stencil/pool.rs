//! Keeps stencils from one code object to the next. Making them takes as long as listing 100 kB of code.

use std::sync::{Mutex, PoisonError};

use super::Stencils;
use super::stock::Stock;
use crate::Isa;

/// So many stocks are kept while no thread has them. One takes about a megabyte.
const MOST_IDLE: usize = 32;

/// Stencils for any instruction sets, which threads borrow.
pub struct StencilPool {
    only_canonical: bool,
    /// The one that has waited longest is first.
    idle: Mutex<Vec<Stock>>,
}

/// What one thread has of a pool. That goes back when this is dropped.
pub struct StencilLoan<'a> {
    pool: &'a StencilPool,
    stencils: Option<Stencils<'a>>,
}

impl StencilPool {
    /// They give the text of [`Isa::print`], where the [high bits of VGPRs](crate::HighVgprs) are zero and stay so.
    pub fn of_all() -> Self {
        Self { only_canonical: false, idle: Mutex::default() }
    }

    /// The same, but only for instructions that are [canonical](Isa::is_canonical).
    pub fn of_canonical() -> Self {
        Self { only_canonical: true, idle: Mutex::default() }
    }

    pub fn loan(&self) -> StencilLoan<'_> {
        StencilLoan { pool: self, stencils: None }
    }

    fn take(&self, isa: Isa) -> Stock {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let found = idle.iter().rposition(|stock| stock.isa == isa).map(|index| idle.remove(index));
        drop(idle);
        found.unwrap_or_else(|| Stock::new(isa, self.only_canonical))
    }

    fn put_back(&self, stock: Stock) {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push(stock);
    }
}

impl<'a> StencilLoan<'a> {
    pub fn of(&mut self, isa: Isa) -> &mut Stencils<'a> {
        if let Some(other) = self.stencils.take_if(|stencils| stencils.stock.isa != isa) {
            self.pool.put_back(other.stock);
        }
        self.stencils.get_or_insert_with(|| Stencils::with(self.pool.take(isa)))
    }
}

impl Drop for StencilLoan<'_> {
    fn drop(&mut self) {
        // After a panic, a stock may be half changed.
        if let Some(stencils) = self.stencils.take().filter(|_| !std::thread::panicking()) {
            self.pool.put_back(stencils.stock);
        }
    }
}
