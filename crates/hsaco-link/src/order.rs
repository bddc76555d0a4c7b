//! Puts the output sections in order: by what they hold or, around those that a script places, by likeness.

use object::elf::*;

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

impl Step<'_> {
    fn is_section(&self) -> bool {
        matches!(self, Self::Section(..))
    }

    fn sets_address(&self) -> bool {
        matches!(self, Self::Assignment(assignment) if assignment.name == ".")
    }

    fn assigns_symbol(&self) -> bool {
        !self.is_section() && !self.sets_address()
    }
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
        let position = if is_free || !section.header.is_loaded() { steps.len() } else { orphan_position(&steps, rank) };
        steps.insert(position, Step::Section(section, rank));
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
    for destination in outline.destinations.iter_mut().flatten() {
        destination.section = index_of[destination.section];
    }
    if outline.sections.len() + 1 >= SHN_LORESERVE.into() {
        report.error(format_args!("the output would have {} sections, and at most 65,278 fit", outline.sections.len()));
    }
    outline
}

/// Where a section goes that the script does not name: next to the one that is most like it.
fn orphan_position(steps: &[Step], rank: Rank) -> usize {
    let Some((nearest, nearest_rank)) = most_alike(steps, rank) else { return steps.len() };
    let previous =
        if nearest_rank <= rank { Some(nearest) } else { steps[..nearest].iter().rposition(Step::is_section) };
    let start = match previous {
        Some(previous) => previous + 1,
        None => start_of_image(steps),
    };
    if !steps[start..].iter().any(Step::is_section) {
        return steps.len();
    }
    // Symbols that mark the end of the previous section stay with it.
    start + leading_symbols(&steps[start..])
}

/// Of the sections that share the most leading traits with `rank`: the last that may precede it, or else the first.
fn most_alike(steps: &[Step], rank: Rank) -> Option<(usize, Rank)> {
    let (mut nearest, mut most_shared) = (None, 0);
    for (index, step) in steps.iter().enumerate() {
        let Step::Section(_, other) = *step else { continue };
        let shared = rank.iter().zip(&other).take_while(|(left, right)| left == right).count();
        if nearest.is_none() || shared > most_shared || shared == most_shared && other <= rank {
            (nearest, most_shared) = (Some((index, other)), shared);
        }
    }
    nearest
}

/// The first address that the script sets is where the image starts, so no section goes before it.
fn start_of_image(steps: &[Step]) -> usize {
    let first = leading_symbols(steps);
    if steps.get(first).is_some_and(Step::sets_address) { first + 1 } else { first }
}

/// How many assignments to symbols come first.
fn leading_symbols(steps: &[Step]) -> usize {
    steps.iter().take_while(|step| step.assigns_symbol()).count()
}
