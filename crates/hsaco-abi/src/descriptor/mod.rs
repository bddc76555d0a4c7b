//! The kernel descriptor of code objects from v3.

mod layout;
mod print;

use hsaco_gpu::{Processor, WaveSize};
use layout::is_gfx125;
pub use layout::*;

/// What a descriptor's symbol has after its kernel's name.
pub const SUFFIX: &[u8] = b".kd";
/// A kernel's first instruction lies at a multiple of this.
pub const ENTRY_ALIGNMENT: u64 = 256;
/// AGPRs start at a multiple of this.
const ACCUM_GRANULE: u32 = 4;
const SHARED_VGPR_GRANULE: u32 = 8;

/// A descriptor's bytes, read as a processor reads them.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor<'a> {
    pub bytes: &'a [u8; SIZE],
    pub processor: &'static Processor,
}

impl Descriptor<'_> {
    pub fn get(&self, bits: Bits) -> u32 {
        bits.get(self.bytes) as u32
    }

    /// The address of its kernel's first instruction, if it lies at `address` in a linked file.
    pub fn entry(&self, address: u64) -> u64 {
        address.wrapping_add(ENTRY.get(self.bytes))
    }

    /// How far after its first instruction a kernel is entered by firmware that has preloaded its arguments.
    pub fn second_entry(&self) -> Option<u64> {
        let preloads =
            field(self.processor, "user_sgpr_kernarg_preload_length").is_some_and(|it| self.get(it.bits) != 0);
        // All firmware for gfx12.5 preloads, so no kernel has code for the other case.
        (preloads && !is_gfx125(self.processor)).then_some(ENTRY_ALIGNMENT)
    }

    pub fn wave_size(&self) -> WaveSize {
        self.processor.wave_size(self.get(WAVE32) != 0)
    }

    pub fn vgpr_block(&self) -> u32 {
        self.processor.hardware.vgpr_block_in(self.wave_size())
    }

    /// The VGPRs that a wave gets. Where AGPRs share their file, those are among them.
    pub fn vgprs(&self) -> u32 {
        (self.get(VGPR_BLOCKS) + 1) * self.vgpr_block()
    }

    /// Those that the halves of a wave of 64 lanes share, beyond [`Self::vgprs`].
    pub fn shared_vgprs(&self) -> u32 {
        field(self.processor, "shared_vgpr_count").map_or(0, |field| self.get(field.bits) * SHARED_VGPR_GRANULE)
    }

    /// The number of the first VGPR that is an AGPR, where they share a file.
    pub fn accum_offset(&self) -> Option<u32> {
        self.processor.has_unified_registers().then(|| (self.get(ACCUM_OFFSET) + 1) * ACCUM_GRANULE)
    }

    /// The SGPRs that a wave gets, the special ones included; `None` where it has them all.
    pub fn sgprs(&self) -> Option<u32> {
        self.processor.hardware.sgprs.map(|_| (self.get(SGPR_BLOCKS) + 1) * SGPR_GRANULE)
    }

    /// A value for a field's directive that gives its bits, if no special SGPRs are reserved.
    pub fn value_of(&self, field: &Field) -> u32 {
        match field.role {
            Role::NextFreeVgpr => self.vgprs(),
            Role::NextFreeSgpr => self.sgprs().unwrap_or(SGPR_GRANULE),
            Role::AccumOffset => self.accum_offset().unwrap_or_default(),
            Role::Reserve => 0,
            Role::Plain(_) | Role::UserSgprs(_) | Role::UserSgprCount | Role::Undirected => self.get(field.bits),
        }
    }
}
