//! A kernel's instructions as lines in which no address is left.

use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use hsaco_abi::amdgpu::*;
use hsaco_abi::{Function, SectionOffset};
use hsaco_code::{Address, Part, Program, Reference, ReferenceReader, Step, addresses, steps};
use hsaco_elf::demangle;
use hsaco_isa::{Argument, Isa};
use object::elf::{SHT_REL, SHT_RELA};

use crate::{CodeObject, Error};

/// A line of a symbolic listing. A label's number is kept apart, because it changes when another label is added.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Line {
    /// Empty if the line defines its label.
    pub text: String,
    pub label: Option<usize>,
    /// Where in the text the label goes.
    pub label_at: usize,
}

/// Lists kernels so that equal code gives equal lines, wherever it and what it refers to lie.
pub(crate) struct Lister<'o, 'a> {
    object: &'o CodeObject<'a>,
    program: Program<'a>,
    /// The dynamic relocations by address. They tell what each slot of the GOT points to.
    slots: HashMap<u64, Reference<'a>>,
    callees: HashMap<&'a [u8], Function<'a>>,
}

enum Target {
    /// An offset in the function.
    Local(usize),
    Named(String),
}

impl<'o, 'a> Lister<'o, 'a> {
    pub fn new(object: &'o CodeObject<'a>) -> Result<Self, Error> {
        Self::read(object).map_err(Error::new)
    }

    fn read(object: &'o CodeObject<'a>) -> hsaco_elf::Result<Self> {
        let (mut program, mut slots) = (Program::new(object.elf)?, HashMap::default());
        if program.is_relocatable() {
            for function in object.bodies.iter().flatten().chain(&object.callees) {
                program.load(function.start.section)?;
            }
            program.load_references()?;
        } else {
            let (sections, mut reader) = (object.elf.sections()?, ReferenceReader::new(object.elf));
            for table in sections.filter(|table| table.is_loaded() && matches!(table.kind, SHT_RELA | SHT_REL)) {
                slots.extend(reader.read(&table)?.into_iter().map(|slot| (slot.relocation.offset, slot)));
            }
        }
        let callees = object.callees.iter().map(|callee| (callee.name, *callee)).collect();
        Ok(Self { object, program, slots, callees })
    }

    /// The kernel with this index, then each function that it reaches.
    pub fn lines(&self, index: usize) -> Result<Vec<Line>, Error> {
        let isa = self.object.isa(&self.object.kernels[index])?;
        let mut walk = Walk {
            lister: self,
            isa,
            functions: Vec::from_iter(self.object.bodies[index]),
            reached: HashSet::default(),
            labels: 0,
        };
        let (mut lines, mut listed) = (Vec::new(), 0);
        while let Some(&function) = walk.functions.get(listed) {
            if listed > 0 {
                lines.push(Line { text: format!("{}:", demangle(function.name)), ..Line::default() });
            }
            walk.list(&function, &mut lines);
            listed += 1;
        }
        Ok(lines)
    }

    fn place_of(&self, address: u64) -> Option<SectionOffset> {
        let mut sections = self.program.sections.iter().map(|section| &section.header);
        let section = sections.find(|it| it.is_loaded() && address.wrapping_sub(it.address) < it.size)?;
        Some(SectionOffset { section: section.index, offset: (address - section.address) as usize })
    }
}

/// The listing of one kernel.
struct Walk<'l, 'o, 'a> {
    lister: &'l Lister<'o, 'a>,
    isa: Isa,
    /// Those that have been reached.
    functions: Vec<Function<'a>>,
    reached: HashSet<SectionOffset>,
    /// How many labels have a number.
    labels: usize,
}

impl<'a> Walk<'_, '_, 'a> {
    fn list(&mut self, function: &Function<'a>, lines: &mut Vec<Line>) {
        let isa = self.isa;
        let steps: Vec<_> = steps(&isa, function.code, 0..function.code.len()).collect();
        let addresses = addresses(&steps);
        let mut parts = HashMap::default();
        for address in &addresses {
            parts.extend(address.parts().map(|part| (part.offset, (part, address))));
        }
        let mut found: Vec<Line> =
            steps.iter().map(|step| self.line(function, step, parts.get(&step.offset))).collect();
        // A target inside an instruction gets the label of that instruction.
        for target in found.iter_mut().filter_map(|line| line.label.as_mut()) {
            *target = steps.partition_point(|step| step.offset <= *target) - 1;
        }
        let mut labelled: Vec<usize> = found.iter().filter_map(|line| line.label).collect();
        labelled.sort_unstable();
        labelled.dedup();
        for (index, line) in found.into_iter().enumerate() {
            if let Ok(number) = labelled.binary_search(&index) {
                lines.push(Line { label: Some(self.labels + number), ..Line::default() });
            }
            let label = line.label.map(|target| self.labels + labelled.partition_point(|&other| other < target));
            lines.push(Line { label, ..line });
        }
        self.labels += labelled.len();
    }

    /// Its label is still an offset in the function. `part` is what it holds of an address.
    fn line(&mut self, function: &Function<'a>, step: &Step, part: Option<&(Part, &Address)>) -> Line {
        let (mut text, mut line) = (Vec::with_capacity(48), Line::default());
        match self.target(function, step, part) {
            None => step.print(&self.isa, &mut text),
            Some((argument, Target::Named(name))) => {
                step.print_naming(&self.isa, argument, |out| out.extend(name.bytes()), &mut text);
            }
            Some((argument, Target::Local(offset))) => {
                step.print_naming(
                    &self.isa,
                    argument,
                    |out| (line.label, line.label_at) = (Some(offset), out.len()),
                    &mut text,
                );
            }
        }
        Line { text: String::from_utf8(text).unwrap_or_default(), ..line }
    }

    /// Which operand of an instruction stands for an address, and for which.
    fn target(
        &mut self,
        function: &Function<'a>,
        step: &Step,
        part: Option<&(Part, &Address)>,
    ) -> Option<(Option<usize>, Target)> {
        let SectionOffset { section, offset: start } = function.start;
        if let Some(reference) = self.lister.program.sections[section].reference_in(start, step) {
            let literal = step.instruction.as_ref()?.arguments().position(|it| matches!(it, Argument::Literal(_)));
            let base = part.filter(|(part, _)| part.argument.is_some()).map(|(_, address)| start + address.base);
            return Some((literal, Target::Named(self.relocated(reference, base))));
        }
        let (part, address) = part?;
        Some((part.argument, self.target_of(function, address)))
    }

    fn target_of(&mut self, function: &Function<'a>, address: &Address) -> Target {
        let (lister, offset) = (self.lister, address.target() as usize);
        if offset < function.code.len() {
            return Target::Local(offset);
        }
        let place = SectionOffset { offset: function.start.offset.wrapping_add(offset), ..function.start };
        if lister.program.is_relocatable() {
            return Target::Named(self.name_of(place));
        }
        let target = lister.program.sections[place.section].address_of(place.offset);
        let is_in_got = lister.place_of(target).is_some_and(|it| lister.program.sections[it.section].name == b".got");
        Target::Named(match lister.slots.get(&target).filter(|_| is_in_got) {
            Some(Reference { symbol: Some(symbol), .. }) => self.reach(symbol) + "@got",
            Some(slot) => self.name_at(slot.relocation.addend.unwrap_or_default() as u64, address) + "@got",
            None => self.name_at(target, address),
        })
    }

    fn name_at(&mut self, target: u64, address: &Address) -> String {
        match self.lister.place_of(target) {
            Some(place) => self.name_of(place),
            None => format!("pc{:+}", address.distance),
        }
    }

    /// What a relocation will point to. `from` is the program counter to which its value is added.
    fn relocated(&mut self, reference: &Reference, from: Option<usize>) -> String {
        let Reference { relocation, symbol } = *reference;
        let slack = from.map_or(0, |from| relocation.offset.wrapping_sub(from as u64) as i64);
        let (symbol, offset) = (symbol.unwrap_or_default(), relocation.addend.unwrap_or_default().wrapping_sub(slack));
        let mut name = match self.lister.program.sections.iter().position(|section| section.name == symbol) {
            Some(section) => self.name_of(SectionOffset { section, offset: offset as usize }),
            None => with_offset(self.reach(symbol), offset),
        };
        if matches!(relocation.kind, R_AMDGPU_GOTPCREL | R_AMDGPU_GOTPCREL32_LO | R_AMDGPU_GOTPCREL32_HI) {
            name += "@got";
        }
        name
    }

    /// The symbol that covers a place. Without one, only the section is named: an offset in it would be noise.
    fn name_of(&mut self, SectionOffset { section, offset }: SectionOffset) -> String {
        let section = &self.lister.program.sections[section];
        let address = section.address_of(offset);
        let mut labels = section.labels_before(address).iter();
        match labels.find(|label| label.address == address || address - label.address < label.size) {
            Some(label) => with_offset(self.reach(&label.name), (address - label.address) as i64),
            None => String::from_utf8_lossy(section.name).into_owned(),
        }
    }

    /// A symbol's readable name. If it is a function, that will be listed too.
    fn reach(&mut self, symbol: &[u8]) -> String {
        self.functions.extend(self.lister.callees.get(symbol).filter(|callee| self.reached.insert(callee.start)));
        let name = demangle(symbol);
        // The compiler numbers its string constants, `.str.1` and so on, in the order in which it meets them.
        if name.starts_with(".str.") { ".str".to_owned() } else { name.into_owned() }
    }
}

fn with_offset(mut name: String, offset: i64) -> String {
    if offset != 0 {
        let _ = write!(name, "{offset:+}");
    }
    name
}
