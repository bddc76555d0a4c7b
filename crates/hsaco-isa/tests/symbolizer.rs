//! Printing with names in the place of numbers.

use hsaco_isa::{Argument, Isa, Numbers, Processor, Symbolizer};

/// Names every branch target, and the constant that is this argument.
struct Names(usize, Argument);

impl Symbolizer for Names {
    fn branch_target(&mut self, out: &mut Vec<u8>) -> bool {
        out.extend(b"label");
        true
    }

    fn constant(&mut self, index: usize, constant: Argument, out: &mut Vec<u8>) -> bool {
        let is_named = (index, constant) == (self.0, self.1);
        if is_named {
            out.extend(b"name");
        }
        is_named
    }
}

#[test]
fn names_stand_in_for_targets_and_constants() {
    let isa = Isa::new(Processor::named("gfx1100").unwrap());
    let literal = Argument::Literal(0x1234);
    for (text, mut names, expected) in [
        ("s_branch 65535", Names(0, literal), "s_branch label"),
        ("s_call_b64 s[0:1], 3", Names(0, literal), "s_call_b64 s[0:1], label"),
        ("s_add_u32 s0, 0x1234, s0", Names(1, literal), "s_add_u32 s0, name, s0"),
        ("s_add_i32 s0, 0x1234, 4", Names(2, Argument::Inline(4)), "s_add_i32 s0, 0x1234, name"),
        ("v_fmamk_f32 v0, v1, 0x1234, v2", Names(2, literal), "v_fmamk_f32 v0, v1, name, v2"),
        ("v_add_f32_e64 v0, v1, -|0x1234| clamp", Names(2, literal), "v_add_f32_e64 v0, v1, -|name| clamp"),
        (
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0x1234",
            Names(1, Argument::Immediate(0x1234)),
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE), name",
        ),
        ("s_endpgm", Names(0, Argument::Immediate(0)), "s_endpgm"),
    ] {
        let encoding = isa.encode(&isa.parse(text.as_bytes(), &mut Numbers).unwrap());
        let mut out = Vec::new();
        isa.print_with(&isa.decode(encoding.bytes()).unwrap(), &mut names, &mut out);
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
