//! `yaml2obj`, `obj2yaml`, `readobj` and `readelf`.
//!
//! Each file in `elf/expected` is a case. Its first line is `DESCRIPTION [-DMACRO=TEXT…] | TOOL [FLAGS…]`, and the rest
//! is what LLVM 22 prints for the file that its `yaml2obj` makes of that description, named `FILE`.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use common::Ran;

const EVERY_VIEW: &str = "-a -t -C -X -z --sd --sr --st --dt --dyn-relocations --hash-symbols --hash-table \
    --gnu-hash-table --needed-libs --addrsig --stack-sizes --cg-profile --elf-linker-options --dependent-libraries \
    -x 1 -p 2 --offloading";

impl Ran {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.out).into_owned()
    }
}

fn run(line: &str, input: impl AsRef<[u8]>) -> Ran {
    common::run_on("FILE", line, input.as_ref())
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/elf").join(name)
}

/// The file that `DESCRIPTION [-DMACRO=TEXT…]` stands for.
fn build(recipe: &str) -> Vec<u8> {
    let (name, macros) = recipe.split_once(' ').unwrap_or((recipe, ""));
    built(&format!("yaml2obj {macros}"), fs::read(fixture(name)).unwrap())
}

fn built(line: &str, description: impl AsRef<[u8]>) -> Vec<u8> {
    let ran = run(line, description);
    assert!(ran.succeeded, "{}", ran.err);
    ran.out
}

fn elf(rest: &str) -> String {
    format!("--- !ELF\nFileHeader: {{ Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_REL }}\n{rest}")
}

#[test]
fn prints_what_llvm_prints() {
    let cases: Vec<_> = fs::read_dir(fixture("expected")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty());
    for path in cases {
        let case = fs::read_to_string(&path).unwrap();
        let (command, expected) = case.split_once('\n').unwrap();
        let (recipe, line) = command.split_once(" | ").unwrap();
        let ran = run(line, build(recipe));
        assert!(ran.succeeded, "{}: {}", path.display(), ran.err);
        for (number, (got, wanted)) in (2..).zip(ran.text().split('\n').zip(expected.split('\n'))) {
            assert_eq!(got, wanted, "{}:{number}", path.display());
        }
        assert_eq!(ran.out.len(), expected.len(), "{}", path.display());
    }
}

#[test]
fn a_description_makes_the_file_that_it_came_from() {
    for recipe in ["notes.yaml", "notes.yaml -DORDER=MSB", "offload.yaml", "coff.yaml"] {
        let file = build(recipe);
        assert_eq!(built("yaml2obj", run("obj2yaml", &file).out), file, "{recipe}");
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let clean = fs::read_to_string(fixture("relocatable.yaml")).unwrap();
    let saved = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n"));
    assert_eq!(built("yaml2obj", saved), built("yaml2obj", clean));
}

#[test]
fn macros_and_document_numbers() {
    assert_eq!(built("yaml2obj -E -DA=1 -D B=", "[[A]] [[[A=2]]] [[B=3]] [[C=4]] [[D]]"), b"1 [1]  4 [[D]]");
    assert_eq!(run("yaml2obj -DA=1 -DA=2", "").err, "'A' redefined");
    let both = elf("") + &elf("").replace("CLASS64", "CLASS32");
    assert_eq!([built("yaml2obj", &both)[4], built("yaml2obj --docnum=2", &both)[4]], [2, 1]);
    assert_eq!(run("yaml2obj --docnum=3", &both).err, "'FILE': there is no document 3");
}

#[test]
fn a_fault_in_a_description_has_its_line_and_column() {
    for (rest, expected) in [
        ("Sections:\n  - Type: SHT_PROGBITS\n    Adress: 1", "FILE:5:5: unknown key 'Adress'"),
        ("Sections:\n  - { Type: 1, Size: 1, Size: 2 }", "FILE:4:25: duplicated mapping key 'Size'"),
        ("Sections:\n  - Type: SHT_NOPE", "FILE:4:11: 'SHT_NOPE' is neither a number nor a known name"),
        ("Sections:\n  - Name: a", "FILE:4:5: missing required key 'Type'"),
        ("Sections:\n  - { Type: 1, Content: ABC }", "FILE:4:25: bad hexadecimal data"),
        ("Sections:\n  - { Type: 1, Offset: 8 }", "FILE:4:24: the 'Offset' value goes backward"),
        ("Sections:\n  - { Type: 1, Content: AABB, Size: 1 }", "FILE:4:37: 'Size' is less than the 2 bytes"),
        ("Sections:\n  - { Type: 1, Size: 0xffffffffffffffff }", "larger than 10485760 bytes"),
        ("Sections:\n  - .text", "FILE:4:5: expected a mapping"),
        ("Symbols:\n  - a", "FILE:4:5: expected a mapping"),
        ("Symbols:\n  - Section: .text", "FILE:4:14: unknown section referenced: '.text'"),
        ("Symbols:\n  - Name: a\n  - Name: a", "FILE:5:5: repeated symbol name: 'a'"),
        ("Symbols:\n  - Index: 65536", "FILE:4:12: 65536 does not fit in 16 bits"),
        ("Symbols: [ {", "FILE:4:1: "),
    ] {
        let ran = run("yaml2obj", elf(rest));
        assert!(!ran.succeeded && ran.out.is_empty() && ran.err.contains(expected), "{rest}: {}", ran.err);
    }
}

#[test]
fn a_dump_warns_of_a_bad_field_and_goes_on() {
    let ran = run("readelf -n", build("notes.yaml -DCUT=42"));
    assert!(ran.succeeded && ran.text().contains("[Major: 2, Minor: 1]"));
    assert!(ran.err.contains("section with index 1: ELF note overflows container: at 0xa0"), "{}", ran.err);

    let damaged = elf("Sections: [ { Name: a, Type: 1, ShName: 999 } ]\nSymbols: [ { StName: 77 }, { Name: sound } ]");
    let ran = run("readelf -S -s", built("yaml2obj", damaged));
    assert!(ran.succeeded && ran.text().contains("[ 1] <?>") && ran.text().contains("UND sound"));
    assert!(ran.err.contains("invalid sh_name (0x3e7)") && ran.err.contains("st_name (0x4d) is past"), "{}", ran.err);
}

#[test]
fn a_cut_file_shows_what_is_left_and_then_fails() {
    let file = build("notes.yaml");
    let ran = run("readelf -n", &file[..file.len() - 1]);
    assert!(!ran.succeeded && ran.text().contains("[Major: 2, Minor: 1]"));
    assert!(ran.err.contains("the file is corrupt: section table goes past the end of file"), "{}", ran.err);
}

#[test]
fn the_null_section_is_in_no_segment_and_takes_no_name() {
    let segment = "ProgramHeaders: [ { Type: PT_LOAD, FileSize: 0x1000 } ]\nSections: [ { Type: 1 }, { Type: 1 } ]";
    let file = built("yaml2obj", elf(segment));
    assert!(run("readelf -l", &file).text().ends_with(".shstrtab \n   None   \n"));
    let sections = "Sections:\n  - Type:            SHT_PROGBITS\n  - Name:            '(1)'\n";
    assert!(run("obj2yaml", &file).text().contains(sections));
}

#[test]
fn refuses_what_it_cannot_show() {
    assert!(run("readobj -h", "text").err.contains("not recognized as a valid object file"));
    assert!(run("readobj -h", b"\x7fELF\x02\x01").err.contains("smaller than an ELF header (64)"));
    assert_eq!(run("readobj --bb-addr-map", "").err, "unknown argument '--bb-addr-map'");
}

#[test]
fn shows_the_elf_members_of_an_archive() {
    let mut archive = b"!<arch>\n".to_vec();
    for (name, bytes) in [("notes.txt/", b"no".to_vec()), ("a.o/", build("relocatable.yaml"))] {
        archive.extend(format!("{name:16}{:12}{:6}{:6}{:8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes().chain(bytes));
    }
    let expected = "\nFile: FILE(a.o)\n\nString dump of section '.comment':\n[     1] one\n[     5] t..o\n";
    assert_eq!(run("readelf -p .comment", archive).text(), expected);
}

#[test]
fn lists_the_entries_of_a_bundle() {
    let mut bundle = Vec::new();
    hsaco_container::plain::write(&[("hip-amdgcn-amd-amdhsa--gfx900", b"code")], 256, &mut bundle).unwrap();
    let expected = "hip-amdgcn-amd-amdhsa--gfx900\tfile://FILE#offset=256&size=4\n";
    assert_eq!(run("readelf --offloading", bundle).text(), expected);
}

#[test]
fn unpacks_a_compressed_section() {
    // An `Elf64_Chdr`, and `abc` in one stored block of zlib.
    let content = ["0100000000000000", "0300000000000000", "0100000000000000", "7801010300FCFF616263024D0127"].concat();
    let section = format!("Sections: [ {{ Name: z, Type: 1, Flags: [ SHF_COMPRESSED ], Content: '{content}' }} ]");
    let file = built("yaml2obj", elf(&section));
    assert!(run("readelf -z -p z", &file).text().ends_with("[     0] abc\n"));
    assert!(run("readelf -t", &file).text().contains("ZLIB, 0000000000000003, 1\n"));
}

#[test]
fn json_is_valid_for_every_view() {
    for recipe in ["relocatable.yaml", "loadable.yaml", "notes.yaml"] {
        let ran = run(&format!("readobj --elf-output-style=JSON {EVERY_VIEW}"), build(recipe));
        let json: serde_json::Value = serde_json::from_slice(&ran.out).unwrap();
        assert_eq!(json[0]["FileSummary"]["File"], "FILE");
        assert!(json[0]["HexDumps"][0]["SectionData"]["Bytes"][0].is_u64());
    }
}

/// A small generator with a fixed seed.
struct Chance(u64);

impl Chance {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn damage(&mut self, sound: &[u8], words: &[&[u8]]) -> Vec<u8> {
        let mut bytes = sound.to_vec();
        for _ in 0..1 + self.below(6) {
            let (at, word) = (self.below(bytes.len()), words[self.below(words.len())]);
            bytes.splice(at..bytes.len().min(at + word.len()), word.iter().copied());
        }
        bytes
    }
}

const ROUNDS: usize = 60;

#[test]
fn damaged_files_cause_no_panic() {
    let mut chance = Chance(1);
    let (gnu, llvm) = (format!("readelf {EVERY_VIEW}"), format!("readobj {EVERY_VIEW}"));
    for recipe in
        ["relocatable.yaml", "loadable.yaml", "loadable.yaml -DHEADERS=0", "notes.yaml", "offload.yaml", "coff.yaml"]
    {
        let sound = build(recipe);
        for _ in 0..ROUNDS {
            let file = chance.damage(&sound, &[&[0xff; 8], &[0xff; 4], &[0; 4], &[1], &[2], &[9], &[0x80]]);
            for line in [&gnu, &llvm, "readelf -S", "obj2yaml"] {
                let ran = run(line, &file);
                assert!(ran.succeeded || !ran.err.is_empty());
            }
        }
    }
}

#[test]
fn odd_numbers_in_a_description_cause_no_panic() {
    let mut chance = Chance(2);
    let numbers = ["0", "1", "3", "0xffff", "0xffffffff", "0x8000000000000000", "0xffffffffffffffff"];
    for name in ["relocatable.yaml", "loadable.yaml", "offload.yaml", "coff.yaml"] {
        let sound = fs::read_to_string(fixture(name)).unwrap();
        let starts: Vec<_> = sound.match_indices(": ").map(|(at, _)| at + 2).collect();
        for _ in 0..ROUNDS {
            let start = starts[chance.below(starts.len())];
            let end = start + sound[start..].find([',', '}', '\n']).unwrap();
            let ran = run("yaml2obj", [&sound[..start], numbers[chance.below(numbers.len())], &sound[end..]].concat());
            assert!(ran.succeeded || ran.err.starts_with("FILE:"), "{}", ran.err);
        }
    }
}
