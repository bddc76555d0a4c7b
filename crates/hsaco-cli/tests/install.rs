//! `check`, `prune` and `report` on a whole install.
#![cfg(unix)]

mod build;
mod common;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use common::{Folder, LIBRARY, object, run};
use serde_json::Value;

/// rocBLAS's loose files for two GPUs.
fn tensile(folder: &str) -> Vec<(String, Vec<u8>)> {
    let mut files = vec![(format!("{folder}/TensileLibrary_Type_SS_fallback.dat"), b"\x80".to_vec())];
    for gpu in ["gfx942", "gfx1100"] {
        files.push((format!("{folder}/TensileLibrary_Type_SS_{gpu}.co"), object(gpu)));
        files.push((format!("{folder}/TensileLibrary_lazy_{gpu}.dat"), b"\x80".to_vec()));
    }
    files
}

/// The folder `in`, with a library, Tensile's files, and a folder for each GPU.
fn install() -> Folder {
    let folder = Folder::new();
    folder.write("in/lib/liba.so.1", LIBRARY);
    for (name, contents) in tensile("in/lib/library") {
        folder.write(&name, contents);
    }
    for gpu in ["gfx942", "gfx1100"] {
        folder.write(&format!("in/hsa/{gpu}/deep/gemm_gfx9_f16.co"), object(gpu));
    }
    folder
}

impl Folder {
    fn link(&self, name: &str, target: &str) {
        symlink(target, self.path(name)).unwrap();
    }

    fn has(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    /// Each path below a folder, with its mode, its number of names, and its contents or target.
    fn tree(&self, top: &str) -> Vec<(String, u32, u64, Vec<u8>)> {
        let (mut found, mut waiting) = (Vec::new(), vec![String::new()]);
        while let Some(below) = waiting.pop() {
            let path = self.path(&format!("{top}{below}"));
            let metadata = path.symlink_metadata().unwrap();
            if metadata.is_dir() {
                waiting.extend(self.list(&format!("{top}{below}")).iter().map(|name| format!("{below}/{name}")));
            }
            let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
            found.push((
                below,
                metadata.mode(),
                metadata.nlink(),
                target.or_else(|_| fs::read(path)).unwrap_or_default(),
            ));
        }
        found
    }

    #[track_caller]
    fn no(&self, line: &str, message: &str) {
        let ran = self.run(line);
        assert!(ran.code == 1 && ran.out.contains(message), "{line}: {ran:?}");
    }
}

#[test]
fn check_leads_with_one_line_and_the_first_that_fail() {
    let folder = install();
    assert!(folder.ok("check in --gpu gfx942").starts_with("gfx942: yes, 3 parts with GPU code would load\njudged"));
    folder.no(
        "check in --gpu gfx1201",
        "gfx1201: no, 2 of 3 parts with GPU code would fail\n  in/hsa/*: there is no code",
    );
    for number in 0..9 {
        folder.write(&format!("in/{number}.co"), object("gfx942"));
    }
    folder.no(
        "check in --gpu gfx1100",
        "  in/5.co: there is no code for it\n    bundle 0 has only gfx942\n  and 3 more;",
    );
    folder.no("check in --gpu gfx1100 --all", "in/8.co\n  gfx1100: no");
}

#[test]
fn code_under_a_gpus_name_must_load_on_it() {
    let folder = install();
    folder.write("in/hsa/gfx942/stray.co", object("gfx1201"));
    folder.ok("check in --gpu gfx1100");
    folder.no("check in --gpu gfx942", "in/hsa/gfx942/stray.co: there is no code for it");
    folder.no("check in/hsa --gpu gfx1201", "in/hsa/*");
}

#[test]
fn a_folders_name_counts_only_if_its_code_agrees() {
    let folder = Folder::new();
    folder.write("a/build_gfx942/libfat.so", LIBRARY);
    for gpu in ["gfx1100", "gfx1201"] {
        folder.write(&format!("a/hip_gfx1100/images/k_{gpu}.co"), object(gpu));
    }
    folder.ok("check a --gpu gfx1100,gfx1201");
}

#[test]
fn tensile_needs_both_its_code_and_its_index() {
    let folder = install();
    let missing = "not the index TensileLibrary_lazy_gfx942.dat";
    let files = tensile("library");
    folder.write("a.whl", common::zip(files.iter().map(|(name, data)| (&**name, data.clone()))));
    folder.ok("check a.whl --gpu gfx942,gfx1100");
    let without_index = files.iter().filter(|(name, _)| !name.ends_with("lazy_gfx942.dat"));
    folder.write("a.whl", common::zip(without_index.map(|(name, data)| (&**name, data.clone()))));
    folder.no("check a.whl --gpu gfx942", missing);

    let index = folder.path("in/lib/library/TensileLibrary_lazy_gfx942.dat");
    fs::remove_file(&index).unwrap();
    folder.no("check in --gpu gfx942", missing);
    symlink("TensileLibrary_lazy_gfx1100.dat", &index).unwrap();
    folder.ok("check in --gpu gfx942");
    // A folder for the GPU hides what is beside it.
    fs::create_dir(folder.path("in/lib/library/gfx942")).unwrap();
    folder.no("check in --gpu gfx942", "not the index gfx942/TensileLibrary_lazy_gfx942.dat");
    for gpu in ["gfx942", "gfx1100"] {
        fs::remove_file(folder.path(&format!("in/lib/library/TensileLibrary_Type_SS_{gpu}.co"))).unwrap();
    }
    folder.no("check in --gpu gfx1100", "in/lib/library/*: there is no code for it");
}

#[test]
fn a_database_is_named_and_decides_nothing() {
    let folder = install();
    folder.write("in/db/gfx942.kdb", "SQLite format 3\0");
    folder.complains("check in --gpu gfx942", 0, "gfx942.kdb: it is an SQLite database");
    assert_eq!(folder.complains("check in/db --gpu gfx942", 2, "gfx942.kdb").out, "");
    folder.complains("ls in", 2, "gfx942.kdb");
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_is_judged_with_its_libraries_and_their_runtime() {
    let folder = Folder::new();
    folder.write("empty.c", "int main(void) { return 0; }");
    folder.write("fat", common::bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx942", &object("gfx942"))]));
    folder.write("fat.c", r#"__asm__(".section .hip_fatbin, \"a\"\n.incbin \"fat\"\n.text");"#);
    for line in [
        "-shared empty.c -Wl,-soname,libamdhip64.so.5 -o hip.so",
        "-shared fat.c hip.so -o libkernels.so",
        "-shared empty.c -L. -lkernels -Wl,-rpath,$ORIGIN -o libfront.so",
        "empty.c -L. -lfront -Wl,-rpath,$ORIGIN,--allow-shlib-undefined -o program",
    ] {
        let mut compiler = std::process::Command::new("cc");
        compiler.args(["-fPIC", "-Wl,--no-as-needed"]).args(line.split(' ')).current_dir(folder.path(""));
        assert_eq!(run(&mut compiler, b"").code, 0, "{line}");
    }
    folder.no(
        "check program --gpu gfx942",
        "judged for ROCm 5.7, the newest of the version that it is linked to; the oldest",
    );
    folder.ok("check program --gpu gfx942 --rocm 6.2");
    folder.no("check program --gpu gfx1100 --rocm 6.2", "/libkernels.so\n  gfx1100: no");
    // Loose code meets the runtime of the library beside it.
    folder.write("k.co", object("gfx942"));
    folder.ok("check k.co --gpu gfx942");
    folder.no("check . --gpu gfx942", "./k.co: it would not load");
    fs::remove_file(folder.path("libkernels.so")).unwrap();
    folder.complains("check program --gpu gfx942", 2, "program(libkernels.so): ");
}

#[test]
fn a_copy_and_a_change_in_place_give_the_same_tree() {
    let folder = install();
    folder.link("in/lib/liba.so", "liba.so.1");
    folder.link("in/lib64", "lib");
    folder.link("in/dangling", "nowhere");
    fs::hard_link(folder.path("in/lib/liba.so.1"), folder.path("in/twin.so")).unwrap();
    fs::set_permissions(folder.path("in/twin.so"), PermissionsExt::from_mode(0o750)).unwrap();
    fs::set_permissions(folder.path("in/hsa"), PermissionsExt::from_mode(0o700)).unwrap();
    let before = folder.tree("in");
    let steps = folder.ok("prune in --keep gfx1100 --dry-run");
    assert!(steps.contains("lib/liba.so.1\n") && steps.contains("TensileLibrary_lazy_gfx942.dat\n"), "{steps}");
    assert!(folder.ok("prune in --keep gfx1100 -o copy").ends_with("rewrote 1 file, and removed 5\n"));
    assert_eq!(folder.tree("in"), before);
    let report = folder.json("prune in --keep gfx1100 --in-place");
    assert_eq!(folder.tree("in"), folder.tree("copy"));

    folder.ok("prune lib.so --keep gfx1100 --in-place");
    let twin = folder.path("in/twin.so").metadata().unwrap();
    assert_eq!((folder.read("in/lib64/liba.so"), twin.nlink(), twin.mode() & 0o777), (folder.read("lib.so"), 2, 0o750));
    assert_eq!(folder.list("in/hsa"), ["gfx1100"]);
    assert_eq!(folder.list("in/lib/library").len(), 3);
    assert_eq!(report["new_size"], folder.read("lib.so").len() + 2 * object("gfx1100").len() + 2);
    folder.ok("check in --gpu gfx1100");
}

#[test]
fn what_may_be_needed_stays() {
    let folder = install();
    let stays = ["hsa/gfx942/table.csv", "gemm_gfx942.hpp", "lonely_gfx942.dat"];
    stays.iter().for_each(|name| folder.write(&format!("in/{name}"), "text"));
    let code = [
        ("images/amd-gfx11xx/a.co", "gfx942"),
        ("hsa/gfx942/misplaced.co", "gfx1100"),
        ("hsa/gfx942/linked.co", "gfx942"),
        ("hsa/gfx942/linked_from_the_root.co", "gfx942"),
        ("hsa/gfx1201/a.co", "gfx1201"),
        ("no_name.co", "gfx942"),
        ("no_choice/a_gfx942.co", "gfx942"),
    ];
    code.iter().for_each(|(name, gpu)| folder.write(&format!("in/{name}"), object(gpu)));
    folder.link("in/hsa/gfx1100/a.co", "../gfx942/linked.co");
    folder.link("in/hsa/gfx1100/b.co", "/opt/hsa/gfx942/linked_from_the_root.co");
    folder.link("in/hsa/current", "gfx1201");
    folder.link("in/hsa/gfx942/alias.co", "deep/gemm_gfx9_f16.co");
    folder.complains("prune in --keep gfx1100 --in-place", 0, "no_choice/a_gfx942.co: it is left as it is");
    for name in stays.into_iter().chain(code.map(|(name, _)| name)) {
        assert!(folder.has(&format!("in/{name}")), "{name}");
    }
    assert!(!folder.has("in/hsa/gfx942/deep") && !folder.has("in/hsa/gfx942/alias.co"));
    folder.run("prune in --keep gfx1100 --in-place --force");
    assert!(!folder.has("in/no_choice/a_gfx942.co") && folder.has("in/hsa/gfx942/linked.co"));
}

#[test]
fn a_link_to_another_gpus_index_keeps_all_that_it_leads_to() {
    let folder = install();
    folder.link("in/lib/library/TensileLibrary_lazy_gfx1201.dat", "TensileLibrary_lazy_gfx1100.dat");
    folder.run("prune in --keep gfx1201 --in-place");
    let left = folder.list("in/lib/library");
    assert!(left.len() == 4 && left.iter().all(|name| !name.contains("gfx942")), "{left:?}");
}

#[test]
fn a_refusal_changes_nothing() {
    let folder = install();
    folder.write("full/file", "");
    let before = folder.tree(".");
    for (flags, cause) in [
        ("--keep gfx906 --in-place", "in: no bundle has code for gfx906: there is code for gfx90a:xnack-, gfx942,"),
        ("--keep gfx942 -o in/copy", "would overwrite an input"),
        ("--keep gfx942 -o full", "needs a new or empty folder"),
        ("--keep gfx942 -o absent/copy", "absent/copy: "),
    ] {
        folder.complains(&format!("prune in {flags}"), 2, cause);
    }
    assert_eq!(folder.tree("."), before);
}

#[test]
fn a_damaged_file_is_named_and_the_others_are_pruned() {
    let folder = install();
    folder.write("in/cut.so", &LIBRARY[..20000]);
    folder.complains("prune in --keep gfx942 -o copy", 0, "in/cut.so: ");
    assert!(folder.read("copy/cut.so") == LIBRARY[..20000] && folder.read("copy/lib/liba.so.1").len() < LIBRARY.len());
}

#[test]
fn a_second_run_finishes_what_a_kill_has_left() {
    let folder = install();
    fs::hard_link(folder.path("in/lib/liba.so.1"), folder.path("in/twin.so")).unwrap();
    folder.write(".want.hsaco-pruning/half", "");
    folder.ok("prune in --keep gfx942 -o want");
    assert!(!folder.has(".want.hsaco-pruning") && !folder.has("want/half"));
    // One of the two names has the new file, and the data of Tensile has gone before its code.
    let staged = format!("in/.hsaco-pruning-{}", folder.path("in/twin.so").metadata().unwrap().ino());
    folder.write(&staged, folder.read("want/twin.so"));
    fs::remove_file(folder.path("in/lib/liba.so.1")).unwrap();
    fs::hard_link(folder.path(&staged), folder.path("in/lib/liba.so.1")).unwrap();
    fs::remove_file(folder.path("in/lib/library/TensileLibrary_lazy_gfx1100.dat")).unwrap();
    folder.write("in/lib/.hsaco-pruning-1-link", "");
    folder.ok("prune in --keep gfx942 --in-place");
    assert_eq!(folder.tree("in"), folder.tree("want"));
}

#[test]
fn a_wheel_loses_loose_files_and_their_lines_in_its_record() {
    let folder = Folder::new();
    let mut files = tensile("a/library");
    let lines: Vec<_> = files.iter().map(|(name, _)| format!("{name},sha256=old,1\r\n")).collect();
    files.push(("a-1.dist-info/RECORD".into(), lines.concat().into()));
    folder.write("a.whl", common::zip(files.iter().map(|(name, data)| (&**name, data.clone()))));
    folder.ok("prune a.whl --keep gfx1100 -o b.whl");
    let pruned = String::from_utf8_lossy(&folder.read("b.whl")).into_owned();
    assert!(pruned.contains(&[&*lines[0], &lines[3], &lines[4]].concat()) && !pruned.contains("gfx942"));
    folder.ok("check b.whl --gpu gfx1100");
}

fn page_data(page: &str) -> Value {
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(data).unwrap()
}

#[test]
fn a_report_groups_loose_files_and_says_what_pruning_saves() {
    let folder = install();
    let data = page_data(&folder.ok("report in -o -"));
    assert_eq!(data["libraries"], serde_json::json!(["in/hsa/*", "in/lib/liba.so.1", "in/lib/library/*"]));
    let (saving, pruned) = (&data["savings"][1], folder.json("prune in --keep gfx942 --dry-run"));
    let real = pruned["old_size"].as_f64().unwrap() - pruned["new_size"].as_f64().unwrap();
    assert!(
        saving["gpu"] == "gfx942" && (saving["saved"].as_f64().unwrap() / real - 1.0).abs() < 0.2,
        "{saving} {real}"
    );
    assert_eq!(data["savings"][3]["lacking"], 2);
}

#[test]
fn kernels_that_do_not_fit_the_page_are_summed_up() {
    let folder = Folder::new();
    let name = format!("kernel_XXX_{}", "n".repeat(50_000));
    folder.build("k.co", &[build::Kernel { name: &name, ..build::PLAIN }]);
    let mut code = folder.read("k.co");
    let marks: Vec<_> = (0..code.len()).filter(|&at| code[at..].starts_with(b"XXX")).collect();
    for number in 100..320 {
        marks.iter().for_each(|&at| code[at..at + 3].copy_from_slice(number.to_string().as_bytes()));
        folder.write(&format!("in/{number}.co"), &code);
    }
    let page = folder.ok("report in -o -");
    let data = page_data(&page);
    let summed: u64 = data["sums"]["count"].as_array().unwrap().iter().filter_map(Value::as_u64).sum();
    assert!(page.len() < 10_000_000 && summed > 0);
    assert_eq!(data["names"].as_array().unwrap().len() as u64 + summed, 220);
}
