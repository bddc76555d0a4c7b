//! Everything in a host ELF file that holds the address of a bundle: wrappers, relocations and symbols.

use std::collections::BTreeMap;

use hsaco_elf::{Elf, Relocation, Section, Symbol, Symbols, Writer};
use hsaco_io::{Fault, invalid};
use object::elf::*;

use crate::host::{MovedRun, wrappers};
use crate::pieces::Splices;
use crate::repack::Run;

/// The type of relocation that adds the load address, by machine.
const RELATIVE: &[(u16, u32)] = &[
    (EM_X86_64, R_X86_64_RELATIVE),
    (EM_AARCH64, R_AARCH64_RELATIVE),
    (EM_PPC64, R_PPC64_RELATIVE),
    (EM_RISCV, R_RISCV_RELATIVE),
    (EM_LOONGARCH, R_LARCH_RELATIVE),
];
const ADDEND_OFFSET: u64 = 16;

/// A relocation with an addend, and where it points.
#[derive(Clone, Copy)]
struct Relocated {
    addend_offset: u64,
    /// The value of its symbol, if that is in the section.
    base: Option<u64>,
    target: Option<u64>,
}

/// A wrapper's pointer.
struct Field {
    stored: u64,
    relocated: Option<Relocated>,
}

impl Field {
    fn target(&self) -> Option<u64> {
        self.relocated.map_or(Some(self.stored), |relocated| relocated.target)
    }
}

pub(super) struct Pointers<'a> {
    elf: &'a Elf<'a>,
    fatbin: &'a Section,
    /// By file offset.
    fields: BTreeMap<u64, Field>,
    /// Where relocations other than the wrappers' point into the section.
    others: Vec<u64>,
    /// Where the rest of the relative relocations point.
    elsewhere: Vec<u64>,
}

impl<'a> Pointers<'a> {
    pub fn find(elf: &'a Elf<'a>, fatbin: &'a Section) -> Result<Self, Fault> {
        let mut pointers = Self { elf, fatbin, fields: BTreeMap::new(), others: Vec::new(), elsewhere: Vec::new() };
        let names = elf.section_names()?;
        let is_object = elf.header.kind == ET_REL;
        for section in elf.sections()?.filter(|it| names.get(it.name_offset.into()) == Some(b".hipFatBinSegment")) {
            for at in wrappers::pointer_offsets(elf.section_data(&section)?)? {
                let stored = pointers.word_at(section.offset + at);
                // In an object every section starts at 0, so a pointer without a relocation leads nowhere.
                let relocated = is_object.then_some(Relocated { addend_offset: 0, base: None, target: None });
                pointers.fields.insert(section.offset + at, Field { stored, relocated });
            }
        }
        for section in elf.sections()?.filter(|section| is_object || section.is_loaded()) {
            match section.kind {
                SHT_RELA => pointers.add_relocations(&section)?,
                SHT_RELR => pointers.add_packed_relocations(&section)?,
                SHT_REL if section.size > 0 => return Err(invalid!("it has relocations without addends")),
                _ => {}
            }
        }
        Ok(pointers)
    }

    fn add_relocations(&mut self, table: &Section) -> Result<(), Fault> {
        let (elf, fatbin) = (self.elf, self.fatbin);
        let relative = RELATIVE.iter().find(|&&(machine, _)| machine == elf.header.machine);
        let &(_, relative) = relative.ok_or_else(|| invalid!("its machine, {}, is not known", elf.header.machine))?;
        let symbols =
            if table.link == 0 { Symbols::default() } else { elf.symbols_in(&elf.section(table.link as usize)?)? };
        let relocated_section = (elf.header.kind == ET_REL).then(|| elf.section(table.info as usize)).transpose()?;
        for (index, Relocation { offset: place, kind, symbol, addend }) in elf.relocations(table)?.enumerate() {
            let addend = addend.unwrap_or(0) as u64;
            let symbol = if symbol == 0 { None } else { Some(symbols.get(symbol)?) };
            let base = symbol.filter(|symbol| self.is_inside(&symbols, symbol)).map(|symbol| symbol.value);
            let target = if kind == relative { Some(addend) } else { base.map(|base| base.wrapping_add(addend)) };
            let offset = match relocated_section {
                Some(section) => section.offset.checked_add(place),
                None => elf.offset_of_address(place).ok(),
            };
            if offset.is_some_and(|offset| offset.wrapping_sub(fatbin.offset) < fatbin.size) {
                return Err(invalid!("a relocation changes its bundles at {place:#x}"));
            }
            let addend_offset = table.offset + index as u64 * table.entry_size + ADDEND_OFFSET;
            let is_into_bundles = base.is_some() || target.is_some_and(|target| self.holds(target));
            match offset.and_then(|offset| self.fields.get_mut(&offset)) {
                Some(field) => field.relocated = Some(Relocated { addend_offset, base, target }),
                // One that names the bundle's own symbol follows it.
                None if base.is_some() && addend == 0 => {}
                None if is_into_bundles => self.others.extend(target),
                None => self.elsewhere.extend(target),
            }
        }
        Ok(())
    }

    /// These keep their addends in place, so a wrapper needs no more than its field.
    fn add_packed_relocations(&mut self, table: &Section) -> Result<(), Fault> {
        let words = self.elf.packed_relocations(self.elf.section_data(table)?);
        for place in words.into_iter().flat_map(|word| word.addresses) {
            if self.holds(place) {
                return Err(invalid!("a relocation changes its bundles at {place:#x}"));
            }
            let offset = self.elf.offset_of_address(place)?;
            match self.word_at(offset) {
                _ if self.fields.contains_key(&offset) => {}
                target if self.holds(target) => self.others.push(target),
                target => self.elsewhere.push(target),
            }
        }
        Ok(())
    }

    /// Refuses if the file's own data points into one of `sections`.
    pub fn check_none_into(&self, sections: &[Section]) -> Result<(), Fault> {
        for section in sections {
            if let Some(target) = self.elsewhere.iter().find(|it| it.wrapping_sub(section.address) < section.size) {
                return Err(invalid!(
                    "section {} must move, but something points into it, at {target:#x}",
                    section.index
                ));
            }
        }
        Ok(())
    }

    /// The address that each wrapper points at.
    pub fn wrapper_targets(&self) -> impl Iterator<Item = Option<u64>> {
        self.fields.values().map(Field::target)
    }

    /// Points everything at the bundles' new places, with the run loaded at `start`.
    pub fn redirect(&self, run: &Run, start: u64, splices: &mut Splices) -> Result<(), Fault> {
        let old_start = self.fatbin.address;
        let targets = self.wrapper_targets().flatten().filter(|&target| self.holds(target));
        wrappers::check_all_follow(run, targets.map(|target| target - old_start).collect(), start == old_start)?;
        let moved = MovedRun { run, old_start, new_start: start };
        if let Some(target) = self.others.iter().find(|&&target| moved.address(target) != Some(target)) {
            return Err(invalid!("something other than a wrapper points into its bundles, at {target:#x}"));
        }
        self.redirect_wrappers(&moved, splices);
        self.redirect_symbols(&moved, splices)
    }

    fn redirect_wrappers(&self, moved: &MovedRun, splices: &mut Splices) {
        for (&offset, field) in &self.fields {
            let Some(old) = field.target().filter(|&target| self.holds(target)) else { continue };
            let Some(new) = moved.address(old) else { continue };
            if let Some(Relocated { addend_offset, base, .. }) = field.relocated {
                let addend = new.wrapping_sub(base.map_or(0, |base| moved.address(base).unwrap_or(base)));
                splices.overwrite(addend_offset, addend.to_le_bytes());
            }
            // Some linkers fill the field in as well, and tools that do not relocate read it.
            if field.relocated.is_none() || field.stored != 0 {
                splices.overwrite(offset, new.to_le_bytes());
            }
        }
    }

    fn redirect_symbols(&self, moved: &MovedRun, splices: &mut Splices) -> Result<(), Fault> {
        for table in self.elf.sections()?.filter(|section| matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM)) {
            let symbols = self.elf.symbols_in(&table)?;
            for symbol in symbols.iter().filter(|symbol| self.is_inside(&symbols, symbol)) {
                let Some(value) = moved.address(symbol.value) else {
                    let name = String::from_utf8_lossy(symbols.name(&symbol)?);
                    return Err(invalid!("the symbol '{name}' points into the middle of its bundles"));
                };
                let bundle = moved.run.move_from(symbol.value - moved.old_start).filter(|_| symbol.size > 0);
                let mut writer = Writer::new(self.elf.encoding);
                writer.symbol(&Symbol { value, size: bundle.map_or(0, |bundle| bundle.new_size), ..symbol });
                splices.overwrite(table.offset + symbol.index as u64 * table.entry_size, writer.bytes);
            }
        }
        Ok(())
    }

    fn holds(&self, address: u64) -> bool {
        address.checked_sub(self.fatbin.address).is_some_and(|distance| distance < self.fatbin.size)
    }

    /// Both are asked, because patchelf reorders sections and leaves their old numbers in `.symtab`.
    fn is_inside(&self, symbols: &Symbols, symbol: &Symbol) -> bool {
        self.holds(symbol.value) && symbols.section_index(symbol) == Ok(Some(self.fatbin.index))
    }

    fn word_at(&self, offset: u64) -> u64 {
        self.elf.encoding.fields(&self.elf.bytes[offset as usize..]).u64()
    }
}
