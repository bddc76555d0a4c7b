//! What the hardware is told of a kernel, in the record of any code object version.

use std::borrow::Cow;

use hsaco_gpu::{Processor, WaveSize};

use crate::descriptor::{
    self, DYNAMIC_STACK, Descriptor, ENTRY, LDS_BYTES, PRELOAD, Role, SCRATCH_BYTES, SGPR_GRANULE, WGP_MODE,
};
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
}

/// The value of one field.
#[derive(Debug)]
pub struct Setting {
    /// As source spells it, without `.amdhsa_`.
    pub name: Cow<'static, str>,
    pub value: i64,
}

impl Setting {
    /// Whether it only follows from how much code, memory and registers the kernel has.
    pub fn follows_resources(&self) -> bool {
        let endings =
            ["segment_fixed_size", "gpr_count", "workitem_private_segment_byte_size", "group_segment_byte_size"];
        let is_user_count = self.name == "user_sgpr_count";
        self.name.starts_with("next_free_")
            || matches!(&*self.name, "accum_offset" | "inst_pref_size" | "uses_dynamic_stack" | "wavefront_size32")
            || !is_user_count && endings.iter().any(|ending| self.name.ends_with(ending))
    }
}

impl Setup<'_> {
    /// Its bytes, without the distance to the code.
    pub fn placeless_bytes(&self) -> Vec<u8> {
        let mut bytes = match *self {
            Self::Descriptor(descriptor) => descriptor.bytes.to_vec(),
            Self::Header(header, _) => header.to_vec(),
        };
        // Both records have it at the same offset.
        ENTRY.set(&mut bytes, 0);
        bytes
    }

    /// Every field but the distance to the code, and then the bits of each word that belong to no field.
    pub fn settings(&self) -> Vec<Setting> {
        let (mut settings, mut rest) = (Vec::new(), self.placeless_bytes());
        match *self {
            Self::Descriptor(record) => {
                for field in descriptor::fields(record.processor).filter(|field| field.role != Role::Reserve) {
                    settings.push(Setting { name: field.name.into(), value: record.value_of(field).into() });
                    field.bits.set(&mut rest, 0);
                }
            }
            Self::Header(header, _) => {
                for field in kernel_header::FIELDS.iter().filter(|field| field.bits != ENTRY) {
                    settings.push(Setting { name: field.name.into(), value: field.value(header) });
                    field.bits.set(&mut rest, 0);
                }
            }
        }
        for (index, &word) in rest.as_chunks().0.iter().enumerate() {
            let name = format!("reserved bits at byte {}", 4 * index).into();
            settings.push(Setting { name, value: u32::from_le_bytes(word).into() });
        }
        settings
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
