//! `ld`.
//!
//! `ld/expected` describes what lld 22 makes of each case. To write those files again, set `LLVM_LD` to that program.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};

use hsaco_compat::{Console, Failure, TOOLS};
use hsaco_elf::Elf;
use object::elf::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// `@` stands for the test's folder.
const CASES: &[(&str, &str)] = &[
    ("pointer", "--no-undefined -shared -plugin-opt=mcpu=gfx90a @pointer.o"),
    ("sections", "-shared @sections.o"),
    ("several", "-flavor gnu -m elf64_amdgpu -shared @sections.o @second.o @third.o --threads=2"),
    ("archive", "-shared @sections.o -L@ -lall"),
    ("whole-archive", "-shared --whole-archive @liball.a --no-whole-archive --hash-style=sysv -S"),
    ("collected", "-shared --gc-sections @sections.o @second.o @third.o"),
    ("symbolic", "-shared -Bsymbolic --apply-dynamic-relocs -z now -O2 -soname x --build-id=0x1234abcd @sections.o"),
    ("stripped", "-shared -s -z norelro -z separate-code -O0 @sections.o"),
    ("relocatable", "-r @sections.o @second.o @third.o"),
    ("emit-relocs", "-shared -q @sections.o"),
    ("pie", "--pie -e kernel @sections.o @second.o @third.o"),
    ("executable", "-e kernel @sections.o @second.o @third.o --defsym next=from_third+8"),
    ("script", "-shared @sections.o @second.o @third.o --script @place.ld"),
];

fn inputs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ld")
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the inputs of the cases, for a system.
    fn with_inputs(system: &str) -> Self {
        let folder = Self::empty();
        for name in ["sections", "second", "third", "pointer"] {
            let source = fs::read_to_string(inputs().join(name).with_extension("s")).unwrap();
            folder.assemble_with(name, &source, &format!("-triple=amdgcn-amd-{system} -mcpu=gfx90a"));
        }
        let mut archive = b"!<arch>\n".to_vec();
        for name in ["third.o", "second.o", "pointer.o"] {
            let bytes = folder.read(name);
            archive.extend(format!("{:16}{:32}{:<10}`\n", format!("{name}/"), 0, bytes.len()).bytes().chain(bytes));
        }
        folder.write("liball.a", archive);
        folder.write("place.ld", fs::read(inputs().join("place.ld")).unwrap());
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn prefix(&self) -> String {
        format!("{}/", self.0.path().display())
    }

    fn words(&self, line: &str) -> Vec<OsString> {
        line.split_whitespace().map(|word| word.replace('@', &self.prefix()).into()).collect()
    }

    /// The output, or else the messages.
    fn run(&self, command: &str, line: &str) -> Result<Vec<u8>, String> {
        let tool = TOOLS.iter().find(|tool| tool.command == command).unwrap();
        let (mut out, mut err) = (Vec::new(), Vec::new());
        match (tool.run)(
            &self.words(line),
            &mut Console { program: command, dialect: hsaco_isa::Dialect::Llvm22, out: &mut out, err: &mut err },
        ) {
            Ok(()) => return Ok(out),
            Err(Failure::Message(message)) => err.extend(message.bytes()),
            Err(_) => {}
        }
        Err(String::from_utf8_lossy(&err).replace(&self.prefix(), ""))
    }

    fn assemble_with(&self, name: &str, source: &str, flags: &str) {
        self.write("source.s", source);
        self.run("mc", &format!("{flags} -filetype=obj @source.s -o @{name}.o")).unwrap();
    }

    fn assemble(&self, name: &str, source: &str) {
        self.assemble_with(name, source, "-triple=amdgcn-amd-amdhsa -mcpu=gfx90a");
    }

    #[track_caller]
    fn link(&self, line: &str) -> Vec<u8> {
        self.run("ld", &format!("{line} -o -")).unwrap()
    }

    #[track_caller]
    fn refuses(&self, line: &str, message: &str) {
        self.write("out", "old");
        let said = self.run("ld", &format!("{line} -o @out")).expect_err(line);
        assert!(said.contains(message), "{line}: {said}");
        assert_eq!(self.read("out"), b"old");
    }
}

/// Everything but `.comment`, and where the sections that are not loaded lie.
fn describe(bytes: &[u8]) -> String {
    let (elf, mut text) = (Elf::parse(bytes).unwrap(), String::new());
    let header = elf.header;
    writeln!(text, "{:x?}", (&header.ident[4..9], header.kind, header.entry, header.flags)).unwrap();
    for it in elf.segments().unwrap() {
        writeln!(
            text,
            "segment {:x?}",
            (it.kind, it.flags, it.offset, it.address, it.file_size, it.memory_size, it.align)
        )
        .unwrap();
    }
    for it in elf.sections().unwrap().skip(1) {
        let name = String::from_utf8_lossy(elf.section_name(&it).unwrap());
        writeln!(text, "{name} {:x?}", (it.kind, it.flags, it.address, it.align, it.entry_size, it.link, it.info))
            .unwrap();
        if it.kind == SHT_SYMTAB {
            let symbols = elf.symbols_in(&it).unwrap();
            for it in symbols.iter().skip(1) {
                let name = String::from_utf8_lossy(symbols.name(&it).unwrap());
                writeln!(text, "  {:x?}", (name, it.info, it.other, it.section, it.value, it.size)).unwrap();
            }
        } else if it.kind == SHT_NOBITS {
            writeln!(text, "  {:#x} zeros", it.size).unwrap();
        } else if name != ".comment" && (it.is_loaded() || it.kind != SHT_STRTAB) {
            elf.section_data(&it).unwrap().chunks(48).for_each(|row| writeln!(text, "  {}", hex::encode(row)).unwrap());
        }
    }
    text
}

fn section(bytes: &[u8], name: &str) -> Vec<u8> {
    let elf = Elf::parse(bytes).unwrap();
    elf.section_data(&elf.section_named(name).unwrap().unwrap()).unwrap().to_vec()
}

#[test]
fn writes_what_lld_writes() {
    let folder = Folder::with_inputs("amdhsa");
    for (name, line) in CASES {
        let expected = inputs().join("expected").join(name).with_extension("txt");
        if let Some(lld) = std::env::var_os("LLVM_LD") {
            let status = std::process::Command::new(lld).args(folder.words(&format!("{line} -o @out"))).status();
            assert!(status.unwrap().success());
            fs::write(&expected, describe(&folder.read("out"))).unwrap();
        }
        let (got, wanted) = (describe(&folder.link(line)), fs::read_to_string(&expected).unwrap());
        for (number, (got, wanted)) in got.lines().zip(wanted.lines()).enumerate() {
            assert_eq!(got, wanted, "{}:{}", expected.display(), number + 1);
        }
        assert_eq!(got.len(), wanted.len(), "{name}");
    }
}

#[test]
fn addends_in_place_and_a_partial_link_give_the_same_code() {
    let folders = ["amdhsa", "amdpal"].map(Folder::with_inputs);
    let wanted = folders[0].link("-shared @sections.o @second.o @third.o");
    for folder in &folders {
        folder.write("all.o", folder.link("-r @sections.o @second.o @third.o"));
        let [direct, in_steps] = ["-shared @sections.o @second.o @third.o", "-shared @all.o"].map(|it| folder.link(it));
        for name in [".text", ".rodata", ".rela.dyn", ".debug_info", ".eh_frame"] {
            assert_eq!(section(&direct, name), section(&wanted, name), "{name}");
            assert_eq!(section(&in_steps, name).len(), section(&wanted, name).len(), "{name}");
        }
        assert_eq!(section(&in_steps, ".text"), section(&wanted, ".text"));
    }
}

#[test]
fn halves_of_an_absolute_address_are_stored() {
    let folder = Folder::empty();
    folder.assemble("a", ".data\n.long far@abs32@lo + 1, far@abs32@hi, near");
    let linked = folder.link("-shared -Bsymbolic @a.o --defsym far=0x1200000034 --defsym near=7");
    assert_eq!(section(&linked, ".data"), [0x35u32, 0x12, 7].map(u32::to_le_bytes).concat());
}

#[test]
fn a_build_id_follows_the_contents() {
    let folder = Folder::with_inputs("amdhsa");
    let id = |kind: &str, input: &str| {
        section(&folder.link(&format!("-shared --build-id{kind} @{input}.o")), ".note.gnu.build-id")
    };
    for (kind, size) in [("", 20), ("=sha1", 20), ("=md5", 16), ("=fast", 8)] {
        assert_eq!(id(kind, "pointer").len(), 16 + size);
        assert_eq!(id(kind, "pointer"), id(kind, "pointer"));
        assert_ne!(id(kind, "pointer"), id(kind, "third"));
    }
    assert_ne!(id("=uuid", "pointer"), id("=uuid", "pointer"));
}

#[test]
fn errors_about_symbols_name_the_places() {
    let folder = Folder::empty();
    folder.assemble("a", ".globl f\n.type f,@function\nf: s_nop 0\ns_mov_b32 s0, _Z1gi@gotpcrel32@lo\n.size f, .-f");
    folder.assemble("b", ".data\n.long 0\n.globl f\nf:");
    folder.assemble("c", "s_mov_b32 s0, f@rel32@lo\n.rodata\n.quad f");
    folder.refuses("-shared --no-undefined @a.o", "undefined symbol: g(int)\n>>> referenced by a.o:(.text+0x8) in f");
    folder.refuses(
        "-shared @a.o @b.o",
        "duplicate symbol: f\n>>> defined at a.o:(.text+0x0)\n>>> defined at b.o:(.data+0x4)",
    );
    folder.refuses("-shared @b.o @c.o", "R_AMDGPU_REL32_LO cannot be used against 'f'");
    folder.refuses("-shared @b.o @c.o", "read-only section; make it writable\n>>> referenced by c.o:(.rodata+0x0)");
    folder.refuses("-shared --no-undefined --warn-unresolved-symbols --fatal-warnings @a.o", "error: undefined symbol");
    folder.link("-shared -z muldefs @a.o @b.o");
}

#[test]
fn an_overflow_names_the_value_and_the_range() {
    let folder = Folder::empty();
    let branch = |words: u32| format!("s_branch far\n.section .text.far,\"ax\"\n.fill {words},4,0\nfar: s_endpgm");
    folder.assemble("a", &branch(32767));
    assert_eq!(section(&folder.link("-shared @a.o"), ".text")[..2], [0xff, 0x7f]);
    folder.assemble("a", &branch(32768));
    folder.refuses(
        "-shared @a.o",
        "a.o:(.text+0x0): relocation R_AMDGPU_REL16 out of range: 32768 is not in [-32768, 32767]",
    );
}

#[test]
fn targets_are_merged_or_both_files_are_named() {
    let folder = Folder::empty();
    for (name, flags) in [
        ("any", "-mcpu=gfx90a"),
        ("on", "-mcpu=gfx90a -mattr=+xnack"),
        ("off", "-mcpu=gfx90a -mattr=-xnack"),
        ("other", "-mcpu=gfx942"),
        ("old", "-mcpu=gfx90a --amdhsa-code-object-version=4"),
    ] {
        folder.assemble_with(name, "", &format!("-triple=amdgcn-amd-amdhsa {flags}"));
    }
    assert_eq!(Elf::parse(&folder.link("-shared @any.o @on.o @any.o")).unwrap().header.flags, 0x73f);
    folder.refuses("-shared @any.o @on.o @off.o", "incompatible xnack: on.o has xnack+, but off.o has xnack-");
    folder.refuses("-shared @any.o @other.o", "any.o has gfx90a, but other.o has gfx942");
    folder.refuses("-shared @any.o @old.o", "any.o has code object version 6, but old.o has code object version 4");
}

#[test]
fn what_cannot_be_linked_is_refused() {
    let folder = Folder::with_inputs("amdhsa");
    folder.write("k.bc", b"BC\xc0\xde....");
    folder.refuses("-shared @k.bc", "clang -c -x ir --target=amdgcn-amd-amdhsa");
    folder.refuses("-shared @source.s", "source.s: it is neither an object file nor an archive");
    folder.refuses("-shared @missing.o", "cannot open missing.o");
    folder.refuses("-shared -L@ -lmissing", "unable to find library -lmissing");
    folder.refuses("-shared --icf=all @pointer.o", "unknown argument '--icf=all'");
    folder.refuses("-shared -z wxneeded @pointer.o", "-z wxneeded is not supported");
    folder.refuses("-shared -r @pointer.o", "-r and -shared may not be used together");

    let mut object = folder.read("pointer.o");
    let table = Elf::parse(&object).unwrap().section_named(".rela.data").unwrap().unwrap();
    object[table.offset as usize + 8] = 12;
    folder.write("odd.o", object);
    folder.refuses("-shared @odd.o", "odd.o: the relocation at .data+0x0 has the unknown type 12");
}

#[test]
fn a_script_is_read_as_people_save_it_or_refused_by_line() {
    let folder = Folder::with_inputs("amdhsa");
    let (line, script) = (CASES.last().unwrap().1, String::from_utf8(folder.read("place.ld")).unwrap());
    let wanted = folder.link(line);
    folder.write("place.ld", format!("\u{feff}{}", script.trim_end().replace('\n', "\r\n").replace("  ", "\t")));
    assert!(folder.link(line) == wanted);
    for (script, message) in [
        ("\nMEMORY { a : ORIGIN = 0 }", "place.ld:2: 'MEMORY' is not supported"),
        ("SECTIONS {\n.text : {\nLONG(1) } }", "place.ld:3: 'LONG' is not supported"),
        ("SECTIONS { .text : { *(.text)", "but the script ends"),
        ("a = 1 / 0;", "0x1 / 0x0 has no value"),
        ("a = missing;", "undefined symbol: missing"),
        ("a = b + 1; b = a + 1;", "do not settle"),
        ("SECTIONS { .text 0x9000 : { *(.text) } .data 0x9004 : { *(.data) } }", ".data starts at 0x9004"),
        ("SECTIONS { .data : { *(.data) . += 4096M; } }", "check addresses and alignments"),
    ] {
        folder.write("place.ld", script);
        folder.refuses(line, message);
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_object_is_linked_or_refused(
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![Just(0), Just(0xff), any::<u8>()]), 1..5),
        flags in prop::sample::select(&["-shared", "-shared --gc-sections -q -O2", "-r"][..]),
    ) {
        let folder = Folder::empty();
        folder.assemble("a", include_str!("ld/sections.s"));
        let mut object = folder.read("a.o");
        for (place, byte) in changes {
            *place.get_mut(&mut object) = byte;
        }
        folder.write("a.o", object);
        match folder.run("ld", &format!("{flags} @a.o -o -")) {
            Ok(linked) => prop_assert!(Elf::parse(&linked).unwrap().sections().is_ok()),
            Err(message) => prop_assert!(message.contains("error: ")),
        }
    }
}
