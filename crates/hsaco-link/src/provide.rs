//! Adds what no input holds: room for common symbols, the linker's stamp, and the symbols that the linker defines.

use hsaco_elf::Section;
use object::elf::*;

use super::Options;
use super::program::{Definition, InputSection, Program, Symbol, SymbolId, Synthetic};

const STAMP: &str = concat!("Linker: hsaco ", env!("CARGO_PKG_VERSION"), "\0");

/// Each is defined only if an input refers to it.
const SYMBOLS: &[(&str, Synthetic, u8)] = &[
    ("__ehdr_start", Synthetic::Header, STV_HIDDEN),
    ("__executable_start", Synthetic::Header, STV_HIDDEN),
    ("__dso_handle", Synthetic::Header, STV_HIDDEN),
    ("_GLOBAL_OFFSET_TABLE_", Synthetic::Start(b".got"), STV_HIDDEN),
    ("__preinit_array_start", Synthetic::Start(b".preinit_array"), STV_HIDDEN),
    ("__preinit_array_end", Synthetic::End(b".preinit_array"), STV_HIDDEN),
    ("__init_array_start", Synthetic::Start(b".init_array"), STV_HIDDEN),
    ("__init_array_end", Synthetic::End(b".init_array"), STV_HIDDEN),
    ("__fini_array_start", Synthetic::Start(b".fini_array"), STV_HIDDEN),
    ("__fini_array_end", Synthetic::End(b".fini_array"), STV_HIDDEN),
];

/// The same, unless a script places the sections.
const BOUNDS: &[(&str, Synthetic, u8)] = &[
    ("__bss_start", Synthetic::Start(b".bss"), STV_DEFAULT),
    ("end", Synthetic::EndOfImage, STV_DEFAULT),
    ("_end", Synthetic::EndOfImage, STV_DEFAULT),
    ("etext", Synthetic::EndOfReadOnly, STV_DEFAULT),
    ("_etext", Synthetic::EndOfReadOnly, STV_DEFAULT),
    ("edata", Synthetic::EndOfData, STV_DEFAULT),
    ("_edata", Synthetic::EndOfData, STV_DEFAULT),
];

pub fn complete<'a>(mut program: Program<'a>, options: &'a Options) -> Program<'a> {
    for assignment in options.script.assignments().into_iter().filter(|assignment| assignment.name != ".") {
        let id = match assignment.is_optional {
            true => missing(&program, &assignment.name),
            false => Some(program.intern(assignment.name.as_bytes())),
        };
        if let Some(id) = id {
            let synthetic = Synthetic::Assigned { is_absolute: !assignment.value.is_address(&program) };
            define(&mut program, id, synthetic, if assignment.is_hidden { STV_HIDDEN } else { STV_DEFAULT });
        }
    }
    allocate_common_symbols(&mut program, options);
    if options.is_relocatable() {
        return program;
    }
    let flags = (SHF_MERGE | SHF_STRINGS).into();
    let size = STAMP.len() as u64;
    let header = Section { kind: SHT_PROGBITS, flags, size, align: 1, entry_size: 1, ..Section::default() };
    let data = STAMP.as_bytes().into();
    program.sections.push(InputSection { name: b".comment", header, data, is_wanted: true, ..InputSection::default() });

    for &(name, synthetic, visibility) in
        SYMBOLS.iter().chain(BOUNDS.iter().filter(|_| !options.script.places_sections))
    {
        if let Some(id) = missing(&program, name) {
            define(&mut program, id, synthetic, visibility);
        }
    }
    define_section_bounds(&mut program);
    if program.has_dynamic_tables(options) {
        let id = program.intern(b"_DYNAMIC");
        if !program.symbols[id].is_defined() {
            define(&mut program, id, Synthetic::Start(b".dynamic"), STV_HIDDEN);
        }
    }
    program
}

fn missing(program: &Program, name: &str) -> Option<SymbolId> {
    program.global(name).filter(|&id| program.symbols[id].is_named_by_object && !program.symbols[id].is_defined())
}

fn define<'a>(program: &mut Program<'a>, id: SymbolId, synthetic: Synthetic<'a>, visibility: u8) {
    let (symbol, definition) = (&mut program.symbols[id], Definition::Synthetic(program.synthetics.len()));
    let Symbol { name, other, is_named_by_library, .. } = *symbol;
    let (binding, is_named_by_object) = (STB_GLOBAL, true);
    *symbol = Symbol { name, definition, binding, other, is_named_by_object, is_named_by_library, ..Symbol::default() };
    symbol.restrict(visibility);
    program.synthetics.push(synthetic);
}

/// `__start_NAME` and `__stop_NAME`, for the sections that C could name.
fn define_section_bounds(program: &mut Program) {
    for index in 0..program.globals.len() {
        let id = program.globals[index];
        let symbol = &program.symbols[id];
        let (name, synthetic) = match (symbol.name.strip_prefix(b"__start_"), symbol.name.strip_prefix(b"__stop_")) {
            _ if symbol.is_defined() || !symbol.is_named_by_object => continue,
            (Some(name), _) => (name, Synthetic::Start(name)),
            (_, Some(name)) => (name, Synthetic::End(name)),
            _ => continue,
        };
        let is_identifier = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_identifier && program.sections.iter().any(|section| section.is_wanted && section.name == name) {
            define(program, id, synthetic, STV_PROTECTED);
        }
    }
}

fn allocate_common_symbols(program: &mut Program, options: &Options) {
    for &id in &program.globals {
        let symbol = &mut program.symbols[id];
        if symbol.definition == Definition::Common {
            let (flags, size, align) = ((SHF_ALLOC | SHF_WRITE).into(), symbol.size, symbol.value);
            let header = Section { kind: SHT_NOBITS, flags, size, align, ..Section::default() };
            // In a relocatable output the symbol stays common. lld still makes its section.
            if !options.is_relocatable() {
                (symbol.definition, symbol.value) = (Definition::Section(program.sections.len()), 0);
            }
            let (name, file) = (b"COMMON", symbol.file);
            program.sections.push(InputSection { name, file, header, is_wanted: true, ..InputSection::default() });
        }
    }
}
