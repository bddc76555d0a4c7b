//! LLVM 22 and 23, GPUs that are new or unknown, and `cc`.

mod common;

use common::{Folder, bundle, object, run};
use hsaco_elf::Elf;

const MC: &str = "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx1201 -filetype=obj in.s -o in.o";
const CC: &str = "cc -target amdgcn-amd-amdhsa -mcpu=gfx90a";
const SCALE: &str = include_str!("../../../examples/scale.s");

fn section(folder: &Folder, file: &str, name: &str) -> String {
    let bytes = folder.read(file);
    let elf = Elf::parse(&bytes).unwrap();
    let data = elf.section_data(&elf.section_named(name).unwrap().unwrap()).unwrap();
    data.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn each_command_writes_in_its_dialect() {
    let (folder, [as_22, as_23]) = (Folder::new(), ["000003d501050200", "000003d501050202"]);
    folder.write("in.s", "v_add_f32_e64 v0, v1, v2");
    folder.ok(MC);
    assert_eq!(section(&folder, "in.o", ".text"), as_22);
    assert_eq!(run(folder.command(MC).env("HSACO_LLVM_VERSION", "23"), b"").code, 0);
    assert_eq!(section(&folder, "in.o", ".text"), as_23);
    assert!(run(folder.command(MC).env("HSACO_LLVM_VERSION", "19"), b"").err.contains("stands in for 22 and 23"));
    for (first_line, wanted) in [("", as_23), ("; hsaco source format 1", as_22), ("; hsaco source format 2", as_23)] {
        folder.write("in.s", format!("{first_line}\nv_add_f32_e64 v0, v1, v2"));
        folder.ok("asm -c --gpu gfx1201 in.s -o in.o");
        assert_eq!(section(&folder, "in.o", ".text"), wanted, "{first_line}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_names_its_release_and_clang_only_when_asked() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(common::PROGRAM, folder.path("ld.lld-23")).unwrap();
    assert!(run(std::process::Command::new(folder.path("ld.lld-23")).arg("--version"), b"").out.contains("LLD 23.1"));
    folder.ok("install-links plain");
    folder.ok("install-links --clang all");
    let mut more = folder.list("all");
    more.retain(|name| !folder.list("plain").contains(name));
    assert_eq!(more, ["amdclang++", "clang"]);
}

#[test]
fn the_source_may_add_settings_to_the_gpu_but_not_drop_them() {
    let folder = Folder::new();
    folder.write("in.s", ".amdgcn_target \"amdgcn-amd-amdhsa-unknown-gfx90a:xnack-\"");
    folder.ok("asm -c --gpu gfx90a in.s -o in.o");
    assert!(folder.ok("ls in.o").contains("gfx90a:xnack-"));
    folder.complains("asm -c --gpu gfx90a:xnack+ in.s -o in.o", 2, "another setting of 'xnack'");
    folder.complains("asm -c --gpu gfx90a:sramecc+ in.s -o in.o", 2, "another setting of 'sramecc'");
    folder.complains("mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a in.s", 1, "HSACO_LLVM_VERSION=23");
}

#[test]
fn more_user_sgprs_than_the_hardware_fills_are_refused() {
    let folder = Folder::new();
    folder.write("k.s", SCALE.replace(".end_amdhsa_kernel", ".amdhsa_user_sgpr_count 17\n.end_amdhsa_kernel"));
    folder.complains("asm k.s -o k.co", 2, "needs 17 user SGPRs, but gfx90a fills 16 at most");
}

#[test]
fn listings_show_the_real_registers_and_every_bit() {
    let folder = Folder::new();
    let code = "s_set_vgpr_msb 0x81\ns_cbranch_scc0 .Lthere\ns_set_vgpr_msb 0x8100\nv_mov_b32 v3, v1\ns_endpgm\n\
                .Lthere: v_mov_b32 v3, v1\n.long 0x7e000100, 0xbe8400fc";
    folder.write("in.s", code);
    folder.ok("asm -c --gpu gfx1250 in.s -o in.o");
    let listing = folder.ok("disasm in.o");
    let texts: Vec<_> = listing.lines().filter_map(|line| line.trim().split_once("  ")).map(|(_, text)| text).collect();
    let end = ["v_mov_b32_e32 v3, v1", "s_endpgm", "v_mov_b32_e32 v3 /*v515*/, v1 /*v257*/", "v_nop odd_bits:[0x100]"];
    assert_eq!(texts[texts.len() - 5..][..4], end, "{listing}");
    assert!(texts[texts.len() - 1].starts_with(".long 0xbe8400fc"), "{listing}");

    // The same words twice, so that the second line could be taken for a repeat of the first.
    folder
        .write("in.s", "v_mov_b32 v3, v1\ns_set_vgpr_msb 0x81\nv_mov_b32 v3, v1\ns_endpgm\nv_mov_b32 v3, v1\ns_nop 0");
    folder.ok("asm -c --gpu gfx1250 in.s -o in.o");
    assert_eq!(folder.ok("objdump -d in.o").matches("/*v515*/").count(), 1);
}

#[test]
fn a_gpu_that_is_unknown_goes_by_the_name_in_the_file() {
    let (folder, mut unknown) = (Folder::new(), object("gfx1201"));
    unknown[48] = 0xfd;
    let name = unknown.windows(7).position(|text| text == b"gfx1201").unwrap();
    unknown[name..][..7].copy_from_slice(b"gfx1999");
    folder.write("loose.co", &unknown);
    let ids = ["hipv4-amdgcn-amd-amdhsa--gfx1999", "hipv4-amdgcn-amd-amdhsa--gfx942"];
    folder.write("both", bundle(&[(ids[0], &unknown), (ids[1], &object("gfx942"))]));
    assert!(folder.ok("kernels loose.co --gpu GFX1999").contains("gfx1999"));
    folder.ok("check both --gpu gfx1999");
    folder.ok("prune both --keep gfx1999 -o kept");
    assert!(!folder.ok("ls kept").contains("gfx942"));
    folder.complains("check both --gpu gfx1998", 2, "there is code for gfx1999, gfx942");
    folder.complains("ls both --gpu gfx9422", 2, "did you mean gfx942?");
}

#[test]
fn cc_builds_what_mc_and_ld_build() {
    let folder = Folder::new();
    folder.write("k.s", SCALE);
    folder.ok(&format!("{CC} -O3 -Wl,-soname,k k.s -Xlinker --build-id=0x1234 -o got"));
    folder.ok(&format!("{CC} -c k.s"));
    folder.ok("ld --no-undefined -shared -soname k k.o --build-id=0x1234 -o want");
    assert!(folder.read("got") == folder.read("want"));
    assert_eq!(section(&folder, "got", ".note.gnu.build-id"), "040000000200000003000000474e55001234");

    folder.write("inc/body", "v_cmp_eq_u32 vcc, VALUE, v0");
    let flags = "cc -x assembler --target=amdgcn--amdhsa -mcpu=gfx1100 -mwavefrontsize64 -Iinc -Wa,-defsym,VALUE=7 -c - -o in.o";
    assert_eq!(run(&mut folder.command(flags), b".include \"body\"").code, 0);
    assert_eq!(section(&folder, "in.o", ".text"), "8700947c");
}

#[test]
fn cc_describes_the_lines_of_a_source() {
    let folder = Folder::new();
    folder.write("k.s", ".macro two\ns_nop 1\ns_nop 2\n.endm\nk: s_nop 0\n\ntwo\n");
    folder.ok(&format!("{CC} -g k.s -o k.co"));
    let listing = folder.ok("objdump -dl k.co");
    let lines: Vec<_> = listing.lines().filter_map(|line| Some(line.split_once("k.s:")?.1)).collect();
    assert_eq!(lines, ["5", "7"], "{listing}");
}

#[test]
fn what_needs_a_compiler_or_a_preprocessor_is_refused() {
    let folder = Folder::new();
    folder.write("k.cpp", "");
    folder.complains(&format!("{CC} -c k.cpp"), 1, "only assembles and links");
    folder.complains(&format!("{CC} -c -x hip k.s"), 1, "only assembles and links");
    folder.complains(&format!("{CC} -c -fsanitize=address k.s"), 1, "unknown argument '-fsanitize=address'");
    folder.write("k.S", "s_nop 0\n#  define N 1\n");
    folder.complains(&format!("{CC} -c k.S"), 1, "k.S:2:1: error: '#define' is for the C preprocessor");
    folder.write("k.S", "s_nop N\n.set N, 1");
    folder.complains(&format!("{CC} -c -DN=2 k.S"), 1, "'N' is a macro");
    folder.write("k.s", "#if 0\ns_nop 1\n#else\ns_nop 2\n#endif\n");
    folder.complains("asm -c --gpu gfx942 k.s -o k.o", 2, "cpp -undef -x assembler-with-cpp k.s");
    assert!(!folder.path("k.o").exists());
    folder.write("k.s", "# if this is zero, define it\ns_nop 1\n");
    folder.ok("asm -c --gpu gfx942 k.s -o k.o");
}
