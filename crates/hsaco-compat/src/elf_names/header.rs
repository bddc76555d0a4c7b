//! Names for what the file header holds: machine, OS ABI and AMDGPU's flags.

use hsaco_abi::amdgpu::*;
use hsaco_elf::{Elf, Header};
use hsaco_isa::Processor;
use object::elf::*;

use super::R600_PROCESSORS;

pub struct Machine {
    pub number: u16,
    pub name: &'static str,
    /// As `readelf` shows it.
    pub description: &'static str,
}

const fn machine(number: u16, name: &'static str, description: &'static str) -> Machine {
    Machine { number, name, description }
}

/// The GPUs, and the hosts that carry their code.
pub static MACHINES: &[Machine] = &[
    machine(EM_NONE, "EM_NONE", "None"),
    machine(EM_386, "EM_386", "Intel 80386"),
    machine(EM_PPC64, "EM_PPC64", "PowerPC64"),
    machine(EM_S390, "EM_S390", "IBM S/390"),
    machine(EM_ARM, "EM_ARM", "ARM"),
    machine(EM_X86_64, "EM_X86_64", "Advanced Micro Devices X86-64"),
    machine(EM_AARCH64, "EM_AARCH64", "AArch64"),
    machine(EM_CUDA, "EM_CUDA", "NVIDIA CUDA architecture"),
    machine(EM_AMDGPU, "EM_AMDGPU", "EM_AMDGPU"),
    machine(EM_RISCV, "EM_RISCV", "RISC-V"),
    machine(EM_LOONGARCH, "EM_LOONGARCH", "LoongArch"),
];

/// Each OS ABI as YAML, `readobj` and `readelf` name it.
pub static OS_ABIS: &[(u8, [&str; 3])] = &[
    (0, ["ELFOSABI_NONE", "SystemV", "UNIX - System V"]),
    (1, ["ELFOSABI_HPUX", "HPUX", "UNIX - HP-UX"]),
    (2, ["ELFOSABI_NETBSD", "NetBSD", "UNIX - NetBSD"]),
    (3, ["ELFOSABI_GNU", "GNU/Linux", "UNIX - GNU"]),
    (3, ["ELFOSABI_LINUX", "GNU/Linux", "UNIX - GNU"]),
    (4, ["ELFOSABI_HURD", "GNU/Hurd", "GNU/Hurd"]),
    (6, ["ELFOSABI_SOLARIS", "Solaris", "UNIX - Solaris"]),
    (7, ["ELFOSABI_AIX", "AIX", "UNIX - AIX"]),
    (8, ["ELFOSABI_IRIX", "IRIX", "UNIX - IRIX"]),
    (9, ["ELFOSABI_FREEBSD", "FreeBSD", "UNIX - FreeBSD"]),
    (12, ["ELFOSABI_OPENBSD", "OpenBSD", "UNIX - OpenBSD"]),
    (ELFOSABI_AMDGPU_HSA, ["ELFOSABI_AMDGPU_HSA", "AMDGPU_HSA", "AMDGPU - HSA"]),
    (ELFOSABI_AMDGPU_PAL, ["ELFOSABI_AMDGPU_PAL", "AMDGPU_PAL", "AMDGPU - PAL"]),
    (ELFOSABI_AMDGPU_MESA3D, ["ELFOSABI_AMDGPU_MESA3D", "AMDGPU_MESA3D", "AMDGPU - MESA3D"]),
];

/// The names of a file's OS ABI. Those from 64 up belong to one machine.
pub fn os_abi(header: &Header) -> Option<[&'static str; 3]> {
    let applies = header.os_abi() < ELFOSABI_AMDGPU_HSA || header.machine == EM_AMDGPU;
    OS_ABIS.iter().find(|row| applies && row.0 == header.os_abi()).map(|row| row.1)
}

/// The file's format, such as `elf64-amdgpu`.
pub fn format(elf: &Elf) -> String {
    let (is_64, is_big) = (elf.encoding.is_64, elf.encoding.is_big_endian);
    let order = if is_big { "big" } else { "little" };
    let (order, machine) = match (elf.header.machine, is_64) {
        (EM_AMDGPU, _) => ("", "amdgpu"),
        (EM_386, _) => ("", "i386"),
        (EM_X86_64, _) => ("", "x86-64"),
        (EM_LOONGARCH, _) => ("", "loongarch"),
        (EM_S390, true) => ("", "s390"),
        (EM_PPC64, true) => ("", if is_big { "powerpc" } else { "powerpcle" }),
        (EM_ARM, false) => (order, "arm"),
        (EM_AARCH64, true) => (order, "aarch64"),
        (EM_RISCV, _) => (order, "riscv"),
        _ => ("", "unknown"),
    };
    format!("elf{}-{order}{machine}", if is_64 { 64 } else { 32 })
}

/// The first part of the file's triple, such as `amdgcn`.
pub fn architecture(elf: &Elf) -> &'static str {
    let by_class = |names: [&'static str; 2]| names[usize::from(elf.encoding.is_64)];
    let by_order = |names: [&'static str; 2]| names[usize::from(elf.encoding.is_big_endian)];
    match elf.header.machine {
        EM_AMDGPU if elf.encoding.is_big_endian => "unknown",
        EM_AMDGPU => match elf.header.flags & EF_AMDGPU_MACH {
            0x01..=0x10 => "r600",
            0x20..=0x5f => "amdgcn",
            _ => "unknown",
        },
        EM_386 => "i386",
        EM_X86_64 => "x86_64",
        EM_S390 => "s390x",
        EM_ARM => "arm",
        EM_PPC64 => by_order(["powerpc64le", "powerpc64"]),
        EM_AARCH64 => by_order(["aarch64", "aarch64_be"]),
        EM_CUDA => by_class(["nvptx", "nvptx64"]),
        EM_RISCV => by_order([by_class(["riscv32", "riscv64"]), by_class(["riscv32be", "riscv64be"])]),
        EM_LOONGARCH => by_class(["loongarch32", "loongarch64"]),
        _ => "unknown",
    }
}

/// One value of one field in `e_flags`.
pub struct HeaderFlag {
    pub mask: u32,
    pub value: u32,
    pub name: String,
    /// As `readelf` shows it.
    pub word: String,
}

impl HeaderFlag {
    pub fn is_in(&self, header: &Header) -> bool {
        header.flags & self.mask == self.value
    }
}

/// The values that are set in `e_flags`, as `readobj` lists them; `None` for a machine or an ABI that it does not know.
pub fn shown_header_flags(header: &Header) -> Option<Vec<HeaderFlag>> {
    const NEWEST_ABI_VERSION: u8 = 4;
    let mut flags = header_flags(header);
    flags.retain(|flag| flag.value != 0 && flag.is_in(header));
    flags.sort_by_key(|flag| flag.mask);
    (header.machine == EM_AMDGPU && header.abi_version() <= NEWEST_ABI_VERSION).then_some(flags)
}

/// Every value that the fields of `e_flags` can take in this header's ABI version, in YAML's order.
pub fn header_flags(header: &Header) -> Vec<HeaderFlag> {
    let mut flags = Vec::new();
    if header.machine != EM_AMDGPU {
        return flags;
    }
    let mut add = |mask, value, name: String, word: String| {
        flags.push(HeaderFlag { mask, value, name: format!("EF_AMDGPU_{}", name.to_uppercase()), word });
    };
    add(EF_AMDGPU_MACH, 0, "MACH_NONE".into(), "none".into());
    for (number, name) in R600_PROCESSORS.rows() {
        add(EF_AMDGPU_MACH, number as u32, format!("MACH_R600_{name}"), name.to_lowercase());
    }
    for Processor { name, machine, .. } in Processor::all() {
        add(EF_AMDGPU_MACH, (*machine).into(), format!("MACH_AMDGCN_{}", name.replace('-', "_")), (*name).into());
    }
    // LLVM reads the ABI version as HSA's, whatever the OS ABI is.
    let code_object_version = u32::from(header.abi_version()) + 2;
    if code_object_version == 6 {
        for version in 1..=255 {
            let value = version << EF_AMDGPU_GENERIC_VERSION.trailing_zeros();
            add(EF_AMDGPU_GENERIC_VERSION, value, format!("GENERIC_VERSION_V{version}"), format!("generic_v{version}"));
        }
    }
    for (feature, v3_bit, v4_mask) in [
        ("xnack", EF_AMDGPU_FEATURE_XNACK_V3, EF_AMDGPU_FEATURE_XNACK_V4),
        ("sramecc", EF_AMDGPU_FEATURE_SRAMECC_V3, EF_AMDGPU_FEATURE_SRAMECC_V4),
    ] {
        if !(4..=6).contains(&code_object_version) {
            add(v3_bit, v3_bit, format!("FEATURE_{feature}_V3"), feature.into());
            continue;
        }
        for (setting, name, sign) in [
            (Feature::Unsupported, "UNSUPPORTED", ""),
            (Feature::Any, "ANY", ""),
            (Feature::Off, "OFF", "-"),
            (Feature::On, "ON", "+"),
        ] {
            add(v4_mask, setting.to_flags(v4_mask), format!("FEATURE_{feature}_{name}_V4"), format!("{feature}{sign}"));
        }
    }
    flags
}
