//! `prune` and `replace` as a user runs them. The library's own tests have the formats in detail.

mod common;

use common::{Folder, LIBRARY, bundle, object};
use serde_json::{Value, json};

const GFX942: &str = "hipv4-amdgcn-amd-amdhsa--gfx942";
const GFX1100: &str = "hipv4-amdgcn-amd-amdhsa--gfx1100";

/// The example's object for gfx942, and `extra` bytes after it that do not compress.
fn padded_object(extra: usize) -> Vec<u8> {
    let noise =
        std::iter::successors(Some(1u32), |seed| Some(seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)));
    object("gfx942").into_iter().chain(noise.map(|seed| (seed >> 24) as u8).take(extra)).collect()
}

/// What `extract` gives, by bundle and then by the name of the target.
fn objects_in(folder: &Folder, file: &str) -> Vec<Vec<u8>> {
    folder.ok(&format!("extract {file} -o objects"));
    let objects = folder.list("objects").iter().map(|name| folder.read(&format!("objects/{name}"))).collect();
    std::fs::remove_dir_all(folder.path("objects")).unwrap();
    objects
}

#[test]
fn prune_keeps_the_named_gpus_and_says_what_it_saved() {
    let folder = Folder::new();
    let report = folder.ok("prune lib.so --keep MI300X gfx1100 -o small.so");
    assert!(report.starts_with("wrote small.so: from 42.09 KiB to 30.09 KiB (71%)\n"), "{report}");
    assert!(report.contains("  gfx1201        removed        1  5.48 KiB\n"), "{report}");
    assert_eq!(objects_in(&folder, "small.so"), [object("gfx1100"), object("gfx942")]);
    assert_eq!(folder.read("lib.so"), LIBRARY);
    assert_eq!(folder.ok("prune --keep gfx942,gfx1100 lib.so -o small.so"), report);
    folder.complains("prune lib.so --keep gfx492 -o out", 2, "gfx942");
}

#[test]
fn a_dry_run_knows_the_size_and_writes_nothing() {
    let folder = Folder::new();
    let report: Value = serde_json::from_str(&folder.ok("prune lib.so --keep gfx942 -o out --dry-run --json")).unwrap();
    assert_eq!(folder.list("."), ["lib.so"]);
    assert_eq!(report["output"], Value::Null);
    assert_eq!(report["targets"][0], json!({"target": "gfx942", "kept": true, "objects": 1, "size": 6408}));
    folder.ok("prune lib.so --keep gfx942 -o out");
    assert_eq!(report["new_size"], folder.read("out").len());
    assert_eq!(folder.command("prune lib.so --keep gfx942 -o -").output().unwrap().stdout, folder.read("out"));
}

#[test]
fn only_in_place_changes_an_input() {
    let folder = Folder::new();
    folder.write("new.co", object("gfx942"));
    folder.complains("prune lib.so --keep gfx942", 2, "--in-place");
    folder.complains("prune lib.so --keep gfx942 -o ./lib.so", 2, "would overwrite an input");
    folder.complains("replace lib.so new.co -o new.co", 2, "would overwrite an input");
    assert_eq!((folder.read("lib.so"), folder.read("new.co")), (LIBRARY.to_vec(), object("gfx942")));
    folder.ok("prune lib.so --keep gfx942 --in-place");
    assert_eq!(objects_in(&folder, "lib.so"), [object("gfx942")]);
}

#[test]
fn a_gpu_without_any_code_is_refused_unless_forced() {
    let folder = Folder::new();
    for keep in ["gfx906", "gfx942,gfx906"] {
        let cause = "no bundle has code for gfx906: there is code for gfx90a:xnack-, gfx942, gfx1100, gfx1201; --force";
        folder.complains(&format!("prune lib.so --keep {keep} --in-place"), 2, cause);
    }
    assert_eq!(folder.read("lib.so"), LIBRARY);
    let line = "prune lib.so --keep gfx906 -o out --json --force";
    let ran = folder.complains(line, 0, "no code for gfx906 in 1 of 1 bundles");
    assert!(ran.err.contains("fails when it is first used"), "{ran:?}");
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((&report["files"][0]["bundles"], &report["files"][0]["empty_bundles"]), (&json!(1), &json!(1)));
}

#[test]
fn a_library_in_a_wheel_never_loses_all_its_code() {
    let folder = Folder::new();
    let other = bundle(&[(GFX1100, &object("gfx1100"))]);
    folder.write("a.whl", common::zip([("a.so", LIBRARY.to_vec()), ("b.so", other)]));
    folder.complains("prune a.whl --keep gfx942 -o out", 0, "a.whl(b.so): it is left as it is");
    assert_eq!(objects_in(&folder, "out"), [object("gfx942"), object("gfx1100")]);
    folder.complains("prune a.whl --keep gfx906 -o out", 2, "a.whl: no bundle has code for gfx906");
}

#[test]
fn replace_names_what_the_host_code_could_not_use() {
    let source = include_str!("../../../examples/scale.s").replace("gfx90a", "gfx942");
    let source = format!("{source}.data\n.globl table\n.type table, @object\ntable: .zero 64\n.size table, 64\n");
    let folder = Folder::new();
    let build = |old: &str, new: &str| {
        assert!(source.contains(old), "{old}");
        folder.write("new.s", source.replace(old, new));
        assert_eq!(folder.run("asm new.s -o new.co --code-object-version 5").code, 0);
    };
    build("", "");
    folder.write("old", bundle(&[(GFX942, &folder.read("new.co"))]));
    let argument = "- { .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global }";
    let hidden = format!("{argument}\n      - {{ .size: 8, .offset: 8, .value_kind: hidden_none }}");
    for (old, new) in
        [(argument, &*hidden), ("table, 64", "table, 68"), ("flat_workgroup_size: 256", "flat_workgroup_size: 512")]
    {
        build(old, new);
        folder.ok("replace old new.co -n");
    }
    let metadata = &source[source.find("\t.amdgpu_metadata").unwrap()..source.find(".data\n").unwrap()];
    for (old, new, cause) in [
        (argument, &*hidden.replace("hidden_none", "by_value"), "'scale' takes 2 arguments, and took 1"),
        (".size: 8,", ".size: 4,", "takes as argument 1 a global_buffer of 4 bytes at offset 0, and took"),
        ("flat_workgroup_size: 256", "flat_workgroup_size: 64", "at most 64 work-items, and took 256"),
        ("[256, 1, 1]", "[16, 16, 1]", "needs work-groups of 16 x 16 x 1"),
        ("table, 64", "table, 16", "the variable 'table' has 16 bytes, and had 64"),
        (".globl table", "", "it lacks the variable 'table'"),
        (metadata, "", "'scale' has no metadata"),
    ] {
        build(old, new);
        folder.complains("replace old new.co -n", 2, cause);
        folder.ok("replace old new.co -n --force");
    }
}

#[test]
fn replace_refuses_another_wave_size() {
    let folder = Folder::new();
    let source =
        folder.ok("disasm lib.so --gpu gfx1100 --source").replace("_wavefront_size32 1", "_wavefront_size32 0");
    folder.write("new.s", source);
    assert_eq!(folder.run("asm new.s -o new.co").code, 0);
    folder.complains("replace lib.so new.co -n", 2, "has waves of 64 lanes, and had waves of 32");
}

#[test]
fn replace_asks_for_a_selector_when_two_places_fit() {
    let folder = Folder::new();
    folder.write("two", bundle(&[(GFX942, &object("gfx942"))]).repeat(2));
    folder.write("new.co", padded_object(99));
    let ran = folder.complains("replace two new.co -o out", 2, "new.co: it fits 2 places equally well");
    assert!(ran.err.contains("--bundle 1 would choose gfx942 in bundle 1 of two"), "{ran:?}");
    let report: Value = serde_json::from_str(&folder.ok("replace two new.co -o out --bundle 1 --json")).unwrap();
    assert_eq!((&report["bundle"], &report["id"]), (&json!(1), &json!(GFX942)));
    assert_eq!(objects_in(&folder, "out"), [object("gfx942"), padded_object(99)]);
}

#[test]
fn a_refusal_leaves_no_output() {
    let folder = Folder::new();
    let mut renamed = object("gfx942");
    for at in 0..renamed.len() {
        if renamed[at..].starts_with(b"5saxpy") {
            renamed[at + 1] = b'd';
        }
    }
    folder.write("renamed.co", renamed);
    folder.write("other", bundle(&[(GFX1100, &object("gfx1100"))]));
    folder.write("cut.so", &LIBRARY[..20000]);
    for (line, cause) in [
        ("replace lib.so renamed.co", "it lacks the kernel 'saxpy(unsigned int, float, float const*, float*)'"),
        ("replace other renamed.co", "it is for gfx942, and other offers no code object for that"),
        ("replace other lib.so", "lib.so: it holds 4 code objects, where one is needed"),
        ("prune renamed.co --keep gfx942", "it is one code object"),
        ("prune cut.so --keep gfx942", "a damaged file is not rewritten"),
        ("replace . renamed.co", "this is a folder"),
    ] {
        folder.complains(&format!("{line} -o out"), 2, cause);
    }
    assert_eq!(folder.list("."), ["cut.so", "lib.so", "other", "renamed.co"]);
}

#[cfg(target_os = "linux")]
mod on_linux {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Output};

    use super::*;

    const NOT_INSTALLED: i32 = 127;
    const SIGXFSZ: i32 = 25;
    const AS_LIBRARY: &str = "cc -shared -fPIC host.c -o host && cc main.c ./host -o main";

    fn shell(folder: &Folder, script: &str) -> Output {
        Command::new("sh").args(["-c", script, common::PROGRAM]).current_dir(folder.path("")).output().unwrap()
    }

    #[track_caller]
    fn shell_ok(folder: &Folder, script: &str) -> Vec<u8> {
        let output = shell(folder, script);
        assert!(output.status.success(), "{script}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// Builds `host` with two bundles, each of an object for gfx1100 and a larger one for gfx942.
    fn built(script: &str) -> Folder {
        let folder = Folder::new();
        folder.write("host.c", include_str!("rewrite/host.c"));
        folder.write("main.c", include_str!("rewrite/main.c"));
        for name in ["0.bundle", "1.bundle"] {
            folder.write(name, bundle(&[(GFX1100, &object("gfx1100")), (GFX942, &padded_object(20_000))]));
        }
        shell_ok(&folder, script);
        folder
    }

    /// Makes each change to `host` in turn. `run` has the system load it, and prints the bundles behind its wrappers.
    fn check_changes(build: &str, run: &str) {
        let folder = built(build);
        let mut objects = objects_in(&folder, "host");
        let check = |change: &str, objects: &[Vec<u8>]| {
            folder.ok(&format!("{change} --in-place"));
            assert!(objects_in(&folder, "host") == objects, "{change}: the file");
            folder.write("loaded", shell_ok(&folder, run));
            assert!(objects_in(&folder, "loaded") == objects, "{change}: the memory");
            folder.read("host").len()
        };
        // Smaller within a page, smaller by pages, back into the freed space, out of it, larger again, smaller again.
        let sizes = [(0, 19_990), (0, 0), (0, 9_000), (1, 90_000), (0, 200_000), (1, 5)].map(|(bundle, extra)| {
            objects[2 * bundle + 1] = padded_object(extra);
            folder.write("new.co", padded_object(extra));
            check(&format!("replace host new.co --bundle {bundle}"), &objects)
        });
        assert!(sizes[1] < sizes[0] && sizes[5] < sizes[4], "{sizes:?}");
        let pruned = check("prune host --keep gfx1100", &[object("gfx1100"), object("gfx1100")]);
        assert!(pruned < sizes[5] - 200_000, "{pruned} {sizes:?}");
        check("prune host --keep gfx1100 --compress", &[object("gfx1100"), object("gfx1100")]);
    }

    #[test]
    fn a_library_still_loads() {
        check_changes(AS_LIBRARY, "./main");
    }

    #[test]
    fn a_library_with_code_and_bundles_in_one_widely_aligned_segment_still_loads() {
        check_changes(&AS_LIBRARY.replace("-fPIC", "-fPIC -Wl,-z,noseparate-code,-z,max-page-size=0x10000"), "./main");
    }

    #[test]
    fn a_program_still_starts() {
        check_changes("cc -fPIE -pie host.c main.c -o host", "./host");
        check_changes("cc -no-pie host.c main.c -o host", "./host");
    }

    #[test]
    fn an_object_still_links() {
        check_changes("cc -c -fPIC host.c -o host && cc -c main.c", "cc host main.o -o main && ./main");
    }

    /// `eu-strip` and `patchelf` take part where they are installed.
    #[test]
    fn a_rewritten_file_survives_the_tools_of_packagers() {
        let tools = [
            "strip host",
            "objcopy --only-keep-debug host debug",
            "eu-strip host",
            "patchelf --set-rpath /far/off host",
        ];
        let as_program = "cc host.c main.c -o host && ln -s host main";
        for (build, change) in [AS_LIBRARY, as_program].into_iter().flat_map(|build| {
            ["prune host --keep gfx942", "replace host new.co --bundle 1"].map(|change| (build, change))
        }) {
            let folder = built(build);
            folder.write("new.co", padded_object(90_000));
            folder.ok(&format!("{change} --in-place"));
            let (rewritten, bundles) = (folder.read("host"), shell_ok(&folder, "./main"));
            assert_eq!(rewritten[32..40], 64u64.to_le_bytes(), "the program headers follow the ELF header");
            for tool in tools {
                folder.write("host", &rewritten);
                let output = shell(&folder, tool);
                if output.status.code() != Some(NOT_INSTALLED) {
                    assert!(output.status.success() && output.stderr.is_empty(), "{change}; {tool}: {output:?}");
                    assert!(shell_ok(&folder, "./main") == bundles, "{change}; {tool}");
                }
            }
        }
    }

    /// Builds `host` for a runtime, with bundles of code object version 4, which show nothing of its release.
    fn linked_to(runtime: &str, flags: &str) -> Folder {
        let folder = built(&format!("echo | cc -shared -x c - -o runtime -Wl,-soname,{runtime}"));
        for name in ["0.bundle", "1.bundle"] {
            folder.write(name, bundle(&[(GFX942, &with_version(object("gfx942"), 4))]));
        }
        shell_ok(&folder, &format!("cc -shared -fPIC host.c -Wl,--no-as-needed ./runtime {flags} -o host"));
        folder
    }

    fn with_version(mut object: Vec<u8>, version: u8) -> Vec<u8> {
        object[8] = version - 2;
        object
    }

    #[test]
    fn compress_needs_a_runtime_that_is_known_to_load_it() {
        for (runtime, flags, loads) in [
            ("libamdhip64.so.5", "-Wl,-rpath,/opt/rocm-6.4.4/lib", false),
            ("libamdhip64.so.6", "", false),
            ("libamdhip64.so.6", "-Wl,-rpath,/opt/rocm-6.1.0/lib", false),
            ("libamdhip64.so.6", "-Wl,-rpath,/opt/rocm-6.4.4/lib", true),
            ("libamdhip64-0a1b.so.6.3.60303", "", true),
            ("libamdhip64.so.7", "", true),
        ] {
            let folder = linked_to(runtime, flags);
            let ran = folder.run("prune host --keep gfx942 --compress -n");
            assert_eq!(
                (ran.code == 0, !ran.err.contains("before ROCm 6.2")),
                (loads, loads),
                "{runtime} {flags}: {ran:?}"
            );
            folder.ok("prune host --keep gfx942 --compress -n --force");
        }
    }

    #[test]
    fn replace_refuses_a_code_object_version_that_the_runtime_does_not_load() {
        for (runtime, code) in [("libamdhip64.so.5", 2), ("libamdhip64.so.7", 0)] {
            let folder = linked_to(runtime, "");
            folder.write("new.co", with_version(object("gfx942"), 6));
            folder.complains("replace host new.co --bundle 0 -n", code, "version 6, which no runtime before ROCm 6.2");
        }
    }

    #[test]
    fn an_unknown_pointer_into_the_bundles_is_refused() {
        let folder = built("cc -shared -fPIC -DSTRAY_POINTER host.c -o host");
        folder.complains(
            "prune host --keep gfx942 -o out",
            2,
            "something other than a wrapper points into its bundles",
        );
    }

    #[test]
    fn the_mode_is_kept_and_so_is_a_link() {
        let folder = Folder::new();
        fs::set_permissions(folder.path("lib.so"), PermissionsExt::from_mode(0o751)).unwrap();
        symlink("lib.so", folder.path("link.so")).unwrap();
        folder.ok("prune link.so --keep gfx942 -o out");
        folder.complains("prune lib.so --keep gfx942 -o link.so", 2, "would overwrite an input");
        folder.ok("prune link.so --keep gfx942 --in-place");
        assert!(folder.path("link.so").is_symlink() && folder.read("lib.so") == folder.read("out"));
        for name in ["lib.so", "out"] {
            assert_eq!(fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777, 0o751);
        }
    }

    /// Runs each way of writing with a limit on file sizes, at several points of the new file.
    fn check_interruptions(setup: &str, is_expected: fn(&Output) -> bool) {
        let folder = Folder::new();
        folder.write("new.co", padded_object(9000));
        folder.write("old", "kept");
        for command in ["prune lib.so --keep gfx942", "replace lib.so new.co"] {
            for destination in ["-o out", "-o old", "--in-place"] {
                for blocks in [0, 1, 9, 21] {
                    let output =
                        shell(&folder, &format!("{setup}; ulimit -f {blocks}; exec \"$0\" {command} {destination}"));
                    assert!(is_expected(&output), "{command} {destination}: {output:?}");
                    assert!(folder.read("lib.so") == LIBRARY && folder.read("old") == b"kept");
                    // Where a file system has no unnamed files, a kill leaves a hidden one.
                    let is_left = |name: &String| output.status.signal().is_none() || !name.starts_with(".hsaco");
                    assert_eq!(
                        Vec::from_iter(folder.list(".").into_iter().filter(is_left)),
                        ["lib.so", "new.co", "old"]
                    );
                }
            }
        }
    }

    #[test]
    fn a_full_disk_loses_nothing() {
        // With its signal ignored, the limit makes a write fail as a full disk does.
        check_interruptions("trap '' XFSZ", |output| output.status.code() == Some(2) && !output.stderr.is_empty());
        Folder::new().complains("prune lib.so --keep gfx942 -o /dev/full", 2, "/dev/full: No space left");
    }

    #[test]
    fn a_kill_in_mid_write_loses_nothing() {
        check_interruptions("ulimit -c 0", |output| output.status.signal() == Some(SIGXFSZ));
    }
}
