//! Gives every section and every part of one its address.

use hsaco_elf::{Section, Segment};
use object::elf::*;

use super::locate::SectionedAddress;
use super::outline::{OutputSection, Part, Table};
use super::program::{Definition, shown};
use super::script::{Assignment, Context, Expression};
use super::segments::{self, HEADER_SIZE, SEGMENT_SIZE, SegmentPlan};
use super::{Plan, build_id, write};

/// How much larger than its contents the output may be. More comes from a wrong address or alignment.
pub const MOST_PADDING: u64 = 256 << 20;
/// Low enough that adding a size or an alignment cannot overflow.
pub const HIGHEST_ADDRESS: u64 = 1 << 62;
const EXECUTABLE_BASE: u64 = 0x10000;
/// A script may use an address before it is set, so the layout is repeated until it settles.
const MOST_ROUNDS: usize = 10;

#[derive(Clone, Default, PartialEq)]
pub struct Layout {
    /// Those of the outline's sections, with addresses, offsets and sizes.
    pub headers: Vec<Section>,
    pub segments: Vec<Segment>,
    /// Where the file's headers are loaded, if they are.
    pub header_address: Option<u64>,
    pub sections_offset: u64,
    /// In their output sections: of each section's parts, of each input section and of each pool.
    pub part_offsets: Vec<Vec<u64>>,
    pub input_offsets: Vec<u64>,
    pub pool_offsets: Vec<u64>,
    /// The values of the symbols that the script sets, indexed like [`Program::synthetics`](super::program::Program::synthetics).
    pub assigned: Vec<SectionedAddress>,
}

pub fn lay_out(plan: Plan) -> Result<Layout, String> {
    let Plan { outline, program, options, .. } = plan;
    let segments = segments::group(plan)?;
    let layout = Layout {
        headers: outline.sections.iter().map(|section| section.header).collect(),
        part_offsets: outline.sections.iter().map(|section| vec![0; section.parts.len()]).collect(),
        input_offsets: vec![0; program.sections.len()],
        pool_offsets: vec![0; outline.pools.len()],
        assigned: vec![SectionedAddress::default(); program.synthetics.len()],
        ..Layout::default()
    };
    let headers_size = HEADER_SIZE + SEGMENT_SIZE * segments.len() as u64;
    let mut assigner = AddressAssigner {
        plan,
        segments: &segments,
        layout,
        headers_size,
        here: SectionedAddress::default(),
        contents: 0,
        fault: None,
    };
    assigner.run();
    let mut rounds = 1..MOST_ROUNDS;
    while !options.script.statements.is_empty() {
        rounds.next().ok_or("the script's addresses depend on one another, and do not settle")?;
        let before = assigner.layout.clone();
        assigner.run();
        if assigner.layout == before {
            break;
        }
    }
    let AddressAssigner { mut layout, contents, fault, .. } = assigner;
    fault.map_or(Ok(()), Err)?;
    check_overlaps(&layout, plan)?;
    segments::place(&mut layout, segments, plan);
    let end = layout.headers.iter().map(|header| header.offset).fold(layout.sections_offset, u64::max);
    if end > contents + MOST_PADDING {
        return Err(format!(
            "the output would have {end} bytes for {contents} of contents: check addresses and alignments"
        ));
    }
    Ok(layout)
}

/// One pass over the sections.
struct AddressAssigner<'a> {
    plan: Plan<'a>,
    segments: &'a [SegmentPlan],
    layout: Layout,
    headers_size: u64,
    /// The script's `.`.
    here: SectionedAddress,
    /// How many bytes of the file are not padding.
    contents: u64,
    /// The first of this pass. Only that of the last pass counts.
    fault: Option<String>,
}

impl AddressAssigner<'_> {
    fn run(&mut self) {
        let Plan { options, outline, .. } = self.plan;
        let is_fixed = !options.is_position_independent() && !options.script.places_sections;
        let base = options.image_base.unwrap_or(if is_fixed { EXECUTABLE_BASE } else { 0 });
        (self.contents, self.fault) = (0, None);
        self.here = SectionedAddress { section: None, address: 0 };
        self.move_to(base.saturating_add(if options.script.places_sections { 0 } else { self.headers_size }));
        for (index, section) in outline.sections.iter().enumerate() {
            section.earlier_assignments.iter().for_each(|assignment| self.assign(assignment));
            let before = self.here;
            let has_address = section.header.is_loaded() && !options.is_relocatable();
            self.here =
                SectionedAddress { section: Some(index), address: if has_address { before.address } else { 0 } };
            if has_address {
                self.find_start(index, section);
            }
            self.fill(index, section);
            if !has_address {
                self.here = before;
            }
        }
        outline.last_assignments.iter().for_each(|assignment| self.assign(assignment));

        let lowest = self.layout.headers.iter().filter(|header| header.is_loaded()).map(|it| it.address).min();
        self.layout.header_address = match lowest.map(|lowest| (lowest, lowest % options.max_page_size)) {
            _ if options.is_relocatable() => None,
            Some((lowest, room)) if options.script.places_sections => {
                (room >= self.headers_size).then_some(lowest - room)
            }
            _ => Some(base),
        };
    }

    fn find_start(&mut self, index: usize, section: &OutputSection) {
        let options = self.plan.options;
        let lowest = options.arranged(&section.name).map_or(0, |index| options.arrangement[index].lowest_address);
        let is_placed = options.script.places_sections || lowest >= self.here.address;
        let starts_here =
            |pair: &&[SegmentPlan]| pair[1].kind == PT_LOAD && !pair[1].has_headers && pair[1].sections.start == index;
        if let Some([previous, next]) = self.segments.windows(2).find(starts_here).filter(|_| !is_placed) {
            self.move_to(segments::start_after(self.here.address, previous, next, options));
        }
        if let Some(align) = section.description.and_then(|description| description.align.as_ref()) {
            match self.evaluate(align).address {
                align if align.is_power_of_two() && align <= u32::MAX.into() => {
                    self.layout.headers[index].align = section.header.align.max(align);
                }
                align => {
                    self.fail(format!("the alignment of {}, {align}, is not a power of two", shown(&section.name)))
                }
            }
        }
        self.move_to(self.here.address.max(lowest));
        let start = match section.description.and_then(|description| description.address.as_ref()) {
            Some(address) => self.evaluate(address).address,
            None => self.here.address.next_multiple_of(self.layout.headers[index].align),
        };
        self.move_to(start);
    }

    fn fill(&mut self, index: usize, section: &OutputSection) {
        let Plan { program, outline, .. } = self.plan;
        let start = self.here.address;
        self.layout.headers[index].address = start;
        for (number, part) in section.parts.iter().enumerate() {
            let (size, align) = match *part {
                Part::Assignment(assignment) => {
                    let before = self.here.address;
                    self.assign(assignment);
                    if self.here.address < before {
                        self.fail(format!("the script moves '.' backwards in {}", shown(&section.name)));
                        self.here.address = before;
                    }
                    continue;
                }
                Part::Input(id) if section.header.kind == SHT_GROUP => (write::group(self.plan, id).len() as u64, 4),
                Part::Input(id) => (program.sections[id].header.size, program.sections[id].header.align),
                Part::Pool(pool) => (outline.pools[pool].bytes.len() as u64, outline.pools[pool].align),
                Part::Relocations(id) => (program.sections[id].relocations.len() as u64 * section.header.entry_size, 8),
                Part::Table(table) => (self.size_of(table), table.align()),
            };
            self.move_to(self.here.address.next_multiple_of(align));
            let offset = self.here.address - start;
            self.layout.part_offsets[index][number] = offset;
            match *part {
                Part::Input(id) => self.layout.input_offsets[id] = offset,
                Part::Pool(pool) => self.layout.pool_offsets[pool] = offset,
                _ => {}
            }
            if !matches!(*part, Part::Input(id) if program.sections[id].header.kind == SHT_NOBITS) {
                self.contents += size;
            }
            self.move_to(self.here.address.saturating_add(size));
        }
        self.layout.headers[index].size = self.here.address - start;
        // It only fills its page, which the next segment skips in any case.
        if let [Part::Table(Table::RelroPadding)] = section.parts[..] {
            self.here.address = start;
        }
    }

    fn size_of(&self, table: Table) -> u64 {
        let Plan { options, needs, outline, symbols, dynamic, .. } = self.plan;
        let size = match table {
            Table::BuildId => options.build_id.as_ref().map_or(0, |kind| build_id::blank_note(kind).len()),
            Table::DynamicSymbols => 24 * (1 + dynamic.symbols.len()),
            Table::GnuHash => dynamic.gnu_hash.len(),
            Table::Hash => dynamic.hash.len(),
            Table::Dynamic => 16 * dynamic.tags.len(),
            Table::DynamicNames => dynamic.names.len(),
            Table::DynamicRelocations => 24 * needs.dynamic.len(),
            Table::Got => 8 * needs.slots.len(),
            Table::RelroPadding => return self.here.address.wrapping_neg() % options.common_page_size,
            Table::StackNote => 0,
            Table::Symbols => 24 * (1 + symbols.entries.len()),
            Table::SectionNames => 1 + outline.sections.iter().map(|section| section.name.len() + 1).sum::<usize>(),
            Table::SymbolNames => return symbols.names_size,
        };
        size as u64
    }

    fn move_to(&mut self, address: u64) {
        if address > HIGHEST_ADDRESS {
            self.fail(format!("the address {address:#x} is beyond the highest, {HIGHEST_ADDRESS:#x}"));
        }
        self.here.address = address.min(HIGHEST_ADDRESS);
    }

    fn assign(&mut self, assignment: &Assignment) {
        let program = self.plan.program;
        if assignment.name == "." {
            let address = self.evaluate(&assignment.value).address;
            self.move_to(address);
        } else if let Some(Definition::Synthetic(synthetic)) =
            program.global(&assignment.name).map(|id| program.symbols[id].definition)
        {
            self.layout.assigned[synthetic] = self.evaluate(&assignment.value);
        }
    }

    fn evaluate(&mut self, expression: &Expression) -> SectionedAddress {
        let context =
            Context { plan: self.plan, layout: &self.layout, here: self.here, headers_size: self.headers_size };
        expression.evaluate(&context).map_err(|cause| self.fail(format!("in the script: {cause}"))).unwrap_or_default()
    }

    fn fail(&mut self, cause: String) {
        self.fault.get_or_insert(cause);
    }
}

fn check_overlaps(layout: &Layout, plan: Plan) -> Result<(), String> {
    if !plan.options.script.places_sections || plan.options.is_relocatable() {
        return Ok(());
    }
    let sections = layout.headers.iter().zip(&plan.outline.sections).filter(|(it, _)| it.is_loaded() && it.size != 0);
    let mut extents: Vec<_> = sections.map(|(it, section)| (it.address, it.address + it.size, &section.name)).collect();
    extents.sort_unstable();
    match extents.windows(2).find(|pair| pair[0].1 > pair[1].0) {
        Some([(_, end, first), (start, _, second)]) => {
            Err(format!("{} ends at {end:#x}, after {} starts at {start:#x}", shown(first), shown(second)))
        }
        _ => Ok(()),
    }
}
