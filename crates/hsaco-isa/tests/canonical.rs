//! Holds `Isa::is_canonical`, which mostly goes by a few bits, to printing, parsing and encoding.

mod common;

use hsaco_isa::{Dialect, Instruction, Isa};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use common::{altered, assert_none, isa_of, snapshot_lines};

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
