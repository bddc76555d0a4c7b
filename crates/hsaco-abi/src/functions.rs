//! Where a code object's kernels and other functions are, by its symbols.

use foldhash::HashMap;
use hsaco_elf::{Elf, Result, Section, Symbol, error};
use hsaco_gpu::{Processor, WaveSize, target};
use object::elf::{ET_REL, SHT_DYNSYM, SHT_SYMTAB, STB_LOCAL, STT_FUNC, STT_NOTYPE, STT_SECTION};

use crate::amdgpu::STT_AMDGPU_HSA_KERNEL;
use crate::descriptor::{self, Descriptor};
use crate::{AddressMap, Setup, kernel_header, target_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionOffset {
    pub section: usize,
    pub offset: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub name: &'a [u8],
    pub start: SectionOffset,
    pub code: &'a [u8],
}

/// A kernel as its symbols tell of it.
#[derive(Clone, Copy, Debug)]
pub struct KernelSymbol<'a> {
    pub name: &'a [u8],
    /// That of its descriptor or, before version 3, of its header.
    pub symbol: Symbol,
    /// `None` if that record is cut short.
    pub setup: Option<Setup<'a>>,
    /// Where its code starts, or the header before that.
    pub entry: Option<SectionOffset>,
}

/// A symbol that is defined in a section.
#[derive(Clone, Copy)]
struct Defined<'a> {
    name: &'a [u8],
    symbol: Symbol,
    at: SectionOffset,
}

impl Defined<'_> {
    fn is_block_label(&self) -> bool {
        let Self { name, symbol, .. } = self;
        (symbol.kind(), symbol.binding(), symbol.size) == (STT_NOTYPE, STB_LOCAL, 0)
            && !name.ends_with(descriptor::SUFFIX)
    }
}

pub struct Functions<'a> {
    elf: Elf<'a>,
    sections: Vec<Section>,
    /// `SHT_SYMTAB` or `SHT_DYNSYM`.
    table: u32,
    /// In the order of their places, without the labels of blocks, of which there can be a hundred for each function.
    symbols: Vec<Defined<'a>>,
    kernels: Vec<KernelSymbol<'a>>,
    /// Each kernel's entry and index, in order.
    entries: Vec<(SectionOffset, usize)>,
    /// Of kernels and other functions, in order.
    starts: Vec<SectionOffset>,
    /// That of the functions that are no kernels.
    callee_wave_size: WaveSize,
}

impl<'a> Functions<'a> {
    /// Reads the symbol table or, if that has no kernel, the dynamic one. A damaged kernel spoils no other.
    pub fn read(elf: Elf<'a>) -> Result<Self> {
        let all = Self::read_table(elf, SHT_SYMTAB)?;
        if !all.kernels.is_empty() {
            return Ok(all);
        }
        let dynamic = Self::read_table(elf, SHT_DYNSYM)?;
        Ok(if all.symbols.is_empty() || !dynamic.kernels.is_empty() { dynamic } else { all })
    }

    fn read_table(elf: Elf<'a>, table: u32) -> Result<Self> {
        let processor = target_of(&elf).as_ref().and_then(target::processor).unwrap_or(Processor::unknown());
        let sections: Vec<Section> = elf.sections()?.collect();
        let symbols = defined_symbols(&elf, &sections, table, |defined| !defined.is_block_label())?;
        let (kernels, entries, starts) = Default::default();
        let callee_wave_size = processor.wave_size(true);
        let mut functions = Self { elf, sections, table, symbols, kernels, entries, starts, callee_wave_size };
        functions.kernels = functions.find_kernels(processor)?;
        functions.index_starts();
        // A function that is no kernel runs in the waves of the kernels that call it.
        let mut sizes = functions.kernels.iter().filter_map(|kernel| Some(kernel.setup?.wave_size())).peekable();
        if sizes.peek().is_some() && sizes.all(|size| size == WaveSize::Wave64) {
            functions.callee_wave_size = WaveSize::Wave64;
        }
        Ok(functions)
    }

    /// In a linked file a kernel starts where its descriptor says, as it does for the GPU. Where that is not known yet,
    /// or is no code, it starts at the symbol of its name.
    fn find_kernels(&self, processor: &'static Processor) -> Result<Vec<KernelSymbol<'a>>> {
        let is_linked = self.elf.header.kind != ET_REL;
        let code = AddressMap::new(self.sections.iter().copied().filter(|section| is_linked && section.is_code()));
        let (mut kernels, mut by_name) = (Vec::new(), None);
        for defined @ &Defined { name, symbol, at } in &self.symbols {
            if symbol.kind() == STT_AMDGPU_HSA_KERNEL {
                let setup = self.record(defined).map(|header| Setup::Header(header, processor));
                kernels.push(KernelSymbol { name, symbol, setup, entry: Some(at) });
            } else if let Some(name) = name.strip_suffix(descriptor::SUFFIX).filter(|_| symbol.kind() != STT_FUNC) {
                let descriptor = self.record(defined).map(|bytes| Descriptor { bytes, processor });
                let stated = descriptor.and_then(|it| code.place_of(it.entry(symbol.value)));
                if stated.is_none() && by_name.is_none() {
                    by_name = Some(self.code_by_name()?);
                }
                let entry = stated.or_else(|| by_name.as_ref()?.get(name).copied());
                kernels.push(KernelSymbol { name, symbol, setup: descriptor.map(Setup::Descriptor), entry });
            }
        }
        Ok(kernels)
    }

    fn code_by_name(&self) -> Result<HashMap<&'a [u8], SectionOffset>> {
        let is_code = |defined: &Defined| self.sections[defined.at.section].is_code();
        let in_code = defined_symbols(&self.elf, &self.sections, self.table, is_code)?;
        Ok(in_code.iter().map(|defined| (defined.name, defined.at)).collect())
    }

    fn index_starts(&mut self) {
        self.entries =
            self.kernels.iter().zip(0..).filter_map(|(kernel, index)| Some((kernel.entry?, index))).collect();
        self.entries.sort_unstable();
        self.starts = self.entries.iter().map(|&(entry, _)| entry).collect();
        self.starts.extend(self.symbols.iter().filter(|it| it.symbol.kind() == STT_FUNC).map(|it| it.at));
        self.starts.sort();
    }

    fn bytes_from(&self, at: SectionOffset) -> Result<Option<&'a [u8]>> {
        Ok(self.elf.section_data(&self.sections[at.section])?.get(at.offset..))
    }

    fn record<const SIZE: usize>(&self, defined: &Defined) -> Option<&'a [u8; SIZE]> {
        self.bytes_from(defined.at).ok()??.first_chunk()
    }

    /// In the order of their descriptors or headers.
    pub fn kernels(&self) -> &[KernelSymbol<'a>] {
        &self.kernels
    }

    /// The kernel that starts at a place.
    pub fn kernel_at(&self, at: SectionOffset) -> Option<&KernelSymbol<'a>> {
        self.entries_from(at).next().filter(|&(entry, _)| entry == at).map(|(_, kernel)| kernel)
    }

    /// The kernels that start at a place or after it, in order, each with its start.
    pub fn entries_from(&self, at: SectionOffset) -> impl Iterator<Item = (SectionOffset, &KernelSymbol<'a>)> {
        let later = &self.entries[self.entries.partition_point(|&(entry, _)| entry < at)..];
        later.iter().map(|&(entry, index)| (entry, &self.kernels[index]))
    }

    /// The size of the waves that run the function that starts at a place.
    pub fn wave_size_at(&self, at: SectionOffset) -> WaveSize {
        self.kernel_at(at).and_then(|kernel| kernel.setup).map_or(self.callee_wave_size, |setup| setup.wave_size())
    }

    /// Those of all kernels and other functions. Some come twice.
    pub fn names(&self) -> impl Iterator<Item = &'a [u8]> {
        self.kernels.iter().map(|kernel| kernel.name).chain(self.callee_symbols().map(|defined| defined.name))
    }

    /// A kernel's instructions; `None` if it has none in this file.
    pub fn body(&self, kernel: &KernelSymbol<'a>) -> Result<Option<Function<'a>>> {
        let header_size = match kernel.setup {
            Some(Setup::Descriptor(_)) => 0,
            Some(Setup::Header(..)) => kernel_header::SIZE,
            None => return Err(outside(kernel.name, kernel.symbol.section.into())),
        };
        let Some(entry) = kernel.entry else { return Ok(None) };
        let whole = self.function(kernel.name, entry, self.stated_size(kernel.name, entry))?;
        let start = SectionOffset { offset: entry.offset + header_size, ..entry };
        Ok(Some(Function { start, code: whole.code.get(header_size..).unwrap_or_default(), ..whole }))
    }

    /// That of the symbol at `at`: the only one there, or that of this name, or else a function.
    fn stated_size(&self, name: &[u8], at: SectionOffset) -> u64 {
        let later = &self.symbols[self.symbols.partition_point(|defined| defined.at < at)..];
        let here = &later[..later.iter().take_while(|defined| defined.at == at).count()];
        let chosen = match here {
            [only] => Some(only),
            _ => here.iter().max_by_key(|defined| (defined.name == name, defined.symbol.kind() == STT_FUNC)),
        };
        chosen.map_or(0, |defined| defined.symbol.size)
    }

    /// The functions that are no kernels, in the order of their places.
    pub fn callees(&self) -> Result<Vec<Function<'a>>> {
        self.callee_symbols().map(|defined| self.function(defined.name, defined.at, defined.symbol.size)).collect()
    }

    fn callee_symbols(&self) -> impl Iterator<Item = &Defined<'a>> {
        self.symbols.iter().filter(|defined| defined.symbol.kind() == STT_FUNC && self.kernel_at(defined.at).is_none())
    }

    /// One without a size, as in much handwritten code, goes on until the next.
    fn function(&self, name: &'a [u8], start: SectionOffset, size: u64) -> Result<Function<'a>> {
        let rest = self.bytes_from(start)?.ok_or_else(|| outside(name, start.section))?;
        let size = match size {
            0 => match self.starts.get(self.starts.partition_point(|&other| other <= start)) {
                Some(next) if next.section == start.section => rest.len().min(next.offset - start.offset),
                _ => rest.len(),
            },
            stated => stated as usize,
        };
        Ok(Function { name, start, code: rest.get(..size).ok_or_else(|| outside(name, start.section))? })
    }
}

fn defined_symbols<'a>(
    elf: &Elf<'a>,
    sections: &[Section],
    table: u32,
    is_wanted: impl Fn(&Defined) -> bool,
) -> Result<Vec<Defined<'a>>> {
    let table = elf.symbols(table)?;
    let mut symbols = Vec::new();
    for symbol in table.iter().filter(|symbol| symbol.kind() != STT_SECTION) {
        let Some(section) = table.section_index(&symbol)?.and_then(|index| sections.get(index)) else { continue };
        let offset = symbol.value.wrapping_sub(if elf.header.kind == ET_REL { 0 } else { section.address }) as usize;
        let defined =
            Defined { name: table.name(&symbol)?, symbol, at: SectionOffset { section: section.index, offset } };
        if is_wanted(&defined) {
            symbols.push(defined);
        }
    }
    symbols.sort_unstable_by_key(|defined| (defined.at, defined.symbol.index));
    Ok(symbols)
}

fn outside(name: &[u8], section: usize) -> hsaco_elf::Error {
    error!("symbol '{}' reaches beyond section {section}", String::from_utf8_lossy(name))
}
