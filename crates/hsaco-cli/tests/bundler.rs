//! `bundler` and `install-links`.

mod common;

use common::{Folder, bundle, object};
use object::{Architecture, BinaryFormat, Endianness, Object, ObjectSection, SectionKind};

const HOST: &str = "host-x86_64-unknown-linux-gnu-";
const GFX942: &str = "hipv4-amdgcn-amd-amdhsa--gfx942";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("host", "host text\n");
    folder.write("k.co", object("gfx942"));
    folder
}

fn host_object(sections: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = object::write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    for (name, contents) in sections {
        let section = file.add_section(Vec::new(), name.as_bytes().to_vec(), SectionKind::ReadOnlyData);
        file.append_section_data(section, contents, 1);
    }
    file.write().unwrap()
}

#[test]
fn every_type_comes_back_as_it_went_in() {
    let folder = folder();
    for flags in ["-type=o", "-type=bc -bundle-align=4096", "-type=s", "-type=hipi -compress", "-type=o -compress"] {
        let targets = format!("{flags} -targets={HOST},{GFX942}");
        folder.ok(&format!("bundler {targets} -input=host -input=k.co -output=b"));
        assert_eq!(folder.read("b").starts_with(b"CCOB\x03\0\x01\0"), flags.contains("-compress"));
        assert_eq!(folder.ok(&format!("bundler {flags} -list -input=b")), format!("{HOST}\n{GFX942}\n"));
        folder.ok(&format!("bundler {targets} -unbundle -input=b -outputs=h2,k2"));
        assert!(folder.read("h2") == folder.read("host") && folder.read("k2") == folder.read("k.co"), "{flags}");
    }
}

#[test]
fn writes_the_documented_layout() {
    let folder = folder();
    let line = "bundler -type=o -bundle-align=64 -targets=hipv4-amdgcn-amd-amdhsa-unknown-gfx942 -input=host -output=b";
    folder.ok(line);
    let numbers = [1u64, 128, 10, 31].map(u64::to_le_bytes);
    let expected = [b"__CLANG_OFFLOAD_BUNDLE__", numbers.as_flattened(), GFX942.as_bytes(), &[0; 41], b"host text\n"];
    assert_eq!(folder.read("b"), expected.concat());
    common::run(folder.command(line).arg("-compress").env("COMPRESSED_BUNDLE_FORMAT_VERSION", "2"), b"");
    assert!(folder.read("b").starts_with(b"CCOB\x02\0\x01\0"));
}

#[test]
fn a_host_object_gains_sections_and_loses_them() {
    let folder = folder();
    let sections = |name| {
        let bytes = folder.read(name);
        let file = object::File::parse(&*bytes).unwrap();
        file.sections().map(|section| section.name().unwrap().to_owned()).collect::<Vec<_>>()
    };
    folder.write("a.o", host_object(&[(".rodata", b"host data")]));
    folder.ok(&format!("bundler -type=o -targets={GFX942},{HOST} -inputs=k.co,a.o -output=fat.o"));
    assert_eq!(sections("fat.o").last().unwrap(), &format!("__CLANG_OFFLOAD_BUNDLE__{HOST}"));
    folder.ok(&format!("bundler -type=o -targets={GFX942},{HOST} -unbundle -input=fat.o -outputs=k2,b.o"));
    assert_eq!(folder.read("k2"), folder.read("k.co"));
    assert_eq!(sections("b.o"), sections("a.o"));
    assert!(folder.read("b.o").len() < 1000);

    let member = folder.read("fat.o");
    folder.write("l.a", [format!("!<arch>\n{:48}{:<10}`\n", "fat.o/", member.len()).into_bytes(), member].concat());
    folder.ok(&format!("bundler -type=a -unbundle -targets={GFX942}:xnack- -input=l.a -output=dev.a"));
    assert!(folder.ok("ls dev.a").starts_with(&format!("dev.a(fat-{GFX942}fat.bc): 1 object")));
}

#[test]
fn an_object_that_was_not_bundled_is_the_hosts_whole() {
    let folder = folder();
    folder.write("a.o", host_object(&[(".hip_fatbin", &bundle(&[(HOST, b""), (GFX942, b"code")]))]));
    folder.ok(&format!(
        "bundler -type=o -unbundle -allow-missing-bundles -targets={HOST},{GFX942} -input=a.o -outputs=h,d"
    ));
    assert_eq!((folder.read("h"), folder.read("d")), (folder.read("a.o"), Vec::new()));
}

#[test]
fn reads_every_bundle_and_libraries() {
    let folder = folder();
    let other = "hip-amdgcn-amd-amdhsa--gfx900";
    folder.write("b", [bundle(&[(other, b"1")]), vec![0; 9], bundle(&[(GFX942, b"2"), (other, b"3")])].concat());
    assert_eq!(folder.ok("bundler -type=o -list -input=b").lines().count(), 3);
    folder.complains(
        &format!("bundler -type=o -unbundle -input=b -targets={GFX942},{other} -outputs=x,y"),
        0,
        "2 bundles",
    );
    assert_eq!([folder.read("x"), folder.read("y")], [b"2", b"1"]);
    folder.ok(&format!("bundler -type=o -unbundle -input=lib.so -targets={GFX942} -output=x"));
    assert_eq!(folder.read("x"), folder.read("k.co"));
}

#[test]
fn refuses_with_a_reason_and_writes_nothing() {
    let folder = folder();
    folder.write("cut", &bundle(&[(GFX942, b"code")])[..88]);
    for (flags, message) in [
        (format!("-targets={GFX942} -input=k.co"), "-type must be given"),
        (format!("-type=x -targets={GFX942} -input=k.co"), "invalid file type"),
        ("-type=o -targets=gfx942 -input=k.co".to_owned(), "does not have the form"),
        (format!("-type=o -targets={GFX942},{GFX942} -inputs=k.co,k.co"), "Duplicate targets"),
        (format!("-type=o -targets={GFX942},{GFX942}:xnack+ -inputs=k.co,k.co"), "conflicting targets"),
        (format!("-type=o -targets={GFX942} -inputs=k.co,k.co"), "should match"),
        (format!("-type=o -targets={GFX942} -input=missing"), "'missing': "),
        (format!("-type=o -unbundle -targets={GFX942} -input=host"), "Can't find bundles for hipv4"),
        (format!("-type=o -unbundle -targets={GFX942} -input=cut"), "is cut short"),
        (format!("-type=o -unbundle -targets={HOST},{GFX942} -input=lib.so -x"), "'-x'"),
    ] {
        folder.complains(&format!("bundler {flags} -output=out"), 1, message);
    }
    folder.complains(
        &format!("bundler -type=o -unbundle -targets={HOST},{GFX942} -input=lib.so -outputs=out,no/b"),
        1,
        "no/b",
    );
    assert_eq!(folder.list(""), ["cut", "host", "k.co", "lib.so"]);
}

#[cfg(unix)]
#[test]
fn links_answer_as_llvms_tools_and_replace_nothing_else() {
    let folder = folder();
    folder.ok("install-links bin");
    folder.ok("install-links bin");
    for name in folder.list("bin") {
        let ran = common::run(std::process::Command::new(folder.path("bin").join(&name)).arg("--version"), b"");
        let wanted = if name.ends_with("lld") { "hsaco LLD 22." } else { "hsaco, compatible with LLVM version 22." };
        assert!(ran.code == 0 && ran.out.starts_with(wanted), "{name}: {ran:?}");
    }
    folder.write("taken/clang-offload-bundler", "real");
    folder.complains("install-links taken", 2, "is no link to hsaco");
    assert_eq!(folder.list("taken"), ["clang-offload-bundler"]);
}
