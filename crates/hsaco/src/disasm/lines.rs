//! Which line of source each address came from, by DWARF.

use std::borrow::Cow;
use std::error::Error;
use std::ops::Range;
use std::path::PathBuf;

use ::object::elf::{ET_REL, SHT_REL, SHT_RELA};
use foldhash::HashMap;
use gimli::{EndianSlice, LittleEndian};

use crate::object::amdgpu::{R_AMDGPU_ABS32, R_AMDGPU_ABS64};
use crate::object::descriptor::bits;
use crate::object::{Elf, Section, bytes_at};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Reader<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: PathBuf,
    /// From `-gembed-source`.
    pub text: Option<Vec<u8>>,
}

#[derive(Debug, Default)]
pub struct LineTable {
    files: Vec<SourceFile>,
    /// Addresses, file and line, in order.
    rows: Vec<(Range<u64>, usize, u64)>,
    is_relocatable: bool,
}

/// Sections that are not linked yet all start at 0, so each gets an address of its own.
fn unlinked_address(section: usize) -> u64 {
    (section as u64) << 32
}

impl LineTable {
    /// Empty if the file has no debug information.
    pub fn new(elf: &Elf) -> Result<Self> {
        let mut table = Self { is_relocatable: elf.header.kind == ET_REL, ..Self::default() };
        let sections = gimli::DwarfSections::load(|id| table.debug_section(elf, id.name()))?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
        let mut units = dwarf.units();
        while let Some(header) = units.next()? {
            table.add_unit(dwarf.unit(header)?.unit_ref(&dwarf))?;
        }
        table.rows.sort_by_key(|(addresses, ..)| addresses.start);
        Ok(table)
    }

    /// The file and line, which is 0 for code that belongs to none.
    pub fn find(&self, section: &Section, address: u64) -> Option<(&SourceFile, u64)> {
        let address = if self.is_relocatable { unlinked_address(section.index).wrapping_add(address) } else { address };
        let (addresses, file, line) = self.rows[..self.rows.partition_point(|row| row.0.start <= address)].last()?;
        addresses.contains(&address).then(|| (&self.files[*file], *line))
    }

    fn add_unit(&mut self, unit: gimli::UnitRef<Reader>) -> Result<()> {
        let Some(program) = unit.line_program.clone() else { return Ok(()) };
        let mut known_files = HashMap::default();
        let mut open_row: Option<(u64, usize, u64)> = None;
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row()? {
            if let Some((start, file, line)) = open_row.take().filter(|(start, ..)| *start < row.address()) {
                self.rows.push((start..row.address(), file, line));
            }
            let Some(entry) = row.file(header).filter(|_| !row.end_sequence()) else { continue };
            let file = *known_files.entry(row.file_index()).or_insert(self.files.len());
            if file == self.files.len() {
                // Directory 0 is the unit's own.
                let directory =
                    entry.directory(header).filter(|_| entry.directory_index() != 0 || unit.comp_dir.is_none());
                let mut path: PathBuf =
                    unit.comp_dir.iter().map(|directory| directory.to_string_lossy().into_owned()).collect();
                for part in directory.into_iter().chain([entry.path_name()]) {
                    path.push(&*unit.attr_string(part)?.to_string_lossy());
                }
                let text = entry.source().map(|text| unit.attr_string(text)).transpose()?;
                self.files
                    .push(SourceFile { path, text: text.filter(|text| !text.is_empty()).map(|text| text.to_vec()) });
            }
            open_row = Some((row.address(), file, row.line().map_or(0, u64::from)));
        }
        Ok(())
    }

    /// A section's bytes, decompressed and relocated.
    fn debug_section<'a>(&self, elf: &Elf<'a>, name: &str) -> Result<Cow<'a, [u8]>> {
        let Some(section) = elf.section_named(name)? else { return Ok(Cow::default()) };
        let mut bytes = elf.unpacked_data(&section)?;
        let applies =
            |table: &Section| matches!(table.kind, SHT_RELA | SHT_REL) && table.info as usize == section.index;
        for table in elf.sections()?.filter(|table| self.is_relocatable && applies(table)) {
            let symbols = elf.symbols_in(&elf.section(table.link as usize)?)?;
            for relocation in elf.relocations(&table)? {
                let width = match relocation.kind {
                    R_AMDGPU_ABS32 => 32,
                    R_AMDGPU_ABS64 => 64,
                    _ => continue,
                };
                bytes_at(&bytes, relocation.offset, u64::from(width / 8))
                    .ok_or("a relocation is outside its section")?;
                let (place, symbol) = (bits(relocation.offset as usize, 0, width), symbols.get(relocation.symbol)?);
                let base = symbols.section_index(&symbol)?.map_or(0, unlinked_address).wrapping_add(symbol.value);
                let addend = relocation.addend.map_or_else(|| place.get(&bytes), |addend| addend as u64);
                place.set(bytes.to_mut(), base.wrapping_add(addend));
            }
        }
        Ok(bytes)
    }
}
