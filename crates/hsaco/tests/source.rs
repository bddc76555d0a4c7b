//! `disasm --source`: what it writes must give the code object back, and take edits as the real source would.

use hsaco::asm::Assembler;
use hsaco::link::Linker;
use hsaco_elf::{Elf, Section};
use hsaco_link as link;
use hsaco_link::{BuildId, Input, Options, Product, Separation, Symbolic, Unresolved};
use hsaco_source::Source;
use md5::{Digest, Md5};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const ADDRESSES: &str = include_str!("source/addresses.s");

fn assemble(gpu: &str, source: &str) -> Vec<u8> {
    Assembler::new().target(gpu.parse().unwrap()).assemble("original.s", source.as_bytes()).unwrap().object
}

fn link_with(objects: &[&[u8]], change: impl FnOnce(&mut Options)) -> Vec<u8> {
    let mut options = Options { unresolved: Unresolved::Nothing, ..Options::default() };
    change(&mut options);
    link::link(&objects.iter().map(|object| Input::new("original.o", object)).collect::<Vec<_>>(), &options)
        .unwrap()
        .code_object
}

fn original(gpu: &str, source: &str) -> Vec<u8> {
    link_with(&[&assemble(gpu, source)], |_| {})
}

fn rebuild(source: &str) -> Vec<u8> {
    Linker::new()
        .build(&Assembler::new(), &[("source.s", source.as_bytes())])
        .unwrap_or_else(|error| panic!("{error}"))
        .code_object
}

/// The header's identity, and each loaded section.
fn loaded(code_object: &[u8]) -> Vec<String> {
    let elf = Elf::parse(code_object).unwrap();
    let describe = |it: Section| {
        let (name, bytes) = (String::from_utf8_lossy(elf.section_name(&it).unwrap()), elf.section_data(&it).unwrap());
        format!("{name} {:#x} {:#x} {}", it.address, it.size, hex::encode(Md5::digest(bytes)))
    };
    let header = format!("{} {} {:#x}", elf.header.os_abi(), elf.header.abi_version(), elf.header.flags);
    [header].into_iter().chain(elf.sections().unwrap().filter(Section::is_loaded).map(describe)).collect()
}

/// The source of a code object, which must give it back.
#[track_caller]
fn round_trip(code_object: &[u8]) -> (String, Vec<String>) {
    let Source { text, warnings, mismatch } = Source::of(code_object).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert_eq!(mismatch, None, "{text}");
    assert_eq!(loaded(&rebuild(&text)), loaded(code_object));
    (text, warnings)
}

fn patch(code_object: &mut [u8], section: &str, offset: usize, bits: u8) {
    let start = Elf::parse(code_object).unwrap().section_named(section).unwrap().unwrap().offset as usize;
    code_object[start + offset] ^= bits;
}

#[test]
fn added_code_moves_everything_as_a_rebuild_does() {
    const MARKER: &str = "s_setprio 3";
    let marked = ADDRESSES.replace("; here\n", &format!("\n{MARKER}\n"));
    for gpu in ["gfx700", "gfx803", "gfx900:xnack+", "gfx1010", "gfx1030", "gfx11-generic", "gfx1201", "gfx1250"] {
        let (text, warnings) = round_trip(&original(gpu, &marked));
        assert_eq!(warnings, [""; 0]);
        assert_eq!(text.matches(MARKER).count(), 7);
        assert_eq!(text.matches(".amdhsa_kernel").count(), 2);
        for words in [0, 3, 64, 1500] {
            let edit = |source: &str| source.replace(MARKER, &"s_nop 1\n".repeat(words));
            assert_eq!(loaded(&rebuild(&edit(&text))), loaded(&original(gpu, &edit(&marked))), "{gpu} {words}");
        }
    }
}

#[test]
fn a_distance_in_one_wide_literal_moves_too() {
    let source = "f: s_get_pc_i64 s[0:1]\ns_add_nc_u64 s[0:1], s[0:1], data@rel64+4\ns_add_pc_i64 end-next\n\
                  next: s_setprio 3\nend: s_endpgm\n.data\ndata: .long 0";
    let edit = |source: &str| source.replace("s_setprio 3", ".fill 99, 4, 0");
    let (text, warnings) = round_trip(&original("gfx1250", source));
    assert!(warnings.is_empty());
    assert_eq!(loaded(&rebuild(&edit(&text))), loaded(&original("gfx1250", &edit(source))));
}

#[test]
fn however_it_was_linked_it_comes_back() {
    let changes: [fn(&mut Options); 8] = [
        |it| (it.relro_padding, it.gnu_hash) = (false, false),
        |it| (it.relro, it.sysv_hash, it.bind_now) = (false, false, true),
        |it| (it.symbolic, it.apply_dynamic_relocations) = (Symbolic::TOTAL, true),
        |it| (it.build_id, it.soname) = (Some(BuildId::Sha1), Some("lib \"x\".so".into())),
        |it| (it.separation, it.max_page_size) = (Separation::Segments, 0x10000),
        |it| (it.product, it.entry) = (Product::Pie, Some("first".into())),
        |it| it.strip = link::Strip::All,
        |it| it.script.read("SECTIONS { . = 0x5000; .text : { *(.text) } . = 0x9000; .data : { *(.data) } }").unwrap(),
    ];
    let objects =
        [ADDRESSES, ".globl elsewhere\n.data\nhelper: elsewhere: .quad helper"].map(|it| assemble("gfx900", it));
    for change in changes {
        round_trip(&link_with(&[&objects[0], &objects[1]], change));
    }
    round_trip(&link_with(&[&objects[1]], |it| it.gc_sections = true));
}

#[test]
fn older_code_objects_come_back() {
    let mut version3 = original("gfx906", ADDRESSES);
    (version3[8], version3[49]) = (1, 2);
    assert!(round_trip(&version3).0.contains("\"header 64 1 0x22f\""));

    let source = ".amdgcn_target \"amdgcn-amd-mesa3d--gfx803\"\n.globl k\n.amdgpu_hsa_kernel k\n.p2align 8\n\
                  k:\n.amd_kernel_code_t\n.end_amd_kernel_code_t\ns_endpgm";
    let mut version2 = rebuild(source);
    version2[7] = 64;
    assert!(round_trip(&version2).0.contains(".amdgpu_hsa_kernel k"));
}

#[test]
fn unusual_bits_stay_and_the_rest_stays_readable() {
    // A wave64 kernel, with an unused source as later compilers fill it, and one as earlier compilers do.
    let code = ".hsaco_wave_size 64\nv_cmp_eq_u32 vcc, 0, v0\n\
                .hsaco_zero_unused_sources 1\nv_mul_lo_u32 v0, s7, v8\n.hsaco_zero_unused_sources 0\nv_mul_lo_u32 v1, s7, v8";
    let source = ADDRESSES.replace("s_mov_b32 s0, 1", code);
    let mut code_object = original("gfx1030", &source);
    patch(&mut code_object, ".rodata", 48, 0xc0);
    patch(&mut code_object, ".rodata", 62, 0x01);
    let text = round_trip(&code_object).0;
    for line in [
        ".hsaco_reserved_bits 48, 0xc0\n",
        ".hsaco_reserved_bits 60, 0x10000\n",
        ".hsaco_wave_size 64\n",
        "v_cmp_eq_u32_e32 vcc, 0, v0\n",
        "\tv_mul_lo_u32 v0, s7, v8\n",
        "\tv_mul_lo_u32 v1, s7, v8 odd_bits:[0x0,0x2000000]\n",
    ] {
        assert!(text.contains(line), "{line}{text}");
    }

    // More SGPRs than a directive can ask for, and a number that MessagePack could hold in fewer bytes.
    let note =
        ".section .note,\"a\",@note\n.long 7, 5, 32\n.asciz \"AMDGPU\"\n.byte 0, 0x81, 0xa1, 'a', 0xcc, 1, 0, 0, 0";
    let mut code_object = original("gfx900", &format!("{ADDRESSES}{note}"));
    patch(&mut code_object, ".rodata", 49, 0x02);
    patch(&mut code_object, ".rodata", 48, 0x80);
    let text = round_trip(&code_object).0;
    assert!(text.contains(".quad first@rel64+16") && text.contains(".amdhsa_kernel second"), "{text}");
    assert!(text.contains(".amdgpu_metadata") && text.contains("; Metadata that YAML would not give back"));
}

#[test]
fn code_from_later_compilers_is_text() {
    let code = ".long 0xd7634800, 0x02010300\n.long 0xd5010002, 0x00020505";
    let text = round_trip(&original("gfx1201", code)).0;
    assert!(
        text.contains("\tv_or_b16 v0.h, v0.h, 1") && text.contains("\tv_cndmask_b32_e64 v2, v5, v2, s0\n"),
        "{text}"
    );
}

#[test]
fn a_branch_that_the_assembler_would_pad_keeps_its_distance() {
    let text = round_trip(&original("gfx1010", ".long 0xbf82003f\n.fill 63, 4, 0xbf800001\ns_endpgm")).0;
    assert!(text.contains("-.)/4-1, 0xbf82 ; s_branch 63"), "{text}");
}

#[test]
fn an_address_that_is_not_recovered_gets_a_comment_and_a_warning() {
    let source = ".type f,@function\nf: s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, s5\ns_branch 4000\n.size f, .-f";
    let (text, warnings) = round_trip(&original("gfx900", source));
    assert!(text.contains("s_getpc_b64 s[0:1] ; warning: this computed") && text.contains("s_branch 4000 ; warning"));
    assert!(warnings.len() == 2 && warnings[0].contains(" in f: this computed address"), "{warnings:?}");
}

#[test]
fn a_source_that_cannot_give_its_object_back_says_so() {
    let mut code_object = original("gfx900", ADDRESSES);
    patch(&mut code_object, ".hash", 8, 0x40);
    assert_eq!(Source::of(&code_object).unwrap().mismatch.unwrap(), "section .hash comes out differently");
}

#[test]
fn an_object_file_has_the_source_of_what_it_links_to() {
    let text = String::from_utf8(Source::of(&assemble("gfx900", ADDRESSES)).unwrap().text).unwrap();
    assert_eq!(loaded(&rebuild(&text)), loaded(&original("gfx900", ADDRESSES)));
    let incomplete = assemble("gfx900", ".hidden f\ns_add_u32 s0, s0, f@rel32@lo");
    assert!(Source::of(&incomplete).err().unwrap().to_string().contains("does not link alone"));
}

#[test]
fn odd_bits_stay_when_an_operand_is_edited() {
    let text = round_trip(&original("gfx1250", ".long 0x7e000100, 0xcc280074, 0x18002974")).0;
    assert!(
        text.contains("\tv_nop odd_bits:[0x100]\n") && text.contains("s[20:21] op_sel_hi:[1,0] odd_bits:["),
        "{text}"
    );
    let edited = rebuild(&text.replace("f32 v[116:117]", "f32 v[6:7]"));
    assert_eq!(loaded(&edited), loaded(&original("gfx1250", ".long 0x7e000100, 0xcc280006, 0x18002974")));
    assert!(
        try_edit(&text.replace("v_nop", "v_mov_b32 v0, v1")).unwrap_err().contains("would make another instruction")
    );
}

fn try_edit(source: &str) -> Result<Vec<u8>, String> {
    let built = Linker::new().build(&Assembler::new(), &[("edited.s", source.as_bytes())]);
    built.map(|linked| linked.code_object).map_err(|error| error.to_string())
}

/// Makes one edit in a source, and in the source of its code object. The second builds what the first does, or stops.
#[track_caller]
fn edit_both(gpu: &str, source: &str, edit: impl Fn(&str) -> String) -> Result<(), String> {
    let edited = try_edit(&edit(&round_trip(&original(gpu, source)).0));
    let edited = edited
        .inspect_err(|error| assert!(error.contains("edited.s:") && error.contains(", but must be "), "{error}"))?;
    assert_eq!(loaded(&edited), loaded(&original(gpu, &edit(source))));
    Ok(())
}

fn grown(source: &str) -> String {
    source.replace("s_setprio 3", &"s_nop 1\n".repeat(64))
}

/// A function that starts with `code`, has room to grow after that, and is followed by `rest`.
fn function(code: &str, rest: &str) -> String {
    format!(
        ".type f,@function\nf: s_getpc_b64 s[4:5]\n.Lpc: {}\ns_setprio 3\n.Lend: s_endpgm\n.size f, .-f\n{rest}",
        code.replace(';', "\n")
    )
}

#[test]
fn an_address_outside_its_table_moves_with_the_table_or_stops_the_edit() {
    let before_table = "s_add_u32 s4, s4, table@rel32@lo-796; s_addc_u32 s5, s5, table@rel32@hi-788";
    let table = ".data\ntable: .long 1, 2\n.quad table-4000\n";
    assert_eq!(edit_both("gfx942", &function(before_table, table), grown), Ok(()));
    let two_tables = function(before_table, &format!("{table}.rodata\nother: .long 3"));
    assert!(edit_both("gfx942", &two_tables, grown).unwrap_err().contains("points outside its data"));
    assert_eq!(edit_both("gfx942", &two_tables, |source| source.replace("s_setprio 3", "s_nop 1")), Ok(()));
}

#[test]
fn a_distance_that_stays_a_number_stops_the_edit_that_changes_it() {
    let small = function("s_add_u32 s4, s4, 16; s_addc_u32 s5, s5, 0; s_setpc_b64 s[4:5]", "");
    assert!(edit_both("gfx942", &small, grown).unwrap_err().contains("holds this distance as a number"));
    let computed = function("s_add_u32 s4, s4, s6; s_addc_u32 s5, s5, 0; s_setpc_b64 s[4:5]", "");
    assert!(edit_both("gfx942", &computed, grown).unwrap_err().contains("worked out at run time"));

    let forward = function("s_add_u32 s4, s4, .Lend-.Lpc; s_addc_u32 s5, s5, 0; s_setpc_b64 s[4:5]", "");
    assert_eq!(edit_both("gfx942", &forward, grown), Ok(()));
    let text = round_trip(&original("gfx942", &forward)).0;
    let label = text.lines().take_while(|line| !line.contains("s_endpgm")).last().unwrap();
    let backward = text.replace(&format!("{label}\n"), "").replace("f:\n", &format!("f:\n{label}\n"));
    assert!(try_edit(&backward).unwrap_err().contains("upper half of the address above is a constant"));
}

#[test]
fn distances_in_data_move_with_their_functions() {
    for table in [".long g-.", ".quad g-.", ".long g-table, f-table", ".long 0, 0, g-(table+8), f-(table+8)"] {
        let source = function("", &format!(".type g,@function\ng: s_endpgm\n.rodata\ntable: {table}"));
        assert_eq!(edit_both("gfx942", &source, grown), Ok(()), "{table}");
    }
    let mixed = function("", ".type g,@function\ng: s_endpgm\n.rodata\ntable: .long 7, g-.");
    assert!(edit_both("gfx942", &mixed, grown).unwrap_err().contains("may be this distance"));
}

#[test]
fn the_second_entry_stays_where_firmware_enters() {
    let source = ".globl k\n.type k,@function\nk: s_setprio 3\ns_branch .Lbody\n.p2align 8\n.Lbody: s_endpgm\n.size k, .-k\n\
                  .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_preload_length 1\n\
                  .amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 4\n.amdhsa_accum_offset 4\n.end_amdhsa_kernel";
    let source = &format!(".p2align 8\n{source}");
    assert_eq!(edit_both("gfx942", source, |source| source.replace("s_setprio 3", "")), Ok(()));
    assert!(edit_both("gfx942", source, grown).unwrap_err().contains("preloaded arguments"));
}

/// Never change these files: people keep such sources, and each must give the same code object for ever.
#[test]
fn stored_sources_give_what_they_gave() {
    for (source, wanted) in [
        (include_str!("source/format-1/gfx1030.s"), include_str!("source/format-1/gfx1030.txt")),
        (include_str!("source/format-1/gfx900-pinned.s"), include_str!("source/format-1/gfx900-pinned.txt")),
        (include_str!("source/format-2/gfx1250.s"), include_str!("source/format-2/gfx1250.txt")),
    ] {
        for saved in [source.to_owned(), format!("\u{feff}{}", source.trim_end().replace('\n', "\r\n"))] {
            assert_eq!(loaded(&rebuild(&saved)), wanted.lines().collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_later_format_or_setting_is_refused() {
    let source = include_str!("source/format-1/gfx1030.s");
    let error =
        |source: String| Linker::new().build(&Assembler::new(), &[("k.s", source.as_bytes())]).unwrap_err().to_string();
    assert!(error(source.replacen("format 1", "format 3", 1)).contains("k.s:1:1: error: it is in source format '3'"));
    assert!(error(source.replace("\"allow-undefined", "\"levitate")).contains("unknown setting 'levitate'"));
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_address_reaches_the_same_thing_after_any_edit(
        sizes in prop::collection::vec(prop_oneof![Just(0usize), Just(1), 0..300usize], 200),
        gpu in prop::sample::select(&["gfx803", "gfx1030", "gfx1201", "gfx1250"][..]),
    ) {
        // A numbered marker after each instruction of a function, which the edit removes or repeats.
        let (mut marked, mut count) = (String::new(), 0);
        for line in ADDRESSES.lines() {
            marked += &format!("{line}\n");
            if line.contains("; here") || line.contains("s_addc_u32") || line.contains("s_cbranch") {
                marked += &format!("s_movk_i32 s77, {:#x}\n", 0x100 + count);
                count += 1;
            }
        }
        prop_assert!(count > 7);
        let outcome = edit_both(gpu, &marked, |source| {
            let mut edited = source.to_owned();
            for (number, &size) in sizes[..count].iter().enumerate() {
                edited = edited.replace(&format!("s_movk_i32 s77, {:#x}\n", 0x100 + number), &"s_nop 1\n".repeat(size));
            }
            edited
        });
        prop_assert_eq!(outcome, Ok(()));
    }

    #[test]
    fn any_words_come_back(
        words in prop::collection::vec(any::<u32>(), 1..300),
        gpu in prop::sample::select(&["gfx600", "gfx803", "gfx942", "gfx1010", "gfx1100", "gfx1201", "gfx1250"][..]),
    ) {
        round_trip(&original(gpu, &words.iter().map(|word| format!(".long {word}\n")).collect::<String>()));
    }

    #[test]
    fn a_damaged_object_is_refused_or_comes_back_or_has_a_flaw(
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![Just(0), Just(0xff), any::<u8>()]), 1..6),
    ) {
        let mut code_object = original("gfx1030", ADDRESSES);
        for (place, byte) in changes {
            *place.get_mut(&mut code_object) = byte;
        }
        if Source::of(&code_object).is_ok_and(|source| source.mismatch.is_none()) {
            round_trip(&code_object);
        }
    }
}
