//! Any description gives an error or a file. The files are odd in ways that flipped bytes seldom are, so each is dumped.
#![no_main]

use hsaco_fuzz::run;

const DUMPS: [&str; 5] = [
    "obj2yaml",
    "readelf -a -t --hash-symbols --dyn-relocations --stack-sizes",
    "readobj -a --hash-table --gnu-hash-table --cg-profile --dependent-libraries --elf-linker-options",
    "objdump -x -s -D -l",
    "objdump -T -R",
];

libfuzzer_sys::fuzz_target!(|description: &[u8]| {
    if let Some(file) = run("yaml2obj --max-size=65536", description) {
        DUMPS.iter().for_each(|line| _ = run(line, &file));
    }
});
