//! Any package gives members or damage. A fuzzer cannot get past checksums, so the input is also packed for it.
#![no_main]

use std::path::Path;

use hsaco_container::{Origin, Search};

fn search(file: Vec<u8>) {
    for bundle in Search::within(Origin::new(Path::new("file")), file.into()).flatten() {
        _ = bundle.entries();
    }
}

/// A tarball of parts that `\x01` ends, each a kind of entry, a name, a newline, and its contents or target.
fn tarball(parts: &[u8]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for part in parts.split(|&byte| byte == 1).take(32) {
        let Some((&kind, rest)) = part.split_first() else { continue };
        let mut halves = rest.splitn(2, |&byte| byte == b'\n');
        let (name, contents) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name.iter_mut().zip(name).for_each(|(to, from)| *to = *from);
        header.as_old_mut().linkname.iter_mut().zip(contents).for_each(|(to, from)| *to = *from);
        header.set_entry_type(tar::EntryType::new(kind));
        header.set_size(contents.len() as u64);
        header.set_cksum();
        builder.append(&header, contents).unwrap();
    }
    builder.into_inner().unwrap()
}

/// An image with a layer for each part that `\x02` ends.
fn image(layers: &[u8]) -> Vec<u8> {
    let (mut builder, mut names) = (tar::Builder::new(Vec::new()), Vec::new());
    for (number, layer) in layers.split(|&byte| byte == 2).take(4).enumerate() {
        names.push(format!("{number:064x}.tar"));
        append(&mut builder, &names[number], &tarball(layer));
    }
    append(&mut builder, "manifest.json", format!(r#"[{{"Config":"","Layers":{names:?}}}]"#).as_bytes());
    builder.into_inner().unwrap()
}

fn append(builder: &mut tar::Builder<Vec<u8>>, name: &str, contents: &[u8]) {
    let mut header = tar::Header::new_gnu();
    header.set_size(contents.len() as u64);
    builder.append_data(&mut header, name, contents).unwrap();
}

/// The input's first 8 bytes are the count and the directory's size.
fn aks2(input: &[u8]) -> Vec<u8> {
    let (numbers, body) = input.split_at(input.len().min(8));
    [&b"AKS2"[..], &(body.len() as u32).to_le_bytes(), numbers, &liblzma::encode_all(body, 0).unwrap()].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match input {
        [b'T', parts @ ..] => search(tarball(parts)),
        [b'Z', parts @ ..] => search(zstd::encode_all(&*tarball(parts), 1).unwrap()),
        [b'I', layers @ ..] => search(image(layers)),
        [b'K', body @ ..] => search(aks2(body)),
        _ => search(input.to_vec()),
    }
});
