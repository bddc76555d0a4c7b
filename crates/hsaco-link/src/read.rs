//! Reads the sections and relocations of one object file, and checks all that later phases rely on.

use foldhash::HashSet;
use hsaco_abi::amdgpu::relocation_name;
use hsaco_elf::{Elf, Encoding, Section, Symbols, bytes_at};
use object::elf::*;

use super::program::{InputSection, SectionId, SymbolId, shown};
use super::relocation::{Kind, Relocation};
use super::{Options, Strip};

/// Why a file cannot be linked. The caller adds its name.
pub struct Fault(pub String);

impl<T: std::fmt::Display> From<T> for Fault {
    fn from(cause: T) -> Self {
        Self(cause.to_string())
    }
}

/// Checks that a file is code for an AMD GPU.
pub fn parse<'a>(name: &str, bytes: &'a [u8]) -> Result<Elf<'a>, Fault> {
    use hsaco_io::Kind::*;
    let refusal = match hsaco_io::Kind::of(bytes) {
        CodeObject | HostElf => match Elf::parse(bytes)? {
            elf if !elf.is_amdgpu() => format!("it is for ELF machine {}, not for an AMD GPU", elf.header.machine),
            elf if elf.encoding != Encoding::AMDGCN => "it is not a little-endian 64-bit file, as amdgcn's are".into(),
            elf if matches!(elf.header.kind, ET_REL | ET_DYN) => return Ok(elf),
            elf => format!("its ELF type is {}, which is neither an object file nor a shared one", elf.header.kind),
        },
        Bitcode => format!(
            "it is LLVM bitcode, which hsaco does not compile. First run: \
             clang -c -x ir --target=amdgcn-amd-amdhsa -mcpu=GPU -nogpulib {name} -o OBJECT"
        ),
        SpirV => "it is SPIR-V, which hsaco does not compile".into(),
        PlainBundle | CompressedBundle | OffloadBinary => "it is a bundle: run 'hsaco extract' on it first".into(),
        _ if bytes.is_empty() => "it is empty".into(),
        _ => "it is neither an object file nor an archive".into(),
    };
    Err(Fault(refusal))
}

/// Every section of a file, whose first will have the ID `first`.
pub fn sections<'a>(
    elf: &Elf<'a>,
    file: usize,
    first: SectionId,
    options: &Options,
) -> Result<Vec<InputSection<'a>>, Fault> {
    let (names, headers) = (elf.section_names()?, elf.sections()?);
    let count = headers.len();
    let mut sections = Vec::with_capacity(count);
    for header in headers {
        let name = names.get(header.name_offset.into()).map_or_else(|| elf.section_name(&header), Ok)?;
        let mut section = InputSection { name, file: Some(file), header, ..InputSection::default() };
        section.is_wanted = is_wanted(&section, options);
        if (section.is_wanted || name == hsaco_abi::distance::SECTION.as_bytes())
            && let Err(Fault(cause)) = read_contents(elf, &mut section, first, count)
        {
            return Err(format!("section {}: {cause}", shown(name)).into());
        }
        sections.push(section);
    }
    Ok(sections)
}

fn is_wanted(section: &InputSection, options: &Options) -> bool {
    match section.header.kind {
        SHT_NULL | SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_STRTAB | SHT_REL | SHT_RELA => false,
        SHT_GROUP => options.is_relocatable(),
        _ if section.header.has_flag(SHF_EXCLUDE) => options.is_relocatable(),
        // The assembler makes one in any case, but a recipe's original may have had none.
        _ if section.name == b".text" && section.header.size == 0 && !options.arrangement.is_empty() => {
            options.arranged(section.name).is_some()
        }
        _ if section.is_debug() => options.strip == Strip::Nothing,
        _ => !matches!(section.name, b".note.GNU-stack" | b".note.gnu.build-id"),
    }
}

fn read_contents<'a>(elf: &Elf<'a>, section: &mut InputSection<'a>, first: usize, count: usize) -> Result<(), Fault> {
    let header = &mut section.header;
    section.data = elf.unpacked_data(header)?;
    if header.has_flag(SHF_COMPRESSED) {
        header.align = elf.compression_header(header)?.align;
        header.size = section.data.len() as u64;
        header.flags &= !u64::from(SHF_COMPRESSED);
    }
    header.align = header.align.max(1);
    if !header.align.is_power_of_two() || header.align > u32::MAX.into() {
        return Err(format!("its alignment, {}, is not a power of two below 2^32", header.align).into());
    }
    if header.size > super::layout::HIGHEST_ADDRESS {
        return Err(format!("its size, {:#x}, is more than any memory holds", header.size).into());
    }
    if header.has_flag(SHF_TLS) {
        return Err("AMD GPUs have no thread-local storage".into());
    }
    if header.kind == SHT_CREL {
        return Err("compact relocations are not supported: assemble it without --crel".into());
    }
    header.link = match header.link as usize {
        link if link == 0 || !header.has_flag(SHF_LINK_ORDER) => 0,
        link if link < count => (first + link) as u32,
        link => return Err(format!("it follows section {link}, and there are only {count}").into()),
    };
    Ok(())
}

/// Ties the members of a group together, and drops them all if an earlier file has a COMDAT group of that name.
pub fn group<'a>(
    elf: &Elf<'a>,
    table: &Symbols<'a>,
    header: &Section,
    first: SectionId,
    sections: &mut [InputSection<'a>],
    seen: &mut HashSet<&'a [u8]>,
) -> Result<(), Fault> {
    let symbol = table.get(header.info)?;
    let signature = match table.section_index(&symbol)?.and_then(|index| sections.get(index)) {
        Some(section) if symbol.kind() == STT_SECTION => section.name,
        _ => table.name(&symbol)?,
    };
    let mut words = elf.table::<u32>(header)?;
    let is_repeat = match words.next() {
        Some(0) => false,
        Some(GRP_COMDAT) => !seen.insert(signature),
        _ => return Err(format!("group {} is of an unknown kind", shown(signature)).into()),
    };
    sections[header.index].is_wanted &= !is_repeat;
    for index in words {
        let Some(member) = sections.get_mut(index as usize) else {
            return Err(format!("group {} lists section {index}, which does not exist", shown(signature)).into());
        };
        member.group = Some(first + header.index);
        member.is_wanted &= !is_repeat;
        sections[header.index].members.push(first + index as usize);
    }
    Ok(())
}

/// Gives the entries of an `SHT_REL` or `SHT_RELA` section to the section that they change.
pub fn relocations(
    elf: &Elf,
    header: &Section,
    symbols: &[SymbolId],
    sections: &mut [InputSection],
) -> Result<(), Fault> {
    let Some(section) = sections.get_mut(header.info as usize) else {
        return Err(format!("section {} relocates section {}, which does not exist", header.index, header.info).into());
    };
    if !section.is_wanted {
        return Ok(());
    }
    let entries = elf.relocations(header)?;
    section.relocations_kind = header.kind;
    section.relocations.reserve(entries.len());
    for entry in entries {
        match read_relocation(&entry, &section.data, symbols) {
            Ok(relocation) => section.relocations.push(relocation),
            Err(cause) => {
                return Err(format!("the relocation at {}+{:#x} {cause}", shown(section.name), entry.offset).into());
            }
        }
    }
    Ok(())
}

/// The error is the rest of a sentence about the relocation.
#[inline]
fn read_relocation(entry: &hsaco_elf::Relocation, data: &[u8], symbols: &[SymbolId]) -> Result<Relocation, String> {
    let Some(kind) = Kind::with_number(entry.kind) else {
        return Err(match relocation_name(entry.kind) {
            Some(name) => format!("is an {name}, which only a linked file can hold"),
            None => format!("has the unknown type {}", entry.kind),
        });
    };
    let Some(&symbol) = symbols.get(entry.symbol as usize) else {
        return Err(format!("names symbol {}, and there are only {}", entry.symbol, symbols.len()));
    };
    let Some(field) = bytes_at(data, entry.offset, kind.field.size() as u64) else {
        return Err(format!("lies outside the section's {} bytes", data.len()));
    };
    let addend = entry.addend.unwrap_or_else(|| kind.field.read_addend(field));
    Ok(Relocation { offset: entry.offset, kind, symbol, addend })
}
