//! String tables and symbol tables.

use object::elf::{SHN_LORESERVE, SHN_UNDEF, SHN_XINDEX};

use super::{Result, Symbol, Table, error};

/// A table of NUL-terminated strings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strings<'a>(pub &'a [u8]);

impl<'a> Strings<'a> {
    /// The string that starts at `offset`, if that is inside the table.
    #[inline]
    pub fn get(&self, offset: u64) -> Option<&'a [u8]> {
        let rest = self.0.get(usize::try_from(offset).ok()?..).filter(|rest| !rest.is_empty())?;
        Some(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
    }
}

/// A symbol table, with its names and its large section indices. Entry 0 is the null symbol.
#[derive(Clone, Debug)]
pub struct Symbols<'a> {
    pub entries: Table<'a, Symbol>,
    pub names: Strings<'a>,
    /// The `SHT_SYMTAB_SHNDX` section, or nothing.
    pub large_section_indices: Table<'a, u32>,
}

impl Default for Symbols<'_> {
    fn default() -> Self {
        Self { entries: Table::empty(), names: Strings::default(), large_section_indices: Table::empty() }
    }
}

impl<'a> Symbols<'a> {
    pub fn iter(&self) -> Table<'a, Symbol> {
        self.entries.iter()
    }

    #[inline]
    pub fn get(&self, index: u32) -> Result<Symbol> {
        let symbol = self.entries.get(index as usize);
        symbol.ok_or_else(|| error!("invalid symbol index ({index}): the table has {}", self.entries.len()))
    }

    #[inline]
    pub fn name(&self, symbol: &Symbol) -> Result<&'a [u8]> {
        self.check_name(symbol)?;
        Ok(self.names.get(symbol.name_offset.into()).unwrap_or_default())
    }

    /// Fails as [`Symbols::name`] does, without reading the name.
    #[inline]
    pub fn check_name(&self, symbol: &Symbol) -> Result<()> {
        let (offset, size) = (symbol.name_offset, self.names.0.len());
        if offset as usize >= size {
            return Err(error!("st_name ({offset:#x}) is past the end of the string table of size {size:#x}"));
        }
        Ok(())
    }

    /// The section that defines a symbol; `None` if it is undefined, absolute, common or otherwise special.
    #[inline]
    pub fn section_index(&self, symbol: &Symbol) -> Result<Option<usize>> {
        match symbol.section {
            SHN_XINDEX => match self.large_section_indices.get(symbol.index) {
                Some(index) => Ok(Some(index as usize)),
                None => Err(error!(
                    "found an extended symbol index ({}), but unable to locate the extended symbol index table",
                    symbol.index
                )),
            },
            SHN_UNDEF | SHN_LORESERVE.. => Ok(None),
            index => Ok(Some(index.into())),
        }
    }
}
