//! Any code object can be listed, measured, explained and turned into source, or is refused.
#![no_main]

use hsaco::analysis::CodeObject;
use hsaco_disasm::Listing;
use hsaco_elf::Elf;
use hsaco_fuzz::run;
use hsaco_source::Source;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(elf) = Elf::parse(bytes) else { return };
    if let Ok(listing) = Listing::new(elf, |_| true) {
        listing.write(&mut std::io::sink()).unwrap();
    }
    if let Ok(object) = CodeObject::parse(bytes) {
        for kernel in object.kernels() {
            _ = object.instructions(&kernel.name);
            _ = object.explain(&kernel.name);
        }
    }
    run("objdump -D -r -C --symbolize-operands", bytes);
    _ = Source::of(bytes);
});
