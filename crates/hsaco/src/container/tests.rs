use std::io::Write;

use ::object::write::{Object, pe};
use ::object::{Architecture, BinaryFormat, Endianness, SectionKind};
use proptest::prelude::*;

use super::compressed::{Compression, Method};
use super::*;

const LIBRARY: &[u8] = include_bytes!("../../../../examples/libsaxpy.so");
const ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx1100";

fn search(file: &[u8]) -> Search {
    Search::within(Origin::new(Path::new("f")), file.to_vec().into())
}

fn entries(file: &[u8]) -> Vec<Found<Entry>> {
    search(file).map_all(|bundle| bundle.entries())
}

/// Each entry as `origin target`, after a check of its bytes, and each damage as its message.
fn listing(file: &[u8]) -> Vec<String> {
    let line = |entry: Entry| {
        let bytes = entry.data.load().unwrap();
        assert!(entry.payload != Payload::CodeObject || *bytes == object());
        if let Some(offset) = entry.file_offset.filter(|_| entry.origin.members.is_empty()) {
            assert!(file[offset as usize..].starts_with(&bytes));
        }
        format!("{} {}", entry.origin, entry.row.target.unwrap())
    };
    entries(file).into_iter().map(|found| found.map_or_else(|damage| damage.to_string(), line)).collect()
}

/// The example's code object for gfx1100.
fn object() -> Vec<u8> {
    entries(LIBRARY)[0].as_ref().unwrap().data.load().unwrap().to_vec()
}

fn bundle_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bundle = Vec::new();
    plain::write(entries, 1, &mut bundle).unwrap();
    bundle
}

fn bundle() -> Vec<u8> {
    bundle_of(&[("host-x86_64-unknown-linux-gnu-", b""), (ID, &object())])
}

fn packed(plain: &[u8], version: u16, method: Method) -> Vec<u8> {
    Compression { version, method }.pack(plain, 1).unwrap()
}

fn offload_binary(version: u32, image: &[u8]) -> Vec<u8> {
    let words = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let size = 112 + image.len() as u64;
    let header = words(&[size, 32, if version == 1 { 40 } else { 1 }]);
    let (entry, string) = (words(&[0x4_0001, 72, 1, 112, image.len() as u64]), words(&[96, 101, 7]));
    [offload::MAGIC, &version.to_le_bytes(), &header, &entry, &string, b"arch\0gfx1100\0\0\0\0", image].concat()
}

fn host_object(format: BinaryFormat, architecture: Architecture, sections: &[(&str, &[u8])]) -> Vec<u8> {
    let order = if architecture == Architecture::PowerPc { Endianness::Big } else { Endianness::Little };
    let mut object = Object::new(format, architecture, order);
    for (name, contents) in sections {
        let section = object.add_section(Vec::new(), name.as_bytes().to_vec(), SectionKind::ReadOnlyData);
        object.append_section_data(section, contents, 1);
    }
    object.write().unwrap()
}

fn host_elf(section: &str, contents: &[u8]) -> Vec<u8> {
    host_object(BinaryFormat::Elf, Architecture::X86_64, &[(section, contents)])
}

fn dll(contents: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = pe::Writer::new(true, 4096, 512, &mut bytes);
    writer.reserve_dos_header();
    writer.reserve_nt_headers(16);
    writer.reserve_section_headers(1);
    let section = writer.reserve_section(*b".hip_fat", 0x4000_0040, contents.len() as u32, contents.len() as u32);
    writer.write_empty_dos_header().unwrap();
    writer.write_nt_headers(pe::NtHeaders {
        machine: 0x8664,
        time_date_stamp: 0,
        characteristics: 0x2022,
        major_linker_version: 0,
        minor_linker_version: 0,
        address_of_entry_point: 0,
        image_base: 0x1_8000_0000,
        major_operating_system_version: 6,
        minor_operating_system_version: 0,
        major_image_version: 0,
        minor_image_version: 0,
        major_subsystem_version: 6,
        minor_subsystem_version: 0,
        subsystem: 2,
        dll_characteristics: 0,
        size_of_stack_reserve: 0,
        size_of_stack_commit: 0,
        size_of_heap_reserve: 0,
        size_of_heap_commit: 0,
    });
    writer.write_section_headers();
    writer.write_section(section.file_offset, contents);
    bytes
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        writeln!(bytes, "{:<48}{:<10}`", format!("{name}/"), contents.len()).unwrap();
        bytes.extend_from_slice(contents);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = rawzip::ZipArchiveWriter::new(&mut bytes);
    for (name, contents) in members {
        let file = writer.new_file(*name).compression_method(rawzip::CompressionMethod::DEFLATE);
        let (mut entry, config) = file.start().unwrap();
        let mut data = config.wrap(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
        data.write_all(contents).unwrap();
        let (encoder, descriptor) = data.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    writer.finish().unwrap();
    bytes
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
        dll(&bundle),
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
fn damage_is_named_and_the_next_bundle_is_still_read() {
    let changed = |mut bytes: Vec<u8>, at: usize, new: &[u8]| {
        bytes[at..at + new.len()].copy_from_slice(new);
        bytes
    };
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
        (changed(zstd.clone(), 16, &[0x7f; 8]), "bytes that it claims"),
        (changed(zstd, 32, b"X"), "cannot be unpacked"),
        (changed(offload_binary(2, &object()), 24, &[0xff; 8]), "records"),
    ] {
        let lines = listing(&host_elf(".hip_fatbin", &[first, bundle()].concat()));
        assert!(lines[0].starts_with("f: offset 0x") && lines[0].contains(cause), "{lines:?}");
        assert_eq!(lines[1..], ["f gfx1100"], "{cause}");
    }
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
    assert!(listing(&wheel)[0].starts_with("f(k.co): it cannot be unpacked: its size or checksum"));
    assert!(listing(&wheel[..99])[0].contains("the zip is damaged"));
}

#[test]
fn large_data_is_read_back_from_its_temporary_file() {
    let region = Region::collect(LIBRARY, u64::MAX).unwrap();
    assert_eq!(*region.load().unwrap(), *LIBRARY);
    let mut copy = tempfile::NamedTempFile::new().unwrap();
    region.window(5, 9).copy_to(copy.as_file_mut()).unwrap();
    assert_eq!(std::fs::read(copy).unwrap(), LIBRARY[5..14]);
}

#[test]
fn no_damage_causes_a_panic() {
    let mut files = packings();
    files.extend([archive(&[("a.o", &bundle())]), zip(&[("a", &bundle())])]);
    let config = ProptestConfig {
        cases: 3000,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    proptest!(config, |(file in 0..files.len(), near in -400..200isize, byte: u8, width in 1..9usize, cut: bool)| {
        let mut file = files[file].clone();
        let at = near.rem_euclid(file.len() as isize) as usize;
        file[at..].iter_mut().take(width).for_each(|old| *old = byte);
        for entry in entries(if cut { &file[..at] } else { &file }).into_iter().flatten() {
            prop_assert_eq!(entry.data.load().unwrap().len() as u64, entry.row.size);
        }
    });
}
