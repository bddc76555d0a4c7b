//! Puts the output sections in order: by what they hold or, around those that a script places, by likeness.

use ::object::elf::*;

use super::outline::{Outline, OutputSection, Part};
use super::script::{Assignment, Statement};
use super::{Options, Report};

/// A section's traits, the weightiest first. Those that have one come after those that do not.
type Rank = [bool; 8];
/// How many of them decide the segment.
const SEGMENT_TRAITS: usize = 4;

fn rank(section: &OutputSection, options: &Options) -> Rank {
    let header = &section.header;
    let (is_code, is_writable) = (header.is_code(), header.has_flag(SHF_WRITE));
    let is_constant = !is_code && !is_writable;
    if !header.is_loaded() {
        return [true, false, false, false, false, false, false, false];
    }
    [
        false,
        is_writable && !is_code,
        is_code,
        is_writable && !section.is_relro(options),
        is_constant && header.kind == SHT_PROGBITS,
        header.kind == SHT_NOBITS,
        is_constant && header.kind != SHT_NOTE,
        is_constant,
    ]
}

enum Step<'a> {
    Assignment(&'a Assignment),
    Section(OutputSection<'a>, Rank),
}

pub fn arrange<'a>(mut outline: Outline<'a>, options: &'a Options, report: &mut Report) -> Outline<'a> {
    let count = outline.sections.len();
    let mut sections = std::mem::take(&mut outline.sections).into_iter();
    let mut steps = Vec::new();
    let mut inherited_flags = u64::from(SHF_ALLOC);
    for statement in &options.script.statements {
        let mut section = match statement {
            Statement::Assign(assignment) => {
                steps.push(Step::Assignment(assignment));
                continue;
            }
            Statement::Section(_) => sections.next().unwrap_or_default(),
        };
        if section.parts.iter().all(|part| matches!(part, Part::Assignment(_))) {
            (section.header.kind, section.header.flags, section.header.align) = (SHT_PROGBITS, inherited_flags, 1);
        }
        if section.description.is_some_and(|description| description.is_without_contents) {
            section.header.kind = SHT_NOBITS;
        }
        if !section.parts.is_empty() {
            inherited_flags = section.header.flags & u64::from(SHF_ALLOC | SHF_WRITE);
            let rank = rank(&section, options);
            steps.push(Step::Section(section, rank));
        }
    }

    let mut others: Vec<_> = sections.map(|section| (rank(&section, options), section)).collect();
    if !options.is_relocatable() {
        others.sort_by_cached_key(|(rank, section)| {
            (
                rank.first_chunk::<SEGMENT_TRAITS>().copied(),
                options.arranged(&section.name).unwrap_or(usize::MAX),
                *rank,
            )
        });
    }
    let is_free = !options.script.places_sections || options.is_relocatable();
    for (rank, section) in others {
        let place = if is_free || !section.header.is_loaded() { steps.len() } else { place_of_orphan(&steps, rank) };
        steps.insert(place, Step::Section(section, rank));
    }

    let mut index_of = vec![0; count];
    for step in steps {
        match step {
            Step::Assignment(assignment) => outline.last_assignments.push(assignment),
            Step::Section(mut section, _) => {
                section.earlier_assignments = std::mem::take(&mut outline.last_assignments);
                index_of[section.number] = outline.sections.len();
                outline.sections.push(section);
            }
        }
    }
    outline.destinations.iter_mut().flatten().for_each(|it| it.section = index_of[it.section]);
    if outline.sections.len() + 1 >= SHN_LORESERVE.into() {
        report.error(format_args!("the output would have {} sections, and at most 65,278 fit", outline.sections.len()));
    }
    outline
}

/// Where a section goes that the script does not name: next to the one that is most like it.
fn place_of_orphan(steps: &[Step], rank: Rank) -> usize {
    let rank_of = |step: &Step| if let Step::Section(_, rank) = step { Some(*rank) } else { None };
    let placed = || steps.iter().enumerate().filter_map(|(index, step)| Some((index, rank_of(step)?)));
    let likeness = |other: &Rank| rank.iter().zip(other).take_while(|(left, right)| left == right).count();
    let Some(best) = placed().map(|(_, other)| likeness(&other)).max() else { return steps.len() };
    let nearest = || placed().filter(|(_, other)| likeness(other) == best);
    let previous = match nearest().rfind(|(_, other)| *other <= rank) {
        Some((index, _)) => Some(index),
        None => nearest().next().and_then(|(next, _)| placed().rfind(|&(index, _)| index < next)).map(|it| it.0),
    };
    let sets_address = |step: &Step| matches!(step, Step::Assignment(assignment) if assignment.name == ".");
    let is_boundary = |step: &Step| sets_address(step) || rank_of(step).is_some();
    // The first address that the script sets is where the image starts, so nothing goes before it.
    let start = match (previous, steps.iter().position(is_boundary)) {
        (Some(previous), _) => previous + 1,
        (None, Some(first)) => first + usize::from(sets_address(&steps[first])),
        (None, None) => 0,
    };
    // Symbols that mark the end of the previous section stay with it.
    let rest = &steps[start..];
    let is_last = rest.iter().all(|step| rank_of(step).is_none());
    start + rest.iter().position(is_boundary).filter(|_| !is_last).unwrap_or(rest.len())
}
