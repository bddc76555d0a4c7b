//! Any code object can be listed, measured and turned into source, or is refused.
#![no_main]

use hsaco::TargetId;
use hsaco::analysis::CodeObject;
use hsaco::disasm::{Readable, Source};
use hsaco::object::Elf;
use hsaco_fuzz::run;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(elf) = Elf::parse(bytes) else { return };
    if let Some(isa) = TargetId::of_object(&elf).and_then(|target| target.isa())
        && let Ok(listing) = Readable::new(elf, isa, |_| true)
    {
        listing.write(&mut std::io::sink()).unwrap();
    }
    if let Ok(object) = CodeObject::parse(bytes) {
        object.kernels().iter().for_each(|kernel| _ = object.instructions(&kernel.name));
    }
    run("objdump -D -r -C --symbolize-operands", bytes);
    _ = Source::of(bytes);
});
