//! Holds `Isa::is_canonical`, which mostly goes by a few bits, to printing, parsing and encoding.

mod common;

use hsaco_isa::{Dialect, Instruction, Isa};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use common::{assert_none, isa_of, snapshot_lines};

/// Operand codes that have names, are constants, or lie at the end of a range.
const CODES: [u32; 24] = [
    1, 100, 102, 104, 106, 107, 108, 124, 125, 126, 127, 128, 193, 230, 235, 239, 240, 248, 251, 253, 254, 255, 255,
    511,
];
/// Where operand fields start, in one format or another.
const PLACES: [u32; 12] = [0, 0, 6, 8, 9, 16, 32, 32, 41, 48, 50, 57];
const LITERALS: [u32; 8] = [0, 1, 0x3c00, 0x1234, 0x3f80_0000, 0x3ff0_0000, 0xaf12_3456, 0xffff_fff0];

/// An instruction with a few bits or fields changed, and then words that may be its literal.
fn altered(bytes: &[u8], rng: &mut TestRng) -> Vec<u8> {
    let mut words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let length = 32 * words.len() as u32;
    for _ in 0..rng.random_range(1..5) {
        let (at, mask, value) = match rng.random_range(0..4) {
            0 | 1 => (rng.random_range(0..length), 1, rng.random::<u32>()),
            2 => (rng.random_range(0..length), 15, rng.random()),
            _ => {
                let (at, code) = (PLACES[rng.random_range(0..PLACES.len())], CODES[rng.random_range(0..CODES.len())]);
                (at % length, if rng.random() { 0xff } else { 0x1ff }, code)
            }
        };
        let word = &mut words[at as usize / 32];
        *word = *word & !(mask << (at % 32)) | (value & mask) << (at % 32);
    }
    words.extend([(); 2].map(|()| LITERALS[rng.random_range(0..LITERALS.len())]));
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn comes_back(isa: &Isa, instruction: &Instruction, bytes: &[u8]) -> bool {
    Dialect::ALL.into_iter().any(|dialect| isa.with_dialect(dialect).with_leniency(true).reproduces(instruction, bytes))
}

#[test]
fn an_instruction_is_canonical_if_its_text_gives_its_bytes() {
    let rounds = std::env::var("HSACO_TEST_ROUNDS").map_or(2, |text| text.parse().unwrap());
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, &[1; 16]);
    let (mut faults, mut counts) = (Vec::new(), [0; 2]);
    for (dialect, line) in snapshot_lines() {
        for (set, seed) in &line.encodings {
            for _ in 0..rounds {
                // Code of one release is often read in the dialect of another.
                let reader = if rng.random() { dialect } else { Dialect::ALL[rng.random_range(0..Dialect::ALL.len())] };
                let (isa, bytes) = (isa_of(&line, *set, dialect).with_dialect(reader), altered(seed, &mut rng));
                let Some(instruction) = isa.decode_compiled(&bytes) else { continue };
                let bytes = &bytes[..instruction.size()];
                let is_canonical = isa.is_canonical(&instruction);
                counts[usize::from(is_canonical)] += 1;
                if is_canonical != comes_back(&isa, &instruction, bytes) {
                    let mut text = Vec::new();
                    isa.print(&instruction, &mut text, &|_, _| {});
                    let (gpu, words) = (set.processor(), hsaco_table::snapshot::show_words(bytes));
                    faults.push(format!("{gpu} in {reader:?}: {words} `{}`: {is_canonical}", text.escape_ascii()));
                }
            }
        }
    }
    assert_none(&faults, "wrong verdicts");
    assert!(counts.iter().all(|&count| count > 10_000), "{counts:?}");
}
