//! `diff`.

mod build;
mod common;

use build::{HOSTILE_NAME, Kernel, PLAIN, source};
use common::{Folder, LIBRARY, bundle, run};
use serde_json::json;

const EVERYTHING: &str = "--fail-on vgprs,sgprs,lds,scratch,spills,occupancy,size,missing";

fn both(old: &[Kernel], new: &[Kernel]) -> Folder {
    let folder = Folder::new();
    folder.build("old", old);
    folder.build("new", new);
    folder
}

#[test]
fn lists_what_was_changed_added_and_removed() {
    let named = |name| Kernel { name, ..PLAIN };
    let old = [PLAIN, named("gone"), named("_Z4growv"), Kernel { code: "s_nop 0", ..named("edited") }];
    let grown = Kernel { vgprs: 70, spills: 2, ..named("_Z4growv") };
    let folder = both(&old, &[named("fresh"), grown, Kernel { code: "s_nop 1", ..named("edited") }, PLAIN]);
    let expected = "gfx942
  added    fresh
           occupancy 8, vgprs 10, sgprs 12, size 4
  changed  grow()
           occupancy 8 → 7, vgprs 10 → 70, vgpr spills 0 → 2  [fails spills]
  changed  edited
           same resources, other instructions
  removed  gone
           occupancy 8, vgprs 10, sgprs 12, size 4
5 kernels: 2 changed, 1 added, 1 removed, 1 unchanged
worse: spills in 1 kernel
";
    let ran = folder.run("diff old new --fail-on spills,lds");
    assert_eq!((ran.code, &*ran.out), (1, expected));
    folder.ok("diff old new");
    folder.ok(&format!("diff old new --kernel plain --kernel fresh {EVERYTHING}"));
    let json = folder.json("diff old new --fail-on missing");
    assert_eq!((&json["failed"], &json["unchanged"]), (&json!(["missing"]), &json!(1)));
    let change = &json["changes"][1];
    assert_eq!([&change["status"], &change["demangled"], &change["target"]], ["changed", "grow()", "gfx942"]);
    assert_eq!((&change["worse"], &change["new"]["vgprs"]), (&json!(["vgprs", "spills", "occupancy"]), &json!(70)));
}

#[test]
fn each_measure_fails_on_its_own_change_and_only_for_the_worse() {
    let other = Kernel { name: "other", ..PLAIN };
    for (worse, failed) in [
        (&[other, Kernel { vgprs: 11, ..PLAIN }][..], &["vgprs"][..]),
        (&[other, Kernel { sgprs: 13, ..PLAIN }], &["sgprs"]),
        (&[other, Kernel { lds: 4, ..PLAIN }], &["lds"]),
        (&[other, Kernel { scratch: 4, ..PLAIN }], &["scratch"]),
        (&[other, Kernel { spills: 1, ..PLAIN }], &["spills"]),
        (&[other, Kernel { lds: 30_000, ..PLAIN }], &["lds", "occupancy"]),
        (&[other, Kernel { code: "s_nop 0", ..PLAIN }], &["size"]),
        (&[other], &["missing"]),
    ] {
        let folder = both(&[other, PLAIN], worse);
        assert_eq!(folder.json(&format!("diff old new {EVERYTHING}"))["failed"], json!(failed));
        assert_eq!(folder.run(&format!("diff old new --fail-on {}", failed[0])).code, 1);
        folder.ok(&format!("diff new old {EVERYTHING}"));
    }
}

/// A kernel that reads a table, calls a function, and reads a variable through the GOT.
fn referring(gpu: &str, padding: usize, table: &str, callee: &str) -> String {
    let before = format!(
        ".rodata
.fill {padding}, 4, 0
.type table, @object
table: .fill 4, 4, 1
.size table, 16
.data
.fill {padding}, 4, 0
.globl shared
shared: .long 0
.text
.fill {padding}, 4, 0
.type callee, @function
callee: {callee}
s_setpc_b64 s[30:31]
.size callee, . - callee"
    );
    let address = |symbol: &str, [kind, wide]: [&str; 2], offset: &str| match gpu {
        "gfx1250" => format!("s_get_pc_i64 s[0:1]\ns_add_nc_u64 s[0:1], s[0:1], {symbol}@{wide}+4{offset}\n"),
        _ => format!(
            "s_getpc_b64 s[0:1]\ns_nop 0\ns_add_u32 s0, s0, {symbol}@{kind}@lo+8{offset}
s_addc_u32 s1, s1, {symbol}@{kind}@hi+16{offset}\n"
        ),
    };
    let (direct, by_got) = (["rel32", "rel64"], ["gotpcrel32", "gotpcrel"]);
    let code = [address("table", direct, table), address("callee", direct, ""), address("shared", by_got, "")];
    source(gpu, &before, &[Kernel { code: &code.concat(), ..PLAIN }])
}

#[test]
fn code_that_has_only_moved_is_unchanged() {
    let folder = Folder::new();
    for gpu in ["gfx942", "gfx1201", "gfx1250"] {
        for (name, padding) in [("old", 1), ("new", 5000)] {
            folder.assemble(name, &referring(gpu, padding, "+4", "s_nop 0"));
            folder.ok(&format!("mc -triple=amdgcn-amd-amdhsa -mcpu={gpu} -filetype=obj source.s -o {name}.o"));
        }
        for line in ["diff old new", "diff old new -i", "diff old.o new.o -i"] {
            assert_eq!(folder.ok(line), "1 kernel: 1 unchanged\n", "{gpu}: {line}");
        }
    }
}

#[test]
fn another_address_or_callee_is_a_change() {
    let folder = Folder::new();
    folder.assemble("old", &referring("gfx942", 1, "+4", "s_nop 0"));
    folder.assemble("new", &referring("gfx942", 99, "+8", "s_nop 0"));
    let listing = folder.ok("diff old new --instructions");
    assert!(listing.contains("-  s_add_u32 s0, s0, table+4\n") && listing.contains("+  s_add_u32 s0, s0, table+8\n"));
    folder.assemble("new", &referring("gfx942", 1, "+4", "s_nop 7"));
    let lines = [
        "@@ -12,5 +12,5 @@",
        "   s_addc_u32 s1, s1, shared@got",
        "   s_endpgm",
        " callee:",
        "-  s_nop 0",
        "+  s_nop 7",
        "   s_setpc_b64 s[30:31]",
    ];
    assert_eq!(folder.json("diff old new -i")["changes"][0]["instructions"], json!(lines));
    assert!(folder.ok("diff old new").contains("same resources, other instructions"));
}

#[test]
fn a_string_constant_may_get_another_number() {
    let folder = Folder::new();
    for (name, padding) in [("old", 1), ("new", 2)] {
        folder.assemble(name, &referring("gfx942", padding, "", "").replace("table", &format!(".str.{padding}")));
    }
    assert_eq!(folder.ok("diff old new"), "1 kernel: 1 unchanged\n");
}

#[test]
fn a_new_branch_leaves_the_other_labels_alone() {
    let code = "s_cbranch_scc0 2f\n.rept 4\ns_nop 1\n.endr\nEXTRA\n.rept 4\ns_nop 2\n.endr\n2: s_nop 3\ns_branch 2b";
    let (old, new) = (code.replace("EXTRA", ""), code.replace("EXTRA", "1: s_cbranch_vccz 1b"));
    let folder = both(&[Kernel { code: &old, ..PLAIN }], &[Kernel { code: &new, ..PLAIN }]);
    let listing = folder.ok("diff old new -i");
    let changed: Vec<_> = listing.lines().map(str::trim).filter(|line| line.starts_with(['+', '-'])).collect();
    assert_eq!(changed, ["+.L1:", "+  s_cbranch_vccz .L1"]);
    let elsewhere = old.replace("s_branch 2b", "s_branch 3f\n3:");
    folder.build("new", &[Kernel { code: &elsewhere, ..PLAIN }]);
    assert!(folder.ok("diff old new -i").contains("-  s_branch .L0\n    +  s_branch .L1\n"));
}

#[test]
fn a_far_branch_gets_a_label_and_a_plain_sum_keeps_its_number() {
    let code = "s_getpc_b64 s[0:1]
1: s_add_u32 s0, s0, (2f - 1b) & 0xffffffff
s_addc_u32 s1, s1, (2f - 1b) >> 32
s_setpc_b64 s[0:1]
.rept NOPS
s_nop 0
.endr
2: s_getpc_b64 s[2:3]
s_mov_b64 s[2:3], 0
s_add_u32 s2, s2, SUM";
    let [old, new] = [("30", "1"), ("31", "2")].map(|(nops, sum)| code.replace("NOPS", nops).replace("SUM", sum));
    let listing = both(&[Kernel { code: &old, ..PLAIN }], &[Kernel { code: &new, ..PLAIN }]).ok("diff old new -i");
    let changed: Vec<_> = listing.lines().map(str::trim).filter(|line| line.starts_with(['+', '-'])).collect();
    assert_eq!(changed, ["+  s_nop 0", "-  s_add_u32 s2, s2, 1", "+  s_add_u32 s2, s2, 2"]);
}

#[test]
fn two_targets_of_one_library_can_be_compared() {
    let folder = Folder::new();
    let listing = folder.ok("diff lib.so --old-gpu gfx90a --new-gpu MI300X -i --kernel saxpy");
    assert!(listing.starts_with("gfx90a → gfx942\n") && listing.contains("vgprs 4 → 6") && listing.contains("@@ "));
    folder.complains(
        "diff lib.so --old-gpu gfx908 --new-gpu gfx942",
        2,
        "lib.so has no code for gfx908; it has gfx1100",
    );
    folder.ok("extract lib.so -o .");
    folder.complains("diff lib.so.0.gfx942.co lib.so.0.gfx1100.co", 0, "--old-gpu and --new-gpu");
    assert_eq!(folder.run("diff lib.so lib.so.0.gfx942.co --gpu gfx1100 --fail-on missing").code, 1);
    assert_eq!(run(&mut folder.command("diff - lib.so"), LIBRARY).out, "8 kernels: 8 unchanged\n");
}

#[test]
fn copies_of_a_kernel_find_their_like() {
    let folder = both(&[PLAIN], &[Kernel { vgprs: 20, ..PLAIN }]);
    let [small, large] = ["old", "new"].map(|name| bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx942", &folder.read(name))]));
    folder.write("one", &small);
    folder.write("two", [&small[..], &large].concat());
    folder.write("swapped", [&large[..], &small].concat());
    assert_eq!(folder.ok("diff two swapped"), "2 kernels: 2 unchanged\n");
    folder.ok(&format!("diff two one {EVERYTHING}"));
    assert_eq!(folder.json(&format!("diff one two {EVERYTHING}"))["failed"], json!(["vgprs"]));
    for (name, code) in [("a/x.co", "s_nop 0"), ("a/y.co", "s_nop 1"), ("b/y.co", "s_nop 0")] {
        folder.build(name, &[Kernel { code, ..PLAIN }]);
    }
    let listing = folder.ok("diff a b");
    assert!(listing.contains("other instructions (in y.co)") && listing.contains("size 8 (in x.co)"), "{listing}");
}

#[test]
fn json_saved_in_version_1_is_a_baseline() {
    let saved = include_str!("saved/kernels-v1.json");
    let heavy = Kernel { name: "_Z5heavyIfLi128EEvPT_PKS0_mmmmmmmm", vgprs: 140, spills: 7, scratch: 32, ..PLAIN };
    let tiled = Kernel { name: "tiled", lds: 40_000, code: "s_nop 0", ..PLAIN };
    let folder = both(&[PLAIN, heavy, tiled], &[PLAIN, Kernel { spills: 8, ..heavy }, tiled]);
    for text in [saved.to_owned(), format!("\u{feff}{}", saved.replace('\n', "\r\n")), folder.ok("kernels old --json")]
    {
        folder.write("saved", text);
        assert_eq!(folder.ok(&format!("diff saved old {EVERYTHING}")), "3 kernels: 3 with the same resources\n");
        assert_eq!(folder.run("diff saved new --fail-on spills").code, 1);
    }
    folder.complains("diff saved new -i", 2, "saved: saved JSON has no instructions");
    let utf16: Vec<u8> = format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.write("saved", utf16);
    assert_eq!(folder.ok("diff saved old"), "3 kernels: 3 with the same resources\n");
    for (bytes, message) in [
        (saved.replace("\"format_version\": 1", "\"format_version\": 2").into_bytes(), "format version 2"),
        (saved.replace("\"damage\": []", "\"damage\": [\"cut\"]").into_bytes(), "saved from a damaged input"),
        (saved.as_bytes()[..500].into(), "not the output of 'hsaco kernels --json'"),
        (folder.ok("ls old --json").into_bytes(), "missing field `format_version`"),
    ] {
        folder.write("saved", bytes);
        folder.complains("diff saved new", 2, message);
    }
}

#[test]
fn bad_input_is_neither_a_pass_nor_a_regression() {
    let folder = both(&[PLAIN], &[PLAIN]);
    folder.write("cut", &folder.read("new")[..999]);
    folder.write("empty", "");
    for (sides, message) in [
        ("old cut", "cut short"),
        ("cut new", "cut short"),
        ("old gone", "gone: "),
        ("old empty", "no compiled AMD GPU code in empty"),
        ("old new --kernel nothing", "has a kernel to compare"),
        ("old new --fail-on speed", "possible values"),
    ] {
        assert_eq!(folder.complains(&format!("diff {sides} {EVERYTHING}"), 2, message).out, "");
    }
}

#[test]
fn markdown_puts_failures_first_and_keeps_names_text() {
    let hostile = Kernel { name: HOSTILE_NAME, ..PLAIN };
    let folder = both(&[PLAIN, hostile], &[Kernel { vgprs: 9, ..PLAIN }, Kernel { lds: 8, ..hostile }]);
    let expected = r"### GPU kernels

2 kernels: 2 changed.

❌ **Worse:** lds in 1 kernel.

| | Target | Kernel | Change |
|---|---|---|---|
| ❌ changed | `gfx942` | `` =1+1,</script><img src=x>\|`**b**`@team\u{1b}[2J `` | **lds 0 → 8** |
| changed | `gfx942` | `plain` | vgprs 10 → 9 |
";
    let ran = folder.run("diff old new --markdown --fail-on lds");
    assert_eq!((ran.code, &*ran.out), (1, expected));
    assert!(!folder.ok("diff old new").contains('\x1b'));
}

#[test]
fn a_long_comment_is_cut_to_what_github_takes() {
    let names: Vec<_> = (0..700).map(|number| format!("kernel_{number:0100}")).collect();
    let folder = both(&[PLAIN], &names.iter().map(|name| Kernel { name, ..PLAIN }).collect::<Vec<_>>());
    let comment = folder.ok("diff old new --markdown");
    assert!(comment.len() < 65_536 && comment.contains("| removed |") && comment.contains("Left out for length: "));
}

#[test]
fn another_descriptor_or_argument_is_a_change() {
    let folder = Folder::new();
    let argument = ".args: [{ .offset: 0, .size: 8, .value_kind: by_value, .name: n, .type_name: long }], .wavefront";
    let old = source("gfx942", "", &[PLAIN]).replace(".wavefront", argument);
    folder.assemble("old", &old);
    for (from, to, expected) in [
        (".end_amdhsa", ".amdhsa_float_round_mode_32 1\n.end_amdhsa", "same resources, float_round_mode_32 0 → 1\n"),
        ("next_free_sgpr 1", "next_free_sgpr 9", "same resources, next_free_sgpr 8 → 16\n"),
        (".end_amdhsa", ".hsaco_reserved_bits 12, 4\n.end_amdhsa", "reserved bits at byte 12 0 → 4\n"),
        (".size: 8", ".size: 4", "argument 1: a by_value of 8 bytes at offset 0 (long) → a by_value of 4 bytes"),
        ("long", "double", "(long) → a by_value of 8 bytes at offset 0 (double)\n"),
        (argument, ".wavefront", "(long) → none\n"),
        (".args", ".reqd_workgroup_size: [8, 8, 4], .args", "reqd_workgroup_size none → 8 x 8 x 4\n"),
        (".name: n", ".name: count", "1 unchanged"),
    ] {
        folder.assemble("new", &old.replace(from, to));
        let listing = folder.ok("diff old new");
        assert!(listing.contains(expected), "{listing}");
    }
}

fn reading(symbol: &str) -> String {
    format!("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, {symbol}@rel32@lo+4\ns_addc_u32 s1, s1, {symbol}@rel32@hi+12")
}

#[test]
fn a_constant_changes_only_the_kernels_that_reach_it() {
    let data = ".text
.type callee, @function
callee: s_nop CALLEE
s_setpc_b64 s[30:31]
.size callee, 8
.rodata
.type named, @object
named: .long 1, NAMED
.size named, 8
.Lfirst: .long 2, FIRST
.Lsecond: .long 3, SECOND
bare: .long 4, BARE
.data
.type pointers, @object
pointers: .quad callee, named
.size pointers, 16";
    let symbols = ["named", ".Lfirst", ".Lsecond", "bare", "pointers"];
    let [names, code] = [symbols.map(|symbol| symbol.replace(".L", "") + "_user"), symbols.map(reading)];
    let kernels: Vec<_> = names.iter().zip(&code).map(|(name, code)| Kernel { name, code, ..PLAIN }).collect();
    let folder = Folder::new();
    let build = |name: &str, changed: &str| {
        let words = ["CALLEE", "NAMED", "FIRST", "SECOND", "BARE"];
        let data = words
            .iter()
            .fold(data.to_owned(), |text, word| text.replace(word, if *word == changed { "7" } else { "5" }));
        folder.assemble(name, &source("gfx942", &data, &kernels));
        folder.ok(&format!("asm -c source.s -o {name}.o"));
    };
    build("old", "");
    for (word, part, expected) in [
        ("FIRST", "constants", &["first_user"][..]),
        ("SECOND", "constants", &["second_user"]),
        ("BARE", "constants", &["bare_user"]),
        ("CALLEE", "instructions", &["pointers_user"]),
        ("NAMED", "constants", &["named_user", "pointers_user"]),
    ] {
        build("new", word);
        for line in ["diff old new", "diff old.o new.o"] {
            let changes = folder.json(line)["changes"].as_array().unwrap().clone();
            assert_eq!(changes.iter().map(|change| &change["name"]).collect::<Vec<_>>(), expected, "{word}: {line}");
            assert!(changes.iter().all(|change| change["differences"][0]["part"] == part), "{word}: {line}");
        }
    }
    let lines = "     named:\n    -  .long 0x00000001, 0x00000005\n    +  .long 0x00000001, 0x00000007\n";
    assert_eq!(folder.ok("diff old new -i").matches(lines).count(), 2);
}

#[test]
fn a_change_in_a_cycle_of_calls_reaches_every_caller() {
    let function =
        |name: &str, body: &str| format!(".type {name}, @function\n{name}: {body}\n.size {name}, . - {name}\n");
    let [calls_f, calls_g, calls_h] = ["f", "g", "h"].map(reading);
    let kernels =
        [("a", &calls_f), ("b", &calls_g), ("c", &calls_h)].map(|(name, code)| Kernel { name, code, ..PLAIN });
    let folder = Folder::new();
    for (name, nop) in [("old", 0), ("new", 1)] {
        let functions =
            [function("f", &format!("{calls_g}\ns_nop {nop}")), function("g", &calls_f), function("h", &calls_h)];
        folder.assemble(name, &source("gfx942", &functions.concat(), &kernels));
    }
    assert!(folder.ok("diff old new").ends_with("3 kernels: 2 changed, 1 unchanged\n"));
}

#[test]
fn a_kernel_with_another_name_is_paired_where_that_is_safe() {
    let code = "s_nop 1\ns_nop 2\ns_nop 3";
    for (old, new, new_code, paired_by, failed) in [
        ("_ZL1kv.intern.3f9c2a7b1d4e8f60", "_ZL1kv.intern.a81b07c5e92d6f3", "", "build_hash", json!(["vgprs"])),
        ("_Z4gemmIfEvPT_", "_Z4gemmIfEvPT_i", "", "signature", json!(["vgprs", "missing"])),
        ("before", "after", code, "code", json!(["vgprs", "missing"])),
    ] {
        let worse = Kernel { name: new, code: new_code, vgprs: 20, ..PLAIN };
        let folder = both(&[PLAIN, Kernel { name: old, code, ..PLAIN }], &[worse, PLAIN]);
        let json = folder.json("diff old new --fail-on vgprs,missing");
        assert_eq!((&json["failed"], &json["changes"][0]["paired_by"]), (&failed, &json!(paired_by)));
        assert_eq!(json["renamed"], json!([{ "old": old, "new": new, "target": "gfx942", "paired_by": paired_by }]));
    }
    let named = |name| Kernel { name, code, ..PLAIN };
    let folder = both(&[named("k.intern.11111111")], &[named("k.intern.22222222")]);
    assert_eq!(
        folder.ok(&format!("diff old new {EVERYTHING}")),
        "1 kernel: 1 unchanged; 1 paired without the build hash\n"
    );
    let folder = both(&[named("_Z1kf"), named("_Z1kd")], &[named("_Z1ki")]);
    assert!(folder.ok("diff old new").ends_with("1 added, 2 removed\n"));
    folder.complains("diff old new --fail-on vgprs", 2, "compared nothing");
    assert_eq!(folder.run("diff old new --fail-on vgprs,missing").code, 1);
}

#[test]
fn a_gate_can_ignore_kernels_and_show_only_the_worse() {
    let old = ["spilling", "larger", "smaller"].map(|name| Kernel { name, ..PLAIN });
    let folder =
        both(&old, &[Kernel { spills: 1, ..old[0] }, Kernel { vgprs: 11, ..old[1] }, Kernel { vgprs: 9, ..old[2] }]);
    let listed = |flags: &str| {
        let json = folder.json(&format!("diff old new {flags}"));
        json["changes"].as_array().unwrap().iter().map(|change| change["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(listed("--worse"), ["spilling", "larger"]);
    assert_eq!(listed("--worse --fail-on spills"), ["spilling"]);
    let listing = folder.ok("diff old new --worse --fail-on spills,missing --ignore sp*g");
    assert_eq!(listing, "2 kernels: 2 changed\n");
    folder.complains("diff old new --fail-on spills --ignore *", 2, "has a kernel to compare");
}

#[test]
fn a_baseline_with_the_occupancy_of_clang_fails_no_equal_build() {
    let folder = Folder::new();
    folder.build("new", &[Kernel { lds: 12_801, ..PLAIN }]);
    let saved = folder.ok("kernels new --json").replace("\"occupancy\":4", "\"occupancy\":5");
    folder.write("saved", &saved);
    assert_eq!(folder.run("diff saved new --fail-on occupancy").code, 1);
    folder.write("saved", saved.replace("\"occupancy_of\": \"hardware\",", ""));
    assert_eq!(folder.ok("diff saved new --fail-on occupancy"), "1 kernel: 1 with the same resources\n");
}
