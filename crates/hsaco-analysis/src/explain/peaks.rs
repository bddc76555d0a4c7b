//! Where most registers are live, and which values have lived longest there.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use hsaco_code::{LiveRange, Liveness, Pressure};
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

struct Life<'a> {
    register: Register,
    steps: Range<usize>,
    /// Every range of its register.
    all: &'a [LiveRange],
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
    for all in liveness.ranges.chunk_by(|a, b| a.register == b.register).filter(|all| all[0].register.file == file) {
        if let Some(LiveRange { register, steps }) = range_at(all, step).cloned() {
            lives.push(Life { register, steps, all, written: None, next_read: None });
        }
    }
    find_writes(subject, step, &mut lives);
    find_next_reads(subject, step, &mut lives);
    joined(subject, lives).iter().map(|life| value(subject, life)).collect()
}

/// Among the ranges of one register.
fn range_at(ranges: &[LiveRange], step: usize) -> Option<&LiveRange> {
    ranges.get(ranges.partition_point(|range| range.steps.end <= step)).filter(|range| range.steps.contains(&step))
}

/// For each access of a step to one of `lives`, its index and whether it writes. They are in the order of their registers.
fn accesses(subject: &Subject, step: usize, lives: &[Life]) -> Vec<(usize, bool)> {
    let mut found = Vec::new();
    for access in subject.shape.steps[step].instruction.iter().flat_map(|instruction| instruction.accesses()) {
        let Location::Register(used) = access.location else { continue };
        let first = lives.partition_point(|life| life.register.first < used.first);
        let touched = (first..lives.len()).take_while(|&index| lives[index].register.overlaps(used));
        found.extend(touched.map(|index| (index, access.is_write())));
    }
    found
}

/// The last write before each life starts, in the order of the code.
fn find_writes(subject: &Subject, peak: usize, lives: &mut [Life]) {
    for step in 0..peak {
        for (index, is_write) in accesses(subject, step, lives) {
            if is_write && step < lives[index].steps.start {
                lives[index].written = Some(step);
            }
        }
    }
}

/// Follows the values from the peak through the nearest blocks first, each until it is read or overwritten.
fn find_next_reads(subject: &Subject, peak: usize, lives: &mut [Life]) {
    let flow = &subject.shape.flow;
    let (mut is_queued, first) = (vec![false; flow.blocks.len()], flow.block(flow.block_of(peak)));
    let mut queue = VecDeque::from([(first, peak, vec![true; lives.len()])]);
    while let Some((block, start, mut is_held)) = queue.pop_front() {
        for step in start..block.steps.end {
            for (index, is_write) in accesses(subject, step, lives) {
                if is_write {
                    is_held[index] &= range_at(lives[index].all, step).is_some();
                } else if is_held[index] {
                    lives[index].next_read.get_or_insert(step);
                }
            }
        }
        for &id in block.successors.iter().filter(|id| !std::mem::replace(&mut is_queued[id.0 as usize], true)) {
            queue.push_back((flow.block(id), flow.block(id).steps.start, is_held.clone()));
        }
    }
}

fn joined<'a>(subject: &Subject, lives: Vec<Life<'a>>) -> Vec<Life<'a>> {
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
        written: life.written.map(|step| subject.exact_place(step)),
        next_read: life.next_read.map(|step| subject.exact_place(step)),
    }
}
