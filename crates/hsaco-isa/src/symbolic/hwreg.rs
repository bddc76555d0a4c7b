//! Bits of a hardware register: `hwreg(HW_REG_MODE, 4, 2)`.

use hsaco_table::Set::{self, *};

use super::{Entry, name_of, value_of};
use crate::parse::{Cursor, Parse};
use crate::print::Text;

const PREFIX: &str = "HW_REG_";
pub const MODE: u32 = 1;
/// `FLAT_SCR_LO` and `FLAT_SCR_HI`.
pub const FLAT_SCRATCH: [u32; 2] = [20, 21];

#[rustfmt::skip]
const REGISTERS: &[Entry] = &[
    Entry("MODE",                   1,   Set::FIRST,    Gfx1170),
    Entry("WAVE_MODE",              1,   Gfx1200,       Set::LAST),
    Entry("STATUS",                 2,   Set::FIRST,    Gfx1170),
    Entry("WAVE_STATUS",            2,   Gfx1200,       Set::LAST),
    Entry("TRAPSTS",                3,   Set::FIRST,    Gfx1170),
    Entry("HW_ID",                  4,   Set::FIRST,    Gfx950),
    Entry("WAVE_STATE_PRIV",        4,   Gfx1200,       Set::LAST),
    Entry("GPR_ALLOC",              5,   Set::FIRST,    Gfx1170),
    Entry("WAVE_GPR_ALLOC",         5,   Gfx1200,       Set::LAST),
    Entry("LDS_ALLOC",              6,   Set::FIRST,    Gfx1170),
    Entry("WAVE_LDS_ALLOC",         6,   Gfx1200,       Set::LAST),
    Entry("IB_STS",                 7,   Set::FIRST,    Set::LAST),
    Entry("PERF_SNAPSHOT_DATA",     10,  Gfx1200,       Set::LAST),
    Entry("PERF_SNAPSHOT_PC_LO",    11,  Gfx1200,       Set::LAST),
    Entry("PERF_SNAPSHOT_PC_HI",    12,  Gfx1200,       Set::LAST),
    Entry("SH_MEM_BASES",           15,  Gfx9Generic,   Gfx1170),
    Entry("PERF_SNAPSHOT_DATA1",    15,  Gfx1200,       Set::LAST),
    Entry("TBA_LO",                 16,  Gfx9Generic,   Gfx1030),
    Entry("PERF_SNAPSHOT_DATA2",    16,  Gfx1200,       Set::LAST),
    Entry("TBA_HI",                 17,  Gfx9Generic,   Gfx1030),
    Entry("WAVE_EXCP_FLAG_PRIV",    17,  Gfx1200,       Set::LAST),
    Entry("TMA_LO",                 18,  Gfx9Generic,   Gfx1030),
    Entry("PERF_SNAPSHOT_PC_LO",    18,  Gfx1100,       Gfx1170),
    Entry("WAVE_EXCP_FLAG_USER",    18,  Gfx1200,       Set::LAST),
    Entry("TMA_HI",                 19,  Gfx9Generic,   Gfx1030),
    Entry("PERF_SNAPSHOT_PC_HI",    19,  Gfx1100,       Gfx1170),
    Entry("WAVE_TRAP_CTRL",         19,  Gfx1200,       Set::LAST),
    Entry("XCC_ID",                 20,  Gfx94Generic,  Gfx950),
    Entry("FLAT_SCR_LO",            20,  Gfx1010,       Gfx1170),
    Entry("WAVE_SCRATCH_BASE_LO",   20,  Gfx1200,       Set::LAST),
    Entry("SQ_PERF_SNAPSHOT_DATA",  21,  Gfx94Generic,  Gfx950),
    Entry("FLAT_SCR_HI",            21,  Gfx1010,       Gfx1170),
    Entry("WAVE_SCRATCH_BASE_HI",   21,  Gfx1200,       Set::LAST),
    Entry("SQ_PERF_SNAPSHOT_DATA1", 22,  Gfx94Generic,  Gfx950),
    Entry("XNACK_MASK",             22,  Gfx1010,       Gfx1013),
    Entry("SQ_PERF_SNAPSHOT_PC_LO", 23,  Gfx94Generic,  Gfx950),
    Entry("HW_ID1",                 23,  Gfx1010,       Gfx1170),
    Entry("WAVE_HW_ID1",            23,  Gfx1200,       Set::LAST),
    Entry("SQ_PERF_SNAPSHOT_PC_HI", 24,  Gfx94Generic,  Gfx950),
    Entry("HW_ID2",                 24,  Gfx1010,       Gfx1170),
    Entry("WAVE_HW_ID2",            24,  Gfx1200,       Set::LAST),
    Entry("POPS_PACKER",            25,  Gfx1010,       Gfx1030),
    Entry("WAVE_SCHED_MODE",        26,  Gfx1200,       Set::LAST),
    Entry("PERF_SNAPSHOT_DATA",     27,  Gfx1100,       Gfx1170),
    Entry("IB_STS2",                28,  Gfx125Generic, Set::LAST),
    Entry("SHADER_CYCLES",          29,  Gfx1030,       Gfx1170),
    Entry("SHADER_CYCLES_LO",       29,  Gfx1200,       Set::LAST),
    Entry("SHADER_CYCLES_HI",       30,  Gfx1200,       Set::LAST),
    Entry("WAVE_DVGPR_ALLOC_LO",    31,  Gfx1200,       Set::LAST),
    Entry("WAVE_DVGPR_ALLOC_HI",    32,  Gfx1200,       Set::LAST),
    Entry("XNACK_STATE_PRIV",       33,  Gfx125Generic, Set::LAST),
    Entry("XNACK_MASK",             34,  Gfx125Generic, Set::LAST),
    Entry("HW_ID",                  23,  Gfx1010,       Gfx1030),
];

/// The register's number, the first of the bits, and how many they are.
pub fn split(value: u32) -> (u32, u32, u32) {
    (value & 63, value >> 6 & 31, (value >> 11) + 1)
}

pub fn print(value: u32, set: Set, out: &mut Vec<u8>) {
    let (id, offset, size) = split(value);
    out.text("hwreg(");
    match name_of(REGISTERS, id, set) {
        Some(name) => out.joined("", [PREFIX, name], Vec::text),
        None => out.decimal(id.into()),
    }
    if (offset, size) != (0, 32) {
        for number in [offset, size] {
            out.text(", ");
            out.decimal(number.into());
        }
    }
    out.push(b')');
}

fn parse_id(set: Set, cursor: &mut Cursor) -> Parse<u32> {
    // The names that gained `WAVE_` in gfx12 are still understood without it.
    let lookup = |name: &[u8]| {
        let name = name.strip_prefix(PREFIX.as_bytes())?;
        let renamed = value_of(REGISTERS, &[b"WAVE_", name].concat(), set).filter(|_| name != b"SCHED_MODE");
        value_of(REGISTERS, name, set).max(renamed)
    };
    let at = cursor.position();
    match cursor.take_name(lookup) {
        Some(id) => id.ok_or(cursor.fault_at(at, "this processor has no such hardware register")),
        None => parse_number(0, cursor),
    }
}

/// The id, the offset or the size.
fn parse_number(index: usize, cursor: &mut Cursor) -> Parse<u32> {
    let (least, most, cause) = [
        (0, 63, "expected a hardware register, or its number from 0 to 63"),
        (0, 31, "the offset must be from 0 to 31"),
        (1, 32, "the size must be from 1 to 32"),
    ][index];
    cursor.in_range(least, most, cause)
}

pub fn parse(set: Set, cursor: &mut Cursor) -> Parse<u32> {
    let mut parts = [None; 3];
    if cursor.take_call("hwreg") {
        parts[0] = Some(parse_id(set, cursor)?);
        if cursor.take(b',') {
            parts[1] = Some(parse_number(1, cursor)?);
            cursor.expect(b',')?;
            parts[2] = Some(parse_number(2, cursor)?);
        }
        cursor.expect(b')')?;
    } else if cursor.take(b'{') {
        // `{id: 1, offset: 4, size: 2}`, in any order.
        while cursor.peek() != b'}' && {
            let at = cursor.position();
            let index =
                cursor.name(|name| Some(super::position(&["id", "offset", "size"], name)), "expected a field")?;
            cursor.expect(b':')?;
            let index = index.map(|index| index as usize).filter(|&index| parts[index].is_none());
            let index = index.ok_or(cursor.fault_at(at, "expected id, offset or size, each at most once"))?;
            parts[index] = Some(parse_number(index, cursor)?);
            cursor.take(b',')
        } {}
        cursor.expect(b'}')?;
    } else {
        return cursor.in_range(0, 0xffff, "expected hwreg(…) or a number of 16 bits");
    }
    Ok(parts[0].unwrap_or(0) | parts[1].unwrap_or(0) << 6 | (parts[2].unwrap_or(32) - 1) << 11)
}
