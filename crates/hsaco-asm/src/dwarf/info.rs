//! `.debug_info` for `-g`: a unit for each section of code, by which a debugger finds the line table.

use crate::unit::{Attributes, Position, Unit};

const DW_TAG_COMPILE_UNIT: u8 = 0x11;
const DW_UT_COMPILE: u8 = 1;
const DW_LANG_MIPS_ASSEMBLER: u64 = 0x8001;
const DW_FORM_DATA4: u8 = 0x06;
const DW_FORM_SEC_OFFSET: u8 = 0x17;
const DW_AT_STMT_LIST: u8 = 0x10;
/// The attributes after that, each with its form: both ends, the name, the folder, the producer and the language.
const ATTRIBUTES: [u8; 12] = [0x11, 0x01, 0x12, 0x01, 0x03, 0x08, 0x1b, 0x08, 0x25, 0x08, 0x13, 0x05];
const ABBREVIATION: u8 = 1;
const ADDRESS_SIZE: u8 = 8;

pub fn generate(unit: &mut Unit, version: u16, code: &[usize], source: &str, directory: &str) {
    let abbreviations = unit.plain_section(".debug_abbrev", Attributes::data(0));
    unit.switch((abbreviations, 0));
    let (abbreviations, offset_form) = (unit.position(), if version >= 4 { DW_FORM_SEC_OFFSET } else { DW_FORM_DATA4 });
    unit.bytes().extend([ABBREVIATION, DW_TAG_COMPILE_UNIT, 0, DW_AT_STMT_LIST, offset_form]);
    unit.bytes().extend(ATTRIBUTES.iter().chain(&[0; 3]));
    let lines = unit.plain_section(".debug_line", Attributes::data(0));
    let info = unit.plain_section(".debug_info", Attributes::data(0));
    unit.switch((info, 0));
    for &section in code {
        unit.with_length(|unit| {
            header(unit, version, abbreviations);
            unit.bytes().push(ABBREVIATION);
            unit.reference(start_of(unit, lines), 4, false);
            let (start, size) = (start_of(unit, section), unit.size(&unit.sections[section]) as usize);
            unit.reference(start, ADDRESS_SIZE, false);
            unit.reference(Position { offset: size, ..start }, ADDRESS_SIZE, false);
            for text in [source, directory, concat!("hsaco ", env!("CARGO_PKG_VERSION"))] {
                unit.bytes().extend(text.bytes().chain([0]));
            }
            unit.integer(DW_LANG_MIPS_ASSEMBLER, 2);
        });
    }
}

fn header(unit: &mut Unit, version: u16, abbreviations: Position) {
    unit.integer(version.into(), 2);
    if version >= 5 {
        unit.bytes().extend([DW_UT_COMPILE, ADDRESS_SIZE]);
    }
    unit.reference(abbreviations, 4, false);
    if version < 5 {
        unit.bytes().push(ADDRESS_SIZE);
    }
}

fn start_of(unit: &Unit, section: usize) -> Position {
    Position { fragment: unit.sections[section].fragments().next().unwrap_or_default() as u32, offset: 0 }
}
