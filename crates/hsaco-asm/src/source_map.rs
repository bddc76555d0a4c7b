//! Which line of the source each instruction of an object came from.

use foldhash::HashMap;
use hsaco_lex::SourceLoc;

use crate::source::Sources;
use crate::symbol::Definition;
use crate::unit::{Position, Unit};
use crate::{Assembled, Assembler, Diagnostic, Error, Location, Severity};

/// A section's number, and an offset in it.
type Address = (usize, u64);

/// An instruction is asked for by a label and its distance from that, which linking does not change.
#[derive(Default)]
pub struct SourceMap {
    sources: Sources<'static>,
    labels: HashMap<Vec<u8>, Address>,
    /// In order.
    instructions: Vec<(Address, SourceLoc)>,
}

/// The line at a location, fit for a terminal.
pub fn excerpt(location: &Location) -> &str {
    &location.excerpt.0
}

impl SourceMap {
    /// As [`Assembler::assemble`], with the map of the object.
    pub fn assemble(assembler: &Assembler, name: &str, source: &[u8]) -> Result<(Assembled, Self), Error> {
        assembler.assemble_mapping(name, source, true).map(|(assembled, map)| (assembled, map.unwrap_or_default()))
    }

    /// `unit` must have been laid out.
    pub(crate) fn new(unit: &Unit, instructions: Vec<(Position, SourceLoc)>, sources: &Sources) -> Self {
        let mut labels = HashMap::default();
        for id in unit.symbols.ids().filter(|&id| !unit.symbols[id].temporary) {
            if let Definition::Label(position) = unit.symbols[id].definition {
                labels.insert(unit.symbols.name(id).to_vec(), address(unit, position));
            }
        }
        let mut instructions: Vec<_> = instructions.into_iter().map(|(at, place)| (address(unit, at), place)).collect();
        instructions.sort_by_key(|&(address, _)| address);
        Self { sources: sources.files_and_calls(), labels, instructions }
    }

    /// The instruction that starts `offset` bytes after a label.
    pub fn find(&self, label: &[u8], offset: u64) -> Option<SourceLoc> {
        let &(section, start) = self.labels.get(label)?;
        let wanted = (section, start.checked_add(offset)?);
        let index = self.instructions.binary_search_by_key(&wanted, |&(address, _)| address).ok()?;
        Some(self.instructions[index].1)
    }

    /// A place, then the macro calls and includes that led there, innermost first.
    pub fn locations(&self, place: SourceLoc) -> Vec<Location> {
        let calls = self.sources.callers(place).into_iter().map(|(_, location)| location);
        [self.sources.locate(place, None)].into_iter().chain(calls).collect()
    }

    /// A warning about an instruction, which may point to another with a note.
    pub fn warning(
        &self,
        place: SourceLoc,
        message: String,
        help: Option<String>,
        note: Option<(&'static str, Location)>,
    ) -> Diagnostic {
        let mut calls = self.sources.callers(place);
        calls.extend(note);
        Diagnostic { severity: Severity::Warning, message, help, location: self.sources.locate(place, None), calls }
    }
}

fn address(unit: &Unit, position: Position) -> Address {
    (unit.section_of(position), unit.address(position).unwrap_or_default())
}
