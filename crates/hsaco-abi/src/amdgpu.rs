//! The numbers that AMDGPU adds to ELF.

use hsaco_elf::Header;
use hsaco_isa::Processor;

pub const ELFOSABI_AMDGPU_HSA: u8 = 64;
pub const ELFOSABI_AMDGPU_PAL: u8 = 65;
pub const ELFOSABI_AMDGPU_MESA3D: u8 = 66;

/// The symbol type of a kernel in code object v2 and earlier.
pub const STT_AMDGPU_HSA_KERNEL: u8 = 10;
/// The section index of a symbol in LDS, which is like a common one.
pub const SHN_AMDGPU_LDS: u16 = 0xff00;

/// The owner of the notes of code object v2.
pub const NOTE_OWNER_AMD: &[u8] = b"AMD";
pub const NT_AMD_HSA_CODE_OBJECT_VERSION: u32 = 1;
pub const NT_AMD_HSA_HSAIL: u32 = 2;
pub const NT_AMD_HSA_ISA_VERSION: u32 = 3;
pub const NT_AMD_HSA_METADATA: u32 = 10;
pub const NT_AMD_HSA_ISA_NAME: u32 = 11;
pub const NT_AMD_PAL_METADATA: u32 = 12;

/// The owner of the metadata note from code object v3 on.
pub const NOTE_OWNER_AMDGPU: &[u8] = b"AMDGPU";
pub const NT_AMDGPU_METADATA: u32 = 32;

pub const EF_AMDGPU_MACH: u32 = 0xff;
pub const EF_AMDGPU_FEATURE_XNACK_V2: u32 = 0x1;
pub const EF_AMDGPU_FEATURE_TRAP_HANDLER_V2: u32 = 0x2;
pub const EF_AMDGPU_FEATURE_XNACK_V3: u32 = 0x100;
pub const EF_AMDGPU_FEATURE_SRAMECC_V3: u32 = 0x200;
pub const EF_AMDGPU_FEATURE_XNACK_V4: u32 = 0x300;
pub const EF_AMDGPU_FEATURE_SRAMECC_V4: u32 = 0xc00;
pub const EF_AMDGPU_GENERIC_VERSION: u32 = 0xff00_0000;

/// What a code object says about `xnack` or `sramecc`. The numbers are those in `e_flags` from v4 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    Unsupported = 0,
    Any = 1,
    Off = 2,
    On = 3,
}

impl Feature {
    /// Reads the field of `flags` that `mask` selects, as from v4 on.
    pub fn from_flags(flags: u32, mask: u32) -> Self {
        [Self::Unsupported, Self::Any, Self::Off, Self::On][((flags & mask) >> mask.trailing_zeros()) as usize & 3]
    }

    /// Whether it is on, if it is stated.
    pub fn setting(self) -> Option<bool> {
        matches!(self, Self::On | Self::Off).then_some(self == Self::On)
    }

    /// This setting in the field that `mask` selects, as from v4 on.
    pub fn to_flags(self, mask: u32) -> u32 {
        (self as u32) << mask.trailing_zeros()
    }
}

/// What the header of an AMDGPU file says.
pub trait AmdHeader {
    /// `None` in code objects v1 and v2, where a note names it, and for a GPU that we do not know.
    fn processor(&self) -> Option<&'static Processor>;
    /// The code object version of an HSA file. Version 1 reads as 2.
    fn code_object_version(&self) -> Option<u32>;
    fn xnack(&self) -> Feature;
    fn sramecc(&self) -> Feature;
    /// The version of a generic processor; 0 for any other.
    fn generic_version(&self) -> u8;
}

impl AmdHeader for Header {
    fn processor(&self) -> Option<&'static Processor> {
        Processor::with_machine(self.flags as u8)
    }

    fn code_object_version(&self) -> Option<u32> {
        (self.os_abi() == ELFOSABI_AMDGPU_HSA).then(|| u32::from(self.abi_version()) + 2)
    }

    fn xnack(&self) -> Feature {
        let applies = self.processor().is_some_and(|processor| processor.has_xnack);
        feature(self, EF_AMDGPU_FEATURE_XNACK_V3, EF_AMDGPU_FEATURE_XNACK_V4, applies)
    }

    fn sramecc(&self) -> Feature {
        let applies = self.processor().is_some_and(|processor| processor.has_sramecc);
        feature(self, EF_AMDGPU_FEATURE_SRAMECC_V3, EF_AMDGPU_FEATURE_SRAMECC_V4, applies)
    }

    fn generic_version(&self) -> u8 {
        (self.flags >> EF_AMDGPU_GENERIC_VERSION.trailing_zeros()) as u8
    }
}

fn feature(header: &Header, v3_bit: u32, v4_mask: u32, applies: bool) -> Feature {
    match header.code_object_version() {
        Some(4..) => Feature::from_flags(header.flags, v4_mask),
        _ if header.flags & v3_bit != 0 => Feature::On,
        _ if applies => Feature::Off,
        _ => Feature::Unsupported,
    }
}

macro_rules! relocation_types {
    ($($name:ident = $number:literal,)*) => {
        $(pub const $name: u32 = $number;)*

        /// Every relocation type, with its name.
        pub static RELOCATION_TYPES: &[(u32, &str)] = &[$(($number, stringify!($name))),*];
    };
}

relocation_types! {
    R_AMDGPU_NONE = 0,
    R_AMDGPU_ABS32_LO = 1,
    R_AMDGPU_ABS32_HI = 2,
    R_AMDGPU_ABS64 = 3,
    R_AMDGPU_REL32 = 4,
    R_AMDGPU_REL64 = 5,
    R_AMDGPU_ABS32 = 6,
    R_AMDGPU_GOTPCREL = 7,
    R_AMDGPU_GOTPCREL32_LO = 8,
    R_AMDGPU_GOTPCREL32_HI = 9,
    R_AMDGPU_REL32_LO = 10,
    R_AMDGPU_REL32_HI = 11,
    R_AMDGPU_RELATIVE64 = 13,
    R_AMDGPU_REL16 = 14,
}

pub fn relocation_name(kind: u32) -> Option<&'static str> {
    RELOCATION_TYPES.iter().find(|(number, _)| *number == kind).map(|(_, name)| *name)
}

pub fn relocation_named(name: &str) -> Option<u32> {
    RELOCATION_TYPES.iter().find(|(_, known)| *known == name).map(|(number, _)| *number)
}
