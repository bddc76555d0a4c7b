//! What holds for any bytes and any text, on every instruction set.

mod common;

use hsaco_isa::{Argument, Instruction, Isa, Numbers};
use hsaco_table::Set;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use common::isa_in;

/// The top bits of each encoding in any generation, and how many they are.
const MARKS: [(u32, u32); 18] = [
    (0b0, 1),
    (0b10, 2),
    (0b1011, 4),
    (0x17d, 9),
    (0x17e, 9),
    (0x17f, 9),
    (0x3e, 7),
    (0x3f, 7),
    (0b11000, 5),
    (0b110010, 6),
    (0b110011, 6),
    (0b110100, 6),
    (0b110101, 6),
    (0b11011, 5),
    (0b1110, 4),
    (0b1111, 4),
    (0xcc, 8),
    (0x1a7, 9),
];

fn text_of(isa: &Isa, instruction: &Instruction) -> Vec<u8> {
    let mut text = Vec::new();
    isa.print(instruction, &mut text, &|_, _| {});
    text
}

/// Every instruction set in each of its modes and dialects.
fn every_isa() -> Vec<Isa> {
    let mut isas = Vec::new();
    for set in Set::ALL {
        for mode in set.modes() {
            isas.push(isa_in(*set, mode));
        }
    }
    isas
}

/// Bytes that start as some encoding does. Most bits are clear, or few of them would be an instruction.
fn likely_bytes(rng: &mut TestRng) -> Vec<u8> {
    let mut words = [0u32; 5].map(|_| (0..rng.random_range(1..4)).fold(!0, |word, _| word & rng.random::<u32>()));
    let (mark, width) = MARKS[rng.random_range(0..MARKS.len())];
    words[0] = mark << (32 - width) | words[0] >> width;
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn seeded() -> TestRng {
    TestRng::from_seed(RngAlgorithm::XorShift, &[1; 16])
}

#[test]
fn any_bytes_decode_to_an_instruction_inside_them_or_to_none() {
    let mut rng = seeded();
    for isa in every_isa() {
        for _ in 0..1500 {
            let bytes = if rng.random() { likely_bytes(&mut rng) } else { rng.random::<[u8; 20]>().to_vec() };
            let bytes = &bytes[..rng.random_range(0..32).min(20)];
            let Some(instruction) = isa.decode_compiled(bytes) else { continue };
            assert!(instruction.size() <= bytes.len() && instruction.size().is_multiple_of(4), "{bytes:02x?}");
            assert!(text_of(&isa, &instruction).starts_with(instruction.name().as_bytes()), "{bytes:02x?}");
            assert!(!isa.encode(&instruction).bytes().is_empty());
            if instruction.stands_alone() {
                let followed = [&bytes[..instruction.size()], &likely_bytes(&mut rng)].concat();
                assert_eq!(isa.decode_compiled(&followed), Some(instruction), "{followed:02x?}");
            }
        }
    }
}

#[test]
fn text_assembles_to_bytes_that_decode_to_the_same_text() {
    let mut rng = seeded();
    for isa in every_isa() {
        let (mut decoded, mut assembled) = (0, 0);
        for _ in 0..2000 {
            let bytes = likely_bytes(&mut rng);
            let Some(instruction) = isa.decode(&bytes) else { continue };
            let (bytes, text) = (&bytes[..instruction.size()], text_of(&isa, &instruction));
            decoded += 1;
            // Bits can say what an assembler must refuse, such as two scalars on one constant bus.
            let Ok(parsed) = isa.parse(&text, &mut Numbers) else {
                assert!(!isa.reproduces(&instruction, bytes));
                continue;
            };
            assembled += 1;
            let encoding = isa.encode(&parsed);
            let again = isa.decode(encoding.bytes()).map(|again| text_of(&isa, &again).escape_ascii().to_string());
            // LLVM's assembler enables both halves of a compressed export's register, whatever the text says.
            let is_widened = text.starts_with(b"exp ") && text.windows(5).any(|word| word == b"compr");
            // LLVM's text does not always tell the size of a literal, and another size has another text.
            let has_literal = instruction.arguments().any(|argument| matches!(argument, Argument::Literal(_)));
            let may_differ = is_widened || (has_literal && encoding.bytes().len() != bytes.len());
            assert!(again.is_some());
            assert_eq!(
                again.filter(|_| !may_differ),
                (!may_differ).then(|| text.escape_ascii().to_string()),
                "{} {bytes:02x?}",
                isa.processor().name
            );
            assert_eq!(isa.reproduces(&instruction, bytes), encoding.bytes() == bytes);
        }
        assert!(assembled > 500 && 10 * assembled > 7 * decoded, "{isa:?}: {assembled} of {decoded}");
    }
}

#[test]
fn damaged_text_is_an_instruction_or_an_error_inside_it() {
    const NOISE: &[u8] = b"[](){}|-:,. \"09vsa_x\xff";
    let mut rng = seeded();
    for isa in every_isa() {
        for _ in 0..500 {
            let Some(instruction) = isa.decode(&likely_bytes(&mut rng)) else { continue };
            let mut text = text_of(&isa, &instruction);
            let at = rng.random_range(instruction.name().len()..=text.len());
            match rng.random_range(0..3) {
                0 => text.truncate(at),
                1 => text.insert(at, NOISE[rng.random_range(0..NOISE.len())]),
                _ => drop(text.drain(at..text.len().min(at + 2))),
            }
            match isa.parse(&text, &mut Numbers) {
                Ok(parsed) => assert!(isa.decode(isa.encode(&parsed).bytes()).is_some(), "{}", text.escape_ascii()),
                Err(error) => assert!(error.at <= text.len() && !error.message.is_empty(), "{}", text.escape_ascii()),
            }
        }
    }
}
