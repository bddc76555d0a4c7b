//! `llvm-objdump`'s command line.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use crate::options::{Argument, Flag, Options};
use crate::{Console, Failure};

/// What to print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    ArchiveHeaders,
    FileHeader,
    PrivateHeaders,
    Sections,
    Symbols,
    DynamicSymbols,
    Relocations,
    DynamicRelocations,
    Contents,
    Code,
    Offloading,
}

#[derive(Default)]
pub struct Settings {
    pub inputs: Vec<PathBuf>,
    views: Vec<View>,
    pub sections: Vec<String>,
    pub symbols: Vec<String>,
    start_address: Option<u64>,
    stop_address: Option<u64>,
    pub adjust_vma: u64,
    pub cpu: Option<String>,
    pub features: Vec<String>,
    pub arch_name: Option<String>,
    pub triple: Option<String>,
    pub code_object_version: Option<u32>,
    pub prefix: Option<PathBuf>,
    pub prefix_strip: usize,
    pub all_sections: bool,
    pub zeroes: bool,
    pub demangle: bool,
    pub line_numbers: bool,
    pub source: bool,
    pub symbolize_operands: bool,
    pub all_symbols: bool,
    pub no_addresses: bool,
    pub show_lma: bool,
}

#[derive(Clone, Copy)]
enum Effect {
    Show(&'static [View]),
    /// Takes the flag's value, or says what is wrong with it.
    Set(fn(&mut Settings, String) -> Result<(), String>),
    Turn(fn(&mut Settings) -> &mut bool),
    /// Turns a setting on, and disassembles.
    Disassemble(fn(&mut Settings) -> &mut bool),
    /// It changes nothing for AMD GPUs, in LLVM either.
    Nothing,
    Prefix,
    Version,
}

#[rustfmt::skip]
static OPTIONS: Options<Effect> = {
    use {Effect::*, View::*};
    Options { usage: "[options] <input object files>", flags: &[
    Flag::switch(Show(&[ArchiveHeaders]), &["a", "archive-headers"], "Show the headers of archive members"),
    Flag::switch(Show(&[FileHeader]), &["f", "file-headers"], "Show the file header"),
    Flag::switch(Show(&[PrivateHeaders]), &["p", "private-headers"], "Show segments and the dynamic table"),
    Flag::switch(Show(&[Sections]), &["h", "section-headers", "headers"], "Show the sections"),
    Flag::switch(Show(&[Symbols]), &["t", "syms"], "Show the symbols"),
    Flag::switch(Show(&[DynamicSymbols]), &["T", "dynamic-syms"], "Show the dynamic symbols"),
    Flag::switch(Show(&[Relocations]), &["r", "reloc"], "Show relocations; with -d, beside their instructions"),
    Flag::switch(Show(&[DynamicRelocations]), &["R", "dynamic-reloc"], "Show the dynamic relocations"),
    Flag::switch(Show(&[ArchiveHeaders, FileHeader, PrivateHeaders, Sections, Symbols, Relocations]),
        &["x", "all-headers"], "The same as -a -f -p -h -t -r"),
    Flag::switch(Show(&[Contents]), &["s", "full-contents"], "Show the bytes of each section"),
    Flag::switch(Show(&[Offloading]), &["offloading"], "Write out the entries of bundles, and list offload binaries"),
    Flag::switch(Show(&[Code]), &["d", "disassemble"], "Disassemble the code sections"),
    Flag::switch(Disassemble(|s| &mut s.all_sections), &["D", "disassemble-all"], "Disassemble every section"),
    Flag::switch(Disassemble(|s| &mut s.line_numbers), &["l", "line-numbers"], "Disassemble, with files and lines"),
    Flag::switch(Disassemble(|s| &mut s.source), &["S", "source"], "Disassemble, with the source between"),
    Flag::value(Set(|s, names| { s.views.push(Code); extend(&mut s.symbols, &names) }),
        &["disassemble-symbols"], "names", "Disassemble only these symbols"),
    Flag::value(Set(|s, name| { s.sections.push(name); Ok(()) }), &["j", "section"], "name", "Only this section"),
    Flag::value(Set(|s, text| set(&mut s.start_address, number(&text)?)), &["start-address"], "address", "Start here"),
    Flag::value(Set(|s, text| set(&mut s.stop_address, number(&text)?)), &["stop-address"], "address", "Stop here"),
    Flag::value(Set(|s, text| set(&mut s.adjust_vma, number(&text)?)), &["adjust-vma"], "offset", "Add to addresses"),
    Flag::value(Set(|s, name| set(&mut s.cpu, name)), &["mcpu"], "name", "The processor, if not the file's"),
    Flag::value(Set(|s, list| extend(&mut s.features, &list)), &["mattr"], "+a,-b", "Features, such as +wavefrontsize64"),
    Flag::value(Set(|s, name| set(&mut s.arch_name, name)), &["arch-name"], "name",
        "amdgcn; with --offloading, the one target to write"),
    Flag::value(Set(|s, triple| set(&mut s.triple, triple)), &["triple"], "triple", "An amdgcn triple"),
    Flag::value(Set(llvm_option), &["mllvm"], "option", "Only --amdhsa-code-object-version=N"),
    Flag::path(Prefix, &["prefix"], "path", "Put this before absolute source paths"),
    Flag::value(Set(|s, text| set(&mut s.prefix_strip, number(&text)? as usize)), &["prefix-strip"], "count",
        "With --prefix, drop this many folders first"),
    Flag::switch(Turn(|s| &mut s.zeroes), &["z", "disassemble-zeroes"], "Do not skip runs of zeros"),
    Flag::switch(Turn(|s| &mut s.demangle), &["C", "demangle"], "Demangle names"),
    Flag::switch(Turn(|s| &mut s.symbolize_operands), &["symbolize-operands"], "Give branch targets labels"),
    Flag::switch(Turn(|s| &mut s.all_symbols), &["show-all-symbols"], "Show every symbol at an address"),
    Flag::switch(Turn(|s| &mut s.no_addresses), &["no-leading-addr", "no-addresses"], "No address before labels"),
    Flag::switch(Turn(|s| &mut s.show_lma), &["show-lma"], "Show load addresses with -h"),
    Flag::switch(Nothing, &["no-show-raw-insn", "print-imm-hex", "no-print-imm-hex"], "No effect on AMD GPU code"),
    Flag::switch(Nothing, &["w", "wide", "no-debuginfod"], "No effect"),
    Flag::value(Nothing, &["disassembler-color"], "mode", "No effect on AMD GPU code"),
    Flag::switch(Version, &["v"], "The same as --version"),
    ]}
};

fn set<T>(setting: &mut T, value: impl Into<T>) -> Result<(), String> {
    *setting = value.into();
    Ok(())
}

fn extend(setting: &mut Vec<String>, list: &str) -> Result<(), String> {
    setting.extend(list.split(',').filter(|item| !item.is_empty()).map(str::to_owned));
    Ok(())
}

fn number(text: &str) -> Result<u64, String> {
    let radixes = [("0x", 16), ("0X", 16), ("0b", 2), ("0o", 8), ("0", 8)];
    let prefixed = radixes.iter().find_map(|&(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.filter(|_| text != "0").unwrap_or((text, 10));
    u64::from_str_radix(digits, radix).map_err(|_| format!("expected a non-negative integer, but got '{text}'"))
}

fn llvm_option(settings: &mut Settings, option: String) -> Result<(), String> {
    match option.trim_start_matches('-').strip_prefix("amdhsa-code-object-version=") {
        Some(version) => set(&mut settings.code_object_version, number(version)? as u32),
        None => Err(format!("unknown argument '-mllvm {option}'")),
    }
}

impl Settings {
    pub fn parse(words: &[OsString], console: &mut Console) -> Result<Self, Failure> {
        let mut settings = Self::default();
        for argument in OPTIONS.parse(words, console)? {
            match argument {
                Argument::Input(path) => settings.inputs.push(path.into()),
                Argument::Flag(Effect::Show(views), _) => settings.views.extend(views),
                Argument::Flag(Effect::Set(set), value) => set(&mut settings, value).map_err(Failure::Message)?,
                Argument::Flag(Effect::Turn(setting), _) => *setting(&mut settings) = true,
                Argument::Flag(Effect::Disassemble(setting), _) => {
                    *setting(&mut settings) = true;
                    settings.views.push(View::Code);
                }
                Argument::Path(_, prefix) => settings.prefix = Some(prefix),
                Argument::Flag(Effect::Nothing | Effect::Prefix, _) => {}
                Argument::Flag(Effect::Version, _) => drop(OPTIONS.parse(&["--version".into()], console)?),
            }
        }
        if settings.views.is_empty() {
            return Err(Failure::Message(
                "nothing to show: give -d, -h, --offloading or another view in --help".into(),
            ));
        }
        if settings.addresses().is_empty() {
            return Err(Failure::Message("start address should be less than stop address".into()));
        }
        if settings.inputs.is_empty() {
            settings.inputs.push("a.out".into());
        }
        Ok(settings)
    }

    pub fn shows(&self, view: View) -> bool {
        self.views.contains(&view)
    }

    /// Whether `--offloading` is all that was asked for, which needs no ELF file.
    pub fn only_offloading(&self) -> bool {
        self.views.iter().all(|&view| view == View::Offloading)
    }

    pub fn addresses(&self) -> Range<u64> {
        self.start_address.unwrap_or(0)..self.stop_address.unwrap_or(u64::MAX)
    }

    /// What to say if no section is in [`Settings::addresses`].
    pub fn no_section_in_range(&self) -> Option<String> {
        Some(match (self.start_address, self.stop_address) {
            (Some(start), Some(stop)) => {
                format!(
                    "no section overlaps the range [{start:#x},{stop:#x}) specified by --start-address/--stop-address"
                )
            }
            (Some(start), None) => {
                format!("no section has address greater than or equal to {start:#x} specified by --start-address")
            }
            (None, Some(stop)) => format!("no section has address less than {stop:#x} specified by --stop-address"),
            (None, None) => return None,
        })
    }

    pub fn wants_section(&self, name: &[u8]) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|wanted| wanted.as_bytes() == name)
    }
}
