//! The operand of `s_version`, which the disassembler writes with predefined symbols.

use crate::print::Text;

const VERSIONS: [(&str, u32); 4] =
    [("UC_VERSION_GFX7", 0), ("UC_VERSION_GFX10", 4), ("UC_VERSION_GFX11", 6), ("UC_VERSION_GFX12", 9)];
const FLAGS: [(&str, u32); 3] =
    [("UC_VERSION_W64_BIT", 0x2000), ("UC_VERSION_W32_BIT", 0x4000), ("UC_VERSION_MDP_BIT", 0x8000)];

pub fn print(value: u32, out: &mut Vec<u8>) {
    if value & 0x1f00 != 0 {
        return out.hex(value.into());
    }
    let flags = FLAGS.iter().filter(|flag| value & flag.1 != 0);
    out.extend(flags.clone().skip(1).map(|_| b'('));
    match VERSIONS.iter().find(|version| version.1 == value & 0xff) {
        Some(version) => out.text(version.0),
        None => out.decimal((value & 0xff).into()),
    }
    out.joined(")", flags, |out, flag| out.joined("", ["|", flag.0], Vec::text));
}

pub fn value_of(name: &[u8]) -> Option<i64> {
    VERSIONS.iter().chain(&FLAGS).find(|entry| entry.0.as_bytes() == name).map(|entry| entry.1.into())
}
