//! Which way a scalar comparison went.
//!
//! Handwritten kernels often load only if a count is not zero, and later leave early if it is. No run takes the load
//! and then that exit, so a load remembers the condition under which it was issued, until its registers change.

use crate::op::{Op, OpId, Ops, Roles, Traits, conflict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub comparison: OpId,
    pub scc: bool,
}

impl Condition {
    pub fn contradicts(self, other: Self) -> bool {
        self.comparison == other.comparison && self.scc != other.scc
    }
}

/// Whether it sets SCC from its operands alone, and does nothing else.
pub fn is_comparison(op: &Op) -> bool {
    op.is(Traits::SALU) && op.roles & (Roles::WRITE | Roles::READ_STATE | Roles::HARDWARE) == Roles::WRITE_STATE
}

/// Whether a comparison may go the other way after `op`.
pub fn is_changed_by(comparison: OpId, op: &Op, ops: &Ops) -> bool {
    let comparison = &ops[comparison];
    op.roles.contains(Roles::INDEXED)
        || op.writes.meets(comparison.reads)
            && conflict((ops.uses(comparison), Roles::READ), (ops.uses(op), Roles::WRITE)).is_some()
}

/// What holds on both of two paths.
pub fn common<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<T> {
    if one == other { one } else { None }
}
