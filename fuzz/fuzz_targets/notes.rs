//! Any bytes as the note section of a code object can be printed, and asked for kernels.
#![no_main]

use hsaco::analysis::CodeObject;
use hsaco::asm::Assembler;
use hsaco_fuzz::run;

const SOURCE: &[u8] = b".section .note, \"a\", @note\n.p2align 2\n.incbin \"notes\"";

libfuzzer_sys::fuzz_target!(|notes: &[u8]| {
    let assembler = Assembler::new().target("gfx942".parse().unwrap()).includes(|name| Ok((name.into(), notes.into())));
    let object = assembler.assemble("notes.s", SOURCE).unwrap().object;
    for line in ["readelf --notes", "readobj --notes", "readobj --notes --elf-output-style=JSON", "obj2yaml"] {
        run(line, &object);
    }
    _ = CodeObject::parse(&object);
});
