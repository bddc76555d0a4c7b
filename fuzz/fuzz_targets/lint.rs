//! Any code can be checked on any processor, and so can any code object.
#![no_main]

use std::sync::OnceLock;

use hsaco_asm::Assembler;
use hsaco_isa::Processor;
use hsaco_lint::{Settings, lint};

const CODE_SIZE: usize = 4096;
const FILLER: u8 = 0xa5;

/// For each processor and size of wave, an object with a kernel and a callee whose code is all `FILLER`.
static TEMPLATES: OnceLock<Vec<Vec<u8>>> = OnceLock::new();

fn template(processor: &Processor, wave64: bool) -> Option<Vec<u8>> {
    let family = match processor.hardware.has_wave32 {
        true => format!(".amdhsa_wavefront_size32 {}", u8::from(!wave64)),
        false if processor.has_unified_registers() => ".amdhsa_accum_offset 32".into(),
        false => String::new(),
    };
    let source = format!(
        "k: .fill {half}, 1, {FILLER}\n.type f,@function\nf: .fill {half}, 1, {FILLER}\n.rodata\n.amdhsa_kernel k\n\
         .amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 32\n{family}\n.end_amdhsa_kernel\n",
        half = CODE_SIZE / 2,
    );
    let assembler = Assembler::new().target(processor.name.parse().ok()?).wave64(wave64);
    Some(assembler.assemble("k.s", source.as_bytes()).ok()?.object)
}

fn templates() -> Vec<Vec<u8>> {
    Processor::all()
        .iter()
        .flat_map(|processor| [template(processor, false), template(processor, true)])
        .flatten()
        .collect()
}

fn check(object: &[u8]) {
    let Ok(report) = lint(object, &Settings { pedantic: true, ..Settings::default() }) else { return };
    for finding in report.findings {
        assert!(finding.to_string().contains(finding.rule.name));
    }
}

// A byte picks the template, and the rest is repeated until it fills the code.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, code @ ..] = bytes else { return };
    if bytes.starts_with(b"\x7fELF") {
        return check(bytes);
    }
    let templates = TEMPLATES.get_or_init(templates);
    let mut object = templates[usize::from(*choice) % templates.len()].clone();
    let start = object.windows(16).position(|run| run == [FILLER; 16]).unwrap();
    let words = &code[..code.len() / 4 * 4];
    object[start..][..CODE_SIZE].iter_mut().zip(words.iter().cycle()).for_each(|(byte, new)| *byte = *new);
    check(&object);
});
