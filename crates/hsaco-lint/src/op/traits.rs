//! What the rules ask of an instruction, beyond its registers.

use bitflags::bitflags;
use hsaco_isa::{Class, Flow, Instruction, Memory};

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u64 {
        const SALU = 1 << 0;
        /// Whatever else the scalar unit runs: branches, messages, barriers and changes of mode.
        const CONTROL = 1 << 1;
        /// All vector arithmetic, the next three included.
        const VALU = 1 << 2;
        const TRANS = 1 << 3;
        const DOT = 1 << 4;
        const MATRIX = 1 << 5;
        const SMEM = 1 << 6;
        /// All vector memory, the next three included.
        const VMEM = 1 << 7;
        const BUFFER = 1 << 8;
        const IMAGE = 1 << 9;
        /// With an address that may be in LDS.
        const FLAT = 1 << 10;
        /// GDS too.
        const LDS = 1 << 11;
        const EXPORT = 1 << 12;
        const BRANCH = 1 << 13;
        const CALL = 1 << 14;
        const INDIRECT_JUMP = 1 << 15;
        const BARRIER = 1 << 16;
        const NOP = 1 << 17;

        /// A memory access with a result in registers.
        const LOAD = 1 << 18;
        /// Atomics too.
        const STORE = 1 << 19;
        const TO_LDS = 1 << 20;
        const SCRATCH = 1 << 21;
        const FLOAT_ATOMIC = 1 << 22;
        /// A buffer access whose offset is in an SGPR.
        const SGPR_OFFSET = 1 << 23;
        /// One whose constant offset is no multiple of 8.
        const ODD_OFFSET = 1 << 24;
        /// An image instruction of 16 bytes or more.
        const LONG_IMAGE = 1 << 25;
        /// A load whose result overlaps one of its sources.
        const OVERWRITES_SOURCE = 1 << 26;

        const DPP = 1 << 27;
        const READ_LANE = 1 << 28;
        const WRITE_LANE = 1 << 29;
        const PERMLANE = 1 << 30;
        const SWAP_LANES = 1 << 31;
        const DIV_FMAS = 1 << 32;
        const V_NOP = 1 << 33;
        /// Its last scalar source is a carry or a mask.
        const MASKED = 1 << 34;
        const ACC_READ = 1 << 35;
        const ACC_WRITE = 1 << 36;
        /// It works on f64. For a matrix, that and f32 are the type of A and B.
        const DOUBLE = 1 << 37;
        const SINGLE = 1 << 38;
        const SPARSE = 1 << 39;
        const FMA_F64 = 1 << 40;
        /// Each source is a pair of registers, of which `op_sel` and `op_sel_hi` pick.
        const PACKED_PAIRS = 1 << 41;
        /// `op_sel_hi[0]` is set, which LLVM takes for the bit that places a result.
        const SELECTS_HIGH = 1 << 42;
        /// It writes a byte or less, wherever that lies.
        const BYTE_RESULT = 1 << 43;
        /// It passes a source on, or parts of it, and so may do that with one that means nothing.
        const COPY = 1 << 44;

        /// It needs M0 early, on gfx8 and gfx9, or on gfx9 alone.
        const SENDS_M0 = 1 << 45;
        const INDEXES_BY_M0 = 1 << 46;
        const FREES_VGPRS = 1 << 47;
        const DENORM_MODE = 1 << 48;
        /// It makes M0 an index into the VGPRs of later instructions.
        const STARTS_INDEXING = 1 << 49;
        /// It has a constant after it.
        const LITERAL = 1 << 50;

        /// A wait on counters of memory.
        const COUNTER_WAIT = 1 << 51;
        /// These wait for zero on the counter, or the field of `s_waitcnt_depctr`, that they name.
        const ZERO_ALL = 1 << 52;
        const ZERO_LGKMCNT = 1 << 53;
        const ZERO_VSCNT = 1 << 54;
        const ZERO_VA_VDST = 1 << 55;
        const ZERO_VA_SDST = 1 << 56;
        const ZERO_VA_VCC = 1 << 57;
        const ZERO_SA_SDST = 1 << 58;
        const ZERO_VM_VSRC = 1 << 59;

        const SETREG = 1 << 60;
        /// Two operations that are issued together.
        const DUAL = 1 << 61;
        const PREFETCH = 1 << 62;
        /// On gfx12.5 it waits until no access can be replayed, as branches and barriers do.
        const DRAINS_REPLAYS = 1 << 63;
    }
}

#[rustfmt::skip]
const BY_NAME: &[(Traits, &[&str])] = &[
    (Traits::READ_LANE,       &["v_readlane_b32", "v_readfirstlane_b32"]),
    (Traits::WRITE_LANE,      &["v_writelane_b32"]),
    (Traits::PERMLANE,        &["v_permlane*"]),
    (Traits::SWAP_LANES,      &["v_permlane??_swap_b32"]),
    (Traits::DIV_FMAS,        &["v_div_fmas_*"]),
    (Traits::V_NOP,           &["v_nop"]),
    (Traits::MASKED,          &["v_cndmask_*", "v_addc_*", "v_subb*", "v_*_co_ci_u32"]),
    (Traits::ACC_READ,        &["v_accvgpr_read_b32"]),
    (Traits::ACC_WRITE,       &["v_accvgpr_write_b32"]),
    (Traits::DOUBLE,          &["v_*f64*"]),
    (Traits::SINGLE,          &["v_mfma_f32_*x?f32", "v_*ma_f32_*_f32"]),
    (Traits::SPARSE,          &["v_smfmac_*", "v_swmmac_*"]),
    (Traits::FMA_F64,         &["v_fma_f64", "v_fmac_f64"]),
    (Traits::PACKED_PAIRS,    &["v_pk_add_f32", "v_pk_mul_f32", "v_pk_fma_f32", "v_pk_mov_b32"]),
    (Traits::BYTE_RESULT,     &["v_cvt_scalef32_*pk_fp4_*"]),
    (Traits::COPY,            &["?_mov_b*", "v_pk_mov_b32", "v_dual_mov_b32", "v_accvgpr_*", "v_cndmask_*", "s_cselect_*"]),
    (Traits::COPY,            &["v_read*lane_b32", "v_writelane_b32", "v_perm_b32", "v_bfi_b32", "?_pack_*", "v_swap_*"]),
    (Traits::FLOAT_ATOMIC,    &["*_atomic_f*"]),
    (Traits::SENDS_M0,        &["s_sendmsg", "s_sendmsghalt", "s_ttracedata"]),
    (Traits::INDEXES_BY_M0,   &["s_movrel*", "ds_*_addtid_b32", "v_interp_*"]),
    (Traits::DUAL,            &["v_dual_*"]),
    (Traits::PREFETCH,        &["*_prefetch_*"]),
    (Traits::DRAINS_REPLAYS,  &["s_sendmsg*", "s_trap", "s_?etreg_*"]),
    (Traits::DENORM_MODE,     &["s_denorm_mode"]),
    (Traits::SETREG,          &["s_setreg_*"]),
    (Traits::STARTS_INDEXING, &["s_set_gpr_idx_on"]),
];

/// The most patterns in a row of [`BY_NAME`].
const MOST_PATTERNS: usize = 6;

/// For each pattern, the characters that a name needs to match it. They rule out nearly all patterns at a glance.
static NEEDED: [[u64; MOST_PATTERNS]; BY_NAME.len()] = {
    let (mut needed, mut row) = ([[0; MOST_PATTERNS]; BY_NAME.len()], 0);
    while row < BY_NAME.len() {
        let (patterns, mut index) = (BY_NAME[row].1, 0);
        while index < patterns.len() {
            needed[row][index] = characters(patterns[index].as_bytes());
            index += 1;
        }
        row += 1;
    }
    needed
};

/// A set of the characters in a text, but for wildcards. Some share a bit.
const fn characters(mut text: &[u8]) -> u64 {
    let mut set = 0;
    while let [byte, rest @ ..] = text {
        set |= if matches!(byte, b'*' | b'?') { 0 } else { 1 << (*byte % 64) };
        text = rest;
    }
    set
}

/// The traits that follow from a mnemonic.
pub fn by_name(name: &str) -> Traits {
    let (mut traits, present) = (Traits::empty(), characters(name.as_bytes()));
    for (&(flag, patterns), needed) in BY_NAME.iter().zip(&NEEDED) {
        for (pattern, needed) in patterns.iter().zip(needed) {
            if needed & !present == 0 && matches(pattern.as_bytes(), name.as_bytes()) {
                traits |= flag;
            }
        }
    }
    traits
}

/// `*` stands for any text, and `?` for one character. This runs for each new mnemonic, so it allocates nothing.
fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*'], _) => true,
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        ([wanted, pattern @ ..], [found, name @ ..]) => (wanted == found || *wanted == b'?') && matches(pattern, name),
        _ => pattern.is_empty() && name.is_empty(),
    }
}

/// The traits that follow from the unit that runs an instruction, and from what it does there.
pub fn by_effects(instruction: &Instruction) -> Traits {
    let unit = match instruction.class() {
        Class::ScalarAlu => Traits::SALU,
        Class::VectorAlu | Class::Interpolation => Traits::VALU,
        Class::Transcendental => Traits::VALU | Traits::TRANS,
        Class::Dot => Traits::VALU | Traits::DOT,
        Class::Matrix => Traits::VALU | Traits::MATRIX,
        Class::ScalarMemory => Traits::SMEM,
        Class::Lds | Class::LdsDirect => Traits::LDS,
        Class::Gds => Traits::LDS | Traits::SENDS_M0,
        Class::Buffer => Traits::VMEM | Traits::BUFFER,
        Class::Global | Class::AsyncCopy => Traits::VMEM,
        Class::Flat => Traits::VMEM | Traits::FLAT,
        Class::Scratch => Traits::VMEM | Traits::SCRATCH,
        Class::Image | Class::ImageSample | Class::ImageBvh => Traits::VMEM | Traits::IMAGE,
        Class::Export => Traits::EXPORT,
        Class::Nop => Traits::NOP,
        Class::Branch | Class::Message | Class::Control => Traits::CONTROL,
        Class::Barrier => Traits::CONTROL | Traits::BARRIER,
        Class::Tensor | Class::Wait | Class::Hint => Traits::empty(),
    };
    let memory = match instruction.memory() {
        Some(Memory::Store | Memory::Atomic | Memory::AtomicReturn) => Traits::STORE,
        Some(Memory::LoadToLds | Memory::StoreFromLds) => Traits::TO_LDS,
        _ => Traits::empty(),
    };
    let flow = match instruction.flow() {
        Flow::Jump | Flow::ConditionalJump => Traits::BRANCH,
        Flow::IndirectJump | Flow::ConditionalIndirectJump => Traits::BRANCH | Traits::INDIRECT_JUMP,
        Flow::Call | Flow::IndirectCall => Traits::CALL,
        _ => Traits::empty(),
    };
    unit | memory | flow
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pattern_is_ruled_out_for_a_name_that_it_matches() {
        for &(flag, patterns) in BY_NAME {
            for (pattern, any) in patterns.iter().flat_map(|pattern| [(pattern, ""), (pattern, "_z9")]) {
                assert!(by_name(&pattern.replace('*', any).replace('?', "q")).contains(flag), "{pattern}");
            }
        }
    }
}
