//! The edit that `docs/editing.md` walks through, and `lint` on its slips.

mod common;

use common::Folder;

#[test]
fn a_kernel_is_edited_from_library_to_library() {
    let folder = Folder::new();
    let source = folder.ok("disasm --source lib.so --gpu gfx942");
    assert!(source.starts_with("; hsaco source format 2\n"));
    let line = "\tv_fmac_f32_e32 v5, s5, v4\n";
    assert_eq!(source.matches(line).count(), 1);

    folder.write("saxpy.s", source.replace(line, &format!("{line}\tv_max_f32_e32 v5, 0, v5\n")));
    folder.ok("asm saxpy.s -o saxpy.co");
    folder.ok("replace lib.so saxpy.co -o new.so");
    assert!(folder.ok("disasm new.so --gpu gfx942 --kernel saxpy").contains("v_max_f32_e32 v5, 0, v5"));
    assert_eq!(folder.ok("disasm --source new.so --gpu gfx1100"), folder.ok("disasm --source lib.so --gpu gfx1100"));

    folder.write("saxpy.s", source.replace(line, &format!("{line}\tv_mov_b32 v8, 0\n")));
    folder.complains("asm saxpy.s -o saxpy.co", 0, "names v8, but its descriptor allocates 8 VGPRs");
}

#[test]
fn source_is_for_one_code_object() {
    let folder = Folder::new();
    assert_eq!(folder.complains("disasm --source lib.so", 2, "there are 4, for gfx1100, gfx1201").out, "");
    folder.complains("disasm --source lib.so --gpu gfx803", 2, "no AMD GPU code in lib.so for gfx803");
}

/// A folder with the example's source as `good.s`, and without its wait for the load as `bad.s`.
fn with_a_race() -> Folder {
    let (folder, source) = (Folder::new(), include_str!("../../../examples/scale.s"));
    folder.write("good.s", source);
    folder.write("bad.s", source.replace("s_waitcnt vmcnt(0)", ""));
    folder
}

#[test]
fn a_missing_wait_is_a_warning_of_asm_and_stops_replace() {
    let folder = with_a_race();
    folder.ok("asm good.s -o good.co");
    folder.complains("asm bad.s -o bad.co", 0, "bad.s:20:2: warning: v1 is read while a load");
    folder.complains("asm -c bad.s -o bad.o", 0, "bad.s:20:2: warning: v1 is read while a load");
    folder.ok("bundler --type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx90a --input=good.co --output=good");
    folder.complains("replace good bad.co -o bad", 2, "finds an error that the old one does not have");
    folder.ok("replace good bad.co -o bad --force");
    folder.ok("replace bad bad.co -n");
}

#[test]
fn lint_answers_with_its_exit_code() {
    let folder = with_a_race();
    folder.write("broken.s", "s_endpgn");
    folder.write("old.s", "s_endpgm");
    for (arguments, code, said) in [
        ("good.s lib.so", 0, "no findings"),
        ("bad.s", 1, "checked 1 function: 1 error"),
        ("bad.s --allow load-use", 0, "no findings"),
        ("old.s --gpu gfx700", 2, "1 unchecked"),
        ("old.s good.s --gpu gfx700,gfx90a", 0, "1 unchecked"),
        ("broken.s bad.s --gpu gfx90a", 2, "1 error; 1 could not be read"),
    ] {
        let ran = folder.run(&format!("lint {arguments}"));
        assert!(ran.code == code && ran.out.contains(said), "{arguments}: {ran:?}");
    }
    folder.complains("lint bad.s --kernel other", 2, "no AMD GPU code");
    folder.complains("lint bad.s --deny race", 2, "there is no rule 'race'");
}

#[test]
fn sarif_has_both_lines_under_an_escaped_name() {
    let folder = with_a_race();
    folder.write("a#b.s", folder.read("bad.s"));
    let log: serde_json::Value = serde_json::from_str(&folder.run("lint --sarif a#b.s").out).unwrap();
    let result = &log["runs"][0]["results"][0];
    for (key, line) in [("locations", 20), ("relatedLocations", 18)] {
        let wanted = serde_json::json!({"artifactLocation": {"uri": "a%23b.s"}, "region": {"startLine": line}});
        assert_eq!(result[key][0]["physicalLocation"], wanted);
    }
}
