//! The assembler as a library: its settings, its diagnostics and its limits.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use hsaco::asm::{Assembler, Severity};
use hsaco_elf::Elf;

fn assembler<'a>() -> Assembler<'a> {
    Assembler::new().target("gfx90a".parse().unwrap())
}

fn text_section(source: &str) -> Vec<u8> {
    let object = assembler().assemble("k.s", source.as_bytes()).unwrap().object;
    let elf = Elf::parse(&object).unwrap();
    let text = elf.sections().unwrap().get(2).unwrap();
    object[text.offset as usize..][..text.size as usize].to_vec()
}

/// The line and message of each error.
fn errors(source: &str) -> Vec<(u32, String)> {
    let diagnostics = assembler().assemble("k.s", source.as_bytes()).expect_err(source).diagnostics;
    let errors = diagnostics.into_iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    errors.map(|error| (error.location.line, error.message)).collect()
}

/// Each line that ends in `; words` must get an error with those words, and no other line may get one.
fn assert_errors(source: &str) {
    let wanted: Vec<_> =
        source.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once("; ")?.1))).collect();
    let mut got = errors(source);
    got.sort();
    assert_eq!(got.len(), wanted.len(), "{got:#?}");
    for ((line, message), (wanted_line, words)) in got.iter().zip(wanted) {
        assert!(*line == wanted_line && message.contains(words), "line {line}: {message}, not {wanted_line}: {words}");
    }
}

fn assert_refused(source: &str, words: &str) {
    let got = errors(source);
    assert!(got.len() == 1 && got[0].1.contains(words), "{got:?}");
}

#[test]
fn reports_every_bad_line() {
    assert_errors(
        r#"twice:
        twice:                       ; already defined
        .byte 256                    ; does not fit in 8 bits
        .long 1 2                    ; expected the end of the line
        .long (1                     ; expected ')'
        .long 09                     ; not a number in base 8
        .long 1b                     ; no label '1:' before
        .long 2f                     ; no label '2:' after
        .long x@low                  ; not a kind of relocation
        .long alignto(1)             ; takes 2 arguments
        .ascii "\q"                  ; not an escape
        .balign 3                    ; not a power of two
        .section .text, "w"          ; already has the flags
        .popsection                  ; no section has been pushed
        .rept nowhere                ; 'nowhere' is not defined
        .endr                        ; no '.rept'
        .else                        ; does not follow
        .loc 1 1                     ; '.file' has named
        .cfi_endproc                 ; belongs between
        .amdgcn_target "amdgcn-amd-amdhsa--gfx900" ; the source is for
        .amdgpu_lds big, 65537       ; must be from 0 to 65536
        .amd_kernel_code_t           ; not for triples with 'amdhsa'
        .error "mine"                ; mine
        .if 1                        ; no '.endif'"#,
    );
}

#[test]
fn reports_what_only_addresses_reveal() {
    assert_errors(
        ".long .Lmissing              ; '.Lmissing' is not defined
        .byte outside                 ; no relocation has 8 bits
        .long 1 / zero                ; division by zero
        .short large                  ; does not fit in 16 bits
        .long outside - other         ; cannot be subtracted
        .long outside * 2             ; 'outside' is not defined
        loop = loop + 1               ; in terms of itself
        here: .size here, outside     ; for its size
        zero = 0
        large = 65536",
    );
    assert_errors(".long 0\n.org 2 ; lies before\n.skip -1 ; negative");
    assert_errors(".bss\n.section .b, \"a\", @nobits ; only zeros\n.byte 1");
    assert_errors("a: .skip 1 - (b - a) ; never settles\nb:");
}

#[test]
fn checks_kernel_descriptors() {
    let kernel = |lines: &str| {
        format!(
            ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 8\n.amdhsa_accum_offset 4\n{lines}\n.end_amdhsa_kernel\nlate = 4"
        )
    };
    let first_error = |lines| errors(&kernel(lines)).remove(0);
    for (lines, line, words) in [
        ("", 5, "needs '.amdhsa_next_free_sgpr'"),
        (".amdhsa_next_free_sgpr 103", 4, "gfx90a has 102"),
        (".amdhsa_next_free_vgpr 8", 4, "already has"),
        (".amdhsa_wavefront_size32 1", 4, "gfx90a has no"),
        (".amdhsa_ieee_mode 2", 4, "from 0 to 1"),
        (".amdhsa_reserve_xnack_mask 0", 4, "xnack setting"),
        (".amdhsa_user_sgpr_count late", 4, "must be known"),
        (".amdhsa_next_free_sgpr 1\n.amdhsa_user_sgpr_count 1\n.amdhsa_user_sgpr_queue_ptr 1", 7, "take 2"),
        (".amdhsa_next_free_sgpr 1\n.amdhsa_ieee_mode late", 5, "needs 4 in a field of 1 bits"),
    ] {
        let (got_line, message) = first_error(lines);
        assert!(got_line == line && message.contains(words), "{lines}: {got_line}: {message}");
    }
}

#[test]
fn checks_metadata() {
    let block = |yaml: &str| format!(".amdgpu_metadata\n{yaml}\n.end_amdgpu_metadata");
    assert_refused(&block("amdhsa.version: [1, 0]"), "amdhsa.kernels");
    assert_errors(&block("a: 1\n  b: 2 ; not indented like"));
    assert_errors(&block("a: 1\na: 2 ; already in the map"));
    assert_errors(&block("a: [1, ; not closed"));
    assert_refused(&block(&"[".repeat(100)), "nests more than 64");
}

#[test]
fn shows_the_line_the_calls_and_help() {
    let includes = |name: &str| Ok((format!("inc/{name}"), b".macro put value\n\t.bite \\value\n.endm\n".to_vec()));
    let error =
        assembler().includes(includes).assemble("k.s", b".include \"put.inc\"\n  put 7 ; \x1b[2J\n").unwrap_err();
    let wanted = "\
inc/put.inc:2:2: error: unknown directive '.bite'
        .bite 7
        ^
help: did you mean '.byte'?
k.s:2:3: note: in the macro that is called here
  put 7 ; \\u{1b}[2J
  ^";
    assert_eq!(error.to_string(), wanted);
}

#[test]
fn names_a_near_macro_and_what_cannot_be_seen() {
    let help = |source: &str| assembler().assemble("k.s", source.as_bytes()).unwrap_err().diagnostics.remove(0).help;
    assert_eq!(help(".macro load_tile\n.endm\nload_tle 1").unwrap(), "did you mean 'load_tile'?");
    assert_eq!(help(".macro .v_clear\n.endm\n.v_claer").unwrap(), "did you mean '.v_clear'?");
    assert!(help("s_nop\u{a0}0").unwrap().contains("no-break space"));
    assert!(help("\x1b[1ms_nop 0").unwrap().contains("colour codes"));
}

#[test]
fn decodes_base64() {
    assert_eq!(text_section(r#".base64 "aGk=", "/w==""#), b"hi\xff");
    assert_refused(r#".base64 "aGk""#, "not Base64");
}

#[test]
fn follows_a_preprocessors_line_numbers() {
    let error = assembler().assemble("k.s", b"# 40 \"k.S\" 1\n\n.err\n").unwrap_err();
    assert!(error.to_string().starts_with("k.S:41:1: error"), "{error}");
}

#[test]
fn refuses_past_its_limits() {
    assert_refused(".macro m\nm\nm\n.endm\nm", "nest more than 200");
    assert_refused(".rept 1 << 40\n.endr", "more than 512 MiB");
    assert_refused(".rept 1 << 20\n.rept 1 << 25\n.endr\n.endr", "more than 512 MiB");
    assert_refused(".macro m a\n.if 0\n\\a\n.endif\nm \\a\\a\\a\\a\n.endm\nm x", "add more than 16 MiB");
    let parameters: String = (0..=1000).map(|index| format!(" p{index}")).collect();
    assert_refused(&format!(".macro m{parameters}\n.endm"), "at most 1000 parameters");
    assert_refused(".zero 1 << 40", "larger than 1024 MiB");
    assert_refused(".zero late\nlate = 1 << 40", "larger than 1024 MiB");
    assert_refused(".data\n.p2align 31", "larger than 1024 MiB");
    assert_refused(&format!(".long {}1", "(".repeat(100_000)), "nest more than 200");
    assert_refused(&format!(".long {}", "x+".repeat(100_000)), "more than 1000 levels");
    let chain: String = (0..2000).map(|index| format!(".Lx{index} = .Lx{} + 1\n", index + 1)).collect();
    assert_refused(&format!("{chain}.Lx2000 = 0\n.long .Lx0"), "more than 1000 levels");
    let itself = assembler().includes(|name| Ok((name.into(), b".include \"again\"".to_vec())));
    assert!(itself.assemble("k.s", b".include \"again\"").unwrap_err().to_string().contains("nest more than 200"));
    assert_refused("\u{7f}ELF", "not assembly source");
}

#[test]
fn works_up_to_its_limits() {
    let deepest = format!("{}1{}", "1||1&&1==1+1|1*(".repeat(198), ")".repeat(198));
    let source = format!(".macro m n\n.if \\n\nm (\\n-1)\n.else\n.byte {deepest}\n.endif\n.endm\nm 198");
    assert_eq!(text_section(&source), [1]);
    let doubling: String = (1..60).map(|index| format!("x{index} = x{0} + x{0}\n", index - 1)).collect();
    assert_eq!(text_section(&format!("{doubling}.quad x59\nx0 = 1")), (1u64 << 59).to_le_bytes());
    assert_eq!(text_section("start: x = start\n.rept 5000\nx = x + 1\n.endr\n.short x - start"), 5000u16.to_le_bytes());
}

#[test]
fn reads_a_binary_file_once() {
    let reads = AtomicUsize::new(0);
    let includes = |name: &str| Ok((name.into(), vec![reads.fetch_add(1, Ordering::Relaxed) as u8, 5, 6, 7]));
    let assembled = assembler().includes(includes).assemble("k.s", b".irp at, 3, 0, 1\n.incbin \"b\", \\at, 1\n.endr");
    assert_eq!(assembled.unwrap().object[64..67], [7, 0, 5]);
}

#[test]
fn pads_code_that_is_out_of_step() {
    assert_eq!(text_section(".byte 1\n.p2align 3"), [1, 0, 0, 0, 0, 0, 0x80, 0xbf]);
}

#[test]
fn takes_the_target_from_the_source_unless_it_is_given() {
    let header = |assembler: Assembler, source: &str| {
        let object = assembler.assemble("k.s", source.as_bytes()).unwrap().object;
        (object[8], u32::from_le_bytes(object[48..52].try_into().unwrap()))
    };
    let source = "; .amdgcn_target \"no\"\n.amdgcn_target \"amdgcn-amd-amdhsa--gfx90a:xnack-\"";
    assert_eq!(header(Assembler::new(), source), (4, 0x63f));
    assert_eq!(header(Assembler::new(), ".amdgcn_target \"amdgcn-amd-amdhsa--gfx11-generic\""), (4, 0x100_0054));
    assert_eq!(header(assembler().code_object_version(5), ""), (3, 0x53f));
    let refusal =
        |assembler: Assembler, source: &str| assembler.assemble("k.s", source.as_bytes()).unwrap_err().to_string();
    assert!(refusal(Assembler::new(), "").starts_with("k.s: error: no GPU is named"));
    assert!(
        refusal(Assembler::new(), ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90z\"").contains("1:16: error: unknown GPU")
    );
    assert!(refusal(assembler().code_object_version(2), "").contains("version 2"));
    assert!(refusal(assembler(), &source.replace("gfx90a", "gfx908")).contains("the source is for"));
}

#[test]
fn many_threads_share_one_assembler() {
    let includes =
        |name: &str| if name == "n" { Ok((name.into(), b".byte N".to_vec())) } else { Err(io::Error::other("no")) };
    let assembler = assembler().define("N", 9).includes(includes);
    let assemble = || assembler.assemble("k.s", b".include \"n\"\n.warning").unwrap();
    let wanted = assemble();
    assert_eq!((wanted.object[64], wanted.warnings.len()), (9, 1));
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| assert_eq!(assemble().object, wanted.object))));
}
