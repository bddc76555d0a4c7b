//! `explain`, and what `kernels`, `diff` and `disasm` take from it.

use serde_json::{Value, json};

use crate::build::{HOSTILE_NAME, Kernel, PLAIN, source};
use crate::common::{Folder, run};

const TILE: &[u8] = include_bytes!("../../../../examples/tile.co");

const NESTED: &str = "v_mov_b32 v1, 0
1: global_load_dwordx4 v[4:7], v0, s[0:1]
global_load_ushort v8, v0, s[0:1]
s_waitcnt vmcnt(0)
2: v_mfma_f32_4x4x4_16b_f16 v[4:7], v[4:5], v[6:7], v[4:7]
s_nop 7
scratch_store_dword off, v1, off
scratch_load_dword v2, v0, off
ds_write_b64 v8, v[4:5]
s_cbranch_scc0 2b
scratch_load_dword v1, off, off
s_waitcnt vmcnt(1)
s_cbranch_scc1 1b";

fn explained(gpu: &str, kernel: Kernel) -> Value {
    let folder = Folder::new();
    folder.write("k.s", source(gpu, "", &[kernel]));
    folder.json("explain k.s")["kernels"][0].take()
}

/// One field of each item.
fn each(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_loop_counts_its_own_and_the_inner_instructions() {
    let kernel = explained("gfx942", Kernel { code: NESTED, spills: 1, scratch: 8, ..PLAIN });
    let (loops, starts) = (&kernel["loops"], each(&kernel["blocks"], "address"));
    assert_eq!((each(loops, "header"), each(loops, "depth")), (json!([starts[1], starts[2]]), json!([1, 2])));
    assert_eq!(kernel["blocks"][2]["successors"], json!([starts[3], starts[2]]));
    let outer =
        json!({ "matrix": 1, "vector": 0, "scalar": 2, "lds": 1, "global": 2, "scratch": 3, "wait": 2, "nop": 1 });
    assert_eq!((&loops[0]["mix"], &loops[1]["mix"]["scratch"]), (&outer, &json!(2)));
    assert_eq!((each(loops, "spills"), each(loops, "reloads")), (json!([1, 1]), json!([1, 0])));
    assert_eq!(each(&loops[0]["accesses"], "bytes"), json!([8, 2, 16, 4, 4]));
    assert_eq!((each(loops, "peak_vgprs"), &kernel["peak_vgprs"]), (json!([8, 8]), &json!(8)));
    assert_eq!(each(&kernel["early_waits"], "load_address"), json!([kernel["instructions"][2]["address"]]));
    let (values, addresses) = (&kernel["peaks"][0]["values"], each(&kernel["instructions"], "address"));
    assert_eq!(each(values, "registers"), json!(["v0", "v1", "v[4:7]", "v8"]));
    assert_eq!(each(&each(values, "written"), "address"), json!([null, addresses[0], addresses[1], addresses[2]]));
    assert_eq!(
        each(&each(values, "next_read"), "address"),
        json!([addresses[7], addresses[6], addresses[8], addresses[8]])
    );
    let load = &kernel["instructions"][1];
    assert_eq!((&load["reads"], &load["writes"]), (&json!(["v0", "s[0:1]", "exec"]), &json!(["v[4:7]"])));
    assert_eq!(explained("gfx942", Kernel { code: NESTED, scratch: 8, ..PLAIN })["spills"], json!([]));
}

#[test]
fn spills_are_found_in_buffers_lanes_and_agprs() {
    let code = "s_mov_b64 s[10:11], s[2:3]
s_load_dwordx4 s[0:3], s[4:5], 0
buffer_store_dword v0, off, s[8:11], 0
buffer_load_dword v1, off, s[0:3], 0
v_writelane_b32 v2, s4, 1
v_readlane_b32 s4, v2, 1
v_readlane_b32 s4, v2, 2
v_accvgpr_write_b32 a0, v0";
    let folder = Folder::new();
    let text = source("gfx908", "", &[Kernel { code, scratch: 4, spills: 2, ..PLAIN }]);
    let text = text.replace(".sgpr_spill_count: 0", ".sgpr_spill_count: 1");
    folder.write("k.s", text.replace(".end_amdhsa", ".amdhsa_user_sgpr_private_segment_buffer 1\n.end_amdhsa"));
    let kernel = &folder.json("explain k.s")["kernels"][0];
    assert_eq!((&kernel["mix"]["scratch"], &kernel["mix"]["global"]), (&json!(1), &json!(1)));
    assert_eq!(each(&kernel["spills"], "storage"), json!(["scratch", "lane", "lane", "agpr"]));
}

#[test]
fn only_a_wait_for_zero_on_the_counter_of_a_recent_load_is_early() {
    let (load, work) = ("global_load_b32 v1, v0, s[0:1]", "v_mov_b32 v2, 0\n");
    for (code, count) in [
        (format!("{load}\n{}s_wait_loadcnt 0", work.repeat(3)), 1),
        (format!("{load}\n{}s_wait_loadcnt 0", work.repeat(4)), 0),
        (format!("{load}\ns_wait_loadcnt 1\ns_wait_dscnt 0\ns_wait_storecnt 0"), 0),
        (format!("{load}\ns_wait_loadcnt_dscnt 0x100"), 0),
        (format!("{load}\ns_wait_loadcnt_dscnt 1\ns_wait_loadcnt 0"), 1),
        ("ds_load_b32 v1, v0\ns_wait_kmcnt 0\ns_wait_dscnt 0".into(), 1),
    ] {
        let waits = &explained("gfx1201", Kernel { code: &code, ..PLAIN })["early_waits"];
        assert_eq!(waits.as_array().unwrap().len(), count, "{code}");
    }
}

#[test]
fn vgprs_past_255_are_others_than_their_namesakes() {
    let code = "v_mov_b32 v1, 0\ns_set_vgpr_msb 0x41\nv_mov_b32 v1, 0\nv_add_f32 v2, v1, v1\ns_set_vgpr_msb 0";
    let kernel = explained("gfx1250", Kernel { code, vgprs: 300, ..PLAIN });
    assert_eq!(
        (&kernel["instructions"][3]["reads"], &kernel["peak_vgprs"]),
        (&json!(["v257", "v1", "exec_lo"]), &json!(2))
    );
}

#[test]
fn places_name_their_source_through_inlining() {
    let folder = Folder::new();
    folder.write("tile.co", TILE);
    let kernel = &folder.json("explain tile.co")["kernels"][0];
    assert_eq!(kernel["loops"][0]["source"], json!([{ "file": "examples/tile.hip", "line": 22, "function": null }]));
    let frames = &kernel["peaks"][0]["source"];
    assert_eq!((each(frames, "line"), each(frames, "function")), (json!([15, 25]), json!(["add_product", null])));
}

#[test]
fn several_matches_are_listed_unless_one_has_the_very_name() {
    let folder = Folder::new();
    folder.build("k.co", &["blend", "blend_rows", "_Z10blend_lineIiEvPT_"].map(|name| Kernel { name, ..PLAIN }));
    let ran = folder.complains("explain k.co --kernel blend_", 2, "2 kernels match: pick one with --kernel");
    assert_eq!(ran.out, "  gfx942  blend_rows\n  gfx942  void blend_line<int>(int*)\n");
    assert!(folder.ok("explain k.co --kernel blend").starts_with("blend\n"));
    assert_eq!(each(&folder.json("explain k.co --kernel blend_")["kernels"], "name").as_array().unwrap().len(), 2);
    folder.complains("explain lib.so --kernel saxpy", 2, "pick one with --gpu");
    folder.complains("explain k.co --kernel none", 2, "with a kernel like 'none'");
    assert!(run(&mut folder.command("explain - --kernel blend"), &folder.read("k.co")).out.contains("No loops"));
    folder.write("bad.s", "s_endpgn");
    folder.complains("explain bad.s --gpu gfx942", 2, "bad.s:1:1");
}

#[test]
fn what_cannot_be_followed_is_named() {
    let folder = Folder::new();
    let code = "s_swappc_b64 s[30:31], s[4:5]\ns_cbranch_scc0 elsewhere\n.long -1";
    folder.write("k.s", source("gfx942", ".section .text.other\nelsewhere: s_endpgm", &[Kernel { code, ..PLAIN }]));
    assert_eq!(folder.run("asm -c k.s -o k.o").code, 0);
    let summary = folder.ok("explain k.o");
    for expected in
        ["No loops", "counted: 1, from 0x0 on", "followed: 1, from 0x4 on", "no instruction: 1, from 0x8 on"]
    {
        assert!(summary.contains(expected), "{summary}");
    }
    folder.write("k.s", source("gfx942", "", &[PLAIN]).replace("s_endpgm", ""));
    assert!(folder.ok("explain k.s").contains("no instructions at all"));
    folder.ok("explain k.s -o page.html");
}

#[test]
fn the_graph_and_the_page_keep_a_name_text() {
    let folder = Folder::new();
    folder.build("k.co", &[Kernel { name: HOSTILE_NAME, code: NESTED, ..PLAIN }]);
    let graph = folder.ok("explain k.co --dot");
    let counts = [" -> ", "color=red", "subgraph", "{\n", "}\n"].map(|text| graph.matches(text).count());
    assert_eq!(counts, [6, 2, 2, 3, 3], "{graph}");
    let page = folder.ok("explain k.co -o -");
    assert!(!page.contains("<img") && !page.contains("://") && page.contains("\\u003cimg"));
    assert!(![graph, page, folder.ok("explain k.co")].concat().contains('\x1b'));
    folder.complains("explain k.co -o k.co", 2, "would replace an input");
}

#[test]
fn a_library_is_sorted_and_compared_by_its_loops() {
    let folder = Folder::new();
    let nested = Kernel { name: "nested", code: NESTED, spills: 1, ..PLAIN };
    folder.build("old", &[PLAIN, nested]);
    assert_eq!(each(&folder.json("kernels old")["kernels"], "loop_spills"), json!([null, null]));
    let sorted = &folder.json("kernels old --sort loop-spills")["kernels"];
    assert_eq!((each(sorted, "loop_spills"), each(sorted, "matrix_instructions")), (json!([2, 0]), json!([1, 0])));
    assert!(folder.ok("kernels old --loops").contains("MATRIX  LOOP-SPILL"));
    assert_eq!(folder.run("kernels old --limit loop-spills=1").code, 1);
    folder.build("new", &[PLAIN, Kernel { code: &NESTED.replace("s_nop 7", "v_nop\nv_nop"), ..nested }]);
    assert!(folder.ok("diff old new --loops").contains("hottest loop 6 → 7 instructions (vector 0 → 2, nop 1 → 0)\n"));
    assert!(!folder.ok("diff old new").contains("hottest"));
}

#[test]
fn assembly_has_its_own_lines_and_the_findings_of_lint() {
    let folder = Folder::new();
    let code = ".macro use\nv_mov_b32 v2, v1\n.endm\nds_read_b32 v1, v0\nuse";
    folder.write("k.s", source("gfx942", "", &[Kernel { code, ..PLAIN }]));
    assert_eq!(each(&folder.json("explain k.s")["kernels"][0]["sources"][1], "line"), json!([10, 13]));
    assert!(folder.ok("explain k.s -o -").contains(r#""severity":"error""#));
    folder.build("k.co", &[PLAIN, Kernel { name: "faulty", code, ..PLAIN }]);
    assert!(folder.ok("explain k.co --kernel faulty -o -").contains(r#""severity":"error""#));
    assert!(folder.ok("explain k.co --kernel plain -o -").contains(r#""findings":[]"#));
}

#[test]
fn a_listing_shows_live_registers_and_source() {
    let folder = Folder::new();
    folder.write("tile.co", TILE);
    let listing = folder.complains("disasm tile.co --lines --live", 0, "examples/tile.hip cannot be read").out;
    assert!(listing.contains("  ; tile.hip:15 via tile.hip:25\n"));
    let counts =
        listing.lines().filter_map(|line| line.split_whitespace().nth(1)?.strip_suffix('v')?.parse::<u32>().ok());
    let explained = folder.json("explain tile.co");
    assert_eq!(counts.collect::<Value>(), each(&explained["kernels"][0]["instructions"], "live_vgprs"));
    folder.write("examples/tile.hip", format!("\u{feff}{}\tsum\t+= \x1b;\r\n", "\r\n".repeat(14)));
    assert!(folder.ok("disasm tile.co --lines").contains("  ; tile.hip:15 via tile.hip:25: sum += \\u{1b};\n"));
    folder.complains("disasm lib.so --gpu gfx942 --lines", 0, "no debug information");
}
