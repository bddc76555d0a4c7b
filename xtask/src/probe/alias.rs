//! Finds the mnemonics that a processor accepts and prints under another name.

use std::collections::{BTreeMap, BTreeSet};

use hsaco_table::{Alias, Dialect, Row, Set};
use rayon::prelude::*;

use super::Scope;
use super::discover::is_unknown;
use super::oracle::Oracle;
use super::sample::split_suffix;
use crate::cases::Cases;

/// How many of the most alike mnemonics lend their operands to a name.
const LENDERS: usize = 12;

/// An alias holds in every dialect that has its instruction, so a later release only adds to the `known` ones.
pub fn find(names: &BTreeSet<String>, rows: &[Row], known: Vec<Alias>, scope: &Scope) -> Vec<Alias> {
    let mut aliases: BTreeMap<(String, String), BTreeSet<Set>> = BTreeMap::new();
    for Alias { alias, name, sets } in known {
        for set in sets.into_iter().filter(|&set| !scope.covers(set, set.first_dialect())) {
            aliases.entry((alias.clone(), name.clone())).or_default().insert(set);
        }
    }
    let found: Vec<_> = scope.sets.par_iter().map(|&set| (set, of_set(set, scope.dialect, names, rows))).collect();
    for (set, pairs) in found {
        for pair in pairs {
            aliases.entry(pair).or_default().insert(set);
        }
    }
    aliases.into_iter().map(|((alias, name), sets)| Alias { alias, name, sets: sets.into_iter().collect() }).collect()
}

fn of_set(set: Set, dialect: Dialect, names: &BTreeSet<String>, rows: &[Row]) -> BTreeSet<(String, String)> {
    let mode = set.modes_in(dialect)[0];
    let oracle = Oracle::new(set, mode);
    let mut operands: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for line in Cases::new(rows, set, mode, 0).plain_lines(&oracle.llvm.isa()) {
        let (mnemonic, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let (name, suffix) = split_suffix(mnemonic);
        operands.entry(name.to_owned()).or_default().insert(format!("{suffix} {rest}"));
    }
    let names: Vec<&String> = names.iter().collect();
    let exists = oracle.settle(&names, |&name| !oracle.ask(name.clone()).is_err_and(|error| is_unknown(&error)));
    let names: Vec<&String> = names.into_iter().zip(exists).filter(|entry| entry.1).map(|entry| entry.0).collect();
    let meanings = oracle.settle(&names, |&name| {
        let meaning =
            |rest: &String| Some(oracle.ask(format!("{name}{rest}")).ok()?.text.split(' ').next()?.to_owned());
        let meanings_with = |lenders: &mut dyn Iterator<Item = &BTreeSet<String>>| {
            let printed: BTreeSet<String> = lenders.flatten().filter_map(meaning).collect();
            // An alias that stands for the long encoding alone keeps its suffix.
            let widest = |mnemonic: &String| match split_suffix(mnemonic) {
                (base, "_e64") if set < Set::Gfx801 && base != name && !printed.contains(&format!("{base}_e32")) => {
                    mnemonic.clone()
                }
                (base, _) => base.to_owned(),
            };
            printed.iter().map(widest).collect::<BTreeSet<_>>()
        };
        if let Some(own) = operands.get(name) {
            // An instruction of the set may still lend its name to others, as `v_add_u32` does.
            return meanings_with(
                &mut alike(name, &operands)
                    .into_iter()
                    .take(if name.starts_with("v_add") || name.starts_with("v_sub") { LENDERS } else { 0 })
                    .chain([own]),
            );
        }
        meanings_with(&mut alike(name, &operands).into_iter().take(LENDERS * LENDERS))
    });
    let pairs = names
        .into_iter()
        .zip(meanings)
        .flat_map(|(name, meanings)| meanings.into_iter().map(|meaning| (name.clone(), meaning)));
    pairs.filter(|(alias, name)| alias != name).collect()
}

/// The operands of each instruction of the same kind, those with the most alike name first.
fn alike<'a>(name: &str, operands: &'a BTreeMap<String, BTreeSet<String>>) -> Vec<&'a BTreeSet<String>> {
    let mut lenders: Vec<_> = operands
        .iter()
        .filter(|entry| {
            entry.0.as_bytes()[0] == name.as_bytes()[0] || name.starts_with("lds") || entry.0.ends_with(name)
        })
        .collect();
    lenders.sort_by_cached_key(|entry| strsim::levenshtein(entry.0, name));
    lenders.into_iter().map(|entry| entry.1).collect()
}
