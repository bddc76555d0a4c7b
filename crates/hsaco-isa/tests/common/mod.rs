//! The table and its snapshot, as the tests read them.

// Each test uses a part of this.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};

use hsaco_isa::{Isa, Processor};
use hsaco_table::snapshot::{self, Line};
use hsaco_table::{Dialect, Mode, Row, Set};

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
