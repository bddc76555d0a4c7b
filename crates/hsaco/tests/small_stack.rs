//! Input that nests as deeply as docs/limits.md allows, and a little deeper, on a thread with a small stack.

use hsaco::asm::Assembler;
use hsaco_abi::metadata::{Document, Radix, Value};
use hsaco_asm::{Job, Product, Style, Target};
use hsaco_elf::demangle;
use hsaco_link as link;
use hsaco_link::{Input, Options};

const STACK_SIZE: usize = 256 << 10;

/// An overflow aborts the process, and names the thread.
fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    std::thread::Builder::new().name(name).stack_size(STACK_SIZE).spawn(test).unwrap().join().unwrap();
}

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
}

/// The file `N` includes the file `N - 1`.
fn include(name: &str) -> std::io::Result<(String, Vec<u8>)> {
    let text = match name.parse::<usize>().unwrap() {
        1 => "s_nop 0\n".to_owned(),
        number => format!(".include \"{}\"\n", number - 1),
    };
    Ok((name.to_owned(), text.into()))
}

fn assemble(source: &str) -> Result<Vec<u8>, String> {
    match Assembler::new().target("gfx942".parse().unwrap()).includes(include).assemble("deep.s", source.as_bytes()) {
        Ok(assembled) => Ok(assembled.object),
        Err(error) => Err(error.diagnostics[0].message.clone()),
    }
}

fn list(source: &str) -> String {
    let job = Job {
        describes_source: false,
        preprocessor: hsaco_asm::Preprocessor::Ignored,
        target: Target::new("amdgcn-amd-amdhsa", hsaco_isa::Isa::new(hsaco_isa::Processor::named("gfx942").unwrap())),
        definitions: &[],
        includes: &include,
        product: Product::Listing(Style { show_encoding: true, comment_column: 40, preserve_comments: false }),
        dwarf_version: 5,
        directory: "",
        uses_threads: false,
    };
    let outcome = job.run("deep.s", source.as_bytes());
    assert!(!outcome.failed, "{:?}", outcome.diagnostics);
    String::from_utf8(outcome.product).unwrap()
}

/// At `limit` the source is listed, and gives the same object as `flat`. One level more is refused.
fn check_source(limit: usize, source: impl Fn(usize) -> String + Send + 'static, flat: &str, refusal: &'static str) {
    let expected = assemble(flat).unwrap();
    on_small_stack(move || {
        assert!(assemble(&source(limit)).unwrap() == expected);
        list(&source(limit));
        let message = assemble(&source(limit + 1)).unwrap_err();
        assert!(message.contains(refusal), "{message}");
    });
}

const TOO_NESTED: &str = "nest more than 200 deep";
const TOO_DEEP: &str = "more than 1000 levels deep";

#[test]
fn repeats() {
    for open in [".rept 1\n", ".irp x, 1\n", ".irpc x, 1\n"] {
        check_source(200, move |depth| nest(open, "s_nop 0\n", ".endr\n", depth), "s_nop 0", TOO_NESTED);
    }
}

#[test]
fn macros() {
    const MACRO: &str = ".macro down n\n.if \\n > 1\ndown \\n-1\n.else\ns_nop 0\n.endif\n.endm\n";
    check_source(200, |depth| format!("{MACRO}down {depth}"), "s_nop 0", TOO_NESTED);
}

#[test]
fn includes() {
    check_source(200, |depth| format!(".include \"{depth}\""), "s_nop 0", TOO_NESTED);
}

#[test]
fn conditions_have_no_limit() {
    on_small_stack(|| assert_eq!(assemble(&nest(".if 1\n", "s_nop 0\n", ".endif\n", 10_000)), assemble("s_nop 0")));
}

#[test]
fn parentheses_signs_and_calls() {
    for (open, close) in [("(", ")"), ("[", "]"), ("-", ""), ("max(0, ", ")"), ("0 || 1 && 0 < 0 + 0 | 1 * (", ")")] {
        check_source(200, move |depth| format!("s_nop 0 + {}", nest(open, "1", close, depth)), "s_nop 1", TOO_NESTED);
    }
}

fn sum(first: &str, terms: usize) -> String {
    format!("{first}{}", "+.Lzero".repeat(terms - 1))
}

#[test]
fn long_sums() {
    check_source(999, |terms| format!(".long {}\n.Lzero = 0", sum(".Lzero", terms)), ".long 0", TOO_DEEP);
    for first in ["far", "far@abs32@lo"] {
        let flat = format!("s_mov_b32 s0, {first}");
        check_source(999, move |terms| format!("s_mov_b32 s0, {}\n.Lzero = 0", sum(first, terms)), &flat, TOO_DEEP);
    }
    on_small_stack(|| {
        let terms = format!("far{}", "+1".repeat(998));
        assert_eq!(assemble(&format!(".long ({terms})@abs32@lo")), assemble(".long far@abs32@lo+998"));
        assert!(list(&format!(".long {terms}")).contains(&terms));
    });
}

#[test]
fn a_descriptor_is_simplified() {
    on_small_stack(|| {
        let vgprs = format!(".amdhsa_next_free_vgpr 8\n.amdhsa_private_segment_fixed_size size{}", "+0".repeat(998));
        let source =
            format!(".amdhsa_kernel k\n{vgprs}\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4\n.end_amdhsa_kernel");
        assert!(list(&source).contains("private_segment_fixed_size size\n"));
    });
}

/// `.long .L1`, where each variable is defined as the next, up to the last.
fn chain(length: usize, last: &str) -> String {
    let links: String = (1..length).map(|index| format!(".L{index} = .L{}\n", index + 1)).collect();
    format!("start:\n.long .L1\n{links}.L{length} = {last}\n")
}

#[test]
fn chains_of_symbols() {
    check_source(1000, |length| chain(length, "7"), "start: .long 7", TOO_DEEP);
    on_small_stack(|| {
        let distance = chain(990, "start + 7").replace(".long .L1", ".long .L1 - start");
        assert_eq!(assemble(&distance), assemble("start: .long 7"));
        assert!(assemble(&chain(990, ".L1")).unwrap_err().contains("in terms of itself"));
    });
}

#[test]
fn metadata_in_source() {
    for (open, close) in [("[", "]"), ("{a: ", "}"), ("- ", ""), ("a:", "")] {
        on_small_stack(move || {
            assert!(list(&metadata(open, close, 64)).contains("leaf"));
            // The limits are apart: the deepest block can be in the deepest repeat.
            assemble(&nest(".rept 1\n", &metadata(open, close, 64), ".endr\n", 200)).unwrap();
            assert!(assemble(&metadata(open, close, 65)).unwrap_err().contains("nests more than 64 deep"));
        });
    }
}

fn metadata(open: &str, close: &str, depth: usize) -> String {
    let value = match open {
        "a:" => {
            (1..depth).map(|indent| format!("{:indent$}a:\n", "")).collect::<String>() + &" ".repeat(depth) + "leaf"
        }
        _ => nest(open, "leaf", close, depth - 1),
    };
    format!(".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: []\nextra:\n{value}\n.end_amdgpu_metadata\n")
        .replace("extra:\n[", "extra: [")
        .replace("extra:\n{", "extra: {")
}

#[test]
fn metadata_in_a_note() {
    // An array, a map, and a map that has to be sorted: each waits for its last value.
    for open in [&b"\x91"[..], b"\x81\xa1a", b"\x82\xa1b\x00\xa1a"] {
        on_small_stack(move || {
            let deepest = [open.repeat(200), b"\xa4leaf".into()].concat();
            let document = Document::parse(&deepest).unwrap();
            assert_eq!(Value::from_msgpack(&deepest).unwrap().to_msgpack(), document.bytes());
            assert!(document.verify().is_err());
            let mut yaml = Vec::new();
            document.write_yaml(Radix::Decimal, &mut yaml).unwrap();
            assert!(String::from_utf8(yaml).unwrap().contains("leaf"));
            assert!(Document::parse(&[open, &deepest].concat()).unwrap_err().to_string().contains(TOO_NESTED));
        });
    }
}

fn link_with(expression: &str) -> Result<Vec<u8>, String> {
    let mut options = Options::default();
    options.script.read(&format!("one = 1; value = {expression};"))?;
    let object = assemble("s_endpgm")?;
    Ok(link::link(&[Input::new("k.o", &object)], &options.clone()).unwrap().code_object)
}

#[test]
fn linker_scripts() {
    let shapes = [
        ("(", ")", 199),
        ("+", "", 199),
        ("ABSOLUTE(", ")", 199),
        ("1 * ", "", 199),
        ("MAX(0, ", ")", 99),
        ("0 ? 0 : ", "", 99),
        ("1 ? ", " : 0", 99),
    ];
    for (open, close, limit) in shapes {
        on_small_stack(move || {
            assert!(link_with(&nest(open, "one", close, limit)).unwrap() == link_with("one").unwrap());
            assert!(link_with(&nest(open, "one", close, limit + 1)).unwrap_err().contains("more than 200 operands"));
        });
    }
}

#[test]
fn mangled_names() {
    // Each with the deepest nesting that is read.
    let shapes = [
        ("_Z1f", "P", "i", "", "", 85),
        ("_Z1f", "1AI", "i", "E", "", 16),
        ("_Z1f", "PFv", "i", "E", "", 20),
        ("_Z1f", "A1_", "i", "", "", 41),
        ("_Z1fIX", "ng", "Li1E", "", "EEvv", 85),
        ("_Z", "Z", "1fv", "E1gv", "", 28),
        ("_ZN", "1a", "", "", "Ev", 121),
        ("_ZN1a", "IiE", "", "", "Ev", 119),
    ];
    for (start, open, middle, close, end, limit) in shapes {
        on_small_stack(move || {
            for depth in (1..=limit + 1).chain([1000, 20_000]) {
                let name = format!("{start}{}{end}", nest(open, middle, close, depth));
                assert_eq!(demangle(name.as_bytes()) != name, depth <= limit, "{open} {depth} deep");
            }
        });
    }
}
