//! The figures that kernels are sorted by and limited in.

use hsaco::analysis::Kernel;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Key {
    Name,
    #[value(alias = "vgpr")]
    Vgprs,
    #[value(alias = "agpr")]
    Agprs,
    #[value(alias = "sgpr")]
    Sgprs,
    Spills,
    Scratch,
    Lds,
    #[value(alias = "code")]
    Size,
    Occupancy,
    /// Matrix instructions
    Matrix,
    /// Spills and reloads inside loops
    LoopSpills,
}

impl Key {
    /// `None` if the code object does not tell it.
    pub fn figure(self, kernel: &Kernel) -> Option<u64> {
        match self {
            Self::Name => None,
            Self::Vgprs => Some(kernel.vgprs.into()),
            Self::Agprs => kernel.agprs.map(u64::from),
            Self::Sgprs => kernel.sgprs.map(u64::from),
            Self::Spills => kernel.vgpr_spills.or(kernel.sgpr_spills).map(|_| kernel.spills()),
            Self::Scratch => Some(kernel.scratch_bytes.into()),
            Self::Lds => Some(kernel.all_lds_bytes().into()),
            Self::Size => Some(kernel.code_bytes),
            Self::Occupancy => kernel.occupancy.map(u64::from),
            Self::Matrix => kernel.matrix_instructions.map(u64::from),
            Self::LoopSpills => kernel.loop_spills.map(u64::from),
        }
    }

    pub fn needs_decoding(self) -> bool {
        matches!(self, Self::Matrix | Self::LoopSpills)
    }

    /// Higher is worse.
    pub fn badness(self, kernel: &Kernel) -> u64 {
        self.figure(kernel).map_or(0, |figure| if self == Self::Occupancy { u64::MAX - figure } else { figure })
    }
}
