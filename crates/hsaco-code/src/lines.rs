//! Which line of source each address came from, by DWARF.

use std::borrow::Cow;
use std::error::Error;
use std::ops::Range;
use std::path::PathBuf;

use foldhash::HashMap;
use gimli::{EndianSlice, LittleEndian};
use hsaco_elf::{Elf, Section};
use object::elf::ET_REL;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Reader<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: PathBuf,
    /// From `-gembed-source`.
    pub text: Option<Vec<u8>>,
}

impl SourceFile {
    fn read<'a>(
        unit: gimli::UnitRef<Reader<'a>>,
        header: &gimli::LineProgramHeader<Reader<'a>>,
        entry: &gimli::FileEntry<Reader<'a>>,
    ) -> Result<Self> {
        let mut path = PathBuf::new();
        if let Some(directory) = unit.comp_dir {
            path.push(&*directory.to_string_lossy());
        }
        // Directory 0 is the unit's own.
        if (entry.directory_index() != 0 || unit.comp_dir.is_none())
            && let Some(directory) = entry.directory(header)
        {
            path.push(&*unit.attr_string(directory)?.to_string_lossy());
        }
        path.push(&*unit.attr_string(entry.path_name())?.to_string_lossy());
        let text = entry.source().map(|text| unit.attr_string(text)).transpose()?;
        Ok(Self { path, text: text.filter(|text| !text.is_empty()).map(|text| text.to_vec()) })
    }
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
        let sections = gimli::DwarfSections::load(|id| match elf.section_named(id.name())? {
            Some(section) => hsaco_abi::relocated_data(elf, &section, unlinked_address),
            None => Ok(Cow::default()),
        })?;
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
                self.files.push(SourceFile::read(unit, header, entry)?);
            }
            open_row = Some((row.address(), file, row.line().map_or(0, u64::from)));
        }
        Ok(())
    }
}
