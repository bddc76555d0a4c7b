//! The source fields that an instruction has and does not read.
//!
//! LLVM 22 leaves them 0, which is the code of `s0`. Later compilers put the constant 0 there from gfx10 on.

use hsaco_isa::Isa;

/// Where the three sources are in the second word of a VOP3 or VOP3P instruction.
const SHIFTS: [u32; 3] = [0, 9, 18];
const FIELD: u32 = 0x1ff;
const CONSTANT_ZERO: u32 = 0x80;
/// Another constant. It has a low bit too, because the field of a lane mask has no room for the high one.
const CONSTANT_TWO: u32 = 0x82;

/// The bits that put the constant 0 into the unused sources of an instruction, which is encoded as LLVM 22 would.
pub fn zero_sources(isa: &Isa, bytes: &[u8]) -> u32 {
    let Some(&second) = bytes.get(4..).and_then(<[u8]>::first_chunk) else { return 0 };
    if isa.processor().set < hsaco_gpu::Set::Gfx1010 || !matches!(bytes[3], 0xd4..=0xd7 | 0xcc) {
        return 0;
    }
    // A field is unused if the instruction forgets what it holds.
    let is_unused = |shift: &u32| {
        let mut changed = bytes.to_vec();
        set_bits(&mut changed, CONSTANT_TWO << shift);
        isa.decode(&changed).is_some_and(|instruction| isa.encode(&instruction).bytes() == bytes)
    };
    let empty = SHIFTS.into_iter().filter(|shift| u32::from_le_bytes(second) >> shift & FIELD == 0);
    empty.filter(is_unused).map(|shift| CONSTANT_ZERO << shift).sum()
}

/// Sets bits in the second word of an instruction, if it has one.
#[inline]
pub fn set_bits(bytes: &mut [u8], bits: u32) {
    bytes.iter_mut().skip(4).zip(bits.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
}
