//! The linker as a library, and its warnings of what would fail on a GPU.

use hsaco::asm::Assembler;
use hsaco::link::Linker;

const SCALE: &str = include_str!("../../../examples/scale.s");

fn warnings(sources: &[&str]) -> String {
    let inputs: Vec<_> = sources.iter().map(|source| ("k.s", source.as_bytes())).collect();
    Linker::new().build(&Assembler::new(), &inputs).unwrap().warnings.join("\n")
}

#[track_caller]
fn assert_warns(source: &str, words: &str) {
    let said = warnings(&[source]);
    assert!(said.contains(words) && said.lines().count() == 1, "{said}");
}

/// The example without the lines from one directive to its end.
fn without(directive: &str) -> String {
    let (before, rest) = SCALE.split_once(&format!(".{directive}")).unwrap();
    format!("{before}{}", rest.split_once(&format!(".end_{directive}")).unwrap().1)
}

#[test]
fn threads_get_what_one_thread_gets() {
    let linker = Linker::new();
    let build = |factor: i64| {
        let assembler = Assembler::new().define("FACTOR", factor);
        let object = assembler.assemble("k.s", SCALE.as_bytes()).unwrap().object;
        let built = linker.build(&assembler, &[("k.s", SCALE.as_bytes())]).unwrap().code_object;
        assert!(built == linker.link(&[("k.o", &object)]).unwrap().code_object);
        built
    };
    let wanted: Vec<_> = (0..20).map(build).collect();
    assert!(wanted[0] != wanted[1]);
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| assert!((0..20).map(build).eq(wanted.iter().cloned())));
        }
    });
}

#[test]
fn errors_of_both_steps_reach_the_caller() {
    let assembler = Assembler::new().target("gfx90a".parse().unwrap());
    let error = Linker::new().build(&assembler, &[("a.s", b"v_nothing"), ("b.s", b"\n.bite 1")]).unwrap_err();
    let places: Vec<_> = error.diagnostics.iter().map(|it| (it.location.file.as_str(), it.location.line)).collect();
    assert_eq!(places, [("a.s", 1), ("b.s", 2)]);

    let inputs = [("a.s", b".data\n.quad missing".as_slice())];
    let error = Linker::new().build(&assembler, &inputs).unwrap_err();
    assert_eq!(error.to_string(), "error: undefined symbol: missing\n>>> referenced by a.s:(.data+0x0)");
    assert_eq!(Linker::new().allow_undefined(true).build(&assembler, &inputs).unwrap().warnings, [""; 0]);
}

#[test]
fn warns_of_a_kernel_that_cannot_be_launched() {
    assert_eq!(warnings(&[SCALE]), "");
    assert_warns(&without("amdgpu_metadata"), "kernel 'scale' has no metadata");
    assert_warns(&without("amdhsa_kernel"), "the metadata lists 'scale.kd', but there is no such descriptor");
    assert_warns(&SCALE[..SCALE.find(".rodata").unwrap()], "there is code but no kernel descriptor");
    assert_warns(&SCALE.replace(".globl scale", ""), "is local or hidden");
    assert_warns(&SCALE.replace(".p2align 8", ".p2align 8\ns_nop 0"), "does not start at a multiple of 256");
    assert_warns(&SCALE.replace(".p2align 6", ".p2align 6\n.long 0"), "not aligned to 64 bytes");
}

#[test]
fn warns_of_a_note_that_the_runtime_drops() {
    let other = SCALE.replace("scale", "other");
    let printing = |source: &str, text: &str| {
        source.replace("amdhsa.kernels", &format!("amdhsa.printf: ['1:0:{text}']\namdhsa.kernels"))
    };
    assert_eq!(warnings(&[SCALE, &printing(&other, "a")]), "");
    assert_eq!(warnings(&[&printing(SCALE, "a"), &printing(&other, "a")]), "");
    let said = warnings(&[&printing(SCALE, "a"), &printing(&other, "b")]);
    assert!(
        said.contains("drop metadata note 2, whose 'amdhsa.printf' differs") && said.contains("kernels: other"),
        "{said}"
    );
    assert!(warnings(&[SCALE, &other.replace("[1, 2]", "[1, 1]")]).contains("'amdhsa.version' differs"));
}

#[test]
fn warns_of_registers_that_the_descriptor_lacks() {
    let roomy = SCALE.replace(".vgpr_count: 3", ".vgpr_count: 8");
    assert_warns(&SCALE.replace("s_endpgm", "v_mov_b32 v3, 0\ns_endpgm"), "names v3, but its metadata counts 3 VGPRs");
    let with = |instruction: &str| roomy.replace("s_endpgm", &format!("{instruction}\ns_endpgm"));
    for instruction in ["s_mov_b32 s15, 0\nv_mov_b32 v7, s15", "v_accvgpr_write_b32 a3, v2"] {
        assert_eq!(warnings(&[&with(instruction)]), "");
    }
    assert_warns(&with("v_mov_b32 v8, 0"), "names v8, but its descriptor allocates 8 VGPRs");
    assert_warns(&with("s_mov_b64 s[16:17], 0"), "names s17, but its descriptor allocates 16 SGPRs");
    assert_warns(&with("v_accvgpr_write_b32 a4, 0"), "names a4, but its descriptor allocates 4 AGPRs");
    assert_warns(&with("v_accvgpr_write_b32 a0, v4"), "allocates 4 VGPRs: raise '.amdhsa_accum_offset'");
}
