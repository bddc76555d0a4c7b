//! Any bytes are an instruction or data, and an instruction's text assembles to the same one or is refused.
#![no_main]

use hsaco_isa::{Instruction, Isa, Numbers, Processor, StencilPool, StencilText};

fn text_of(isa: &Isa, instruction: &Instruction) -> String {
    let mut text = Vec::new();
    isa.print(instruction, &mut text, &|_, _| {});
    String::from_utf8(text).unwrap()
}

/// Whatever stencils print must be the decoded instruction's text.
fn check_stencils(isa: Isa, code: &[u8], only_canonical: bool) {
    let pool = if only_canonical { StencilPool::of_canonical() } else { StencilPool::of_all() };
    let mut loan = pool.loan();
    let (stencils, mut at) = (loan.of(isa), 0);
    while at < code.len() {
        let Some(run) = stencils.run(&code[at..], code.len() - at) else {
            at += 4;
            continue;
        };
        for stencilled in run.instructions() {
            let (instruction, mut room) = (isa.decode_compiled(&code[at..]).unwrap(), [0; size_of::<StencilText>()]);
            stencilled.write(&mut room);
            let distance = instruction.branch_offset().map(|it| it.cast_unsigned().to_string()).unwrap_or_default();
            assert_eq!(
                [&room[..stencilled.length()], distance.as_bytes()].concat(),
                text_of(&isa, &instruction).as_bytes()
            );
            assert!(stencilled.size() == instruction.size() && (!only_canonical || isa.is_canonical(&instruction)));
            at += stencilled.size();
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [processor, mode, bytes @ ..] = input else { return };
    let processor = &Processor::all()[usize::from(*processor) % Processor::all().len()];
    let mut isa = Isa::new(processor);
    if processor.version.major >= 10 {
        let features =
            [("wavefrontsize32", mode & 1 == 0), ("wavefrontsize64", mode & 1 != 0), ("real-true16", mode & 2 != 0)];
        assert!(features.iter().all(|&(name, on)| isa.set_feature(name, on)));
    }
    check_stencils(isa, bytes, mode & 4 != 0);
    isa.decode_compiled(bytes).inspect(|instruction| _ = text_of(&isa, instruction));
    let Some(instruction) = isa.decode(bytes) else { return };
    let (bytes, text) = (&bytes[..instruction.size()], text_of(&isa, &instruction));
    let encoding = isa.parse(text.as_bytes(), &mut Numbers).ok().map(|parsed| isa.encode(&parsed));
    let encoded = encoding.as_ref().map(|encoding| encoding.bytes());
    assert_eq!(isa.reproduces(&instruction, bytes), encoded == Some(bytes), "{} {text}", processor.name);
    // LLVM's text can stand for several encodings, as a literal's does for an inline constant. One of them comes back.
    if let Some(encoded) = encoded {
        let again = isa.decode(encoded).unwrap();
        assert_eq!(again.name(), instruction.name(), "{} {bytes:02x?} {text}", processor.name);
        assert!(isa.reproduces(&again, encoded), "{} {bytes:02x?} {text}", processor.name);
    }
});
