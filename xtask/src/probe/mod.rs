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
use std::path::PathBuf;

use hsaco_table::{Alias, Dialect, Row, Set, read_sets};
use rayon::prelude::*;

use observe::Observation;
use oracle::Oracle;
pub use sample::split_suffix;

use crate::Result;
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

#[derive(clap::Args)]
pub struct Options {
    /// The files to write, without `.txt`; by default all.
    files: Vec<String>,
    /// The sets to ask about, as a row names them; by default all that the release knows.
    #[arg(long)]
    sets: Option<String>,
    /// A list of more mnemonics to try as aliases and on gfx6 and gfx7.
    #[arg(long)]
    names: Option<PathBuf>,
}

/// What one run asks LLVM about. The table keeps what it says of other dialects and sets.
pub struct Scope {
    dialect: Dialect,
    sets: Vec<Set>,
}

impl Scope {
    fn covers(&self, set: Set, dialect: Dialect) -> bool {
        dialect == self.dialect && self.sets.contains(&set)
    }
}

/// Rewrites the named files of the table, or all that the probe can learn.
///
/// LLVM cannot disassemble an alias or an instruction of gfx6 and gfx7, so those are found by
/// trying names: the ones in the table, and those of `--names`.
pub fn run(options: &Options) -> Result {
    let dialect = crate::llvm::dialect()?;
    let mut sets = match &options.sets {
        Some(text) => read_sets(text).ok_or_else(|| format!("`{text}` names no sets"))?,
        None => Set::ALL.to_vec(),
    };
    sets.retain(|set| set.first_dialect() <= dialect);
    let scope = Scope { dialect, sets };
    let wanted = |name: &str| options.files.is_empty() || options.files.iter().any(|word| word == name);
    let by_hand: BTreeSet<String> = read_rows("special")?.into_iter().map(|row| row.name).collect();
    let more_names = options.names.as_ref().map(std::fs::read_to_string).transpose()?.unwrap_or_default();
    let mut names: BTreeSet<String> = more_names.split_whitespace().map(str::to_owned).collect();
    names.extend(read_all_rows()?.into_iter().map(|row| row.name));
    for (file, families) in FILES.into_iter().filter(|file| wanted(file.0)) {
        let mut observations = observe::recall(&read_rows(file)?, &scope)?;
        observations.extend(learn(families, &scope, &names, &by_hand));
        let rows = merge::into_rows(observations);
        eprintln!("{file}: {} rows", rows.len());
        write_table(file, rows.iter().map(Row::columns).collect())?;
    }
    if wanted(ALIASES) {
        let known = read_aliases()?;
        names.extend(known.iter().map(|alias| alias.alias.clone()));
        let aliases = alias::find(&names, &read_all_rows()?, known, &scope);
        eprintln!("{ALIASES}: {} rows", aliases.len());
        write_table(ALIASES, aliases.iter().map(Alias::columns).collect())?;
    }
    Ok(())
}

fn learn(families: &[&str], scope: &Scope, names: &BTreeSet<String>, by_hand: &BTreeSet<String>) -> Vec<Observation> {
    let oracles_of = |&set: &Set| set.modes_in(scope.dialect).into_iter().map(move |mode| Oracle::new(set, mode));
    let oracles = scope.sets.iter().flat_map(oracles_of);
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
    observations.collect()
}
