//! Merges what the inputs' headers say about the GPU and the ABI.

use hsaco_abi::amdgpu::*;
use hsaco_elf::Header;

use super::program::{File, Program};
use super::{Options, Report};

#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
}

/// The `EI_ABIVERSION` of code object v4, from which a feature can be left open.
const OPEN_FEATURES: u8 = 2;
const NEWEST_ABI_VERSION: u8 = 4;

pub fn merge(program: &Program, options: &Options, report: &mut Report) -> Target {
    let files = &program.files;
    let mut systems = files.iter().map(|file| file.header.os_abi()).chain(program.libraries.iter().map(|it| it.os_abi));
    let os_abi = options.os_abi.or(systems.find(|&os_abi| os_abi != 0)).unwrap_or(0);
    let Some(first) = files.first() else { return Target { os_abi, ..Target::default() } };
    let (abi_version, mut flags) = (first.header.abi_version(), first.header.flags);
    if abi_version > NEWEST_ABI_VERSION {
        report.error(format_args!("{}: its ABI version, {abi_version}, is unknown", first.name));
    }
    let mut clash = |what: &str, left: &File, right: &File, describe: &dyn Fn(&Header) -> String| {
        let [left, right] = [left, right].map(|file| format!("{} has {}", file.name, describe(&file.header)));
        report.error(format_args!("incompatible {what}: {left}, but {right}"));
    };
    // Each with the file that has decided it so far.
    let mut features = [("xnack", EF_AMDGPU_FEATURE_XNACK_V4, first), ("sramecc", EF_AMDGPU_FEATURE_SRAMECC_V4, first)];
    for file in &files[1..] {
        let differs = |mask: u32| (file.header.flags ^ first.header.flags) & mask != 0;
        if file.header.abi_version() != abi_version {
            clash("ABI version", first, file, &describe_abi);
        } else if differs(EF_AMDGPU_MACH) {
            clash("processor", first, file, &describe_processor);
        } else if abi_version < OPEN_FEATURES {
            if differs(u32::MAX) {
                clash("e_flags", first, file, &|header| format!("{:#x}", header.flags));
            }
        } else if differs(EF_AMDGPU_GENERIC_VERSION) {
            clash("generic version", first, file, &|header| header.generic_version().to_string());
        } else {
            for (name, mask, decider) in &mut features {
                match (Feature::from_flags(flags, *mask), Feature::from_flags(file.header.flags, *mask)) {
                    (Feature::Any, new) => (flags, *decider) = (flags & !*mask | new.to_flags(*mask), file),
                    (Feature::On | Feature::Off, Feature::Any) => {}
                    (old, new) if old == new => {}
                    _ => clash(name, decider, file, &|header| describe_feature(name, header.flags, *mask)),
                }
            }
        }
    }
    options.target.unwrap_or(Target { os_abi, abi_version, flags })
}

fn describe_abi(header: &Header) -> String {
    match header.code_object_version() {
        Some(version) => format!("code object version {version}"),
        None => format!("version {} of OS ABI {}", header.abi_version(), header.os_abi()),
    }
}

fn describe_processor(header: &Header) -> String {
    header.processor().map_or_else(|| format!("machine {:#x}", header.flags & EF_AMDGPU_MACH), |it| it.name.into())
}

fn describe_feature(name: &str, flags: u32, mask: u32) -> String {
    match Feature::from_flags(flags, mask) {
        Feature::Unsupported => format!("no {name}"),
        Feature::Any => format!("any {name}"),
        Feature::Off => format!("{name}-"),
        Feature::On => format!("{name}+"),
    }
}
