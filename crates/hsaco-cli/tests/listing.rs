//! `objdump -d` and `disasm`. The text expected of `objdump` is LLVM 22's wherever LLVM is right.

mod common;

use common::{Folder, bundle, object};

const NOP: u32 = 0xbf80_0000;
const END: u32 = 0xbf81_0000;
const BRANCH: u32 = 0xbf82_0000;

/// Makes `a.o`, with these words in `.text`. `more` goes on with further sections, then symbols.
fn folder_with(gpu: &str, words: &[u32], more: &str) -> Folder {
    let code: String = words.iter().map(|word| format!("{:08x}", word.swap_bytes())).collect();
    let yaml = format!(
        "--- !ELF
FileHeader: {{ Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_REL, Machine: EM_AMDGPU, Flags: [ {gpu} ] }}
Sections:
  - {{ Name: .text, Type: SHT_PROGBITS, Flags: [ SHF_ALLOC, SHF_EXECINSTR ], Content: '{code}' }}
{more}"
    );
    let folder = Folder::new();
    folder.write("a.yaml", yaml);
    folder.ok("yaml2obj a.yaml -o a.o");
    folder
}

fn gfx900(words: &[u32], more: &str) -> Folder {
    folder_with("EF_AMDGPU_MACH_AMDGCN_GFX900", words, more)
}

fn sample() -> Folder {
    gfx900(
        &[NOP, BRANCH + 3, BRANCH + 0xfffe, 0xbe81_00ff, 0x1234, 0, 0, 0xffff_ffff, END, 0x0a21_6968],
        "  - { Name: .rela.text, Type: SHT_RELA, Info: .text,
      Relocations: [ { Offset: 16, Symbol: table, Type: R_AMDGPU_ABS32_LO, Addend: -8 } ] }
Symbols:
  - { Name: _Z1fv, Type: STT_FUNC, Section: .text, Value: 4, Size: 32 }
  - { Name: tail, Section: .text, Value: 20 }
  - { Name: table, Type: STT_OBJECT, Section: .text, Value: 36 }",
    )
}

#[test]
fn objdump_prints_llvms_layout() {
    let expected = "
a.o:\tfile format elf64-amdgpu

Disassembly of section .text:

0000000000000000 <.text>:
\ts_nop 0                                                    // 000000000000: BF800000

0000000000000004 <_Z1fv>:
\ts_branch tail                                              // 000000000004: BF820003
\ts_branch 65534                                             // 000000000008: BF82FFFE <_Z1fv>
\ts_mov_b32 s1, 0x1234                                       // 00000000000C: BE8100FF 00001234
\t\t0000000000000010:  R_AMDGPU_ABS32_LO\ttable-0x8

0000000000000014 <tail>:
\t\t...
\t.long 0xffffffff                                           // 00000000001C: FFFFFFFF
\ts_endpgm                                                   // 000000000020: BF810000

0000000000000024 <table>:
      24: 68 69 21 0a                     hi!.
";
    assert_eq!(sample().ok("objdump -d -r a.o"), expected);
}

#[test]
fn objdump_flags_shape_the_listing() {
    let folder = sample();
    let listing = folder.ok("objdump -d -C --symbolize-operands --no-leading-addr --show-all-symbols a.o");
    assert!(listing.contains("\n<L0>:\n<f()>:\n") && listing.contains("\ts_branch L0 "), "{listing}");
    let listing = folder.ok("objdump -dz --start-address=0x18 --stop-address=0x1c --adjust-vma=0x100000000 a.o");
    let last = "0000000100000014 <tail>:\n\tv_cndmask_b32_e32 v0, s0, v0, vcc                          // 000100000018: 00000000\n";
    assert!(listing.ends_with(last), "{listing}");
}

#[test]
fn disasm_is_for_people() {
    let expected = "; a.o: gfx900:xnack-

f():
  ; _Z1fv
.L0:
  0004  s_branch tail
  0008  s_branch .L0
  000c  s_mov_b32 s1, 0x1234                                         ; R_AMDGPU_ABS32_LO table-0x8
tail:
  0014  .long 0x00000000 ; v_cndmask_b32_e32 v0, s0, v0, vcc
  0018  .long 0x00000000 ; v_cndmask_b32_e32 v0, s0, v0, vcc
  001c  .long 0xffffffff
  0020  s_endpgm
";
    let folder = sample();
    assert_eq!(folder.ok("disasm a.o --kernel f()"), expected);
    let coloured = folder.ok("disasm a.o --color always --encoding");
    assert!(coloured.contains("\x1b[36ms_endpgm\x1b[0m") && coloured.contains("; BE8100FF 00001234"), "{coloured}");
}

#[test]
fn disasm_reads_a_library_and_leaves_out_padding() {
    let listing = Folder::new().ok("disasm lib.so --gpu gfx1100 --kernel saxpy");
    assert!(listing.starts_with("; lib.so, bundle 0: gfx1100\n\nsaxpy(unsigned int, float, float const*, float*):\n"));
    assert!(listing.contains("s_cbranch_execz .L0\n") && listing.ends_with("s_endpgm\n"), "{listing}");
}

#[test]
fn disasm_takes_the_wave_size_from_the_descriptor() {
    for (properties, carry) in [("0000", "vcc\n"), ("0004", "vcc_lo\n")] {
        let more = format!(
            "  - {{ Name: .rodata, Type: SHT_PROGBITS, Content: '{}{properties}', Size: 64 }}
Symbols:
  - {{ Name: k, Type: STT_FUNC, Section: .text }}
  - {{ Name: k.kd, Type: STT_OBJECT, Section: .rodata }}",
            "00".repeat(56)
        );
        let listing = folder_with("EF_AMDGPU_MACH_AMDGCN_GFX1030", &[0x5000_0501], &more).ok("disasm a.o");
        assert!(listing.ends_with(carry), "{listing}");
    }
}

#[test]
fn old_kernels_show_their_header_and_name_their_gpu_in_a_note() {
    let mut words = vec![0; 65];
    (words[0], words[4], words[64]) = (1, 256, END);
    let more = "  - { Name: .note, Type: SHT_NOTE, Notes: [ { Name: AMD, Type: 3, Desc: '00000000080000000000000003000000' } ] }
Symbols: [ { Name: k, Type: 10, Section: .text } ]";
    let folder = folder_with("", &words, more);
    assert!(folder.ok("ls a.o").contains("gfx803"));
    for command in ["objdump -d a.o", "disasm a.o"] {
        let listing = folder.ok(command);
        let (header, code) = listing.split_once(".end_amd_kernel_code_t\n").unwrap();
        assert!(header.contains("kernel_code_entry_byte_offset = 256") && code.contains("s_endpgm"), "{listing}");
        assert_eq!(code.lines().count(), 1);
    }
}

#[test]
fn a_long_function_reads_the_same_at_any_thread_count() {
    // Every instruction's literal looks like an instruction, so a cut in the wrong place would show.
    let words: Vec<u32> = [NOP].into_iter().chain([0xbe81_00ff, END].repeat(70_000)).collect();
    let folder = gfx900(&words, "");
    let listing = |threads| common::run(folder.command("objdump -d a.o").env("RAYON_NUM_THREADS", threads), b"").out;
    let serial = listing("1");
    assert_eq!((serial.matches("s_mov_b32").count(), serial.matches("s_endpgm").count()), (70_000, 0));
    assert!(serial == listing("5"));

    let mut closed = folder.command("disasm a.o");
    let mut child = closed.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn many_objects_read_as_each_does_alone() {
    // The same words, which mean something else on each GPU. There are more objects than one batch takes.
    let (folder, words) = (Folder::new(), [NOP, 0x0202_0501, 0xbe81_00ff, 0x1234, 0x7e02_0302, END].repeat(300));
    let gpus = ["GFX900", "GFX1030", "GFX1100"];
    let objects = gpus.map(|gpu| folder_with(&format!("EF_AMDGPU_MACH_AMDGCN_{gpu}"), &words, "").read("a.o"));
    let names: Vec<_> = (0..150).map(|number| format!("{number}.o")).collect();
    for (name, object) in names.iter().zip(objects.iter().cycle()) {
        folder.write(name, object);
    }
    for (command, gap) in [("disasm", "\n"), ("objdump -d", "")] {
        let alone = [0, 1, 2].map(|number| folder.ok(&format!("{command} {number}.o")));
        assert!(alone[0].contains("v_add_f32") && alone[1].contains("v_cndmask_b32"), "{}", alone[1]);
        let renamed = |number: usize| alone[number % 3].replacen(&names[number % 3], &names[number], 1);
        let expected = (0..names.len()).map(renamed).collect::<Vec<_>>().join(gap);
        for threads in ["1", "5"] {
            let mut all = folder.command(&format!("{command} {}", names.join(" ")));
            assert!(common::run(all.env("RAYON_NUM_THREADS", threads), b"").out == expected, "{command} on {threads}");
        }
    }
}

#[test]
fn objdump_shows_source_lines() {
    // DWARF 4: a unit that has only a line table, where address 0 is line 1 of `k.cl` and address 4 is line 3.
    let folder = gfx900(
        &[NOP, END],
        "  - { Name: .debug_abbrev, Type: SHT_PROGBITS, Content: '0111001017000000' }
  - { Name: .debug_info, Type: SHT_PROGBITS, Content: '0c000000040000000000080100000000' }
  - { Name: .debug_line, Type: SHT_PROGBITS,
      Content: '3400000004001c000000010101fb0e0d000101010100000001000001006b2e636c00000000000009020000000000000000014c0204000101' }
  - { Name: .rela.debug_line, Type: SHT_RELA, Info: .debug_line,
      Relocations: [ { Offset: 41, Symbol: k, Type: R_AMDGPU_ABS64 } ] }
Symbols: [ { Name: k, Type: STT_FUNC, Section: .text } ]",
    );
    folder.complains("objdump -S a.o", 0, "failed to find source k.cl");
    folder.write("k.cl", "\u{feff}kernel k() {\r\n\r\n}");
    let listing = folder.ok("objdump -l -S a.o");
    assert!(listing.contains("<k>:\n; k():\n; k.cl:1\n; kernel k() {\n\ts_nop"), "{listing}");
    assert!(listing.contains("\n; k.cl:3\n; }\n\ts_endpgm"), "{listing}");
}

#[test]
fn disasm_says_what_it_leaves_out() {
    let folder = Folder::new();
    let mut unknown = object("gfx942");
    unknown[48] = 0xfe;
    folder.write(
        "new",
        bundle(&[("hip-amdgcn-amd-amdhsa--gfx9999", &unknown), ("hip-amdgcn-amd-amdhsa--gfx942", &object("gfx942"))]),
    );
    assert!(folder.complains("disasm new", 2, "for gfx9999: hsaco does not know").out.contains("s_endpgm"));
    folder.write("bc", bundle(&[("hip-amdgcn-amd-amdhsa--gfx942", b"BC\xc0\xde")]));
    folder.complains("disasm bc", 2, "only bitcode");
    folder.complains("disasm lib.so --kernel gemm", 2, "no AMD GPU code in lib.so with a kernel like 'gemm'");
}

#[test]
fn no_damage_ends_a_listing_in_a_panic() {
    let folder = Folder::new();
    let (sound, mut state) = (object("gfx942"), 1u64);
    let mut random = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for _ in 0..100 {
        let mut bytes = sound.clone();
        for _ in 0..3 {
            // The symbols and the section table are at the end.
            let at = bytes.len() - 8 - random(2200) / 4 * 4;
            bytes[at..at + 8].fill([0, 0x7f, 0xff][random(3)]);
        }
        folder.write("k", bytes);
        for command in ["objdump -D -x -l --symbolize-operands k", "disasm k"] {
            let ran = folder.run(command);
            assert!(ran.code <= 2, "{command}: {}", ran.err);
        }
    }
}
