//! `ls` and `extract`.

mod common;

use common::{Folder, LIBRARY, bundle, object};
use serde_json::{Value, json};

fn targets(json: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(json).unwrap();
    report["objects"].as_array().unwrap().iter().map(|item| item["target"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn ls_sums_up_by_target() {
    let expected = "lib.so: 4 objects in 1 bundle, 23.46 KiB
  TARGET         OBJECTS      SIZE
  gfx90a:xnack-        1  6.26 KiB
  gfx942               1  6.26 KiB
  gfx1100              1  5.46 KiB
  gfx1201              1  5.48 KiB
";
    assert_eq!(Folder::new().ok("ls lib.so"), expected);
}

#[test]
fn ls_json_keeps_its_fields() {
    let report: Value = serde_json::from_str(&Folder::new().ok("ls --json --gpu GFX942 lib.so")).unwrap();
    let item = json!({
        "file": "lib.so", "members": [], "bundle": 0, "container": "bundle", "id": "hipv4-amdgcn-amd-amdhsa--gfx942",
        "kind": "code-object", "target": "gfx942", "offset": 32768, "size": 6408,
    });
    assert_eq!(report, json!({"objects": [item], "other": []}));
}

#[test]
fn gpu_and_kernel_narrow() {
    let folder = Folder::new();
    assert_eq!(targets(&folder.ok("ls --json --gpu gfx90a,gfx1201 lib.so")), ["gfx1201", "gfx90a:xnack-"]);
    assert_eq!(targets(&folder.ok("ls --json --kernel *group_sum<f?oat>* lib.so")).len(), 4);
    folder.complains("ls --kernel gemm lib.so", 0, "with a kernel like 'gemm'");
    folder.complains("extract --gpu gfx90a:xnack+ lib.so -o out", 2, "there is code for gfx1100, gfx1201");
    folder.complains("ls --gpu gfx9422 lib.so", 2, "did you mean gfx942?");
}

#[test]
fn reads_standard_input_and_folders() {
    let folder = Folder::new();
    assert_eq!(targets(&common::run(&mut folder.command("ls --json -"), LIBRARY).out).len(), 4);
    folder.write("tree/b/k", object("gfx942"));
    folder.write("tree/a", object("gfx1100"));
    folder.write("tree/notes.txt", "no code");
    #[cfg(unix)]
    for (link, target) in [("tree/again", "a"), ("tree/loop", "."), ("tree/broken", "nothing")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    assert_eq!(targets(&folder.ok("ls --json tree")), ["gfx1100", "gfx942"]);
}

#[test]
fn says_when_there_is_nothing_or_damage() {
    let folder = Folder::new();
    folder.write("empty", "");
    folder.write("cut", &LIBRARY[..18000]);
    folder.complains("ls empty", 0, "no AMD GPU code in empty");
    folder.complains("ls missing", 2, "missing: ");
    folder.complains("extract cut -o out", 2, "cut: offset 0x1000: entry 'hipv4-amdgcn-amd-amdhsa--gfx1201' is cut");
    assert_eq!(folder.list("out"), ["cut.0.gfx1100.co"]);
    folder.complains("extract lib.so -o empty/out", 2, "cannot make the folder");
}

#[test]
fn extract_gives_each_object_a_name_of_its_own() {
    let folder = Folder::new();
    folder.write("other/LIB.so", LIBRARY);
    folder.ok("extract lib.so other/LIB.so --gpu gfx90a -o out");
    assert_eq!(folder.list("out"), ["LIB.so.0.gfx90a_xnack-.2.co", "lib.so.0.gfx90a_xnack-.co"]);
    assert_eq!(folder.read("out/lib.so.0.gfx90a_xnack-.co"), object("gfx90a"));
}

#[test]
fn extract_leaves_its_inputs() {
    let folder = Folder::new();
    folder.write("lib.so.0.gfx942.co", object("gfx1100"));
    folder.ok("extract . -o .");
    assert_eq!(folder.read("lib.so.0.gfx942.co"), object("gfx1100"));
    assert_eq!(folder.read("lib.so.0.gfx942.2.co"), object("gfx942"));
}

#[test]
fn names_in_a_file_choose_no_path_and_drive_no_terminal() {
    let folder = Folder::new();
    let bitcode = ("hip-amdgcn-amd-amdhsa--gfx942", &b"BC\xc0\xde"[..]);
    folder.write("odd", bundle(&[("hip-amdgcn-amd-amdhsa--gfx/../../\x1b[2J", &object("gfx942")), bitcode]));
    folder.ok("extract odd -o out");
    assert_eq!(folder.list("out"), ["odd.0.gfx_.._..___2J.co"]);
    let listing = folder.ok("ls --all odd");
    assert!(listing.contains("\\u{1b}[2J") && listing.contains("gfx942 (bitcode)"), "{listing}");
}
