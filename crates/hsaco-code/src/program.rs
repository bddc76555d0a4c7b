//! Where a code object's code, labels and relocations lie.

use std::ops::Range;
use std::sync::OnceLock;

use hsaco_elf::{Elf, Relocation, Result, Section, Strings, Symbols};
use hsaco_isa::{Isa, Stencils};
use object::elf::*;

use crate::label::Origin;
use crate::{Address, Label, LabelNames, Step, addresses, index_at, steps};

/// A relocation, with its symbol by name.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    pub relocation: Relocation,
    /// The section's name for a section symbol; `None` if there is no symbol.
    pub symbol: Option<&'a [u8]>,
}

impl Reference<'_> {
    /// No instruction that a stencil prints reaches the reference, if it starts before this offset, which is at most `end`.
    pub fn clear_end(&self, end: usize) -> usize {
        self.relocation.offset.saturating_sub(Stencils::LONGEST_INSTRUCTION as u64).min(end as u64) as usize
    }

    /// Appends `+0x4` or `-0x8`, or nothing for 0.
    pub fn print_addend(&self, out: &mut Vec<u8>) {
        if let Some(addend) = self.relocation.addend.filter(|&addend| addend != 0) {
            out.extend_from_slice(if addend < 0 { b"-0x" } else { b"+0x" });
            hsaco_io::digits::push_hex(out, addend.unsigned_abs(), 1);
        }
    }
}

/// Reads relocation sections. It keeps the last symbol table, because finding one goes through every section.
pub struct ReferenceReader<'a> {
    elf: Elf<'a>,
    link: u32,
    symbols: Symbols<'a>,
}

impl<'a> ReferenceReader<'a> {
    pub fn new(elf: Elf<'a>) -> Self {
        Self { elf, link: 0, symbols: Symbols::default() }
    }

    /// The entries of an `SHT_RELA` or `SHT_REL` section.
    pub fn read(&mut self, table: &Section) -> Result<Vec<Reference<'a>>> {
        if table.link != self.link && table.link != 0 {
            self.symbols = self.elf.symbols_in(&self.elf.section(table.link as usize)?)?;
            self.link = table.link;
        }
        let mut references = Vec::new();
        for relocation in self.elf.relocations(table)? {
            let symbol = if relocation.symbol == 0 { None } else { Some(self.name(relocation.symbol)?) };
            references.push(Reference { relocation, symbol });
        }
        Ok(references)
    }

    fn name(&self, index: u32) -> Result<&'a [u8]> {
        let symbol = self.symbols.get(index)?;
        match self.symbols.section_index(&symbol)? {
            Some(section) if symbol.kind() == STT_SECTION => self.elf.section_name(&self.elf.section(section)?),
            _ => self.symbols.name(&symbol),
        }
    }
}

#[derive(Debug)]
pub struct CodeSection<'a> {
    pub header: Section,
    pub name: &'a [u8],
    /// Empty until [`Program::load`].
    pub bytes: &'a [u8],
    /// By address, and then by name.
    pub labels: Vec<Label>,
    /// They serve the labels of other sections too.
    pub names: LabelNames<'a>,
    /// In order, with offsets from the section's start. Empty until [`Program::load_references`].
    pub references: Vec<Reference<'a>>,
    /// For each stretch of the bytes, how many labels lie before it. A search of all would miss the cache at each step.
    label_counts: OnceLock<Vec<u32>>,
}

const STRETCH: u64 = 256;

/// The bytes from one labelled address to the next.
#[derive(Clone, Debug)]
pub struct LabelledRange<'a> {
    pub labels: &'a [Label],
    /// In its section.
    pub range: Range<usize>,
}

impl<'a> CodeSection<'a> {
    pub fn address_of(&self, offset: usize) -> u64 {
        self.header.address.wrapping_add(offset as u64)
    }

    pub fn labelled_ranges(&self) -> impl Iterator<Item = LabelledRange<'_>> {
        self.ranges_of(0..self.labels.len())
    }

    /// Those that some of the labels start. Labels at one address must not be parted.
    #[inline]
    pub fn ranges_of(&self, labels: Range<usize>) -> impl Iterator<Item = LabelledRange<'_>> {
        let mut next = labels.start;
        self.labels[labels].chunk_by(|a, b| a.address == b.address).filter_map(move |labels| {
            next += labels.len();
            let start = self.clamped_offset(labels[0].address);
            let end = self.labels.get(next).map_or(self.size() as usize, |next| self.clamped_offset(next.address));
            (start < end && labels[0].address >= self.header.address)
                .then_some(LabelledRange { labels, range: start..end })
        })
    }

    fn size(&self) -> u64 {
        if self.header.kind == SHT_NOBITS { self.header.size } else { self.bytes.len() as u64 }
    }

    /// The offset of an address, or of the section's nearer end if it lies outside.
    fn clamped_offset(&self, address: u64) -> usize {
        address.saturating_sub(self.header.address).min(self.size()) as usize
    }

    /// The labels at the highest address that is not above `address`.
    pub fn labels_before(&self, address: u64) -> &[Label] {
        let counts = self.label_counts.get_or_init(|| self.count_labels());
        let stretch = address.checked_sub(self.header.address).map(|offset| (offset / STRETCH) as usize);
        let near = match stretch.and_then(|stretch| counts.get(stretch..)) {
            Some(&[before, after, ..]) => before as usize..after as usize,
            _ => 0..self.labels.len(),
        };
        let count = near.start + self.labels[near].partition_point(|label| label.address <= address);
        last_group(&self.labels[..count])
    }

    fn count_labels(&self) -> Vec<u32> {
        let (mut counts, mut count) = (Vec::new(), 0);
        for start in (0..=self.bytes.len() as u64).step_by(STRETCH as usize) {
            let start = self.header.address.saturating_add(start);
            count += self.labels[count..].iter().take_while(|label| label.address < start).count();
            counts.push(count as u32);
        }
        counts
    }

    /// The label that stands for a branch target: one with no type, as an assembly programmer's are.
    pub fn branch_label(&self, address: u64) -> Option<&Label> {
        self.labels_before(address).iter().find(|label| label.address == address && label.kind == STT_NOTYPE)
    }

    /// The references from `offset` on.
    pub fn references_from(&self, offset: usize) -> &[Reference<'a>] {
        &self.references[self.references.partition_point(|reference| reference.relocation.offset < offset as u64)..]
    }

    /// The first reference into a step of the code that starts at `start`.
    pub fn reference_in(&self, start: usize, step: &Step) -> Option<&Reference<'a>> {
        let next = self.references_from(start + step.offset).first()?;
        (next.relocation.offset < (start + step.end()) as u64).then_some(next)
    }

    /// The addresses in the steps of code that starts at `start`, but for those that the linker has yet to fill in.
    pub fn settled_addresses(&self, start: usize, steps: &[Step]) -> Vec<Address> {
        let mut found = addresses(steps);
        found.retain(|address| {
            let mut holders = address.parts().filter_map(|part| index_at(steps, part.offset as u64));
            holders.all(|index| self.reference_in(start, &steps[index]).is_none())
        });
        found
    }

    /// Gives each branch target that has no label one: `L0`, `L1` and so on.
    pub fn label_branch_targets(&mut self, isa: &Isa) {
        let targets = steps(isa, self.bytes, 0..self.bytes.len()).filter_map(|step| step.target(self.header.address));
        let mut targets: Vec<u64> = targets.filter(|&target| self.branch_label(target).is_none()).collect();
        targets.sort_unstable();
        targets.dedup();
        self.labels.extend(targets.into_iter().zip(0..).map(|(address, number)| Label::of_branch(address, number)));
        self.names.sort(&mut self.labels);
        self.label_counts.take();
    }

    /// Names the section's start after the section, if nothing else names it.
    pub fn label_start(&mut self) {
        let address = self.header.address;
        let at = self.labels.partition_point(|label| label.address < address);
        if self.labels.get(at).is_none_or(|first| first.address != address) {
            self.labels.insert(at, Label::of_section(&self.header));
            self.label_counts.take();
        }
    }
}

fn labels_before(labels: &[Label], address: u64) -> &[Label] {
    last_group(&labels[..labels.partition_point(|label| label.address <= address)])
}

fn last_group(labels: &[Label]) -> &[Label] {
    labels.chunk_by(|a, b| a.address == b.address).next_back().unwrap_or_default()
}

#[derive(Debug)]
pub struct Program<'a> {
    pub elf: Elf<'a>,
    /// Every section, by its index.
    pub sections: Vec<CodeSection<'a>>,
    /// The labels in no section.
    absolute: Vec<Label>,
    /// The sections' indices, by address and then size.
    by_address: Vec<usize>,
}

impl<'a> Program<'a> {
    /// Reads the sections and the symbols, or the dynamic symbols if no other is in a section.
    pub fn new(elf: Elf<'a>) -> Result<Self> {
        let mut sections = Vec::new();
        for header in elf.sections()? {
            let name = elf.section_name(&header)?;
            let (labels, names, references, label_counts) = Default::default();
            sections.push(CodeSection { header, name, bytes: &[], labels, names, references, label_counts });
        }
        let mut by_address: Vec<usize> = (0..sections.len()).collect();
        by_address.sort_by_key(|&index| (sections[index].header.address, sections[index].header.size));
        let mut program = Self { elf, sections, absolute: Vec::new(), by_address };
        let symbols = program.add_labels(elf.symbols(SHT_SYMTAB)?, Origin::Symbol)?;
        let mut names = LabelNames { symbols, sections: elf.section_names().unwrap_or_default(), ..Default::default() };
        if program.sections.iter().all(|section| section.labels.is_empty()) {
            names.dynamic_symbols = program.add_labels(elf.symbols(SHT_DYNSYM)?, Origin::DynamicSymbol)?;
        }
        names.sort(&mut program.absolute);
        for section in &mut program.sections {
            names.sort(&mut section.labels);
            section.names = names;
        }
        Ok(program)
    }

    pub fn is_relocatable(&self) -> bool {
        self.elf.header.kind == ET_REL
    }

    /// Returns their names.
    fn add_labels(&mut self, symbols: Symbols<'a>, origin: Origin) -> Result<Strings<'a>> {
        let is_relocatable = self.is_relocatable();
        let code = self.sections.iter_mut().filter(|section| section.header.is_code());
        // It is likely to have most of them. Growing in steps would leave touched memory behind.
        if let Some(largest) = code.max_by_key(|section| section.header.size) {
            largest.labels.reserve(symbols.entries.len());
        }
        for symbol in symbols.iter().filter(|symbol| symbol.kind() != STT_SECTION && symbol.name_offset != 0) {
            symbols.check_name(&symbol)?;
            let (labels, base) = match symbols.section_index(&symbol)?.and_then(|index| self.sections.get_mut(index)) {
                Some(section) => (&mut section.labels, if is_relocatable { section.header.address } else { 0 }),
                None => (&mut self.absolute, 0),
            };
            labels.push(Label::of_symbol(&symbol, origin, base.wrapping_add(symbol.value)));
        }
        Ok(symbols.names)
    }

    /// Finds the bytes of a section that is to be listed.
    pub fn load(&mut self, index: usize) -> Result<&mut CodeSection<'a>> {
        let section = &mut self.sections[index];
        section.bytes = self.elf.section_data(&section.header)?;
        Ok(section)
    }

    /// Reads the static relocations of the sections that have been loaded.
    pub fn load_references(&mut self) -> Result<()> {
        let (is_relocatable, mut reader) = (self.is_relocatable(), ReferenceReader::new(self.elf));
        for table in self.elf.sections()?.filter(|table| matches!(table.kind, SHT_RELA | SHT_REL)) {
            let Some(section) = self.sections.get_mut(table.info as usize).filter(|section| !section.bytes.is_empty())
            else {
                continue;
            };
            let base = if is_relocatable { 0 } else { section.header.address };
            for mut reference in reader.read(&table)? {
                reference.relocation.offset = reference.relocation.offset.wrapping_sub(base);
                section.references.push(reference);
            }
            section.references.sort_by_key(|reference| reference.relocation.offset);
        }
        Ok(())
    }

    /// The indices of the sections with the highest start that is not above `address`.
    fn sections_before(&self, address: u64) -> &[usize] {
        let count = self.by_address.partition_point(|&index| self.sections[index].header.address <= address);
        let mut by_start = self.by_address[..count]
            .chunk_by(|&a, &b| self.sections[a].header.address == self.sections[b].header.address);
        by_start.next_back().unwrap_or_default()
    }

    /// The label that a branch from a section to `address` is best told by.
    pub fn label_near<'p>(&'p self, from: &'p CodeSection<'a>, address: u64) -> Option<&'p Label> {
        let in_section = if self.is_relocatable() {
            from.labels_before(address).last()
        } else {
            let nearest = self.sections_before(address);
            nearest.iter().rev().find_map(|&index| self.sections[index].labels_before(address).last())
        };
        in_section.or_else(|| labels_before(&self.absolute, address).last())
    }
}
