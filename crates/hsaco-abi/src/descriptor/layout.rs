//! The fields of a descriptor, their directives, and the processors that have them.

use hsaco_gpu::{Generation, Processor, Set};

/// A descriptor's size in bytes, which is also its alignment.
pub const SIZE: usize = 64;

// The byte offsets of its words.
pub const ENTRY_OFFSET: usize = 16;
pub const RSRC3: usize = 44;
pub const RSRC1: usize = 48;
pub const RSRC2: usize = 52;
pub const PROPERTIES: usize = 56;
pub const PRELOAD: usize = 58;

/// A run of at most 64 bits in a little-endian record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// The byte offset of the word that holds them.
    pub word: usize,
    pub shift: u32,
    pub width: u32,
}

pub const fn bits(word: usize, shift: u32, width: u32) -> Bits {
    Bits { word, shift, width }
}

impl Bits {
    /// The largest value that fits.
    pub const fn max(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    fn bytes(self) -> std::ops::Range<usize> {
        self.word..self.word + (self.shift + self.width).div_ceil(8) as usize
    }

    fn load(self, record: &[u8]) -> u64 {
        record[self.bytes()].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    /// Their value. `record` must be a whole one.
    pub fn get(self, record: &[u8]) -> u64 {
        self.load(record) >> self.shift & self.max()
    }

    /// Stores as much of `value` as fits.
    pub fn set(self, record: &mut [u8], value: u64) {
        let word = self.load(record) & !(self.max() << self.shift) | (value & self.max()) << self.shift;
        record[self.bytes()].copy_from_slice(&word.to_le_bytes()[..self.bytes().len()]);
    }
}

/// The distance from the descriptor to the kernel's first instruction, signed.
pub const ENTRY: Bits = bits(ENTRY_OFFSET, 0, 64);
pub const VGPR_BLOCKS: Bits = bits(RSRC1, 0, 6);
pub const SGPR_BLOCKS: Bits = bits(RSRC1, 6, 4);
pub const WAVE32: Bits = bits(PROPERTIES, 10, 1);
pub const LDS_BYTES: Bits = bits(0, 0, 32);
pub const SCRATCH_BYTES: Bits = bits(4, 0, 32);
pub const KERNARG_BYTES: Bits = bits(8, 0, 32);
pub const DYNAMIC_STACK: Bits = bits(PROPERTIES, 11, 1);
pub const ACCUM_OFFSET: Bits = bits(RSRC3, 0, 6);
pub const WGP_MODE: Bits = bits(RSRC1, 29, 1);

/// How a field's bits follow from what the source says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The directive's value as it is. This is its default.
    Plain(u8),
    /// As it is; each unit takes this many user SGPRs.
    UserSgprs(u8),
    /// As it is, and by default the sum of what the other fields take.
    UserSgprCount,
    /// Blocks of [`Hardware::vgpr_block_in`](hsaco_gpu::Hardware::vgpr_block_in) registers, less one.
    NextFreeVgpr,
    /// Blocks of [`SGPR_GRANULE`] registers, less one, the reserved ones included. Zero from gfx10.
    NextFreeSgpr,
    /// Blocks of 4 registers, less one.
    AccumOffset,
    /// Adds special registers to the count in [`SGPR_BLOCKS`]; it cannot be read back.
    Reserve,
    /// No directive sets it. The name is the hardware's.
    Undirected,
}

pub struct Field {
    /// What follows `.amdhsa_` in its directive.
    pub name: &'static str,
    pub bits: Bits,
    pub role: Role,
    pub on: fn(&Processor) -> bool,
}

const fn row(name: &'static str, bits: Bits, role: Role, on: fn(&Processor) -> bool) -> Field {
    Field { name, bits, role, on }
}

fn all(_: &Processor) -> bool {
    true
}

fn gfx<const FIRST: u8, const LAST: u8>(processor: &Processor) -> bool {
    (FIRST..=LAST).contains(&processor.version.major)
}

fn from<const FIRST: u8>(processor: &Processor) -> bool {
    processor.version.major >= FIRST
}

fn unified(processor: &Processor) -> bool {
    processor.has_unified_registers()
}

pub(super) fn is_gfx125(processor: &Processor) -> bool {
    processor.set.generation() == Generation::Gfx125
}

fn from_gfx125(processor: &Processor) -> bool {
    processor.set.generation() >= Generation::Gfx125
}

fn has_ieee_mode(processor: &Processor) -> bool {
    processor.set < Set::Gfx1170
}

fn has_architected_scratch(processor: &Processor) -> bool {
    processor.hardware.has_architected_scratch
}

fn manual_scratch(processor: &Processor) -> bool {
    !has_architected_scratch(processor)
}

fn preloads(processor: &Processor) -> bool {
    processor.hardware.preloads_arguments
}

/// Every field, in the order in which `llvm-mc` prints them. A name has one row on any one processor.
#[rustfmt::skip]
pub static FIELDS: &[Field] = {
    use Role::*;
    &[
    row("group_segment_fixed_size",         LDS_BYTES,               Plain(0),      all),
    row("private_segment_fixed_size",       SCRATCH_BYTES,           Plain(0),      all),
    row("kernarg_size",                     KERNARG_BYTES,           Plain(0),      all),
    row("user_sgpr_count",                  bits(RSRC2, 1, 5),       UserSgprCount, |p| !from_gfx125(p)),
    row("user_sgpr_count",                  bits(RSRC2, 1, 6),       UserSgprCount, from_gfx125),
    row("user_sgpr_private_segment_buffer", bits(PROPERTIES, 0, 1),  UserSgprs(4),  manual_scratch),
    row("user_sgpr_dispatch_ptr",           bits(PROPERTIES, 1, 1),  UserSgprs(2),  all),
    row("user_sgpr_queue_ptr",              bits(PROPERTIES, 2, 1),  UserSgprs(2),  all),
    row("user_sgpr_kernarg_segment_ptr",    bits(PROPERTIES, 3, 1),  UserSgprs(2),  all),
    row("user_sgpr_dispatch_id",            bits(PROPERTIES, 4, 1),  UserSgprs(2),  all),
    row("user_sgpr_flat_scratch_init",      bits(PROPERTIES, 5, 1),  UserSgprs(2),  manual_scratch),
    row("user_sgpr_kernarg_preload_length", bits(PRELOAD, 0, 7),     UserSgprs(1),  preloads),
    row("user_sgpr_kernarg_preload_offset", bits(PRELOAD, 7, 9),     Plain(0),      preloads),
    row("user_sgpr_private_segment_size",   bits(PROPERTIES, 6, 1),  UserSgprs(1),  all),
    row("wavefront_size32",                 WAVE32,                  Plain(1),      |p| p.hardware.has_wave32),
    row("uses_dynamic_stack",               DYNAMIC_STACK,           Plain(0),      all),
    row("system_sgpr_private_segment_wavefront_offset", bits(RSRC2, 0, 1), Plain(0), manual_scratch),
    row("enable_private_segment",           bits(RSRC2, 0, 1),       Plain(0),      has_architected_scratch),
    row("system_sgpr_workgroup_id_x",       bits(RSRC2, 7, 1),       Plain(1),      all),
    row("system_sgpr_workgroup_id_y",       bits(RSRC2, 8, 1),       Plain(0),      all),
    row("system_sgpr_workgroup_id_z",       bits(RSRC2, 9, 1),       Plain(0),      all),
    row("system_sgpr_workgroup_info",       bits(RSRC2, 10, 1),      Plain(0),      all),
    row("system_vgpr_workitem_id",          bits(RSRC2, 11, 2),      Plain(0),      all),
    row("next_free_vgpr",                   VGPR_BLOCKS,             NextFreeVgpr,  all),
    row("next_free_sgpr",                   SGPR_BLOCKS,             NextFreeSgpr,  all),
    row("accum_offset",                     ACCUM_OFFSET,            AccumOffset,   unified),
    row("named_barrier_count",              bits(RSRC3, 14, 3),      Plain(0),      from_gfx125),
    row("reserve_vcc",                      SGPR_BLOCKS,             Reserve,       all),
    row("reserve_flat_scratch",             SGPR_BLOCKS,             Reserve,       |p| from::<7>(p) && manual_scratch(p)),
    row("reserve_xnack_mask",               SGPR_BLOCKS,             Reserve,       from::<8>),
    row("float_round_mode_32",              bits(RSRC1, 12, 2),      Plain(0),      all),
    row("float_round_mode_16_64",           bits(RSRC1, 14, 2),      Plain(0),      all),
    row("float_denorm_mode_32",             bits(RSRC1, 16, 2),      Plain(0),      all),
    row("float_denorm_mode_16_64",          bits(RSRC1, 18, 2),      Plain(3),      all),
    row("dx10_clamp",                       bits(RSRC1, 21, 1),      Plain(1),      has_ieee_mode),
    row("ieee_mode",                        bits(RSRC1, 23, 1),      Plain(1),      has_ieee_mode),
    row("fp16_overflow",                    bits(RSRC1, 26, 1),      Plain(0),      from::<9>),
    row("FLAT_SCRATCH_IS_NV",               bits(RSRC1, 27, 1),      Undirected,    from_gfx125),
    row("tg_split",                         bits(RSRC3, 16, 1),      Plain(0),      unified),
    row("workgroup_processor_mode",         WGP_MODE,                Plain(1),      |p| p.hardware.has_wgp_mode),
    row("memory_ordered",                   bits(RSRC1, 30, 1),      Plain(1),      from::<10>),
    row("forward_progress",                 bits(RSRC1, 31, 1),      Plain(1),      from::<10>),
    row("shared_vgpr_count",                bits(RSRC3, 0, 4),       Plain(0),      gfx::<10, 11>),
    row("inst_pref_size",                   bits(RSRC3, 4, 6),       Plain(0),      gfx::<11, 11>),
    row("inst_pref_size",                   bits(RSRC3, 4, 8),       Plain(0),      from::<12>),
    row("round_robin_scheduling",           bits(RSRC1, 21, 1),      Plain(0),      from::<12>),
    row("TRAP_ON_START",                    bits(RSRC3, 10, 1),      Undirected,    gfx::<11, 11>),
    row("TRAP_ON_END",                      bits(RSRC3, 11, 1),      Undirected,    gfx::<11, 11>),
    row("GLG_EN",                           bits(RSRC3, 13, 1),      Undirected,    from::<12>),
    row("ENABLE_DYNAMIC_VGPR",              bits(RSRC3, 17, 1),      Undirected,    from_gfx125),
    row("TCP_SPLIT",                        bits(RSRC3, 18, 3),      Undirected,    from_gfx125),
    row("ENABLE_DIDT_THROTTLE",             bits(RSRC3, 21, 1),      Undirected,    from_gfx125),
    row("IMAGE_OP",                         bits(RSRC3, 31, 1),      Undirected,    from::<11>),
    row("exception_fp_ieee_invalid_op",     bits(RSRC2, 24, 1),      Plain(0),      all),
    row("exception_fp_denorm_src",          bits(RSRC2, 25, 1),      Plain(0),      all),
    row("exception_fp_ieee_div_zero",       bits(RSRC2, 26, 1),      Plain(0),      all),
    row("exception_fp_ieee_overflow",       bits(RSRC2, 27, 1),      Plain(0),      all),
    row("exception_fp_ieee_underflow",      bits(RSRC2, 28, 1),      Plain(0),      all),
    row("exception_fp_ieee_inexact",        bits(RSRC2, 29, 1),      Plain(0),      all),
    row("exception_int_div_zero",           bits(RSRC2, 30, 1),      Plain(0),      all),
    ]
};

/// The fields that a processor has.
pub fn fields(processor: &Processor) -> impl Iterator<Item = &'static Field> {
    FIELDS.iter().filter(move |field| (field.on)(processor))
}

/// The field of that name, if the processor has it.
pub fn field(processor: &Processor, name: &str) -> Option<&'static Field> {
    FIELDS.iter().find(|field| field.name == name && (field.on)(processor))
}

/// The value of `inst_pref_size` for code of this many bytes: its lines in the cache, as far as the field holds them.
pub fn prefetch_size(processor: &Processor, code_bytes: u64) -> u64 {
    let (line, most) = field(processor, "inst_pref_size").map_or((64, 63), |field| (128, field.bits.max()));
    code_bytes.div_ceil(line).min(most)
}

/// Bits that must be zero.
pub struct Reserved {
    pub bits: Bits,
    /// The hardware's name for them, if they have one.
    pub name: &'static str,
    /// The processors on which they must be zero, in LLVM's words; empty if it says nothing.
    pub scope: &'static str,
    pub on: fn(&Processor) -> bool,
}

const fn zero(bits: Bits, name: &'static str, scope: &'static str, on: fn(&Processor) -> bool) -> Reserved {
    Reserved { bits, name, scope, on }
}

/// The reserved bits of the words from [`RSRC3`] to [`PROPERTIES`], in the ranges that LLVM reports.
#[rustfmt::skip]
pub static RESERVED: &[Reserved] = &[
    zero(bits(RSRC3, 0, 32),      "",           "before gfx9",       |p| gfx::<6, 9>(p) && !unified(p)),
    zero(bits(RSRC3, 6, 10),      "",           "on gfx90a",         unified),
    zero(bits(RSRC3, 17, 15),     "",           "on gfx90a",         unified),
    zero(bits(RSRC3, 0, 4),       "",           "on gfx12+",         from::<12>),
    zero(bits(RSRC3, 4, 8),       "",           "on gfx10",          gfx::<10, 10>),
    zero(bits(RSRC3, 12, 1),      "",           "on gfx10+",         from::<10>),
    zero(bits(RSRC3, 13, 1),      "",           "on gfx10 or gfx11", gfx::<10, 11>),
    zero(bits(RSRC3, 14, 8),      "",           "on gfx10+",         |p| from::<10>(p) && !from_gfx125(p)),
    zero(bits(RSRC3, 22, 9),      "",           "on gfx10+",         from::<10>),
    zero(bits(RSRC3, 31, 1),      "",           "on gfx10",          gfx::<10, 10>),
    zero(SGPR_BLOCKS,             "GRANULATED_WAVEFRONT_SGPR_COUNT", "on gfx10+", from::<10>),
    zero(bits(RSRC1, 10, 2),      "PRIORITY",   "",                  all),
    zero(bits(RSRC1, 20, 1),      "PRIV",       "",                  all),
    zero(bits(RSRC1, 22, 1),      "DEBUG_MODE", "",                  all),
    zero(bits(RSRC1, 24, 1),      "BULKY",      "",                  all),
    zero(bits(RSRC1, 25, 1),      "CDBG_USER",  "",                  all),
    zero(bits(RSRC1, 26, 1),      "",           "pre-gfx9",          gfx::<6, 8>),
    zero(bits(RSRC1, 27, 1),      "",           "",                  |p| !from_gfx125(p)),
    zero(bits(RSRC1, 28, 1),      "",           "",                  all),
    zero(bits(RSRC1, 29, 3),      "",           "",                  gfx::<6, 9>),
    zero(bits(RSRC2, 13, 1),      "ENABLE_EXCEPTION_ADDRESS_WATCH", "", all),
    zero(bits(RSRC2, 14, 1),      "ENABLE_EXCEPTION_MEMORY",        "", all),
    zero(bits(RSRC2, 15, 9),      "GRANULATED_LDS_SIZE",            "", all),
    zero(bits(RSRC2, 31, 1),      "",           "",                  all),
    zero(bits(PROPERTIES, 7, 3),  "",           "",                  all),
    zero(WAVE32,                  "",           "on gfx9",           gfx::<9, 9>),
    zero(bits(PROPERTIES, 12, 4), "",           "",                  all),
];

/// The whole bytes that must be zero.
pub const RESERVED_BYTES: [std::ops::Range<usize>; 3] = [12..16, 24..44, 60..64];

pub const SGPR_GRANULE: u32 = 8;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setting_bits_leaves_their_neighbours() {
        let mut record = [0xff; SIZE];
        bits(PRELOAD, 7, 9).set(&mut record, 0x202);
        assert_eq!(record[57..61], [0xff, 0x7f, 0x01, 0xff]);
        assert_eq!(bits(PRELOAD, 7, 9).get(&record), 2);
        assert_eq!(ENTRY.get(&record), u64::MAX);
    }

    #[test]
    fn no_bit_has_two_meanings() {
        for processor in Processor::all() {
            let stored = fields(processor).filter(|field| !matches!(field.role, Role::Reserve | Role::NextFreeSgpr));
            let reserved = RESERVED.iter().filter(|reserved| (reserved.on)(processor));
            let mut record = [0; SIZE];
            for bits in stored.map(|field| field.bits).chain(reserved.map(|reserved| reserved.bits)) {
                assert_eq!(bits.get(&record), 0, "{} {bits:?}", processor.name);
                bits.set(&mut record, u64::MAX);
            }
        }
    }
}
