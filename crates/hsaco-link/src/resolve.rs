//! Goes through the inputs in order, and decides which archive members are linked and what defines each symbol.

use foldhash::HashSet;
use hsaco_elf::{Dynamic, Elf, Symbols};
use hsaco_io::Kind;
use hsaco_io::text::printable;
use object::elf::*;
use object::read::archive::ArchiveFile;

use super::program::{Definition, File, Library, Program, SectionId, Symbol, SymbolId, shown};
use super::read::{self, Fault};
use super::{Inclusion, Input, Options, Report};

/// Room for those that the linker defines, so that the list need not move for them.
const SPARE_SYMBOLS: usize = 16;

pub fn resolve<'a>(inputs: &[Input<'a>], options: &'a Options, report: &mut Report) -> Program<'a> {
    let mut resolver =
        Resolver { program: Program::default(), members: Vec::new(), groups: HashSet::default(), options, report };
    for name in &options.wanted {
        resolver.demand(name.as_bytes());
    }
    for input in inputs {
        if let Err(Fault(cause)) = resolver.add_input(input) {
            resolver.report.error(format_args!("{}: {cause}", printable(input.name)));
        }
    }
    let entry = options.entry_name().filter(|name| resolver.program.global(name).is_some());
    for name in entry.into_iter().chain(options.script.used_symbols()) {
        resolver.demand(name.as_bytes());
    }
    resolver.program
}

struct Resolver<'a, 'r> {
    program: Program<'a>,
    /// The objects that are linked only on demand; `None` once they are.
    members: Vec<Option<Object<'a>>>,
    /// The names of the COMDAT groups so far.
    groups: HashSet<&'a [u8]>,
    options: &'a Options,
    report: &'r mut Report,
}

struct Object<'a> {
    name: String,
    elf: Elf<'a>,
}

/// An undefined symbol in a file, and the global that it means.
type Reference<'a> = (SymbolId, Symbol<'a>);

/// Of two definitions of a name, the stronger wins.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Strength {
    Undefined,
    Weak,
    Common,
    Global,
}

impl Strength {
    fn of(symbol: &Symbol) -> Self {
        match symbol.definition {
            _ if !symbol.is_defined() => Self::Undefined,
            Definition::Common => Self::Common,
            _ if symbol.binding == STB_GLOBAL => Self::Global,
            _ => Self::Weak,
        }
    }
}

/// Where a symbol is defined, for a message.
fn describe_definition(program: &Program, symbol: &Symbol) -> String {
    let file = program.file_name(symbol.file);
    match symbol.definition {
        Definition::Section(id) => format!("{file}:({}+{:#x})", shown(program.sections[id].name), symbol.value),
        _ => file.into(),
    }
}

fn damaged_archive(cause: object::Error) -> String {
    format!("the archive is damaged: {cause}")
}

impl<'a> Resolver<'a, '_> {
    fn add_input(&mut self, input: &Input<'a>) -> Result<(), Fault> {
        let name = printable(input.name).into_owned();
        if Kind::of(input.bytes) == Kind::Archive {
            return self.add_archive(&name, input);
        }
        let elf = read::parse(&name, input.bytes)?;
        match input.inclusion {
            _ if elf.header.kind == ET_DYN => self.add_library(&elf, input)?,
            Inclusion::None => self.offer(Object { name, elf })?,
            _ => self.include(Object { name, elf }),
        }
        Ok(())
    }

    fn add_archive(&mut self, name: &str, input: &Input<'a>) -> Result<(), Fault> {
        for member in ArchiveFile::parse(input.bytes).map_err(damaged_archive)?.members() {
            let member = member.map_err(damaged_archive)?;
            if member.is_thin() {
                return Err("a thin archive holds only the names of its members: give those files instead".into());
            }
            let (short_name, bytes) = (shown(member.name()), member.data(input.bytes).map_err(damaged_archive)?);
            let name = format!("{name}({short_name})");
            let in_member = |Fault(cause)| Fault(format!("member {short_name}: {cause}"));
            let is_whole = input.inclusion == Inclusion::All;
            match read::parse(&short_name, bytes) {
                Ok(elf) if elf.header.kind == ET_DYN => return Err(in_member("it is already linked".into())),
                Ok(elf) if is_whole => self.include(Object { name, elf }),
                Ok(elf) => self.offer(Object { name, elf }).map_err(in_member)?,
                // Bitcode may define what the link needs, even a weak symbol, whose absence nothing would report.
                Err(fault) if is_whole || Kind::of(bytes) == Kind::Bitcode => return Err(in_member(fault)),
                Err(Fault(cause)) => self.report.warning(format_args!("{name} is left out: {cause}")),
            }
        }
        Ok(())
    }

    /// Notes what an object could define, and links it at once if one of those is already wanted.
    fn offer(&mut self, object: Object<'a>) -> Result<(), Fault> {
        let (table, member) = (object.elf.symbols(SHT_SYMTAB)?, self.members.len());
        self.members.push(Some(object));
        for entry in table.iter().filter(|entry| entry.binding() != STB_LOCAL && !entry.is_undefined()) {
            let id = self.program.intern(table.name(&entry)?);
            let symbol = &mut self.program.symbols[id];
            if symbol.definition == Definition::Undefined {
                symbol.definition = Definition::Member(member);
                if symbol.is_named_by_object && !symbol.is_weak() {
                    self.extract(member);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Refers to a symbol from outside any file.
    fn demand(&mut self, name: &'a [u8]) {
        let id = self.program.intern(name);
        if let Some(member) = self.refer(id, &Symbol { name, binding: STB_GLOBAL, ..Symbol::default() }) {
            self.extract(member);
        }
    }

    fn extract(&mut self, member: usize) {
        if let Some(object) = self.members[member].take() {
            self.include(object);
        }
    }

    /// Links an object and, depth first, the members that it needs.
    fn include(&mut self, object: Object<'a>) {
        let (mut next, mut references) = (Some(object), Vec::new());
        loop {
            if let Some(object) = next.take() {
                match self.add_object(&object) {
                    Ok(more) => references.extend(more.into_iter().rev()),
                    Err(Fault(cause)) => self.report.error(format_args!("{}: {cause}", object.name)),
                }
            }
            let Some((id, reference)) = references.pop() else { return };
            next = self.refer(id, &reference).and_then(|member| self.members[member].take());
        }
    }

    /// Adds an object's sections and definitions, and returns its references.
    fn add_object(&mut self, Object { name, elf }: &Object<'a>) -> Result<Vec<Reference<'a>>, Fault> {
        let (file, first) = (self.program.files.len(), self.program.sections.len());
        let table = elf.symbols(SHT_SYMTAB)?;
        let mut sections = read::sections(elf, file, first, self.options)?;
        for header in elf.sections()?.filter(|header| header.kind == SHT_GROUP) {
            read::group(elf, &table, &header, first, &mut sections, &mut self.groups)?;
        }
        self.program.sections.append(&mut sections);
        self.program.files.push(File { name: name.clone(), header: elf.header, locals: 0..0 });

        let (first_local, mut references) = (self.program.symbols.len(), Vec::new());
        let mut ids = vec![0; table.entries.len()];
        self.program.symbols.reserve(ids.len() + SPARE_SYMBOLS);
        for entry in table.iter().filter(|entry| entry.binding() == STB_LOCAL) {
            ids[entry.index] = self.program.symbols.len();
            self.program.symbols.push(self.read_symbol(&table, &entry, file, first)?);
        }
        self.program.files[file].locals = first_local..self.program.symbols.len();
        for entry in table.iter().filter(|entry| entry.binding() != STB_LOCAL) {
            let symbol = self.read_symbol(&table, &entry, file, first)?;
            let id = self.program.intern(symbol.name);
            ids[entry.index] = id;
            match symbol.definition {
                Definition::Undefined => references.push((id, symbol)),
                Definition::Section(section) if !self.program.sections[section].is_wanted => {
                    references.push((id, symbol))
                }
                _ => self.define(id, symbol),
            }
        }

        let sections = &mut self.program.sections[first..];
        for header in elf.sections()? {
            match header.kind {
                SHT_REL | SHT_RELA => read::relocations(elf, &header, &ids, sections)?,
                SHT_GROUP => sections[header.index].signature = ids.get(header.info as usize).copied(),
                _ => {}
            }
        }
        Ok(references)
    }

    #[inline]
    fn read_symbol(
        &self,
        table: &Symbols<'a>,
        entry: &hsaco_elf::Symbol,
        file: usize,
        first: SectionId,
    ) -> Result<Symbol<'a>, Fault> {
        let name = table.name(entry)?;
        let fault = |cause: String| Err(Fault(format!("symbol {} ({}) {cause}", entry.index, shown(name))));
        let definition = match (table.section_index(entry)?, entry.section) {
            (Some(index), _) if first + index < self.program.sections.len() => Definition::Section(first + index),
            (Some(index), _) => return fault(format!("is in section {index}, which does not exist")),
            (None, SHN_UNDEF) if entry.index != 0 => Definition::Undefined,
            (None, SHN_COMMON) if entry.value.is_power_of_two() && entry.value <= u32::MAX.into() => Definition::Common,
            (None, SHN_COMMON) => return fault(format!("has the alignment {}", entry.value)),
            // Also a symbol in LDS, whose value is its alignment: lld gives it no address either.
            (None, _) => Definition::Absolute,
        };
        let hsaco_elf::Symbol { value, size, other, .. } = *entry;
        let (binding, kind) = (entry.binding(), entry.kind());
        Ok(Symbol { name, file: Some(file), definition, value, size, binding, kind, other, ..Symbol::default() })
    }

    /// Notes a reference, and returns the archive member that it calls for.
    fn refer(&mut self, id: SymbolId, reference: &Symbol<'a>) -> Option<usize> {
        let symbol = &mut self.program.symbols[id];
        let is_first = !std::mem::replace(&mut symbol.is_named_by_object, true);
        symbol.restrict(reference.visibility());
        if !symbol.is_defined() && (is_first || !reference.is_weak()) {
            symbol.binding = reference.binding;
        }
        match symbol.definition {
            Definition::Member(member) if !reference.is_weak() => return Some(member),
            Definition::Library(library) => self.program.libraries[library].is_needed |= !reference.is_weak(),
            Definition::Undefined | Definition::Member(_) if is_first => {
                (symbol.file, symbol.kind) = (reference.file, reference.kind);
                symbol.other |= reference.other & !3;
            }
            _ => {}
        }
        None
    }

    fn define(&mut self, id: SymbolId, new: Symbol<'a>) {
        let old = self.program.symbols[id];
        let mut winner = match (Strength::of(&old), Strength::of(&new)) {
            (Strength::Common, Strength::Common) => {
                let larger = if new.size > old.size { new } else { old };
                Symbol { value: old.value.max(new.value), ..larger }
            }
            (Strength::Global, Strength::Global) => {
                self.report_duplicate(&old, &new);
                old
            }
            (Strength::Undefined, Strength::Common) => Symbol { size: new.size.max(old.size), ..new },
            (before, now) if now > before => new,
            _ => old,
        };
        winner.restrict(old.visibility());
        winner.restrict(new.visibility());
        winner.is_named_by_object = true;
        winner.is_named_by_library = old.is_named_by_library;
        self.program.symbols[id] = winner;
    }

    fn report_duplicate(&mut self, old: &Symbol, new: &Symbol) {
        let is_same_number =
            (old.definition, new.definition, old.value) == (Definition::Absolute, Definition::Absolute, new.value);
        if self.options.allow_multiple_definition || is_same_number {
            return;
        }
        let name = self.program.describe_symbol(old);
        let (first, second) = (describe_definition(&self.program, old), describe_definition(&self.program, new));
        self.report.error(format_args!("duplicate symbol: {name}\n>>> defined at {first}\n>>> defined at {second}"));
    }

    /// Takes note of what a linked code object defines and needs.
    fn add_library(&mut self, elf: &Elf<'a>, input: &Input<'a>) -> Result<(), Fault> {
        if self.options.is_relocatable() {
            return Err("it is already linked, so it cannot be part of a relocatable output".into());
        }
        let mut name = input.name.as_bytes();
        if let Some(section) = elf.section_of_kind(SHT_DYNAMIC)?
            && let Some(entry) = elf.table::<Dynamic>(&section)?.find(|entry| entry.tag == u64::from(DT_SONAME))
        {
            name = elf.linked_strings(&section)?.get(entry.value).ok_or("its DT_SONAME is outside its strings")?;
        }
        let libraries = &mut self.program.libraries;
        if let Some(same) = libraries.iter_mut().find(|library| library.name == name) {
            same.is_needed |= !input.as_needed;
            return Ok(());
        }
        let (library, table) = (libraries.len(), elf.symbols(SHT_DYNSYM)?);
        libraries.push(Library { name, os_abi: elf.header.os_abi(), is_needed: !input.as_needed });
        for entry in table.iter().filter(|entry| entry.binding() != STB_LOCAL) {
            let id = self.program.intern(table.name(&entry)?);
            let symbol = &mut self.program.symbols[id];
            symbol.is_named_by_library = true;
            match symbol.definition {
                Definition::Member(member) if entry.is_undefined() && entry.binding() != STB_WEAK => {
                    self.extract(member)
                }
                Definition::Common => symbol.size = symbol.size.max(entry.size),
                Definition::Undefined | Definition::Member(_)
                    if !entry.is_undefined() && symbol.visibility() == STV_DEFAULT =>
                {
                    (symbol.definition, symbol.kind, symbol.size) =
                        (Definition::Library(library), entry.kind(), entry.size);
                    self.program.libraries[library].is_needed |= symbol.is_named_by_object && !symbol.is_weak();
                }
                _ => {}
            }
        }
        Ok(())
    }
}
