//! The edit that `docs/editing.md` walks through.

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
