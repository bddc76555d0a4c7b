use object::{Architecture, BinaryFormat};
use proptest::prelude::*;

use super::compressed::Method;
use super::fixtures::*;
use super::*;

/// Each entry as `origin target`, after a check of its bytes, and each damage as its message.
fn listing(file: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    for found in entries(file) {
        match found {
            Ok(entry) => {
                check_bytes(&entry, file);
                lines.push(format!("{} {}", entry.origin, entry.row.target.unwrap()));
            }
            Err(damage) => lines.push(damage.to_string()),
        }
    }
    lines
}

fn check_bytes(entry: &Entry, file: &[u8]) {
    let bytes = entry.data.load().unwrap();
    assert!(entry.payload != Payload::CodeObject || *bytes == object());
    if let Some(offset) = entry.file_offset
        && entry.origin.members.is_empty()
    {
        assert!(file[offset as usize..].starts_with(&bytes));
    }
}

fn changed(mut bytes: Vec<u8>, at: usize, new: &[u8]) -> Vec<u8> {
    bytes[at..at + new.len()].copy_from_slice(new);
    bytes
}

/// A compressed bundle whose header says that it unpacks to `size` bytes.
fn claiming(size: u64) -> Vec<u8> {
    changed(packed(&bundle(), 3, Method::Zstd), 16, &size.to_le_bytes())
}

/// Every way to pack the one object into a file of its own.
fn packings() -> Vec<Vec<u8>> {
    let (object, bundle) = (object(), bundle());
    let entry_section = format!("__CLANG_OFFLOAD_BUNDLE__{ID}");
    let mut files = vec![
        offload_binary(1, &object),
        offload_binary(2, &object),
        host_elf(".hip_fatbin", &bundle),
        host_elf(".llvm.offloading", &offload_binary(1, &object)),
        host_elf(&entry_section, &object),
        host_elf(".rodata", &[b"CCOB\0\x7fELF\x02\x01\x01__CLANG_OFFLOAD_BUNDLE__", &object[..], b"more"].concat()),
        host_elf(".rodata", &packed(&bundle, 3, Method::Zstd)),
        host_elf(".rodata", &[&[1; 65400][..], &object].concat()),
        host_object(BinaryFormat::Elf, Architecture::PowerPc, &[(".hip_fatbin", &bundle)]),
        host_object(BinaryFormat::Coff, Architecture::X86_64, &[(".hip_fatbin", &bundle)]),
        host_object(BinaryFormat::Coff, Architecture::X86_64, &[(&entry_section, &object)]),
        dll(&[(b".hip_fat", &bundle)]),
    ];
    files.extend(
        (1..=3).flat_map(|version| [Method::Zlib, Method::Zstd].map(|method| packed(&bundle, version, method))),
    );
    files.extend([object, bundle]);
    files
}

#[test]
fn finds_the_object_in_every_packing() {
    for (number, file) in packings().iter().enumerate() {
        assert_eq!(listing(file), ["f gfx1100"], "packing {number}");
    }
}

#[test]
fn knows_where_bundles_and_entries_lie() {
    let bundles: Vec<_> = search(LIBRARY).map(Result::unwrap).collect();
    let [bundle] = &bundles[..] else { panic!("{bundles:?}") };
    let section = bundle.section.as_ref().unwrap();
    assert_eq!((section.name.as_str(), section.offset), (".hip_fatbin", bundle.offset));
    let rows = bundle.table().unwrap();
    let targets: Vec<_> = rows.iter().flat_map(|row| &row.target).map(ToString::to_string).collect();
    assert_eq!(targets, ["gfx1100", "gfx1201", "gfx90a:xnack-", "gfx942"]);
    assert_eq!(rows[4].offset + rows[4].size, bundle.data.size());
}

#[test]
fn steps_from_bundle_to_bundle_past_magic_in_a_payload() {
    let decoy = bundle_of(&[("host-x86_64-unknown-linux-gnu-", b"..CCOB\x03\0\x01\0"), (ID, &object())]);
    let (zlib, zstd) = (packed(&decoy, 1, Method::Zlib), packed(&decoy, 1, Method::Zstd));
    let run = [&zlib[..], &zstd, &decoy, &[0; 9000], &packed(&decoy, 2, Method::Zstd), &[0]].concat();
    assert_eq!(listing(&run), ["f gfx1100"; 4]);
    assert_eq!(search(&run).map(|bundle| bundle.unwrap().index).collect::<Vec<_>>(), [0, 1, 2, 3]);
}

#[test]
fn looks_inside_nested_containers() {
    let library = archive(&[("odd.txt", b"odd"), ("a.o", &host_elf(".hip_fatbin", &bundle()))]);
    let wheel = zip(&[("pkg/__init__.py", b"MZ = 1"), ("pkg/lib.a", &library), ("k.co", &object())]);
    assert_eq!(listing(&wheel), ["f(pkg/lib.a)(a.o) gfx1100", "f(k.co) gfx1100"]);
    assert_eq!(listing(&offload_binary(1, &bundle())), ["f(hip---gfx1100) gfx1100"]);
    let deep = (0..12).fold(object(), |inner, _| archive(&[("a", &inner)]));
    assert!(listing(&deep)[0].ends_with("containers nest more than 8 deep"));
}

#[test]
fn tells_bitcode_and_spirv_from_code_and_leaves_other_vendors() {
    let bundle = bundle_of(&[
        ("host-x86_64-unknown-linux-gnu-", b"BC\xc0\xde"),
        (ID, b"BC\xc0\xde"),
        ("hip-spirv64-amd-amdhsa--amdgcnspirv", b"\x03\x02\x23\x07"),
        ("sycl-spir64_gen", b"\x28\xb5\x2f\xfd and more"),
        ("openmp-nvptx64-nvidia-cuda--sm_70", b"cubin"),
    ]);
    let payloads: Vec<_> = entries(&bundle).into_iter().map(|entry| entry.unwrap().payload).collect();
    assert_eq!(payloads, [Payload::Bitcode, Payload::SpirV]);
}

#[test]
fn a_table_needs_only_the_start_of_a_compressed_bundle() {
    let mut file = packed(&bundle(), 3, Method::Zlib);
    *file.last_mut().unwrap() ^= 1;
    let bundle = search(&file).next().unwrap().unwrap();
    assert_eq!(bundle.table().unwrap()[1].id, ID);
    assert!(bundle.unpacked().unwrap_err().to_string().contains("cannot be unpacked"));
}

#[test]
fn the_starts_of_entries_are_the_same_when_compressed() {
    let plain = bundle_of(&[("a", b"short"), ("b", &object()), ("c", b"BC\xc0\xde"), ("d", &object())]);
    for file in [packed(&plain, 2, Method::Zstd), plain] {
        let bundle = search(&file).next().unwrap().unwrap();
        let rows = bundle.table().unwrap();
        let starts = bundle.starts(&[&rows[3], &rows[0], &rows[1], &rows[0]]).unwrap();
        assert_eq!(starts, [&object()[..512], b"short", &object()[..512], b"short"]);
    }
}

#[test]
fn damage_is_named_and_the_next_bundle_is_still_read() {
    let zstd = packed(&bundle(), 3, Method::Zstd);
    for (first, cause) in [
        (changed(bundle(), 0, b"X"), "neither a bundle nor padding"),
        (changed(bundle(), 48, &[0xff; 8]), "the bundle's table is cut short"),
        (changed(bundle(), 94, &[0xff; 8]), "entry 'hipv4-amdgcn-amd-amdhsa--gfx1100' is cut short"),
        (bundle_of(&[(ID, b"junk")]), "is no code object"),
        (bundle_of(&[(ID, &object()[..999])]), "the section table of hipv4"),
        (changed(zstd.clone(), 4, &[9]), "has version 9"),
        (changed(zstd.clone(), 6, &[9]), "unknown method 9"),
        (changed(zstd.clone(), 8, &[0; 8]), "less than its header"),
        (changed(zstd.clone(), 16, &[1]), "bytes that it claims"),
        (changed(zstd, 32, b"X"), "cannot be unpacked"),
        (changed(offload_binary(2, &object()), 24, &[0xff; 8]), "records"),
    ] {
        let lines = listing(&host_elf(".hip_fatbin", &[first, bundle()].concat()));
        assert!(lines[0].starts_with("f: offset 0x") && lines[0].contains(cause), "{lines:?}");
        assert_eq!(lines[1..], ["f gfx1100"], "{cause}");
    }
}

#[test]
fn past_a_limit_comes_a_refusal_that_names_it() {
    let sparse = packed(&bundle_of(&[(ID, &[object(), vec![0; 2 << 20]].concat())]), 3, Method::Zstd);
    let mut shared = bundle_of(&[[(ID, &object()[..])].as_slice(), &[(ID, &[][..]); 99]].concat());
    let (place, row_size) = (shared[32..48].to_vec(), 24 + ID.len());
    shared[32..32 + 100 * row_size].chunks_mut(row_size).for_each(|row| row[..16].copy_from_slice(&place));
    let long_name =
        [&archive(&[("/", &[&[b'a'; 5000][..], b"/\n"].concat())])[..], format!("{:<48}{:<10}`\n", "/0", 0).as_bytes()]
            .concat();
    for (file, limit) in [
        (claiming(17 << 30), "the limit for unpacked data is 16 GiB"),
        (claiming(1 << 30), "the limit is 2000 times"),
        (claiming(255 << 20), "the limit is 100000 times"),
        (zip(&[("a", &zip(&[("b", &[sparse.clone(), vec![0; 8 << 20]].concat())]))]), "the limit is 100000 times"),
        (shared, "the limit for their total is 32 times its size"),
        (bundle_of(&[(&"x".repeat(1 << 20), b"")]), "the limit is 1048576"),
        (long_name, "a name has 5000 bytes, and the limit is 4096"),
    ] {
        let lines = listing(&file);
        assert!(lines.len() == 1 && lines[0].ends_with(limit), "{limit}: {lines:?}");
    }
    assert!(entries(&sparse)[0].is_ok());
}

#[test]
fn a_cut_library_gives_up_its_whole_objects() {
    let lines = listing(&LIBRARY[..18000]);
    assert!(lines[0].contains("section header table goes past the end"), "{lines:?}");
    assert_eq!(lines[1], "f gfx1100");
    assert!(lines[2].contains("gfx1201' is cut short"), "{lines:?}");
}

#[test]
fn a_zip_member_is_checked() {
    let mut wheel = zip(&[("k.co", &object())]);
    let directory = memchr::memmem::find(&wheel, b"PK\x01\x02").unwrap();
    wheel[directory + 16] ^= 1;
    assert!(listing(&wheel)[0].starts_with("f(k.co): it cannot be unpacked: its checksum"));
    assert!(listing(&wheel[..99])[0].contains("the zip is damaged"));
}

#[test]
fn large_data_is_read_back_from_its_temporary_file() {
    let region = hsaco_io::Region::collect(LIBRARY, u64::MAX).unwrap();
    assert_eq!(*region.load().unwrap(), *LIBRARY);
    let mut copy = tempfile::NamedTempFile::new().unwrap();
    region.window(5, 9).copy_to(copy.as_file_mut()).unwrap();
    assert_eq!(std::fs::read(copy).unwrap(), LIBRARY[5..14]);
}

#[test]
fn no_damage_causes_a_panic() {
    let mut files = packings();
    files.extend([archive(&[("a.o", &bundle())]), zip(&[("a", &bundle())])]);
    proptest!(cases(3000), |(file in 0..files.len(), near in -400..200isize, byte: u8, width in 1..9usize, cut: bool)| {
        let mut file = files[file].clone();
        let at = near.rem_euclid(file.len() as isize) as usize;
        file[at..].iter_mut().take(width).for_each(|old| *old = byte);
        for entry in entries(if cut { &file[..at] } else { &file }).into_iter().flatten() {
            prop_assert_eq!(entry.data.load().unwrap().len() as u64, entry.row.size);
        }
    });
}
