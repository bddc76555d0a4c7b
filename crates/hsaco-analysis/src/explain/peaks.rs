//! Where most registers are live, and which values have lived longest there.

use std::cmp::Reverse;
use std::ops::Range;

use hsaco_code::{Liveness, Pressure};
use hsaco_isa::{File, Location, Register};

use super::Subject;
use super::model::{Peak, Value};

/// The last is for GPUs whose AGPRs are a part of the VGPRs' file, where the sum decides the occupancy.
const KINDS: [(&str, &[File]); 4] = [
    ("vgprs", &[File::Vgpr]),
    ("agprs", &[File::Agpr]),
    ("sgprs", &[File::Sgpr]),
    ("vgprs+agprs", &[File::Vgpr, File::Agpr]),
];

/// Neighbours are one value if their lives start and end within this share of their length.
const SLACK_SHARE: usize = 8;

struct Life {
    register: Register,
    steps: Range<usize>,
    written: Option<usize>,
    next_read: Option<usize>,
}

pub(super) fn peaks(subject: &Subject, liveness: &Liveness) -> Vec<Peak> {
    let has_sum =
        subject.shape.isa.processor().has_unified_registers() && liveness.pressure.iter().any(|it| it.agprs > 0);
    let mut peaks = Vec::new();
    for (registers, files) in KINDS.into_iter().filter(|(_, files)| files.len() == 1 || has_sum) {
        let counts = liveness.pressure.iter().map(|live| files.iter().map(|&file| count_in(live, file)).sum::<u32>());
        let Some((step, count @ 1..)) = counts.enumerate().rev().max_by_key(|&(_, count)| count) else { continue };
        let mut values: Vec<Value> = files.iter().flat_map(|&file| values_at(subject, liveness, step, file)).collect();
        values.sort_by_key(|value| Reverse(value.length));
        peaks.push(Peak { registers, count, place: subject.place(step), values });
    }
    peaks
}

fn count_in(live: &Pressure, file: File) -> u32 {
    match file {
        File::Vgpr => live.vgprs.into(),
        File::Agpr => live.agprs.into(),
        _ => live.sgprs.into(),
    }
}

fn values_at(subject: &Subject, liveness: &Liveness, step: usize, file: File) -> Vec<Value> {
    let mut lives = Vec::new();
    for range in liveness.ranges.iter().filter(|range| range.register.file == file && range.steps.contains(&step)) {
        lives.push(Life { register: range.register, steps: range.steps.clone(), written: None, next_read: None });
    }
    find_ends(subject, step, &mut lives);
    joined(subject, lives).iter().map(|life| value(subject, life)).collect()
}

/// `lives` are of one file, and in the order of their registers.
fn find_ends(subject: &Subject, peak: usize, lives: &mut [Life]) {
    let end = lives.iter().map(|life| life.steps.end).max().unwrap_or_default();
    for (index, step) in subject.shape.steps.iter().enumerate() {
        let Some(instruction) = &step.instruction else { continue };
        if index >= end && lives.iter().all(|life| life.next_read.is_some()) {
            break;
        }
        for access in instruction.accesses() {
            let Location::Register(used) = access.location else { continue };
            let first = lives.partition_point(|life| life.register.first < used.first);
            for life in lives[first..].iter_mut().take_while(|life| life.register.overlaps(used)) {
                life.note(index, access.is_write(), peak);
            }
        }
    }
}

impl Life {
    /// Takes each access to its register, in the order of the code.
    fn note(&mut self, step: usize, is_write: bool, peak: usize) {
        if is_write {
            if step < self.steps.start {
                self.written = Some(step);
            }
        } else if step >= self.steps.start {
            // A read beyond this run of instructions counts only if there is none in it.
            let is_first_after_peak =
                self.next_read.is_some_and(|read| read < peak) && (peak..self.steps.end).contains(&step);
            if self.next_read.is_none() || is_first_after_peak {
                self.next_read = Some(step);
            }
        }
    }
}

fn joined(subject: &Subject, lives: Vec<Life>) -> Vec<Life> {
    let mut joined: Vec<Life> = Vec::new();
    for life in lives {
        match joined.last_mut() {
            Some(last) if continues(subject, last, &life) => last.register.count += 1,
            _ => joined.push(life),
        }
    }
    joined
}

fn continues(subject: &Subject, first: &Life, next: &Life) -> bool {
    let slack = first.steps.len() / SLACK_SHARE;
    let [first_line, next_line] = [first, next].map(|life| subject.source_indices[life.written?]);
    first.register.last() + 1 == next.register.first
        && first.register.count < u8::MAX
        && first.steps.start.abs_diff(next.steps.start) <= slack
        && first.steps.end.abs_diff(next.steps.end) <= slack
        && first_line == next_line
}

fn value(subject: &Subject, life: &Life) -> Value {
    Value {
        registers: subject.shape.isa.register_name(life.register),
        length: life.steps.len(),
        written: life.written.map(|step| subject.place(step)),
        next_read: life.next_read.map(|step| subject.place(step)),
    }
}
