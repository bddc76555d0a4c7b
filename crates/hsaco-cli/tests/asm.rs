//! `asm`, and the linker under its other names.

mod common;

use common::Folder;
use hsaco_abi::amdgpu::AmdHeader;
use hsaco_elf::Elf;

const SCALE: &str = include_str!("../../../examples/scale.s");

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("k.s", SCALE);
    folder
}

#[test]
fn one_step_gives_what_two_give() {
    let folder = folder();
    folder.ok("asm k.s -o one.co");
    folder.ok("asm -c k.s -o k.o");
    folder.ok("asm k.o -o two.co");
    folder.write("flags", "-shared\r\n\"k.o\"\r\n");
    folder.ok("ld @flags -o three.co");
    assert!(folder.read("one.co") == folder.read("two.co") && folder.read("one.co") == folder.read("three.co"));
    assert_eq!(folder.list("."), ["flags", "k.o", "k.s", "lib.so", "one.co", "three.co", "two.co"]);
}

#[test]
fn flags_reach_the_assembler() {
    let folder = folder();
    folder.write("inc/value.inc", ".data\n.long VALUE\n.text\nv_cmp_eq_u32 vcc, 0, v0\n");
    folder.write("a.s", ".include \"value.inc\"");
    folder.ok("asm -c a.s -I inc --defsym VALUE=-0x2 --gpu GFX1100 --wave64 --code-object-version 5 -o a.o");
    let bytes = folder.read("a.o");
    let elf = Elf::parse(&bytes).unwrap();
    assert_eq!((elf.header.code_object_version(), elf.header.processor().unwrap().name), (Some(5), "gfx1100"));
    assert_eq!(elf.section_data(&elf.section_named(".data").unwrap().unwrap()).unwrap(), (-2i32).to_le_bytes());
}

#[test]
fn a_failure_leaves_the_old_output_and_a_warning_does_not() {
    let folder = folder();
    folder.write("out", "old");
    folder.write("bad.s", "s_nop 0\nv_nothing");
    folder.complains("asm bad.s -o out", 2, "no GPU is named");
    folder.complains("asm bad.s --gpu gfx90a -o out", 2, "bad.s:2:1: error:");
    folder.complains("asm k.s k.s -o out", 2, "duplicate symbol: scale\n>>> defined at k.s:(.text+0x0)");
    folder.complains("asm -c k.s k.s -o out", 2, "-c takes one source");
    folder.complains("ld -shared k.s -o out", 1, "k.s: it is neither an object file nor an archive");
    assert_eq!(folder.read("out"), b"old");
    folder.write("bare.s", "s_endpgm");
    folder.complains("asm bare.s --gpu gfx90a -o out", 0, "warning: there is code but no kernel descriptor");
    assert!(Elf::has_magic(&folder.read("out")));
}

#[cfg(unix)]
#[test]
fn links_from_a_pipe_to_a_pipe_as_lld() {
    let folder = folder();
    folder.ok("asm -c k.s -o k.o");
    folder.ok("ld --pie -e scale k.o -o k.co");
    folder.ok("install-links bin");
    let mut command = std::process::Command::new(folder.path("bin/lld"));
    command.args("-flavor gnu /dev/stdin -o /dev/stdout --pie -e scale".split(' '));
    let ran = common::run(&mut command, &folder.read("k.o"));
    assert_eq!((ran.code, ran.out), (0, String::from_utf8_lossy(&folder.read("k.co")).into()));
}
