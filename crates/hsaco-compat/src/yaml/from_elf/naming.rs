//! Names by which a description can refer to sections and symbols: equal ones get a suffix.

use std::borrow::Cow;
use std::collections::HashMap;

use hsaco_elf::{Elf, Result, Section, Symbol, Symbols};
use object::elf::{SHT_DYNSYM, STT_SECTION};

pub type Name<'a> = Cow<'a, [u8]>;

/// Hands out names in the order in which they are asked for.
#[derive(Default)]
struct UniqueNames<'a> {
    given: HashMap<usize, Name<'a>>,
    uses: HashMap<&'a [u8], usize>,
}

impl<'a> UniqueNames<'a> {
    fn get(&mut self, index: usize, name: &'a [u8]) -> Name<'a> {
        if let Some(given) = self.given.get(&index) {
            return given.clone();
        }
        let uses = self.uses.entry(name).or_default();
        let unique = match *uses {
            0 => Cow::Borrowed(name),
            count if name.is_empty() => Cow::Owned(format!("({count})").into()),
            count => Cow::Owned([name, format!(" ({count})").as_bytes()].concat()),
        };
        *uses += 1;
        self.given.insert(index, unique.clone());
        unique
    }
}

pub struct Naming<'a> {
    elf: Elf<'a>,
    sections: UniqueNames<'a>,
    symbols: UniqueNames<'a>,
    /// Finding a table's parts takes a pass over all sections, and every relocation section asks for them.
    tables: HashMap<usize, Symbols<'a>>,
}

impl<'a> Naming<'a> {
    pub fn new(elf: Elf<'a>) -> Result<Self> {
        elf.section_names()?;
        Ok(Self { elf, sections: UniqueNames::default(), symbols: UniqueNames::default(), tables: HashMap::new() })
    }

    pub fn section(&mut self, index: usize) -> Result<Name<'a>> {
        let name = self.elf.section_name(&self.elf.section(index)?)?;
        // Nothing refers to the null section, so it leaves its name free.
        Ok(if index == 0 { name.into() } else { self.sections.get(index, name) })
    }

    /// The symbol table in the section with this index.
    pub fn symbol_table(&mut self, index: usize) -> Result<(Section, Symbols<'a>)> {
        let section = self.elf.section(index)?;
        if !self.tables.contains_key(&index) {
            self.tables.insert(index, self.elf.symbols_in(&section)?);
        }
        Ok((section, self.tables[&index].clone()))
    }

    /// The name of a symbol of the table in `section`.
    pub fn symbol(&mut self, section: &Section, table: &Symbols<'a>, symbol: &Symbol) -> Result<Name<'a>> {
        let name = table.name(symbol)?;
        if name.is_empty() && symbol.kind() == STT_SECTION {
            return table.section_index(symbol)?.map_or(Ok(Name::default()), |index| self.section(index));
        }
        Ok(if section.kind == SHT_DYNSYM { name.into() } else { self.symbols.get(symbol.index, name) })
    }
}
