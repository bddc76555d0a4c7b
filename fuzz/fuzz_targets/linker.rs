//! Any object file or archive gives an error, or else a sound ELF file.
#![no_main]

use hsaco_elf::Elf;
use hsaco_fuzz::run;

const LINKS: [&str; 4] = [
    "ld -o - -shared",
    "ld -o - -shared --gc-sections -Bsymbolic --emit-relocs --build-id",
    "ld -o - -pie --apply-dynamic-relocs --whole-archive",
    "ld -o - -r",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for linked in LINKS.iter().filter_map(|line| run(line, input)) {
        let elf = Elf::parse(&linked).unwrap();
        elf.sections().unwrap().for_each(|section| _ = elf.section_data(&section).unwrap());
    }
});
