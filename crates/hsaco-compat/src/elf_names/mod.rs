//! What LLVM's tools call ELF's numbers. `readobj`, `yaml2obj` and `obj2yaml` share these tables.

mod header;
mod tables;

pub use header::{
    HeaderFlag, MACHINES, Machine, OS_ABIS, architecture, format, header_flags, os_abi, shown_header_flags,
};
use hsaco_abi::amdgpu;
use object::elf::*;
pub use tables::*;

pub const SHF_X86_64_LARGE: u32 = 0x1000_0000;

/// Of an entry of the dynamic table.
pub fn dynamic_tag_name(tag: u64) -> String {
    DYNAMIC_TAGS.short(tag).map_or_else(|| format!("<unknown:>{tag:#x}"), str::to_owned)
}

/// The names of one kind of number. A number with several rows is shown by the first.
#[derive(Clone, Copy)]
pub struct Names {
    prefix: &'static str,
    rows: &'static [(u32, &'static str)],
    /// Rows that only some machines have.
    extra: &'static [(u32, &'static str)],
}

impl Names {
    pub const NONE: Self = Self::new("", &[]);

    pub const fn new(prefix: &'static str, rows: &'static [(u32, &'static str)]) -> Self {
        Self { prefix, rows, extra: &[] }
    }

    fn rows(&self) -> impl Iterator<Item = (u64, &'static str)> + use<> {
        self.rows.iter().chain(self.extra).map(|&(value, name)| (value.into(), name))
    }

    /// The name without its prefix.
    pub fn short(&self, value: impl Into<u64>) -> Option<&'static str> {
        let value = value.into();
        self.rows().find(|row| row.0 == value).map(|row| row.1)
    }

    pub fn name(&self, value: impl Into<u64>) -> Option<String> {
        self.short(value).map(|name| [self.prefix, name].concat())
    }

    pub fn value(&self, name: &str) -> Option<u64> {
        let name = name.strip_prefix(self.prefix)?;
        self.rows().find(|row| row.1 == name).map(|row| row.0)
    }

    /// The bits of `value` that have names, without their prefix.
    pub fn short_bits(&self, value: u64) -> impl Iterator<Item = (u64, &'static str)> + use<> {
        self.rows().filter(move |row| value & row.0 != 0)
    }

    /// The bits of `value` that have names.
    pub fn bits(&self, value: u64) -> impl Iterator<Item = (u64, String)> + use<> {
        let prefix = self.prefix;
        self.short_bits(value).map(move |(bit, name)| (bit, [prefix, name].concat()))
    }
}

pub fn section_types(machine: u16) -> Names {
    let extra: &[_] = if machine == EM_X86_64 { &[(SHT_X86_64_UNWIND, "X86_64_UNWIND")] } else { &[] };
    Names { extra, ..SECTION_TYPES }
}

pub fn section_flags(machine: u16) -> Names {
    let extra: &[_] = if machine == EM_X86_64 { &[(SHF_X86_64_LARGE, "X86_64_LARGE")] } else { &[] };
    Names { extra, ..SECTION_FLAGS }
}

pub fn relocation_types(machine: u16) -> Names {
    match machine {
        EM_AMDGPU => Names::new("", amdgpu::RELOCATION_TYPES),
        EM_X86_64 => X86_64_RELOCATIONS,
        EM_AARCH64 => AARCH64_RELOCATIONS,
        _ => Names::NONE,
    }
}

pub fn relocation_name(machine: u16, kind: u32) -> String {
    relocation_types(machine).name(kind).unwrap_or_else(|| "Unknown".to_owned())
}

/// A symbol's binding as `readobj` and `readelf` name it.
pub fn binding(binding: u8) -> Option<[&'static str; 2]> {
    Some(match binding {
        STB_LOCAL => ["Local", "LOCAL"],
        STB_GLOBAL => ["Global", "GLOBAL"],
        STB_WEAK => ["Weak", "WEAK"],
        STB_GNU_UNIQUE => ["Unique", "UNIQUE"],
        _ => return None,
    })
}

/// A symbol's type as `readobj` and `readelf` name it.
pub fn symbol_type(kind: u8, machine: u16) -> Option<[&'static str; 2]> {
    Some(match kind {
        STT_NOTYPE => ["None", "NOTYPE"],
        STT_OBJECT => ["Object", "OBJECT"],
        STT_FUNC => ["Function", "FUNC"],
        STT_SECTION => ["Section", "SECTION"],
        STT_FILE => ["File", "FILE"],
        STT_COMMON => ["Common", "COMMON"],
        STT_TLS => ["TLS", "TLS"],
        7 => ["Unknown", "<unknown>: 7"],
        8 => ["Unknown", "<unknown>: 8"],
        9 => ["Unknown", "<unknown>: 9"],
        amdgpu::STT_AMDGPU_HSA_KERNEL if machine == EM_AMDGPU => ["AMDGPU_HSA_KERNEL"; 2],
        STT_GNU_IFUNC => ["GNU_IFunc", "IFUNC"],
        11 if machine != EM_AMDGPU => ["OS Specific", "<OS specific>: 11"],
        12 => ["OS Specific", "<OS specific>: 12"],
        13 => ["Proc Specific", "<processor specific>: 13"],
        14 => ["Proc Specific", "<processor specific>: 14"],
        15 => ["Proc Specific", "<processor specific>: 15"],
        _ => return None,
    })
}
