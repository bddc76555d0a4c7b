//! The lines in `lines.txt`, whose head explains them.

use hsaco_isa::{Dialect, Instruction, Isa, Numbers, Processor};

fn isa_named(heading: &str) -> Isa {
    let mut words = heading.split(' ');
    let mut isa = Isa::new(Processor::named(words.next().unwrap()).unwrap());
    for word in words {
        match word {
            "llvm23" => isa = isa.with_dialect(Dialect::Llvm23),
            "lenient" => isa = isa.with_leniency(true),
            "zero-sources" => isa = isa.with_zero_sources(Some(true)),
            "no-zero-sources" => isa = isa.with_zero_sources(Some(false)),
            feature => assert!(isa.set_feature(&feature[1..], feature.starts_with('+'))),
        }
    }
    isa
}

fn text_of(isa: &Isa, instruction: &Instruction) -> String {
    let mut text = Vec::new();
    isa.print(instruction, &mut text, &|_, _| {});
    String::from_utf8(text).unwrap()
}

fn bytes_of(words: &str) -> Vec<u8> {
    words.split(' ').flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes()).collect()
}

#[test]
fn every_line_holds() {
    let mut isa = isa_named("generic");
    for line in include_str!("lines.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            isa = isa_named(heading);
            continue;
        }
        let relations = [" == ", " => ", " <= ", " !! "];
        let (relation, (text, other)) =
            relations.iter().find_map(|relation| Some((relation.trim(), line.split_once(relation)?))).expect(line);
        let parsed = isa.parse(text.as_bytes(), &mut Numbers);
        if relation == "!!" {
            let message = parsed.expect_err(line).message;
            assert!(message.contains(other), "{line}: {message}");
            continue;
        }
        let bytes = bytes_of(other);
        if relation != "<=" {
            assert_eq!(isa.encode(&parsed.expect(line)).bytes(), bytes, "{line}");
        }
        if relation != "=>" {
            let decoded = isa.decode_compiled(&bytes).expect(line);
            assert_eq!((text_of(&isa, &decoded).as_str(), decoded.size()), (text, bytes.len()), "{line}");
            assert_eq!(isa.reproduces(&decoded, &bytes), relation == "==", "{line}");
        }
    }
}

#[test]
fn what_llvm_accepts_to_no_good_effect_gets_a_warning() {
    for (heading, text, cause) in [
        ("gfx900", "v_add_f64 v[0:1], 0.5, v[2:3]", None),
        ("gfx900", "v_sqrt_f64 v[0:1], 0.1", Some("low half")),
        ("gfx700", "v_div_scale_f32 v0, vcc, v1, v2, v3 clamp", Some("no effect")),
        ("gfx1200", "global_atomic_add_u32 v[2:3], v4, off th:TH_ATOMIC_RETURN", Some("v0")),
        ("gfx1250 llvm23 lenient", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], 0", Some("earlier release")),
        ("gfx1251 lenient", "v_pk_add_f64 v[0:3], v[4:7], v[8:11]", None),
        ("gfx1200 llvm23 lenient", "v_add_f16 v0, v1, v2", None),
    ] {
        let warning = isa_named(heading).parse(text.as_bytes(), &mut Numbers).unwrap().warning();
        assert_eq!(warning.map(|warning| warning.contains(cause.unwrap())), cause.map(|_| true), "{text}");
    }
}

#[test]
fn operands_that_share_a_literal_keep_their_own_marks() {
    let isa = isa_named("gfx1250");
    for text in ["s_fmamk_f32 s0, s1, 0xfffffff0, lit(0xfffffff0)", "s_fmamk_f32 s0, s1, lit(0x4d2), 0x4d2"] {
        assert_eq!(text_of(&isa, &isa.parse(text.as_bytes(), &mut Numbers).unwrap()), text);
    }
}

#[test]
fn asking_for_a_literal_changes_no_value() {
    let isa = isa_named("gfx1250");
    for (text, words) in [
        ("v_sqrt_f64 v[4:5], lit(4.0)", "7e0868fe 00000000 40100000"),
        ("v_sqrt_f64_e64 v[4:5], lit(4.0)", "d5b40004 000000ff 40100000"),
        ("s_mov_b64 s[4:5], lit(0x700000003)", "be8401fe 00000003 00000007"),
    ] {
        assert_eq!(isa.encode(&isa.parse(text.as_bytes(), &mut Numbers).unwrap()).bytes(), bytes_of(words), "{text}");
    }
}

#[test]
fn only_compiled_code_may_have_other_fixed_bits() {
    let tensor_load = bytes_of("d0310000 00000000 7c7c1008");
    let scaled_product = bytes_of("cc3a0000 04026530 cc880000 1a024110");
    for heading in ["gfx1250", "gfx1250 llvm23"] {
        let isa = isa_named(heading);
        assert_eq!(isa.decode(&tensor_load), None);
        assert_eq!(isa.decode(&scaled_product).unwrap().name(), "v_wmma_ld_scale16_paired_b64");
        assert!(!isa.decode_compiled(&scaled_product[..8]).unwrap().stands_alone());
    }
}

#[test]
fn bits_of_either_dialect_are_canonical() {
    for (gpu, words, is_canonical) in [
        ("gfx1250", "d5030000 00020501", true),
        ("gfx1250", "d5030000 02020501", true),
        ("gfx1250", "d5030000 04020501", false),
        ("gfx1310", "d5030000 00020501", false),
        ("gfx1250", "d5030000 020202fe 12345678 9abcdef0", false),
        ("gfx1250", "cc280000 1a020902", false),
        ("gfx1250", "7e000100", false),
        ("gfx1250", "be8400fc", false),
        ("gfx906", "d1050004 0001ff02 b0050077", false),
    ] {
        for isa in Dialect::ALL.map(|dialect| isa_named(gpu).with_dialect(dialect)) {
            assert_eq!(isa.is_canonical(&isa.decode_compiled(&bytes_of(words)).unwrap()), is_canonical, "{words}");
        }
    }
}

#[test]
fn an_unknown_mnemonic_gets_help() {
    let help = |text: &str| isa_named("gfx900").parse(text.as_bytes(), &mut Numbers).unwrap_err().help.unwrap();
    assert!(help("v_mvo_b32 v0, v1").contains("v_mov_b32"));
    assert!(help("v_accvgpr_read_b32 v0, a0").contains("gfx908"));
}
