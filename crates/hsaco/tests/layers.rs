//! Each crate uses only crates in lower layers, as `ARCHITECTURE.md` lists them, and hides nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// From the rows of the table, which start with a layer's number and a crate's name.
fn layers() -> BTreeMap<String, u32> {
    let mut layers = BTreeMap::new();
    for row in fs::read_to_string(root().join("ARCHITECTURE.md")).unwrap().lines() {
        if let ["", layer, name, ..] = row.split('|').map(str::trim).collect::<Vec<_>>()[..]
            && let Ok(layer) = layer.parse()
        {
            layers.insert(name.trim_matches('`').to_owned(), layer);
        }
    }
    layers
}

#[test]
fn dependencies_lead_only_downwards() {
    let layers = layers();
    let mut crates: Vec<_> = fs::read_dir(root().join("crates")).unwrap().map(|it| it.unwrap().file_name()).collect();
    crates.sort();
    assert_eq!(crates, layers.keys().map(String::as_str).collect::<Vec<_>>());
    for (name, layer) in &layers {
        let manifest = fs::read_to_string(root().join("crates").join(name).join("Cargo.toml")).unwrap();
        let needed = manifest.split("\n[").filter(|table| table.starts_with("dependencies]")).flat_map(str::lines);
        for used in needed.filter_map(|line| line.split(['.', ' ']).next()).filter(|it| it.starts_with("hsaco")) {
            assert!(layers[used] < *layer, "{name} uses {used}");
        }
    }
}

#[test]
fn no_item_is_hidden_from_the_reference() {
    for name in layers().keys() {
        for file in walkdir::WalkDir::new(root().join("crates").join(name).join("src")) {
            let path = file.unwrap().into_path();
            assert!(!fs::read_to_string(&path).unwrap_or_default().contains("doc(hidden)"), "{}", path.display());
        }
    }
}
