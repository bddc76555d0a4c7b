//! `mc`.
//!
//! Each source in `mc` is a case, with its flags in the first line. `mc/expected` has LLVM's listing of it, and
//! what `readelf -hSsrg` and `objdump -s` say of LLVM's object file.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use common::Ran;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const GFX900: &str = "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900";

fn run(line: &str, input: impl AsRef<[u8]>) -> Ran {
    common::run_on("<stdin>", line, input.as_ref())
}

fn output(line: &str, input: impl AsRef<[u8]>) -> Vec<u8> {
    let ran = run(line, input);
    assert!(ran.succeeded && ran.err.is_empty(), "{line}: {}", ran.err);
    ran.out
}

fn text(line: &str, input: impl AsRef<[u8]>) -> String {
    String::from_utf8(output(line, input)).unwrap()
}

struct Case {
    expected: PathBuf,
    command: String,
    source: String,
}

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mc");
    let mut paths: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.is_file());
    paths.sort();
    assert!(!paths.is_empty());
    let case = |path: PathBuf| {
        let source = fs::read_to_string(&path).unwrap();
        let command = source.lines().next().unwrap()[2..].to_owned();
        Case { expected: folder.join("expected").join(path.file_name().unwrap()), command, source }
    };
    paths.into_iter().map(case).collect()
}

fn assert_same_lines(got: &str, expected: &Path) {
    let wanted = fs::read_to_string(expected).unwrap();
    for (number, (got, wanted)) in got.lines().zip(wanted.lines()).enumerate() {
        assert_eq!(got, wanted, "{}:{}", expected.display(), number + 1);
    }
    assert_eq!(got.len(), wanted.len(), "{}", expected.display());
}

#[test]
fn lists_what_llvm_lists() {
    for Case { expected, command, source } in cases() {
        assert_same_lines(&text(&command, source), &expected);
    }
}

#[test]
fn writes_what_llvm_writes() {
    for Case { expected, command, source } in cases() {
        let object = output(&format!("{command} -filetype=obj"), source);
        let dump = text("readelf -hSsrg", &object) + &text("objdump -s", &object);
        assert_same_lines(&dump, &expected.with_extension("txt"));
    }
}

#[test]
fn the_way_a_source_is_saved_changes_nothing() {
    for Case { command, source, .. } in cases() {
        let command = format!("{command} -filetype=obj");
        let wanted = output(&command, &source);
        let saved = [
            source.replace('\n', "\r\n"),
            source.replace('\n', "\r"),
            source.replace('\n', " \t\n"),
            format!("\u{feff}{source}"),
            source.trim_end().to_owned(),
        ];
        for (index, source) in saved.iter().enumerate() {
            assert!(output(&command, source) == wanted, "variant {index} of {command}");
        }
    }
}

#[test]
fn finds_includes_and_leaves_no_file_after_an_error() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("defs.inc"), ".byte SIZE\n.incbin \"defs.inc\", 1, 4\n").unwrap();
    let (out, source) = (folder.path().join("out"), ".include \"defs.inc\"\n");
    let flags = format!("mc -arch=amdgcn --defsym SIZE=-0x10 -I {}", folder.path().display());
    assert_eq!(text(&flags, source), ".set SIZE, -16\n\t.byte\t-16\n\t.ascii\t\"byte\"\n");
    for kind in ["asm", "obj"] {
        let ran = run(&format!("{GFX900} -filetype={kind} -o {}", out.display()), source);
        assert!(!ran.succeeded && ran.err.starts_with("<stdin>:1:10: error: cannot read 'defs.inc'"), "{}", ran.err);
        assert!(!out.exists());
    }
}

#[test]
fn warnings_can_be_hidden_or_fatal() {
    let with = |flag| run(&format!("{GFX900} -filetype=null {flag}"), ".warning \"look\"");
    assert!(with("").succeeded && with("").err.starts_with("<stdin>:1:1: warning: look\n"));
    assert!(with("-no-warn").succeeded && with("-no-warn").err.is_empty());
    assert!(!with("--fatal-warnings").succeeded);
}

#[test]
fn refuses_flags_by_name() {
    for (line, cause) in [
        ("mc", "name a target"),
        ("mc -triple=r600", "only amdgcn is supported, not 'r600'"),
        ("mc -triple=x86_64-pc-windows-msvc -filetype=obj", "only ELF objects of data"),
        ("mc -triple=amdgcn -show-inst", "unknown argument '-show-inst'"),
        ("mc -triple=amdgcn --defsym x", "NAME=NUMBER"),
        ("mc -triple=amdgcn --amdhsa-code-object-version=3", "from 4 to 6"),
    ] {
        let ran = run(line, "");
        assert!(!ran.succeeded && ran.err.contains(cause), "{line}: {}", ran.err);
    }
}

#[test]
fn the_generic_version_can_be_forced() {
    let top_byte = |flags| output(&format!("{GFX900} -filetype=obj {flags}"), "")[51];
    assert_eq!(top_byte("--amdgpu-force-generic-version=32"), 32);
    assert_eq!(top_byte("--amdgpu-force-generic-version=0 -mcpu=gfx9-generic"), 1);
    assert_eq!(top_byte("--amdgpu-force-generic-version=32 --amdhsa-code-object-version=5"), 0);
}

#[test]
fn wraps_data_for_a_host() {
    const HOST: &str = "mc -triple=x86_64-unknown-linux-gnu -filetype=obj";
    let source =
        ".section .hip_fatbin, \"a\"; .globl x # no; statement\nx: .word 1; .ascii \"#;\"; .long y-.; .comm c, 8, 16";
    let dump = text("objdump -t -r -s", output(HOST, source));
    for part in [
        "file format elf64-x86-64",
        "0000000000000000 g       .hip_fatbin\t0000000000000000 x\n",
        "*COM*\t0000000000000010 c\n",
        "0000000000000004 R_X86_64_PC32            y\n",
        " 0000 0100233b 00000000 ",
    ] {
        assert!(dump.contains(part), "{part} is not in {dump}");
    }
    for line in ["ret", "s_endpgm", ".cfi_startproc", ".byte 1; .p2align 4", ".amdgpu_lds x, 4"] {
        let ran = run(HOST, format!(".text; .text\n{line}"));
        assert!(!ran.succeeded && ran.err.starts_with("<stdin>:2:") && ran.err.contains("only data"), "{}", ran.err);
    }
}

#[test]
fn warns_of_an_instruction_each_time() {
    let ran = run(&format!("{GFX900} -filetype=obj"), "v_ceil_f64 v[0:1], 0.1\n".repeat(2));
    assert!(ran.succeeded && ran.err.matches("warning: a literal holds only").count() == 2, "{}", ran.err);
}

#[test]
fn keeps_comments_on_request() {
    let listing = text("mc -triple=amdgcn -preserve-comments", "# one\nx: // two\n");
    assert_eq!(listing, "\t; one\nx:\t; two\n");
}

const SPLINTERS: &[&str] = &[
    "-1",
    "0",
    "0x7fffffffffffffff",
    "0x8000000000000000",
    "65536",
    "1f",
    "1b",
    ".",
    "(",
    ")",
    ",",
    "\"",
    "'",
    "\\",
    "\n",
    "/*",
    "@",
    ":",
    "-",
    "<<",
    "[",
    "{",
    "later",
    "start",
    ".endr",
    ".endm",
    ".else",
    "\u{e9}",
    "\0",
    "%",
    "<",
    "!",
    "=",
];

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_source_gives_a_product_or_an_error(
        case in any::<prop::sample::Index>(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, prop::sample::select(SPLINTERS)), 1..4),
        kind in prop::sample::select(&["asm", "obj"][..]),
    ) {
        let cases = cases();
        let Case { command, source, .. } = case.get(&cases);
        let mut source = source.as_bytes().to_vec();
        for (at, length, splinter) in edits {
            let at = at.index(source.len());
            source.splice(at..source.len().min(at + length), splinter.bytes());
        }
        let ran = run(&format!("{command} -filetype={kind}"), source);
        prop_assert_eq!(ran.succeeded, !ran.err.contains("error: "), "{}", ran.err);
    }
}
