//! The formats in detail. That rewritten ELF files load is tested with the program, where a C compiler makes them.

use hsaco_container::archive::members;
use hsaco_container::compressed::{Compression, Method};
use hsaco_container::{Bundle, Format};
use hsaco_io::Kind;
use memchr::memmem::find;
use object::LittleEndian as LE;
use object::read::pe::PeFile64;
use proptest::prelude::*;

use super::replace::replace_region;
use super::*;
use crate::fixtures::*;

const HOST: &str = "host-x86_64-unknown-linux-gnu-";
const GFX942: &str = "hipv4-amdgcn-amd-amdhsa--gfx942";
/// Where [`dll`] puts these fields of its headers.
const CHECKSUM: usize = 0x98;
const SIGNATURE_DIRECTORY: usize = 0xe8;
const DEBUG_DIRECTORY: usize = 0xf8;

fn input(bytes: &[u8]) -> (Origin, Region) {
    (Origin::new(Path::new("f")), bytes.to_vec().into())
}

/// The bytes, which have passed the check of a saved file, and the warnings.
fn written(new: Rewritten) -> (Vec<u8>, String) {
    let mut bytes = Vec::new();
    new.write_to(&mut bytes).unwrap();
    (bytes, new.warnings().join("\n"))
}

fn plan(file: &[u8], gpu: &str, compress: bool) -> Result<Rewritten, Error> {
    let (origin, file) = input(file);
    Prune::keeping([gpu.parse().unwrap()]).compress(compress).plan_region(&origin, &file, |_, _| {})
}

fn pruned(file: &[u8], gpu: &str) -> (Vec<u8>, String) {
    written(plan(file, gpu, false).unwrap())
}

fn replacement(file: &[u8], object: &[u8]) -> Result<Rewritten, Error> {
    match replace_region(input(file), input(object), &Bundle::entries, false) {
        Ok((replaced, _)) => Ok(replaced),
        Err(ReplaceError::Failed(error)) => Err(error),
        Err(ambiguous) => Err(Error::Refused(ambiguous.to_string())),
    }
}

fn objects(file: &[u8]) -> Vec<Vec<u8>> {
    entries(file).into_iter().map(|entry| entry.unwrap().data.load().unwrap().to_vec()).collect()
}

fn gfx942() -> Vec<u8> {
    objects(LIBRARY).pop().unwrap()
}

fn larger(object: &[u8], extra: usize) -> Vec<u8> {
    [object, &vec![7; extra]].concat()
}

fn two_targets() -> Vec<u8> {
    bundle_of(&[(HOST, b""), (ID, &object()), (GFX942, &gfx942())])
}

fn patched(mut bytes: Vec<u8>, at: usize, words: &[u32]) -> Vec<u8> {
    bytes.splice(at..at + 4 * words.len(), words.iter().flat_map(|word| word.to_le_bytes()));
    bytes
}

fn wrapper(address: u64) -> Vec<u8> {
    [&b"FPIH\x01\0\0\0"[..], &(IMAGE_BASE + address).to_le_bytes(), &[0; 8]].concat()
}

/// An image whose first bundle has two targets, and whose second has only gfx1201, with `more` sections after them.
fn image(more: usize) -> Vec<u8> {
    let second = bundle_of(&[("hipv4-amdgcn-amd-amdhsa--gfx1201", &objects(LIBRARY)[1])]);
    let mut run = two_targets();
    run.resize(0x3000, 0);
    let (wrappers, run) = ([wrapper(0x2000), wrapper(0x5000)].concat(), [run, second].concat());
    let others = std::iter::repeat_n((b".rdata\0\0", &[5; 28][..]), more);
    dll(&Vec::from_iter([(b".hipFatB", &wrappers[..]), (b".hip_fat", &run)].into_iter().chain(others)))
}

/// What a loader finds at an address, to the end of its section.
fn loaded_at(image: &[u8], address: u32) -> &[u8] {
    PeFile64::parse(image).unwrap().section_table().pe_data_at(image, address).unwrap()
}

fn check_loadable(image: &[u8]) {
    let file = PeFile64::parse(image).unwrap();
    let mut next = 0x1000;
    for section in file.section_table().iter() {
        assert_eq!(section.virtual_address.get(LE), next, "sections follow one another in memory");
        assert_eq!((section.pointer_to_raw_data.get(LE) | section.size_of_raw_data.get(LE)) % 512, 0);
        next += section.virtual_size.get(LE).next_multiple_of(0x1000);
    }
    assert_eq!(file.nt_headers().optional_header.size_of_image.get(LE), next);
    for (wrapper, bundle) in loaded_at(image, 0x1000).chunks(24).zip(search(image)) {
        let address = u64::from_le_bytes(wrapper[8..16].try_into().unwrap()) - IMAGE_BASE;
        assert!(loaded_at(image, address as u32).starts_with(&bundle.unwrap().data.load().unwrap()));
    }
}

fn unzipped(zip: &[u8]) -> Vec<(String, Vec<u8>)> {
    let (origin, zip) = input(zip);
    let mut files = Vec::new();
    for member in members(&origin, &zip, Kind::Zip).into_iter().map(Result::unwrap) {
        let contents = member.unpack_if(|_| true).unwrap().unwrap();
        files.push((member.origin.members[0].clone(), contents.load().unwrap().to_vec()));
    }
    files
}

#[test]
fn what_the_runtime_would_pick_stays() {
    let ids =
        ["gfx942:xnack+", "gfx942:xnack-", "gfx9-4-generic", "amdgcnspirv"].map(|it| GFX942.replace("gfx942", it));
    let others = [HOST, "openmp-nvptx64-nvidia-cuda--sm_70"];
    let all = others.into_iter().chain(ids.iter().map(String::as_str));
    let file = bundle_of(&all.map(|id| (id, id.as_bytes())).collect::<Vec<_>>());
    for (gpu, kept) in [("gfx942", 0..2), ("gfx942:xnack-", 1..2), ("gfx950", 2..3), ("gfx1100", 3..4)] {
        let kept = others.into_iter().chain(ids[kept].iter().map(String::as_str));
        assert_eq!(pruned(&file, gpu).0, bundle_of(&kept.map(|id| (id, id.as_bytes())).collect::<Vec<_>>()), "{gpu}");
    }
}

#[test]
fn a_compressed_bundle_keeps_its_version_and_method() {
    for (version, method) in (1..=3).flat_map(|version| [(version, Method::Zlib), (version, Method::Zstd)]) {
        let old = packed(&two_targets(), version, method);
        let (small, large) = (pruned(&old, "gfx942").0, written(replacement(&old, &larger(&object(), 9)).unwrap()).0);
        assert!(small.len() < old.len() && objects(&small) == [gfx942()]);
        assert!(objects(&large) == [larger(&object(), 9), gfx942()]);
        for new in [small, large] {
            assert_eq!(
                search(&new).next().unwrap().unwrap().format(),
                Format::Compressed(Compression { version, method })
            );
        }
    }
}

#[test]
fn compress_takes_the_kind_that_the_file_has_already() {
    for (other, version, method) in [(vec![], 2, Method::Zstd), (packed(&bundle(), 3, Method::Zlib), 3, Method::Zlib)] {
        let new = written(plan(&[two_targets(), other].concat(), "gfx1100", true).unwrap()).0;
        assert!(
            search(&new).all(|bundle| bundle.unwrap().format() == Format::Compressed(Compression { version, method }))
        );
    }
}

#[test]
fn compress_gives_old_ids_an_environment() {
    let old = bundle_of(&[("host-x86_64-unknown-linux", b""), ("hip-amdgcn-amd-amdhsa-gfx942", &gfx942())]);
    let new = written(plan(&old, "gfx942", true).unwrap()).0;
    let ids: Vec<_> = search(&new).next().unwrap().unwrap().table().unwrap().into_iter().map(|row| row.id).collect();
    assert_eq!(ids, ["host-x86_64-unknown-linux-", "hip-amdgcn-amd-amdhsa--gfx942"]);
}

#[test]
fn a_bundle_that_does_not_fit_its_hash_is_neither_rewritten_nor_extracted() {
    for (version, hash_end) in [(1, 20), (2, 24), (3, 32)] {
        let mut old = packed(&two_targets(), version, Method::Zstd);
        old[hash_end - 1] ^= 1;
        for outcome in [plan(&old, "gfx942", false), replacement(&old, &gfx942())] {
            assert!(matches!(outcome, Err(Error::Damaged(why)) if why.contains("do not fit the hash")));
        }
        let nested = bundle_of(&[(HOST, &old)]);
        assert!(search(&nested).next().unwrap().unwrap().checking_hashes().entries()[0].is_err());
    }
}

#[test]
fn pruning_twice_changes_nothing() {
    let once = pruned(LIBRARY, "gfx942").0;
    let twice = plan(&once, "gfx942", false).unwrap();
    assert!(!twice.is_changed() && written(twice).0 == once);
}

#[test]
fn an_image_shrinks_and_grows() {
    let small = pruned(&image(1), "gfx942").0;
    check_loadable(&small);
    assert!(small.len() < image(1).len() - 5000 && objects(&small) == [gfx942()]);
    // With none, the bundles are last and grow where they are. With two, the headers are full.
    for more in 0..4 {
        let new = written(replacement(&image(more), &larger(&gfx942(), 9000)).unwrap()).0;
        check_loadable(&new);
        assert!(objects(&new) == [object(), larger(&gfx942(), 9000), objects(LIBRARY).remove(1)]);
        assert!(more == 0 || loaded_at(&new, 0x7000) == [5; 28]);
        check_loadable(&pruned(&new, "gfx1100").0);
    }
}

#[test]
fn an_image_loses_its_signature_and_keeps_its_checksum_and_debug_data_right() {
    let old = image(1);
    let (size, rdata) = (old.len() as u32, old.len() - 512);
    let old = patched(patched(old, rdata + 24, &[rdata as u32 + 4]), DEBUG_DIRECTORY, &[0x7000, 28]);
    let old =
        patched(patched([&old[..], b"a signature here"].concat(), SIGNATURE_DIRECTORY, &[size, 16]), CHECKSUM, &[1]);
    let (new, warnings) = pruned(&old, "gfx1100");
    assert!(warnings.starts_with("f: its Authenticode signature no longer holds"), "{warnings}");
    assert!(new.len().is_multiple_of(512) && new[SIGNATURE_DIRECTORY..][..8] == [0; 8]);
    assert_eq!(loaded_at(&new, 0x7000)[24..], (new.len() as u32 - 512 + 4).to_le_bytes());
    let words = patched(new.clone(), CHECKSUM, &[0]);
    let sum = words.as_chunks().0.iter().map(|&word| u32::from(u16::from_le_bytes(word))).sum::<u32>() % 0xffff;
    assert_eq!(new[CHECKSUM..][..4], (sum + new.len() as u32).to_le_bytes());
}

#[test]
fn a_wheel_gets_a_new_record() {
    let record = "pkg/a.py,sha256=x,1\r\n\"pkg/a,b.hipfb\",sha512=old,9\r\npkg-1.dist-info/RECORD,,";
    let old = zip(&[
        ("pkg/a.py", b"1"),
        ("pkg-1.dist-info/RECORD", record.as_bytes()),
        ("pkg/a,b.hipfb", &bundle_of(&[(ID, b"one"), (GFX942, b"two")])),
        ("pkg/empty", b""),
        ("pkg/k.co", &object()),
        ("pkg/cut.so", &LIBRARY[..99]),
        ("pkg-1.dist-info/RECORD.jws", b"{}"),
    ]);
    let (new, warnings) = pruned(&old, "gfx942");
    let mut expected = unzipped(&old);
    expected[1].1 = record.replace("sha512=old,9", "sha256=nGmJrskOoWJHUU0JoAHRGo4992HSqPO9brxv_k9pilk,90").into();
    expected[2].1 = bundle_of(&[(GFX942, b"two")]);
    assert_eq!(unzipped(&new), expected);
    for warning in ["RECORD.jws): this signature no longer holds", "k.co): it is left as it is", "f(pkg/cut.so): "] {
        assert!(warnings.contains(warning), "{warnings}");
    }
}

#[test]
fn replace_finds_its_place_in_a_wheel_in_a_zip() {
    let old = zip(&[("a.so", &bundle()), ("b.whl", &zip(&[("c.so", &pruned(LIBRARY, "gfx942").0)]))]);
    let new = written(replacement(&old, &larger(&gfx942(), 50_000)).unwrap()).0;
    assert!(objects(&new) == [object(), larger(&gfx942(), 50_000)]);
}

#[test]
fn a_zip_of_very_many_members_keeps_them_all() {
    let mut old = Vec::new();
    let mut writer = rawzip::ZipArchiveWriter::new(&mut old);
    for number in 0..0xffff {
        writer.new_dir(&*format!("{number}/")).create().unwrap();
    }
    let (mut entry, config) = writer.new_file("b").start().unwrap();
    let mut data = config.wrap(&mut entry);
    io::Write::write_all(&mut data, &two_targets()).unwrap();
    let descriptor = data.finish().unwrap().1;
    entry.finish(descriptor).unwrap();
    writer.finish().unwrap();
    let new = pruned(&old, "gfx942").0;
    assert_eq!(rawzip::ZipArchive::from_slice(&new).unwrap().entries_hint(), 0x10000);
    assert!(objects(&new) == [gfx942()]);
}

#[test]
fn replace_refuses_an_object_that_would_load_on_fewer_gpus() {
    let mut xnack_on = gfx942();
    xnack_on[49] |= 3;
    assert!(replacement(LIBRARY, &xnack_on).unwrap_err().to_string().contains("would not load everywhere"));
}

#[test]
fn what_cannot_be_rewritten_is_refused_with_the_cause() {
    let run = two_targets().repeat(2);
    for (file, cause) in [
        (archive(&[("a.o", &bundle())]), "a static archive"),
        (offload_binary(1, &object()), "offload binaries"),
        (host_elf(".rodata", &two_targets()), "as plain data"),
        (host_elf(".rodata", b"text"), "it holds no AMD GPU code"),
        (host_elf(".hip_fatbin", &run), "bundle 1 would move, but no wrapper leads to it"),
        (dll(&[(b".hipFatB", &wrapper(0x2008)), (b".hip_fat", &run)]), "where no bundle starts"),
        (zip(&[("a", &run), ("a", &run)]), "two members named 'a'"),
    ] {
        let error = plan(&file, "gfx942", false).unwrap_err();
        assert!(matches!(&error, Error::Refused(why) if why.contains(cause)), "{cause}: {error}");
    }
}

#[test]
fn a_file_that_reads_back_wrong_is_caught() {
    for old in [LIBRARY.to_vec(), image(1), zip(&[("a", &two_targets()), ("b", b"other")])] {
        let new = plan(&old, "gfx942", false).unwrap();
        let good = written(plan(&old, "gfx942", false).unwrap()).0;
        let code = find(&good, b"amdhsa.kernels").unwrap_or(99);
        let pointer = find(&good, b"FPIH").filter(|_| old[0] == b'M').map(|at| at + 9);
        for at in
            [Some(code), pointer, find(&good, &[5; 28]), find(&good, b"__hipRegisterFatBinary")].into_iter().flatten()
        {
            let mut bad = good.clone();
            bad[at] ^= 1;
            assert!(new.check(&bad.into()).unwrap_err().to_string().contains("wrong when read back"), "at {at:#x}");
        }
    }
}

#[test]
fn no_damage_causes_a_panic() {
    let grown = written(replacement(LIBRARY, &larger(&object(), 9000)).unwrap()).0;
    let files = [LIBRARY.to_vec(), grown, image(2), two_targets(), zip(&[("a", &two_targets())])];
    let large = larger(&object(), 20_000);
    let bytes = prop_oneof![Just(0), Just(0xff), any::<u8>()];
    proptest!(cases(1500), |(file in 0..files.len(), near in -1700..1400isize, byte in bytes, width in 1..9usize)| {
        let mut file = files[file].clone();
        let at = near.rem_euclid(file.len() as isize) as usize;
        file[at..].iter_mut().take(width).for_each(|old| *old = byte);
        for new in [plan(&file, "gfx942", false), replacement(&file, &large)].into_iter().flatten() {
            let mut bytes = Vec::new();
            prop_assert!(new.write_to(&mut bytes).is_err() || bytes.len() as u64 == new.new_size());
        }
    });
}
