//! What the hardware is told of a kernel, in the record of any code object version.

use hsaco_gpu::{Processor, WaveSize};

use crate::descriptor::{self, DYNAMIC_STACK, Descriptor, LDS_BYTES, PRELOAD, SCRATCH_BYTES, SGPR_GRANULE, WGP_MODE};
use crate::kernel_header::{self, Field};

#[derive(Clone, Copy, Debug)]
pub enum Setup<'a> {
    Descriptor(Descriptor<'a>),
    /// Before version 3.
    Header(&'a [u8; kernel_header::SIZE], &'static Processor),
}

/// What a wave and a work-group of a kernel are given.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allocation {
    pub vgprs: u32,
    pub sgprs: Option<u32>,
    /// The fewest VGPRs and SGPRs that would give a descriptor its counts of blocks.
    pub fewest_registers: (u32, u32),
    pub accum_offset: Option<u32>,
    pub scratch_bytes: u32,
    pub dynamic_stack: bool,
    pub lds_bytes: u32,
    pub wgp_mode: bool,
}

/// What the hardware puts into registers before a kernel starts.
#[derive(Clone, Copy, Debug)]
pub struct InitialRegisters {
    /// How many are set, from s0 on.
    pub sgprs: u32,
    /// How many are set, from v0 on.
    pub vgprs: u32,
    /// Whether some of the SGPRs hold arguments.
    pub preloads_arguments: bool,
    /// Whether the first four are the descriptor of scratch memory.
    pub has_scratch_descriptor: bool,
}

impl Setup<'_> {
    pub fn initial_registers(&self) -> InitialRegisters {
        let (processor, record) = match *self {
            Self::Descriptor(descriptor) => (descriptor.processor, &descriptor.bytes[..]),
            // A header has these fields where a descriptor has them.
            Self::Header(header, processor) => (processor, &header[..PRELOAD]),
        };
        let mut initial =
            InitialRegisters { sgprs: 0, vgprs: 1, preloads_arguments: false, has_scratch_descriptor: false };
        for field in descriptor::fields(processor).filter(|field| field.bits.word < record.len()) {
            let value = field.bits.get(record) as u32;
            match field.name {
                "user_sgpr_kernarg_preload_length" => initial.preloads_arguments = value != 0,
                "user_sgpr_private_segment_buffer" => initial.has_scratch_descriptor = value != 0,
                "system_vgpr_workitem_id" if !processor.packs_workitem_ids() => initial.vgprs += value.min(2),
                name if name == "user_sgpr_count" || name.starts_with("system_sgpr_") => initial.sgprs += value,
                _ => {}
            }
        }
        initial
    }

    pub fn wave_size(&self) -> WaveSize {
        match *self {
            Self::Descriptor(descriptor) => descriptor.wave_size(),
            Self::Header(header, processor) => processor.wave_size(get(header, "enable_wavefront_size32") != 0),
        }
    }

    pub fn allocation(&self) -> Allocation {
        match *self {
            Self::Descriptor(descriptor) => Allocation {
                vgprs: descriptor.vgprs(),
                sgprs: descriptor.sgprs(),
                fewest_registers: (
                    descriptor.vgprs() - descriptor.vgpr_block() + 1,
                    descriptor.sgprs().map_or(0, |sgprs| sgprs - SGPR_GRANULE + 1),
                ),
                accum_offset: descriptor.accum_offset(),
                scratch_bytes: descriptor.get(SCRATCH_BYTES),
                dynamic_stack: descriptor.get(DYNAMIC_STACK) != 0,
                lds_bytes: descriptor.get(LDS_BYTES),
                wgp_mode: descriptor.get(WGP_MODE) != 0,
            },
            Self::Header(header, _) => Allocation {
                vgprs: get(header, "workitem_vgpr_count"),
                sgprs: Some(get(header, "wavefront_sgpr_count")),
                scratch_bytes: get(header, "workitem_private_segment_byte_size"),
                dynamic_stack: get(header, "is_dynamic_callstack") != 0,
                lds_bytes: get(header, "workgroup_group_segment_byte_size"),
                wgp_mode: get(header, "enable_wgp_mode") != 0,
                ..Allocation::default()
            },
        }
    }
}

fn get(header: &[u8; kernel_header::SIZE], name: &str) -> u32 {
    Field::named(name).map_or(0, |field| field.value(header) as u32)
}
