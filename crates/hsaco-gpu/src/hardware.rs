//! Register files, LDS and wave slots, for each design of compute unit.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    pub fn lanes(self) -> u32 {
        if self == Self::Wave32 { 32 } else { 64 }
    }
}

/// A compute unit. Counts of VGPRs are those of wave64: with half the lanes there are twice as many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hardware {
    pub has_wave32: bool,
    pub simds: u32,
    pub waves_per_simd: u32,
    /// Whether two units can work as one work-group processor.
    pub has_wgp_mode: bool,
    /// For each lane of a SIMD.
    pub vgprs: u32,
    /// VGPRs are given out in multiples of this.
    pub vgpr_granule: u32,
    /// A descriptor counts them in multiples of this.
    pub vgpr_block: u32,
    /// Whether the AGPRs are a part of `vgprs`.
    pub has_unified_registers: bool,
    /// `None` where every wave has all the SGPRs.
    pub sgprs: Option<SgprFile>,
    /// The most SGPRs that can be filled before a kernel starts.
    pub user_sgprs: u32,
    pub preloads_arguments: bool,
    /// Whether the hardware sets up flat scratch itself, so that no user SGPRs are spent on it.
    pub has_architected_scratch: bool,
    pub lds_bytes: u32,
    /// A work-group's LDS is given out in multiples of this.
    pub lds_block: u32,
    /// Whether a branch over exactly 0x3f words goes wrong.
    pub has_branch_3f_fault: bool,
}

/// SGPRs that the waves of a SIMD share out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SgprFile {
    /// The most that a wave can ask for.
    pub addressable: u32,
    /// Whether that includes the [special ones](Hardware::special_sgprs), which otherwise lie beyond it.
    pub counts_special: bool,
    /// Whether every wave must ask for all of them, for a fault in how it is started.
    pub is_fixed: bool,
    /// Whether a pair for the mask of `xnack` lies between `vcc` and flat scratch.
    has_xnack_mask: bool,
    /// For each SIMD.
    size: u32,
    /// They are given out in multiples of this.
    granule: u32,
    /// By LLVM 22's count, a wave of ten is lost above each of these.
    steps: &'static [u32],
}

impl SgprFile {
    pub const GFX6: Self = Self {
        addressable: 104,
        counts_special: true,
        is_fixed: false,
        has_xnack_mask: false,
        size: 512,
        granule: 8,
        steps: &[48, 56, 64, 72, 80],
    };
    pub const GFX8: Self = Self {
        addressable: 102,
        counts_special: false,
        is_fixed: false,
        has_xnack_mask: true,
        size: 800,
        granule: 16,
        steps: &[80, 88, 100],
    };
    const FIXED: Self = Self { addressable: 96, counts_special: true, is_fixed: true, ..Self::GFX8 };

    /// How many waves the hardware has SGPRs for, if each asks for `count`.
    pub fn resident_waves(&self, count: u32) -> u32 {
        const FOR_TRAP_HANDLER: u32 = 16;
        self.size / (count.min(self.size).next_multiple_of(self.granule) + FOR_TRAP_HANDLER)
    }

    /// How many fit by LLVM 22's count, which leaves out the granule and the trap handler.
    pub fn waves(&self, count: u32) -> u32 {
        10 - self.steps.partition_point(|&step| count > step) as u32
    }
}

impl Hardware {
    /// The number of VGPRs for which a block in a descriptor stands.
    pub fn vgpr_block_in(&self, wave_size: WaveSize) -> u32 {
        self.vgpr_block * 64 / wave_size.lanes()
    }

    /// How many compute units serve one work-group.
    pub fn units_in(&self, wgp_mode: bool) -> u32 {
        if self.has_wgp_mode && wgp_mode { 2 } else { 1 }
    }

    pub fn lds_bytes_in(&self, wgp_mode: bool) -> u32 {
        self.lds_bytes * self.units_in(wgp_mode)
    }

    /// The SGPRs that a wave takes beyond those that it names. They lie in a fixed order, so the last in use decides.
    pub fn special_sgprs(&self, vcc: bool, flat_scratch: bool, xnack: bool) -> u32 {
        match self.sgprs.map(|file| file.has_xnack_mask) {
            Some(true) if flat_scratch || self.has_architected_scratch => 6,
            Some(true) if xnack => 4,
            Some(false) if flat_scratch => 4,
            _ => 2 * u32::from(vcc),
        }
    }
}

const KIB: u32 = 1024;

pub const GCN1: Hardware = Hardware {
    has_wave32: false,
    simds: 4,
    waves_per_simd: 10,
    has_wgp_mode: false,
    vgprs: 256,
    vgpr_granule: 4,
    vgpr_block: 4,
    has_unified_registers: false,
    sgprs: Some(SgprFile::GFX6),
    user_sgprs: 16,
    preloads_arguments: false,
    has_architected_scratch: false,
    lds_bytes: 32 * KIB,
    lds_block: 256,
    has_branch_3f_fault: false,
};
pub const GCN2: Hardware = Hardware { lds_bytes: 64 * KIB, lds_block: 512, ..GCN1 };
/// And all later ones up to gfx908.
pub const GCN3: Hardware = Hardware { sgprs: Some(SgprFile::GFX8), ..GCN2 };
pub const TONGA: Hardware = Hardware { sgprs: Some(SgprFile::FIXED), ..GCN3 };

pub const CDNA2: Hardware = Hardware {
    waves_per_simd: 8,
    vgprs: 512,
    vgpr_granule: 8,
    vgpr_block: 8,
    has_unified_registers: true,
    preloads_arguments: true,
    ..GCN3
};
pub const CDNA3: Hardware = Hardware { has_architected_scratch: true, ..CDNA2 };
pub const CDNA4: Hardware = Hardware { lds_bytes: 160 * KIB, lds_block: 1280, ..CDNA3 };

pub const RDNA1: Hardware = Hardware {
    has_wave32: true,
    simds: 2,
    waves_per_simd: 20,
    has_wgp_mode: true,
    vgprs: 512,
    sgprs: None,
    has_branch_3f_fault: true,
    ..GCN3
};
pub const RDNA2: Hardware =
    Hardware { waves_per_simd: 16, vgpr_granule: 8, lds_block: 1024, has_branch_3f_fault: false, ..RDNA1 };
/// And RDNA 4.
pub const RDNA3: Hardware = Hardware { has_architected_scratch: true, ..RDNA2 };
/// With half as many VGPRs again.
pub const RDNA3_LARGE: Hardware = Hardware { vgprs: 768, vgpr_granule: 12, ..RDNA3 };

pub const GFX125: Hardware = Hardware {
    simds: 4,
    has_wgp_mode: false,
    vgpr_block: 8,
    user_sgprs: 32,
    preloads_arguments: true,
    lds_bytes: 320 * KIB,
    lds_block: 2048,
    ..RDNA3
};
/// LLVM 23.1 counts 64 KiB of LDS for each unit. The size of its blocks is assumed to be that of gfx12.
pub const GFX13: Hardware = Hardware { user_sgprs: 32, lds_bytes: 96 * KIB, ..RDNA3_LARGE };
