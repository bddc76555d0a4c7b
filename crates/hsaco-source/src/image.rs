//! What a linked code object loads: its sections, its symbols, and the pointers that the loader fills in.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use hsaco_abi::amdgpu::*;
use hsaco_abi::{Functions, SectionOffset};
use hsaco_elf::{Elf, Section};
use hsaco_gpu::TargetId;
use hsaco_isa::Isa;
use object::elf::*;

use super::spelling::{self, shown};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Image<'a> {
    pub elf: Elf<'a>,
    pub target: TargetId,
    pub isa: Isa,
    pub functions: Functions<'a>,
    /// The loaded sections, in the order of their headers.
    pub sections: Vec<LoadedSection<'a>>,
    /// The global ones come first, in the order in which the linker first saw them.
    pub symbols: Vec<Symbol<'a>>,
    /// The indices of the symbols in sections, by address.
    by_address: Vec<usize>,
    /// The indices of the written sections but for notes, by address and then size.
    addressable: Vec<usize>,
    pub pointers: Vec<Pointer>,
}

pub struct LoadedSection<'a> {
    pub name: &'a [u8],
    pub header: Section,
    pub bytes: &'a [u8],
}

pub struct Symbol<'a> {
    pub original_name: &'a [u8],
    /// As the source spells it. Local symbols that share a name get a number.
    pub name: String,
    /// An index into [`Image::sections`]; `None` if it is undefined or absolute.
    pub section: Option<usize>,
    pub entry: hsaco_elf::Symbol,
    /// Whether an instruction can name it.
    pub is_operand: bool,
}

/// A dynamic relocation.
pub struct Pointer {
    pub address: u64,
    /// An index into [`Image::symbols`]. Without one, the addend is an address in the image.
    pub symbol: Option<usize>,
    pub addend: i64,
}

impl LoadedSection<'_> {
    pub fn end(&self) -> u64 {
        self.header.address + self.header.size
    }

    fn distance_to(&self, address: u64) -> u64 {
        match address.checked_sub(self.end()) {
            Some(beyond) => beyond.saturating_add(1),
            None => self.header.address.saturating_sub(address),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.name, self.header.address, self.header.size, self.bytes)
            == (other.name, other.header.address, other.header.size, other.bytes)
    }

    /// Whether the source holds it, and the linker does not make it.
    pub fn is_written(&self) -> bool {
        !matches!(self.header.kind, SHT_DYNSYM | SHT_GNU_HASH | SHT_HASH | SHT_STRTAB | SHT_RELA | SHT_DYNAMIC)
            && !matches!(self.name, b".relro_padding" | b".note.gnu.build-id")
    }

    pub fn is_code(&self) -> bool {
        self.header.is_code() && self.header.kind != SHT_NOBITS
    }
}

impl Symbol<'_> {
    pub fn is_local(&self) -> bool {
        self.entry.binding() == STB_LOCAL
    }

    pub fn is_function(&self) -> bool {
        matches!(self.entry.kind(), STT_FUNC | STT_AMDGPU_HSA_KERNEL)
    }
}

pub fn loaded_sections<'a>(elf: &Elf<'a>) -> hsaco_elf::Result<Vec<LoadedSection<'a>>> {
    let mut sections = Vec::new();
    for header in elf.sections()?.filter(Section::is_loaded) {
        sections.push(LoadedSection { name: elf.section_name(&header)?, header, bytes: elf.section_data(&header)? });
    }
    Ok(sections)
}

impl<'a> Image<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        if elf.header.kind != ET_DYN {
            return Err("it is neither an object file nor a code object that can be loaded".into());
        }
        let target = hsaco_abi::target_of(&elf).ok_or("hsaco does not know its GPU")?;
        let isa = hsaco_abi::isa_of(&elf)?.with_dialect(hsaco_asm::format::NEWEST_DIALECT);
        let sections = loaded_sections(&elf)?;
        check(&sections, bytes.len())?;
        let mut image = Self {
            elf,
            target,
            isa,
            functions: Functions::read(elf)?,
            sections,
            symbols: Vec::new(),
            by_address: Vec::new(),
            addressable: Vec::new(),
            pointers: Vec::new(),
        };
        let sections = &image.sections;
        image.addressable = (0..sections.len()).collect();
        image.addressable.retain(|&index| sections[index].is_written() && sections[index].header.kind != SHT_NOTE);
        image.addressable.sort_by_key(|&index| (sections[index].header.address, sections[index].header.size));
        let index_of_dynamic = image.read_symbols()?;
        image.read_pointers(&index_of_dynamic)?;
        image.by_address = (0..image.symbols.len()).filter(|&index| image.symbols[index].section.is_some()).collect();
        image.by_address.sort_by_key(|&index| image.symbols[index].entry.value);
        Ok(image)
    }

    /// Returns where the entries of `.dynsym` went.
    fn read_symbols(&mut self) -> Result<HashMap<usize, usize>> {
        let (dynamic, all) = (self.elf.symbols(SHT_DYNSYM)?, self.elf.symbols(SHT_SYMTAB)?);
        let mut entries: Vec<_> = dynamic.iter().skip(1).map(|entry| (entry, true)).collect();
        entries.extend(all.iter().skip(1).map(|entry| (entry, false)));
        // The linker sorts `.dynsym` by hash, but leaves the names in the order of its inputs.
        entries.sort_by_key(|&(entry, is_dynamic)| {
            (entry.binding() == STB_LOCAL, !is_dynamic, is_dynamic.then_some(entry.name_offset))
        });
        let written = self.sections.iter().enumerate().filter(|(_, section)| section.is_written());
        let section_of: HashMap<_, _> = written.map(|(index, section)| (section.header.index, index)).collect();
        let (mut taken, mut index_of_dynamic) = (HashSet::default(), HashMap::default());
        for (entry, is_dynamic) in entries {
            let table = if is_dynamic { &dynamic } else { &all };
            let (original_name, is_local) = (table.name(&entry)?, entry.binding() == STB_LOCAL);
            let section = table.section_index(&entry)?.and_then(|section| section_of.get(&section).copied());
            if is_local && (section.is_none() || entry.kind() == STT_SECTION || original_name.starts_with(b".L")) {
                continue;
            }
            let name = match spelling::name(original_name) {
                Some(name) if taken.insert(name.clone()) => name,
                Some(_) if is_local => take_numbered_name(original_name, entry.index, &mut taken),
                None if !is_local => {
                    return Err(format!("no source can name the symbol '{}'", shown(original_name)).into());
                }
                _ => continue,
            };
            if is_dynamic {
                index_of_dynamic.insert(entry.index, self.symbols.len());
            }
            let is_operand = spelling::is_operand(&name, &self.isa);
            self.symbols.push(Symbol { original_name, name, section, entry, is_operand });
        }
        Ok(index_of_dynamic)
    }

    fn read_pointers(&mut self, index_of_dynamic: &HashMap<usize, usize>) -> Result<()> {
        for section in self.sections.iter().filter(|section| section.header.kind == SHT_RELA) {
            for entry in self.elf.relocations(&section.header)? {
                let symbol = match (entry.kind, index_of_dynamic.get(&(entry.symbol as usize))) {
                    (R_AMDGPU_RELATIVE64, _) => None,
                    (R_AMDGPU_ABS64, Some(&symbol)) => Some(symbol),
                    _ => return Err(format!("no source gives the dynamic relocation at {:#x}", entry.offset).into()),
                };
                self.pointers.push(Pointer { address: entry.offset, symbol, addend: entry.addend.unwrap_or(0) });
            }
        }
        self.pointers.sort_by_key(|pointer| pointer.address);
        Ok(())
    }

    /// The system in its triple. Only those other than HSA have the kernels of code object v2.
    pub fn system(&self) -> &'static str {
        match (self.elf.header.code_object_version(), self.elf.header.os_abi()) {
            (Some(3..), _) => "amdhsa",
            (_, ELFOSABI_AMDGPU_PAL) => "amdpal",
            _ => "mesa3d",
        }
    }

    /// The symbols in sections, by address, with their indices.
    pub fn placed_symbols(&self) -> impl Iterator<Item = (usize, &Symbol<'a>)> + Clone {
        self.by_address.iter().map(|&index| (index, &self.symbols[index]))
    }

    pub fn symbols_at(&self, address: u64) -> impl Iterator<Item = (usize, &Symbol<'a>)> {
        self.symbols_in(address..address.saturating_add(1))
    }

    pub fn symbols_in(&self, range: Range<u64>) -> impl Iterator<Item = (usize, &Symbol<'a>)> {
        let first = self.by_address.partition_point(|&index| self.symbols[index].entry.value < range.start);
        let later = self.by_address[first..].iter().map(|&index| (index, &self.symbols[index]));
        later.take_while(move |(_, symbol)| symbol.entry.value < range.end)
    }

    pub fn is_kernel(&self, section: usize, address: u64) -> bool {
        self.functions.kernel_at(self.section_offset(section, address)).is_some()
    }

    /// Where an address in one of the sections lies.
    pub fn section_offset(&self, section: usize, address: u64) -> SectionOffset {
        let header = &self.sections[section].header;
        SectionOffset { section: header.index, offset: address.wrapping_sub(header.address) as usize }
    }

    /// The written section in which an address can have a label: it lies in that, or a little outside.
    pub fn section_near(&self, address: u64) -> Option<usize> {
        const REACH: u64 = 256;
        let next = self.addressable.partition_point(|&index| self.sections[index].header.address <= address);
        let around = self.addressable[next.saturating_sub(1)..].iter().take(2);
        let (distance, nearest) = around.map(|&index| (self.sections[index].distance_to(address), index)).min()?;
        (distance <= REACH).then_some(nearest)
    }

    /// An address, and the function that it is in.
    pub fn describe_place(&self, address: u64) -> String {
        let before = &self.by_address[..self.by_address.partition_point(|&it| self.symbols[it].entry.value <= address)];
        match before.iter().map(|&index| &self.symbols[index]).rfind(|symbol| symbol.is_function()) {
            Some(symbol) => format!("{address:#x} in {}", shown(hsaco_elf::demangle(symbol.original_name).as_bytes())),
            None => format!("{address:#x}"),
        }
    }
}

/// The first of `name.N` that is free, from `number` on.
fn take_numbered_name(name: &[u8], mut number: usize, taken: &mut HashSet<String>) -> String {
    loop {
        if let Some(numbered) = spelling::name(&[name, format!(".{number}").as_bytes()].concat())
            && taken.insert(numbered.clone())
        {
            return numbered;
        }
        number += 1;
    }
}

fn check(sections: &[LoadedSection], file_size: usize) -> Result<()> {
    const HIGHEST_ADDRESS: u64 = 1 << 48;
    for LoadedSection { name, header, .. } in sections {
        if header.address.saturating_add(header.size) > HIGHEST_ADDRESS {
            return Err(format!("section {} has {:#x} bytes at {:#x}", shown(name), header.size, header.address).into());
        }
        spelling::name(name).ok_or_else(|| format!("no source can name the section '{}'", shown(name)))?;
    }
    match sections.iter().map(|section| section.bytes.len()).sum() {
        _ if sections.is_empty() => Err("it has no loaded sections".into()),
        size if (0..=file_size).contains(&size) => Ok(()),
        size => Err(format!("its sections overlap: they hold {size} bytes of the file's {file_size}").into()),
    }
}
