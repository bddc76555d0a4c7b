//! The registers that each group of lanes still needs, and how an instruction changes that, going backwards.

use super::masks::{EXEC, Holder, MaskWrite};
use super::ops::{Use, UseKind};
use super::set::RegisterSet;

/// With more masks than this, the lanes of further ones count as unknown.
const MOST_HOLDERS: usize = 48;

#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// What the active lanes need.
    active: RegisterSet,
    /// What is read whichever lanes are active: SGPRs, and VGPRs for one of their lanes.
    wave: RegisterSet,
    /// What the lanes of a mask will need when it makes them active.
    waiting: Vec<(Holder, RegisterSet)>,
}

impl Needs {
    pub fn all(&self) -> RegisterSet {
        let mut all = self.active;
        all.add(&self.wave);
        for (_, needed) in &self.waiting {
            all.add(needed);
        }
        all
    }

    /// Adds those of a successor. True if there was any new one.
    pub fn add(&mut self, other: &Self, has_active_lanes: bool) -> bool {
        let mut has_grown = self.wave.add(&other.wave);
        has_grown |= has_active_lanes && self.active.add(&other.active);
        for (holder, needed) in &other.waiting {
            has_grown |= self.add_to(*holder, needed);
        }
        has_grown
    }

    fn add_to(&mut self, holder: Holder, needed: &RegisterSet) -> bool {
        if holder == Holder::Scalar(EXEC) {
            return self.active.add(needed);
        }
        match self.waiting.iter().position(|(other, _)| *other == holder) {
            Some(index) => self.waiting[index].1.add(needed),
            None if needed.is_empty() => false,
            None if self.waiting.len() >= MOST_HOLDERS && holder != Holder::Any => self.add_to(Holder::Any, needed),
            None => {
                self.waiting.push((holder, *needed));
                true
            }
        }
    }

    /// From after an instruction to before it. `is_full` says that every lane runs it.
    pub fn step_back(&mut self, uses: &[Use], mask_writes: &[MaskWrite], is_full: bool) {
        let mut moved = Vec::new();
        for write in mask_writes {
            moved.extend(self.take(write).map(|needed| (write.sources, needed)));
        }
        for (sources, needed) in &moved {
            for &source in sources.iter().flatten() {
                self.add_to(source, needed);
            }
        }
        for used in uses.iter().filter(|used| used.kind == UseKind::Overwrite) {
            self.active.remove(used.span);
            self.wave.remove(used.span);
            for (_, needed) in self.waiting.iter_mut().filter(|_| is_full) {
                needed.remove(used.span);
            }
        }
        for used in uses {
            match used.kind {
                UseKind::Read => self.active.insert(used.span),
                UseKind::WaveRead => self.wave.insert(used.span),
                _ => {}
            }
        }
    }

    /// What the lanes of the written masks need. Those masks then need nothing, unless the write keeps some lanes.
    fn take(&mut self, write: &MaskWrite) -> Option<RegisterSet> {
        if matches!(write.target, Holder::Scalar(EXEC..)) {
            return Some(if write.keeps { self.active } else { std::mem::take(&mut self.active) });
        }
        let mut taken: Option<RegisterSet> = None;
        self.waiting.retain(|(holder, needed)| {
            let is_written = match (write.target, *holder) {
                (Holder::Scalar(first), Holder::Scalar(code)) => code.wrapping_sub(first) < write.count,
                (target, holder) => target == holder,
            };
            if is_written {
                taken.get_or_insert_default().add(needed);
            }
            !is_written || write.keeps
        });
        taken
    }
}
