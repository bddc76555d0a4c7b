//! Any source gives an error, or else a listing and a sound ELF file.
#![no_main]

use hsaco_asm::{Job, Product, Style, Target};
use hsaco_elf::Elf;

/// Each is taken if the source's first line has its name, as those of the tests do.
const PROCESSORS: [&str; 8] = ["gfx90a", "gfx700", "gfx803", "gfx900", "gfx1010", "gfx1100", "gfx1201", "gfx1250"];
const SYSTEMS: [&str; 3] = ["amdhsa", "amdpal", "mesa3d"];

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let first_line = String::from_utf8_lossy(source.split(|&byte| byte == b'\n').next().unwrap());
    let choose = |names: &[&'static str]| *names.iter().find(|name| first_line.contains(**name)).unwrap_or(&names[0]);
    let isa = hsaco_isa::Isa::of(&choose(&PROCESSORS).parse().unwrap()).unwrap();
    let style = Style { show_encoding: true, comment_column: 40, preserve_comments: true };
    for product in [Product::Listing(style), Product::Object] {
        let job = Job {
            describes_source: matches!(product, Product::Object),
            preprocessor: hsaco_asm::Preprocessor::Unexpected,
            target: Target::new(&format!("amdgcn-amd-{}", choose(&SYSTEMS)), isa),
            definitions: &[],
            includes: &|name| Ok((name.into(), name.into())),
            product,
            dwarf_version: 4,
            directory: "",
            uses_threads: false,
        };
        let outcome = job.run("k.s", source);
        let diagnostics: String = outcome.diagnostics.iter().map(ToString::to_string).collect();
        assert!(!outcome.failed || diagnostics.contains("error: "));
        if matches!(product, Product::Object) && !outcome.failed {
            let elf = Elf::parse(&outcome.product).unwrap();
            elf.sections().unwrap().for_each(|section| _ = elf.section_data(&section).unwrap());
        }
    }
});
