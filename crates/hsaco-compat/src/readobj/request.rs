//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use super::structured::Layout;
use crate::options::{Argument, Flag, Options};
use crate::{Console, Failure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Llvm,
    Gnu,
    Json,
}

/// What can be shown, in the order in which it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Show {
    Header,
    Sections,
    HashSymbols,
    Segments,
    SectionMapping,
    DynamicTable,
    NeededLibraries,
    Relocations,
    DynamicRelocations,
    Unwind,
    Symbols,
    DynamicSymbols,
    Strings,
    Bytes,
    HashTable,
    GnuHashTable,
    Versions,
    DependentLibraries,
    LinkerOptions,
    Attributes,
    Groups,
    Histograms,
    CallGraphProfile,
    AddressSignificant,
    Notes,
    StackSizes,
    Offloading,
}

/// What changes how something is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Demangle,
    Decompress,
    ExpandRelocations,
    ExtraSymbolInfo,
    PrettyPrint,
    SectionDetails,
    SectionData,
    SectionRelocations,
    SectionSymbols,
    SortSymbols,
}

#[derive(Clone, Copy)]
enum Id {
    Show(Show),
    Detail(Detail),
    All,
    Headers,
    NoDemangle,
    Style,
    Wide,
}

const fn show(what: Show, names: &'static [&'static str], help: &'static str) -> Flag<Id> {
    Flag::switch(Id::Show(what), names, help)
}

const fn detail(what: Detail, names: &'static [&'static str], help: &'static str) -> Flag<Id> {
    Flag::switch(Id::Detail(what), names, help)
}

#[rustfmt::skip]
static OPTIONS: Options<Id> = Options {
    usage: "[options] <input object files>",
    flags: &[
        Flag::switch(Id::All, &["a", "all"], "The same as -h -S -l -d -r -u -s -V -g -I -n --offloading"),
        Flag::switch(Id::Headers, &["e", "headers"], "The same as -h -S -l"),
        show(Show::Header, &["h", "file-header", "file-headers"], "Show the file header"),
        show(Show::Sections, &["S", "section-headers", "sections"], "Show the section headers"),
        show(Show::Segments, &["l", "program-headers", "segments"], "Show the program headers"),
        Flag::optional(Id::Show(Show::SectionMapping), &["section-mapping"], "false", "Show each segment's sections"),
        show(Show::DynamicTable, &["d", "dynamic-table", "dynamic"], "Show the dynamic table"),
        show(Show::NeededLibraries, &["needed-libs"], "Show the libraries that the file needs"),
        show(Show::Relocations, &["r", "relocs", "relocations"], "Show the relocation sections"),
        show(Show::DynamicRelocations, &["dyn-relocations"], "Show the relocations that a loader applies"),
        show(Show::Unwind, &["u", "unwind"], "Show .eh_frame and its index"),
        show(Show::Symbols, &["s", "symbols", "syms"], "Show the symbols; in GNU style the dynamic ones too"),
        show(Show::DynamicSymbols, &["dyn-syms", "dyn-symbols", "dt"], "Show the dynamic symbols"),
        show(Show::HashSymbols, &["hash-symbols"], "Show the dynamic symbols by hash bucket"),
        Flag::value(Id::Show(Show::Strings), &["p", "string-dump"], "name or index", "Show a section as strings"),
        Flag::value(Id::Show(Show::Bytes), &["x", "hex-dump"], "name or index", "Show a section in hexadecimal"),
        show(Show::HashTable, &["hash-table"], "Show .hash"),
        show(Show::GnuHashTable, &["gnu-hash-table"], "Show .gnu.hash"),
        show(Show::Histograms, &["I", "histogram", "elf-hash-histogram"], "Show how full the hash buckets are"),
        show(Show::Versions, &["V", "version-info"], "Show the symbol versions"),
        show(Show::DependentLibraries, &["dependent-libraries"], "Show the libraries that an object asks for"),
        show(Show::LinkerOptions, &["elf-linker-options"], "Show the linker options that an object holds"),
        show(Show::Attributes, &["A", "arch-specific"], "Show build attributes, of which AMDGPU has none"),
        show(Show::Groups, &["g", "section-groups", "elf-section-groups"], "Show the section groups"),
        show(Show::CallGraphProfile, &["cg-profile", "elf-cg-profile"], "Show the call graph profile"),
        show(Show::AddressSignificant, &["addrsig"], "Show the symbols whose address matters"),
        show(Show::Notes, &["n", "notes"], "Show the notes, with the kernels' metadata"),
        show(Show::StackSizes, &["stack-sizes"], "Show each function's stack size"),
        show(Show::Offloading, &["offloading"], "List the entries of the offload bundles"),
        detail(Detail::SectionDetails, &["t", "section-details"], "Show the section headers at length"),
        detail(Detail::SectionData, &["section-data", "sd"], "With -S, show each section's bytes"),
        detail(Detail::SectionRelocations, &["section-relocations", "sr"], "With -S, show each section's relocations"),
        detail(Detail::SectionSymbols, &["section-symbols", "st"], "With -S, show each section's symbols"),
        detail(Detail::ExpandRelocations, &["expand-relocs"], "Give each relocation several lines"),
        detail(Detail::ExtraSymbolInfo, &["X", "extra-sym-info"], "Name each symbol's section"),
        detail(Detail::Decompress, &["z", "decompress"], "With -x and -p, unpack compressed sections"),
        detail(Detail::Demangle, &["C", "demangle"], "Demangle symbol names"),
        Flag::switch(Id::NoDemangle, &["no-demangle"], "Leave symbol names as they are (default)"),
        Flag::value(Id::Detail(Detail::SortSymbols), &["sort-symbols"], "keys", "Only warns, as in LLVM for ELF"),
        Flag::value(Id::Style, &["elf-output-style"], "LLVM|GNU|JSON", "The style of the output"),
        detail(Detail::PrettyPrint, &["pretty-print"], "Indent JSON"),
        Flag::switch(Id::Wide, &["W", "wide"], "Ignored: lines are never cut"),
    ],
};

pub struct Request {
    pub style: Style,
    /// In order, each once.
    pub shows: Vec<Show>,
    details: Vec<Detail>,
    pub string_sections: Vec<String>,
    pub hex_sections: Vec<String>,
    pub inputs: Vec<PathBuf>,
}

impl Request {
    pub fn parse(words: &[OsString], style: Style, console: &mut Console) -> Result<Self, Failure> {
        let mut request = Self {
            style,
            shows: Vec::new(),
            details: Vec::new(),
            string_sections: Vec::new(),
            hex_sections: Vec::new(),
            inputs: Vec::new(),
        };
        let (mut wants_all, mut hides_mapping) = (false, false);
        for argument in OPTIONS.parse(words, console)? {
            match argument {
                Argument::Input(path) => request.inputs.push(path.into()),
                Argument::Path(..) => {}
                Argument::Flag(Id::All, _) => wants_all = true,
                Argument::Flag(Id::Show(Show::SectionMapping), value) if value == "false" => hides_mapping = true,
                Argument::Flag(id, value) => request.set(id, value).map_err(Failure::Message)?,
            }
        }
        if request.inputs.is_empty() {
            return Err(Failure::Message("no input files specified".to_owned()));
        }
        if wants_all {
            use Show::*;
            request.shows.extend([Header, Sections, Segments, DynamicTable, Relocations, Unwind, Symbols]);
            request.shows.extend([Versions, Groups, Histograms, Notes]);
            // LLVM's JSON has no key for it.
            request.shows.extend((request.style != Style::Json).then_some(Offloading));
            if request.style == Style::Llvm {
                request.shows.extend([AddressSignificant, StackSizes]);
            }
        }
        if request.has(Show::Segments) && !hides_mapping {
            request.shows.push(Show::SectionMapping);
        }
        request.shows.sort_unstable();
        request.shows.dedup();
        Ok(request)
    }

    fn set(&mut self, id: Id, value: String) -> Result<(), String> {
        match id {
            Id::Show(show) => {
                self.shows.push(show);
                match show {
                    Show::Strings => self.string_sections.push(value),
                    Show::Bytes => self.hex_sections.push(value),
                    _ => {}
                }
            }
            Id::Detail(detail) => {
                self.details.push(detail);
                self.shows.extend((detail == Detail::SectionDetails).then_some(Show::Sections));
            }
            Id::Headers => self.shows.extend([Show::Header, Show::Sections, Show::Segments]),
            Id::NoDemangle => self.details.retain(|detail| *detail != Detail::Demangle),
            Id::Style => {
                self.style = match value.as_str() {
                    "LLVM" => Style::Llvm,
                    "GNU" => Style::Gnu,
                    "JSON" => Style::Json,
                    _ => {
                        return Err(format!(
                            "--elf-output-style value should be 'LLVM', 'GNU' or 'JSON', but was '{value}'"
                        ));
                    }
                }
            }
            Id::All | Id::Wide => {}
        }
        Ok(())
    }

    pub fn has(&self, show: Show) -> bool {
        self.shows.contains(&show)
    }

    pub fn wants(&self, detail: Detail) -> bool {
        self.details.contains(&detail)
    }

    pub fn layout(&self) -> Layout {
        match self.style {
            Style::Json if self.wants(Detail::PrettyPrint) => Layout::IndentedJson,
            Style::Json => Layout::Json,
            Style::Llvm | Style::Gnu => Layout::Text,
        }
    }
}
