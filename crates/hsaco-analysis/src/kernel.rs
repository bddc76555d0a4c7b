//! What one kernel uses. As JSON these types are a promise: fields may be added, never changed.

use std::borrow::Cow;

use hsaco_elf::demangle;
use hsaco_gpu::occupancy::Limit;
use serde::{Deserialize, Serialize};

/// A kernel's resources. A figure is `None` if the code object does not tell it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol, which is mangled.
    pub name: String,
    /// Vector registers for each work-item. Where there are AGPRs, this is what the two kinds take together.
    pub vgprs: u32,
    /// Accumulation registers, for each work-item.
    pub agprs: Option<u32>,
    /// Scalar registers for each wave, with those reserved for `vcc`, flat scratch and `xnack`.
    pub sgprs: Option<u32>,
    /// How many VGPRs the compiler spilled.
    pub vgpr_spills: Option<u32>,
    /// How many SGPRs the compiler spilled.
    pub sgpr_spills: Option<u32>,
    /// Private memory for each work-item.
    pub scratch_bytes: u32,
    /// Whether it may need more scratch than that, as with recursion or indirect calls.
    pub dynamic_stack: bool,
    /// Local data share for each work-group, without what a launch adds.
    pub lds_bytes: u32,
    /// What a launch adds to that, if it is known: from Triton's JSON file, or from [`Inputs`](crate::Inputs).
    pub dynamic_lds_bytes: Option<u32>,
    /// The size of its own instructions, without the functions that it calls.
    pub code_bytes: u64,
    /// The lanes of a wave: 32 or 64.
    pub wave_size: u32,
    /// The most work-items in a work-group.
    pub max_workgroup_size: Option<u32>,
    /// The work-items in a work-group, if the kernel requires a size or its launch is known.
    pub workgroup_size: Option<u32>,
    /// The waves per SIMD that the hardware can hold. It is 0 if a work-group asks for more LDS than there is.
    pub occupancy: Option<u32>,
    /// The most that the processor allows.
    pub max_occupancy: Option<u32>,
    /// What keeps the occupancy below that. To gain a wave, all of them must give way.
    pub limits: Vec<Limit>,
    /// Whether the metadata lists it. If not, the figures are the descriptor's, which counts whole blocks of registers.
    pub has_metadata: bool,
    /// How many matrix instructions it has, if [`Inputs::decoding`](crate::Inputs::decoding) asked for that.
    pub matrix_instructions: Option<u32>,
    /// Likewise, how many spills and reloads it has inside loops.
    pub loop_spills: Option<u32>,
}

impl Kernel {
    /// Its name as it was written in C++.
    pub fn demangled(&self) -> Cow<'_, str> {
        demangle(self.name.as_bytes())
    }

    /// Its figures, without what only explains them.
    pub(crate) fn figures(&self) -> impl Eq + std::hash::Hash + use<> {
        let registers = (self.vgprs, self.agprs, self.sgprs, self.vgpr_spills, self.sgpr_spills);
        let memory = (self.scratch_bytes, self.dynamic_stack, self.lds_bytes, self.dynamic_lds_bytes, self.code_bytes);
        (registers, memory, self.wave_size, self.max_workgroup_size, self.occupancy)
    }

    /// Fixed and dynamic LDS together, as far as they are known.
    pub fn all_lds_bytes(&self) -> u32 {
        self.lds_bytes.saturating_add(self.dynamic_lds_bytes.unwrap_or_default())
    }

    /// The spills of both kinds, as far as they are known.
    pub fn spills(&self) -> u64 {
        self.vgpr_spills.into_iter().chain(self.sgpr_spills).map(u64::from).sum()
    }
}
