//! `.debug_line`, from `.file` and `.loc`.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::WORD;
use crate::unit::{Attributes, Position, Unit};

const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
const OPCODE_BASE: u64 = 13;
/// How far `DW_LNS_const_add_pc` goes, in words.
const CONSTANT_ADVANCE: u64 = (255 - OPCODE_BASE) / LINE_RANGE;

const DW_LNS_COPY: u8 = 1;
const DW_LNS_ADVANCE_PC: u8 = 2;
const DW_LNS_ADVANCE_LINE: u8 = 3;
const DW_LNS_SET_FILE: u8 = 4;
const DW_LNS_SET_COLUMN: u8 = 5;
const DW_LNS_NEGATE_STMT: u8 = 6;
const DW_LNS_SET_BASIC_BLOCK: u8 = 7;
const DW_LNS_CONST_ADD_PC: u8 = 8;
const DW_LNS_SET_PROLOGUE_END: u8 = 10;
const DW_LNS_SET_EPILOGUE_BEGIN: u8 = 11;
const DW_LNS_SET_ISA: u8 = 12;
const DW_LNE_END_SEQUENCE: u8 = 1;
const DW_LNE_SET_ADDRESS: u8 = 2;
const DW_LNE_SET_DISCRIMINATOR: u8 = 4;

// What each entry of a version 5 file table holds, and in which form.
const PATH: [u8; 2] = [1, 0x1f];
const DIRECTORY_INDEX: [u8; 2] = [2, 0x0f];
const MD5: [u8; 2] = [5, 0x1e];
const SOURCE: [u8; 3] = [0x81, 0x40, 0x1f];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct File {
    pub directory: Vec<u8>,
    pub name: Vec<u8>,
    pub md5: Option<u128>,
    pub source: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Location {
    pub file: u32,
    pub line: u32,
    pub discriminator: u32,
    pub column: u16,
    pub isa: u8,
    pub is_statement: bool,
    pub basic_block: bool,
    pub prologue_end: bool,
    pub epilogue_begin: bool,
}

#[derive(Default)]
pub struct Lines {
    pub version: u16,
    files: BTreeMap<usize, File>,
    /// The directories of files from 1 on, numbered from 1 in the order of their first use.
    directories: HashMap<Vec<u8>, usize>,
    location: Location,
    /// Whether `location` waits for the next instruction or data.
    pending: bool,
    rows: Vec<(Position, Location)>,
}

impl Lines {
    pub fn new(version: u16) -> Self {
        Self { version, location: Location { is_statement: true, ..Location::default() }, ..Self::default() }
    }

    /// The file as it is stored; `None` if its number is taken.
    pub fn add_file(&mut self, number: usize, mut file: File) -> Option<&File> {
        if number == 0 {
            self.version = 5;
        } else {
            if self.files.contains_key(&number) {
                return None;
            }
            if self.files.get(&0).is_some_and(|root| root.directory == file.directory) {
                file.directory.clear();
            }
            let slash = file.name.iter().rposition(|&byte| byte == b'/').filter(|slash| slash + 1 < file.name.len());
            if let (Some(slash), []) = (slash, &file.directory[..]) {
                file.directory = file.name[..slash.max(1)].to_vec();
                file.name.drain(..=slash);
            }
            if !file.directory.is_empty() {
                let next = self.directories.len() + 1;
                self.directories.entry(file.directory.clone()).or_insert(next);
            }
        }
        self.files.insert(number, file);
        self.files.get(&number)
    }

    pub fn has_file(&self, number: u32) -> bool {
        if number == 0 { self.version >= 5 } else { self.files.contains_key(&(number as usize)) }
    }

    /// The first hole in the file numbers.
    pub fn missing_file(&self) -> Option<usize> {
        self.files.range(1..).zip(1..).find(|((number, _), expected)| *number != expected).map(|(_, expected)| expected)
    }

    pub fn location(&self) -> Location {
        self.location
    }

    pub fn set_location(&mut self, location: Location) {
        (self.location, self.pending) = (location, true);
    }

    /// Gives the next instruction a line of the source itself, unless that names files of its own, as a compiler's does.
    pub fn locate_in_source(&mut self, line: u32) {
        if self.files.is_empty() {
            self.set_location(Location { file: 1, line, is_statement: true, ..Location::default() });
        }
    }

    /// Whether its rows are lines of the source itself.
    pub fn describes_source(&self) -> bool {
        self.files.is_empty() && self.rows.iter().any(|(_, location)| location.file == 1)
    }

    /// A `.loc` does not carry over into another section.
    pub fn forget_location(&mut self) {
        self.pending = false;
    }
}

impl Unit {
    /// The sections that have rows.
    pub(super) fn lines_sections(&self) -> Vec<usize> {
        let sections: BTreeSet<_> = self.lines.rows.iter().map(|&(position, _)| self.section_of(position)).collect();
        sections.into_iter().collect()
    }

    /// Ties the last `.loc` to the current position, unless it is tied already.
    #[inline]
    pub fn mark_line(&mut self) {
        if self.lines.pending {
            self.lines.pending = false;
            self.lines.rows.push((self.position(), self.lines.location));
        }
    }
}

/// The contents of `.debug_line_str`.
#[derive(Default)]
struct Strings {
    bytes: Vec<u8>,
    offsets: HashMap<Vec<u8>, usize>,
}

impl Strings {
    fn refer(&mut self, text: &[u8], unit: &mut Unit) {
        let offset = *self.offsets.entry(text.to_vec()).or_insert_with(|| {
            self.bytes.extend([text, &[0]].concat());
            self.bytes.len() - text.len() - 1
        });
        let section = unit.plain_section(".debug_line_str", Attributes::STRINGS);
        let end = unit.within(section, |unit| unit.position());
        unit.reference(Position { offset: end.offset + offset, ..end }, 4, false);
    }
}

pub fn generate(unit: &mut Unit, source: &str, directory: &str) {
    let mut lines = std::mem::take(&mut unit.lines);
    if lines.files.is_empty() && lines.rows.is_empty() {
        return;
    }
    if lines.describes_source() {
        lines.add_file(1, File { name: source.into(), ..File::default() });
    }
    if lines.version >= 5 && !lines.files.contains_key(&0) {
        let first = lines.files.get(&1).cloned().unwrap_or(File { name: source.into(), ..File::default() });
        lines.files.insert(0, first);
    } else if let Some(root) = lines.files.get_mut(&0) {
        return generate_with(unit, &std::mem::take(&mut root.directory), &lines);
    }
    generate_with(unit, directory.as_bytes(), &lines);
}

fn generate_with(unit: &mut Unit, directory: &[u8], lines: &Lines) {
    // One sequence for each section, in the order of their first rows.
    let mut sequences: Vec<(usize, Vec<_>)> = Vec::new();
    let mut indices = HashMap::default();
    for run in lines.rows.chunk_by(|left, right| left.0.fragment == right.0.fragment) {
        let section = unit.section_of(run[0].0);
        let index = *indices.entry(section).or_insert(sequences.len());
        sequences.extend((index == sequences.len()).then(|| (section, Vec::new())));
        sequences[index].1.push(run);
    }
    let mut strings = Strings::default();
    let table = unit.plain_section(".debug_line", Attributes::data(0));
    unit.switch((table, 0));
    unit.with_length(|unit| {
        unit.integer(lines.version.into(), 2);
        if lines.version >= 5 {
            unit.bytes().extend([8, 0]);
        }
        unit.with_length(|unit| header(unit, lines, directory, &mut strings));
        for (section, runs) in &mut sequences {
            runs.sort_by_key(|run| unit.address(run[0].0));
            sequence(unit, *section, runs.iter().copied().flatten(), lines.version);
        }
    });
    if lines.version >= 5 {
        let section = unit.plain_section(".debug_line_str", Attributes::STRINGS);
        unit.within(section, |unit| unit.bytes().append(&mut strings.bytes));
    }
}

fn header(unit: &mut Unit, lines: &Lines, root_directory: &[u8], strings: &mut Strings) {
    unit.bytes().push(WORD as u8);
    unit.bytes().extend((lines.version >= 4).then_some(1));
    unit.bytes().extend([1, LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
    // How many operands each standard opcode has.
    unit.bytes().extend([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1]);
    let mut directories: Vec<_> = lines.directories.iter().collect();
    directories.sort_by_key(|(_, index)| **index);
    let directory_of = |file: &File| lines.directories.get(&file.directory).map_or(0, |&index| index as u64);
    if lines.version < 5 {
        for (name, _) in &directories {
            unit.bytes().extend([name, &[0][..]].concat());
        }
        unit.bytes().push(0);
        for file in lines.files.values() {
            unit.bytes().extend([&file.name, &[0][..]].concat());
            unit.unsigned(directory_of(file));
            unit.bytes().extend([0, 0]);
        }
        return unit.bytes().push(0);
    }
    unit.bytes().push(1);
    unit.bytes().extend(PATH);
    unit.unsigned(directories.len() as u64 + 1);
    strings.refer(root_directory, unit);
    directories.iter().for_each(|(name, _)| strings.refer(name, unit));
    let with_md5 = lines.files.values().all(|file| file.md5.is_some());
    let with_source = lines.files.values().any(|file| file.source.is_some());
    let formats = [Some(&PATH[..]), Some(&DIRECTORY_INDEX), with_md5.then_some(&MD5), with_source.then_some(&SOURCE)];
    unit.bytes().push(formats.iter().flatten().count() as u8);
    unit.bytes().extend(formats.into_iter().flatten().flatten());
    unit.unsigned(lines.files.len() as u64);
    for file in lines.files.values() {
        strings.refer(&file.name, unit);
        unit.unsigned(directory_of(file));
        unit.bytes().extend(file.md5.filter(|_| with_md5).into_iter().flat_map(u128::to_be_bytes));
        if with_source {
            // An empty string means that there is no source, so an empty source is a newline.
            let source = file.source.as_deref().map(|source| if source.is_empty() { b"\n" } else { source });
            strings.refer(source.unwrap_or_default(), unit);
        }
    }
}

fn sequence<'r>(unit: &mut Unit, section: usize, rows: impl Iterator<Item = &'r (Position, Location)>, version: u16) {
    let mut last = Location { file: 1, line: 1, is_statement: true, ..Location::default() };
    let mut last_address = None;
    for &(position, location) in rows {
        set_register(unit, DW_LNS_SET_FILE, last.file, location.file);
        set_register(unit, DW_LNS_SET_COLUMN, last.column.into(), location.column.into());
        if location.discriminator != 0 && version >= 4 {
            unit.bytes().extend([0, location.discriminator.ilog2() as u8 / 7 + 2, DW_LNE_SET_DISCRIMINATOR]);
            unit.unsigned(location.discriminator.into());
        }
        set_register(unit, DW_LNS_SET_ISA, last.isa.into(), location.isa.into());
        let bytes = unit.bytes();
        bytes.extend((location.is_statement != last.is_statement).then_some(DW_LNS_NEGATE_STMT));
        bytes.extend(location.basic_block.then_some(DW_LNS_SET_BASIC_BLOCK));
        bytes.extend(location.prologue_end.then_some(DW_LNS_SET_PROLOGUE_END));
        bytes.extend(location.epilogue_begin.then_some(DW_LNS_SET_EPILOGUE_BEGIN));
        let address = unit.address(position).unwrap_or(0);
        if last_address.is_none() {
            unit.bytes().extend([0, 9, DW_LNE_SET_ADDRESS]);
            unit.reference(position, 8, false);
        }
        let words = address.saturating_sub(last_address.unwrap_or(address)) / WORD;
        add_row(unit, i64::from(location.line) - i64::from(last.line), words);
        (last, last_address) = (location, Some(address));
    }
    match unit.size(&unit.sections[section]).saturating_sub(last_address.unwrap_or(0)) / WORD {
        0 => {}
        CONSTANT_ADVANCE => unit.bytes().push(DW_LNS_CONST_ADD_PC),
        words => {
            unit.bytes().push(DW_LNS_ADVANCE_PC);
            unit.unsigned(words);
        }
    }
    unit.bytes().extend([0, 1, DW_LNE_END_SEQUENCE]);
}

/// Advances the line and the address, in as few bytes as LLVM does.
fn add_row(unit: &mut Unit, mut lines: i64, words: u64) {
    let far = !(LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
    if far {
        unit.bytes().push(DW_LNS_ADVANCE_LINE);
        unit.signed(std::mem::take(&mut lines));
    }
    if lines == 0 && words == 0 {
        unit.bytes().push(DW_LNS_COPY);
    } else if let Some(opcode) = special_opcode(lines, words) {
        unit.bytes().push(opcode);
    } else if let Some(opcode) = words.checked_sub(CONSTANT_ADVANCE).and_then(|rest| special_opcode(lines, rest)) {
        unit.bytes().extend([DW_LNS_CONST_ADD_PC, opcode]);
    } else {
        unit.bytes().push(DW_LNS_ADVANCE_PC);
        unit.unsigned(words);
        unit.bytes().extend(if far { Some(DW_LNS_COPY) } else { special_opcode(lines, 0) });
    }
}

/// Changes a register of the line program's state, unless it has that value already.
fn set_register(unit: &mut Unit, opcode: u8, old: u32, new: u32) {
    if old != new {
        unit.bytes().push(opcode);
        unit.unsigned(new.into());
    }
}

/// The one byte that advances both the line and the address, if there is one.
fn special_opcode(lines: i64, words: u64) -> Option<u8> {
    u8::try_from((lines - LINE_BASE) as u64 + OPCODE_BASE + words * LINE_RANGE).ok()
}
