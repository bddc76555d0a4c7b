//! The processors, and what their names and ELF headers say about them.

use hsaco_table::Set::{self, *};

/// A processor's three-part number: gfx90a is 9.0.10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
    pub stepping: u8,
}

/// One GPU, or one generic target that stands for several.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Processor {
    pub name: &'static str,
    /// Code names that LLVM still accepts.
    pub aliases: &'static [&'static str],
    /// The low byte of `e_flags`.
    pub machine: u8,
    pub(crate) set: Set,
    pub version: Version,
    /// Whether the `xnack` target feature applies.
    pub has_xnack: bool,
    /// Whether the `sramecc` target feature applies.
    pub has_sramecc: bool,
}

const PLAIN: u8 = 0;
const XNACK: u8 = 1;
const SRAMECC: u8 = 2;

const fn gpu(
    name: &'static str,
    machine: u8,
    set: Set,
    [major, minor, stepping]: [u8; 3],
    features: u8,
    aliases: &'static [&'static str],
) -> Processor {
    Processor {
        name,
        aliases,
        machine,
        set,
        version: Version { major, minor, stepping },
        has_xnack: features & XNACK != 0,
        has_sramecc: features & SRAMECC != 0,
    }
}

#[rustfmt::skip]
static PROCESSORS: &[Processor] = &[
    gpu("gfx600",          0x20, Gfx600,       [6, 0, 0],  PLAIN,           &["tahiti"]),
    gpu("gfx601",          0x21, Gfx600,       [6, 0, 1],  PLAIN,           &["pitcairn", "verde"]),
    gpu("gfx602",          0x3a, Gfx600,       [6, 0, 2],  PLAIN,           &["hainan", "oland"]),
    gpu("gfx700",          0x22, Gfx700,       [7, 0, 0],  PLAIN,           &["kaveri"]),
    gpu("gfx701",          0x23, Gfx700,       [7, 0, 1],  PLAIN,           &["hawaii"]),
    gpu("gfx702",          0x24, Gfx700,       [7, 0, 2],  PLAIN,           &[]),
    gpu("gfx703",          0x25, Gfx700,       [7, 0, 3],  PLAIN,           &["kabini", "mullins"]),
    gpu("gfx704",          0x26, Gfx700,       [7, 0, 4],  PLAIN,           &["bonaire"]),
    gpu("gfx705",          0x3b, Gfx700,       [7, 0, 5],  PLAIN,           &[]),
    gpu("gfx801",          0x28, Gfx801,       [8, 0, 1],  XNACK,           &["carrizo"]),
    gpu("gfx802",          0x29, Gfx801,       [8, 0, 2],  PLAIN,           &["iceland", "tonga"]),
    gpu("gfx803",          0x2a, Gfx801,       [8, 0, 3],  PLAIN,           &["fiji", "polaris10", "polaris11"]),
    gpu("gfx805",          0x3c, Gfx801,       [8, 0, 5],  PLAIN,           &["tongapro"]),
    gpu("gfx810",          0x2b, Gfx810,       [8, 1, 0],  XNACK,           &["stoney"]),
    gpu("gfx900",          0x2c, Gfx900,       [9, 0, 0],  XNACK,           &[]),
    gpu("gfx902",          0x2d, Gfx900,       [9, 0, 2],  XNACK,           &[]),
    gpu("gfx904",          0x2e, Gfx904,       [9, 0, 4],  XNACK,           &[]),
    gpu("gfx906",          0x2f, Gfx906,       [9, 0, 6],  XNACK | SRAMECC, &[]),
    gpu("gfx908",          0x30, Gfx908,       [9, 0, 8],  XNACK | SRAMECC, &[]),
    gpu("gfx909",          0x31, Gfx900,       [9, 0, 9],  XNACK,           &[]),
    gpu("gfx90a",          0x3f, Gfx90a,       [9, 0, 10], XNACK | SRAMECC, &[]),
    gpu("gfx90c",          0x32, Gfx900,       [9, 0, 12], XNACK,           &[]),
    gpu("gfx942",          0x4c, Gfx942,       [9, 4, 2],  XNACK | SRAMECC, &[]),
    gpu("gfx950",          0x4f, Gfx950,       [9, 5, 0],  XNACK | SRAMECC, &[]),
    gpu("gfx1010",         0x33, Gfx1010,      [10, 1, 0], XNACK,           &[]),
    gpu("gfx1011",         0x34, Gfx1011,      [10, 1, 1], XNACK,           &[]),
    gpu("gfx1012",         0x35, Gfx1011,      [10, 1, 2], XNACK,           &[]),
    gpu("gfx1013",         0x42, Gfx1013,      [10, 1, 3], XNACK,           &[]),
    gpu("gfx1030",         0x36, Gfx1030,      [10, 3, 0], PLAIN,           &[]),
    gpu("gfx1031",         0x37, Gfx1030,      [10, 3, 1], PLAIN,           &[]),
    gpu("gfx1032",         0x38, Gfx1030,      [10, 3, 2], PLAIN,           &[]),
    gpu("gfx1033",         0x39, Gfx1030,      [10, 3, 3], PLAIN,           &[]),
    gpu("gfx1034",         0x3e, Gfx1030,      [10, 3, 4], PLAIN,           &[]),
    gpu("gfx1035",         0x3d, Gfx1030,      [10, 3, 5], PLAIN,           &[]),
    gpu("gfx1036",         0x45, Gfx1030,      [10, 3, 6], PLAIN,           &[]),
    gpu("gfx1100",         0x41, Gfx1100,      [11, 0, 0], PLAIN,           &[]),
    gpu("gfx1101",         0x46, Gfx1100,      [11, 0, 1], PLAIN,           &[]),
    gpu("gfx1102",         0x47, Gfx1100,      [11, 0, 2], PLAIN,           &[]),
    gpu("gfx1103",         0x44, Gfx1100,      [11, 0, 3], PLAIN,           &[]),
    gpu("gfx1150",         0x43, Gfx1150,      [11, 5, 0], PLAIN,           &[]),
    gpu("gfx1151",         0x4a, Gfx1150,      [11, 5, 1], PLAIN,           &[]),
    gpu("gfx1152",         0x55, Gfx1150,      [11, 5, 2], PLAIN,           &[]),
    gpu("gfx1153",         0x58, Gfx1150,      [11, 5, 3], PLAIN,           &[]),
    gpu("gfx1200",         0x48, Gfx1200,      [12, 0, 0], PLAIN,           &[]),
    gpu("gfx1201",         0x4e, Gfx1200,      [12, 0, 1], PLAIN,           &[]),
    gpu("gfx1250",         0x49, Gfx1250,      [12, 5, 0], XNACK | SRAMECC, &[]),
    gpu("gfx1251",         0x5a, Gfx1251,      [12, 5, 1], XNACK | SRAMECC, &[]),
    gpu("gfx9-generic",    0x51, Gfx9Generic,  [9, 0, 0],  XNACK,           &[]),
    gpu("gfx9-4-generic",  0x5f, Gfx94Generic, [9, 4, 0],  XNACK | SRAMECC, &[]),
    gpu("gfx10-1-generic", 0x52, Gfx1010,      [10, 1, 0], XNACK,           &[]),
    gpu("gfx10-3-generic", 0x53, Gfx1030,      [10, 3, 0], PLAIN,           &[]),
    gpu("gfx11-generic",   0x54, Gfx1100,      [11, 0, 3], PLAIN,           &[]),
    gpu("gfx12-generic",   0x59, Gfx1200,      [12, 0, 0], PLAIN,           &[]),
];

/// What LLVM assembles for when no processor is named, with and without the HSA ABI.
static UNNAMED: [Processor; 2] =
    [gpu("generic", 0, Unnamed, [6, 0, 0], PLAIN, &[]), gpu("generic-hsa", 0, Unnamed, [7, 0, 0], PLAIN, &[])];

impl Processor {
    /// Every processor that has an ELF machine number.
    pub fn all() -> &'static [Processor] {
        PROCESSORS
    }

    /// The processor with this exact name or code name, `generic` and `generic-hsa` included.
    pub fn named(name: &str) -> Option<&'static Processor> {
        let mut known = PROCESSORS.iter().chain(&UNNAMED);
        known.find(|processor| processor.name == name || processor.aliases.contains(&name))
    }

    /// The processor that the low byte of `e_flags` names.
    pub fn with_machine(machine: u8) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|processor| processor.machine == machine)
    }

    /// The stand-in for a processor that nobody named.
    pub fn unnamed(hsa: bool) -> &'static Processor {
        &UNNAMED[usize::from(hsa)]
    }

    /// Its instruction set in the table.
    pub fn set(&self) -> Set {
        self.set
    }

    /// Whether this is a target such as `gfx11-generic`, which needs code object v6.
    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// Whether it has accumulation registers (`a0` to `a255`).
    pub fn has_agprs(&self) -> bool {
        self.set.has_agprs()
    }

    /// Whether VGPRs and AGPRs share one register file, as from gfx90a on in CDNA.
    pub fn has_unified_registers(&self) -> bool {
        self.set.within(Gfx90a, Gfx950)
    }
}
