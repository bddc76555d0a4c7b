//! Learns the rows of the instruction table from `llvm-mc`.
//!
//! [`discover`] finds one legal line for each opcode of each format, [`observe`] varies that line to
//! see what the instruction accepts, and [`merge`] folds what was seen into as few rows as it can.

mod alias;
mod discover;
mod facts;
mod merge;
mod observe;
mod oracle;
mod sample;

use std::collections::BTreeSet;
use std::error::Error;

use hsaco_table::{Alias, Row, Set};
use rayon::prelude::*;

use oracle::Oracle;
pub use sample::split_suffix;

use crate::files::{ALIASES, read_aliases, read_all_rows, read_rows, write_table};

/// The files that the probe writes, and the families in each.
const FILES: [(&str, &[&str]); 12] = [
    ("scalar", &["SOP1", "SOP2", "SOPC", "SOPK", "SOPK32", "SOPP"]),
    ("smem", &["SMEM", "SMEM_PLAIN", "SMEM_PREFETCH"]),
    ("vop1", &["VOP1"]),
    ("vop2", &["VOP2"]),
    ("vopc", &["VOPC"]),
    ("vop3", &["VOP3"]),
    ("vop3p", &["VOP3P", "MFMA"]),
    ("interpolation", &["VINTRP", "VOP3_INTERP", "VINTERP", "LDSDIR"]),
    ("ds", &["DS"]),
    ("flat", &["FLAT", "GLOBAL", "SCRATCH"]),
    ("buffer", &["MUBUF", "MTBUF"]),
    ("image", &["MIMG"]),
];

/// Rewrites the named files of the table, or all that the probe can learn.
///
/// LLVM cannot disassemble an alias or an instruction of gfx6 and gfx7, so those are found by
/// trying names: the ones in the table, and `more_names`.
pub fn run(only: &[String], more_names: &[String]) -> Result<(), Box<dyn Error>> {
    let wanted = |name: &str| only.is_empty() || only.iter().any(|word| word == name);
    let by_hand: BTreeSet<String> = read_rows("special")?.into_iter().map(|row| row.name).collect();
    let mut names: BTreeSet<String> = more_names.iter().cloned().collect();
    names.extend(read_all_rows()?.into_iter().map(|row| row.name));
    for (file, families) in FILES.into_iter().filter(|file| wanted(file.0)) {
        let rows = learn(families, &names, &by_hand);
        eprintln!("{file}: {} rows", rows.len());
        write_table(file, rows.iter().map(Row::columns).collect())?;
    }
    if wanted(ALIASES) {
        names.extend(read_aliases()?.into_iter().map(|alias| alias.alias));
        let aliases = alias::find(&names, &read_all_rows()?);
        eprintln!("{ALIASES}: {} rows", aliases.len());
        write_table(ALIASES, aliases.iter().map(Alias::columns).collect())?;
    }
    Ok(())
}

fn learn(families: &[&str], names: &BTreeSet<String>, by_hand: &BTreeSet<String>) -> Vec<Row> {
    let oracles = Set::ALL.iter().flat_map(|&set| set.modes().into_iter().map(move |mode| Oracle::new(set, mode)));
    let (old, new): (Vec<_>, Vec<_>) = oracles.partition(|oracle| oracle.set < Set::Gfx801);
    let by_opcode = |oracle: Oracle| {
        let (samples, lost) = discover::by_opcode(&oracle, families);
        for name in lost.difference(by_hand) {
            eprintln!("{} {:?}: {name} decodes, but no line of it assembles", oracle.set.processor(), oracle.mode);
        }
        (samples, oracle)
    };
    let mut found: Vec<_> = new.into_par_iter().map(by_opcode).collect();
    let known: Vec<_> = found.iter().flat_map(|entry| &entry.0).cloned().collect();
    found.par_extend(old.into_par_iter().map(|oracle| (discover::by_name(&oracle, families, names, &known), oracle)));
    let observations = found.into_par_iter().flat_map_iter(|(mut samples, oracle)| {
        samples.retain(|sample| !by_hand.contains(&sample.name));
        let outcomes = oracle.settle(&samples, |sample| observe::observe(&oracle, sample));
        let report = |error| eprintln!("{} {:?}: {error}", oracle.set.processor(), oracle.mode);
        outcomes.into_iter().filter_map(|outcome| outcome.map_err(report).ok()).collect::<Vec<_>>()
    });
    merge::into_rows(observations.collect())
}
