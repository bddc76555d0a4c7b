//! `llvm-objdump`.

mod code;
mod headers;
mod listing;
mod offloading;
mod options;
mod pieces;
mod source;
mod symbols;
mod versions;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::path::Path;

use hsaco_container::Origin;
use hsaco_elf::{Demangler, Elf, Section, demangle};
use hsaco_io::{Kind, Region};
use hsaco_isa::StencilPool;
use object::elf::{ET_REL, SHT_NOBITS};
use object::read::archive::{ArchiveFile, ArchiveMember};
use options::{Settings, View};

use crate::{Console, Failure, Tool, elf_names};

pub const OBJDUMP: Tool = Tool {
    command: "objdump",
    llvm_names: &["llvm-objdump"],
    about: "As llvm-objdump: disassemble and dump an object file",
    run,
};

fn run(words: &[OsString], console: &mut Console) -> Result<(), Failure> {
    let settings = Settings::parse(words, console)?;
    let missing_sections = settings.sections.iter().map(|name| name.as_bytes()).collect();
    let (unpacker, stencils) = (offloading::Unpacker::default(), StencilPool::of_all());
    let mut job = Job { settings: &settings, missing_sections, unpacker, stencils };
    for path in &settings.inputs {
        job.dump_input(path, console)?;
    }
    if job.missing_sections.len() == settings.sections.iter().collect::<BTreeSet<_>>().len() {
        for name in job.missing_sections {
            let name = String::from_utf8_lossy(name);
            console.warning(format_args!(
                "section '{name}' mentioned in a -j/--section option, but not found in any input file"
            ))?;
        }
    }
    Ok(())
}

/// What lasts from one input to the next.
struct Job<'a> {
    settings: &'a Settings,
    missing_sections: BTreeSet<&'a [u8]>,
    unpacker: offloading::Unpacker,
    stencils: StencilPool,
}

impl Job<'_> {
    fn dump_input(&mut self, path: &Path, console: &mut Console) -> Result<(), Failure> {
        let origin = Origin::new(if path == Path::new("-") { Path::new("<stdin>") } else { path });
        if self.settings.only_offloading() && path.is_dir() {
            return self.unpacker.unpack(hsaco_container::Search::new(&[path]), self.settings, console);
        }
        let file = Region::open(path).map_err(|error| failure(&origin, error))?;
        let outcome = self.dump_members(&origin, &file, console);
        file.verify().map_err(|error| failure(&origin, error))?;
        outcome
    }

    fn dump_members(&mut self, origin: &Origin, file: &Region, console: &mut Console) -> Result<(), Failure> {
        let bytes = file.load().map_err(|error| failure(origin, error))?;
        if Kind::of(&bytes) != Kind::Archive {
            return self.dump_file(origin.clone(), file.clone(), None, console);
        }
        let archive = ArchiveFile::parse(&*bytes).map_err(|error| failure(origin, error))?;
        if archive.is_thin() {
            return Err(failure(
                origin,
                "a thin archive holds only the names of its members: give those files instead",
            ));
        }
        for member in archive.members() {
            let member = member.map_err(|error| failure(origin, error))?;
            let (origin, (offset, size)) =
                (origin.member(&String::from_utf8_lossy(member.name())), member.file_range());
            let file = file.slice(offset, size, "the member").map_err(|error| failure(&origin, error))?;
            self.dump_file(origin, file, Some(&member), console)?;
        }
        Ok(())
    }

    fn dump_file(
        &mut self,
        origin: Origin,
        file: Region,
        member: Option<&ArchiveMember>,
        console: &mut Console,
    ) -> Result<(), Failure> {
        let (settings, bytes) = (self.settings, file.load().map_err(|error| failure(&origin, error))?);
        let kind = Kind::of(&bytes);
        match kind {
            Kind::CodeObject | Kind::HostElf => {
                let elf = Elf::parse(&bytes).map_err(|error| failure(&origin, error))?;
                let (stencils, demangler) = (&self.stencils, RefCell::default());
                let mut dump = Dump { elf, origin: &origin, settings, console, stencils, demangler };
                for (_, name) in dump.sections()? {
                    self.missing_sections.remove(name);
                }
                dump.print(member)?;
            }
            Kind::Pe | Kind::Coff if settings.only_offloading() => {
                write!(console.out, "\n{origin}:\tfile format {}\n", headers::coff_format(&bytes))?;
            }
            _ if kind.is_container() && settings.only_offloading() => {}
            _ if bytes.starts_with(&[0xce, 0xfa, 0xed, 0xfe]) || bytes.starts_with(&[0xcf, 0xfa, 0xed, 0xfe]) => {
                if !settings.only_offloading() {
                    return Err(failure(&origin, "Mach-O files hold no AMD GPU code, and are not read"));
                }
                console.warning(format_args!(
                    "'{origin}': --offloading is currently only supported for COFF and ELF targets"
                ))?;
            }
            Kind::Pe | Kind::Coff => {
                return Err(failure(&origin, "of PE and COFF files only --offloading is supported"));
            }
            _ if member.is_some() => {}
            _ => {
                let hint =
                    if kind.is_container() { "; --offloading or `hsaco disasm` reads what is in it" } else { "" };
                return Err(failure(&origin, format_args!("The file was not recognized as a valid object file{hint}")));
            }
        }
        if settings.shows(View::Offloading) && kind.is_container() {
            self.unpacker.unpack(hsaco_container::Search::within(origin, file), settings, console)?;
        }
        Ok(())
    }
}

fn failure(origin: &Origin, cause: impl Display) -> Failure {
    Failure::Message(format!("'{origin}': {cause}"))
}

/// One ELF file being printed.
struct Dump<'a, 'c> {
    elf: Elf<'a>,
    origin: &'a Origin,
    stencils: &'a StencilPool,
    settings: &'a Settings,
    console: &'a mut Console<'c>,
    demangler: RefCell<Demangler<'a>>,
}

impl<'a> Dump<'a, '_> {
    /// Every view that was asked for, in LLVM's order.
    fn print(&mut self, member: Option<&ArchiveMember>) -> Result<(), Failure> {
        let settings = self.settings;
        write!(self.console.out, "\n{}:\tfile format {}\n", self.origin, elf_names::format(&self.elf))?;
        self.check_addresses()?;
        if let Some(member) = member.filter(|_| settings.shows(View::ArchiveHeaders)) {
            headers::print_member(member, self.console.out)?;
        }
        type Print<'a, 'c> = fn(&mut Dump<'a, 'c>) -> Result<(), Failure>;
        let views: [(View, Print); 9] = [
            (View::FileHeader, Self::print_file_header),
            (View::PrivateHeaders, Self::print_private_headers),
            (View::Sections, Self::print_sections),
            (View::Symbols, Self::print_symbols),
            (View::DynamicSymbols, Self::print_dynamic_symbols),
            (View::Relocations, Self::print_relocations),
            (View::DynamicRelocations, Self::print_dynamic_relocations),
            (View::Contents, Self::print_contents),
            (View::Code, Self::print_code),
        ];
        views.iter().filter(|(view, _)| settings.shows(*view)).try_for_each(|(_, print)| print(self))
    }

    fn check_addresses(&mut self) -> Result<(), Failure> {
        let Some(message) = self.settings.no_section_in_range().filter(|_| self.elf.header.kind != ET_REL) else {
            return Ok(());
        };
        let range = self.settings.addresses();
        let overlaps = |section: &Section| {
            section.address < range.end && range.start < section.address.saturating_add(section.size)
        };
        if !self.check(self.elf.sections())?.any(|section| section.is_loaded() && overlaps(&section)) {
            self.warn(message)?;
        }
        Ok(())
    }

    /// Turns a fault in the file into the error that ends the run.
    fn check<T>(&self, result: Result<T, impl Display>) -> Result<T, Failure> {
        result.map_err(|error| failure(self.origin, error))
    }

    fn warn(&mut self, message: impl Display) -> io::Result<()> {
        self.console.warning(format_args!("'{}': {message}", self.origin))
    }

    /// The sections that `-j` leaves, with their names.
    fn sections(&self) -> Result<Vec<(Section, &'a [u8])>, Failure> {
        let named = |section| (section, self.elf.section_name(&section).unwrap_or_default());
        Ok(self.check(self.elf.sections())?.map(named).filter(|(_, name)| self.settings.wants_section(name)).collect())
    }

    /// How many digits an address has.
    fn address_width(&self) -> usize {
        2 * self.elf.encoding.address_size()
    }
}

impl Settings {
    /// A symbol's name as it is printed.
    fn shown<'n>(&self, name: &'n [u8]) -> Cow<'n, [u8]> {
        match self.demangle.then(|| demangle(name)) {
            Some(Cow::Owned(demangled)) if name.starts_with(b"_Z") => demangled.into_bytes().into(),
            _ => name.into(),
        }
    }

    /// What `--adjust-vma` adds to the addresses in a section.
    fn adjustment(&self, section: &Section) -> u64 {
        if section.is_loaded() { self.adjust_vma } else { 0 }
    }
}

fn is_bss(section: &Section) -> bool {
    section.kind == SHT_NOBITS && section.has_flag(object::elf::SHF_ALLOC | object::elf::SHF_WRITE)
}
