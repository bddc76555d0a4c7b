//! What a source is assembled for.

use hsaco_abi::amdgpu;
use hsaco_abi::amdgpu::Feature;
use hsaco_gpu::{Processor, TargetId, Version, WaveSize, target};
use hsaco_isa::{Habits, Isa};
use object::elf;

/// Those that can be written. The last is the default.
pub const CODE_OBJECT_VERSIONS: std::ops::RangeInclusive<u32> = 4..=6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    Hsa,
    Pal,
    Mesa,
    Unknown,
}

impl Os {
    /// Each with its name in a triple, and its `EI_OSABI`.
    const ROWS: [(Self, &str, u8); 3] = [
        (Self::Hsa, "amdhsa", amdgpu::ELFOSABI_AMDGPU_HSA),
        (Self::Pal, "amdpal", amdgpu::ELFOSABI_AMDGPU_PAL),
        (Self::Mesa, "mesa3d", amdgpu::ELFOSABI_AMDGPU_MESA3D),
    ];

    pub fn name(self) -> &'static str {
        Self::ROWS.get(self as usize).map_or("unknown", |row| row.1)
    }

    /// The system that a triple names, in whichever part.
    pub fn of_triple(triple: &str) -> Self {
        let named = triple.split('-').find_map(|part| Self::ROWS.iter().find(|row| part.starts_with(row.1)));
        named.map_or(Self::Unknown, |row| row.0)
    }

    pub fn of_header(header: &hsaco_elf::Header) -> Self {
        Self::ROWS.iter().find(|row| row.2 == header.os_abi()).map_or(Self::Unknown, |row| row.0)
    }
}

#[derive(Clone, Debug)]
pub struct Target {
    pub isa: Isa,
    pub os: Os,
    /// Architecture, vendor, system and environment, with three dashes.
    triple: String,
    pub code_object_version: u32,
    /// What the header says in place of the processor's own generic version.
    pub generic_version: Option<u8>,
    /// Whether `.amdgcn_target` must keep the settings of xnack and sramecc that were asked for. LLVM 23 drops them.
    pub(crate) keeps_features: bool,
    /// Whether the object is for an x86-64 host, and so holds only data.
    pub(crate) is_host: bool,
}

impl Target {
    pub fn new(triple: &str, isa: Isa) -> Self {
        let mut parts: Vec<&str> = triple.splitn(4, '-').collect();
        if parts.get(1).is_some_and(|vendor| Os::of_triple(vendor) != Os::Unknown) {
            parts.insert(1, "");
        }
        parts.iter_mut().filter(|part| part.is_empty()).for_each(|part| *part = "unknown");
        parts.resize(4, "");
        if isa.has(Habits::PARSES_TARGET) && parts[3].is_empty() {
            parts[3] = "unknown";
        }
        let (os, triple) = (Os::of_triple(triple), parts.join("-"));
        let code_object_version = *CODE_OBJECT_VERSIONS.end();
        Self { isa, os, triple, code_object_version, generic_version: None, keeps_features: false, is_host: false }
    }

    pub fn host() -> Self {
        Self { is_host: true, ..Self::new("x86_64", Isa::new(Processor::unnamed(false))) }
    }

    pub fn triple(&self) -> &str {
        &self.triple
    }

    pub(crate) fn machine(&self) -> u16 {
        if self.is_host { elf::EM_X86_64 } else { elf::EM_AMDGPU }
    }

    /// Whether relocations have addends of their own, or find them in the place that they change.
    pub(crate) fn has_addends(&self) -> bool {
        self.os == Os::Hsa || self.is_host
    }

    pub(crate) fn processor(&self) -> &'static Processor {
        self.isa.processor()
    }

    pub(crate) fn wave_size(&self) -> WaveSize {
        self.processor().wave_size(self.isa.wave32())
    }

    /// The processor's number; zeros if none was named.
    pub(crate) fn version(&self) -> Version {
        if self.processor().machine == 0 {
            Version { major: 0, minor: 0, stepping: 0 }
        } else {
            self.processor().version
        }
    }

    pub(crate) fn xnack(&self) -> Feature {
        feature(self.processor().has_xnack, self.isa.xnack())
    }

    fn sramecc(&self) -> Feature {
        feature(self.processor().has_sramecc, self.isa.sramecc())
    }

    /// What `.amdgcn_target` must say.
    pub(crate) fn id(&self) -> String {
        let processor = if self.processor().machine == 0 { "gfx000" } else { self.processor().name };
        let mut id = format!("{}-{processor}", self.triple);
        for (name, setting) in [("sramecc", self.sramecc()), ("xnack", self.xnack())] {
            if self.os == Os::Hsa && matches!(setting, Feature::On | Feature::Off) {
                id += &format!(":{name}{}", if setting == Feature::On { '+' } else { '-' });
            }
        }
        id
    }

    /// The target ID in an `.amdgcn_target`, if that names this system and processor in any spelling.
    pub(crate) fn spelled_as(&self, text: &str) -> Option<TargetId> {
        let (triple, id) = target::split_triple(text)?;
        let (architecture, id) = (triple.split('-').next()?, target::from_file(id));
        let is_same = target::is_gpu_architecture(architecture)
            && system_of(triple).eq(system_of(&self.triple))
            && id.processor_name() == self.processor().name;
        is_same.then_some(id)
    }

    /// `EI_OSABI` and `EI_ABIVERSION`.
    pub(crate) fn abi(&self) -> [u8; 2] {
        let version = if self.os == Os::Hsa { self.code_object_version as u8 - 2 } else { 0 };
        [Os::ROWS.get(self.os as usize).map_or(0, |row| row.2), version]
    }

    pub(crate) fn elf_flags(&self) -> u32 {
        let machine = u32::from(self.processor().machine);
        if self.os != Os::Hsa {
            let bit = |setting, bit| if may_be_on(setting) { bit } else { 0 };
            return machine
                | bit(self.xnack(), amdgpu::EF_AMDGPU_FEATURE_XNACK_V3)
                | bit(self.sramecc(), amdgpu::EF_AMDGPU_FEATURE_SRAMECC_V3);
        }
        let generic_version = match self.code_object_version {
            6.. => self.generic_version.map_or(self.processor().is_generic().into(), u32::from),
            _ => 0,
        };
        machine
            | self.xnack().to_flags(amdgpu::EF_AMDGPU_FEATURE_XNACK_V4)
            | self.sramecc().to_flags(amdgpu::EF_AMDGPU_FEATURE_SRAMECC_V4)
            | generic_version << amdgpu::EF_AMDGPU_GENERIC_VERSION.trailing_zeros()
    }
}

/// The vendor, system and environment of a triple.
fn system_of(triple: &str) -> impl Iterator<Item = &str> {
    triple.split('-').skip(1).map(|part| if part.is_empty() { "unknown" } else { part })
}

pub(crate) fn may_be_on(setting: Feature) -> bool {
    matches!(setting, Feature::On | Feature::Any)
}

fn feature(applies: bool, setting: Option<bool>) -> Feature {
    match setting {
        _ if !applies => Feature::Unsupported,
        None => Feature::Any,
        Some(true) => Feature::On,
        Some(false) => Feature::Off,
    }
}
