//! `check`.

mod build;
mod common;

use common::{Folder, LIBRARY, bundle, object, run};
use hsaco_container::compressed::{Compression, Method};
use hsaco_gpu::Processor;
use serde_json::json;

const HOST: &str = "host-x86_64-unknown-linux-gnu-";
const ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx1100";

/// As much of a code object as `check` reads: a header that names the processor.
fn code_for(target: &str) -> Vec<u8> {
    let Some(processor) = Processor::named(target.split(':').next().unwrap()) else {
        return b"\x03\x02\x23\x07".into();
    };
    changed(object("gfx942"), 48, processor.machine)
}

fn changed(mut bytes: Vec<u8>, at: usize, new: u8) -> Vec<u8> {
    bytes[at] = new;
    bytes
}

/// A file with a bundle for each list of targets.
fn bundles(lists: &[&[&str]]) -> Folder {
    let mut file = Vec::new();
    for targets in lists {
        let entries: Vec<_> =
            targets.iter().map(|it| (format!("hipv4-amdgcn-amd-amdhsa--{it}"), code_for(it))).collect();
        let entries = entries.iter().map(|(id, code)| (&**id, &**code));
        file.extend(bundle(&[(HOST, &[][..])].into_iter().chain(entries).collect::<Vec<_>>()));
    }
    let folder = Folder::new();
    folder.write("fat", file);
    folder
}

/// Without the line on the runtime.
fn verdicts(out: &str) -> String {
    out.split("judged for").next().unwrap().to_owned()
}

#[track_caller]
fn yes(folder: &Folder, line: &str) -> String {
    verdicts(&folder.ok(line))
}

#[track_caller]
fn no(folder: &Folder, line: &str) -> String {
    let ran = folder.run(line);
    assert!(ran.code == 1 && ran.err.is_empty(), "{line}: {ran:?}");
    verdicts(&ran.out)
}

#[test]
fn yes_names_the_code_that_is_loaded() {
    let folder = Folder::new();
    let expected = "lib.so\n  gfx942: yes, it loads gfx942\n  gfx1100: yes, it loads gfx1100\n";
    assert_eq!(yes(&folder, "check lib.so --gpu MI300X,7900xtx"), expected);
    assert_eq!(run(&mut folder.command("check - --gpu GFX1201"), LIBRARY).code, 0);
    let folder = bundles(&[&["amdgcnspirv", "gfx11-generic", "gfx1100"]]);
    assert!(yes(&folder, "check fat --gpu gfx1100").ends_with("it loads gfx1100\n"));
    assert!(yes(&folder, "check fat --gpu 780M").ends_with("it loads gfx11-generic\n"));
    assert!(yes(&folder, "check fat --gpu gfx908").ends_with("must compile the SPIR-V\n"));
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
        "offload_arch": "gfx950", "missing_archives": [], "table_too_long": false, "refusal": null,
    });
    let verdict = json!({
        "file": "lib.so", "members": [], "gpu": "gfx950", "runs": false, "only_as": [], "bundles": 1, "loads": [],
        "gaps": [gap], "rocm": "7.14", "rocm_source": "newest", "oldest_rocm": null,
    });
    let expected = json!({
        "passes": false, "verdicts": [verdict], "without_code": [], "damage": [], "unread": [], "overrides": [],
    });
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

/// Each answer is the one that AMD's runtimes of these three releases gave.
#[test]
fn each_release_loads_what_its_runtime_does() {
    let (v6, generic) = (object("gfx1100"), code_for("gfx11-generic"));
    let v5 = changed(v6.clone(), 8, 3);
    let plain = bundle(&[(HOST, b""), (ID, &v5)]);
    let unknown_environment = bundle(&[("hipv4-amdgcn-amd-amdhsa-unknown-gfx1100", &v5)]);
    let short_host = bundle(&[("host-x86_64-unknown-linux", b""), (ID, &v5)]);
    let of_family = bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx11-generic", &generic)]);
    let folder = Folder::new();
    for (file, version, answers, cause) in [
        (&plain, 0, "yyy", ""),
        (&plain, 1, "nnn", "compression of version 1"),
        (&plain, 2, "nyy", "a compressed bundle, which no runtime before ROCm 6.2"),
        (&plain, 3, "nny", "version 3"),
        (&v6, 0, "nyy", "a code object of version 6"),
        (&generic, 0, "nny", "generic code"),
        (&of_family, 2, "nny", "a compressed bundle with generic code"),
        (&bundle(&[(ID, &generic)]), 0, "nny", "generic code"),
        (&unknown_environment, 0, "nnn", "which HIP does not match"),
        (&unknown_environment, 2, "nyy", "a compressed bundle"),
        (&short_host, 0, "yyy", ""),
        (&short_host, 2, "nyn", "ROCm"),
        (&bundle(&[("hcc-amdgcn-amd-amdhsa--gfx1100", &v5)]), 0, "yyy", ""),
        (&bundle(&[("openmp-amdgcn-amd-amdhsa--gfx1100", &v5)]), 0, "nnn", "which HIP does not match"),
        (&bundle(&[("hip-amdgcn-amd-amdhsa-gfx1100", &v5)]), 0, "nnn", "which HIP does not match"),
        (&bundle(&[(&format!("{ID}:xnack-"), &v5)]), 0, "nnn", "which HIP does not match"),
        (&bundle(&[(ID, b"BC\xc0\xde")]), 0, "nnn", "bitcode"),
        (&changed(v5.clone(), 16, 1), 0, "nnn", "must be linked first"),
        (&bundle(&[(ID, &code_for("gfx1101")), (ID, &v5)]), 0, "nnn", "whose code is for gfx1101"),
    ] {
        let compression = Compression { version, method: Method::Zstd };
        folder.write("file", if version == 0 { file.clone() } else { compression.pack(file, 1).unwrap() });
        for (release, answer) in ["6.1.0", "6.3.3", "7.14"].into_iter().zip(answers.chars()) {
            let ran = folder.run(&format!("check file --gpu gfx1100 --rocm {release}"));
            let is_right = if answer == 'y' { ran.code == 0 } else { ran.code == 1 && ran.out.contains(cause) };
            assert!(is_right, "{cause}, version {version}, on {release}: {ran:?}");
        }
    }
    let ran = folder.run("check lib.so --gpu gfx942 --rocm 6.1");
    assert!(ran.out.ends_with("judged for ROCm 6.1, as asked; the oldest that loads this code is 6.2\n"), "{ran:?}");
    folder.complains("check lib.so --gpu gfx942 --rocm new", 2, "no release of ROCm");
}

#[test]
fn an_override_is_named_only_if_every_bundle_would_run_under_it() {
    let advice = "HSA_OVERRIDE_GFX_VERSION=10.3.0 would load the code for gfx1030 on gfx1031, at your risk";
    assert!(no(&bundles(&[&["gfx1030"], &["gfx1030", "gfx1031"]]), "check fat --gpu gfx1031").contains(advice));
    assert!(!no(&bundles(&[&["gfx1030"], &["gfx1031"]]), "check fat --gpu gfx1031").contains("OVERRIDE"));
}

#[test]
fn a_gpu_is_named_as_lspci_prints_it() {
    let name = "Advanced Micro Devices, Inc. [AMD/ATI] Navi 48 [Radeon RX 9070/9070 XT/9070 GRE] (rev c0),MI300X";
    let ran = run(Folder::new().command("check lib.so --gpu").arg(name), b"");
    assert!(ran.code == 0 && ran.out.contains("gfx1201: yes") && ran.out.contains("gfx942: yes"), "{ran:?}");
}

#[test]
fn the_environment_hides_and_renames_gpus() {
    let folder = Folder::new();
    for (node, version) in [(0, 0), (1, 100_306), (2, 110_000), (3, 110_002)] {
        folder.write(&format!("nodes/{node}/properties"), format!("gfx_target_version {version}\nunique_id {node}\n"));
    }
    for (settings, code) in [
        ("ROCR_VISIBLE_DEVICES=1", 0),
        ("ROCR_VISIBLE_DEVICES=GPU-0000000000000002", 0),
        ("ROCR_VISIBLE_DEVICES=1,9,0", 0),
        ("ROCR_VISIBLE_DEVICES=", 2),
        ("ROCR_VISIBLE_DEVICES=1,2 HIP_VISIBLE_DEVICES=0", 0),
        ("ROCR_VISIBLE_DEVICES=1,2 CUDA_VISIBLE_DEVICES=1", 1),
        ("HIP_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=0", 0),
        ("HIP_VISIBLE_DEVICES=2 HSA_OVERRIDE_GFX_VERSION_3=11.0.0 HSA_OVERRIDE_GFX_VERSION=9.0.6", 0),
        ("HIP_VISIBLE_DEVICES=2 HSA_OVERRIDE_GFX_VERSION_2=11.0.0", 1),
    ] {
        let variables = settings.split(' ').filter_map(|setting| setting.split_once('='));
        let ran = run(folder.command("check lib.so --topology nodes").env_clear().envs(variables), b"");
        assert_eq!(ran.code, code, "{settings}: {ran:?}");
    }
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
    assert_eq!(yes(&folder, "check pkg.whl --gpu gfx942 --all"), expected);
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
