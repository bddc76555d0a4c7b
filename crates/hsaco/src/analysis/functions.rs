//! Where a code object's kernels and other functions are, by its symbols.

use ::object::elf::{ET_REL, SHT_DYNSYM, SHT_SYMTAB, STT_FUNC, STT_SECTION};
use foldhash::{HashMap, HashMapExt};

use super::Error;
use crate::object::amdgpu::STT_AMDGPU_HSA_KERNEL;
use crate::object::{self, Elf, Section, descriptor, kernel_header};

/// A section's index, and an offset in it.
pub(super) type Place = (usize, usize);

#[derive(Clone, Copy, Debug)]
pub(super) struct Function<'a> {
    pub name: &'a [u8],
    pub place: Place,
    pub code: &'a [u8],
}

/// A kernel as the hardware is told of it.
pub(super) struct Launch<'a> {
    pub name: &'a [u8],
    pub record: Record<'a>,
    pub body: Option<Function<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Record<'a> {
    Descriptor(&'a [u8; descriptor::SIZE]),
    /// Before version 3.
    Header(&'a [u8; kernel_header::SIZE]),
}

/// The kernels, and the other functions in the order of their places.
pub(super) fn find(elf: Elf<'_>) -> Result<(Vec<Launch<'_>>, Vec<Function<'_>>), Error> {
    Symbols::read(elf).map_err(Error::new)?.functions()
}

/// A symbol that is defined in a section.
#[derive(Clone, Copy)]
struct Symbol<'a> {
    name: &'a [u8],
    kind: u8,
    place: Place,
    size: u64,
}

struct Symbols<'a> {
    elf: Elf<'a>,
    sections: Vec<Section>,
    /// In the order of their places.
    all: Vec<Symbol<'a>>,
}

impl<'a> Symbols<'a> {
    fn read(elf: Elf<'a>) -> object::Result<Self> {
        let sections: Vec<Section> = elf.sections()?.collect();
        let table = elf.symbols(SHT_SYMTAB)?;
        let table = if table.entries.is_empty() { elf.symbols(SHT_DYNSYM)? } else { table };
        let mut all = Vec::new();
        for symbol in table.iter().filter(|symbol| symbol.kind() != STT_SECTION) {
            let Some(section) = table.section_index(&symbol)?.and_then(|index| sections.get(index)) else { continue };
            let offset = symbol.value.wrapping_sub(if elf.header.kind == ET_REL { 0 } else { section.address });
            let place = (section.index, offset as usize);
            all.push(Symbol { name: table.name(&symbol)?, kind: symbol.kind(), place, size: symbol.size });
        }
        all.sort_by_key(|symbol| symbol.place);
        Ok(Self { elf, sections, all })
    }

    /// The section's bytes from a symbol on.
    fn bytes_from(&self, symbol: &Symbol) -> Result<&'a [u8], Error> {
        let section = self.elf.section_data(&self.sections[symbol.place.0]).map_err(Error::new)?;
        section.get(symbol.place.1..).ok_or_else(|| outside(symbol))
    }

    fn record<const SIZE: usize>(&self, symbol: &Symbol) -> Result<&'a [u8; SIZE], Error> {
        self.bytes_from(symbol)?.first_chunk().ok_or_else(|| outside(symbol))
    }

    /// Where a linked descriptor says that the code starts.
    fn entry(&self, symbol: &Symbol, record: &[u8]) -> Option<Place> {
        let address = self.sections[symbol.place.0].address.wrapping_add(symbol.place.1 as u64);
        let entry = address.wrapping_add(descriptor::ENTRY.get(record));
        let offset = |section: &Section| entry.wrapping_sub(section.address);
        let section = self.sections.iter().find(|section| section.is_code() && offset(section) < section.size)?;
        (self.elf.header.kind != ET_REL).then(|| (section.index, offset(section) as usize))
    }

    fn functions(&self) -> Result<(Vec<Launch<'a>>, Vec<Function<'a>>), Error> {
        let mut in_code = HashMap::with_capacity(self.all.len() / 2);
        let code = self.all.iter().filter(|symbol| self.sections[symbol.place.0].is_code());
        in_code.extend(code.map(|symbol| (symbol.name, symbol)));
        let mut kernels = Vec::new();
        for symbol in &self.all {
            if symbol.kind == STT_AMDGPU_HSA_KERNEL {
                kernels.push((symbol.name, Record::Header(self.record(symbol)?), Some(*symbol)));
            } else if let Some(name) = symbol.name.strip_suffix(b".kd").filter(|_| symbol.kind != STT_FUNC) {
                let record = self.record(symbol)?;
                let unnamed = || Some(Symbol { name, kind: STT_FUNC, place: self.entry(symbol, record)?, size: 0 });
                kernels.push((name, Record::Descriptor(record), in_code.get(name).map(|&&code| code).or_else(unnamed)));
            }
        }
        let mut entries: Vec<Place> = kernels.iter().filter_map(|(.., code)| Some(code.as_ref()?.place)).collect();
        entries.sort_unstable();
        let is_callee = |symbol: &&Symbol| symbol.kind == STT_FUNC && entries.binary_search(&symbol.place).is_err();
        let callees: Vec<&Symbol> = self.all.iter().filter(is_callee).collect();
        let mut starts = entries.clone();
        starts.extend(callees.iter().map(|symbol| symbol.place));
        starts.sort_unstable();
        let launch = |(name, record, code): (_, _, Option<Symbol<'a>>)| {
            let skipped = if let Record::Header(header) = record { header.len() } else { 0 };
            let body = code.map(|symbol| self.function(&symbol, skipped, &starts)).transpose()?;
            Ok(Launch { name, record, body })
        };
        let callees = callees.into_iter().map(|symbol| self.function(symbol, 0, &starts));
        Ok((kernels.into_iter().map(launch).collect::<Result<_, Error>>()?, callees.collect::<Result<_, _>>()?))
    }

    /// A symbol without a size, as in much handwritten code, goes on until the next of `starts`.
    fn function(&self, symbol: &Symbol<'a>, skipped: usize, starts: &[Place]) -> Result<Function<'a>, Error> {
        let (rest, (section, offset)) = (self.bytes_from(symbol)?, symbol.place);
        let to_next = || match starts.get(starts.partition_point(|&start| start <= symbol.place)) {
            Some(&(same, next)) if same == section => rest.len().min(next - offset),
            _ => rest.len(),
        };
        let code = rest.get(..if symbol.size == 0 { to_next() } else { symbol.size as usize });
        let code = code.ok_or_else(|| outside(symbol))?.get(skipped..).unwrap_or_default();
        Ok(Function { name: symbol.name, place: (section, offset + skipped), code })
    }
}

fn outside(symbol: &Symbol) -> Error {
    Error(format!("symbol '{}' reaches beyond section {}", String::from_utf8_lossy(symbol.name), symbol.place.0))
}
