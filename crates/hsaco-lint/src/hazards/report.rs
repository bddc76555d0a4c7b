//! The words, the severity and the fix for a hazard.

use std::cmp::Reverse;

use super::row::{Row, Unit};
use crate::fault::{Fault, counted};
use crate::op::{Conflict, Roles};
use crate::rules;

/// The most wait states of one `s_nop` on every GPU.
const LONGEST_NOP: u8 = 8;

/// A row that two instructions break.
pub struct Breach<'a> {
    pub row: &'a Row,
    /// The step of the first.
    pub cause: usize,
    pub conflict: Option<Conflict>,
    pub needed: u8,
    pub found: u8,
    /// The wait states that the instructions between them are likely to take.
    pub cost: u8,
    /// Whether the first is a matrix instruction, and a branch on the way may skip code.
    pub is_shortcut: bool,
}

/// Adds a fault for each rule that one instruction breaks, unless the padding for a worse one covers it.
pub fn report(step: usize, breaches: &mut [Breach], faults: &mut Vec<Fault>) {
    breaches.sort_by_key(|it| (it.row.rule.name, it.row.fix, it.excuse().is_some(), Reverse(it.needed - it.found)));
    for group in breaches.chunk_by(|a, b| a.row.rule == b.row.rule && a.row.fix == b.row.fix) {
        let missing = group.iter().map(|breach| breach.needed - breach.found).max().unwrap_or(1);
        if !is_part_of_result_fault(&group[0], breaches) {
            faults.push(group[0].fault(step, missing));
        }
    }
}

/// Most MFMAs have the same registers as C and D, which makes one fault of overwriting them.
fn is_part_of_result_fault(breach: &Breach, all: &[Breach]) -> bool {
    *breach.row.rule == rules::MFMA_ACCUMULATOR
        && all.iter().any(|other| *other.row.rule == rules::MFMA_RESULT && other.cause == breach.cause)
}

impl Breach<'_> {
    /// Why it usually goes unpunished.
    fn excuse(&self) -> Option<&'static str> {
        match self.row.excuse {
            None if self.is_shortcut => {
                Some("it depends on a forward branch; LLVM overlooks such paths too, so shipped kernels have them")
            }
            None if self.row.unit != Unit::WaitState || self.row.fix.is_some() => None,
            None if self.cost >= self.needed => {
                Some("the instructions between them are slow, and likely take long enough")
            }
            None if self.row.has_slack && 2 * self.cost >= self.needed => {
                Some("at least half of the time passes, with which many shipped kernels get by")
            }
            stated => stated,
        }
    }

    fn fault(&self, step: usize, missing: u8) -> Fault {
        let (mut label, mut cause, mut subject) = ("the second instruction", "the first instruction", String::new());
        if let Some(Conflict { earlier, later, .. }) = self.conflict {
            let is_use = !later.is_write() || later.roles.contains(Roles::LATER_SOURCE);
            let verb = if is_use { "read" } else { "overwritten" };
            label = if is_use { "read here" } else { "overwritten here" };
            cause = if earlier.is_write() { "written here" } else { "read here" };
            let before = if earlier.is_write() { "written" } else { "read" };
            let gap = if self.row.unit == Unit::None { "with no wait" } else { "too soon" };
            subject = format!("{{}} is {verb} {gap} after it is {before}");
        }
        let mut message = self.row.message.map_or(subject, String::from);
        let unit = if self.row.unit == Unit::Valu { "vector instruction" } else { "wait state" };
        if self.row.fix.is_none() {
            message += &format!(": it needs {}, and has {}", counted(self.needed, unit), self.found);
        }
        let more = counted(missing, &format!("more {unit}"));
        let help = match self.row.fix {
            Some(fix) => format!("add `{fix}`"),
            None if self.row.unit == Unit::Valu => format!("add {more}, such as `v_nop`"),
            None => format!("add {more}: {}", nops(missing)),
        };
        let fault = Fault::new(self.row.rule, (step, label), message, help);
        Fault { register: self.conflict.map(|it| it.shared), cause: Some((self.cause, cause)), ..fault }
            .excused(self.excuse())
    }
}

fn nops(states: u8) -> String {
    let each = (0..states).step_by(LONGEST_NOP.into()).map(|done| (states - done).min(LONGEST_NOP));
    each.map(|states| format!("`s_nop {}`", states - 1)).collect::<Vec<_>>().join(", ")
}
