//! A kernel's instructions: as values, and as lines in which no address is left.

use std::fmt::Write;

use ::object::elf::{SHT_REL, SHT_RELA};
use foldhash::{HashMap, HashSet};
use hsaco_isa::{Argument, Isa, Register};
use serde::Serialize;

use super::functions::{Function, Place};
use super::{CodeObject, Error, Kernel};
use crate::disasm::{Program, Reference, ReferenceReader, Step, steps};
use crate::object::amdgpu::*;
use crate::object::{self, demangle};

/// One instruction, or a word that is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Instruction {
    /// Where it is loaded. In an object that has not been linked, this counts from the start of its section.
    pub address: u64,
    /// Its encoding.
    pub bytes: Vec<u8>,
    /// As LLVM prints it. A word that is no instruction is `.long` and its value.
    pub text: String,
    /// The address to which it branches.
    pub branch_target: Option<u64>,
}

impl Instruction {
    /// The first word of its text, such as `v_add_f32_e32`.
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }
}

impl<'a> CodeObject<'a> {
    /// Decodes the kernel with this mangled name, in its own wave size.
    pub fn instructions(&self, name: &str) -> Result<Vec<Instruction>, Error> {
        let mut kernels = self.kernels.iter().zip(&self.bodies);
        let found = kernels.find_map(|(kernel, body)| Some((kernel, body.filter(|_| kernel.name == name)?)));
        let (kernel, body) = found.ok_or_else(|| Error(format!("there is no code for a kernel named '{name}'")))?;
        let isa = self.isa(kernel)?;
        let base = self.elf.section(body.place.0).map_err(Error::new)?.address.wrapping_add(body.place.1 as u64);
        let instruction = |step: Step| Instruction {
            address: base.wrapping_add(step.offset as u64),
            bytes: step.bytes.into(),
            text: text_of(&step, &isa),
            branch_target: step.target(base),
        };
        Ok(steps(&isa, body.code, 0..body.code.len()).map(instruction).collect())
    }

    fn isa(&self, kernel: &Kernel) -> Result<Isa, Error> {
        let isa = self.target().and_then(|target| target.isa());
        let mut isa = isa.ok_or_else(|| Error::new("hsaco does not know its instructions"))?;
        let _known = isa.set_feature("wavefrontsize64", kernel.wave_size == 64);
        Ok(isa)
    }
}

fn text_of(step: &Step, isa: &Isa) -> String {
    let mut text = Vec::with_capacity(48);
    step.print(isa, &mut text);
    String::from_utf8(text).unwrap_or_default()
}

/// A line of a symbolic listing. A label's number is kept apart, because it changes when another label is added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    /// Empty if the line defines its label.
    pub text: String,
    pub label: Option<usize>,
}

/// Lists kernels so that equal code gives equal lines, wherever it and what it refers to lie.
pub(super) struct Lister<'o, 'a> {
    object: &'o CodeObject<'a>,
    program: Program<'a>,
    /// The dynamic relocations by address. They tell what each slot of the GOT points to.
    slots: HashMap<u64, Reference<'a>>,
    callees: HashMap<&'a [u8], Function<'a>>,
}

/// A register pair that holds the program counter, to which a distance is yet to be added.
struct Counter {
    low: Register,
    /// As an offset in the function.
    value: usize,
    /// Set once the low half has been added.
    target: Option<Target>,
}

impl Counter {
    /// 0 if an operand starts at the low register of the pair, and 1 if at the high one.
    fn half_in(&self, operand: Option<Argument>) -> Option<u16> {
        let Some(Argument::Register(register)) = operand else { return None };
        register.first.checked_sub(self.low.first).filter(|&half| half < 2 && register.file == self.low.file)
    }
}

#[derive(Clone)]
enum Target {
    /// An offset in the function.
    Local(usize),
    Named(String),
}

impl<'o, 'a> Lister<'o, 'a> {
    pub fn new(object: &'o CodeObject<'a>) -> Result<Self, Error> {
        let read = || -> object::Result<Self> {
            let (mut program, mut slots) = (Program::new(object.elf)?, HashMap::default());
            if program.is_relocatable() {
                for function in object.bodies.iter().flatten().chain(&object.callees) {
                    program.load(function.place.0)?;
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
        };
        read().map_err(Error::new)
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
                lines.push(Line { text: format!("{}:", demangle(function.name)), label: None });
            }
            walk.list(&function, &mut lines);
            listed += 1;
        }
        Ok(lines)
    }

    fn place_of(&self, address: u64) -> Option<Place> {
        let mut sections = self.program.sections.iter().map(|section| &section.header);
        let section = sections.find(|it| it.is_loaded() && address.wrapping_sub(it.address) < it.size)?;
        Some((section.index, (address - section.address) as usize))
    }
}

/// The listing of one kernel.
struct Walk<'l, 'o, 'a> {
    lister: &'l Lister<'o, 'a>,
    isa: Isa,
    /// Those that have been reached.
    functions: Vec<Function<'a>>,
    reached: HashSet<Place>,
    /// How many labels have a number.
    labels: usize,
}

impl<'a> Walk<'_, '_, 'a> {
    fn list(&mut self, function: &Function<'a>, lines: &mut Vec<Line>) {
        let (isa, mut counters) = (self.isa, Vec::new());
        // Each instruction with its offset, and the offset that it refers to in place of a label.
        let mut found: Vec<(usize, Line)> = Vec::new();
        for step in steps(&isa, function.code, 0..function.code.len()) {
            let mut line = Line { text: text_of(&step, &isa), label: None };
            if let Some(target) = self.target(function, &step, &mut counters) {
                line.text.truncate(line.text.rfind(' ').map_or(0, |space| space + 1));
                match target {
                    Target::Local(offset) => line.label = Some(offset),
                    Target::Named(name) => line.text += &name,
                }
            }
            found.push((step.offset, line));
        }
        // A target inside an instruction gets the label of that instruction.
        let index_of = |target: usize| found.partition_point(|&(offset, _)| offset <= target) - 1;
        let targets: Vec<_> = found.iter().map(|(_, line)| line.label.map(index_of)).collect();
        let mut labelled: Vec<usize> = targets.iter().flatten().copied().collect();
        labelled.sort_unstable();
        labelled.dedup();
        let label_of = |index: usize| labelled.binary_search(&index).ok().map(|number| self.labels + number);
        for (index, ((_, line), target)) in found.into_iter().zip(targets).enumerate() {
            lines.extend(label_of(index).map(|label| Line { text: String::new(), label: Some(label) }));
            lines.push(Line { label: target.and_then(label_of), ..line });
        }
        self.labels += labelled.len();
    }

    /// What the last operand of an instruction stands for, if it is an address or a distance.
    fn target(&mut self, function: &Function<'a>, step: &Step, counters: &mut Vec<Counter>) -> Option<Target> {
        let instruction = step.instruction.as_ref()?;
        let (section, start) = function.place;
        let reference = self.lister.program.sections[section].references_from(start + step.offset).first();
        let reference = reference.filter(|reference| reference.relocation.offset < (start + step.end()) as u64);
        if let (Some(words), None) = (instruction.branch_offset(), reference) {
            return Some(self.at_distance(function, step.offset + 4, i64::from(words) * 4));
        }
        let mut arguments = instruction.arguments();
        let (first, source, last) = (arguments.next(), arguments.next(), arguments.next());
        let added_to = counters.iter_mut().find_map(|counter| Some((counter.half_in(source)?, counter)));
        if let Some(reference) = reference {
            return Some(Target::Named(self.relocated(reference, added_to.map(|(_, counter)| start + counter.value))));
        }
        let distance =
            if let Some(Argument::Literal(bits) | Argument::Inline(bits)) = last { Some(bits) } else { None };
        match (instruction.name(), first, added_to, distance) {
            ("s_add_pc_i64", Some(Argument::Literal(distance)), ..) => {
                return Some(self.at_distance(function, step.end(), signed(distance, step)));
            }
            ("s_add_nc_u64", _, Some((0, counter)), Some(distance)) if counter.target.is_none() => {
                counter.target = Some(self.at_distance(function, counter.value, signed(distance, step)));
                return counter.target.clone();
            }
            (name @ ("s_add_u32" | "s_add_co_u32" | "s_sub_u32"), _, Some((0, counter)), Some(distance))
                if counter.target.is_none() =>
            {
                let distance = i64::from(distance as i32) * if name == "s_sub_u32" { -1 } else { 1 };
                counter.target = Some(self.at_distance(function, counter.value, distance));
                return counter.target.clone();
            }
            ("s_addc_u32" | "s_add_co_ci_u32" | "s_subb_u32", _, Some((1, counter)), Some(_)) => {
                let (low, target) = (counter.low, counter.target.clone());
                counters.retain(|counter| counter.low != low);
                return target;
            }
            _ => {}
        }
        // Whatever else writes the register, it no longer holds the program counter.
        if let Some(Argument::Register(written)) = first {
            counters.retain(|Counter { low, .. }| {
                low.file != written.file || !(written.first..=written.last()).contains(&low.first)
            });
            if matches!(instruction.name(), "s_getpc_b64" | "s_get_pc_i64") {
                counters.push(Counter { low: written, value: step.end(), target: None });
            }
        }
        None
    }

    /// What lies at `distance` from an offset in a function.
    fn at_distance(&mut self, function: &Function<'a>, from: usize, distance: i64) -> Target {
        let (program, offset) = (&self.lister.program, from.wrapping_add(distance as usize));
        if offset < function.code.len() {
            return Target::Local(offset);
        }
        let (section, offset) = (function.place.0, function.place.1.wrapping_add(offset));
        if program.is_relocatable() {
            return Target::Named(self.name_of((section, offset)));
        }
        let address = program.sections[section].address_of(offset);
        let name_at = |walk: &mut Self, address| match walk.lister.place_of(address) {
            Some(place) => walk.name_of(place),
            None => format!("pc{distance:+}"),
        };
        let lister = self.lister;
        let is_in_got = || lister.place_of(address).is_some_and(|place| program.sections[place.0].name == b".got");
        Target::Named(match lister.slots.get(&address).filter(|_| is_in_got()) {
            Some(Reference { symbol: Some(symbol), .. }) => self.reach(symbol) + "@got",
            Some(slot) => name_at(self, slot.relocation.addend.unwrap_or_default() as u64) + "@got",
            None => name_at(self, address),
        })
    }

    /// What a relocation will point to. `from` is the program counter to which its value is added.
    fn relocated(&mut self, reference: &Reference, from: Option<usize>) -> String {
        let Reference { relocation, symbol } = *reference;
        let slack = from.map_or(0, |from| relocation.offset.wrapping_sub(from as u64) as i64);
        let (symbol, offset) = (symbol.unwrap_or_default(), relocation.addend.unwrap_or_default().wrapping_sub(slack));
        let mut name = match self.lister.program.sections.iter().position(|section| section.name == symbol) {
            Some(section) => self.name_of((section, offset as usize)),
            None => with_offset(self.reach(symbol), offset),
        };
        if matches!(relocation.kind, R_AMDGPU_GOTPCREL | R_AMDGPU_GOTPCREL32_LO | R_AMDGPU_GOTPCREL32_HI) {
            name += "@got";
        }
        name
    }

    /// The symbol that covers a place. Without one, only the section is named: an offset in it would be noise.
    fn name_of(&mut self, (section, offset): Place) -> String {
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
        self.functions.extend(self.lister.callees.get(symbol).filter(|callee| self.reached.insert(callee.place)));
        let name = demangle(symbol);
        // The compiler numbers its string constants, `.str.1` and so on, in the order in which it meets them.
        if name.starts_with(".str.") { ".str".to_owned() } else { name.into_owned() }
    }
}

/// The literal of a 64-bit operand, which may be stored in one word.
fn signed(literal: u64, step: &Step) -> i64 {
    if step.bytes.len() <= 8 { (literal as i32).into() } else { literal as i64 }
}

fn with_offset(mut name: String, offset: i64) -> String {
    if offset != 0 {
        let _ = write!(name, "{offset:+}");
    }
    name
}
