//! No command loses or breaks a file, and files are read as people save them.

mod common;

use std::io::Write;

use common::{Folder, LIBRARY, object};

const SCALE: &str = include_str!("../../../examples/scale.s");
const MC: &str = "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a -filetype=obj";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("k.s", SCALE);
    folder
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn no_output_takes_the_place_of_an_input() {
    let folder = folder();
    folder.write("main.s", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"\n.include \"k.s\"\n");
    folder.write("code/lib.so.0.gfx942.co", object("gfx1100"));
    folder.complains("asm k.s -o code/../k.s", 2, "would overwrite this input");
    folder.complains("asm main.s -o k.s", 2, "would overwrite this input");
    folder.complains("report lib.so code --gpu gfx942 -o code/lib.so.0.gfx942.co", 2, "would replace an input");
    folder.ok("extract lib.so code --gpu gfx942 -o code");
    assert_eq!(folder.read("k.s"), SCALE.as_bytes());
    assert_eq!(folder.read("code/lib.so.0.gfx942.co"), object("gfx1100"));
    assert_eq!(folder.read("code/lib.so.0.gfx942.2.co"), object("gfx942"));
}

#[test]
fn utf16_gives_what_utf8_gives() {
    let folder = folder();
    folder.ok("asm k.s -o want.co");
    folder.write("wide.s", utf16(SCALE));
    folder.write("main.s", utf16(".include \"wide.s\" ; café\n"));
    folder.write("flags", utf16("-shared é.o\n-o linked.co\n"));
    folder.ok("asm wide.s -o direct.co");
    folder.ok("asm -c main.s --gpu gfx90a -o é.o");
    folder.ok("ld @flags");
    folder.write("data.s", ".incbin \"flags\"\n");
    folder.ok("asm -c data.s --gpu gfx90a -o data.o");
    assert!(folder.read("data.o").windows(6).any(|bytes| bytes == b"\xff\xfe-\0s\0"), "binary data stays as it is");
    assert!(folder.read("direct.co") == folder.read("want.co") && folder.read("linked.co") == folder.read("want.co"));
}

#[test]
fn direction_overrides_reach_no_terminal() {
    let folder = Folder::new();
    let source = SCALE.replace("scale", "leftXXXright");
    folder.write("k.s", source);
    folder.ok("asm k.s -o k.co");
    let mut code = folder.read("k.co");
    while let Some(at) = code.windows(3).position(|bytes| bytes == b"XXX") {
        code[at..at + 3].copy_from_slice("\u{202e}".as_bytes());
    }
    folder.write("k.co", code);
    for line in ["kernels k.co", "kernels k.co --csv", "disasm k.co"] {
        assert!(folder.ok(line).contains("left\\u{202e}right"), "{line}");
    }
    assert!(folder.ok("kernels k.co --json").contains(r#""name":"left\u202eright""#));
}

/// A zip of the one member `lib.so`, which `packed` holds by the zip method `method`.
fn zip_with(method: u16, packed: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = rawzip::ZipArchiveWriter::new(&mut bytes);
    let (mut entry, config) = writer.new_file("lib.so").compression_method(method.into()).start().unwrap();
    let mut plain = config.wrap(std::io::sink());
    plain.write_all(LIBRARY).unwrap();
    entry.write_all(packed).unwrap();
    entry.finish(plain.finish().unwrap().1).unwrap();
    writer.finish().unwrap();
    bytes
}

#[test]
fn zip_members_of_every_method_are_read_and_rewritten() {
    use liblzma::stream::{LzmaOptions, Stream};

    let read_all = |reader: &mut dyn std::io::Read| {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let stream = Stream::new_lzma_encoder(&LzmaOptions::new_preset(1).unwrap()).unwrap();
    let alone = read_all(&mut liblzma::read::XzEncoder::new_stream(LIBRARY, stream));
    let mut zstd = zstd::encode_all(LIBRARY, 1).unwrap();
    // The frame now asks for a window of 256 MiB.
    zstd[5] = (28 - 10) << 3;
    let folder = Folder::new();
    for (method, packed) in [
        (12, read_all(&mut bzip2::read::BzEncoder::new(LIBRARY, Default::default()))),
        (14, [&[9, 4, 5, 0], &alone[..5], &alone[13..]].concat()),
        (93, zstd),
        (95, liblzma::encode_all(LIBRARY, 1).unwrap()),
    ] {
        folder.write("a.zip", zip_with(method, &packed));
        folder.ok("prune a.zip --keep gfx942 --in-place");
        folder.ok(&format!("extract a.zip -o {method}"));
        assert_eq!(folder.read(&format!("{method}/lib.so.0.gfx942.co")), object("gfx942"));
    }
}

#[test]
fn a_failed_llvm_tool_leaves_no_output_and_spares_its_input() {
    let folder = Folder::new();
    folder.write("bad", "nonsense\n");
    for tool in [MC, "yaml2obj", "obj2yaml"] {
        folder.write("stale", "old");
        assert_eq!(folder.run(&format!("{tool} bad -o stale")).code, 1);
        assert_eq!(folder.run(&format!("{tool} bad -o bad")).code, 1);
        assert_eq!((folder.list("."), folder.read("bad")), (vec!["bad".into(), "lib.so".into()], b"nonsense\n".into()));
    }
}

#[cfg(target_os = "linux")]
mod on_linux {
    use std::ffi::OsStr;
    use std::fs::{self, File};
    use std::io::Read;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::*;

    fn mode(folder: &Folder, name: &str) -> u32 {
        fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_hard_link_and_standard_input_are_names_of_an_input_too() {
        let folder = folder();
        fs::hard_link(folder.path("k.s"), folder.path("same.s")).unwrap();
        folder.complains("asm k.s -o same.s", 2, "would overwrite this input");
        let piped = folder.command("asm - -o k.s").stdin(File::open(folder.path("k.s")).unwrap()).output().unwrap();
        assert_eq!((piped.status.code(), folder.read("k.s")), (Some(2), SCALE.into()));
    }

    #[test]
    fn no_file_takes_the_place_of_a_closed_stream() {
        let folder = folder();
        folder.write("warns.s", ".warning \"look\"\ns_endpgm\n");
        assert!(folder.run(&format!("{MC} warns.s -o open.o")).err.contains("look"));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("\"$0\" {MC} warns.s -o closed.o <&- >&- 2>&-"), common::PROGRAM]);
        assert!(shell.current_dir(folder.path(".")).status().unwrap().success());
        assert!(folder.read("closed.o") == folder.read("open.o"));
        // It is open, on nothing.
        let mut shell = Command::new("sh");
        let listed = shell.args(["-c", "\"$0\" ls /dev/stdin <&-", common::PROGRAM]).output().unwrap();
        assert!(!String::from_utf8_lossy(&listed.stderr).contains("No such file"), "{listed:?}");
    }

    #[test]
    fn llvm_tools_write_into_their_output_and_lld_replaces_it() {
        let folder = folder();
        folder.ok(&format!("{MC} k.s -o k.o"));
        folder.ok("obj2yaml k.o -o k.yaml");
        let bundler = "bundler -type=o -targets=hipv4-amdgcn-amd-amdhsa--gfx90a -input=k.o -output";
        for line in [&*format!("{MC} k.s -o"), "obj2yaml k.o -o", "yaml2obj k.yaml -o", bundler] {
            folder.write("held", [1; 99_999]);
            fs::set_permissions(folder.path("held"), PermissionsExt::from_mode(0o640)).unwrap();
            let (mut held, mut seen) = (File::open(folder.path("held")).unwrap(), Vec::new());
            folder.ok(&format!("{line} held"));
            folder.ok(&format!("{line} fresh"));
            held.read_to_end(&mut seen).unwrap();
            assert!(seen == folder.read("fresh") && mode(&folder, "held") == 0o640, "{line}");
        }
        folder.ok("ld -shared k.o -o held");
        folder.ok("ld -r k.o -o object");
        assert_eq!((mode(&folder, "held") & 0o100, mode(&folder, "object") & 0o111), (0o100, 0));
    }

    #[test]
    fn the_value_of_a_flag_may_be_any_file_name() {
        let folder = folder();
        let name = OsStr::from_bytes(b"caf\xe9");
        assert!(folder.command(&format!("{MC} k.s -o")).arg(name).status().unwrap().success());
        folder.write("flags", b"-l:caf\xe9 -L. --output=\xe9.co");
        folder.ok("ld -shared @flags");
        assert!(folder.path("").join(OsStr::from_bytes(b"\xe9.co")).is_file());
    }

    #[test]
    fn a_file_that_is_cut_while_it_is_listed_is_an_error() {
        let folder = Folder::new();
        folder.write("big.s", SCALE.replace("s_endpgm", ".fill 400000, 4, 0xbf800000"));
        for line in ["disasm big.co", "objdump -d big.co", "readelf -x .text big.co"] {
            folder.run("asm big.s -o big.co");
            let mut child = folder.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            // It now waits on the full pipe.
            child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            folder.write("big.co", "");
            let output = child.wait_with_output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(matches!(output.status.code(), Some(1 | 2)) && said.contains("cut short"), "{line}: {said}");
        }
    }

    #[test]
    fn a_signal_ends_extract_and_leaves_no_file() {
        let folder = Folder::new();
        // It waits for standard input with the objects of the library staged.
        let mut child = folder
            .command("extract lib.so - -o out")
            .env("RAYON_NUM_THREADS", "2")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let _open = child.stdin.take();
        while !folder.path("out").is_dir() || folder.list("out").len() < 4 {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::yield_now();
        }
        assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap().success());
        assert_eq!((child.wait().unwrap().signal(), folder.list("out")), (Some(15), vec![]));
    }

    #[test]
    fn a_missing_temporary_folder_is_named() {
        let folder = Folder::new();
        let large = File::create(folder.path("large")).unwrap();
        large.set_len(50 << 20).unwrap();
        let stdin = File::open(folder.path("large")).unwrap();
        let output = folder.command("ls -").env("TMPDIR", "nowhere").stdin(stdin).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("temporary folder nowhere: "), "{output:?}");
    }

    #[test]
    fn the_example_needs_only_the_runtime_and_the_shared_c_library() {
        let folder = Folder::new();
        let symbols = folder.ok("readelf --dyn-syms lib.so");
        let mut undefined = symbols.lines().filter_map(|line| line.split_once(" UND ")).map(|(_, name)| name);
        assert!(undefined.all(|name| name.contains("hip") || ["", "__cxa_atexit"].contains(&name)), "{symbols}");
    }
}
