//! The table and its snapshot, as the tests read them.

// Each test uses a part of this.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};

use hsaco_isa::{Isa, Processor};
use hsaco_table::snapshot::{self, Line};
use hsaco_table::{Dialect, Mode, Row, Set};
use proptest::prelude::*;
use proptest::test_runner::TestRng;

fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for path in files_in("table") {
        if !path.ends_with("aliases.txt") && !path.ends_with("effects.txt") {
            rows.extend(Row::read_all(&fs::read_to_string(path).unwrap()).unwrap());
        }
    }
    rows
}

/// The lines of every release of LLVM, each with its dialect.
pub fn snapshot_lines() -> Vec<(Dialect, Line)> {
    let mut lines = Vec::new();
    for dialect in Dialect::ALL {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/snapshot/llvm-{}.txt", dialect.release()));
        let read = Line::read_all(&fs::read_to_string(&path).unwrap());
        let read = read.unwrap_or_else(|error| panic!("{}:{error}", path.display()));
        lines.extend(read.into_iter().map(|line| (dialect, line)));
    }
    lines
}

pub fn isa_of(line: &Line, set: Set, dialect: Dialect) -> Isa {
    isa_in(set, snapshot::mode(set, dialect, line.needs))
}

pub fn isa_in(set: Set, mode: Mode) -> Isa {
    let mut isa = Isa::new(Processor::named(set.processor()).unwrap()).with_dialect(mode.dialect());
    assert!(isa.set_feature("wavefrontsize32", mode.contains(Mode::WAVE32)));
    assert!(isa.set_feature("wavefrontsize64", mode.contains(Mode::WAVE64)));
    assert!(isa.set_feature("real-true16", mode.contains(Mode::TRUE16)));
    isa
}

/// Fails with the first few faults, if there are any.
#[track_caller]
pub fn assert_none(faults: &[String], summary: &str) {
    assert!(faults.is_empty(), "{} {summary}:\n{}", faults.len(), faults[..faults.len().min(20)].join("\n"));
}

/// Operand codes that have names, are constants, or lie at the end of a range.
const CODES: [u32; 24] = [
    1, 100, 102, 104, 106, 107, 108, 124, 125, 126, 127, 128, 193, 230, 235, 239, 240, 248, 251, 253, 254, 255, 255,
    511,
];
/// Where operand fields start, in one format or another.
const PLACES: [u32; 12] = [0, 0, 6, 8, 9, 16, 32, 32, 41, 48, 50, 57];
const LITERALS: [u32; 8] = [0, 1, 0x3c00, 0x1234, 0x3f80_0000, 0x3ff0_0000, 0xaf12_3456, 0xffff_fff0];

/// An instruction with a few bits or fields changed, and then words that may be its literal.
pub fn altered(bytes: &[u8], rng: &mut TestRng) -> Vec<u8> {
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
