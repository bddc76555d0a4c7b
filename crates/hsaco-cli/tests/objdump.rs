//! `objdump`, but for instructions. The expected text is LLVM 22's wherever LLVM is right.

mod common;

use common::{Folder, LIBRARY, bundle, object};

/// A folder with the example's code object for gfx942 as `k.co`.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("k.co", object("gfx942"));
    folder
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn prints_headers_and_tables() {
    assert_has(
        &folder().ok("objdump -x -T -C k.co"),
        &[
            "\nk.co:\tfile format elf64-amdgpu\narchitecture: amdgcn\nstart address: 0x0000000000000000\n",
            "    LOAD off    0x0000000000000900 vaddr 0x0000000000001900 paddr 0x0000000000001900 align 2**12\n",
            "\nDynamic Section:\n  SYMTAB   0x",
            "\n  7 .text                000005ec 0000000000001900 TEXT\n",
            "\n0000000000001900 g     F .text\t000000000000006c .protected saxpy(unsigned int, float, float const*, float*)\n",
            "\n0000000000001900 g    DF .text\t",
        ],
    );
}

#[test]
fn prints_contents_and_relocations_of_a_host_file() {
    assert_has(
        &folder().ok("objdump -s -j .hipFatBinSegment -R lib.so"),
        &[
            "\nOFFSET           TYPE                     VALUE\n",
            "R_X86_64_RELATIVE        *ABS*+0x1000\n",
            " 46504948 01000000 00000000 00000000  FPIH............\n",
        ],
    );
}

#[test]
fn prints_symbol_versions() {
    let folder = Folder::new();
    let yaml = "--- !ELF
FileHeader: { Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_DYN }
Sections:
  - { Name: .gnu.version, Type: SHT_GNU_versym, Entries: [ 0, 2, 3 ] }
  - { Name: .gnu.version_d, Type: SHT_GNU_verdef, Entries: [ { VersionNdx: 2, Hash: 1, Names: [ NEW, OLD ] } ] }
  - Name: .gnu.version_r
    Type: SHT_GNU_verneed
    Dependencies: [ { Version: 1, File: c.so, Entries: [ { Name: C_1, Hash: 2, Flags: 0, Other: 3 } ] } ]
DynamicSymbols: [ { Name: ours, Index: SHN_ABS }, { Name: theirs } ]";
    folder.write("v.yaml", yaml);
    folder.ok("yaml2obj v.yaml -o v.so");
    let lists =
        "2 0x00 0x00000001 NEW\n\tOLD\n\nVersion References:\n  required from c.so:\n    0x00000002 0x00 03 C_1\n";
    assert_has(&folder.ok("objdump -p -T v.so"), &[lists, "00  NEW         ours\n", "00 (C_1)        theirs\n"]);
}

#[test]
fn prints_descriptors_as_directives() {
    let folder = folder();
    let line = "objdump --disassemble-symbols=_Z9group_sumIfEvjPKT_PS0_.kd k.co";
    assert_has(
        &folder.ok(line),
        &[
            ".kd>:\n.amdhsa_kernel _Z9group_sumIfEvjPKT_PS0_\n\t.amdhsa_group_segment_fixed_size 1024\n",
            "\t.amdhsa_tg_split 0\n\t.amdhsa_next_free_vgpr 8\n\t.amdhsa_reserve_vcc 0\n",
            "\t.amdhsa_uses_dynamic_stack 0\n.end_amdhsa_kernel\n",
        ],
    );
    let mut bytes = object("gfx942");
    bytes[0x880 + 12] = 0xab;
    folder.write("k.co", bytes);
    let fault =
        "kernel descriptor reserved bits in range (127:96) set\n; decoding failed region as bytes\n\t.byte\t 0x0\n";
    assert_has(&folder.ok(line), &[fault, "\t.byte\t 0xAB\n"]);
}

#[test]
fn offloading_writes_llvms_names() {
    let folder = folder();
    let listing = folder.ok("objdump --offloading --arch-name=gfx90a lib.so");
    // Windows allows no colon in a name.
    let name = &format!("lib.so.0.hipv4-amdgcn-amd-amdhsa--gfx90a{}xnack-", if cfg!(windows) { '_' } else { ':' });
    assert_eq!(listing, format!("\nlib.so:\tfile format elf64-x86-64\nExtracting offload bundle: {name}\n"));
    assert_eq!(folder.read(name), object("gfx90a"));
    folder.write("in/b", bundle(&[("a/../../b", b"1"), ("a/../../b", b"2")]));
    folder.ok("objdump --offloading in/b");
    assert_eq!(folder.list("in"), ["b", "b.0.a_.._.._b", "b.0.a_.._.._b.2"]);
}

#[test]
fn offloading_saves_what_it_can() {
    let folder = folder();
    folder.write("cut", &LIBRARY[0x1000..18000]);
    folder.complains("objdump --offloading cut", 1, "while extracting offloading files: The end of the file");
    assert_eq!(folder.read("cut.0.hipv4-amdgcn-amd-amdhsa--gfx1100"), object("gfx1100"));
}

#[test]
fn says_what_it_cannot_do() {
    let folder = folder();
    folder.write("text", "no object");
    folder.write("cut", &object("gfx942")[..999]);
    for (flags, code, message) in [
        ("-d lib.so", 1, "not x86_64; `hsaco disasm`"),
        ("-h text", 1, "'text': The file was not recognized as a valid object file"),
        ("-h cut", 1, "'cut': section header table goes past the end"),
        ("-d --mcpu=gfx1 k.co", 1, "'gfx1' is not a recognized processor"),
        ("--dwarf=frames k.co", 1, "unknown argument '--dwarf=frames'"),
        ("-d --start-address=9 --stop-address=9 k.co", 1, "start address should be less than stop address"),
        ("-d --start-address=nine k.co", 1, "but got 'nine'"),
        ("k.co", 1, "nothing to show"),
        ("-d --start-address=0x10000 k.co", 0, "no section has address greater than or equal to 0x10000"),
        ("-s -j .nope k.co", 0, "section '.nope' mentioned in a -j/--section option"),
        ("--disassemble-symbols=nope k.co", 0, "failed to disassemble missing symbol nope"),
    ] {
        folder.complains(&format!("objdump {flags}"), code, message);
    }
}
