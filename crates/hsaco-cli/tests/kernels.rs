//! `kernels`, `report` and `explain`.

mod build;
mod common;
#[path = "kernels/explain.rs"]
mod explain;

use build::{HOSTILE_NAME, Kernel, PLAIN, source};
use common::{Folder, bundle, run};
use serde_json::{Value, json};

fn three() -> Folder {
    let folder = Folder::new();
    let heavy = Kernel { name: "_Z5heavyIfLi128EEvPT_PKS0_mmmmmmmm", vgprs: 140, spills: 7, scratch: 32, ..PLAIN };
    folder.build("k.co", &[PLAIN, heavy, Kernel { name: "tiled", lds: 40_000, code: "s_nop 0", ..PLAIN }]);
    folder
}

/// Some fields of each kernel.
fn fields(json: &Value, names: &[&str]) -> Value {
    let kernels = json["kernels"].as_array().unwrap().iter();
    kernels.map(|kernel| names.iter().map(|&name| kernel[name].clone()).collect::<Value>()).collect()
}

#[test]
fn the_table_says_what_limits_each_kernel() {
    let expected = "  TARGET  VGPR  AGPR  SGPR  SPILL  SCRATCH    LDS  CODE  WAVE  OCC  LIMIT      KERNEL
  gfx942    10     0    12      0        0      0     4    64  8/8  -          plain
  gfx942   140     0    12     7v       32      0     4    64  3/8  vgprs -12  void heavy<float, 128>(float*, float const*, \
unsigned long, unsigned long, unsigned long, unsigned long, unsigned long, unsigned long, unsigned long, unsigned long)
  gfx942    10     0    12      0        0  40000     8    64  1/8  lds -7232  tiled
";
    assert_eq!(three().ok("kernels k.co"), expected);
}

#[test]
fn the_table_fits_the_terminal() {
    let folder = three();
    for width in [20, 80, 100, 120] {
        let table = run(folder.command("kernels k.co").env("COLUMNS", width.to_string()), b"").out;
        assert!(table.lines().all(|line| line.chars().count() <= width), "{table}");
        assert!(table.contains("  heavy<float, 128>\n") && !table.contains("AGPR"), "{table}");
    }
}

#[test]
fn sorts_the_worst_first_and_narrows() {
    let folder = three();
    let first = |flags: &str| fields(&folder.json(&format!("kernels k.co {flags}")), &["vgprs", "lds_bytes"]);
    assert_eq!(first("--sort occupancy"), json!([[10, 40_000], [140, 0], [10, 0]]));
    assert_eq!(first("--sort size --top 1"), json!([[10, 40_000]]));
    assert_eq!(first("--top 1"), json!([[140, 0]]));
    assert_eq!(first("--sort name --top 1"), json!([[10, 0]]));
    assert_eq!(first("--kernel heavy<float*"), json!([]));
    assert_eq!(first("--kernel heavy<float"), json!([[140, 0]]));
    assert_eq!(fields(&folder.json("kernels lib.so --gpu MI300X --kernel sum"), &["target"]), json!([["gfx942"]]));
    folder.complains("kernels lib.so --gpu gfx908", 0, "there is code for gfx1100");
}

#[test]
fn equal_copies_share_a_row_of_the_table() {
    let folder = three();
    folder.write("twice", bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx942", &folder.read("k.co"))]).repeat(2));
    let table = folder.ok("kernels twice --kernel tiled");
    assert!(table.contains("tiled ×2\n") && table.matches("tiled").count() == 1, "{table}");
    assert_eq!(fields(&folder.json("kernels twice --kernel tiled"), &["bundle"]), json!([[0], [1]]));
}

#[test]
fn json_keeps_every_field_of_version_1() {
    let saved: Value = serde_json::from_str(include_str!("saved/kernels-v1.json")).unwrap();
    let now = three().json("kernels k.co");
    for (saved, now) in saved["kernels"].as_array().unwrap().iter().zip(now["kernels"].as_array().unwrap()) {
        saved.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&now[key], value, "{key}"));
    }
    assert_eq!(fields(&now, &["vgpr_spills", "occupancy"]), json!([[0, 8], [7, 3], [0, 1]]));
}

#[test]
fn without_metadata_the_descriptor_speaks() {
    let folder = Folder::new();
    let kernel = Kernel { vgprs: 130, lds: 512, scratch: 16, code: "s_nop 0", has_metadata: false, ..PLAIN };
    let names = ["vgprs", "agprs", "sgprs", "vgpr_spills", "lds_bytes", "scratch_bytes", "wave_size", "occupancy"];
    for (gpu, expected) in [
        ("gfx906", json!([132, 0, 8, null, 512, 16, 64, 1])),
        ("gfx942", json!([136, 132, 8, null, 512, 16, 64, 3])),
        ("gfx1100", json!([136, 0, null, null, 512, 16, 32, 10])),
    ] {
        // Handwritten kernels often have no size either.
        let source = source(gpu, "", &[kernel, Kernel { name: "next", ..kernel }]).replace(".size", "; ");
        folder.assemble("k.co", &source);
        let json = folder.json("kernels k.co");
        assert_eq!(fields(&json, &names)[0], expected, "{gpu}");
        assert_eq!(fields(&json, &["code_bytes", "has_metadata"])[0], json!([256, false]));
    }
}

#[test]
fn reads_the_header_and_the_yaml_of_version_2() {
    let mut header = [0u8; 260];
    (header[64], header[84], header[86]) = (128, 20, 30);
    let yaml = "---
Version: [ 1, 0 ]
Kernels:
  - Name: old
    SymbolName: 'old@kd'
    Language: OpenCL C
    Attrs:
      ReqdWorkGroupSize: [ 32, 32, 1 ]
    CodeProps:
      GroupSegmentFixedSize: 128
      WavefrontSize: 64
      NumSGPRs: 21
      NumVGPRs: 9
      IsDynamicCallStack: true
      NumSpilledSGPRs: 3
...
\0";
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let (code, yaml) = (hex(&header.repeat(2)), hex(yaml.as_bytes()));
    // The names in the ISA note lack their last byte, as in version 1.
    let description = format!(
        "--- !ELF
FileHeader: {{ Class: ELFCLASS64, Data: ELFDATA2LSB, OSABI: ELFOSABI_AMDGPU_HSA, Type: ET_REL, Machine: EM_AMDGPU }}
Sections:
  - {{ Name: .text, Type: SHT_PROGBITS, Flags: [ SHF_ALLOC, SHF_EXECINSTR ], Content: '{code}' }}
  - Name: .note
    Type: SHT_NOTE
    Notes:
      - {{ Name: AMD, Type: 3, Desc: '04000700080000000000000003000000414d4400414d44475055' }}
      - {{ Name: AMD, Type: 10, Desc: '{yaml}' }}
Symbols:
  - {{ Name: old, Type: 10, Section: .text, Size: 260 }}
  - {{ Name: older, Type: 10, Section: .text, Value: 260, Size: 260 }}
"
    );
    let folder = Folder::new();
    folder.write("old.yaml", description);
    folder.ok("yaml2obj old.yaml -o old.co");
    let names = [
        "target",
        "vgprs",
        "sgprs",
        "vgpr_spills",
        "sgpr_spills",
        "lds_bytes",
        "dynamic_stack",
        "code_bytes",
        "occupancy",
    ];
    let expected = json!([["gfx803", 9, 21, 0, 3, 128, true, 4, 8], ["gfx803", 30, 20, null, null, 128, false, 4, 8]]);
    assert_eq!(fields(&folder.json("kernels old.co"), &names), expected);
}

#[test]
fn damage_is_reported_and_the_rest_is_listed() {
    let folder = three();
    let mut object = folder.read("k.co");
    let list = object.windows(14).position(|bytes| bytes == b"amdhsa.kernels").unwrap() + 14;
    object[list] = 0xc1;
    folder.write("bad.co", object);
    let ran = folder.complains("kernels bad.co k.co", 2, "bad.co: offset 0x0: the code object for gfx942: at byte");
    assert!(ran.out.contains("tiled"));
    assert_eq!(folder.json("kernels bad.co")["damage"].as_array().unwrap().len(), 1);
    folder.complains("report bad.co -o page.html", 2, "bad.co");
    assert!(!folder.path("page.html").exists());
}

#[test]
fn a_name_stays_text() {
    let folder = Folder::new();
    folder.build("k.co", &[Kernel { name: HOSTILE_NAME, ..PLAIN }]);
    let shown = HOSTILE_NAME.replace('\x1b', "\\u{1b}");
    assert!(folder.ok("kernels k.co").ends_with(&format!("  {shown}\n")));
    let expected = format!(
        "name,demangled,file,bundle,target,vgprs,agprs,sgprs,vgpr_spills,sgpr_spills,scratch_bytes,dynamic_stack,\
         lds_bytes,code_bytes,wave_size,max_workgroup_size,occupancy,max_occupancy,limits,dynamic_lds_bytes,workgroup_size,\
         matrix_instructions,loop_spills
\"'{shown}\",\"'{shown}\",k.co,0,gfx942,10,0,12,0,0,0,false,0,4,64,256,8,8,,,,,\n"
    );
    assert_eq!(folder.ok("kernels k.co --csv"), expected);
    assert_eq!(folder.json("kernels k.co")["kernels"][0]["name"], HOSTILE_NAME);
    let page = folder.ok("report k.co -o - --title <b>");
    assert!(page.contains("\\u003c/script>\\u003cimg") && !page.contains("<img") && !page.contains("<b>"));
}

#[test]
fn a_report_carries_its_data_and_spares_its_input() {
    let folder = three();
    assert_eq!(folder.ok("report k.co lib.so -o page.html"), "wrote 11 kernels to page.html\n");
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(!page.contains("://") && page.contains("default-src 'none'"));
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let data: Value = serde_json::from_str(data).unwrap();
    assert_eq!((&data["files"], &data["columns"]["vgprs"][1]), (&json!(["k.co", "lib.so"]), &json!(140)));
    folder.complains("report k.co -o ./k.co", 2, "would replace an input");
    folder.complains("report source.s -o none.html", 2, "no compiled AMD GPU kernels in source.s");
}

#[test]
fn the_descriptor_decides_what_a_wave_gets() {
    let folder = Folder::new();
    let kernel = Kernel { vgprs: 200, sgprs: 102, ..PLAIN };
    for (next_free_vgpr, next_free_sgpr, waves) in [(8, 1, 8), (8, 90, 7), (8, 91, 6), (200, 1, 2)] {
        let source = source("gfx942", "", &[kernel])
            .replace("next_free_vgpr 200", &format!("next_free_vgpr {next_free_vgpr}"))
            .replace("next_free_sgpr 1", &format!("next_free_sgpr {next_free_sgpr}"));
        folder.assemble("k.co", &source);
        assert_eq!(fields(&folder.json("kernels k.co"), &["vgprs", "occupancy"]), json!([[200, waves]]));
    }
}

#[test]
fn a_launch_adds_its_lds_and_sets_the_group() {
    let folder = Folder::new();
    folder.build("cache/plain.hsaco", &[Kernel { lds: 512, ..PLAIN }]);
    let names = ["lds_bytes", "dynamic_lds_bytes", "workgroup_size", "occupancy"];
    let figures = |line: &str| fields(&folder.json(&format!("kernels {line}")), &names)[0].clone();
    assert_eq!(figures("cache"), json!([512, null, null, 8]));
    assert_eq!(figures("cache --lds 15872"), json!([512, 15_872, null, 4]));
    assert_eq!(figures("cache --lds 15873 --workgroup 256"), json!([512, 15_873, 256, 3]));
    assert_eq!(figures("cache --lds 65536"), json!([512, 65_536, null, 0]));
    folder.complains("kernels cache --workgroup 512", 0, "1 kernel must be compiled again");

    let triton = r#"{"name": "plain", "shared": 15872, "num_warps": 2, "warp_size": 64}"#;
    folder.write("cache/plain.json", format!("\u{feff}{triton}\r\n"));
    assert_eq!(figures("cache/plain.hsaco"), json!([512, 15_872, 128, 2]));
    assert_eq!(figures("cache --lds 0"), json!([512, 0, 128, 8]));
    assert!(folder.ok("kernels cache").contains(" 512+15872 "));
    folder.write("saved", folder.ok("kernels cache --json"));
    folder.write("cache/plain.json", triton.replace("15872", "15873"));
    assert_eq!(folder.json("diff saved cache --fail-on lds")["failed"], json!(["lds"]));

    for other in [triton.replace("plain", "other"), folder.ok("kernels cache --json")] {
        folder.write("cache/plain.json", other);
        assert_eq!(figures("cache"), json!([512, null, null, 8]));
    }
    folder.write("cache/plain.json", &triton[..20]);
    assert!(folder.complains("kernels cache", 2, "cannot be read from cache/plain.json").out.contains("plain"));
}

#[test]
fn a_limit_is_a_gate() {
    let folder = three();
    let within = "vgprs=140,spills=7,scratch=32,lds=40000,size=8,occupancy=1";
    assert_eq!(folder.ok(&format!("kernels k.co --limit {within}")), "3 kernels within the limits\n");
    for limit in ["vgprs=139", "sgprs=11", "spills=6", "scratch=0", "lds=39999", "size=7", "occupancy=2"] {
        assert_eq!(folder.run(&format!("kernels k.co --limit {limit} --sort name --top 1")).code, 1, "{limit}");
    }
    let listing = folder.run("kernels k.co --limit spills=0,occupancy=4").out;
    assert!(listing.ends_with("tiled\nbeyond the limits: spills=0 in 1, occupancy=4 in 2 of 3 kernels\n"), "{listing}");
    assert!(!listing.contains("plain"));
    let ran =
        folder.complains("kernels k.co --limit occupancy=2 --csv", 1, "k.co: tiled for gfx942 is beyond occupancy=2");
    assert!(ran.out.contains("plain"));
    folder.ok("kernels k.co --limit spills=0,occupancy=4 --ignore heavy<float --ignore t*d");
    folder.complains("kernels k.co --limit spills=0 --ignore *", 2, "checked nothing");
    for (limit, message) in
        [("speed=1", "the keys are vgprs"), ("spills", "as in spills=0"), ("lds=1k", "whole number")]
    {
        folder.complains(&format!("kernels k.co --limit {limit}"), 2, message);
    }
    folder.build("bare.co", &[Kernel { has_metadata: false, ..PLAIN }]);
    folder.complains("kernels bare.co --limit spills=0", 2, "checked nothing");
    folder.complains("kernels bare.co --limit spills=0,scratch=0", 0, "spills=0 was not checked in 1 kernel");
}
