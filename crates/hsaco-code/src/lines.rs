//! Which line of source each address came from, by DWARF.

use std::borrow::Cow;
use std::error::Error;
use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use gimli::{EndianSlice, LittleEndian};
use hsaco_elf::{Elf, Section};
use object::elf::ET_REL;

use crate::inlining::Inlining;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;
pub(crate) type Reader<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: PathBuf,
    /// From `-gembed-source`.
    pub text: Option<Vec<u8>>,
}

/// A line of source, in the function that an instruction came from or in one that has inlined that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub file: &'a SourceFile,
    pub line: u64,
    /// The function that the line is in, if that was inlined.
    pub function: Option<&'a str>,
}

impl SourceFile {
    /// Its lines: those that the object has, or else those of the file at `path`.
    pub fn lines(&self, path: &Path) -> Option<Vec<Vec<u8>>> {
        let text = match &self.text {
            Some(embedded) => embedded.clone(),
            // The path is the object's claim, and a device or a pipe might never end.
            None if path.is_file() => std::fs::read(path).ok()?,
            None => return None,
        };
        let text = &*hsaco_io::text::decode(&text);
        let lines = text.strip_suffix(b"\n").unwrap_or(text).split(|&byte| byte == b'\n');
        Some(lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line).to_vec()).collect())
    }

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
    inlining: Option<Inlining>,
}

/// Sections that are not linked yet all start at 0, so each gets an address of its own.
fn unlinked_address(section: usize) -> u64 {
    (section as u64) << 32
}

impl LineTable {
    /// Empty if the file has no debug information.
    pub fn new(elf: &Elf) -> Result<Self> {
        Self::read(elf, None)
    }

    /// The same, with the calls that were inlined, for [`Self::frames`].
    pub fn with_inlining(elf: &Elf) -> Result<Self> {
        Self::read(elf, Some(Inlining::default()))
    }

    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn read(elf: &Elf, inlining: Option<Inlining>) -> Result<Self> {
        let mut table = Self { is_relocatable: elf.header.kind == ET_REL, inlining, ..Self::default() };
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
        if let Some(inlining) = &mut table.inlining {
            inlining.finish();
        }
        Ok(table)
    }

    /// The file and line, which is 0 for code that belongs to none.
    pub fn find(&self, section: &Section, address: u64) -> Option<(&SourceFile, u64)> {
        let address = self.own_address(section, address);
        let (addresses, file, line) = self.rows[..self.rows.partition_point(|row| row.0.start <= address)].last()?;
        addresses.contains(&address).then(|| (&self.files[*file], *line))
    }

    /// An instruction's line, and then that of each call through which it was inlined. Empty if it has no line.
    pub fn frames(&self, section: &Section, address: u64) -> Vec<Frame<'_>> {
        let Some((file, line @ 1..)) = self.find(section, address) else { return Vec::new() };
        let mut frames = vec![Frame { file, line, function: None }];
        let Some(inlining) = &self.inlining else { return frames };
        let innermost = inlining.find(self.own_address(section, address));
        for (inner, call) in std::iter::successors(innermost, |call| Some(&inlining.calls[call.outer?])).enumerate() {
            frames[inner].function = call.callee.as_deref();
            frames.push(Frame { file: &self.files[call.file], line: call.line, function: None });
        }
        frames
    }

    fn own_address(&self, section: &Section, address: u64) -> u64 {
        if self.is_relocatable { unlinked_address(section.index).wrapping_add(address) } else { address }
    }

    fn add_unit(&mut self, unit: gimli::UnitRef<Reader>) -> Result<()> {
        let Some(program) = unit.line_program.clone() else { return Ok(()) };
        let mut files = UnitFiles { unit, all: &mut self.files, numbers: HashMap::default() };
        let mut open_row: Option<(u64, usize, u64)> = None;
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row()? {
            if let Some((start, file, line)) = open_row.take().filter(|(start, ..)| *start < row.address()) {
                self.rows.push((start..row.address(), file, line));
            }
            if !row.end_sequence() {
                let file = files.number(header, row.file_index())?;
                open_row = file.map(|file| (row.address(), file, row.line().map_or(0, u64::from)));
            }
        }
        match &mut self.inlining {
            Some(inlining) => inlining.add_unit(unit, |index| files.number(rows.header(), index)),
            None => Ok(()),
        }
    }
}

/// Reads the files of one unit as they are met.
struct UnitFiles<'u, 'a> {
    unit: gimli::UnitRef<'u, Reader<'a>>,
    all: &'u mut Vec<SourceFile>,
    numbers: HashMap<u64, usize>,
}

impl<'a> UnitFiles<'_, 'a> {
    /// The place among all files of the one that has this index in the unit.
    fn number(&mut self, header: &gimli::LineProgramHeader<Reader<'a>>, index: u64) -> Result<Option<usize>> {
        let Some(entry) = header.file(index) else { return Ok(None) };
        let number = *self.numbers.entry(index).or_insert(self.all.len());
        if number == self.all.len() {
            self.all.push(SourceFile::read(self.unit, header, entry)?);
        }
        Ok(Some(number))
    }
}
