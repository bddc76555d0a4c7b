use std::io::Write;

use proptest::prelude::*;
use tar::{Builder, EntryType, Header};

use crate::Search;
use crate::fixtures::*;

/// The file of each code object, and the message of each damage. Both ways to search must agree.
fn listing(file: &[u8]) -> Vec<String> {
    let in_parallel = lines(entries(file));
    let in_turn = search(file).flat_map(|found| found.map_or_else(|damage| vec![Err(damage)], |it| it.entries()));
    assert_eq!(in_parallel, lines(in_turn));
    in_parallel
}

fn lines(found: impl IntoIterator<Item = crate::Found<crate::Entry>>) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in found {
        lines.push(entry.map_or_else(|damage| damage.to_string(), |entry| entry.origin.to_string()));
    }
    lines
}

/// A name that ends with `/` is a folder, `a -> b` a symbolic link, and `a = b` a hard link.
fn tarball_with(empty: &Header, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for &(name, contents) in members {
        let mut header = empty.clone();
        header.set_size(contents.len() as u64);
        if let Some((name, target)) = name.split_once(" -> ") {
            header.set_entry_type(EntryType::Symlink);
            builder.append_link(&mut header, name, target).unwrap();
        } else if let Some((name, target)) = name.split_once(" = ") {
            header.set_entry_type(EntryType::Link);
            builder.append_link(&mut header, name, target).unwrap();
        } else {
            header.set_entry_type(if name.ends_with('/') { EntryType::Directory } else { EntryType::Regular });
            builder.append_data(&mut header, name, contents).unwrap();
        }
    }
    builder.into_inner().unwrap()
}

fn tarball(members: &[(&str, &[u8])]) -> Vec<u8> {
    tarball_with(&Header::new_gnu(), members)
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(plain: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn xz(plain: &[u8]) -> Vec<u8> {
    liblzma::encode_all(plain, 0).unwrap()
}

fn zstd(plain: &[u8]) -> Vec<u8> {
    zstd::encode_all(plain, 1).unwrap()
}

type Pack = fn(&[u8]) -> Vec<u8>;
const CODECS: [Pack; 4] = [gzip, zstd, xz, bzip2];

fn cpio(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &(name, contents) in members.iter().chain(&[("TRAILER!!!", &[][..])]) {
        bytes.extend(b"070701");
        for number in [1, 0o100_644, 0, 0, 1, 0, contents.len(), 0, 0, 0, 0, name.len() + 1, 0] {
            write!(bytes, "{number:08x}").unwrap();
        }
        for part in [&[name.as_bytes(), b"\0"].concat(), contents] {
            bytes.extend(part);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        }
    }
    bytes
}

fn rpm(payload: &[u8]) -> Vec<u8> {
    let header = [&b"\x8e\xad\xe8\x01\0\0\0\0\0\0\0\x01\0\0\0\x03"[..], &[7; 19]].concat();
    [&b"\xed\xab\xee\xdb"[..], &[0; 92], &header, &[0; 5], &header, payload].concat()
}

fn aks2(members: &[(&str, &[u8])]) -> Vec<u8> {
    let (mut directory, mut objects) = (Vec::new(), Vec::<u8>::new());
    for &(name, contents) in members {
        directory.extend(words(&[0, 64, objects.len(), contents.len(), name.len() + 1]));
        directory.extend(name.bytes().chain([0]));
        objects.extend(contents);
    }
    let header = words(&[directory.len() + objects.len(), members.len(), directory.len()]);
    [b"AKS2", &header[..], &xz(&[directory, objects].concat())].concat()
}

fn words(words: &[usize]) -> Vec<u8> {
    words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect()
}

/// The files of an image in OCI's layout. Its layers are given from the lowest up, and stored from the top down.
fn oci_files(layers: &[Vec<u8>]) -> Vec<(String, Vec<u8>)> {
    let (mut files, mut listed) = (Vec::new(), Vec::new());
    for (number, layer) in layers.iter().enumerate() {
        files.insert(0, (format!("blobs/sha256/{:064x}", 99 - number), gzip(layer)));
        listed.push(serde_json::json!({ "digest": format!("sha256:{:064x}", 99 - number) }));
    }
    let manifest = serde_json::json!({ "schemaVersion": 2, "layers": listed });
    let (own, absent) = (format!("sha256:{:064x}", 0), format!("sha256:{:064x}", 1));
    let index = serde_json::json!({ "schemaVersion": 2, "manifests": [{ "digest": absent }, { "digest": own }] });
    files.push((format!("blobs/sha256/{:064x}", 0), manifest.to_string().into()));
    files.extend([("index.json".into(), index.to_string().into()), ("oci-layout".into(), b"{}".into())]);
    files
}

fn tarball_of(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    tarball(&files.iter().map(|(name, contents)| (&**name, &**contents)).collect::<Vec<_>>())
}

/// Bytes that do not compress.
fn noise(size: usize) -> Vec<u8> {
    let states =
        std::iter::successors(Some(1u64), |state| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1)));
    states.map(|state| (state >> 56) as u8).take(size).collect()
}

#[test]
fn every_kind_of_package_gives_its_files() {
    let object = object();
    let members = [("MZ.txt", &b"text"[..]), ("./opt/k.co", &object)];
    let mut packages = vec![tarball(&members), tarball_with(&Header::new_old(), &members), rpm(&cpio(&members))];
    for pack in CODECS {
        packages.extend([pack(&tarball(&members)), rpm(&pack(&cpio(&members))), pack(&cpio(&members))]);
        assert_eq!(listing(&pack(&object)), ["f(f)"]);
        assert_eq!(listing(&pack(b"text")), [""; 0]);
    }
    for (number, package) in packages.iter().enumerate() {
        assert_eq!(listing(package), ["f(opt/k.co)"], "package {number}");
        assert_eq!(*entries(package)[0].as_ref().unwrap().data.load().unwrap(), object);
    }
    assert_eq!(listing(&aks2(&[("a", &object), ("failed", b""), ("b", &object)])), ["f(a)", "f(b)"]);
}

#[test]
fn packages_nest() {
    let wheel = zip(&[("k.co.gz", &gzip(&object()))]);
    let deb = archive(&[("debian-binary", b"2.0\n"), ("data.tar.xz", &xz(&tarball(&[("a.whl", &wheel)])))]);
    assert_eq!(listing(&deb), ["f(data.tar.xz)(a.whl)(k.co.gz)(k.co)"]);
    let deep = (0..12).fold(object(), |inner, _| gzip(&inner));
    assert!(listing(&deep)[0].ends_with("containers nest more than 8 deep"));
}

#[test]
fn a_large_package_is_read_through_all_its_batches_and_streams() {
    let (object, noise) = (object(), noise(1_100_000));
    let mut members = vec![("first.co", &object[..]), ("noise", &noise)];
    members.extend([("empty", &[][..]); 1100]);
    members.push(("last.co", &object));
    let plain = tarball(&members);
    let (front, back) = plain.split_at(1_150_000);
    for whole in [[xz(front), vec![0; 8], xz(back)].concat(), [zstd(front), zstd(back)].concat()] {
        assert_eq!(listing(&whole), ["f(first.co)", "f(last.co)"]);
        let cut = listing(&whole[..1 << 20]);
        assert!(cut.len() == 2 && cut[1].starts_with("f: the tarball cannot be unpacked"), "{cut:?}");
    }
}

#[test]
fn a_package_that_is_cut_or_changed_anywhere_is_damaged() {
    let object = object();
    let members = [("k.co", &object[..]), ("text", &[b'a'; 600])];
    for pack in CODECS {
        for whole in [pack(&tarball(&members)), rpm(&pack(&cpio(&members))), pack(&object)] {
            for size in [30, whole.len() / 2, whole.len() - 1] {
                assert!(entries(&whole[..size]).iter().any(Result::is_err), "{size} of {}", whole.len());
            }
        }
    }
    assert!(listing(&tarball(&members)[..2000])[0].contains("member k.co is cut short"));
    let mut wrong_checksum = gzip(&tarball(&members));
    *wrong_checksum.iter_mut().nth_back(5).unwrap() ^= 1;
    assert!(listing(&wrong_checksum)[1].contains("checksum"));
}

#[test]
fn past_a_limit_a_package_is_refused() {
    let mut header = Header::new_gnu();
    header.set_entry_type(EntryType::GNULongName);
    header.set_size(1 << 30);
    header.set_cksum();
    let long_name = zstd(&[header.as_bytes(), &noise(9000)[..], &vec![b'a'; 17 << 20]].concat());
    assert!(listing(&long_name)[0].ends_with("the limit for the headers between two files is 16 MiB"));
    let mut zeros = tarball(&[("zeros", &vec![0; 1 << 20])]);
    zeros = zstd(&zstd(&zeros.repeat(40)));
    assert!(listing(&zeros)[0].ends_with("the limit is 100000 times"), "{:?}", listing(&zeros));
}

#[test]
fn an_image_has_what_its_upper_layers_leave() {
    let code = &object()[..];
    let names = ["kept", "replaced", "deleted", "gone/a", "opaque/a", "linked/a", "merged/a", "first"];
    let mut low: Vec<_> = names.map(|name| (name, code)).into();
    low.push(("second = first", b""));
    let high = [
        ("replaced", &b"text"[..]),
        (".wh.deleted", b""),
        (".wh.gone", b""),
        (".wh.first", b""),
        ("opaque/+new", code),
        ("opaque/.wh..wh..opq", b""),
        ("linked -> merged", b""),
        ("merged/", b""),
    ];
    let layers = [tarball(&low), tarball(&high)];
    let visible = ["f(opaque/+new)", "f(kept)", "f(merged/a)", "f(second)"];
    let oci = tarball_of(&oci_files(&layers));
    assert_eq!(listing(&oci), visible);
    assert_eq!(listing(&gzip(&oci)), visible);

    let [a, b, c] = ["a", "b", "c"].map(|digit| format!("{}/layer.tar", digit.repeat(64)));
    let manifest = serde_json::json!([{ "Config": "c.json", "RepoTags": null, "Layers": [b, c] }]).to_string();
    let link = format!("{c} -> ../{a}");
    let docker = tarball(&[(&a, &layers[1]), (&b, &layers[0]), (&link, b""), ("manifest.json", manifest.as_bytes())]);
    assert_eq!(listing(&docker), visible);

    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("blobs/sha256")).unwrap();
    for (name, contents) in oci_files(&layers) {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    let members: Vec<_> = Search::new(&[folder.path()]).map(|it| it.unwrap().origin.members.join(" ")).collect();
    assert_eq!(members, ["opaque/+new", "kept", "merged/a", "second"]);
}

#[test]
fn only_a_manifest_makes_an_image() {
    let files = oci_files(&[tarball(&[("k.co", &object())])]);
    assert_eq!(listing(&tarball_of(&files[..1])), [format!("f({})(k.co)", files[0].0)]);
    assert!(listing(&tarball_of(&files[1..]))[0].contains("the image lacks its layer blobs/sha256/"));
    assert_eq!(listing(&tarball(&[("manifest.json", b"{}"), ("k.co", &object())])), ["f(k.co)"]);
}

#[test]
fn what_is_not_opened_is_named_and_text_is_not_taken_for_it() {
    let module = zip(&[("module.fb", b"\x20\0\0\0\x08\0\0\0IREE")]);
    let lines = listing(&gzip(&tarball(&[("a.kdb", b"SQLite format 3\0"), ("a.vmfb", &module)])));
    assert!(lines[0].starts_with("f(a.kdb): it is an SQLite database, which hsaco does not open"), "{lines:?}");
    assert!(lines[1].starts_with("f(a.vmfb)(module.fb): it is an IREE module"), "{lines:?}");
    for text in ["// This IREE kernel", "BZh1: s_endpgm", "AKS2 = 1", "070701: s_nop 0", "hsqs:"] {
        assert_eq!(hsaco_io::Kind::of(text.repeat(99).as_bytes()), hsaco_io::Kind::Unknown, "{text}");
    }
}

#[cfg(unix)]
#[test]
fn a_linked_folder_is_followed_once() {
    let top = tempfile::tempdir().unwrap();
    for folder in ["opt", "rocm/lib", "other"] {
        std::fs::create_dir_all(top.path().join(folder)).unwrap();
    }
    for file in ["rocm/lib/k.co", "other/k.co"] {
        std::fs::write(top.path().join(file), object()).unwrap();
    }
    let links = [("opt/a", "../rocm/lib"), ("opt/b", "../rocm"), ("opt/c", "b/lib/k.co"), ("rocm/lib/up", "../..")];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, top.path().join(link)).unwrap();
    }
    let found: Vec<_> =
        Search::new(&[top.path().join("opt")]).map(|it| it.unwrap().origin.path.to_path_buf()).collect();
    assert_eq!(found, [top.path().join("opt/b/lib/k.co")]);
}

#[test]
fn no_damage_causes_a_panic() {
    let members = [("k", &object()[..64])];
    let image = tarball_of(&oci_files(&[tarball(&members)]));
    let files = [tarball(&members), rpm(&cpio(&members)), aks2(&members), image];
    proptest!(cases(1000), |(file in 0..files.len(), at: usize, byte: u8, width in 1..9usize, cut: bool)| {
        let mut file = files[file].clone();
        let at = at % file.len();
        file[at..].iter_mut().take(width).for_each(|old| *old = byte);
        entries(if cut { &file[..at] } else { &file });
    });
}
