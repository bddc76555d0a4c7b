//! The view of a whole ELF file.
//!
//! The dump tools print these errors, and scripts match what LLVM's say, so they start with the same words.

use object::elf::*;

use super::{
    Encoding, Header, Note, Notes, Record, Relocation, Result, Section, Segment, Strings, Symbols, Table, bytes_at,
    error,
};

/// An ELF file of either class and byte order, borrowed.
#[derive(Clone, Copy, Debug)]
pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    pub header: Header,
}

impl<'a> Elf<'a> {
    /// Whether `bytes` starts as an ELF file does.
    pub fn has_magic(bytes: &[u8]) -> bool {
        bytes.starts_with(&ELFMAG)
    }

    /// Reads the file header, and nothing else.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let Some(&[class, data, ..]) = bytes.strip_prefix(&ELFMAG) else {
            return Err(error!("not an ELF file"));
        };
        if !matches!(class, ELFCLASS32 | ELFCLASS64) {
            return Err(error!("Invalid ELF class: {class} at offset 4"));
        }
        if !matches!(data, ELFDATA2LSB | ELFDATA2MSB) {
            return Err(error!("Invalid ELF data: byte order {data} at offset 5"));
        }
        let encoding = Encoding { is_64: class == ELFCLASS64, is_big_endian: data == ELFDATA2MSB };
        let header = Table::new(bytes, encoding).get(0).ok_or_else(|| {
            let (size, needed) = (bytes.len(), Header::size(encoding));
            error!("invalid buffer: the size ({size}) is smaller than an ELF header ({needed})")
        })?;
        Ok(Self { bytes, encoding, header })
    }

    pub fn is_amdgpu(&self) -> bool {
        self.header.machine == EM_AMDGPU
    }

    /// The `count` records at `offset`, if the file holds them all.
    pub fn table_at<R: Record>(&self, offset: u64, count: u64) -> Option<Table<'a, R>> {
        let size = count.checked_mul(R::size(self.encoding) as u64)?;
        Some(Table::new(bytes_at(self.bytes, offset, size)?, self.encoding))
    }

    pub fn segments(&self) -> Result<Table<'a, Segment>> {
        let Header { segments_offset: offset, segment_entry_size: entry_size, segment_count, .. } = self.header;
        let count = match segment_count {
            0 => return Ok(Table::empty()),
            PN_XNUM => self.section(0).map_or(PN_XNUM.into(), |first| first.info),
            count => count.into(),
        };
        if usize::from(entry_size) != Segment::size(self.encoding) {
            return Err(error!("invalid e_phentsize: {entry_size}"));
        }
        self.table_at(offset, count.into()).ok_or_else(|| {
            error!(
                "program headers are longer than binary of size {}: e_phoff = {offset:#x}, e_phnum = {count}, \
                 e_phentsize = {entry_size}",
                self.bytes.len()
            )
        })
    }

    /// The bytes of a segment that are in the file.
    pub fn segment_data(&self, segment: &Segment) -> Result<&'a [u8]> {
        let Segment { index, offset, file_size, .. } = *segment;
        bytes_at(self.bytes, offset, file_size).ok_or_else(|| {
            error!(
                "program header [index {index}] has a p_offset ({offset:#x}) + p_filesz ({file_size:#x}) that is \
                 greater than the file size ({:#x})",
                self.bytes.len()
            )
        })
    }

    /// Where in the file the byte that is loaded at `address` lies.
    pub fn offset_of_address(&self, address: u64) -> Result<u64> {
        let loads = self.segments()?.filter(|segment| segment.kind == PT_LOAD);
        let segment = loads.filter(|load| address >= load.address && address - load.address < load.file_size).last();
        let segment = segment.ok_or_else(|| error!("virtual address is not in any segment: {address:#x}"))?;
        let offset = segment.offset.saturating_add(address - segment.address);
        if offset >= self.bytes.len() as u64 {
            return Err(error!(
                "can't map virtual address {address:#x} to the segment with index {}: the segment ends at {:#x}, \
                 which is greater than the file size ({:#x})",
                segment.index + 1,
                segment.offset.wrapping_add(segment.file_size),
                self.bytes.len()
            ));
        }
        Ok(offset)
    }

    /// Every section, the null one included. Empty if the file has no section headers.
    pub fn sections(&self) -> Result<Table<'a, Section>> {
        let Header { sections_offset: offset, section_entry_size: entry_size, section_count, .. } = self.header;
        if offset == 0 {
            return Ok(Table::empty());
        }
        if usize::from(entry_size) != Section::size(self.encoding) {
            return Err(error!("invalid e_shentsize in ELF header: {entry_size}"));
        }
        let first = self.table_at::<Section>(offset, 1).and_then(|table| table.get(0));
        let first =
            first.ok_or_else(|| error!("section header table goes past the end of the file: e_shoff = {offset:#x}"))?;
        let count = if section_count == 0 { first.size } else { section_count.into() };
        self.table_at(offset, count)
            .ok_or_else(|| error!("section table goes past the end of file: {count} entries at {offset:#x}"))
    }

    pub fn section(&self, index: usize) -> Result<Section> {
        self.sections()?.get(index).ok_or_else(|| error!("invalid section index: {index}"))
    }

    /// The first section of a type.
    pub fn section_of_kind(&self, kind: u32) -> Result<Option<Section>> {
        Ok(self.sections()?.find(|section| section.kind == kind))
    }

    /// The first section with a name.
    pub fn section_named(&self, name: &str) -> Result<Option<Section>> {
        let names = self.section_names()?;
        Ok(self.sections()?.find(|section| names.get(section.name_offset.into()) == Some(name.as_bytes())))
    }

    /// The string table that holds the sections' names.
    pub fn section_names(&self) -> Result<Strings<'a>> {
        let sections = self.sections()?;
        let index = match (self.header.section_names_index, sections.get(0)) {
            (SHN_XINDEX, Some(first)) => first.link as usize,
            (SHN_XINDEX, None) => {
                return Err(error!("e_shstrndx == SHN_XINDEX, but the section header table is empty"));
            }
            (index, _) => index.into(),
        };
        match sections.get(index) {
            _ if index == 0 => Ok(Strings::default()),
            Some(section) => self.strings(&section),
            None => Err(error!("section header string table index {index} does not exist")),
        }
    }

    pub fn section_name(&self, section: &Section) -> Result<&'a [u8]> {
        let Section { index, name_offset, .. } = *section;
        let names = self.section_names()?;
        if name_offset == 0 {
            return Ok(b"");
        }
        names.get(name_offset.into()).ok_or_else(|| {
            error!(
                "a section [index {index}] has an invalid sh_name ({name_offset:#x}) offset which goes past the end \
                 of the section name string table"
            )
        })
    }

    /// The bytes of a section; none for `SHT_NOBITS`.
    pub fn section_data(&self, section: &Section) -> Result<&'a [u8]> {
        let Section { index, offset, size, kind, .. } = *section;
        if kind == SHT_NOBITS {
            return Ok(&[]);
        }
        bytes_at(self.bytes, offset, size).ok_or_else(|| {
            let fault = match offset.checked_add(size) {
                Some(_) => format!("is greater than the file size ({:#x})", self.bytes.len()),
                None => "cannot be represented".to_owned(),
            };
            error!("section [index {index}] has a sh_offset ({offset:#x}) + sh_size ({size:#x}) that {fault}")
        })
    }

    /// A section as an array of records.
    pub fn table<R: Record>(&self, section: &Section) -> Result<Table<'a, R>> {
        self.table_with_stride(section, R::size(self.encoding))
    }

    fn table_with_stride<R: Record>(&self, section: &Section, stride: usize) -> Result<Table<'a, R>> {
        let Section { index, size, entry_size, .. } = *section;
        if entry_size != stride as u64 {
            return Err(error!(
                "section [index {index}] has invalid sh_entsize: expected {stride}, but got {entry_size}"
            ));
        }
        if size % entry_size != 0 {
            return Err(error!(
                "section [index {index}] has an invalid sh_size ({size}) which is not a multiple of its sh_entsize \
                 ({entry_size})"
            ));
        }
        Ok(Table::with_stride(self.section_data(section)?, stride, self.encoding))
    }

    /// A section as a string table.
    pub fn strings(&self, section: &Section) -> Result<Strings<'a>> {
        let bytes = self.section_data(section)?;
        match bytes.last() {
            Some(0) => Ok(Strings(bytes)),
            Some(_) => Err(error!("SHT_STRTAB string table section [index {}] is non-null terminated", section.index)),
            None => Err(error!("SHT_STRTAB string table section [index {}] is empty", section.index)),
        }
    }

    /// The string table that a section's `sh_link` names.
    pub fn linked_strings(&self, section: &Section) -> Result<Strings<'a>> {
        self.strings(&self.section(section.link as usize)?)
    }

    /// The symbols in an `SHT_SYMTAB` or `SHT_DYNSYM` section.
    pub fn symbols_in(&self, section: &Section) -> Result<Symbols<'a>> {
        Ok(Symbols {
            entries: self.table(section)?,
            names: self.linked_strings(section)?,
            large_section_indices: self.large_section_indices(section)?,
        })
    }

    /// The `SHT_SYMTAB_SHNDX` table that extends a symbol table; empty if there is none.
    pub fn large_section_indices(&self, symbols: &Section) -> Result<Table<'a, u32>> {
        match self
            .sections()?
            .find(|section| section.kind == SHT_SYMTAB_SHNDX && section.link as usize == symbols.index)
        {
            Some(section) => self.table(&section),
            None => Ok(Table::empty()),
        }
    }

    /// The first symbol table of a type, `SHT_SYMTAB` or `SHT_DYNSYM`; empty if there is none.
    pub fn symbols(&self, kind: u32) -> Result<Symbols<'a>> {
        self.section_of_kind(kind)?.map_or(Ok(Symbols::default()), |section| self.symbols_in(&section))
    }

    /// The entries of an `SHT_RELA` or `SHT_REL` section.
    pub fn relocations(&self, section: &Section) -> Result<Table<'a, Relocation>> {
        self.table_with_stride(section, self.relocation_size(section.kind == SHT_RELA))
    }

    /// The whole relocations in `bytes`.
    pub fn relocations_in(&self, bytes: &'a [u8], with_addends: bool) -> Table<'a, Relocation> {
        Table::with_stride(bytes, self.relocation_size(with_addends), self.encoding)
    }

    pub fn relocation_size(&self, with_addend: bool) -> usize {
        (2 + usize::from(with_addend)) * self.encoding.address_size()
    }

    pub fn section_notes(&self, section: &Section) -> Result<Notes<'a>> {
        self.notes_at(section.offset, section.size, section.align)
    }

    pub fn segment_notes(&self, segment: &Segment) -> Result<Notes<'a>> {
        self.notes_at(segment.offset, segment.file_size, segment.align)
    }

    fn notes_at(&self, offset: u64, size: u64, align: u64) -> Result<Notes<'a>> {
        let bytes = bytes_at(self.bytes, offset, size);
        let bytes = bytes.ok_or_else(|| error!("invalid offset ({offset:#x}) or size ({size:#x})"))?;
        Notes::new(bytes, offset, align, self.encoding)
    }

    /// Every note: those in sections or, if no section has any, those in segments.
    pub fn notes(&self) -> impl Iterator<Item = Result<Note<'a>>> + use<'a> {
        self.notes_aligned(None)
    }

    /// The same, with `align` in place of what the headers say.
    pub fn notes_aligned(&self, align: Option<u64>) -> impl Iterator<Item = Result<Note<'a>>> + use<'a> {
        let mut groups = Vec::new();
        for section in self.sections().into_iter().flatten().filter(|section| section.kind == SHT_NOTE) {
            groups.push(self.notes_at(section.offset, section.size, align.unwrap_or(section.align)));
        }
        if groups.is_empty() {
            for segment in self.segments().into_iter().flatten().filter(|segment| segment.kind == PT_NOTE) {
                groups.push(self.notes_at(segment.offset, segment.file_size, align.unwrap_or(segment.align)));
            }
        }
        if groups.is_empty() {
            groups.extend(self.sections().err().or(self.segments().err()).map(Err));
        }
        groups.into_iter().flat_map(|group| group.clone().err().map(Err).into_iter().chain(group.into_iter().flatten()))
    }
}
