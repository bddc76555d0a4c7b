//! Small files of every kind, for the tests of this crate and of `hsaco-rewrite`.

use std::io::Write;
use std::path::Path;

use hsaco_container::compressed::{Compression, Method};
use hsaco_container::{Entry, Found, Origin, Search, plain};
use object::write::{Object, pe};
use object::{Architecture, BinaryFormat, Endianness, SectionKind};
use proptest::test_runner::{Config as ProptestConfig, RngSeed};

pub const LIBRARY: &[u8] = include_bytes!("../../../examples/libsaxpy.so");
pub const ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx1100";

pub fn search(file: &[u8]) -> Search {
    Search::within(Origin::new(Path::new("f")), file.to_vec().into())
}

pub fn entries(file: &[u8]) -> Vec<Found<Entry>> {
    search(file).map_all(|bundle| bundle.entries())
}

/// The example's code object for gfx1100.
pub fn object() -> Vec<u8> {
    entries(LIBRARY)[0].as_ref().unwrap().data.load().unwrap().to_vec()
}

pub fn bundle_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bundle = Vec::new();
    plain::write(entries, 1, &mut bundle).unwrap();
    bundle
}

pub fn bundle() -> Vec<u8> {
    bundle_of(&[("host-x86_64-unknown-linux-gnu-", b""), (ID, &object())])
}

pub fn packed(plain: &[u8], version: u16, method: Method) -> Vec<u8> {
    Compression { version, method }.pack(plain, 1).unwrap()
}

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn offload_binary(version: u32, image: &[u8]) -> Vec<u8> {
    let size = 112 + image.len() as u64;
    let header = words(&[size, 32, if version == 1 { 40 } else { 1 }]);
    let (entry, string) = (words(&[0x4_0001, 72, 1, 112, image.len() as u64]), words(&[96, 101, 7]));
    [
        hsaco_io::kind::OFFLOAD_BINARY_MAGIC,
        &version.to_le_bytes(),
        &header,
        &entry,
        &string,
        b"arch\0gfx1100\0\0\0\0",
        image,
    ]
    .concat()
}

pub fn host_object(format: BinaryFormat, architecture: Architecture, sections: &[(&str, &[u8])]) -> Vec<u8> {
    let order = if architecture == Architecture::PowerPc { Endianness::Big } else { Endianness::Little };
    let mut object = Object::new(format, architecture, order);
    for (name, contents) in sections {
        let section = object.add_section(Vec::new(), name.as_bytes().to_vec(), SectionKind::ReadOnlyData);
        object.append_section_data(section, contents, 1);
    }
    object.write().unwrap()
}

pub fn host_elf(section: &str, contents: &[u8]) -> Vec<u8> {
    host_object(BinaryFormat::Elf, Architecture::X86_64, &[(section, contents)])
}

pub const IMAGE_BASE: u64 = 0x1_8000_0000;

/// A Windows image. The first section is loaded at 0x1000, and each other on the next free page.
pub fn dll(sections: &[(&[u8; 8], &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = pe::Writer::new(true, 4096, 512, &mut bytes);
    writer.reserve_dos_header();
    writer.reserve_nt_headers(16);
    writer.reserve_section_headers(sections.len() as u16);
    let mut offsets = Vec::new();
    for (name, contents) in sections {
        let size = contents.len() as u32;
        offsets.push(writer.reserve_section(**name, 0x4000_0040, size, size).file_offset);
    }
    writer.write_empty_dos_header().unwrap();
    writer.write_nt_headers(pe::NtHeaders {
        machine: 0x8664,
        time_date_stamp: 0,
        characteristics: 0x2022,
        major_linker_version: 0,
        minor_linker_version: 0,
        address_of_entry_point: 0,
        image_base: IMAGE_BASE,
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
    for (offset, (_, contents)) in offsets.into_iter().zip(sections) {
        writer.write_section(offset, contents);
    }
    bytes
}

pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        writeln!(bytes, "{:<48}{:<10}`", format!("{name}/"), contents.len()).unwrap();
        bytes.extend_from_slice(contents);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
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

/// Seeded, so that a failure repeats.
pub fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}
