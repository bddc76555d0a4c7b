//! Split libraries and their kpack archives.

mod common;

use common::{Folder, object};
use hsaco_abi::metadata::Value;

fn text(text: &str) -> Value {
    Value::String(text.into())
}

fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// An archive with the code of `lib/libsplit.so` for one target, in each of these bundles.
fn archive(target: &str, bundles: &[usize], is_compressed: bool) -> Vec<u8> {
    let code = object(target);
    let number = |number: usize| Value::UInt(number as u64);
    let keys: Vec<_> = bundles.iter().map(|bundle| format!("lib/libsplit.so#{bundle}")).collect();
    let entry = map([(target, map([("ordinal", number(0)), ("original_size", number(code.len()))]))]);
    let mut table = vec![("toc", map(keys.iter().map(|key| (&**key, entry.clone()))))];
    let data = if is_compressed {
        let frame = zstd::bulk::compress(&code, 1).unwrap();
        let data = [&1u32.to_le_bytes()[..], &(frame.len() as u32).to_le_bytes(), &frame].concat();
        table.extend([("zstd_offset", number(64)), ("zstd_size", number(data.len()))]);
        data
    } else {
        table.push(("blobs", Value::Array(vec![map([("offset", number(64)), ("size", number(code.len()))])])));
        code
    };
    table.push(("compression_scheme", text(if is_compressed { "zstd-per-kernel" } else { "none" })));
    let table_offset = (64 + data.len() as u64).to_le_bytes();
    [&b"KPAK\x01\0\0\0"[..], &table_offset, &[0; 48], &data, &map(table).to_msgpack()].concat()
}

/// `rocm/lib/libsplit.so`, with two bundles, and no archive yet.
fn split_library() -> Folder {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let paths = Value::Array(vec![text("../.kpack/split_@GFXARCH@.kpack")]);
    let reference = hex(&map([("kernel_name", text("lib/libsplit.so")), ("kpack_search_paths", paths)]).to_msgpack());
    let wrapper = |index: u64| hex(&[*b"HIPK\x01\0\0\0", [0; 8], index.to_le_bytes()].concat());
    let wrappers = wrapper(0) + &"00".repeat(40) + &wrapper(1);
    let description = format!(
        "--- !ELF
FileHeader: {{ Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_DYN, Machine: EM_X86_64 }}
Sections:
  - {{ Name: .hip_fatbin, Type: SHT_PROGBITS, Content: 'deadbeef' }}
  - {{ Name: .hipFatBinSegment, Type: SHT_PROGBITS, Content: '{wrappers}' }}
  - {{ Name: .rocm_kpack_ref, Type: SHT_PROGBITS, Content: '{reference}' }}
"
    );
    let folder = Folder::new();
    folder.write("rocm/lib/libsplit.so", description);
    folder.ok("yaml2obj rocm/lib/libsplit.so -o rocm/lib/libsplit.so");
    folder
}

fn with_archives() -> Folder {
    let folder = split_library();
    folder.write("rocm/.kpack/split_gfx942.kpack", archive("gfx942", &[0, 1], true));
    folder.write("rocm/.kpack/split_gfx1100.kpack", archive("gfx1100", &[0], false));
    folder
}

const LISTING: &str = "3 objects in 2 kpack bundles, 17.98 KiB
  TARGET   OBJECTS       SIZE
  gfx942         2  12.52 KiB
  gfx1100        1   5.46 KiB
";

#[test]
fn a_library_is_followed_to_its_archives_and_listed_once() {
    let folder = with_archives();
    assert_eq!(folder.ok("ls rocm/lib/libsplit.so"), format!("rocm/lib/libsplit.so: {LISTING}"));
    assert_eq!(folder.ok("ls rocm"), format!("rocm/lib/libsplit.so: {LISTING}"));
    folder.ok("extract rocm -o out");
    assert_eq!(folder.list("out"), ["libsplit.so.0.gfx1100.co", "libsplit.so.0.gfx942.co", "libsplit.so.1.gfx942.co"]);
    assert_eq!(folder.read("out/libsplit.so.1.gfx942.co"), object("gfx942"));
    assert!(folder.ok("disasm rocm --gpu gfx1100").contains("s_endpgm"));
}

#[test]
fn an_archive_stands_alone() {
    let listing = with_archives().ok("ls rocm/.kpack/split_gfx942.kpack");
    assert!(listing.starts_with("rocm/.kpack/split_gfx942.kpack(lib/libsplit.so): 2 objects"), "{listing}");
}

#[test]
fn a_library_in_one_wheel_finds_its_archives_in_another() {
    let folder = with_archives();
    for (wheel, names) in [
        ("host.whl", &["rocm/lib/libsplit.so"][..]),
        ("device.whl", &["rocm/.kpack/split_gfx942.kpack", "rocm/.kpack/split_gfx1100.kpack"]),
    ] {
        folder.write(wheel, common::zip(names.iter().map(|name| (*name, folder.read(name)))));
    }
    assert_eq!(folder.ok("ls host.whl device.whl"), format!("host.whl(rocm/lib/libsplit.so): {LISTING}"));
    folder.complains("ls host.whl", 2, "missing: rocm/.kpack/split_*.kpack");
}

#[test]
fn a_missing_archive_is_named() {
    let ran = split_library().complains("ls rocm", 2, "/rocm/.kpack/split_*.kpack");
    assert_eq!(ran.err.lines().count(), 1);
    with_archives().complains("extract rocm --gpu gfx1201 -o out", 2, "/rocm/.kpack/split_gfx1201.kpack");
}

#[test]
fn check_says_which_archive_to_install() {
    let folder = with_archives();
    folder.ok("check rocm --gpu MI300X");
    let ran = folder.run("check rocm/lib/libsplit.so --gpu gfx1201");
    assert!(ran.code == 1 && ran.out.contains("/rocm/.kpack/split_gfx1201.kpack"), "{ran:?}");
    let ran = folder.run("check rocm --gpu gfx1100");
    assert!(ran.code == 1 && ran.out.contains("bundle 1 has only gfx942"), "{ran:?}");
    assert_eq!(split_library().run("check rocm --gpu gfx942").code, 1);
}

#[test]
fn a_machine_gets_one_kind_of_code_from_archives() {
    let folder = with_archives();
    folder.write("rocm/.kpack/split_gfx1100.kpack", archive("gfx1100", &[0, 1], false));
    folder.ok("check rocm --gpu gfx942,gfx1100");
    for (node, version) in [(1, 90402), (2, 110_000)] {
        folder.write(&format!("nodes/{node}/properties"), format!("gfx_target_version {version}"));
    }
    let ran = folder.run("check rocm --topology nodes");
    assert!(ran.code == 1 && ran.out.contains("every GPU gets the first one's code, for gfx942"), "{ran:?}");
    assert_eq!(folder.run("check rocm --gpu gfx942 --rocm 7.2").code, 1);
}

#[test]
fn prune_removes_archives_and_readobj_names_them() {
    let folder = with_archives();
    let listing = folder.ok("readobj --offloading rocm/lib/libsplit.so");
    assert!(listing.contains("/rocm/.kpack/split_gfx1100.kpack#offset=64&size=5592"), "{listing}");
    folder.ok("prune rocm --keep gfx942 --in-place");
    assert_eq!(folder.list("rocm/.kpack"), ["split_gfx942.kpack"]);
}

#[test]
fn a_damaged_archive_is_reported_and_the_others_are_read() {
    let folder = with_archives();
    let sound = folder.read("rocm/.kpack/split_gfx942.kpack");
    for size in [10, 100, sound.len() - 5] {
        folder.write("rocm/.kpack/split_gfx942.kpack", &sound[..size]);
        assert!(folder.complains("ls rocm/lib", 2, "split_gfx942.kpack: ").out.contains("gfx1100"));
    }
    folder.write("rocm/.kpack/split_gfx942.kpack", [&sound[..72], b"????", &sound[76..]].concat());
    folder.complains("ls rocm", 2, "split_gfx942.kpack cannot be unpacked");
}
