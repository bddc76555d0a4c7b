//! `check`.

mod build;
mod common;

use common::{Folder, LIBRARY, bundle, object, run};
use serde_json::json;

/// A file with a bundle for each list of targets. `check` reads only tables, so any code will do.
fn bundles(lists: &[&[&str]]) -> Folder {
    let code = object("gfx942");
    let one = |targets: &&[&str]| {
        let ids: Vec<_> = targets.iter().map(|target| format!("hipv4-amdgcn-amd-amdhsa--{target}")).collect();
        let host = ("host-x86_64-unknown-linux-gnu-", &[][..]);
        bundle(&[host].into_iter().chain(ids.iter().map(|id| (&**id, &code[..]))).collect::<Vec<_>>())
    };
    let folder = Folder::new();
    folder.write("fat", lists.iter().flat_map(one).collect::<Vec<_>>());
    folder
}

#[track_caller]
fn no(folder: &Folder, line: &str) -> String {
    let ran = folder.run(line);
    assert!(ran.code == 1 && ran.err.is_empty(), "{line}: {ran:?}");
    ran.out
}

#[test]
fn yes_names_the_code_that_is_loaded() {
    let folder = Folder::new();
    let expected = "lib.so\n  gfx942: yes, it loads gfx942\n  gfx1100: yes, it loads gfx1100\n";
    assert_eq!(folder.ok("check lib.so --gpu MI300X,7900xtx"), expected);
    assert_eq!(run(&mut folder.command("check - --gpu GFX1201"), LIBRARY).code, 0);
    let folder = bundles(&[&["amdgcnspirv", "gfx11-generic", "gfx1100"]]);
    assert!(folder.ok("check fat --gpu gfx1100").ends_with("it loads gfx1100\n"));
    assert!(folder.ok("check fat --gpu 780M").ends_with("it loads gfx11-generic\n"));
    assert!(folder.ok("check fat --gpu gfx908").ends_with("must compile the SPIR-V\n"));
}

#[test]
fn no_names_the_bundles_what_they_hold_and_the_flag() {
    let folder = bundles(&[&["gfx908"], &["gfx908"], &["gfx942", "gfx908"], &["gfx908"], &[]]);
    let expected = "fat
  gfx942: no, 4 of 5 bundles have no code for it
    bundles 0-1, 3 have only gfx908
    bundle 4 has no GPU code
    build with --offload-arch=gfx942
";
    assert_eq!(no(&folder, "check fat --gpu gfx942"), expected);
    no(&folder, "check lib.so --gpu gfx942 --gpu gfx950");
    let gap = json!({
        "bundles": [0], "holds": ["gfx90a:xnack-", "gfx942", "gfx1100", "gfx1201"],
        "offload_arch": "gfx950", "missing_archives": [], "table_too_long": false,
    });
    let verdict = json!({
        "file": "lib.so", "members": [], "gpu": "gfx950", "runs": false, "only_as": [], "bundles": 1, "loads": [],
        "gaps": [gap],
    });
    let expected = json!({ "passes": false, "verdicts": [verdict], "without_code": [], "damage": [] });
    assert_eq!(folder.json("check lib.so --gpu gfx950"), expected);
}

#[test]
fn features_must_agree_under_one_setting() {
    let folder = Folder::new();
    assert!(folder.ok("check lib.so --gpu gfx90a").contains("yes, but only as gfx90a:xnack-: it loads gfx90a:xnack-"));
    assert!(!folder.ok("check lib.so --gpu gfx90a:sramecc+:xnack-").contains("only"));
    assert!(no(&folder, "check lib.so --gpu gfx90a:xnack+").ends_with("--offload-arch=gfx90a:xnack+\n"));
    assert!(no(&folder, "check lib.so --gpu gfx908:xnack+").ends_with("--offload-arch=gfx908\n"));
    let folder = bundles(&[&["gfx906:xnack+"], &["gfx906:xnack-"]]);
    assert!(no(&folder, "check fat --gpu gfx906").contains("bundle 0 has only gfx906:xnack+"));
    no(&bundles(&[&["gfx906:sramecc-"]]), "check fat --gpu gfx906:sramecc+");
}

#[test]
fn a_table_that_the_runtime_cannot_read_is_a_no() {
    assert!(no(&bundles(&[&["gfx942"; 80]]), "check fat --gpu gfx942").contains("a table of over 4096 bytes"));
}

#[test]
fn a_file_without_gpu_code_is_no_yes() {
    let folder = Folder::new();
    folder.write("text/readme", "nothing");
    assert!(no(&folder, "check lib.so text/readme --gpu gfx942").ends_with("no, there is no AMD GPU code in it\n"));
    no(&folder, "check text --gpu gfx942");
    folder.ok("check . --gpu gfx942");
}

#[test]
fn files_that_are_named_for_their_gpus_are_judged_together() {
    let folder = Folder::new();
    let members = [("k/gemm_gfx942.co", "gfx942"), ("k/gemm_gfx1100.co", "gfx1100"), ("j/gfx942/a.co", "gfx942")];
    folder.write("pkg.whl", common::zip(members.map(|(name, gpu)| (name, object(gpu)))));
    let expected = "pkg.whl(k/*)\n  gfx942: yes, it loads gfx942\npkg.whl(j/*)\n  gfx942: yes, it loads gfx942\n";
    assert_eq!(folder.ok("check pkg.whl --gpu gfx942"), expected);
    no(&folder, "check pkg.whl --gpu gfx1100");
    folder.ok("extract lib.so -o out");
    folder.ok("check out --gpu gfx1100");
    no(&folder, "check out/lib.so.0.gfx942.co out/lib.so.0.gfx1100.co --gpu gfx1100");
    folder.write("out/other.co", object("gfx942"));
    no(&folder, "check out --gpu gfx1100");
}

#[test]
fn an_unknown_gpu_or_a_damaged_file_is_neither_yes_nor_no() {
    let folder = bundles(&[&["gfx942"], &["gfx942"]]);
    folder.complains("check lib.so --gpu gfx9422", 2, "did you mean gfx942?");
    folder.complains("check gone.so --gpu gfx942", 2, "gone.so: ");
    let whole = folder.read("fat");
    folder.write("fat", &whole[..whole.len() - 100]);
    for gpu in ["gfx942", "gfx908"] {
        assert_eq!(folder.complains(&format!("check fat --gpu {gpu}"), 2, "is cut short").out, "");
    }
}

#[test]
fn a_closed_pipe_does_not_turn_no_into_yes() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    let status = folder.command("check lib.so --gpu gfx908").stdout(writer).status();
    assert_eq!(status.unwrap().code(), Some(1));
}

#[test]
fn without_a_gpu_those_of_the_machine_count() {
    let folder = Folder::new();
    let node = |number: u32, version: u32, capability: u32| {
        let text = format!("cpu_cores_count 0\ngfx_target_version {version}\ncapability {capability}\ncapability2 0\n");
        folder.write(&format!("nodes/{number}/properties"), text);
    };
    let check = |forced: &str| {
        run(folder.command("check lib.so --topology nodes").env("HSA_OVERRIDE_GFX_VERSION", forced), b"")
    };
    node(0, 0, 0);
    let ran = check("");
    assert!(ran.code == 2 && ran.err.contains("found no AMD GPU in nodes; name one with --gpu"), "{ran:?}");
    node(1, 90010, 0x0400_0080);
    node(2, 90010, 0x0400_0080);
    let ran = check("");
    assert!(ran.code == 0 && ran.out.matches("gfx90a:sramecc+: yes").count() == 1, "{ran:?}");
    node(10, 110_003, 0);
    let ran = check("");
    assert!(ran.code == 1 && ran.out.contains("gfx1103: no"), "{ran:?}");
    let ran = check("11.0.0");
    assert!(ran.code == 0 && ran.err.contains("makes the runtime look for gfx1100\n"), "{ran:?}");
    let ran = check("gfx1100");
    assert!(ran.code == 2 && ran.err.contains("not three numbers"), "{ran:?}");
}
